"""The members of NumPy's arrays that describe memory.

They tell how an array shows the elements of its base, which counts as row-major. That is also the
layout of ``np.asarray(x)`` wherever it shares memory. Asking for it evaluates nothing.
"""

from __future__ import annotations

import weakref
from dataclasses import dataclass, field
from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base.shapes import as_shape
from .._graph import movement
from .._graph.convert import full
from .._ir.locking import lock
from .._runtime import deferred
from . import interop
from .flat import Flat
from .handle import Handle, Loan, View, as_view, is_number, load, pin, shared_buffer, storage

_FLAG_LETTERS = {
    "A": "aligned",
    "B": "behaved",
    "C": "c_contiguous",
    "CA": "carray",
    "F": "f_contiguous",
    "FA": "farray",
    "O": "owndata",
    "W": "writeable",
    "X": "writebackifcopy",
}


@dataclass
class Flags:
    """``x.flags``: also read as ``flags["C_CONTIGUOUS"]`` or ``flags["C"]``."""

    c_contiguous: bool
    f_contiguous: bool
    owndata: bool
    writeable: bool
    aligned: bool = True
    writebackifcopy: bool = False
    _array: Any = field(default=None, repr=False, compare=False)

    def __setattr__(self, name: str, value: Any) -> None:
        if self._array is not None:
            if name != "writeable":
                raise AttributeError(f"flags: {name} cannot be set")
            self._array.setflags(write=value)
        super().__setattr__(name, value)

    def __delattr__(self, name: str) -> None:
        raise AttributeError(f"flags: {name} cannot be deleted")

    @property
    def contiguous(self) -> bool:
        return self.c_contiguous

    @property
    def fortran(self) -> bool:
        return self.f_contiguous

    @property
    def behaved(self) -> bool:
        return self.writeable

    @property
    def carray(self) -> bool:
        return self.writeable and self.c_contiguous

    @property
    def farray(self) -> bool:
        return self.writeable and self.fnc

    @property
    def forc(self) -> bool:
        return self.c_contiguous or self.f_contiguous

    @property
    def fnc(self) -> bool:
        return self.f_contiguous and not self.c_contiguous

    def __getitem__(self, key: str) -> bool:
        name = _FLAG_LETTERS.get(key, key.lower())
        if not key.isupper() or not hasattr(self, name):
            raise KeyError(f"flags: Unknown flag {key!r}")
        return getattr(self, name)

    def __setitem__(self, key: str, value: bool) -> None:
        if key not in ("W", "WRITEABLE"):
            self[key]  # for its error
            raise KeyError(f"flags: {key!r} cannot be set")
        self.writeable = value


def _is_packed(axes: list[tuple[int, int]], step: int) -> bool:
    for length, stride in axes:
        if length != 1 and stride != step:
            return False
        step *= length
    return True


def _window(x: Handle) -> View:
    return x._link if x._node is None and isinstance(x._link, View) else as_view(x, True)


class Memory(Handle):
    __slots__ = ()

    @property
    def strides(self) -> tuple[int, ...]:
        """The bytes from one element to the next along each axis, in a row-major base."""
        view = _window(self)
        return tuple([stride * view.carrier.itemsize for stride in view.strides])

    @property
    def base(self) -> Any:
        """The array that this one is a view of, or None."""
        base = _window(self).base
        return None if base is self else base

    @property
    def flags(self: Any) -> Flags:
        """Whether the array is contiguous, owns its elements, and can be written to."""
        axes = list(zip(self.shape, self.strides, strict=True))
        rows, columns = (not self.size or _is_packed(a, self.itemsize) for a in (axes[::-1], axes))
        held = storage(self)
        locked = isinstance(held, Loan) and not held.buffer.flags.writeable
        locked |= not _window(self).is_writable
        return Flags(rows, columns, self.base is None, not locked, _array=self)

    def setflags(self, write: bool | None = None) -> None:
        """Make an array read-only, or writable again. From then on it is on loan to NumPy."""
        if write is None or bool(write) == self.flags.writeable:
            return
        spec = self._node or self._link
        if spec.dtype is dt.bfloat16:
            raise ValueError("setflags: cannot set the flag WRITEABLE of bfloat16")
        if is_number(self):
            return
        dtype, device = spec.dtype, spec.device
        del spec  # or the node would look shared, and be copied
        with lock:
            buffer = interop.to_numpy("setflags", self, None, False).view()
            if buffer.flags.c_contiguous:
                buffer.flags.writeable = bool(write)
                link: Any = Loan(buffer, dtype, device, buffer)
            else:  # a view gets a base of its own, over the same memory, which holds the flag
                buffer.flags.writeable = True
                link = interop.share("setflags", buffer, type(self))._link
                memory = link.base._link
                link.base._link = Loan(memory.buffer, memory.dtype, device, memory.buffer)
                link = View(link.base, link.layout, link.carrier, device)
                link.base.setflags(write)
            self._node, self._value, self._link = None, None, link

    def getfield(self: Any, dtype: dt.DTypeLike, offset: int = 0) -> Any:
        """A view of some bytes of each element, from `offset` on, as another dtype."""
        dtype = dt.as_dtype("getfield", dtype)
        if not 0 <= offset <= self.itemsize - dtype.itemsize or offset % dtype.itemsize:
            raise ValueError(f"getfield: {self.dtype} holds no aligned {dtype} at offset {offset}")
        return self[..., None].view(dtype)[..., offset // dtype.itemsize]

    @property
    def data(self) -> memoryview:
        """The buffer of ``np.asarray(x)``."""
        return interop.to_numpy("data", self).data

    @property
    def ctypes(self) -> Any:
        """NumPy's ``ctypes`` object for the array's memory, which stays on loan from then on."""
        shared = interop.to_numpy("ctypes", self, None, False)
        pin(self)
        return shared.ctypes

    @property
    def flat(self: Any) -> Flat:
        """The elements in row-major order, to iterate over, subscript and assign to."""
        return Flat(self)

    @flat.setter
    def flat(self: Any, value: Any) -> None:
        Flat(self)[:] = value

    def _reshape_in_place(self: Any, shape: Any) -> None:
        with lock:
            if is_number(self):
                self._node, self._value = load(self), None
            self._mutable = True
            shape = self.reshape(shape, copy=False).shape
            if self._node is None and isinstance(view := self._link, View):
                self._link = view = view.moved(view.layout)  # whose position is known
                self._link = view.moved(self.reshape(shape)._link.layout)
            elif shared_buffer(self) is not None:
                self._link = self._link.reshaped(shape)
            else:
                self._node = movement.reshape(self._own_node("shape"), shape)

    def _own_node(self, name: str) -> Any:
        node = load(self)  # which also ends a loan that NumPy no longer holds
        if self._node is None and not is_number(self):
            raise ValueError(f"{name}: this array does not own its data, or shares it with NumPy")
        return node

    def resize(self: Any, *shape: Any, refcheck: bool = True) -> None:
        """Change the shape in place, dropping the last elements or adding zeros."""
        if not shape or shape[0] is None:
            return None
        target = as_shape("resize", shape[0] if len(shape) == 1 else shape)
        size = prod(target)
        if size == self.size:
            return self._reshape_in_place(target)
        with lock:
            node = movement.flatten(self._own_node("resize"))
            deferred.finish()  # which refers to arrays weakly too
            if weakref.getweakrefcount(self):
                raise ValueError("resize: cannot resize an array that has views; use xp.resize")
            zeros = full("resize", (max(size - node.size, 0),), 0, node.dtype, node.device)
            kept = movement.narrow(movement.concat([node, zeros], 0), 0, 0, size)
            self._node, self._value, self._mutable = movement.reshape(kept, target), None, True

    def byteswap(self: Any, inplace: bool = False) -> Any:
        """The elements with the bytes of each number reversed."""
        width = dt.real_of(self.dtype).itemsize
        backwards = self.flatten().view(dt.uint8).reshape(-1, width)[:, ::-1]
        result = backwards.flatten().view(self.dtype).reshape(self.shape)
        if inplace:
            self[...] = result
        return self if inplace else result.copy()
