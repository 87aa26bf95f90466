"""Partial sorts, and sorts by several keys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._api.elementwise import isnan
from ..._api.indexing import take_along_axis
from ..._api.manipulation import concat, moveaxis
from ..._api.sorting import argsort, sort
from ..._api.statistics import cumulative_sum
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._base.shapes import as_axis, as_ints
from ..._primitives.sorting import PARTITION
from ..._runtime.record import record
from ._common import array, arrays, as_type, iota, is_host_work, lined_up, routine
from .rearranging import along_or_flat

_FEW_KEYS, _SHORT_KEY = 16, 1024
_FEW_RANKS, _LONG_AXIS = 12, 512


def with_ranks(x: Array, axis: int, ranks: Sequence[int], gives_indices: bool = False) -> Array:
    """A sort or an argsort, of which only these places need be right, and which side all lie on."""
    is_plain = x.dtype.kind in "iuf" and not dt.is_half(x.dtype) and x.size
    if (
        is_plain
        and x.shape[axis] >= _LONG_AXIS
        and 0 < len(ranks) <= _FEW_RANKS
        and is_host_work(x)
    ):
        return wrap(record(PARTITION, (load(x),), axis, tuple(ranks), gives_indices))
    return (argsort if gives_indices else sort)(x, axis=axis)


def _partitioned(name: str, a: Any, kth: Any, axis: int | None, kind: str, order: Any) -> Array:
    if not isinstance(kind, str):
        raise TypeError(f"{name}: kind must be a string, not {kind!r}")
    if kind != "introselect" or order is not None:
        raise ValueError(f"{name}: kind must be 'introselect' and order None: {kind!r}, {order!r}")
    x, axis = along_or_flat(name, a, axis)
    length = x.shape[axis]
    ranks = as_ints(name, "kth", kth)
    for k in ranks:
        if x.size and not -length <= k < length:
            raise ValueError(f"{name}: kth(={k}) out of bounds ({length})")
    return with_ranks(x, axis, ranks, name == "argpartition")


@routine
def partition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy with the `kth` elements in their sorted places, the lesser ones before them."""
    return _partitioned("partition", a, kth, axis, kind, order)


@routine
def argpartition(
    a: Any, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """The indices that `partition` an axis."""
    return _partitioned("argpartition", a, kth, axis, kind, order)


def _ranks(keys: Array) -> Array:
    """For each element, how many distinct values along the last axis are less."""
    order = argsort(keys)
    ordered = take_along_axis(keys, order)
    rises = (ordered[..., 1:] != ordered[..., :-1]) & ~isnan(ordered[..., :-1])
    ranks = cumulative_sum(rises, axis=-1, dtype=dt.int64, include_initial=True)
    return take_along_axis(ranks, argsort(order))


def _merged(keys: Array) -> Array:
    """One key that sorts as all of them do. Each round packs the ranks of several into one."""
    bits = keys.shape[-1].bit_length()
    count = 63 // bits
    shifts = lined_up(iota(count, keys.device) * bits, 0, keys.ndim)
    while len(keys) > 1:
        ranks = _ranks(keys)
        ranks = concat([ranks, *[ranks[-1:]] * (-len(keys) % count)])
        keys = (ranks.reshape(-1, count, *keys.shape[1:]) << shifts).sum(1)
    return keys[0]


@routine
def lexsort(keys: Any, axis: int = -1) -> Array:
    """The indices that sort by the last key, ties by the key before it, and so on."""
    # A sort for each key is the least work, but with many short keys the calls cost more.
    many = type(keys) is Array and keys.ndim > 1 and len(keys) > _FEW_KEYS
    if many and keys.dtype.kind != "c" and 0 < keys[0].size < _SHORT_KEY:
        axis = as_axis("lexsort", axis, keys.ndim - 1)
        return moveaxis(argsort(_merged(moveaxis(keys, axis + 1, -1))), -1, axis).copy()
    columns = arrays(*keys)
    if not columns:
        raise TypeError("lexsort: need sequence of keys with len > 0")
    if any(key.shape != columns[0].shape for key in columns):
        raise ValueError(f"lexsort: the keys differ in shape: {[key.shape for key in columns]}")
    if not columns[0].ndim:
        as_axis("lexsort", axis, 1)
        return argsort(columns[0][None])[0]
    axis = as_axis("lexsort", axis, columns[0].ndim)
    order = argsort(columns[0], axis=axis)
    for key in columns[1:]:
        ranks = argsort(take_along_axis(key, order, axis=axis), axis=axis)
        order = take_along_axis(order, ranks, axis=axis)
    return order


@routine
def sort_complex(a: Any) -> Array:
    """The last axis as complex numbers, sorted by their real and then their imaginary parts."""
    x = array(a)
    narrow = x.dtype is dt.complex64 or x.dtype is dt.float32 or x.dtype.itemsize <= 2
    return as_type(sort(x), dt.complex64 if narrow and x.dtype is not dt.bool else dt.complex128)
