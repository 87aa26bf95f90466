"""Run the lines of the program, and describe their results in JSON's terms, under any release."""

import ast
import dataclasses
import io
from contextlib import redirect_stdout

import mlx.core as mx
import numpy as np

import mlx_array_api as xp

from .program import PRELUDE

_PRELUDE = compile(PRELUDE, "<prelude>", "exec")


def run(line):
    variables = {}
    exec(_PRELUDE, variables)
    *statements, last = ast.parse(line).body
    with redirect_stdout(io.StringIO()):
        exec(compile(ast.Module(statements, []), "<line>", "exec"), variables)
        return eval(compile(ast.Expression(last.value), "<line>", "eval"), variables)


def _array(kind, dtype, shape, values):
    flat = np.ravel(np.array(values, object)).tolist()
    if dtype.startswith("complex"):
        flat = [part for number in flat for part in (number.real, number.imag)]
    return {kind: dtype, "shape": list(shape), "values": flat}


def describe(x):
    name = type(x).__name__
    if isinstance(x, xp.Array):
        return _array("array", x.dtype.name, x.shape, x.tolist())
    if isinstance(x, np.ndarray | np.generic | mx.array):
        kind, x = "mlx" if isinstance(x, mx.array) else "numpy", np.array(x)
        return _array(kind, x.dtype.name, x.shape, x.tolist())
    if isinstance(x, dict):
        return {name: {key: describe(value) for key, value in x.items()}}
    if hasattr(x, "_asdict"):
        return {name: describe(x._asdict())}
    if isinstance(x, list | tuple):
        return {name: [describe(item) for item in x]}
    if isinstance(x, xp.DType | xp.Device | complex | bytes):
        return {name: str(x)}
    if isinstance(x, np.dtype):
        return describe(xp.dtype(x))
    if isinstance(x, type):
        return {"class": x.__name__}
    # Objects with a state are described by what they do. A later release may add fields.
    if name == "Profile":
        return {name: [describe(dict(x.operations)), x.evaluations, str(x) != "", repr(x) != ""]}
    if dataclasses.is_dataclass(x):
        fields = ["bits", "min", "max", "dtype"] + ["eps", "smallest_normal"] * hasattr(x, "eps")
        return {name: [describe(getattr(x, field)) for field in fields]}
    if name == "Generator":
        return {name: [describe(x.integers(2**62)) for _ in range(3)]}
    if name == "RandomState":
        return {name: describe(x.randint(2**31, size=3))}
    if name in ("poly1d", "vectorize"):
        return {name: describe(x(xp.arange(2.0)))}
    if name == "Info":
        return {name: describe(x.default_dtypes(device="cpu"))}
    if name == "Updater":
        return {name: describe(x.add(1))}
    if isinstance(x, str):
        return str(x)
    assert x is None or isinstance(x, int | float), name
    return x


def outcome(line):
    try:
        result = run(line)
    except (IndexError, TypeError, ValueError) as error:
        return {"raises": type(error).__name__}
    return describe(result)
