"""NumPy's further elementwise functions."""

from __future__ import annotations

from math import inf, log, pi
from typing import Any

import numpy as np

from .. import special
from .._api import elementwise as each
from .._api.data_types import finfo
from .._api.scripts import scripted
from .._api.searching import either
from .._api.small_calls import numpys_if_small
from .._api.ufuncs import binary_ufunc, unary_ufunc
from .._array.array import Array, as_array, wrap
from .._array.handle import load
from .._array.operands import operand_of
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.errors import warn
from .._graph.arithmetic import as_dtype, binary, common_dtype
from .._primitives.elementwise import COMPLEX
from .operands import promoted

__all__ = [
    "angle",
    "cbrt",
    "deg2rad",
    "degrees",
    "divmod",
    "exp2",
    "fabs",
    "fix",
    "float_power",
    "fmax",
    "fmin",
    "fmod",
    "heaviside",
    "logaddexp2",
    "modf",
    "nan_to_num",
    "rad2deg",
    "radians",
    "real_if_close",
    "rint",
    "sinc",
]

_LN2 = log(2)


def several_outputs(
    name: str, results: tuple[Array, Array], positional: tuple[Any, ...], out: Any
) -> tuple[Array, Array]:
    if out is None or out is ...:
        out = positional + (None,) * (2 - len(positional))
    elif positional:
        raise TypeError(f"{name}: out is given both by position and as a keyword")
    if not isinstance(out, tuple) or len(out) != 2:
        raise TypeError(f"{name}: out must be a tuple of two arrays")
    first, second = (
        deliver(name, *pair, broadcasts=True) for pair in zip(results, out, strict=True)
    )
    return first, second


def angle(z: Any, deg: bool = False) -> Array:
    """The argument of each complex number, from -pi to pi; or in degrees."""
    z = as_array("angle", z)
    result = each.atan2(z.imag, z.real) if z.dtype.kind == "c" else each.atan2(0, z)
    return result * (180 / pi) if deg else result


@unary_ufunc
def cbrt(x: Array, /) -> Array:
    """The real cube root."""
    (x,), dtype = promoted("cbrt", "f", x)
    return special.cbrt(x).astype(dtype, copy=False)


@unary_ufunc
def deg2rad(x: Array, /) -> Array:
    """Degrees as radians."""
    (x,), dtype = promoted("deg2rad", "f", x)
    return (x * (pi / 180)).astype(dtype, copy=False)


@unary_ufunc
def rad2deg(x: Array, /) -> Array:
    """Radians as degrees."""
    (x,), dtype = promoted("rad2deg", "f", x)
    return (x * (180 / pi)).astype(dtype, copy=False)


radians = deg2rad
degrees = rad2deg


def divmod(
    x1: Any, x2: Any, /, *outs: Any, out: Any = None, subok: bool = True
) -> tuple[Array, Array]:
    """``x1 // x2`` and ``x1 % x2``."""
    (x, y), dtype = promoted("divmod", "iuf", x1, x2)
    return several_outputs(
        "divmod", ((x // y).astype(dtype, copy=False), (x % y).astype(dtype, copy=False)), outs, out
    )


@unary_ufunc
def exp2(x: Array, /) -> Array:
    """``2**x``."""
    (x,), dtype = promoted("exp2", "fc", x)
    return (each.exp(x * _LN2) if dtype.kind == "c" else 2.0**x).astype(dtype, copy=False)


@unary_ufunc
def fabs(x: Array, /) -> Array:
    """The absolute value of a real number, as a float."""
    (x,), dtype = promoted("fabs", "f", x)
    return abs(x).astype(dtype, copy=False)


def fix(x: Any, out: Any = None) -> Array:
    """The whole number reached by going towards zero. NumPy has deprecated this name."""
    warn("fix: numpy.fix is deprecated; use trunc", DeprecationWarning)
    return each.trunc(x, out)


@binary_ufunc
def float_power(x1: Any, x2: Any, /) -> Array:
    """``x1 ** x2`` in double precision."""
    x, y = (operand_of("float_power", v) for v in (x1, x2))
    dtype = dt.promote(common_dtype(x, y), dt.float64)
    return each.pow(*[wrap(as_dtype("float_power", v, dtype)) for v in (x, y)])


@binary_ufunc
@numpys_if_small
def fmax(x1: Any, x2: Any, /) -> Array:
    """The greater of each pair, or the one that is not NaN."""
    (x, y), dtype = promoted("fmax", "biufc", x1, x2)
    return either(each.isnan(y), x, either(each.isnan(x), y, each.maximum(x, y))).astype(
        dtype, copy=False
    )


@binary_ufunc
@numpys_if_small
def fmin(x1: Any, x2: Any, /) -> Array:
    """The lesser of each pair, or the one that is not NaN."""
    (x, y), dtype = promoted("fmin", "biufc", x1, x2)
    return either(each.isnan(y), x, either(each.isnan(x), y, each.minimum(x, y))).astype(
        dtype, copy=False
    )


@binary_ufunc
@scripted
def fmod(x1: Any, x2: Any, /) -> Array:
    """The remainder of a division that rounds towards zero, which has the sign of `x1`."""
    (x, y), dtype = promoted("fmod", "iuf", x1, x2)
    if dtype.kind == "f":  # with operands of one sign, `%` is exact
        return (x % each.copysign(y, x)).astype(dtype, copy=False)
    rest = x % y
    return either((rest != 0) & ((x < 0) != (y < 0)), rest - y, rest)


@binary_ufunc
@scripted
def heaviside(x1: Any, x2: Any, /) -> Array:
    """0 where `x1` is negative, 1 where it is positive, and `x2` where it is zero."""
    (x, y), dtype = promoted("heaviside", "f", x1, x2)
    return either(x == 0, y, (each.sign(x) + 1) / 2).astype(dtype, copy=False)


@binary_ufunc
@scripted
def logaddexp2(x1: Any, x2: Any, /) -> Array:
    """``log2(2**x1 + 2**x2)``, without overflow on the way."""
    (x, y), dtype = promoted("logaddexp2", "f", x1, x2)
    top = each.maximum(x, y)
    with np.errstate(all="ignore"):  # the differences are dropped if `top` is infinite
        rest = each.logaddexp((x - top) * _LN2, (y - top) * _LN2) / _LN2
        return either(each.isfinite(top), top + rest, top).astype(dtype, copy=False)


def modf(x: Any, /, *outs: Any, out: Any = None, subok: bool = True) -> tuple[Array, Array]:
    """The fraction and the whole part of each number, both with its sign."""
    (x,), dtype = promoted("modf", "f", x)
    whole = each.trunc(x)
    fraction = fmod(either(each.isinf(x), each.sign(x), x), 1)
    return several_outputs(
        "modf", (fraction.astype(dtype, copy=False), whole.astype(dtype, copy=False)), outs, out
    )


def nan_to_num(
    x: Any, copy: bool = True, nan: Any = 0.0, posinf: Any = None, neginf: Any = None
) -> Array:
    """`x` with NaN replaced, and the infinities too: by default with the largest numbers."""
    target: Any = x if isinstance(x, Array | np.ndarray) and not copy else None
    x = as_array("nan_to_num", x)
    if x.dtype.kind not in "fc":
        return x.copy() if target is None else target
    info = finfo(x.dtype)

    def mended(part: Array) -> Array:
        result = either(each.isnan(part), nan, part)
        result = either(part == inf, info.max if posinf is None else posinf, result)
        return either(part == -inf, info.min if neginf is None else neginf, result).astype(
            part.dtype
        )

    result = mended(x.real)
    if x.dtype.kind == "c":
        result = wrap(binary(COMPLEX, load(result), load(mended(x.imag))))
    return deliver("nan_to_num", result, target)


def real_if_close(a: Any, tol: float = 100) -> Array:
    """The real part if every imaginary part is below `tol`, in epsilons if that is over 1.

    The answer decides the dtype, so a complex array is evaluated.
    """
    x = as_array("real_if_close", a)
    if x.dtype.kind != "c":
        return x
    return x.real if (abs(x.imag) < (tol * finfo(x.dtype).eps if tol > 1 else tol)).all() else x


@unary_ufunc
def rint(x: Array, /) -> Array:
    """The nearest whole number as a float, halves going to the even one."""
    (x,), dtype = promoted("rint", "fc", x)
    return each.round(x).astype(dtype, copy=False)


def sinc(x: Any) -> Array:
    """``sin(pi * x) / (pi * x)``, which is 1 at zero."""
    x = as_array("sinc", x)
    dtype = dt.floating(x.dtype)
    y = pi * x.astype(dt.widened(dtype))
    # Near zero the quotient's derivative cancels, and the series' does not.
    near, square = abs(y) < 1 / 32, y * y
    series = 1 - square * (1 / 6 - square * (1 / 120 - square * (1 / 5040 - square / 362880)))
    return either(near, series, each.sin(y) / either(near, 1, y)).astype(dtype, copy=False)
