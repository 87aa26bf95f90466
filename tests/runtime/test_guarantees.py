"""What a read, an error and an interrupted write may change, and what they may not."""

import signal
import sys
from contextlib import nullcontext
from dataclasses import replace

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.host import loops, stepwise, tiles
from mlx_array_api._backends.host.backend import Host
from mlx_array_api._compiler.targets import CPU
from tests.hosting import on_host
from tests.isolation import isolated
from tests.properties.thresholds import small_cpu
from tests.runtime.test_recovery import interrupt_at
from tests.standins import STANDINS, standing_in
from tests.support import array, assert_same, sample

SIZE = 600_000


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_read_changes_no_exact_result_and_others_only_by_rounding(engine, dtype):
    def results(read):
        x = array(sample((600, 1000), dtype))
        y = read(read(read(x - 1) / 3).T[::-1].copy())
        exact = [xp.sqrt(read(abs(y))), xp.sum(read(y > 0), axis=0), xp.argmax(y), xp.max(y)]
        return exact, [read(y * y) + 1, xp.exp(y), xp.sum(read(abs(y)), axis=0)]

    (exact, rounded), expected = results(lambda x: xp.eval(x) or x), results(lambda x: x)
    for ulps, actual, wanted in ((0, exact, expected[0]), (4, rounded, expected[1])):
        for result, value in zip(actual, wanted, strict=True):
            assert_same(result, np.array(value), ulps)


@pytest.mark.parametrize(("module", "planned_cost"), [(stepwise, 2**60), (tiles, 0)])
def test_a_kernel_that_runs_out_of_memory_leaves_all_pending(monkeypatch, module, planned_cost):
    def refuse(*_):
        raise MemoryError

    with on_host(), registry.using(Host(replace(CPU, planned_cost=planned_cost))):
        shared = xp.ones(SIZE) * 2
        result = xp.sum(shared + 1)
        with monkeypatch.context() as patch, pytest.raises(MemoryError):
            patch.setattr(module, "scratch_tiles", refuse)
            float(result)
        assert not xp.is_evaluated(shared)
        assert (float(result), float(shared[0])) == (3 * SIZE, 2)


@pytest.mark.parametrize("failures", [1, 2])
def test_a_kernel_that_fails_while_it_overwrites_its_input_is_finished_or_lost(
    monkeypatch, failures
):
    calls, run = [], loops.Loop.all_but_last

    def fail_later(*args):
        calls.append(None)
        if 2 < len(calls) <= 2 + failures:
            raise MemoryError
        return run(*args)

    with xp.config(engine="auto"), small_cpu(threaded_cost=2**60):
        result = xp.asarray(np.arange(500.0), device="cpu") * 2 + 1
        with monkeypatch.context() as patch, pytest.raises(MemoryError):
            patch.setattr(loops.Loop, "all_but_last", fail_later)
            xp.eval(result)
        if failures == 1:
            assert_same(result, np.arange(500.0) * 2 + 1)
        for dependant in (result, xp.sum(xp.sort(result)), result) if failures == 2 else ():
            with pytest.raises(RuntimeError, match="add: stopped half way by MemoryError"):
                xp.eval(dependant)


def test_a_failure_inside_mlx_loses_all_that_it_was_given_and_nothing_else(monkeypatch):
    def fail(*_):
        raise RuntimeError("the device is lost")

    with xp.config(device="cpu", engine="mlx"):
        x = xp.arange(5)
        earlier = x + 1
        xp.eval(earlier)
        first, second, unasked = xp.sum(x), xp.max(x), x * 2
        dependant = first + 1
        with monkeypatch.context() as patch, pytest.raises(RuntimeError, match="device is lost"):
            patch.setattr(mx, "eval", fail)
            xp.eval(first, second)
        later = second + 1  # under "auto" this small step would raise at once
    for lost in (first, second, dependant, first, later):
        with pytest.raises(RuntimeError, match=r"MLX failed during evaluation: the device is lost"):
            int(lost)
    assert (earlier.tolist(), unasked.tolist()) == ([1, 2, 3, 4, 5], [0, 2, 4, 6, 8])


def writes(m, x):
    """None of these may be applied twice to its own result."""
    x[1:9] = x[:8]
    x[3:7] += 1
    x[1:][np.array([4, 2])] *= 2
    if m is np:
        np.add.at(x, [5, 5, 0], 3)
        return x
    return x.at[[5, 5, 0]].add(3)


@pytest.mark.parametrize(("engine", "standin"), [("auto", None), ("mlx", None), ("auto", "cuda")])
def test_an_interrupted_write_in_place_is_applied_once(engine, standin):
    if standin:
        STANDINS[standin]()  # skips the test where there can be none
    interrupt_writes(engine=engine, standin=standin)


@isolated
def interrupt_writes(engine, standin):
    signal.signal(signal.SIGINT, signal.default_int_handler)
    start = np.arange(300_000, dtype="int32")
    expected = writes(np, start.copy())

    def attempt(count):
        x = writes(xp, array(start))
        tracer = interrupt_at(count)
        sys.settrace(tracer)
        try:
            xp.eval(x)
        except KeyboardInterrupt:
            assert count
        finally:
            sys.settrace(None)
        np.testing.assert_array_equal(np.array(x)[:20], expected[:20])
        return tracer.seen

    with (
        standing_in(standin) if standin else nullcontext(),
        xp.config(device="gpu") if standin else nullcontext(),
    ):
        attempt(0)  # fills the caches
        moments = attempt(0)
        for count in range(1, moments, 1 + moments // (60 if standin else 500)):
            attempt(count)


@pytest.mark.parametrize(("engine", "standin"), [("auto", None), ("mlx", None), ("auto", "cuda")])
def test_a_signal_handler_reads_the_right_values_or_is_refused(engine, standin):
    if standin:
        STANDINS[standin]()
    read_in_a_handler(engine=engine, standin=standin)


@isolated
def read_in_a_handler(engine, standin):
    def program(m, x):
        x *= 3
        x += 1
        return writes(m, x)

    start = np.arange(300_000, dtype="int32")
    expected, seen = program(np, start.copy()), []

    def attempt(count):
        def handler(*_):
            try:
                seen.append(np.array_equal(x.to_numpy(), expected))
            except RuntimeError as error:
                seen.append("signal handler" in str(error) and "refused")

        signal.signal(signal.SIGINT, handler)
        x = program(xp, array(start))
        sys.settrace(tracer := interrupt_at(count))
        try:
            found = x.to_numpy()
        finally:
            sys.settrace(None)
        np.testing.assert_array_equal(found, expected)
        return tracer.seen

    with (
        standing_in(standin) if standin else nullcontext(),
        xp.config(device="gpu") if standin else nullcontext(),
    ):
        attempt(0)
        moments = attempt(0)
        for count in range(1, moments, 1 + moments // (40 if standin else 200)):
            attempt(count)
    assert set(seen) == {True, "refused"}


@pytest.mark.parametrize(
    "write",
    [
        "x[i] = 7",
        "x[i] += 7",
        "xp.add.at(x, i, 7)",
        "x[:] = x[i]",
        "x[1:] += x[i][1:]",
        "x += x[i]",
        "x **= 5 - i",
        "xp.negative(x[i], out=x)",
    ],
)
def test_a_pending_index_out_of_range_costs_no_array_its_values(write):
    with xp.config(engine="auto"):
        x, i = xp.ones(400_000, "int64"), xp.arange(400_000) * 1 + 1
        unread = x[i * 1]
        with pytest.raises((IndexError, ValueError), match=r"out of bounds|negative"):
            exec(write, {"xp": xp, "x": x, "i": i})
        x += 1  # which has nothing to do with the other bad index
        assert (x == 2).all()
        with pytest.raises(IndexError):
            xp.eval(unread)


@pytest.mark.parametrize("size", [100, 300_000])
def test_views_that_lead_back_to_pending_work_keep_its_order(engine, size):
    def program(m):
        y = m.arange(float(size)) + 1
        doubled, tiled, repeated = y * 2, m.tile(y, 2), m.repeat(y, 2)
        results = [tiled - tiled[:size].max(), repeated[::2] + doubled]
        repeated[::2] += 1
        return [*results, repeated]

    for actual, expected in zip(program(xp), program(np), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("steps", [260, 300, 600])
def test_a_run_that_is_cut_short_spares_an_input_that_it_still_reads(steps):
    def program(m):
        x = m.sort(m.linspace(1, 2, 300_000))
        float(x[0])
        u = x * 2 + 1
        late, chain = m.hypot(x, u), u * 3
        for _ in range(steps):
            chain = chain + 1
        return late + chain

    with on_host():
        np.testing.assert_array_equal(program(xp), program(np), strict=True)
