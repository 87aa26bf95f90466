"""Views such as ``m[i]``, where `i` is an integer number that is still pending."""

from __future__ import annotations

from .._base.layouts import Layout
from .._graph import movement
from .._ir.node import Node
from .._primitives.indexing import GATHER
from .._runtime.evaluate import read
from .._runtime.record import record
from . import scatter
from .handle import Handle, View
from .keys import Selection


def gather(region: View, selection: Selection) -> Node:
    if len(selection.indices) == 1:
        return movement.take(region.read(), selection.indices[0], selection.axis)
    return record(GATHER, (region.read(), *selection.indices), selection.axis)


class Pick(View):
    """A view that reads by a gather and writes by a scatter, so that its position can wait.

    Only asking for its `layout` evaluates the indices. A view of it has it for a base.
    """

    __slots__ = ("region", "selection")
    is_strided = False

    def __init__(self, region: View, selection: Selection) -> None:
        self.region, self.selection = region, selection
        self.base, self.carrier, self.part = region.base, region.carrier, region.part
        self.signature = region.signature.like[scatter.selected_shape(selection)]
        self.is_writable = region.is_writable

    @property
    def strides(self) -> tuple[int, ...]:
        first, strides = self.selection.axis, self.region.layout[1]
        return strides[:first] + strides[first + len(self.selection.indices) :]

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        lengths, strides, offset = self.region.layout
        for axis, index in enumerate(self.selection.indices, self.selection.axis):
            offset += int(read(index)) % lengths[axis] * strides[axis]
        return self.shape, self.strides, offset

    def read(self, owner: Handle | None = None) -> Node:
        return gather(self.region, self.selection)

    def write(self, owner: Handle | None, value: Node) -> None:
        if 0 not in self.shape:
            scatter.assign(self.region, self.selection, self.shape, value)
