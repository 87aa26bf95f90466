"""Sorting. NaN comes last, in either direction."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, wrap
from .._array.operands import node_of
from .._backends.base import TINY_SIZE
from .._base.devices import CPU
from .._base.shapes import as_axis
from .._graph import movement
from .._graph.arithmetic import unary
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.indexing import SCATTER
from .._primitives.sorting import ARGSORT, SORT
from .._runtime.record import record

_CACHED = 2**22  # a GPU sorts more positions sooner than it scatters them beyond its cache


def _arguments(name: str, x: Array, axis: int | None, kind: Any, order: Any) -> tuple[Node, int]:
    # NumPy reads only the first letter of quicksort, mergesort, heapsort and stable.
    if kind is not None and not (isinstance(kind, str) and kind[:1].lower() in tuple("qmhs")):
        raise ValueError(f"{name}: kind must be one of NumPy's, such as 'stable', not {kind!r}")
    if order is not None:
        raise ValueError(f"{name}: Cannot specify order when the array has no fields")
    node = node_of(name, x)
    if axis is None:
        return movement.flatten(node), 0
    if name == "argsort" and not node.shape:  # NumPy allows this
        node = movement.flatten(node)
    return node, as_axis(name, axis, len(node.shape))


def _reversed(x: Node) -> Node:
    """Values in the opposite order, but for NaN. Doing it twice gives `x` again."""
    return unary(ew.NEGATIVE if x.dtype.kind in "fc" else ew.BITWISE_INVERT, x)


def argsort(
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indices that sort `x` along an axis. If `stable`, equal elements keep their order."""
    node, axis = _arguments("argsort", x, axis, kind, order)
    length, stable = node.shape[axis], stable is None or bool(stable)
    is_ranking = node.op is ARGSORT and len(node.shape) == 1 and not descending
    if is_ranking and length > TINY_SIZE and (node.device is CPU or length <= _CACHED):
        places = movement.iota(length, node.device)  # ranks: a permutation is undone in one pass
        return wrap(record(SCATTER, (places, places, node), 0, "set"))
    return wrap(record(ARGSORT, (_reversed(node) if descending else node,), axis, stable, length))


def sort(
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    order: None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A copy of `x` sorted along an axis. Equal elements always keep their order."""
    node, axis = _arguments("sort", x, axis, kind, order)
    if not descending:
        return wrap(record(SORT, (node,), axis))
    return wrap(_reversed(record(SORT, (_reversed(node),), axis)))
