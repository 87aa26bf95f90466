"""NumPy's names for dtypes, and its hierarchy of scalar types."""

from __future__ import annotations

from functools import reduce
from types import GenericAlias
from typing import Any

import numpy as np

from .._array.array import Array
from .._array.flat import Flat
from .._base import dtypes as dt

__all__ = [
    "False_",
    "True_",
    "bool_",
    "byte",
    "cdouble",
    "character",
    "common_type",
    "complexfloating",
    "csingle",
    "double",
    "dtype",
    "flatiter",
    "flexible",
    "floating",
    "generic",
    "half",
    "inexact",
    "int_",
    "intc",
    "integer",
    "intp",
    "isscalar",
    "issubdtype",
    "little_endian",
    "long",
    "longlong",
    "min_scalar_type",
    "mintypecode",
    "number",
    "promote_types",
    "sctypeDict",
    "short",
    "signedinteger",
    "single",
    "ubyte",
    "ufunc",
    "uint",
    "uintc",
    "uintp",
    "ulong",
    "ulonglong",
    "unsignedinteger",
    "ushort",
]

bool_ = dt.bool
byte, short, intc = dt.int8, dt.int16, dt.int32
ubyte, ushort, uintc = dt.uint8, dt.uint16, dt.uint32
int_ = intp = long = longlong = dt.int64
uint = uintp = ulong = ulonglong = dt.uint64
half, single, double = dt.float16, dt.float32, dt.float64
csingle, cdouble = dt.complex64, dt.complex128
True_, False_ = np.True_, np.False_
flatiter, little_endian = Flat, np.little_endian
sctypeDict = {
    name: dt.FROM_NUMPY[np.dtype(kind)]
    for name, kind in np.sctypeDict.items()
    if np.dtype(kind) in dt.FROM_NUMPY
}


def _scalar_type(dtype: Any) -> Any:
    """The class that stands for a dtype in NumPy's hierarchy. bfloat16 is just `floating`."""
    if type(dtype) is _Abstract:
        return dtype.__base__
    return dtype.__bases__[0] if type(dtype) is dt.DType else dtype


class _Abstract(type):
    """A class that has the members of its base in NumPy, and our 0-d arrays of those dtypes."""

    def __instancecheck__(cls, value: Any) -> bool:
        return dt.is_scalar(value) and issubdtype(value.dtype, cls)

    def __subclasscheck__(cls, other: Any) -> bool:
        return issubclass(_scalar_type(other), _scalar_type(cls))


def _abstract(base: type, members: str) -> Any:
    namespace = {"__doc__": f"The type of {members}, for `issubdtype` and `isinstance`."}
    return _Abstract(base.__name__, (base,), {**namespace, "__module__": "mlx_array_api"})


generic = _abstract(np.generic, "every scalar")
number = _abstract(np.number, "numbers")
integer = _abstract(np.integer, "integers")
signedinteger = _abstract(np.signedinteger, "signed integers")
unsignedinteger = _abstract(np.unsignedinteger, "unsigned integers")
inexact = _abstract(np.inexact, "real and complex floats")
floating = _abstract(np.floating, "real floats")
complexfloating = _abstract(np.complexfloating, "complex floats")
flexible, character = np.flexible, np.character  # no array here holds strings or records


class _DTypes(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return isinstance(value, dt.DType | np.dtype)

    def __call__(
        cls, dtype: dt.DTypeLike, align: bool = False, copy: bool = False, metadata: Any = None
    ) -> Any:
        if metadata is not None:
            raise TypeError("dtype: only booleans and numbers can be stored, with no metadata")
        if dt.is_swapped(dtype):  # no array has it, but `frombuffer` and `fromfile` read it
            return np.dtype(dtype)
        if dt.is_scalar(dtype):
            dtype = dtype.dtype
        return dt.float64 if dtype is None else dt.as_dtype("dtype", dtype)


class dtype(metaclass=_DTypes):
    """``dtype("f4")`` is the `DType` of any spelling. Every dtype counts as an instance."""

    __class_getitem__: Any = classmethod(GenericAlias)


class _Ufuncs(type):
    def __instancecheck__(cls, value: Any) -> bool:
        return callable(value) and hasattr(value, "nin") and hasattr(value, "nout")


class ufunc(metaclass=_Ufuncs):
    """For `isinstance`: the elementwise functions that take `out` and `where`."""


def issubdtype(arg1: Any, arg2: Any) -> bool:
    """Whether a dtype is another, or belongs to a type such as `floating`."""
    if arg2 is dt.bfloat16:
        return arg1 is arg2
    return np.issubdtype(_scalar_type(arg1), _scalar_type(arg2))


def isscalar(element: Any) -> bool:
    """Whether this is a number, a string, or the 0-d array that stands for NumPy's scalar."""
    return dt.is_scalar(element) if isinstance(element, Array) else np.isscalar(element)


def promote_types(type1: dt.DTypeLike, type2: dt.DTypeLike, /) -> dt.DType:
    """The least dtype that both promote to."""
    return dt.promote(*[dt.as_dtype("promote_types", dt.native(each)) for each in (type1, type2)])


def common_type(*arrays: Any) -> dt.DType:
    """The least floating dtype that holds the arrays' values. Integers count as float64."""
    kinds = [dt.floating(dt.as_dtype("common_type", dt.native(x.dtype))) for x in arrays]
    return reduce(dt.promote, kinds or [dt.float16])


def mintypecode(typechars: Any, typeset: str = "GDFgdf", default: str = "d") -> str:
    """The code of the least dtype in `typeset` that holds those of the codes or arrays given."""
    codes = [x.dtype._numpy.char if isinstance(x, Array) else x for x in typechars]
    return np.mintypecode(codes, typeset, default)


def min_scalar_type(a: Any, /) -> dt.DType:
    """The least dtype of its kind that holds a scalar; the dtype of any other array."""
    if isinstance(a, Array):
        if a.ndim:
            return a.dtype
        a = a.item()
    return dt.as_dtype("min_scalar_type", np.min_scalar_type(a))
