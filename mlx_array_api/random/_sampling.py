"""Choosing from given items, and putting them in random order."""

from __future__ import annotations

from collections.abc import MutableSequence, Sequence
from math import inf, prod, sqrt
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.creation import zeros
from .._api.manipulation import concat, reshape
from .._api.scripts import scripted_quietly
from .._api.searching import count_nonzero, searchsorted, where
from .._api.sorting import argsort
from .._api.statistics import cumulative_sum
from .._array.array import Array, wrap
from .._array.literals import LISTS, from_list
from .._array.operands import to_node
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.config import choose_device
from .._base.devices import Device, DeviceLike
from .._base.quiet import quiet
from .._base.shapes import Shape, as_axis, as_int
from .._runtime.evaluate import quietly
from ._basic import Basic
from ._draw import pick, pick_along
from ._parameters import (
    Parameter,
    Size,
    anywhere,
    bare,
    epsilon,
    home,
    real_parameter,
    result_shape,
    untraced,
)
from ._rejection import most_events
from ._singles import as_sized

#: A few of more items than this are chosen without putting them all in order.
_MANY = 2**12


def _items(name: str, x: Any, device: Device) -> Any:
    """Our array, or NumPy's for what ours cannot hold, such as strings."""
    if isinstance(x, np.ndarray) and x.dtype.kind in "OSUTMm":
        return x
    if type(x) in LISTS and (small := from_list(Array, x, None, device)) is not None:
        return small
    try:
        return wrap(to_node(name, x, None, device))
    except (TypeError, ValueError):
        if not isinstance(x, Sequence) or isinstance(x, str) or np.asarray(x).dtype.kind in "biufc":
            raise
        return np.asarray(x)


def _taken(items: Any, places: Array, axis: int) -> Any:
    if isinstance(items, Array):
        return pick(items, places, axis)
    return np.take(items, np.asarray(places), axis)


def _probabilities(p: Any, length: int, device: Device) -> Array:
    weights = untraced(real_parameter("choice", p, dt.float64, device))
    if weights.shape != (length,):
        raise ValueError(f"choice: p must have shape {(length,)} to match a, not {weights.shape}")
    values = bare(weights)
    total = quietly(values.sum)
    if anywhere(~(values.min() >= 0)):
        raise ValueError("choice: probabilities are negative or NaN")
    if anywhere(abs(total - 1) > sqrt(epsilon(p))):
        raise ValueError(f"choice: probabilities do not sum to 1, but to {total}")
    return weights


@scripted_quietly
def _inverted(weights: Array, levels: Array) -> Array:
    sums = cumulative_sum(weights)
    return searchsorted(sums[:-1] / sums[-1], levels)


_argsort = scripted_quietly(argsort)


class Sampling(Basic):
    __slots__ = ()

    def _order(self, name: str, shape: Shape, device: Device, axis: int = 0) -> Array:
        # With keys of 64 bits, ties are too rare to favour any order.
        return _argsort(self._bits(name, shape, dt.uint64, device), axis=axis)

    def _distinct(self, count: int, length: int, device: Device) -> Array:
        """Different integers below `length`, in random order."""
        if length <= _MANY or 16 * count > length:
            return self._order("choice", (length,), device)[:count]
        # Draw enough to make up for repeats, and move those to the end.
        spare = most_events((2 * count + 200) * count / length)
        draws = self.integers(length, size=count + spare, device=device)
        order = argsort(draws, stable=True)
        ordered = pick(draws, order)
        repeats = concat([zeros(1, dtype=dt.bool, device=device), ordered[1:] == ordered[:-1]])
        return pick(ordered, argsort(where(repeats, draws.size, order))[:count])

    def _weighted(self, shape: Shape, weights: Array, replace: bool, device: Device) -> Array:
        if replace:
            return _inverted(weights, self._levels("choice", shape, dt.float64, device))
        if anywhere(count_nonzero(weights) < prod(shape)):
            raise ValueError(f"choice: fewer non-zero entries in p than the size {shape}")
        # The order in which exponential clocks with these rates ring is that of drawing in turn.
        times = -xp.log(self._levels("choice", weights.shape, dt.float64, device))
        order = argsort(where(weights > 0, xp.log(times) - xp.log(weights), inf))
        return reshape(order[: prod(shape)], shape)

    @quiet
    def choice(
        self,
        a: Any,
        size: Size = None,
        replace: bool = True,
        p: Parameter = None,
        axis: int = 0,
        shuffle: bool = True,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Random slices of `a` along an axis, or integers below it, with probabilities `p`.

        The order is always random, which ``shuffle=False`` allows too.
        """
        device = choose_device("choice", home(device, a, p))
        items = None if isinstance(a, int) else _items("choice", a, device)
        if items is not None and items.shape:
            axis = as_axis("choice", axis, items.ndim)
            length = items.shape[axis]
        else:
            items, length = None, as_int("choice", "a scalar argument", a)
        shape = result_shape("choice", size)
        count = prod(shape)
        if length <= 0 and count:
            raise ValueError(f"choice: cannot take samples from {length} items")
        if count > max(length, 0) and not replace:
            raise ValueError(f"choice: cannot take {count} of {length} items without replacement")
        weights = None if p is None or length <= 0 else _probabilities(p, length, device)
        if not count:
            places = zeros(shape, dtype=dt.int64, device=device)
        elif weights is not None:
            places = self._weighted(shape, weights, replace, device)
        elif replace:
            places = self.integers(length, size=size, device=device)
        else:
            places = reshape(self._distinct(count, length, device), shape)
        return as_sized(places if items is None else _taken(items, places, axis), size)

    def permutation(self, x: Any, axis: int = 0, *, device: DeviceLike | None = None) -> Array:
        """The integers below `x` in random order, or a copy of an array shuffled along an axis."""
        device = choose_device("permutation", home(device, x))
        items = _items("permutation", x, device)
        if not items.shape:
            length = max(as_int("permutation", "a scalar argument", x), 0)
            return self._order("permutation", (length,), device)
        axis = as_axis("permutation", axis, items.ndim)
        return _taken(items, self._order("permutation", (items.shape[axis],), device), axis)

    def shuffle(self, x: Any, axis: int = 0) -> None:
        """Put the slices of an array along an axis, or the items of a list, in random order."""
        if not isinstance(x, Array | np.ndarray | MutableSequence):
            raise TypeError(f"shuffle: needs an array or a list, not {type(x).__name__}")
        shape = (len(x),) if isinstance(x, MutableSequence) else x.shape
        axis = as_axis("shuffle", axis, len(shape))
        order = self._order("shuffle", (shape[axis],), choose_device("shuffle", home(None, x)))
        if isinstance(x, MutableSequence):
            for place, item in enumerate([x[source] for source in order.tolist()]):
                x[place] = item
        else:
            x[...] = _taken(x, order, axis)

    def permuted(
        self,
        x: Any,
        *,
        axis: int | None = None,
        out: Array | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """A copy with each lane along an axis in an order of its own; or else all elements."""
        device = choose_device("permuted", home(device, x))
        items = wrap(to_node("permuted", x, None, device))
        if axis is None:
            order = self._order("permuted", (items.size,), device)
            result = reshape(pick(reshape(items, (-1,)), order), items.shape)
        else:
            axis = as_axis("permuted", axis, items.ndim)
            order = self._order("permuted", items.shape, device, axis)
            result = pick_along(items, order, axis)
        return deliver("permuted", result, out)
