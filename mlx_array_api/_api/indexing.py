"""Functions that select by index arrays. An index out of range is an IndexError."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, wrap
from .._array.operands import node_of, to_node
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.devices import CPU
from .._base.shapes import as_axis, broadcast, with_length
from .._graph import movement
from .._graph.arithmetic import binary
from .._graph.convert import cast
from .._graph.ranges import checked_index
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.indexing import GATHER
from .._runtime.record import record


def _arguments(name: str, x: Any, indices: Any, axis: int | None) -> tuple[Node, Node, int]:
    node = node_of(name, x)
    if axis is None or (name == "take" and not node.shape):
        node, axis = movement.flatten(node), 0 if axis is None else axis
    axis = as_axis(name, axis, len(node.shape))
    index = to_node(name, indices, None, None if isinstance(indices, Array) else CPU)
    if not index.size:
        index = cast(index, dt.int64)
    return node, index, axis


def brought_in_range(name: str, index: Node, length: int, mode: str) -> Node:
    if mode not in ("wrap", "clip"):
        raise ValueError(f"{name}: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    index = cast(index, dt.int64)
    if mode == "wrap":
        return binary(ew.REMAINDER, index, length)
    return binary(ew.MAXIMUM, binary(ew.MINIMUM, index, length - 1), 0)


def take(
    x: Array,
    /,
    indices: Array,
    axis: int | None = None,
    out: Array | None = None,
    mode: str = "raise",
) -> Array:
    """The slices at `indices` along an axis, or the elements of the flattened array.

    An index out of range raises, unless `mode` is "wrap" or "clip".
    """
    node, index, axis = _arguments("take", x, indices, axis)
    if index.dtype is dt.bool:
        index = cast(index, dt.int64)
    elif index.dtype.kind not in "iu":
        raise TypeError(f"take: the indices must be integers, not {index.dtype}")
    if mode != "raise":
        if not node.size and 0 in (*node.shape[:axis], *node.shape[axis + 1 :]):
            node = movement.reshape(node, with_length(node.shape, axis, 1))  # nothing is taken
        index = brought_in_range("take", index, node.shape[axis], mode)
    result = wrap(movement.take(node, checked_index("take", index, axis, node.shape[axis]), axis))
    return result if out is None else deliver("take", result, out)


def take_along_axis(x: Array, /, indices: Array, axis: int | None = -1) -> Array:
    """One element for each index, looked up along an axis: what `argsort` is made for."""
    name = "take_along_axis"
    node, index, axis = _arguments(name, x, indices, axis)
    if len(index.shape) != len(node.shape):
        raise ValueError(
            f"{name}: the array and the indices must have the same number of dimensions, "
            f"got shapes {node.shape} and {index.shape}"
        )
    try:
        broadcast(name, with_length(node.shape, axis, 1), index.shape)
    except ValueError:
        raise IndexError(f"{name}: shape mismatch of {node.shape} and {index.shape}") from None
    index = checked_index(name, index, axis, node.shape[axis])
    lines = [
        movement.reshape(movement.iota(n, node.device), (n, *[1] * (len(node.shape) - a - 1)))
        if a != axis
        else index
        for a, n in enumerate(node.shape)
    ]
    return wrap(record(GATHER, (node, *lines), 0))
