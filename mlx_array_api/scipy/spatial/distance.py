"""`scipy.spatial.distance`: the distances between all pairs of points, in the common metrics."""

from __future__ import annotations

from functools import partial
from math import isqrt
from typing import Any

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.shapes import Shape
from ..._numpy.routines._common import gather, known
from .._arguments import as_dtype, operand, operands, write
from .._blocks import fuses, in_blocks
from .._delegation import Unsupported, computed, rest_from_scipy
from ._metrics import metric_of

__all__ = ["cdist", "pdist", "squareform"]

#: `pdist` computes rectangles, whose corners are wasted: so many, if they have this many pairs.
_BANDS, _LEAST_BAND = 8, 2**18


def _points(name: str, *given: Any) -> list[Array]:
    found = operands(*given)
    for x in found:
        if x.ndim != 2:
            raise ValueError(f"{name}: A 2-dimensional array must be passed, not shape {x.shape}")
        if x.shape[1] != found[0].shape[1]:
            raise ValueError(f"{name}: XA and XB must have the same number of columns")
    if any([x.dtype.kind == "c" or not x.size for x in found]):
        raise Unsupported("complex or empty arrays")
    return [x.astype(dt.float64, copy=False) for x in found]


def _check_out(name: str, out: Any, shape: Shape) -> None:
    if out is not None:
        if out.shape != shape:
            raise ValueError(f"{name}: Output array has incorrect shape: {out.shape}, not {shape}")
        if not out.flags.c_contiguous or as_dtype(out.dtype) is not dt.float64:
            raise ValueError(f"{name}: Output array must be C-contiguous, and of float64")


@computed("spatial.distance")
def cdist(XA: Any, XB: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """The distance from each row of `XA` to each of `XB`, in float64."""
    points = _points("cdist", XA, XB)
    _check_out("cdist", out, (len(points[0]), len(points[1])))
    measure = metric_of("cdist", metric, points, kwargs)
    result = measure.between(*map(measure.by_feature, points))
    return result if out is None else write(result, out)


def _above_diagonal(x: Array) -> Array:
    """Those elements of a matrix that is no taller than wide, row by row."""
    height, width = x.shape
    flat, count = x.reshape(-1), height * (2 * width - height - 1) // 2

    span = max(width - height, 1)  # no row is shorter, so at most one ends within a span

    def part(start: int, stop: int) -> Array:
        """Only the first place of each span takes a root to find its row."""
        first = xp.arange(start, stop, span, dtype=dt.float64, device=x.device)
        row = xp.floor((2 * width - 1 - xp.sqrt((2.0 * width - 1) ** 2 - 8 * first)) / 2)
        place = (first + (row + 1) * (row + 2) / 2).astype(dt.int64)
        if span == 1:
            return gather(flat, place)
        row = row.astype(dt.int64)[:, None]
        place = place[:, None] + xp.arange(span, device=x.device)
        place = xp.where(
            place < (row + 1) * width, place, xp.minimum(place + (row + 2), x.size - 1)
        )
        return gather(flat, place).reshape(-1)[: stop - start]

    return in_blocks(part, (count,), 0 if fuses(x) else 2, x)


@partial(replayed, size_of=lambda points, *_: len(points) ** 2 // 2)
def _condensed(points: Array, metric: Any, options: list[tuple[str, Any]]) -> Array:
    measure, count = metric_of("pdist", metric, [points], dict(options)), len(points)
    a = measure.by_feature(points)
    result, done = xp.empty(count * (count - 1) // 2, dtype=dt.float64, device=a.device), 0
    rows = max(-(-count // _BANDS), _LEAST_BAND // count, 1)
    for start in range(0, count - 1, rows):
        part = _above_diagonal(measure.between(a[:, start : start + rows], a[:, start:]))
        result[done : done + part.size], done = part, done + part.size
    return result


@computed("spatial.distance")
def pdist(X: Any, metric: Any = "euclidean", *, out: Any = None, **kwargs: Any) -> Array:
    """The distance from each row to each later one, as a vector of float64."""
    (points,) = _points("pdist", X)
    _check_out("pdist", out, (len(points) * (len(points) - 1) // 2,))
    result = _condensed(points, metric, list(kwargs.items()))
    return result if out is None else write(result, out)


def _square(x: Array) -> Array:
    count = (1 + isqrt(1 + 8 * x.size)) // 2
    if count * (count - 1) != 2 * x.size:
        raise ValueError(f"squareform: Incompatible vector size {x.size}; it must be n choose 2")
    if not x.size:
        return xp.zeros((1, 1), dtype=x.dtype, device=x.device)
    j = xp.arange(count, device=x.device)
    before = j * (2 * count - j - 3) // 2 - 1  # the pair (i, j) is at before[i] + j, for i < j

    def rows(start: int, stop: int) -> Array:
        i = j[start:stop, None]
        place = xp.where(i < j, before[start:stop, None] + j, xp.where(i > j, before + i, 0))
        return xp.where(i == j, x.dtype.type(0), gather(x, place))

    return in_blocks(rows, (count, count), 0 if fuses(x) else 2, x)


@computed("spatial.distance")
def squareform(X: Any, force: str = "no", checks: bool = True) -> Array:
    """The symmetric matrix of a vector of `pdist`, or the other way round."""
    x = operand(X)
    if x.ndim != {"tomatrix": 1, "tovector": 2}.get(force.lower(), x.ndim):
        raise ValueError(f"squareform: Forcing {force!r}, but X has {x.ndim} dimensions")
    if x.ndim == 1:
        return _square(x)
    if x.ndim != 2:
        raise ValueError(f"squareform: X must be one or two dimensional, not of shape {x.shape}")
    if x.shape[0] != x.shape[1]:
        raise ValueError(f"squareform: The matrix argument must be square, not {x.shape}")
    if checks and known(xp.any(x != x.T)):
        raise ValueError("squareform: Distance matrix 'X' must be symmetric")
    if checks and known(xp.any(xp.diagonal(x) != 0)):
        raise ValueError("squareform: Distance matrix 'X' diagonal must be zero")
    return _above_diagonal(x)


__getattr__ = rest_from_scipy(__name__)
