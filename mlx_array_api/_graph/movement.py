"""Rearrangements of nodes."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from math import prod
from weakref import ref

from .._backends.registry import backends
from .._base import dtypes as dt
from .._base import layouts
from .._base.config import current
from .._base.devices import GPU, Device
from .._base.layouts import Layout, contiguous
from .._base.shapes import MAX_RANK, Shape, check_limits
from .._ir.locking import lock
from .._ir.node import HOST_DATA, ON_GPU, SIZEABLE, WRITTEN, Node
from .._primitives.elementwise import BITWISE_INVERT, LOGICAL_NOT
from .._primitives.indexing import GATHER, NONZERO
from .._primitives.movement import CONCAT, IOTA, VIEW
from .._primitives.reduction import COUNT
from .._runtime.evaluate import evaluate, read, start_reductions
from .._runtime.record import make, record, view_at_once
from .._runtime.routing import PARTIAL, is_due
from .ranges import inherit_bounds

_KEPT_POSITIONS = 2**23  # bytes
_KEPT_MASKS = 32
#: The masks that have `positions`, and the bytes of those.
_kept: list[tuple[ref[Node], int]] = []


def view(x: Node, layout: Layout) -> Node:
    shape = layout[0]
    if shape == x.shape and layout == contiguous(shape):
        return x
    size = prod(shape)
    if not x.depth and size and (shown := view_at_once(x, layout, size)):
        return shown
    # One view of the base needs none of the copies that two might, nor keeps the first alive.
    inputs = x.inputs if x.op is VIEW and 0 < size <= x.size else None
    if inputs and is_due(x, size):
        evaluate(x)
        return view(x, layout)
    if inputs and (direct := layouts.compose(x.params[0], layout)) is not None:
        node = view(inputs[0], direct)
        if node.inputs:  # a new one is due when the first was; it may also be an older node
            node.serial = min(node.serial, x.serial)
        return node
    return make(VIEW, (x,), (layout,), shape, size, x.dtype)


def reshape(x: Node, shape: Shape) -> Node:
    return x if shape == x.shape else view(x, contiguous(shape))


def flatten(x: Node) -> Node:
    return reshape(x, (x.size,))


def permute(x: Node, axes: Sequence[int]) -> Node:
    return view(x, layouts.permute(contiguous(x.shape), axes))


def transpose(x: Node) -> Node:
    """Swap the last two axes."""
    ndim = len(x.shape)
    return permute(x, (*range(ndim - 2), ndim - 1, ndim - 2))


def narrow(x: Node, axis: int, start: int, stop: int) -> Node:
    return view(x, layouts.narrow(contiguous(x.shape), axis, start, stop - start))


def flip(x: Node, axis: int) -> Node:
    length = x.shape[axis]
    return view(x, layouts.narrow(contiguous(x.shape), axis, length - 1, length, -1))


def broadcast_to(x: Node, shape: Shape) -> Node:
    return x if shape == x.shape else view(x, layouts.broadcast(contiguous(x.shape), shape))


def concat(parts: Sequence[Node], axis: int) -> Node:
    if len(parts) == 1:
        return parts[0]
    joined = record(CONCAT, tuple(parts), axis)
    if joined.inputs and joined.fuser and joined.fuser.target.indexes:
        _fuse_margins(joined)
    return joined


def _fuse_margins(joined: Node) -> None:
    """Let the narrow parts of a roll or a padding be computed in the run of the wide one.

    Otherwise the array that they all show would have to be stored, and would end its run.
    """
    parts = {x: given[0] if x.op is VIEW else x for x in joined.inputs or () if (given := x.inputs)}
    wide = [base for x, base in parts.items() if x.fuser is joined.fuser and base.inputs]
    if not joined.fuser.target.computes_in_boxes:  # a join, as in a roll of a roll, only loads
        wide = [base for base in wide if base.op is CONCAT]
    for x, base in parts.items():
        if base in wide and base.fuser is joined.fuser and x.route.place == joined.route.place:
            x.fuser = joined.fuser


def iota(length: int, device: Device) -> Node:
    return record(IOTA, (), length, device=device)


def selects_all(index: Node, length: int) -> bool:
    """Whether an index is known to name each place of an axis in turn."""
    return index.op is IOTA and index.size == length


def take(x: Node, index: Node, axis: int = 0) -> Node:
    """Gather by an int64 index that is known to be in range."""
    if selects_all(index, x.shape[axis]) and index.device is x.device:
        return x
    shape = (*x.shape[:axis], *index.shape, *x.shape[axis + 1 :])
    if len(shape) > MAX_RANK:
        check_limits("take", shape)
    result = make(GATHER, (x, index), (axis,), shape, prod(shape), x.dtype)
    if x.dtype is dt.int64 and result.device is GPU:
        inherit_bounds(result, x)
    return result


def _count(mask: Node) -> int:
    if not mask.size:
        return 0
    is_negation = mask.op is BITWISE_INVERT or mask.op is LOGICAL_NOT
    if is_negation and (inputs := mask.inputs) and (known := getattr(inputs[0], "positions", None)):
        return mask.size - known.size
    if mask.route is ON_GPU:
        start_reductions()
    if PARTIAL * mask.size <= current().at_once:  # reading it all takes no longer than its count
        read(mask)
    axes = tuple(range(len(mask.shape)))
    return read(make(COUNT, (mask,), (axes, False), (), 1, dt.int64)).item()


def _keep(mask: Node, positions: Node, most: int) -> None:
    """Positions outweigh their mask, so beyond so many bytes in all the oldest are dropped."""
    with lock:
        mask.positions = positions
        if positions.size >= SIZEABLE:
            _kept.append((ref(mask), positions.nbytes))
            alive = [entry for entry in _kept if entry[0]()]
            while len(alive) > _KEPT_MASKS or sum([nbytes for _, nbytes in alive]) > most:
                with suppress(AttributeError):
                    del alive.pop(0)[0]().positions  # type: ignore[union-attr]
            _kept[:] = alive


def flat_nonzero(mask: Node) -> Node:
    """The flat positions of a mask's true elements. Their number must be read here."""
    positions: Node | None = getattr(mask, "positions", None)
    if positions is not None:
        return positions
    count = _count(mask)
    if count == mask.size:
        positions = iota(count, mask.device)
    else:
        positions = make(NONZERO, (mask,), (count, mask.size), (count,), count, dt.int64)
    place = positions.route.place
    if place != "cpu" and positions.nbytes <= (
        most := max(_KEPT_POSITIONS, backends[place].slack())
    ):
        if positions.inputs:
            evaluate(positions)  # or it and the mask would keep each other alive
        _keep(mask, positions, 2 * most)
        if mask.route is WRITTEN:  # the next write must make a new node
            mask.route = HOST_DATA
    return positions
