"""Writes to a few elements by index arrays, at a cost that does not grow with the array."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base.devices import Device
from .._base.layouts import contiguous
from .._base.shapes import Shape, broadcast, gathered_shape
from .._graph import movement
from .._graph.arithmetic import binary
from .._graph.convert import cast, constant, transfer
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.indexing import GATHER, SCATTER
from .._primitives.sorting import SEARCHSORTED, SORT
from .._runtime.evaluate import read
from .._runtime.record import record
from .._runtime.tracing import refuse_traced
from .handle import View, shared_buffer, store
from .keys import Selection, advanced, basic, normalize, unravel

_LEAST_SIZE = 2**15  # a smaller array is copied sooner than positions are worked out
_FEW = 64  # elements are few if the array has this many times more


def selected_shape(selection: Selection) -> Shape:
    shapes = [index.shape for index in selection.indices]
    return gathered_shape(selection.layout[0], shapes, selection.axis)


def sparse_base(view: View, shape: Shape) -> Node | None:
    """The node beneath a view, if so few of its elements are selected that it should stay put."""
    base = view.base._node
    if base is None or view.part is not None or base.dtype is not view.carrier:
        return None
    return base if view.is_writable and base.size >= max(_LEAST_SIZE, _FEW * prod(shape)) else None


def positions_of(selection: Selection, device: Device) -> Node:
    """Where each selected element lies in the row-major order of the base."""
    (lengths, strides, offset), indices, first = selection.layout, selection.indices, selection.axis
    last = first + len(indices)
    after = len(lengths) - last
    middle = len(broadcast("index", *[index.shape for index in indices]))
    total = None
    for axis, (length, stride) in enumerate(zip(lengths, strides, strict=True)):
        if first <= axis < last:
            term, trailing = binary(ew.REMAINDER, indices[axis - first], length), after
        else:
            term = movement.iota(length, device)
            trailing = len(lengths) - axis - 1 + (middle - len(indices) if axis < first else 0)
        term = movement.reshape(term, term.shape + (1,) * trailing)
        if stride != 1:
            term = binary(ew.MULTIPLY, term, constant("index", stride, term.dtype))
        total = term if total is None else binary(ew.ADD, total, term)
    assert total is not None
    return binary(ew.ADD, total, constant("index", offset, total.dtype)) if offset else total


def named_positions(shape: Shape, key: Any, device: Device) -> Node:
    """``arange(size).reshape(shape)[key]``, at a cost that does not grow with the size."""
    key = normalize(key if isinstance(key, tuple) else (key,))
    layout = basic(contiguous(shape), key)
    if layout is None:
        return positions_of(advanced(contiguous(shape), key), device)
    if not layout[0]:
        return transfer(constant("index", layout[2], dt.int64), device)
    return positions_of(Selection(layout, [], 0), device)


def assign(view: View, selection: Selection, shape: Shape, values: Node) -> None:
    """``view[selection] = values``, which selects this shape. Hold the lock."""
    index, *others = selection.indices
    is_whole = not others and movement.selects_all(index, view.shape[selection.axis])
    if is_whole or not view.is_writable:  # which raises
        view.write(None, values)
        return
    buffer = shared_buffer(view.base)
    if buffer is not None:
        for node in (values, *selection.indices):
            refuse_traced("setitem", node)
        key = (*[slice(None)] * selection.axis, *map(read, selection.indices))
        view.window(buffer)[key] = read(values)
        return
    base = sparse_base(view, shape)
    if base is None or view.layout == contiguous(base.shape):
        inputs = (view.read(), values, *selection.indices)
        view.write(None, record(SCATTER, inputs, selection.axis, "set"))
        return
    places = unravel(positions_of(selection, base.device), base.shape)
    store(view.base, record(SCATTER, (base, values, *places), 0, "set"))


def accumulate(op: Primitive, mode: str, base: Node, selection: Selection, values: Node) -> Node:
    """Update a copy of the selected elements alone, and assign that.

    Unlike an update in place, the assignment does no harm if it is repeated after an interrupt.
    """
    positions = positions_of(selection, base.device)
    ordered = record(SORT, (movement.flatten(positions),), 0)
    places = unravel(ordered, base.shape)
    # All that go to one element meet in the first of its copies.
    slots = record(SEARCHSORTED, (ordered, positions), "left")
    old = cast(record(GATHER, (base, *places), 0), values.dtype)
    new = cast(record(op, (old, values, slots), 0, mode), base.dtype)
    new = movement.take(new, record(SEARCHSORTED, (ordered, ordered), "left"))
    return record(SCATTER, (base, new, *places), 0, "set")
