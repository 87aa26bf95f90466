"""Elementary functions whose plain formulas lose digits."""

from __future__ import annotations

from math import inf, nan, pi

from ..numbers import (
    Number,
    at_most,
    cases,
    exp,
    expm1,
    floor,
    in_library,
    is_nan,
    log,
    log1p,
    rint,
    sin,
    sqrt,
    where,
)
from .fits import fitted


def parity(n: Number) -> Number:
    """``(-1)**n``."""
    return where(floor(n / 2) * 2 == n, 1, -1)


@in_library("sinpi")
def sinpi(x: Number) -> Number:
    n = rint(x)
    return parity(n) * sin(pi * (x - n))


@in_library("cbrt")
def cbrt(x: Number) -> Number:
    size = abs(x)
    root = size ** (1 / 3)
    root = root - (root - size / root / root) / 3  # the exponent was rounded
    return where((x == 0) | (size == inf), x, where(x < 0, -root, root))


@in_library("exp2")
def exp2(x: Number) -> Number:
    return 2**x


@in_library("exp10")
def exp10(x: Number) -> Number:
    return 10**x


def cosm1(x: Number) -> Number:
    half = sin(x / 2)
    return 0 - 2 * half * half


def sinc(x: Number) -> Number:
    return cases(
        (abs(x) < 0.5, lambda: fitted("sinc", x * x)), otherwise=lambda: sinpi(x) / (pi * x)
    )


def exprel(x: Number) -> Number:
    def large() -> Number:
        half = exp(x / 2)
        return where(x == inf, x, half / x * half)

    return cases(
        (abs(x) < 0.5, lambda: 1 + x * fitted("exprel", x)),
        (x > 50, large),
        otherwise=lambda: expm1(x) / x,
    )


def log1p_defect(x: Number) -> Number:
    """``(x - log1p(x)) / x**2`` from -1/2 to 1, by the series of atanh."""
    scale = 1 / (2 + x)
    u = x * scale
    return scale * (1 - 2 * u * scale * fitted("atanh", u * u))


def log1p_ratio(x: Number) -> Number:
    """``log1p(x) / x``."""
    return cases((abs(x) < 0.5, lambda: 1 - x * log1p_defect(x)), otherwise=lambda: log1p(x) / x)


def _boxcox(base: Number, logarithm: Number, power: Number) -> Number:
    product = power * logarithm

    def large() -> Number:
        # exp would magnify the rounding of the product. A base near 1 may be rounded too.
        half = where(abs(logarithm) > 1, base ** (power / 2), exp(product / 2))
        return half / power * half - 1 / power

    return cases(
        ((power == 0) | (abs(product) < 1e-20), logarithm),
        (product > 12, large),
        otherwise=lambda: expm1(product) / power,
    )


def boxcox(x: Number, power: Number) -> Number:
    return _boxcox(x, log(x), power)


def boxcox1p(x: Number, power: Number) -> Number:
    return _boxcox(1 + x, log1p(x), power)


def _boxcox_logarithm(y: Number, power: Number) -> Number:
    product = power * y
    return cases(
        ((power == 0) | (abs(product) < 1e-20), y),
        (product == inf, lambda: (log(abs(y)) + log(abs(power))) / power),
        otherwise=lambda: log1p(product) / power,
    )


def inv_boxcox(y: Number, power: Number) -> Number:
    return exp(_boxcox_logarithm(y, power))


def inv_boxcox1p(y: Number, power: Number) -> Number:
    return expm1(_boxcox_logarithm(y, power))


def huber(delta: Number, r: Number) -> Number:
    loss = where(abs(r) <= delta, 0.5 * r * r, delta * (abs(r) - 0.5 * delta))
    return where(delta < 0, inf, loss)


def pseudo_huber(delta: Number, r: Number) -> Number:
    size = abs(r)
    inside = size < delta
    ratio = where(inside, size, delta) / where(inside, delta, size)
    share = 1 / (sqrt(1 + ratio * ratio) + where(inside, 1, ratio))
    loss = size * share * at_most(size, delta)
    return where(delta < 0, inf, where((delta == 0) | (r == 0), 0, loss))


def deviance(a: Number, excess: Number, ratio: Number) -> Number:
    """``excess - a * log(ratio)``, where ``ratio = 1 + excess / a``, without the cancellation."""
    share = excess / a
    return cases(
        ((share > -0.5) & (share < 1), lambda: excess * share * log1p_defect(share)),
        otherwise=lambda: excess - a * log(ratio),
    )


def kl_div(x: Number, y: Number) -> Number:
    ratio = y / x
    return cases(
        ((x > 0) & (ratio >= x.machine.tiny) & (ratio < inf), lambda: deviance(x, y - x, ratio)),
        ((x > 0) & (y > 0), lambda: x * (log(x) - log(y)) - x + y),
        otherwise=lambda: where(is_nan(x, y), nan, where((x == 0) & (y >= 0), y, inf)),
    )
