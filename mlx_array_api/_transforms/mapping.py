"""The two ways in which `vmap` runs a function of a list of nodes.

Each takes the nodes, which of them have a batch as their first axis, and its length.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._array.array import wrap
from .._base.layouts import contiguous
from .._graph import movement
from .._graph.arithmetic import common_dtype
from .._graph.convert import cast
from .._ir.node import Node
from . import trees
from .arguments import results_of
from .batching import mapping
from .opaque import Nodes

#: One example's result, its arrays, which of them have a batch, and the rest of the tree.
Mapped = tuple[Any, Nodes, list[bool], trees.Structure]


def at_once(fun: Callable[[Nodes], Any], nodes: Nodes, mapped: list[bool], size: int) -> Mapped:
    with mapping(size) as trace:
        result = fun([trace.example(x) if own else x for x, own in zip(nodes, mapped, strict=True)])
        outputs, structure = results_of("vmap", result)
    return result, *trace.split(outputs), structure


def _example(batch: Node, i: int) -> Node:
    shape, strides, _ = contiguous(batch.shape)
    return movement.view(batch, (shape[1:], strides[1:], i * strides[0]))


def _stacked(rows: Nodes) -> Node:
    dtype = common_dtype(*rows)
    return movement.concat([movement.reshape(cast(x, dtype), (1, *x.shape)) for x in rows], 0)


def in_turn(fun: Callable[[Nodes], Any], nodes: Nodes, mapped: list[bool], size: int) -> Mapped:
    if not size:
        raise ValueError("vmap: sequential=True needs an example to learn the results' shapes")
    table: list[Nodes] = []
    outlines = []
    for i in range(size):
        result = fun([_example(x, i) if own else x for x, own in zip(nodes, mapped, strict=True)])
        # Python's numbers may differ between examples here, so they are stacked too.
        outputs, structure = results_of("vmap", result, trees.NUMBERS)
        table.append(outputs)
        outlines.append(structure.outline())
        if outlines[-1] != outlines[0]:
            raise ValueError(f"vmap: example {i} gave another kind of result than the first")
        first, this = ([x.shape for x in row] for row in (table[0], outputs))
        if this != first:
            raise ValueError(
                f"vmap: example {i} gave results of the shapes {this}, but the first gave {first}"
            )
    columns = [list(column) for column in zip(*table, strict=True)]
    batched = [any(x is not column[0] for x in column) for column in columns]
    outputs = [
        _stacked(column) if own else column[0] for column, own in zip(columns, batched, strict=True)
    ]
    return result, outputs, batched, structure


def shared(batch: Node, sequential: bool) -> Node:
    """A result for which out_axes is None. In turn, every example has computed it anew."""
    if sequential:
        first = _example(batch, 0)
        whole, row = wrap(batch), wrap(first)
        if ((whole == row) | ((whole != whole) & (row != row))).all():
            return first
    raise ValueError("vmap: out_axes is None for a result that depends on the example")
