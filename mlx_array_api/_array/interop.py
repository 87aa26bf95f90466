"""Exchange with NumPy, DLPack and pickle."""

from __future__ import annotations

import copy
from types import SimpleNamespace
from typing import Any

import numpy as np

from .._backends import dlpack
from .._backends.base import Stored
from .._backends.registry import mlx_backend
from .._base import dtypes as dt
from .._base.devices import CPU, GPU, Device, present
from .._base.shapes import check_limits
from .._graph.convert import from_numpy, numpy_dtype
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives.base import Value
from .._runtime.evaluate import evaluate, quietly, read
from .._runtime.record import frozen
from .._runtime.tracing import refuse_traced
from .handle import Handle, View, borrow, can_lend, lend, load, storage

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
    with lock:
        node = load(x)
        was_on_host, value = node.host is not None, read(node)
        if isinstance(node.stored, Stored) and node.size > 1 and not was_on_host:
            node.host = None  # it was downloaded just now, so it need not be copied again
            return quietly(value.astype, dtype or value.dtype, "C", "unsafe", True, False)
    counters.copied(value.nbytes)
    return quietly(value.astype, dtype or value.dtype, "C")


def _gpu() -> Any:
    """The GPU's back end, if DLPack can reach its memory without the host."""
    if GPU not in present:
        return None
    backend: Any = mlx_backend(GPU)
    return None if backend.dlpack_device == dlpack.HOST else backend


def dlpack_device(x: Handle) -> tuple[int, int]:
    spec = x._node or x._link
    gpu = _gpu() if spec.device is GPU and 0 not in spec.shape else None
    return gpu.dlpack_device if gpu else dlpack.HOST


def to_dlpack(
    x: Handle, stream: Any, max_version: tuple[int, int] | None, dl_device: Any, copy: bool | None
) -> Any:
    own = dlpack_device(x)
    if stream is not None and own == dlpack.HOST:
        raise ValueError(f"__dlpack__: host memory takes no stream, got {stream!r}")
    # A consumer that can use a GPU names its stream, or gives no options at all; NumPy gives only a
    # version. Only the host's memory can be lent.
    takes_gpu = stream is not None or max_version is None
    target = own if takes_gpu and copy is not False else dlpack.HOST
    if dl_device is not None:
        target = dlpack.device_pair(dl_device)
    if target not in (own, dlpack.HOST):
        raise BufferError(f"__dlpack__: cannot export {_describe(x)} to device {dl_device}")
    if copy is False and not (target == dlpack.HOST and can_lend(x, copy)):
        raise BufferError(f"__dlpack__: {_describe(x)} must be copied")
    if max_version is not None and max_version[0] < 1:
        max_version = None
    if target != dlpack.HOST:
        _untraced("__dlpack__", x)
        with lock:
            evaluate(node := frozen(load(x)))
            return _gpu().to_dlpack(node, max_version)

    is_bfloat16 = (x._node or x._link).dtype is dt.bfloat16
    array, copied = to_numpy("__dlpack__", x, None, copy), not can_lend(x, copy)
    if is_bfloat16:  # which the host holds as float32
        array = np.asarray(array.view(np.uint32) >> 16, np.uint16)
    # PyTorch aborts on negative strides, and the old protocol cannot say "read-only".
    if min(array.strides, default=0) < 0 or not (max_version or array.flags.writeable):
        if copy is False:
            raise BufferError("__dlpack__: a reversed or read-only view must be copied")
        array, copied = array.copy(), True
    capsule = array.__dlpack__(max_version=max_version)
    if is_bfloat16:
        dlpack.tensor_of(capsule).mark_as_bfloat16()
    return dlpack.marked_as_copy(capsule) if copied else capsule


def from_gpu(x: Any) -> Node | None:
    """A copy of a foreign array, if that is on our GPU and need not leave it."""
    where = dlpack.device_pair(x.__dlpack_device__())
    if where == dlpack.HOST or not (gpu := _gpu()) or where != gpu.dlpack_device:
        return None
    with lock:
        return gpu.from_dlpack(x)


def request_on_host(x: Any, copy: bool | None) -> Any:
    """A producer's capsule for host memory. Its exceptions are its own."""
    options: dict[str, Any] = {"max_version": (1, 0), "copy": False if copy is False else None}
    if dlpack.device_pair(x.__dlpack_device__())[0] != dlpack.HOST[0]:
        return x.__dlpack__(dl_device=dlpack.HOST, **options)
    try:
        return x.__dlpack__(**options)
    except TypeError:  # before 2023 the protocol had no options, and never copied
        return x.__dlpack__()


def from_capsule(capsule: Any) -> tuple[Value, dt.DType]:
    """A NumPy array over a capsule's memory, and its true dtype: bfloat16 comes as uint16."""
    tensor = dlpack.tensor_of(capsule)
    dtype = tensor.dtype()
    if dtype is dt.bfloat16:
        tensor.mark_as_uint16()
    return np.from_dlpack(SimpleNamespace(__dlpack__=lambda **_: capsule)), dtype


def to_mlx(x: Handle) -> Value:
    _untraced("to_mlx", x)
    node = frozen(load(x))
    if node.dtype._mlx is None:
        raise TypeError(f"to_mlx: MLX has no {node.dtype}; convert with astype first")
    with lock:
        evaluate(node)
        backend = mlx_backend(node.device)
        # A handle of its own, since it can be assigned to.
        return copy.copy(backend.to_mlx(node))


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
    result._node = result._value = None
    result._link = View(base, (array.shape, strides, offset), dtype, CPU)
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
