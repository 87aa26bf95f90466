"""Reading and writing single elements, which loops do. On the host it is done at once."""

from __future__ import annotations

from contextlib import suppress
from operator import setitem
from typing import Any

import numpy as np

from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import contiguous
from .._graph import movement
from .._ir import counters
from .._ir.node import DATA, HOST_DATA, NUMBER, Node, leaf
from .._ir.ownership import may_overwrite
from .._runtime.evaluate import evaluate, quiet
from .._runtime.scalars import is_at_hand, known, number
from .handle import Handle, View, load, update
from .operands import WEAK

#: After so many steps, a loop of writes is evaluated, so that the rest of it can be done at once.
_DEEPEST_WRITE = 32
_REALS = (np.floating, np.integer)


def _known_integer(item: Any) -> int | None:
    if isinstance(item, Handle) and item._node is not None and current().engine == "auto":
        item = known(item._node)
    return int(item) if isinstance(item, np.integer) else None


def locate(x: Handle, key: Any) -> tuple[Handle, int] | None:
    """If a subscript is a valid integer for each axis: a plain array, and a flat position in it."""
    node = x._node
    if type(key) is not tuple:
        if type(key) is int and node is not None and len(node.shape) == 1:
            return (x, key % node.size) if -node.size <= key < node.size else None
        if isinstance(key, Handle) and (key._node or key._link).shape:
            return None
        key = (key,)
    elif len(key) == 2 and node is not None and len(node.shape) == 2:
        (i, j), (rows, columns) = key, node.shape
        if type(i) is int is type(j) and 0 <= i < rows and 0 <= j < columns:
            return x, i * columns + j
    if not key or type(last := key[-1]) is slice or type(key[0]) is slice:
        return None
    if isinstance(last, Handle) and (last._node or last._link).shape:
        return None
    if node is not None:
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
    if len(key) == 2:
        (i, j), (rows, columns) = key, shape
        if type(i) is int is type(j) and 0 <= i < rows and 0 <= j < columns:
            return x, offset + i * strides[0] + j * strides[1]
    for axis, index in enumerate(key):
        if type(index) is not int and (index := _known_integer(index)) is None:
            return None
        length = shape[axis]
        if not -length <= index < length:
            return None
        offset += index % length * strides[axis]
    return x, offset


def get(x: Handle, offset: int) -> Node:
    node = x._node or load(x)
    if is_at_hand(node):
        return number(node.host.flat[offset], node.dtype)
    return movement.view(node, ((), (), offset))


def overwrite(x: Handle, offset: int, value: Any) -> bool:
    """Write a known number into a buffer that nothing else can see, if both are so."""
    if x._node is None or not may_overwrite(x):
        return False
    node = x._node
    dtype = node.dtype
    if node.mlx is not None or not node.shape or node.depth or node.device is not CPU:
        return False
    if dtype is dt.bfloat16 or current().engine != "auto":
        return False
    if type(value) is not float and isinstance(value, Handle):
        if (given := value._node) is None or given.dtype.kind == "c":
            return False
        value = given.number if given.route is NUMBER else known(given)
    kind = type(value)
    is_exact = kind is dtype._numpy.type or (kind is float and dtype is dt.float64)
    # Other conversions of NumPy's scalars are casts, which an assignment does not quite match.
    if not (is_exact or kind in WEAK or (dtype.kind == "f" and isinstance(value, _REALS))):
        return False
    if node.op is not DATA or dtype is dt.bool:  # forget what was known of its values
        node = x._node = leaf(node.host, dtype, node.device, HOST_DATA)
    target = node.host if len(node.shape) == 1 else node.host.flat
    try:
        if is_exact:
            target[offset] = value
        else:
            quiet().run(setitem, target, offset, value)
    except (OverflowError, TypeError, ValueError):  # the usual path names the operation
        return False
    if counters.active:
        counters.ran((node,), "host")
    return True


def overwrite_double(x: Handle, index: int, value: Any) -> bool:
    """`locate` and `overwrite` in fewer steps, for a double that goes into a vector of them."""
    if type(value) is not float:
        if not isinstance(value, Handle) or not value._node or value._node.route is not NUMBER:
            return False
        if value._node.dtype is not dt.float64:
            return False
        value = value._node.number
    if x._node is None or x._node.route is not HOST_DATA or not may_overwrite(x):
        return False
    node = x._node
    if node.op is not DATA or node.dtype is not dt.float64 or len(node.shape) != 1:
        return False
    if node.mlx is not None or node.device is not CPU or current().engine != "auto":
        return False
    if counters.active or not -node.size <= index < node.size:
        return False
    node.host[index] = value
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
