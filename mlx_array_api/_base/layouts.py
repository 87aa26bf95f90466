"""Strided layouts: which elements of a base array a view shows.

Strides and offsets count elements of the base in row-major order, however its memory is really
laid out. A view of a view is therefore one layout, and costs the same at any depth.
"""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from math import gcd, prod
from operator import mul
from typing import NamedTuple, TypeAlias

from .shapes import Shape

#: shape, strides, offset. A plain tuple, because one is made for every subscript.
Layout: TypeAlias = tuple[Shape, tuple[int, ...], int]


@lru_cache(maxsize=8192)
def contiguous(shape: Shape) -> Layout:
    strides = [1] * len(shape)
    for axis in range(len(shape) - 1, 0, -1):
        strides[axis - 1] = strides[axis] * shape[axis]
    return shape, tuple(strides), 0


def permute(layout: Layout, axes: Sequence[int]) -> Layout:
    shape, strides, offset = layout
    if len(axes) == 2:
        i, j = axes
        return (shape[i], shape[j]), (strides[i], strides[j]), offset
    return tuple([shape[a] for a in axes]), tuple([strides[a] for a in axes]), offset


def narrow(layout: Layout, axis: int, start: int, length: int, step: int = 1) -> Layout:
    shape, strides, offset = layout
    return (
        (*shape[:axis], length, *shape[axis + 1 :]),
        (*strides[:axis], strides[axis] * step, *strides[axis + 1 :]),
        offset + start * strides[axis],
    )


@lru_cache(maxsize=1024)
def broadcast(layout: Layout, target: Shape) -> Layout:
    shape, strides, offset = layout
    extra = len(target) - len(shape)
    kept = [0 if n == 1 else stride for n, stride in zip(shape, strides, strict=True)]
    return target, (0,) * extra + tuple(kept), offset


def diagonal(layout: Layout, k: int) -> Layout:
    """The k-th diagonal of the last two axes."""
    (*batch, rows, columns), (*strides, down, right), offset = layout
    length = max(0, min(rows + min(k, 0), columns - max(k, 0)))
    return (*batch, length), (*strides, down + right), offset + (k * right if k > 0 else -k * down)


@lru_cache(maxsize=1024)
def _reshaped_strides(shape: Shape, strides: tuple[int, ...], target: Shape) -> Shape | None:
    # Merge the old axes into evenly spaced stretches; no new axis may straddle two of them.
    stretches: list[tuple[int, int]] = []
    for length, stride in zip(shape, strides, strict=True):
        if length == 1:
            continue
        if stretches and stretches[-1][1] == length * stride:
            length *= stretches.pop()[0]
        stretches.append((length, stride))
    result = []
    left = stride = 1
    for length in reversed(target):
        if left == 1 and length != 1:
            left, stride = stretches.pop()
        if left % length:
            return None
        result.append(stride)
        left //= length
        stride *= length
    return tuple(reversed(result))


def reshape(layout: Layout, target: Shape) -> Layout | None:
    """The same elements in another shape, or None where NumPy too would have to copy."""
    shape, strides, offset = layout
    if 0 in shape:
        return contiguous(target)
    new = _reshaped_strides(shape, strides, target)
    return None if new is None else (target, new, offset)


def tidy(layout: Layout) -> Layout:
    """Equal accesses must compare equal, so an axis of length one has no stride."""
    shape, strides, offset = layout
    if 1 not in shape and 0 not in shape:
        return layout
    return shape, tuple([s * (n > 1) for n, s in zip(shape, strides, strict=True)]), offset


@lru_cache(maxsize=1024)
def row_major(shape: Shape) -> Layout:
    """All of a shape, tidied."""
    return tidy(contiguous(shape))


def agree(shape: Shape, strides: Shape, wanted: Shape) -> bool:
    """Whether two sets of strides visit the same elements of a shape."""
    return all([n == 1 or a == b for n, a, b in zip(shape, strides, wanted, strict=False)])


def _unravel(position: int, shape: Shape) -> list[int]:
    coordinates = []
    for length in reversed(shape):
        position, index = divmod(position, length)
        coordinates.append(index)
    return coordinates[::-1]


def coordinates_in(shape: Shape, layout: Layout) -> tuple[list[int], list[list[int]]] | None:
    """A layout over `shape` as a first element, and a step through `shape` for each of its axes.

    None if an axis wraps around, as it does in a flattened matrix.
    """
    lengths, strides, offset = tidy(layout)
    start = _unravel(offset, shape)
    steps = [
        [b - a for a, b in zip(start, _unravel(offset + stride, shape), strict=True)]
        for stride in strides
    ]
    for axis, length in enumerate(shape):
        reaches = [step[axis] * (n - 1) for step, n in zip(steps, lengths, strict=True)]
        low, high = sum([r for r in reaches if r < 0]), sum([r for r in reaches if r > 0])
        if start[axis] + low < 0 or start[axis] + high >= length:
            return None
    return start, steps


def dot(a: Sequence[int], b: Sequence[int]) -> int:
    return sum(map(mul, a, b))


@lru_cache(maxsize=4096)
def compose(below: Layout, layout: Layout) -> Layout | None:
    """A layout over the elements that `below` shows, as one over what lies under both."""
    if layout == row_major(below[0]):
        return tidy(below)
    lengths: list[int] = []
    strides: list[int] = []
    for length, stride in zip(below[0], below[1], strict=True):
        if length > 1:
            if strides and strides[-1] == stride * length:  # evenly spaced, and so one axis
                length *= lengths.pop()
                strides.pop()
            lengths.append(length)
            strides.append(stride)
    if strides == [1]:
        return tidy((layout[0], layout[1], layout[2] + below[2]))
    found = coordinates_in(tuple(lengths), layout)
    if found is None:
        return None
    start, steps = found
    return (
        layout[0],
        tuple([dot(step, strides) for step in steps]),
        below[2] + dot(start, strides),
    )


@lru_cache(maxsize=1024)
def is_one_to_one(shape: Shape, strides: Shape) -> bool:
    """Whether each axis steps over all that the finer ones reach, so no element is shown twice."""
    reach = 0
    for stride, length in sorted(zip(map(abs, strides), shape, strict=True)):
        if length > 1 and stride <= reach:
            return False
        reach += stride * (length - 1)
    return True


class Slicing(NamedTuple):
    """A layout as ``base.reshape(frame)[key].transpose(order).reshape(shape)``, then broadcast."""

    frame: Shape
    key: tuple[slice, ...]
    order: tuple[int, ...]
    shape: Shape


def _slicing_of(frame: Shape, layout: Layout) -> Slicing | None:
    shape, strides, offset = layout
    steps = contiguous(frame)[1]
    starts = [offset // step % length for step, length in zip(steps, frame, strict=True)]
    key = [slice(start, start + 1) for start in starts]
    order: list[int] = []
    for length, stride in zip(shape, strides, strict=True):
        if length == 1 or stride == 0:
            continue
        axis = next(a for a, step in enumerate(steps) if stride % step == 0 and frame[a] > 1)
        step = stride // steps[axis]
        last = starts[axis] + (length - 1) * step
        if axis in order or not 0 <= last < frame[axis]:
            return None
        stop = last + 1 if step > 0 else last - 1
        key[axis] = slice(starts[axis], stop if stop >= 0 else None, step)
        order.append(axis)
    order += [axis for axis in range(len(frame)) if axis not in order]
    unbroadcast = tuple(n if stride else 1 for n, stride in zip(shape, strides, strict=True))
    return Slicing(frame, tuple(key), tuple(order), unbroadcast)


@lru_cache(maxsize=1024)
def as_slicing(base: Shape, layout: Layout) -> Slicing | None:
    """Express a non-empty layout by slices, which MLX can run without index arrays."""
    found = _slicing_of(base, layout)
    if found is not None:
        return found
    frame, block = [], prod(base)
    used = (abs(s) for n, s in zip(layout[0], layout[1], strict=True) if n > 1 and s)
    for stride in [*sorted(used, reverse=True), 1]:
        inner = gcd(block, stride)
        frame.append(block // inner)
        block = inner
    return _slicing_of(tuple(frame), layout)
