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
from .node import Node

# Flushing now and then bounds MLX's memory, and lets Ctrl-C through.
_MAX_NODES = 512
_MAX_CPU_BYTES = 2**27
# With this much to do, a GPU is started while the rest is still being lowered.
_EARLY_GPU_BYTES = 2**29

staged: list[Node] = []
_cpu_bytes = _gpu_bytes = 0.0
_started = False  # whether some of the staged work is under way


def reserve(node: Node, nbytes: float) -> None:
    """Make sure that MLX will get the memory for the work that is about to be staged."""
    global _cpu_bytes, _gpu_bytes
    place = node.route.place
    # On CUDA the CPU fetches an array that is under way without waiting for it.
    if len(staged) >= _MAX_NODES or _cpu_bytes > _MAX_CPU_BYTES or (_started and place == "cpu"):
        flush()
    if place == "cpu":
        if _backend.HAS_CUDA and streams.in_flight:
            streams.synchronize()
        memory.check_available(node.op.name, _cpu_bytes + nbytes, node.shape)
        _cpu_bytes += nbytes
    elif place == "gpu":
        if _gpu_bytes > _EARLY_GPU_BYTES:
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
    for group in groups:
        (mx.eval if wait else mx.async_eval)(group)


def _run(wait: bool) -> None:
    global _gpu_bytes, _started
    _started = not wait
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
    finally:
        _gpu_bytes = 0


def flush(wait: bool = True) -> None:
    global _cpu_bytes, _started
    streams.in_flight |= not wait
    _cpu_bytes = 0
    _run(wait)
    staged.clear()
    _started = False
