"""Checks on shapes, axes and other plain arguments."""

from __future__ import annotations

import operator
from collections.abc import Iterable, Sequence
from functools import lru_cache
from math import prod
from typing import Any, TypeAlias

from .errors import AxisError

Shape: TypeAlias = tuple[int, ...]
Axes: TypeAlias = int | tuple[int, ...] | None

MAX_RANK = 64  # NumPy's limit
MAX_LENGTH = 2**31 - 1  # MLX holds the length of an axis in 32 bits
_MAX_SIZE = 2**59  # so that the size in bytes fits in 63 bits
_ALL_AXES = [tuple(range(ndim)) for ndim in range(2 * MAX_RANK + 1)]


def as_int(name: str, what: str, value: Any) -> int:
    try:
        return operator.index(value)
    except TypeError as error:
        raise TypeError(f"{name}: {what} must be an integer, not {value!r} ({error})") from None


def as_float(name: str, what: str, value: Any) -> float:
    if isinstance(value, (str, complex)) or not hasattr(value, "__float__"):
        raise TypeError(f"{name}: {what} must be a real number, not {value!r}")
    return float(value)


def as_ints(name: str, what: str, value: Any) -> tuple[int, ...]:
    """One integer or a sequence of them, as a tuple."""
    if type(value) is int:
        return (value,)
    if type(value) is tuple:
        for item in value:
            if type(item) is not int:
                break
        else:
            return value
    if isinstance(value, Iterable) and getattr(value, "ndim", None) != 0:
        return tuple([as_int(name, what, item) for item in value])
    return (as_int(name, what, value),)


def check_order(name: str, order: Any) -> None:
    """NumPy's `order`, which changes no value."""
    if order not in (None, "C", "F", "A", "K", "c", "f", "a", "k"):
        raise ValueError(f"{name}: order must be one of 'C', 'F', 'A' or 'K', not {order!r}")


def is_column_major(name: str, order: str | None, shape: Shape | None = None) -> bool:
    """Whether an array of this shape is to be read by columns."""
    check_order(name, order)
    # "A" and "K" mean the order of the memory, which a pending array does not have.
    is_vector = shape is not None and max(shape, default=1) >= prod(shape)
    if order in ("A", "K", "a", "k") and not is_vector:
        raise ValueError(f"{name}: order must be 'C' or 'F', not {order!r}")
    return order in ("F", "f")


def check_limits(name: str, shape: Shape) -> Shape:
    if len(shape) > MAX_RANK:
        raise ValueError(f"{name}: {len(shape)} dimensions are more than the limit of {MAX_RANK}")
    if shape and max(shape) > MAX_LENGTH:
        what = "size" if name == "arange" else "dimension"
        raise ValueError(
            f"{name}: Maximum allowed {what} exceeded: shape {shape} has an axis over MLX's limit "
            "of 2**31 - 1"
        )
    if prod(shape) > _MAX_SIZE:
        raise ValueError(f"{name}: an array of shape {shape} is too big")
    return shape


def as_shape(name: str, value: Any) -> Shape:
    return _checked_shape(name, as_ints(name, "each dimension", value))


@lru_cache(maxsize=1024)
def _checked_shape(name: str, shape: Shape) -> Shape:
    if shape and min(shape) < 0:
        raise ValueError(f"{name}: negative dimensions are not allowed, got shape {shape}")
    return check_limits(name, shape)


def as_axis(name: str, axis: Any, ndim: int) -> int:
    if type(axis) is not int:
        axis = as_int(name, "axis", axis)
    if not -ndim <= axis < ndim:
        raise AxisError(axis, ndim, name)
    return axis + ndim if axis < 0 else axis


def as_axes(name: str, axis: Any, ndim: int, argument: str = "") -> tuple[int, ...]:
    """Distinct non-negative axes, in the order given. None means all."""
    if axis is None:
        return _ALL_AXES[ndim]
    if type(axis) is int and -ndim <= axis < ndim:
        return (axis % ndim,)
    return _distinct_axes(name, as_ints(name, "axis", axis), ndim, argument)


@lru_cache(maxsize=1024)
def _distinct_axes(name: str, given: tuple[int, ...], ndim: int, argument: str) -> tuple[int, ...]:
    prefix = f"{name}: {argument}" if argument else name
    axes = tuple([as_axis(prefix, one, ndim) for one in given])
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: repeated axis in {f'`{argument}` ' * bool(argument)}{given}")
    return axes


@lru_cache(maxsize=1024)
def broadcast(name: str, *shapes: Shape) -> Shape:
    result = [1] * max(map(len, shapes), default=0)
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if result[axis] == 1:
                result[axis] = length
            elif length not in (1, result[axis]):
                listed = " ".join(map(str, shapes))
                raise ValueError(
                    f"{name}: operands could not be broadcast together with shapes {listed}"
                )
    return tuple(result)


@lru_cache(maxsize=1024)
def broadcasts_to(shape: Shape, target: Shape) -> bool:
    extra = len(target) - len(shape)
    return extra >= 0 and all(n in (1, m) for n, m in zip(shape, target[extra:], strict=True))


@lru_cache(maxsize=1024)
def reduced(shape: Shape, axes: tuple[int, ...], keepdims: bool) -> Shape:
    if keepdims:
        return tuple([1 if axis in axes else n for axis, n in enumerate(shape)])
    return tuple([n for axis, n in enumerate(shape) if axis not in axes])


def with_length(shape: Shape, axis: int, length: int) -> Shape:
    return (*shape[:axis], length, *shape[axis + 1 :])


def gathered_shape(shape: Shape, indices: Sequence[Shape], axis: int) -> Shape:
    """What index arrays of these shapes select, if they address the axes from `axis` on."""
    return (*shape[:axis], *broadcast("index", *indices), *shape[axis + len(indices) :])
