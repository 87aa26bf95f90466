"""Which element of an operand each position of a kernel needs.

That is always an affine function of the position, within a box of positions. So views,
broadcasts, padding and joins cost a kernel only some index arithmetic.
"""

from __future__ import annotations

from functools import lru_cache
from math import prod
from typing import NamedTuple

from .._base import layouts
from .._base.layouts import Layout, compose, coordinates_in, dot, tidy
from .._base.shapes import Shape


class Access(NamedTuple):
    """The positions from `corner` on, as many as `layout` has, read those of its elements."""

    corner: Shape
    layout: Layout
    #: The shape that the kernel ranges over.
    frame: Shape


@lru_cache(maxsize=1024)
def whole(shape: Shape) -> Access:
    return Access((0,) * len(shape), layouts.row_major(shape), shape)


def through(below: Layout, access: Access) -> Access | None:
    layout = compose(below, access.layout)
    return layout and Access(access.corner, layout, access.frame)


def widened(shape: Shape, access: Access) -> Access:
    """The access to all of `shape`, if this is most of that one, as in ``x[1:] += y``."""
    corner, (lengths, strides, offset), frame = access
    if shape != frame or 2 * prod(lengths) < prod(shape):
        return access
    steps = whole(shape).layout[1]
    in_step = tidy((lengths, steps, dot(corner, steps))) == (lengths, strides, offset)
    return whole(shape) if in_step else access


def broadcast(own: Shape, shape: Shape) -> Layout:
    return layouts.broadcast(layouts.contiguous(own), shape)


class Box(NamedTuple):
    """A block of an array, each of whose elements shows one of another's."""

    corner: Shape
    lengths: Shape
    #: In the other array, for each of this one's axes.
    strides: Shape
    offset: int


@lru_cache(maxsize=1024)
def box_of(shape: Shape, region: Layout, own: Shape) -> Box | None:
    """Where values of shape `own` land when a region is assigned to, if that is a block."""
    found = coordinates_in(shape, region)
    if found is None:
        return None
    corner, lengths, strides, offset = found[0], [1] * len(shape), [0] * len(shape), 0
    for length, step, stride in zip(region[0], found[1], broadcast(own, region[0])[1], strict=True):
        if length == 1:
            continue
        moved = [axis for axis, distance in enumerate(step) if distance]
        if len(moved) != 1 or abs(step[moved[0]]) != 1 or lengths[moved[0]] > 1:
            return None
        axis = moved[0]
        lengths[axis], strides[axis] = length, stride * step[axis]
        if step[axis] < 0:
            corner[axis] -= length - 1
            offset += stride * (length - 1)
    return Box(tuple(corner), tuple(lengths), tuple(strides), offset)


#: An access that no position makes.
NOWHERE = Access((), ((0,), (0,), 0), ())


@lru_cache(maxsize=4096)
def within(shape: Shape, box: Box, access: Access) -> Access | None:
    """The part of an access to `shape` that falls in a box, as an access to what the box shows."""
    found = coordinates_in(shape, access.layout)
    if found is None:
        return None
    start, steps = found
    low, high = [0] * len(steps), [n - 1 for n in access.layout[0]]
    for axis, (first, length) in enumerate(zip(box.corner, box.lengths, strict=True)):
        movers = [k for k, step in enumerate(steps) if step[axis]]
        ends = first - start[axis], first + length - 1 - start[axis]
        if length == shape[axis]:
            continue
        if len(movers) > 1:
            return None
        if not movers:
            if not ends[0] <= 0 <= ends[1]:
                return NOWHERE
            continue
        k = movers[0]
        step = steps[k][axis]
        near, far = ends if step > 0 else ends[::-1]
        low[k], high[k] = max(low[k], -(-near // step)), min(high[k], far // step)
    if any([a > b for a, b in zip(low, high, strict=True)]):
        return NOWHERE
    strides = [dot(step, box.strides) for step in steps]
    offset = box.offset + dot([a - b for a, b in zip(start, box.corner, strict=True)], box.strides)
    lengths = tuple([b - a + 1 for a, b in zip(low, high, strict=True)])
    corner = tuple([a + b for a, b in zip(access.corner, low, strict=True)])
    return Access(corner, tidy((lengths, tuple(strides), offset + dot(low, strides))), access.frame)
