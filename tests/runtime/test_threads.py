"""Arrays, pending or not, belong to no thread."""

import os
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.isolation import isolated
from tests.support import LARGE, assert_same, default_device

sizes = pytest.mark.parametrize("size", [5, LARGE])


def in_threads(engine, function, count=1):
    """Call `function` with 0, 1, ... on new threads, which have the caller's settings."""
    device = default_device()

    def call(number):
        with xp.config(engine=engine, device=device):
            return function(number)

    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(call, range(count)))


@sizes
@isolated
def test_pending_results_cross_threads(engine, size):
    mine = xp.arange(size) + 1
    in_threads(engine, lambda _: assert_same(mine, np.arange(size) + 1))
    [orphan] = in_threads(engine, lambda _: xp.arange(size) + 2)
    assert_same(orphan, np.arange(size) + 2)


@sizes
@isolated
def test_lazy_mlx_arrays_cross_threads(engine, size):
    [converted] = in_threads(engine, lambda _: xp.asarray(mx.arange(size) + 1) * 2)
    assert_same(converted, (np.arange(size, dtype="int32") + 1) * 2)
    [exported] = in_threads(engine, lambda _: xp.to_mlx(xp.arange(size) + 1))
    assert exported[-1].item() == size


@isolated
def test_a_lazy_mlx_array_of_another_thread_is_refused(engine):
    """Only the thread that built it can evaluate it."""
    [foreign] = in_threads(engine, lambda _: mx.arange(5) + 1)
    with pytest.raises(RuntimeError, match="thread"):
        xp.asarray(foreign)
    assert_same(xp.arange(LARGE) + 1, np.arange(LARGE) + 1)


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
@isolated
def test_short_lived_threads_leave_none_behind(engine):
    def work(_):
        xp.eval(xp.exp(xp.asarray(np.ones(LARGE, "float32"))))

    work(0)
    before = len(os.listdir("/proc/self/task"))
    for _ in range(30):
        in_threads(engine, work)
    assert len(os.listdir("/proc/self/task")) < before + 5  # the last few may still be ending


def share_pending_arrays(engine, size, rounds):
    """Eight threads extend, write to, read and drop each other's pending arrays."""
    ramp = np.arange(size)
    shelf = [(xp.arange(size) + i, i) for i in range(6)]
    tally = xp.zeros((8, size), dtype=xp.int64)

    def work(number):
        rng = random.Random(number)
        for _ in range(rounds):
            (x, i), (y, j) = rng.choice(shelf), rng.choice(shelf)
            z = (x * 2 - y) + (j - i + 1)
            action = rng.randrange(7)
            if action == 0:
                np.testing.assert_array_equal(np.asarray(x), ramp + i)
            elif action == 1:
                assert int(xp.sum(z)) == ramp.sum() + size * (i + 1)
            elif action == 2:
                z[1:] = z[:-1]
                z[0] = i
                z = z + 1
            elif action == 3:
                xp.async_eval(z)
            elif action == 4:
                z = xp.sort(xp.flip(z))
            elif action == 5:
                assert int(y[-1]) == size - 1 + j
            shelf[rng.randrange(len(shelf))] = z, i + 1
            tally[number, :3] += 1

    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        in_threads(engine, work, 8)
    finally:
        sys.setswitchinterval(interval)
    for x, i in shelf:
        assert_same(x, ramp + i)
    assert_same(tally[:, :3], np.full((8, 3), rounds))


@pytest.mark.parametrize(("size", "rounds"), [(5, 200), (20_001, 30), (LARGE, 10)])
@isolated
def test_eight_threads_share_pending_arrays(engine, size, rounds):
    share_pending_arrays(engine, size, rounds)
