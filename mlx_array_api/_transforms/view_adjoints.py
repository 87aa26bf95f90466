"""Carry cotangents from views back to their base, in time proportional to the views' sizes."""

from __future__ import annotations

from functools import lru_cache
from itertools import product
from math import prod
from operator import itemgetter

import numpy as np

from .._base import dtypes as dt
from .._base.layouts import Layout, contiguous, narrow
from .._graph import movement
from .._graph.arithmetic import binary
from .._graph.convert import from_numpy
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.indexing import ACCUMULATE
from .._primitives.movement import UPDATE
from .._runtime.record import make, record
from .nodes import sum_to, zeros_like

#: A view's layout, and its cotangent.
Piece = tuple[Layout, Node]

#: Up to this many shifted copies are added up, which fuses. More are scattered.
_MOST_SHIFTS = 32


def _is_one_to_one(layout: Layout, axes: list[int]) -> bool:
    """Whether each of these axes steps over all that the finer ones reach."""
    reach = 0
    for stride, length in sorted([(abs(layout[1][a]), layout[0][a]) for a in axes]):
        if stride <= reach:
            return False
        reach += stride * (length - 1)
    return True


@lru_cache(maxsize=256)
def _overlapping_axes(layout: Layout) -> list[int]:
    """Short axes, such as those of a sliding window, without which no element is shown twice."""
    shape = layout[0]
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    if _is_one_to_one(layout, axes):
        return []
    kept: list[int] = []
    for axis in sorted(axes, key=shape.__getitem__, reverse=True):
        if _is_one_to_one(layout, [*kept, axis]):
            kept.append(axis)
    return [axis for axis in axes if axis not in kept]


def _unbroadcast(layout: Layout, back: Node) -> Piece:
    shape, strides, offset = layout
    if 0 not in strides:
        return layout, back
    shape = tuple([n if stride else 1 for n, stride in zip(shape, strides, strict=True)])
    return (shape, strides, offset), sum_to(back, shape)


def _updated(whole: Node, back: Node, layout: Layout) -> Node:
    return make(UPDATE, (whole, back), (layout,), whole.shape, whole.size, whole.dtype)


def _scattered(base: Node, starts: Node | int, layout: Layout, back: Node) -> Node:
    """Add up a view at each of the offsets `starts`, element by element."""
    positions = starts
    for length, stride in zip(layout[0], layout[1], strict=True):
        if isinstance(positions, Node):
            positions = movement.reshape(positions, (*positions.shape, 1))
        steps = binary(ew.MULTIPLY, movement.iota(length, base.device), stride)
        positions = binary(ew.ADD, steps, positions)
    assert isinstance(positions, Node)
    back = movement.reshape(back, positions.shape)
    flat = record(ACCUMULATE, (zeros_like(base, (base.size,)), back, positions), 0, "add")
    return movement.reshape(flat, base.shape)


def spread(base: Node, layout: Layout, back: Node) -> Node:
    """The cotangent of a base from that of one view."""
    layout, back = _unbroadcast(layout, back)
    shape, strides, offset = layout
    if not (axes := _overlapping_axes(layout)):
        if back.size == base.size and min(strides, default=0) >= 0:
            order = sorted(range(len(shape)), key=lambda axis: -strides[axis])
            return movement.reshape(movement.permute(back, order), base.shape)
        return _updated(zeros_like(base), back, layout)
    if prod([shape[axis] for axis in axes]) > _MOST_SHIFTS:
        return _scattered(base, offset, layout, back)
    total = None
    for index in product(*[range(shape[axis]) for axis in axes]):
        target, part = layout, contiguous(shape)
        for axis, i in zip(axes, index, strict=True):
            target, part = narrow(target, axis, i, 1), narrow(part, axis, i, 1)
        total = plus(total, _updated(zeros_like(base), movement.view(back, part), target))
    assert total is not None
    return total


def plus(total: Node | None, term: Node) -> Node:
    return term if total is None else binary(ew.ADD, total, term)


def _added_in_place(total: Node | None, base: Node, layout: Layout, back: Node) -> Node:
    layout, back = _unbroadcast(layout, back)
    if total is None or _overlapping_axes(layout):
        return plus(total, spread(base, layout, back))
    total = movement.broadcast_to(total, base.shape)
    return _updated(total, binary(ew.ADD, movement.view(total, layout), back), layout)


def _spread_alike(base: Node, pieces: list[Piece]) -> Node:
    """Views that differ only in their offsets are one view of a further axis, or one gather."""
    (shape, strides, _), _ = pieces[0]
    ordered = sorted([(layout[2], back) for layout, back in pieces], key=itemgetter(0))
    offsets = np.array([offset for offset, _ in ordered], np.int64)
    rows = [back if shape else movement.reshape(back, (1,)) for _, back in ordered]
    stack = movement.reshape(movement.concat(rows, 0), (len(rows), *shape))
    steps = np.diff(offsets)
    if (steps == steps[0]).all():
        return spread(base, (stack.shape, (int(steps[0]), *strides), ordered[0][0]), stack)
    starts = from_numpy("view", offsets, dt.int64, base.device, fresh=True)
    return _scattered(base, starts, (shape, strides, 0), stack)


def spread_all(total: Node | None, base: Node, pieces: list[Piece]) -> Node | None:
    """Add the cotangents of small views to that of their base, without a pass over it for each."""
    groups: dict[tuple[object, ...], list[Piece]] = {}
    for piece in pieces:
        groups.setdefault(piece[0][:2], []).append(piece)
    for group in groups.values():
        if len(group) > 4 and sum([back.size for _, back in group]) * 64 > base.size:
            total = plus(total, _spread_alike(base, group))
        else:
            for layout, back in group:
                total = _added_in_place(total, base, layout, back)
    return total
