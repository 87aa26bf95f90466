"""The everyday methods of NumPy's arrays, which SciPy and its users call though the standard
has only functions. Each one calls the function of the array's namespace."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any

from .._base.dtypes import DTypeLike
from .._base.shapes import Axes, is_column_major
from .handle import as_view
from .output import deliver

if TYPE_CHECKING:
    from .array import Array


def _leave_to_numpy() -> None:
    """``np.take(x)`` and its kin try the method first, and convert `x` if that is a TypeError."""
    if sys._getframe(2).f_globals.get("__name__") == "numpy._core.fromnumeric":
        raise TypeError("NumPy's own function gives NumPy's array")


class Methods:
    __slots__ = ()

    def _call(self: Any, name: str, out: Any, *args: Any, **kwargs: Any) -> Array:
        result = getattr(self.__array_namespace__(), name)(self, *args, **kwargs)
        return result if out is None else deliver(name, result, out, "unsafe")

    def astype(
        self: Any,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Array:
        """The array converted to another dtype."""
        if not copy and dtype is self.dtype and order == "K" and casting == "unsafe":
            return self
        return self._call("astype", None, dtype, copy=copy, order=order, casting=casting)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """The array in another shape, given as a tuple or as separate integers."""
        return self._call("reshape", None, shape[0] if len(shape) == 1 else shape, order, copy=copy)

    def ravel(self: Any, order: str = "C") -> Array:
        """The array as one axis: a view if its elements are adjacent and in order, else a copy."""
        flat = (self.T if is_column_major("ravel", order) else self).reshape(-1)
        view = as_view(flat)
        adjacent = view.layout[1] == (1,) and view.part is None
        return flat if adjacent or flat.size < 2 else flat.copy()

    def flatten(self, order: str = "C") -> Array:
        """A copy of the array as one axis."""
        return self.ravel(order).copy()

    def transpose(self: Any, *axes: Any) -> Array:
        """A view with the axes in the given order, or reversed."""
        order = axes[0] if len(axes) == 1 else axes or None
        return self.T if order is None else self._call("permute_dims", None, order)

    def swapaxes(self, axis1: int, axis2: int) -> Array:
        """A view with two axes exchanged."""
        return self._call("swapaxes", None, axis1, axis2)

    def squeeze(self: Any, axis: Axes = None) -> Array:
        """A view without the given axes of length one, or without all of them."""
        if axis is None:
            axis = tuple(a for a, length in enumerate(self.shape) if length == 1)
        return self._call("squeeze", None, axis)

    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """The sum over the axes."""
        return self._call("sum", out, axis, dtype, None, keepdims, initial, where)

    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """The product over the axes."""
        return self._call("prod", out, axis, dtype, None, keepdims, initial, where)

    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Array:
        """The mean over the axes."""
        return self._call("mean", out, axis, dtype, None, keepdims, where=where)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
    ) -> Array:
        """The variance over the axes, with `ddof` degrees of freedom taken off."""
        return self._call("var", out, axis, dtype, None, ddof, keepdims, where=where, mean=mean)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
        *,
        where: Any = True,
        mean: Any = None,
    ) -> Array:
        """The standard deviation over the axes, with `ddof` degrees of freedom taken off."""
        return self._call("std", out, axis, dtype, None, ddof, keepdims, where=where, mean=mean)

    def max(
        self,
        axis: Axes = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """The greatest element over the axes."""
        return self._call("max", out, axis, None, keepdims, initial, where)

    def min(
        self,
        axis: Axes = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Array:
        """The least element over the axes."""
        return self._call("min", out, axis, None, keepdims, initial, where)

    def all(
        self, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Array:
        """Whether every element over the axes is true."""
        return self._call("all", out, axis, None, keepdims, where=where)

    def any(
        self, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Array:
        """Whether some element over the axes is true."""
        return self._call("any", out, axis, None, keepdims, where=where)

    def argmax(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
        """The position of the first greatest element."""
        return self._call("argmax", out, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Array:
        """The position of the first least element."""
        return self._call("argmin", out, axis=axis, keepdims=keepdims)

    def _or_flat(self, axis: int | None) -> Methods:
        return self.reshape(-1) if axis is None else self

    def cumsum(self, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Running sums along an axis, or over the flattened array."""
        return self._or_flat(axis)._call("cumulative_sum", out, axis=axis, dtype=dtype)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Array:
        """Running products along an axis, or over the flattened array."""
        return self._or_flat(axis)._call("cumulative_prod", out, axis=axis, dtype=dtype)

    def argsort(
        self: Any, axis: int | None = -1, kind: str | None = None, *, stable: bool | None = None
    ) -> Array:
        """The positions that would sort an axis, or the flattened array. Every sort is stable."""
        return self._or_flat(axis)._call("argsort", None, axis=-1 if axis is None else axis)

    def sort(
        self: Any, axis: int = -1, kind: str | None = None, *, stable: bool | None = None
    ) -> None:
        """Sort an axis in place."""
        self._call("sort", self, axis=axis)

    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> Array:
        """Where each of `v` would go in this sorted array."""
        return self._call("searchsorted", None, v, side=side, sorter=sorter)

    def take(
        self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Array:
        """The elements at the indices, along an axis or in the flattened array."""
        _leave_to_numpy()
        return self._call("take", out, indices, axis, None, mode)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Set the elements at indices into the flattened array."""
        self._call("put", None, indices, values, mode=mode)

    def choose(self, choices: Any, out: Any = None, mode: str = "raise") -> Array:
        """At each position, the element of the choice that this array names."""
        _leave_to_numpy()
        return self._call("choose", out, choices, mode=mode)

    def compress(self: Any, condition: Any, axis: int | None = None, out: Any = None) -> Array:
        """The slices along an axis, or the elements, where the condition holds."""
        _leave_to_numpy()
        return self.__array_namespace__().compress(condition, self, axis=axis, out=out)

    def argpartition(self, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Array:
        """The positions that would put element `kth` of an axis where a sort would."""
        return self._call("argpartition", None, kth, axis=axis)

    def partition(self, kth: Any, axis: int = -1, kind: str = "introselect") -> None:
        """In place, put element `kth` of an axis where a sort would, after all smaller ones."""
        self._call("partition", self, kth, axis=axis)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A diagonal of two axes, as the last axis of the result."""
        xp = self.__array_namespace__()
        return xp.linalg.diagonal(xp.moveaxis(self, (axis1, axis2), (-2, -1)), offset=offset)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike = None,
        out: Any = None,
    ) -> Array:
        """The sum along a diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    def repeat(self, repeats: Any, axis: int | None = None) -> Array:
        """Each element repeated, along an axis or over the flattened array."""
        return self._call("repeat", None, repeats, axis=axis)

    def nonzero(self) -> tuple[Array, ...]:
        """The positions of the elements that are not zero, one array for each axis."""
        return tuple(self._call("nonzero", None))

    def clip(self, min: Any = None, max: Any = None, out: Any = None) -> Array:
        """The elements limited to a range."""
        return self._call("clip", out, min, max)

    def conj(self) -> Array:
        """The complex conjugate."""
        return self._call("conj", None)

    conjugate = conj

    def round(self: Any, decimals: int = 0, out: Any = None) -> Array:
        """The elements rounded to a number of decimals, halves to even."""
        return self._call("round", out, decimals)

    def dot(self: Any, other: Any, out: Any = None) -> Array:
        """NumPy's ``dot``: sums over the last axis here and the next to last of `other`."""
        ndim = self.__array_namespace__().asarray(other).ndim
        if not ndim or not self.ndim:
            return deliver("dot", self * other, out)
        return self._call("tensordot", out, other, axes=([-1], [-min(ndim, 2)]))

    def fill(self: Any, value: Any) -> None:
        """Set every element to one value."""
        self[...] = value
