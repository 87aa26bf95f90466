"""Small writes, which NumPy does at once in the buffer that the host holds."""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache
from sys import maxsize
from typing import Any

import numpy as np
from numpy import ndarray

from .._backends.registry import new_tree, remember_in
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._ir import counters
from .._ir.locking import acquire, lock, release
from .._ir.node import Node
from .._ir.ownership import claimed, may_overwrite
from .._ir.signature import Signature
from .._primitives.base import Value
from .._primitives.elementwise import Elementwise
from .._primitives.movement import UPDATE
from .._runtime.reports import ERRORS, report, reporting
from .._runtime.routing import PARTIAL, UNFUSED
from . import at_once
from .expressions import Expression
from .handle import Handle, Loan, View, node_of_own, writable
from .host_keys import ADVANCED, PICKED, as_basic, as_picks

#: For each type of scalar, the dtypes that take it with no floating-point error.
TAKERS: dict[type, int] = {theirs.type: ours._bit for theirs, ours in dt.FROM_NUMPY.items()}
TAKERS |= {bool: -1, float: dt.DOUBLE_BITS, complex: dt.complex128._bit}
TAKERS[int] = dt.DOUBLE_BITS | sum([x._bit for x in dt.ALL if x.kind in "biu"])


def most_touched(x: Handle) -> int:
    """Of an array that the host holds, how many elements NumPy may write or pick at once."""
    assert x._node is not None
    most = current().direct
    if x._node.device is CPU:
        return UNFUSED * most
    return most if x._node.size <= most else most // PARTIAL


def store_at_once(x: Any, view: View | None, key: Any, source: Any, owner: Any) -> bool:
    """``x[key] = value``, or the same through a view of `x`, if the host may do that at once.

    The `source` is a scalar, or else the node or the link that holds the value of `owner`.
    """
    most, kind = current().direct, type(source)
    if kind is Expression:
        source.value()
        source = owner._node or owner._link
        kind = type(source)
    if (size := x._node.size) > most:
        if kind is Signature or kind is Node:
            if source.size == size:
                return False  # it can take the array's place, with no copy
            if source.size > most // PARTIAL:
                most = most_touched(x)
        elif kind not in TAKERS:
            most = most_touched(x)
        if size > most and type(key) not in PICKED:
            if (region := x._node.host) is None:
                return False
            region = (view.show(region) if view else region)[key]
            if type(region) is ndarray and region.size > most:
                return False
            del region
    # A look at the value may be one more reference to the buffer, so that comes second.
    if (buffer := writable(x, most)) is None:
        return False
    dtype = x._node.dtype
    if view:
        buffer, dtype = view.show(buffer), view.dtype
    if kind is Signature:
        value, is_exact = owner._value, source.dtype is dtype
    elif kind in TAKERS:
        value, is_exact = source, TAKERS[kind] & dtype._bit
    elif (value := source.peek(owner, most)) is not None:
        is_exact = source.dtype is dtype
    else:
        return False
    if is_exact:
        buffer[key] = value
    elif kind in (int, float) or _converts(source, dtype):
        reporting(operator.setitem, buffer, key, value)
    else:
        return False
    if counters.active:
        counters.ran_at_once(UPDATE.name, x._node.device)
    return True


def _converts(source: Any, dtype: dt.DType) -> bool:
    """Whether NumPy's assignment converts a value just as `cast` does."""
    kind = "c" if type(source) is complex else source.dtype.kind
    return kind == "b" or dtype.kind == "c" or (dtype.kind == "f" and kind != "c")


def compute_into(x: Any, view: View | None, key: Any, source: Expression) -> bool:
    """The same with no array between, unless the source or another expression reads `x`."""
    if source.operands is None or source.dtype is not (view or x._node).dtype:
        return False
    if not may_overwrite(x) or source.size > most_touched(x):
        return False
    if (buffer := writable(x, current().direct)) is None:
        return False
    window = (view.show(buffer) if view else buffer)[key]
    if type(window) is not ndarray or window.shape != source.shape:
        return False
    source.assign(window)
    if counters.active:
        counters.ran_at_once(UPDATE.name, x._node.device)
    return True


def updating(op: Elementwise) -> Callable[[Any, Any], bool]:
    """``x += y`` or its kin, in the host's buffer, if that may be done."""
    tree = new_tree()

    def update(x: Any, y: Any) -> bool:
        target, settings = (x._node or x._link).signature, current()
        kind = (y._node or y._link).signature if (is_ours := type(y) is type(x)) else type(y)
        try:
            known = tree[settings][target][kind]
        except KeyError:
            known = None
        if known is None:
            known = remember_in(tree, target, kind, at_once.in_place(op, target, kind))
        if known.function is None and known.operation is None:
            return False
        if is_ours and y._node is not None and y._node.host is None:
            return False  # it is pending, and will be fused with the write
        try:
            acquire()
            if (window := _window(x, settings.at_once)) is None:
                return False
            if (b := y._value if is_ours else y) is None:
                if type(other := y._node or y._link) is Expression and known.operation:
                    other.update(window, known.operation)
                    return True
                b = other.peek(y, maxsize)
            if b is None or known.function is None:
                return False
            (context := known.run()).run(known.function, window, b, out=window)
        except (OverflowError, ValueError):  # which come before any write
            return False
        finally:
            try:  # noqa: SIM105
                release()
            except RuntimeError:  # as in `set_item`
                pass
        if ERRORS in context:
            report(context)
        if counters.active:
            counters.ran_at_once(op.name, target.device)
        return True

    return update


@lru_cache(maxsize=1024)
def _keeps_dtype(ufunc: np.ufunc, dtype: dt.DType, other: dt.DType) -> bool:
    """Of real operands. `ufunc.at` would convert any result, where we refuse some."""
    if dtype.kind == "c" or dt.is_half(dtype) or dt.promote(dtype, other) is not dtype:
        return False
    return f"{dtype._numpy.char * 2}->{dtype._numpy.char}" in ufunc.types


def accumulate(ufunc: np.ufunc, x: Any, key: Any, y: Any, any_size: bool) -> bool:
    """``add.at(x, key, y)`` or its kin, in the host's buffer, if that may be done."""
    dtype, most = (x._node or x._link).dtype, current().at_once
    if most and any_size:
        most = maxsize
    other = y._node or y._link if type(y) is type(x) else None
    is_taken = type(y) is bool if dtype is dt.bool else TAKERS.get(type(y), 0) & dtype._bit
    if not (other or is_taken):
        return False
    if not (most and _keeps_dtype(ufunc, dtype, other.dtype if other else dtype)):
        return False
    with lock:
        if (window := _window(x, most)) is None and (window := _lent(x)) is None:
            return False
        try:
            if (picks := as_basic(key)) is ADVANCED:
                picks = as_picks(window, key, most // PARTIAL)
            elif window[picks].size > most:
                return False
            if (values := other.peek(y, most) if other else np.array(y, window.dtype)) is None:
                return False
            if values.ndim:  # ufunc.at misreads values that have to be broadcast along the index
                shape = window[picks].shape
                values = values if values.shape == shape else np.broadcast_to(values, shape)
            reporting(ufunc.at, window, picks, values)
        except (IndexError, OverflowError, TypeError, ValueError):  # which come before any write
            return False
    if counters.active:
        counters.ran_at_once(ufunc.__name__, (x._node or x._link).device)
    return True


def _lent(x: Any) -> Value | None:
    """Its memory, if that is on loan and may be written."""
    link = x._node or x._link
    is_writable = type(link) is Loan or (isinstance(link, View) and link.is_writable)
    window = link.lent(x) if is_writable else None
    return window if window is not None and window.flags.writeable else None


def _window(x: Any, most: int) -> Value | None:
    """As `writable`, of any array or view."""
    if x._node is None and isinstance(view := x._link, View):
        if not view.is_writable or view.on_host() is None:
            return None
        if (buffer := claimed(view.base)) is None and (buffer := writable(view.base, most)) is None:
            return None
        return view.show(buffer)
    return writable(x, most) if x._node or node_of_own(x) else None
