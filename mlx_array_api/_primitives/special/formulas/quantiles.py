"""The inverses of the incomplete gamma and beta functions.

The logarithm of a gamma variable and the logit of a beta variable have log-concave densities, so
the logarithm of either tail is concave in them, and Halley's method converges quickly.
"""

from __future__ import annotations

from collections.abc import Callable
from math import inf, nan

from ..numbers import Number, at_least, at_most, cases, exp, horner, iterate, log, sqrt, where
from . import incomplete_beta, incomplete_gamma
from .gamma import log_gamma
from .ratios import betaln


def _normal_quantile(p: Number, q: Number) -> Number:
    """To three places (Abramowitz and Stegun 26.2.23)."""
    t = sqrt(-2 * log(at_most(p, q)))
    z = t - horner(t, (0.010328, 0.802853, 2.515517)) / horner(t, (0.001308, 0.189269, 1.432788, 1))
    return where(p < q, -z, z)


def _solve(
    p: Number, q: Number, start: Number, at: Callable[[Number], tuple[Number, ...]]
) -> Number:
    """The positive x at which the tails are p and q.

    `at` gives both tails, the density of log(x), and the slope of the logarithm of that density.
    """
    eps, tiny = p.machine.eps, p.machine.tiny
    target, sign = at_most(p, q), where(p < q, 1, -1)

    def turn(k: Number, x: Number, low: Number, high: Number) -> tuple[Number, ...]:
        lower, upper, density, bend = at(x)
        tail = where(p < q, lower, upper)
        miss, slope = log(tail / target), sign * density / tail
        step = -miss / slope
        curve = step * (bend - slope) / 2
        step = step / (1 + at_most(at_least(curve, -0.5), 1))
        proposal = x * exp(step)
        beyond = sign * miss > 0
        low, high = where(beyond, low, x), where(beyond, x, high)
        # Where the range of normal numbers ends, the tail is a power, and one step is exact.
        outside = where(beyond, x <= tiny, x >= 1 / tiny)
        settled = (abs(miss) + abs(curve) < eps ** (1 / 3) / 8) | (abs(step) < eps) | outside
        inside = at_most(at_least(proposal, tiny), 1 / tiny)
        middle = sqrt(at_least(low, tiny)) * sqrt(at_most(high, 1 / tiny))
        following = where((inside > low) & (inside < high), inside, middle)
        stuck = ~(high - low > 2 * eps * low)
        return settled | stuck, where(settled, proposal, where(stuck, x, following)), low, high

    return iterate(turn, at_most(at_least(start, tiny), 1 / tiny), 0, inf)[0]


def gamma_quantile(a: Number, p: Number, q: Number) -> Number:
    """The x at which the lower tail is p and the upper one q."""

    def inside() -> Number:
        # The cube of Wilson and Hilferty, between bounds that are close in the far tails.
        root = 1 - 1 / (9 * a) + _normal_quantile(p, q) / (3 * sqrt(a))
        depth = -log(q)
        start = at_most(
            a * root * root * root, a + sqrt(2 * a * depth) + depth + where(p < q, a, 0)
        )
        start = at_least(start, exp((log(p) + log_gamma(a + 1)) / a))

        def at(x: Number) -> tuple[Number, ...]:
            return *incomplete_gamma.inner_tails(a, x), incomplete_gamma.power_term(a, x), a - x

        return _solve(p, q, start, at)

    ends = where(a >= 0, where(p == 0, 0, where(q == 0, inf, nan)), nan)
    return cases(((a > 0) & (a < inf) & (p > 0) & (q > 0), inside), otherwise=ends)


def shares(odds: Number) -> tuple[Number, Number]:
    """x and 1 - x, given their ratio."""
    rest = 1 / (1 + odds)
    return where(odds > 1, 1 - rest, odds * rest), rest


def beta_odds(a: Number, b: Number, p: Number, q: Number) -> Number:
    """``x / (1 - x)``, for the x at which the lower tail is p and the upper one q."""

    def inside() -> Number:
        # A normal logit with a term for its skew, between bounds that are close in the far tails.
        z, beta = _normal_quantile(p, q), betaln(a, b)
        logit = log(a / b) + z * sqrt(1 / a + 1 / b) + (z * z + 2) / 6 * (1 / b - 1 / a)
        logit = at_least(logit, (log(p) + log(a) + beta) / a)
        logit = at_most(logit, -(log(q) + log(b) + beta) / b)

        def at(odds: Number) -> tuple[Number, ...]:
            x, y = shares(odds)
            gap = a * y - b * x  # its rounding moves the root no more than x's own
            tails = incomplete_beta.inner_tails(a, b, x, y, gap)
            return *tails, incomplete_beta.power_term(a, b, x, y, gap), gap

        return _solve(p, q, exp(logit), at)

    ends = where((a > 0) & (b > 0), where(p == 0, 0, where(q == 0, inf, nan)), nan)
    shaped = (a > 0) & (a < inf) & (b > 0) & (b < inf)
    return cases((shaped & (p > 0) & (q > 0), inside), otherwise=ends)
