"""The regularised incomplete beta function.

It takes x, y = 1 - x and the gap a * y - b * x, since callers may know each better than the others
give it. The main method is the continued fraction of DiDonato and Morris (1992), which does not
cancel for one large shape.
"""

from __future__ import annotations

from math import inf, nan, pi

from ..numbers import Number, at_least, at_most, cases, exp, iterate, log, sqrt, where
from .elementary import deviance, log1p_defect
from .gamma import log_gamma_1p, stirling_error
from .incomplete_gamma import Tails, fraction, from_smaller, small_shape
from .polynomials import NODES, WEIGHTS
from .ratios import log_poch

#: With both shapes above this, the fraction is slow near the mean.
_LARGE_SHAPES = 500


def _peak(a: Number, b: Number) -> Number:
    """`power_term` at the mean."""
    errors = stirling_error(a + b) - stirling_error(a) - stirling_error(b)
    return sqrt(a / (2 * pi) * (b / (a + b))) * exp(errors)


def _split(x: Number) -> tuple[Number, Number]:
    """Two halves of the digits, whose products are exact (Dekker, 1971)."""
    scaled = x * (2**12 + 1 if x.machine.single else 2**27 + 1)
    head = scaled - (scaled - x)
    return head, x - head


def gap_of(a: Number, b: Number, x: Number, y: Number) -> Number:
    """``a * y - b * x``. Large shapes magnify its rounding errors, so those are recovered."""

    def compensated() -> Number:
        share, total = at_most(x, y), a + b
        product = total * share
        (t1, t2), (s1, s2) = _split(total), _split(share)
        lost = (t1 * s1 - product) + t1 * s2 + t2 * s1 + t2 * s2
        lost = lost + (at_most(a, b) - (total - at_least(a, b))) * share
        return where(x < y, (a - product) - lost, (product - b) + lost)

    return cases(((at_most(a, b) > 30) & (a + b < 1e30), compensated), otherwise=a * y - b * x)


def power_term(a: Number, b: Number, x: Number, y: Number, gap: Number) -> Number:
    """``x**a * y**b / beta(a, b)``."""
    total = a + b
    return _peak(a, b) * exp(
        -deviance(a, -gap, x * (total / a)) - deviance(b, gap, y * (total / b))
    )


def _fraction(a: Number, b: Number, x: Number, y: Number, gap: Number) -> Number:
    """The lower tail over `power_term`, for x up to about the mean."""

    def terms(k: Number) -> tuple[Number, Number]:
        inverse = 1 / (a + (2 * k - 1))
        shared = k * ((b - k) * x)
        top = (a + (k - 1)) * inverse * ((a + b + (k - 1)) * x * inverse) * shared
        return top, k + shared * inverse + (a + k) / (a + (2 * k + 1)) * (gap + 1 + k * (1 + y))

    return fraction(a / (a + 1) * (gap + 1), terms)


def _quadrature(a: Number, b: Number, gap: Number, spread: Number) -> Number:
    """The lower tail for large shapes, by Gauss's rule over the stretch that holds all its digits.

    The variable is (a + b) times the distance below the mean. It starts at `gap`.
    """
    length = sqrt(gap * gap + 90 * spread * spread) - gap

    def turn(k: Number, total: Number) -> tuple[Number, Number]:
        at = gap + length * k.machine.lookup(NODES, k)
        u, v = -at / a, at / b
        height = exp(at * (u * log1p_defect(u) - v * log1p_defect(v))) / ((1 + u) * (1 + v))
        return k == len(NODES), total + k.machine.lookup(WEIGHTS, k) * height

    return iterate(turn, a.machine.constant(0))[0] * length / (spread * spread) * _peak(a, b)


def _below_mean(a: Number, b: Number, x: Number, y: Number, gap: Number) -> Tails:
    spread = sqrt(a * (b / (a + b)))

    def small() -> Tails:
        exponent = a * log(x) + log_poch(b, a) - log_gamma_1p(a)
        return small_shape(exponent, a, lambda k: (k - b) * x / k)

    def plain() -> Tails:
        tail = cases(
            (
                (at_most(a, b) > _LARGE_SHAPES) & (gap < 3 * spread),
                lambda: _quadrature(a, b, gap, spread),
            ),
            otherwise=lambda: power_term(a, b, x, y, gap) * _fraction(a, b, x, y, gap),
        )
        return tail, 1 - tail

    return cases((a < 1, small), otherwise=plain)


def inner_tails(a: Number, b: Number, x: Number, y: Number, gap: Number) -> Tails:
    """For finite, positive arguments."""
    # Nearer the mean the fraction is slow for a small shape, and at a + 1 its first term is zero.
    below = gap >= where(b < 1, 0.75, 0.5) * x - where(a < 1, 0.75, 0.5) * y
    pairs = (a, b), (b, a), (x, y), (y, x), (gap, -gap)
    first, second = _below_mean(*[where(below, *pair) for pair in pairs])
    return where(below, first, second), where(below, second, first)


def tails(a: Number, b: Number, x: Number, y: Number, gap: Number | None = None) -> Tails:
    gap = gap_of(a, b, x, y) if gap is None else gap

    def limits() -> Tails:
        known = (a >= 0) & (b >= 0) & (x >= 0) & (y >= 0) & ((a != b) | ((a > 0) & (a < inf)))
        return from_smaller(where(known, 0, nan), (x == 0) | ((y != 0) & (a > b)))

    inside = (a > 0) & (a < inf) & (b > 0) & (b < inf) & (x > 0) & (y > 0)
    return cases((inside, lambda: inner_tails(a, b, x, y, gap)), otherwise=limits)
