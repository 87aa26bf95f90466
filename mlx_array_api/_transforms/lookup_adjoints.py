"""Carry the cotangents of many lookups by index arrays back to their table in one pass."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

from .._base.layouts import Layout
from .._base.shapes import Shape, broadcast
from .._graph import movement
from .._ir.node import Node
from .._primitives.indexing import ACCUMULATE
from .._runtime.record import record
from .nodes import zeros_like


class Lookup(NamedTuple):
    """The cotangent of a gather from a table, or from the view of it that has `layout`."""

    layout: Layout | None
    axis: int
    indices: tuple[Node, ...]
    back: Node


def _flattened(lookup: Lookup, shape: Shape) -> list[Node]:
    """The cotangent and the indices, with one axis in place of those of the indices."""
    _, axis, indices, back = lookup
    common = broadcast("index", *[index.shape for index in indices])
    flat = (*shape[:axis], prod(common), *shape[axis + len(indices) :])
    indices = tuple([movement.flatten(movement.broadcast_to(x, common)) for x in indices])
    return [movement.reshape(back, flat), *indices]


def accumulated(table: Node, lookups: list[Lookup]) -> list[tuple[Layout | None, Node]]:
    """A cotangent for each way in which the table, or a view of it, was indexed."""
    groups: dict[tuple[Layout | None, int, int], list[Lookup]] = {}
    for lookup in lookups:
        groups.setdefault((lookup.layout, lookup.axis, len(lookup.indices)), []).append(lookup)
    found = []
    for (layout, axis, _), group in groups.items():
        shape = table.shape if layout is None else layout[0]
        if len(group) == 1:
            inputs = [group[0].back, *group[0].indices]
        else:
            backs, *indices = zip(*[_flattened(lookup, shape) for lookup in group], strict=True)
            inputs = [movement.concat(backs, axis), *[movement.concat(x, 0) for x in indices]]
        found.append((layout, record(ACCUMULATE, (zeros_like(table, shape), *inputs), axis, "add")))
    return found
