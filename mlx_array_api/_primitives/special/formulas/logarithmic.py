"""The logistic function, its inverse, and the terms of entropies."""

from __future__ import annotations

from math import inf

from ..numbers import Number, at_most, cases, exp, is_nan, log, log1p, where


def expit(x: Number) -> Number:
    small = exp(-abs(x))
    return where(x < 0, small, 1) / (1 + small)


def logistic_density(x: Number) -> Number:
    small = exp(-abs(x))
    return small / ((1 + small) * (1 + small))


def logit(p: Number) -> Number:
    def usual() -> Number:
        # The plain quotient loses digits near 1/2, where 2p - 1 is exact.
        size = log1p(abs(2 * p - 1) / at_most(p, 1 - p))
        return where(p < 0.5, -size, size)

    return cases((p < 1e-20, lambda: log(p)), otherwise=usual)


def xlogy(x: Number, y: Number) -> Number:
    return x * log(where((x == 0) & ~is_nan(y), 1, y)) + 0  # never -0


def xlog1py(x: Number, y: Number) -> Number:
    return x * log1p(where((x == 0) & ~is_nan(y), 0, y)) + 0


def entr(x: Number) -> Number:
    return where(x < 0, -inf, 0 - x * log(where(x <= 0, 1, x)))


def log_ratio(x: Number, y: Number) -> Number:
    """``log(x / y)`` for numbers that are not negative."""
    rising = x > y
    high, low = where(rising, x, y), where(rising, y, x)
    # log1p keeps the digits of a ratio near 1. A ratio far from it may have overflowed.
    excess = (high - low) / low
    far = excess > (2.0**60 if x.machine.single else 2.0**500)
    size = cases((far, lambda: log(high) - log(low)), otherwise=lambda: log1p(excess))
    return where(rising, size, -size)


def rel_entr(x: Number, y: Number) -> Number:
    outside = ((x <= 0) | (y <= 0)) & ~is_nan(x, y)
    return where(outside, where((x == 0) & (y >= 0), 0, inf), x * log_ratio(x, y) + 0)
