"""Evenly spaced values, and grids of coordinates."""

from __future__ import annotations

import math
from typing import Any, Literal

from ... import _dtypes as dt
from ..._array.array import Array, as_array, wrap
from ..._array.operands import WEAK, node_of, to_node
from ..._devices import CPU, Device, DeviceLike
from ..._dtypes import DType
from ..._graph import convert, movement
from ..._graph.arithmetic import binary, unary, where
from ..._graph.convert import cast, constant, transfer
from ..._primitives import elementwise as ew
from ..._runtime.node import Node
from ..._shapes import as_int, check_limits
from .filled import resolve


def _number(name: str, value: Any) -> Any:
    """A Python number from one, from a NumPy scalar or from an array of one element."""
    if type(value) in WEAK:
        return value
    array = as_array(name, value)
    if array.size != 1:
        raise TypeError(f"{name}: expected a scalar, got an array of shape {array.shape}")
    return array.item()


def _whole_range(start: int, step: int, length: int, dtype: DType, device: Device) -> Node:
    for end in (start, start + step * max(length - 1, 0)):
        constant("arange", end, dtype)  # raises unless it fits
    node = movement.iota(length, device)
    # The arithmetic wraps, which gives the right bits for every value that fits.
    for op, number, neutral in ((ew.MULTIPLY, step, 1), (ew.ADD, start, 0)):
        if number != neutral:
            node = binary(op, node, (number + 2**63) % 2**64 - 2**63)
    return cast(node, dtype)


def _line(start: Any, step: Any, length: int, device: Device) -> Node:
    """``start + i * step`` in doubles, so that no narrower dtype sees an error build up."""
    steps = cast(movement.iota(length, device), dt.float64)
    return binary(ew.ADD, binary(ew.MULTIPLY, steps, step), start)


def arange(
    start: float,
    /,
    stop: float | None = None,
    step: float = 1,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """``start + i * step`` for as long as it stays short of `stop`. One argument is `stop`."""
    given = (0, start, step) if stop is None else (start, stop, step)
    start, stop, step = numbers = [_number("arange", number) for number in given]
    if any(type(number) is complex for number in numbers):
        raise TypeError(f"arange: the bounds and step must be real, got {given}")
    whole = all(isinstance(number, int) for number in numbers)
    dtype, device = resolve("arange", dtype, device, "i" if whole else "f")
    if not step:
        raise ZeroDivisionError("arange: the step must not be zero")
    if whole:
        length = -((start - stop) // step)
    elif math.isnan(span := (stop - start) / step) or span == math.inf:
        raise ValueError(f"arange: cannot compute a length from {start}, {stop} and {step}")
    else:
        length = math.ceil(span) if span > 0 else int(span == 0 and (stop - start) * step > 0)
    (length,) = check_limits("arange", (max(int(length), 0),))
    if not length:
        return wrap(convert.full("arange", (0,), 0, dtype, device))
    if dtype.kind in "iu":  # like NumPy, truncate the first two values and keep their distance
        first = int(start)
        return wrap(_whole_range(first, int(start + step) - first, length, dtype, device))
    if length > 1 and not whole and math.isfinite(start + step):
        step = (start + step) - start  # NumPy's step, so that the values are the same
    return wrap(cast(_line(start, step if length > 1 else 0, length, device), dtype))


def linspace(
    start: complex | Array,
    stop: complex | Array,
    /,
    num: int,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    endpoint: bool = True,
) -> Array:
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`."""
    num = as_int("linspace", "num", num)
    if num < 0:
        raise ValueError(f"linspace: Number of samples, {num}, must be non-negative")
    ends = [to_node("linspace", end, None, CPU) for end in (start, stop)]
    wide = dt.promote(dt.promote(ends[0].dtype, ends[1].dtype), dt.float64)
    arrays = [end for end in (start, stop) if isinstance(end, Array)]
    if arrays and device is None:
        device = arrays[0].device
    typed = [
        node.dtype for node, end in zip(ends, (start, stop), strict=True) if type(end) not in WEAK
    ]
    if dtype is None and typed and all(each.kind == wide.kind for each in typed):
        dtype = dt.promote(typed[0], typed[-1])
    dtype, device = resolve("linspace", dtype, device, wide.kind)
    first, last = (cast(end, wide) for end in ends)
    span = binary(ew.SUBTRACT, last, first)
    index = movement.iota(check_limits("linspace", (num,))[0], device)
    index = movement.reshape(index, (num, *[1] * len(span.shape)))
    count = max(num - bool(endpoint), 1)
    step = binary(ew.DIVIDE, span, count)
    node = binary(ew.ADD, binary(ew.MULTIPLY, cast(index, dt.float64), step), first)
    node = where(binary(ew.EQUAL, index, 0), first, node)  # the span may have overflowed
    if endpoint and num > 1:
        node = where(binary(ew.EQUAL, index, count), last, node)
    if dtype.kind in "iu":
        node = unary(ew.FLOOR, node)
    return wrap(transfer(cast(node, dtype, "linspace"), device))


def meshgrid(*arrays: Array, indexing: Literal["xy", "ij"] = "xy") -> tuple[Array, ...]:
    """Coordinate grids from coordinate vectors. With "xy" the first two axes are exchanged."""
    if indexing not in ("xy", "ij"):
        raise ValueError(f"meshgrid: indexing must be 'xy' or 'ij', not {indexing!r}")
    nodes = [node_of("meshgrid", x) for x in arrays]
    axes = list(range(len(nodes)))
    if indexing == "xy" and len(axes) > 1:
        axes[:2] = 1, 0
    shape = check_limits("meshgrid", tuple(nodes[axis].size for axis in axes))
    lines = [
        movement.reshape(node, (node.size, *[1] * (len(axes) - axis - 1)))
        for node, axis in zip(nodes, axes, strict=True)
    ]
    return tuple(wrap(movement.broadcast_to(line, shape)) for line in lines)
