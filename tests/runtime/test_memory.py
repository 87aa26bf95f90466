"""However pending work is shaped, it needs little more memory than NumPy does."""

import gc
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from functools import reduce

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import memory, registry
from mlx_array_api._backends.host.backend import Host
from mlx_array_api._backends.host.tiles import scratch_tiles
from mlx_array_api._backends.host.toolchain import Toolchain
from mlx_array_api._backends.registry import backends
from mlx_array_api._compiler.targets import CPU
from mlx_array_api.scipy import ndimage
from tests.hosting import on_host
from tests.standins import standing_in
from tests.support import assert_same, run_script

DATA = np.ones(300_000)
STEPS = 40


@pytest.fixture(params=["auto", "mlx", "cuda"])
def where(request, monkeypatch):
    monkeypatch.setattr(memory, "check_available", lambda *_: None)  # its probe would be counted
    with ExitStack() as stack:
        if request.param == "cuda":
            stack.enter_context(standing_in("cuda"))
            monkeypatch.setattr(backends["gpu"], "capacity", lambda: 2**30)
            stack.enter_context(xp.config(device="gpu"))
        elif request.param == "auto":
            stack.enter_context(on_host())
        else:
            stack.enter_context(xp.config(device="cpu", engine="mlx"))
        yield request.param


@pytest.fixture(autouse=True, scope="module")
def quick_collections():
    """Each would walk all of pytest's objects. Hypothesis needs them back afterwards."""
    gc.collect()
    gc.freeze()
    yield
    gc.unfreeze()


def measured(function, *args):
    """The function's result, and the most bytes that it took on the host or in MLX."""
    gc.collect()
    xp.synchronize()
    mx.reset_peak_memory()
    before = mx.get_active_memory()
    tracemalloc.start()
    try:
        result = function(*args)
        return result, max(tracemalloc.get_traced_memory()[1], mx.get_peak_memory() - before)
    finally:
        tracemalloc.stop()


def fresh(m):
    return m.asarray(DATA, copy=True)


def iterates(m):
    x = fresh(m)
    for _ in range(STEPS):
        x = x * 0.5 + 1
        yield x


def a_list_of_means(m):
    return [m.mean(fresh(m)) for _ in range(STEPS)]


def a_history_in_an_array(m):
    history = m.zeros(STEPS, dtype=m.float64)
    for i, x in enumerate(iterates(m)):
        history[i] = m.sum(x)
    return [history]


def the_last_loss_first(m):
    return [m.sum(x) for x in iterates(m)][::-1]


def one_history_after_another(m):
    pairs = [(m.sum(x), m.max(x)) for x in iterates(m)]
    return [pair[k] for k in (0, 1) for pair in pairs]


def an_average_beside_the_losses(m):
    total = loss = 0
    for x in iterates(m):
        total, loss = total + x, loss + m.sum(x)
    return [total + loss]


def evaluated_copies_of_slices(m):
    copies = []
    for _ in range(STEPS):
        copies.append(fresh(m)[:1000].copy())
        if m is xp:
            xp.eval(copies[-1])
    return copies


def copies_that_outlive_their_bases(m):
    copies = []
    for _ in range(STEPS):
        x = fresh(m)
        copies.append(x[:1000].copy())
        if m is xp:
            xp.eval(copies[-1])
    return copies


def copies_of_halves_of_halves(m):
    copies = []
    for _ in range(2 * STEPS):
        x = m.cumsum(fresh(m)[:50_000])
        while len(x) > 1000:
            x = x[::2].copy()
        assert x[0] == 1
        copies.append(x)
    return copies


def a_stack_of_slices(m):
    return [m.stack([x[:1000].copy() for x in iterates(m)])]


def a_running_total(m):
    return [sum(fresh(m) for _ in range(STEPS))]


def results_of_arrays_that_were_read(m):
    return [m.sum(x * x) for x in iterates(m) if float(m.max(x))]


def a_probe_of_each_step(m):
    return [m.stack([x[7] for x in iterates(m)])]


def a_total_beside_steps_that_do_not_fuse(m):
    x, total = fresh(m), 0
    for _ in range(STEPS):
        x = m.fft.irfft(m.fft.rfft(x))
        total = total + x
    return [m.sum(x), m.sum(total)]


def two_totals(m):
    first = second = 0
    for x in iterates(m):
        first, second = first + x, second + x * x
    return [m.sum(first), m.sum(second)]


@pytest.mark.parametrize(
    "program",
    [
        a_probe_of_each_step,
        a_total_beside_steps_that_do_not_fuse,
        two_totals,
        a_list_of_means,
        a_history_in_an_array,
        the_last_loss_first,
        one_history_after_another,
        an_average_beside_the_losses,
        evaluated_copies_of_slices,
        copies_that_outlive_their_bases,
        a_stack_of_slices,
        copies_of_halves_of_halves,
        a_running_total,
        results_of_arrays_that_were_read,
    ],
)
def test_few_steps_are_held_at_once(where, program):
    results, peak = measured(lambda: [np.array(x) for x in program(xp)])
    assert peak < (24 if where == "cuda" else 12) * DATA.nbytes
    for result, expected in zip(results, program(np), strict=True):
        np.testing.assert_allclose(result, expected, rtol=1e-12)


@pytest.mark.parametrize(
    "add", [lambda total, term: total + term, lambda total, term: term + total]
)
def test_a_series_needs_scratch_for_few_terms(add, monkeypatch):
    def series(m):
        x = fresh(m)
        return np.array(reduce(add, (m.exp(x * -k) for k in range(2 * STEPS))))

    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # each thread has scratch tiles
    with on_host():
        result, peak = measured(series, xp)
    assert peak < 16 * DATA.nbytes
    np.testing.assert_array_equal(result, series(np))


def test_many_taps_of_one_array_wait_for_it_only_once(monkeypatch):
    def turned():
        return np.asarray(ndimage.rotate(image, 17, reshape=False, mode="mirror"))

    monkeypatch.setenv("OMP_NUM_THREADS", "2")  # each thread has scratch tiles
    # A loop needs more of them until it is compiled, so they are small, and there is no compiler.
    with on_host(), registry.using(Host(replace(CPU, tile_bytes=2**17), Toolchain([]))):
        xp.eval(image := xp.ones((1500, 1500), dtype=xp.float32))
        result, peak = measured(turned)
    assert peak < 5 * image.nbytes
    np.testing.assert_allclose(result, 1, rtol=1e-5)


def test_one_large_scratch_tile_does_not_make_the_others_large():
    with ThreadPoolExecutor(1) as thread:  # which has none yet
        thread.submit(scratch_tiles, 1, 4096).result()
        assert list(map(len, thread.submit(scratch_tiles, 3, 1024).result())) == [4096, 1024, 1024]
        assert list(map(len, thread.submit(scratch_tiles, 2, 2048).result())) == [4096, 2048]


def test_losses_of_a_small_model_do_not_keep_its_steps():
    def train():
        x, losses = xp.ones(2000, device="cpu"), []
        for _ in range(4000):
            x = x * 0.5 + 1
            losses.append(xp.sum((x - 1) ** 2))
        return float(losses[-1])

    loss, peak = measured(train)
    assert loss == 2000
    assert peak < 4000 * 2000 * 8 / 4


def test_lending_a_row_does_not_copy_the_matrix_for_pending_rows(engine):
    with xp.config(device="cpu"), xp.profile() as profile:
        matrix, results = xp.zeros((200, 100)), []
        for i, row in enumerate(matrix):
            results.append(row + 1)
            np.asarray(row)[:] = i
    assert profile.bytes_copied < 5 * matrix.nbytes
    assert_same(xp.stack(results), np.ones((200, 100)))
    assert_same(matrix[:, 0], np.arange(200.0))


@pytest.mark.usefixtures("lazily")
def test_an_error_in_overdue_work_waits_for_its_reader(where):
    broken = xp.sum(fresh(xp)[xp.arange(3) * DATA.size])
    means, peak = measured(a_list_of_means, xp)
    assert peak < 12 * DATA.nbytes
    with pytest.raises(IndexError):
        float(broken)
    assert [float(mean) for mean in means] == [1] * STEPS


def test_a_chain_on_new_arrays_is_left_to_fuse(where):
    with xp.profile() as profile:
        result = fresh(xp) * fresh(xp) + fresh(xp)
    assert not profile.operations
    assert_same(result, 2 * DATA)


def test_a_long_stencil_on_a_gpu_is_cut_only_between_steps():
    with standing_in("cuda"), xp.config(device="gpu"):
        u = xp.zeros((8192, 8192))
        for _ in range(120):
            u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) / 4
        lines = xp.explain(u).splitlines()
    assert lines[0].endswith("fused runs: 2")
    assert " = update(" in [line for line in lines if line.endswith("run 1")][-1]


PLACES = np.array([5, 1, -2, 5, 700])


def rows_of_a_slice(m, x):
    x[PLACES, 1:] = 3
    return x


def a_flat_view(m, x):
    m.reshape(x, (-1,))[PLACES * 999] = 4
    return x


def columns_of_a_reversed_transpose(m, x):
    x.T[::-100, PLACES[1:]] = m.asarray(np.arange(4))
    return x


def a_mesh(m, x):
    x[1:, 2:][PLACES[1:, None], PLACES[:3]] = m.asarray(np.arange(12).reshape(4, 3))
    return x


def adding(m, x):
    if m is np:
        np.add.at(x, (PLACES, 7), np.arange(5))
        return x
    return x.at[PLACES, 7].add(xp.arange(5))


def multiplying_rows(m, x):
    if m is np:
        np.multiply.at(x[:, 10:20], PLACES, 2)
        return x
    return x.at[PLACES, 10:20].multiply(2)


WRITES = [rows_of_a_slice, a_flat_view, columns_of_a_reversed_transpose, a_mesh, adding]


@pytest.mark.parametrize("write", [*WRITES, multiplying_rows])
def test_few_indices_do_not_copy_the_array(where, write):
    expected = np.arange(1500 * 1000).reshape(1500, 1000)
    held = [write(xp, xp.asarray(expected))]
    xp.eval(held)

    def again():
        for _ in range(3):
            held[0] = write(xp, held[0])
            xp.eval(held)

    _, peak = measured(again)
    # MLX may be late to let go of a buffer, and then copies it once.
    assert peak < expected.nbytes * (1.5 if where == "mlx" else 0.25)
    for _ in range(4):
        write(np, expected)
    assert_same(held[0], expected)


@pytest.mark.parametrize("write", WRITES[:4])
def test_few_indices_write_straight_into_shared_memory(write):
    shared, expected = np.zeros((1500, 1000), int), np.zeros((1500, 1000), int)
    with xp.config(device="cpu"):
        _, peak = measured(write, xp, xp.asarray(shared, copy=False))
    assert peak < shared.nbytes / 4
    np.testing.assert_array_equal(shared, write(np, expected))


def test_gradients_pass_through_writes_by_few_indices(engine):
    def function(x, v):
        y = x.at[[3, 3, 9]].add(v) * 1
        y[1:][[2, 20]] = v[:2] * 10
        return xp.sum(y[:30] * xp.arange(30))

    x, v = xp.zeros(200_000, dtype=xp.float32), xp.ones(3, dtype=xp.float32)
    by_x, by_v = xp.grad(function, argnums=(0, 1))(x, v)
    assert by_v.tolist() == [30, 210, 9]
    assert by_x[:5].tolist() == [0, 1, 2, 0, 4]


def test_an_earlier_exit_handler_may_wait_for_a_thread_that_reads():
    script = """
        import subprocess, sys
        subprocess.run([sys.executable, "-c", '''
        import atexit, queue, threading
        jobs, exiting = queue.Queue(), threading.Event()
        atexit.register(jobs.join)
        atexit.register(exiting.set)
        import mlx_array_api as xp
        def work():
            x = jobs.get()
            exiting.wait()
            print(int(xp.sum(x)))
            jobs.task_done()
        threading.Thread(target=work, daemon=True).start()
        jobs.put(xp.ones(100_000, device="cpu"))
        '''], timeout=60, check=True)
    """
    assert run_script(script, "mlx") == "100000\n"


def in_a_handler(x):
    for key in (len(x), (0, 0)):
        try:
            x[key] = x[key]
        except IndexError:
            x[0] += 1
    return x


def by_functional_updates(x):
    for _ in range(2):
        x = x.at[0].set(float(x[0]) + 1)
    return x


def by_at_on_a_loan(x):
    loan = np.asarray(x)
    xp.add.at(x, [0, 0], 1)
    assert loan[0] == 2
    return x


def by_at_that_reports(x):
    with xp.errstate(over="raise"):
        xp.add.at(x, [0, 0], 1)
    return x


@pytest.mark.parametrize(
    "write", [in_a_handler, by_functional_updates, by_at_on_a_loan, by_at_that_reports]
)
def test_a_small_write_takes_no_copy(write):
    with xp.config(device="cpu", engine="auto"):
        given = [xp.asarray(np.zeros(2_000_000))]
        first, peak = measured(lambda: float(write(given.pop())[0]))
    assert first == 2 and peak < 8_000_000


def test_masks_that_are_kept_do_not_all_keep_their_positions():
    def program():
        x, masks = xp.asarray(np.random.default_rng(0).random(50_000)), []
        for _ in range(200):
            masks.append(x > 0.2)
            assert x[masks[-1]].min() > 0.2
        return masks

    with xp.config(device="cpu", engine="auto"):
        assert measured(program)[1] < 40_000_000
