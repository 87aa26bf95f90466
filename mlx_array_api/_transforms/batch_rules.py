"""How each primitive works on a whole batch.

A rule takes a `Batched` node and the primitive's parameters, and returns a list of results. The
batch is always the first axis, of the results and of the inputs that have one.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import prod
from typing import Any

from .._base.layouts import Layout
from .._base.shapes import Shape, gathered_shape
from .._graph import movement
from .._graph.products import matmul
from .._ir.node import Node
from .._primitives import indexing as ix
from .._primitives import movement as mv
from .._primitives import reduction as rd
from .._primitives.elementwise import Elementwise
from .._primitives.fft import FFT, IFFT, IRFFT, RFFT
from .._primitives.matmul import MATMUL
from .._primitives.sorting import ARGSORT, SEARCHSORTED, SORT
from .nodes import move_axis, replay, zeros_like
from .rules import BATCH_RULES, define_rules


@dataclass(slots=True)
class Batched:
    """A node as it was recorded for one example, and its inputs for all of them."""

    node: Node
    inputs: list[Node]
    mapped: list[bool]
    size: int

    def shape(self, position: int) -> Shape:
        """The shape of an input for one example."""
        return self.inputs[position].shape[self.mapped[position] :]

    def aligned(self, position: int, ndim: int) -> Node:
        """An input that broadcasts against a batch of examples with `ndim` axes."""
        if not self.mapped[position]:
            return self.inputs[position]
        shape = self.shape(position)
        padding = (1,) * (ndim - len(shape))
        return movement.reshape(self.inputs[position], (self.size, *padding, *shape))

    def full(self, position: int, shape: Shape | None = None) -> Node:
        """An input with a batch axis even if all examples share it, broadcast to a shape."""
        shape = self.shape(position) if shape is None else shape
        return movement.broadcast_to(self.aligned(position, len(shape)), (self.size, *shape))


def _elementwise(call: Batched, *params: Any) -> list[Node]:
    ndim = len(call.node.shape)
    return replay(call.node, [call.aligned(i, ndim) for i in range(len(call.inputs))])


def stacked(call: Batched, *params: Any) -> list[Node]:
    """For primitives that already take leading axes as a stack."""
    return replay(call.node, [call.full(i) for i in range(len(call.inputs))])


def along_axis(call: Batched, axis: int, *params: Any) -> list[Node]:
    return replay(call.node, [call.full(i) for i in range(len(call.inputs))], axis + 1, *params)


def _reduction(call: Batched, axes: tuple[int, ...], keepdims: bool) -> list[Node]:
    return replay(call.node, call.inputs, tuple(axis + 1 for axis in axes), keepdims)


def _fft(call: Batched, lengths: Shape, axes: tuple[int, ...], norm: str) -> list[Node]:
    return replay(call.node, call.inputs, lengths, tuple(axis + 1 for axis in axes), norm)


def _layout(call: Batched, layout: Layout) -> Layout:
    shape, strides, offset = layout
    example = prod(call.shape(0))
    return (call.size, *shape), (example, *strides), offset


def _update(call: Batched, layout: Layout) -> list[Node]:
    inputs = [call.full(0), call.aligned(1, len(layout[0]))]
    return replay(call.node, inputs, _layout(call, layout))


def _indices(call: Batched, first: int) -> list[Node]:
    """The index arrays, after one more that picks each example's own part of the source."""
    positions = range(first, len(call.inputs))
    ndim = max(len(call.shape(i)) for i in positions)
    examples = movement.iota(call.size, call.node.device)
    examples = movement.reshape(examples, (call.size, *[1] * ndim))
    return [examples, *[call.aligned(i, ndim) for i in positions]]


def _gather(call: Batched, axis: int) -> list[Node]:
    if not any(call.mapped[1:]):
        return replay(call.node, call.inputs, axis + 1)
    if call.mapped[0]:
        inputs = [move_axis(call.inputs[0], 0, axis), *_indices(call, 1)]
    else:
        inputs = [call.inputs[0], *_indices(call, 1)[1:]]
    return [move_axis(replay(call.node, inputs)[0], axis, 0)]


def _scatter(call: Batched, axis: int, mode: str) -> list[Node]:
    shapes = [call.shape(i) for i in range(2, len(call.inputs))]
    values = call.full(1, gathered_shape(call.shape(0), shapes, axis))
    if not any(call.mapped[2:]):
        return replay(call.node, [call.full(0), values, *call.inputs[2:]], axis + 1, mode)
    inputs = [move_axis(call.full(0), 0, axis), move_axis(values, 0, axis), *_indices(call, 2)]
    return [move_axis(replay(call.node, inputs)[0], axis, 0)]


def _matmul(call: Batched) -> list[Node]:
    (a, b), left, right = call.inputs, call.shape(0), call.shape(1)
    if not call.mapped[1] and len(right) <= 2:  # the examples are just more rows
        result = matmul(movement.reshape(a, (a.size // left[-1], left[-1])), b)
    elif not call.mapped[0] and len(right) == 1 and len(left) <= 2:
        result = matmul(b, a if len(left) == 1 else movement.transpose(a))
    else:
        if len(right) == 1:
            call.inputs[1] = movement.reshape(b, (*b.shape, 1))
        ndim = max(len(left), len(right), 2)
        result = matmul(call.aligned(0, ndim), call.aligned(1, ndim))
    return [movement.reshape(result, (call.size, *call.node.shape))]


def _searchsorted(call: Batched, side: str) -> list[Node]:
    if not call.mapped[0]:
        return replay(call.node, call.inputs)
    if not call.size:
        return [zeros_like(call.node, (0, *call.node.shape))]
    rows = []
    tables, values = call.inputs[0], call.full(1)
    for i in range(call.size):  # neither engine searches a stack of tables
        table = movement.flatten(movement.narrow(tables, 0, i, i + 1))
        rows += replay(call.node, [table, movement.narrow(values, 0, i, i + 1)])
    return [movement.concat(rows, 0)]


define_rules(mv.TRANSFER, mv.BITCAST, ix.CHECK_RANGE, batch=stacked)
define_rules(
    mv.CONCAT, rd.ARGMAX, rd.ARGMIN, SORT, ARGSORT, rd.CUMSUM, rd.CUMPROD, batch=along_axis
)
define_rules(rd.SUM, rd.PROD, rd.MAX, rd.MIN, rd.ALL, rd.ANY, rd.COUNT, batch=_reduction)
define_rules(FFT, IFFT, RFFT, IRFFT, batch=_fft)
define_rules(ix.SCATTER, ix.ACCUMULATE, ix.ACCUMULATE_IN_TURN, batch=_scatter)
BATCH_RULES.update(
    {
        mv.FULL: lambda call, shape: [call.full(0, shape)],
        mv.VIEW: lambda call, layout: [movement.view(call.inputs[0], _layout(call, layout))],
        mv.UPDATE: _update,
        ix.GATHER: _gather,
        MATMUL: _matmul,
        SEARCHSORTED: _searchsorted,
    }
)


def results(call: Batched) -> list[Node]:
    op = call.node.op
    rule = _elementwise if isinstance(op, Elementwise) else BATCH_RULES.get(op)
    if rule is None:
        raise TypeError(f"{op.name}: cannot be batched, because it has no rule for vmap")
    return rule(call, *call.node.params)
