"""Unread work costs linear time and bounded memory. Calls and bytes are counted, not seconds."""

import gc
import sys
import tracemalloc

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._ir.node import Node
from tests.support import array, assert_same, run_script

MIB = 2**20
# Linux hands `ru_maxrss` down from the parent process, which would hide any growth.
PEAK = """
        import re, resource, sys
        def peak():
            if sys.platform == "darwin":
                return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
            return int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
"""


def chain(steps):
    x = xp.zeros(3, dtype=xp.int64)
    for _ in range(steps):
        x = x + 1
    return x[0]


def diamonds(steps):
    x = xp.zeros(3, dtype=xp.int64)
    for _ in range(steps):
        x = xp.maximum(x, x + 1)
    return x[0]


def new_constants(steps):
    x = xp.zeros(3, dtype=xp.int64)
    for i in range(steps):
        x = xp.maximum(x, i + 1)
    return x[0]


def writes_through_views(steps):
    x = xp.zeros((4, 4), dtype=xp.int64)
    for i in range(steps):
        x.T[i % 4][1:] += 1
    return xp.sum(x[1])


def views_of_views(steps):
    x = xp.arange(steps + 1)
    for _ in range(steps):
        x = x[1:]
    return x[0]


LOOPS = [chain, diamonds, new_constants, writes_through_views, views_of_views]


def live_nodes():
    return sum(type(each) is Node for each in gc.get_objects())


def calls_made(loop, steps):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        assert int(loop(steps)) == steps
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize("loop", LOOPS)
def test_work_is_linear(engine, loop):
    int(loop(2400)), int(loop(600))  # plans are made once
    assert calls_made(loop, 2400) < 4.6 * calls_made(loop, 600)


@pytest.mark.parametrize("loop", LOOPS)
def test_the_graph_stays_small(loop):
    before = live_nodes()
    result = loop(8000)
    assert live_nodes() - before < 3000
    assert int(result) == 8000


def test_unread_inputs_are_not_hoarded(engine):
    growth = run_script(
        f"""{PEAK}
        data = np.ones(2**18, "float32")
        total = xp.asarray(data) * 0
        xp.eval(total)
        before = peak()
        for _ in range(1000):
            total = total + xp.asarray(data)
        assert xp.all(total == 1000)
        print(peak() - before)
        """,
        engine,
    )
    assert int(growth) < 300 * MIB


def relaxation(m, a):
    for k in range(80):
        a = m.minimum(a, a[:, k : k + 1] + a[k])
    return a


def many_terms(m, a):
    return sum(m.roll(a, k, axis=0) for k in range(80))


def two_states(m, a):
    lead = follower = a
    for _ in range(80):
        lead = m.roll(lead, 1, axis=0)
        follower = m.flip(follower) + lead
    return m.flip(follower) * m.flip(lead)


def peeks_along_the_way(m, a):
    total = 0
    for k in range(80):
        a = m.roll(a, 1, axis=1)
        total = a[0, k] + total
    return a + total


def running_total(m, a):
    total = 0
    for _ in range(80):
        a = (a + a.T) * 0.5
        total = total + a
    return total


def shrinking_total(m, a):
    total = a
    for _ in range(80):
        a = (a[1:] + a[:-1]) * 0.5
        total = total[1:] + a
    return total


def moments(m, a):
    first = second = 0
    for _ in range(80):
        a = a * 0.9 + 0.1
        first, second = first + a, second + a * a
    return first / second.sum()


def mirrored_total(m, a):
    total = 0
    for _ in range(80):
        a = a * 0.9
        total = total + a.T
    return total + a


def gathered_total(m, a):
    total, index = 0, m.arange(len(a))[::-1]
    for _ in range(80):
        a = a * 0.9
        total = total + a[index[:, None], index]
    return total


#: How many arrays each may take. Four steps may wait for a total, and four more be computed ahead.
LOOPS = dict.fromkeys([relaxation, many_terms, two_states, peeks_along_the_way], 8)
LOOPS |= dict.fromkeys(
    [running_total, shrinking_total, moments, mirrored_total, gathered_total], 16
)


@pytest.mark.parametrize("loop", LOOPS)
def test_an_unread_loop_holds_few_steps_at_once(engine, loop):
    data = np.random.default_rng(0).random((1200, 1200))
    result = xp.asarray(data, device="cpu")
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    tracemalloc.start()
    try:
        result = loop(xp, result)
        xp.eval(result)
        on_host = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    # MLX is given its work in batches of up to 128 MiB.
    in_mlx = mx.get_peak_memory() - before
    assert (in_mlx - 128 * MIB if in_mlx > data.nbytes else on_host) < LOOPS[loop] * data.nbytes
    assert_same(result, loop(np, data))


def shift_one(x, i):
    x[i : i + 1] = x[i + 1 : i + 2]


def add_to_the_next(x, i):
    x[i] = x[i + 1] + 1


def through_a_view(x, i):
    x[::2][i] = 7


@pytest.mark.parametrize("write", [shift_one, add_to_the_next, through_a_view])
def test_small_writes_do_not_copy_a_large_array(engine, write):
    expected = np.arange(2**21)
    gc.collect()
    held = mx.get_active_memory()
    x = array(expected)
    for _ in range(200 if engine == "auto" else 1):  # by then it has been fetched from any GPU
        write(x, 0)
        write(expected, 0)
    xp.eval(x)
    mx.reset_peak_memory()
    tracemalloc.start()
    try:
        for i in range(50):
            write(x, i)
            write(expected, i)
        xp.eval(x)
        on_host = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    if xp.explain(x.at[0].set(0)).endswith(("cpu", "gpu")):
        # MLX may be late to let go of a buffer, and then copies once. Copies pile up otherwise.
        assert mx.get_peak_memory() - held < 3 * expected.nbytes
    else:
        assert on_host < expected.nbytes / 2
    assert_same(x, expected)


def test_every_cache_is_bounded():
    """A cache without a limit must be keyed by something finite, so new shapes cannot fill it."""

    def entries():
        modules = [m for name, m in sys.modules.items() if name.startswith("mlx_array_api")]
        found = [f for m in modules for f in vars(m).values() if hasattr(f, "cache_info")]
        return {f: f.cache_info().currsize for f in found if f.cache_info().maxsize is None}

    def work(sizes):
        for engine in ("auto", "mlx"):
            with xp.config(engine=engine):
                for n in sizes:
                    xp.eval(xp.sum(xp.reshape(xp.arange(2 * n), (n, 2)).T[:, 1:] * (n / 7), axis=0))

    work(range(2, 10))
    before = entries()
    work(range(10, 60))
    assert entries() == before


@pytest.mark.parametrize("shape", [(4_000_000,), (2000, 2000)])
def test_unread_elements_do_not_keep_every_version_of_an_array(engine, shape):
    script = f"""{PEAK}
        x, total = xp.ones({shape}, dtype=xp.float64, device="cpu"), 0
        xp.eval(x)
        before = peak()
        for i in range(100):
            total = total + x[i]
            x[i] = 2 * x[i]
        assert float(xp.max(total)) == 100 and float(xp.sum(x[:100])) == 2 * x[:100].size
        print(peak() - before)
    """
    assert int(run_script(script, engine)) < 900 * MIB  # a version is 30 MiB


def test_reading_many_pending_results_in_turn_is_linear():
    x = xp.asarray(np.ones(270_000), device="cpu")

    def sweep(steps):
        with xp.config(engine="auto"):
            results = [(xp.sqrt((x * k + 1) * 2 + 3) * 4 - 1).max() for k in range(steps)]
            return sum([bool(result > 0) for result in results])

    sweep(100)
    assert calls_made(sweep, 600) < 4.6 * calls_made(sweep, 150)
