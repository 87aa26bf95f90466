"""The conventions that ndimage's functions share: axes, one value for each, and ``output``."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.errors import warn
from ..._base.shapes import Shape
from .._arguments import as_dtype, operand, write
from .._delegation import Unsupported


def real_input(name: str, x: Any) -> Array:
    x = operand(x)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: Complex type not supported")
    return x


def is_sequence(value: Any) -> bool:
    return not isinstance(value, str) and getattr(value, "ndim", hasattr(value, "__len__")) > 0


def per_axis(name: str, value: Any, count: int) -> list[Any]:
    if not is_sequence(value):
        return [value] * count
    if len(value) != count:
        raise RuntimeError(f"{name}: sequence argument must have length equal to input rank")
    return list(value)


def chosen_axes(name: str, axes: Any, ndim: int) -> list[int]:
    if axes is None:
        return list(range(ndim))
    given = [operator.index(axis) for axis in (axes if is_sequence(axes) else [axes])]
    if any([not -ndim <= axis < ndim for axis in given]):
        raise np.exceptions.AxisError(f"{name}: specified axis in {given} is out of range")
    chosen = [axis % ndim for axis in given]
    if len(set(chosen)) < len(chosen):
        raise ValueError(f"{name}: axes must be unique")
    return chosen


def one_axis(name: str, axis: Any, ndim: int) -> int:
    return normalize_axis_index(operator.index(axis), ndim, name)


def over_all_axes(name: str, what: str, kernel: Any, axes: Sequence[int], ndim: int) -> Any:
    """A kernel for some axes, with length 1 along the rest. Its own axes keep their order."""
    if kernel.ndim != len(axes):
        raise RuntimeError(
            f"{name}: {what}.ndim ({kernel.ndim}) must match len(axes) ({len(axes)})"
        )
    lengths = iter(kernel.shape)
    return kernel.reshape([next(lengths) if axis in axes else 1 for axis in range(ndim)])


def require_in_order(axes: Sequence[int], ndim: int) -> None:
    """In a dilation, SciPy pairs such axes with the footprint's in two ways at once."""
    if len(axes) < ndim and list(axes) != sorted(axes):
        raise Unsupported("some of the axes, out of order")


def origins(name: str, origin: Any, axes: Sequence[int], ndim: int) -> list[int]:
    axes = axes if len(axes) < ndim else range(ndim)  # as in SciPy, the order of all is ignored
    given = dict(zip(axes, per_axis(name, origin, len(axes)), strict=True))
    return [operator.index(given.get(axis, 0)) for axis in range(ndim)]


def centres(name: str, shape: Shape, origin: Sequence[int], flipped: bool = False) -> list[int]:
    """The element of a kernel that lies on the output's, or that will once it is flipped."""
    found = [length // 2 + shift for length, shift in zip(shape, origin, strict=True)]
    if not all([0 <= centre < length for centre, length in zip(found, shape, strict=True)]):
        raise ValueError(f"{name}: invalid origin {tuple(origin)} for a kernel of shape {shape}")
    return [n - 1 - c for n, c in zip(shape, found, strict=True)] if flipped else found


def working_dtype(*dtypes: dt.DType) -> dt.DType:
    """Singles stay single. Whatever meets an integer is done in doubles, as it is truncated."""
    is_single = all([each.kind in "fc" and not dt.is_double(each) for each in dtypes])
    real = dt.float32 if is_single else dt.float64
    return dt.complex_of(real) if any([each.kind == "c" for each in dtypes]) else real


def truncated(x: Array, dtype: dt.DType) -> Array:
    """`x` as C converts it: toward zero, and wrapping round in a narrow integer."""
    if x.dtype.kind == "f" and dtype.kind in "biu" and dtype is not dt.uint64:
        x = x.astype(dt.int64)
    return x.astype(dtype, copy=False)


@dataclass(frozen=True)
class Output:
    """What ``output`` asks for: a dtype, and perhaps an array to fill."""

    dtype: dt.DType
    array: Any = None

    @classmethod
    def of(
        cls, name: str, output: Any, dtype: dt.DType, shape: Shape, is_complex: bool = False
    ) -> Output:
        array = output if isinstance(output, Array | np.ndarray) else None
        if array is not None and array.shape != shape:
            raise RuntimeError(f"{name}: output shape not correct: {array.shape} is not {shape}")
        if output is not None:
            dtype = as_dtype(output if array is None else array.dtype)
        if is_complex and dtype.kind != "c":
            if array is not None or isinstance(output, str):
                raise RuntimeError(f"{name}: output must have complex dtype")
            if output is not None:
                warn(f"{name}: promoting specified output dtype to complex", UserWarning)
            dtype = xp.result_type(dtype, dt.complex64)
        return cls(dtype, array)

    def deliver(self, result: Array) -> Any:
        result = truncated(result, self.dtype)
        return result.copy() if self.array is None else write(result, self.array)
