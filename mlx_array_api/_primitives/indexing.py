"""Primitives that move elements by index arrays.

Index arrays address consecutive axes, starting at `axis`. They are int64 and already in range,
though they may count from the end: MLX reads and writes out of bounds without complaint.

Unless it is traced, a vector's `ACCUMULATE` also takes an unsigned index of any width, which names
the last place if it is too large, and then values of a narrower dtype. A GPU so needs no copies.
"""

from __future__ import annotations

import copy
from collections.abc import Callable, Sequence
from math import prod
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base.shapes import gathered_shape
from . import host_indexing as host
from .base import REGISTRY, Kernel, Primitive, Result, Value, is_float, like_first
from .reduction import CUMSUM


def _gather_rule(x: Any, *args: Any) -> Result:
    return gathered_shape(x.shape, [index.shape for index in args[:-1]], args[-1]), x.dtype


def flat_targets(x: Value, indices: Sequence[Value], axis: int) -> Value:
    """The position in flattened `x` of every element that the indices select."""
    stop = axis + len(indices)
    middle = mx.array(0, dtype=mx.int64)
    for index, length in zip(indices, x.shape[axis:stop], strict=True):
        middle = middle * length + mx.where(index < 0, index + length, index)
    before, after = prod(x.shape[:axis]), prod(x.shape[stop:])
    rows = mx.arange(before, dtype=mx.int64)[:, None] * prod(x.shape[axis:stop])
    rows = rows + middle.reshape(-1)
    return (rows[..., None] * after + mx.arange(after, dtype=mx.int64)).reshape(-1)


def _mlx_scatter(x: Value, values: Value, *args: Any) -> Value:
    *indices, axis, mode = args
    if mx.issubdtype(indices[0].dtype, mx.unsignedinteger):
        indices = [mx.minimum(indices[0].astype(mx.uint64), x.shape[axis] - 1).astype(mx.int64)]
        values = values.astype(x.dtype)
    key = host.subscript(indices, axis)
    shape = gathered_shape(tuple(x.shape), [tuple(index.shape) for index in indices], axis)
    values = mx.broadcast_to(values, shape)
    if mode != "set":
        result = getattr(x.at[key], mode)(values)
        if mode in ("minimum", "maximum") and is_float(x):  # MLX lets a number displace NaN
            hits = mx.zeros(x.shape, mx.int32).at[key].maximum(mx.isnan(values).astype(mx.int32))
            result = mx.where(mx.isnan(x) | (hits > 0), float("nan"), result)
        return result
    result = copy.copy(x)
    result[key] = values
    return result


def mlx_in_turn(x: Value, values: Value, *args: Any, scatter: Kernel = _mlx_scatter) -> Value:
    """Apply any elementwise primitive in rounds, each of which updates a target at most once."""
    *indices, axis, mode = args
    shape = gathered_shape(tuple(x.shape), [tuple(index.shape) for index in indices], axis)
    targets = flat_targets(x, indices, axis)
    order = mx.argsort(targets)
    turns = mx.arange(targets.size) - mx.searchsorted(targets[order], targets[order])
    order = order[mx.argsort(turns)]
    targets, values = targets[order], mx.broadcast_to(values, shape).reshape(-1)[order]
    sizes = mx.zeros(int(turns.max()) + 1, mx.int32).at[turns].add(1)
    result, start = x.reshape(-1), 0
    for size in np.asarray(sizes).tolist():
        now = slice(start, start + size)
        new = REGISTRY[mode].mlx(result[targets[now]], values[now])
        result, start = scatter(result, new, targets[now], 0, "set"), start + size
    return result.reshape(x.shape)


def mlx_nonzero(mask: Value, count: int, length: int, cumsum: Kernel = CUMSUM.mlx) -> Value:
    seen = cumsum(mask.reshape(-1).astype(mx.int32), 0)
    return mx.searchsorted(seen, mx.arange(count), "right").astype(mx.int64)


def check_range(x: Value, low: int, high: int, error: Callable[[int], Exception]) -> Value:
    """Pass on a non-empty integer array of either engine if all of it lies in [low, high]."""
    few: Any
    if isinstance(x, np.ndarray):
        few = x.ravel().tolist() if x.size <= 32 else (x.min().item(), x.max().item())
    else:
        few = mx.stack([x.min(), x.max()]).tolist()
    if min(few) < low:
        raise error(min(few))
    if max(few) > high:
        raise error(max(few))
    return x


GATHER = Primitive(
    "gather",
    _gather_rule,
    lambda x, *a: x[host.subscript(a[:-1], a[-1])],
    host.gather,
    partial=True,
)
# Two primitives over the same kernels, since only assignment may safely be done twice.
SCATTER = Primitive(
    "scatter",
    like_first,
    _mlx_scatter,
    host.scatter,
    scratch=2,
    partial=True,
    write=host.assign,
)
ACCUMULATE = Primitive(
    "accumulate", like_first, _mlx_scatter, host.scatter, scratch=3, signals=True
)
ACCUMULATE_IN_TURN = Primitive(
    "accumulate_in_turn", like_first, mlx_in_turn, host.scatter, scratch=9, validates=True
)
# Flat positions. The caller has counted them, which is the only value that must be read.
NONZERO = Primitive(
    "nonzero",
    lambda mask, count, length: ((count,), dt.int64),
    mlx_nonzero,
    lambda mask, count, length: host.nonzero(mask.ravel(), count),
    scratch=9,
)
CHECK_RANGE = Primitive("check_range", like_first, check_range, check_range, validates=True)
