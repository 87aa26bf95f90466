"""The rules of the product of a sparse and a dense matrix, which is linear in each."""

from __future__ import annotations

from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._graph import movement
from .._graph.arithmetic import binary, conj
from .._graph.convert import cast, constant
from .._graph.reductions import reduce
from .._ir.node import Node
from .._primitives.elementwise import MULTIPLY
from .._primitives.indexing import ACCUMULATE
from .._primitives.reduction import CUMSUM, SUM
from .._primitives.sparse import SPARSE_PRODUCT
from .._runtime.record import record
from .batch_rules import Batched
from .chain_rule import Application, total
from .nodes import move_axis, zeros_like
from .rules import define_rules


def segment_of_each(offsets: Node, count: int) -> Node:
    """For `count` elements in segments that start at `offsets`, the segment that each lies in."""
    starts = cast(movement.narrow(offsets, 0, 1, offsets.size), dt.int64)
    marks = zeros_like(starts, (count + 1,)), constant("add", 1, dt.int64), starts
    return movement.narrow(record(CUMSUM, (record(ACCUMULATE, marks, 0, "add"),), 0), 0, 0, count)


def _places(indices: Node, indptr: Node, transposed: bool) -> tuple[Node, Node]:
    """For each stored value, its row of the result and its row of the dense operand."""
    rows, columns = segment_of_each(indptr, indices.size), cast(indices, dt.int64)
    return (columns, rows) if transposed else (rows, columns)


def _derivative(step: Application, *params: object) -> Array | None:
    data, indices, indptr, x = step.inputs

    def product(values: Array | None, dense: Array | None) -> Array | None:
        if values is None or dense is None:
            return None
        inputs = tuple(map(load, (values, indices, indptr, dense)))
        return wrap(record(SPARSE_PRODUCT, inputs, *params))

    return total(product(step.changes[0], x), product(data, step.changes[3]))


def _adjoint(node: Node, position: int, back: Node, length: int, transposed: bool) -> Node:
    data, indices, indptr, x = node.inputs or ()
    if position:
        inputs = conj(data), indices, indptr, back
        return record(SPARSE_PRODUCT, inputs, x.shape[0], not transposed)
    targets, sources = _places(indices, indptr, transposed)
    terms = binary(MULTIPLY, movement.take(back, targets), movement.take(conj(x), sources))
    return reduce(SUM, terms, (1,)) if len(x.shape) > 1 else terms


def _batch(call: Batched, length: int, transposed: bool) -> list[Node]:
    if call.mapped[1] or call.mapped[2]:
        raise TypeError("vmap: the sparse arrays of a batch must share their indices")
    data, indices, indptr, x = call.inputs
    rows, *columns = call.shape(3)
    if not call.mapped[0]:  # the batch is further columns
        x = movement.reshape(move_axis(x, 0, 1), (rows, x.size // rows))
        result = record(SPARSE_PRODUCT, (data, indices, indptr, x), length, transposed)
        return [move_axis(movement.reshape(result, (length, call.size, *columns)), 1, 0)]
    targets, sources = _places(indices, indptr, transposed)
    data = movement.reshape(data, (*data.shape, *[1] * len(columns)))
    terms = binary(MULTIPLY, data, movement.take(x, sources, int(call.mapped[3])))
    start = zeros_like(terms, (call.size, length, *columns))
    return [record(ACCUMULATE, (start, terms, targets), 1, "add")]


define_rules(SPARSE_PRODUCT, derivative=_derivative, adjoint=_adjoint, batch=_batch)
