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
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import indexing as ix
from .._primitives import movement as mv
from .._primitives import reduction as rd
from .._primitives.sorting import SORT
from .nodes import known, sum_to
from .opaque import Changes, Nodes
from .rules import POLES
from .tape import Cotangents

_SELECTIONS = frozenset(
    {ew.WHERE, ew.MAXIMUM, ew.MINIMUM, ew.CLIP, ew.SCALE, rd.SUM, rd.CUMSUM, rd.MAX, rd.MIN, SORT}
    | {mv.VIEW, mv.FULL, mv.UPDATE, mv.CONCAT, ix.GATHER, ix.SCATTER, ix.ACCUMULATE}
)


def has_poles(node: Node, inputs: Nodes, tangents: Changes) -> bool:
    if node.op is ew.DIVIDE:
        return tangents[1] is not None
    return node.op in POLES and not (node.op is ew.POW and (known(inputs[1]) or 0) >= 1)


def selects(node: Node, marks: Changes) -> bool:
    """Whether a partial of 0 drops the element. A factor does, unless it comes from a pole too."""
    return node.op in _SELECTIONS or (node.op is ew.MULTIPLY and not all(marks))


def unknown_after(sources: Nodes, tangent: Node) -> Node:
    """In forward mode, the tangent of a smooth elementwise function: NaN if it lost an infinity."""
    for source in sources:
        lost = binary(ew.GREATER, unary(ew.ISFINITE, tangent), unary(ew.ISFINITE, source))
        tangent = binary(ew.ADD, tangent, where(lost, nan, constant("jvp", 0, tangent.dtype)))
    return tangent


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
