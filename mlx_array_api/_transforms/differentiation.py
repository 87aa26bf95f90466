"""The traces of forward and reverse mode: an array carries its tangent along."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any, NoReturn

from .._graph.arithmetic import binary
from .._ir.node import TRACED, Node
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .._runtime.evaluate import evaluate, read
from .._runtime.tracing import Trace, Tracer
from . import adjoints, derivatives
from .nodes import is_inexact, operands, replay, validate, zeros_like
from .opaque import Changes, Nodes, Opaque, Transform


class Forward(Transform):
    """A tracer's content is its value and its tangent."""

    differentiates = True

    def pair(self, value: Node, tangent: Node | None) -> Node:
        return value if tangent is None else self.new(value.shape, value, (value, tangent))

    def split(self, nodes: Nodes) -> tuple[Nodes, Changes]:
        pairs = [x.mlx.content if self.owns(x) else (x, None) for x in nodes]
        return [value for value, _ in pairs], [tangent for _, tangent in pairs]

    def _pairs(self, values: Nodes, tangents: Changes) -> Nodes:
        return [self.pair(*both) for both in zip(values, tangents, strict=True)]

    def _kept(self, node: Node, inputs: Nodes, results: Nodes) -> tuple[Nodes, Nodes]:
        """The results and the inputs that the derivative is to be computed from."""
        return results, inputs

    def apply(self, node: Node) -> Nodes:
        inputs, tangents = self.split(operands(node))
        results = validate(node.op, replay(node, inputs))
        kept = self._kept(node, inputs, results)
        return self._pairs(results, derivatives.tangents(node, *kept, tangents))

    def read(self, tracer: Tracer) -> Value:
        return read(tracer.content[0])

    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        if function.jvp is None:
            return function.body(inputs)
        inputs, tangents = self.split(inputs)
        results = function(inputs)
        tangents = function.jvp(inputs, tangents, results)
        self.refuse_captures(function, [*results, *tangents])
        return self._pairs(results, tangents)


@dataclass(slots=True)
class _Entry:
    """A linear step, and the way from its results' cotangents to those of its inputs."""

    inputs: Changes
    results: Changes
    backward: Callable[[Changes], Changes]


class Tape(Trace):
    """Writes down what is done to tangents that have no value, to run it backwards."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        #: None marks the edge of a checkpoint.
        self.entries: list[_Entry | None] = []

    def tangent(self, like: Node) -> Node:
        return self.new(like.shape, like, None)

    def apply(self, node: Node) -> Nodes:
        sources: Changes = [x if self.owns(x) else None for x in node.inputs or ()]

        def backward(cotangents: Changes) -> Changes:
            (back,) = cotangents
            assert back is not None
            return [x and adjoints.pull_back(node, i, back) for i, x in enumerate(sources)]

        result = self.tangent(node)
        self.entries.append(_Entry(sources, [result], backward))
        return [result]

    def read(self, tracer: Tracer) -> NoReturn:
        raise AssertionError("a rule for a derivative read a tangent")

    def unwind(self, ends: Changes, cotangents: Changes, starts: Nodes) -> Nodes:
        """The cotangents of the tangents `starts`, from those of `ends`. This uses the tape up."""
        pending: dict[Node, Node] = {}

        def add(tangents: Changes, terms: Changes) -> None:
            for key, term in zip(tangents, terms, strict=True):
                if key is not None and term is not None and self.owns(key):
                    pending[key] = binary(ew.ADD, pending[key], term) if key in pending else term

        add(ends, cotangents)
        while self.entries:
            entry = self.entries.pop()
            if (
                entry is None
            ):  # finish one checkpoint, so that its values die before the next's live
                evaluate(*[part for node in pending.values() for part in _parts(node)])
            elif any(backs := [key and pending.pop(key, None) for key in entry.results]):
                add(entry.inputs, entry.backward(backs))
        return [pending.get(start) or zeros_like(start) for start in starts]


def _parts(item: Any) -> Iterator[Node]:
    """The ordinary nodes behind a node that further transforms may be tracing."""
    if isinstance(item, Node):
        if item.route is not TRACED:
            yield item
        else:
            for part in item.mlx.content or ():
                yield from _parts(part)


#: Inside a checkpoint: for each trace, the unevaluated twin of each value that it made there.
_twins: ContextVar[dict[Trace, dict[Node, Node]] | None] = ContextVar("twins", default=None)


@contextmanager
def recomputing() -> Iterator[None]:
    """Make the backward pass compute the values of this block anew, instead of keeping them."""
    token = _twins.set({})
    try:
        yield
    finally:
        _twins.reset(token)


class Reverse(Forward):
    """Forward mode, with the tangents on a tape."""

    def __init__(self, name: str) -> None:
        self.tape = Tape(name)  # first, so that its level is below ours
        super().__init__(name)

    def _kept(self, node: Node, inputs: Nodes, results: Nodes) -> tuple[Nodes, Nodes]:
        block = _twins.get()
        if block is None:
            return results, inputs
        if self not in block:
            block[self] = {}
            self.tape.entries.append(None)
        # Nothing but the tape refers to the twins, so they stay pending until it is unwound.
        twins = block[self]
        inputs = [twins.get(source, source) for source in inputs]
        again = replay(node, inputs)
        twins.update(zip(results, again, strict=True))
        return again, inputs

    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        rule = function.vjp
        if rule is None:
            return (
                super().call(function, inputs) if function.transposable else function.body(inputs)
            )
        inputs, sources = self.split(inputs)
        results = function(inputs)
        self.refuse_captures(function, results)

        def backward(cotangents: Changes) -> Changes:
            filled = [back or zeros_like(x) for back, x in zip(cotangents, results, strict=True)]
            found = rule(inputs, [source is not None for source in sources], filled, results)
            self.refuse_captures(function, found)
            return found

        tangents = [self.tape.tangent(x) if is_inexact(x) else None for x in results]
        self.tape.entries.append(_Entry(sources, tangents, backward))
        return self._pairs(results, tangents)
