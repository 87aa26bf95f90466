"""Matrices that are cut along a diagonal."""

from __future__ import annotations

from typing import Any

from ..._array import views
from ..._array.array import Array, as_array, wrap, wrap_any
from ..._array.handle import as_view, load
from ..._array.operands import node_of
from ..._base import layouts
from ..._base.devices import Device, DeviceLike
from ..._base.dtypes import DTypeLike
from ..._base.shapes import Shape, as_int, as_shape
from ..._graph import movement
from ..._graph.arithmetic import binary, where
from ..._graph.convert import constant, full
from ..._ir.node import Node
from ..._primitives import elementwise as ew
from ..._primitives.movement import UPDATE
from ..._runtime.record import record
from ..orders import in_order
from .filled import resolve


def _on_diagonal(name: str, values: Node, shape: Shape, k: int, device: Device) -> Array:
    result = full(name, shape, 0, values.dtype, device)
    layout = layouts.diagonal(layouts.contiguous(shape), k)
    return wrap(record(UPDATE, (result, values), layout) if layout[0][0] else result)


def eye(
    N: int,
    M: int | None = None,
    k: int = 0,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An `N` by `M` matrix of zeros with ones on diagonal `k`, counted upwards."""
    shape = as_shape("eye", (N, N if M is None else M))
    dtype, device = resolve("eye", dtype, device, "f")
    result = _on_diagonal("eye", constant("eye", 1, dtype), shape, as_int("eye", "k", k), device)
    return result if order == "C" else in_order("eye", result, order)


def diag(x: Array, /, k: int = 0) -> Array:
    """Diagonal `k` of a matrix, or the square matrix that has a vector there and zeros elsewhere.

    This is NumPy's function, not the standard's.
    """
    x, k = as_array("diag", x), as_int("diag", "k", k)
    if x.ndim == 2:
        source = as_view(x)
        return wrap_any(views.read_only(source, layouts.diagonal(source.layout, k)))
    if x.ndim != 1:
        raise ValueError(f"diag: Input must be 1- or 2-d, got shape {x.shape}")
    shape = as_shape("diag", (x.size + abs(k),) * 2)
    return _on_diagonal("diag", load(x), shape, k, x.device)


def _triangle(name: str, op: ew.Elementwise, x: Any, k: int) -> Array:
    node = node_of(name, x)
    if not node.shape:
        raise ValueError(f"{name}: needs a matrix, got shape ()")
    rows, columns = (node.shape * 2)[-2:]  # like NumPy, repeat a vector in every row
    k = max(-rows, min(as_int(name, "k", k), columns))
    edge = movement.reshape(binary(ew.ADD, movement.iota(rows, node.device), k), (rows, 1))
    return wrap(where(binary(op, movement.iota(columns, node.device), edge), node, False))


def tril(x: Array, /, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal `k`."""
    return _triangle("tril", ew.LESS_EQUAL, x, k)


def triu(x: Array, /, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal `k`."""
    return _triangle("triu", ew.GREATER_EQUAL, x, k)
