"""Distribution functions and their inverses, by the incomplete gamma and beta functions."""

from __future__ import annotations

from math import inf, nan

from ..numbers import Number, at_most, cases, exp, floor, log, sqrt, where
from . import incomplete_beta, incomplete_gamma
from .incomplete_gamma import Tails
from .quantiles import beta_odds, gamma_quantile, shares
from .ratios import INT_LIMIT, betaln


def _count(n: Number) -> Number:
    """Truncated as by SciPy, which has no value beyond a C int."""
    return where(abs(n) < INT_LIMIT, where(n < 0, -floor(-n), floor(n)), nan)


def gammaincinv(a: Number, p: Number) -> Number:
    return gamma_quantile(a, p, 1 - p)


def gammainccinv(a: Number, q: Number) -> Number:
    return gamma_quantile(a, 1 - q, q)


def chdtr(df: Number, x: Number) -> Number:
    return incomplete_gamma.gammainc(df / 2, x / 2)


def chdtrc(df: Number, x: Number) -> Number:
    return incomplete_gamma.gammaincc(df / 2, x / 2)


def chdtri(df: Number, q: Number) -> Number:
    return 2 * gammainccinv(df / 2, q)


def gdtr(rate: Number, shape: Number, x: Number) -> Number:
    return where(x < 0, nan, incomplete_gamma.gammainc(shape, rate * x))


def gdtrc(rate: Number, shape: Number, x: Number) -> Number:
    return where(x < 0, nan, incomplete_gamma.gammaincc(shape, rate * x))


def pdtr(k: Number, mean: Number) -> Number:
    return where(k < 0, nan, incomplete_gamma.gammaincc(floor(k) + 1, mean))


def pdtrc(k: Number, mean: Number) -> Number:
    return where(k < 0, nan, incomplete_gamma.gammainc(floor(k) + 1, mean))


def pdtri(k: Number, q: Number) -> Number:
    k = _count(k)
    return where((k < 0) | (q == 1), nan, gammainccinv(k + 1, q))


def betainc(a: Number, b: Number, x: Number) -> Number:
    return incomplete_beta.tails(a, b, x, 1 - x)[0]


def betaincc(a: Number, b: Number, x: Number) -> Number:
    return incomplete_beta.tails(a, b, x, 1 - x)[1]


def betaincinv(a: Number, b: Number, p: Number) -> Number:
    return shares(beta_odds(a, b, p, 1 - p))[0]


def betainccinv(a: Number, b: Number, q: Number) -> Number:
    return shares(beta_odds(a, b, 1 - q, q))[0]


def finite_df(df: Number) -> Number:
    """With this many degrees of freedom, Student's distribution is the normal one."""
    return at_most(df, 2.0**36 if df.machine.single else 2.0**80)


def _log_far_tails(df: Number) -> Number:
    """Where t**2 overflows, the two tails are ``exp(this) * (sqrt(df) / t)**df``."""
    return -log(df / 2) - betaln(df / 2, df.machine.constant(0.5))


def stdtr(df: Number, t: Number) -> Number:
    df = finite_df(df)
    half, odds = df.machine.constant(0.5), t * (t / df)
    outside = cases(
        (abs(t) == inf, 0),
        (odds > 1 / t.machine.tiny, lambda: exp(_log_far_tails(df)) * (sqrt(df) / abs(t)) ** df),
        otherwise=lambda: incomplete_beta.tails(half, df / 2, *shares(odds))[1],
    )
    return where(df > 0, where(t < 0, outside / 2, 1 - outside / 2), nan)


def stdtrit(df: Number, p: Number) -> Number:
    df, outside = finite_df(df), 2 * at_most(p, 1 - p)
    odds = beta_odds(df.machine.constant(0.5), df / 2, abs(2 * p - 1), outside)
    size = cases(
        (odds > 1 / p.machine.tiny, lambda: exp((_log_far_tails(df) - log(outside)) / df)),
        otherwise=lambda: sqrt(odds),
    )
    return where((p < 0.5) & (p != 0), -1, 1) * sqrt(df) * size


def _f_tails(top: Number, bottom: Number, x: Number) -> Tails:
    known = (top > 0) & (bottom > 0) & (x >= 0)
    finite = (top < inf) & (bottom < inf)

    def inside() -> Tails:
        share, rest = shares(x * (top / bottom))
        return incomplete_beta.tails(top / 2, bottom / 2, share, rest, top / 2 * (rest * (1 - x)))

    return cases(
        (known & finite, inside),
        otherwise=lambda: (where(known & (x == inf), 1, nan), where(known & (x == inf), 0, nan)),
    )


def fdtr(top: Number, bottom: Number, x: Number) -> Number:
    return _f_tails(top, bottom, x)[0]


def fdtrc(top: Number, bottom: Number, x: Number) -> Number:
    return _f_tails(top, bottom, x)[1]


def fdtri(top: Number, bottom: Number, p: Number) -> Number:
    value = beta_odds(top / 2, bottom / 2, p, 1 - p) * (bottom / top)
    return where((top < inf) & (bottom < inf), value, nan)


def _binomial_tails(k: Number, n: Number, p: Number) -> Tails:
    k, n = floor(k), _count(n)
    above, upto = incomplete_beta.tails(k + 1, n - k, p, 1 - p)
    known = (p >= 0) & (p <= 1) & (k <= n)
    upto = where(known & (k >= 0), where(k == n, 1, upto), nan)
    return upto, where(known, where(k < 0, 1, where(k == n, 0, above)), nan)


def bdtr(k: Number, n: Number, p: Number) -> Number:
    return _binomial_tails(k, n, p)[0]


def bdtrc(k: Number, n: Number, p: Number) -> Number:
    return _binomial_tails(k, n, p)[1]


def bdtri(k: Number, n: Number, y: Number) -> Number:
    return betainccinv(floor(k) + 1, _count(n) - floor(k), y)


def _failures(k: Number, n: Number) -> tuple[Number, Number]:
    """The shapes of the beta distribution that gives the negative binomial one."""
    k, n = _count(k), _count(n)
    return where(n > 0, n, nan), where(k >= 0, k + 1, nan)


def nbdtr(k: Number, n: Number, p: Number) -> Number:
    return betainc(*_failures(k, n), p)


def nbdtrc(k: Number, n: Number, p: Number) -> Number:
    return betaincc(*_failures(k, n), p)
