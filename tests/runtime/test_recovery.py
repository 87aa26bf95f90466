"""After an error, a signal or a fork, every other array is intact and the library works."""

import gc
import os
import signal
import sys
import time

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.host.toolchain import Toolchain, find_compiler
from mlx_array_api._compiler.cache import KernelCache
from mlx_array_api._ir.locking import lock
from tests.isolation import isolated, standins_in_use
from tests.support import LARGE, ROOT, array, assert_same, run_script

PACKAGE = str(ROOT / "mlx_array_api")


@pytest.mark.parametrize("size", [5, LARGE])
@pytest.mark.usefixtures("lazily")
def test_an_error_stays_with_its_dependants(engine, size):
    x = xp.arange(size)
    shared = x * 2
    broken = shared[x + 1]
    dependant, sibling = broken + 1, shared + 1
    for result in (broken, dependant, broken):
        with pytest.raises(IndexError):
            xp.eval(sibling, result, shared - 1)
    assert_same(sibling, np.arange(size) * 2 + 1)
    assert_same(shared, np.arange(size) * 2)


def workload(m, x):
    """Reuses dead buffers, writes in place, and has results that share pending work."""
    kept = x * 2
    y = m.cumulative_sum(kept) + 1
    y[1:] = y[:-1]
    y[0] = 5
    z = (y - kept) * 3
    return kept, z, m.sum(z)


def interrupt_at(count, within=PACKAGE):
    """A tracer that sends Ctrl-C at the given line of a folder's code, and counts the lines."""

    def trace(frame, event, _):
        if not frame.f_code.co_filename.startswith(within):
            return None
        # Python looks for signals on entering and leaving calls, but never just before the exit
        # of a `with` block, which a tracer sees as a line.
        # Nor does it between the return of a Python `__enter__` and its block.
        if event == "call" or (event == "return" and frame.f_code.co_name != "__enter__"):
            trace.seen += 1
            if trace.seen == count:
                signal.raise_signal(signal.SIGINT)
        return trace

    trace.seen = 0
    return trace


def interrupted(work, count, within=PACKAGE):
    """Call it with a Ctrl-C at that moment, which must come through. Gives the moments seen."""
    tracer = interrupt_at(count, within)
    sys.settrace(tracer)
    try:
        work()
    except KeyboardInterrupt:
        assert tracer.seen >= count > 0
    else:
        assert not 0 < count <= tracer.seen, "the interrupt was swallowed"
    finally:
        sys.settrace(None)
    return tracer.seen


@pytest.mark.parametrize("size", [5, LARGE])
@isolated
def test_ctrl_c_at_any_moment(engine, size):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    expected = workload(np, np.arange(size))

    def attempt(count):
        results = workload(xp, array(np.arange(size)))
        moments = interrupted(lambda: xp.eval(results[::-1]), count)
        for result, value in zip(results, expected, strict=True):
            assert_same(result, value)
        return moments

    attempt(0)  # fills the caches
    moments = attempt(0)
    for count in range(1, moments):
        attempt(count)


@isolated
def test_a_signal_stops_a_long_evaluation_early(engine):
    class Alarm(Exception):
        pass

    def ring(*_):
        if xp.is_evaluated(early):
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise Alarm

    with xp.config(device="cpu"):
        x = early = xp.sort(xp.arange(2**19, dtype=xp.float64))
        for _ in range(100):
            x = xp.flip(x) + 1
    signal.signal(signal.SIGALRM, ring)
    signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
    with pytest.raises(Alarm):
        xp.eval(x)
    assert not xp.is_evaluated(x)
    assert_same(x, np.arange(2.0**19) + 100)


def test_daemon_threads_at_exit(engine):
    run_script(
        """
        import threading
        running = threading.Barrier(4)
        def spin(size):
            x = xp.ones(size)
            xp.eval(x + 1)
            running.wait()
            while True:
                float(xp.sum(xp.exp(x) + xp.asarray(np.ones(size, "float32"))))
        for size in (10, 50_000, 300_000):
            threading.Thread(target=spin, args=(size,), daemon=True).start()
        running.wait()
        xp.async_eval(xp.ones(10**6) * 2)
        """,
        engine,
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_of_the_cuda_build_is_told_to_spawn():
    run_script(
        """
        import multiprocessing, pytest
        x = xp.arange(150_001, device="cpu") * 2
        xp.eval(x)
        USES = [lambda: int(xp.sum(x)), lambda: np.array(x), lambda: xp.asarray(np.ones(150_001))]
        def use(i):
            xp._backends.installation.HAS_CUDA = True
            USES[i]()
        with multiprocessing.get_context("fork").Pool(1) as pool:
            for i in range(len(USES)):
                with pytest.raises(RuntimeError, match="forked process.*'spawn'"):
                    pool.apply_async(use, [i]).get(100)
        assert int(xp.sum(x)) == 150_000 * 150_001
        """,
        "mlx",
    )


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_forked_children_read_pending_results(engine):
    if engine == "mlx" and xp._backends.installation.HAS_GPU:
        pytest.skip("with a GPU, MLX does not survive a fork")
    run_script(
        """
        import multiprocessing, threading
        def total(i):
            with xp.config(device="cpu"):
                return int(xp.sum(arrays[i] + xp.ones(1, dtype=xp.int64)))
        def spin():
            while not done.is_set():
                xp.eval(arrays[1] * 2)
        done = threading.Event()
        arrays = [xp.arange(n, device="cpu") * 2 for n in (5, 150_001, 150_001, 150_001)]
        xp.eval(arrays[1])
        busy = threading.Thread(target=spin)
        busy.start()
        xp.async_eval(arrays[2])
        with multiprocessing.get_context("fork").Pool(2) as pool:
            done.set()
            totals = pool.map_async(total, range(4)).get(100)
        assert totals == [x.size**2 for x in arrays] == [total(i) for i in range(4)]
        """,
        engine,
    )


@isolated
def test_a_real_signal_is_never_swallowed_nor_leaves_the_lock_held(engine):
    """Unlike a tracer, a timer also strikes at the jumps of loops and inside NumPy's calls."""
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    small, large = xp.arange(100.0), xp.arange(100_000.0)
    gc.collect()  # what earlier tests in this process dropped may have finalizers

    def until_the_alarm(work, delay):
        signal.setitimer(signal.ITIMER_REAL, delay)
        while signal.getitimer(signal.ITIMER_REAL)[0]:
            work()
        time.sleep(5)  # which the signal ends, unless it was lost

    # The CUDA stand-in compiles and loads through objects with finalizers, as the driver does not.
    warm_ups = 100 if "cuda" in standins_in_use() else 1
    for work in (lambda: np.array(small * 2), lambda: np.array(large * 2 + 1)):
        for _ in range(warm_ups):
            work()
        for delay in np.random.default_rng(0).uniform(1e-5, 3e-4, 1000):
            with pytest.raises(KeyboardInterrupt):
                until_the_alarm(work, delay)
            assert not lock._is_owned()


@pytest.mark.skipif(not find_compiler(), reason="there is no C++ compiler")
@isolated
def test_an_interrupt_is_not_swallowed_while_a_kernel_is_saved_or_loaded(engine, tmp_path):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    toolchain, source = Toolchain(cache=KernelCache(tmp_path)), 'extern "C" void kernel() {}'
    kernels = []
    toolchain.request(source, kernels.append, wait=True)

    def save_and_load():
        toolchain.cache.save("key", b"binary")
        toolchain.request(source, kernels.append, wait=False)

    def attempt(count):
        gc.disable()  # the finalizers of other garbage are not under test
        try:
            return interrupted(save_and_load, count, within="")  # the standard library too
        finally:
            gc.enable()

    moments = attempt(0)
    assert moments > 1 and len(kernels) == 2
    for count in range(1, moments):
        attempt(count)
