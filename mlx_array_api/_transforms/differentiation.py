"""The traces of forward and reverse mode: an array carries its tangent along."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from math import nan
from typing import Any

from .._array.array import Array, wrap
from .._array.handle import load
from .._base.config import override
from .._graph.arithmetic import binary, squared_magnitude
from .._ir.node import LENT, TRACED, Node
from .._primitives import elementwise as ew
from .._primitives.base import Primitive, Value
from .._runtime.evaluate import read
from .._runtime.record import frozen, make
from .._runtime.tracing import Trace, Tracer, traced
from . import derivatives, poles, radii, trees
from .arguments import results_of
from .nodes import is_differentiated, is_inexact, known, replay, scaled, validate, zeros_like
from .opaque import Changes, Nodes, Opaque, Transform
from .rules import DERIVATIVES, ODD_ROOTS, PARTIALS, POLES, higher_order
from .tape import Call, Edge, Scaled, Tape

#: These have no derivative at zero, but their squares do.
_ROOTS = frozenset({ew.ABS, ew.HYPOT, ew.SQRT})


def _is_square(node: Node, inputs: tuple[Node, ...]) -> bool:
    op = node.op
    return (
        op is ew.SQUARE
        or (op is ew.MULTIPLY and inputs[0] is inputs[1])
        or (op is ew.POW and known(inputs[1]) == 2)
    )


class Forward(Transform):
    """A tracer's content is its value and its tangent."""

    differentiates = True
    has_marks = False

    def pair(self, value: Node, tangent: Node | None) -> Node:
        if tangent is None:
            return value
        return traced(Tracer(self, value.shape, value.size, (value, tangent)), value)

    def split(self, nodes: Nodes | tuple[Node, ...]) -> tuple[Nodes, Changes]:
        values: Nodes = []
        tangents: Changes = []
        for node in nodes:
            if node.route is TRACED and node.tracer.trace is self:
                node, tangent = node.tracer.content
                tangents.append(tangent)
            else:
                tangents.append(None)
            values.append(frozen(node) if node.route is LENT else node)
        return values, tangents

    def _pairs(self, values: Nodes, tangents: Changes) -> Nodes:
        return [self.pair(*both) for both in zip(values, tangents, strict=True)]

    def apply(self, node: Node) -> Nodes:
        inputs, tangents = self.split(node.inputs or ())
        if node.op not in _ROOTS or not any(map(is_differentiated, inputs)):
            found = self._apply(node, inputs, tangents)
            if inputs[0].route is TRACED or inputs[-1].route is TRACED:  # by an outer transform
                self._note_squares(node, found[0])
            return found
        token = higher_order.set(True)
        try:
            found = self._apply(node, inputs, tangents)
        finally:
            higher_order.reset(token)
        if node.op is ew.SQRT and node.inputs and self.owns(found[0]):
            return [radii.with_kinks(found[0], node.inputs[0])]
        return found

    def _note_squares(self, node: Node, result: Node) -> None:
        if self.owns(result):
            result.tracer.kinks = radii.kinks_of(node, self)

    def _apply(self, node: Node, inputs: Nodes, tangents: Changes) -> Nodes:
        op, given = node.op, node.inputs or ()
        if op not in PARTIALS and DERIVATIVES.get(op) is not derivatives.linear:
            results = validate(op, replay(node, inputs))
            found = self._pairs(results, self._tangents(node, results, inputs, tangents))
        else:  # there is one result, and we know its shape
            value = make(
                op, tuple(inputs), node.params, node.shape, node.size, node.dtype, node.device
            )
            if node.dtype.kind not in "fc":
                return [value]
            if tangents[0] is not None and given[0].tracer.root and _is_square(node, given):
                return [self._square(value, given[0].tracer.root)]
            if op in ODD_ROOTS and tangents[0] is not None:
                tangents = [self._before_odd_root(inputs[0], tangents[0])]
            found = [self.pair(value, self._simple_tangent(node, value, inputs, tangents))]
        if self.has_marks or op in POLES:
            self._mark(node, found, inputs, tangents)
        if op in _ROOTS and self.owns(found[0]):
            found[0].tracer.root = op, [frozen(x) for x in given]
        return found

    def _square(self, value: Node, root: tuple[ew.Elementwise, Nodes]) -> Node:
        """The chain rule would pass through the kink, and make ``abs(x)**2`` flat at zero."""
        op, (square, *rest) = root
        if op is not ew.SQRT:
            square = squared_magnitude(square)
            for other in rest:
                square = binary(ew.ADD, square, squared_magnitude(other))
        result = self.pair(value, self.split([square])[1][0])
        if self.owns(square):
            result.tracer.mark = square.tracer.mark
        return result

    def _before_odd_root(self, x: Node, tangent: Node) -> Node:
        return poles.unknown_if_flat(x, tangent)

    def marks(self, nodes: Nodes | tuple[Node, ...]) -> Changes:
        return [x.tracer.mark if self.owns(x) else None for x in nodes]

    def _mark(self, node: Node, results: Nodes, inputs: Nodes, tangents: Changes) -> None:
        """Mark the results of a primitive that has poles, or marked inputs."""
        marks, out = self.marks(node.inputs or ()), results[0]
        if poles.has_poles(node, inputs, tangents) and self.owns(out):
            self.has_marks = True
            self._link(results, marks, True)
            self._mark_poles(node.op, out)
        elif not any(marks):
            return
        elif poles.selects(node, marks) and self.owns(out):
            out.tracer.mark = self._selected(node, out.tracer.content, inputs, marks)
        else:
            self._link(results, marks, isinstance(node.op, ew.Elementwise))

    def _mark_poles(self, op: Primitive, result: Node) -> None:
        result.tracer.mark = result.tracer.content[1]  # here a mark is the tangent itself

    def _selected(self, node: Node, content: Any, inputs: Nodes, marks: Changes) -> Node | None:
        return content[1]

    def _link(self, results: Nodes, marks: Changes, is_elementwise: bool) -> None:
        """Mark the results of a smooth function of marked values."""
        sources = [mark for mark in marks if mark]
        for result in filter(self.owns, results if sources else ()):
            value, tangent = result.tracer.content
            if is_elementwise:  # sums of products keep an infinity, or make it NaN
                tangent = poles.unknown_after(sources, tangent)
            result.tracer.content, result.tracer.mark = (value, tangent), tangent

    def _tangents(self, node: Node, results: Nodes, inputs: Nodes, tangents: Changes) -> Changes:
        return derivatives.tangents(node, results, inputs, tangents)

    def _simple_tangent(
        self, node: Node, value: Node, inputs: Nodes, tangents: Changes
    ) -> Node | None:
        """For a primitive that is linear or elementwise."""
        return derivatives.tangents(node, [value], inputs, tangents)[0]

    def read(self, tracer: Tracer) -> Value:
        return read(tracer.content[0])

    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        if function.jvp is None:
            return function.body(inputs)
        marks = self.marks(inputs)
        inputs, tangents = self.split(inputs)
        results = function(inputs)
        tangents = function.jvp(inputs, tangents, results)
        self.refuse_captures(function, [*results, *tangents])
        return self._linked(function, results, tangents, marks)

    def _linked(self, function: Opaque, values: Nodes, tangents: Changes, marks: Changes) -> Nodes:
        results = self._pairs(values, tangents)
        self._link(results, marks, function.is_elementwise)
        return results


#: Inside a checkpoint: for each trace, the unevaluated twin of each value that it made there.
_twins: ContextVar[dict[Trace, dict[Node, Node]] | None] = ContextVar("twins", default=None)


@contextmanager
def recomputing() -> Iterator[None]:
    """Make the backward pass compute the values of this block anew, instead of keeping them."""
    token = _twins.set({})
    try:
        with override(small=0):  # work that is done at once would be kept
            yield
    finally:
        _twins.reset(token)


class Reverse(Forward):
    """Forward mode, with the tangents on a tape."""

    def __init__(self, name: str) -> None:
        self.tape = Tape(name)  # first, so that its level is below ours
        super().__init__(name)

    def _twins(self) -> dict[Node, Node] | None:
        """Nothing but the tape refers to the twins, so they stay pending until it is unwound."""
        block = _twins.get()
        if block is None:
            return None
        if self not in block:
            block[self] = {}
            self.tape.entries.append(Edge())
        return block[self]

    def _kept(self, node: Node, results: Nodes, inputs: Nodes) -> tuple[Nodes, Nodes]:
        """The results and the inputs that the derivative is to be computed from."""
        if (twins := self._twins()) is None:
            return results, inputs
        inputs = [twins.get(source, source) for source in inputs]
        again = replay(node, inputs)
        twins.update(zip(results, again, strict=True))
        return again, inputs

    def _tangents(self, node: Node, results: Nodes, inputs: Nodes, tangents: Changes) -> Changes:
        return derivatives.tangents(node, *self._kept(node, results, inputs), tangents)

    def _simple_tangent(
        self, node: Node, value: Node, inputs: Nodes, tangents: Changes
    ) -> Node | None:
        """Write the step straight on the tape: tracing its rule would cost several times more."""
        if _twins.get() is not None:
            (value,), inputs = self._kept(node, [value], inputs)
        tape = self.tape
        if (partials := PARTIALS.get(node.op)) is None:
            return tape.linear(node, inputs, tangents)
        if node.op is ew.MULTIPLY:  # the commonest step, whose partials are at hand
            (x, y), (dx, dy) = inputs, tangents
            if dx is None or dy is None:
                return tape.scaled(node, [(dx, y)] if dx else [(dy, x)] if dy else [], False)
            if dx is not dy or x is not y:
                return tape.scaled(node, [(dx, y), (dy, x)], True)
            partials, inputs = PARTIALS[ew.SQUARE], [x]
        arrays = None
        terms: list[tuple[Node, Node | float]] = []
        for position, rule in enumerate(partials):
            if (tangent := tangents[position]) is None or rule is None:
                continue
            if not callable(rule):
                terms.append((tangent, rule))
                continue
            arrays = arrays or [wrap(value), *map(wrap, inputs), *node.params]
            found = rule(*arrays)
            terms.append((tangent, load(found) if isinstance(found, Array) else found))
        return tape.scaled(node, terms, node.op not in poles.SELECTIONS) if terms else None

    def _before_odd_root(self, x: Node, tangent: Node) -> Node:
        self.tape.entries.append(poles.OddRoot(tangent))
        return tangent

    def _mark_poles(self, op: Primitive, result: Node) -> None:
        tape, tangent, earlier = self.tape, result.tracer.content[1], result.tracer.mark
        step = next(x for x in reversed(tape.entries) if type(x) is Scaled)
        partials = [partial for _, partial in step.terms if isinstance(partial, Node)]
        partials = partials[:1] if op in (ew.DIVIDE, ew.POW) else partials  # which have one pole
        mark = result.tracer.mark = tape.tangent(result)
        tape.entries.append(poles.Pole(mark, [earlier] if earlier else [], True, tangent, partials))

    def _selected(self, node: Node, content: Any, inputs: Nodes, marks: Changes) -> Node | None:
        if node.op in PARTIALS or DERIVATIVES[node.op] is derivatives.linear:
            return self._simple_tangent(node, content[0], inputs, marks)
        return self._tangents(node, [content[0]], inputs, marks)[0]

    def _link(self, results: Nodes, marks: Changes, is_elementwise: bool) -> None:
        sources = list({mark: None for mark in marks if mark})
        for result in filter(self.owns, results if sources else ()):
            mark = sources[0]
            if len(sources) > 1 or not is_elementwise or mark.shape != result.shape:
                mark = self.tape.tangent(result)
                self.tape.entries.append(poles.Link(mark, sources, is_elementwise))
            result.tracer.mark = mark

    def call(self, function: Opaque, inputs: Nodes) -> Nodes:
        if function.transposable:
            return self._call_transposable(function, inputs)
        rule = function.vjp
        if rule is None:
            return function.body(inputs)
        marks = self.marks(inputs)
        inputs, sources = self.split(inputs)
        results = function(inputs)
        self.refuse_captures(function, results)

        def backward(cotangents: Changes) -> Changes:
            filled = [back or zeros_like(x) for back, x in zip(cotangents, results, strict=True)]
            found = rule(inputs, [source is not None for source in sources], filled, results)
            # A later trace may own the cotangents, as that of jacobian does.
            self.refuse_captures(function, [x for x in found if x and self.owns(x)])
            return found

        tangents = [self.tape.tangent(x) if is_inexact(x) else None for x in results]
        self.tape.entries.append(Call(tangents, sources, backward))
        self.tape.has_calls = True
        return self._linked(function, results, tangents, marks)

    def _call_transposable(self, function: Opaque, inputs: Nodes) -> Nodes:
        assert function.jvp is not None
        marks = self.marks(inputs)
        inputs, tangents = self.split(inputs)
        kept = results = function(inputs)
        if (twins := self._twins()) is not None:
            inputs = [twins.get(source, source) for source in inputs]
            kept = function(inputs)
            twins.update(zip(results, kept, strict=True))
        tangents = function.jvp(inputs, tangents, kept)
        self.refuse_captures(function, [*results, *tangents])
        return self._linked(function, results, tangents, marks)


@dataclass(slots=True)
class Linearized:
    """A function that has run in reverse mode."""

    #: What it returned, still traced, and the same as nodes and the rest of the tree.
    result: Any
    values: Nodes
    structure: trees.Structure
    #: The inputs' cotangents from those of `values`. It can be called once.
    pull_back: Callable[[Changes], Nodes]
    #: A rule for vjp was met, which need not be linear, nor have a derivative of its own.
    has_own_rules: bool


def linearize(name: str, function: Callable[[Nodes], Any], inputs: Nodes) -> Linearized:
    with Reverse(name) as trace:
        tape = trace.tape
        starts = [tape.tangent(x) for x in inputs]
        result = function(list(map(trace.pair, inputs, starts)))
        outputs, structure = results_of(name, result)
    values, ends = trace.split(outputs)
    marks = trace.marks(outputs)

    def pull_back(seeds: Changes) -> Nodes:
        matters = [
            mark and seed and scaled(seed, nan) for mark, seed in zip(marks, seeds, strict=True)
        ]
        return tape.unwind([*ends, *marks], [*seeds, *matters], starts)

    return Linearized(result, values, structure, pull_back, tape.has_calls)
