"""Functions that make arrays."""

from __future__ import annotations

import math
from typing import Any, Literal

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .._array import interop
from .._array.array import Array, as_array, wrap, wrap_any
from .._array.handle import as_view, load
from .._array.operands import WEAK, foreign_array, node_of, to_node
from .._config import choose_device
from .._devices import CPU, Device, DeviceLike, as_device, default_dtype
from .._dtypes import DType, Scalar
from .._graph import convert, movement
from .._graph.arithmetic import binary, unary, where
from .._graph.convert import cast, constant, transfer
from .._primitives import elementwise as ew
from .._primitives.movement import FULL
from .._runtime.node import Node
from .._runtime.record import record
from .._shapes import Shape, as_int, as_shape, broadcasts_to, check_limits


def resolve(name: str, dtype: Any, device: DeviceLike | None, kind: str) -> tuple[DType, Device]:
    """The dtype and device of a new array, either of which may be left to the default."""
    if dtype is None:
        target = choose_device(name, device)
        return default_dtype(target, kind), target
    dtype = dt.as_dtype(name, dtype)
    return dtype, choose_device(name, device, dtype)


def _like(name: str, x: Any, dtype: Any, device: Any) -> tuple[Shape, DType, Device]:
    x = as_array(name, x)
    return (
        x.shape,
        x.dtype if dtype is None else dt.as_dtype(name, dtype),
        x.device if device is None else as_device(name, device),
    )


def _filled(name: str, shape: Shape, value: Any, dtype: DType, device: Device) -> Array:
    if type(value) in WEAK:
        return wrap(convert.full(name, shape, value, dtype, device))
    node = to_node(name, value, dtype, device)
    if not broadcasts_to(node.shape, shape):
        raise ValueError(f"{name}: cannot broadcast a value of shape {node.shape} to {shape}")
    return wrap(movement.broadcast_to(node, shape) if node.shape else record(FULL, (node,), shape))


def _number(name: str, value: Any) -> Any:
    """A Python number from one, from a NumPy scalar or from an array of one element."""
    if type(value) in WEAK:
        return value
    array = as_array(name, value)
    if array.size != 1:
        raise TypeError(f"{name}: expected a scalar, got an array of shape {array.shape}")
    return array.item()


def asarray(
    obj: Any,
    /,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
    copy: bool | None = None,
) -> Array:
    """An array from another array, a scalar, nested sequences or a buffer.

    Our own arrays and MLX's are not copied unless they must be. Other memory is copied, unless
    ``copy=False``: then it is shared, and operations on it run at once instead of waiting.
    """
    if dtype is not None:
        dtype = dt.as_dtype("asarray", dtype)
    if device is not None:
        device = as_device("asarray", device)
    if type(obj) is Array:
        spec = obj._node or obj._link
        if (dtype is None or dtype is spec.dtype) and (device is None or device is spec.device):
            return wrap(load(obj)) if copy else obj
    elif copy is False and isinstance(obj, mx.array):
        if dtype is None or dtype == obj.dtype:
            return wrap(to_node("asarray", obj, None, device))
    elif copy is False and type(obj) not in WEAK and not isinstance(obj, list | tuple | np.generic):
        array = foreign_array("asarray", obj)
        if (dtype is None or dtype == array.dtype) and device in (None, CPU):
            return interop.share("asarray", array, Array)
    if copy is False:
        raise ValueError(
            f"asarray: Unable to avoid copy of this {type(obj).__name__} "
            f"with dtype={dtype} and device={device}"
        )
    return wrap(to_node("asarray", obj, dtype, device))


def from_dlpack(x: Any, /, *, device: DeviceLike | None = None, copy: bool | None = None) -> Array:
    """An array from any object with ``__dlpack__``. `copy` means what it does in `asarray`."""
    if not hasattr(x, "__dlpack__"):
        raise AttributeError(f"from_dlpack: {type(x).__name__} has no __dlpack__ method")
    target = None if device is None else as_device("from_dlpack", device)
    if type(x) is Array and not copy and target in (None, x.device):
        return wrap_any(as_view(x))
    if isinstance(x, Array | mx.array):
        if copy is False and type(x) is Array:
            raise BufferError(f"from_dlpack: moving from {x.device} to {target} needs a copy")
        return wrap(to_node("from_dlpack", x, None, target))
    on_host = int(x.__dlpack_device__()[0]) == interop.DLPACK_CPU[0]
    if copy is False and not (on_host and target in (None, CPU)):
        raise BufferError("from_dlpack: only the CPU's memory can be shared without a copy")
    try:
        array = np.from_dlpack(x) if on_host else np.from_dlpack(x, device="cpu")
    except (RuntimeError, BufferError) as error:
        if copy is False or "bfloat16" not in str(getattr(x, "dtype", "")) or not on_host:
            raise BufferError(f"from_dlpack: {error}") from None
        return wrap(to_node("from_dlpack", mx.from_dlpack(x, copy=True), None, target or CPU))
    if copy is False:
        return interop.share("from_dlpack", array, Array)
    return wrap(to_node("from_dlpack", array, None, target or (CPU if on_host else None)))


def full(
    shape: int | Shape,
    fill_value: Scalar | Array,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array with one value everywhere. By default the value decides the dtype."""
    kind = "f"
    if type(fill_value) in WEAK:
        kind = dt.SCALAR_DEFAULTS[type(fill_value)].kind
    else:
        fill_value = as_array("full", fill_value)
        dtype = fill_value.dtype if dtype is None else dtype
        device = fill_value.device if device is None else device
    return _filled(
        "full", as_shape("full", shape), fill_value, *resolve("full", dtype, device, kind)
    )


def full_like(
    x: Array,
    /,
    fill_value: Scalar | Array,
    *,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array like `x`, with one value everywhere."""
    shape, dtype, device = _like("full_like", x, dtype, device)
    return _filled("full_like", shape, fill_value, dtype, device)


def empty(
    shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array whose values are to be written before they are read."""
    return _filled("empty", as_shape("empty", shape), 0, *resolve("empty", dtype, device, "f"))


def empty_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array like `x`, whose values are to be written before they are read."""
    shape, dtype, device = _like("empty_like", x, dtype, device)
    return _filled("empty_like", shape, 0, dtype, device)


def zeros(
    shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of zeros."""
    return _filled("zeros", as_shape("zeros", shape), 0, *resolve("zeros", dtype, device, "f"))


def zeros_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of zeros like `x`."""
    shape, dtype, device = _like("zeros_like", x, dtype, device)
    return _filled("zeros_like", shape, 0, dtype, device)


def ones(
    shape: int | Shape, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of ones."""
    return _filled("ones", as_shape("ones", shape), 1, *resolve("ones", dtype, device, "f"))


def ones_like(
    x: Array, /, *, dtype: DType | None = None, device: DeviceLike | None = None
) -> Array:
    """An array of ones like `x`."""
    shape, dtype, device = _like("ones_like", x, dtype, device)
    return _filled("ones_like", shape, 1, dtype, device)


def _whole_range(start: int, step: int, length: int, dtype: DType, device: Device) -> Node:
    for end in (start, start + step * max(length - 1, 0)):
        constant("arange", end, dtype)  # raises unless it fits
    node = movement.iota(length, device)
    # The arithmetic wraps, which gives the right bits for every value that fits.
    for op, number, neutral in ((ew.MULTIPLY, step, 1), (ew.ADD, start, 0)):
        if number != neutral:
            node = binary(op, node, (number + 2**63) % 2**64 - 2**63)
    return cast(node, dtype)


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


def _line(start: Any, step: Any, length: int, device: Device) -> Node:
    """``start + i * step`` in doubles, so that no narrower dtype sees an error build up."""
    steps = cast(movement.iota(length, device), dt.float64)
    return binary(ew.ADD, binary(ew.MULTIPLY, steps, step), start)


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


def _band(name: str, op: ew.Elementwise, rows: int, columns: int, k: Any, device: Device) -> Node:
    """Compare each cell's column with its row plus `k`."""
    k = max(-rows, min(as_int(name, "k", k), columns))
    row = movement.reshape(binary(ew.ADD, movement.iota(rows, device), k), (rows, 1))
    return binary(op, movement.iota(columns, device), row)


def eye(
    n_rows: int,
    n_cols: int | None = None,
    /,
    *,
    k: int = 0,
    dtype: DType | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """A matrix of zeros with ones on diagonal `k`; a positive `k` is above the main one."""
    rows, columns = as_shape("eye", (n_rows, n_rows if n_cols is None else n_cols))
    dtype, device = resolve("eye", dtype, device, "f")
    return wrap(cast(_band("eye", ew.EQUAL, rows, columns, k, device), dtype))


def _triangle(name: str, op: ew.Elementwise, x: Any, k: int) -> Array:
    node = node_of(name, x)
    if not node.shape:
        raise ValueError(f"{name}: needs a matrix, got shape ()")
    rows, columns = (node.shape * 2)[-2:]  # like NumPy, repeat a vector in every row
    return wrap(where(_band(name, op, rows, columns, k, node.device), node, False))


def tril(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros above diagonal `k`."""
    return _triangle("tril", ew.LESS_EQUAL, x, k)


def triu(x: Array, /, *, k: int = 0) -> Array:
    """Each matrix with zeros below diagonal `k`."""
    return _triangle("triu", ew.GREATER_EQUAL, x, k)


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
