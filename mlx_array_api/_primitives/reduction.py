"""Reductions and scans."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base.shapes import reduced
from . import elementwise as ew
from . import host_reductions as host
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


@dataclass(eq=False, slots=True)
class Reduction(Primitive):
    """A reduction that may be done piece by piece. Every target derives its kernel from this."""

    #: Joins two partial results.
    join: ew.Elementwise = field(default=ew.ADD, repr=False)
    #: The result for no elements, if there is one.
    identity: int | None = 0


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


def _reduction(name: str, mlx: Kernel, join: ew.Elementwise, identity: int | None) -> Reduction:
    return Reduction(
        name,
        lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), x.dtype),
        mlx,
        host.add_up if join is ew.ADD else partial(host.reduce, join.real_ufunc),
        signals=identity in (0, 1) and join.kinds != "b",
        join=join,
        identity=identity,
    )


def _mlx_count(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    # MLX counts booleans in 32 bits.
    return (x if x.size < 2**31 else x.astype(mx.int64)).sum(axes, keepdims).astype(mx.int64)


def _ordered(kernel: Kernel) -> Kernel:
    return lambda x, axes, keepdims: kernel(orderable(x), axes, keepdims)


SUM = _reduction("sum", mlx_sum, ew.ADD, 0)
PROD = _reduction("prod", lambda x, *how: mx.prod(x, *how).astype(x.dtype), ew.MULTIPLY, 1)
MAX = _reduction("max", _ordered(mx.max), ew.MAXIMUM, None)
MIN = _reduction("min", _ordered(mx.min), ew.MINIMUM, None)
ALL = _reduction("all", mx.all, ew.LOGICAL_AND, True)
ANY = _reduction("any", mx.any, ew.LOGICAL_OR, False)
COUNT = Reduction(
    "count_nonzero",
    lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), dt.int64),
    _mlx_count,
    host.count_true,
)


def _arg_reduction(name: str, locate: Kernel, plain: Kernel, extreme: np.ufunc) -> Primitive:
    def lowering(x: Value, axis: int, length: int) -> Value:
        return locate(orderable(x), axis).astype(mx.int64)

    def rule(x: Spec, axis: int, length: int) -> Result:
        return reduced(x.shape, (axis,), False), dt.int64

    return Primitive(name, rule, lowering, partial(host.locate, plain, extreme))


# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGMAX = _arg_reduction("argmax", mx.argmax, np.ndarray.argmax, np.maximum)
ARGMIN = _arg_reduction("argmin", mx.argmin, np.ndarray.argmin, np.minimum)


def _scan(name: str, mlx: Kernel, reduction: Reduction) -> Primitive:
    ufunc: Any = reduction.join.real_ufunc
    return Primitive(
        name,
        like_first,
        mlx,
        lambda x, axis: ufunc.accumulate(x, axis, x.dtype),
        scratch=2,
        signals=True,
    )


CUMSUM = _scan("cumulative_sum", lambda x, axis: mx.cumsum(x, axis).astype(x.dtype), SUM)
# Not in blocks: a block's own product can overflow where the running product does not.
CUMPROD = _scan("cumulative_prod", lambda x, axis: mx.cumprod(x, axis).astype(x.dtype), PROD)
