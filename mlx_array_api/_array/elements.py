"""Reading and writing single elements, which loops do. On the host it is done at once."""

from __future__ import annotations

from contextlib import suppress
from operator import setitem
from typing import Any

import numpy as np

from .._graph import movement
from .._ir import counters
from .._ir.node import DATA, HOST_DATA, Node, leaf
from .._ir.ownership import holds_alone, owns_buffer
from .._layout import contiguous
from .._runtime.evaluate import evaluate, quiet
from .._runtime.scalars import is_at_hand
from .handle import Handle, View, load, update
from .operands import WEAK

#: After so many steps, a loop of writes is evaluated, so that the rest of it can be done at once.
_DEEPEST_WRITE = 32


def _known_integer(item: Any) -> int | None:
    if isinstance(item, np.integer):
        return int(item)
    node = item._node if isinstance(item, Handle) else None
    if node is None or node.shape or node.dtype.kind not in "iu" or not is_at_hand(node):
        return None
    return int(node.host)


def locate(x: Handle, key: Any) -> tuple[Handle, int] | None:
    """If a subscript is a valid integer for each axis: a plain array, and a flat position in it."""
    if type(key) is not tuple:
        if type(key) is int and (node := x._node) is not None and len(node.shape) == 1:
            return (x, key % node.size) if -node.size <= key < node.size else None
        key = (key,)
    if not key or type(key[0]) is slice or type(key[-1]) is slice:
        return None
    if (node := x._node) is not None:
        shape, strides, offset = contiguous(node.shape)
    else:
        view = x._link
        if type(view) is not View or view.detaches or view.part is not None:
            return None
        x, (shape, strides, offset) = view.base, view.layout
        if (node := x._node) is None or node.dtype is not view.carrier:
            return None
    if len(key) != len(shape):
        return None
    for axis, index in enumerate(key):
        if type(index) is not int and (index := _known_integer(index)) is None:
            return None
        length = shape[axis]
        if not -length <= index < length:
            return None
        offset += index % length * strides[axis]
    return x, offset


def get(x: Handle, offset: int) -> Node:
    return movement.view(load(x), ((), (), offset))


def overwrite(x: Handle, offset: int, value: Any) -> bool:
    """Write a known number into a buffer that nothing else can see, if both are so."""
    if not holds_alone(x, "_node"):
        return False
    node = x._node
    assert node is not None
    if not (is_at_hand(node) and node.mlx is None and owns_buffer(node)):
        return False
    if len(node.shape) != 1 and not node.host.flags.c_contiguous:
        return False
    if type(value) not in WEAK:
        if isinstance(value, Handle):
            given = value._node
            if given is None or given.shape or given.depth or given.dtype is not node.dtype:
                return False
            if (value := given.host) is None:
                return False
        elif type(value) is not node.dtype._numpy.type:
            return False
    if node.op is not DATA or node.dtype.kind == "b":  # forget what was known of its values
        node = x._node = leaf(node.host, node.dtype, node.device, HOST_DATA)
    try:
        quiet().run(
            setitem, node.host if len(node.shape) == 1 else node.host.ravel(), offset, value
        )
    except (OverflowError, TypeError, ValueError):  # the usual path names the operation
        return False
    if counters.active:
        counters.ran((node,), "host")
    return True


def put(x: Handle, offset: int, value: Node) -> None:
    """Record the write of a 0-d node. Hold the lock."""
    if x._node is None or not x._node.shape:
        View(x, ((), (), offset), value.dtype, (x._node or x._link).device).write(None, value)
        return
    update(x, x._node, value, ((), (), offset))
    if x._node.depth > _DEEPEST_WRITE and x._node.inputs and x._node.route.place == "host":
        with suppress(IndexError, ValueError):  # whoever reads the array is told
            evaluate(x._node)
