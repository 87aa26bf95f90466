"""Wait for a short while by watching memory, as CuPy and PyTorch do.

MLX puts the thread to sleep, and waking it can take as long as a kernel over 100 MB. This only
saves time: `mx.eval` must follow, and decides when the work is done.
"""

from __future__ import annotations

import ctypes
from functools import cache
from time import perf_counter

import mlx.core as mx

from ..._primitives.base import Value
from ..streams import stream
from . import nvrtc
from .nvrtc import as_int32

_PATIENCE = 0.002  # seconds
_SEEN_BY_ALL_DEVICES = 3  # the driver's flags "portable" and "device map"
_SIGNAL = """
extern "C" __global__ void kernel(unsigned* unused, unsigned low, unsigned high, unsigned value) {
  *(volatile unsigned*)((unsigned long long)high << 32 | low) = value;
}
"""


@cache
def _flag() -> ctypes.c_int32 | None:
    """A word of the host's memory that kernels can write to. It is never freed."""
    address, size = ctypes.c_void_p(), ctypes.c_size_t(4)
    failed = nvrtc.libraries().cuMemHostAlloc(ctypes.byref(address), size, _SEEN_BY_ALL_DEVICES)
    return None if failed or not address.value else ctypes.c_int32.from_address(address.value)


def spin(values: list[Value]) -> None:
    """Start lazy arrays on our stream. Return when they are done, or our patience has ended."""
    flag = _flag() if nvrtc.works() else None
    if flag is None:
        return
    address, value = ctypes.addressof(flag), as_int32(flag.value + 1)
    scalars = [as_int32(address), as_int32(address >> 32), value]
    signal = nvrtc.launch(nvrtc.build(_SIGNAL), [], [()], [mx.uint32], scalars, 1, 1, stream("gpu"))
    for started in (values, signal):
        mx.async_eval(started)  # type: ignore[no-untyped-call]
    end = perf_counter() + _PATIENCE
    while flag.value != value and perf_counter() < end:
        pass
