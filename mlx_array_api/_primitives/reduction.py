"""Reductions and scans."""

from __future__ import annotations

import functools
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
    is_complex,
    like_first,
    on_gpu,
    orderable,
)

_SUM_BLOCK = 16  # the longest run that is added one by one, as in NumPy's pairwise sum
_SHARED_SEARCH = 2**20
_FOLDED_SIZE = 2**12
_HOST_SHORT_ROW = 12
_HOST_LONG_ROW = 1024
# On a GPU MLX gives each row of a scan, an argmax or a reduction to one block of threads. That
# leaves the card idle when rows are few and long, and the threads idle when they are very short.
_GPU_BLOCK = 4096
_GPU_SUM_BLOCK = 1024
_GPU_SCAN_BLOCK = 256
_GPU_SHORT_ROW = 8
_GPU_BUSY = 2**16  # smaller arrays cost only their kernel launches


@dataclass(eq=False, slots=True)
class Reduction(Primitive):
    """A reduction that may be done piece by piece, the partial results joined by a ufunc."""

    combine: Any = field(default=np.add, repr=False)


def _split(x: Value, axis: int, block: int) -> tuple[Value, Value]:
    """Whole blocks along an axis, as a new axis after it, and what is left over."""
    count = x.shape[axis] // block
    blocks = mx.unflatten(x[along(axis, slice(count * block))], axis, (count, block))
    return blocks, x[along(axis, slice(count * block, None))]


def _reduce(kernel: Kernel, join: Kernel, x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """MLX's reduction `kernel`, with the shapes that a GPU is slow at rearranged first."""
    if not axes:
        return x
    axis = max(axes)
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    if x.size >= _GPU_BUSY and on_gpu():
        if length <= _GPU_SHORT_ROW and len(axes) == 1:
            x = functools.reduce(join, mx.split(x, length, axis))
            return x if keepdims else x.squeeze(axis)
        if 1 < inner < _GPU_SCAN_BLOCK and length >= 8 * _GPU_BLOCK:
            blocks, rest = _split(x, axis, _GPU_BLOCK // inner)
            folded = kernel(blocks, axis)
            x = mx.concatenate([folded, rest.astype(folded.dtype)], axis)
    return kernel(x, axes, keepdims)


def _gpu_sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """In one long row each GPU thread would add a hundred terms one by one. Cut it up first."""
    shape = reduced(tuple(x.shape), axes, keepdims)
    if len(axes) == x.ndim:
        x, axes = x.reshape(-1), (0,)
    last = x.ndim - 1
    while last in axes and x.shape[last] > _GPU_BLOCK:
        blocks, rest = _split(x, last, _GPU_SUM_BLOCK)
        x = blocks.sum(-1)
        if rest.size:
            x = mx.concatenate([x, rest.sum(-1, keepdims=True)], -1)
    return _reduce(mx.sum, mx.add, x, axes, True).reshape(shape)


def mlx_sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """MLX's CPU sum adds one by one, so float32 stops growing at 2**24. Add in a tree."""
    if not mx.issubdtype(x.dtype, mx.inexact):
        return _reduce(mx.sum, mx.add, x, axes, keepdims).astype(x.dtype)
    if on_gpu():
        return _gpu_sum(x, axes, keepdims)
    for axis in reversed(axes):
        while x.shape[axis] > _SUM_BLOCK:
            blocks, rest = _split(x, axis, _SUM_BLOCK)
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
    def add(a: Value, b: Value) -> Value:
        return a.astype(mx.int32) + b

    x = x if x.size < 2**31 else x.astype(mx.int64)
    return _reduce(mx.sum, add, x, axes, keepdims).astype(mx.int64)


def _lowering(kernel: Kernel, join: Kernel) -> Kernel:
    def lowering(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
        if is_complex(x) and kernel is not mx.prod:
            return kernel(orderable(x), axes, keepdims)
        return _reduce(kernel, join, x, axes, keepdims).astype(x.dtype)

    return lowering


SUM = _reduction("sum", mlx_sum, np.add)
PROD = _reduction("prod", _lowering(mx.prod, mx.multiply), np.multiply)
MAX = _reduction("max", _lowering(mx.max, mx.maximum), np.maximum)
MIN = _reduction("min", _lowering(mx.min, mx.minimum), np.minimum)
ALL = _reduction("all", _lowering(mx.all, mx.logical_and), np.logical_and)
ANY = _reduction("any", _lowering(mx.any, mx.logical_or), np.logical_or)
COUNT = Reduction(
    "count_nonzero",
    lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), dt.int64),
    _mlx_count,
    _host_count,
)


def _arg_reduction(name: str, locate: Kernel, extreme: Kernel, host: Kernel) -> Primitive:
    def lowering(x: Value, axis: int, length: int) -> Value:
        x = orderable(x)
        if not on_gpu() or length < 8 * _GPU_BLOCK:
            return locate(x, axis).astype(mx.int64)
        # Find the first block that holds the extreme, then look inside that block alone.
        blocks, rest = _split(x, axis, _GPU_BLOCK)
        best = extreme(blocks, axis + 1)
        if rest.size:
            best = mx.concatenate([best, extreme(rest, axis, keepdims=True)], axis)
        start = locate(best, axis, keepdims=True).astype(mx.int64) * _GPU_BLOCK
        if x.ndim == 1:  # no gather, which takes CUDA many seconds to compile
            start = mx.minimum(start, length - _GPU_BLOCK)
            return start[0] + locate(mx.slice(x, start, [0], [_GPU_BLOCK])).astype(mx.int64)
        within = mx.arange(_GPU_BLOCK).reshape(-1, *[1] * (x.ndim - axis - 1))
        block = mx.take_along_axis(x, mx.minimum(start + within, length - 1), axis)
        return start.squeeze(axis) + locate(block, axis).astype(mx.int64)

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
ARGMAX = _arg_reduction("argmax", mx.argmax, mx.max, np.ndarray.argmax)
ARGMIN = _arg_reduction("argmin", mx.argmin, mx.min, np.ndarray.argmin)


def _mlx_cumsum(x: Value, axis: int) -> Value:
    if not on_gpu() or x.shape[axis] < 2 * _GPU_BLOCK:
        return mx.cumsum(x, axis).astype(x.dtype)
    blocks, rest = _split(x, axis, _GPU_SCAN_BLOCK)
    within = mx.cumsum(blocks, axis + 1)
    totals = _mlx_cumsum(within[along(axis + 1, slice(-1, None))], axis)
    before = [mx.zeros_like(totals[along(axis, slice(1))]), totals[along(axis, slice(-1))]]
    result = mx.flatten(within + mx.concatenate(before, axis), axis, axis + 1)
    if rest.size:
        tail = mx.cumsum(rest, axis) + result[along(axis, slice(-1, None))]
        result = mx.concatenate([result, tail], axis)
    return result.astype(x.dtype)


def _scan(name: str, mlx: Kernel, host: np.ufunc) -> Primitive:
    return Primitive(
        name, like_first, mlx, lambda x, axis: host.accumulate(x, axis, x.dtype), scratch=2
    )


CUMSUM = _scan("cumulative_sum", _mlx_cumsum, np.add)
# Not in blocks: a block's own product can overflow where the running product does not.
CUMPROD = _scan("cumulative_prod", lambda x, axis: mx.cumprod(x, axis).astype(x.dtype), np.multiply)
