"""Arrays with one value everywhere."""

from __future__ import annotations

from typing import Any

from ... import _dtypes as dt
from ..._array.array import Array, as_array, wrap
from ..._array.operands import WEAK, to_node
from ..._config import choose_device
from ..._devices import Device, DeviceLike, as_device, default_dtype
from ..._dtypes import DType, Scalar
from ..._graph import convert, movement
from ..._primitives.movement import FULL
from ..._runtime.record import record
from ..._shapes import Shape, as_shape, broadcasts_to


def resolve(name: str, dtype: Any, device: DeviceLike | None, kind: str) -> tuple[DType, Device]:
    """The dtype and device of a new array, either of which may be left to the default."""
    if dtype is None:
        target = choose_device(name, device)
        return default_dtype(target, kind), target
    dtype = dt.as_dtype(name, dtype)
    return dtype, choose_device(name, device)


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
        if dtype is None and type(fill_value) is int and fill_value >= 2**63:
            dtype = dt.uint64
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
