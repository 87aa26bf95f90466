"""Where a node's elements lie in memory, so that a kernel can read a view without a copy.

MLX does not tell an array's strides. So a view keeps, beside its MLX array, a *window*: an array
that is row-major, and a layout over it.
"""

from __future__ import annotations

from functools import lru_cache

from ... import _layout
from ..._layout import Layout
from ..._primitives.movement import FULL, VIEW
from ..._shapes import Shape
from ..node import Node

#: Kernels count elements in 32 bits, and round a count up to whole blocks.
MAX_SIZE = 2**31 - 2**16
_LEAST_SIZE = 256  # a smaller view is copied out of its base, so that the base can be freed


@lru_cache(maxsize=1024)
def _compose(below: Layout, layout: Layout) -> Layout | None:
    """A layout over the elements that `below` shows, as one over the memory under both."""
    shape, strides, offset = layout
    if below[1] == _layout.contiguous(below[0])[1]:
        return shape, strides, below[2] + offset
    slicing = _layout.as_slicing(below[0], layout)
    if slicing is None or _layout.reshape(below, slicing.frame) is None:
        return None
    start = _layout.locate(below, offset)
    steps = [_layout.locate(below, offset + stride) - start for stride in strides]
    return shape, tuple([step * (n > 1) for n, step in zip(shape, steps, strict=True)]), start


def note(node: Node, source: Node) -> None:
    """Give a node its window, if it is a view of `source` or a constant made from it."""
    if node.size < _LEAST_SIZE or source.size > MAX_SIZE or source.mlx is None:
        return
    if node.op is FULL:
        node.window = source.mlx, (node.shape, (0,) * len(node.shape), 0)
    elif node.op is VIEW:
        below = getattr(source, "window", None)
        layout = below and _compose(below[1], node.params[0])
        node.window = (below[0], layout) if below and layout else (source.mlx, node.params[0])


def order_of(shape: Shape, operands: list[Shape]) -> tuple[int, ...]:
    """The axes from outermost to innermost in memory, if all whole operands agree on that."""
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    orders = {
        tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))
        for strides in operands
        if all([strides[axis] for axis in axes])
    }
    order = orders.pop() if len(orders) == 1 else axes
    return (*[axis for axis in range(len(shape)) if axis not in axes], *order)
