"""``x[key]`` and ``x[key] = value``. NumPy applies small subscripts at once, to arrays on the host.

Whatever is unusual, and every error, is left to `indexing.py`, whose results are the same.
"""

from __future__ import annotations

import operator
from math import prod
from typing import Any, TypeVar, cast
from weakref import ref

import numpy as np
from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import LENT, Node
from .._ir.ownership import may_overwrite
from .._primitives.base import Value
from .._primitives.elementwise import Elementwise
from .._primitives.movement import UPDATE
from .._runtime.evaluate import evaluate
from .._runtime.record import frozen, part_of
from .._runtime.reports import reporting
from .._runtime.routing import PARTIAL, UNFUSED, is_free_to_hurry
from . import at_once, indexing, keys
from .at_once import SCALARS, holding
from .expressions import Expression
from .handle import (
    NUMBERS,
    Handle,
    Signature,
    View,
    finish_write,
    is_number,
    node_of_own,
    writable,
)
from .keys import BOUNDS, is_plain

A = TypeVar("A", bound=Handle)

_ADVANCED = object()
_SAMPLED, _LONG_RUN = 61, 32
_ERRORS = (IndexError, OverflowError, TypeError, ValueError)
_HELD_AS = {bool: np.bool, int: np.int64, float: np.float64}
_new = object.__new__


class _Picks(tuple[Any, ...]):
    """A subscript with index arrays or masks, which is known to select little."""

    __slots__ = ()


class Slice(View):
    """A view that remembers its basic subscript, and works out a layout only if it must."""

    __slots__ = ("frame", "key", "size")
    part, is_writable = None, True
    key: Any
    #: The shape of the base when the subscript was applied.
    frame: Shape
    size: int

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        key = self.key
        layout = keys.remembered(self.frame, key if type(key) is tuple else (key,))
        assert layout is not None
        return layout

    def whole(self) -> Value | None:
        """The base's value on the host, if there is one and the subscript still applies to it."""
        node = self.base._node
        return node.host if node is not None and node.shape == self.frame else None

    def peek(self, owner: Handle, most: int) -> Value | None:
        node = self.base._node
        if node is None or node.host is None or node.shape != self.frame:
            return None
        return node.host[self.key] if self.size <= most and most else None

    def read(self, owner: Handle | None = None) -> Node:
        host, node = self.whole(), self.base._node
        if host is not None and node is not None and node.stored is None:
            size, most = self.size, current().at_once
            if (
                (node.device is CPU or node.size <= most or PARTIAL * size <= most)
                and most
                and size
            ):
                return part_of(node, host[self.key])
        del host
        return View.read(self, owner)

    def write(self, owner: Handle | None, value: Node) -> None:
        if self.whole() is None or not _store(self.base, self.key, value, None):
            View.write(self, owner, value)


def _bound(item: Any) -> int | None:
    """Of a slice; or raise unless it is an integer that the host holds."""
    if type(item) in BOUNDS:
        return item
    if isinstance(item, Handle):
        if item._value is not None and not item._link.shape:
            return operator.index(item._value)
        if is_number(item) and item._node.host is not None:  # type: ignore[union-attr]
            return operator.index(item._node.host)  # type: ignore[union-attr]
    elif isinstance(item, np.integer):
        return int(item)
    raise TypeError("this is no integer that the host holds")


def _plain(item: Any) -> Any:
    if type(item) is int:
        return item
    if isinstance(item, Handle) and (value := item._value) is not None:
        return _ADVANCED if item._link.shape else operator.index(value)
    if type(item) is slice:
        return slice(_bound(item.start), _bound(item.stop), _bound(item.step))
    if type(item) is list or (isinstance(item, Handle) and (item._node or item._link).shape):
        return _ADVANCED
    return item if item is ... else _bound(item)


def _basic(key: Any) -> Any:
    """A subscript of Python's integers, slices of them, None and `...`; `_ADVANCED`; or raise."""
    if type(key) is not tuple:
        return _plain(key)
    key = tuple(map(_plain, key))
    return _ADVANCED if _ADVANCED in key else key


def _index(x: Any, most: int) -> Value:
    """A mask or an index array. NumPy would take a large uint64 for a negative index."""
    if type(x) is list:
        if not 0 < len(x) <= most:
            raise TypeError("the general way must do this")
        return np.array(x if {*map(type, x)} == {int} else list(map(_bound, x)), np.int64)
    spec = x._node or x._link
    if (index := spec.peek(x, most)) is None or spec.dtype is dt.uint64:
        raise TypeError("the general way must do this")
    return index


def _has_long_runs(mask: Value) -> bool:
    """NumPy copies a run at a time, but is slow where a mask changes often. This samples it."""
    flat = mask.reshape(-1)
    changes = flat[:-1:_SAMPLED] != flat[1::_SAMPLED]
    return bool(np.count_nonzero(changes) * _LONG_RUN <= changes.size)


def _advanced(node: Node | Slice, key: Any, most: int, longest: int = 0) -> Any:
    """A subscript with masks or index arrays, as NumPy takes it; or raise unless it selects little.

    The selection is estimated from above: slices count as whole axes, and masks as all true.
    From up to `longest` elements, a lone mask is also taken if it has long runs.
    """
    if type(key) is not tuple:
        index = _index(key, longest or most)
        if index.dtype.kind != "b":
            if index.size * node.size // (node.shape[0] or 1) > most:
                raise TypeError("this is not small")
        elif node.size > most and not (node.size <= longest and _has_long_runs(index)):
            raise TypeError("this is not small")
        return _Picks((index,))
    items, axis, rest, chosen = [], 0, node.size, {}
    for item in key:
        span = 1
        if (plain := _plain(item)) is _ADVANCED:
            item = _index(item, most)
            chosen[item.shape], span = item.size, item.ndim if item.dtype.kind == "b" else 1
        elif item is None or item is ...:
            span = 0 if item is None else len(node.shape)  # the axes after `...` count as whole
        else:
            item = plain
        if type(item) is not slice and item is not ...:
            rest //= prod(node.shape[axis : axis + span]) or 1
        items.append(item)
        axis += span
    if not rest or rest * prod(chosen.values()) > most:
        raise TypeError("this is not small")
    return _Picks(items)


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


def _joined(view: Slice, key: Any) -> Any:
    """One basic subscript for ``x[view.key][key]``, if that is simple; or raise."""
    outer = view.key if type(view.key) is tuple else (view.key,)
    inner = key if type(key) is tuple else (key,)
    if all([type(item) is int for item in outer]):
        return outer + inner
    if len(outer) == 1 and type(outer[0]) is slice and inner and type(inner[0]) is int:
        return range(view.frame[0])[outer[0]][inner[0]], *inner[1:]
    raise TypeError("the general way must do this")


def _of_slice(x: A, key: Any) -> A:
    """As in ``x[i][j]``."""
    view = x._link
    if type(view) is Slice and (host := view.whole()) is not None and current().at_once:
        try:
            if (basic := key if type(key) is int or is_plain(key) else _basic(key)) is _ADVANCED:
                basic = _advanced(view, key, current().at_once // PARTIAL)
            found = host[view.key][basic]
            if type(found) is not ndarray or type(basic) is _Picks:
                return holding(type(x), found, view.dtype, view.device)
            if found.shape:
                return get_item(cast(A, view.base), _joined(view, basic))
        except _ERRORS:
            pass
    return _in_general(x, key)


def get_item(x: A, key: Any, /) -> A:
    if (node := x._node or node_of_own(x)) is None:
        return _of_slice(x, key)
    if (host := node.host) is None or not current().at_once:
        return _in_general(x, key)
    try:
        if (basic := key if type(key) is int or is_plain(key) else _basic(key)) is _ADVANCED:
            # From a larger array, the general way picks sooner by a mask's remembered positions.
            found = host[_advanced(node, key, current().at_once // PARTIAL, _most_touched(x))]
            return holding(type(x), found, node.dtype, node.device)
        found = host[basic]
    except _ERRORS:
        found = None
    array = _new(type(x))
    array._node = None
    if type(found) is not ndarray:
        if found is None:
            return _in_general(x, key)
        array._link = NUMBERS[node.device.name][node.dtype._index]
        array._value = found
        return array
    array._value = None
    array._link = view = _new(Slice)
    view.base, view.tie, view.shown = x, ref(x), None
    view.key, view.frame = basic, node.shape
    view.shape, view.size = found.shape, found.size
    view.carrier = view.dtype = node.dtype
    view.device = node.device
    return array if view.shape and node.shape else _in_general(x, key)


def _most_touched(x: Handle) -> int:
    """Of an array that the host holds, how many elements NumPy may write or pick at once."""
    assert x._node is not None
    most = current().at_once
    if x._node.device is CPU:
        return UNFUSED * most
    return most if x._node.size <= most else most // PARTIAL


def _store(x: Any, key: Any, source: Any, owner: Any, inner: Any = None) -> bool:
    """``x[key] = value`` or ``x[key][inner] = value``, in the host's buffer, if that may be done.

    The `source` is a scalar, or else the node or the link that holds the value of `owner`.
    """
    most, kind = current().at_once, type(source)
    if kind is Expression:
        source.value()
        source = owner._node or owner._link
        kind = type(source)
    if kind is Signature and source.size > most // PARTIAL:
        most = _most_touched(x)
        if source.size == x._node.size > current().at_once:
            return False  # it can take the array's place, with no copy
    # A look at the value may be one more reference to the buffer, so that comes second.
    if (buffer := writable(x, most)) is None:
        return False
    if inner is not None:
        buffer, key = buffer[key], inner
    node = x._node
    if kind is Signature:
        value, is_exact = owner._value, source.dtype is node.dtype
    elif kind in SCALARS:
        value, is_exact = source, _HELD_AS.get(kind, kind) is buffer.dtype.type
    else:
        if node.size > most:
            if kind is Node and source.size == node.size:
                return False  # it can take the array's place, with no copy
            most = _most_touched(x)
        if (value := source.peek(owner, most)) is None:
            return False
        is_exact = source.dtype is node.dtype
    if node.size > most and type(key) is not _Picks and buffer[key].size > most:
        return False
    if is_exact:
        buffer[key] = value
    elif kind in (bool, int, float) or _converts(source, node.dtype):
        reporting(operator.setitem, buffer, key, value)
    else:
        return False
    if counters.active:
        counters.ran_at_once(UPDATE.name, node.device)
    return True


def _converts(source: Any, dtype: dt.DType) -> bool:
    """Whether NumPy's assignment converts a value just as `cast` does."""
    kind = "c" if type(source) is complex else source.dtype.kind
    return dtype.kind == "c" or (dtype.kind == "f" and kind != "c")


def _compute_into(x: Any, key: Any, source: Expression) -> bool:
    """``x[key] = source`` with no array between, unless that or another reads `x`."""
    if source.operands is None:
        return False
    if source.dtype is not x._node.dtype or not may_overwrite(x) or source.size > _most_touched(x):
        return False
    if (buffer := writable(x, current().at_once)) is None:
        return False
    if type(window := buffer[key]) is not ndarray or window.shape != source.shape:
        return False
    source.assign(window)
    if counters.active:
        counters.ran_at_once(UPDATE.name, x._node.device)
    return True


def _put(x: Any, key: Any, value: Any) -> bool:
    if x._node is None:
        node_of_own(x)  # first, since the value may be this very array
    if type(value) is not type(x):
        if type(source := value) not in SCALARS:
            return False
    elif (source := value._node) is None:
        source = value._link
    elif source.host is None:
        return False
    if x._node is None:
        view = x._link
        is_row = type(view) is Slice and len(view.shape) == 1 and view.whole() is not None
        return is_row and type(key) is int and _store(view.base, view.key, source, value, key)
    if x._node.host is None and type(source) is not Slice:
        if x._node.inputs is None or x._node.is_bulky or not is_free_to_hurry(x._node):
            return False
        evaluate(x._node)
    if (basic := key if type(key) is int or is_plain(key) else _basic(key)) is _ADVANCED:
        basic = _advanced(x._node, key, _most_touched(x))
    elif type(source) is Slice and source.base is x and source.key == basic:
        if x._node and x._node.inputs:  # ``x[key] += v`` ends by assigning x[key] to itself
            finish_write(x)
        return source.frame == (x._node or x._link).shape
    elif type(source) is Expression and _compute_into(x, basic, source):
        return True
    return _store(x, basic, source, value)


def set_item(x: Handle, key: Any, value: Any, /) -> None:
    with lock:  # threads may write to different parts of one array
        try:
            if _put(x, key, value):
                return
        except _ERRORS:
            pass
        indexing.assign(x, key, value)
        finish_write(x)


def update(op: Elementwise, x: Handle, y: Any) -> bool:
    """``x += y`` and its kin, in the host's buffer, if that may be done. Hold the lock."""
    spec, most = x._node or node_of_own(x) or x._link, current().at_once
    if type(spec) is Slice and spec.whole() is not None:
        base, key = spec.base, spec.key
    elif type(spec) is Node:
        base, key = x, ...
    else:
        return False
    dtype, size, device = spec.dtype, spec.size, spec.device
    del spec  # or it would look shared
    if size > (UNFUSED * most if device is CPU else most):
        return False
    if size > most and type(y) is type(x) and y._node and y._node.host is None:
        return False  # it is pending, and will be fused with the write
    if (buffer := writable(base, most)) is None:
        return False
    return at_once.update(op, buffer[key], dtype, device, y, type(x))
