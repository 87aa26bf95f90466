"""An evaluated node's value as a NumPy array, wherever it was computed."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import TRACED, Node
from .._primitives.base import Value
from . import base
from .installation import check_process
from .mlx.streams import stream

#: A value of more bytes is not kept both on the host and in MLX's memory.
KEEP_BOTH = 2**20


def host_value(node: Node) -> Value:
    """The value as a NumPy array, which must not be changed. On the CPU this copies nothing."""
    value = node.host
    if value is not None:
        return value if node.shape else np.asarray(value)
    if node.route is TRACED:
        return np.asarray(node.tracer)  # its transform decides whether it may be read
    if counters.active and counters.should_time():
        return counters.timed(host_value, node)
    check_process("asarray")
    with lock:
        if base.queued:
            base.flush()
        value = node.stored
        if isinstance(value, base.Stored):
            value = value.download()
            if counters.active:
                counters.transferred(node.nbytes)
        else:
            if node.dtype is dt.bfloat16:
                base.wait_for_others(None)
                value = value.astype(mx.float32, stream=stream("cpu"))
            mx.eval(value)
            value = np.asarray(value).view(node.dtype._numpy)  # or int64 would be `longlong`
        node.host = value
        return value
