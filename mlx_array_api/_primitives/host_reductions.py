"""The host's reductions: NumPy's, with long inner loops, and sums that keep their digits."""

from __future__ import annotations

from functools import lru_cache, partial
from math import prod
from typing import Any

import numpy as np

from .._base import parallel
from .._base.shapes import Shape, reduced
from .base import Kernel, Value, along

_SHARED_SEARCH = 2**20
_SHORT_SEARCH = 6
_FOLDED_SIZE = 2**12
_SHORT_ROW = 12
_LONG_ROW = 1024
_RUN = 32  # so many terms are added one by one, or twice as many if they are all
_FEW_ROWS = 512
_VECTOR_ROW = 128  # and in vector registers, which hold several partial sums
_VECTOR_SIZE = 2**16  # from which that pays for long rows of float32

_numpys_sum: Kernel = np.add.reduce


def _fold(combine: Any, x: Value, axis: int) -> Value:
    """Reduce one axis with long inner loops: NumPy's cost per row dwarfs the work in short ones."""
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    if inner == 1 and 1 < length <= _SHORT_ROW:
        result = combine(x[along(axis, slice(1))], x[along(axis, slice(1, 2))])
        for i in range(2, length):
            combine(result, x[along(axis, slice(i, i + 1))], out=result)
        return result
    block = _LONG_ROW // inner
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
    total = _numpys_sum(np.einsum("ij->i", x[:whole].reshape(-1, _VECTOR_ROW)))
    return total + _numpys_sum(x[whole:]) if whole < len(x) else total


@lru_cache(maxsize=256)  # every tile asks
def _blocks(shape: Shape, axis: int) -> tuple[Shape, Shape, int]:
    """The shapes of an axis cut into blocks and of their sums, and how many rows are left over.

    Blocks of rows are added to each other, so that the inner loop is long even if a row is not.
    """
    before, length, after = shape[:axis], shape[axis], shape[axis + 1 :]
    rows = max(1, min(_LONG_ROW // prod(after), length // _RUN))
    groups = -(-length // (_RUN * rows))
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
        if 1 < length <= _SHORT_ROW:
            result = _fold(np.add, x, axis)
            result += 0  # a sum starts from +0
            return result
    is_narrow = axis == x.ndim - 2 and x.dtype.kind == "f" and x.size >= _FOLDED_SIZE // 4
    if is_narrow and length <= 2 * _RUN:
        return _add_rows(x)[..., None, :]
    if length <= 2 * _RUN or _is_innermost(x, axis):
        return _numpys_sum(x, axis, None, None, True)
    if x.size < _FOLDED_SIZE:
        return _numpys_sum(x.swapaxes(axis, -1).copy(), -1, None, None, True).swapaxes(axis, -1)
    blocks, totals, rest = _blocks(x.shape, axis)
    whole = x[along(axis, slice(length - rest))] if rest else x
    partials = _numpys_sum(whole.reshape(blocks), axis + 1).reshape(totals)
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
    if len(shape) - 1 in axes:
        return None
    _, count, merged = _merged(shape, axes, True)
    if len(merged) < 3 or not 1 < count <= _FEW_ROWS or prod(shape) < _FOLDED_SIZE // 4:
        return None
    axis = min([axis for axis in axes if shape[axis] > 1])
    step = min(2 * _RUN * shape[axis] // count, shape[axis])
    return (axis, step, step * count // shape[axis]) if step else None


def _add_rows(x: Value) -> Value:
    """`einsum` spends less on each short row."""
    return np.einsum("...jk->...k", x) if x.shape[-1] <= _RUN else _numpys_sum(x, -2)


def _sum_runs(x: Value, run: int) -> Value:
    count, rest = divmod(x.shape[1], run)
    total = _add_rows(x[:, : count * run].reshape(len(x), count, run, -1))
    total = _add_rows(total) if count > 1 else total[:, 0]
    return total + _add_rows(x[:, -rest:]) if rest else total


def add_up(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if x.size <= _RUN:
        return _numpys_sum(x, axes, x.dtype, None, keepdims)
    if x.dtype.kind not in "fc":
        return reduce(np.add, x, axes, keepdims)
    is_whole = len(axes) == x.ndim and x.flags.forc
    if is_whole and (x.size < _VECTOR_SIZE or x.itemsize > 4):
        return _numpys_sum(x, axes, None, None, keepdims)
    if is_whole and x.dtype.kind == "f":
        total = _sum_vector(x.ravel("K"))
        return np.array(total, ndmin=x.ndim) if keepdims else total
    if x.dtype.kind == "f" and x.flags.c_contiguous and (runs := runs_of(x.shape, axes)):
        shape, _, merged = _merged(x.shape, axes, keepdims)
        return _sum_runs(x.reshape(merged), runs[2]).reshape(shape)
    if len(axes) == 1:
        total = _sum_axis(x, axes[0])
        return total if keepdims else total.squeeze(axes)
    shape, count, merged = _merged(x.shape, axes, keepdims)
    if merged and x.flags.c_contiguous:
        return _sum_axis(x.reshape(merged), 1).reshape(shape)
    if x.size < 4 * _FOLDED_SIZE and count <= _VECTOR_ROW:
        return _numpys_sum(x, axes, None, None, keepdims)
    for axis in sorted(axes, key=lambda axis: (-x.shape[axis], axis)):
        x = _sum_axis(x, axis)
    return x.reshape(shape)


def reduce(combine: Any, x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if x.size < _FOLDED_SIZE or not 0 < len(axes) < x.ndim:
        return combine.reduce(x, axes, x.dtype, None, keepdims)
    shape, _, merged = _merged(x.shape, axes, keepdims)
    if len(axes) > 1 and merged and x.flags.c_contiguous:
        return _fold(combine, x.reshape(merged), 1).reshape(shape)
    if len(axes) > 1 and (x.shape[-1] > _RUN or combine is np.multiply):
        return combine.reduce(x, axes, x.dtype, None, keepdims)
    for axis in sorted(axes):  # the outer ones have long inner loops, and leave the others less
        x = _fold(combine, x, axis)
    return x.reshape(shape)


def count_true(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    if len(axes) == x.ndim:
        return np.array(np.count_nonzero(x), np.int64, ndmin=x.ndim * keepdims)
    if x.size < _FOLDED_SIZE or x.shape[-1] > _RUN:
        return x.sum(axes, np.int64, keepdims=keepdims)
    narrow = np.min_scalar_type(_merged(x.shape, axes, keepdims)[1])
    return reduce(np.add, x.astype(narrow), axes, keepdims).astype(np.int64)


def _locate(plain: Kernel, extreme: np.ufunc, x: Value, axis: int) -> Value:
    """Keeps the axis. Along a short one, it counts the elements ahead of the extreme."""
    length = x.shape[axis]
    if length > _SHORT_SEARCH or x.size < _FOLDED_SIZE * length or x.dtype.kind not in "iuf":
        return plain(x, axis, keepdims=True)
    best = _fold(extreme, x, axis)
    if x.dtype.kind == "f" and np.isnan(best).any():
        return plain(x, axis, keepdims=True)
    is_later, count = np.ones(best.shape, bool), np.zeros(best.shape, np.uint8)
    for k in range(length - 1):
        is_later &= x[along(axis, slice(k, k + 1))] != best
        count += is_later.view(np.uint8)
    return count.astype(np.int64)


def locate(plain: Kernel, extreme: np.ufunc, x: Value, axis: int, length: int) -> Value:
    """`plain` is NumPy's `argmax` or `argmin`, and `extreme` its `maximum` or `minimum`."""
    if x.size < (_FOLDED_SIZE if x.ndim > 1 else _SHARED_SEARCH):
        return plain(x, axis)
    if x.ndim > 1:
        shape, find = reduced(x.shape, (axis,), True), partial(_locate, plain, extreme, axis=axis)
        if x.size < _SHARED_SEARCH:
            return find(x).squeeze(axis)
        return parallel.by_parts(find, x, shape, np.int64, (axis,)).squeeze(axis)
    spans = parallel.spans(length, _SHARED_SEARCH // 2)
    best = np.empty(len(spans), np.int64)
    parallel.each(lambda i: best.put(i, spans[i].start + plain(x[spans[i]])), range(len(spans)))
    return best[plain(x[best])]
