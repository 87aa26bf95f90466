"""Checks of what callers and their rules hand to a transform."""

from __future__ import annotations

from typing import Any

from .._array.operands import WEAK, to_node
from .._runtime.record import frozen
from .._shapes import as_axis
from . import trees
from .nodes import convert_like, is_inexact
from .opaque import Changes, Nodes


def function_name(transform: str, fun: Any) -> str:
    if not callable(fun):
        raise TypeError(f"{transform}: expected a function, got {type(fun).__name__}")
    return getattr(fun, "__name__", type(fun).__name__)


def variables(name: str, tree: Any) -> tuple[Nodes, trees.Structure]:
    """The arrays that a derivative is taken along."""
    leaves, _ = trees.split(tree, (object,))
    for leaf in leaves:
        if leaf is not None and not isinstance(leaf, trees.NUMBERS):
            raise TypeError(f"{name}: cannot differentiate with respect to {type(leaf).__name__}")
    nodes, structure = trees.flatten(name, tree, trees.NUMBERS)
    for node in nodes:
        if not is_inexact(node):
            raise TypeError(
                f"{name}: cannot differentiate with respect to an array of {node.dtype}; "
                "convert it to a floating-point dtype"
            )
    return nodes, structure


def changes(what: str, items: list[Any], arrays: Nodes) -> Changes:
    """A tangent or cotangent for each array, with its shape, dtype and device."""
    found: Changes = []
    for item, like in zip(items, arrays, strict=True):
        if item is None or not is_inexact(like):
            found.append(None)
            continue
        node = frozen(to_node(what, item, like.dtype if type(item) in WEAK else None))
        if node.shape != like.shape:
            raise ValueError(f"{what}: expected the shape {like.shape}, got {node.shape}")
        found.append(convert_like(node, like))
    return found


def batch_axis(what: str, axis: Any, ndim: int) -> int | None:
    return None if axis is None else as_axis(what, axis, ndim)
