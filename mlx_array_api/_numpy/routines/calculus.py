"""Differences, integrals and interpolation of sampled functions."""

from __future__ import annotations

from functools import reduce
from math import inf, nan, pi
from typing import Any

import numpy as np

from ..._api.elementwise import isfinite, isinf, isnan
from ..._api.indexing import take_along_axis
from ..._api.manipulation import concat, moveaxis
from ..._api.replay import replayed_if_quick
from ..._api.searching import searchsorted, where
from ..._api.sorting import argsort
from ..._api.utility import diff
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._array.operands import WEAK, floats_beside
from ..._base import dtypes as dt
from ..._base.config import current
from ..._base.devices import GPU
from ..._base.quiet import quiet
from ..._base.shapes import Axes, as_axes, as_axis
from ..._graph.arithmetic import binary
from ..._primitives.elementwise import COMPLEX, SCALE
from ._common import (
    array,
    arrays,
    as_type,
    beside,
    common_type,
    converted,
    cut,
    flat,
    gather,
    inexact,
    iota,
    lined_up,
    or_number,
    representatives,
    routine,
)


def _steps(spacing: Any, f: Array) -> Any:
    """One distance between samples along the first axis, or each of them."""
    if type(spacing) in WEAK:
        return spacing
    points = inexact(beside(spacing, f))
    points = as_type(points, common_type(points, f))
    if not points.ndim:
        return points
    if points.shape != f.shape[:1]:
        raise ValueError(
            f"gradient: spacings must be scalars or 1d with the length of their axis, {len(f)}, "
            f"not of shape {points.shape}"
        )
    return lined_up(diff(points), 0, f.ndim)


def _end_slope(f: Array, near: Any, far: Any, order: int) -> Array:
    """The one-sided difference at the start of `f`, whose first steps are `near` and `far`."""
    slope = (f[1:2] - f[:1]) / near
    if order == 1:
        return slope
    return slope - near * ((f[2:3] - f[1:2]) / far - slope) / (near + far)


def _slopes(f: Array, steps: Any, order: int) -> Array:
    if getattr(steps, "ndim", 0):
        before, after, middle = steps[:-1], steps[1:], f[1:-1]
        weighted = (
            -after / (before + after) / before * f[:-2]
            + (after - before) / before / after * middle
            + before / (before + after) / after * f[2:]
        )
        # As in NumPy, even steps take the plain difference, which an offset does not spoil.
        inner = where((steps == steps[:1]).all(), (f[2:] - f[:-2]) / (2.0 * before), weighted)
        first, last = (steps[:1], steps[1:2]), (-steps[-1:], -steps[-2:-1])
    else:
        inner = (f[2:] - f[:-2]) / (2.0 * steps)
        first, last = (steps, steps), (-steps, -steps)
    return concat([_end_slope(f, *first, order), inner, _end_slope(f[::-1], *last, order)])


@replayed_if_quick
def _slopes_along(x: Array, axis: int, spacing: Any, order: int, dtype: dt.DType) -> Array:
    samples = moveaxis(x, axis, 0)
    steps = _steps(spacing, samples)
    if isinstance(steps, Array):  # the terms cancel, so they need the spacing's precision
        samples = as_type(samples, steps.dtype)
    return as_type(moveaxis(_slopes(samples, steps, order), 0, axis), dtype).copy()


@routine
def gradient(f: Any, *varargs: Any, axis: Axes = None, edge_order: int = 1) -> Any:
    """Central differences along each axis, one-sided at the ends: an array, or a tuple of them.

    After `f` comes one spacing for all axes or, for each axis, a spacing or the coordinates.
    """
    given = arrays(f, *varargs)[0] if type(f) is not Array else f
    x, axes = inexact(given), as_axes("gradient", axis, given.ndim)
    spacings = varargs or (1.0,)
    if len(spacings) == 1 and not array(spacings[0]).ndim:
        spacings *= len(axes)
    if len(spacings) != len(axes):
        raise TypeError(f"gradient: {len(varargs)} spacings for {len(axes)} axes")
    if edge_order not in (1, 2):
        raise ValueError(f"gradient: edge_order must be 1 or 2, not {edge_order}")
    results = []
    for a, spacing in zip(axes, spacings, strict=True):
        if x.shape[a] <= edge_order:
            raise ValueError(f"gradient: axis {a} of {x.shape} needs {edge_order + 1} elements")
        results.append(_slopes_along(x, a, spacing, edge_order, dt.floating(given.dtype)))
    return results[0] if len(results) == 1 else tuple(results)


@routine
def trapezoid(y: Any, x: Any = None, dx: Any = 1.0, axis: int = -1) -> Array:
    """The integral along an axis by the trapezoidal rule, at points `x` or a spacing `dx`."""
    f = array(y) if x is None else arrays(y, x)[0]
    along = as_axis("trapezoid", axis, f.ndim)
    if x is not None:
        points = beside(x, f)
        dx = lined_up(diff(points), along, f.ndim) if points.ndim == 1 else diff(points, axis=axis)
    return (dx * (cut(f, along, 1, None) + cut(f, along, None, -1)) / 2.0).sum(axis)


@routine
def ediff1d(ary: Any, to_end: Any = None, to_begin: Any = None) -> Array:
    """The differences of consecutive elements of the flattened array, between optional ends."""
    x = flat(beside(ary, *representatives([to_end, to_begin])))

    def end(what: str, values: Any) -> list[Array]:
        if values is None:
            return []
        given = beside(values, x)
        if not np.can_cast(given.dtype._numpy, x.dtype._numpy, "same_kind"):
            raise TypeError(
                f"ediff1d: dtype of `{what}` must be compatible with {x.dtype}, not {given.dtype}"
            )
        return [flat(as_type(given, x.dtype))]

    return concat([*end("to_begin", to_begin), x[1:] - x[:-1], *end("to_end", to_end)])


def _line(start: Array, stop: Array, behind: Array, ahead: Array) -> tuple[Array, Array]:
    """The value of each segment beside its start, and its slope."""
    slope = (ahead - behind) / where(start == stop, 1, stop - start)
    # A segment that starts at an infinity stays there, unless it ends at the other.
    level = (isinf(behind) & isinf(slope) & isfinite(ahead)) | ((ahead == behind) & isnan(slope))
    endless = (start == -inf) & isfinite(stop)
    lost = isinf(start) & isinf(stop) & (start != stop) & (ahead != behind)
    base = where(endless & (slope == 0), ahead, behind)
    return base, where(lost, nan, where(level, 0, slope))


def _line_segments(x: Array, knots: Array, values: Array) -> Array:
    if values.dtype.kind == "c":  # an infinity in one part must not spoil the other
        parts = [load(_line_segments(x, knots, part)) for part in (values.real, values.imag)]
        return wrap(binary(COMPLEX, *parts))
    segment = searchsorted(knots[1:], x, side="right")
    # Slopes and differences of singles may lie outside their range.
    dtype, (x, knots, values) = x.dtype, [as_type(a, dt.float64) for a in (x, knots, values)]
    start = gather(knots, segment)
    # The last knot starts a segment of no width. Lines are found for whichever are fewer,
    # but on a GPU each of the knots' small steps would cost more than all the fused ones.
    few = x.size < knots.size or (x.device is GPU and x.size > current().at_once)
    following = ((segment if few else iota(knots.size, knots.device)) + 1).clip(0, knots.size - 1)
    stop, ahead = gather(knots, following), gather(values, following)
    if few:
        base, slope = _line(start, stop, gather(values, segment), ahead)
    else:
        base, slope = (gather(each, segment) for each in _line(knots, stop, values, ahead))
    # In this product zero wins over infinity and NaN.
    rise = wrap(binary(SCALE, load(x - start), load(slope)))
    return as_type(where(isnan(x), x, base + rise), dtype)


@replayed_if_quick
def _interpolated(at: Array, knots: Array, values: Array, left: Any, right: Any) -> Array:
    inside = where(at < knots[0], knots[0], where(at > knots[-1], knots[-1], at))
    is_first = at == -inf if knots.size > 1 else (at == -inf) | isnan(at)  # as in NumPy
    result = where(is_first, values[0], _line_segments(inside, knots, values))
    result = where(at < knots[0], values[0] if left is None else left, result)
    return result if right is None else where(at > knots[-1], right, result)


@routine
@quiet
def interp(
    x: Any, xp: Any, fp: Any, left: Any = None, right: Any = None, period: Any = None
) -> Array:
    """Linear interpolation at `x` of the values `fp` at the rising points `xp`.

    Beyond the ends it is `left` and `right`, or the nearest value, unless the points have a
    `period`. The result is float32 if the arrays all are.
    """
    with floats_beside(x, xp, compared=True):
        at, knots, values = arrays(x, xp, fp)
    if knots.ndim != 1 or knots.shape != values.shape or (at.size and not knots.size):
        raise ValueError(
            f"interp: xp and fp must be vectors of one length that are not empty, got shapes "
            f"{knots.shape} and {values.shape}"
        )
    if "c" in (at.dtype.kind, knots.dtype.kind):
        raise TypeError("interp: x and xp must be real")
    dtype = dt.widened(reduce(dt.promote, [dt.floating(a.dtype) for a in (at, knots, values)]))
    at, knots = as_type(at, dt.real_of(dtype)), as_type(knots, dt.real_of(dtype))
    values = as_type(values, dtype)
    if period == 0:
        raise ValueError("interp: period must be a non-zero value")
    if not at.size:
        return as_type(at, dtype).copy()
    if period is not None:
        period, left, right = abs(period), None, None
        at, knots = (as_type(as_type(a, dt.float64) % period, a.dtype) for a in (at, knots))
        order = argsort(knots)
        knots, values = take_along_axis(knots, order), take_along_axis(values, order)
        knots = concat([knots[-1:] - period, knots, knots[:1] + period])
        values = concat([values[-1:], values, values[:1]])
    beyond = [None if end is None else converted(end, values) for end in (left, right)]
    return or_number(_interpolated(at, knots, values, *beyond))


@routine
def unwrap(p: Any, discont: Any = None, axis: int = -1, *, period: Any = 2 * pi) -> Array:
    """A signal with whole periods added, to undo each jump greater than `discont` along an axis."""
    x = array(p)
    axis = as_axis("unwrap", axis, x.ndim)
    jumps = diff(x, axis=axis)
    whole = (jumps[..., :0] + period).dtype.kind in "iu"
    half = period // 2 if whole else period / 2
    wrapped = (jumps + half) % period - half
    if not whole or period % 2 == 0:  # a jump of half a period keeps its sign
        wrapped = where((wrapped == -half) & (jumps > 0), wrapped + period, wrapped)
    small = abs(jumps) < (period / 2 if discont is None else discont)
    turns = where(small, 0, wrapped - jumps).cumsum(axis, wrapped.dtype)
    return concat([cut(x, axis, 0, 1), cut(x, axis, 1, None) + turns], axis=axis)
