"""``x[key]`` and ``x[key] = value``. NumPy applies small subscripts at once, to arrays on the host.

Whatever is unusual, and every error, is left to `indexing.py`, whose results are the same.
"""

from __future__ import annotations

from sys import maxsize
from typing import Any, TypeVar
from weakref import ref

import numpy as np
from numpy import ndarray

from .._base.config import current
from .._base.devices import CPU
from .._ir import counters
from .._ir.locking import acquire, release
from .._ir.node import LENT, Node
from .._ir.ownership import claimed
from .._ir.signature import Signature
from .._runtime.evaluate import evaluate
from .._runtime.record import frozen
from .._runtime.routing import PARTIAL, is_free_to_hurry
from . import indexing, keys, literals
from .at_once import holding
from .expressions import Expression
from .handle import Handle, Loan, View, finish_write, node_of_own
from .host_keys import ADVANCED, PICKED, as_basic, as_picks
from .host_writes import TAKERS, compute_into, most_touched, store_at_once
from .keys import is_plain
from .slices import InnerSlice, Slice

A = TypeVar("A", bound=Handle)

_ERRORS = (IndexError, OverflowError, TypeError, ValueError)
_SLICES = Slice, InnerSlice
_new = object.__new__


def _in_general(x: A, key: Any) -> A:
    try:
        item = indexing.get_item(x, key)
    except IndexError as error:
        # Its frames hold the node, so a write in the caller's handler would copy the array.
        raise error.with_traceback(None)  # noqa: B904
    array = _new(type(x))
    array._value = None
    if isinstance(item, Node):
        if not item.shape and item.host is not None:
            return holding(type(x), np.asarray(item.host)[()], item.dtype, item.device)
        array._node, array._mutable = frozen(item) if item.route is LENT else item, False
    else:
        array._node, array._link = None, item
    return array


def _of_loan(x: Any, key: Any) -> Any:
    link, items = x._link, key if type(key) is tuple else (key,)
    is_element = len(items) == len(link.shape) and all([type(i) is int for i in items])
    if is_element and (window := link.lent(x)) is not None:
        try:
            return holding(type(x), window[key], link.dtype, link.device)
        except _ERRORS:
            pass
    return _in_general(x, key)


def _of_view(x: A, key: Any) -> A:
    outer, most = x._link, current().direct
    if not most or isinstance(outer, Signature):
        return _in_general(x, key)
    if isinstance(outer, Loan) or outer.base._node is None:
        return _of_loan(x, key)
    if (window := outer.peek(x, maxsize)) is None:
        return _in_general(x, key)
    try:
        if (basic := key if type(key) is int or is_plain(key) else as_basic(key)) is ADVANCED:
            basic = as_picks(window, key, most // PARTIAL)
        found = window[basic]
    except _ERRORS:
        return _in_general(x, key)
    array, signature = _new(type(x)), outer.signature
    if type(found) is not ndarray:
        array._node, array._value, array._link = None, found, signature.number
        return array
    if type(basic) in PICKED:
        return holding(type(x), found, signature.dtype, signature.device)
    if not ((shape := found.shape) and outer.is_writable) or outer.part:
        return _in_general(x, key)
    array._node = array._value = None
    array._link = view = _new(InnerSlice)
    view.outer = outer.moved(outer.layout) if type(outer) is InnerSlice else outer
    view.base, view.tie, view.shown = outer.base, outer.tie, None
    view.key, view.signature = basic, signature.like[shape]
    return array


def _picked(x: A, node: Node, key: Any) -> A:
    # From a larger array, the general way picks sooner by a mask's remembered positions.
    most, array = current().direct, _new(type(x))
    longest = most_touched(x) if node.size > most // PARTIAL else most
    few = most if type(key) is tuple and node.device is CPU else most // PARTIAL
    found = node.host[as_picks(node, key, few, longest)]
    array._node, array._value, array._link = None, found, node.signature.like[found.shape]
    return array


def get_item(x: A, key: Any, /) -> A:
    if (node := x._node) is None and (node := node_of_own(x)) is None:
        return _of_view(x, key)
    host = node.host if current().direct else None
    try:
        if type(key) is int or (type(key) is not type(x) and is_plain(key)):
            basic = key
        elif host is None:
            basic = None
        elif (basic := as_basic(key)) is ADVANCED:
            return _picked(x, node, key)
        if host is None:
            shape = keys.remembered(node.shape, key)[0] if basic is key else ()
        elif type(found := host[basic]) is ndarray:
            shape = found.shape
        else:
            array = _new(type(x))
            array._node = None
            array._value = found
            array._link = node.signature.number
            return array
    except _ERRORS:
        shape = ()
    if not (shape and node.shape):
        del node, host  # which a traceback would keep
        return _in_general(x, key)
    array = _new(type(x))
    array._node = array._value = None
    array._link = view = _new(Slice)
    view.base = x
    view.tie = ref(x)
    view.shown = None
    view.key = basic
    view.frame = node.shape
    view.signature = node.signature.like[shape]
    return array


def _put_in_loan(x: Any, key: Any, value: Any) -> bool:
    link, most = x._link, current().direct
    if not (most and is_plain(key)) or (window := link.lent(x)) is None:
        return False
    if type(value) is type(x):
        source = value._node or value._link
        value = source.peek(value, most) if source.dtype is link.dtype else None
    elif not TAKERS.get(type(value), 0) & link.dtype._bit:
        return False
    if value is not None:
        window[key] = value
    return value is not None


def _put(x: Any, key: Any, value: Any) -> bool:
    view, cls = None, type(x)
    if type(value) is not cls and type(value) not in TAKERS:
        value = literals.as_operand(cls, value)
        if value is None:
            return False
    if x._node is None and node_of_own(x) is None:  # first, since the value may be this very array
        view = x._link
        if not (isinstance(view, View) and view.is_writable):
            return type(view) is Loan and _put_in_loan(x, key, value)
        if view.on_host() is None:
            return _put_in_loan(x, key, value)
        x = view.base
    if type(value) is not cls:
        source = value
    elif (source := value._node) is None:
        source = value._link
    elif source.host is None:
        return False
    if x._node.host is None and type(source) is not Slice:
        if x._node.inputs is None or x._node.is_bulky or not is_free_to_hurry(x._node):
            return False
        evaluate(x._node)
    if (basic := key if type(key) is int or is_plain(key) else as_basic(key)) is ADVANCED:
        # A number goes under a mask of long runs sooner in place than in a pass over all.
        most = most_touched(x)
        longest = max(x._node.size, most) if source is value and x._node.device is CPU else 0
        whole = view.show(x._node.host) if view else x._node
        basic = as_picks(whole, key, most, longest)
        del whole  # or the array would look shared
    elif type(source) is Signature:
        pass
    elif type(source) is Expression:
        if compute_into(x, view, basic, source):
            return True
    elif (
        type(source) in _SLICES and source.base is x and (source.outer, source.key) == (view, basic)
    ):
        if x._node.inputs:  # ``x[key] += v`` ends by assigning x[key] to itself
            finish_write(x)
        return view is not None or source.frame == x._node.shape
    return store_at_once(x, view, basic, source, value)


def set_item(x: Any, key: Any, value: Any, /) -> None:
    if type(value) is not type(x):
        number = value
    elif (number := value._value) is None:
        # ``x[key] += v`` ends by assigning x[key] to itself.
        own = value._node or value._link
        if type(own) is Slice and own.key is key and own.base is x and own.on_host() is not None:
            return
    own = None  # or it would look shared
    try:
        acquire()  # threads may write to different parts of one array
        try:
            if type(number) in TAKERS and (buffer := claimed(x)) is not None:
                axes = buffer.ndim
                for item in key if type(key) is tuple else (key,):
                    axes = axes - 1 if type(item) is int else -1
                if not axes and TAKERS[type(number)] & x._node.dtype._bit and not counters.active:
                    buffer[key] = number
                    return
            buffer = number = None
            if _put(x, key, value):
                return
        except _ERRORS:
            buffer = None
        indexing.assign(x, key, value)
        finish_write(x)
    except IndexError as error:
        raise error.with_traceback(None)  # noqa: B904  (as in `_in_general`)
    finally:
        try:  # noqa: SIM105
            release()
        except RuntimeError:  # Ctrl-C has ended the wait for it
            pass
