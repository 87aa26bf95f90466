"""Sorting. NaN counts as the greatest value."""

from __future__ import annotations

from .._array.array import Array, wrap
from .._array.operands import node_of
from .._backends.base import TINY_SIZE
from .._base.devices import CPU
from .._base.shapes import as_axis
from .._graph import movement
from .._graph.arithmetic import binary
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.indexing import SCATTER
from .._primitives.sorting import ARGSORT, SORT
from .._runtime.record import record

_CACHED = 2**22  # a GPU sorts more positions sooner than it scatters them beyond its cache


def _arguments(name: str, x: Array, axis: int | None, kind: str | None) -> tuple[Node, int]:
    if kind not in (None, "quicksort", "mergesort", "heapsort", "stable"):
        raise ValueError(f"{name}: kind must be one of NumPy's, such as 'stable', not {kind!r}")
    node = node_of(name, x)
    if axis is None:
        return movement.flatten(node), 0
    return node, as_axis(name, axis, len(node.shape))


def argsort(
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """The indices that sort `x` along an axis. If `stable`, equal elements keep their order."""
    node, axis = _arguments("argsort", x, axis, kind)
    length, stable = node.shape[axis], stable is None or bool(stable)
    is_ranking = node.op is ARGSORT and len(node.shape) == 1 and not descending
    if is_ranking and length > TINY_SIZE and (node.device is CPU or length <= _CACHED):
        places = movement.iota(length, node.device)  # ranks: a permutation is undone in one pass
        return wrap(record(SCATTER, (places, places, node), 0, "set"))
    if not descending:
        return wrap(record(ARGSORT, (node,), axis, stable, length))
    # Reversing before and after keeps ties in their first order.
    order = record(ARGSORT, (movement.flip(node, axis),), axis, stable, length)
    return wrap(binary(ew.SUBTRACT, length - 1, movement.flip(order, axis)))


def sort(
    x: Array,
    /,
    axis: int | None = -1,
    kind: str | None = None,
    *,
    descending: bool = False,
    stable: bool | None = True,
) -> Array:
    """A copy of `x` sorted along an axis. Equal elements always keep their order."""
    node, axis = _arguments("sort", x, axis, kind)
    if not descending:
        return wrap(record(SORT, (node,), axis))
    return wrap(movement.flip(record(SORT, (movement.flip(node, axis),), axis), axis))
