"""Continuous laws."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf, log, pi, sqrt
from typing import Any

import mlx_array_api as xp

from ... import special
from ..._array.array import Array
from ..._numpy.routines._common import is_traced, known
from ...special._recording import apply
from ._law import ByHazard, Law, Positive, Symmetric

_LOG_ROOT_2PI = 0.5 * log(2 * pi)
_MODEST = 100  # up to here a sum of logarithms, which is quicker, keeps 13 digits


class Normal(Symmetric):
    def pdf(self, x: Array) -> Array:
        return xp.exp(-0.5 * x * x) / sqrt(2 * pi)

    def logpdf(self, x: Array) -> Array:
        return -0.5 * x * x - _LOG_ROOT_2PI

    def cdf(self, x: Array) -> Array:
        return special.ndtr(x)

    def logcdf(self, x: Array) -> Array:
        return special.log_ndtr(x)

    def ppf(self, q: Array) -> Array:
        return special.ndtri(q)


_NORMAL = Normal()


class HalfNormal(Positive):
    def logpdf(self, x: Array) -> Array:
        return 0.5 * log(2 / pi) - 0.5 * x * x

    def cdf(self, x: Array) -> Array:
        return special.erf(x / sqrt(2))

    def sf(self, x: Array) -> Array:
        return 2 * special.ndtr(-x)

    def ppf(self, q: Array) -> Array:
        return sqrt(2) * special.erfinv(q)

    def isf(self, q: Array) -> Array:
        return -special.ndtri(q / 2)


@dataclass
class LogNormal(Positive):
    s: Array
    is_open = True

    def logpdf(self, x: Array) -> Array:
        exponent = xp.log(x)
        return _NORMAL.logpdf(exponent / self.s) - exponent - xp.log(self.s)

    def cdf(self, x: Array) -> Array:
        return _NORMAL.cdf(xp.log(x) / self.s)

    def sf(self, x: Array) -> Array:
        return _NORMAL.sf(xp.log(x) / self.s)

    def logcdf(self, x: Array) -> Array:
        return _NORMAL.logcdf(xp.log(x) / self.s)

    def logsf(self, x: Array) -> Array:
        return _NORMAL.logsf(xp.log(x) / self.s)

    def ppf(self, q: Array) -> Array:
        return xp.exp(self.s * _NORMAL.ppf(q))

    def isf(self, q: Array) -> Array:
        return xp.exp(self.s * _NORMAL.isf(q))


class Uniform(Law):
    def support(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def logpdf(self, x: Array) -> Array:
        return 0 * x

    def cdf(self, x: Array) -> Array:
        return x

    def sf(self, x: Array) -> Array:
        return 1 - x

    ppf, isf = cdf, sf  # type: ignore[assignment]


class Exponential(ByHazard):
    def logsf(self, x: Array) -> Array:
        return -x

    logpdf = logsf

    def point(self, hazard: Array) -> Array:
        return hazard


@dataclass
class Weibull(ByHazard):
    c: Array

    def logpdf(self, x: Array) -> Array:
        return xp.log(self.c) + special.xlogy(self.c - 1, x) - x**self.c

    def logsf(self, x: Array) -> Array:
        return -(x**self.c)

    def point(self, hazard: Array) -> Array:
        return hazard ** (1 / self.c)


class Rayleigh(ByHazard):
    is_open = True

    def logpdf(self, x: Array) -> Array:
        return xp.log(x) + self.logsf(x)

    def logsf(self, x: Array) -> Array:
        return -0.5 * x * x

    def point(self, hazard: Array) -> Array:
        return xp.sqrt(2 * hazard)


@dataclass
class Pareto(ByHazard):
    b: Array

    def support(self) -> tuple[Any, Any]:
        return 1.0, inf

    def pdf(self, x: Array) -> Array:
        return self.b * x ** (-self.b - 1)

    def logpdf(self, x: Array) -> Array:
        return xp.log(self.b) - (self.b + 1) * xp.log(x)

    def logsf(self, x: Array) -> Array:
        return -self.b * xp.log(x)

    def sf(self, x: Array) -> Array:
        return x**-self.b

    def point(self, hazard: Array) -> Array:
        return xp.exp(hazard / self.b)

    def isf(self, q: Array) -> Array:
        return q ** (-1 / self.b)


class Laplace(Symmetric):
    def logpdf(self, x: Array) -> Array:
        return -abs(x) - log(2)

    def cdf(self, x: Array) -> Array:
        tail = 0.5 * xp.exp(xp.where(x > 0, -x, x))  # abs would have no slope at 0
        return xp.where(x > 0, 1 - tail, tail)

    def logcdf(self, x: Array) -> Array:
        return xp.where(x > 0, xp.log1p(-0.5 * xp.exp(-x)), x - log(2))

    def ppf(self, q: Array) -> Array:
        depth = xp.log(2 * xp.where(q > 0.5, 1 - q, q))
        return xp.where(q > 0.5, -depth, depth)


class Logistic(Symmetric):
    def logpdf(self, x: Array) -> Array:
        left = xp.where(x > 0, -x, x)  # abs would have no curvature at 0
        return left - 2 * xp.log1p(xp.exp(left))

    def cdf(self, x: Array) -> Array:
        return special.expit(x)

    def logcdf(self, x: Array) -> Array:
        return -xp.logaddexp(0.0, -x)

    def ppf(self, q: Array) -> Array:
        return special.logit(q)


def _log1p_square(x: Array) -> Array:
    """``log(1 + x**2)``, also where the square overflows."""
    is_huge = abs(x) > 1e100
    return xp.where(is_huge, 2.0, 1.0) * xp.log1p(xp.where(is_huge, abs(x), x * x))


class Cauchy(Symmetric):
    def pdf(self, x: Array) -> Array:
        return 1 / pi / (1 + x * x)

    def logpdf(self, x: Array) -> Array:
        return -log(pi) - _log1p_square(x)

    def cdf(self, x: Array) -> Array:
        return xp.atan2(1.0, -x) / pi

    def ppf(self, q: Array) -> Array:
        is_central, tail = abs(q - 0.5) < 0.25, xp.where(q < 0.5, -q, 1 - q)
        slope = xp.tan(pi * xp.where(is_central, q - 0.5, tail))
        return xp.where(is_central, slope, 1 / slope)


class Gumbel(Law):
    def logpdf(self, x: Array) -> Array:
        return -x - xp.exp(-x)

    def logcdf(self, x: Array) -> Array:
        return -xp.exp(-x)

    def cdf(self, x: Array) -> Array:
        return xp.exp(self.logcdf(x))

    def sf(self, x: Array) -> Array:
        return -xp.expm1(self.logcdf(x))

    def ppf(self, q: Array) -> Array:
        return -xp.log(-xp.log(q))

    def isf(self, q: Array) -> Array:
        return -xp.log(-xp.log1p(-q))


@dataclass
class Gamma(Positive):
    a: Array

    def logpdf(self, x: Array) -> Array:
        return special.xlogy(self.a - 1, x) - x - special.gammaln(self.a)

    def cdf(self, x: Array) -> Array:
        return special.gammainc(self.a, x)

    def sf(self, x: Array) -> Array:
        return special.gammaincc(self.a, x)

    def ppf(self, q: Array) -> Array:
        return special.gammaincinv(self.a, q)

    def isf(self, q: Array) -> Array:
        return special.gammainccinv(self.a, q)


@dataclass
class InverseGamma(Positive):
    a: Array
    is_open = True

    def logpdf(self, x: Array) -> Array:
        return -(self.a + 1) * xp.log(x) - special.gammaln(self.a) - 1 / x

    def cdf(self, x: Array) -> Array:
        return special.gammaincc(self.a, 1 / x)

    def sf(self, x: Array) -> Array:
        return special.gammainc(self.a, 1 / x)

    def ppf(self, q: Array) -> Array:
        return 1 / special.gammainccinv(self.a, q)

    def isf(self, q: Array) -> Array:
        return 1 / special.gammaincinv(self.a, q)


@dataclass
class ChiSquared(Positive):
    df: Array

    def logpdf(self, x: Array) -> Array:
        return Gamma(self.df / 2).logpdf(x / 2) - log(2)

    def cdf(self, x: Array) -> Array:
        return special.chdtr(self.df, x)

    def sf(self, x: Array) -> Array:
        return special.chdtrc(self.df, x)

    def ppf(self, q: Array) -> Array:
        return 2 * special.gammaincinv(self.df / 2, q)

    def isf(self, q: Array) -> Array:
        return special.chdtri(self.df, q)


def beta_density(a: Array, b: Array, x: Array) -> Array:
    """It keeps its digits for large parameters, which a sum of logarithms does not."""
    return apply("beta_density", a, b, x)


@dataclass
class Beta(Law):
    a: Array
    b: Array

    def support(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def pdf(self, x: Array) -> Array:
        is_one_law = not self.a.ndim and not self.b.ndim
        if is_one_law and not is_traced(x) and known(self.a + self.b < _MODEST):
            return xp.exp(self.logpdf(x))
        return beta_density(self.a, self.b, x)

    def logpdf(self, x: Array) -> Array:
        powers = special.xlogy(self.a - 1, x) + special.xlog1py(self.b - 1, -x)
        return powers - special.betaln(self.a, self.b)

    def cdf(self, x: Array) -> Array:
        return special.betainc(self.a, self.b, x)

    def sf(self, x: Array) -> Array:
        return special.betaincc(self.a, self.b, x)

    def ppf(self, q: Array) -> Array:
        return special.betaincinv(self.a, self.b, q)

    def isf(self, q: Array) -> Array:
        return special.betainccinv(self.a, self.b, q)


@dataclass
class Student(Symmetric):
    df: Array

    def logpdf(self, x: Array) -> Array:
        df = self.df
        peak = xp.log(special.poch(df / 2, 0.5)) - 0.5 * xp.log(df * pi)
        found = peak - (df + 1) / 2 * _log1p_square(x / xp.sqrt(df))
        return xp.where(df == inf, _NORMAL.logpdf(x), found)

    def cdf(self, x: Array) -> Array:
        return special.stdtr(self.df, x)

    def ppf(self, q: Array) -> Array:
        return special.stdtrit(self.df, q)


@dataclass
class Fisher(Positive):
    dfn: Array
    dfd: Array

    def logpdf(self, x: Array) -> Array:
        a, b, ratio = self.dfn / 2, self.dfd / 2, self.dfn / self.dfd
        constant = a * xp.log(ratio) - special.betaln(a, b)
        return constant + special.xlogy(a - 1, x) - (a + b) * xp.log1p(ratio * x)

    def cdf(self, x: Array) -> Array:
        return special.fdtr(self.dfn, self.dfd, x)

    def sf(self, x: Array) -> Array:
        return special.fdtrc(self.dfn, self.dfd, x)

    def ppf(self, q: Array) -> Array:
        return special.fdtri(self.dfn, self.dfd, q)

    def isf(self, q: Array) -> Array:
        return 1 / special.fdtri(self.dfd, self.dfn, q)
