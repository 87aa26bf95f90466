"""Weighted means, ranges and covariances."""

from __future__ import annotations

from typing import Any

from ..._api.creation import full
from ..._api.elementwise import conj, sqrt
from ..._api.manipulation import concat, expand_dims, moveaxis
from ..._api.statistics import NO_FREEDOM, warn_if_few
from ..._array.array import Array
from ..._array.output import deliver, wide_enough
from ..._base import dtypes as dt
from ..._base.shapes import Axes, as_axes
from ..._transforms.composed import corrected
from ..._transforms.matrices import power_of_two
from ._common import array, arrays, as_type, beside, common_type, inexact, known, or_number, routine
from .joining import with_rank
from .products import diagonal


def fitted_weights(name: str, weights: Any, x: Array, axes: tuple[int, ...] | None) -> Array:
    """Weights for all of `x`, or for the axes alone, in a shape that broadcasts with `x`."""
    w = beside(weights, x)
    if w.shape == x.shape:
        return w
    if axes is None:
        raise TypeError(f"{name}: Axis must be specified when shapes of a and weights differ")
    if w.shape != tuple(x.shape[axis] for axis in axes):
        raise ValueError(
            f"{name}: Shape of weights must be consistent with shape of a along specified axis, "
            f"but {w.shape} does not fit axes {axes} of {x.shape}"
        )
    w = expand_dims(w, tuple(range(w.ndim, x.ndim)))
    return moveaxis(w, tuple(range(len(axes))), axes)


@routine
def average(
    a: Any,
    axis: Axes = None,
    weights: Any = None,
    returned: bool = False,
    *,
    keepdims: bool = False,
) -> Any:
    """The weighted mean over the axes, and the sum of the weights too if `returned`.

    The weights are evaluated, since it is a ZeroDivisionError if they add up to zero.
    """
    x = array(a) if weights is None else arrays(a, weights)[0]
    axes = as_axes("average", axis, x.ndim)
    total: Any
    if weights is None:
        mean = x.mean(axes, keepdims=keepdims)
        total = x.size / max(mean.size, 1)
    else:
        w = fitted_weights("average", weights, x, None if axis is None else axes)
        dtype = dt.promote(dt.floating(x.dtype), w.dtype)
        w = as_type(w, dt.widened(dtype))
        total = w.sum(axes, keepdims=keepdims)
        if known((total == 0).any()):
            raise ZeroDivisionError("average: Weights sum to zero, can't be normalized")
        mean = as_type((x * w).sum(axes, keepdims=keepdims) / total, dtype)
    if not returned:
        return mean
    return mean, or_number(full(mean.shape, total, dtype=mean.dtype, device=mean.device))


@routine
def ptp(a: Any, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element less the least, over the axes."""
    x = array(a)
    most = as_type(x.max(axis, keepdims=keepdims), wide_enough("ptp", x.dtype, out))
    return deliver("ptp", most - x.min(axis, keepdims=keepdims), out)


def _observation_weights(what: str, weights: Any, data: Array) -> Array:
    w = beside(weights, data)
    if w.shape != data.shape[1:]:
        raise RuntimeError(f"cov: {what} must have shape {data.shape[1:]}, not {w.shape}")
    if what == "fweights" and w.dtype.kind == "f" and known((w != w.round()).any()):
        raise TypeError("cov: fweights must be integer")
    if known((w < 0).any()):
        raise ValueError(f"cov: {what} cannot be negative")
    if what == "aweights" and w.size and not dt.is_double(data.dtype):
        w = inexact(w)
        w = w / power_of_two(w.max())  # only their ratios matter, and must stay in range
    return as_type(w, dt.real_of(data.dtype))


def _variables(m: Any, y: Any, rowvar: bool, dtype: dt.DTypeLike) -> tuple[Array, dt.DType]:
    """A row for each variable, in the dtype to work in; and the dtype that was given or asked."""
    given = arrays(m) if y is None else arrays(m, y)
    if any(x.ndim > 2 for x in given):
        raise ValueError(f"cov: more than 2 dimensions in shapes {[x.shape for x in given]}")
    dtype = dt.floating(common_type(*given)) if dtype is None else dt.as_dtype("cov", dtype)
    rows = [with_rank(x if rowvar else x.T, 2) for x in given]
    if not rowvar and y is not None and given[1].shape[:-1] == (1,):
        rows[1] = given[1]  # NumPy takes a single row of y for one variable
    return concat([as_type(x, dt.widened(dtype)) for x in rows]), dtype


def _centred(data: Array, weights: Array | None = None) -> Array:
    # NumPy works in doubles. In singles a second round removes the rounding error of the mean.
    for _ in range(1 if dt.is_double(data.dtype) else 2):
        data = data - average(data, 1, weights, keepdims=True)
    return data


def _mean_products(data: Array, weighted: Array, freedom: Any) -> Array:
    if not dt.is_double(data.dtype):  # a sum may overflow where the mean does not
        unit = (
            2 * power_of_two(freedom)
            if isinstance(freedom, Array)
            else 2 ** data.shape[1].bit_length()
        )
        weighted, freedom = weighted / unit, freedom / unit
    return data @ (conj(weighted) if weighted.dtype.kind == "c" else weighted).T / freedom


@routine
def cov(
    m: Any,
    y: Any = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Any = None,
    aweights: Any = None,
    *,
    dtype: dt.DTypeLike = None,
) -> Array:
    """The covariance matrix of the rows of `m` and `y`, or of their columns unless `rowvar`.

    `fweights` count repeated observations, and `aweights` say how much each one matters. Singles
    keep their precision, and halves give singles, since squares soon leave their range.
    """
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be integer, not {ddof}")
    data, asked = _variables(m, y, rowvar, dtype)
    ddof = int(not bias) if ddof is None else ddof
    if fweights is None and aweights is None:
        data = _centred(data)
        warn_if_few(NO_FREEDOM, data, [1], ddof)
        result = _mean_products(data, data, max(data.shape[1] - ddof, 0))
    else:
        f: Any = 1 if fweights is None else _observation_weights("fweights", fweights, data)
        a: Any = 1 if aweights is None else _observation_weights("aweights", aweights, data)
        w = f * a
        data, total = _centred(data, w), w.sum()
        result = _mean_products(data, data * w, (total - ddof * (w * a).sum() / total).clip(0))
    return (result if dtype is None else as_type(result, asked)).squeeze()


def _within_one(c: Array) -> Array:
    """Rounding errors clipped off. Perfect correlation is a smooth extreme, with a curvature."""
    if c.dtype.kind == "c":
        return _within_one(c.real) + 1j * _within_one(c.imag)
    return corrected(c, c.clip(-1, 1))


@routine
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: dt.DTypeLike = None) -> Array:
    """Pearson's correlation coefficients of the rows, or of the columns unless `rowvar`."""
    data, dtype = _variables(x, y, rowvar, dtype)
    data = _centred(data)
    if data.size and not dt.is_double(data.dtype):  # which keeps the squares in range
        data = data / power_of_two(abs(data).max(1, keepdims=True))
    c = _mean_products(data, data, max(data.shape[1] - 1, 0))
    if len(c) == 1:
        return as_type(c / c, dtype)[0, 0]
    spread = sqrt(diagonal(c).real)
    return as_type(_within_one(c / spread[:, None] / spread), dtype)
