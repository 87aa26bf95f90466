"""Functions whose derivatives or batching the user defines."""

from __future__ import annotations

from collections.abc import Callable
from functools import update_wrapper
from typing import Any, Self

from .._array.array import Array, wrap
from .._graph import movement
from . import trees
from .arguments import batch_axis, changes, function_name
from .nodes import move_axis
from .opaque import Changes, Nodes, Opaque


class custom_function:
    """Decorate a function to give it rules of its own for `vjp`, `jvp` and `vmap`.

    Each rule is optional: without it, the transform looks inside the function. Rules get the
    positional arguments as a tuple, or bare if there is only one, and keyword arguments as they
    were passed. Arrays that a transform is tracing must be among the positional arguments.
    """

    def __init__(self, f: Callable[..., Any]) -> None:
        self._name = function_name("custom_function", f)
        self._function = f
        self._rules: dict[str, Callable[..., Any]] = {}
        update_wrapper(self, f, updated=())

    def _define(self, transform: str, rule: Callable[..., Any]) -> Self:
        function_name(f"custom_function.{transform}", rule)
        self._rules[transform] = rule
        return self

    def vjp(self, f: Callable[..., Any]) -> Self:
        """Set ``f(primals, cotangents, outputs)``, which returns a cotangent for each primal."""
        return self._define("vjp", f)

    def jvp(self, f: Callable[..., Any]) -> Self:
        """Set ``f(primals, tangents)``, which returns the outputs' tangents. None means zero."""
        return self._define("jvp", f)

    def vmap(self, f: Callable[..., Any]) -> Self:
        """Set ``f(inputs, axes)``, which returns the outputs and their axes. None means shared."""
        return self._define("vmap", f)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if not self._rules:
            return self._function(*args, **kwargs)
        return _Call(self._name, self._function, self._rules, args, kwargs).result()


class _Call:
    """One call of a custom function: translates between its trees and a transform's lists."""

    #: Known once the function, or its rule for vmap, has run.
    outputs: trees.Structure

    def __init__(
        self,
        name: str,
        function: Callable[..., Any],
        rules: dict[str, Callable[..., Any]],
        args: tuple[Any, ...],
        kwargs: dict[str, Any],
    ) -> None:
        self.name, self.function, self.rules, self.kwargs = name, function, rules, kwargs
        self.lone = len(args) == 1
        self.nodes, self.inputs = trees.flatten(name, args[0] if self.lone else args, (Array,))

    def result(self) -> Any:
        rules: dict[str, Any] = {transform: getattr(self, transform) for transform in self.rules}
        results = Opaque(self.name, self.body, **rules)(self.nodes)
        return self.outputs.arrays(results)

    def body(self, inputs: Nodes) -> Nodes:
        args = self.inputs.arrays(inputs)
        result = self.function(*[args] if self.lone else args, **self.kwargs)
        nodes, self.outputs = trees.flatten(self.name, result)
        return nodes

    def _changes(self, rule: str, structure: trees.Structure, tree: Any, like: Nodes) -> Changes:
        what = f"{self.name}: the result of its {rule}"
        try:
            items = structure.match(what, tree)
        except ValueError:  # like MLX, take the arrays in order if there is one for each
            items, _ = trees.split(tree)
            if len(items) != len(like):
                raise
        return changes(what, items, like)

    def jvp(self, inputs: Nodes, tangents: Changes, results: Nodes) -> Changes:
        given = self.inputs.spread(tangent and wrap(tangent) for tangent in tangents)
        found = self.rules["jvp"](self.inputs.arrays(inputs), given, **self.kwargs)
        return self._changes("jvp", self.outputs, found, results)

    def vjp(self, inputs: Nodes, wanted: list[bool], cotangents: Nodes, results: Nodes) -> Changes:
        outputs = self.outputs.arrays(cotangents), self.outputs.arrays(results)
        found = self.rules["vjp"](self.inputs.arrays(inputs), *outputs, **self.kwargs)
        return self._changes("vjp", self.inputs, found, inputs)

    def vmap(self, inputs: Nodes, mapped: list[bool], size: int) -> Nodes:
        what = f"{self.name}: the result of its vmap"
        axes = self.inputs.spread(0 if own else None for own in mapped)
        found = self.rules["vmap"](self.inputs.arrays(inputs), axes, **self.kwargs)
        if not isinstance(found, tuple) or len(found) != 2:
            raise ValueError(f"{what}: expected a pair of the outputs and their axes")
        nodes, self.outputs = trees.flatten(self.name, found[0])
        batches = []
        for node, given in zip(nodes, self.outputs.match(what, found[1], True), strict=True):
            axis = batch_axis(what, given, len(node.shape))
            if axis is None:
                batches.append(movement.broadcast_to(node, (size, *node.shape)))
            elif node.shape[axis] == size:
                batches.append(move_axis(node, axis, 0))
            else:
                raise ValueError(f"{what}: axis {axis} of {node.shape} is not the batch of {size}")
        return batches
