"""Primitives that make arrays, or move their elements by a pattern known in advance."""

from __future__ import annotations

import copy
from collections.abc import Callable
from functools import lru_cache, partial
from itertools import accumulate
from math import prod
from operator import methodcaller
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.layouts import Layout, Slicing, as_slicing, contiguous
from .._base.shapes import Shape, with_length
from .base import LONG_ROW, Primitive, Result, Spec, Value, along, like_first

# A small view is copied out of a large buffer, so that the buffer can be freed or overwritten.
COPIED_VIEW = 1024


def strided(x: Value, layout: Layout) -> Value:
    """A layout's window on a C-contiguous NumPy array."""
    shape, strides, offset = layout
    if len(shape) == 1 and (step := strides[0]) > 0:  # NumPy slices sooner than it constructs
        return x.ravel()[offset : offset + shape[0] * step : step]
    size = x.itemsize
    return np.ndarray(shape, x.dtype, x, offset * size, [stride * size for stride in strides])


@lru_cache(maxsize=1024)
def quickest_way_to(layout: Layout, size: int) -> Callable[[Value], Value]:
    """`strided` for arrays of this size. NumPy reshapes several times sooner than it constructs."""
    shape, strides, offset = layout
    backwards = shape[::-1]
    if prod(shape) == size:
        if layout == contiguous(shape):
            return methodcaller("reshape", shape)
        if (backwards, strides[::-1], offset) == contiguous(backwards):
            return lambda x: x.reshape(backwards).T
    return partial(strided, layout=layout)


def _sliced(x: Value, slicing: Slicing) -> Value:
    return x.reshape(slicing.frame)[(*slicing.key, ...)].transpose(slicing.order)


def _positions(layout: Layout) -> Value:
    shape, strides, offset = layout
    positions = mx.array(offset, dtype=mx.int64)
    for length, stride in zip(shape, strides, strict=True):
        positions = positions[..., None] + mx.arange(length, dtype=mx.int64) * stride
    return positions


def _mlx_view(x: Value, layout: Layout) -> Value:
    slicing = as_slicing(tuple(x.shape), layout)
    if slicing is None:
        return x.reshape(-1)[_positions(layout)]
    small = x.size > 4 * COPIED_VIEW and 4 * prod(slicing.shape) < COPIED_VIEW
    if x.ndim:
        x = _sliced(x, slicing)
    if small:
        x = mx.contiguous(x)  # copies a slice of a much larger buffer
    return mx.broadcast_to(x.reshape(slicing.shape), layout[0])


def _host_view(x: Value, layout: Layout) -> Value:
    if not layout[0]:
        return x.flat[layout[2]]
    if x.flags.c_contiguous:
        view = strided(x, layout)
    elif (slicing := as_slicing(x.shape, layout)) is None:
        view = strided(parallel.copy(x), layout)
    else:
        if slicing.frame != x.shape and x.size > 4 * COPIED_VIEW:
            try:
                x = x.reshape(slicing.frame, copy=False)
            except ValueError:
                x = parallel.copy(x)
        view = _sliced(x, slicing).reshape(slicing.shape)
        if slicing.shape != layout[0]:
            view = np.broadcast_to(view, layout[0])
    return view.copy() if view.size <= COPIED_VIEW and x.size > 8 * COPIED_VIEW else view


def _mlx_update(x: Value, values: Value, layout: Layout) -> Value:
    slicing = as_slicing(tuple(x.shape), layout)
    values = mx.broadcast_to(values, layout[0])
    if slicing is None:
        result = copy.copy(x.reshape(-1))
        result[_positions(layout)] = values
        return result.reshape(x.shape)
    if not x.ndim:
        return values.reshape(())
    lengths = [len(range(*s.indices(n))) for s, n in zip(slicing.key, slicing.frame, strict=True)]
    values = values.reshape([lengths[axis] for axis in slicing.order])
    result = copy.copy(x.reshape(slicing.frame))
    result[slicing.key] = values.transpose(np.argsort(slicing.order).tolist())
    return result.reshape(x.shape)


def _write_update(x: Value, values: Value, layout: Layout) -> None:
    if layout[0]:
        parallel.assign(strided(x, layout), values)
    else:
        x.flat[layout[2]] = values


def _host_update(x: Value, values: Value, layout: Layout) -> Value:
    result = parallel.copy(x)
    _write_update(result, values, layout)
    return result


def _concat_rule(*args: Any) -> Result:
    *parts, axis = args
    return with_length(parts[0].shape, axis, sum(p.shape[axis] for p in parts)), parts[0].dtype


def _host_concat(*args: Any) -> Value:
    *pieces, axis = args
    if sum([piece.nbytes for piece in pieces]) < parallel.SHARED_COPY:
        return np.concatenate(pieces, axis)
    result = np.empty(_concat_rule(*args)[0], pieces[0].dtype)
    if prod(result.shape[:axis]) == 1 and prod(result.shape[axis + 1 :]) < LONG_ROW:
        # Threads take whole pieces, since cuts across such rows would be narrow.
        ends = [0, *accumulate([piece.shape[axis] for piece in pieces])]

        def copy(span: slice) -> None:
            part = result[along(axis, slice(ends[span.start], ends[span.stop]))]
            np.concatenate(pieces[span], axis, part)

        parallel.each(copy, parallel.spans(len(pieces), -(-len(pieces) // parallel.thread_count())))
        return result
    cuts = parallel.parts(result.shape, (axis,))
    parallel.each(lambda cut: np.concatenate([x[cut] for x in pieces], axis, result[cut]), cuts)
    return result


def _host_full(value: Value, shape: Shape) -> Value:
    if not any(value.tobytes()):
        return np.zeros(shape, value.dtype)  # untouched pages cost nothing
    return parallel.assign(np.empty(shape, value.dtype), value)


def _bitcast_rule(x: Spec, dtype: dt.DType) -> Result:
    if dtype.itemsize == x.dtype.itemsize:
        return x.shape, dtype
    return (*x.shape[:-1], x.shape[-1] * x.dtype.itemsize // dtype.itemsize), dtype


FULL = Primitive(
    "full",
    lambda value, shape: (shape, value.dtype),
    lambda value, shape: mx.full(shape, value, dtype=value.dtype),
    _host_full,
    work=0,
)
# Only 0, 1, 2, ...: MLX's arange adds its step over and over, and drifts.
IOTA = Primitive(
    "iota",
    lambda length: ((length,), dt.int64),
    lambda length: mx.arange(length, dtype=mx.int64),
    lambda length: np.arange(length, dtype=np.int64),
)
VIEW = Primitive(
    "view",
    lambda x, layout: (layout[0], x.dtype),
    _mlx_view,
    _host_view,
    scratch=0,
    work=0,
    partial=True,
)
UPDATE = Primitive(
    "update", like_first, _mlx_update, _host_update, partial=True, write=_write_update
)
CONCAT = Primitive(
    "concat",
    _concat_rule,
    lambda *args: mx.concatenate(list(args[:-1]), axis=args[-1]),
    _host_concat,
)
BITCAST = Primitive(
    "bitcast",
    _bitcast_rule,
    lambda x, dtype: mx.view(x, dtype._mlx),
    lambda x, dtype: np.asarray(x, order="C").view(dtype._numpy),
)
# MLX's memory is shared by its devices, so a transfer only changes the label.
TRANSFER = Primitive("transfer", like_first, lambda x: x, lambda x: x, work=0)
