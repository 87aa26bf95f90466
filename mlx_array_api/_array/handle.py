"""Mutable handles on immutable nodes: plain arrays, views, and memory shared with NumPy."""

from __future__ import annotations

import weakref
from collections.abc import Callable
from math import prod
from operator import attrgetter
from typing import Any

import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.config import current
from .._base.devices import CPU, Device
from .._base.layouts import Layout, contiguous
from .._base.shapes import Shape, broadcasts_to
from .._graph import movement
from .._graph.arithmetic import binary, unary
from .._graph.convert import bitcast, cast, transfer
from .._graph.ranges import check_before_writing, unchecked
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import HOST_DATA, LENT, WRITTEN, Node, computed, held, leaf
from .._ir.ownership import claimed, holds_alone, may_overwrite, owns_buffer
from .._ir.signature import SIGNATURES, Signature
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .._primitives.movement import FULL, UPDATE, quickest_way_to, strided
from .._runtime import deferred
from .._runtime.evaluate import detach_small_views, evaluate, exclusively, read
from .._runtime.record import frozen, make
from .._runtime.routing import PARTIAL
from .._runtime.tracing import refuse_traced

#: A write to a pending array waits, until it lies this deep. Then a loop of them can go on at once.
_DEEPEST_WRITE = 32


class Handle:
    """The storage of an array: a node of its own or, while `_node` is None, a link.

    Nodes and links have a `signature`; and `peek`, which gives a small value as NumPy holds it.
    That must not be kept, or the base would look shared.

    The link of a number, or of a small result that the host holds, is just its signature. Such an
    array is one object, and gets a node only once it is viewed, written or recorded.
    """

    __slots__ = ("__weakref__", "_link", "_mutable", "_node", "_value")
    _node: Node | None
    _link: View | Loan | Signature
    #: True of a 0-d array that is no number (`numbers.py`). It may be left unset, which is false.
    _mutable: bool
    #: NumPy's scalar or array while the link is a `Signature`, and otherwise None.
    _value: Value


def is_number(x: Handle) -> bool:
    """Whether the array stands for one of NumPy's scalars."""
    if x._node is None:
        return x._value is not None and not x._link.shape
    return not x._node.shape and not getattr(x, "_mutable", False)


def node_of_own(x: Handle) -> Node | None:
    """The node of a plain array. A view, a loan and a number on the host have none."""
    if x._node is None and isinstance(x._link, Signature) and x._link.shape:
        load(x)
    return x._node


def boxed(x: Handle) -> Handle:
    """A 0-d array with the value of a number, to view or to lend in its place."""
    array = object.__new__(type(x))
    array._node, array._value, array._mutable = load(x), None, True
    return array


def load(x: Handle) -> Node:
    """The array's present value."""
    if (node := x._node) is not None:
        return node
    if type(link := x._link) is not Signature:
        return link.read(x)  # type: ignore[union-attr]
    if not link.shape:
        return held(x._value, link.like[()])
    with lock:
        if x._value is not None:
            node = computed(x._value, link)
            node.route = HOST_DATA if link.dtype is dt.bfloat16 else WRITTEN
            x._node, x._value = node, None
            return node
    return load(x)


def store(x: Handle, value: Node) -> None:
    """Overwrite all of an array. `value` has its dtype, and broadcasts to its shape."""
    with lock:
        if unchecked:
            check_before_writing(value)
        old = x._node or node_of_own(x)
        if old is None and isinstance(x._link, Signature):  # a number
            x._node, x._value = _replacement(value, x._link), None
        elif old is None:
            x._link.write(x, value)  # type: ignore[union-attr]
        elif value.shape == old.shape and value.device is old.device and value.route is not LENT:
            x._node = value
        else:
            x._node = _replacement(value, old)


def _replacement(value: Node, old: Node | View | Signature) -> Node:
    return movement.broadcast_to(transfer(frozen(value), old.device), old.shape)


def writable(x: Handle, most: int) -> Value | None:
    """The host's buffer of a plain array, if a small write may go straight there. Hold the lock.

    A shared buffer of up to `most` elements is first copied.
    """
    if x._node is None or x._node.host is None or not most:
        return None
    if (buffer := claimed(x)) is not None:
        return buffer
    if not (is_own := may_overwrite(x)) and deferred.waiting:
        deferred.finish()
        is_own = may_overwrite(x)
    node = x._node
    if not node.shape or node.dtype is dt.bfloat16 or not (is_own or node.size <= most):
        return None
    new = held(node.host, node.signature) if is_own else computed(node.host.copy(), node.signature)
    new.route = WRITTEN
    x._node = new
    return new.host


def update(x: Handle, value: Node, layout: Layout) -> None:
    """Overwrite a part of a plain array. Hold the lock."""
    if unchecked:
        check_before_writing(value)
    most = current().at_once
    is_small = value.host is not None and PARTIAL * prod(layout[0]) <= most
    if is_small and (buffer := writable(x, most)) is not None and buffer.flags.c_contiguous:
        strided(buffer, layout)[...] = value.host
        if counters.active:
            counters.ran_at_once(UPDATE.name, x._node.device)  # type: ignore[union-attr]
    elif old := x._node:
        x._node = make(UPDATE, (old, value), (layout,), old.shape, old.size, old.dtype, old.device)


def finish_write(x: Handle) -> None:
    """Do a write that was just recorded, unless it may yet be fused with other writes.

    Then the next statement of a loop reads a stored array, and so is the same program each time.
    """
    node = x._node or (x._link.base._node if isinstance(x._link, View) else None)
    if not (node and node.inputs and node.op.write and node.settings.at_once) or node.fuser:
        return
    old = node.inputs[0]
    is_stored = old.inputs is None or (old.op is FULL and node.device is CPU)  # or must be anyway
    del old  # or it would look shared
    if is_stored or not node.is_bulky or node.depth > _DEEPEST_WRITE:
        try:
            evaluate(node, wait=False)
        except (IndexError, ValueError):  # whoever reads the array is told
            return


class View:
    """A window on another array, whose writes both share.

    `layout` addresses the base's bytes taken as `carrier`; `part` then picks the real or the
    imaginary part.
    """

    __slots__ = (
        "base", "carrier", "is_writable", "layout", "part", "shown", "signature", "tie", "way"
    )  # fmt: skip
    shape: Any = property(attrgetter("signature.shape"))
    size: Any = property(attrgetter("signature.size"))
    dtype: Any = property(attrgetter("signature.dtype"))
    device: Any = property(attrgetter("signature.device"))
    #: Whether it is known by now which elements it shows.
    is_strided = True

    def __init__(
        self,
        base: Handle,
        layout: Layout,
        carrier: dt.DType,
        device: Device,
        part: ew.Elementwise | None = None,
        is_writable: bool = True,
    ) -> None:
        self.base = base
        #: By these an array can tell that it has views.
        self.tie = weakref.ref(base)
        self.layout = layout
        self.carrier = carrier
        dtype = carrier if part is None else dt.real_of(carrier)
        self.signature: Signature = SIGNATURES[device.name][dtype._index][layout[0]]
        self.part = part
        self.is_writable = is_writable
        #: The node of its last read, which reads share while it is pending.
        self.shown: weakref.ref[Node] | None = None
        self.way: Callable[[Value], Value] | None = None

    @property
    def strides(self) -> tuple[int, ...]:
        return self.layout[1]

    def moved(self, layout: Layout) -> View:
        return View(self.base, layout, self.carrier, self.device, self.part, self.is_writable)

    def _carried(self) -> Node:
        node = load(self.base)
        if node.dtype is self.carrier:
            return node
        return bitcast(movement.flatten(node), self.carrier)

    def on_host(self) -> Value | None:
        """The base's value, if the host holds one that `show` applies to."""
        node = self.base._node
        if node is None or node.host is None or node.dtype is not self.carrier or not node.shape:
            return None
        is_plain = self.is_strided and self.signature.shape and self.signature.size
        return node.host if is_plain and node.host.flags.c_contiguous else None

    def show(self, whole: Value) -> Value:
        self.way = way = self.way or quickest_way_to(self.layout, whole.size)
        window = way(whole)
        return window if self.part is None else self.part.host(window)

    def peek(self, owner: Handle, most: int) -> Value | None:
        if not most or self.signature.size > most:
            return None
        return _snapshot(self.lent()) if (whole := self.on_host()) is None else self.show(whole)

    def lent(self, owner: Handle | None = None) -> Value | None:
        """NumPy's view of these elements, if they are on loan."""
        buffer = shared_buffer(self.base) if self.is_strided else None
        return None if buffer is None else self.window(buffer)

    def read(self, owner: Handle | None = None) -> Node:
        node = self.base._node
        if node is None or node.dtype is not self.carrier:
            if (window := self.lent()) is not None:
                return leaf(window, self.dtype, self.device, LENT)
            node = self._carried()
        result = self.of(node, self.layout)
        return result if self.part is None else unary(self.part, result)

    def of(self, base: Node, layout: Layout) -> Node:
        if self.shown and (last := self.shown()) and (inputs := last.inputs) and inputs[0] is base:
            return last
        result = movement.view(base, layout)
        if (inputs := result.inputs) and inputs[0] is base:
            self.shown = weakref.ref(result)
        return result

    def window(self, buffer: Value) -> Value:
        """This view of a C-contiguous NumPy array that holds the base."""
        if 0 in self.shape:
            return np.empty(self.shape, self.dtype._numpy)
        if buffer.dtype != self.carrier._numpy:
            buffer = buffer.reshape(-1).view(self.carrier._numpy)
        window = strided(buffer, self.layout)
        return window if self.part is None else self.part.host(window)

    def write(self, owner: Handle | None, value: Node) -> None:
        if not self.is_writable:
            raise ValueError(
                "setitem: assignment destination is read-only, since it is a diagonal, a window or "
                "a broadcast. Write to a copy, or use fill_diagonal"
            )
        if 0 in self.shape:
            return
        whole = self.base._node
        if whole is None:
            if (window := self.lent()) is not None:
                _overwrite(window, value)
                return
        elif whole.dtype is self.carrier and self.part is None and self.shape != whole.shape:
            if value.size == whole.size and self.layout == contiguous(self.shape):
                store(self.base, movement.reshape(value, whole.shape))
            else:
                del whole  # or it would look shared
                update(self.base, value, self.layout)
            return
        whole = self._carried()
        if self.part is not None:
            old = movement.view(whole, self.layout)
            if self.part is ew.REAL:
                value = binary(ew.COMPLEX, value, unary(ew.IMAG, old))
            else:
                value = binary(ew.COMPLEX, unary(ew.REAL, old), value)
        if self.shape == whole.shape and self.layout == contiguous(whole.shape):
            whole = _replacement(value, whole)
        else:
            whole = make(
                UPDATE,
                (whole, value),
                (self.layout,),
                whole.shape,
                whole.size,
                whole.dtype,
                whole.device,
            )
        base = self.base._node or self.base._link
        if base.dtype is not self.carrier:
            whole = movement.reshape(bitcast(whole, base.dtype), base.shape)
        store(self.base, whole)


class Loan:
    """A C-contiguous buffer that NumPy can write to, until the last array over it is gone."""

    __slots__ = ("buffer", "device", "dtype", "pinned", "shape", "signature", "token")

    def __init__(self, buffer: Value, dtype: dt.DType, device: Device, token: Value) -> None:
        self.buffer = buffer
        self.shape: Shape = buffer.shape
        self.dtype = dtype
        self.device = device
        self.signature = SIGNATURES[device.name][dtype._index][buffer.shape]
        self.token = weakref.ref(token)
        self.pinned: Value = None

    def reshaped(self, shape: Shape) -> Loan:
        loan = Loan(self.buffer.reshape(shape), self.dtype, self.device, self.buffer)
        loan.token, loan.pinned = self.token, self.pinned
        return loan

    def expire(self, owner: Handle) -> None:
        """Give the owner its buffer back if NumPy no longer holds it."""
        if self.token() is None:
            with lock:
                if owner._node is None and owner._link is self:
                    owner._node = leaf(self.buffer, self.dtype, self.device, HOST_DATA)
                    self.buffer = None

    def lent(self, owner: Handle) -> Value | None:
        return shared_buffer(owner)

    def peek(self, owner: Handle, most: int) -> Value | None:
        return _snapshot(self.lent(owner)) if self.signature.size <= most else None

    def read(self, owner: Handle) -> Node:
        buffer = shared_buffer(owner)
        return load(owner) if buffer is None else leaf(buffer, self.dtype, self.device, LENT)

    def write(self, owner: Handle, value: Node) -> None:
        buffer = shared_buffer(owner)
        if buffer is None:
            store(owner, value)
        else:
            _overwrite(buffer, value)


def _snapshot(lent: Value | None) -> Value | None:
    """A copy of lent memory, if that costs little. Work on it may wait, whatever NumPy writes."""
    is_small = lent is not None and lent.ndim and 0 < PARTIAL * lent.size <= current().at_once
    return lent.copy(order="K") if is_small else None  # type: ignore[union-attr]


def _overwrite(buffer: Value, value: Node) -> None:
    refuse_traced("setitem", value)
    buffer[...] = read(value)


def shared_buffer(x: Handle) -> Value | None:
    """The array's buffer, if it shares one with NumPy."""
    if x._node is not None or not isinstance(link := x._link, Loan):
        return None
    link.expire(x)
    return link.buffer


def as_view(x: Handle, to_assign: bool = False) -> View:
    """The view that a view of `x` starts from. Only an assignment into a number reaches it."""
    spec = x._node or node_of_own(x) or x._link
    if isinstance(spec, View) and spec.is_strided:
        return spec
    if not spec.shape and not to_assign and is_number(x):
        x = boxed(x)
    return View(x, contiguous(spec.shape), spec.dtype, spec.device)


def storage(x: Handle) -> Node | Loan | Signature:
    """What holds the memory of `x`, beneath any views."""
    spec = x._node or x._link
    while isinstance(spec, View):
        spec = spec.base._node or spec.base._link
    return spec


def borrow(x: Handle, buffer: Value, dtype: dt.DType) -> None:
    """Make a new handle share a C-contiguous NumPy array for good."""
    x._node, x._value, x._link = None, None, Loan(buffer, dtype, CPU, buffer)


def can_lend(x: Handle, copy: bool | None) -> bool:
    """Whether NumPy can get the array's own memory, so that its writes reach the array."""
    spec = x._node or x._link
    while isinstance(spec, View) and spec.carrier is not dt.bfloat16:
        spec = spec.base._node or spec.base._link
    return spec.dtype is not dt.bfloat16 and not copy


def _lend_whole(x: Handle) -> Any:
    with lock:
        if (buffer := shared_buffer(x)) is not None:
            assert isinstance(x._link, Loan)
            if (token := x._link.token()) is not None:
                return token
            x._link.expire(x)
        read(load(x))
        assert x._node is not None
        if hasattr(x._node, "small_views"):
            exclusively(detach_small_views, x._node)
        # A copy, a pending result or MLX may share the buffer, and must not see NumPy's writes.
        private = holds_alone(x, "_node") and owns_buffer(x._node)
        buffer = read(x._node)
        if not (private and buffer.flags.c_contiguous):
            counters.copied(buffer.nbytes)
            buffer = parallel.copy(buffer)
        # Views of an array over a memoryview refer to that array, so it lives as long as any do.
        token = np.asarray(buffer.data)
        x._link = Loan(buffer, x._node.dtype, x._node.device, token)
        x._node = None
        return token


def lend(x: Handle) -> Value:
    """A NumPy array over the memory of `x`, for which `can_lend` holds."""
    if x._value is not None and not x._link.shape:  # a number lends a copy
        return np.array(x._value)
    # No caller may keep the node in a local, or it would look shared and be copied.
    if x._node is not None or not isinstance(view := x._link, View):
        return _lend_whole(boxed(x) if is_number(x) else x).reshape((x._node or x._link).shape)
    base = lend(view.base)
    window = view.window(base if base.flags.c_contiguous else np.ascontiguousarray(base))
    if not (view.is_writable and base.flags.writeable and base.flags.c_contiguous):
        window.flags.writeable = False
    return window


def pin(x: Handle) -> None:
    """Let the loan of `x` last as long as its memory, since a bare address cannot keep it alive."""
    owner = x._link.base if x._node is None and isinstance(x._link, View) else x
    if owner._node is None and isinstance(loan := owner._link, Loan):
        loan.pinned = loan.token()


def assignable(name: str, value: Node, dtype: dt.DType, shape: Shape) -> Node:
    """`value` as NumPy would assign it to a region of this dtype and shape."""
    given = value.shape
    if given and given != shape:
        extra = max(len(given) - len(shape), 0)
        if not broadcasts_to(given, (1,) * extra + shape):
            have, want = [str(x).replace(" ", "") for x in (given, shape)]  # as NumPy prints them
            raise ValueError(
                f"{name}: could not broadcast input array from shape {have} into shape {want}"
            )
        value = movement.reshape(value, given[extra:])
    return cast(value, dtype, name)
