"""Reductions and scans."""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Any

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .. import _parallel
from .._shapes import reduced
from .base import (
    Kernel,
    Primitive,
    Result,
    Spec,
    Value,
    along,
    like_first,
    orderable,
)

_SUM_BLOCK = 16  # the longest run that is added one by one, as in NumPy's pairwise sum
_SHARED_SEARCH = 2**20
_FOLDED_SIZE = 2**12
_HOST_SHORT_ROW = 12
_HOST_LONG_ROW = 1024


@dataclass(eq=False, slots=True)
class Reduction(Primitive):
    """A reduction that may be done piece by piece, the partial results joined by a ufunc."""

    combine: Any = field(default=np.add, repr=False)


def split(x: Value, axis: int, block: int) -> tuple[Value, Value]:
    """Whole blocks along an axis, as a new axis after it, and what is left over."""
    count = x.shape[axis] // block
    blocks = mx.unflatten(x[along(axis, slice(count * block))], axis, (count, block))
    return blocks, x[along(axis, slice(count * block, None))]


def mlx_sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """MLX's CPU sum adds one by one, so float32 stops growing at 2**24. Add in a tree."""
    if not mx.issubdtype(x.dtype, mx.inexact):
        return mx.sum(x, axes, keepdims).astype(x.dtype) if axes else x
    for axis in reversed(axes):
        while x.shape[axis] > _SUM_BLOCK:
            blocks, rest = split(x, axis, _SUM_BLOCK)
            x = blocks.sum(axis + 1)
            if rest.size:
                x = mx.concatenate([x, rest.sum(axis, keepdims=True)], axis)
        x = x.sum(axis, keepdims=True)
    x = x + 0  # a sum starts from +0, even of a single -0
    return x if keepdims else x.squeeze(axes)


def _host_fold(combine: Any, x: Value, axis: int, keepdims: bool) -> Value:
    """Reduce one axis with long inner loops: NumPy's cost per row dwarfs the work in short ones."""
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    if combine is np.add and axis == x.ndim - 1 and x.dtype.kind == "f" and 4 < length <= 128:
        result = np.einsum("...i->...", x)
        return result[..., None] if keepdims else result
    if inner == 1 and 1 < length <= _HOST_SHORT_ROW:
        result = combine(x[along(axis, slice(1))], x[along(axis, slice(1, 2))])
        for i in range(2, length):
            combine(result, x[along(axis, slice(i, i + 1))], out=result)
        if combine is np.add and x.dtype.kind in "fc":
            result += 0  # a sum starts from +0
        return result if keepdims else result.squeeze(axis)
    block = _HOST_LONG_ROW // inner
    narrow = inner > 1 and 4 <= block <= length // 4 and x.flags.c_contiguous
    # Products are left in order, for a partial one may overflow where the whole does not.
    if not narrow or combine is np.multiply:
        return combine.reduce(x, axis, x.dtype, None, keepdims)
    rounds = combine is np.add and x.dtype.kind in "fc"
    groups = -(-length // (block * 2 * _SUM_BLOCK)) if rounds else 1
    whole = length - length % (groups * block)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    blocks = x[along(axis, slice(whole))].reshape(*before, groups, -1, block, *after)
    folded = combine.reduce(blocks, axis + 1, x.dtype).reshape(*before, -1, *after)
    x = np.concatenate([folded, x[along(axis, slice(whole, None))]], axis)
    if rounds:  # NumPy adds pairwise only along the axis that is innermost in memory
        x = x.swapaxes(axis, -1).copy().swapaxes(axis, -1)
    return combine.reduce(x, axis, x.dtype, None, keepdims)


def _reduction(name: str, mlx: Kernel, combine: Any) -> Reduction:
    def host(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
        if len(axes) == 1 and x.size >= _FOLDED_SIZE and x.ndim > 1:
            return _host_fold(combine, x, axes[0], keepdims)
        return combine.reduce(x, axes, x.dtype, None, keepdims)

    return Reduction(
        name,
        lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), x.dtype),
        mlx,
        host,
        combine=combine,
    )


def _host_count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if len(axes) == x.ndim:
        return np.array(np.count_nonzero(x), np.int64, ndmin=x.ndim * keepdims)
    return x.sum(axes, np.int64, keepdims=keepdims)


def _mlx_count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    # MLX counts booleans in 32 bits.
    return (x if x.size < 2**31 else x.astype(mx.int64)).sum(axes, keepdims).astype(mx.int64)


def _ordered(kernel: Kernel) -> Kernel:
    return lambda x, axes, keepdims: kernel(orderable(x), axes, keepdims)


SUM = _reduction("sum", mlx_sum, np.add)
PROD = _reduction("prod", lambda x, *how: mx.prod(x, *how).astype(x.dtype), np.multiply)
MAX = _reduction("max", _ordered(mx.max), np.maximum)
MIN = _reduction("min", _ordered(mx.min), np.minimum)
ALL = _reduction("all", mx.all, np.logical_and)
ANY = _reduction("any", mx.any, np.logical_or)
COUNT = Reduction(
    "count_nonzero",
    lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), dt.int64),
    _mlx_count,
    _host_count,
)


def _arg_reduction(name: str, locate: Kernel, host: Kernel) -> Primitive:
    def lowering(x: Value, axis: int, length: int) -> Value:
        return locate(orderable(x), axis).astype(mx.int64)

    def rule(x: Spec, axis: int, length: int) -> Result:
        return reduced(x.shape, (axis,), False), dt.int64

    def host_kernel(x: Value, axis: int, length: int) -> Value:
        if x.size < _SHARED_SEARCH:
            return host(x, axis)
        if x.ndim > 1:
            shape = reduced(x.shape, (axis,), True)
            found = _parallel.by_parts(
                lambda part: host(part, axis, keepdims=True), x, shape, np.int64, (axis,)
            )
            return found.squeeze(axis)
        spans = _parallel.spans(length, _SHARED_SEARCH // 2)
        best = np.empty(len(spans), np.int64)
        _parallel.each(lambda i: best.put(i, spans[i].start + host(x[spans[i]])), range(len(spans)))
        return best[host(x[best])]

    return Primitive(name, rule, lowering, host_kernel)


# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGMAX = _arg_reduction("argmax", mx.argmax, np.ndarray.argmax)
ARGMIN = _arg_reduction("argmin", mx.argmin, np.ndarray.argmin)


def _scan(name: str, mlx: Kernel, host: np.ufunc) -> Primitive:
    return Primitive(
        name, like_first, mlx, lambda x, axis: host.accumulate(x, axis, x.dtype), scratch=2
    )


CUMSUM = _scan("cumulative_sum", lambda x, axis: mx.cumsum(x, axis).astype(x.dtype), np.add)
# Not in blocks: a block's own product can overflow where the running product does not.
CUMPROD = _scan("cumulative_prod", lambda x, axis: mx.cumprod(x, axis).astype(x.dtype), np.multiply)
