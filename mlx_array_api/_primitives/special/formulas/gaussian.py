"""The error function, the normal distribution, and their inverses.

MLX's own erf and erfinv have few correct digits. These rest on three rational functions, each
fitted over its whole range, because in an array every element pays for every branch.
"""

from __future__ import annotations

from math import inf, pi, sqrt

from ..numbers import (
    Number,
    at_least,
    at_most,
    cases,
    exp,
    floor,
    horner,
    in_library,
    log,
    log1p,
    tanh,
    where,
)
from ..numbers import sqrt as root
from .rationals import ERF, ERFCX, ERFINV

_UNDERFLOW = 40.0  # exp(-x**2 / 2) is 0 from here on, in every dtype


def _rational(x: Number, fits: dict[str, tuple[tuple[float, ...], tuple[float, ...]]]) -> Number:
    top, bottom = fits["float32" if x.machine.coarse else "float64"]
    return horner(x, top) / horner(x, bottom)


def _exp_of_square(x: Number, factor: float) -> Number:
    """``exp(factor * x**2)``, for a factor that is a power of two."""
    size = at_most(abs(x), _UNDERFLOW)
    if not x.machine.single:
        return exp(factor * (size * size))
    # Rounding the square would cost float32 two digits. That of `head` is exact.
    head = floor(size * 64) / 64
    return exp(factor * (head * head)) * exp(factor * (size - head) * (size + head))


def _erfcx_limit(x: Number) -> float:
    """Beyond this erfcx falls as 1 / x, to the last digit."""
    return 2.0**12 if x.machine.coarse else 2.0**30


def erf_density(x: Number) -> Number:
    return 2 / sqrt(pi) * _exp_of_square(x, -1.0)


def normal_density(x: Number) -> Number:
    return _exp_of_square(x, -0.5) / sqrt(2 * pi)


@in_library("erf")
def erf(x: Number) -> Number:
    limit = 4.5 if x.machine.coarse else 6.5  # by here it has rounded to 1
    x = at_most(at_least(x, -limit), limit)
    return tanh(x * _rational(x * x, ERF))


@in_library("erfc")
def erfc(x: Number) -> Number:
    tail = _rational(at_most(abs(x), _UNDERFLOW), ERFCX) * _exp_of_square(x, -1.0)
    return where(x < 0, 2 - tail, tail)


@in_library("erfcx")
def erfcx(x: Number) -> Number:
    size, limit = abs(x), _erfcx_limit(x)
    scaled = _rational(at_most(size, limit), ERFCX) / at_least(size / limit, 1)
    return where(x < 0, 2 * _exp_of_square(x, 1.0) - scaled, scaled)


@in_library("normcdf")
def ndtr(x: Number) -> Number:
    tail = 0.5 * _rational(at_most(abs(x), _UNDERFLOW) * sqrt(0.5), ERFCX) * _exp_of_square(x, -0.5)
    return where(x < 0, tail, 1 - tail)


def log_ndtr(x: Number) -> Number:
    # Past the limit, what the logarithm of this misses is lost beside the square.
    scaled = 0.5 * _rational(at_most(abs(x) * sqrt(0.5), _erfcx_limit(x)), ERFCX)
    return cases(
        (x < 0, lambda: log(scaled) - 0.5 * x * x),
        otherwise=lambda: log1p(-scaled * _exp_of_square(x, -0.5)),
    )


def _erfinv_ratio(rest: Number) -> Number:
    """``erfinv(y) / y``, given ``rest = 1 - y**2``."""
    depth = -log(rest)
    # This is sqrt(16 + depth) - 4, without the cancellation.
    return where(rest == 0, inf, _rational(depth / (root(16 + depth) + 4), ERFINV))


@in_library("erfinv")
def erfinv(y: Number) -> Number:
    return y * _erfinv_ratio((1 - y) * (1 + y))


@in_library("normcdfinv")
def _quantile(p: Number) -> Number:
    return (p - 0.5) * sqrt(8) * _erfinv_ratio(4 * p * (1 - p))


def ndtri(p: Number) -> Number:
    return _quantile(p) + 0  # never -0
