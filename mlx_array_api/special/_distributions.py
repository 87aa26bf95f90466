"""The incomplete gamma and beta functions, and the distribution functions that they give."""

from __future__ import annotations

from .._array.array import Array
from ._recording import apply


def gammainc(a: Array | float, x: Array | float, /) -> Array:
    """The regularised lower incomplete gamma function."""
    return apply("gammainc", a, x)


def gammaincc(a: Array | float, x: Array | float, /) -> Array:
    """``1 - gammainc(a, x)``, accurate also where it is tiny."""
    return apply("gammaincc", a, x)


def gammaincinv(a: Array | float, p: Array | float, /) -> Array:
    """The `x` at which ``gammainc(a, x)`` is `p`."""
    return apply("gammaincinv", a, p)


def gammainccinv(a: Array | float, q: Array | float, /) -> Array:
    """The `x` at which ``gammaincc(a, x)`` is `q`."""
    return apply("gammainccinv", a, q)


def betainc(a: Array | float, b: Array | float, x: Array | float, /) -> Array:
    """The regularised incomplete beta function."""
    return apply("betainc", a, b, x)


def betaincc(a: Array | float, b: Array | float, x: Array | float, /) -> Array:
    """``1 - betainc(a, b, x)``, accurate also where it is tiny."""
    return apply("betaincc", a, b, x)


def betaincinv(a: Array | float, b: Array | float, p: Array | float, /) -> Array:
    """The `x` at which ``betainc(a, b, x)`` is `p`."""
    return apply("betaincinv", a, b, p)


def betainccinv(a: Array | float, b: Array | float, q: Array | float, /) -> Array:
    """The `x` at which ``betaincc(a, b, x)`` is `q`."""
    return apply("betainccinv", a, b, q)


def chdtr(df: Array | float, x: Array | float, /) -> Array:
    """The chi-square distribution function."""
    return apply("chdtr", df, x)


def chdtrc(df: Array | float, x: Array | float, /) -> Array:
    """The upper tail of the chi-square distribution."""
    return apply("chdtrc", df, x)


def chdtri(df: Array | float, q: Array | float, /) -> Array:
    """The `x` at which the upper tail, ``chdtrc(df, x)``, is `q`."""
    return apply("chdtri", df, q)


def stdtr(df: Array | float, t: Array | float, /) -> Array:
    """Student's distribution function."""
    return apply("stdtr", df, t)


def stdtrit(df: Array | float, p: Array | float, /) -> Array:
    """The `t` at which ``stdtr(df, t)`` is `p`."""
    return apply("stdtrit", df, p)


def fdtr(dfn: Array | float, dfd: Array | float, x: Array | float, /) -> Array:
    """The F distribution function."""
    return apply("fdtr", dfn, dfd, x)


def fdtrc(dfn: Array | float, dfd: Array | float, x: Array | float, /) -> Array:
    """The upper tail of the F distribution."""
    return apply("fdtrc", dfn, dfd, x)


def fdtri(dfn: Array | float, dfd: Array | float, p: Array | float, /) -> Array:
    """The `x` at which ``fdtr(dfn, dfd, x)`` is `p`."""
    return apply("fdtri", dfn, dfd, p)


def gdtr(rate: Array | float, shape: Array | float, x: Array | float, /) -> Array:
    """The gamma distribution function."""
    return apply("gdtr", rate, shape, x)


def gdtrc(rate: Array | float, shape: Array | float, x: Array | float, /) -> Array:
    """The upper tail of the gamma distribution."""
    return apply("gdtrc", rate, shape, x)


def bdtr(k: Array | float, n: Array | float, p: Array | float, /) -> Array:
    """The probability of at most `k` successes in `n` trials."""
    return apply("bdtr", k, n, p)


def bdtrc(k: Array | float, n: Array | float, p: Array | float, /) -> Array:
    """The probability of more than `k` successes in `n` trials."""
    return apply("bdtrc", k, n, p)


def bdtri(k: Array | float, n: Array | float, y: Array | float, /) -> Array:
    """The `p` at which ``bdtr(k, n, p)`` is `y`."""
    return apply("bdtri", k, n, y)


def nbdtr(k: Array | float, n: Array | float, p: Array | float, /) -> Array:
    """The probability of at most `k` failures before success number `n`."""
    return apply("nbdtr", k, n, p)


def nbdtrc(k: Array | float, n: Array | float, p: Array | float, /) -> Array:
    """The probability of more than `k` failures before success number `n`."""
    return apply("nbdtrc", k, n, p)


def pdtr(k: Array | float, mean: Array | float, /) -> Array:
    """The probability that a Poisson variable is at most `k`."""
    return apply("pdtr", k, mean)


def pdtrc(k: Array | float, mean: Array | float, /) -> Array:
    """The probability that a Poisson variable exceeds `k`."""
    return apply("pdtrc", k, mean)


def pdtri(k: Array | float, y: Array | float, /) -> Array:
    """The mean at which ``pdtr(k, mean)`` is `y`."""
    return apply("pdtri", k, y)
