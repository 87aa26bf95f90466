"""Nested lists, tuples and dicts with arrays in them."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from .._array.array import Array, wrap
from .._array.operands import node_of
from .._ir.node import Node
from .._runtime.record import frozen

ARRAYS = (Array, mx.array, np.ndarray)
#: Where a derivative is wanted, a Python or NumPy number counts as an array too.
NUMBERS = (*ARRAYS, np.generic, int, float, complex)

_HOLE = object()
_BRANCHES = (list, tuple, dict)


def _is_branch(tree: Any) -> bool:
    # A module of mlx.nn is a dict, but cannot be rebuilt from its items.
    return isinstance(tree, _BRANCHES) and not callable(tree)


def _is_sequence(tree: Any) -> bool:
    return isinstance(tree, list | tuple)


def _map(function: Callable[[Any], Any], tree: Any) -> Any:
    if type(tree) is list:
        return [_map(function, item) for item in tree]
    if not _is_branch(tree):
        return function(tree)
    if isinstance(tree, dict):
        return {key: _map(function, item) for key, item in tree.items()}
    items = [_map(function, item) for item in tree]
    if isinstance(tree, list):
        return items
    if not hasattr(tree, "_fields"):
        return tuple(items)
    result = tuple.__new__(type(tree), items)
    if hasattr(tree, "__dict__"):  # SciPy's named tuples hold further arrays as attributes
        vars(result).update(_map(function, vars(tree)))
    return result


def _outline(tree: Any) -> str:
    if isinstance(tree, dict):
        return f"a dict with the keys {list(tree)}"
    return f"{len(tree)} items" if _is_branch(tree) else "a single item"


class Structure:
    """A tree without its arrays."""

    def __init__(self, skeleton: Any, others: Sequence[Any] = ()) -> None:
        self._skeleton = skeleton
        #: The leaves that stayed in it.
        self.others = others

    def fill(self, items: Iterable[Any]) -> Any:
        """The tree, with these items where its arrays were."""
        source = iter(items)
        if self._skeleton is _HOLE:
            return next(source)
        if self is _LONE_IN_LIST:
            return [next(source)]
        return _map(lambda leaf: next(source) if leaf is _HOLE else leaf, self._skeleton)

    def arrays(self, nodes: Iterable[Node | None]) -> Any:
        """The tree, with a new array for each node."""
        return self.fill([node and wrap(node) for node in nodes])

    def spread(self, items: Iterable[Any]) -> Any:
        """Like `fill`, but with None for everything that was not an array."""
        source = iter(items)
        return _map(lambda leaf: next(source) if leaf is _HOLE else None, self._skeleton)

    def outline(self) -> Any:
        """Equal for trees that differ at most in their arrays and in other objects than text."""
        return _map(
            lambda leaf: leaf if leaf is _HOLE or type(leaf) is str else None, self._skeleton
        )

    def match(self, what: str, other: Any, prefix: bool = False) -> list[Any]:
        """What another tree has in the place of each array.

        None stands for a whole branch, and so does any other leaf of a `prefix`.
        """
        found: list[Any] = []

        def visit(mine: Any, theirs: Any) -> None:
            if not _is_branch(theirs) and (prefix or theirs is None or not _is_branch(mine)):
                _map(lambda leaf: found.append(theirs) if leaf is _HOLE else None, mine)
            elif isinstance(mine, dict) and isinstance(theirs, dict) and set(mine) == set(theirs):
                for key in mine:
                    visit(mine[key], theirs[key])
            elif _is_sequence(mine) and _is_sequence(theirs) and len(mine) == len(theirs):
                for pair in zip(mine, theirs, strict=True):
                    visit(*pair)
                for name, item in getattr(mine, "__dict__", {}).items():
                    visit(item, getattr(theirs, name, None))
            else:
                raise ValueError(f"{what}: expected {_outline(mine)}, got {_outline(theirs)}")

        visit(self._skeleton, other)
        return found


_LONE, _LONE_IN_LIST = Structure(_HOLE), Structure([_HOLE])


def split(tree: Any, kinds: tuple[type, ...] = ARRAYS) -> tuple[list[Any], Structure]:
    """The leaves of some kinds, and the rest of the tree."""
    if type(tree) is Array and isinstance(tree, kinds):
        return [tree], _LONE
    if type(tree) is list and len(tree) == 1 and type(tree[0]) is Array and Array in kinds:
        return [tree[0]], _LONE_IN_LIST
    leaves: list[Any] = []
    others: list[Any] = []

    def take(leaf: Any) -> Any:
        if not isinstance(leaf, kinds):
            others.append(leaf)
            return leaf
        leaves.append(leaf)
        return _HOLE

    return leaves, Structure(_map(take, tree), others)


def flatten(name: str, tree: Any, kinds: tuple[type, ...] = ARRAYS) -> tuple[list[Node], Structure]:
    """The present values of a tree's arrays, and the rest of the tree."""
    leaves, structure = split(tree, kinds)
    return [frozen(node_of(name, leaf)) for leaf in leaves], structure
