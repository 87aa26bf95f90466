"""Hand the nodes that depend on a transform's arguments to that transform.

Inside `grad`, `vmap` and their kin, an argument is a leaf with the route TRACED and a `Tracer` for
a value. The transform answers an operation on it by recording ordinary nodes, so the derivative or
the batch is routed, fused and checked like any other work.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Any, Self

import mlx.core as mx

from .._base.shapes import Shape
from .._ir.counters import callers_line
from .._ir.node import TRACED, UNSTABLE, Node, held
from .._primitives.base import Value
from .callers import asker

_levels = count()


class Trace(ABC):
    """One running transform. Of several, the one that began last sees an operation first."""

    #: Its tracers carry a derivative, which is lost where their values become Python's numbers.
    differentiates = False

    def __init__(self, name: str) -> None:
        self.name = name
        self.level = next(_levels)
        self.running = True

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.running = False

    @abstractmethod
    def apply(self, node: Node) -> list[Node]:
        """The results that stand for a new node, some of whose inputs this trace owns."""

    @abstractmethod
    def read(self, tracer: Tracer) -> Value:
        """A tracer's value as a NumPy array, for Python to print or branch on."""

    def new(self, shape: Shape, like: Node, content: Any) -> Node:
        """A traced leaf, with the dtype and device of `like`."""
        return traced(Tracer(self, shape, prod(shape), content), like)

    def owns(self, node: Node) -> bool:
        return node.route is TRACED and node.tracer.trace is self

    def require_running(self, name: str) -> None:
        if not self.running:
            raise TypeError(
                f"{name}: this array was traced by {self.name}, and escaped from it. Return it "
                "from the transformed function instead of storing it elsewhere"
            )


@dataclass(eq=False, slots=True)
class Tracer:
    """What a traced leaf holds in place of a value. Only its trace knows what `content` is."""

    trace: Trace
    shape: Shape
    size: int
    content: Any
    #: If the value is the root of something smooth, the primitive and the inputs that gave it.
    root: Any = None
    #: If it is a sum of squares, what its root needs to know of them (`_transforms/radii.py`).
    kinks: tuple[Any, ...] = ()
    #: If its derivative may be infinite, its mark (`_transforms/poles.py`).
    mark: Node | None = None

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Value:
        self.trace.require_running("read")
        return self.trace.read(self)


def traced(tracer: Tracer, like: Node) -> Node:
    node = held(None, like.signature.like[tracer.shape])
    node.route, node.tracer, node.depth, node.is_bulky = TRACED, tracer, UNSTABLE, True
    return node


def innermost(name: str, nodes: Iterable[Node]) -> Trace | None:
    """The trace that is first to see an operation on these nodes."""
    found: Trace | None = None
    for node in nodes:
        if node.route is TRACED:
            trace = node.tracer.trace
            if not trace.running:
                trace.require_running(name)
            if found is None or trace.level > found.level:
                found = trace
    return found


def lower(node: Node) -> Node:
    """What takes the place of a new node that has a traced input."""
    trace = innermost(node.op.name, node.inputs or ())
    assert trace is not None
    results = trace.apply(node)
    if len(results) == 1:
        return results[0]
    node.tracer = [result.tracer for result in results]
    node.settle()
    node.route, node.depth = TRACED, UNSTABLE
    return node


def refuse_cut(name: str, node: Node) -> None:
    """Raise before a traced value leaves as Python's floats, if a derivative would stay behind."""
    trace = node.tracer.trace
    if trace.differentiates and trace.running:
        raise TypeError(
            f"{name}: {trace.name} would lose track of this traced array at {callers_line()}, and "
            "give a wrong derivative. Keep the value an array or, if a constant is meant, call "
            "stop_gradient on it first"
        )


def refuse_traced(name: str, node: Node) -> None:
    """Raise before a traced value goes where its transform cannot follow."""
    if node.route is TRACED:
        trace = node.tracer.trace
        trace.require_running(name)
        raise TypeError(
            f"{name}: {trace.name} would lose track of this traced array{asker()}. Keep to the "
            "functions of this namespace, wrap those of MLX with lift, and give others rules with "
            "custom_function"
        )


def is_mlx_tracer(array: Value) -> bool:
    """Whether one of MLX's own transforms is tracing the array. If none is, this evaluates it."""
    # MLX does not tell, but it refuses to start a new operation on a tracer in the background.
    probe = mx.stop_gradient(array, stream=mx.cpu if array.dtype == mx.float64 else None)
    try:
        mx.async_eval(probe)  # type: ignore[no-untyped-call]
    except ValueError as error:
        if "transformation" not in str(error):
            raise
        return True
    mx.eval(probe)
    return False


def refuse_mlx_tracer(name: str, array: Value) -> None:
    """Raise if a transform of MLX is tracing the array: it cannot see our graph."""
    if is_mlx_tracer(array):
        raise TypeError(
            f"{name}: a transform of MLX is tracing this array, and would lose track of it. Wrap "
            "the function that takes it with mlx_function, or use the transforms of this namespace"
        )
