"""The discrete distributions of one variable. Their draws are int64."""

from __future__ import annotations

from math import log
from typing import Any

from .._api import elementwise as xp
from .._array.array import Array
from .._base.devices import DeviceLike
from . import _counts, _gamma
from ._counts import TABULATED_VARIANCE
from ._draw import begin_counts
from ._parameters import (
    ABOVE_ONE,
    COUNT,
    GREATEST_MEAN,
    MEAN,
    POSITIVE,
    POSSIBLE,
    PROBABILITY,
    UNCERTAIN,
    Parameter,
    Size,
    anywhere,
    at_hand,
)
from ._rejection import Rejection, until_accepted
from ._singles import singles
from ._stream import Stream, is_single


def _propose_zipf(u: Array, level: Array, power: Array) -> tuple[Array, Array]:
    """Devroye's rounded Pareto variable (1986), cut off where int64 ends."""
    reach = -xp.expm1(-power * log(2**63))
    k = xp.floor(xp.exp(-xp.log1p(-reach * u) / power))
    share = k * xp.expm1(-power * xp.log1p(1 / k))
    return k, level * share >= xp.expm1(-power * log(2))


ZIPF = Rejection(_propose_zipf, 0.31)


@singles
class Discrete(Stream):
    __slots__ = ()

    def poisson(
        self, lam: Parameter = 1.0, size: Size = None, *, device: DeviceLike | None = None
    ) -> Any:
        """Counts of independent events, with mean `lam`."""
        if is_single(size, None, device) and 0 < (rate := at_hand(lam) or 0) < TABULATED_VARIANCE:
            return int(_counts.one_poisson(self._one_level(), rate))
        draw, (mean,) = begin_counts(self, "poisson", size, device, lam=(lam, MEAN))
        return draw.result(_counts.poisson(draw, mean))

    def binomial(
        self, n: Parameter, p: Parameter, size: Size = None, *, device: DeviceLike | None = None
    ) -> Any:
        """Counts of successes in `n` trials, each with probability `p`."""
        if (
            is_single(size, None, device)
            and (trials := at_hand(n)) is not None
            and 0 <= trials < TABULATED_VARIANCE
            and trials.is_integer()
            and 0 < (share := at_hand(p) or 0) <= 1
        ):
            return int(_counts.one_binomial(self._one_level(), trials, share))
        draw, (count, chance) = begin_counts(
            self, "binomial", size, device, n=(n, COUNT), p=(p, PROBABILITY)
        )
        return draw.result(_counts.binomial(draw, count, chance))

    def negative_binomial(
        self, n: Parameter, p: Parameter, size: Size = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Counts of failures before `n` successes, each with probability `p`."""
        draw, (count, chance) = begin_counts(
            self, "negative_binomial", size, device, n=(n, POSITIVE), p=(p, POSSIBLE)
        )
        odds = (1 - chance) / chance
        if anywhere(~(odds * (count + 10 * xp.sqrt(count)) <= GREATEST_MEAN)):
            raise ValueError(f"negative_binomial: n too large or NaN, or p too small: {n} and {p}")
        return draw.result(_counts.poisson(draw, odds * _gamma.gamma(draw, count)))

    def geometric(
        self, p: Parameter, size: Size = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Counts of trials up to and including the first success, which has probability `p`."""
        draw, (chance,) = begin_counts(self, "geometric", size, device, p=(p, POSSIBLE))
        return draw.result(xp.floor(xp.log(draw.levels()) / xp.log1p(-chance)) + 1)

    def hypergeometric(
        self,
        ngood: Parameter,
        nbad: Parameter,
        nsample: Parameter,
        size: Size = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Counts of good items among `nsample` that are taken without replacement."""
        draw, (good, bad, taken) = begin_counts(
            self,
            "hypergeometric",
            size,
            device,
            ngood=(ngood, COUNT),
            nbad=(nbad, COUNT),
            nsample=(nsample, COUNT),
        )
        if anywhere(taken > good + bad):
            raise ValueError(
                f"hypergeometric: ngood + nbad < nsample: {ngood}, {nbad} and {nsample}"
            )
        return draw.result(_counts.hypergeometric(draw, good, bad, taken))

    def logseries(
        self, p: Parameter, size: Size = None, *, device: DeviceLike | None = None
    ) -> Array:
        """Counts from 1 up, with probabilities in proportion to ``p**k / k``."""
        draw, (chance,) = begin_counts(self, "logseries", size, device, p=(p, UNCERTAIN))
        # A geometric count with a random chance of success (Kemp, 1981).
        success = xp.exp(draw.levels() * xp.log1p(-chance))
        return draw.result(xp.floor(xp.log(draw.levels()) / xp.log1p(-success)) + 1)

    def zipf(self, a: Parameter, size: Size = None, *, device: DeviceLike | None = None) -> Array:
        """Counts from 1 up, with probabilities in proportion to ``k**-a``."""
        draw, (alpha,) = begin_counts(self, "zipf", size, device, a=(a, ABOVE_ONE))
        return draw.result(until_accepted(draw, ZIPF, xp.minimum(alpha - 1, 1024)))
