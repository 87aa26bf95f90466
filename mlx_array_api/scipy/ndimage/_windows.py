"""An array extended past its edges, and the neighbours of each element as views of that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base.shapes import Shape, with_length
from ..._numpy.routines._common import cut, gather, is_traced
from .._blocks import block_length, in_blocks, is_cut_cheaply

_MODES = {
    **{mode: mode for mode in ("reflect", "mirror", "nearest", "wrap", "constant")},
    "grid-mirror": "reflect",
    "grid-wrap": "wrap",
    "grid-constant": "constant",
}
#: A window of up to this length is combined in one step, and a longer one from such steps.
_DIRECT, _RADIX = 16, 8
#: A filter holds so many arrays at once: its input, that extended, and its result.
_COPIES = 3
#: An axis must hold so many windows for its edges to be a small part of it.
_LEAST_WINDOWS = 8


class Pass(NamedTuple):
    """A filter, as ``function(x, *options)``."""

    function: Callable[..., Array]
    options: tuple[Any, ...]
    #: How many elements of the first axis it sees to either side, and how it extends that axis.
    reach: int
    mode: str


def boundary(name: str, mode: Any) -> str:
    """One of the five ways to extend an array."""
    if isinstance(mode, list | tuple):
        raise RuntimeError(f"{name}: A sequence of modes is not supported")
    if not isinstance(mode, str) or mode not in _MODES:
        raise RuntimeError(f"{name}: boundary mode not supported: {mode!r}")
    return _MODES[mode]


def folded(index: Any, length: int, mode: str) -> Any:
    """The element that any position shows, where an axis repeats. It takes NumPy's arrays too."""
    if mode == "wrap" or length == 1:
        return index % length
    last = 2 * length - (1 if mode == "reflect" else 2)
    index = index % (2 * length if mode == "reflect" else last)
    return index + (index >= length) * (last - 2 * index)


def _margin(x: Array, axis: int, start: int, stop: int, mode: str, cval: Any) -> Array:
    """The positions from `start` to `stop`, which all lie on one side of the array."""
    length, shape = x.shape[axis], with_length(x.shape, axis, stop - start)
    if mode == "constant":
        return xp.broadcast_to(xp.asarray(cval, dtype=x.dtype, device=x.device), shape)
    if mode == "nearest":
        return xp.broadcast_to(cut(x, axis, 0, 1) if start < 0 else cut(x, axis, -1, None), shape)
    if stop - start >= length:
        index = folded(np.arange(start, stop), length, mode)
        return gather(x, xp.asarray(index, device=x.device), axis)
    first, last = folded(start, length, mode), folded(stop - 1, length, mode)
    step = 1 if first <= last else -1
    return cut(x, axis, first, last + step if last + step >= 0 else None, step)


def extended(x: Array, shape: Shape, centres: Sequence[int], mode: str, cval: Any) -> Array:
    """`x` with the margins that a kernel of this shape reaches, unless the mode is "valid"."""
    if mode == "valid":
        return x
    for axis, (taps, before) in enumerate(zip(shape, centres, strict=True)):
        if taps > 1:
            length, after = x.shape[axis], taps - 1 - before
            left = [_margin(x, axis, -before, 0, mode, cval)] if before else []
            right = [_margin(x, axis, length, length + after, mode, cval)] if after else []
            x = xp.concat([*left, x, *right], axis=axis)
    return x


def extended_along(x: Array, axis: int, taps: int, centre: int, mode: str, cval: Any) -> Array:
    shape = with_length((1,) * x.ndim, axis, taps)
    return extended(x, shape, with_length((0,) * x.ndim, axis, centre), mode, cval)


def reach_of(taps: int, centre: int, axis: int = 0) -> int:
    return 0 if axis else max(centre, taps - 1 - centre)


def under(
    function: Callable[..., Array], footprint: Any, centre: Sequence[int], mode: str, *more: Any
) -> Pass:
    """A replayed filter ``function(x, footprint, centre, mode, *more)``."""
    reach = reach_of(len(footprint), centre[0]) if centre else 0
    return Pass(_without_a_copy, (function, footprint, centre, mode, *more), reach, mode)


def _without_a_copy(x: Array, function: Any, footprint: Any, *options: Any) -> Array:
    """Where an extended copy would be large, filter the edges apart, and the rest where it lies.

    With one axis to extend, the kernel does that by itself. The CPU goes by slabs instead.
    """
    if is_cut_cheaply(x):
        return function(x, footprint, *options)
    window = footprint.shape
    axes = [axis for axis, taps in enumerate(window) if taps > 1]
    grown = tuple([length + taps - 1 for length, taps in zip(x.shape, window, strict=True)])
    if (
        len(axes) < 2
        or block_length(grown, 1, x) == grown[0]
        or any([x.shape[axis] < _LEAST_WINDOWS * window[axis] for axis in axes])
        or any([type(y) is Array and is_traced(y) for y in (x, footprint, *options)])
    ):
        return function(x, footprint, *options)
    edges = [_ends(x, axis, function.__wrapped__, footprint, *options) for axis in axes]
    return _framed(x, function.__wrapped__, len(axes), *edges, footprint, *options)


@replayed
def _ends(x: Array, axis: int, function: Any, footprint: Any, *options: Any) -> Array:
    """Filter the two ends of an axis, joined. In any mode that is right at its outer edges."""
    taps = footprint.shape[axis]
    ends = xp.concat([cut(x, axis, 0, taps), cut(x, axis, -taps, None)], axis=axis)
    return function(ends, footprint, *options)


@replayed
def _framed(x: Array, function: Any, count: int, *rest: Any) -> Array:
    edges, (footprint, centre, _, *more) = list(rest[:count]), rest[count:]
    result = function(x, footprint, centre, "valid", *more)
    for axis in reversed([axis for axis, taps in enumerate(footprint.shape) if taps > 1]):
        before, taps = centre[axis], footprint.shape[axis]
        inside = [slice(centre[k], centre[k] + result.shape[k]) for k in range(axis)]
        edge = edges.pop()[tuple(inside)]
        sides = cut(edge, axis, 0, before), cut(edge, axis, taps + before + 1, None)
        result = xp.concat([sides[0], result, sides[1]], axis=axis)
    return result


def filtered(x: Array, *passes: Pass) -> Array:
    """Apply filters in turn, to so few rows at a time that their copies stay small."""

    def apply(y: Array) -> Array:
        for function, options, _, _ in passes:
            y = function(y, *options)
        return y

    if not (passes and x.size > 1 and is_cut_cheaply(x)):
        return apply(x)
    reach, step = sum([each.reach for each in passes]), block_length(x.shape, _COPIES, x)
    copies = round(_COPIES * (1 + 2 * reach / step))  # counting the rows that slabs share
    step = block_length(x.shape, copies, x)
    height = step + 2 * reach  # the same for all slabs, so that one plan serves them
    wraps = any([each.reach and each.mode == "wrap" for each in passes])
    if wraps or height >= min(len(x), 2 * step):
        return apply(x)

    def rows(start: int, stop: int) -> Array:
        """Those that a slab's false edges spoil are dropped."""
        first = min(max(start - reach, 0), len(x) - height)
        return apply(x[first : first + height])[start - first : stop - first]

    return in_blocks(rows, x.shape, copies, x)


def neighbour(padded: Array, shape: Shape, tap: Sequence[int]) -> Array:
    """What one element of a kernel lies on, for each element of the result."""
    spans = zip(tap, padded.shape, shape, strict=True)
    return padded[tuple([slice(i, i + length - taps + 1) for i, length, taps in spans])]


def sliding(combine: Callable[[Array, Array], Array], padded: Array, axis: int, size: int) -> Array:
    """Combine each `size` consecutive elements, in a time that grows as its logarithm."""
    count = padded.shape[axis] - size + 1
    parts: list[Array] = []
    start, width = 0, 1  # an element of `padded` stands for `width` of the original
    while size:
        size, digit = (0, size) if size <= _DIRECT else divmod(size, _RADIX)
        parts += [
            cut(padded, axis, i, i + count) for i in range(start, start + digit * width, width)
        ]
        start += digit * width
        if size:
            rest = padded.shape[axis] - (_RADIX - 1) * width
            steps = range(0, _RADIX * width, width)
            padded = reduce(combine, [cut(padded, axis, i, i + rest) for i in steps])
            width *= _RADIX
    return reduce(combine, parts)
