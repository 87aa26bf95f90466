"""Reductions that skip NaN, under NumPy's names. xarray and Cubed look for them."""

from __future__ import annotations

from math import inf, nan
from typing import Any

from .. import _dtypes as dt
from .._array.array import Array, wrap
from .._dtypes import DType
from .._shapes import Axes
from . import statistics
from .data_types import astype
from .elementwise import conj, isnan, real, sqrt
from .searching import where
from .utility import all


def _arguments(name: str, x: Any, axis: Axes) -> tuple[Array, tuple[int, ...]]:
    node, axes = statistics.reduction_arguments(name, x, axis)
    return wrap(node), axes


def _filled(x: Array, value: float) -> Array:
    return where(isnan(x), value, x) if x.dtype.kind in "fc" else x


def nansum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Like `sum`, with NaN counted as zero."""
    x, axes = _arguments("nansum", x, axis)
    return statistics.sum(_filled(x, 0), axis=axes, dtype=dtype, keepdims=keepdims)


def nanprod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """Like `prod`, with NaN counted as one."""
    x, axes = _arguments("nanprod", x, axis)
    return statistics.prod(_filled(x, 1), axis=axes, dtype=dtype, keepdims=keepdims)


def _extreme(name: str, x: Any, axis: Axes, keepdims: bool) -> Array:
    x, axes = _arguments(name, x, axis)
    if 0 in [x.shape[axis] for axis in axes]:
        raise ValueError(
            f"{name}: zero-size array to reduction operation which has no identity "
            f"(shape {x.shape})"
        )
    reduce, worst = (statistics.max, -inf) if name == "nanmax" else (statistics.min, inf)
    result = reduce(_filled(x, worst), axis=axes, keepdims=keepdims)
    if x.dtype.kind not in "fc":
        return result
    return where(all(isnan(x), axis=axes, keepdims=keepdims), nan, result)


def nanmax(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The greatest element that is not NaN, over the axes; NaN where there is none."""
    return _extreme("nanmax", x, axis, keepdims)


def nanmin(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least element that is not NaN, over the axes; NaN where there is none."""
    return _extreme("nanmin", x, axis, keepdims)


def _widened(name: str, x: Array, dtype: DType | None) -> tuple[Array, DType]:
    """`x` in the dtype that the arithmetic is done in, and the dtype of its mean."""
    result = dt.floating(x.dtype) if dtype is None else dt.as_dtype(name, dtype)
    if result.kind not in "fc":
        raise TypeError(f"{name}: dtype must be a floating-point type, not {result}")
    return astype(x, dt.widened(dt.promote(x.dtype, result)), copy=False), result


def _average(terms: Array, skip: Array, axes: tuple[int, ...], ddof: float, keep: bool) -> Array:
    count = astype(statistics.sum(~skip, axis=axes, keepdims=keep), dt.real_of(terms.dtype))
    total = statistics.sum(where(skip, 0, terms), axis=axes, keepdims=keep)
    return total / where(count > ddof, count - ddof, nan)


def nanmean(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The mean of the elements that are not NaN, over the axes; NaN where there are none."""
    x, axes = _arguments("nanmean", x, axis)
    x, dtype = _widened("nanmean", x, dtype)
    return astype(_average(x, isnan(x), axes, 0, keepdims), dtype, copy=False)


def _spread(name: str, x: Any, axis: Axes, dtype: DType | None, ddof: float, keep: bool) -> Array:
    x, axes = _arguments(name, x, axis)
    x, dtype = _widened(name, x, dtype)
    skip = isnan(x)
    deviations = x - _average(x, skip, axes, 0, True)
    variance = _average(real(deviations * conj(deviations)), skip, axes, float(ddof), keep)
    return astype(sqrt(variance) if name == "nanstd" else variance, dt.real_of(dtype), copy=False)


def nanvar(
    x: Array,
    /,
    *,
    axis: Axes = None,
    dtype: DType | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The variance of the `n` elements that are not NaN; NaN unless ``n - ddof`` is positive."""
    return _spread("nanvar", x, axis, dtype, ddof, keepdims)


def nanstd(
    x: Array,
    /,
    *,
    axis: Axes = None,
    dtype: DType | None = None,
    ddof: float = 0,
    keepdims: bool = False,
) -> Array:
    """The standard deviation of the elements that are not NaN: the square root of `nanvar`."""
    return _spread("nanstd", x, axis, dtype, ddof, keepdims)
