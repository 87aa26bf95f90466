"""Sorting and searching. Sorts are ascending and stable, with NaN last."""

from __future__ import annotations

import mlx.core as mx

from .._base import dtypes as dt
from . import host_sorting
from .base import Primitive, Value, is_complex, like_first, orderable


def _sortable(x: Value) -> Value:
    return x.astype(mx.uint8) if x.dtype == mx.bool_ else orderable(x)  # some GPUs sort no booleans


def _mlx_argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    return mx.argsort(_sortable(x), axis).astype(mx.int64)


def _mlx_sort(x: Value, axis: int) -> Value:
    if is_complex(x):
        return mx.take_along_axis(x, mx.argsort(orderable(x), axis), axis)
    return mx.sort(_sortable(x), axis).astype(x.dtype)


SORT = Primitive("sort", like_first, _mlx_sort, host_sorting.sort, scratch=3)
# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGSORT = Primitive(
    "argsort",
    lambda x, axis, stable, length: (x.shape, dt.int64),
    _mlx_argsort,
    host_sorting.argsort,
    scratch=3,
)
SEARCHSORTED = Primitive(
    "searchsorted",
    lambda table, x, side: (x.shape, dt.int64),
    lambda table, x, side: mx.searchsorted(_sortable(table), _sortable(x), side).astype(mx.int64),
    host_sorting.searchsorted,
    scratch=2,
)
