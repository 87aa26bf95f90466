"""All that the back end needs from outside: a compiler, a launcher, and NVIDIA's driver.

`mx.fast.cuda_kernel` would compile and launch, but it puts headers before every kernel that take
2 s to compile, and it passes no scalar by value.
"""

from __future__ import annotations

import ctypes
import os
import sys
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_void_p
from typing import Any

import mlx.core as mx
import numpy as np

from ..._base.shapes import Shape
from ..._primitives.base import Value
from ..mlx.streams import stream

_SEEN_BY_ALL_DEVICES = 3  # the flags "portable" and "device map"
_MEMORY_TYPE, _DEVICE_MEMORY = 2, 2
_OUT_OF_MEMORY, _NO_CONTEXT = 2, 201


class Driver:
    """The real ones. The tests have a stand-in with the same methods."""

    def __init__(self) -> None:
        # MLX reads this at its first kernel. A graph doubles the cost of launching one or two, but
        # pays for the hundreds in a step of a network.
        if "mlx.nn" not in sys.modules:
            os.environ.setdefault("MLX_USE_CUDA_GRAPHS", "0")
        #: The functions of every library that MLX links, NVRTC and the driver among them.
        self.libraries: Any = ctypes.CDLL(mx.__file__)
        self.stream = stream("gpu")
        info = mx.device_info(mx.gpu)
        architecture = f"sm_{info['compute_capability_major']}{info['compute_capability_minor']}"
        # Without contraction into FMAs, fusing does not change a result.
        self._options = [f"-arch={architecture}", "--minimal", "--fmad=false", "--std=c++17"]
        self._context = c_void_p()
        major, minor = c_int(), c_int()
        self.libraries.nvrtcVersion(byref(major), byref(minor))
        #: Whatever decides, besides the source, what `compile` gives.
        self.compiler = f"NVRTC {major.value}.{minor.value} {' '.join(self._options)}"

    def _fetch(self, program: c_void_p, what: str) -> bytes:
        size = c_size_t()
        getattr(self.libraries, f"nvrtcGet{what}Size")(program, byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        getattr(self.libraries, f"nvrtcGet{what}")(program, buffer)
        return buffer.raw

    def compile(self, source: str) -> bytes:
        """Machine code for a source that includes nothing, and has a function named `kernel`."""
        nvrtc, program = self.libraries, c_void_p()
        options = (ctypes.c_char_p * len(self._options))(*map(str.encode, self._options))
        if nvrtc.nvrtcCreateProgram(byref(program), source.encode(), None, 0, None, None):
            raise RuntimeError("NVRTC cannot start")
        try:
            if nvrtc.nvrtcCompileProgram(program, len(options), options):
                log = self._fetch(program, "ProgramLog").rstrip(b"\0").decode(errors="replace")
                raise RuntimeError(f"NVRTC cannot compile a kernel: {log}")
            return self._fetch(program, "CUBIN")
        finally:
            nvrtc.nvrtcDestroyProgram(byref(program))

    def launch(
        self,
        binary: bytes,
        inputs: Sequence[Value],
        shapes: Sequence[Shape],
        dtypes: Sequence[mx.Dtype],
        scalars: Sequence[float],
        blocks: int,
        threads: int,
        shared: int,
    ) -> list[Value]:
        """Lazy outputs of a kernel whose parameters are inputs, outputs, then 32-bit scalars."""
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
            shared_memory=shared,
            stream=self.stream,
        )

    def _check(self, what: str, status: int) -> None:
        if status:
            kind = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
            raise kind(f"CUDA failed to {what}, with status {status}")

    def host_memory(self, nbytes: int) -> Value:
        """Bytes of the host's memory that kernels can read and write. They are never freed."""
        address = c_void_p()
        status = self.libraries.cuMemHostAlloc(
            byref(address), c_size_t(nbytes), _SEEN_BY_ALL_DEVICES
        )
        self._check("allocate host memory", status)
        if not self._context:
            self._check("find its context", self.libraries.cuCtxGetCurrent(byref(self._context)))
        return np.frombuffer((ctypes.c_char * nbytes).from_address(address.value or 0), np.uint8)

    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Copy between addresses on the host or the card, and wait for it."""
        status = self.libraries.cuMemcpy(c_void_p(target), c_void_p(source), c_size_t(nbytes))
        self._check("copy memory", status)
        self.finish()

    def finish(self) -> None:
        """Wait for the default stream, on which copies and NVIDIA's libraries work."""
        status = self.libraries.cuStreamSynchronize(None)
        if status == _NO_CONTEXT:  # this thread has not used the card before
            self.libraries.cuCtxSetCurrent(self._context)
            status = self.libraries.cuStreamSynchronize(None)
        self._check("finish its work", status)

    def is_on_device(self, address: int) -> bool:
        kind = c_int()
        self.libraries.cuPointerGetAttribute(byref(kind), _MEMORY_TYPE, c_void_p(address))
        return kind.value == _DEVICE_MEMORY
