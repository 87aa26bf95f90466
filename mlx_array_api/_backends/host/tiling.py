"""How a shape is cut into tiles, and in which order a reduction takes them.

That depends on the program alone, so a sum has the same bits with any number of threads.
"""

from __future__ import annotations

from functools import cached_property
from itertools import product
from math import prod
from typing import Any

import numpy as np

from ..._base import layouts, parallel
from ..._base.dtypes import DType
from ..._base.shapes import Shape
from ..._compiler.targets import CpuTarget
from ..._primitives.base import Value
from ..._primitives.reduction import COUNT, SUM, Reduction
from . import windows
from .windows import Call, Memory, Window

_REDUCED_ROWS = 16  # a tile spans this much of a reduced axis, to keep partial results small

Span = tuple[slice, ...]
#: The calls that give a tile's partial result; or else its operand.
Reducing = list[Call] | Window


def lengths_of(box: Span) -> Shape:
    return tuple([x.stop - x.start for x in box])


def width_of(dtypes: list[DType]) -> int:
    return max([4, *[dtype.itemsize for dtype in dtypes]])


def reduced_room(size: int, width: int, target: CpuTarget) -> int:
    """A sum's tiles must not depend on what is fused into it, so a small one has just one."""
    is_small = size <= target.min_tiled_reduction
    return size if is_small else min(target.tile_bytes // width, -(-size // 2))


def tile_shape(shape: Shape, reduced: Shape, room: int) -> Shape:
    extents = [1] * len(shape)
    for axis in reversed(range(len(shape))):
        ahead = 1 if axis in reduced else prod(shape[a] for a in reduced if a < axis)
        extents[axis] = max(1, min(shape[axis], room // min(ahead, _REDUCED_ROWS)))
        room //= extents[axis]
        extents[axis] = -(-shape[axis] // -(-shape[axis] // extents[axis]))  # evenly cut
    return tuple(extents)


class Tiling:
    """Each tile has one partial result along each reduced axis."""

    def __init__(self, shape: Shape, axes: Shape, extents: Shape) -> None:
        spans = list(map(parallel.spans, shape, extents))
        self.axes = axes
        self.tiles: list[Span] = list(product(*spans))
        self._along = [parallel.spans(len(s), 1) if a in axes else s for a, s in enumerate(spans)]
        #: The shape of the array of partial results.
        self.partials = tuple([places[-1].stop for places in self._along])

    @cached_property
    def _places(self) -> list[Span]:
        """Where each tile's are in that array. Only a reduction asks."""
        return list(product(*self._along))

    def reducing(self, op: Any, tile: int, operand: Window, array: int, spare: int) -> Reducing:
        """`array` is the number of the one that takes the partial results."""
        if op is COUNT or len(self.tiles) == 1:
            return operand
        place, strides = self._places[tile], layouts.contiguous(self.partials)[1]
        offset = layouts.dot([x.start for x in place], strides)
        result = Window(array, operand.dtype, lengths_of(place), offset, strides)
        return windows.reduction(op.join.host, operand, self.axes, result, spare) or operand

    def reduce(self, op: Any, tile: int, how: Reducing, memory: Memory, partials: Value) -> None:
        if isinstance(how, Window):
            partials[self._places[tile]] = op.host(memory.show(how), self.axes, True)
        else:
            for call in how:
                call.run(memory)

    def joined(self, op: Any, partials: Value) -> Value:
        assert isinstance(op, Reduction)
        if all([self.partials[axis] == 1 for axis in self.axes]):
            return np.add(partials, 0, out=partials) if op is SUM else partials  # it starts from +0
        if op is not SUM:
            return op.join.host.reduce(partials, self.axes, partials.dtype, keepdims=True)
        wide = {"f": "d", "F": "D"}.get(partials.dtype.char)  # these few sums are worth more digits
        total = SUM.host(partials.astype(wide or partials.dtype, copy=False), self.axes, True)
        return total.astype(partials.dtype, copy=False)
