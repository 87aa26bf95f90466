"""Sorting and searching. Sorts are ascending and stable, with NaN last."""

from __future__ import annotations

import mlx.core as mx

from .._base import dtypes as dt
from . import host_sorting
from .base import Primitive, Value, is_complex, like_first

_SIGN, _INFINITY = 2**31, 0x7F800000
_NAN_KEY = _SIGN + _INFINITY + 1


def _float_key(x: Value) -> Value:
    """Integers in the order of these singles, with one for both zeros and one for every NaN."""
    bits = x.view(mx.uint32).astype(mx.int64)
    size = bits & (_SIGN - 1)
    key = mx.where(bits == size, _SIGN + size, _SIGN - size)
    return mx.where(size > _INFINITY, _NAN_KEY, key)


def _complex_key(x: Value) -> Value:
    """NumPy's order is a + bj, a + NaN j, NaN + bj, NaN + NaN j. MLX's ties or overlooks NaN."""
    re, im = _float_key(mx.real(x)), _float_key(mx.imag(x))
    first = mx.where(re == _NAN_KEY, _NAN_KEY + 1, mx.where(im == _NAN_KEY, _NAN_KEY, re))
    second = mx.where(first == _NAN_KEY, re, im)
    return (first - _SIGN) * 2**32 + second


def _sortable(x: Value) -> Value:
    if is_complex(x):
        return _complex_key(x)
    return x.astype(mx.uint8) if x.dtype == mx.bool_ else x  # some GPUs sort no booleans


def _mlx_argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    return mx.argsort(_sortable(x), axis).astype(mx.int64)


def _mlx_sort(x: Value, axis: int) -> Value:
    if is_complex(x):
        return mx.take_along_axis(x, mx.argsort(_complex_key(x), axis), axis)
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
#: As much of a sort or an argsort as puts some ranks in their places. It is recorded only where the
#: host computes it and no transform sees it, and so needs no lowering.
PARTITION = Primitive(
    "partition",
    lambda x, axis, ranks, gives_indices: (x.shape, dt.int64 if gives_indices else x.dtype),
    None,  # type: ignore[arg-type]
    host_sorting.partition,
)
SEARCHSORTED = Primitive(
    "searchsorted",
    lambda table, x, side: (x.shape, dt.int64),
    lambda table, x, side: mx.searchsorted(_sortable(table), _sortable(x), side).astype(mx.int64),
    host_sorting.searchsorted,
    scratch=2,
    partial=True,
)
