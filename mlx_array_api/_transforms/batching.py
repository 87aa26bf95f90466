"""The trace of `vmap`: an array stands for one example, and holds the whole batch."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import NoReturn

from .._base.shapes import Shape
from .._graph import movement
from .._ir.node import Node
from .._runtime.tracing import Tracer
from . import batch_rules, recurrence_rules, sparse_rules  # noqa: F401  (they define rules)
from .nodes import operands, sum_to, validate
from .opaque import Changes, Nodes, Opaque, Transform


class Batch(Transform):
    """A tracer's content is its batch, and the name of the operation that made it."""

    def __init__(self, size: int) -> None:
        super().__init__("vmap")
        self.size = size
        #: The random generators that were made under this trace.
        self.generators: list[object] = []

    def example(self, batch: Node, origin: str = "an argument") -> Node:
        return self.new(batch.shape[1:], batch, (batch, origin))

    def split(self, nodes: Nodes) -> tuple[Nodes, list[bool]]:
        mapped = [self.owns(node) for node in nodes]
        return [
            x.tracer.content[0] if own else x for x, own in zip(nodes, mapped, strict=True)
        ], mapped

    def batch(self, node: Node) -> Node:
        """All the examples of an array, even if they are the same."""
        if self.owns(node):
            return node.tracer.content[0]
        return movement.broadcast_to(node, (self.size, *node.shape))

    def apply(self, node: Node) -> Nodes:
        call = batch_rules.Batched(node, *self.split(operands(node)), self.size)
        results = validate(node.op, batch_rules.results(call))
        return [self.example(result, f"the result of {node.op.name}") for result in results]

    def read(self, tracer: Tracer) -> NoReturn:
        raise TypeError(
            f"vmap: cannot read {tracer.content[1]}, which has another value for each example. "
            "Python's conditions and numbers need one value, and so do the shapes of x[mask], "
            "nonzero, repeat and the unique functions. Use where instead, or map example by "
            "example with vmap(..., sequential=True)"
        )

    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        values, mapped = self.split(inputs)
        results = _batched(function, mapped, self.size)(values)
        self.refuse_captures(function, results)
        return [self.example(result, f"the result of {function.name}") for result in results]


#: The calls of `vmap` whose functions are running, the outermost first.
_running: ContextVar[tuple[Batch, ...]] = ContextVar("running", default=())


@contextmanager
def mapping(size: int) -> Iterator[Batch]:
    """A batch for the user's function to run under."""
    with Batch(size) as trace:
        token = _running.set((*_running.get(), trace))
        try:
            yield trace
        finally:
            _running.reset(token)


def is_mapping() -> bool:
    return bool(_running.get())


def note_generator(generator: object) -> None:
    """A generator that a mapped function seeds gives every example the same, as in a loop."""
    for trace in _running.get():
        trace.generators.append(generator)


def for_each_example(generator: object, shape: Shape, draw: Callable[[Shape], Node]) -> Node:
    """Random values of a shape, which differ between the examples of any running `vmap`."""
    traces = [trace for trace in _running.get() if generator not in trace.generators]
    node = draw((*[trace.size for trace in traces], *shape))
    for trace in traces:
        node = trace.example(node, "a random draw")
    return node


def _over_batch(
    function: Callable[..., Nodes | Changes],
    size: int,
    *groups: tuple[Sequence[Node | None], list[bool]],
) -> Changes:
    """Call a function of several lists of nodes on a batch. Each list comes with its flags."""
    with Batch(size) as trace:
        arguments = [
            [
                trace.example(x) if x is not None and own else x
                for x, own in zip(*group, strict=True)
            ]
            for group in groups
        ]
        return [None if x is None else trace.batch(x) for x in function(*arguments)]


def _batched(function: Opaque, mapped: list[bool], size: int) -> Opaque:
    """The function on a whole batch, keeping its rules for the transforms further out."""
    jvp, vjp, vmap = function.jvp, function.vjp, function.vmap

    def whole(nodes: Nodes) -> tuple[Nodes, list[bool]]:
        return nodes, [True] * len(nodes)

    def body(inputs: Nodes) -> Nodes:
        if vmap is not None:
            return vmap(inputs, mapped, size)
        return [x for x in _over_batch(function.body, size, (inputs, mapped)) if x is not None]

    def forward(inputs: Nodes, tangents: Changes, results: Nodes) -> Changes:
        assert jvp is not None
        return _over_batch(jvp, size, (inputs, mapped), (tangents, mapped), whole(results))

    def backward(inputs: Nodes, wanted: list[bool], cotangents: Nodes, results: Nodes) -> Changes:
        def rule(inputs: Nodes, cotangents: Nodes, results: Nodes) -> Changes:
            assert vjp is not None
            return vjp(inputs, wanted, cotangents, results)

        found = _over_batch(rule, size, (inputs, mapped), whole(cotangents), whole(results))
        return [
            None if back is None else sum_to(back, x.shape)
            for back, x in zip(found, inputs, strict=True)
        ]

    return Opaque(
        function.name, body, jvp and forward, vjp and backward, None, function.transposable
    )
