"""A shape, a dtype and a device as one interned object, by which work on arrays is remembered."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Shape

_MAX_SHAPES = 8192  # for one dtype and device


class Signature:
    """The tables are bounded, so equal signatures are almost always, but not surely, one object."""

    __slots__ = ("device", "dtype", "like", "number", "shape", "signature", "size")

    def __init__(self, shape: Shape, like: _ByShape) -> None:
        self.shape, self.size, self.dtype, self.device = shape, prod(shape), like.dtype, like.device
        #: By shape, those of the same dtype and device.
        self.like = like
        #: That of a single number, which differs from a 0-d array as NumPy's scalars do.
        self.number: Signature = getattr(like, "number", self)
        #: Itself, so that it can stand wherever something that has a signature does.
        self.signature = self

    def peek(self, owner: Any, most: int) -> Any:
        """As the link of an array that the host holds (`_array/handle.py`): a small value."""
        return owner._value if self.size <= most and most else None


class _ByShape(dict[Shape, Signature]):
    def __init__(self, dtype: dt.DType, device: Device) -> None:
        self.dtype, self.device = dtype, device
        self.number = Signature((), self)

    def __missing__(self, shape: Shape) -> Signature:
        if len(self) >= _MAX_SHAPES:
            self.clear()
        found = self[shape] = Signature(shape, self)
        return found


#: By a device's name, a dtype's index, and a shape.
SIGNATURES = {x.name: [_ByShape(dtype, x) for dtype in dt.ALL] for x in (CPU, GPU)}
