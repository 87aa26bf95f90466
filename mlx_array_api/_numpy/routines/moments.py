"""Weighted means, ranges and covariances."""

from __future__ import annotations

from typing import Any

from ..._api.creation import full
from ..._api.elementwise import conj, sqrt
from ..._api.manipulation import concat, expand_dims, moveaxis
from ..._array.array import Array
from ..._array.output import deliver
from ..._base import dtypes as dt
from ..._base.shapes import Axes, as_axes
from ._common import array, arrays, as_type, beside, common_type, known, routine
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
        raise ValueError(f"{name}: weights of shape {w.shape} do not fit axes {axes} of {x.shape}")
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
    return mean, full(mean.shape, total, dtype=mean.dtype, device=mean.device)


@routine
def ptp(a: Any, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
    """The greatest element less the least, over the axes."""
    x = array(a)
    return deliver("ptp", x.max(axis, keepdims=keepdims) - x.min(axis, keepdims=keepdims), out)


def _observation_weights(what: str, weights: Any, data: Array) -> Array:
    w = beside(weights, data)
    if w.shape != data.shape[1:]:
        raise RuntimeError(f"cov: {what} must have shape {data.shape[1:]}, not {w.shape}")
    if what == "fweights" and w.dtype.kind == "f" and known((w != w.round()).any()):
        raise TypeError("cov: fweights must be integer")
    if known((w < 0).any()):
        raise ValueError(f"cov: {what} cannot be negative")
    return as_type(w, dt.real_of(data.dtype))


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

    `fweights` count repeated observations, and `aweights` say how much each one matters. Floats
    keep their precision.
    """
    given = arrays(m) if y is None else arrays(m, y)
    if ddof is not None and ddof != int(ddof):
        raise ValueError(f"cov: ddof must be integer, not {ddof}")
    if any(x.ndim > 2 for x in given):
        raise ValueError(f"cov: more than 2 dimensions in shapes {[x.shape for x in given]}")
    dtype = dt.floating(common_type(*given)) if dtype is None else dt.as_dtype("cov", dtype)
    rows = [with_rank(x if rowvar else x.T, 2) for x in given]
    if not rowvar and y is not None and given[1].shape[:-1] == (1,):
        rows[1] = given[1]  # NumPy takes a single row of y for one variable
    data = concat([as_type(x, dt.widened(dtype)) for x in rows])
    ddof = int(not bias) if ddof is None else ddof
    freedom: Any
    if fweights is None and aweights is None:
        weighted = data = data - data.mean(1, keepdims=True)
        freedom = max(data.shape[1] - ddof, 0)
    else:
        f: Any = 1 if fweights is None else _observation_weights("fweights", fweights, data)
        a: Any = 1 if aweights is None else _observation_weights("aweights", aweights, data)
        w = f * a
        mean, total = average(data, 1, w, True, keepdims=True)
        data = data - mean
        weighted, total = data * w, w.sum()
        freedom = (total - ddof * (w * a).sum() / total).clip(0)
    if weighted.dtype.kind == "c":
        weighted = conj(weighted)
    return as_type(data @ weighted.T / freedom, dtype).squeeze()


@routine
def corrcoef(x: Any, y: Any = None, rowvar: bool = True, *, dtype: dt.DTypeLike = None) -> Array:
    """Pearson's correlation coefficients of the rows, or of the columns unless `rowvar`."""
    c = cov(x, y, rowvar, dtype=dtype)
    if not c.ndim:
        return c / c
    spread = sqrt(diagonal(c).real)
    c = c / spread[:, None] / spread
    if c.dtype.kind == "c":
        return c.real.clip(-1, 1) + 1j * c.imag.clip(-1, 1)
    return c.clip(-1, 1)
