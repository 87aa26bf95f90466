"""Reductions and scans."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import lru_cache, partial
from math import prod
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.shapes import Shape, reduced
from . import elementwise as ew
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
_HOST_RUN = 32  # the host adds this many terms one by one, or twice as many if they are all
_FEW_ROWS = 512
_VECTOR_ROW = 128  # and in vector registers, which hold several partial sums
_VECTOR_SIZE = 2**16  # from which that pays for long rows of float32

_add_up: Kernel = np.add.reduce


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


def _host_fold(combine: Any, x: Value, axis: int) -> Value:
    """Reduce one axis with long inner loops: NumPy's cost per row dwarfs the work in short ones."""
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    if inner == 1 and 1 < length <= _HOST_SHORT_ROW:
        result = combine(x[along(axis, slice(1))], x[along(axis, slice(1, 2))])
        for i in range(2, length):
            combine(result, x[along(axis, slice(i, i + 1))], out=result)
        return result
    block = _HOST_LONG_ROW // inner
    narrow = inner > 1 and 4 <= block <= length // 4 and x.flags.c_contiguous
    # Products are left in order, for a partial one may overflow where the whole does not.
    if narrow and combine is not np.multiply:
        whole = length - length % block
        before, after = x.shape[:axis], x.shape[axis + 1 :]
        blocks = x[along(axis, slice(whole))].reshape(*before, -1, block, *after)
        folded = combine.reduce(blocks, axis, x.dtype)
        x = np.concatenate([folded, x[along(axis, slice(whole, None))]], axis)
    return combine.reduce(x, axis, x.dtype, None, True)


def _is_innermost(x: Value, axis: int) -> bool:
    """Whether NumPy's inner loop runs along the axis. Only there does it add pairwise."""
    if x.shape[axis] == x.size or (x.flags.c_contiguous and axis == x.ndim - 1):
        return True
    if x.flags.c_contiguous and x.shape[-1] > 1:
        return False
    step = abs(x.strides[axis])
    others = [abs(x.strides[a]) for a in range(x.ndim) if a != axis and x.shape[a] > 1]
    return 0 < step < min(others)


def _sum_rows(x: Value) -> Value:
    """Add up contiguous rows of reals. `einsum` has a vectorised loop, and `sum` has none."""
    length = x.shape[-1]
    if length <= _VECTOR_ROW:
        return np.einsum("...i->...", x)[..., None]
    whole = length - length % _VECTOR_ROW
    blocks = x[..., :whole].reshape(*x.shape[:-1], -1, _VECTOR_ROW)
    total = _sum_axis(np.einsum("...i->...", blocks), x.ndim - 1)
    if whole < length:
        total += _sum_rows(x[..., whole:])
    return total


def _sum_vector(x: Value) -> Value:
    """As `_sum_rows` of one long row, in fewer calls."""
    whole = len(x) - len(x) % _VECTOR_ROW
    total = _add_up(np.einsum("ij->i", x[:whole].reshape(-1, _VECTOR_ROW)))
    return total + _add_up(x[whole:]) if whole < len(x) else total


@lru_cache(maxsize=256)  # every tile asks
def _blocks(shape: Shape, axis: int) -> tuple[Shape, Shape, int]:
    """The shapes of an axis cut into blocks and of their sums, and how many rows are left over.

    Blocks of rows are added to each other, so that the inner loop is long even if a row is not.
    """
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    rows = max(1, min(_HOST_LONG_ROW // prod(after), length // _HOST_RUN))
    groups = -(-length // (_HOST_RUN * rows))
    run, rest = divmod(length, groups * rows)
    return (*before, groups, run, rows, *after), (*before, groups * rows, *after), rest


def _sum_axis(x: Value, axis: int) -> Value:
    """Add up floats along one axis, which is kept, with no long run of additions one by one."""
    length = x.shape[axis]
    if x.size >= _FOLDED_SIZE and axis == x.ndim - 1:
        if x.dtype.kind == "f" and length > 4 and x.strides[-1] == x.itemsize:
            is_long = x.size >= _VECTOR_SIZE and x.itemsize == 4
            if (length <= _VECTOR_ROW or is_long) and _is_innermost(x, axis):
                return _sum_rows(x)
        if 1 < length <= _HOST_SHORT_ROW:
            result = _host_fold(np.add, x, axis)
            result += 0  # a sum starts from +0
            return result
    is_narrow = axis == x.ndim - 2 and x.dtype.kind == "f" and x.size >= _FOLDED_SIZE // 4
    if is_narrow and length <= 2 * _HOST_RUN:
        return _add_rows(x)[..., None, :]
    if length <= 2 * _HOST_RUN or _is_innermost(x, axis):
        return _add_up(x, axis, None, None, True)
    if x.size < _FOLDED_SIZE:
        return _add_up(x.swapaxes(axis, -1).copy(), -1, None, None, True).swapaxes(axis, -1)
    blocks, totals, rest = _blocks(x.shape, axis)
    whole = x[along(axis, slice(length - rest))] if rest else x
    partials = _add_up(whole.reshape(blocks), axis + 1).reshape(totals)
    if rest:
        partials[along(axis, slice(rest))] += x[along(axis, slice(length - rest, None))]
    return _sum_axis(partials, axis)


@lru_cache(maxsize=256)
def _merged(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> tuple[Shape, int, Shape]:
    """A sum's shape, its number of terms, and a shape with the axes as one if they are adjacent."""
    count = prod([shape[axis] for axis in axes])
    merged: Shape = ()
    if axes and max(axes) - min(axes) == len(axes) - 1:
        before, after = prod(shape[: min(axes)]), prod(shape[max(axes) + 1 :])
        merged = (before, count, after) if after > 1 else (before, count)
    return reduced(shape, axes, keepdims), count, merged


@lru_cache(maxsize=256)
def runs_of(shape: Shape, axes: tuple[int, ...]) -> tuple[int, int, int] | None:
    """For a sum of few rows: an axis, and how much of it and how many rows make a run.

    A run is added row by row, and then the runs are. A compiled loop can keep to that order.
    """
    _, count, merged = _merged(shape, axes, True)
    if len(merged) < 3 or not 1 < count <= _FEW_ROWS or prod(shape) < _FOLDED_SIZE // 4:
        return None
    axis = min([axis for axis in axes if shape[axis] > 1])
    step = min(2 * _HOST_RUN * shape[axis] // count, shape[axis])
    return (axis, step, step * count // shape[axis]) if step else None


def _add_rows(x: Value) -> Value:
    """`einsum` spends less on each short row."""
    return np.einsum("...jk->...k", x) if x.shape[-1] <= _HOST_RUN else _add_up(x, -2)


def _sum_runs(x: Value, run: int) -> Value:
    count, rest = divmod(x.shape[1], run)
    total = _add_rows(x[:, : count * run].reshape(len(x), count, run, -1))
    total = _add_rows(total) if count > 1 else total[:, 0]
    return total + _add_rows(x[:, -rest:]) if rest else total


def _host_sum(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if x.size <= _HOST_RUN:
        return _add_up(x, axes, x.dtype, None, keepdims)
    if x.dtype.kind == "f" and x.flags.c_contiguous and (runs := runs_of(x.shape, axes)):
        shape, _, merged = _merged(x.shape, axes, keepdims)
        return _sum_runs(x.reshape(merged), runs[2]).reshape(shape)
    if x.dtype.kind not in "fc":
        return _host_reduce(np.add, x, axes, keepdims)
    is_whole = len(axes) == x.ndim and x.flags.forc
    if is_whole and (x.size < _VECTOR_SIZE or x.itemsize > 4):
        return _add_up(x, axes, None, None, keepdims)
    if is_whole and x.dtype.kind == "f":
        total = _sum_vector(x.ravel("K"))
        return np.array(total, ndmin=x.ndim) if keepdims else total
    if len(axes) == 1:
        total = _sum_axis(x, axes[0])
        return total if keepdims else total.squeeze(axes)
    shape, count, merged = _merged(x.shape, axes, keepdims)
    if merged and x.flags.c_contiguous:
        return _sum_axis(x.reshape(merged), 1).reshape(shape)
    if x.size < 4 * _FOLDED_SIZE and count <= _VECTOR_ROW:
        return _add_up(x, axes, None, None, keepdims)
    for axis in sorted(axes, key=lambda axis: (-x.shape[axis], axis)):
        x = _sum_axis(x, axis)
    return x.reshape(shape)


def _host_reduce(combine: Any, x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if len(axes) == 1 and x.ndim > 1 and x.size >= _FOLDED_SIZE:
        result = _host_fold(combine, x, axes[0])
        return result if keepdims else result.squeeze(axes)
    return combine.reduce(x, axes, x.dtype, None, keepdims)


def _reduction(name: str, mlx: Kernel, join: ew.Elementwise, identity: int | None) -> Reduction:
    return Reduction(
        name,
        lambda x, axes, keepdims: (reduced(x.shape, axes, keepdims), x.dtype),
        mlx,
        _host_sum if join is ew.ADD else partial(_host_reduce, join.real_ufunc),
        signals=identity in (0, 1) and join.kinds != "b",
        join=join,
        identity=identity,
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
            found = parallel.by_parts(
                lambda part: host(part, axis, keepdims=True), x, shape, np.int64, (axis,)
            )
            return found.squeeze(axis)
        spans = parallel.spans(length, _SHARED_SEARCH // 2)
        best = np.empty(len(spans), np.int64)
        parallel.each(lambda i: best.put(i, spans[i].start + host(x[spans[i]])), range(len(spans)))
        return best[host(x[best])]

    return Primitive(name, rule, lowering, host_kernel)


# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGMAX = _arg_reduction("argmax", mx.argmax, np.ndarray.argmax)
ARGMIN = _arg_reduction("argmin", mx.argmin, np.ndarray.argmin)


def _scan(name: str, mlx: Kernel, reduction: Reduction) -> Primitive:
    host: Any = reduction.join.real_ufunc
    return Primitive(
        name,
        like_first,
        mlx,
        lambda x, axis: host.accumulate(x, axis, x.dtype),
        scratch=2,
        signals=True,
    )


CUMSUM = _scan("cumulative_sum", lambda x, axis: mx.cumsum(x, axis).astype(x.dtype), SUM)
# Not in blocks: a block's own product can overflow where the running product does not.
CUMPROD = _scan("cumulative_prod", lambda x, axis: mx.cumprod(x, axis).astype(x.dtype), PROD)
