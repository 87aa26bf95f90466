"""Read and amend DLPack capsules. NumPy makes them, and so also sees to their release."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_int32, c_int64, c_uint8, c_uint16, c_uint64, c_void_p
from typing import Any

from .._base import dtypes as dt

HOST = (1, 0)
_IS_COPIED = 2
_UINT, _BFLOAT, _BOOL = 1, 4, 6
_KINDS = {0: "int", _UINT: "uint", 2: "float", _BFLOAT: "bfloat", 5: "complex"}


class Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device", c_int32 * 2),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )

    def dtype(self) -> dt.DType:
        kind = _KINDS.get(self.code, f"type code {self.code}, width ")
        name = "bool" if self.code == _BOOL else f"{kind}{self.bits}"
        if name not in dt.BY_NAME or self.lanes != 1:
            raise BufferError(f"from_dlpack: {name} is not a supported dtype")
        return dt.BY_NAME[name]

    def mark_as_bfloat16(self) -> None:
        self.code = _BFLOAT

    def mark_as_uint16(self) -> None:
        self.code = _UINT


class _Versioned(ctypes.Structure):
    _fields_ = (("head", c_uint64 * 3), ("flags", c_uint64), ("tensor", Tensor))


_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _versioned(capsule: Any) -> _Versioned | None:
    name = b"dltensor_versioned"
    return _Versioned.from_address(_pointer(capsule, name)) if _name(capsule) == name else None


def tensor_of(capsule: Any) -> Tensor:
    """The description in a capsule that nobody has consumed. It dies with the capsule."""
    managed = _versioned(capsule)
    return managed.tensor if managed else Tensor.from_address(_pointer(capsule, b"dltensor"))


def marked_as_copy(capsule: Any) -> Any:
    if managed := _versioned(capsule):
        managed.flags |= _IS_COPIED
    return capsule


def device_pair(device: Any) -> tuple[int, int]:
    """A type and an index. The standard lets the type be an `Enum` that is no integer."""
    return int(getattr(device[0], "value", device[0])), int(device[1])
