"""The root of a sum of squares, at the origin and within a higher derivative.

The squares are flat there and the root is steep, and the chain rule takes zero times infinity for
zero. That would hide the curvature of ``cos(sqrt(x*x + y*y))``. So a sum of squares remembers its
terms, and its root gets the derivative that `hypot` has: NaN, unless a mask or a square removes it.
"""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import TypeAlias

from .._graph.arithmetic import binary, real, where
from .._graph.convert import cast
from .._graph.movement import broadcast_to
from .._graph.reductions import reduce
from .._ir.node import TRACED, Node
from .._primitives import elementwise as ew
from .._primitives.matmul import MATMUL
from .._primitives.reduction import SUM
from .._runtime.tracing import Trace
from .nodes import known, layers

#: Makes zeros whose derivative is NaN wherever a term and its derivative vanish.
Kink: TypeAlias = Callable[[], Node]
_MOST = 64  # terms are remembered, so that a long loop of additions stays linear


def _kink(x: Node, y: Node) -> Node:
    flat = binary(ew.LOGICAL_AND, binary(ew.EQUAL, x, 0), binary(ew.EQUAL, y, 0))
    return binary(ew.HYPOT, where(flat, real(x), 0), where(flat, real(y), 0))


def _summed(kink: Kink, shape: tuple[int, ...], axes: tuple[int, ...], keepdims: bool) -> Node:
    return reduce(SUM, broadcast_to(kink(), shape), axes, keepdims)


def kinks_of(node: Node, trace: Trace) -> tuple[Kink, ...]:
    """Those of the result of an operation on traced nodes."""
    op, inputs = node.op, node.inputs or ()
    own = [x for x in inputs if x.route is TRACED and x.tracer.trace is trace]
    if op is ew.SQUARE or (op is ew.POW and known(inputs[1]) == 2):
        return (partial(_kink, inputs[0], inputs[0]),)
    if op is MATMUL and len(own) == 2 and node.size == 1 and own[0].shape == own[1].shape:
        return (partial(_summed, partial(_kink, *own), own[0].shape, (0,), False),)
    inherited = tuple([kink for x in own for kink in x.tracer.kinks])[-_MOST:]
    if op is SUM:
        return tuple([partial(_summed, kink, own[0].shape, *node.params) for kink in inherited])
    if op is ew.MULTIPLY and len(own) == 2 and not inherited:
        return (partial(_kink, *own),)
    return inherited if op in (ew.ADD, ew.MULTIPLY, ew.DIVIDE) else ()


def with_kinks(root: Node, square: Node) -> Node:
    """`root`, which is that of `square`, with the same values."""
    result, vanishes = root, binary(ew.EQUAL, square, 0)
    for kink in square.tracer.kinks:
        result = binary(ew.ADD, result, cast(where(vanishes, kink(), 0), root.dtype))
    for new, old in zip(layers(result), layers(root), strict=False):
        if new.route is TRACED and old.route is TRACED:
            new.tracer.root = old.tracer.root
    return result
