"""Reductions and scans from MLX's own GPU kernels, with the slow shapes rearranged first."""

from __future__ import annotations

import functools
from math import prod

import mlx.core as mx

from ..._base.shapes import reduced
from ..._primitives import reduction as rd
from ..._primitives.base import Kernel, Primitive, Value, along, is_complex, orderable
from ..._primitives.reduction import split

# On a GPU MLX gives each row of a scan, an argmax or a reduction to one block of threads. That
# leaves the GPU idle when rows are few and long, and the threads idle when they are very short.
_BLOCK = 4096
_SUM_BLOCK = 1024
_SCAN_BLOCK = 256
_SHORT_ROW = 8
_BUSY = 2**16  # smaller arrays cost only their kernel launches


def _reduce(kernel: Kernel, join: Kernel, x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """MLX's reduction `kernel`, with the shapes that a GPU is slow at rearranged first."""
    if not axes:
        return x
    axis = max(axes)
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    if x.size >= _BUSY:
        if length <= _SHORT_ROW and len(axes) == 1:
            x = functools.reduce(join, mx.split(x, length, axis))
            return x if keepdims else x.squeeze(axis)
        if 1 < inner < _SCAN_BLOCK and length >= 8 * _BLOCK:
            blocks, rest = split(x, axis, _BLOCK // inner)
            folded = kernel(blocks, axis)
            x = mx.concatenate([folded, rest.astype(folded.dtype)], axis)
    return kernel(x, axes, keepdims)


def _sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """In one long row each GPU thread would add a hundred terms one by one. Cut it up first."""
    if not mx.issubdtype(x.dtype, mx.inexact):
        return _reduce(mx.sum, mx.add, x, axes, keepdims).astype(x.dtype)
    shape = reduced(tuple(x.shape), axes, keepdims)
    if len(axes) == x.ndim:
        x, axes = x.reshape(-1), (0,)
    last = x.ndim - 1
    while last in axes and x.shape[last] > _BLOCK:
        blocks, rest = split(x, last, _SUM_BLOCK)
        x = mx.sum(blocks, -1)
        if rest.size:
            x = mx.concatenate([x, mx.sum(rest, -1, keepdims=True)], -1)
    return _reduce(mx.sum, mx.add, x, axes, True).reshape(shape)


def _count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    # MLX counts booleans in 32 bits.
    def add(a: Value, b: Value) -> Value:
        return a.astype(mx.int32) + b

    x = x if x.size < 2**31 else x.astype(mx.int64)
    return _reduce(mx.sum, add, x, axes, keepdims).astype(mx.int64)


def _reduction(kernel: Kernel, join: Kernel) -> Kernel:
    def lowering(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
        if is_complex(x) and kernel is not mx.prod:
            return kernel(orderable(x), axes, keepdims)
        return _reduce(kernel, join, x, axes, keepdims).astype(x.dtype)

    return lowering


def _arg_reduction(locate: Kernel, extreme: Kernel) -> Kernel:
    def lowering(x: Value, axis: int, length: int) -> Value:
        x = orderable(x)
        if length < 8 * _BLOCK:
            return locate(x, axis).astype(mx.int64)
        # Find the first block that holds the extreme, then look inside that block alone.
        blocks, rest = split(x, axis, _BLOCK)
        best = extreme(blocks, axis + 1)
        if rest.size:
            best = mx.concatenate([best, extreme(rest, axis, keepdims=True)], axis)
        start = locate(best, axis, keepdims=True).astype(mx.int64) * _BLOCK
        if x.ndim == 1:  # no gather, which can take many seconds to compile
            start = mx.minimum(start, length - _BLOCK)
            return start[0] + locate(mx.slice(x, start, [0], [_BLOCK])).astype(mx.int64)
        within = mx.arange(_BLOCK).reshape(-1, *[1] * (x.ndim - axis - 1))
        block = mx.take_along_axis(x, mx.minimum(start + within, length - 1), axis)
        return start.squeeze(axis) + locate(block, axis).astype(mx.int64)

    return lowering


def _cumsum(x: Value, axis: int) -> Value:
    if x.shape[axis] < 2 * _BLOCK:
        return mx.cumsum(x, axis).astype(x.dtype)
    blocks, rest = split(x, axis, _SCAN_BLOCK)
    within = mx.cumsum(blocks, axis + 1)
    totals = _cumsum(within[along(axis + 1, slice(-1, None))], axis)
    before = [mx.zeros_like(totals[along(axis, slice(1))]), totals[along(axis, slice(-1))]]
    result = mx.flatten(within + mx.concatenate(before, axis), axis, axis + 1)
    if rest.size:
        tail = mx.cumsum(rest, axis) + result[along(axis, slice(-1, None))]
        result = mx.concatenate([result, tail], axis)
    return result.astype(x.dtype)


LOWERINGS: dict[Primitive, Kernel] = {
    rd.SUM: _sum,
    rd.PROD: _reduction(mx.prod, mx.multiply),
    rd.MAX: _reduction(mx.max, mx.maximum),
    rd.MIN: _reduction(mx.min, mx.minimum),
    rd.ALL: _reduction(mx.all, mx.logical_and),
    rd.ANY: _reduction(mx.any, mx.logical_or),
    rd.COUNT: _count,
    rd.ARGMAX: _arg_reduction(mx.argmax, mx.max),
    rd.ARGMIN: _arg_reduction(mx.argmin, mx.min),
    rd.CUMSUM: _cumsum,
}
