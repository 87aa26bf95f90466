"""Functions about dtypes."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from types import GenericAlias
from typing import Any, TypeVar

import numpy as np

from .._array.array import Array, as_array, wrap_like
from .._array.handle import load
from .._array.operands import WEAK
from .._array.output import check_cast
from .._base import dtypes as dt
from .._base.devices import DeviceLike, as_device
from .._base.dtypes import DType, Scalar
from .._graph.arithmetic import promote_all
from .._graph.convert import cast, transfer
from .orders import in_order

F = TypeVar("F", bound=Callable[..., Any])


class _Generic(staticmethod):  # type: ignore[type-arg]
    """A function that stands for a class of NumPy's, and so takes a subscript in annotations."""

    def __getitem__(self, item: Any) -> GenericAlias:
        return GenericAlias(self, item)  # type: ignore[arg-type]

    def __reduce__(self) -> str:
        return self.__name__


def _generic(function: F) -> F:
    return _Generic(function)  # type: ignore[return-value]


@dataclass(frozen=True)
class FloatInfo:
    """The limits of a floating-point dtype; for a complex one, of each part."""

    bits: int
    eps: float
    max: float
    min: float
    smallest_normal: float
    dtype: DType

    def __repr__(self) -> str:
        ends = [str(self.dtype._numpy.type(x)) for x in (self.resolution, self.min, self.max)]
        return "finfo(resolution={}, min={}, max={}, dtype={})".format(*ends, self.dtype)

    @property
    def tiny(self) -> float:
        """NumPy's older name for `smallest_normal`."""
        return self.smallest_normal

    @property
    def epsneg(self) -> float:
        """The gap between 1 and the number below it."""
        return self.eps / 2

    @property
    def smallest_subnormal(self) -> float:
        """The least positive number."""
        return type(self.eps)(float(self.smallest_normal) * float(self.eps))

    @property
    def precision(self) -> int:
        """How many decimal digits are always kept."""
        return int(-math.log10(self.eps))

    @property
    def resolution(self) -> float:
        """``10**-precision``."""
        return type(self.eps)(10.0**-self.precision)

    @property
    def nmant(self) -> int:
        """The bits of the fraction."""
        return -int(math.log2(self.eps))

    @property
    def nexp(self) -> int:
        """The bits of the exponent."""
        return self.bits - self.nmant - 1

    iexp = nexp

    @property
    def machep(self) -> int:
        """The power of two that is `eps`."""
        return -self.nmant

    @property
    def negep(self) -> int:
        """The power of two that is `epsneg`."""
        return -self.nmant - 1

    @property
    def maxexp(self) -> int:
        """The least power of two that overflows."""
        return 2 ** (self.nexp - 1)

    @property
    def minexp(self) -> int:
        """The power of two that is `smallest_normal`."""
        return 2 - self.maxexp


@dataclass(frozen=True)
class IntegerInfo:
    """The limits of an integer dtype."""

    bits: int
    max: int
    min: int
    dtype: DType

    def __repr__(self) -> str:
        return f"iinfo(min={self.min}, max={self.max}, dtype={self.dtype})"


def _dtype_of(name: str, obj: Any) -> DType:
    if type(obj) is DType:
        return obj
    if type(obj) is Array:
        return (obj._node or obj._link).dtype
    spelling = obj if isinstance(obj, type) else getattr(obj, "dtype", obj)
    return dt.as_dtype(name, dt.native(spelling))


def _dtype_of_value(name: str, obj: Any) -> DType:
    return dt.SCALAR_DEFAULTS.get(type(obj)) or _dtype_of(name, obj)


def astype(
    x: Array,
    dtype: DType,
    /,
    *,
    copy: bool = True,
    device: DeviceLike | None = None,
    order: str = "K",
    casting: str = "unsafe",
    subok: bool = True,
) -> Array:
    """`x` converted to `dtype`. With ``copy=False``, `x` itself if nothing would change.

    The last three arguments are those of NumPy's method, which xarray passes on.
    """
    x, dtype = as_array("astype", x), dt.as_dtype("astype", float if dtype is None else dtype)
    spec = x._node or x._link
    if order != "K" or casting != "unsafe":
        check_cast("astype", spec.dtype, dtype, casting)
        return in_order("astype", astype(x, dtype, copy=copy, device=device), order)
    target = spec.device if device is None else as_device("astype", device)
    if not copy and dtype is spec.dtype and target is spec.device:
        return x
    return wrap_like(x, transfer(cast(load(x), dtype), target))


def can_cast(from_: DType | Array, /, to: DType, casting: str = "safe") -> bool:
    """Whether promotion would turn the first dtype into the second, or NumPy's rule allows it."""
    source, to = _dtype_of("can_cast", from_), dt.as_dtype("can_cast", dt.native(to))
    if casting == "safe":
        return dt.promote(source, to) is to
    if casting in ("no", "equiv"):
        return source is to
    return np.can_cast(source._numpy, to._numpy, casting)  # type: ignore[arg-type]


@cache
def _float_info(name: str) -> FloatInfo:
    if name == "bfloat16":
        largest = (2 - 2.0**-7) * 2.0**127
        return FloatInfo(16, 2.0**-7, largest, -largest, 2.0**-126, dt.bfloat16)
    info = np.finfo(name)
    # The standard wants floats. NumPy's double is one, and promotes a narrower array.
    kind: Any = np.float64 if name == "float64" else float
    eps, largest, least = map(kind, (info.eps, info.max, info.smallest_normal))
    return FloatInfo(info.bits, eps, largest, -largest, least, dt.BY_NAME[name])


@_generic
def finfo(type: DType | Array, /) -> FloatInfo:
    """The limits of a floating-point dtype: `bits`, `eps`, `max`, `min` and `smallest_normal`."""
    dtype = _dtype_of_value("finfo", type)
    if dtype.kind not in "fc":
        raise ValueError(f"finfo: data type {dtype} is not compatible with finfo: not inexact")
    return _float_info(dt.real_of(dtype).name)


@cache
def _integer_info(dtype: DType) -> IntegerInfo:
    low, high = dt.integer_range(dtype)
    return IntegerInfo(8 * dtype.itemsize, high, low, dtype)


@_generic
def iinfo(type: DType | Array, /) -> IntegerInfo:
    """The limits of an integer dtype: `bits`, `max` and `min`."""
    dtype = _dtype_of_value("iinfo", type)
    if dtype.kind not in "iu":
        raise ValueError(f"iinfo: Invalid integer data type {dtype}")
    return _integer_info(dtype)


def isdtype(dtype: DType, kind: DType | str | tuple[DType | str, ...]) -> bool:
    """Whether a dtype matches another, a kind such as "real floating", or any of a tuple."""
    if type(dtype) is not DType:
        dtype = dt.as_dtype("isdtype", dt.native(dtype))
    if isinstance(kind, tuple):
        return any([isdtype(dtype, one) for one in kind])
    if not isinstance(kind, str):
        return dtype is dt.as_dtype("isdtype", kind)
    if kind not in dt.KINDS:
        raise ValueError(f"isdtype: unknown kind {kind!r}; the kinds are {', '.join(dt.KINDS)}")
    return dtype.kind in dt.KINDS[kind]


def result_type(*arrays_and_dtypes: Array | DType | Scalar) -> DType:
    """The dtype that arithmetic on these arrays, dtypes and Python scalars would give."""
    if not arrays_and_dtypes:
        raise ValueError("result_type: at least one array or dtype is required")
    dtypes, scalars = [], []
    for item in arrays_and_dtypes:
        if type(item) in WEAK:
            scalars.append(type(item))
        else:
            dtypes.append(_dtype_of("result_type", item))
    return promote_all(dtypes, scalars)
