"""Compile CUDA C++ with the NVRTC that MLX has loaded, and hand the result to MLX.

`mx.fast.cuda_kernel` would do both, but it puts headers before every kernel that take 2 s to
compile, and it passes no scalar by value.
"""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any

import mlx.core as mx

from ..._errors import warn
from ..._primitives.base import Value
from ..._shapes import Shape

_PROBE = 'extern "C" __global__ void kernel(unsigned* out, unsigned value) { *out = value; }'


@cache
def libraries() -> Any:
    """The functions of every library that MLX links, NVRTC and the driver among them."""
    return ctypes.CDLL(mx.__file__)


def _architecture() -> str:
    info = mx.device_info(mx.gpu)
    return f"sm_{info['compute_capability_major']}{info['compute_capability_minor']}"


def _fetch(program: ctypes.c_void_p, what: str) -> bytes:
    size = ctypes.c_size_t()
    getattr(libraries(), f"nvrtcGet{what}Size")(program, ctypes.byref(size))
    buffer = ctypes.create_string_buffer(size.value)
    getattr(libraries(), f"nvrtcGet{what}")(program, buffer)
    return buffer.raw


@lru_cache(maxsize=1024)
def build(source: str) -> bytes:
    """Machine code for a source that includes nothing, and defines a function named `kernel`."""
    library, program = libraries(), ctypes.c_void_p()
    options = (ctypes.c_char_p * 2)(f"-arch={_architecture()}".encode(), b"--minimal")
    if library.nvrtcCreateProgram(ctypes.byref(program), source.encode(), None, 0, None, None):
        raise RuntimeError("NVRTC cannot start")
    try:
        if library.nvrtcCompileProgram(program, len(options), options):
            log = _fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
            raise RuntimeError(f"NVRTC cannot compile a kernel: {log}")
        return _fetch(program, "CUBIN")
    finally:
        library.nvrtcDestroyProgram(ctypes.byref(program))


def as_int32(value: int) -> int:
    """MLX passes integers as signed, and kernels wrap them around."""
    return (value + 2**31) % 2**32 - 2**31


def launch(
    binary: bytes,
    inputs: Sequence[Value],
    shapes: Sequence[Shape],
    dtypes: Sequence[mx.Dtype | None],
    scalars: Sequence[float],
    blocks: int,
    threads: int,
    stream: mx.Stream | None = None,
) -> list[Value]:
    """Lazy outputs of a kernel whose parameters are row-major inputs, outputs, then scalars."""
    call: Any = mx.fast.precompiled_cuda_kernel
    return call(
        name="kernel",
        compiled_source=binary,
        inputs=inputs,
        output_shapes=shapes,
        output_dtypes=dtypes,
        scalars=scalars,
        grid=(blocks * threads, 1, 1),
        threadgroup=(threads, 1, 1),
        ensure_row_contiguous=True,
        stream=stream,
    )


@cache
def works() -> bool:
    """Whether kernels can be built and launched. MLX calls its part of this experimental."""
    try:
        stream = mx.default_stream(mx.gpu)
        (echo,) = launch(build(_PROBE), [], [()], [mx.uint32], [7], 1, 1, stream)
        if echo.item() != 7:
            raise RuntimeError("a trial kernel gave a wrong result")
    except (AttributeError, KeyError, OSError, RuntimeError, TypeError) as error:
        warn(f"work on the GPU will not be fused, and so be slower: {error}", RuntimeWarning)
        return False
    return True
