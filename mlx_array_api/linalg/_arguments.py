"""Checks that the linear algebra functions share."""

from __future__ import annotations

from typing import Any

from .._array.operands import node_of
from .._base import dtypes as dt
from .._base.errors import LinAlgError
from .._base.shapes import broadcast
from .._graph import movement
from .._graph.convert import cast
from .._ir.node import Node


def matrices(name: str, x: Any, *, square: bool = False) -> Node:
    """A stack of matrices, in a dtype that LAPACK has."""
    node = node_of(name, x)
    shape = node.shape
    if len(shape) < 2:
        raise LinAlgError(f"{name}: Array must be at least two-dimensional, got shape {shape}")
    if square and shape[-1] != shape[-2]:
        raise LinAlgError(f"{name}: Last 2 dimensions of the array must be square, got {shape}")
    return cast(node, dt.widened(dt.floating(node.dtype)))


def system(name: str, x1: Any, x2: Any) -> tuple[Node, Node, bool]:
    """Square matrices and right-hand sides as two like stacks, and whether `x2` was a vector."""
    a, b = matrices(name, x1, square=True), node_of(name, x2)
    is_vector = len(b.shape) == 1
    if not b.shape or b.shape[-1 if is_vector else -2] != a.shape[-1]:
        raise ValueError(
            f"{name}: mismatch in the core dimension of shapes {a.shape} and {b.shape}"
        )
    if is_vector:
        b = movement.reshape(b, (b.size, 1))
    dtype = dt.promote(a.dtype, dt.floating(b.dtype))
    batch = broadcast(name, a.shape[:-2], b.shape[:-2])
    a, b = (movement.broadcast_to(cast(m, dtype), (*batch, *m.shape[-2:])) for m in (a, b))
    return a, b, is_vector
