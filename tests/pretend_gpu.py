"""A GPU whose stream is really the CPU's, but which takes the GPU's routes and lowerings."""

import shutil
import sys
from contextlib import contextmanager

import mlx.core as mx
import pytest

from mlx_array_api import _backend
from mlx_array_api._primitives import base
from mlx_array_api._runtime import compiled, memory, streams
from mlx_array_api._runtime.cuda import nvrtc, runs, scans, tall_qr, waiting
from tests import emulated_cuda


def _forget_kernels():
    for cached in (compiled._program, runs._plan, scans._kernels, tall_qr._factoriser):
        cached.cache_clear()


@contextmanager
def pretend(backend):
    if backend == "cuda" and not (sys.platform == "linux" and shutil.which("g++")):
        pytest.skip("emulating CUDA needs g++ and Linux's ucontext")
    stream, real = mx.new_thread_unsafe_stream(mx.cpu), base.on_gpu
    capacity = memory.capacity("host")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_backend, "HAS_GPU", True)
        patch.setattr(_backend, "HAS_CUDA", backend == "cuda")
        patch.setattr(_backend, "HAS_METAL", backend == "metal")
        patch.setattr(_backend, "IS_LINUX", backend == "cuda")
        patch.setitem(streams._streams, "gpu", stream)
        for name, module in list(sys.modules.items()):
            if name.startswith("mlx_array_api") and getattr(module, "on_gpu", None) is real:
                patch.setattr(module, "on_gpu", lambda: mx.default_stream(mx.cpu) == stream)
        patch.setattr(mx, "compile", lambda function: function)  # it takes seconds on a CPU
        patch.setattr(nvrtc, "works", lambda: True)
        patch.setattr(nvrtc, "build", emulated_cuda.build)
        patch.setattr(nvrtc, "launch", emulated_cuda.launch)
        patch.setattr(waiting, "spin", lambda values: None)
        patch.setattr(memory, "capacity", lambda place: capacity)
        _forget_kernels()
        try:
            yield
        finally:
            _forget_kernels()
