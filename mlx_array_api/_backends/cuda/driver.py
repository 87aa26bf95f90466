"""All that the back end needs from outside: a compiler, MLX's allocator, and NVIDIA's driver.

Kernels and copies go to CUDA's default stream, where NVIDIA's libraries work too, so that none of
them waits for another. A launch through MLX would cost several times as much.
"""

from __future__ import annotations

import ctypes
import os
import struct
from collections.abc import Sequence
from ctypes import byref, c_int, c_size_t, c_void_p
from functools import cache
from typing import Any

import mlx.core as mx
import numpy as np

from ..._base.shapes import Shape
from ..._primitives.base import Value
from ..mlx.streams import stream

_SEEN_BY_ALL_DEVICES = 3  # the flags "portable" and "device map"
_MEMORY_TYPE, _DEVICE_MEMORY = 2, 2
_SINGLE_TO_DOUBLE_RATIO = 87
_OUT_OF_MEMORY, _NO_CONTEXT = 2, 201
_MAX_ARGUMENTS, _MAX_MODULES = 4096, 8192


@cache
def _packer(count: int) -> Any:
    """Each argument gets 8 bytes. A kernel that wants only 4 reads the low ones."""
    return struct.Struct(f"{count}q").pack_into


class Driver:
    """The real ones. The tests have a stand-in with the same methods."""

    def __init__(self) -> None:
        #: The functions of every library that MLX links, NVRTC and the driver among them.
        self.libraries: Any = ctypes.CDLL(mx.__file__)
        self.stream = stream("gpu")
        info = mx.device_info(mx.gpu)
        architecture = f"sm_{info['compute_capability_major']}{info['compute_capability_minor']}"
        # Without contraction into FMAs, fusing does not change a result.
        self._options = [f"-arch={architecture}", "--minimal", "--fmad=false", "--std=c++17"]
        major, minor = c_int(), c_int()
        self.libraries.nvrtcVersion(byref(major), byref(minor))
        #: Whatever decides, besides the source, what `compile` gives.
        self.compiler = f"NVRTC {major.value}.{minor.value} {' '.join(self._options)}"
        self._context, ratio = c_void_p(), c_int()
        self._call("cuInit", 0)
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), 0)
        self._call("cuDeviceGetAttribute", byref(ratio), _SINGLE_TO_DOUBLE_RATIO, 0)
        #: How many times faster the GPU is at float32 than at float64.
        self.double_cost = ratio.value
        #: What we can get. MLX would trim its cache only near the total, which others may hold.
        self.capacity = self.free_memory() + mx.get_active_memory() + mx.get_cache_memory()
        mx.set_memory_limit(min(mx.get_memory_limit(), int(0.95 * self.capacity)))
        self._functions: dict[bytes, tuple[c_void_p, c_void_p]] = {}
        self._arguments = ctypes.create_string_buffer(8 * _MAX_ARGUMENTS)
        start = ctypes.addressof(self._arguments)
        self._pointers = (c_void_p * _MAX_ARGUMENTS)(*range(start, start + 8 * _MAX_ARGUMENTS, 8))
        self._addresses = self.host_memory(8 * _MAX_ARGUMENTS).view(np.uint64)
        self._locators: dict[int, bytes] = {}

    def _call(self, name: str, *arguments: Any) -> None:
        function = getattr(self.libraries, name)
        status = function(*arguments)
        if status == _NO_CONTEXT:  # this thread has not used the GPU before
            status = self.libraries.cuCtxSetCurrent(self._context) or function(*arguments)
        if status:
            kind = MemoryError if status == _OUT_OF_MEMORY else RuntimeError
            raise kind(f"CUDA's {name} failed, with status {status}")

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

    def _load(self, binary: bytes) -> tuple[c_void_p, c_void_p]:
        if len(self._functions) >= _MAX_MODULES:
            self.finish()
            while self._functions:
                self._call("cuModuleUnload", self._functions.popitem()[1][0])
        module, function = c_void_p(), c_void_p()
        self._call("cuModuleLoadData", byref(module), binary)
        self._call("cuModuleGetFunction", byref(function), module, b"kernel")
        return self._functions.setdefault(binary, (module, function))

    def launch(self, binary: bytes, arguments: Sequence[int], blocks: int, threads: int) -> None:
        """Start a kernel whose parameters are addresses and integers."""
        _, function = self._functions.get(binary) or self._load(binary)
        _packer(len(arguments))(self._arguments, 0, *arguments)
        given = function, blocks, 1, 1, threads, 1, 1, 0, None, self._pointers, None
        if self.libraries.cuLaunchKernel(*given):  # nothing has started, so it is safe to repeat
            self._call("cuLaunchKernel", *given)

    def locate(
        self, arrays: Sequence[Value], new: Sequence[tuple[Shape, mx.Dtype]]
    ) -> tuple[list[int], list[Value]]:
        """The addresses of some of MLX's arrays and then of new ones, and the new ones.

        MLX shows an address only to a kernel. That runs on MLX's stream, beside our other work.
        """
        count = len(arrays) + len(new)
        if count not in self._locators:
            parameters = "".join(f"void* a{k}, " for k in range(count))
            addresses = f"((void**){self._addresses.ctypes.data}ull)"
            writes = "".join(f"{addresses}[{k}] = a{k}; " for k in range(count))
            source = f'extern "C" __global__ void kernel({parameters[:-2]}) {{ {writes} }}'
            # MLX first looks for code by its hash in a shared folder, so nobody may guess that.
            self._locators[count] = self.compile(source) + os.urandom(16)
        launch: Any = mx.fast.precompiled_cuda_kernel
        made = launch(
            name="kernel",
            compiled_source=self._locators[count],
            inputs=arrays,
            output_shapes=[shape for shape, _ in new],
            output_dtypes=[dtype for _, dtype in new],
            scalars=[],
            grid=(1, 1, 1),
            threadgroup=(1, 1, 1),
            stream=self.stream,
        )
        self.evaluate(made)
        return self._addresses[:count].tolist(), made

    @staticmethod
    def evaluate(arrays: Sequence[Value]) -> None:
        try:
            mx.eval(arrays)
        except RuntimeError as error:
            raise (MemoryError(error) if "alloc" in str(error).lower() else error) from None

    def host_memory(self, nbytes: int) -> Value:
        """Bytes of the host's memory that kernels can read and write. They are never freed."""
        address = c_void_p()
        self._call("cuMemHostAlloc", byref(address), c_size_t(nbytes), _SEEN_BY_ALL_DEVICES)
        memory = (ctypes.c_char * nbytes).from_address(address.value or 0)
        return np.frombuffer(memoryview(memory), np.uint8)

    def free_memory(self) -> int:
        free, total = c_size_t(), c_size_t()
        self._call("cuMemGetInfo_v2", byref(free), byref(total))
        return free.value

    def copy(self, target: int, source: int, nbytes: int) -> None:
        """Start a copy. A source in the host's ordinary memory has been read when this returns."""
        self._call("cuMemcpyAsync", c_void_p(target), c_void_p(source), c_size_t(nbytes), None)

    def finish(self) -> None:
        """Wait for our own work."""
        self._call("cuStreamSynchronize", None)

    def finish_all(self) -> None:
        """Wait for the work of every stream, those of other libraries too."""
        self._call("cuCtxSynchronize")

    def is_on_device(self, address: int) -> bool:
        kind = c_int()
        self._call("cuPointerGetAttribute", byref(kind), _MEMORY_TYPE, c_void_p(address))
        return kind.value == _DEVICE_MEMORY
