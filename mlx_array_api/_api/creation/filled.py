"""Arrays with one value everywhere. NumPy's `subok` changes nothing."""

from __future__ import annotations

from typing import Any

from ..._array.array import Array, as_array, wrap_mutable
from ..._array.operands import WEAK, to_node
from ..._base import dtypes as dt
from ..._base.config import choose_device, default_dtype
from ..._base.devices import Device, DeviceLike, as_device
from ..._base.dtypes import DType, DTypeLike, Scalar
from ..._base.shapes import Shape, as_shape, broadcasts_to
from ..._graph import convert, movement
from ..._primitives.movement import FULL
from ..._runtime.record import record
from ..orders import in_order


def resolve(name: str, dtype: Any, device: DeviceLike | None, kind: str) -> tuple[DType, Device]:
    """The dtype and device of a new array, either of which may be left to the default."""
    dtype = default_dtype(kind) if dtype is None else dt.as_dtype(name, dtype)
    return dtype, choose_device(name, device)


def _like(name: str, x: Any, value: Any, dtype: Any, order: str, shape: Any, device: Any) -> Array:
    x = as_array(name, x)
    result = _filled(
        name,
        x.shape if shape is None else as_shape(name, shape),
        value,
        x.dtype if dtype is None else dt.as_dtype(name, dtype),
        x.device if device is None else as_device(name, device),
    )
    return result if order == "K" else in_order(name, result, order)


def _new(
    name: str, shape: Any, value: Any, dtype: Any, order: str, device: Any, kind: str = "f"
) -> Array:
    result = _filled(name, as_shape(name, shape), value, *resolve(name, dtype, device, kind))
    return result if order == "C" else in_order(name, result, order)


def _filled(name: str, shape: Shape, value: Any, dtype: DType, device: Device) -> Array:
    if type(value) in WEAK:
        return wrap_mutable(convert.full(name, shape, value, dtype, device))
    node = to_node(name, value, dtype, device)
    if not broadcasts_to(node.shape, shape):
        raise ValueError(f"{name}: cannot broadcast a value of shape {node.shape} to {shape}")
    return wrap_mutable(
        movement.broadcast_to(node, shape) if node.shape else record(FULL, (node,), shape)
    )


def full(
    shape: int | Shape,
    fill_value: Scalar | Array,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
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
    return _new("full", shape, fill_value, dtype, order, device, kind)


def full_like(
    x: Array,
    /,
    fill_value: Scalar | Array,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    *,
    shape: int | Shape | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array like `x`, with one value everywhere."""
    return _like("full_like", x, fill_value, dtype, order, shape, device)


def empty(
    shape: int | Shape,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array whose values are to be written before they are read."""
    return _new("empty", shape, 0, dtype, order, device)


def empty_like(
    x: Array,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    *,
    shape: int | Shape | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array like `x`, whose values are to be written before they are read."""
    return _like("empty_like", x, 0, dtype, order, shape, device)


def zeros(
    shape: int | Shape,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array of zeros."""
    return _new("zeros", shape, 0, dtype, order, device)


def zeros_like(
    x: Array,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    *,
    shape: int | Shape | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array of zeros like `x`."""
    return _like("zeros_like", x, 0, dtype, order, shape, device)


def ones(
    shape: int | Shape,
    dtype: DTypeLike = None,
    order: str = "C",
    *,
    device: DeviceLike | None = None,
) -> Array:
    """An array of ones."""
    return _new("ones", shape, 1, dtype, order, device)


def ones_like(
    x: Array,
    /,
    dtype: DTypeLike = None,
    order: str = "K",
    subok: bool = True,
    *,
    shape: int | Shape | None = None,
    device: DeviceLike | None = None,
) -> Array:
    """An array of ones like `x`."""
    return _like("ones_like", x, 1, dtype, order, shape, device)
