"""Ratios of gamma functions, without the cancellation between large logarithms."""

from __future__ import annotations

from collections.abc import Sequence
from math import inf, nan, pi

from ..numbers import (
    Number,
    at_least,
    at_most,
    cases,
    exp,
    is_nan,
    is_whole,
    iterate,
    log,
    log1p,
    rint,
    where,
)
from .elementary import parity, sinpi
from .gamma import (
    HALF_LOG_2PI,
    LARGE,
    bernoulli_series,
    gamma,
    gammaln,
    gammasgn,
    is_pole,
    psi,
    stirling_series,
)

_SHORT_PRODUCT = 32
INT_LIMIT = 2.0**31  # SciPy takes no greater number for an integer


def _divided_difference(u: Number, v: Number, terms: Sequence[float]) -> tuple[Number, Number]:
    """p(u) and ``(p(u) - p(v)) / (u - v)``, for the polynomial with these coefficients."""
    value, slope = u * terms[0] + terms[1], u.machine.constant(terms[0])
    for term in terms[2:]:
        value, slope = value * u + term, slope * v + value
    return value, slope


def _stirling_rise(a: Number, m: Number) -> Number:
    """``log(poch(a, m)) - m * log(a)``, where a and a + m are large."""
    u, v = 1 / (a + m), 1 / a
    value, slope = _divided_difference(u * u, v * v, bernoulli_series(a, 2))
    return (a + m - 0.5) * log1p(m * v) - m - m * u * v * (value + v * (u + v) * slope)


def log_poch(a: Number, m: Number) -> Number:
    """``gammaln(a + m) - gammaln(a)`` for a > 0, with all its digits if m is small."""
    growth = m / a
    for k in range(1, LARGE):
        growth = growth + (1 + growth) * (m / (a + k))
    return m * log(a + LARGE) + _stirling_rise(a + LARGE, m) - log1p(growth)


def psi_gap(a: Number, m: Number) -> Number:
    """``psi(a + m) - psi(a)``."""

    def positive() -> Number:
        u, v = 1 / (a + m + LARGE), 1 / (a + LARGE)
        _, slope = _divided_difference(u * u, v * v, [*bernoulli_series(a, 1), 0])
        total = log1p(m * v) + m * u * v * (0.5 + (u + v) * slope)
        for k in reversed(range(LARGE)):
            total = total + m / (a + m + k) / (a + k)
        return total

    return cases(((a > 0) & (a + m > 0), positive), otherwise=lambda: psi(a + m) - psi(a))


def betaln(a: Number, b: Number) -> Number:
    low, high = at_most(a, b), at_least(a, b)
    # A pole of the numerator may cancel that of the denominator.
    cancels = is_pole(low) & (low > -INT_LIMIT) & is_whole(high) & (high > 0) & (low + high <= 0)
    return cases(
        (is_nan(a, b), nan),
        ((is_pole(a) | is_pole(b)) & ~cancels, inf),
        otherwise=lambda: _log_beta(where(cancels, 1 - low - high, low), high),
    )


def _log_beta(a: Number, b: Number) -> Number:
    low, high = at_most(a, b), at_least(a, b)
    total = low + high

    def both_large() -> Number:
        errors = stirling_series(low) + stirling_series(high) - stirling_series(total)
        main = (low - 0.5) * log(low / total) - high * log1p(low / high) - 0.5 * log(high)
        return main + (HALF_LOG_2PI + errors)

    def rise() -> Number:
        return cases(
            (at_most(high, total) >= LARGE, lambda: low * log(high) + _stirling_rise(high, low)),
            otherwise=lambda: gammaln(total) - gammaln(high),
        )

    return cases(
        (high == inf, lambda: where(low == inf, nan, where(low > 0, -inf, inf))),
        (low >= LARGE, both_large),
        otherwise=lambda: gammaln(low) - rise(),
    )


def _rising(a: Number, count: Number) -> Number:
    """``a * (a + 1) * ...``, with one or more factors."""
    return iterate(lambda k, product: (k >= count, product * (a + (k - 1))), a.machine.constant(1))[
        0
    ]


def poch(a: Number, m: Number) -> Number:
    def short() -> Number:
        product = _rising(where(m < 0, a + m, a), abs(m))
        return where(m < 0, where(product == 0, inf, 1 / product), product + 0)

    def general() -> Number:
        mirrored = (a <= 0) & (a + m <= 0)
        turn = cases(
            (mirrored, lambda: where(is_whole(m), parity(m), sinpi(a) / sinpi(a + m))), otherwise=1
        )
        return turn * _poch(where(mirrored, 1 - a - m, a), m)

    return cases(
        (m == 0, 1),
        (is_nan(a, m), nan),
        (is_whole(m) & (abs(m) <= _SHORT_PRODUCT), short),
        (is_pole(a + m) & ~is_pole(a) & ~is_whole(m), inf),
        (is_pole(a) & ~is_pole(a + m), 0),
        otherwise=general,
    )


def _poch(a: Number, m: Number) -> Number:
    """Where a or a + m is positive."""
    end = a + m

    is_large, is_small = at_most(a, end) >= LARGE, at_least(abs(a), abs(end)) < 33

    def by_stirling() -> Number:
        # Small arguments get there by the recurrence, so that a GPU's threads all go one way.
        top, bottom = a, end
        for k in range(1, LARGE):
            top, bottom = top * (a + k), bottom * (end + k)
        start = where(is_large, a, a + LARGE)
        half, rise = start ** (m / 2), _stirling_rise(start, m)
        whole = half * where(is_large, 1, top / bottom) * exp(rise) * half
        return cases(
            (a == inf, half),
            (~is_large | ((whole > 0) & (whole < inf)), whole),
            otherwise=lambda: exp(m * log(a) + rise),
        )

    return cases(
        (is_pole(end), inf),
        (is_large | (is_small & (at_most(a, end) > 1e-4)), by_stirling),
        (is_small, lambda: gamma(end) / gamma(a)),
        otherwise=lambda: gammasgn(end) * gammasgn(a) * exp(gammaln(end) - gammaln(a)),
    )


def binom(n: Number, k: Number) -> Number:
    low, high = at_most(k, n - k), at_least(k, n - k)
    count = where(is_whole(n) & (low >= 0), low, k)

    def short() -> Number:
        # Each partial result is a binomial coefficient, so integers stay exact.
        def turn(j: Number, value: Number) -> tuple[Number, Number]:
            product = value * (n - (j - 1))
            return j >= count, where(abs(product) < inf, product / j, value / j * (n - (j - 1)))

        return iterate(turn, n.machine.constant(1))[0] + 0

    def general() -> Number:
        inside = low > -1
        beta = _log_beta(where(inside, high, n) + 1, where(inside, low + 1, -low))
        # n - k may have lost the fractions on which the sine depends.
        sine = sinpi(where(k < n - k, -k, (k - 2 * rint(k / 2)) - (n - 2 * rint(n / 2))))
        sign = gammasgn(n + 1) * where(is_pole(high + 1), 0, gammasgn(high + 1))
        half = exp(where(inside, -beta, beta) / 2)
        return half * where(inside, 1 / (n + 1), sign * sine / pi) * half + 0

    return cases(
        (is_nan(n, k) | (is_pole(n) & (n < 0)), nan),
        (count == 0, 1),
        (is_whole(count) & (count > 0) & (count <= _SHORT_PRODUCT), short),
        otherwise=general,
    )
