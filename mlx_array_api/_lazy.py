"""Control over when pending work is done, and the crossing to raw MLX."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ._array import interop
from ._array.array import Array, as_array
from ._array.handle import storage
from ._backends import registry
from ._ir.node import Node
from ._runtime.evaluate import evaluate
from ._transforms import trees


def arrays_in(tree: Any) -> Iterator[Array]:
    """The arrays in nested lists, tuples and dicts."""
    stack, seen = [tree], set()
    while stack:
        item = stack.pop()
        if isinstance(item, Array):
            yield item
        elif isinstance(item, list | tuple | dict) and id(item) not in seen:
            seen.add(id(item))
            stack += reversed(item.values() if isinstance(item, dict) else item)


def _nodes(tree: Sequence[Any]) -> list[Node]:
    is_flat = len(tree) == 1 and type(tree[0]) is Array  # the usual call, which must be quick
    return [
        node for x in (tree if is_flat else arrays_in(tree)) if type(node := storage(x)) is Node
    ]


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
    return not isinstance(node, Node) or node.inputs is None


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
