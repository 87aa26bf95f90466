"""The everyday methods of NumPy's arrays, which SciPy and its users call though the standard
has only functions. Each one calls the function of the array's namespace."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._dtypes import DTypeLike
from .._shapes import Axes
from .handle import as_view

if TYPE_CHECKING:
    from .array import Array


def _is_column_major(name: str, order: str | None) -> bool:
    # "A" and "K" mean the order of the memory, which a pending array does not have.
    if order not in ("C", "F", None):
        raise ValueError(f"{name}: order must be 'C' or 'F', not {order!r}")
    return order == "F"


class Methods:
    __slots__ = ()

    def _call(self: Any, name: str, out: Any, *args: Any, **kwargs: Any) -> Array:
        result = getattr(self.__array_namespace__(), name)(self, *args, **kwargs)
        if out is None:
            return result
        if out.shape != result.shape:
            raise ValueError(f"{name}: out has shape {out.shape}, not {result.shape}")
        out[...] = result
        return out

    def _as(self: Any, dtype: DTypeLike | None) -> Methods:
        return self if dtype is None else self.astype(dtype, copy=False)

    def astype(self, dtype: DTypeLike, *, copy: bool = True) -> Array:
        """The array converted to another dtype."""
        return self._call("astype", None, dtype, copy=copy)

    def reshape(self: Any, *shape: Any, order: str = "C", copy: bool | None = None) -> Array:
        """The array in another shape, given as a tuple or as separate integers."""
        target = shape[0] if len(shape) == 1 else shape
        if _is_column_major("reshape", order):
            backwards = target[::-1] if isinstance(target, list | tuple) else target
            return self.T.reshape(backwards, copy=copy).T
        return self._call("reshape", None, target, copy=copy)

    def ravel(self: Any, order: str = "C") -> Array:
        """The array as one axis: a view if its elements are adjacent and in order, else a copy."""
        flat = (self.T if _is_column_major("ravel", order) else self).reshape(-1)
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
        self, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        """The sum over the axes."""
        return self._call("sum", out, axis=axis, dtype=dtype, keepdims=keepdims)

    def prod(
        self, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        """The product over the axes."""
        return self._call("prod", out, axis=axis, dtype=dtype, keepdims=keepdims)

    def mean(
        self, axis: Axes = None, dtype: DTypeLike = None, out: Any = None, keepdims: bool = False
    ) -> Array:
        """The mean over the axes."""
        return self._as(dtype)._call("mean", out, axis=axis, keepdims=keepdims)

    def var(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        """The variance over the axes, with `ddof` degrees of freedom taken off."""
        return self._as(dtype)._call("var", out, axis=axis, correction=ddof, keepdims=keepdims)

    def std(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        ddof: float = 0,
        keepdims: bool = False,
    ) -> Array:
        """The standard deviation over the axes, with `ddof` degrees of freedom taken off."""
        return self._as(dtype)._call("std", out, axis=axis, correction=ddof, keepdims=keepdims)

    def max(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        """The greatest element over the axes."""
        return self._call("max", out, axis=axis, keepdims=keepdims)

    def min(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        """The least element over the axes."""
        return self._call("min", out, axis=axis, keepdims=keepdims)

    def all(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        """Whether every element over the axes is true."""
        return self._call("all", out, axis=axis, keepdims=keepdims)

    def any(self, axis: Axes = None, out: Any = None, keepdims: bool = False) -> Array:
        """Whether some element over the axes is true."""
        return self._call("any", out, axis=axis, keepdims=keepdims)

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

    def take(self, indices: Any, axis: int | None = None, out: Any = None) -> Array:
        """The elements at the indices, along an axis or in the flattened array."""
        return self._or_flat(axis)._call("take", out, indices, axis=axis or 0)

    def diagonal(self: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
        """A diagonal of two axes, as the last axis of the result."""
        xp = self.__array_namespace__()
        return xp.linalg.diagonal(xp.moveaxis(self, (axis1, axis2), (-2, -1)), offset=offset)

    def trace(
        self, offset: int = 0, axis1: int = 0, axis2: int = 1, dtype: DTypeLike = None
    ) -> Array:
        """The sum along a diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype)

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
        if not decimals or (decimals > 0 and self.dtype.kind in "biu"):
            return self._call("round", out)
        scale = 10.0 ** abs(decimals)
        result = (self * scale).round() / scale if decimals > 0 else (self / scale).round() * scale
        return result._call("astype", out, self.dtype)

    def dot(self: Any, other: Any) -> Array:
        """NumPy's ``dot``: sums over the last axis here and the next to last of `other`."""
        ndim = self.__array_namespace__().asarray(other).ndim
        if not ndim or not self.ndim:
            return self * other
        return self._call("tensordot", None, other, axes=([-1], [-min(ndim, 2)]))

    def fill(self: Any, value: Any) -> None:
        """Set every element to one value."""
        self[...] = value
