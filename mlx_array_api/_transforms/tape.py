"""The linear steps that reverse mode writes down, and the way back through them.

Recording is most of what a small gradient costs, so the way back makes few nodes: a cotangent
stays as small as broadcasting allows, and constant factors are multiplied in Python.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from math import nan
from typing import Any, NoReturn, Protocol

from .._base.layouts import Layout
from .._base.shapes import reduced
from .._graph import movement
from .._graph.arithmetic import binary, conj, unary, where
from .._graph.convert import constant
from .._ir.node import TRACED, Node, held
from .._primitives.elementwise import ADD, EQUAL, GREATER, ISFINITE, SCALE
from .._primitives.indexing import GATHER
from .._primitives.movement import CONCAT, VIEW
from .._primitives.reduction import SUM
from .._runtime.evaluate import evaluate
from .._runtime.tracing import Trace, Tracer, traced
from .lookup_adjoints import Lookup, accumulated
from .nodes import convert_like, fitted, is_inexact, scaled, sum_to, zeros_like
from .opaque import Changes, Nodes
from .rules import ADJOINTS
from .view_adjoints import Piece, plus, spread_all

_SMALL_VIEW = 8  # a view or a lookup is small if its base has this many times its elements
_MOST_WAITING = 4  # small views wait until they add up to this many times their base


class Cotangents:
    """The sums so far, by the tangent that each belongs to."""

    def __init__(self) -> None:
        #: Each has the dtype of its tangent, and broadcasts to its shape.
        self.sums: dict[Node, Node] = {}
        #: The cotangents of small views and lookups that are not yet in the sum, and their size.
        self.parts: dict[Node, tuple[list[Piece | Lookup], int]] = {}
        #: The tangents that reach an odd root; and whether the one that was last taken does.
        self.steep: set[Node] = set()
        self.is_steep = False

    def add(self, tangent: Node, term: Node) -> None:
        if self.is_steep:
            self.steep.add(tangent)
        if term.dtype is not tangent.dtype or (
            term.device is not tangent.device and (term.shape or term.host is None)
        ):
            term = convert_like(term, tangent)
        sums = self.sums
        sums[tangent] = binary(ADD, sums[tangent], term) if tangent in sums else term

    def add_part(self, tangent: Node, part: Piece | Lookup) -> None:
        if self.is_steep:
            self.steep.add(tangent)
        parts, size = self.parts.get(tangent) or ([], 0)
        parts.append(part)
        self.parts[tangent] = parts, size + part[-1].size
        if size > _MOST_WAITING * tangent.size and (total := self.take(tangent)):
            self.sums[tangent] = total

    def pass_lookups(self, view: Node, base: Node, layout: Layout) -> None:
        """Let lookups in a view wait with its base, where those in like views join them."""
        parts, _ = self.parts[view]
        lookups = [part for part in parts if isinstance(part, Lookup) and part.layout is None]
        if len(lookups) == len(parts):
            del self.parts[view]
            for lookup in lookups:
                self.add_part(base, lookup._replace(layout=layout))

    def take(self, tangent: Node) -> Node | None:
        total, self.is_steep = self.sums.pop(tangent, None), tangent in self.steep
        if tangent not in self.parts:
            return total
        parts, _ = self.parts.pop(tangent)
        pieces = [part for part in parts if not isinstance(part, Lookup)]
        for layout, back in accumulated(tangent, [x for x in parts if isinstance(x, Lookup)]):
            if layout is None:
                total = plus(total, back)
            else:
                pieces.append((layout, back))
        return spread_all(total, tangent, pieces)

    def take_whole(self, tangent: Node) -> Node | None:
        total = self.take(tangent)
        return total and fitted(total, tangent)


def _unless_flat(back: Node, partial: Node) -> Node:
    """A cotangent times a smooth function's partial: NaN if only a zero there hides an infinity."""
    lost = binary(GREATER, binary(EQUAL, partial, 0), unary(ISFINITE, back))
    return binary(ADD, scaled(back, partial), where(lost, nan, constant("grad", 0, back.dtype)))


class Entry(Protocol):
    def backward(self, cotangents: Cotangents) -> None:
        """Move the cotangents of a step's results to its inputs."""


@dataclass(slots=True)
class Scaled:
    """An elementwise step: the sum of tangents times partials."""

    result: Node
    terms: list[tuple[Node, Node | float]]
    #: Whether a partial of 0 is a flat point, and not an element that is dropped.
    is_smooth: bool

    def backward(self, cotangents: Cotangents) -> None:
        if (back := cotangents.take(self.result)) is None:
            return
        shape = self.result.shape
        for source, partial in self.terms:
            if type(partial) is Node and partial.dtype.kind == "c":
                partial = conj(partial)
            if cotangents.is_steep and self.is_smooth and type(partial) is Node:
                term = movement.broadcast_to(_unless_flat(back, partial), shape)
                term = sum_to(term, source.shape)
            elif source.shape == shape:
                term = back if partial == 1 else scaled(back, partial)
            elif partial == -1:  # after the sum, there is less to negate
                term = scaled(sum_to(movement.broadcast_to(back, shape), source.shape), partial)
            else:
                term = sum_to(movement.broadcast_to(scaled(back, partial), shape), source.shape)
            cotangents.add(source, term)


@dataclass(slots=True)
class Linear:
    """A linear primitive. Its node has tangents for the inputs at `positions`."""

    result: Node
    node: Node
    positions: list[int]

    def backward(self, cotangents: Cotangents) -> None:
        node, inputs = self.node, self.node.inputs or ()
        op, source = node.op, inputs[0]
        if op is VIEW and self.result in cotangents.parts:
            cotangents.pass_lookups(self.result, source, node.params[0])
        if (back := cotangents.take(self.result)) is None:
            return
        if op is SUM and (node.params[1] or not back.shape):
            return cotangents.add(source, back)
        back = fitted(back, node)
        if op is SUM:
            cotangents.add(
                source, movement.reshape(back, reduced(source.shape, node.params[0], True))
            )
        elif op is VIEW and node.size * _SMALL_VIEW <= source.size:
            cotangents.add_part(source, (node.params[0], back))
        elif op is GATHER and node.size * _SMALL_VIEW <= source.size:
            cotangents.add_part(source, Lookup(None, node.params[0], inputs[1:], back))
        elif op is CONCAT:
            (axis,), stop, wanted = node.params, 0, set(self.positions)
            for i, part in enumerate(inputs):
                start, stop = stop, stop + part.shape[axis]
                if i in wanted:
                    cotangents.add(part, movement.narrow(back, axis, start, stop))
        elif op is SCALE and cotangents.is_steep:  # by a rule's partial
            (i,) = self.positions
            factor = inputs[1 - i]
            term = _unless_flat(back, conj(factor))
            cotangents.add(inputs[i], sum_to(term, inputs[i].shape))
        else:
            for i in self.positions:
                term = ADJOINTS[op](node, i, back, *node.params)
                cotangents.add(inputs[i], sum_to(term, inputs[i].shape))


@dataclass(slots=True)
class Call:
    """A function with a rule of its own, from its results' cotangents to those of its inputs."""

    results: Changes
    inputs: Changes
    rule: Callable[[Changes], Changes]

    def backward(self, cotangents: Cotangents) -> None:
        backs = [result and cotangents.take_whole(result) for result in self.results]
        if any(backs):
            for source, term in zip(self.inputs, self.rule(backs), strict=True):
                if source is not None and term is not None:
                    cotangents.add(source, term)


class Edge:
    """The edge of a checkpoint. Finish it, so that its values die before the next one's live."""

    def backward(self, cotangents: Cotangents) -> None:
        pieces = [part[-1] for parts, _ in cotangents.parts.values() for part in parts]
        evaluate(*[part for node in (*cotangents.sums.values(), *pieces) for part in _parts(node)])


def _parts(item: Any) -> Iterator[Node]:
    """The ordinary nodes behind a node that further transforms may be tracing."""
    if isinstance(item, Node):
        if item.route is not TRACED:
            yield item
        else:
            for part in item.tracer.content or ():
                yield from _parts(part)


class Tape(Trace):
    """Writes down what is done to tangents that have no value, to run it backwards."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.entries: list[Entry] = []
        self.has_calls = False

    def tangent(self, like: Node) -> Node:
        return traced(Tracer(self, like.shape, like.size, None), like)

    def scaled(self, like: Node, terms: list[tuple[Node, Node | float]], is_smooth: bool) -> Node:
        """The sum of tangents times partials."""
        result = self.tangent(like)
        self.entries.append(Scaled(result, terms, is_smooth))
        return result

    def linear(self, node: Node, inputs: Nodes, tangents: Changes) -> Node:
        """A node's linear primitive, applied to the tangents of its inputs."""
        # What an adjoint looks at, without the values that it does not need.
        step = held(None, node.signature)
        step.op, step.params = node.op, node.params
        sources, positions = [], []
        for i, tangent in enumerate(tangents):
            if tangent is not None:
                positions.append(i)
            sources.append(tangent or (self.tangent(x) if is_inexact(x := inputs[i]) else x))
        step.inputs = tuple(sources)
        result = self.tangent(node)
        self.entries.append(Linear(result, step, positions))
        return result

    def apply(self, node: Node) -> Nodes:
        result = self.tangent(node)
        positions = [i for i, x in enumerate(node.inputs or ()) if self.owns(x)]
        self.entries.append(Linear(result, node, positions))
        return [result]

    def read(self, tracer: Tracer) -> NoReturn:
        raise AssertionError("a rule for a derivative read a tangent")

    def unwind(self, ends: Changes, seeds: Changes, starts: Nodes) -> Nodes:
        """The cotangents of the tangents `starts`, from those of `ends`. This uses the tape up."""
        cotangents, entries = Cotangents(), self.entries
        for end, seed in zip(ends, seeds, strict=True):
            if end is not None and seed is not None and self.owns(end):
                cotangents.add(end, seed)
        while entries:
            entries.pop().backward(cotangents)
        return [cotangents.take_whole(start) or zeros_like(start) for start in starts]
