"""The logistic function, its inverse, and the terms of entropies."""

from __future__ import annotations

from math import inf, nan

from .. import _dtypes as dt
from .._api.creation import zeros_like
from .._api.data_types import astype
from .._api.elementwise import atanh, exp, isnan, log, log1p, tanh
from .._api.searching import where
from .._array.array import Array, as_array
from .._dtypes import Scalar
from .._transforms.composed import with_slopes
from .._transforms.special_slopes import log_ratio, quotient
from ._common import argument, arguments


@with_slopes(lambda out, x: -out * tanh(x / 2))
def _logistic_density(x: Array) -> Array:
    small = exp(-abs(x))
    return small / ((1 + small) * (1 + small))


@with_slopes(lambda out, x: _logistic_density(x))
def _expit(x: Array) -> Array:
    negative = x < 0
    small = exp(where(negative, x, -x))
    return where(negative, small, 1.0) / (1 + small)


def expit(x: Array | float, /) -> Array:
    """The logistic function, ``1 / (1 + exp(-x))``."""
    return _expit(argument("expit", x))


@with_slopes(lambda out, p: where(isnan(out), nan, 1 / (p * (1 - p))))
def _logit(p: Array) -> Array:
    # The quotient loses digits near 1/2, and 2p - 1 is exact from 1/4 up.
    return where(p < 0.3, log(p / (1 - p)), 2 * atanh(2 * p - 1))


def logit(p: Array | float, /) -> Array:
    """The log-odds, ``log(p / (1 - p))``: the inverse of `expit`."""
    p = as_array("logit", p)
    # Alone among these functions, SciPy's computes even small integers in float64.
    return _logit(astype(p, dt.float64) if p.dtype.kind in "biu" else argument("logit", p))


@with_slopes(
    lambda out, x, y, shift: log1p(y) if shift else log(y),
    lambda out, x, y, shift: quotient(x, y + shift),
)
def _times_logarithm(x: Array, y: Array, *, shift: int) -> Array:
    logarithm = log1p if shift else log
    product = x * logarithm(where((x == 0) & ~isnan(y), 1 - shift, y))
    return product if x.dtype.kind == "c" else product + 0.0  # never -0


def xlogy(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return _times_logarithm(*arguments("xlogy", x, y, kinds="fc"), shift=0)


def xlog1py(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log1p(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return _times_logarithm(*arguments("xlog1py", x, y, kinds="fc"), shift=1)


@with_slopes(lambda out, x: -1 - log(x))
def _entr(x: Array) -> Array:
    return where(x < 0, -inf, 0 - x * log(where(x <= 0, 1.0, x)))


def entr(x: Array | float, /) -> Array:
    """A term of the entropy: ``-x * log(x)``, which is 0 at 0 and -inf below it."""
    return _entr(argument("entr", x))


@with_slopes(
    lambda out, x, y: 1 + log_ratio(x, y),
    lambda out, x, y: where((x < 0) | (y < 0), nan, -quotient(x, y)),
)
def _rel_entr(x: Array, y: Array) -> Array:
    outside = ((x <= 0) | (y <= 0)) & ~(isnan(x) | isnan(y))
    term = x * log_ratio(x, y) + 0.0
    return where(outside, where((x == 0) & (y >= 0), zeros_like(term), inf), term)


def rel_entr(x: Array | float, y: Array | float, /) -> Array:
    """A term of the relative entropy: ``x * log(x / y)`` for positive `x` and `y`.

    It is 0 where `x` is 0 and `y` is not negative, and infinite for other numbers.
    """
    return _rel_entr(*arguments("rel_entr", x, y))
