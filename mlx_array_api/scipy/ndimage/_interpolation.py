"""Resample an array at other coordinates, with derivatives along the values and the coordinates."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.errors import warn
from ..._base.shapes import Shape
from ..._numpy.routines._common import gather, is_traced, lined_up
from .._arguments import constant, operand, operands
from .._blocks import fuses, in_blocks
from .._delegation import Unsupported, computed
from ._arguments import Output, one_axis, per_axis, working_dtype
from ._splines import EXTENSIONS, Taps, coefficients, taps
from ._windows import boundary, extended_along

#: The modes that no filter can follow exactly are approached by a margin of this width.
_MARGIN = 12
#: A point with more taps than this takes more than one kernel, with arrays in between.
_MOST_FUSED_TAPS = 16


def _check(name: str, order: int, mode: str, least: int = 0) -> None:
    if not least <= operator.index(order) <= 5:
        raise RuntimeError(f"{name}: spline order not supported: {order}")
    boundary(name, mode)


def _weighted(values: Iterable[Array], weights: Sequence[Array | None]) -> Array:
    terms = [x if w is None else w * x for x, w in zip(values, weights, strict=True)]
    return reduce(operator.add, terms)


def _widened(x: Array | None, flat: Array) -> Array | None:
    """`x` with the axes that come along in a gather from `flat`."""
    return x if x is None or flat.ndim == 1 else x.reshape(*x.shape, *[1] * (flat.ndim - 1))


def _target(name: str, x: Array, shape: Shape, output: Any, order: int, mode: str) -> Output:
    _check(name, order, mode)
    if not x.ndim or not shape:
        raise RuntimeError(f"{name}: input and output rank must be > 0")
    if not x.size:
        raise Unsupported("empty arrays")
    return Output.of(name, output, x.dtype, shape, x.dtype.kind == "c")


class _Spline:
    """The spline through an array along its first `rank` axes, whose values go to `result`."""

    def __init__(
        self,
        x: Array,
        rank: int,
        result: dt.DType,
        order: int,
        mode: str,
        cval: Any,
        prefilter: bool,
    ) -> None:
        self.result, self.order, self.mode, self.cval, self.margin = result, order, mode, cval, 0
        self.dtype, axes = working_dtype(x.dtype, result), range(rank)
        if prefilter and order > 1:
            x = x.astype(self.dtype, copy=False)
            if (edge := EXTENSIONS[mode][1]) in ("nearest", "constant"):
                self.margin = _MARGIN
                for axis in axes:
                    x = extended_along(x, axis, 2 * _MARGIN + 1, _MARGIN, edge, cval)
            x = coefficients(x, order, axes, mode)
        self.values = x

    def _taps(self, coordinates: Array, axis: int) -> Taps:
        moved = coordinates + self.margin if self.margin else coordinates
        length = self.values.shape[axis]
        return taps(moved, length, self.order, self.mode, dt.real_of(self.dtype))

    def _or_constant(self, x: Array, where: Array | None) -> Array:
        x = x.astype(self.dtype, copy=False)
        return x if where is None else xp.where(where, x, self.cval).astype(self.dtype, copy=False)

    def _along(self, x: Array, axis: int, found: Taps, part: slice) -> Array:
        def placed(vector: Array | None) -> Array | None:
            return None if vector is None else lined_up(vector[part], axis, x.ndim)

        pairs = zip(found.places, found.present, strict=True)
        rows = [self._or_constant(gather(x, at[part], axis), placed(there)) for at, there in pairs]
        return _weighted(rows, [*map(placed, found.weights)])

    def on_grid(self, shape: Shape, lines: Sequence[Array]) -> Array:
        """The values at all combinations of one coordinate for each axis, an axis at a time."""
        found = [self._taps(line, axis) for axis, line in enumerate(lines)]

        def rows(start: int, stop: int) -> Array:
            x, masks = self.values, []
            for axis, each in enumerate(found):
                part = slice(None) if axis else slice(start, stop)
                x = self._along(x, axis, each, part)
                masks += [] if each.valid is None else [lined_up(each.valid[part], axis, x.ndim)]
            return self._or_constant(x, reduce(operator.and_, masks) if masks else None)

        stored = 0 if fuses(self.values, gathers_rows=True) else self.order + 2
        return in_blocks(rows, shape, stored, self.values)

    def _summed(self, flat: Array, found: list[Taps], start: Array | None) -> Array:
        """The sum over the taps of some last axes, whose places count elements of `flat`."""
        own, *later = found
        places = [offset if start is None else start + offset for offset in own.places]
        parts = [self._summed(flat, later, at) if later else gather(flat, at) for at in places]
        pairs = zip(parts, own.present, strict=True)
        parts = [self._or_constant(x, _widened(there, flat)) for x, there in pairs]
        return _weighted(parts, [_widened(weight, flat) for weight in own.weights])

    def _at(self, points: Sequence[Array]) -> Array:
        """The values at coordinates for the first axes. Any further axes come along."""
        lengths, rest = self.values.shape[: len(points)], self.values.shape[len(points) :]
        flat = self.values.reshape(-1, *rest)
        found = [self._taps(x, axis) for axis, x in enumerate(points)]
        for axis, each in enumerate(found[:-1]):
            each.places[:] = [at * math.prod(lengths[axis + 1 :]) for at in each.places]
        masks = [each.valid for each in found if each.valid is not None]
        valid = reduce(operator.and_, masks) if masks else None
        return self._or_constant(self._summed(flat, found, None), _widened(valid, flat))

    def at_points(
        self, shape: Shape, rank: int, points: Callable[[int, int], list[Array]]
    ) -> Array:
        """The values of a result whose rows have the coordinates ``points(start, stop)``."""
        is_small = (self.order + 1) ** rank <= _MOST_FUSED_TAPS
        is_fused = is_small and fuses(self.values, gathers_rows=rank < self.values.ndim)
        stored = 0 if is_fused else 4 * rank * (self.order + 1)
        return in_blocks(lambda *rows: self._at(points(*rows)), shape, stored, self.values)

    def rounded(self, result: Array) -> Array:
        """Integers are rounded, with halves away from 0, and stop at the ends of their range."""
        if (dtype := self.result).kind in "iu":
            limits = xp.iinfo(dtype)
            rounded = xp.where(result > 0, result + 0.5, result - 0.5)
            highest = min(float(limits.max), math.nextafter(limits.max + 1, 0))
            result = xp.clip(rounded, float(limits.min), highest).astype(dtype)
            if dtype.itemsize == 8:  # no double holds the greatest
                result = xp.where(rounded > highest, limits.max, result)
        return result


def _line(length: int, like: Array, start: int = 0) -> Array:
    return xp.arange(start, length, dtype=dt.float64, device=like.device)


def _numbers(values: Any) -> Any:
    """Parameters as Python's floats, but those that are our arrays, in nested lists."""
    if type(values) is Array and (is_traced(values) or not xp.is_evaluated(values)):
        return values.astype(dt.float64) if not values.ndim else [*map(_numbers, values)]
    if isinstance(values, list | tuple):
        return [*map(_numbers, values)]
    return np.asarray(values, np.float64).tolist()


def _filtered(name: str, input: Any, order: int, axis: Any, output: Any, mode: str) -> Any:
    x = operand(input)
    target = Output.of(name, output, x.dtype, x.shape, x.dtype.kind == "c")
    x = x.astype(working_dtype(x.dtype, target.dtype), copy=False)
    axes = range(x.ndim) if axis is None else [one_axis(name, axis, x.ndim)] if order > 1 else []
    return target.deliver(coefficients(x, order, axes, mode))


@computed("ndimage")
def spline_filter1d(
    input: Any, order: int = 3, axis: int = -1, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """The coefficients of the B-spline through the elements along one axis."""
    _check("spline_filter1d", order, mode)
    return _filtered("spline_filter1d", input, order, axis, output, mode)


@computed("ndimage")
def spline_filter(
    input: Any, order: int = 3, output: Any = np.float64, mode: str = "mirror"
) -> Array:
    """The coefficients of the B-spline through all the elements, for ``prefilter=False``."""
    _check("spline_filter", order, mode, least=2)
    return _filtered("spline_filter", input, order, None, output, mode)


@replayed
def _mapped(x: Array, places: Array, *options: Any) -> Array:
    spline, shape = _Spline(x, x.ndim, *options), places.shape[1:]
    dtype = working_dtype(places.dtype, dt.real_of(spline.dtype))
    rows = places.reshape(x.ndim, math.prod(shape))

    def points(start: int, stop: int) -> list[Array]:
        return [rows[axis, start:stop].astype(dtype, copy=False) for axis in range(x.ndim)]

    return spline.rounded(spline.at_points(rows.shape[1:], x.ndim, points).reshape(shape))


@computed("ndimage")
def map_coordinates(
    input: Any,
    coordinates: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """The values at `coordinates`, whose first axis runs over the axes of the input."""
    name = "map_coordinates"
    x, places = operands(input, coordinates)
    if places.dtype.kind == "c":
        raise TypeError(f"{name}: Complex type not supported")
    if x.ndim and places.ndim > 1 and len(places) != x.ndim:
        raise RuntimeError(f"{name}: invalid shape for coordinate array: {places.shape}")
    target = _target(name, x, places.shape[1:], output, order, mode)
    return target.deliver(_mapped(x, places, target.dtype, order, mode, cval, prefilter))


@replayed
def _affine(x: Array, matrix: Any, offset: Any, shape: Shape, *options: Any) -> Array:
    """The values at ``matrix @ index + offset``. `shape` ends with the axes that come along."""
    rank, spline = len(matrix[0]), _Spline(x, len(matrix), *options)

    def points(start: int, stop: int) -> list[Array]:
        lines = [_line(stop, x, start), *[_line(length, x) for length in shape[1:rank]]]
        grid = [lined_up(line, axis, rank) for axis, line in enumerate(lines)]
        rows = zip(matrix, offset, strict=True)
        return [reduce(operator.add, map(operator.mul, grid, row), first) for row, first in rows]

    return spline.rounded(spline.at_points(shape, len(matrix), points))


@replayed
def _stretched(
    x: Array, shape: Shape, start: float, steps: Any, offset: Any, *options: Any
) -> Array:
    """The values at ``(index + start) * steps + offset``, with one step for each axis."""
    spline, axes = _Spline(x, x.ndim, *options), zip(shape, steps, offset, strict=True)
    lines = [(_line(n, x) + start) * step + first for n, step, first in axes]
    return spline.rounded(spline.on_grid(shape, lines))


@computed("ndimage")
def affine_transform(
    input: Any,
    matrix: Any,
    offset: Any = 0.0,
    output_shape: Any = None,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """The values at ``matrix @ index + offset``. The matrix may be a diagonal, or homogeneous."""
    name = "affine_transform"
    x, given = operands(input, matrix)
    if output_shape is None:
        output_shape = output.shape if isinstance(output, Array | np.ndarray) else x.shape
    shape, rows = tuple(map(operator.index, output_shape)), _numbers(matrix)
    target = _target(name, x, shape, output, order, mode)
    if given.ndim not in (1, 2) or not len(given):
        raise RuntimeError(f"{name}: no proper affine matrix provided")
    if given.shape in ((x.ndim, x.ndim + 1), (x.ndim + 1, x.ndim + 1)):
        if len(rows) > x.ndim and constant(given)[-1].tolist() != [0] * x.ndim + [1]:
            raise ValueError(
                f"{name}: Expected homogeneous transformation matrix with shape {given.shape} for "
                f"image shape {x.shape}, but bottom row was not equal to {[0] * x.ndim + [1]}"
            )
        rows, offset = [row[:-1] for row in rows[: x.ndim]], [row[-1] for row in rows[: x.ndim]]
    if len(rows) != x.ndim:
        raise RuntimeError(f"{name}: affine matrix has wrong number of rows")
    if len(rows if given.ndim == 1 else rows[0]) != len(shape):
        raise RuntimeError(f"{name}: affine matrix has wrong number of columns")
    offset = per_axis(name, _numbers(offset), x.ndim)
    options = target.dtype, order, mode, cval, prefilter
    if given.ndim == 2:
        return target.deliver(_affine(x, rows, offset, shape, *options))
    return target.deliver(_stretched(x, shape, 0, rows, offset, *options))


@computed("ndimage")
def shift(
    input: Any,
    shift: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """The array moved along each axis, by any fraction of an element."""
    x = operand(input)
    target = _target("shift", x, x.shape, output, order, mode)
    offset = [-step for step in per_axis("shift", _numbers(shift), x.ndim)]
    options = target.dtype, order, mode, cval, prefilter
    return target.deliver(_stretched(x, x.shape, 0, [1] * x.ndim, offset, *options))


@computed("ndimage")
def zoom(
    input: Any,
    zoom: Any,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
    *,
    grid_mode: bool = False,
) -> Array:
    """The array stretched, from its first element to its last or, in `grid_mode`, edge to edge."""
    x = operand(input)
    factors = per_axis("zoom", constant(zoom).tolist(), x.ndim)
    shape = tuple([round(n * factor) for n, factor in zip(x.shape, factors, strict=True)])
    if min(shape, default=0) < 0:
        raise ValueError(f"zoom: negative dimensions are not allowed: {shape}")
    target = _target("zoom", x, shape, output, order, mode)
    if prefilter and set(factors) == {1}:
        return target.deliver(x)
    if grid_mode and mode in ("constant", "wrap"):
        advice = f"It is recommended to use mode = grid-{mode} instead of {mode}"
        warn(f"{advice} when grid_mode is True.", UserWarning)
    start, ends = (0.5, 0) if grid_mode else (0, 1)
    steps = [(old - ends) / max(new - ends, 1) for old, new in zip(x.shape, shape, strict=True)]
    options = target.dtype, order, mode, cval, prefilter
    return target.deliver(_stretched(x, shape, start, steps, [-start] * x.ndim, *options))


def _cos_and_sin(angle: Any) -> tuple[Any, Any]:
    """Without a derivative, these are exact at right angles."""
    if type(angle) is Array and is_traced(angle):
        radians = xp.deg2rad(angle.astype(dt.float64))
        return xp.cos(radians), xp.sin(radians)
    degrees = float(angle)
    turns = round(degrees / 90)
    rest = math.radians(degrees - 90 * turns)
    c, s = math.cos(rest), math.sin(rest)
    return [(c, s), (-s, c), (-c, -s), (s, -c)][turns % 4]


@computed("ndimage")
def rotate(
    input: Any,
    angle: Any,
    axes: Any = (1, 0),
    reshape: bool = True,
    output: Any = None,
    order: int = 3,
    mode: str = "constant",
    cval: Any = 0.0,
    prefilter: bool = True,
) -> Array:
    """The array turned about its centre, by an `angle` in degrees, in the plane of two `axes`."""
    x = operand(input)
    if x.ndim < 2:
        raise ValueError("rotate: input array should be at least 2D")
    if len(axes) != 2:
        raise ValueError("rotate: axes should contain exactly two values")
    if any([axis != int(axis) for axis in axes]):
        raise ValueError("rotate: axes should contain only integer values")
    if not all([-x.ndim <= axis < x.ndim for axis in axes]):
        raise ValueError("rotate: invalid rotation plane specified")
    plane = tuple(sorted([int(axis) % x.ndim for axis in axes]))
    if plane[0] == plane[1]:
        raise Unsupported("one axis twice")
    x = xp.moveaxis(x, plane, (0, 1))
    old = new = height, width = x.shape[:2]
    if reshape:
        c, s = _cos_and_sin(constant(angle))
        new = (
            int(abs(c) * height + abs(s) * width + 0.5),
            int(abs(s) * height + abs(c) * width + 0.5),
        )
    c, s = _cos_and_sin(angle)
    matrix, middle = [[c, s], [-s, c]], [(n - 1) / 2 for n in new]
    offset = [
        (n - 1) / 2 - (a * middle[0] + b * middle[1]) for n, (a, b) in zip(old, matrix, strict=True)
    ]
    shape = list(x.shape[2:])
    for axis, length in zip(plane, new, strict=True):
        shape.insert(axis, length)
    target = _target("rotate", x, tuple(shape), output, order, mode)
    options = target.dtype, order, mode, cval, prefilter
    result = _affine(x, matrix, offset, (*new, *x.shape[2:]), *options)
    return target.deliver(xp.moveaxis(result, (0, 1), plane))
