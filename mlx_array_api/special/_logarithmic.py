"""The logistic function, its inverse, and the terms of entropies."""

from __future__ import annotations

from collections.abc import Callable
from math import inf

from .. import _dtypes as dt
from .._api.creation import zeros_like
from .._api.data_types import astype
from .._api.elementwise import atanh, exp, isnan, log, log1p
from .._api.searching import where
from .._array.array import Array, as_array
from .._dtypes import Scalar
from ._common import argument, arguments


def expit(x: Array | float, /) -> Array:
    """The logistic function, ``1 / (1 + exp(-x))``."""
    x = argument("expit", x)
    negative = x < 0
    small = exp(where(negative, x, -x))
    return where(negative, small, 1.0) / (1 + small)


def logit(p: Array | float, /) -> Array:
    """The log-odds, ``log(p / (1 - p))``: the inverse of `expit`."""
    p = as_array("logit", p)
    # Alone among these functions, SciPy's computes even small integers in float64.
    p = astype(p, dt.float64) if p.dtype.kind in "biu" else argument("logit", p)
    # The quotient loses digits near 1/2, and 2p - 1 is exact from 1/4 up.
    return where(p < 0.3, log(p / (1 - p)), 2 * atanh(2 * p - 1))


def _times_logarithm(x: Array, y: Array, logarithm: Callable[[Array], Array], pole: int) -> Array:
    if x.dtype.kind == "c":
        return x * logarithm(where((x == 0) & ~isnan(y), pole + 1, y))
    # A finite logarithm is kept even where x is zero, for it is the derivative by x.
    spoils_zero = (x == 0) & ((y <= pole) | (y == inf))
    return x * logarithm(where(spoils_zero, pole + 1, y)) + 0.0  # never -0


def xlogy(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return _times_logarithm(*arguments("xlogy", x, y, "fc"), log, 0)


def xlog1py(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log1p(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return _times_logarithm(*arguments("xlog1py", x, y, "fc"), log1p, -1)


def entr(x: Array | float, /) -> Array:
    """A term of the entropy: ``-x * log(x)``, which is 0 at 0 and -inf below it."""
    x = argument("entr", x)
    return where(x < 0, -inf, 0 - x * log(where(x <= 0, 1.0, x)))


def rel_entr(x: Array | float, y: Array | float, /) -> Array:
    """A term of the relative entropy: ``x * log(x / y)`` for positive `x` and `y`.

    It is 0 where `x` is 0 and `y` is not negative, and infinite for other numbers.
    """
    x, y = arguments("rel_entr", x, y)
    rising = x > y
    high, low = where(rising, x, y), where(rising, y, x)
    # log1p keeps the digits of a ratio near 1. A ratio far from it may have overflowed.
    excess = (high - low) / low
    far = excess > (2.0**60 if x.dtype is dt.float32 else 2.0**500)
    term = where(rising, x, -x) * where(far, log(high) - log(low), log1p(excess)) + 0.0
    outside = (low <= 0) & ~isnan(high)
    return where(outside, where((x == 0) & (y >= 0), zeros_like(term), inf), term)
