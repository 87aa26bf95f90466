"""Checks that the linear algebra functions share."""

from __future__ import annotations

from typing import Any

from .. import _dtypes as dt
from .._array.operands import node_of
from .._errors import LinAlgError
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
