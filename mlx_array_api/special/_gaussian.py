"""The error function, the normal distribution, and their inverses.

MLX's own erf and erfinv have few correct digits. These rest on three rational functions, each
fitted over its whole range, because every element pays for every branch.
"""

from __future__ import annotations

from math import inf, pi, sqrt

from .. import _dtypes as dt
from .._api import elementwise as xp
from .._api.searching import where
from .._array.array import Array
from .._dtypes import Scalar
from .._transforms.composed import with_slopes
from .._transforms.slopes import scale
from . import _faddeeva
from ._coefficients import ERF, ERFCX, ERFINV
from ._common import argument, polynomial
from ._recording import call

_UNDERFLOW = 40.0  # exp(-x**2 / 2) is 0 from here on, in every dtype


def _rational(x: Array, fits: dict[str, tuple[tuple[float, ...], tuple[float, ...]]]) -> Array:
    top, bottom = fits[x.dtype.name]
    return polynomial(x, top) / polynomial(x, bottom)


def _folded(x: Array) -> tuple[Array, Array]:
    """Where `x` is negative, and its magnitude."""
    return x < 0, abs(x)


def _exp_of_square(size: Array, factor: float) -> Array:
    """``exp(factor * size**2)``, for a factor that is a power of two and a size up to 40."""
    if size.dtype is dt.float64:
        return xp.exp(factor * xp.square(size))
    # Rounding the square would cost float32 two digits. That of `head` is exact.
    head = xp.floor(size * 64) / 64
    return xp.exp(factor * xp.square(head)) * xp.exp(factor * (size - head) * (size + head))


def _erfcx_limit(x: Array) -> float:
    """Beyond this erfcx falls as 1 / x, to the last digit."""
    return 2.0**12 if x.dtype is dt.float32 else 2.0**30


@with_slopes(lambda out, x, factor: scale(out, 2 * factor * x))
def _bell(x: Array, *, factor: float) -> Array:
    """``exp(factor * x**2)``."""
    if x.dtype.kind == "c":
        return xp.exp(factor * x * x)
    return _exp_of_square(xp.minimum(abs(x), _UNDERFLOW), factor)


def _density(x: Array) -> Array:
    return _bell(x, factor=-0.5) / sqrt(2 * pi)


def _erfcx_slope(out: Array, x: Array) -> Array:
    plain = 2 * x * out - 2 / sqrt(pi)  # which cancels for large x
    return plain if x.dtype.kind == "c" else where(x > 0.5, call("positive_erfcx_d0", x), plain)


def _log_ndtr_slope(out: Array, x: Array) -> Array:
    left = sqrt(2 / pi) / _erfcx(-sqrt(0.5) * x)
    if x.dtype.kind != "c":
        left = where(x < -1e4, -x - 1 / x, left)
    return where(xp.real(x) < 0, left, _density(x) / _ndtr(x))


@with_slopes(lambda out, x: 2 / sqrt(pi) * _bell(x, factor=-1.0))
def _erf(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _faddeeva.erf(x)
    limit = 4.5 if x.dtype is dt.float32 else 6.5  # by here it has rounded to 1
    x = xp.minimum(xp.maximum(x, -limit), limit)
    return xp.tanh(x * _rational(xp.square(x), ERF))


def erf(x: Array | Scalar, /) -> Array:
    """The error function."""
    return _erf(argument("erf", x, "fc"))


@with_slopes(lambda out, x: -2 / sqrt(pi) * _bell(x, factor=-1.0))
def _erfc(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _faddeeva.erfc(x)
    negative, size = _folded(x)
    size = xp.minimum(size, _UNDERFLOW)
    tail = _rational(size, ERFCX) * _exp_of_square(size, -1.0)
    return where(negative, 2 - tail, tail)


def erfc(x: Array | Scalar, /) -> Array:
    """``1 - erf(x)``, accurate also where it is tiny."""
    return _erfc(argument("erfc", x, "fc"))


@with_slopes(_erfcx_slope)
def _erfcx(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _faddeeva.erfcx(x)
    negative, size = _folded(x)
    limit = _erfcx_limit(x)
    scaled = _rational(xp.minimum(size, limit), ERFCX) / xp.maximum(size / limit, 1.0)
    growth = _exp_of_square(xp.minimum(size, _UNDERFLOW), 1.0)
    return where(negative, 2 * growth - scaled, scaled)


def erfcx(x: Array | Scalar, /) -> Array:
    """``exp(x**2) * erfc(x)``, which does not underflow for large `x`."""
    return _erfcx(argument("erfcx", x, "fc"))


@with_slopes(lambda out, x: _density(x))
def _ndtr(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _faddeeva.ndtr(x)
    negative, size = _folded(x)
    size = xp.minimum(size, _UNDERFLOW)
    tail = 0.5 * _rational(size * sqrt(0.5), ERFCX) * _exp_of_square(size, -0.5)
    return where(negative, tail, 1 - tail)


def ndtr(x: Array | Scalar, /) -> Array:
    """The cumulative distribution function of the standard normal distribution."""
    return _ndtr(argument("ndtr", x, "fc"))


@with_slopes(_log_ndtr_slope)
def _log_ndtr(x: Array) -> Array:
    if x.dtype.kind == "c":
        return _faddeeva.log_ndtr(x)
    negative, size = _folded(x)
    # Past the limit, what the logarithm of this misses is lost beside the square.
    scaled = 0.5 * _rational(xp.minimum(size * sqrt(0.5), _erfcx_limit(x)), ERFCX)
    tail = scaled * _exp_of_square(xp.minimum(size, _UNDERFLOW), -0.5)
    return where(negative, xp.log(scaled) - 0.5 * x * x, xp.log1p(-tail))


def log_ndtr(x: Array | Scalar, /) -> Array:
    """``log(ndtr(x))``, accurate far into both tails."""
    return _log_ndtr(argument("log_ndtr", x, "fc"))


def _erfinv_ratio(rest: Array) -> Array:
    """``erfinv(y) / y``, given ``rest = 1 - y**2``."""
    depth = -xp.log(rest)
    # This is sqrt(16 + depth) - 4, without the cancellation.
    return where(rest == 0, inf, _rational(depth / (xp.sqrt(16 + depth) + 4), ERFINV))


@with_slopes(lambda out, y: sqrt(pi) / 2 * xp.exp(out * out))
def _erfinv(y: Array) -> Array:
    return y * _erfinv_ratio((1 - y) * (1 + y))


def erfinv(y: Array | float, /) -> Array:
    """The inverse of `erf`. It is infinite at -1 and 1, and NaN beyond them."""
    return _erfinv(argument("erfinv", y))


@with_slopes(lambda out, p: sqrt(2 * pi) * xp.exp(out * out / 2))
def _ndtri(p: Array) -> Array:
    return (p - 0.5) * sqrt(8) * _erfinv_ratio(4 * p * (1 - p))


def ndtri(p: Array | float, /) -> Array:
    """The inverse of `ndtr`: the quantile function of the standard normal distribution."""
    return _ndtri(argument("ndtri", p))
