"""Set functions. Each NaN is distinct. The `unique_*` functions evaluate `x`."""

from __future__ import annotations

from typing import NamedTuple
from weakref import WeakKeyDictionary

from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, operand_of
from .._base import dtypes as dt
from .._base.config import default_dtype
from .._base.devices import GPU
from .._base.dtypes import Scalar
from .._graph import movement
from .._graph.arithmetic import binary, common_dtype
from .._graph.convert import cast, full
from .._graph.counting import tally
from .._graph.reductions import reduce
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.indexing import SCATTER
from .._primitives.reduction import ALL, ANY, CUMSUM
from .._primitives.sorting import ARGSORT, SORT
from .._runtime.evaluate import evaluate
from .._runtime.record import record
from .searching import search

#: So many entries are compared one by one, in steps that fuse.
_FEW_ENTRIES = 8
#: A GPU compares so few pairs sooner than it launches a sort and a search.
_SHORT_TABLE, _FEW_PAIRS = 32, 2**24
_KEPT_VALUES = 2**10
#: Few distinct values, if they have been found. Code often asks many times for an array's labels.
_distinct: WeakKeyDictionary[Node, Node] = WeakKeyDictionary()


class UniqueAllResult(NamedTuple):
    values: Array
    indices: Array
    inverse_indices: Array
    counts: Array


class UniqueCountsResult(NamedTuple):
    values: Array
    counts: Array


class UniqueInverseResult(NamedTuple):
    values: Array
    inverse_indices: Array


class _Groups:
    """The stretches of equal elements in a sorted array."""

    def __init__(self, node: Node, *, with_order: bool, stable: bool = False) -> None:
        flat, size = movement.flatten(node), node.size
        self.shape = node.shape
        if with_order:
            self.order = record(ARGSORT, (flat,), 0, stable, size)
            ordered = movement.take(flat, self.order)
        else:
            ordered = record(SORT, (flat,), 0)
        self.is_first = full("unique", (min(size, 1),), True, dt.bool, node.device)
        if size > 1:
            pairs = movement.narrow(ordered, 0, 1, size), movement.narrow(ordered, 0, 0, size - 1)
            self.is_first = movement.concat([self.is_first, binary(ew.NOT_EQUAL, *pairs)], 0)
        self.starts = movement.flat_nonzero(self.is_first)
        self.ordered = ordered

    def values(self) -> Node:
        return movement.take(self.ordered, self.starts)

    def counts(self) -> Node:
        starts = self.starts
        end = full("unique", (1,), self.is_first.size, dt.int64, starts.device)
        stops = movement.narrow(movement.concat([starts, end], 0), 0, 1, starts.size + 1)
        return binary(ew.SUBTRACT, stops, starts)

    def inverse(self) -> Node:
        group = binary(ew.SUBTRACT, record(CUMSUM, (cast(self.is_first, dt.int64),), 0), 1)
        return movement.reshape(record(SCATTER, (group, group, self.order), 0, "set"), self.shape)


def unique_all(x: Array, /) -> UniqueAllResult:
    """The distinct values, where each first occurs, the way back to `x`, and their counts."""
    groups = _Groups(node_of("unique_all", x), with_order=True, stable=True)
    parts = groups.values(), movement.take(groups.order, groups.starts)
    return UniqueAllResult(*map(wrap, (*parts, groups.inverse(), groups.counts())))


def unique_counts(x: Array, /) -> UniqueCountsResult:
    """The distinct values, and how often each occurs."""
    node = node_of("unique_counts", x)
    groups = tally(node) or _Groups(node, with_order=False)
    return UniqueCountsResult(wrap(groups.values()), wrap(groups.counts()))


def unique_inverse(x: Array, /) -> UniqueInverseResult:
    """The distinct values, and for each element of `x` its position among them."""
    node = node_of("unique_inverse", x)
    groups = tally(node) or _Groups(node, with_order=True)
    return UniqueInverseResult(wrap(groups.values()), wrap(groups.inverse()))


def unique_values(x: Array, /) -> Array:
    """The distinct values."""
    node = node_of("unique_values", x)
    if (found := _distinct.get(node)) is not None:
        return wrap(found)
    values = (tally(node) or _Groups(node, with_order=False)).values()
    # On the host a buffer may be overwritten in place. Traced and lent values have a depth.
    if node.device is GPU and not node.depth and values.size <= _KEPT_VALUES < node.size:
        if values.inputs is not None:
            evaluate(values, wait=False)  # or it would keep the sorted array alive
        _distinct[node] = values
    return wrap(values)


def isin(
    x1: Array | Scalar,
    x2: Array | Scalar,
    /,
    assume_unique: bool = False,
    invert: bool = False,
    *,
    kind: str | None = None,
) -> Array:
    """Whether each element of `x1` equals some element of `x2`; the opposite if `invert`.

    NumPy's `assume_unique` and `kind` only choose its method, and change nothing here.
    """
    if kind not in (None, "sort", "table"):
        raise ValueError(f"isin: Invalid kind: {kind!r}. Please use None, 'sort' or 'table'")
    x, table = operand_of("isin", x1), operand_of("isin", x2)
    compare = ew.NOT_EQUAL if invert else ew.EQUAL
    if not (isinstance(x, Node) and isinstance(table, Node)):
        common = common_dtype(x, table)
        if common.kind in "fc":  # as in NumPy, a Python number is not rounded to the array's dtype
            wide = dt.promote(common, default_dtype("f"))
            x, table = (cast(v, wide) if isinstance(v, Node) else v for v in (x, table))
    if not isinstance(table, Node):
        return wrap(binary(compare, x, table))
    if not isinstance(x, Node):
        axes = tuple(range(len(table.shape)))
        return wrap(reduce(ALL if invert else ANY, binary(compare, x, table), axes))
    if not table.size:
        return wrap(full("isin", x.shape, bool(invert), dt.bool, x.device))
    if x.device is GPU and table.size <= _SHORT_TABLE and x.size * table.size <= _FEW_PAIRS:
        pairs = binary(compare, movement.reshape(x, (x.size, 1)), movement.flatten(table))
        return wrap(movement.reshape(reduce(ALL if invert else ANY, pairs, (1,)), x.shape))
    if table.size <= _FEW_ENTRIES:
        found, *others = [binary(compare, x, load(k)) for k in wrap(movement.flatten(table))]
        for other in others:
            found = binary(ew.LOGICAL_AND if invert else ew.LOGICAL_OR, found, other)
        return wrap(found)
    # Integers of mixed sign would promote to float64. Search by their bits, and compare exactly.
    mixed = {x.dtype.kind, table.dtype.kind} == {"i", "u"}
    dtype = dt.int64 if mixed else common_dtype(x, table)
    ordered = record(SORT, (cast(movement.flatten(table), dtype),), 0)
    place = binary(ew.MINIMUM, search(ordered, cast(x, dtype), "left"), table.size - 1)
    found = movement.take(ordered, place)
    return wrap(binary(compare, x, cast(found, table.dtype) if mixed else found))
