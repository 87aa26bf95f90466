"""Zero times an infinite derivative, which is either nothing or unknown.

It is nothing if the element is dropped, as by `where`, an index or a factor of 0. It is unknown if
a smooth function merely happens to be flat there, as in ``cos(sqrt(x))`` at 0, and must be NaN.

So whatever is computed from a primitive with poles has a *mark*. In reverse mode that is a second
tangent, which only steps that drop elements change. Its cotangent is NaN where an element matters.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from math import nan

from .._graph import movement
from .._graph.arithmetic import binary, unary, where
from .._graph.convert import constant
from .._ir.node import TRACED, Node
from .._primitives import elementwise as ew
from .._primitives import indexing as ix
from .._primitives import movement as mv
from .._primitives import reduction as rd
from .._primitives.matmul import MATMUL
from .._primitives.sorting import SORT
from .._primitives.variance import VARIANCE
from .nodes import known, layers, sum_to
from .opaque import Changes, Nodes
from .rules import POLES
from .tape import Cotangents

SELECTIONS = frozenset(
    {ew.WHERE, ew.MAXIMUM, ew.MINIMUM, ew.CLIP, ew.SCALE, rd.SUM, rd.CUMSUM, rd.MAX, rd.MIN, SORT}
    | {mv.VIEW, mv.FULL, mv.UPDATE, mv.CONCAT, ix.GATHER, ix.SCATTER, ix.ACCUMULATE}
)


_AT_ZERO = frozenset({ew.DIVIDE, ew.SQRT, ew.POW, ew.LOG, ew.LOG2, ew.LOG10})
_KEEP_SIGN = frozenset({ew.SQRT, ew.MULTIPLY, ew.DIVIDE, rd.SUM, rd.MAX, mv.VIEW, mv.FULL})
_ANY, _NOT_NEGATIVE, _POSITIVE = range(3)
_DEPTH = 8  # of the look at how an operand comes about


def _sign(node: Node, depth: int = _DEPTH) -> int:
    """What is plain of a value without computing it, if nothing underflows."""
    *_, node = layers(node)
    op, inputs = node.op, node.inputs
    if node.route is TRACED or node.dtype.kind == "c" or not depth:
        return _ANY
    if not inputs:
        least = nan if node.host is None or not node.size else node.host.min()
        return int(least >= 0) + int(least > 0)
    if op is ew.EXP:
        return _POSITIVE
    if op in (ew.SQUARE, ew.ABS, VARIANCE) or (op is ew.MULTIPLY and inputs[0] is inputs[1]):
        return _NOT_NEGATIVE
    if op not in _KEEP_SIGN and op is not ew.ADD and op is not ew.MAXIMUM:
        return _ANY
    signs = [_sign(x, depth - 1) for x in inputs]
    return max(signs) if op is ew.MAXIMUM or (op is ew.ADD and all(signs)) else min(signs)


def has_poles(node: Node, inputs: Nodes, tangents: Changes) -> bool:
    """Marks can double a gradient's cost, so what plainly stays clear of its pole gets none."""
    op, place = node.op, int(node.op is ew.DIVIDE)
    if op not in _AT_ZERO:
        return op in POLES
    if tangents[place] is None or (op is ew.POW and (known(inputs[1]) or 0) >= 1):
        return False
    return _sign(inputs[place]) != _POSITIVE


def selects(node: Node, marks: Changes) -> bool:
    """Whether a partial of 0 drops the element. A factor does, unless it comes from a pole too."""
    return node.op in SELECTIONS or (node.op in (ew.MULTIPLY, MATMUL) and not all(marks))


def unknown_after(sources: Nodes, tangent: Node) -> Node:
    """In forward mode, the tangent of a smooth elementwise function: NaN if it lost an infinity."""
    for source in sources:
        lost = binary(ew.GREATER, unary(ew.ISFINITE, tangent), unary(ew.ISFINITE, source))
        tangent = binary(ew.ADD, tangent, where(lost, nan, constant("jvp", 0, tangent.dtype)))
    return tangent


def unknown_if_flat(x: Node, tangent: Node) -> Node:
    """In forward mode, the tangent of an odd root's operand: NaN where both are 0."""
    flat = binary(ew.LOGICAL_AND, binary(ew.EQUAL, x, 0), binary(ew.EQUAL, tangent, 0))
    return binary(ew.ADD, tangent, where(flat, nan, constant("jvp", 0, tangent.dtype)))


@dataclass(slots=True)
class OddRoot:
    """Its infinity must outlast a flat function before it, as in ``cbrt(x**3)`` at 0."""

    operand: Node

    def backward(self, cotangents: Cotangents) -> None:
        cotangents.steep.add(self.operand)


@dataclass(slots=True)
class Link:
    """A smooth step between marks: what matters in its result matters in its sources."""

    result: Node
    sources: Nodes
    is_elementwise: bool

    def backward(self, cotangents: Cotangents) -> None:
        if (matters := cotangents.take(self.result)) is not None:
            self._pass(cotangents, matters)

    def _pass(self, cotangents: Cotangents, matters: Node) -> None:
        for source in self.sources:
            if not (matters.shape and self.is_elementwise):
                cotangents.add(source, sum_to(matters, ()))
            else:
                whole = movement.broadcast_to(matters, self.result.shape)
                cotangents.add(source, sum_to(whole, source.shape))


@dataclass(slots=True)
class Pole(Link):
    """Where a partial is infinite and the element matters, a cotangent of 0 becomes NaN."""

    tangent: Node
    partials: Sequence[Node]

    def backward(self, cotangents: Cotangents) -> None:
        if (matters := cotangents.take(self.result)) is None:
            return
        self._pass(cotangents, matters)
        if (back := cotangents.take(self.tangent)) is None:
            return
        for partial in self.partials:
            unknown = binary(ew.LOGICAL_AND, unary(ew.ISINF, partial), binary(ew.EQUAL, back, 0))
            back = binary(ew.ADD, back, where(unknown, matters, 0))
        cotangents.add(self.tangent, back)
