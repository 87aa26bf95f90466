"""Operations on nodes that the rules of several transforms share."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from math import inf, prod
from typing import Any

from .._base.shapes import Shape
from .._graph import movement
from .._graph.arithmetic import binary, real, unary
from .._graph.convert import cast, constant, transfer
from .._graph.reductions import reduce
from .._ir.node import HOST_DATA, TRACED, Node
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.movement import FULL
from .._primitives.reduction import SUM
from .._runtime.evaluate import evaluate
from .._runtime.record import frozen, make, record_many


def operands(node: Node) -> list[Node]:
    """A new node's inputs, safe to keep: a transform uses them again later."""
    return [frozen(source) for source in node.inputs or ()]


def layers(node: Node) -> Iterator[Node]:
    """A node, and what it stands for under each transform in turn."""
    yield node
    while node.route is TRACED and node.tracer.content:
        yield (node := node.tracer.content[0])


def is_differentiated(node: Node) -> bool:
    return any([x.route is TRACED and x.tracer.trace.differentiates for x in layers(node)])


def replay(node: Node, inputs: Sequence[Node], *params: Any) -> list[Node]:
    """Record a node's primitive on other inputs, and with other parameters if any are given."""
    op, params = node.op, params or node.params
    result = op.rule(*inputs, *params)
    if isinstance(result, list):
        return record_many(op, tuple(inputs), *params)
    shape, dtype = result
    return [make(op, tuple(inputs), params, shape, prod(shape), dtype, node.device)]


def validate(op: Primitive, results: list[Node]) -> list[Node]:
    """Raise now whatever these results would raise: behind a tracer nobody else can."""
    if op.validates:
        evaluate(*results)
    return results


def is_inexact(x: Node) -> bool:
    return x.dtype.kind in "fc"


def zeros_like(x: Node, shape: Shape | None = None) -> Node:
    shape = x.shape if shape is None else shape
    zero = constant("zeros", 0, x.dtype)
    return make(FULL, (zero,), (shape,), shape, prod(shape), x.dtype, x.device)


def move_axis(x: Node, source: int, target: int) -> Node:
    axes = [axis for axis in range(len(x.shape)) if axis != source]
    axes.insert(target, source)
    return movement.permute(x, axes)


def sum_to(x: Node, shape: Shape) -> Node:
    """Undo broadcasting from `shape`, by adding up the copies."""
    if x.shape == shape:
        return x
    if not shape:
        return reduce(SUM, x, tuple(range(len(x.shape))))
    padded = (1,) * (len(x.shape) - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(x.shape) if length != padded[axis])
    leading = axes == tuple(range(len(x.shape) - len(shape)))
    return movement.reshape(reduce(SUM, x, axes, not leading), shape)


def convert_like(x: Node, like: Node) -> Node:
    """A derivative with the dtype and device of its array. A real one has no imaginary part."""
    return transfer(cast(x if like.dtype.kind == "c" else real(x), like.dtype), like.device)


def fitted(change: Node, result: Node) -> Node:
    """A change with the shape, dtype and device of its array."""
    if change.dtype is not result.dtype or change.device is not result.device:
        change = convert_like(change, result)
    return movement.broadcast_to(change, result.shape)


def known(x: Node) -> float | None:
    """The value of a real scalar that is at hand, finite and not zero."""
    if x.shape or x.route is not HOST_DATA or x.host is None or x.dtype.kind != "f":
        return None
    value = x.host.item()
    return value if 0 < abs(value) < inf else None


def scaled(change: Node, partial: Node | float) -> Node:
    """A change times a partial, where zero wins over infinity. Either may be left unbroadcast."""
    if change.shape and isinstance(partial, Node) and partial.shape:
        return binary(ew.SCALE, change, partial)
    first, second = known(change), known(partial) if isinstance(partial, Node) else partial
    if second == 1:
        return change
    if first and second:
        return constant("scale", first * second, change.dtype)
    if first == 1 and isinstance(partial, Node) and partial.dtype is change.dtype:
        return partial
    if second == -1:
        return unary(ew.NEGATIVE, change)
    # A plain product is quicker, and the same if one factor is an ordinary number.
    plain = (first or (second and abs(second) < inf)) and change.dtype.kind == "f"
    return binary(ew.MULTIPLY if plain else ew.SCALE, change, partial)
