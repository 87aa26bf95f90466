"""Our streams.

MLX's ordinary streams belong to the thread that made them. Ours may be used by any thread, but
only by one at a time: hold the lock.
"""

from __future__ import annotations

from functools import cache

import mlx.core as mx

from ..installation import check_process


@cache
def stream(place: str) -> mx.Stream:
    """Our stream on MLX's "cpu" or "gpu"."""
    check_process("eval")
    return mx.new_thread_unsafe_stream(mx.gpu if place == "gpu" else mx.cpu)
