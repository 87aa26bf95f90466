"""Functions that find elements."""

from __future__ import annotations

from typing import Any, Literal, overload

from .._array.array import Array, wrap, wrap_mutable
from .._array.handle import load
from .._array.keys import unravel
from .._array.operands import node_beside, node_of, operand_of
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.dtypes import Scalar
from .._base.shapes import Axes, as_axis, reduced
from .._graph import arithmetic, movement
from .._graph.convert import cast, constant, full
from .._graph.ranges import require_range
from .._graph.reductions import reduce
from .._ir.node import Node
from .._primitives import reduction as rd
from .._primitives.base import Primitive
from .._primitives.sorting import SEARCHSORTED
from .._runtime.record import record
from .statistics import reduction_arguments


def _locate(op: Primitive, x: Any, axis: int | None, keepdims: bool) -> Array:
    node = node_of(op.name, x)
    shape = node.shape
    if axis is None or not shape:
        node, axes = movement.flatten(node), tuple(range(len(shape)))
        axis = as_axis(op.name, axis or 0, 1)
    else:
        axis = as_axis(op.name, axis, len(shape))
        axes = (axis,)
    if not node.shape[axis]:
        raise ValueError(
            f"{op.name}: attempt to get {op.name} of an empty sequence (shape {shape})"
        )
    result = record(op, (node,), axis, node.shape[axis])
    return wrap(movement.reshape(result, reduced(shape, axes, True)) if keepdims else result)


def argmax(
    x: Array, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first greatest element, or of the first NaN."""
    result = _locate(rd.ARGMAX, x, axis, keepdims)
    return result if out is None else deliver("argmax", result, out)


def argmin(
    x: Array, /, axis: int | None = None, out: Array | None = None, *, keepdims: bool = False
) -> Array:
    """The position of the first least element, or of the first NaN."""
    result = _locate(rd.ARGMIN, x, axis, keepdims)
    return result if out is None else deliver("argmin", result, out)


def count_nonzero(x: Array, /, axis: Axes = None, *, keepdims: bool = False) -> Array:
    """How many elements over the axes are not zero."""
    node, axes = reduction_arguments("count_nonzero", x, axis)
    return wrap(reduce(rd.COUNT, cast(node, dt.bool), axes, keepdims))


def nonzero(x: Array, /) -> tuple[Array, ...]:
    """The positions of the elements that are not zero, one array for each axis. Evaluates `x`."""
    node = node_of("nonzero", x)
    if not node.shape:
        raise ValueError("nonzero: Calling nonzero on 0d arrays is not allowed")
    return tuple(map(wrap, unravel(movement.flat_nonzero(cast(node, dt.bool)), node.shape)))


def search(table: Node, values: Node, side: str) -> Node:
    dtype = dt.promote(table.dtype, values.dtype)
    if not table.size:
        return full("searchsorted", values.shape, 0, dt.int64, table.device)
    return record(SEARCHSORTED, (cast(table, dtype), cast(values, dtype)), side)


def _bad_sorter(index: int) -> Exception:
    return ValueError(f"searchsorted: Sorter index {index} is out of range")


def _sorted_by(table: Node, order: Node) -> Node:
    if order.dtype.kind not in "iu":
        raise TypeError(f"searchsorted: sorter must hold integers, not {order.dtype}")
    if order.shape != table.shape:
        raise ValueError(f"searchsorted: sorter has shape {order.shape}, not {table.shape}")
    order = require_range(order, 0, table.size - 1, _bad_sorter)
    return movement.take(table, cast(order, dt.int64))


def searchsorted(
    x1: Array,
    x2: Array | Scalar,
    /,
    side: Literal["left", "right"] = "left",
    sorter: Array | None = None,
) -> Array:
    """Where to insert each of `x2` so that the vector `x1`, or ``x1[sorter]``, stays sorted."""
    name = "searchsorted"
    table, values = node_of(name, x1), operand_of(name, x2)
    if len(table.shape) != 1:
        raise ValueError(
            f"{name}: the sorted array must have one dimension, not shape {table.shape}"
        )
    if side not in ("left", "right"):
        raise ValueError(f"{name}: side must be 'left' or 'right', not {side!r}")
    if sorter is not None:
        table = _sorted_by(table, node_of(name, sorter))
    if not isinstance(values, Node):
        dtype = dt.promote_scalar(table.dtype, type(values))
        if type(values) is int and dtype.kind in "iu":
            low, high = dt.integer_range(dtype)
            if not low <= values <= high:
                return wrap(full(name, (), table.size * (values > high), dt.int64, table.device))
        values = constant(name, values, dtype)
    return wrap(search(table, values, side))


@overload
def where(condition: Array, /) -> tuple[Array, ...]: ...
@overload
def where(condition: Array, x1: Array | Scalar, x2: Array | Scalar, /) -> Array: ...
def where(
    condition: Array, x1: Array | Scalar | None = None, x2: Array | Scalar | None = None, /
) -> Array | tuple[Array, ...]:
    """`x1` where the condition holds, and `x2` elsewhere. With neither, `nonzero`."""
    if x1 is None or x2 is None:
        if x1 is not x2:
            raise TypeError("where: either both or neither of x1 and x2 must be given, not None")
        return nonzero(condition)
    mask = node_beside("where", condition, x1, x2)
    return wrap_mutable(arithmetic.where(mask, operand_of("where", x1), operand_of("where", x2)))


def either(condition: Array, x1: Array | Scalar, x2: Array | Scalar) -> Array:
    """`where` as a step of a function whose single results are numbers."""
    return wrap(load(where(condition, x1, x2)))
