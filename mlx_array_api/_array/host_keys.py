"""Subscripts as NumPy takes them, where the host holds all their parts. Any other raises."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from .._ir.node import Node
from .._primitives.base import Value
from .handle import Handle, is_number
from .keys import BOUNDS
from .literals import LISTS, held

ADVANCED = object()
_BOOL, _UINT64 = np.dtype(bool), np.dtype(np.uint64)
_SAMPLED, _LONG_RUN = 61, 32
_SHORT_MASK = 2**14  # beyond this, NumPy's mispredicted branches cost more than the general way


class Picks(tuple[Any, ...]):
    """A subscript with index arrays or masks, which is known to select little."""

    __slots__ = ()


#: What `as_picks` gives. NumPy takes a lone array soonest as it is.
PICKED = Picks, np.ndarray


def _bound(item: Any) -> int | None:
    """Of a slice; or raise unless it is an integer that the host holds."""
    if type(item) in BOUNDS:
        return item
    if isinstance(item, Handle):
        if item._value is not None and not item._link.shape:
            return operator.index(item._value)
        if is_number(item) and item._node.host is not None:  # type: ignore[union-attr]
            return operator.index(item._node.host)  # type: ignore[union-attr]
    elif isinstance(item, np.integer):
        return int(item)
    raise TypeError("this is no integer that the host holds")


def _plain(item: Any) -> Any:
    if type(item) is slice:
        start, stop, step = item.start, item.stop, item.step
        return slice(
            start if type(start) in BOUNDS else _bound(start),
            stop if type(stop) in BOUNDS else _bound(stop),
            step if type(step) in BOUNDS else _bound(step),
        )
    if isinstance(item, Handle):
        if (item._node or item._link).signature.shape:
            return ADVANCED
        if item._value is not None:
            return operator.index(item._value)
    return ADVANCED if type(item) in LISTS else item if item is ... else _bound(item)


def as_basic(key: Any) -> Any:
    """A subscript of Python's integers, slices of them, None and `...`; `ADVANCED`; or raise."""
    if type(key) is not tuple:
        return _plain(key)
    items = []
    for item in key:
        if type(item) is not int and (item := _plain(item)) is ADVANCED:
            return ADVANCED
        items.append(item)
    return tuple(items)


def _index(x: Any, most: int) -> Value:
    """A mask or an index array. NumPy would take a large uint64 for a negative index."""
    if type(x) not in LISTS:
        index = (x._node or x._link).peek(x, most)
    else:
        index = np.array(held(x, most // len(x), set())) if 0 < len(x) <= most else None
    if index is None or index.dtype == _UINT64:
        raise TypeError("the general way must do this")
    return index


def _has_long_runs(mask: Value) -> bool:
    """NumPy copies a run at a time, but is slow where a mask changes often. This samples it."""
    flat = mask.reshape(-1)
    changes = flat[:-1:_SAMPLED] != flat[1::_SAMPLED]
    return bool(np.count_nonzero(changes) * _LONG_RUN <= changes.size)


def as_picks(x: Node | Value, key: Any, most: int, longest: int = 0) -> Any:
    """A subscript with masks or index arrays, as NumPy takes it; or raise unless it selects little.

    The selection is estimated from above: slices count as whole axes, and masks as all true.
    From up to `longest` elements, a lone mask is also taken if it has long runs.
    """
    if type(key) is not tuple:
        index = _index(key, longest or most)
        if index.dtype is not _BOOL:
            if index.size * x.size > most * (x.shape[0] or 1):
                raise TypeError("this is not small")
        elif (x.size > most or index.size > _SHORT_MASK) and (
            x.size > max(most, longest) or not _has_long_runs(index)
        ):
            raise TypeError("this is not small")
        return index
    shape, items, axis, rest, chosen, last = x.shape, [], 0, x.size, 1, None
    for item in key:
        plain = item if type(item) is int else _plain(item)
        if plain is ADVANCED:
            plain = _index(item, most)
            if plain.shape != last:
                chosen, last = chosen * plain.size, plain.shape
            span = plain.ndim if plain.dtype.kind == "b" else 1
        elif type(plain) is int:
            span = 1
        else:  # the axes after `...` count as whole
            axis, span = axis + (0 if plain is None else len(shape) if plain is ... else 1), 0
        for length in shape[axis : axis + span]:
            rest //= length or 1
        items.append(plain)
        axis += span
    if not rest or rest * chosen > most:
        raise TypeError("this is not small")
    return Picks(items)
