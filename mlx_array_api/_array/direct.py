"""Subscripts that NumPy applies at once, to an array that the host holds.

Loops over elements and rows spend their time here. Whatever is unusual, and every error, is left to
`indexing.py`: these functions then give None or False.
"""

from __future__ import annotations

import operator
from typing import Any
from weakref import ref

import numpy as np

from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import Layout, contiguous
from .._ir.node import Node, computed
from .._primitives.base import Value
from .._runtime.evaluate import quiet
from .._runtime.record import part_of
from . import keys
from .handle import Handle, View, is_number, writable
from .operands import WEAK

_BOUNDS = frozenset({int, type(None)})
_NUMPYS = (np.integer, np.ndarray)
_ERRORS = (IndexError, OverflowError, TypeError, ValueError)


class Slice(View):
    """A view that remembers its basic subscript, and works out a layout only if it must."""

    __slots__ = ("frame", "key")
    part, detaches = None, False

    def __init__(self, base: Handle, node: Node, key: Any, shape: tuple[int, ...]) -> None:
        self.base = base
        self.tie = ref(base)
        self.key = key
        self.frame = node.shape
        self.shape = shape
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
            window, most = node.host[self.key], current().at_once
            is_wanted = node.device is CPU or node.size <= most or 4 * window.size <= most
            if is_wanted and most and window.size:
                return part_of(node, window)
        return View.read(self, owner)

    def write(self, owner: Handle | None, value: Node) -> None:
        if not (self.is_current() and _store(self.base, self.key, value)):
            View.write(self, owner, value)

    def is_current(self) -> bool:
        """Whether the subscript still applies to the base as it is."""
        node = self.base._node
        return node is not None and node.host is not None and node.shape == self.frame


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
    """A subscript of nothing but Python's integers, slices of them, None and `...`; or raise."""
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            if type(item.start) in _BOUNDS and type(item.stop) in _BOUNDS and item.step is None:
                continue
        elif type(item) in _BOUNDS:
            continue
        return tuple(map(_plain_item, key)) if type(key) is tuple else _plain_item(key)
    return key


def _chooser(node: Node, key: Any) -> Value | None:
    """The subscript as a NumPy array, if it is one mask or index array that selects little."""
    if not isinstance(key, Handle) or not (key._node or key._link).shape:
        return None
    index = key._node or key._link.read(key)
    if index.host is None or index.dtype.kind not in "bi" or not node.size:
        raise TypeError("the general way must do this")
    size = node.size if index.dtype.kind == "b" else index.size * node.size // node.shape[0]
    if size > current().at_once:
        raise TypeError("this is not small")
    return index.host


def get(x: Handle, key: Any) -> Node | Slice | None:
    node, outer = x._node, None
    if node is None:
        if type(link := x._link) is not Slice or not link.is_current():
            return None
        node, outer = link.base._node, link.key  # as in ``x[i][j]``
    if node is None or (host := node.host) is None or not (node.shape and current().at_once):
        return None
    try:
        if type(key) is type(x) and outer is None and (index := _chooser(node, key)) is not None:
            found = host[index]
            return computed(found, found.shape, found.size, node.dtype, node.device)
        if type(key) is not int:
            key = _basic(key)
        found = host[key] if outer is None else host[outer][key]
    except _ERRORS:
        return None
    if type(found) is not np.ndarray:
        return computed(found, (), 1, node.dtype, node.device)
    return Slice(x, node, key, found.shape) if outer is None and found.shape else None


def _store(x: Handle, key: Any, value: Any, inner: Any = None) -> bool:
    """``x[key] = value`` or ``x[key][inner] = value``, of a node or one of Python's numbers."""
    dtype = x._node.dtype  # type: ignore[union-attr]
    if type(value) is Node:
        if value.dtype is not dtype or value.host is None or value.size > current().at_once:
            return False
        value = value.host
    elif type(value) not in WEAK:
        return False
    if type(key) is not np.ndarray and x._node.size > (most := current().at_once):  # type: ignore[union-attr]
        size = x._node.host[key].size  # type: ignore[union-attr]
        if inner is None and size * (1 if x._node.device is CPU else 4) > most:  # type: ignore[union-attr]
            return False
    if (buffer := writable(x)) is None:
        return False
    if inner is not None:
        buffer, key = buffer[key], inner
    if type(value) in WEAK:  # which may be rounded to infinity
        quiet().run(operator.setitem, buffer, key, value)
    else:
        buffer[key] = value
    return True


def put(x: Handle, key: Any, value: Any) -> bool:
    """Hold the lock."""
    try:
        if x._node is None:
            if type(link := x._link) is not Slice or type(key) is not int or not link.is_current():
                return False
            x, key, inner = link.base, link.key, key
            if len(link.shape) > 1:
                return False
        elif x._node.host is None or not x._node.shape:
            return False
        elif type(key) is type(x) and (index := _chooser(x._node, key)) is not None:
            key, inner = index, None
        else:
            key, inner = key if type(key) is int else _basic(key), None
        if isinstance(value, Handle):
            if value._node is None and type(given := value._link) is Slice and given.base is x:
                is_basic = inner is None and type(key) is not np.ndarray
                if is_basic and given.key == key and given.is_current():
                    return True  # ``x[key] += v`` ends by assigning ``x[key]`` to itself
            value = value._node or value._link.read(value)
        return _store(x, key, value, inner)
    except _ERRORS:
        return False
