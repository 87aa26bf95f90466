"""Sorting and searching. Sorts are ascending and stable, with NaN last."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .base import Primitive, Value, is_complex, like_first, orderable


def _mlx_argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    return mx.argsort(orderable(x), axis).astype(mx.int64)


def _mlx_sort(x: Value, axis: int) -> Value:
    if is_complex(x):
        return mx.take_along_axis(x, mx.argsort(orderable(x), axis), axis)
    return mx.sort(x, axis)


def _host_sort(x: Value, axis: int) -> Value:
    if x.dtype.kind == "c":
        return np.sort(x, axis, kind="stable")
    # NumPy's fast sort is unstable, which shows only among zeros of both signs.
    if x.dtype.kind == "f" and np.signbit(x[x == 0]).any():
        return np.sort(x, axis, kind="stable")
    return np.sort(x, axis)


SORT = Primitive("sort", like_first, _mlx_sort, _host_sort, scratch=3)
# The last parameter, the length of the axis, lets indexing see that the result is in range.
ARGSORT = Primitive(
    "argsort",
    lambda x, axis, stable, length: (x.shape, dt.int64),
    _mlx_argsort,
    lambda x, axis, stable, length: x.argsort(axis, "stable" if stable else None),
    scratch=3,
)
SEARCHSORTED = Primitive(
    "searchsorted",
    lambda table, x, side: (x.shape, dt.int64),
    lambda table, x, side: mx.searchsorted(orderable(table), orderable(x), side).astype(mx.int64),
    lambda table, x, side: table.searchsorted(x, side),
    scratch=2,
)
