"""The gamma function, its logarithm, and the derivative of that.

Small arguments are brought near 2 by the recurrence, large ones have Stirling's series (DLMF 5.11),
and negative ones are reflected (DLMF 5.5).
"""

from __future__ import annotations

import math
from math import inf, nan, pi

from ..numbers import (
    Number,
    at_most,
    cases,
    cos,
    exp,
    floor,
    horner,
    in_library,
    log,
    log1p,
    rint,
    sin,
    sqrt,
    where,
)
from .elementary import parity, sinpi
from .fits import fitted, past

#: From here on the asymptotic series have all the digits.
LARGE = 10
HALF_LOG_2PI = math.log(2 * pi) / 2
#: The Bernoulli numbers B(2), B(4), ...
BERNOULLI = (
    *(1 / 6, -1 / 30, 1 / 42, -1 / 30, 5 / 66, -691 / 2730, 7 / 6, -3617 / 510, 43867 / 798),
    *(-174611 / 330, 854513 / 138, -236364091 / 2730),
)
_PSI_ROOT = 1.4616321449683622, 9.549995429965697e-17


def bernoulli_series(x: Number, divisions: int) -> list[float]:
    """B(2k), divided by 2k and then by 2k - 1, as many as the precision needs, last first."""
    terms = BERNOULLI[: 3 if x.machine.coarse else 9]
    return [b / math.perm(2 * k, divisions) for k, b in enumerate(terms, 1)][::-1]


def is_pole(x: Number) -> Number:
    return (x <= 0) & (floor(x) == x)


def stirling_series(x: Number) -> Number:
    inverse = 1 / x
    return inverse * horner(inverse * inverse, bernoulli_series(x, 2))


def stirling_error(x: Number) -> Number:
    """What Stirling's formula misses of ``gammaln(x)``, for any positive x."""
    return cases(
        (x >= LARGE, lambda: stirling_series(x)),
        otherwise=lambda: log_gamma(x) - (x - 0.5) * log(x) + x - HALF_LOG_2PI,
    )


def _from_two(x: Number, limit: int) -> tuple[Number, Number]:
    """``gammaln(2 + t)`` with t the fraction of x, and the product that leads from there to x."""
    n = rint(x)
    t = x - n
    product = where(n < 2, where(n == 0, t, 1) * (1 + t), 1)  # below 2 it is a divisor
    for k in range(2, limit):
        product = where(n > k, product * (t + k), product)
    return t * fitted("gammaln", t), product


def log_gamma_1p(x: Number) -> Number:
    """``gammaln(1 + x)`` from 0 to 3/2."""
    t = where(x < 0.5, x, x - 1)
    return t * fitted("gammaln", t) - where(x < 0.5, log1p(x), 0)


@in_library("lgamma")
def log_gamma(x: Number) -> Number:
    """For x >= 0."""

    def small() -> Number:
        base, product = _from_two(x, LARGE)
        return base + where(x < 1.5, -1, 1) * log(product)

    def large() -> Number:
        return (x - 0.5) * (log(x) - 1) + (HALF_LOG_2PI - 0.5) + stirling_series(x)

    return cases((x < LARGE, small), otherwise=large)


def gammaln(x: Number) -> Number:
    size = abs(x)
    result = log_gamma(size)

    def reflected() -> Number:
        value = -log(abs(sinpi(x)) / pi) - log(size) - result
        return where(x == -inf, x, where(is_pole(x), inf, value))

    return cases((x < 0, reflected), otherwise=result)


def _halves(x: Number) -> tuple[Number, Number]:
    """Two factors of ``gamma(x)`` for x > -1/2, which overflow much later than it does."""
    limit = 14 if x.machine.single else 24  # the factorials up to here are exact

    def small() -> tuple[Number, Number]:
        base, product = _from_two(x, limit)
        return exp(base), where(x < 1.5, 1 / product, product)

    def large() -> tuple[Number, Number]:
        y = at_most(x, 50 if x.machine.single else 200)
        half = y ** (y / 2)
        return half * exp(-y) * sqrt(2 * pi / y) * exp(stirling_series(y)), half

    return cases((x < limit, small), otherwise=large)


@in_library("tgamma")
def gamma(x: Number) -> Number:
    first, second = _halves(where(x <= -0.5, -x, x))
    value = cases(
        (x <= -0.5, lambda: where(is_pole(x), nan, -pi / (x * sinpi(x)) / first / second)),
        otherwise=first * second,
    )
    return where(x == 0, 1 / x, value)


def rgamma(x: Number) -> Number:
    def near_zero() -> Number:
        return x * (1 + x) * exp(-x * fitted("gammaln", x))

    def elsewhere() -> Number:
        first, second = _halves(abs(x))
        is_lost = (x == -inf) | (is_pole(x) & (second == inf))  # elsewhere a zero has a slope
        return cases(
            (x < 0, lambda: where(is_lost, 0, -x * sinpi(x) / pi * first * second + 0)),
            (x < 30, lambda: 1 / (first * second)),
            otherwise=lambda: 1 / first / second,
        )

    return cases((abs(x) <= 0.5, near_zero), otherwise=elsewhere)


def gammasgn(x: Number) -> Number:
    below = where(is_pole(x), nan, parity(floor(x)))
    return where(x > 0, 1, where(x == 0, where(1 / x < 0, -1, 1), where(x < 0, below, x)))


def psi(x: Number) -> Number:
    z = where(x < 0, 1 - x, x)

    def small() -> Number:
        n = floor(z)
        y = z - n + 1
        # The sum of 1 / (y + k) as one fraction, since dividing is slow.
        top, bottom = where(n == 0, -1, 0), where(n == 0, z, 1)
        for k in range(LARGE - 2):
            used = n > k + 1
            top = where(used, top * (y + k) + bottom, top)
            bottom = where(used, bottom * (y + k), bottom)
        return past(y, *_PSI_ROOT) * fitted("psi", y) / y + top / bottom

    def large() -> Number:
        inverse = 1 / z
        rest = inverse * horner(inverse * inverse, bernoulli_series(z, 1))
        return log(z) - inverse * (0.5 + rest)

    value = cases((z < LARGE, small), otherwise=large)

    def reflected() -> Number:
        angle = pi * (x - rint(x))
        return where(is_pole(x), nan, value - pi * cos(angle) / sin(angle))

    return cases((x < 0, reflected), otherwise=value)
