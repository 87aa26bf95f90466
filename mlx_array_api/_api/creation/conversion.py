"""Arrays from existing data."""

from __future__ import annotations

from typing import Any

import mlx.core as mx
import numpy as np

from ..._array import interop, literals
from ..._array.array import Array, wrap, wrap_any, wrap_mutable
from ..._array.handle import as_view, is_number, load
from ..._array.operands import WEAK, foreign_array, to_node
from ..._backends import dlpack
from ..._base import dtypes as dt
from ..._base.devices import CPU, DeviceLike, as_device
from ..._base.dtypes import DTypeLike
from ..._graph.convert import bitcast
from ..._runtime.tracing import refuse_mlx_tracer
from ..orders import in_order

_NEVER_FOREIGN = frozenset({Array, np.ndarray, list, *WEAK})


def asarray(
    obj: Any,
    /,
    dtype: DTypeLike = None,
    order: str | None = None,
    *,
    device: DeviceLike | None = None,
    copy: bool | None = None,
    like: Any = None,
) -> Array:
    """An array from another array, a scalar, nested sequences or a buffer.

    Our own arrays and MLX's are not copied unless they must be. Other memory is copied, unless
    ``copy=False``: then it is shared, and operations on it run at once instead of waiting.
    NumPy's `order` may be "C" or "F"; its other orders and `like` change nothing.
    """
    if order is not None and order != "K":
        given = asarray(obj, dtype, device=device, copy=copy)
        if (result := in_order("asarray", given, order)) is not given and copy is False:
            raise ValueError(f"asarray: Unable to avoid copy of this array in order {order!r}")
        return result
    if type(copy) is str:  # type: ignore[comparison-overlap]
        raise ValueError(
            "asarray: strings are not allowed for 'copy' keyword. Use True/False/None instead."
        )
    if dtype is not None:
        if isinstance(obj, np.ndarray) and not obj.dtype.isnative:  # as from a FITS file
            dtype = dt.native(dtype)
        dtype = dt.as_dtype("asarray", dtype)
    if device is not None:
        device = as_device("asarray", device)
    if type(obj) is Array:
        spec = obj._node or obj._link
        if (dtype is None or dtype is spec.dtype) and (device is None or device is spec.device):
            if copy is None and not spec.shape:
                copy = is_number(obj)
            return wrap_mutable(load(obj)) if copy else obj
    elif copy is not False and type(obj) in literals.LISTS:
        if (small := literals.from_list(Array, obj, dtype, device)) is not None:
            return small
    elif copy is False and isinstance(obj, mx.array):
        if dtype is None or dtype == obj.dtype:
            return wrap_mutable(to_node("asarray", obj, None, device))
    elif copy is False and type(obj) not in WEAK and not isinstance(obj, list | tuple | np.generic):
        array = foreign_array("asarray", obj)
        if (dtype is None or dtype == array.dtype) and device in (None, CPU):
            return interop.share("asarray", array, Array)
    if copy is False:
        raise ValueError(
            f"asarray: Unable to avoid copy of this {type(obj).__name__} "
            f"with dtype={dtype} and device={device}"
        )
    if type(obj) not in _NEVER_FOREIGN and hasattr(obj, "__dlpack_device__"):
        obj = _own(obj) if copy else obj
        if not isinstance(obj, mx.array) and (node := interop.from_gpu(obj)) is not None:
            obj = wrap(node)
    return wrap_mutable(to_node("asarray", obj, dtype, device))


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
        return wrap_mutable(to_node("from_dlpack", _own(x) if copy else x, None, target))
    on_host = dlpack.device_pair(x.__dlpack_device__())[0] == dlpack.HOST[0]
    if copy is False and not (on_host and target in (None, CPU)):
        raise BufferError("from_dlpack: only the CPU's memory can be shared without a copy")
    if target is not CPU and (node := interop.from_gpu(x)) is not None:
        return wrap_mutable(node)
    array, dtype = interop.from_capsule(interop.request_on_host(x, copy))
    if copy is False:
        if dtype is dt.bfloat16:
            raise BufferError("from_dlpack: bfloat16 cannot be shared without a copy")
        return interop.share("from_dlpack", array, Array)
    node = to_node("from_dlpack", array, None, target or (CPU if on_host else None))
    return wrap_mutable(bitcast(node, dtype))


def _own(x: Any) -> Any:
    """`x`, or a copy if it is MLX's: NumPy can write to those, and MLX's copies share memory."""
    if not isinstance(x, mx.array):
        return x
    refuse_mlx_tracer("asarray", x)
    return mx.where(mx.array(True), x, x, stream=mx.cpu if x.dtype == mx.float64 else None)
