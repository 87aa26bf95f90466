"""Nodes from foreign data and Python scalars, and conversions between dtypes."""

from __future__ import annotations

import cmath
import copy
from math import copysign, prod
from typing import Any

import mlx.core as mx
import numpy as np

from .._backends.base import TINY_SIZE
from .._backends.registry import mlx_backend
from .._base import dtypes as dt
from .._base import parallel
from .._base.config import current
from .._base.devices import CPU, Device
from .._base.errors import ComplexWarning, warn
from .._base.shapes import MAX_RANK, Shape, check_limits
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import HOST_DATA, Node, leaf
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .._primitives.movement import BITCAST, FULL, TRANSFER
from .._runtime.record import make, record
from .._runtime.reports import reporting
from .._runtime.tracing import refuse_mlx_tracer

_MAX_CONSTANTS = 512
_constants: list[dict[Any, Node]] = [{} for _ in dt.ALL]


def to_numpy(name: str, obj: Any, dtype: dt.DType | None = None) -> Value:
    """A new NumPy array from Python data, with errors that name the caller."""
    try:
        # bfloat16 is rounded later, from doubles.
        target = None if dtype is None else np.float64 if dtype is dt.bfloat16 else dtype._numpy
        return reporting(np.array, obj, target)
    except (OverflowError, TypeError, ValueError) as error:
        if type(obj) is int and dtype is not None:  # past 64 bits NumPy does not name the value
            shown = obj if obj.bit_length() <= 128 else f"of {obj.bit_length()} bits"
            raise OverflowError(
                f"{name}: Python integer {shown} out of bounds for {dtype}"
            ) from None
        raise type(error)(f"{name}: {error}") from None


def constant(name: str, value: dt.Scalar, dtype: dt.DType) -> Node:
    """A Python scalar as a 0-d node. Code uses the same few again and again."""
    cache = _constants[dtype._index]
    # Equal numbers share a node, but zeros of opposite sign must not.
    if type(value) is complex:
        key: Any = repr(value)
    else:
        key = value or (copysign(1, value),)  # type: ignore[arg-type]
    node = cache.get(key)
    if node is None:
        if dtype is dt.bfloat16:
            return cast(constant(name, value, dt.float32), dtype)
        node = leaf(to_numpy(name, value, dtype), dtype, CPU, HOST_DATA)
        if dtype.kind in "fc" and cmath.isinf(node.host) and not cmath.isinf(value):
            return node  # an overflow is reported each time
        if len(cache) >= _MAX_CONSTANTS:
            cache.clear()
        cache[key] = node
    return node


def full(name: str, shape: Shape, value: dt.Scalar, dtype: dt.DType, device: Device) -> Node:
    if len(shape) > MAX_RANK:
        check_limits(FULL.name, shape)
    return make(FULL, (constant(name, value, dtype),), (shape,), shape, prod(shape), dtype, device)


def numpy_dtype(name: str, array: Value) -> dt.DType:
    dtype = dt.FROM_NUMPY.get(array.dtype) or dt.native(array.dtype)
    if type(dtype) is not dt.DType:
        raise TypeError(
            f"{name}: Unsupported dtype {array.dtype}; only booleans and numbers can be stored. "
            "Keep text and objects in NumPy's arrays or in lists"
        )
    return dtype


def from_numpy(name: str, array: Value, dtype: dt.DType, device: Device, *, fresh: bool) -> Node:
    """A node with the array's values. `fresh` says that nobody else holds the array."""
    if array.size > TINY_SIZE or not array.size:
        check_limits(name, array.shape)
    if dtype is dt.bfloat16:
        return cast(from_numpy(name, array, dt.float32, device, fresh=fresh), dtype)
    if array.dtype != dtype._numpy:
        if array.dtype.kind == "c" and dtype.kind not in "bc":
            _warn_of_lost_imaginary_part(name)
            array = array.real
        array, fresh = reporting(array.astype, dtype._numpy), True
    if not fresh and array.size > TINY_SIZE:
        # The one copy that must be made goes to where the data will most likely be used.
        for target in (device, CPU):
            if mlx_backend(target).wants(dtype, current().engine):
                with lock:
                    return mlx_backend(target).from_numpy(array, dtype, device)
    if not fresh:
        counters.copied(array.nbytes)
        array = parallel.copy(array) if array.flags.c_contiguous else array.copy(order="K")
    return leaf(array, dtype, device, HOST_DATA)


def from_mlx(name: str, array: Value, device: Device) -> Node:
    check_limits(name, tuple(array.shape))
    # The caller's handle may be assigned to later, and its pending work belongs to this thread.
    array = copy.copy(array)
    refuse_mlx_tracer(name, array)
    mx.eval(array)
    with lock:
        return mlx_backend(device).from_mlx(array, dt.as_dtype(name, array.dtype), device)


def _warn_of_lost_imaginary_part(name: str) -> None:
    warn(f"Casting complex values to real discards the imaginary part, in {name}", ComplexWarning)


def cast(x: Node, dtype: dt.DType, name: str = "astype") -> Node:
    if x.dtype is dtype:
        return x
    if x.dtype.kind == "c" and dtype.kind not in "bc":
        _warn_of_lost_imaginary_part(name)
        return cast(record(ew.REAL, (x,)), dtype)
    return make(ew.CAST, (x,), (dtype,), x.shape, x.size, dtype)


def transfer(x: Node, device: Device) -> Node:
    return x if x.device is device else make(TRANSFER, (x,), (), x.shape, x.size, x.dtype, device)


def bitcast(x: Node, dtype: dt.DType) -> Node:
    """The same bytes as another dtype. A change of item size rescales the last axis."""
    if x.dtype is dt.bfloat16 and dtype is not x.dtype:  # the host holds it as float32
        wide = record(BITCAST, (cast(x, dt.float32),), dt.uint32)
        x = cast(record(ew.RIGHT_SHIFT, (wide, constant("view", 16, dt.uint32))), dt.uint16)
    elif x.dtype is dt.complex128 and dtype is dt.bfloat16:
        x = record(BITCAST, (x,), dt.uint16)
    return x if x.dtype is dtype else record(BITCAST, (x,), dtype)
