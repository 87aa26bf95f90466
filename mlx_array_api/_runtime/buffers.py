"""An evaluated node's value, as a NumPy array or as an MLX array."""

from __future__ import annotations

from sys import getrefcount

import mlx.core as mx
import numpy as np

from .. import _backend
from .. import _dtypes as dt
from .._primitives.base import Value
from . import memory, observe, staging
from .node import LENT, TRACED, Node
from .streams import check_process, lock, stream

_KEEP_BOTH = 2**20  # bytes; a larger value is not held in both forms


def host_value(node: Node) -> Value:
    """The value as a NumPy array, which must not be changed. On the CPU this copies nothing."""
    value = node.host
    if value is not None:
        return value
    if node.route is TRACED:
        return np.asarray(node.mlx)  # its transform decides whether it may be read
    check_process("asarray")
    with lock:
        if staging.staged:
            staging.flush()
        value = node.mlx
        if node.dtype is dt.bfloat16:
            with mx.stream(stream("cpu")):
                value = value.astype(mx.float32)
        elif node.on_cuda and node.nbytes > _KEEP_BOTH:
            # Reading moves a CUDA buffer off the card for good, so read a copy of it.
            observe.copied(node.nbytes)
            with mx.stream(stream("gpu")):
                value = mx.where(mx.array(True), value, value)
        mx.eval(value)
        node.host = value = np.asarray(value)
        return value


def upload(value: Value, dtype: dt.DType) -> Value:
    """Copy a NumPy array into MLX's memory, whatever its strides."""
    check_process("asarray")
    memory.check_available("asarray", value.nbytes, value.shape)
    observe.copied(value.nbytes)
    # Column order is kept, as for a transposed view, unless CUDA could not copy it.
    dense = value.flags.c_contiguous or (value.flags.f_contiguous and not _backend.HAS_CUDA)
    if not dense or min(value.strides, default=0) < 0:  # an axis of length one may run backwards
        value = value.copy()
    # Left to itself MLX narrows float64. Unlike `mx.asarray`, `mx.array` always copies.
    return mx.array(value, dtype=dtype._mlx)


def mlx_value(node: Node) -> Value:
    """The value as an MLX array, which must not be assigned to. Hold the lock."""
    if node.mlx is None:
        if node.route is LENT:
            return upload(node.host, node.dtype)
        node.mlx = upload(node.host, node.dtype)
        if node.nbytes > _KEEP_BOTH:
            node.host = None
    return node.mlx


def owns_buffer(node: Node) -> bool:
    """Whether the node's host buffer is contiguous, and nothing else can see it.

    Each count includes the reference that `getrefcount` itself is given.
    """
    if node.host is None or node.route is LENT or getrefcount(node.host) > 2:
        return False
    flags = node.host.flags
    if not (flags.forc and flags.writeable):
        return False
    return bool(
        flags.owndata
        or (
            type(node.host.base) is np.ndarray
            and getrefcount(node.host.base) == 2
            and node.host.base.flags.owndata
        )
    )
