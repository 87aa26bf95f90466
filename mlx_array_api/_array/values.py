"""The members that read an array: as Python's numbers, as bytes and as text.

A 0-d array stands where NumPy has a scalar, so it has the methods of a number.
"""

from __future__ import annotations

import math
import operator
import pickle
from typing import Any

import numpy as np

from .._base import dtypes as dt
from .._base.devices import CPU
from .._base.shapes import is_column_major
from .._graph.convert import bitcast
from .._ir.node import TRACED
from .._primitives.base import Value
from .._runtime.evaluate import read
from .._runtime.tracing import refuse_cut, refuse_traced
from .handle import Handle, load

#: These are several times quicker than `item`.
_PLAIN: dict[type, type] = {np.float64: float, np.int64: int, np.complex128: complex}


def _leaving(name: str, x: Handle) -> Value:
    node = x._node or load(x)
    if node.route is TRACED:
        refuse_cut(name, node)
    return read(node)


def _scalar(name: str, x: Handle, has_derivative: bool = False) -> Any:
    spec, value = x._node or x._link, x._value
    if not spec.shape and (value is not None or (value := spec.peek(x, 1)) is not None):
        return plain(value) if (plain := _PLAIN.get(type(value))) else value.item()
    node = load(x)
    if node.shape:
        raise TypeError(
            f"{name}: only 0-dimensional arrays can be converted to Python scalars, "
            f"not one of shape {node.shape}"
        )
    if has_derivative and node.route is TRACED:
        refuse_cut(name, node)
    return read(node).item()


class Values(Handle):
    __slots__ = ()

    def item(self: Any, *index: Any) -> Any:
        """One element as a Python scalar: the only one, or the one at a flat or full index."""
        if not (index or self.shape):
            return _scalar("item", self, True)
        if index:
            key = index[0] if isinstance(index[0], tuple) and len(index) == 1 else index
            return (self.flat[key[0]] if len(key) == 1 else self[key]).item()
        if self.size != 1:
            raise ValueError(
                f"item: can only convert an array of size 1 to a Python scalar, not {self.shape}"
            )
        return _leaving("item", self).item()

    def tolist(self) -> Any:
        """The values as nested lists of Python scalars."""
        return _leaving("tolist", self).tolist()

    def tobytes(self: Any, order: str = "C") -> bytes:
        """The elements in row-major order, in the array's own dtype and the native byte order."""
        node = load(self.T if is_column_major("tobytes", order) else self)
        refuse_traced("tobytes", node)
        return bytes(
            read(bitcast(node, dt.uint16) if node.dtype is dt.bfloat16 else node).tobytes()
        )

    def __bool__(self) -> bool:
        if (value := self._value) is not None and not self._link.shape:
            return bool(value)
        node = load(self)
        if node.host is not None and not node.shape:
            return bool(node.host)
        if node.size != 1:
            what = "array with more than one element" if node.size else "empty array"
            raise ValueError(
                f"bool: The truth value of an {what} is ambiguous (shape {node.shape}). "
                "Use any() or all()"
            )
        return bool(read(node))

    def __int__(self) -> int:
        return int(_scalar("int", self))

    def __float__(self) -> float:
        return float(_scalar("float", self, True))

    def __complex__(self) -> complex:
        return complex(_scalar("complex", self, True))

    def __index__(self: Any) -> int:
        spec = self._node or self._link
        if spec.dtype.kind not in "iu" or spec.shape:
            raise TypeError(
                "index: only integer scalar arrays can be converted to a scalar index, "
                f"not {self.dtype} of shape {self.shape}"
            )
        return operator.index(_scalar("index", self))

    def __round__(self: Any, ndigits: int | None = None) -> Any:
        return round(_scalar("round", self)) if ndigits is None else self.round(ndigits)

    def __trunc__(self) -> int:
        return int(_scalar("trunc", self))

    def __floor__(self) -> int:
        return math.floor(_scalar("floor", self))

    def __ceil__(self) -> int:
        return math.ceil(_scalar("ceil", self))

    def is_integer(self) -> bool:
        """Whether a 0-d array is a whole number."""
        value = _scalar("is_integer", self)
        return isinstance(value, int) or float.is_integer(value)

    def as_integer_ratio(self) -> tuple[int, int]:
        """A 0-d array as an exact fraction."""
        return _scalar("as_integer_ratio", self, True).as_integer_ratio()

    def bit_count(self) -> int:
        """How many bits are set in the magnitude of a 0-d integer array."""
        return self.__index__().bit_count()

    def hex(self) -> str:
        """A 0-d floating array in hexadecimal, as `float.hex` gives it."""
        return float.hex(_scalar("hex", self, True))

    def tofile(self: Any, file: Any, sep: str = "", format: str = "%s") -> None:
        """Write the elements with no header: as bytes, or as text with `sep` between them."""
        raw = self.view(dt.uint16) if self.dtype is dt.bfloat16 and not sep else self
        refuse_traced("tofile", load(raw))
        read(load(raw)).tofile(file, sep, format)

    def dumps(self) -> bytes:
        """The array's pickle."""
        return pickle.dumps(self)

    def dump(self, file: Any) -> None:
        """Write the array's pickle to a path or an open file."""
        if hasattr(file, "write"):
            file.write(self.dumps())
        else:
            with open(file, "wb") as opened:
                opened.write(self.dumps())

    def __repr__(self) -> str:
        node = load(self)
        if node.route is TRACED:  # it may have no value, and a traceback must be able to show it
            return (
                f"Array(traced by {node.tracer.trace.name}, shape={node.shape}, dtype={node.dtype})"
            )
        text = "A" + repr(read(node))[1:]
        if node.dtype is dt.bfloat16:
            text = text.replace("dtype=float32", "dtype=bfloat16")
        return text if node.device is CPU else f"{text[:-1]}, device={node.device.name!r})"

    def __str__(self) -> str:
        node = load(self)
        return repr(self) if node.route is TRACED else str(read(node))

    def __format__(self, spec: str) -> str:
        return format(read(load(self)), spec) if spec else str(self)
