"""Sorting and searching. Sorts are ascending and stable, with NaN last."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .. import _parallel
from .base import Primitive, Value, is_complex, like_first, orderable

_SHARED_SORT = 2**17  # from here on, host kernels use several threads


def _sortable(x: Value) -> Value:
    return x.astype(mx.uint8) if x.dtype == mx.bool_ else orderable(x)  # Metal sorts no booleans


def _mlx_argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    return mx.argsort(_sortable(x), axis).astype(mx.int64)


def _mlx_sort(x: Value, axis: int) -> Value:
    if is_complex(x):
        return mx.take_along_axis(x, mx.argsort(orderable(x), axis), axis)
    return mx.sort(_sortable(x), axis).astype(x.dtype)


def _host_sort(x: Value, axis: int) -> Value:
    # NumPy's fast sort is unstable, which shows only among zeros of both signs.
    if x.dtype.kind == "c" or (x.dtype.kind == "f" and np.signbit(x[x == 0]).any()):
        return np.sort(x, axis, kind="stable")
    if x.size < _SHARED_SORT:
        return np.sort(x, axis)
    result = _parallel.copy(x)
    cuts = _parallel.parts(x.shape, (axis,))
    if x.ndim == 1 and _parallel.thread_count() > 1:
        result.partition(x.size // 2)
        cuts = [(slice(x.size // 2),), (slice(x.size // 2, None),)]
    _parallel.each(lambda cut: result[cut].sort(axis), cuts)
    return result


def _argsort_part(x: Value, axis: int, stable: bool) -> Value:
    if not (stable and x.ndim == 1 and x.size >= _SHARED_SORT and x.dtype.char in "fdiIlL"):
        return x.argsort(axis, "stable" if stable else None)
    # NumPy vectorises only its unstable sorts. Take one, then sort by rank and position.
    order = x.argsort()
    ordered = x.take(order)
    rises = (ordered[1:] != ordered[:-1]) & (ordered[:-1] == ordered[:-1])  # NaNs tie
    if not rises.all():
        order[1:] += np.cumsum(rises) << 32
        order.sort()
        order &= 2**32 - 1
    return order


def _host_argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    if x.size < _SHARED_SORT or x.ndim == 1:
        return _argsort_part(x, axis, stable)
    return _parallel.by_parts(
        lambda part: _argsort_part(part, axis, stable), x, x.shape, np.int64, (axis,)
    )


def _host_searchsorted(table: Value, x: Value, side: str) -> Value:
    if x.size < _SHARED_SORT:
        return table.searchsorted(x, side)
    return _parallel.by_parts(lambda part: table.searchsorted(part, side), x, x.shape, np.int64)


SORT = Primitive("sort", like_first, _mlx_sort, _host_sort, scratch=3)
# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGSORT = Primitive(
    "argsort",
    lambda x, axis, stable, length: (x.shape, dt.int64),
    _mlx_argsort,
    _host_argsort,
    scratch=3,
)
SEARCHSORTED = Primitive(
    "searchsorted",
    lambda table, x, side: (x.shape, dt.int64),
    lambda table, x, side: mx.searchsorted(_sortable(table), _sortable(x), side).astype(mx.int64),
    _host_searchsorted,
    scratch=2,
)
