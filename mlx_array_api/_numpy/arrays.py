"""NumPy's functions that make, copy and ask about an array."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from .._api.creation import asarray
from .._api.elementwise import isfinite
from .._api.manipulation import permute_dims
from .._api.orders import in_order
from .._array.array import Array, as_array, wrap_mutable
from .._array.handle import Loan, View, as_view, lend, load, storage
from .._base.devices import DeviceLike
from .._base.dtypes import DTypeLike
from .._base.errors import reported_as
from .._base.shapes import MAX_RANK, Axes, Shape, as_axes, as_int
from .._primitives.elementwise import IMAG

__all__ = [
    "array",
    "asanyarray",
    "asarray_chkfinite",
    "ascontiguousarray",
    "asfortranarray",
    "copy",
    "cumprod",
    "cumsum",
    "isfortran",
    "iterable",
    "may_share_memory",
    "ndim",
    "ravel",
    "require",
    "shape",
    "shares_memory",
    "size",
    "transpose",
]


def array(
    object: Any,
    dtype: DTypeLike = None,
    *,
    copy: bool | None = True,
    order: str | None = "K",
    subok: bool = False,
    ndmin: int = 0,
    ndmax: int = MAX_RANK,
    device: DeviceLike | None = None,
) -> Array:
    """A new array with from `ndmin` to `ndmax` axes: `asarray`, but a copy by default."""
    try:
        x = asarray(object, dtype, order, device=device, copy=copy)
    except (TypeError, ValueError):
        with reported_as("array"):  # entered only now, since it costs as much as a small call
            raise
    if ndmax != MAX_RANK:
        _check_depth(x, ndmin, as_int("array", "ndmax", ndmax))
    extra = as_int("array", "ndmin", ndmin) - x.ndim if ndmin else 0
    return x.reshape((1,) * extra + x.shape) if extra > 0 else x


def _check_depth(x: Array, ndmin: int, ndmax: int) -> None:
    if not 0 <= ndmax <= MAX_RANK:
        raise ValueError(f"array: ndmax must be in the range [0, {MAX_RANK}], not {ndmax}")
    if ndmin > ndmax:
        raise ValueError(f"array: ndmin must be <= ndmax, got {ndmin} and {ndmax}")
    if x.ndim > ndmax:
        raise ValueError(
            "array: setting an array element with a sequence. The requested array would exceed "
            f"the maximum number of dimension of {ndmax}."
        )


def asanyarray(
    a: Any,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """`asarray`, since there are no subclasses."""
    return asarray(a, dtype, order, device=device, copy=copy)


def asarray_chkfinite(a: Any, dtype: DTypeLike = None, order: str | None = None) -> Array:
    """`asarray`, but a ValueError if there is a NaN or an infinity. Evaluates the array."""
    x = asarray(a, dtype, order)
    if not isfinite(x).all():
        raise ValueError("asarray_chkfinite: array must not contain infs or NaNs")
    return x


def ascontiguousarray(a: Any, dtype: DTypeLike = None) -> Array:
    """An array of at least one axis in row-major order: `a` itself if it is one, else a copy."""
    return array(a, dtype, copy=None, order="C", ndmin=1)


def asfortranarray(a: Any, dtype: DTypeLike = None) -> Array:
    """An array of at least one axis in column-major order: `a` if it is one, else a copy."""
    return array(a, dtype, copy=None, order="F", ndmin=1)


def require(a: Any, dtype: DTypeLike = None, requirements: Any = None) -> Array:
    """An array that has the dtype and the flags, such as "C" or "W": a copy if need be."""
    x = asarray(a, dtype)
    wanted = {flag.upper() for flag in requirements or ()} - {"A", "E", "ENSUREARRAY"}
    if all([x.flags[flag] for flag in wanted]):
        return x
    return x.copy("F" if wanted & {"F", "F_CONTIGUOUS"} else "C")


def isfortran(a: Array) -> bool:
    """Whether the array is in column-major order, and not in row-major order too."""
    return as_array("isfortran", a).flags.fnc


def copy(a: Any, order: str = "K", subok: bool = False) -> Array:
    """An independent array with the same values."""
    result = wrap_mutable(load(as_array("copy", a)))
    return result if order == "K" else in_order("copy", result, order)


def ravel(a: Any, order: str = "C") -> Array:
    """The array as one axis: a view if its elements are adjacent and in order, else a copy."""
    return as_array("ravel", a).ravel(order)


def transpose(a: Any, axes: Any = None) -> Array:
    """A view with the axes in the given order, or reversed."""
    return permute_dims(as_array("transpose", a), axes)


def cumsum(a: Any, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """Running sums along an axis, or over the flattened array."""
    return as_array("cumsum", a).cumsum(axis, dtype, out)


def cumprod(a: Any, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
    """Running products along an axis, or over the flattened array."""
    return as_array("cumprod", a).cumprod(axis, dtype, out)


def shape(a: Any) -> Shape:
    """The length of each axis."""
    if hasattr(a, "shape"):
        return tuple(a.shape)
    if isinstance(a, list | tuple) and len(inner := {shape(item) for item in a}) < 2:
        return (len(a), *(inner.pop() if inner else ()))  # NumPy would evaluate our arrays in it
    return np.shape(a)


def ndim(a: Any) -> int:
    """The number of axes."""
    return len(shape(a))


def size(a: Any, axis: Axes = None) -> int:
    """The number of elements, in all or along the axes."""
    lengths = shape(a)
    return prod([lengths[one] for one in as_axes("size", axis, len(lengths))])


def iterable(y: Any) -> bool:
    """Whether an object can be iterated over."""
    return np.iterable(y)


def _root(x: Array) -> Any:
    while x.base is not None:
        x = x.base
    return x


def _overlap(test: Callable[[Any, Any], bool], a: Any, b: Any) -> bool:
    """NumPy's test, on the memory of arrays that share NumPy's, and else on their layouts."""
    ours = [x for x in (a, b) if isinstance(x, Array)]
    if all([isinstance(storage(x), Loan) for x in ours]):
        return bool(test(*[lend(x) if isinstance(x, Array) else x for x in (a, b)]))
    if len(ours) < 2 or (root := _root(a)) is not _root(b):
        return False
    pages = np.empty(root.nbytes, np.uint8)  # never touched, so it takes no memory
    windows = []
    for x in ours:
        view = x._link if x.base is not None else as_view(x)
        assert isinstance(view, View)
        start = view.layout[2] * view.carrier.itemsize + (view.part is IMAG) * x.itemsize
        windows.append(
            np.ndarray(x.shape, f"V{x.itemsize}", pages, start * bool(x.size), x.strides)
        )
    return bool(test(*windows))


def shares_memory(a: Any, b: Any, /) -> bool:
    """Whether a write to one array would change the other."""
    return _overlap(np.shares_memory, a, b)


def may_share_memory(a: Any, b: Any, /) -> bool:
    """Whether two arrays are views of one base whose bounds overlap."""
    return _overlap(np.may_share_memory, a, b)
