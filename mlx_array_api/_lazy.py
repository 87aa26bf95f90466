"""Control over when pending work is done, and the crossing to raw MLX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ._array import interop
from ._array.array import Array, as_array
from ._array.expressions import Expression
from ._array.handle import storage
from ._backends import registry
from ._ir.node import Node
from ._runtime.evaluate import evaluate
from ._transforms import trees

_SEQUENCES = (tuple, list)
_BRANCHES = (*_SEQUENCES, dict)


def _nodes(trees: Sequence[Any]) -> list[Node]:
    """Those of the arrays in nested lists, tuples and dicts."""
    if len(trees) == 1:  # the usual calls, during which a GPU idles
        x = trees[0][0] if type(trees[0]) in _SEQUENCES and len(trees[0]) == 1 else trees[0]
        if type(x) is Array and x._node:
            return [x._node]
    nodes, stack, seen = [], [*trees[::-1]], set()
    while stack:
        item = stack.pop()
        if isinstance(item, Array):
            if type(node := storage(item)) is Node:
                nodes.append(node)
            elif type(node) is Expression:
                node.value()
        elif isinstance(item, _BRANCHES) and id(item) not in seen:
            seen.add(id(item))
            stack += reversed(item.values() if isinstance(item, dict) else item)
    return nodes


def eval(*trees: Any) -> None:
    """Compute the arrays in nested lists, tuples and dicts, and wait for them."""
    evaluate(*_nodes(trees), finish=True)


def async_eval(*trees: Any) -> None:
    """Like `eval`, but do not wait for MLX's kernels. Host kernels still run before it returns."""
    evaluate(*_nodes(trees), wait=False)


def synchronize() -> None:
    """Wait until all work started by `async_eval` has finished."""
    registry.synchronize()


def is_evaluated(x: Array, /) -> bool:
    """Whether no work is pending for `x`: it is computed, or handed over by `async_eval`."""
    node = storage(as_array("is_evaluated", x))
    return node.inputs is None if isinstance(node, Node) else type(node) is not Expression


def to_mlx(x: Any, /) -> Any:
    """Evaluate an array, or those in nested lists, tuples and dicts, and return them as MLX's.

    A value in MLX's memory is not copied. One that a host kernel made is moved there once.
    Whatever else is in a tree stays as it is, but a list of nothing but numbers is one array.
    """
    arrays, structure = trees.split(x, (Array, np.ndarray))
    if not arrays and not isinstance(x, dict) and not trees.split(x)[0]:
        return interop.to_mlx(as_array("to_mlx", x))
    arrays = [as_array("to_mlx", item) for item in arrays]
    evaluate(*_nodes(arrays), wait=False)
    return structure.fill(map(interop.to_mlx, arrays))
