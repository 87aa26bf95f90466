"""Evenly spaced values, and grids of coordinates."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any, Literal, overload

from ..._array.array import Array, as_array, wrap
from ..._array.handle import load
from ..._array.operands import WEAK, node_beside, node_of
from ..._base import dtypes as dt
from ..._base import layouts
from ..._base.devices import CPU, GPU, Device, DeviceLike
from ..._base.dtypes import DType, DTypeLike
from ..._base.shapes import as_axis, as_int, broadcast, check_limits
from ..._graph import convert, movement
from ..._graph.arithmetic import Operand, as_dtype, binary, common_dtype, unary, where
from ..._graph.convert import cast, constant, transfer
from ..._ir.node import Node
from ..._primitives import elementwise as ew
from ..._primitives.movement import UPDATE
from ..._runtime.record import record
from ..._runtime.tracing import refuse_traced
from ..manipulation import moveaxis
from .filled import resolve

_TINY_SPAN = 1e-300  # no step of a wider span underflows to zero


def _number(name: str, value: Any) -> Any:
    """A Python number from one, from a NumPy scalar or from an array of one element."""
    if type(value) in WEAK:
        return value
    array = as_array(name, value)
    if array.size != 1:
        raise TypeError(f"{name}: expected a scalar, got an array of shape {array.shape}")
    if array.dtype.kind in "fc":
        refuse_traced(name, load(array))
    return array.item()


def _whole_range(start: int, step: int, length: int, dtype: DType, device: Device) -> Node:
    for first in (start, start + step):
        constant("arange", first, dtype)  # raises unless it fits; later values wrap, as in NumPy
    node = movement.iota(length, device)
    # The arithmetic wraps, which gives the right bits in any dtype.
    for op, number, neutral in ((ew.MULTIPLY, step, 1), (ew.ADD, start, 0)):
        if number != neutral:
            node = binary(op, node, (number + 2**63) % 2**64 - 2**63)
    return cast(node, dtype)


def _line(start: Any, step: Any, length: int, device: Device) -> Node:
    """``start + i * step`` in doubles, also where they stand for a narrower default."""
    steps = cast(movement.iota(length, device), dt.float64)
    return binary(ew.ADD, binary(ew.MULTIPLY, steps, step), start)


def _narrow_range(start: Any, step: Any, length: int, dtype: DType, device: Device) -> Node:
    """As NumPy does it: round the first two values, and step by their distance in singles."""
    first, second = [
        cast(constant("arange", float(x), dt.real_of(dtype)), dt.float32)
        for x in (start, start + step)
    ]
    index = movement.iota(length, device)
    steps = binary(ew.MULTIPLY, cast(index, dt.float32), binary(ew.SUBTRACT, second, first))
    given = where(binary(ew.EQUAL, index, 0), first, second)
    return cast(where(binary(ew.LESS, index, 2), given, binary(ew.ADD, steps, first)), dtype)


def arange(
    start: float | None = None,
    stop: float | None = None,
    step: float | None = 1,
    dtype: DTypeLike = None,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """``start + i * step`` for as long as it stays short of `stop`. One argument is `stop`."""
    if start is None and stop is None:
        raise TypeError("arange: stop must be given")
    bounds = (0, start) if stop is None else (0 if start is None else start, stop)
    return _range((*bounds, 1 if step is None else step), dtype, device)


def _range(given: tuple[Any, ...], dtype: Any, device: Any) -> Array:
    start, stop, step = numbers = [_number("arange", number) for number in given]
    if any(type(number) is complex for number in numbers):
        raise TypeError(f"arange: the bounds and step must be real, got {given}")
    whole, is_named = all(isinstance(number, int) for number in numbers), dtype is not None
    dtype, device = resolve("arange", dtype, device, "i" if whole else "f")
    if not step:
        raise ZeroDivisionError("arange: the step must not be zero")
    if whole:
        length = -((start - stop) // step)
    elif math.isnan(span := (stop - start) / step) or span == math.inf:
        fault = "Maximum allowed size exceeded by" if span > 0 else "cannot compute length from"
        raise ValueError(f"arange: {fault} {start}, {stop} and {step}")
    else:
        length = math.ceil(span) if span > 0 else int(span == 0 and (stop - start) * step > 0)
    (length,) = check_limits("arange", (max(int(length), 0),))
    if dtype is dt.bool and length > 2:
        raise TypeError(f"arange: bool has only two values, not {length}")
    if not length:
        return wrap(convert.full("arange", (0,), 0, dtype, device))
    if dtype.kind in "iu":  # like NumPy, truncate the first two values and keep their distance
        first = int(start)
        stride = int(start + step) - first if length > 1 else 0
        return wrap(_whole_range(first, stride, length, dtype, device))
    if is_named and length > 1 and dt.real_of(dtype) is not dt.float64 and dtype is not dt.bool:
        return wrap(_narrow_range(start, step, length, dtype, device))
    if length > 1 and not whole and math.isfinite(start + step):
        step = (start + step) - start  # NumPy's step, so that the values are the same
    return wrap(cast(_line(start, step if length > 1 else 0, length, device), dtype))


def _spaced(name: str, start: Any, stop: Any, num: Any, endpoint: bool, device: Device) -> Node:
    """NumPy's arithmetic, step for step, so that a value falls on the same side of a bin's edge."""
    num = as_int(name, "num", num)
    if num < 0:
        raise ValueError(f"{name}: Number of samples, {num}, must be non-negative")
    dtype = dt.widened(common_dtype(start, stop, 1.0))
    if not isinstance(start, Node) and not isinstance(stop, Node):
        dtype = dt.promote(dtype, dt.float64)
    first, last = as_dtype(name, start, dtype), as_dtype(name, stop, dtype)
    ndim = len(broadcast(name, first.shape, last.shape))
    index = movement.iota(check_limits(name, (num,))[0], device)
    index = movement.reshape(index, (num, *[1] * ndim))
    count = max(num - bool(endpoint), 1)
    span = binary(ew.SUBTRACT, last, first)
    step = binary(ew.DIVIDE, span, count)
    steps = cast(index, dt.real_of(dtype))
    # If the step underflows to zero, take fractions of the whole span instead.
    if isinstance(start, Node) or isinstance(stop, Node) or abs((stop - start).real) < _TINY_SPAN:
        vanishes = binary(ew.EQUAL, step, 0)
        steps = binary(ew.DIVIDE, steps, cast(where(vanishes, count, 1), steps.dtype))
        step = where(vanishes, span, step)
    node = binary(ew.ADD, binary(ew.MULTIPLY, steps, step), first)
    # The ends are set, for the span may have overflowed, and the last step been rounded.
    for row, end in [(0, first), (count, last)][: min(num, 1 + bool(endpoint))]:
        layout = layouts.narrow(layouts.contiguous(node.shape), 0, row, 1)
        node = record(UPDATE, (node, end), layout)
    return node


def _target(name: str, given: Sequence[Operand], dtype: Any, device: Any) -> tuple[DType, Device]:
    """The result's dtype and device. Unless they are named, the arrays among `given` decide."""
    inferred = common_dtype(*given, 1.0)
    nodes = [x for x in given if isinstance(x, Node)]
    if dtype is None and any(node.dtype.kind in "fc" for node in nodes):
        dtype = inferred
    if device is None and nodes:
        device = GPU if any(node.device is GPU for node in nodes) else CPU
    return resolve(name, dtype, device, inferred.kind)


def _operands(name: str, *given: Any) -> list[Operand]:
    return [x if type(x) in WEAK else node_beside(name, x, *given) for x in given]


def _along(name: str, node: Node, dtype: DType, device: Device, axis: int) -> Array:
    result = wrap(transfer(cast(node, dtype, name), device))
    return moveaxis(result, 0, as_axis(name, axis, result.ndim)) if axis else result


@overload
def linspace(
    start: complex | Array,
    stop: complex | Array,
    num: int = 50,
    endpoint: bool = True,
    retstep: Literal[False] = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array: ...
@overload
def linspace(
    start: complex | Array,
    stop: complex | Array,
    num: int = 50,
    endpoint: bool = True,
    *,
    retstep: Literal[True],
    dtype: DTypeLike = None,
    axis: int = 0,
    device: DeviceLike | None = None,
) -> tuple[Array, Array]: ...
def linspace(
    start: complex | Array,
    stop: complex | Array,
    num: int = 50,
    endpoint: bool = True,
    retstep: bool = False,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array | tuple[Array, Array]:
    """`num` evenly spaced values from `start` to `stop`, which is left out unless `endpoint`.

    If the ends are arrays, the values lie along `axis`. With `retstep` the step is returned too.
    """
    first, last = ends = _operands("linspace", start, stop)
    dtype, device = _target("linspace", ends, dtype, device)
    node = _spaced("linspace", first, last, num, endpoint, device)
    exact = node.dtype
    if dtype.kind in "iu":
        if node.dtype.kind == "c":
            raise TypeError(f"linspace: cannot round complex values down to {dtype}")
        node = unary(ew.FLOOR, node)
    result = _along("linspace", node, dtype, device, axis)
    if not retstep:
        return result
    span = binary(ew.SUBTRACT, *[as_dtype("linspace", end, exact) for end in (last, first)])
    step = binary(ew.DIVIDE, span, max(len(wrap(node)) - bool(endpoint), 0) or math.nan)
    return result, wrap(transfer(cast(step, dtype if dtype.kind in "fc" else exact), device))


def logspace(
    start: complex | Array,
    stop: complex | Array,
    num: int = 50,
    endpoint: bool = True,
    base: float = 10.0,
    dtype: DTypeLike = None,
    axis: int = 0,
    *,
    device: DeviceLike | None = None,
) -> Array:
    """``base ** linspace(start, stop, num)``. This is NumPy's function, not the standard's."""
    first, last, radix = given = _operands("logspace", start, stop, base)
    dtype, device = _target("logspace", given, dtype, device)
    powers = _spaced("logspace", first, last, num, endpoint, device)
    if isinstance(radix, Node) and (extra := len(radix.shape) - len(powers.shape) + 1) > 0:
        powers = movement.reshape(powers, (powers.shape[0], *[1] * extra, *powers.shape[1:]))
    if dt.is_half(narrow := common_dtype(first, last, 1.0)):  # in which NumPy takes the powers
        powers = cast(powers, narrow)
    node = binary(ew.POW, radix, powers)
    return _along("logspace", node, dtype, device, axis)


def meshgrid(
    *arrays: Array, indexing: Literal["xy", "ij"] = "xy", sparse: bool = False, copy: bool = True
) -> tuple[Array, ...]:
    """Coordinate grids from coordinate vectors. With "xy" the first two axes are exchanged.

    A `sparse` grid has length one on every axis but its own. Each is a copy, whatever `copy` says.
    """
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
    if sparse:
        padded = [(1,) * (len(axes) - len(line.shape)) + line.shape for line in lines]
        return tuple(map(wrap, map(movement.reshape, lines, padded)))
    return tuple(wrap(movement.broadcast_to(line, shape)) for line in lines)
