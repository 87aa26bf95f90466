"""The densities, which are the slopes of the distribution functions.

At the ends of a support they are written as plain powers, which have the right derivatives there.
"""

from __future__ import annotations

from math import inf, nan, pi

from ..numbers import Number, cases, exp, log1p, sqrt, where
from . import incomplete_gamma
from .distributions import finite_df
from .gamma import log_gamma
from .incomplete_beta import gap_of, power_term
from .quantiles import shares
from .ratios import betaln, log_poch

#: Nearer than this to an end, the slope of a logarithm would cancel.
_END = 2.0**-10


def gamma_density(a: Number, x: Number) -> Number:
    return cases(
        (~((a > 0) & (x >= 0)), nan),
        ((x == inf) | (a == inf), 0),
        ((x < _END) & (a < 30), lambda: x ** (a - 1) * exp(-x - log_gamma(a))),
        (x == 0, 0),
        otherwise=lambda: incomplete_gamma.power_term(a, x, 1),
    )


def _beta(a: Number, b: Number, x: Number, y: Number) -> Number:
    def powers() -> Number:
        # One base is near 1, and may have been rounded.
        small, near, far = where(x < y, x, y), where(x < y, a, b), where(x < y, b, a)
        return small ** (near - 1) * exp((far - 1) * log1p(-small) - betaln(a, b))

    return cases(
        (~((a > 0) & (b > 0) & (x >= 0) & (y >= 0)), nan),
        (((x < _END) & (a < 4)) | ((y < _END) & (b < 4)), powers),
        ((x == 0) | (y == 0), 0),
        otherwise=lambda: power_term(a, b, x, y, gap_of(a, b, x, y)) / x / y,
    )


def beta_density(a: Number, b: Number, x: Number) -> Number:
    return _beta(a, b, x, 1 - x)


def f_density(top: Number, bottom: Number, f: Number) -> Number:
    x, y = shares(f * (top / bottom))
    return where(y == 0, 0, _beta(top / 2, bottom / 2, x, y) * y * y * (top / bottom))


def student_density(df: Number, t: Number) -> Number:
    df = finite_df(df)
    exponent = log_poch(df / 2, df.machine.constant(0.5)) - (df + 1) / 2 * log1p(t * (t / df))
    return where(df > 0, exp(exponent) / sqrt(pi * df), nan)
