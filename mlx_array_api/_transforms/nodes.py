"""Operations on nodes that the rules of several transforms share."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from .._graph import movement
from .._graph.arithmetic import real
from .._graph.convert import cast, full, transfer
from .._graph.reductions import reduce
from .._ir.node import Node
from .._primitives.base import Primitive
from .._primitives.reduction import SUM
from .._runtime.evaluate import evaluate
from .._runtime.record import frozen, make, record_many
from .._shapes import Shape


def operands(node: Node) -> list[Node]:
    """A new node's inputs, safe to keep: a transform uses them again later."""
    return [frozen(source) for source in node.inputs or ()]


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
    return full("zeros", x.shape if shape is None else shape, 0, x.dtype, x.device)


def move_axis(x: Node, source: int, target: int) -> Node:
    axes = [axis for axis in range(len(x.shape)) if axis != source]
    axes.insert(target, source)
    return movement.permute(x, axes)


def sum_to(x: Node, shape: Shape) -> Node:
    """Undo broadcasting from `shape`, by adding up the copies."""
    if x.shape == shape:
        return x
    padded = (1,) * (len(x.shape) - len(shape)) + shape
    axes = tuple(axis for axis, length in enumerate(x.shape) if length != padded[axis])
    return movement.reshape(reduce(SUM, x, axes, True), shape)


def convert_like(x: Node, like: Node) -> Node:
    """A derivative with the dtype and device of its array. A real one has no imaginary part."""
    return transfer(cast(x if like.dtype.kind == "c" else real(x), like.dtype), like.device)


def fitted(change: Node, result: Node) -> Node:
    """A change with the shape, dtype and device of its array."""
    return movement.broadcast_to(convert_like(change, result), result.shape)
