"""The regularised incomplete gamma functions.

The smaller tail is computed, by the method that suits the region, as laid out by Gil, Segura and
Temme (2012): a series, a continued fraction, or the uniform expansion for large shapes.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan, pi

from ..numbers import (
    Number,
    cases,
    exp,
    expm1,
    horner,
    in_library,
    iterate,
    log,
    negligible,
    sqrt,
    where,
)
from .elementary import deviance, log1p_defect
from .fits import fitted
from .gamma import LARGE, log_gamma, log_gamma_1p, stirling_series
from .polynomials import UNIFORM

#: The lower tail and the upper one, each with all its digits.
Tails = tuple[Number, Number]


def power_term(a: Number, x: Number, less: int = 0) -> Number:
    """``x**(a - less) * exp(-x) / gamma(a)``."""

    def large() -> Number:
        value = sqrt(a / (2 * pi)) * exp(-deviance(a, x - a, x / a) - stirling_series(a))
        return value / x if less else value

    return cases((a < LARGE, lambda: exp((a - less) * log(x) - x - log_gamma(a))), otherwise=large)


def fraction(first: Number, terms: Callable[[Number], tuple[Number, Number]]) -> Number:
    """``1 / (first + a1 / (b1 + a2 / ...))`` by Steed's method, given a and b for each count."""

    def turn(k: Number, total: Number, change: Number, ratio: Number) -> tuple[Number, ...]:
        a, b = terms(k)
        product = a * ratio
        ratio = 1 / (b + product)
        change = -(change * product * ratio)
        return negligible(change, total), total + change, change, ratio

    inverse = 1 / first
    return iterate(turn, inverse, inverse, inverse)[0]


def small_shape(exponent: Number, a: Number, ratio: Callable[[Number], Number]) -> Tails:
    """The tails if the lower is ``exp(exponent) * (1 + a * sum(t[k] / (a + k)))``, and near 1.

    `ratio` gives ``t[k] / t[k - 1]``.
    """

    def turn(k: Number, total: Number, power: Number) -> tuple[Number, ...]:
        power = power * ratio(k)
        term = power / (a + k)
        return negligible(term, total), total + term, power

    head = exp(exponent)
    rest = head * a * iterate(turn, a.machine.constant(0), 1)[0]
    return head + rest, -expm1(exponent) - rest


def from_smaller(tail: Number, is_lower: Number) -> Tails:
    return where(is_lower, tail, 1 - tail), where(is_lower, 1 - tail, tail)


@in_library("erfcx")
def positive_erfcx(x: Number) -> Number:
    scale = 1 / (x + 4)
    return fitted("erfcx", 8 * scale) * scale


def _uniform(a: Number, x: Number) -> Tails:
    """DLMF 8.12.3-4 and 8.12.8."""
    share = (x - a) / a
    defect = log1p_defect(share)
    eta = share * sqrt(2 * defect)
    rows = UNIFORM[not a.machine.coarse]
    series = horner(1 / a, [horner(eta, row) for row in rows]) / sqrt(2 * pi * a)
    sign = where(x < a, -1, 1)
    scaled = 0.5 * positive_erfcx(sign * eta * sqrt(a / 2)) + sign * series
    return from_smaller(exp(-(x - a) * share * defect) * scaled, x < a)


def _series(a: Number, x: Number) -> Number:
    """DLMF 8.7.1."""

    def turn(k: Number, total: Number, term: Number) -> tuple[Number, ...]:
        term = term * (x / (a + k))
        return negligible(term, total), total + term, term

    return iterate(turn, a.machine.constant(1), 1)[0] / a


def _legendre(a: Number, x: Number) -> Number:
    """The even part of DLMF 8.9.2."""
    start = x - a + 1
    return fraction(start, lambda k: (k * (a - k), start + 2 * k))


def inner_tails(a: Number, x: Number) -> Tails:
    """For finite, positive arguments."""

    def plain() -> Tails:
        lower = x < a + 0.5
        ratio = cases((lower, lambda: _series(a, x)), otherwise=lambda: _legendre(a, x))
        return from_smaller(power_term(a, x) * ratio, lower)

    return cases(
        ((a >= 20) & (x > 0.5 * a) & (x < 1.7 * a), lambda: _uniform(a, x)),
        (
            (a < 1) & (x < 1.5),
            lambda: small_shape(a * log(x) - log_gamma_1p(a), a, lambda k: -x / k),
        ),
        otherwise=plain,
    )


def tails(a: Number, x: Number) -> Tails:
    def limits() -> Tails:
        lower = where((a >= 0) & (x > a), 1, where((x >= 0) & (x < a), 0, nan))
        return lower, 1 - lower

    inside = (a > 0) & (a < inf) & (x > 0) & (x < inf)
    return cases((inside, lambda: inner_tails(a, x)), otherwise=limits)


def gammainc(a: Number, x: Number) -> Number:
    return tails(a, x)[0]


def gammaincc(a: Number, x: Number) -> Number:
    return tails(a, x)[1]
