"""B-splines on a grid: their coefficients, and which of those a point needs, with what weight."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cache, reduce
from math import ceil, comb, factorial, log
from typing import Any, NamedTuple

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ._linear import along_each
from ._windows import folded

#: How each mode extends the coefficients: to find them, and to read them.
EXTENSIONS = {
    "constant": ("mirror", "mirror"),
    "mirror": ("mirror", "mirror"),
    "wrap": ("mirror", "mirror"),
    "reflect": ("reflect", "reflect"),
    "grid-mirror": ("reflect", "reflect"),
    "nearest": ("reflect", "nearest"),
    "grid-wrap": ("wrap", "wrap"),
    "grid-constant": ("mirror", "constant"),
}
#: Along a shorter axis, float32 holds every half.
_EXACT_LENGTH = 2**22


@cache
def _pieces(order: int) -> list[list[float]]:
    """Each tap's weight as a polynomial in the fraction of a step, from the highest power."""

    def coefficient(tap: int, power: int) -> float:
        knots = range(order - tap + 1)
        terms = [
            (-1) ** k * comb(order + 1, k) * (order - tap - k) ** (order - power) for k in knots
        ]
        return comb(order, power) * sum(terms) / factorial(order)

    return [[coefficient(tap, p) for p in range(order, -1, -1)] for tap in range(order + 1)]


@cache
def _inverse_filter(order: int, eps: float) -> Any:
    """The response that undoes sampling the spline, as far as it exceeds rounding."""
    samples = [np.polyval(piece, 0.0 if order % 2 else 0.5) for piece in _pieces(order)]
    poles = [z for z in np.roots(np.trim_zeros(samples)).real if abs(z) < 1]
    radius = ceil(log(eps / 4) / log(max(map(abs, poles))))
    distance = np.abs(np.arange(-2 * radius, 2 * radius + 1))
    response = reduce(np.convolve, [(1 - z) / (1 + z) * z**distance for z in poles])
    half = response[len(response) // 2 :][: radius + 1]
    return np.concatenate([half[:0:-1], half])


def coefficients(x: Array, order: int, axes: Iterable[int], mode: str) -> Array:
    """What makes the spline along some axes pass through `x`, which is of a working dtype."""
    if order < 2:
        return x
    response = _inverse_filter(order, float(xp.finfo(x.dtype).eps))
    return along_each(x, response, [k for k in axes if x.shape[k] > 1], EXTENSIONS[mode][0])


class Taps(NamedTuple):
    """What some points need along one axis."""

    #: The place of each coefficient, which is in range.
    places: list[Array]
    #: None for the one tap of order 0.
    weights: list[Array | None]
    #: For each tap, where it is in the array, in the mode that has a constant beyond.
    present: list[Array | None]
    #: Where the point has a value other than the constant, if that may not be everywhere.
    valid: Array | None


def _modulo(x: Array, period: int) -> Array:
    return x - period * xp.floor(x / period)


def _near_the_array(x: Array, length: int, order: int, mode: str) -> Array:
    """Coordinates of the same values, at most one period from the start."""
    if mode in ("nearest", "grid-constant"):
        return xp.minimum(xp.maximum(x, -order - 1), length + order)
    if mode == "constant":
        return xp.where((x >= 0) & (x <= length - 1), x, 0)
    if mode == "grid-wrap":
        return _modulo(x, length)
    if length == 1:
        return x * 0
    last = length - 1
    if mode == "wrap":
        below = last - _modulo(-x, last)
        return xp.where(x < 0, below, xp.where(x > last, _modulo(x, last), x))
    period = 2 * last if mode == "mirror" else 2 * length
    if order:
        return _modulo(x, period)
    # Halfway between two elements, it matters in which direction a point is seen.
    if mode == "mirror":
        y = _modulo(xp.abs(x), period)
        return xp.where((y >= length) | ((x < 0) & (y >= last)), period - y, y)
    y = _modulo(xp.where(x < 0, -1 - x, x), period)
    return xp.where(y >= length, period - 1 - y, y)


def _in_range(index: Array, length: int, order: int, extension: str) -> Array:
    if extension in ("nearest", "constant"):
        return xp.clip(index, 0, length - 1)
    if length <= 2 * order + 2:
        return folded(index, length, extension)
    # It is only a few steps beyond one period, which needs no division.
    if extension == "wrap":
        return xp.where(index < 0, index + length, xp.where(index < length, index, index - length))
    if extension == "mirror":
        return xp.abs(xp.minimum(index, 2 * length - 2 - index))
    index = xp.minimum(index, 2 * length - 1 - index)
    return xp.maximum(index, -1 - index)


def _horner(polynomial: list[float], t: Array) -> Array:
    value: Any = polynomial[0]
    for coefficient in polynomial[1:]:
        value = value * t + coefficient if coefficient else value * t
    return value


def taps(x: Array, length: int, order: int, mode: str, dtype: dt.DType) -> Taps:
    """The taps of the coordinates `x`, with weights of a real `dtype`."""
    extension = EXTENSIONS[mode][1]
    valid = None
    if mode == "constant":
        valid = (x >= 0) & (x <= length - 1)
    elif extension in ("mirror", "reflect", "wrap"):
        valid = xp.isfinite(x)
        x = xp.where(valid, x, 0)
    x = _near_the_array(x, length, order, mode)
    x = x if order % 2 else x + 0.5
    whole = xp.floor(x)
    fraction = (x - whole).astype(dtype, copy=False)
    # NaN converts to any integer, and a huge coordinate loses its place in the period.
    reach = length + order + 1 if extension in ("nearest", "constant", "wrap") else 2 * length
    first = whole.astype(dt.int64)
    first = first if mode == "constant" else xp.clip(first, -order - 1, reach)
    first = first - order // 2 if order > 1 else first
    indices = [first + tap if tap else first for tap in range(order + 1)]
    if mode == "constant" and 2 * order + 2 < length < _EXACT_LENGTH:
        # The point lies within the array, so a tap can pass only the end on its own side.
        places = [*map(xp.abs, indices[: order // 2]), indices[order // 2]]
        places += [xp.minimum(i, 2 * length - 2 - i) for i in indices[order // 2 + 1 :]]
    else:
        places = [_in_range(index, length, order, extension) for index in indices]
    return Taps(
        places,
        [_horner(piece, fraction) for piece in _pieces(order)] if order else [None],
        [(i >= 0) & (i < length) if extension == "constant" else None for i in indices],
        valid,
    )
