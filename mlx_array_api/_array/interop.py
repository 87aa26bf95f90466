"""Exchange with NumPy, DLPack and pickle."""

from __future__ import annotations

import copy
from typing import Any

import numpy as np

from .. import _dtypes as dt
from .._backends.registry import mlx_backend
from .._devices import CPU, Device
from .._graph.convert import from_numpy, numpy_dtype
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives.base import Value
from .._runtime.evaluate import evaluate, quietly, read
from .._runtime.record import frozen
from .._runtime.tracing import refuse_traced
from .._shapes import check_limits
from .handle import Handle, View, borrow, can_lend, lend, load, storage

DLPACK_CPU = (1, 0)
PICKLE_VERSION = 1


def _untraced(name: str, x: Handle) -> None:
    if isinstance(node := storage(x), Node):
        refuse_traced(name, node)


def _describe(x: Handle) -> str:
    spec = x._node or x._link
    return f"a {spec.dtype} array on {spec.device}"


def to_numpy(name: str, x: Handle, dtype: Any = None, copy: bool | None = None) -> Value:
    """The memory of `x` on loan if possible and allowed, and otherwise a copy."""
    _untraced(name, x)
    if counters.active:
        counters.exported()
    converts = dtype is not None and np.dtype(dtype) != (x._node or x._link).dtype._numpy
    if not converts and can_lend(x, copy):
        return lend(x)
    if copy is False:
        purpose = f" when converting to {dtype}" if converts else ""
        raise ValueError(f"{name}: Unable to avoid copy of {_describe(x)}{purpose}")
    value = read(load(x))
    counters.copied(value.nbytes)
    return quietly(value.astype, dtype or value.dtype, "C")


def dlpack_device(x: Handle) -> tuple[int, int]:
    return DLPACK_CPU


def to_dlpack(
    x: Handle,
    stream: Any,
    max_version: tuple[int, int] | None,
    dl_device: tuple[int, int] | None,
    copy: bool | None,
) -> Any:
    if stream is not None:
        raise ValueError(f"__dlpack__: host memory takes no stream, got {stream!r}")
    if dl_device is not None and (int(dl_device[0]), dl_device[1]) != DLPACK_CPU:
        raise BufferError(f"__dlpack__: cannot export to device {dl_device}, only to the CPU")
    if copy is False and not can_lend(x, copy):
        raise BufferError(f"__dlpack__: {_describe(x)} must be copied")
    if (x._node or x._link).dtype is dt.bfloat16:
        return to_mlx(x).__dlpack__(dl_device=DLPACK_CPU, copy=True)
    array = to_numpy("__dlpack__", x, None, copy)
    versioned = max_version is not None and max_version[0] >= 1
    # PyTorch aborts on negative strides, and the old protocol cannot say "read-only".
    if min(array.strides, default=0) < 0 or not (versioned or array.flags.writeable):
        if copy is False:
            raise BufferError("__dlpack__: a reversed or read-only view must be copied")
        array = array.copy()
    return array.__dlpack__(max_version=max_version) if versioned else array.__dlpack__()


def to_mlx(x: Handle) -> Value:
    _untraced("to_mlx", x)
    node = frozen(load(x))
    if node.dtype._mlx is None:
        raise TypeError(f"to_mlx: MLX has no {node.dtype}; convert with astype first")
    with lock:
        evaluate(node)
        backend = mlx_backend(node.device)
        # A handle of its own, since it can be assigned to.
        array = copy.copy(backend.to_mlx(node))
        backend.watch(array)
        return array


def share(name: str, array: Value, new: type[Handle]) -> Any:
    """A handle over a NumPy array's own memory."""
    dtype = numpy_dtype(name, array)
    size = array.itemsize
    if not (array.dtype.isnative and array.flags.aligned) or any(s % size for s in array.strides):
        raise ValueError(f"{name}: unaligned or byte-swapped data cannot be used without a copy")
    check_limits(name, array.shape)
    base = object.__new__(new)
    if array.flags.c_contiguous:
        borrow(base, array.view(), dtype)
        return base
    # Borrow the whole stretch of memory, and show the array as a view of it.
    strides = tuple(stride // size for stride in array.strides)
    reaches = [(n - 1) * stride for n, stride in zip(array.shape, strides, strict=True)]
    lowest = array[tuple(slice(-1, None) if reach < 0 else slice(1) for reach in reaches)]
    length = sum(map(abs, reaches)) + 1
    borrow(base, np.lib.stride_tricks.as_strided(lowest, (length,), (size,)), dtype)
    offset = -sum(reach for reach in reaches if reach < 0)
    result = object.__new__(new)
    result._node, result._link = None, View(base, (array.shape, strides, offset), dtype, CPU)
    return result


def get_state(x: Handle) -> tuple[Any, ...]:
    """Pickle format 1: version, dtype name, device name, NumPy array (float32 for bfloat16)."""
    _untraced("pickle", x)
    node = frozen(load(x))
    return PICKLE_VERSION, node.dtype.name, node.device.name, read(node)


def from_state(state: tuple[Any, ...]) -> Node:
    if state[0] != PICKLE_VERSION:
        raise ValueError(
            f"pickle: format {state[0]} comes from a newer mlx_array_api; upgrade to load it"
        )
    _, dtype, device, array = state
    return from_numpy(
        "pickle", np.asarray(array), dt.BY_NAME[dtype], Device(device, True), fresh=False
    )
