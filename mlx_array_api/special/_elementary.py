"""Elementary functions whose plain formulas lose digits, and two losses."""

from __future__ import annotations

from math import pi

from .._api.data_types import astype
from .._api.elementwise import sin
from .._api.searching import where
from .._array.array import Array, as_array
from .._base import dtypes as dt
from .._base.dtypes import Scalar
from ._recording import apply


def boxcox(x: Array | float, lmbda: Array | float, /) -> Array:
    """``(x**lmbda - 1) / lmbda``, which is ``log(x)`` where `lmbda` is 0."""
    return apply("boxcox", x, lmbda)


def boxcox1p(x: Array | float, lmbda: Array | float, /) -> Array:
    """``boxcox(1 + x, lmbda)``, accurate for small `x`."""
    return apply("boxcox1p", x, lmbda)


def inv_boxcox(y: Array | float, lmbda: Array | float, /) -> Array:
    """The inverse of `boxcox`."""
    return apply("inv_boxcox", y, lmbda)


def inv_boxcox1p(y: Array | float, lmbda: Array | float, /) -> Array:
    """The inverse of `boxcox1p`."""
    return apply("inv_boxcox1p", y, lmbda)


def cbrt(x: Array | float, /) -> Array:
    """The real cube root."""
    return apply("cbrt", x)


def cosm1(x: Array | float, /) -> Array:
    """``cos(x) - 1``, accurate for small `x`."""
    return apply("cosm1", x)


def exp2(x: Array | float, /) -> Array:
    """``2**x``."""
    return apply("exp2", x)


def exp10(x: Array | float, /) -> Array:
    """``10**x``."""
    return apply("exp10", x)


def exprel(x: Array | float, /) -> Array:
    """``(exp(x) - 1) / x``, which is 1 at 0."""
    return apply("exprel", x)


def huber(delta: Array | float, r: Array | float, /) -> Array:
    """Huber's loss: ``r**2 / 2`` up to ``abs(r) == delta``, and linear beyond."""
    return apply("huber", delta, r)


def pseudo_huber(delta: Array | float, r: Array | float, /) -> Array:
    """``delta**2 * (sqrt(1 + (r / delta)**2) - 1)``: a smooth form of `huber`."""
    return apply("pseudo_huber", delta, r)


def kl_div(x: Array | float, y: Array | float, /) -> Array:
    """``rel_entr(x, y) - x + y``: a term of the Kullback-Leibler divergence."""
    return apply("kl_div", x, y)


def sinc(x: Array | Scalar, /) -> Array:
    """``sin(pi * x) / (pi * x)``, which is 1 at 0. Floats keep their dtype, as in NumPy."""
    x = as_array("sinc", x)
    dtype = x.dtype
    if dtype is dt.float32 or dtype is dt.float64:
        return apply("sinc", x)
    if dtype.kind == "c":
        angle = pi * x
        return where(abs(x) < 1e-5, 1 - angle * angle / 6, sin(angle) / angle)
    if dtype.kind != "f":
        return apply("sinc", astype(x, dt.float64))
    return astype(apply("sinc", x), dtype, copy=False)
