"""MLX work that is built but not yet run. Everything here needs the lock.

One `mx.eval` costs as much as many small kernels, so lowerings pile up and are flushed together.
No node keeps an unevaluated `mx.array` once evaluation has returned.
"""

from __future__ import annotations

from sys import getrefcount

import mlx.core as mx

from .. import _backend
from .._primitives.base import Value
from . import memory, streams
from .cuda import waiting
from .node import Node

# Flushing now and then bounds MLX's memory, and lets Ctrl-C through.
_MAX_NODES = 512
_MAX_CPU_BYTES = 2**27
# With this much to do, a GPU is started while the rest is still being lowered,
_EARLY_GPU_BYTES = 2**27
# but work that is under way may hold only about this share of its memory.
_GPU_SHARE = 1 / 16
_WATCHED_GPU_BYTES = 2**24  # less work is done before MLX's wait has fallen asleep

staged: list[Node] = []
_cpu_bytes = _gpu_bytes = 0.0
_started_bytes = 0.0  # those of `_gpu_bytes` that are under way


def reserve(node: Node, nbytes: float) -> None:
    """Make sure that MLX will get the memory for the work that is about to be staged."""
    global _cpu_bytes, _gpu_bytes, _started_bytes
    if len(staged) >= _MAX_NODES or _cpu_bytes > _MAX_CPU_BYTES:
        flush()
    if node.route.place == "cpu":
        # On CUDA the CPU would fetch an array that is under way without waiting for it.
        if _started_bytes:
            flush()
        if _backend.HAS_CUDA and streams.in_flight:
            streams.synchronize()
        memory.check_available(node.op.name, _cpu_bytes + nbytes, node.shape)
        _cpu_bytes += nbytes
    elif node.route.place == "gpu":
        if _gpu_bytes - _started_bytes > _EARLY_GPU_BYTES and not _cpu_bytes:
            if _gpu_bytes > memory.capacity("gpu") * _GPU_SHARE:
                flush()
            else:
                _started_bytes = _gpu_bytes
                _run(wait=False)
        _gpu_bytes += nbytes


def stage(node: Node, value: Value) -> None:
    staged.append(node)
    node.mlx = value
    node.settle()


def _start(values: list[Value], wait: bool) -> None:
    groups = [values]
    if _backend.HAS_GPU:
        # MLX gathers the outputs of one eval on one stream, and a GPU's refuses float64.
        arrays = [
            x for value in values for x in (value if isinstance(value, list | tuple) else [value])
        ]
        doubles = [x for x in arrays if x.dtype == mx.float64]
        if doubles:
            groups = [doubles, [x for x in arrays if x.dtype != mx.float64]]
    if wait and _gpu_bytes > _WATCHED_GPU_BYTES and _backend.HAS_CUDA and not _cpu_bytes:
        waiting.spin(groups[-1])
    for group in groups:
        (mx.eval if wait else mx.async_eval)(group)


def _run(wait: bool) -> None:
    # MLX frees or reuses the buffers of the nodes that only this list still refers to.
    staged[:] = [staged[i] for i in range(len(staged)) if getrefcount(staged[i]) > 2]
    try:
        _start([node.mlx for node in staged], wait)
    except (RuntimeError, ValueError, MemoryError) as cause:
        kind = MemoryError if "alloc" in str(cause).lower() else RuntimeError
        names = ", ".join(dict.fromkeys(node.op.name for node in staged))
        error = kind(f"{names}: MLX failed during evaluation: {cause}")
        for node in staged:
            node.fail(error)
        staged.clear()
        raise error from cause


def flush(wait: bool = True) -> None:
    global _cpu_bytes, _gpu_bytes, _started_bytes
    streams.in_flight |= not wait
    try:
        _run(wait)
    finally:
        _cpu_bytes = _gpu_bytes = _started_bytes = 0
    staged.clear()
