"""Make the primitive for an entry of the catalog."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, partial, reduce
from importlib import import_module
from math import sqrt

import mlx.core as mx
import numpy as np

from ..base import Kernel, Value
from ..elementwise import Elementwise, define
from .arrays import Arrays
from .catalog import COUNTS, ENTRIES, IN_SCIPY
from .duals import derivative
from .numbers import Number

#: Formulas make many temporaries. At this length they stay in the cache.
_CHUNK = 2**14
#: The argument that is the shape of an incomplete gamma function. In the tails SciPy's loses digits
#: once that is large, and by 1e9 all of them.
_SHAPES = {
    **dict.fromkeys(("gammainc", "gammaincc", "gammaincinv", "gammainccinv"), 0),
    **dict.fromkeys(("chdtr", "chdtrc", "chdtri", "pdtr", "pdtrc", "pdtri"), 0),
    **dict.fromkeys(("gdtr", "gdtrc"), 1),
}
_LARGE_SHAPE = 1e5


@cache
def formula(name: str) -> Callable[..., Number]:
    entry = ENTRIES[name]
    family = import_module(f".formulas.{entry.family}", __package__)
    return reduce(derivative, entry.by, getattr(family, entry.function))


def on_arrays(name: str, machine: Arrays, *operands: Value) -> Value:
    result = formula(name)(*[Number(machine, x) for x in operands]).content
    return machine.engine.broadcast_to(result, np.broadcast_shapes(*[x.shape for x in operands]))


def _lowering(name: str, *operands: Value) -> Value:
    # MLX's float32 exp, sin and cos are poor on the CPU, where there are doubles anyway.
    dtype = mx.float64 if mx.default_device() == mx.cpu else operands[0].dtype
    machine = Arrays(mx, dtype, ENTRIES[name].loops)
    result = on_arrays(name, machine, *[x.astype(dtype) for x in operands])
    return mx.contiguous(result.astype(operands[0].dtype))


def by_numpy(name: str, *operands: Value, out: Value = None) -> Value:
    shape = np.broadcast_shapes(*[x.shape for x in operands])
    flat = [x.reshape(()) if x.size == 1 else np.broadcast_to(x, shape).ravel() for x in operands]
    result = np.empty(shape, operands[0].dtype)
    with np.errstate(all="ignore"):
        for start in range(0, result.size, _CHUNK):
            chunk = slice(start, start + _CHUNK)
            parts = [np.asarray(x[chunk] if x.ndim else x, np.float64) for x in flat]
            result.reshape(-1)[chunk] = on_arrays(name, Arrays(np, np.float64, True), *parts)
    return result


def _with_counts(function: Kernel, positions: tuple[int, ...], *operands: Value) -> Value:
    """SciPy warns of counts that are given as floats."""
    given, unknown = list(operands), np.False_
    for k in positions:
        fits = abs(operands[k]) < 2**31
        given[k], unknown = np.where(fits, operands[k], 0).astype(np.int64), unknown | ~fits
    return np.where(unknown, np.nan, function(*given))


@cache
def from_scipy(name: str) -> Kernel | None:
    """SciPy's function for NumPy's arrays, if SciPy is installed and has one."""
    if name not in IN_SCIPY:
        return None
    try:
        special = import_module("scipy.special")
    except ImportError:
        return None
    function = getattr(special, name.removeprefix("riemann_"))
    function = getattr(function, "__wrapped__", function)  # without its search for a namespace
    return partial(_with_counts, function, COUNTS[name]) if name in COUNTS else function


def _mend_normal_tail(result: Value, x: Value, far: Value) -> None:
    """SciPy rounds ``x / sqrt(2)`` before it squares that, and `exp` magnifies the error."""
    if np.count_nonzero(far):
        size = np.minimum(abs(x[far]), 40)
        result[far] *= 1 + (np.square(size * sqrt(0.5)) - size * size / 2)


def _rel_entr(function: Kernel, x: Value, y: Value) -> Value:
    """The formula's usual case, since SciPy's rounds otherwise. SciPy's function takes the rest."""
    gap, low = x - y, np.minimum(x, y)
    excess = abs(gap) / low
    result = np.asarray(x * np.copysign(np.log1p(excess), gap))
    rest = ~((low > 0) & (excess < 2.0**60))
    return function(x, y, out=result, where=rest) if np.count_nonzero(rest) else result


def _host(name: str, *operands: Value, out: Value = None) -> Value:
    function = np.cbrt if name == "cbrt" else from_scipy(name)  # NumPy's may be vectorised
    if function is None:
        return by_numpy(name, *operands)
    if name == "rel_entr":
        return _rel_entr(function, *operands)
    if name == "zeta":  # whose second argument is always real
        operands = operands[0], operands[1].real
    keywords = {"out": out} if isinstance(function, np.ufunc) else {}
    result = np.asarray(function(*operands, **keywords), operands[0].dtype)
    if name in _SHAPES and (large := operands[_SHAPES[name]] > _LARGE_SHAPE).any():
        large = np.broadcast_to(large, result.shape)
        result[large] = by_numpy(name, *[np.broadcast_to(x, result.shape)[large] for x in operands])
    elif name in ("ndtr", "log_ndtr") and result.itemsize == 8:
        x = operands[0]
        _mend_normal_tail(result, x, x < -3.5 if name == "ndtr" else x > 3.5)
    elif name == "erfinv":  # SciPy's drops the sign of zero
        np.copysign(result, operands[0], out=result)
    return result


@cache
def primitive(name: str) -> Elementwise:
    """It takes operands of one dtype: float32, float64, or complex128 where SciPy does."""
    lowering, host = partial(_lowering, name), partial(_host, name)
    return define(
        name, lowering, host, scratch=24, signals=False, work=50 if ENTRIES[name].loops else 12
    )
