"""Searches and running totals that skip NaN."""

from __future__ import annotations

from math import inf
from typing import Any

from ..._api.elementwise import isnan
from ..._api.nan_statistics import filled
from ..._api.searching import argmax, argmin
from ..._array.array import Array
from ..._array.output import deliver
from ..._base import dtypes as dt
from ._common import array, known, routine


def _locate(name: str, a: Any, axis: int | None, out: Any, keepdims: bool) -> Array:
    x = array(a)
    search, worst = (argmax, -inf) if name == "nanargmax" else (argmin, inf)
    result = search(filled(name, x, worst), axis=axis, keepdims=keepdims)
    if x.dtype.kind in "fc" and known(isnan(x).all(axis).any()):
        raise ValueError(f"{name}: All-NaN slice encountered")
    return deliver(name, result, out)


@routine
def nanargmax(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """The position of the greatest element that is not NaN. Evaluates `a`, to see that one is."""
    return _locate("nanargmax", a, axis, out, keepdims)


@routine
def nanargmin(a: Any, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
    """The position of the least element that is not NaN. Evaluates `a`, to see that one is."""
    return _locate("nanargmin", a, axis, out, keepdims)


@routine
def nancumsum(
    a: Any, axis: int | None = None, dtype: dt.DTypeLike = None, out: Any = None
) -> Array:
    """Running sums along an axis or over the flattened array, with NaN counted as zero."""
    return filled("nancumsum", array(a), 0).cumsum(axis, dtype, out)


@routine
def nancumprod(
    a: Any, axis: int | None = None, dtype: dt.DTypeLike = None, out: Any = None
) -> Array:
    """Running products along an axis or over the flattened array, with NaN counted as one."""
    return filled("nancumprod", array(a), 1).cumprod(axis, dtype, out)
