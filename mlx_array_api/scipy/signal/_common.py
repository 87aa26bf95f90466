"""What the functions of `signal` share: arguments, time as the last axis, and a signal's ends."""

from __future__ import annotations

from collections.abc import Iterable
from itertools import chain
from operator import index
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.devices import CPU
from ..._numpy.routines._common import gather, is_traced
from .._arguments import operand
from .._delegation import Unsupported
from .._refusals import Invalid

#: The ways in which a signal can go on beyond its ends, by the names that `upfirdn` has.
MODES = (
    *("constant", "edge", "wrap", "symmetric", "reflect"),
    *("antisymmetric", "antireflect", "smooth", "line"),
)


def samples(x: Any, beside: Array | None = None) -> Array:
    """An array with at least one axis and one element. SciPy has the conventions for others."""
    result = operand(x, beside)
    if not result.ndim or not result.size:
        raise Unsupported("empty or 0-d arrays")
    return result


def coefficients(x: Any) -> Array:
    """A few numbers. New ones stay on the CPU, where checking them waits for no GPU."""
    if type(x) is Array:
        return x
    try:
        return xp.asarray(x, device=CPU)
    except (TypeError, OverflowError):
        raise Unsupported("data that is not numbers of our dtypes") from None


def whole_number(what: str, value: Any, least: int) -> int:
    try:
        number = index(value)
    except TypeError:
        raise Unsupported(f"{what} that is no integer") from None
    if number < least:
        raise Invalid(f"{what} must be at least {least}, not {number}")
    return number


def axis_of(x: Array, axis: Any) -> int:
    axis = whole_number("axis", axis, -x.ndim)
    if axis >= x.ndim:
        raise Invalid(f"axis {axis} is out of bounds for {x.ndim} dimensions")
    return int(axis % x.ndim)


def to_last(x: Array, axis: int) -> Array:
    return x if axis == x.ndim - 1 else xp.moveaxis(x, axis, -1)


def from_last(x: Array, axis: int) -> Array:
    """A result with time back at `axis`. It is no view, so it keeps nothing else alive."""
    return (x if axis == x.ndim - 1 else xp.moveaxis(x, -1, axis)).copy()


def floating(x: Array) -> Array:
    """Single and double precision stay, and anything else becomes float64."""
    return x if x.dtype.kind in "fc" and not dt.is_half(x.dtype) else x.astype(xp.float64)


def like(x: Array, values: Any) -> Array:
    """Real constants, with the precision and device of `x`."""
    return xp.asarray(values, dtype=dt.real_of(x.dtype), device=x.device)


def _beyond(x: Array, places: Any, mode: str, value: Any) -> Array:
    """The signal at places past its last sample."""
    length, shape = x.shape[-1], (*x.shape[:-1], len(places))
    first, last = x[..., :1], x[..., -1:]

    def at(indices: Any) -> Array:
        return gather(x, xp.asarray(indices, device=x.device), x.ndim - 1)

    def where(condition: Any, a: Array, b: Array) -> Array:
        return xp.where(xp.asarray(condition, device=x.device), a, b)

    if mode == "constant":
        return xp.full(shape, value, dtype=x.dtype, device=x.device)
    if mode == "wrap":
        return at(places % length)
    if mode in ("symmetric", "antisymmetric"):
        places = places % (2 * length)
        found = at(np.minimum(places, 2 * length - 1 - places))
        return found if mode == "symmetric" else where(places < length, found, -found)
    if mode == "edge" or length == 1:
        return xp.broadcast_to(last, shape)
    if mode in ("smooth", "line"):
        slope = last - x[..., -2:-1] if mode == "smooth" else (last - first) / (length - 1)
        return last + slope * like(x, places - (length - 1))
    periods, places = np.divmod(places - 1, 2 * length - 2)
    found = at(np.minimum(places + 1, 2 * length - 3 - places))
    if mode == "reflect":
        return found
    found = where(places + 1 < length, found, 2 * last - found)
    return found + (last - first) * like(x, 2 * periods) if periods.any() else found


def stretch(x: Array, start: int, stop: int, mode: str = "constant", value: Any = 0) -> Array:
    """``x[..., start:stop]``, where `x` goes on beyond both ends by one of `MODES`."""
    length = x.shape[-1]
    inside = x[..., max(start, 0) : max(stop, 0)]
    if start >= 0 and stop <= length:
        return inside
    parts = [inside]
    if start < 0:
        places = length - 1 - np.arange(start, min(stop, 0))
        parts.insert(0, _beyond(x[..., ::-1], places, mode, value))
    if stop > length:
        parts.append(_beyond(x, np.arange(max(start, length), stop), mode, value))
    return xp.concat(parts, axis=-1)


def joined(parts: Iterable[Array], length: int) -> Array:
    """Parts one after another in time. Each goes straight to its place, unless it is traced."""
    parts = iter(parts)
    first = next(parts)
    if is_traced(first):  # the derivative of each write would be a pass over the whole
        return xp.concat([first, *parts], axis=-1)
    result, start = xp.empty((*first.shape[:-1], length), dtype=first.dtype, device=first.device), 0
    for part in chain([first], parts):
        result[..., start : start + part.shape[-1]] = part
        start += part.shape[-1]
    return result


def frames(x: Array, length: int, step: int) -> Array:
    """A view of the stretches of a length, one every `step` samples, along a new last axis."""
    return xp.lib.stride_tricks.sliding_window_view(x, length, axis=-1)[..., ::step, :]
