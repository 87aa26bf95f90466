"""Piecewise polynomials, in the form of SciPy's `PPoly`."""

from __future__ import annotations

import copy
from math import perm
from typing import Any, Self

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.devices import CPU
from ..._numpy.routines._common import gather, lined_up
from .._arguments import operand
from .._blocks import fuses, in_blocks
from .._delegation import Handover, call, original, to_scipy

_MANY_POINTS = 2**16


def interval_of(breaks: Array, x: Array) -> Array:
    """The interval that each point is in, or is nearest to. Each includes its start."""
    breaks, x, last = xp.stop_gradient(breaks), xp.stop_gradient(x), breaks.size - 2
    if x.size < _MANY_POINTS or x.device is not CPU or not fuses(x):
        return xp.clip(xp.searchsorted(breaks, x, side="right") - 1, 0, last)
    # This bisection has no branches to mispredict, and fuses with the work on the interval.
    depth = last.bit_length()
    starts = xp.pad(breaks[:-1], (0, 2**depth - last - 1), constant_values=xp.nan)
    index = xp.zeros(x.shape, dtype=dt.int64, device=x.device)
    for power in reversed(range(depth)):
        index = index + (gather(starts, index + 2**power) <= x).astype(dt.int64) * 2**power
    return index


def _horner(rows: list[Array], t: Array) -> Array:
    value = rows[0]
    for row in rows[1:]:
        value = value * t + row
    return value


class Piecewise:
    """Between ``x[i]`` and ``x[i + 1]``, the polynomial ``c[:, i]`` in the distance from the first.

    The methods of `PPoly` that it lacks, such as ``roots``, are SciPy's.
    """

    #: From the highest power.
    c: Array
    x: Array
    axis: int
    extrapolate: bool | str

    def _with(self, c: Array) -> Self:
        other = copy.copy(self)
        other.c = c
        return other

    def _derived(self, nu: int) -> Array:
        degree = len(self.c) - 1
        if nu > degree:
            return xp.zeros_like(self.c[:1])
        return xp.stack([self.c[i] * perm(degree - i, nu) for i in range(degree + 1 - nu)])

    def _values(self, c: Array, x: Array, extrapolate: Any) -> Array:
        """At a vector of points, along the first axis."""
        first, last = self.x[0], self.x[-1]
        if extrapolate == "periodic":
            x = first + (x - first) % (last - first)

        def rows(start: int, stop: int) -> Array:
            points = x[start:stop]
            index = interval_of(self.x, points)
            t = lined_up(points - gather(self.x, index), 0, c.ndim - 1)
            values = _horner([gather(row, index) for row in c], t)
            if extrapolate and len(c) > 1:
                return values
            valid = points == points if extrapolate else (points >= first) & (points <= last)
            return xp.where(lined_up(valid, 0, c.ndim - 1), values, xp.nan)

        stored = 0 if fuses(x, gathers_rows=c.ndim > 2) else len(c) + 2
        return in_blocks(rows, (x.size, *c.shape[2:]), stored, x)

    def __call__(self, x: Any, nu: int = 0, extrapolate: bool | str | None = None) -> Array:
        """The values, or those of the derivative of order `nu`."""
        if nu < 0:
            raise ValueError("CubicSpline: Order of derivative cannot be negative")
        x = operand(x, self.x).astype(dt.float64, copy=False)
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        values = self._values(self._derived(nu) if nu else self.c, x.reshape(-1), extrapolate)
        values = values.reshape((*x.shape, *self.c.shape[2:]))
        return xp.moveaxis(
            values, tuple(range(x.ndim)), tuple(range(self.axis, self.axis + x.ndim))
        )

    def derivative(self, nu: int = 1) -> Self:
        """The derivative of order `nu`, as a piecewise polynomial."""
        return self.antiderivative(-nu) if nu < 0 else self._with(self._derived(nu))

    def antiderivative(self, nu: int = 1) -> Self:
        """The continuous antiderivative of order `nu` that starts from 0."""
        if nu <= 0:
            return self.derivative(-nu)
        c, widths = self.c, lined_up(xp.diff(self.x), 0, self.c.ndim - 1)
        for _ in range(nu):
            rows = [row / (len(c) - i) for i, row in enumerate(c)]
            areas = _horner(rows, widths) * widths
            c = xp.stack([*rows, xp.cumulative_sum(areas[:-1], axis=0, include_initial=True)])
        result = self._with(c)
        result.extrapolate = self.extrapolate != "periodic" and self.extrapolate
        return result

    def integrate(self, a: Any, b: Any, extrapolate: bool | str | None = None) -> Array:
        """The integral from `a` to `b`."""
        extrapolate = self.extrapolate if extrapolate is None else extrapolate
        ends = xp.stack([operand(end, self.x).astype(dt.float64) for end in (a, b)])
        c = self.antiderivative().c
        if extrapolate != "periodic":
            low, high = self._values(c, ends, extrapolate)
            return high - low
        turns, rest = divmod(ends - self.x[0], self.x[-1] - self.x[0])
        low, high, whole = self._values(c, xp.concat([self.x[0] + rest, self.x[-1:]]), True)
        return (turns[1] - turns[0]) * whole + (high - low)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or name in Piecewise.__annotations__:
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        method = original(f"scipy.interpolate.PPoly.{name}")

        def through_scipy(theirs: Any, *args: Any, **kwargs: Any) -> Any:
            result = method(theirs, *args, **kwargs)
            if name == "extend":
                self.c, self.x = operand(theirs.c, self.c), operand(theirs.x, self.x)
            return result

        label = f"scipy.interpolate.PPoly.{name}"
        return lambda *args, **kwargs: call(label, through_scipy, (self, *args), kwargs)


@to_scipy.register
def _as_ppoly(spline: Piecewise, handover: Handover) -> Any:
    c, x = handover.give(spline.c).copy(), handover.give(spline.x).copy()
    return original("scipy.interpolate.PPoly").construct_fast(c, x, spline.extrapolate, spline.axis)
