"""Checks that integers are in range: at the call if they are known, or else on evaluation."""

from __future__ import annotations

import operator
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any
from weakref import WeakKeyDictionary, ref

from .._base import dtypes as dt
from .._base.devices import GPU
from .._ir.locking import lock
from .._ir.node import LENT, Node, pending_nodes
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.indexing import CHECK_RANGE, GATHER, NONZERO, check_range
from .._primitives.movement import IOTA, VIEW
from .._primitives.reduction import ARGMAX, ARGMIN
from .._primitives.sorting import ARGSORT, SEARCHSORTED
from .._runtime.evaluate import evaluate, read
from .._runtime.record import record
from .convert import cast

# These give positions below their last parameter.
_POSITIONS = frozenset({IOTA, NONZERO, ARGMAX, ARGMIN, ARGSORT})
#: These rise with each operand, so the bounds of the operands give those of the result.
_RISING: dict[Primitive, Callable[[int, int], int]] = {
    ew.MINIMUM: min,
    ew.MAXIMUM: max,
    ew.ADD: operator.add,
}
_LOOKED_BACK = 4  # steps

Bounds = tuple[int, int]
#: The bounds of selections from positions, which outlast the inputs that they follow from.
_inherited: WeakKeyDictionary[Node, Bounds] = WeakKeyDictionary()
#: What `_passed_checks` keeps for each stored array, and how many of those.
_passed: WeakKeyDictionary[Node, deque[Any]] = WeakKeyDictionary()
_KEPT_CHECKS = 8
#: The checks that were left pending since the last write, or have failed.
unchecked: list[ref[Node]] = []
_PRUNED = 64


def _source(x: Node) -> Node:
    """The node whose elements a pending view shows."""
    while x.op is VIEW and (inputs := x.inputs) is not None:
        x = inputs[0]
    return x


def _bounds(x: Node, steps: int = _LOOKED_BACK) -> Bounds:
    """What integers lie between, as far as is known without a read from a GPU."""
    x = _source(x)
    op, inputs, whole = x.op, x.inputs, dt.integer_range(x.dtype)
    if op in _POSITIONS:
        return 0, x.params[-1] - 1
    if op is GATHER:
        return _inherited.get(x, whole)
    if not inputs or not steps:
        is_known = x.size == 1 and x.host is not None and not x.depth
        return (x.host.item(),) * 2 if is_known else whole
    if op is SEARCHSORTED:
        return 0, inputs[0].size
    if op is ew.CAST and inputs[0].dtype.kind in "iu":
        low, high = _bounds(inputs[0], steps - 1)
    elif op in _RISING:
        low, high = map(_RISING[op], *[_bounds(source, steps - 1) for source in inputs])
    elif op is ew.SUBTRACT:
        (a, b), (c, d) = [_bounds(source, steps - 1) for source in inputs]
        low, high = a - d, b - c
    elif op is ew.REMAINDER and (divisor := _bounds(inputs[1], steps - 1))[0] > 0:
        low, high = 0, divisor[1] - 1
    else:
        return whole
    return (low, high) if whole[0] <= low and high <= whole[1] else whole  # or it may wrap


def inherit_bounds(selection: Node, x: Node) -> None:
    """Note that a new gather has only elements of `x`. Solvers index by what is left of a range."""
    if selection.op is GATHER and (found := _bounds(x)) != dt.integer_range(x.dtype):
        _inherited[selection] = found


def _passed_checks(x: Node, source: Node) -> deque[Any]:
    """The bounds and layouts of a stored array's last checks, each of which waited for a GPU."""
    is_direct = x is source or (x.inputs or (x,))[0] is source
    if source.stored is None or source.route is LENT or not is_direct:
        return deque()
    with lock:  # an array whose node has a weak reference gets a new one at a write
        return _passed.setdefault(source, deque(maxlen=_KEPT_CHECKS))


def require_range(x: Node, low: int, high: int, error: Callable[[int], Exception]) -> Node:
    """`x`, with `error` raised for an element that is not from `low` to `high`."""
    if not x.size:
        return x
    source = _source(x)
    if source.op in _POSITIONS and low <= 0 and source.params[-1] - 1 <= high:
        return x
    if x.op is IOTA:
        raise error(x.size - 1)
    is_costly = x.device is GPU or x.host is None  # a wait, or the end of a fused loop
    if is_costly and low <= (found := _bounds(x))[0] and found[1] <= high:
        return x
    if x.host is not None:
        check_range(read(x), low, high, error)
        return x
    passed = _passed_checks(x, source)
    if (check := (low, high, () if x is source else x.params)) in passed:
        return x
    checked = record(CHECK_RANGE, (x,), low, high, error)
    if source.inputs is None:
        evaluate(checked)
        passed.append(check)
    elif checked.inputs and checked.settings.at_once:
        with lock:
            if len(unchecked) >= _PRUNED and len(unchecked).bit_count() == 1:
                unchecked[:] = map(ref, _still_pending())
            unchecked.append(ref(checked))
    return checked


def _still_pending() -> list[Node]:
    return [node for each in unchecked if (node := each()) is not None and node.inputs]


def check_before_writing(value: Node) -> None:
    """Raise now if a value is bound to, since its array's old one would be lost. Hold the lock.

    All checks are made, for a search among the value's inputs could take long at every write.
    """
    for node in _still_pending():
        with suppress(IndexError, ValueError):  # whoever needs it is told
            evaluate(node)
    unchecked[:] = map(ref, failed := _still_pending())
    if failed:
        evaluate(*[node for node in pending_nodes(value) if node in failed])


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
