"""Reductions that skip NaN, under NumPy's names. xarray and Cubed look for them.

Each also skips the elements where the mask `where` is false.
"""

from __future__ import annotations

from math import inf, nan
from typing import Any

from .._array.array import Array, wrap
from .._array.operands import node_of, to_node
from .._array.output import deliver, wide_enough
from .._base import dtypes as dt
from .._base.dtypes import DType
from .._base.shapes import Axes
from . import searching, statistics
from .data_types import astype
from .elementwise import conj, isnan, maximum, minimum, real, sqrt
from .utility import all


def _arguments(name: str, x: Any, axis: Axes) -> tuple[Array, tuple[int, ...]]:
    node, axes = statistics.reduction_arguments(name, x, axis)
    return wrap(node), axes


def _skipped(name: str, x: Array, where: Any) -> Array:
    if where is True:
        return isnan(x)
    return isnan(x) | ~wrap(statistics.mask_of(name, where, node_of(name, x)))


def _like(name: str, value: Any, x: Array) -> Array:
    return wrap(to_node(name, value, x.dtype, x.device))


def filled(name: str, x: Array, value: Any, where: Any = True) -> Array:
    """`x` with a value in place of the elements to skip."""
    if x.dtype.kind not in "fc" and where is True:
        return x
    return searching.where(_skipped(name, x, where), _like(name, value, x), x)


def _total(
    name: str, x: Any, axis: Axes, dtype: Any, out: Any, keep: bool, initial: Any, where: Any
) -> Array:
    x, axes = _arguments(name, x, axis)
    reduce, neutral = (statistics.sum, 0) if name == "nansum" else (statistics.prod, 1)
    dtype = statistics.accumulator(name, x.dtype, dtype, out)
    result = reduce(filled(name, x, neutral), axes, dtype, None, keep, initial, where)
    return deliver(name, result, out, "unsafe")


def nansum(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """Like `sum`, with NaN counted as zero."""
    return _total("nansum", x, axis, dtype, out, keepdims, initial, where)


def nanprod(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """Like `prod`, with NaN counted as one."""
    return _total("nanprod", x, axis, dtype, out, keepdims, initial, where)


def _extreme(name: str, x: Any, axis: Axes, keepdims: bool, initial: Any, where: Any) -> Array:
    x, axes = _arguments(name, x, axis)
    greatest, empty = name == "nanmax", 0 in [x.shape[axis] for axis in axes]
    reduce = statistics.max if greatest else statistics.min
    if initial is not None:
        first = _like(name, initial, x)
        if empty:
            return statistics.sum(x, axis=axes, dtype=x.dtype, keepdims=keepdims) + first
        result = reduce(filled(name, x, first, where), axis=axes, keepdims=keepdims)
        return (maximum if greatest else minimum)(result, first)
    if where is not True:
        raise ValueError(f"{name}: to use a where mask one has to specify 'initial'")
    if empty:
        raise ValueError(
            f"{name}: zero-size array to reduction operation which has no identity "
            f"(shape {x.shape})"
        )
    result = reduce(filled(name, x, -inf if greatest else inf), axis=axes, keepdims=keepdims)
    if x.dtype.kind not in "fc":
        return result
    missing = all(isnan(x), axis=axes, keepdims=keepdims)
    statistics.warn_where(statistics.ALL_NAN, x, lambda: missing)
    return searching.either(missing, nan, result)


def nanmax(
    x: Array,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The greatest element that is not NaN, over the axes; NaN where there is none."""
    return deliver("nanmax", _extreme("nanmax", x, axis, keepdims, initial, where), out, "unsafe")


def nanmin(
    x: Array,
    /,
    axis: Axes = None,
    out: Any = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The least element that is not NaN, over the axes; NaN where there is none."""
    return deliver("nanmin", _extreme("nanmin", x, axis, keepdims, initial, where), out, "unsafe")


def _widened(name: str, x: Array, dtype: DType | None, out: Any) -> tuple[Array, DType]:
    """`x` in the dtype that the arithmetic is done in, and the dtype of its mean."""
    if dtype is None:
        dtype = wide_enough(name, dt.floating(x.dtype), out)
    result = dt.as_dtype(name, dtype)
    if result.kind not in "fc":
        raise TypeError(f"{name}: dtype must be a floating-point type, not {result}")
    return astype(x, dt.widened(dt.promote(x.dtype, result)), copy=False), result


def _warn_of_slices(message: str, skip: Array, axes: Any, most: float = 0) -> None:
    if not statistics.warn_if_few(message, skip, axes, most):
        statistics.warn_where(message, skip, lambda: (~skip).sum(axes) <= most)


def _average(terms: Array, skip: Array, axes: tuple[int, ...], ddof: float, keep: bool) -> Array:
    count = astype(statistics.sum(~skip, axis=axes, keepdims=keep), dt.real_of(terms.dtype))
    total = statistics.sum(searching.where(skip, 0, terms), axis=axes, keepdims=keep)
    return total / searching.where(count > ddof, count - ddof, nan)


def nanmean(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    out: Any = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The mean of the elements that are not NaN, over the axes; NaN where there are none."""
    x, axes = _arguments("nanmean", x, axis)
    x, dtype = _widened("nanmean", x, dtype, out)
    skip = _skipped("nanmean", x, where)
    _warn_of_slices(statistics.EMPTY_MEAN, skip, axes)
    mean = _average(x, skip, axes, 0, keepdims)
    return deliver("nanmean", astype(mean, dtype, copy=False), out)


def _spread(
    name: str,
    x: Any,
    axis: Axes,
    dtype: Any,
    out: Any,
    ddof: float,
    keep: bool,
    where: Any,
    mean: Any,
) -> Array:
    x, axes = _arguments(name, x, axis)
    statistics.check_holds_mean(name, x.dtype, dtype)
    x, wide = _widened(name, x, dtype, out)
    dtype = dt.real_of(wide) if dtype is None else wide
    skip = _skipped(name, x, where)
    _warn_of_slices(statistics.NO_FREEDOM, skip, axes, float(ddof))
    # A skipped NaN must not reach the product, or it would spoil the derivative of the mean.
    center = _average(x, skip, axes, 0, True) if mean is None else _like(name, mean, x)
    deviations = searching.where(skip, 0, x - center)
    variance = _average(real(deviations * conj(deviations)), skip, axes, float(ddof), keep)
    return astype(sqrt(variance) if name == "nanstd" else variance, dtype, copy=False)


def nanvar(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """The variance of the `n` elements that are not NaN; NaN unless ``n - ddof`` is positive."""
    ddof = statistics.freedom_taken("nanvar", ddof, correction)
    return deliver(
        "nanvar", _spread("nanvar", x, axis, dtype, out, ddof, keepdims, where, mean), out
    )


def nanstd(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DType | None = None,
    out: Any = None,
    ddof: float = 0,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Any = None,
    correction: float | None = None,
) -> Array:
    """The standard deviation of the elements that are not NaN: the square root of `nanvar`."""
    ddof = statistics.freedom_taken("nanstd", ddof, correction)
    return deliver(
        "nanstd", _spread("nanstd", x, axis, dtype, out, ddof, keepdims, where, mean), out
    )
