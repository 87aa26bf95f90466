"""Checks that integers are in range: at the call if they are known, or else on evaluation."""

from __future__ import annotations

from collections.abc import Callable

from .. import _dtypes as dt
from .._ir.node import NUMBER, TRACED, Node
from .._primitives.indexing import CHECK_RANGE, NONZERO, check_range
from .._primitives.movement import IOTA, VIEW
from .._primitives.reduction import ARGMAX, ARGMIN
from .._primitives.sorting import ARGSORT
from .._runtime.evaluate import evaluate, read
from .._runtime.record import record
from .convert import cast

# These give positions below their last parameter.
_POSITIONS = frozenset({IOTA, NONZERO, ARGMAX, ARGMIN, ARGSORT})


def _source(x: Node) -> Node:
    """The node whose elements a pending view shows."""
    while x.op is VIEW and (inputs := x.inputs) is not None:
        x = inputs[0]
    return x


def require_range(x: Node, low: int, high: int, error: Callable[[int], Exception]) -> Node:
    """`x`, with `error` raised for an element that is not from `low` to `high`."""
    if not x.size:
        return x
    source = _source(x)
    if source.op in _POSITIONS and low <= 0 and source.params[-1] - 1 <= high:
        return x
    if x.op is IOTA:
        raise error(x.size - 1)
    if (value := read(x) if x.route is NUMBER else x.host) is not None and x.route is not TRACED:
        check_range(value, low, high, error)
        return x
    checked = record(CHECK_RANGE, (x,), low, high, error)
    if source.inputs is None:
        evaluate(checked)
    return checked


def require_non_negative(x: Node, error: Callable[[int], Exception]) -> Node:
    return require_range(x, 0, 2**64, error)


def out_of_bounds(name: str, index: int, axis: int, length: int) -> IndexError:
    return IndexError(f"{name}: index {index} is out of bounds for axis {axis} with size {length}")


def checked_index(name: str, index: Node, axis: int, length: int) -> Node:
    """An int64 index array that gather and scatter can trust."""
    if index.dtype.kind not in "iu":
        raise IndexError(f"{name}: arrays used as indices must be integers, not {index.dtype}")
    if index.size and not length:
        raise IndexError(f"{name}: cannot index axis {axis}, which has size 0")
    index = require_range(
        index, -length, length - 1, lambda i: out_of_bounds(name, i, axis, length)
    )
    return cast(index, dt.int64)
