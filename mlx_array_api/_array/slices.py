"""Views that cost little to make, since they keep the subscript that NumPy is to apply."""

from __future__ import annotations

from sys import maxsize
from typing import Any, TypeVar
from weakref import ref

from .._base.config import current
from .._base.devices import CPU
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._ir.node import Node
from .._primitives.base import Value
from .._runtime.record import part_of
from .._runtime.routing import PARTIAL
from . import keys
from .handle import Handle, View, node_of_own
from .host_writes import store_at_once

A = TypeVar("A", bound=Handle)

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
            size, most = self.signature.size, current().direct
            stays = node.device is CPU or node.size <= most or PARTIAL * size <= most
            if stays and most and size and (host := self.on_host()) is not None:
                return part_of(node, self.show(host))
        return self.of(node, self.layout)

    def write(self, owner: Handle | None, value: Node) -> None:
        if self.on_host() is None or not store_at_once(
            self.base, self.outer, self.key, value, None
        ):
            View.write(self, owner, value)


class InnerSlice(Slice):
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
