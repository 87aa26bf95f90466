"""A distribution in its standard form: with its shape parameters, but no location or scale."""

from __future__ import annotations

from dataclasses import dataclass
from math import inf
from typing import Any, ClassVar

import mlx_array_api as xp

from ..._array.array import Array


@dataclass
class Law:
    """The fields of a subclass are its shape parameters, with SciPy's names.

    Its functions need be right only inside the support, and for valid parameters. It gives the
    density or its logarithm, and `cdf`, `sf`, `ppf` and `isf`.
    """

    is_discrete: ClassVar[bool] = False
    #: Whether the ends of the support have no density of their own.
    is_open: ClassVar[bool] = False

    def support(self) -> tuple[Any, Any]:
        return -inf, inf

    def conditions(self) -> list[Array]:
        """What valid parameters satisfy."""
        return [parameter > 0 for parameter in vars(self).values()]

    def pdf(self, x: Array) -> Array:
        return xp.exp(self.logpdf(x))

    def logpdf(self, x: Array) -> Array:
        return xp.log(self.pdf(x))

    def cdf(self, x: Array) -> Array:
        raise NotImplementedError

    def sf(self, x: Array) -> Array:
        raise NotImplementedError

    def ppf(self, q: Array) -> Array:
        raise NotImplementedError

    def isf(self, q: Array) -> Array:
        raise NotImplementedError

    def logcdf(self, x: Array) -> Array:
        return log_of(self.cdf(x), self.sf(x))

    def logsf(self, x: Array) -> Array:
        return log_of(self.sf(x), self.cdf(x))


class Symmetric(Law):
    """A law whose upper tail mirrors the lower."""

    def sf(self, x: Array) -> Array:
        return self.cdf(-x)

    def logsf(self, x: Array) -> Array:
        return self.logcdf(-x)

    def isf(self, q: Array) -> Array:
        return -self.ppf(q)


class Positive(Law):
    def support(self) -> tuple[Any, Any]:
        return 0.0, inf


class ByHazard(Positive):
    """A law that gives `logsf`, and the `point` at which that is minus a given hazard."""

    def point(self, hazard: Array) -> Array:
        raise NotImplementedError

    def cdf(self, x: Array) -> Array:
        return -xp.expm1(self.logsf(x))

    def sf(self, x: Array) -> Array:
        return xp.exp(self.logsf(x))

    def ppf(self, q: Array) -> Array:
        return self.point(-xp.log1p(-q))

    def isf(self, q: Array) -> Array:
        return self.point(-xp.log(q))


def log_of(p: Array, complement: Array) -> Array:
    """The logarithm of a probability, with all its digits near 1 too."""
    return xp.where(p < 0.5, xp.log(p), xp.log1p(-complement))
