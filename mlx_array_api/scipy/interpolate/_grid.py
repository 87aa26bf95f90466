"""Linear and nearest-neighbour interpolation on a rectilinear grid."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather, known, lined_up
from .._arguments import operand, operands
from .._blocks import fuses, in_blocks
from .._delegation import Unsupported, call, computed, original
from ._piecewise import interval_of

_NAME = "RegularGridInterpolator"
_OURS = ("linear", "nearest")
_SCIPYS = (
    "slinear",
    "cubic",
    "quintic",
    "pchip",
    "slinear_legacy",
    "cubic_legacy",
    "quintic_legacy",
)


def _check_method(method: str) -> None:
    if method not in (*_OURS, *_SCIPYS):
        raise ValueError(f"{_NAME}: Method '{method}' is not defined")


def _coordinates(xi: Any, rank: int, beside: Array) -> Array:
    """Points with their coordinates along the last axis."""
    if isinstance(xi, tuple) and len(xi) == 1:
        xi = xi[0]
    if isinstance(xi, tuple):
        xi = xp.stack(xp.broadcast_arrays(*[operand(x, beside) for x in xi]), axis=-1)
    else:
        xi = operand(xi, beside)
        xi = xi.reshape(-1, rank) if xi.ndim == 1 else xi
    if xi.shape[-1:] != (rank,) and (xi.ndim or rank != 1):
        raise ValueError(
            f"{_NAME}: The requested sample points xi have dimension {xi.shape[-1]}, but this "
            f"RegularGridInterpolator has dimension {rank}"
        )
    return xi.astype(dt.float64, copy=False)


def _mixed(flat: Array, start: Array, steps: list[tuple[int, Array]]) -> Array:
    """The weighted corners of the cells that begin at `start`."""
    if not steps:
        return gather(flat, start)
    (stride, t), *later = steps
    return _mixed(flat, start, later) * (1 - t) + _mixed(flat, start + stride, later) * t


class RegularGridInterpolator:
    """A function from its `values` on a grid, which has ascending or descending `points` per axis.

    The methods "linear" and "nearest" are computed here, and the splines by SciPy. A point outside
    is an error or, without `bounds_error`, has the `fill_value`; None extrapolates.
    """

    grid: tuple[Any, ...]
    values: Any

    def __init__(
        self,
        points: Any,
        values: Any,
        method: str = "linear",
        bounds_error: bool = True,
        fill_value: Any = np.nan,
        *,
        solver: Any = None,
        solver_args: Any = None,
    ) -> None:
        _check_method(method)
        self.method, self.bounds_error, self.fill_value = method, bounds_error, fill_value
        self._theirs, self._is_ours = None, True
        if method in _SCIPYS or solver is not None or solver_args:
            given = points, values, method, bounds_error, fill_value
            options = {"solver": solver, "solver_args": solver_args}
            self._theirs = self._through_scipy(
                original(f"scipy.interpolate.{_NAME}"), *given, **options
            )
        try:
            self._set_grid(*operands(values, *points))
        except Unsupported:
            if self._theirs is None:
                given = points, values, method, bounds_error, fill_value
                self._theirs = self._through_scipy(original(f"scipy.interpolate.{_NAME}"), *given)
            self.grid, self.values, self._is_ours = tuple(points), values, False

    def _set_grid(self, values: Array, *lines: Array) -> None:
        if len(lines) > values.ndim:
            raise ValueError(
                f"{_NAME}: There are {len(lines)} point arrays, but values has "
                f"{values.ndim} dimensions"
            )
        grid = []
        for axis, line in enumerate(lines):
            if line.ndim != 1:
                raise ValueError(f"{_NAME}: The points in dimension {axis} must be 1-dimensional")
            if line.size != values.shape[axis]:
                raise ValueError(
                    f"{_NAME}: There are {line.size} points and {values.shape[axis]} values in "
                    f"dimension {axis}"
                )
            if known(~xp.all(line[1:] > line[:-1])):
                if not xp.all(line[1:] < line[:-1]):
                    raise ValueError(
                        f"{_NAME}: The points in dimension {axis} must be strictly ascending or "
                        "descending"
                    )
                line, values = xp.flip(line), xp.flip(values, axis=axis)
            grid.append(line.astype(dt.float64))
        self.grid = tuple(grid)
        self.values = values if values.dtype.kind in "fc" else values.astype(dt.float64)
        fill = self.fill_value
        if fill is not None and not xp.can_cast(
            operand(fill).dtype, self.values.dtype, "same_kind"
        ):
            raise ValueError(
                f"{_NAME}: fill_value must be either 'None' or of a type compatible with values"
            )

    def _through_scipy(self, function: Any, /, *args: Any, **kwargs: Any) -> Any:
        return call(f"scipy.interpolate.{_NAME}", function, args, kwargs, "splines, or other data")

    def _at(self, points: list[Array], method: str) -> Array:
        rank = len(points)
        lengths, rest = self.values.shape[:rank], self.values.shape[rank:]
        flat = self.values.reshape(prod(lengths), *rest)
        start = xp.zeros(points[0].shape, dtype=dt.int64, device=flat.device)
        steps = []  # for each axis to interpolate along, its stride and the fraction of a cell
        for axis, (line, x) in enumerate(zip(self.grid, points, strict=True)):
            if line.size > 1:
                index, stride = interval_of(line, x), prod(lengths[axis + 1 :])
                low = gather(line, index)
                fraction = (x - low) / (gather(line, index + 1) - low)
                if method == "nearest":
                    index = index + (fraction > 0.5)
                else:
                    steps.append((stride, lined_up(fraction, 0, flat.ndim)))
                start = start + index * stride

        result = _mixed(flat, start, steps)
        if method == "linear":
            result = result.astype(xp.result_type(result, dt.float64), copy=False)
        is_outside = is_nan = xp.asarray(False, device=flat.device)
        for line, x in zip(self.grid, points, strict=True):
            is_outside, is_nan = is_outside | (x < line[0]) | (x > line[-1]), is_nan | (x != x)
        if self.bounds_error:
            return result
        if self.fill_value is not None:
            fill = operand(self.fill_value, flat).astype(result.dtype, copy=False)
            result = xp.where(lined_up(is_outside, 0, flat.ndim), fill, result)
        return xp.where(lined_up(is_nan, 0, flat.ndim), xp.nan, result)

    def __call__(self, xi: Any, method: str | None = None, *, nu: Any = None) -> Array:
        """The values at points, whose coordinates are along the last axis, or a tuple of arrays."""
        method = self.method if method is None else method
        _check_method(method)
        if method in _SCIPYS or nu is not None or not self._is_ours:
            if self._theirs is None:
                given = self.grid, self.values, method, self.bounds_error, self.fill_value
                theirs = self._through_scipy(original(f"scipy.interpolate.{_NAME}"), *given)
            else:
                theirs = self._theirs
                theirs.bounds_error, theirs.fill_value = self.bounds_error, self.fill_value
            return self._through_scipy(theirs, xi, method, nu=nu)
        rank = len(self.grid)
        xi = _coordinates(xi, rank, self.values)
        points, rest = xi.reshape(-1, rank), self.values.shape[rank:]
        if self.bounds_error:
            ends = zip(self.grid, points.T, strict=True)
            is_out = xp.stack([~xp.all((x >= line[0]) & (x <= line[-1])) for line, x in ends])
            if known(xp.any(is_out)):
                axis = int(xp.argmax(is_out))
                raise ValueError(f"One of the requested xi is out of bounds in dimension {axis}")

        def rows(start: int, stop: int) -> Array:
            return self._at([points[start:stop, axis] for axis in range(rank)], method)

        stored = 0 if fuses(points, gathers_rows=bool(rest)) else 4 * rank
        result = in_blocks(rows, (len(points), *rest), stored, points)
        return result.reshape((*xi.shape[:-1], *rest))


@computed("interpolate")
def interpn(
    points: Any,
    values: Any,
    xi: Any,
    method: str = "linear",
    bounds_error: bool = True,
    fill_value: Any = np.nan,
) -> Array:
    """One call of a `RegularGridInterpolator`."""
    if method not in _OURS:
        raise Unsupported("splines")
    return RegularGridInterpolator(points, operand(values), method, bounds_error, fill_value)(xi)
