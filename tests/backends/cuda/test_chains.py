"""Short kernels share a launch, small results come back unasked, and both give the right values."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import assert_same, sample

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture
def launched(backend, monkeypatch):
    """The blocks of each kernel that is launched from now on."""
    seen, launch = [], backend.context.driver.launch

    def noting(*arguments):
        seen.append(arguments[2])
        return launch(*arguments)

    monkeypatch.setattr(backend.context.driver, "launch", noting)
    return seen


def on_gpu(data):
    xp.eval(x := xp.asarray(data) + 0)
    return x


def test_reading_a_function_of_a_sum_is_one_launch(launched):
    data = sample((400, 300), "int32").astype("int64")
    x = on_gpu(data)
    launched.clear()
    assert int(xp.sum(x) // 3 + xp.max(x)) == data.sum() // 3 + data.max()
    assert len(launched) == 1 and launched[0] > 1


def test_a_loop_that_looks_at_one_element_does_not_pile_up():
    x = on_gpu(np.zeros((400, 300), "int32"))
    for step in range(1, 40):
        x = x + 1
        with xp.profile() as seen:
            assert int(x[0, 0]) == step
        assert sum(seen.operations.values()) <= 11


def test_the_first_of_many_uploaded_integers():
    assert int(xp.asarray(np.arange(3, 150_001))[0]) == 3


def within_rows(m, x):
    low = x - m.max(x, axis=-1, keepdims=True)
    return low * m.sum(low % 7, axis=-1, keepdims=True) + m.flip(low, axis=-1)


def with_other_rows(m, x):
    return x + m.flip(m.sum(x, axis=-1, keepdims=True), axis=0)


def with_the_next_row(m, x):
    low = (x - m.max(x, axis=-1, keepdims=True)) ** 3 % 11
    return m.reshape(m.roll(m.reshape(low, (-1,)), -1), x.shape) + m.sum(low, -1, keepdims=True)


def with_the_first_row(m, x):
    return x + m.sum(x, axis=-1, keepdims=True)[:1]


def with_later_rows(m, x):
    totals = m.sum(x, axis=-1, keepdims=True)
    return x + m.concat([totals[2:], m.zeros_like(totals[:2])])


def with_chosen_rows(m, x):
    totals = m.sum(x, axis=-1)
    return m.take(totals, m.flip(m.arange(x.shape[0])), axis=0)[..., None] * x


def with_columns(m, x):
    return x * m.sum(x, axis=-1, keepdims=True) - m.max(x - m.min(x, -1, keepdims=True), axis=0)


@pytest.mark.parametrize("shape", [(700, 64), (150, 3, 130), (5000, 5), (9, 3000)], ids=str)
@pytest.mark.parametrize(
    "function",
    [
        *(within_rows, with_other_rows, with_the_first_row, with_later_rows),
        *(with_the_next_row, with_chosen_rows, with_columns),
    ],
)
def test_work_that_follows_a_reduction_along_rows(launched, function, shape):
    data = sample(shape, "int8").astype("int64")
    result = function(xp, on_gpu(data))
    launched.clear()
    xp.async_eval(result)
    assert function is not within_rows or shape[-1] < 64 or len(launched) == 1
    assert_same(result, function(np, data))


def test_a_square_whose_row_sums_run_along_its_columns():
    data = sample((300, 300), "int8").astype("int64")
    x = on_gpu(data)
    assert_same(x + xp.sum(x, axis=1), data + data.sum(1))
    assert_same(x.T + xp.sum(x, axis=1, keepdims=True), data.T + data.sum(1, keepdims=True))


def test_one_plan_for_a_lone_node_serves_other_arrays_and_starts(backend, monkeypatch):
    data = sample((6, 50), "int32")
    x = on_gpu(data)
    xp.eval(rows := [x[k] for k in range(6)], column := x[:, :9].T[0], head := x[1, :6])
    for i, j in [(0, 1), (1, 0), (4, 4), (5, 2)]:
        assert_same(rows[i] - rows[j], data[i] - data[j])
    assert_same(head - head, data[1, :6] * 0)
    assert_same(head - column, data[1, :6] - data[:, 0])


def test_the_launches_of_a_plan_pass_their_dead_buffers_on(backend, monkeypatch):
    def steps(a, v):
        for _ in range(12):
            v = (a.T @ (a @ v)) % 1009
        return v

    data = sample((300, 280), "int32").astype("int64") % 100
    a, v = on_gpu(data), on_gpu(data[0])
    wanted, allocate = [], backend.context.memory.allocate
    monkeypatch.setattr(
        backend.context.memory, "allocate", lambda x: wanted.append(x) or allocate(x)
    )
    assert steps(a, v).tolist() == steps(data, data[0]).tolist()
    assert len(wanted) < 12


@pytest.mark.parametrize(("length", "count"), [(200, 1), (1025, 1), (4096, 1), (4097, 2)])
def test_a_short_map_after_a_reduction_is_done_by_its_last_block(launched, length, count):
    data = sample((length, 40), "int32").astype("int64")
    x = on_gpu(data)
    launched.clear()
    totals = xp.sum(x, axis=1)
    xp.eval(shifted := totals - totals[::-1])
    assert len(launched) == count
    assert shifted.tolist() == (data.sum(1) - data.sum(1)[::-1]).tolist()
