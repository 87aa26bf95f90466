"""Checks of what callers and their rules hand to a transform."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from .._array.operands import WEAK, to_node
from .._base.shapes import as_axis, as_int
from .._runtime.record import frozen
from .._runtime.tracing import innermost
from . import trees
from .nodes import convert_like, is_inexact
from .opaque import Changes, Nodes


def function_name(transform: str, fun: Any) -> str:
    if not callable(fun):
        raise TypeError(f"{transform}: expected a function, got {type(fun).__name__}")
    return getattr(fun, "__name__", type(fun).__name__)


class Chosen:
    """The arguments that `argnums` and `argnames` name."""

    def __init__(self, name: str, argnums: Any, argnames: str | Sequence[str]) -> None:
        self.name = name
        self.keys = [argnames] if isinstance(argnames, str) else list(argnames)
        self.argnums = ([] if self.keys else [0]) if argnums is None else argnums
        given = self.argnums if isinstance(self.argnums, Sequence) else [self.argnums]
        self.numbers = [as_int(name, "argnums", n) for n in given]
        if not self.numbers and not self.keys:
            raise ValueError(f"{name}: argnums and argnames name no argument")

    def bind(
        self, fun: Callable[..., Any], args: tuple[Any, ...], kwargs: dict[str, Any]
    ) -> tuple[Callable[[list[Any]], Any], list[Any]]:
        """`fun` as a function of a list of the chosen arguments, and that list."""
        positions = sorted([n + len(args) if n < 0 else n for n in self.numbers])
        if len({n for n in positions if 0 <= n < len(args)}) < len(positions):
            raise ValueError(
                f"{self.name}: argnums={self.argnums} must name different ones of the {len(args)} "
                "positional arguments"
            )
        if missing := [key for key in self.keys if key not in kwargs]:
            raise ValueError(
                f"{self.name}: argnames has {missing[0]!r}, which was not passed by keyword"
            )

        def partial(chosen: list[Any]) -> Any:
            traced = list(args)
            for n, arg in zip(positions, chosen, strict=False):
                traced[n] = arg
            return fun(*traced, **kwargs | self._keywords(chosen) if self.keys else kwargs)

        return partial, [args[n] for n in positions] + [kwargs[key] for key in self.keys]

    def _keywords(self, items: list[Any]) -> dict[str, Any]:
        return dict(zip(self.keys, items[len(self.numbers) :], strict=True))

    def gradient(self, items: list[Any]) -> Any:
        """One item for each chosen argument, in the form that `grad` returns."""
        positional = tuple(items[: len(self.numbers)])
        found = positional[0] if len(positional) == 1 else positional or None
        return (found, self._keywords(items)) if self.keys else found


def variables(name: str, tree: Any) -> tuple[Nodes, trees.Structure]:
    """The arrays that a derivative is taken along."""
    nodes, structure = trees.flatten(name, tree, trees.NUMBERS)
    for leaf in structure.others:
        if leaf is not None:
            raise TypeError(f"{name}: cannot differentiate with respect to {type(leaf).__name__}")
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


def results_of(
    name: str, tree: Any, kinds: tuple[type, ...] = trees.ARRAYS
) -> tuple[Nodes, trees.Structure]:
    """The arrays that a transformed function returned."""
    nodes, structure = trees.flatten(name, tree, kinds)
    innermost(name, nodes)  # none may have escaped from an earlier transform
    return nodes, structure
