"""The everyday methods of NumPy's arrays, which SciPy and its users call though the standard
has only functions. Each one calls the function of the array's namespace."""

# mypy: disable-error-code="empty-body"
from __future__ import annotations

import sys
from collections.abc import Callable
from functools import wraps
from typing import Any, Self, TypeVar, cast

from .._base.config import current
from .._base.dtypes import DTypeLike
from .._base.shapes import Axes, as_int, is_column_major
from .at_once import holding
from .handle import as_view
from .output import deliver

F = TypeVar("F", bound=Callable[..., Any])

_PACKAGE = __name__.partition(".")[0]


def _as_function(declared: F) -> F:
    """A method that has its function's parameters. Only those that are given go on."""
    name, namespace = declared.__name__, sys.modules[_PACKAGE]

    @wraps(declared)
    def method(*args: Any, **kwargs: Any) -> Any:
        return getattr(namespace, name)(*args, **kwargs)

    return cast(F, method)


class Methods:
    __slots__ = ()

    def _call(self, name: str, out: Any, /, *args: Any, **kwargs: Any) -> Self:
        result = getattr(sys.modules[_PACKAGE], name)(self, *args, **kwargs)
        return result if out is None else deliver(name, result, out, "unsafe")

    def astype(
        self,
        dtype: DTypeLike,
        order: str = "K",
        casting: str = "unsafe",
        subok: bool = True,
        copy: bool = True,
    ) -> Self:
        """The array converted to another dtype."""
        x: Any = self
        if order == "K" and casting == "unsafe" and (copy or dtype is x.dtype):
            return x._call("astype", None, dtype) if copy else x
        return x._call("astype", None, dtype, copy=copy, order=order, casting=casting)

    def reshape(self, *shape: Any, order: str = "C", copy: bool | None = None) -> Self:
        """The array in another shape, given as a tuple or as separate integers."""
        lengths = shape[0] if len(shape) == 1 else shape
        if order == "C" and copy is None:
            return sys.modules[_PACKAGE].reshape(self, lengths)
        return self._call("reshape", None, lengths, order, copy=copy)

    def ravel(self, order: str = "C") -> Self:
        """The array as one axis: a view if its elements are adjacent and in order, else a copy."""
        x: Any = self
        flat = (x.T if order != "C" and is_column_major("ravel", order, x.shape) else x).reshape(-1)
        if flat._node is not None:  # it is a copy already
            return flat
        view = as_view(flat)
        adjacent = view.layout[1] == (1,) and view.part is None
        return flat if adjacent or flat.size < 2 else flat.copy()

    def flatten(self, order: str = "C") -> Self:
        """A copy of the array as one axis."""
        x: Any = self
        own = x._node or x._link
        if order == "C" and (small := own.peek(x, current().unfused)) is not None:
            return holding(type(x), small.flatten(), own.dtype, own.device)
        return (x.reshape(-1) if order == "C" else x.ravel(order)).copy()

    def transpose(self, *axes: Any) -> Self:
        """A view with the axes in the given order, or reversed."""
        x: Any = self
        order = axes[0] if len(axes) == 1 else axes or None
        return x.T if order is None else x._call("permute_dims", None, order)

    def swapaxes(self, axis1: int, axis2: int) -> Self:
        """A view with two axes exchanged."""
        return self._call("swapaxes", None, axis1, axis2)

    def squeeze(self, axis: Axes = None) -> Self:
        """A view without the given axes of length one, or without all of them."""
        return sys.modules[_PACKAGE].squeeze(self, axis)

    @_as_function
    def sum(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Self:
        """The sum over the axes."""

    @_as_function
    def prod(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Self:
        """The product over the axes."""

    @_as_function
    def mean(
        self,
        axis: Axes = None,
        dtype: DTypeLike = None,
        out: Any = None,
        keepdims: bool = False,
        *,
        where: Any = True,
    ) -> Self:
        """The mean over the axes."""

    @_as_function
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
    ) -> Self:
        """The variance over the axes, with `ddof` degrees of freedom taken off."""

    @_as_function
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
    ) -> Self:
        """The standard deviation over the axes, with `ddof` degrees of freedom taken off."""

    @_as_function
    def max(
        self,
        axis: Axes = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Self:
        """The greatest element over the axes."""

    @_as_function
    def min(
        self,
        axis: Axes = None,
        out: Any = None,
        keepdims: bool = False,
        initial: Any = None,
        where: Any = True,
    ) -> Self:
        """The least element over the axes."""

    @_as_function
    def all(
        self, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Self:
        """Whether every element over the axes is true."""

    @_as_function
    def any(
        self, axis: Axes = None, out: Any = None, keepdims: bool = False, *, where: Any = True
    ) -> Self:
        """Whether some element over the axes is true."""

    def argmax(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Self:
        """The position of the first greatest element."""
        return self._call("argmax", out, axis=axis, keepdims=keepdims)

    def argmin(self, axis: int | None = None, out: Any = None, *, keepdims: bool = False) -> Self:
        """The position of the first least element."""
        return self._call("argmin", out, axis=axis, keepdims=keepdims)

    def _or_flat(self, axis: int | None) -> Self:
        return self.reshape(-1) if axis is None else self

    def cumsum(self, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Self:
        """Running sums along an axis, or over the flattened array."""
        return self._or_flat(axis)._call("cumulative_sum", None, axis=axis, dtype=dtype, out=out)

    def cumprod(self, axis: int | None = None, dtype: DTypeLike = None, out: Any = None) -> Self:
        """Running products along an axis, or over the flattened array."""
        return self._or_flat(axis)._call("cumulative_prod", None, axis=axis, dtype=dtype, out=out)

    def argsort(
        self,
        axis: int | None = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> Self:
        """The positions that would sort an axis, or the flattened array. Every sort is stable."""
        x: Any = self
        return (x if x.shape else x.reshape(1))._call(
            "argsort", None, axis, kind, order, descending=descending
        )

    def sort(
        self,
        axis: int = -1,
        kind: str | None = None,
        order: None = None,
        *,
        stable: bool | None = None,
        descending: bool = False,
    ) -> None:
        """Sort an axis in place."""
        self._call("sort", self, as_int("sort", "axis", axis), kind, order, descending=descending)

    def searchsorted(self, v: Any, side: str = "left", sorter: Any = None) -> Self:
        """Where each of `v` would go in this sorted array."""
        return self._call("searchsorted", None, v, side=side, sorter=sorter)

    def take(
        self, indices: Any, axis: int | None = None, out: Any = None, mode: str = "raise"
    ) -> Self:
        """The elements at the indices, along an axis or in the flattened array."""
        return self._call("take", out, indices, axis, None, mode)

    def put(self, indices: Any, values: Any, mode: str = "raise") -> None:
        """Set the elements at indices into the flattened array."""
        self._call("put", None, indices, values, mode=mode)

    def choose(self, choices: Any, *more: Any, out: Any = None, mode: str = "raise") -> Self:
        """At each position, the element of the choice that this array names.

        The choices are one sequence, or separate arguments.
        """
        return self._call("choose", out, (choices, *more) if more else choices, mode=mode)

    def compress(self, condition: Any, axis: int | None = None, out: Any = None) -> Self:
        """The slices along an axis, or the elements, where the condition holds."""
        x: Any = self
        return x.__array_namespace__().compress(condition, x, axis=axis, out=out)

    def argpartition(self, kth: Any, axis: int | None = -1, kind: str = "introselect") -> Self:
        """The positions that would put element `kth` of an axis where a sort would."""
        return self._call("argpartition", None, kth, axis, kind)

    def partition(self, kth: Any, axis: int = -1, kind: str = "introselect") -> None:
        """In place, put element `kth` of an axis where a sort would, after all smaller ones."""
        self._call("partition", self, kth, as_int("partition", "axis", axis), kind)

    def diagonal(self, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Self:
        """A diagonal of two axes, as the last axis of the result."""
        x: Any = self
        xp = x.__array_namespace__()
        return xp.linalg.diagonal(xp.moveaxis(x, (axis1, axis2), (-2, -1)), offset=offset)

    def trace(
        self,
        offset: int = 0,
        axis1: int = 0,
        axis2: int = 1,
        dtype: DTypeLike = None,
        out: Any = None,
    ) -> Self:
        """The sum along a diagonal of two axes."""
        return self.diagonal(offset, axis1, axis2).sum(-1, dtype, out)

    def repeat(self, repeats: Any, axis: int | None = None) -> Self:
        """Each element repeated, along an axis or over the flattened array."""
        return self._call("repeat", None, repeats, axis=axis)

    def nonzero(self) -> tuple[Self, ...]:
        """The positions of the elements that are not zero, one array for each axis."""
        x: Any = self
        return tuple(x._call("nonzero", None))

    def clip(self, min: Any = None, max: Any = None, out: Any = None, **options: Any) -> Self:
        """The elements limited to a range."""
        return self._call("clip", None, min, max, out, **options)

    def conj(self, out: Any = None, /) -> Self:
        """The complex conjugate. As in NumPy, that of a real array is the array itself."""
        x: Any = self
        return x if out is None and x.dtype.kind != "c" else x._call("conj", out)

    conjugate = conj

    def round(self, decimals: int = 0, out: Any = None) -> Self:
        """The elements rounded to a number of decimals, halves to even."""
        return self._call("round", out, decimals)

    def dot(self, other: Any = None, out: Any = None, *, b: Any = None) -> Self:
        """NumPy's ``dot``: sums over the last axis here and the next to last of `other`.

        `b` is NumPy's name for `other`.
        """
        if (other is None) == (b is None):
            raise TypeError("dot: needs exactly one other operand")
        return self._call("dot", None, other if b is None else b, out)

    def fill(self, value: Any) -> None:
        """Set every element to one value."""
        x: Any = self
        x[...] = value
