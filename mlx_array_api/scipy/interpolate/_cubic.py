"""The cubic spline through points, from a tridiagonal system for its slopes."""

from __future__ import annotations

from typing import Any

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import known, lined_up
from .._arguments import operand, operands
from ._piecewise import Piecewise

#: An unknown's effect on its neighbour is at most a half, so it is lost after 2**6 of them.
_REDUCTIONS = 6
_NAMED = {"clamped": (1, 0.0), "natural": (2, 0.0)}


def _solve(below: Array, above: Array, right: Array, is_cyclic: bool) -> Array:
    """``below * s[i - 1] + s[i] + above * s[i + 1] == right``, by parallel cyclic reduction."""
    for step in range(
        _REDUCTIONS if is_cyclic else min(_REDUCTIONS, (len(right) - 1).bit_length())
    ):
        before, after = [
            [xp.roll(x, sign * 2**step, axis=0) for x in (below, above, right)] for sign in (1, -1)
        ]
        scale = 1 / (1 - below * before[1] - above * after[0])
        right = (right - below * before[2] - above * after[2]) * scale
        below, above = -below * before[0] * scale, -above * after[1] * scale
    return right


def _joints(left: Array, right: Array, before: Array, after: Array) -> list[Array]:
    """The equations for a continuous curvature, from the widths and secants on both sides."""
    below, above = right / (2 * (left + right)), left / (2 * (left + right))
    return [below, above, 3 * (below * before + above * after)]


def _slopes(widths: Array, secants: Array, ends: list[Any]) -> Array:
    if ends[0] == "periodic":
        rolled = xp.roll(widths, 1, axis=0), widths, xp.roll(secants, 1, axis=0), secants
        below, above, right = _joints(*rolled)
        slopes = _solve(below, above, right, is_cyclic=True)
        return xp.concat([slopes, slopes[:1]])
    if len(widths) == 1:
        ends = [(1, secants[0]) if end == "not-a-knot" else end for end in ends]
    elif len(widths) == 2 and ends == ["not-a-knot"] * 2:  # one parabola
        middle = (widths[1] * secants[0] + widths[0] * secants[1]) / (widths[0] + widths[1])
        return xp.stack([2 * secants[0] - middle, middle, 2 * secants[1] - middle])
    inner = _joints(widths[:-1], widths[1:], secants[:-1], secants[1:])
    below, above, right = [xp.pad(x, [(1, 1)] + [(0, 0)] * (x.ndim - 1)) for x in inner]
    # Each end is seen from its side: its place, its neighbour's, and the diagonals out and in.
    sides = [(0, 1, below, above), (-1, -2, above, below)]
    later = []
    for end, (i, j, outward, inward) in zip(ends, sides, strict=True):
        if end == "not-a-knot":
            # s[i] = known_part - s[j] / share is put into the neighbour's equation, which keeps
            # the diagonal dominant.
            share = widths[j] / (widths[i] + widths[j])
            part = (3 - share) * secants[i] + (1 - share) ** 2 / share * secants[j]
            right[j] = 2 * right[j] - share * part
            outward[j], inward[j] = 0, 1 - share
            later.append((i, j, part, share))
        elif end[0] == 1:
            right[i] = end[1]
        else:
            inward[i], right[i] = 0.5, 1.5 * secants[i] + (i - j) * widths[i] * end[1] / 4
    slopes = _solve(below, above, right, is_cyclic=False)
    for i, j, part, share in later:
        slopes[i] = part - slopes[j] / share
    return slopes


def _end(end: Any, y: Array) -> Any:
    """A condition as "periodic", "not-a-knot", or a derivative's order and value."""
    if isinstance(end, str):
        if end not in ("periodic", "not-a-knot", *_NAMED):
            raise ValueError(f"CubicSpline: bc_type={end} is not allowed")
        return _NAMED.get(end, end)
    try:
        order, value = end
    except (TypeError, ValueError):
        raise ValueError(
            "CubicSpline: A specified derivative value must be given in the form (order, value)"
        ) from None
    if order not in (1, 2):
        raise ValueError("CubicSpline: The specified derivative order must be 1 or 2")
    value = operand(value, y)
    if value.shape != y.shape[1:]:
        raise ValueError(
            f"CubicSpline: `deriv_value` shape {value.shape} is not the expected one {y.shape[1:]}"
        )
    return order, value


def _ends(bc_type: Any, y: Array) -> list[Any]:
    if isinstance(bc_type, str):
        if bc_type == "periodic" and known(
            xp.any(~xp.isclose(y[0], y[-1], rtol=1e-15, atol=1e-15))
        ):
            raise ValueError(
                "CubicSpline: The first and last `y` point must be identical (within machine "
                "precision) when bc_type='periodic'"
            )
        return [_end(bc_type, y)] * 2
    if len(bc_type) != 2:
        raise ValueError(
            "CubicSpline: `bc_type` must contain 2 elements to specify start and end conditions"
        )
    if any([isinstance(end, str) and end == "periodic" for end in bc_type]):
        raise ValueError("CubicSpline: 'periodic' `bc_type` is defined for both curve ends")
    return [_end(end, y) for end in bc_type]


def _check(x: Array, y: Array, axis: int) -> None:
    if x.dtype.kind == "c":
        raise ValueError("CubicSpline: `x` must contain real values")
    if x.ndim != 1:
        raise ValueError("CubicSpline: `x` must be 1-dimensional")
    if x.size < 2:
        raise ValueError("CubicSpline: `x` must contain at least 2 elements")
    if not y.ndim or x.size != y.shape[axis % y.ndim]:
        raise ValueError(
            f"CubicSpline: The length of `y` along `axis`={axis} doesn't match the length of `x`"
        )
    faults = {
        "`x` must contain only finite values": ~xp.all(xp.isfinite(x)),
        "`y` must contain only finite values": ~xp.all(xp.isfinite(y)),
        "`x` must be strictly increasing sequence": xp.any(x[1:] <= x[:-1]),
    }
    if known(xp.any(xp.stack(list(faults.values())))):
        raise ValueError(f"CubicSpline: {next(text for text in faults if faults[text])}")


class CubicSpline(Piecewise):
    """The curve through points that is cubic between them, and has two continuous derivatives.

    `bc_type` is "not-a-knot", "natural", "clamped" or "periodic", or a pair of conditions, each
    a name or the order and value of a derivative. Derivatives reach `x`, `y` and those values.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        axis: int = 0,
        bc_type: Any = "not-a-knot",
        extrapolate: bool | str | None = None,
    ) -> None:
        x, y = operands(x, y)
        _check(x, y, axis)
        self.x, self.axis = x.astype(dt.float64), axis % y.ndim
        y = xp.moveaxis(y, self.axis, 0)
        ends = _ends(bc_type, y)
        y = y.astype(xp.result_type(y, dt.float64, *[e[1] for e in ends if type(e) is tuple]))
        if extrapolate is None:
            extrapolate = "periodic" if ends[0] == "periodic" else True
        self.extrapolate = extrapolate if extrapolate == "periodic" else bool(extrapolate)
        widths = lined_up(xp.diff(self.x), 0, y.ndim)
        secants = xp.diff(y, axis=0) / widths
        slopes = _slopes(widths, secants, ends)
        excess = (slopes[:-1] + slopes[1:] - 2 * secants) / widths
        bend = (secants - slopes[:-1]) / widths - excess
        self.c = xp.stack([excess / widths, bend, slopes[:-1], y[:-1]])
