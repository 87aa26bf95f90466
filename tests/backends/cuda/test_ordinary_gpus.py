"""GPUs with little memory and slow doubles."""

import ctypes
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import dlpack, installation, registry
from mlx_array_api._backends.cuda.backend import Cuda
from mlx_array_api._backends.cuda.driver import Driver
from mlx_array_api._backends.cuda.libraries import calls
from mlx_array_api._compiler.cache import KernelCache
from tests import standins
from tests.support import ROOT, assert_same, sample

MIB = 2**20


@pytest.fixture
def small():
    """A GPU with 16 MiB, whose pool would keep all of that."""
    (backend,) = standins.cuda.__wrapped__(total=16 * MIB)
    backend.context.memory.capacity = 2**40
    with registry.using(backend), xp.config(device="gpu", engine="mlx"):
        yield backend.context


def filled(mebibytes):
    xp.eval(x := xp.arange(int(mebibytes * MIB) // 8) + 1)
    return x


def test_idle_memory_makes_room(small):
    for mebibytes in (5, 6, 7, 8, 9):
        assert int(filled(mebibytes)[-1]) == mebibytes * MIB // 8


def test_idle_memory_is_bounded(small):
    small.memory.capacity = 16 * MIB
    before = small.driver.used
    for mebibytes in (1, 2, 3):
        filled(mebibytes)
    xp.synchronize()
    small.wait()
    assert small.driver.used - before <= MIB


def test_work_stays_pending_when_memory_runs_out(small):
    x, other = filled(5), filled(8)
    results = [x * 2, xp.cumulative_sum(x)]
    for result in results:
        with pytest.raises(MemoryError, match=r"out of memory: 5\.0 MiB are needed"):
            xp.eval(result)
    del other
    expected = np.arange(x.size) + 1
    for ours, numpys in zip(
        [x, *results], [expected, expected * 2, expected.cumsum()], strict=True
    ):
        assert_same(ours, numpys)


def test_a_starved_library_gets_the_idle_memory(small):
    a = xp.asarray(np.eye(70) * 2)
    xp.eval(a * 1)
    held = filled(14)
    small.driver.total = small.driver.used + MIB // 2
    with pytest.raises(MemoryError, match="cusolverDnCreate"):
        xp.linalg.inv(a)
    del held
    assert_same(xp.linalg.inv(a), np.eye(70) / 2)


CROWDED = """
import sys

import cupy
import pytest

import mlx_array_api as xp

if sys.argv[1] == "after":
    float(xp.arange(10**6).sum())
cupy.cuda.runtime.malloc(cupy.cuda.runtime.memGetInfo()[0] - 4 * 2**30)

def filled(gibibytes):
    xp.eval(x := xp.arange(int(gibibytes * 2**27)) + 1)
    return x

for gibibytes in (1, 1.5, 2, 2.5, 0.5):  # together more than there is
    assert int(filled(gibibytes)[-1]) == gibibytes * 2**27
x, other = filled(1.25), filled(1.5)
result = x * 2
with pytest.raises(MemoryError, match="out of memory"):
    xp.eval(result)
del other
assert (int(x[-1]), int(result[-1])) == (x.size, 2 * x.size)
assert xp.allclose(xp.linalg.inv(xp.eye(2000) * 2), xp.eye(2000) / 2)
"""


@pytest.mark.parametrize("when", ["before", "after"])
def test_a_real_gpu_with_all_but_4_gib_taken(when):
    if not installation.HAS_CUDA or "PYTEST_XDIST_WORKER" in os.environ:
        pytest.skip("needs a GPU, and would starve other workers")
    pytest.importorskip("cupy")
    subprocess.run([sys.executable, "-c", CROWDED, when], cwd=ROOT, check=True, timeout=120)


def test_exported_memory_is_recycled_only_after_all_streams_have_finished(small):
    x = filled(1)
    capsule = x.__dlpack__(stream=12345)
    address, waits = dlpack.tensor_of(capsule).data, small.driver.full_waits
    del capsule
    y = filled(1)
    assert y._node.stored.block.address != address or small.driver.full_waits > waits
    assert small.driver.full_waits == waits + 1


def test_a_fresh_thread_can_use_the_gpu(backend):
    data = sample((600, 600), "float64")

    def work():
        backend.context.driver.host_memory(64)
        return np.array(xp.asarray(data, device="gpu") * 2)

    with ThreadPoolExecutor(1) as pool:
        np.testing.assert_array_equal(pool.submit(work).result(), data * 2)


@pytest.fixture(scope="module")
def slow():
    if installation.HAS_CUDA:
        driver = Driver()
        driver.double_cost = 64
        backend = Cuda(driver, KernelCache(None))
    else:
        (backend,) = standins.cuda(double_cost=64)
    with registry.using(backend), xp.config(device="gpu", engine="mlx"):
        yield backend


def test_singles_are_not_widened(slow, monkeypatch):
    texts, build = [], slow.context.build
    monkeypatch.setattr(slow.context, "build", lambda text: texts.append(text) or build(text))
    data = 1 + sample((40, 50), "float32") / 10
    x, wide = xp.asarray(data), data.astype(float)
    assert_same(xp.var(x + 1000), (data + 1000).var(dtype=float).astype("float32"), ulps=8)
    assert_same(xp.prod(x, axis=0), wide.prod(0).astype("float32"), ulps=8)
    for power in (5, -7, 33):
        assert_same(x**power, (wide**power).astype("float32"), ulps=1)
    kernels = [text.partition("__global__")[2] for text in texts]
    assert kernels and not any("float64" in text or "double" in text for text in kernels)


@pytest.mark.parametrize("name", ["exp", "log", "sqrt", "divide"])
def test_complex_functions_in_single_precision(slow, name):
    z = sample(3000, "complex64") * np.geomspace(1e-30, 1e30, 3000, dtype="float32")
    near_one = np.exp(sample(500, "complex64") * np.geomspace(1e-6, 1, 500, dtype="float32"))
    z = np.concat([z, near_one, sample(500, "complex64") * 20, np.array([-4, 1j, 1], "complex64")])
    z = z[abs(z.real) < 85] if name == "exp" else z
    operands = [z, np.roll(z, 7)][: 1 + (name == "divide")]
    expected = getattr(np, name)(*[x.astype(complex) for x in operands])
    errors = abs(np.array(getattr(xp, name)(*map(xp.asarray, operands))) - expected)
    assert (errors <= 3 * np.finfo("float32").eps * abs(expected)).all()


def test_mlx_evaluates_on_the_cpu_only_while_our_stream_is_idle(small, monkeypatch):
    """Without managed memory, as under WSL, a busy stream can wipe out MLX's signal."""
    events = []

    def note(owner, name):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *a: (events.append(name), function(*a))[1])

    x, on_cpu = filled(1), xp.arange(5.0, device="cpu") * 2
    result = xp.sort(-x)[:5] + on_cpu
    note(small.driver, "launch")
    note(small.driver, "finish")
    note(registry.backends["cpu"], "start")
    monkeypatch.setattr(mx, "eval", lambda *a, run=mx.eval: (events.append("eval"), run(*a)))
    xp.eval(on_cpu, result)
    before = events[: events.index("eval", events.index("start"))]
    assert "launch" in before
    assert [event for event in before if event in ("launch", "finish")][-1] == "finish"
    assert_same(result, np.arange(5.0) * 3 - x.size)


def test_a_workspace_too_large_to_count_is_refused(small, monkeypatch):
    def wrapped_around(self, name, dtype, *arguments):
        assert name.endswith("_bufferSize")
        ctypes.c_int.from_address(arguments[-1]).value = -5

    monkeypatch.setattr(calls.Libraries, "solver", wrapped_around)
    with pytest.raises(ValueError, match="getrf cannot count the workspace"):
        xp.linalg.inv(xp.eye(70))


def test_nobody_can_guess_the_kernel_that_mlx_looks_for_in_a_shared_folder(backend, monkeypatch):
    if not installation.HAS_CUDA:
        pytest.skip("the stand-in gives MLX no kernel")
    driver, launch, seen = backend.context.driver, mx.fast.precompiled_cuda_kernel, set()

    def noted(**arguments):
        seen.add(arguments["compiled_source"])
        return launch(**arguments)

    monkeypatch.setattr(mx.fast, "precompiled_cuda_kernel", noted)
    for _ in range(2):
        driver._locators.clear()
        assert driver.locate([], [((64,), mx.uint64)])[0][0]
    assert len(seen) == 2
