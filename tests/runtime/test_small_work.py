"""Small work is done at once on the host, wherever its array belongs, and large work never is."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.host import executable
from tests.hosting import on_host
from tests.standins import standing_in
from tests.support import assert_same, sample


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
    assert xp.is_evaluated(x + 1) and "mlx on gpu" in xp.explain(xp.sin(x))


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
        a, b = m.array(sample((300, 400), "float64")), m.zeros((300, 400)) + 1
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
    # One for ``b``, one for each statement, and one for slices that start at zero.
    assert len(plans) == 4


def test_a_scaled_matrix_is_not_stored_for_one_product_with_a_vector():
    a, v = sample((700, 500), "float64"), sample(500, "float64")
    with on_host():
        x, y = xp.asarray(a), xp.asarray(v)
        for result, expected in ((2 * x @ y, 2 * a @ v), (y @ (x.T + 1), v @ (a.T + 1))):
            assert "fused runs: 1" in xp.explain(result)
            assert_same(result, expected, ulps=64, scale=8)
