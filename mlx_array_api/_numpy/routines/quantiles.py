"""Medians and quantiles, which are read off a sort. NaN sorts last."""

from __future__ import annotations

from math import nan, prod
from typing import Any

import numpy as np

from ..._api import elementwise
from ..._api.creation import asarray, full
from ..._api.elementwise import isnan
from ..._api.indexing import take_along_axis
from ..._api.manipulation import broadcast_to, moveaxis
from ..._api.searching import where
from ..._api.sorting import argsort, sort
from ..._api.statistics import ALL_NAN, EMPTY_MEAN, warn_if_few, warn_where
from ..._array.array import Array
from ..._array.output import deliver, wide_enough
from ..._base import dtypes as dt
from ..._base.shapes import Axes, Shape, as_axes, reduced
from ..._graph.arithmetic import promote_all
from ._common import (
    array,
    as_type,
    beside,
    gather,
    inexact,
    is_traced,
    joined_by,
    known,
    or_number,
    representatives,
    routine,
)
from .moments import fitted_weights
from .ordering import with_ranks

#: Hyndman and Fan's alpha and beta, for the methods that interpolate.
_PLOTTING_POSITIONS = {
    "interpolated_inverted_cdf": (0, 1),
    "hazen": (0.5, 0.5),
    "weibull": (0, 0),
    "median_unbiased": (1 / 3, 1 / 3),
    "normal_unbiased": (3 / 8, 3 / 8),
}
_PICKING = ("inverted_cdf", "closest_observation", "lower", "higher", "nearest")
_METHODS = ("linear", "midpoint", "averaged_inverted_cdf", *_PLOTTING_POSITIONS, *_PICKING)


def _samples(x: Array, axes: tuple[int, ...]) -> Array:
    """The reduced axes as one, which comes last."""
    merged = moveaxis(x, axes, tuple(range(-len(axes), 0)))
    return merged.reshape(*reduced(x.shape, axes, False), prod(x.shape[a] for a in axes))


def _ordered(samples: Array, positions: Any, skip_nan: bool) -> Array:
    """Sorted at least on both sides of some positions, and at the end, where any NaN lies."""
    if skip_nan or isinstance(positions, Array):
        return sort(samples)
    last, below = samples.shape[-1] - 1, np.floor(positions).astype(np.int64)
    ranks = {*np.clip([below, below + 1], 0, last).ravel().tolist(), last}
    return with_ranks(samples, samples.ndim - 1, sorted(ranks))


def _count(samples: Array, skip_nan: bool) -> Any:
    """How many of each sample count: a number, or an array whose last axis has length one."""
    if skip_nan and samples.dtype.kind in "fc":
        return (~isnan(samples)).sum(-1, keepdims=True)
    return samples.shape[-1]


def _pick(ordered: Array, index: Any) -> Array:
    if isinstance(index, Array) and index.ndim == ordered.ndim:
        return take_along_axis(ordered, as_type(index, dt.int64))
    return gather(ordered, asarray(index, dtype=dt.int64, device=ordered.device), ordered.ndim - 1)


def _spoiled(result: Array, ordered: Array) -> Array:
    """NaN for each sample that has one."""
    last = ordered[..., -1:]
    return where(isnan(last), last, result) if last.dtype.kind in "fc" else result


def _warn_of_slices(name: str, x: Array, axes: tuple[int, ...]) -> None:
    if not x.size:
        warn_if_few(EMPTY_MEAN, x, axes)
    elif name.startswith("nan"):
        warn_where(ALL_NAN, x, lambda: isnan(x).all(axes))


def _median(name: str, a: Any, axis: Axes, out: Any, keepdims: bool) -> Array:
    x = array(a)
    axes = as_axes(name, axis, x.ndim)
    shape, dtype = reduced(x.shape, axes, keepdims), wide_enough(name, dt.floating(x.dtype), out)
    _warn_of_slices(name, x, axes)
    if not x.size:
        return deliver(name, or_number(full(shape, nan, dtype=dtype, device=x.device)), out)
    samples = _samples(x, axes)
    ordered = _ordered(samples, np.array([(samples.shape[-1] - 1) / 2]), name == "nanmedian")
    count = _count(ordered, name == "nanmedian")
    if isinstance(count, int):
        middle = inexact(ordered[..., (count - 1) // 2 : count // 2 + 1])
        result = _spoiled(middle if count % 2 else (middle[..., :1] + middle[..., 1:]) / 2, ordered)
    else:
        low, high = (inexact(_pick(ordered, index // 2)) for index in (count - 1, count))
        result = where(count % 2 == 1, low, (low + high) / 2)
    return deliver(name, or_number(as_type(result, dtype).reshape(shape)), out)


@routine
def median(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The middle element over the axes, or the mean of the middle two; NaN if there is one."""
    return _median("median", a, axis, out, keepdims)


@routine
def nanmedian(
    a: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    keepdims: bool = False,
) -> Array:
    """The median of the elements that are not NaN; NaN where there are none."""
    return _median("nanmedian", a, axis, out, keepdims)


def _position(q: Any, n: Any, method: str) -> Any:
    """Where the quantiles lie among `n` sorted elements, perhaps between two or beyond the ends.

    This is arithmetic on arguments, which is done at once unless one of them is our array.
    """
    ops: Any = elementwise if isinstance(q, Array) else np
    if method in _PLOTTING_POSITIONS:
        alpha, beta = _PLOTTING_POSITIONS[method]
        return n * q + (alpha + q * (1 - alpha - beta)) - 1
    if method == "inverted_cdf":
        return ops.ceil(n * q - 1)
    if method == "averaged_inverted_cdf":
        return (ops.ceil(n * q - 1) + ops.floor(n * q - 1) + 1) / 2
    if method == "closest_observation":
        return ops.round(n * q) - 1
    position = (n - 1) * q
    if method == "midpoint":
        return (ops.floor(position) + ops.ceil(position)) / 2
    rounding = {"lower": ops.floor, "higher": ops.ceil, "nearest": ops.round}.get(method)
    return rounding(position) if rounding else position


def _unweighted(samples: Array, q: Any, method: str, skip_nan: bool, dtype: dt.DType) -> Array:
    count = _count(samples, skip_nan)
    if isinstance(count, Array):
        q, count = asarray(q, device=samples.device), count.clip(1)
    position = _position(q, count, method)
    ordered = _ordered(samples, position, skip_nan)
    if method != "linear":  # which stays in range, and has a derivative in q up to its ends
        position = position.clip(0, count - 1)
    if method in _PICKING:
        result = _pick(ordered, position)
    else:
        below = position // 1
        if isinstance(q, Array) and is_traced(q):  # the last element ends the last interval
            below = where((below == count - 1) & (below > 0), below - 1, below)
        low = as_type(_pick(ordered, below), dt.widened(dtype))
        high = as_type(_pick(ordered, (below + 1).clip(0, count - 1)), low.dtype)
        share = asarray(position - below, dtype=low.dtype, device=low.device)
        # From the nearer end, so that the result is exact there and rises with q.
        result = where(share < 0.5, low + (high - low) * share, high - (high - low) * (1 - share))
        result = as_type(result, dtype)
    return result if skip_nan else _spoiled(result, ordered)


def _weighted(samples: Array, weights: Array, q: Any, skip_nan: bool) -> Array:
    if known((weights < 0).any()):
        raise ValueError("quantile: Weights must be non-negative")
    if skip_nan:
        weights = where(isnan(samples), 0, weights)
    order = argsort(samples)
    ordered = take_along_axis(samples, order)
    totals = take_along_axis(weights, order).cumsum(-1, dt.float64)
    total = totals[..., -1:]
    if known((~(elementwise.isfinite(total) & (total > 0)) & ~isnan(ordered[..., :1])).any()):
        raise ValueError("quantile: Weights included NaN, inf or were all zero")
    shares = (totals / total)[..., None, :]
    index = ((shares < beside(q, totals)[:, None]) | (shares == 0)).sum(-1)
    result = take_along_axis(ordered, index.clip(0, samples.shape[-1] - 1))
    return result if skip_nan else _spoiled(result, ordered)


def _fractions(name: str, q: Any) -> tuple[Any, Shape]:
    """`q` as a vector of doubles from 0 to 1, which is ours only if `q` was, and its shape."""
    top = 100 if name.endswith("percentile") else 1
    q = as_type(q, dt.float64) if isinstance(q, Array) else np.asarray(q, np.float64)
    wrong = (~((q >= 0) & (q <= top))).any()
    if known(wrong) if isinstance(q, Array) else wrong:
        what = "Percentiles" if top == 100 else "Quantiles"
        raise ValueError(f"{name}: {what} must be in the range [0, {top}]")
    return q.reshape(-1) / top, q.shape


def _interpolated_dtype(x: Array, q: Any) -> dt.DType:
    """An array of floats as `q` takes part in promotion. Python's numbers do not."""
    dtype = dt.floating(x.dtype)
    if isinstance(q, Array | np.ndarray | np.generic) and q.dtype.kind == "f":
        return promote_all([dtype, dt.BY_NAME.get(q.dtype.name, dt.float64)], ())
    return dtype


def _is_whole(q: Any) -> bool:
    return (q if isinstance(q, Array) else np.asarray(q)).dtype.kind in "biu"


def _quantile(
    name: str, a: Any, q: Any, axis: Axes, out: Any, method: str, keepdims: bool, weights: Any
) -> Array:
    x, skip_nan = joined_by(beside(a, *representatives([q])), q), name.startswith("nan")
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: a must be an array of real numbers, not {x.dtype}")
    if method not in _METHODS:
        raise ValueError(f"{name}: {method!r} is not a valid method; use one of {_METHODS}")
    dtype = dt.floating(x.dtype) if method in _PICKING else _interpolated_dtype(x, q)
    if method == "linear" and name.endswith("quantile") and _is_whole(q) and weights is None:
        method = "lower"  # the ends, as they are: even if infinite, or integers
    q, q_shape = _fractions(name, q)
    axes = as_axes(name, axis, x.ndim)
    shape, samples = (*q_shape, *reduced(x.shape, axes, keepdims)), _samples(x, axes)
    if weights is not None and method != "inverted_cdf":
        raise ValueError(f"{name}: Only method 'inverted_cdf' supports weights, not {method!r}")
    _warn_of_slices(name, x, axes)
    if not x.size:
        return deliver(name, or_number(full(shape, nan, dtype=dtype, device=x.device)), out)
    if weights is None:
        result = _unweighted(samples, q, method, skip_nan, dtype)
    else:
        weights = fitted_weights(name, weights, x, None if axis is None else axes)
        result = _weighted(samples, _samples(broadcast_to(weights, x.shape), axes), q, skip_nan)
    return deliver(
        name, or_number(moveaxis(result, -1, 0).reshape(shape).copy()), out, broadcasts=not shape
    )


@routine
def quantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """The values below which the fractions `q` of the elements lie, over the axes.

    The axes of `q` come first in the result. `method` is any of NumPy's thirteen, and
    "inverted_cdf" takes `weights`. Floats keep their precision, unless `q` is an array of a
    greater one.
    """
    return _quantile("quantile", a, q, axis, out, method, keepdims, weights)


@routine
def percentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """Like `quantile`, with `q` from 0 to 100."""
    return _quantile("percentile", a, q, axis, out, method, keepdims, weights)


@routine
def nanquantile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """Like `quantile`, of the elements that are not NaN; NaN where there are none."""
    return _quantile("nanquantile", a, q, axis, out, method, keepdims, weights)


@routine
def nanpercentile(
    a: Any,
    q: Any,
    axis: Axes = None,
    out: Any = None,
    overwrite_input: bool = False,
    method: str = "linear",
    keepdims: bool = False,
    *,
    weights: Any = None,
) -> Array:
    """Like `nanquantile`, with `q` from 0 to 100."""
    return _quantile("nanpercentile", a, q, axis, out, method, keepdims, weights)
