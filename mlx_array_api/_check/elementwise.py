"""Check elementwise primitives against NumPy: alone, and fused with others."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial, reduce
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from .._backends.base import TINY_SIZE
from .._base import config
from .._base import dtypes as dt
from .._graph.convert import cast
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.base import REGISTRY, Kernel, Value
from .._primitives.special import kernels
from .._primitives.special.catalog import ENTRIES
from .._runtime.evaluate import evaluate, read
from .._runtime.record import record
from .values import Check, as_node, compare, sample, widened

#: The most that the makers of GPUs allow themselves, which is for `pow`.
_ULPS = 16
#: For special functions, of 1 or more. This finds a broken formula, and measures no accuracy.
_FORMULA_ULPS = 1024
_SIZE = 1000
_DTYPES = ("bool", "int64", "uint8", "float32", "float64", "complex64")
_FUSED_TOGETHER = 12  # each kernel may cost a run of a compiler
#: A long formula becomes dozens of MLX's kernels, so these short ones stand for the rest.
_FUSED_FORMULAS = ("cbrt", "boxcox1p")
#: Some of their combinations suit each special function, be it of counts or of probabilities.
_ARGUMENTS = (0.25, 0.625, 2.0, 7.0)
_EDGES = (0.0, -0.0, 1.0, -1.0, 0.5, 3.0, 1e-6, -1e-20, 70.0, 1e30, np.inf, -np.inf, np.nan)


class _Usage(NamedTuple):
    arity: int
    reference: Kernel
    params: tuple[Any, ...] = ()


#: Those that are not simply NumPy's ufunc of the same name.
_USAGES = {
    "cast": _Usage(1, lambda x, dtype: x.astype(dtype._numpy), (dt.complex64,)),
    "where": _Usage(3, np.where),
    "clip": _Usage(3, np.clip),
    "complex": _Usage(2, np.vectorize(complex)),
    "real": _Usage(1, np.real),
    "imag": _Usage(1, np.imag),
    "round": _Usage(1, np.rint),
    "scale": _Usage(2, lambda x, y: np.where((x == 0) | (y == 0), 0, x * y)),
    "polynomial": _Usage(1, lambda x, c: (c[0] * x + c[1]) * x + c[2], ((0.5, 1.0, 3.0),)),
    # With an infinite operand the standard departs from NumPy.
    "floor_divide": _Usage(
        2, lambda x, y: np.where(np.isinf(x) | np.isinf(y), x / y, x // y) if _real(x) else x // y
    ),
}
#: Those whose result depends on the precision by more than a rounding.
_NOT_WIDENED = (ew.NEXTAFTER, ew.FLOOR_DIVIDE)


def _real(x: Value) -> bool:
    return bool(x.dtype.kind == "f")


def _usage(op: ew.Elementwise) -> _Usage:
    if op.name in _USAGES:
        return _USAGES[op.name]
    if op.name in ENTRIES:  # SciPy's function, or else the formula on NumPy
        return _Usage(ENTRIES[op.name].arity, op.host)
    ufunc = getattr(np, op.name, None)
    if not isinstance(ufunc, np.ufunc):
        raise NotImplementedError(f"there is no check for the primitive {op.name}")
    return _Usage(ufunc.nin, ufunc)


def _operands(op: ew.Elementwise, dtype: str, size: int) -> list[Value]:
    arity = _usage(op).arity
    if op.name in ENTRIES:
        columns = np.array(list(product(_ARGUMENTS, repeat=arity)), dtype).T
        return [np.resize(column, size) for column in columns]
    operands = [sample((size,), dtype, seed) for seed in range(arity)]
    kind = np.dtype(dtype).kind
    if kind != "b" and kind != "c":
        special = _EDGES if kind == "f" else (0, 1, -1, 7, np.iinfo(dtype).min)
        for x, column in zip(operands, np.array(list(product(special, special))).T, strict=False):
            x[: len(column)] = column
    if kind in "iu" and op in (ew.POW, ew.LEFT_SHIFT, ew.RIGHT_SHIFT):
        operands[1] %= 70
    if op is ew.WHERE:
        operands[0] = sample((size,), "bool")
    return operands


def _record(op: ew.Elementwise, operands: list[Value]) -> Node:
    return record(op, tuple(map(as_node, operands)), *_usage(op).params)


def _judge(op: ew.Elementwise, how: str, result: Node, operands: list[Value]) -> None:
    _, reference, params = _usage(op)
    given = operands if op in _NOT_WIDENED else map(widened, operands)
    dtype = operands[-1].dtype
    exact = op is ew.NEXTAFTER or (op.exact and dtype.kind != "c" and op.name != "polynomial")
    ulps = 0 if exact else _FORMULA_ULPS if op.name in ENTRIES else _ULPS
    cancels = op.name in ("logaddexp", "polynomial", *ENTRIES)  # near its zeros
    expected = reference(*given, *params)
    compare(f"{op.name} of {dtype}, {how}", read(result), expected, ulps, cancels)


def _alone(op: ew.Elementwise) -> None:
    for dtype in ("float32",) if op.name in ENTRIES else _DTYPES:
        if np.dtype(dtype).kind not in op.kinds:
            continue
        operands = _operands(op, dtype, _SIZE)
        with config.override(engine="mlx", fusion="off"):
            result = _record(op, operands)
        _judge(op, "not fused", result, operands)


def _fused(ops: list[ew.Elementwise], engine: str, size: int) -> None:
    operands = [_operands(op, _fused_dtype(op), size) for op in ops]
    with config.override(engine=engine, fusion="now" if engine == "mlx" else "auto"):
        results = list(map(_record, ops, operands))
        # One reader of them all makes them one run, and they are kept as its outputs.
        truths = [cast(result, dt.bool) for result in results]
        evaluate(reduce(lambda x, y: record(ew.LOGICAL_XOR, (x, y)), truths, truths[0]))
    for op, result, given in zip(ops, results, operands, strict=True):
        _judge(op, f"fused, with engine={engine!r}", result, given)


def _fused_dtype(op: ew.Elementwise) -> str:
    names = {"f": "float32", "u": "uint8", "c": "complex64", "b": "bool"}
    return next(name for kind, name in names.items() if kind in op.kinds)


def _fused_under_both_engines(ops: list[ew.Elementwise]) -> None:
    _fused(ops, "mlx", _SIZE)
    _fused(ops, "auto", TINY_SIZE + _SIZE)


def checks() -> Iterator[tuple[str, Check]]:
    formulas = {name: kernels.primitive(name) for name in ENTRIES}  # which are made on demand
    ops = [op for op in REGISTRY.values() if isinstance(op, ew.Elementwise)]
    plain = [op for op in ops if op.name not in formulas]
    groups = [plain[i : i + _FUSED_TOGETHER] for i in range(0, len(plain), _FUSED_TOGETHER)]
    for group in (*groups, [formulas[name] for name in _FUSED_FORMULAS]):
        yield f"fused/{group[0].name}..{group[-1].name}", partial(_fused_under_both_engines, group)
    for op in ops:
        yield f"primitive/{op.name}", partial(_alone, op)
