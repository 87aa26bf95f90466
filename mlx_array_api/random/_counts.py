"""Poisson, binomial and hypergeometric counts, as whole numbers in float64.

With one set of parameters a count is looked up in a table. With many, small counts are found by
adding up probabilities, and large ones by rejection.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from math import ceil, e, floor, inf, lgamma, log, pi, prod, sqrt
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api import searching
from .._api.creation import arange, asarray
from .._api.data_types import astype
from .._api.manipulation import broadcast_to, concat, reshape
from .._api.scripts import scripted_quietly
from .._api.searching import searchsorted
from .._api.statistics import cumulative_prod, cumulative_sum
from .._api.statistics import max as greatest
from .._api.statistics import sum as total
from .._array.array import Array
from .._array.at_once import holding
from .._array.handle import load
from .._base import dtypes as dt
from .._base.config import current
from ._draw import Draw, pick
from ._parameters import bare, is_traced, possibly, untraced
from ._rejection import Rejection, until_accepted

#: From the probability of k - 1 and the parameters, the factor that leads to that of k.
Step = Callable[..., Any]

#: Hörmann's rejection holds from this mean up.
LARGE_MEAN = 10
#: Up to here a table has at most 64,000 entries.
TABULATED_VARIANCE = 1e7
#: So much may be left of a level when all the probabilities have been taken from it.
ROUNDING = 2.0**-50
#: For so few counts, all their terms cost less than a loop that stops at the last one needed.
_SCANNED_SIZE = 2**8
_SERIES_FROM = 16
_STIRLING_ERRORS = np.array(
    [lgamma(n) - (n - 0.5) * log(n) + n - log(2 * pi) / 2 for n in range(1, _SERIES_FROM + 1)]
)

#: A draw of a few counts would spend much of its time in recording this.
where = scripted_quietly(searching.where)


def _poisson_step(k: Any, mean: Any) -> Any:
    return mean / k


def _binomial_step(k: Any, n: Any, odds: Any) -> Any:
    return (n - (k - 1)) * odds / k


def _hypergeometric_step(k: Any, good: Any, bad: Any, taken: Any) -> Any:
    return (good - k + 1) * (taken - k + 1) / (k * (bad - taken + k))


@lru_cache(maxsize=32)
@np.errstate(all="ignore")
def _table(step: Step, first: int, last: int, *parameters: float) -> Any:
    """The probabilities of being at most `first`, and so on up to the count before `last`."""
    factors = step(np.arange(first + 1.0, last + 1), *parameters)
    logs = np.cumulative_sum(np.log(factors), include_initial=True)
    sums = np.cumsum(np.exp(logs - logs.max()))
    return sums[:-1] / sums[-1]


def _tabulated(
    step: Step, mean: float, variance: float, limit: float, *parameters: float
) -> tuple[int, Any]:
    """The least count that can come up, and the table from there on."""
    reach = 10 * sqrt(variance) + 30  # less than 2**-64 lies beyond
    first = max(0, floor(mean - reach))
    return first, _table(step, first, ceil(min(mean + reach, limit)), *parameters)


def _from_table(
    draw: Draw, step: Step, mean: Array, variance: Array, limit: Array | None, *parameters: Array
) -> Array | None:
    """Counts by inversion, if all have the same parameters and their table is short."""
    if mean.size != 1 or is_traced(mean) or not variance.item() < TABULATED_VARIANCE:
        return None
    moments = mean.item(), variance.item(), inf if limit is None else limit.item()
    first, table = _tabulated(step, *moments, *[x.item() for x in parameters])
    if type(few := bare(levels := draw.levels())) is np.ndarray and few.ndim:
        return holding(Array, table.searchsorted(few) + float(first), dt.float64, draw.device)
    places = searchsorted(asarray(table, device=draw.device), levels)
    return astype(places, dt.float64) + first


def one_poisson(level: float, mean: float) -> int:
    """What `poisson` makes of one level, if the mean is tabulated."""
    first, table = _tabulated(_poisson_step, mean, mean, inf, mean)
    return first + int(table.searchsorted(level))


def one_binomial(level: float, n: float, chance: float) -> int:
    p = min(chance, 1 - chance)
    first, table = _tabulated(_binomial_step, n * p, n * p * (1 - p), n, n, p / (1 - p))
    count = first + int(table.searchsorted(level))
    return int(n) - count if chance > 0.5 else count


def _needed_terms(mean: float) -> int:
    """From this count on, the probabilities are lost in rounding."""
    bound, k = mean, 1  # of the probability of k, but for a factor exp(-mean)
    while bound > 2.0**-56 * e**mean or k < mean:
        k += 1
        bound *= mean / k
    return k


_MOST_TERMS = _needed_terms(LARGE_MEAN)


@cache
def _by_scans(step: Step) -> Callable[..., Array]:
    """`_by_adding` with all the terms along a new axis, in a few steps."""

    def count(levels: Array, none: Array, *parameters: Array) -> Array:
        k = arange(1, _MOST_TERMS, dtype=dt.float64, device=levels.device)
        factors = step(reshape(k, (-1, *[1] * levels.ndim)), *parameters)
        factors = broadcast_to(factors, (k.size, *levels.shape))
        terms = cumulative_prod(concat([broadcast_to(none, (1, *levels.shape)), factors]), axis=0)
        left = cumulative_sum(concat([levels[None], -terms]), axis=0)
        return total(left[2:] > ROUNDING, axis=0, dtype=dt.float64) + (left[1] > 0)

    return scripted_quietly(count)


def _by_adding(draw: Draw, step: Step, mean: Array, none: Array, *parameters: Array) -> Array:
    """Counts with a mean below `LARGE_MEAN`, by inversion. `none` is the probability of 0."""
    if prod(draw.shape) <= _SCANNED_SIZE:
        return _by_scans(step)(draw.levels(), none, *parameters)
    top = LARGE_MEAN if is_traced(mean) else float(greatest(mean))
    left, term = draw.levels() - none, none
    counts, few = astype(left > 0, dt.uint8), current().at_once
    for k in range(1, _needed_terms(top)):
        term = term * step(k, *parameters)
        left = left - term
        is_more = left > ROUNDING
        if (known := load(is_more).peek(is_more, few)) is not None and not known.any():
            break
        counts = counts + is_more
    return astype(counts, dt.float64)


def _log_poisson(k: Array, mean: Array, excess: Array) -> Array:
    """The logarithm of the probability of k, less that of ``1 / sqrt(2 pi mean)``.

    `excess` is ``k - mean``. In this form no large terms cancel (Loader, 2000).
    """
    n = k + 1
    r = 1 / (n * n)
    series = (1 / 12 - r * (1 / 360 - r * (1 / 1260 - r * (1 / 1680 - r / 1188)))) / n
    small = (k >= 0) & (k < _SERIES_FROM)
    listed = pick(asarray(_STIRLING_ERRORS, device=k.device), astype(where(small, k, 0), dt.int32))
    return excess + 1 - (k + 0.5) * xp.log1p((excess + 1) / mean) - where(small, listed, series)


def _log_binomial(k: Array, n: Array, p: Array) -> Array:
    """Up to a term without k: a binomial count is one of two Poisson counts, given their sum."""
    mean = n * p
    return _log_poisson(k, mean, k - mean) + _log_poisson(n - k, n - mean, mean - k)


def _transformed(u: Array, level: Array, a: Array, b: Array, centre: Array) -> tuple[Array, Array]:
    """A candidate of Hörmann's transformed rejection (1993), and a random height under its hat."""
    u = u - 0.5
    edge = 0.5 - abs(u)
    return xp.floor((2 * a / edge + b) * u + centre), level / (a / (edge * edge) + b)


def _propose_poisson(u: Array, level: Array, mean: Array) -> tuple[Array, Array]:
    root = xp.sqrt(mean)
    b = 0.931 + 2.53 * root
    k, height = _transformed(u, level, -0.059 + 0.02483 * b, b, mean + 0.43)
    height = height * ((1.1239 + 1.1328 / (b - 3.4)) * sqrt(2 * pi) * root)
    return k, (k >= 0) & (xp.log(height) <= _log_poisson(k, mean, k - mean))


def _propose_binomial(
    u: Array, level: Array, n: Array, p: Array, peak: Array
) -> tuple[Array, Array]:
    deviation = xp.sqrt(n * p * (1 - p))
    b = 1.15 + 2.53 * deviation
    k, height = _transformed(u, level, -0.0873 + 0.0248 * b + 0.01 * p, b, n * p + 0.5)
    height = height * ((2.83 + 5.1 / b) * deviation)
    return k, (k >= 0) & (k <= n) & (xp.log(height) <= _log_binomial(k, n, p) - peak)


POISSON, BINOMIAL = Rejection(_propose_poisson, 0.26), Rejection(_propose_binomial, 0.3)


@scripted_quietly
def _binomial_peak(n: Array, p: Array) -> Array:
    return _log_binomial(xp.floor((n + 1) * p), n, p)


def _by_size(
    draw: Draw, mean: Array, few: Callable[[Array], Array], many: Callable[[Array], Array]
) -> Array:
    """Each function is told which elements are its own, and is skipped if there are none."""
    small = mean < LARGE_MEAN
    # Without small ones their key is still taken, so that the large ones keep their values.
    counts = few(small) if possibly(small) else draw.levels()
    return where(small, counts, many(~small)) if possibly(~small) else counts


def poisson(draw: Draw, mean: Array) -> Array:
    mean = untraced(mean)
    if (counts := _from_table(draw, _poisson_step, mean, mean, None, mean)) is not None:
        return counts

    def few(own: Array) -> Array:
        rate = where(own, mean, 0)
        return _by_adding(draw, _poisson_step, rate, xp.exp(-rate), rate)

    def many(own: Array) -> Array:
        return until_accepted(draw, POISSON, where(own, mean, LARGE_MEAN))

    return _by_size(draw, mean, few, many)


def binomial(draw: Draw, n: Array, chance: Array) -> Array:
    n, chance = untraced(n), untraced(chance)
    p = xp.minimum(chance, 1 - chance)
    mean, odds = n * p, p / (1 - p)

    def few(own: Array) -> Array:
        trials = where(own, n, 0)
        none = xp.exp(trials * xp.log1p(-p))
        return xp.minimum(_by_adding(draw, _binomial_step, trials * p, none, trials, odds), n)

    def many(own: Array) -> Array:
        trials, share = where(own, n, 2 * LARGE_MEAN), where(own, p, 0.5)
        return until_accepted(draw, BINOMIAL, trials, share, _binomial_peak(trials, share))

    counts = _from_table(draw, _binomial_step, mean, mean * (1 - p), n, n, odds)
    if counts is None:
        counts = _by_size(draw, mean, few, many)
    return where(chance > 0.5, n - counts, counts)


def _hypergeometric_moments(good: Array, bad: Array, taken: Array) -> tuple[Array, Array]:
    items = xp.maximum(good + bad, 2)
    mean = taken * good / items
    return mean, mean * (bad / items) * (items - taken) / (items - 1)


def _log_hypergeometric(k: Array, good: Array, bad: Array, taken: Array) -> Array:
    """Up to a term without k: it is one of two binomial counts, given their sum."""
    p = taken / (good + bad)
    return _log_binomial(k, good, p) + _log_binomial(taken - k, bad, p)


def _propose_hypergeometric(
    u: Array, level: Array, good: Array, bad: Array, taken: Array, peak: Array
) -> tuple[Array, Array]:
    """Stadlober's ratio of uniforms (1989)."""
    mean, variance = _hypergeometric_moments(good, bad, taken)
    width = sqrt(8 / e) * xp.sqrt(variance + 0.5) + 3 - sqrt(12 / e)
    k = xp.floor(mean + 0.5 + width * (level - 0.5) / u)
    likely = 2 * xp.log(u) <= _log_hypergeometric(k, good, bad, taken) - peak
    return k, (k >= 0) & (k <= xp.minimum(good, taken)) & likely


URN = Rejection(_propose_hypergeometric, 0.77)


def hypergeometric(draw: Draw, ngood: Array, nbad: Array, nsample: Array) -> Array:
    # Count the rarer kind, among those taken or those left, whichever are fewer.
    good, bad = xp.minimum(ngood, nbad), xp.maximum(ngood, nbad)
    taken = xp.minimum(nsample, ngood + nbad - nsample)
    limit, moments = xp.minimum(good, taken), _hypergeometric_moments(good, bad, taken)
    counts = _from_table(draw, _hypergeometric_step, *moments, limit, good, bad, taken)
    if counts is None:
        urn = [where(limit > 0, x, 1) for x in (good, bad, taken)]
        mode = xp.floor((urn[2] + 1) * (urn[0] + 1) / (urn[0] + urn[1] + 2))
        peak = _log_hypergeometric(mode, *urn)
        counts = xp.minimum(until_accepted(draw, URN, *urn, peak), limit)
    counts = where(taken < nsample, good - counts, counts)
    return where(ngood > nbad, nsample - counts, counts)
