"""The lock around evaluation, and the MLX streams that it guards.

MLX's ordinary streams belong to the thread that made them. Ours may be used by any thread, but
only by one at a time.
"""

from __future__ import annotations

import atexit
import os
import threading

import mlx.core as mx

from .. import _backend

lock = threading.RLock()
#: Whether MLX may still be working on something that nobody waited for.
in_flight = False
_streams: dict[str, mx.Stream] = {}
_forked = False


def check_process(name: str) -> None:
    """MLX's CUDA build gets all its memory from the driver, which a forked child cannot use."""
    if _forked and _backend.HAS_CUDA:
        raise RuntimeError(
            f"{name}: MLX's CUDA build does not work in a forked process, even on the CPU; "
            "start processes with the 'spawn' method"
        )


def stream(place: str) -> mx.Stream:
    """Our stream on MLX's "cpu" or "gpu". Hold the lock while using it."""
    if place not in _streams:
        check_process("eval")
        _streams[place] = mx.new_thread_unsafe_stream(mx.gpu if place == "gpu" else mx.cpu)
    return _streams[place]


def synchronize() -> None:
    """Wait until all work started by `async_eval` has finished."""
    global in_flight
    with lock:
        for each in _streams.values():
            mx.synchronize(each)
        in_flight = False


def _quiesce() -> None:
    lock.acquire()
    synchronize()


def _after_fork_in_child() -> None:
    global _forked
    _forked = True
    _streams.clear()  # the threads that served them exist only in the parent
    lock.release()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_quiesce, after_in_parent=lock.release, after_in_child=_after_fork_in_child
    )
# A daemon thread that is inside MLX when the interpreter ends aborts the process. Keep them out.
atexit.register(_quiesce)
