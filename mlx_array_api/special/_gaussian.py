"""The error function, the normal distribution, and their inverses."""

from __future__ import annotations

from .._array.array import Array
from .._base.dtypes import Scalar
from ._recording import apply


def erf(x: Array | Scalar, /) -> Array:
    """The error function."""
    return apply("erf", x)


def erfc(x: Array | Scalar, /) -> Array:
    """``1 - erf(x)``, accurate also where it is tiny."""
    return apply("erfc", x)


def erfcx(x: Array | Scalar, /) -> Array:
    """``exp(x**2) * erfc(x)``, which does not underflow for large `x`."""
    return apply("erfcx", x)


def ndtr(x: Array | Scalar, /) -> Array:
    """The cumulative distribution function of the standard normal distribution."""
    return apply("ndtr", x)


def log_ndtr(x: Array | Scalar, /) -> Array:
    """``log(ndtr(x))``, accurate far into both tails."""
    return apply("log_ndtr", x)


def erfinv(y: Array | float, /) -> Array:
    """The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond them."""
    return apply("erfinv", y)


def ndtri(p: Array | float, /) -> Array:
    """The inverse of `ndtr`: the quantile function of the standard normal distribution."""
    return apply("ndtri", p)
