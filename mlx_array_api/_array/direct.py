"""``x[key]`` and ``x[key] = value``. NumPy applies small subscripts at once, to arrays on the host.

Whatever is unusual, and every error, is left to `indexing.py`, whose results are the same.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from sys import maxsize
from typing import Any, TypeVar
from weakref import ref

import numpy as np
from numpy import ndarray

from .._backends.registry import new_tree, remember_in
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._ir import counters
from .._ir.locking import acquire, release
from .._ir.node import LENT, Node
from .._ir.ownership import claimed, may_overwrite
from .._ir.signature import Signature
from .._primitives.base import Value
from .._primitives.elementwise import Elementwise
from .._primitives.movement import UPDATE
from .._runtime.evaluate import evaluate
from .._runtime.record import frozen, part_of
from .._runtime.reports import ERRORS, report, reporting
from .._runtime.routing import PARTIAL, UNFUSED, is_free_to_hurry
from . import at_once, indexing, keys
from .at_once import holding
from .expressions import Expression
from .handle import Handle, View, finish_write, node_of_own, writable
from .host_keys import ADVANCED, PICKED, as_basic, as_picks
from .keys import is_plain

A = TypeVar("A", bound=Handle)

_ERRORS = (IndexError, OverflowError, TypeError, ValueError)
_DOUBLES = dt.float64._bit | dt.complex128._bit
#: For each type of scalar, the dtypes that take it with no floating-point error.
_TAKERS: dict[type, int] = {theirs.type: ours._bit for theirs, ours in dt.FROM_NUMPY.items()}
_TAKERS |= {bool: -1, float: _DOUBLES, complex: dt.complex128._bit}
_TAKERS[int] = _DOUBLES | sum([x._bit for x in dt.ALL if x.kind in "biu"])
_new = object.__new__


class Slice(View):
    """A view that remembers its basic subscript, and works out a layout only if it must."""

    __slots__ = ("frame", "key")
    part, is_writable = None, True
    carrier: Any = View.dtype
    #: The view that the subscript was applied to, if not to the base.
    outer: Any = None
    key: Any
    #: The shape of the base when the subscript was applied.
    frame: Shape

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        if self.outer is None:
            return keys.remembered(self.frame, self.key)
        layout = keys.basic(self.outer.layout, self.key if type(self.key) is tuple else (self.key,))
        assert layout is not None
        return layout

    def on_host(self) -> Value | None:
        node = self.base._node
        return node.host if node is not None and node.shape == self.frame else None

    def show(self, whole: Value) -> Value:
        return whole[self.key]

    def peek(self, owner: Handle, most: int) -> Value | None:
        node = self.base._node
        if node is None or node.host is None or node.shape != self.frame:
            return None
        return node.host[self.key] if self.signature.size <= most and most else None

    def read(self, owner: Handle | None = None) -> Node:
        node = self.base._node
        if node is None or node.dtype is not self.signature.dtype:
            return View.read(self, owner)
        if node.stored is None and node.host is not None:
            size, most = self.signature.size, current().at_once
            stays = node.device is CPU or node.size <= most or PARTIAL * size <= most
            if stays and most and size and (host := self.on_host()) is not None:
                return part_of(node, self.show(host))
        return self.of(node, self.layout)

    def write(self, owner: Handle | None, value: Node) -> None:
        if self.on_host() is None or not _store(self.base, self.outer, self.key, value, None):
            View.write(self, owner, value)


class _InnerSlice(Slice):
    """The same of a view, as in ``x[i][1:]`` or ``x.T[j]``."""

    __slots__ = ("outer",)

    def on_host(self) -> Value | None:
        return self.outer.on_host()

    def show(self, whole: Value) -> Value:
        return self.outer.show(whole)[self.key]

    def peek(self, owner: Handle, most: int) -> Value | None:
        window = self.outer.peek(owner, maxsize) if self.signature.size <= most and most else None
        return None if window is None else window[self.key]


class _Turned(Slice):
    """``x[key].T``."""

    __slots__ = ()
    write = View.write

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        shape, strides, offset = keys.remembered(self.frame, self.key)
        return shape[::-1], strides[::-1], offset

    def show(self, whole: Value) -> Value:
        return whole[self.key].T

    def peek(self, owner: Handle, most: int) -> Value | None:
        window = Slice.peek(self, owner, most)
        return None if window is None else window.T


_SLICES = Slice, _InnerSlice


def _in_general(x: A, key: Any) -> A:
    item = indexing.get_item(x, key)
    array = _new(type(x))
    array._value = None
    if isinstance(item, Node):
        if not item.shape and item.host is not None:
            return holding(type(x), np.asarray(item.host)[()], item.dtype, item.device)
        array._node, array._mutable = frozen(item) if item.route is LENT else item, False
    else:
        array._node, array._link = None, item
    return array


def transposed(x: A) -> A | None:
    """``x.T``, of a plain array or a slice of one."""
    view = _new(_Turned)
    if type(own := x._node or node_of_own(x) or x._link) is Slice:
        view.base, view.tie, view.key, view.frame = own.base, own.tie, own.key, own.frame
    elif type(own) is Node and own.shape:
        view.base, view.tie, view.key, view.frame = x, ref(x), ..., own.shape
    else:
        return None
    view.shown, view.signature = None, own.signature.like[own.signature.shape[::-1]]
    array = _new(type(x))
    array._node, array._value, array._link = None, None, view
    return array


def _of_view(x: A, key: Any) -> A:
    outer, most = x._link, current().at_once
    if not (most and isinstance(outer, View)) or (window := outer.peek(x, maxsize)) is None:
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
    array._link = view = _new(_InnerSlice)
    view.outer = outer.moved(outer.layout) if type(outer) is _InnerSlice else outer
    view.base, view.tie, view.shown = outer.base, outer.tie, None
    view.key, view.signature = basic, signature.like[shape]
    return array


def _picked(x: A, node: Node, key: Any) -> A:
    # From a larger array, the general way picks sooner by a mask's remembered positions.
    most, array = current().at_once, _new(type(x))
    longest = _most_touched(x) if node.size > most // PARTIAL else most
    found = node.host[as_picks(node, key, most // PARTIAL, longest)]
    array._node, array._value, array._link = None, found, node.signature.like[found.shape]
    return array


def get_item(x: A, key: Any, /) -> A:
    if (node := x._node) is None and (node := node_of_own(x)) is None:
        return _of_view(x, key)
    host = node.host if current().at_once else None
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


def _most_touched(x: Handle) -> int:
    """Of an array that the host holds, how many elements NumPy may write or pick at once."""
    assert x._node is not None
    most = current().at_once
    if x._node.device is CPU:
        return UNFUSED * most
    return most if x._node.size <= most else most // PARTIAL


def _store(x: Any, view: View | None, key: Any, source: Any, owner: Any) -> bool:
    """``x[key] = value``, or the same through a view of `x`, if the host may do that at once.

    The `source` is a scalar, or else the node or the link that holds the value of `owner`.
    """
    most, kind = current().at_once, type(source)
    if kind is Expression:
        source.value()
        source = owner._node or owner._link
        kind = type(source)
    if (size := x._node.size) > most:
        if kind is Signature or kind is Node:
            if source.size == size:
                return False  # it can take the array's place, with no copy
            if source.size > most // PARTIAL:
                most = _most_touched(x)
        elif kind not in _TAKERS:
            most = _most_touched(x)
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
    elif kind in _TAKERS:
        value, is_exact = source, _TAKERS[kind] & dtype._bit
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


def _compute_into(x: Any, view: View | None, key: Any, source: Expression) -> bool:
    """As `_store` with no array between, unless the source or another expression reads `x`."""
    if source.operands is None or source.dtype is not (view or x._node).dtype:
        return False
    if not may_overwrite(x) or source.size > _most_touched(x):
        return False
    if (buffer := writable(x, current().at_once)) is None:
        return False
    window = (view.show(buffer) if view else buffer)[key]
    if type(window) is not ndarray or window.shape != source.shape:
        return False
    source.assign(window)
    if counters.active:
        counters.ran_at_once(UPDATE.name, x._node.device)
    return True


def _put(x: Any, key: Any, value: Any) -> bool:
    view, cls = None, type(x)
    if x._node is None and node_of_own(x) is None:  # first, since the value may be this very array
        view = x._link
        if not (isinstance(view, View) and view.is_writable) or view.on_host() is None:
            return False
        x = view.base
    if type(value) is not cls:
        if type(source := value) not in _TAKERS:
            return False
    elif (source := value._node) is None:
        source = value._link
    elif source.host is None:
        return False
    if x._node.host is None and type(source) is not Slice:
        if x._node.inputs is None or x._node.is_bulky or not is_free_to_hurry(x._node):
            return False
        evaluate(x._node)
    if (basic := key if type(key) is int or is_plain(key) else as_basic(key)) is ADVANCED:
        basic = as_picks(view.show(x._node.host) if view else x._node, key, _most_touched(x))
    elif type(source) is Signature:
        pass
    elif type(source) is Expression:
        if _compute_into(x, view, basic, source):
            return True
    elif (
        type(source) in _SLICES and source.base is x and (source.outer, source.key) == (view, basic)
    ):
        if x._node.inputs:  # ``x[key] += v`` ends by assigning x[key] to itself
            finish_write(x)
        return view is not None or source.frame == x._node.shape
    return _store(x, view, basic, source, value)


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
            if type(number) in _TAKERS and (buffer := claimed(x)) is not None:
                axes = buffer.ndim
                for item in key if type(key) is tuple else (key,):
                    axes = axes - 1 if type(item) is int else -1
                if not axes and _TAKERS[type(number)] & x._node.dtype._bit and not counters.active:
                    buffer[key] = number
                    return
            buffer = number = None
            if _put(x, key, value):
                return
        except _ERRORS:
            buffer = None
        indexing.assign(x, key, value)
        finish_write(x)
    finally:
        try:  # noqa: SIM105
            release()
        except RuntimeError:  # Ctrl-C has ended the wait for it
            pass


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
            (context := known.run()).run(known.function, window, b, window)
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


def _window(x: Any, most: int) -> Value | None:
    """As `writable`, of any array or view."""
    if x._node is None and isinstance(view := x._link, View):
        if not view.is_writable or view.on_host() is None:
            return None
        if (buffer := claimed(view.base)) is None and (buffer := writable(view.base, most)) is None:
            return None
        return view.show(buffer)
    return writable(x, most) if x._node or node_of_own(x) else None
