"""Reductions and scans."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .._shapes import reduced
from .base import (
    Kernel,
    Primitive,
    Result,
    Spec,
    Value,
    along,
    like_first,
    on_gpu,
    orderable,
)

_SUM_BLOCK = 16  # the longest run that is added one by one, as in NumPy's pairwise sum
_GPU_BLOCK = 4096  # MLX gives each row of a scan or an argmax to a single block of GPU threads


@dataclass(eq=False, slots=True)
class Reduction(Primitive):
    """A reduction that may be done piece by piece, the partial results joined by a ufunc."""

    combine: Any = field(default=np.add, repr=False)


def _split(x: Value, axis: int, block: int) -> tuple[Value, Value]:
    """Whole blocks along an axis, as a new axis after it, and what is left over."""
    count = x.shape[axis] // block
    blocks = mx.unflatten(x[along(axis, slice(count * block))], axis, (count, block))
    return blocks, x[along(axis, slice(count * block, None))]


def mlx_sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """MLX's CPU sum adds one by one, so float32 stops growing at 2**24. Add in a tree."""
    if on_gpu() or not mx.issubdtype(x.dtype, mx.inexact):
        return mx.sum(x, axes, keepdims).astype(x.dtype)
    for axis in reversed(axes):
        while x.shape[axis] > _SUM_BLOCK:
            blocks, rest = _split(x, axis, _SUM_BLOCK)
            x = blocks.sum(axis + 1)
            if rest.size:
                x = mx.concatenate([x, rest.sum(axis, keepdims=True)], axis)
        x = x.sum(axis, keepdims=True)
    x = x + 0  # a sum starts from +0, even of a single -0
    return x if keepdims else x.squeeze(axes)


def _reduction(name: str, mlx: Kernel, combine: Any) -> Reduction:
    return Reduction(
        name,
        lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), x.dtype),
        mlx,
        lambda x, axes, keepdims: combine.reduce(x, axes, x.dtype, None, keepdims),
        combine=combine,
    )


def _host_count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if len(axes) == x.ndim:
        return np.array(np.count_nonzero(x), np.int64, ndmin=x.ndim * keepdims)
    return x.sum(axes, np.int64, keepdims=keepdims)


def _mlx_count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    # MLX counts booleans in 32 bits.
    return mx.sum(x if x.size < 2**31 else x.astype(mx.int64), axes, keepdims).astype(mx.int64)


SUM = _reduction("sum", mlx_sum, np.add)
PROD = _reduction("prod", lambda x, *how: mx.prod(x, *how).astype(x.dtype), np.multiply)
MAX = _reduction("max", lambda x, *how: mx.max(orderable(x), *how), np.maximum)
MIN = _reduction("min", lambda x, *how: mx.min(orderable(x), *how), np.minimum)
ALL = _reduction("all", mx.all, np.logical_and)
ANY = _reduction("any", mx.any, np.logical_or)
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
        within = mx.arange(_GPU_BLOCK).reshape(-1, *[1] * (x.ndim - axis - 1))
        block = mx.take_along_axis(x, mx.minimum(start + within, length - 1), axis)
        return start.squeeze(axis) + locate(block, axis).astype(mx.int64)

    def rule(x: Spec, axis: int, length: int) -> Result:
        return reduced(x.shape, (axis,), False), dt.int64

    return Primitive(name, rule, lowering, lambda x, axis, length: host(x, axis))


# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGMAX = _arg_reduction("argmax", mx.argmax, mx.max, np.ndarray.argmax)
ARGMIN = _arg_reduction("argmin", mx.argmin, mx.min, np.ndarray.argmin)


def _scan(name: str, scan: Kernel, join: Kernel, host: np.ufunc, blockwise: bool) -> Primitive:
    def lowering(x: Value, axis: int) -> Value:
        if not blockwise or not on_gpu() or x.shape[axis] < 8 * _GPU_BLOCK:
            return scan(x, axis).astype(x.dtype)
        blocks, rest = _split(x, axis, _GPU_BLOCK)
        within = scan(blocks, axis + 1)
        totals = within[along(axis + 1, slice(-1, None))]
        result = mx.flatten(join(within, scan(totals, axis, inclusive=False)), axis, axis + 1)
        if rest.size:
            tail = join(scan(rest, axis), result[along(axis, slice(-1, None))])
            result = mx.concatenate([result, tail], axis)
        return result.astype(x.dtype)

    return Primitive(
        name, like_first, lowering, lambda x, axis: host.accumulate(x, axis, x.dtype), scratch=2
    )


CUMSUM = _scan("cumulative_sum", mx.cumsum, mx.add, np.add, blockwise=True)
# A block's own product can overflow where the running product does not.
CUMPROD = _scan("cumulative_prod", mx.cumprod, mx.multiply, np.multiply, blockwise=False)
