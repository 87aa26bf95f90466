"""Checks and conversions for the arguments of a draw."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _dtypes as dt
from .._api.creation import resolve
from .._api.data_types import astype
from .._api.utility import any as any_true
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, to_node
from .._devices import Device, DeviceLike
from .._dtypes import DType
from .._ir.node import TRACED
from .._shapes import Shape, as_shape, broadcast, broadcasts_to


def result_shape(name: str, size: Any, *parameters: Array | int) -> Shape:
    needed = broadcast(name, *[x.shape for x in parameters if isinstance(x, Array)])
    shape = needed if size is None else as_shape(name, size)
    if not broadcasts_to(needed, shape):
        raise ValueError(f"{name}: parameters of shape {needed} do not broadcast to size {shape}")
    return shape


def home(device: DeviceLike | None, *parameters: Any) -> DeviceLike | None:
    """The device that was asked for, or else that of the first array among the parameters."""
    if device is not None:
        return device
    return next((x.device for x in parameters if isinstance(x, Array)), None)


def floating(name: str, dtype: DType | None, device: DeviceLike | None) -> tuple[DType, Device]:
    dtype, device = resolve(name, dtype, device, "f")
    if dtype.kind != "f":
        raise TypeError(f"{name}: the dtype must be real floating, not {dtype}")
    return dtype, device


def real_parameter(name: str, value: Any, dtype: DType, device: Device) -> Array:
    if not isinstance(value, int | float) and node_of(name, value).dtype.kind == "c":
        raise TypeError(f"{name}: the parameters must be real, not complex")
    return wrap(to_node(name, value, dt.widened(dtype), device))


def anywhere(fault: Array | bool) -> bool:
    """Whether parameters are at fault. Those that a transform traces may have no values to read."""
    if isinstance(fault, Array):
        return load(fault).route is not TRACED and bool(any_true(fault))
    return fault


def integer_bound(value: Any) -> Array | int:
    """A bound of `integers`. Python's stay as they are, since 2**64 fits in no dtype."""
    if isinstance(value, int | np.integer):
        return int(value)
    bound = wrap(node_of("integers", value))
    if bound.dtype.kind not in "biu":
        raise TypeError(f"integers: the bounds must be integers, not {bound.dtype}")
    return bound


def wrapped(bound: Array | int) -> Any:
    """A bound modulo 2**64."""
    return bound % 2**64 if isinstance(bound, int) else astype(bound, dt.uint64)
