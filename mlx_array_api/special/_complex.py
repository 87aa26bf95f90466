"""The functions that are composed from other primitives if their arguments are complex."""

from __future__ import annotations

from collections.abc import Callable
from math import pi, sqrt

from .._api.elementwise import exp, isnan, log, log1p
from .._api.searching import where
from .._array.array import Array
from .._transforms.composed import with_partials
from . import _partials  # noqa: F401  (it fills in PARTIALS)
from ._calls import COMPOSED, PARTIALS
from ._faddeeva import erf, erfc, erfcx, log_ndtr, ndtr


def erf_density(z: Array) -> Array:
    return 2 / sqrt(pi) * exp(-z * z)


def normal_density(z: Array) -> Array:
    return exp(-0.5 * z * z) / sqrt(2 * pi)


def xlogy(x: Array, y: Array) -> Array:
    return x * log(where((x == 0) & ~isnan(y), 1, y))


def xlog1py(x: Array, y: Array) -> Array:
    return x * log1p(where((x == 0) & ~isnan(y), 0, y))


_FUNCTIONS: list[Callable[..., Array]] = [
    *(erf, erfc, erfcx, ndtr, log_ndtr),
    *(erf_density, normal_density, xlogy, xlog1py),
]
COMPOSED.update({f.__name__: with_partials(*PARTIALS[f.__name__])(f) for f in _FUNCTIONS})
