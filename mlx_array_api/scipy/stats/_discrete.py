"""Discrete laws. Their `pdf` is the mass, and their functions are given whole numbers."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from math import inf
from typing import Any

import mlx_array_api as xp

from ... import special
from ..._array.array import Array
from ..._numpy.routines._common import gather, is_traced
from ._continuous import beta_density
from ._law import Law

#: Another library's distribution function may round a step's height up by so much of itself.
_FUZZ = 2.0**-50
_WHOLE = 2.0**53


def _least(reaches: Callable[[Array], Array], guess: Array, low: Any, high: Any) -> Array:
    """The least whole number in a range that has a property which then lasts. It reads values."""
    last = xp.minimum(xp.asarray(high, dtype=guess.dtype, device=guess.device), _WHOLE)
    # All up to `below` lack it, and all from `above` have it. A guess of NaN is left alone.
    below, above = xp.where(xp.isnan(guess), xp.nan, low - 1.0), last + 0 * guess
    probe, step = xp.floor(guess), 1.0
    while xp.any(is_open := above - below > 1):
        probe = xp.clip(probe, below + 1, above - 1)
        has_it = reaches(probe)
        below, above = (
            xp.where(is_open & ~has_it, probe, below),
            xp.where(is_open & has_it, probe, above),
        )
        # Stride away from the guess, but no further than to the middle of what is left.
        stride = xp.minimum(xp.floor((above - below) / 2), step)
        probe, step = xp.where(has_it, above - stride, below + stride), 2 * step
    return xp.where(above == _WHOLE, xp.ceil(guess), above)


class Counting(Law):
    """Its quantiles are searched for, from a guess by its first three moments."""

    is_discrete = True

    def support(self) -> tuple[Any, Any]:
        return 0.0, inf

    def moments(self) -> tuple[Array, Array, Array]:
        """The mean, the variance, and the third central moment over the variance."""
        raise NotImplementedError

    def _search(self, q: Array, from_above: bool) -> Array:
        @xp.custom_function
        def search(q: Array, *parameters: Array) -> Array:
            law: Any = type(self)(*parameters)
            (mean, variance, lean), z = law.moments(), special.ndtri(q) * (-1 if from_above else 1)
            guess = mean + xp.sqrt(variance) * z + lean * (z * z - 1) / 6 + 0.5
            for condition in (xp.isfinite(guess), *law.conditions()):
                guess = xp.where(condition, guess, xp.nan)
            slack = _FUZZ * xp.minimum(q, 1 - q)
            if from_above:
                return _least(lambda k: law.sf(k) <= q + slack, guess, *law.support())
            return _least(lambda k: law.cdf(k) >= q - slack, guess, *law.support())

        @search.vmap
        def _(inputs: tuple[Array, ...], axes: tuple[int | None, ...]) -> tuple[Array, int]:
            last = [
                x[..., None] if k is None else xp.moveaxis(x, 0, -1)
                for x, k in zip(inputs, axes, strict=True)
            ]
            return search(*last), -1

        return search(*xp.stop_gradient((q, *vars(self).values())))

    def ppf(self, q: Array) -> Array:
        return self._search(q, False)

    def isf(self, q: Array) -> Array:
        return self._search(q, True)


@dataclass
class Poisson(Counting):
    mu: Array

    def conditions(self) -> list[Array]:
        return [self.mu >= 0]

    def moments(self) -> tuple[Array, Array, Array]:
        return self.mu, self.mu, xp.ones_like(self.mu)

    def logpdf(self, x: Array) -> Array:
        return special.xlogy(x, self.mu) - special.gammaln(x + 1) - self.mu

    def cdf(self, x: Array) -> Array:
        return special.pdtr(x, self.mu)

    def sf(self, x: Array) -> Array:
        return special.pdtrc(x, self.mu)


def _tabulated(function: Callable[[Any, Array], Array]) -> Any:
    """One binomial law at many points has few different values, so each is computed once."""

    def method(law: Binomial, x: Array) -> Array:
        if law.n.ndim or law.p.ndim or is_traced(law.n) or not 0 <= float(law.n) < x.size // 4:
            return function(law, x)
        table = function(law, xp.arange(int(law.n) + 1, dtype=x.dtype, device=x.device))
        is_inside = (x >= 0) & (x <= law.n)
        return xp.where(
            is_inside, gather(table, xp.where(is_inside, x, 0).astype(xp.int64)), xp.nan
        )

    return method


@dataclass
class Binomial(Counting):
    n: Array
    p: Array

    def support(self) -> tuple[Any, Any]:
        return 0.0, self.n

    def conditions(self) -> list[Array]:
        return [(self.n >= 0) & (self.n == xp.floor(self.n)), (self.p >= 0) & (self.p <= 1)]

    def moments(self) -> tuple[Array, Array, Array]:
        return self.n * self.p, self.n * self.p * (1 - self.p), 1 - 2 * self.p

    @_tabulated
    def pdf(self, x: Array) -> Array:
        return xp.minimum(beta_density(x + 1, self.n - x + 1, self.p) / (self.n + 1), 1.0)

    @_tabulated
    def logpdf(self, x: Array) -> Array:
        rest = self.n - x
        ways = special.gammaln(self.n + 1) - (special.gammaln(x + 1) + special.gammaln(rest + 1))
        return ways + special.xlogy(x, self.p) + special.xlog1py(rest, -self.p)

    @_tabulated
    def cdf(self, x: Array) -> Array:
        return special.betaincc(x + 1, self.n - x, self.p)

    @_tabulated
    def sf(self, x: Array) -> Array:
        return special.betainc(x + 1, self.n - x, self.p)


@dataclass
class NegativeBinomial(Counting):
    n: Array
    p: Array

    def conditions(self) -> list[Array]:
        return [self.n > 0, (self.p > 0) & (self.p <= 1)]

    def moments(self) -> tuple[Array, Array, Array]:
        mean = self.n * (1 - self.p) / self.p
        return mean, mean / self.p, (2 - self.p) / self.p

    def pdf(self, x: Array) -> Array:
        return beta_density(self.n, x + 1, self.p) * self.p / (self.n + x)

    def logpdf(self, x: Array) -> Array:
        ways = special.gammaln(self.n + x) - special.gammaln(x + 1) - special.gammaln(self.n)
        return ways + self.n * xp.log(self.p) + special.xlog1py(x, -self.p)

    def cdf(self, x: Array) -> Array:
        return special.betainc(self.n, x + 1, self.p)

    def sf(self, x: Array) -> Array:
        return special.betaincc(self.n, x + 1, self.p)


@dataclass
class Bernoulli(Law):
    p: Array
    is_discrete = True

    def support(self) -> tuple[Any, Any]:
        return 0.0, 1.0

    def conditions(self) -> list[Array]:
        return [(self.p >= 0) & (self.p <= 1)]

    def pdf(self, x: Array) -> Array:
        return xp.where(x == 0, 1 - self.p, self.p + 0 * x)

    def logpdf(self, x: Array) -> Array:
        return xp.where(x == 0, xp.log1p(-self.p), xp.log(self.p) + 0 * x)

    def cdf(self, x: Array) -> Array:
        return 1 - self.sf(x)

    def sf(self, x: Array) -> Array:
        return self.p + 0 * x

    def ppf(self, q: Array) -> Array:
        return (q > 1 - self.p).astype(q.dtype)

    def isf(self, q: Array) -> Array:
        return (q < self.p).astype(q.dtype)


@dataclass
class Geometric(Law):
    p: Array
    is_discrete = True

    def support(self) -> tuple[Any, Any]:
        return 1.0, inf

    def conditions(self) -> list[Array]:
        return [(self.p > 0) & (self.p <= 1)]

    def pdf(self, x: Array) -> Array:
        return (1 - self.p) ** (x - 1) * self.p

    def logpdf(self, x: Array) -> Array:
        return special.xlog1py(x - 1, -self.p) + xp.log(self.p)

    def logsf(self, x: Array) -> Array:
        return x * xp.log1p(-self.p)

    def cdf(self, x: Array) -> Array:
        return -xp.expm1(self.logsf(x))

    def sf(self, x: Array) -> Array:
        return xp.exp(self.logsf(x))

    def _first(self, logsf: Array, reaches: Callable[[Array], Array]) -> Array:
        k = xp.maximum(xp.ceil(logsf / xp.log1p(-self.p)), 1.0)
        return xp.where(reaches(k - 1), k - 1, k)  # the quotient may have been rounded up

    def ppf(self, q: Array) -> Array:
        return self._first(xp.log1p(-q), lambda k: self.cdf(k) >= q)

    def isf(self, q: Array) -> Array:
        return self._first(xp.log(q), lambda k: self.sf(k) <= q)
