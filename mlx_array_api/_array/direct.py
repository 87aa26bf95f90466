"""Subscripts that NumPy applies at once, to an array that the host holds.

Loops over elements and rows spend their time here. Whatever is unusual, and every error, is left to
`indexing.py`: these functions then give None or False.
"""

from __future__ import annotations

import operator
from math import prod
from typing import Any
from weakref import ref

import numpy as np

from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import Layout, contiguous
from .._ir.node import Node, computed
from .._primitives.base import Value
from .._runtime.evaluate import quiet
from .._runtime.record import UNFUSED, part_of
from . import keys
from .handle import Handle, View, is_number, writable
from .operands import WEAK

_BOUNDS = frozenset({int, type(None)})
_NUMPYS = (np.integer, np.ndarray)
_ADVANCED = object()
_ERRORS = (IndexError, OverflowError, TypeError, ValueError)


class Slice(View):
    """A view that remembers its basic subscript, and works out a layout only if it must."""

    __slots__ = ("frame", "key", "size")
    part, detaches = None, False

    def __init__(self, base: Handle, node: Node, key: Any, window: Value) -> None:
        self.base = base
        self.tie = ref(base)
        self.key = key
        self.frame = node.shape
        self.shape = window.shape
        self.size = window.size
        self.carrier = self.dtype = node.dtype
        self.device = node.device
        self.shown = None

    @property
    def layout(self) -> Layout:  # type: ignore[override]
        key = self.key
        layout = keys.basic(contiguous(self.frame), key if type(key) is tuple else (key,))
        assert layout is not None
        return layout

    def read(self, owner: Handle | None = None) -> Node:
        node = self.base._node
        if node and node.host is not None and node.stored is None and node.shape == self.frame:
            size, most = self.size, current().at_once
            if (node.device is CPU or node.size <= most or 4 * size <= most) and most and size:
                return part_of(node, node.host[self.key])
        return View.read(self, owner)

    def write(self, owner: Handle | None, value: Node) -> None:
        most = _most_written(self.base) if self.is_current() else 0
        if not (0 < self.size <= most and _store(self.base, self.key, value, most)):
            View.write(self, owner, value)

    def is_current(self) -> bool:
        """Whether the subscript still applies to the base as it is."""
        node = self.base._node
        return node is not None and node.host is not None and node.shape == self.frame


def glimpse(x: Handle) -> Node | None:
    """A small value that the host holds, for work that is done at once.

    Nothing may keep the node: unlike one that was read, it would keep all of its base alive.
    """
    if (node := x._node) is not None:
        return node if node.host is not None and node.size <= current().at_once else None
    view = x._link
    if type(view) is Slice and 0 < view.size <= current().at_once:
        node = view.base._node
        if node and node.host is not None and node.stored is None and node.shape == view.frame:
            return computed(node.host[view.key], view.shape, view.size, node.dtype, node.device)
    return None


def _as_int(item: Any) -> int:
    if not isinstance(item, Handle):
        value = item if isinstance(item, np.integer) else None
    else:
        value = item._node.host if item._node and is_number(item) else None
    if not (isinstance(value, _NUMPYS) and not value.shape and value.dtype.kind in "iu"):
        raise TypeError("this is no integer that the host holds")
    return int(value)


def _plain_item(item: Any) -> Any:
    if type(item) is slice:
        bounds = item.start, item.stop, item.step
        return slice(*[x if type(x) in _BOUNDS else _as_int(x) for x in bounds])
    return item if type(item) in _BOUNDS or item is ... else _as_int(item)


def _basic(key: Any) -> Any:
    """A subscript of Python's integers, slices of them, None and `...`; `_ADVANCED`; or raise."""
    items = key if type(key) is tuple else (key,)
    for item in items:
        if type(item) is slice:
            if type(item.start) in _BOUNDS and type(item.stop) in _BOUNDS and item.step is None:
                continue
        elif type(item) in _BOUNDS:
            continue
        for each in items:
            if isinstance(each, Handle) and (each._node or each._link).shape:
                return _ADVANCED
        return tuple(map(_plain_item, key)) if items is key else _plain_item(key)
    return key


def _advanced(node: Node, key: Any, most: int) -> Any:
    """A subscript with masks or index arrays, as NumPy takes it; or raise unless it selects little.

    The selection is estimated from above: slices count as whole axes, and masks as all true.
    """
    items, axis, rest, chosen = [], 0, node.size, {}
    for item in key if type(key) is tuple else (key,):
        span = 1
        if isinstance(item, Handle) and (item._node or item._link).shape:
            index = item._node or item._link.read(item)
            if index.host is None or index.dtype.kind not in "bi" or not rest:
                raise TypeError("the general way must do this")
            if index.dtype.kind == "b":
                span = len(index.shape)
            chosen[index.shape], item = index.size, index.host
        elif item is None or item is ...:
            raise TypeError("the general way must do this")
        else:
            item = _plain_item(item)
        if type(item) is not slice:
            rest //= prod(node.shape[axis : axis + span]) or 1
        items.append(item)
        axis += span
    if not chosen or rest * prod(chosen.values()) > most:
        raise TypeError("this is not small")
    return tuple(items)


def get(x: Handle, key: Any) -> Node | Slice | None:
    node, outer = x._node, None
    if node is None:
        if type(link := x._link) is not Slice or not link.is_current():
            return None
        node, outer = link.base._node, link.key  # as in ``x[i][j]``
    if node is None or (host := node.host) is None or not (node.shape and current().at_once):
        return None
    try:
        if type(key) is not int:
            if (basic := _basic(key)) is _ADVANCED:
                if outer is not None:
                    return None
                found = host[_advanced(node, key, current().at_once)]
                return computed(found, found.shape, found.size, node.dtype, node.device)
            key = basic
        found = host[key] if outer is None else host[outer][key]
    except _ERRORS:
        return None
    if type(found) is not np.ndarray:
        return computed(found, (), 1, node.dtype, node.device)
    if outer is not None or not found.shape:
        return None
    return Slice(x, node, (None,) if key is None else key, found)


def _store(x: Handle, key: Any, value: Any, most: int, inner: Any = None) -> bool:
    """``x[key] = value`` or ``x[key][inner] = value``, of a node or one of Python's numbers."""
    if not (is_weak := type(value) in WEAK):
        if type(value) is not Node or value.host is None or value.size > most:
            return False
        if value.dtype is not x._node.dtype:  # type: ignore[union-attr]
            return False
        if value.size == x._node.size > current().at_once:  # type: ignore[union-attr]
            return False  # it can take the array's place, with no copy
    if (buffer := writable(x)) is None:
        return False
    if inner is not None:
        buffer, key = buffer[key], inner
    if is_weak:  # which may be rounded to infinity
        quiet().run(operator.setitem, buffer, key, value)
    else:
        buffer[key] = value.host
    return True


def _most_written(x: Handle) -> int:
    """Of an array that the host holds, how many elements NumPy may write at once."""
    assert x._node is not None
    most = current().at_once
    if x._node.device is CPU:
        return UNFUSED * most
    return most if x._node.size <= most else most // 4


def _is_same_slice(x: Handle, key: Any, value: Handle) -> bool:
    """``x[key] += v`` ends by assigning ``x[key]`` to itself."""
    given = value._link
    return type(given) is Slice and given.base is x and given.key == key and given.is_current()


def put(x: Handle, key: Any, value: Any) -> bool:
    """Hold the lock."""
    inner, is_array = None, isinstance(value, Handle)
    try:
        if x._node is None:
            if type(link := x._link) is not Slice or type(key) is not int or not link.is_current():
                return False
            if len(link.shape) > 1:
                return False
            x, key, inner, most = link.base, link.key, key, 1
        elif x._node.host is None or not x._node.shape:
            return False
        elif (basic := key if type(key) is int else _basic(key)) is _ADVANCED:
            key = _advanced(x._node, key, most := _most_written(x))
        else:
            key, most = basic, _most_written(x)
            if is_array and value._node is None and _is_same_slice(x, key, value):
                return True
            if x._node.size > most and x._node.host[key].size > most:
                return False
        if is_array:
            value = value._node or value._link.read(value)
        return _store(x, key, value, most, inner)
    except _ERRORS:
        return False
