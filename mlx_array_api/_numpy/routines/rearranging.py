"""Turning arrays, and adding or removing elements."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from ..._api.creation import arange, full, ones, zeros
from ..._api.manipulation import concat, flip, moveaxis, swapaxes, tile
from ..._api.searching import nonzero
from ..._api.sorting import argsort
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._array.numbers import is_integer_number
from ..._base import dtypes as dt
from ..._base.errors import warn
from ..._base.shapes import Axes, as_axes, as_axis, as_int, as_shape, with_length
from ..._graph.ranges import out_of_bounds, require_range
from ._common import (
    array,
    as_type,
    beside,
    checked,
    converted,
    cut,
    flat,
    gather,
    iota,
    is_host_work,
    joined_by,
    routine,
)
from .joining import with_rank


def _flipped(name: str, m: Any, axis: int) -> Array:
    x = array(m)
    if x.ndim <= axis:
        raise ValueError(f"{name}: Input must be >= {axis + 1}-d, got shape {x.shape}")
    return flip(x, axis=axis)


def flipud(m: Any) -> Array:
    """A view with the first axis reversed."""
    return _flipped("flipud", m, 0)


def fliplr(m: Any) -> Array:
    """A view with the second axis reversed."""
    return _flipped("fliplr", m, 1)


@routine
def rot90(m: Any, k: int = 1, axes: tuple[int, int] = (0, 1)) -> Array:
    """A view turned by `k` right angles, from the first of two axes towards the second."""
    x = array(m)
    if len(axes) != 2:
        raise ValueError(f"rot90: len(axes) must be 2, got {axes}")
    first, second = as_axes("rot90", axes, x.ndim)
    if isinstance(k, float):
        warn("rot90: a k that is not an integer type has been deprecated", DeprecationWarning)
        k = int(k)
    turns = as_int("rot90", "k", k) % 4
    x = flip(x, axis=[(), (second,), (first, second), (first,)][turns])
    return swapaxes(x, first, second) if turns % 2 else x


@routine
def rollaxis(a: Any, axis: int, start: int = 0) -> Array:
    """A view with an axis moved to lie before the one that is now at `start`."""
    x = array(a)
    axis = as_axis("rollaxis", axis, x.ndim)
    if start != x.ndim:
        start = as_axis("rollaxis", start, x.ndim)
    return moveaxis(x, axis, start - (axis < start))


@routine
def resize(a: Any, new_shape: Any) -> Array:
    """An array of any shape, filled with the elements of `a` over and over."""
    x, shape = flat(array(a)), as_shape("resize", new_shape)
    size = prod(shape)
    if not x.size or not size:
        return zeros(shape, dtype=x.dtype, device=x.device)
    return tile(x, (-(-size // x.size),))[:size].reshape(shape)


@routine
def trim_zeros(filt: Any, trim: str = "fb", axis: Axes = None) -> Any:
    """A view without the zeros at the front ("f") and back ("b") of the axes. Evaluates `filt`.

    A flat list or tuple gives one of the same.
    """
    x, trim = array(filt), trim.lower()
    if trim not in ("fb", "bf", "f", "b"):
        raise ValueError(f"trim_zeros: unexpected character(s) in `trim`: {trim!r}")
    key = [slice(None)] * x.ndim
    for a in as_axes("trim_zeros", axis, x.ndim):
        used = (x != 0).any(tuple(other for other in range(x.ndim) if other != a))
        if not used.any():
            key[a] = slice(0)
            continue
        start = int(used.argmax()) if "f" in trim else 0
        key[a] = slice(start, used.size - int(used[::-1].argmax()) if "b" in trim else None)
    return filt[key[0]] if x.ndim == 1 and isinstance(filt, list | tuple) else x[tuple(key)]


def along_or_flat(name: str, a: Any, axis: int | None) -> tuple[Array, int]:
    """An array and its axis, where None means the flattened array."""
    x = array(a)
    if not x.ndim and name in ("argpartition", "compress", "packbits", "unpackbits"):
        x = flat(x)  # NumPy allows this
    return (flat(x), 0) if axis is None else (x, as_axis(name, axis, x.ndim))


def _positions(name: str, obj: Any, x: Array) -> Array:
    """Indices or a mask. An empty list counts as indices."""
    given = beside(obj, x)
    if given.dtype.kind in "biu":
        return given
    if given.size or hasattr(obj, "dtype"):
        raise IndexError(f"{name}: indices must be integers or booleans, not {given.dtype}")
    return as_type(given, dt.int64)


@routine
def delete(arr: Any, obj: Any, axis: int | None = None) -> Array:
    """A copy without the entries at an index, a slice, indices or a mask along an axis."""
    x, axis = along_or_flat("delete", arr, axis)
    x, length = joined_by(x, obj), x.shape[axis]
    if isinstance(obj, np.integer) or (is_integer_number(obj) and load(obj).host is not None):
        obj = int(obj)
    if type(obj) is int:
        if not -length <= obj < length:
            raise out_of_bounds("delete", obj, axis, length)
        obj = slice(obj, obj + 1 or None)
    if not isinstance(obj, slice):
        obj = _positions("delete", obj, x)
        if obj.dtype is dt.bool and obj.shape != (length,):
            raise ValueError(f"delete: a mask must have shape {(length,)}, not {obj.shape}")
        obj = obj if obj.dtype is dt.bool else checked("delete", obj, axis, length)
    elif (span := range(length)[obj]).step == 1:
        rest = cut(x, axis, span.start + len(span), None)
        return concat([cut(x, axis, 0, span.start), rest], axis=axis)
    keep = ones(length, dtype=dt.bool, device=x.device)
    keep[obj] = False
    return gather(x, nonzero(keep)[0], axis)


def _filled(x: Array, axis: int, count: int, values: Array) -> Array:
    slab = zeros(with_length(x.shape, axis, count), dtype=x.dtype, device=x.device)
    slab[...] = values
    return slab


@routine
def insert(arr: Any, obj: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with `values` before the entries at an index, a slice or indices along an axis."""
    x, axis = along_or_flat("insert", arr, axis)
    x = joined_by(x, obj, values)
    length, new = x.shape[axis], converted(values, x)
    if isinstance(obj, slice):
        obj = arange(*obj.indices(length), device=x.device)
    given = _positions("insert", obj, x)
    if given.ndim > 1 or (given.dtype is dt.bool and not given.ndim):
        raise ValueError(f"insert: obj must be one dimensional or an integer, not {given.shape}")
    index = nonzero(given)[0] if given.dtype is dt.bool else given
    if index.size == 1:
        new = with_rank(new, x.ndim)
        new = new if index.ndim else moveaxis(new, 0, axis)
        new = _filled(x, axis, new.shape[axis], new)
        if not index.ndim and is_host_work(index):
            obj = int(index)
        if type(obj) is int and -length <= obj <= length:
            return concat([cut(x, axis, 0, obj), new, cut(x, axis, obj, None)], axis=axis)
    else:
        new = _filled(x, axis, index.size, new)
    count = new.shape[axis]
    index = wrap(
        require_range(
            load(index), -length, length, lambda i: out_of_bounds("insert", i, axis, length)
        )
    )
    index = full(count, as_type(index, dt.int64) + length * (index < 0))
    places = index + argsort(argsort(index))
    is_new = zeros(length + count, dtype=dt.bool, device=x.device).at[places].set(True)
    source = iota(length + count, x.device) - is_new.cumsum()
    source[places] = length + iota(count, x.device)
    return gather(concat([x, new], axis=axis), source, axis)
