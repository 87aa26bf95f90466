"""GPUs for a machine that has none: the real back ends, given a CPU stream and other tools."""

import shutil
import sys
from functools import cache

import mlx.core as mx
import pytest

from mlx_array_api._backends import registry
from mlx_array_api._backends.cuda.backend import Cuda
from mlx_array_api._backends.cuda.plain import PlainCuda
from mlx_array_api._backends.mlx.cpu import Cpu
from mlx_array_api._compiler.cache import KernelCache, private_folder
from tests.standins.cuda import EmulatedDriver, GuardedMemory
from tests.standins.libraries import Libraries
from tests.standins.metal import strict_metal


def _stream():
    return mx.new_thread_unsafe_stream(mx.cpu)


@cache
def cuda(**hardware):
    if not (sys.platform == "linux" and shutil.which("g++")):
        pytest.skip("emulating CUDA needs g++ and Linux's ucontext")
    driver = EmulatedDriver(**hardware)
    driver.libraries = Libraries(driver)
    backend = Cuda(driver, KernelCache(private_folder()))
    backend.context.memory = GuardedMemory(driver)
    return (backend,)


@cache
def plain_cuda():
    return (PlainCuda(_stream()),)


@cache
def metal():
    return strict_metal(), Cpu(linux=False)


STANDINS = {"cuda": cuda, "plain-cuda": plain_cuda, "metal": metal}


def standing_in(name):
    """A context in which the device "gpu" is this stand-in."""
    return registry.using(*STANDINS[name]())
