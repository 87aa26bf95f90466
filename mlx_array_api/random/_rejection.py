"""Rejection sampling that need not read its candidates."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from math import ceil, log, prod, sqrt

from .._api import elementwise as xp
from .._api.creation import arange, ones
from .._api.manipulation import broadcast_to, reshape
from .._api.replay import replayed, waits_for_host
from .._api.scripts import scripted_quietly
from .._api.searching import argmax, searchsorted, where
from .._api.statistics import cumulative_sum
from .._array.array import Array
from .._base import dtypes as dt
from .._base.config import override
from .._base.devices import GPU, Device
from .._base.dtypes import DType
from .._base.shapes import Shape
from .._transforms.batching import is_mapping
from ._draw import Draw, pick, pick_along
from ._stream import Stream

Propose = Callable[..., tuple[Array, Array]]

#: Whatever is left to chance fails less often than once in e to this power, which is 2**64.
_SURPRISE = 64 * log(2)
#: Up to this many candidates cost less to draw all at once than to sort out those needed.
_AT_ONCE = 2**13


def most_events(mean: float) -> int:
    """More than will happen of independent events with this expected count (Bernstein)."""
    return ceil(mean + sqrt(2 * _SURPRISE * mean) + 2 * _SURPRISE / 3)


def _most_tries(refusals: float) -> int:
    """Of so many candidates, not all are refused."""
    return ceil(_SURPRISE / -log(refusals))


class Rejection:
    """A way to draw by rejection.

    Args:
        propose: from a `source`, a level and the parameters, candidates and which are accepted.
        refusals: the greatest chance that a candidate is refused.
    """

    def __init__(
        self, propose: Propose, refusals: float, source: Callable[[Draw], Array] = Draw.levels
    ) -> None:
        self.refusals, self.tries, self._source = refusals, _most_tries(refusals), source
        self._propose, self._scripted = propose, scripted_quietly(self._choose)

    def __call__(self, draw: Draw, *parameters: Array) -> tuple[Array, Array]:
        return self._propose(self._source(draw), draw.levels(), *parameters)

    def _choose(self, *arrays: Array) -> Array:
        values, accepted = self._propose(*arrays)
        if values.ndim == 1:
            return pick(values, argmax(accepted))
        return pick_along(values, argmax(accepted, axis=0, keepdims=True), 0)[0]

    def of_all_tries(self, draw: Draw, *parameters: Array) -> Array:
        draw = draw.of_shape(self.tries, *draw.shape)
        return self._scripted(self._source(draw), draw.levels(), *parameters)


def _in_rounds(draw: Draw, way: Rejection, *parameters: Array) -> Array:
    size = prod(draw.shape)
    retried = most_events(size * way.refusals)
    if size * way.tries <= _AT_ONCE or retried >= 0.95 * size:
        return way.of_all_tries(draw, *parameters)
    values, accepted = way(draw, *parameters)
    rank = cumulative_sum(reshape(~accepted, (-1,)), dtype=dt.int32)
    shared = [reshape(x, ()) if x.size == 1 else None for x in parameters]
    if any([x is None for x in shared]):
        wanted = arange(1, retried + 1, dtype=dt.int32, device=draw.device)
        places = xp.minimum(searchsorted(rank, wanted), size - 1)
    remaining = [
        pick(reshape(broadcast_to(x, draw.shape), (-1,)), places) if one is None else one
        for x, one in zip(parameters, shared, strict=True)
    ]
    again = _in_rounds(draw.of_shape(retried), way, *remaining)
    turn = xp.minimum(xp.maximum(rank, 1), retried) - 1
    return where(accepted, values, reshape(pick(again, turn), draw.shape))


class _Dealt(Stream):
    """Gives the bits that ``deal(shape, dtype)`` does, and has no keys of its own."""

    __slots__ = ("deal",)

    def __init__(self, deal: Callable[[Shape, DType], Array]) -> None:
        self.deal = deal

    def _bits(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        return self.deal(shape, dtype)


def _dealing(deal: Callable[[Shape, DType], Array], shape: Shape, work: DType) -> Draw:
    return Draw("random", _Dealt(deal), shape, work, work, GPU)


@lru_cache(maxsize=256)
def _needed_bits(
    way: Rejection, shape: Shape, work: DType, parameters: int
) -> list[tuple[Shape, DType]]:
    """Values have no say in that, so it is noted from a draw that is recorded and dropped."""
    needed = []

    def deal(shape: Shape, dtype: DType) -> Array:
        needed.append((shape, dtype))
        return ones(shape, dtype=dtype, device=GPU)

    with override(small=0, raises=False, is_rehearsal=True):
        given = [ones((), dtype=work, device=GPU)] * parameters
        _in_rounds(_dealing(deal, shape, work), way, *given)
    return needed


@partial(replayed, size_of=lambda way, shape, *_: prod(shape))
def _from_bits(way: Rejection, shape: Shape, work: DType, parameters: int, *arrays: Array) -> Array:
    bits = iter(arrays[parameters:])
    draw = _dealing(lambda *_: next(bits), shape, work)
    with override(small=0):  # or a short round would ask for keys
        return _in_rounds(draw, way, *arrays[:parameters])


def until_accepted(draw: Draw, way: Rejection, *parameters: Array) -> Array:
    """For each element, the first candidate that is accepted.

    The chance of a refusal bounds how many there are, so the next try is an array of known length,
    and nothing has to be read.
    """
    if is_mapping() or not waits_for_host(prod(draw.shape), draw.work, draw.device):
        return _in_rounds(draw, way, *parameters)
    # Keys are part of a node, so the rounds can be replayed only on bits that are drawn first.
    form = way, draw.shape, draw.work, len(parameters)
    bits = [draw.stream._bits(draw.name, *each, GPU) for each in _needed_bits(*form)]
    return _from_bits(*form, *parameters, *bits)
