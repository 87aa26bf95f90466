"""Functions of nodes that bring their own rules, so that a transform need not look inside."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass

from .._ir.node import TRACED, Node
from .._runtime.tracing import Trace, innermost

Nodes = list[Node]
#: Tangents or cotangents, among which None is zero.
Changes = list[Node | None]


@dataclass(slots=True)
class Opaque:
    """A function with optional rules. A transform that finds no rule traces `body`."""

    name: str
    body: Callable[[Nodes], Nodes]
    #: The results' tangents, from the inputs, their tangents and the results.
    jvp: Callable[[Nodes, Changes, Nodes], Changes] | None = None
    #: The inputs' cotangents, from the inputs, which of them need one, the results' cotangents
    #: and the results.
    vjp: Callable[[Nodes, list[bool], Nodes, Nodes], Changes] | None = None
    #: The results with the batch as their first axis, from the inputs, which of them have such an
    #: axis, and its length.
    vmap: Callable[[Nodes, list[bool], int], Nodes] | None = None
    #: `jvp` uses on the tangents only primitives with adjoints, and so serves reverse mode too.
    transposable: bool = False
    is_elementwise: bool = False

    def __call__(self, inputs: Nodes) -> Nodes:
        trace = innermost(self.name, inputs)
        if trace is None:
            return self.body(inputs)
        assert isinstance(trace, Transform)
        return trace.call(self, inputs)


class Transform(Trace):
    """A trace that user code runs under, and that therefore meets opaque functions."""

    @abstractmethod
    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        """The results of an opaque function, some of whose inputs this trace owns."""

    def refuse_captures(self, function: Opaque, results: Nodes | Changes) -> None:
        """A rule knows only about arguments, so the derivative along a capture would be lost."""
        for node in results:
            if node is not None and node.route is TRACED and node.tracer.trace.level >= self.level:
                raise TypeError(
                    f"{function.name}: uses an array that {node.tracer.trace.name} is tracing, but "
                    "that is not among its positional arguments. Pass it as one"
                )
