"""Small work is done at once on the host, wherever its array belongs, and large work never is."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api import replay
from mlx_array_api._backends import registry
from mlx_array_api._backends.host import executable
from mlx_array_api._base import parallel
from mlx_array_api._runtime import reports
from tests.hosting import on_host
from tests.standins import standing_in
from tests.support import array, assert_same, sample


@pytest.fixture(params=["cuda", "metal"])
def gpu(request):
    with standing_in(request.param), xp.config(engine="auto", device="gpu"):
        yield


def table(m, x):
    for i in range(1, 12):
        for j in range(1, 12):
            x[i, j] = min(x[i - 1, j], x[i][j - 1]) + x[i, :j] @ x[:j, j] * 0.01
    return x


def test_a_loop_over_elements_of_a_small_array_never_reaches_the_gpu(gpu):
    data = sample((12, 12), "float32")
    with xp.profile() as profile:
        result = table(xp, xp.asarray(data))
    assert (result.device, profile.operations["mlx"], profile.evaluations) == ("gpu", 0, 0)
    assert "multiply: The host is done before a GPU has started" in profile.off_device
    assert xp.explain(result).endswith("evaluated, on the host")
    assert_same(result, table(np, data), ulps=8, scale=1)


def test_a_large_array_is_fetched_once_small_steps_have_paid_for_that(gpu):
    data = sample((300, 300), "float32")
    x = xp.asarray(data) * 1
    with xp.profile() as first:
        table(xp, x)
    with xp.profile() as second:
        table(xp, x)
    assert 0 < first.operations["mlx"] < 100 and not second.operations["mlx"]
    with xp.profile() as profile:
        total = float(xp.sum(x * x))
    assert profile.operations == {"mlx": 2}
    np.testing.assert_allclose(total, np.sum(table(np, table(np, data)) ** 2), rtol=1e-5)


def test_the_arrays_of_a_loop_move_to_the_host_together(gpu):
    def sweep(a, r):
        for j in range(1, 100):
            r[0, j] = a[:, 0] @ a[:, j] / 1000
            a[:, j] -= a[:, 0] * r[0, j]
        return a

    data = sample((220, 180), "float32")
    a, r = xp.asarray(data) * 1, xp.asarray(data) * 1
    sweep(a, r)
    with xp.profile() as profile:
        sweep(a, r)
    assert not profile.operations["mlx"]
    assert_same(a, sweep(sweep(data, data.copy()), data.copy()), ulps=64, scale=4)


def test_fetching_a_time_step_leaves_mid_sized_arrays_on_the_gpu(gpu):
    x = (xp.asarray(np.ones((4, 128, 128), "float32")) * 1).sum(0) / 4
    xp.eval(x)
    step = 2 * x.min()
    with xp.profile() as profile:
        for _ in range(50):
            x = xp.roll(0.5 * step * x, 1, 0)
    assert sum([line.bytes_transferred for line in profile.lines.values()]) < x.nbytes
    assert float(x.sum()) == x.size


def test_a_loop_of_large_steps_with_small_ones_between_stays_on_the_gpu(gpu):
    x, history = xp.asarray(np.ones(100_000, "float32")) * 1, xp.zeros(50, dtype=xp.float32)
    xp.eval(x)
    with xp.profile() as profile:
        for i in range(50):
            x[0] = 1
            x = x * 0.5 + 0.5
            history[i] = xp.max(x) / 2
        xp.eval(history)
    assert sum([line.bytes_transferred for line in profile.lines.values()]) < x.nbytes
    assert not profile.off_device and history.tolist() == [0.5] * 50


def test_costly_work_goes_to_the_gpu_at_a_smaller_size(gpu):
    x = xp.asarray(np.ones(20_000, "float32"))
    assert "mlx on gpu" not in xp.explain(x + 1) and "mlx on gpu" in xp.explain(xp.sin(x))


KEYS = [
    *[3, -1, (2, 3), (np.int8(1), -2), slice(1, None, 2), (slice(None, None, -1), 2), (None, 1)],
    *[(..., 1), (1, ..., None), (slice(2, 2),), (), ..., True, 9, (1, 2, 3), 1.0, slice(0.5)],
    *[np.array([1, -1, 1]), np.array([9]), np.arange(5) > 2, np.eye(5, 6) > 0, np.arange(4) > 2],
]


@pytest.mark.parametrize("key", KEYS, ids=str)
@pytest.mark.parametrize("transposed", [False, True])
def test_subscripts_that_numpy_applies_are_the_same_as_any(key, transposed):
    def program(m):
        x = (
            m.array(np.arange(30.0).reshape(6, 5).T)
            if transposed
            else m.arange(30.0).reshape(5, 6) + 0
        )
        index = m.asarray(key) if isinstance(key, np.ndarray) else key
        try:
            picked, before = x[index], x.copy()
            x[index] += 100
            x[index] = x[index] * 2
            picked *= -1
        except (IndexError, TypeError) as error:
            return [m.asarray(isinstance(error, IndexError))]
        return picked, before, x

    with on_host():
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, np.asarray(expected))


def test_a_slice_keeps_its_elements_when_its_bounds_or_its_base_change():
    with on_host():
        x, stop = xp.arange(12), xp.asarray(6)
        head, tail = x[:stop], x[8:]
        stop += 1
        x.shape = (3, 4)
        tail[0] = -1
        assert (head.tolist(), x[2].tolist()) == ([0, 1, 2, 3, 4, 5], [-1, 9, 10, 11])


def test_a_loop_of_slice_writes_needs_one_plan_each_and_no_copy(monkeypatch):
    def program(m):
        a, b = m.array(sample((300, 1400), "float64")), m.zeros((300, 1400)) + 1
        if m is xp:
            xp.eval(b)
        for k in range(20):
            a[1:] -= 0.5 * (b[1:] - b[:-1])
            b[k : k + 200] = a[100 - k : 300 - k] * k + 1
        return a, b

    monkeypatch.setattr(executable, "_copy_around", None)
    with on_host():
        plans = xp._backends.registry.backends["host"].executables
        plans.clear()
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, expected)
    # One for ``b``, and one for each statement, even where two scalars are equal.
    assert len(plans) == 3


def test_a_scaled_matrix_is_not_stored_for_one_product_with_a_vector():
    a, v = sample((700, 500), "float64"), sample(500, "float64")
    with on_host():
        x, y = xp.asarray(a), xp.asarray(v)
        for result, expected in ((2 * x @ y, 2 * a @ v), (y @ (x.T + 1), v @ (a.T + 1))):
            assert "fused runs: 1" in xp.explain(result)
            assert_same(result, expected, ulps=64, scale=8)


@pytest.mark.parametrize("shape", [(6, 5), (70, 130)])
@pytest.mark.parametrize(
    "use",
    [
        "y[1:] += 1",
        "y.T[0] = 7",
        "y *= y",
        "y[y > 0] = 0",
        "np.asarray(y)[2] = 3",
        "y.reshape(-1)[3] = 1",
        "y.real[...] = y[::-1]",
    ],
)
def test_a_small_result_is_an_array_like_any_other(shape, use):
    def program(m):
        a = m.asarray(sample(shape, "float64"))
        y = a + a[::-1]
        before, total = y * 1, y.sum(0)
        exec(use, {"y": y, "np": np})
        return a, y, before, total

    for actual, expected in zip(program(xp), program(np), strict=True):
        assert_same(actual, expected, 16, 16)


def test_what_is_remembered_of_an_operation_serves_no_other():
    kinds = [(n, dtype) for n in (1, 3, 140_000) for dtype in ("int8", "float32", "float64")]
    for engine in ("auto", "mlx", "auto"):
        for n, dtype in kinds:
            a = sample((2, n), dtype)
            with xp.config(engine=engine):
                x = xp.asarray(a)
                for b in (2, 0.5, np.float64(3), a[:, :1], a.astype("float32")):
                    y = xp.asarray(b) if type(b) is np.ndarray else b
                    assert xp.is_evaluated(y - x) == (engine == "auto" and n < 140_000)
                    assert_same(y - x, b - a)
                    assert_same(x < y, a < b)
    with xp.errstate(divide="raise"), pytest.raises(FloatingPointError):
        x / 0


@pytest.mark.parametrize(("size", "waits"), [(100_000, False), (1_000_000, True)])
def test_only_bulky_work_waits_for_a_reader_that_cannot_be_fused_with_it(size, waits):
    with xp.config(engine="auto", device="cpu"):
        x = xp.ones(size)
        total, y = (x * 2).sum(), x * 3
        assert not xp.is_evaluated(total)
        mean = total / size
        y[0] = 5
        assert [xp.is_evaluated(z) for z in (total, mean, y)] == [not waits] * 3
        assert (mean, y[0], y[1]) == (2, 5, 3)


@pytest.mark.parametrize("dtype", ["bool", "int8", "int64", "float32", "float64", "complex64"])
def test_lists_of_small_arrays_are_stacked_as_by_numpy(dtype):
    a = sample((3, 2), dtype)
    for items in (
        lambda m: [m[0, 0], m[1, 1]],
        lambda m: [[0, 1], [m[0, 0], 2]],
        lambda m: (m[0], m[1] * m[2], [0.5, True]),
        lambda m: [m.T, m.T.astype("complex128")],
    ):
        x = array(a)
        made = xp.array(items(x))
        x[...] = 0
        assert_same(made, np.array(items(a)))
        assert made.device == x.device
    with pytest.raises(ValueError, match="inhomogeneous"):
        xp.array([x[0], x[:, 0]])


def test_picks_from_a_view_are_copies():
    a = np.arange(12.0).reshape(3, 4)
    x = array(a)
    picks = x[:, 1][x[:, 0] > 0], x[1:][[1, 0], 1:], x[2][array([-1, 0])]
    x[...] = 0
    for ours, theirs in zip(picks, (a[1:, 1], a[[2, 1], 1:], a[2, [-1, 0]]), strict=True):
        assert_same(ours, theirs)


def test_a_list_of_numbers_subscripts():
    x = array([[0, 1], [2, 3], [4, 5]])
    last = x[:, 0].argmax()
    x[[0, last]] = x[[last, np.int8(0)]]
    assert x.tolist() == [[4, 5], [2, 3], [0, 1]]
    assert x[[x[0, 0] > 0, False, True]].tolist() == [[4, 5], [0, 1]]


@pytest.mark.parametrize("outer", [1, -1, (1, 2), slice(1, None), slice(None, None, -2), ()])
@pytest.mark.parametrize("inner", [0, -1, (1, slice(1, 3)), (slice(None), None), (..., 1), None])
def test_a_subscript_of_a_subscript_is_a_view(outer, inner):
    a = np.arange(240.0).reshape(4, 5, 3, 4)
    x = array(a)
    assert_same(x[outer][inner], a[outer][inner])
    x[outer][inner] *= -1
    a[outer][inner] *= -1
    assert_same(x, a)


@pytest.mark.parametrize("n", [5, 200, 300])
def test_a_view_is_updated_in_place_at_any_size_and_earlier_results_keep_their_values(n):
    a = sample((n, n), "float64")
    x, y = array(a), array(a * 2)
    before = x * 3
    for z, other in ((x, y), (b := a.copy(), a * 2)):
        z[1:] -= other[:-1]
        z[:, 1:] += z[:, :-1]
        z *= other[0]
    assert_same(x, b)
    assert_same(before, a * 3)


@pytest.mark.parametrize("period", [2, 5000])
def test_a_mid_sized_mask_picks_the_same_with_long_runs_or_short_ones(period):
    data = sample((300, 200), "float64")
    mask = np.arange(data.size).reshape(data.shape) // period % 2 == 0
    with on_host():
        x, ours = xp.asarray(data), xp.asarray(mask)
        picked, rows = x[ours], x[ours[:, 0]]
        x[ours] = 0
    assert_same(picked, data[mask])
    assert_same(rows, data[mask[:, 0]])
    assert_same(x, np.where(mask, 0, data))


def test_single_elements_of_a_gpu_array_are_fetched_long_before_the_whole():
    with standing_in("cuda"), xp.config(engine="auto", device="gpu"):
        x = xp.asarray(np.ones((2000, 2000)))
        with xp.profile() as profile:
            total = sum([xp.tanh(x[i, i]) for i in range(80)])
            assert total == pytest.approx(80 * np.tanh(1))
        assert profile.operations["mlx"] < 120 and profile.bytes_copied < 10_000
        with xp.profile() as profile:
            total = sum([xp.tanh(x[i, i]) for i in range(200)])
            assert total == pytest.approx(200 * np.tanh(1))
        assert x.nbytes <= profile.bytes_copied < 2 * x.nbytes


@pytest.mark.parametrize("key", [..., slice(1, None), (slice(None, None, -2), slice(1, 4)), 2])
@pytest.mark.parametrize("turn", ["T", "flip", "flip rows"])
def test_a_turned_slice_is_a_view_that_takes_writes_and_spares_earlier_results(key, turn):
    def program(m):
        x = m.arange(30.0).reshape(5, 6) * 1
        view = x[key].T if turn == "T" else m.flip(x[key], None if turn == "flip" else 0)
        before, row = view * 1, view[1:]
        view[0] = -1
        row += 100
        x[2] *= 2
        view[[2, 1]] = view[[1, 2]]
        return x, view, view.T, before, row, view.reshape(-1)

    with on_host():
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, expected)


@pytest.mark.parametrize("n", [8, 100_000])
def test_a_mask_that_is_written_to_forgets_where_it_was_true(engine, n):
    def program(m):
        x = m.arange(n)
        mask, found = x % 3 == 0, []
        for i in range(3):
            mask[i] = i == 1
            found += [x[mask], m.nonzero(mask)[0]]
            mask[-2:] ^= True
            found.append(x[mask])
        return found

    for actual, expected in zip(program(xp), program(np), strict=True):
        assert_same(actual, expected)


def test_each_thread_hears_of_its_own_errors_in_small_work():
    def work(divisor):
        with xp.config(engine="auto", device="cpu"):
            x, y = xp.ones(2000) * 1, xp.full(2000, divisor) * 1
            return {float((x / y)[0]) for _ in range(300)}

    with warnings.catch_warnings(record=True) as caught, ThreadPoolExecutor(3) as pool:
        warnings.simplefilter("always")
        assert list(pool.map(work, [0.0, 2.0, 4.0])) == [{np.inf}, {0.5}, {0.25}]
    assert [str(x.message) for x in caught] == ["divide by zero encountered in divide"] * 300


def test_small_work_may_start_while_other_small_work_is_under_way():
    with xp.config(engine="auto"):
        x = xp.ones(3) * 1
        inner = reports.attempt(copy_context().run, lambda: (x + x, x @ x))
    assert (inner[0].tolist(), inner[1]) == ([2, 2, 2], 3)


def test_what_is_remembered_of_operations_is_bounded(monkeypatch):
    monkeypatch.setattr(registry, "_MAX_WAYS", 50)
    with on_host():
        x = xp.arange(400.0) * 1
        for n in range(1, 400):
            assert (x[:n] + x[:n])[-1] == 2 * n - 2
        tables = [
            table for tree in registry._trees for each in tree.values() for table in each.values()
        ]
        assert 0 < sum(map(len, tables)) <= len(registry.ways) <= 50


def assemble(m, x, i):
    x[m.ix_([i, i + 1], [i, i + 1])] += m.asarray([[1, -1], [-1, 1]], dtype=x.dtype)


def swap_columns(m, x, i):
    x[:, [i, i + 2]] = x[:, [i + 2, i]]


def count_pairs(m, x, i):
    m.add.at(x, (m.asarray([i, i, 3]), m.asarray([5, 5, i])), 1)


@pytest.mark.parametrize("step", [assemble, swap_columns, count_pairs])
@pytest.mark.parametrize("side", [200, 400])
def test_a_loop_of_few_writes_by_index_arrays_fetches_its_array(gpu, step, side):
    expected = sample((side, side), "float32")
    x = xp.asarray(expected) * 1
    for start in (0, 60):
        with xp.profile() as profile:
            for i in range(start, start + 60):
                step(xp, x, i)
                step(np, expected, i)
    assert not profile.operations["mlx"]
    assert_same(x, expected)


def test_a_few_numbers_on_the_gpu_are_fetched_to_join_many_on_the_host(gpu):
    numbers = [xp.max(xp.arange(100_000) * 2), *[xp.int64(i) for i in range(200)]]
    with xp.profile() as profile:
        assert xp.array(numbers).tolist() == [199_998, *range(200)]
    assert profile.operations["mlx"] < 10


def test_a_loop_over_parts_of_bulky_work_has_it_computed():
    with on_host():
        totals = xp.cumsum(xp.ones(1_000_000))
        means = [xp.mean(totals[i : i + 3] * 2) for i in range(100)]
        assert not xp.is_evaluated(means[0]) and xp.is_evaluated(means[-1])
        assert xp.stack(means).tolist() == list(range(4, 204, 2))


@pytest.mark.parametrize("name", ["add", "subtract", "multiply", "maximum", "minimum"])
@pytest.mark.parametrize("dtype", ["int16", "float32", "float64"])
def test_updates_at_few_places_reach_a_view_and_spare_earlier_results(name, dtype):
    def program(m):
        x, at = m.array(sample((300, 200), dtype)), getattr(m, name).at
        rows, values = m.asarray([1, -1, 1, 1]), m.asarray([3, 2, 1, 2], dtype=dtype)
        at(x, (rows, rows), values)
        before = x.copy()
        at(x.T[2:], (rows, slice(4)), m.stack([values] * 4))
        at(x[7], rows, x[7, :4])
        at(x, (5, 6), 2)
        at(x, slice(2), 3)
        with pytest.raises(IndexError):
            at(x[0], m.asarray([0, 200]), 1)
        return x, before

    with on_host():
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, expected)


def test_a_loop_over_elements_of_a_pending_copy_has_it_stored():
    with on_host():
        x = xp.tile(xp.ones((300, 300)) * xp.arange(300.0), (2, 2))
        assert x[1, 2] == 2 and not xp.is_evaluated(x)
        assert [x[i, i] for i in range(100)] == list(range(100)) and xp.is_evaluated(x)


@pytest.mark.parametrize("n", [6, 90, 400])
def test_small_work_on_a_loan_sees_each_write_and_no_later_one(engine, n):
    def program(m):
        x = m.array(np.arange(n * n, dtype=float).reshape(n, n))
        loan, row, found = np.asarray(x), x[1], []
        for i in range(1, 5):
            found += [x[i, 2], x.T[2, i], row[-1], x[i] * 2 + 1, x[:, 1:] * 2 + x[:, 1:]]
            loan += 1
            x[i, 2], row[-1], x.T[i, 1:] = i, x[0, 0], x[i - 1, :-1] * 2
            x[i, 1:] += x[i, :-1]
            found.append(loan.copy())
        with pytest.raises(IndexError):
            x[n, 0]
        with pytest.raises(ValueError, match="read-only"):
            x.diagonal()[0] = 1.0
        return [*found, x]

    for actual, expected in zip(program(xp), program(np), strict=True):
        assert_same(xp.asarray(actual), np.asarray(expected))


def test_a_loop_of_light_work_stops_recording_even_if_its_operand_is_always_pending():
    def step(m, u):
        return m.pad(u, 1, "wrap")[2:, 1:-1] * 0.5 + 1

    expected = sample((260, 260), "float64")
    with xp.config(engine="auto", device="cpu"):
        u = xp.asarray(expected)
        for _ in range(12):
            u, expected = step(xp, u), step(np, expected)
        assert xp.is_evaluated(xp.pad(u, 1, "wrap"))
    assert_same(u, expected)


@pytest.mark.parametrize(
    "call",
    [
        "integers(9)",
        "integers(2, 9, 3)",
        "normal(size=3)",
        "normal(size=99)",
        "random(4)",
        "choice(7)",
    ],
)
def test_a_small_draw_is_the_cpus_and_takes_no_more_steps(gpu, call):
    def drawn():
        names = {"rng": xp.random.default_rng(3)}
        eval(f"rng.{call}", names)  # which computes ahead
        with xp.profile() as profile:
            return eval(f"rng.{call}", names), profile

    actual, ours = drawn()
    with xp.config(device="cpu"):
        expected, theirs = drawn()
    assert actual.device == "gpu" and ours.operations == theirs.operations
    assert_same(actual, np.array(expected))


def test_the_short_last_rounds_of_a_large_draw_that_is_not_replayed(gpu, monkeypatch):
    def drawn():
        return xp.random.default_rng(3).gamma(2, size=40_000, dtype=xp.float32)

    expected = np.array(drawn())
    monkeypatch.setattr(replay, "_recalled", lambda *_: None)
    assert_same(drawn(), expected, ulps=4)


def test_a_table_that_is_read_at_pending_places_is_fetched_in_the_end(gpu):
    def shortest(m, weights):
        distances, seen = weights[0].copy(), m.zeros(len(weights), dtype=bool)
        for _ in range(100):
            nearest = m.argmin(m.where(seen, m.inf, distances))
            seen[nearest] = True
            distances = m.minimum(distances, distances[nearest] + weights[nearest])
        return distances

    data = abs(sample((300, 300), "float32"))
    with xp.profile() as profile:
        actual = shortest(xp, xp.asarray(data) * 1)
        xp.eval(actual)
    assert profile.operations["mlx"] < 200  # of about 800
    assert_same(actual, shortest(np, data))


def test_small_work_stays_on_the_host_while_errors_are_raised(gpu):
    x = xp.asarray(np.ones(50, "float32"))
    with xp.errstate(all="raise"), xp.profile() as profile:
        for i in range(5):
            x[i] = x[:9].sum() + x[::-1][i]
        xp.eval(x)
    assert not profile.operations["mlx"] and x[:3].tolist() == [10, 19, 37]


READERS = {
    "a number": lambda m, x: x.max(),
    "a row": lambda m, x: x.mean(0),
    "of a view": lambda m, x: m.abs(x[1:-1] - 0.5).sum(),
    "a whole array": lambda m, x: x * 2,
}


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("key", [3, (2, 5), [1, 4]])
def test_a_pending_reader_costs_a_small_write_no_copy(name, key, monkeypatch):
    def loop(m, x):
        found = []
        for _ in range(4):
            found.append(READERS[name](m, x))
            x[key] += 1
        return [*found, x]

    given, copy, copied = np.random.default_rng(0).random((600, 600)), parallel.copy, []
    with xp.config(device="cpu", engine="auto"):
        xp.eval(x := xp.array(given) + 0)
        monkeypatch.setattr(parallel, "copy", lambda x: copied.append(x.size) or copy(x))
        xp.eval(results := loop(xp, x))
    assert given.size not in copied
    for actual, expected in zip(results, loop(np, given), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-13)


@pytest.mark.parametrize("name", READERS)
@pytest.mark.parametrize("is_read", [False, True], ids=["pending", "read"])
@pytest.mark.parametrize("starts_on_host", [False, True])
def test_small_writes_between_large_readers_keep_an_array_on_the_gpu(
    gpu, name, is_read, starts_on_host
):
    def loop(m, x):
        found = []
        for k in range(50):
            found.append(READERS[name](m, x).sum())
            if is_read:
                float(found[-1])
            x[k] += 1
        return m.array(found), x

    given = abs(sample((520, 520), "float32"))
    xp.eval(x := xp.asarray(given) * 1)
    if starts_on_host:
        for _ in range(300):
            x[0, 0] += 0
        assert xp.explain(x).endswith("on the host")
    with xp.profile() as profile:
        xp.eval(results := loop(xp, x))
    assert sum([line.bytes_transferred for line in profile.lines.values()]) < 2 * x.nbytes
    for actual, expected in zip(results, loop(np, given), strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5)


@pytest.mark.parametrize("name", READERS)
def test_a_pending_reader_costs_a_small_write_no_copy_on_cuda(name):
    given = sample((600, 600), "float64")
    with standing_in("cuda"), xp.config(device="gpu", engine="auto"):
        xp.eval(x := xp.asarray(given) * 1)
        address = x._node.stored.block.address
        earlier = READERS[name](xp, x)
        x[3] = 5
        assert x._node.stored.block.address == address
        np.testing.assert_allclose(earlier, READERS[name](np, given), rtol=1e-12)
        given[3] = 5
        assert_same(x, given)


def test_a_list_of_results_on_the_gpu_is_joined_there(gpu):
    x = xp.asarray(np.arange(100_000, dtype="float32")) * 1
    maxima = [x[:-k].max() for k in range(1, 200)]
    with xp.profile() as profile:
        xp.eval(joined := xp.array(maxima))
    assert not profile.off_device and joined.tolist() == list(range(99_998, 99_799, -1))


@pytest.mark.parametrize("shape", [(), (3,), (2, 3)])
@pytest.mark.parametrize("truth", [False, True])
def test_a_mask_with_no_axes_selects_all_or_nothing(engine, shape, truth):
    expected, mask = np.array(sample(shape, "float32")), np.array(truth)
    x = array(expected)
    picked = x[array(mask)]
    x[array(mask)] = picked + 1
    assert_same(picked, expected[mask])
    picked[...] = 0
    expected[mask] += 1
    assert_same(x, expected)
    with pytest.raises(ValueError, match="could not broadcast"):
        x[array(mask)] = xp.ones(4)


def test_a_write_leaves_an_error_of_an_earlier_reader_to_its_own_read():
    with xp.config(device="cpu", engine="auto"):
        xp.eval(x := xp.arange(400_000))
        bad = x[x + 1].sum() + 1
        x[0] = 7
        assert x[:2].tolist() == [7, 1]
        with pytest.raises(IndexError):
            int(bad)


def test_a_position_that_is_unravelled_is_found_at_once_on_the_cpu():
    with xp.config(device="cpu", engine="auto"):
        x = xp.abs(xp.arange(400_000.0) - 7)
        position = x.argmin()
        assert not xp.is_evaluated(position)
        indices = xp.unravel_index(position, (100_000, 4))
        assert all(map(xp.is_evaluated, indices)) and indices == (1, 3)
        assert xp.delete(x, position)[6:8].tolist() == [1, 1]
