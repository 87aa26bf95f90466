"""Data types and their promotion."""

from __future__ import annotations

import builtins
import sys
from functools import lru_cache
from typing import Any, TypeAlias, Union

import mlx.core as mx
import numpy as np

Scalar: TypeAlias = builtins.bool | int | float | complex
#: One of our dtypes, or anything that NumPy or MLX takes for one.
DTypeLike: TypeAlias = Any

ALL: list[DType] = []
NUMPY_ATTRIBUTES = """
    alignment base byteorder char descr fields flags hasobject isalignedstruct isbuiltin isnative
    metadata names ndim newbyteorder num shape str subdtype
""".split()  # noqa: SIM905


class DType:
    """The type of an array's elements. It equals NumPy's dtype and scalar type of the same name.

    It has that dtype's attributes, and passes ``isinstance(dtype, np.dtype)``. It hashes as the
    scalar type, and like it converts what it is called with: ``float32(1)`` is a single number.
    """

    __module__ = "mlx_array_api"  # pickles name the public path
    __slots__ = (
        "__name__",
        "_bit",
        "_hash",
        "_index",
        "_mlx",
        "_numpy",
        "_per_double",
        "itemsize",
        "kind",
        "name",
    )

    def __init__(self, name: str, mlx: mx.Dtype | None) -> None:
        self.name = self.__name__ = name
        self._mlx: Any = mlx
        # NumPy has no bfloat16. On the host its values are held, exactly, as float32.
        brain = name == "bfloat16"
        self._numpy: np.dtype[Any] = np.dtype("float32" if brain else name)
        self.kind: str = self._numpy.kind
        self.itemsize: int = 2 if brain else self._numpy.itemsize
        #: How many elements NumPy works through in the time of one double.
        self._per_double = max(8 // self.itemsize, 1) if name[-7:] != "float16" else 1
        # As the scalar type, since `type` gives this object, which `np.isdtype` seeks in a set.
        self._hash = hash(name if brain else self._numpy.type)
        # Hot paths index lists with this, which is far cheaper than calling __hash__.
        self._index = len(ALL)
        self._bit = 1 << self._index
        ALL.append(self)

    @property
    def __numpy_dtype__(self) -> np.dtype[Any]:
        """NumPy's dtype of the same name. This is what makes ``np.dtype(xp.float32)`` work."""
        if self is bfloat16:
            raise AttributeError("NumPy has no bfloat16")
        return self._numpy

    # The older spelling is kept from newer NumPy, since it makes a dtype pass for an array.
    if np.lib.NumpyVersion(np.__version__) < "2.4.0":
        dtype = __numpy_dtype__

    @property
    def type(self) -> Any:
        """The scalar type, which is the dtype itself: ``x.dtype.type is float64``."""
        return self

    # With these `issubclass` takes a dtype for a class, as it does NumPy's scalar types.
    @property
    def __bases__(self) -> tuple[builtins.type, ...]:
        return (np.floating if self is bfloat16 else self._numpy.type,)

    def __subclasscheck__(self, other: Any) -> builtins.bool:
        return other is self or (self is not bfloat16 and issubclass(other, self._numpy.type))

    def __mro_entries__(self, bases: Any) -> tuple[builtins.type, ...]:
        return self.__bases__

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # NumPy's dtype cannot be subclassed, and xarray takes nothing else. `isinstance` asks here
        # once the true type has failed.
        return DType if self is bfloat16 else builtins.type(self._numpy)

    def __call__(self, value: Any = 0, /, *imag: float) -> Any:
        if imag:
            value = self._numpy.type(value, *imag)
        if isinstance(value, str | bytes):
            value = self._numpy.type(value)
        array = sys.modules[DType.__module__].asarray(value, self, copy=True)
        return array if array.shape else array[()]

    # NumPy's scalar types are classes, so annotations such as `float32 | None` must evaluate.
    def __or__(self, other: Any) -> Any:
        return Union[self, other]  # noqa: UP007

    def __ror__(self, other: Any) -> Any:
        return Union[other, self]  # noqa: UP007

    def __instancecheck__(self, value: Any) -> builtins.bool:
        return is_scalar(value) and self == value.dtype

    def __eq__(self, other: object) -> builtins.bool:
        return self is (other if type(other) is DType else _lookup(other))

    def __ne__(self, other: object) -> builtins.bool:
        return self is not (other if type(other) is DType else _lookup(other))

    def __hash__(self) -> int:
        return self._hash

    def __repr__(self) -> str:
        return f"mlx_array_api.{self.name}"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> str:
        return self.name


def _from_numpy(name: str) -> property:
    return property(lambda self: getattr(self.__numpy_dtype__, name), doc=f"As NumPy's `{name}`.")


# Not through `__getattr__`, with which Python reads every other attribute more slowly.
for _name in NUMPY_ATTRIBUTES:
    setattr(DType, _name, _from_numpy(_name))


def is_scalar(value: Any) -> builtins.bool:
    """Whether this is one of NumPy's scalars, or the 0-d array that we give in place of one."""
    if type(value).__module__ == DType.__module__ and hasattr(value, "_is_number"):
        return value._is_number()
    return isinstance(value, np.generic)


bool = DType("bool", mx.bool_)
int8 = DType("int8", mx.int8)
int16 = DType("int16", mx.int16)
int32 = DType("int32", mx.int32)
int64 = DType("int64", mx.int64)
uint8 = DType("uint8", mx.uint8)
uint16 = DType("uint16", mx.uint16)
uint32 = DType("uint32", mx.uint32)
uint64 = DType("uint64", mx.uint64)
float32 = DType("float32", mx.float32)
float64 = DType("float64", mx.float64)
complex64 = DType("complex64", mx.complex64)
complex128 = DType("complex128", None)
STANDARD = tuple(ALL)
float16 = DType("float16", mx.float16)
bfloat16 = DType("bfloat16", mx.bfloat16)

BY_NAME = {dtype.name: dtype for dtype in ALL}
FROM_NUMPY = {dtype._numpy: dtype for dtype in ALL if dtype is not bfloat16}
_FROM_MLX = {str(dtype._mlx): dtype for dtype in ALL if dtype._mlx is not None}

KINDS = {
    "bool": "b",
    "signed integer": "i",
    "unsigned integer": "u",
    "integral": "iu",
    "real floating": "f",
    "complex floating": "c",
    "numeric": "iufc",
}
SCALAR_DEFAULTS = {builtins.bool: bool, int: int64, float: float64, complex: complex128}
_SCALAR_TYPES = {given.type: dtype for given, dtype in FROM_NUMPY.items()}
_KIND_ORDER = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}


def _lookup(obj: object) -> DType | None:
    if type(obj) is type and obj in _SCALAR_TYPES:
        return _SCALAR_TYPES[obj]
    if type(obj) is tuple and len(obj) == 2 and type(obj[1]) is tuple and not obj[1]:
        return obj[0] if type(obj[0]) is DType else _lookup(obj[0])  # a subarray of no axes
    if not isinstance(obj, (type, str, np.dtype)):
        return _FROM_MLX.get(str(obj)) if isinstance(obj, mx.Dtype) else None
    if isinstance(obj, str) and obj in BY_NAME:
        return BY_NAME[obj]
    try:
        return FROM_NUMPY.get(np.dtype(obj))
    except (TypeError, ValueError, SyntaxError):
        return None


def is_swapped(obj: Any) -> builtins.bool:
    """Whether this names one of our dtypes in the other byte order."""
    return native(obj) is not obj


def native(obj: Any) -> Any:
    """A spelling of a dtype in the machine's byte order, for where only values matter."""
    if type(obj) is DType or not isinstance(obj, str | np.dtype):
        return obj
    try:
        given = np.dtype(obj)
    except (TypeError, ValueError, SyntaxError):
        return obj
    return obj if given.isnative else FROM_NUMPY.get(given.newbyteorder("="), obj)


def _why_not(obj: Any) -> str:
    try:
        lacking = type(obj) is list or (obj is not None and np.dtype(obj) not in FROM_NUMPY)
    except (TypeError, ValueError, SyntaxError):
        return ""
    only = "; only booleans and numbers can be stored, "
    if is_swapped(obj):
        return only + "in the machine's byte order. To write the other, use x.byteswap()"
    return only + "up to double precision. Keep others in NumPy's arrays" if lacking else ""


def as_dtype(name: str, obj: DTypeLike) -> DType:
    """Our dtype for one of ours, NumPy's, MLX's or Python's."""
    dtype = obj if type(obj) is DType else _lookup(obj)
    if dtype is None:
        raise TypeError(f"{name}: {obj!r} is not a supported dtype{_why_not(obj)}")
    return dtype


def _promote(a: DType, b: DType) -> DType:
    if bfloat16 not in (a, b):
        return FROM_NUMPY[np.promote_types(a._numpy, b._numpy)]
    other = b if a is bfloat16 else a
    if other is bfloat16 or other.itemsize == 1:
        return bfloat16
    return _promote(float32, other)


_PROMOTIONS = [[_promote(a, b) for b in ALL] for a in ALL]


def promote(a: DType, b: DType) -> DType:
    """The standard's promotion table, filled in by NumPy's where the standard is silent."""
    return _PROMOTIONS[a._index][b._index]


def promote_scalar(dtype: DType, scalar_type: type) -> DType:
    """Promotion with a Python scalar, which can raise the kind but never the precision."""
    default = SCALAR_DEFAULTS[scalar_type]
    if _KIND_ORDER[default.kind] <= _KIND_ORDER[dtype.kind]:
        return dtype
    return complex_of(dtype) if dtype.kind == "f" else default


def same_kind(source: DType, target: DType) -> builtins.bool:
    """Whether NumPy would let an in-place operator store `source` values in `target`."""
    return np.can_cast(source._numpy, target._numpy, "same_kind")


@lru_cache(maxsize=256)
def per_double(bits: int) -> int:
    """Of the widest among some dtypes, given a bit for each."""
    return min([dtype._per_double for dtype in ALL if bits & dtype._bit])


def is_half(dtype: DType) -> builtins.bool:
    return dtype is float16 or dtype is bfloat16


#: The bits of the dtypes for which `is_double` holds.
DOUBLE_BITS = float64._bit | complex128._bit


def suits_single(x: float) -> builtins.bool:
    """Whether a number lies well within the range of float32."""
    return not x or 1e-30 < abs(x) < 1e38


def is_double(dtype: DType) -> builtins.bool:
    return dtype is float64 or dtype is complex128


def widened(dtype: DType) -> DType:
    """The dtype in which arithmetic is done: half precision is only for storage."""
    return float32 if dtype is float16 or dtype is bfloat16 else dtype


def floating(dtype: DType) -> DType:
    """The dtype of a mean or a quotient: integers become float64."""
    return dtype if dtype.kind in "fc" else float64


def real_of(dtype: DType) -> DType:
    return float32 if dtype is complex64 else float64 if dtype is complex128 else dtype


def complex_of(dtype: DType) -> DType:
    return promote(floating(dtype), complex64)


def integer_range(dtype: DType) -> tuple[int, int]:
    """The least and greatest value of an integer dtype."""
    half = 1 << 8 * dtype.itemsize - 1
    return (0, 2 * half - 1) if dtype.kind == "u" else (-half, half - 1)
