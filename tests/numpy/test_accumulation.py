"""Reductions into a wider `out`, `reduceat`, and updates in place by `at` and `flat`."""

import sys
import threading
import tracemalloc

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")

LARGE = [[4e4], [4e4], [-2e4]]
WITH_OUT = """
    sum prod mean var std nansum nanprod nanmean nanvar nanstd cumsum cumprod cumulative_sum
    cumulative_prod add.reduce add.accumulate multiply.reduce hypot.reduce
    hypot.accumulate subtract.reduce
""".split()  # noqa: SIM905


def member(module, path):
    for name in path.split("."):
        module = getattr(module, name)
    return module


def same(actual, expected, rtol=0):
    np.testing.assert_allclose(np.asarray(actual), expected, rtol, strict=True)


@pytest.mark.parametrize("name", WITH_OUT)
def test_a_wider_out_gets_all_its_digits(name):
    x = np.array([[6e4], [6e4], [-2e4]], "float16")
    expected = member(np, name)(x.astype("float32"), axis=0)
    out = xp.zeros(expected.shape, "float32")
    assert member(xp, name)(xp.asarray(x), axis=0, out=out) is out
    same(out, expected, 1e-6)
    if hasattr(xp.ndarray, name):
        same(getattr(xp.asarray(x), name)(axis=0, out=xp.zeros_like(out)), expected, 1e-6)


def test_trace_and_reduceat_into_a_wider_out():
    x = xp.full((2, 2), 4e4, "float16")
    assert x.trace(out=xp.zeros((), "float32")) == 8e4
    assert xp.add.reduceat(x[0], [0], out=xp.zeros(1, "float32")).tolist() == [8e4]


def test_integers_of_the_other_sign_are_summed_exactly():
    assert xp.sum(xp.asarray([2**60, 1], "uint64"), out=xp.zeros((), "int64")).item() == 2**60 + 1


def test_reduceat_adds_as_accurately_as_sum():
    x = xp.full(300_000, 0.1, "float32")
    same(xp.add.reduceat(x, [0, 7, 100_000]), np.float32([0.7, 9999.3, 20000]), 1e-6)


@pytest.mark.parametrize("starts", [[0], [3, 4, 64, 96, 97], [150, 2, 2, 199, 0], []])
@pytest.mark.parametrize("name", ["add", "maximum", "subtract", "bitwise_xor", "fmax", "remainder"])
def test_reduceat(name, starts):
    x = np.random.default_rng(0).integers(1, 99, (2, 200))
    x = x if name == "bitwise_xor" else x.astype("float64")
    starts = np.array(starts, int)
    same(getattr(xp, name).reduceat(x, starts, 1), getattr(np, name).reduceat(x, starts, 1))


KEYS = [([0, 2, 0, 0, -1],), ([1, 1, 1], [2, 0, 2]), (slice(1, None), [3, 3, 0]), (1, 2), (...,)]


@pytest.mark.parametrize("key", KEYS)
@pytest.mark.parametrize(
    "name", ["add", "logical_xor", "bitwise_or", "fmax", "gcd", "floor_divide", "negative"]
)
def test_at_through_a_view(name, key):
    base = np.arange(100, 120).reshape(4, 5)
    ours = xp.asarray(base)
    shape = base.T[1:][key].shape
    others = [] if name == "negative" else [np.random.default_rng(1).integers(1, 4, shape) ** 3]
    getattr(np, name).at(base.T[1:], key, *others)
    getattr(xp, name).at(ours.T[1:], key, *others)
    same(ours, base)


def operations(work):
    with xp.profile() as profile:
        work()
    return sum(profile.operations.values())


@pytest.mark.parametrize("name", ["logical_or", "bitwise_or", "fmax"])
def test_repeated_indices_take_few_steps(name):
    values, places = np.arange(4000), np.arange(4000) % 2
    expected, x = np.zeros(2, int), xp.zeros(2, int)
    getattr(np, name).at(expected, places, values)
    assert operations(lambda: (getattr(xp, name).at(x, places, values), xp.eval(x))) < 1000
    same(x, expected)


WRITES = {
    "add.at": lambda x, i: xp.add.at(x[1:].reshape(-1), [i - x.shape[1]], 1.0),
    "fmax.at": lambda x, i: xp.fmax.at(x, ([i // x.shape[1]], [i % x.shape[1]]), 1.0),
    "flat": lambda x, i: x.T.flat.__setitem__(i, 1.0),
    "flat by a list": lambda x, i: x.T.flat.__setitem__([i], [1.0]),
}


@pytest.mark.parametrize("write", WRITES)
def test_a_small_write_does_not_copy_the_array(write):
    with xp.config(engine="auto", device="cpu"):
        x = xp.asarray(np.zeros((1000, 1000))) + 0
        for _ in range(2):  # the first may take the array from MLX's memory
            tracemalloc.start()
            WRITES[write](x, 5000)
            xp.eval(x)
            peak = tracemalloc.get_traced_memory()[1]
            tracemalloc.stop()
    assert peak < x.nbytes / 10
    assert xp.count_nonzero(x) == 1


@pytest.mark.parametrize("write", WRITES)
def test_threads_lose_no_write(write):
    x = xp.zeros((11, 12))

    def work(first):
        for i in range(first, x.size, 4):
            WRITES[write](x, i)

    threads = [threading.Thread(target=work, args=(12 + n,)) for n in range(4)]
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    finally:
        sys.setswitchinterval(interval)
    assert x.sum() == 120


@pytest.mark.parametrize("key", [3, -1, slice(1, None, 2), [[5, 0], [2, 1]], np.arange(6) > 3, ...])
def test_flat_of_a_transposed_view(key):
    expected = np.arange(6).reshape(2, 3)
    x = xp.asarray(expected)
    same(x.T.flat[key], expected.T.flat[key])
    expected.T.flat[key] = x.T.flat[key] = 9 if type(key) is int else [7, 8]
    same(x, expected)


def test_counts_whose_total_wraps_are_refused():
    with pytest.raises(ValueError, match=r"repeat: .* limit"):
        xp.repeat(xp.arange(3), [2**63 - 1, 2**63 - 1, 5])


def test_a_long_series_of_differences_keeps_a_negative_zero():
    given = np.zeros((100, 2), "float32")
    given[0, 0] = -0.0
    assert xp.signbit(xp.subtract.reduce(array(given))).tolist() == [True, False]


@pytest.mark.parametrize("method", ["reduce", "accumulate"])
@pytest.mark.parametrize(
    ("name", "dtype"),
    [("subtract", "uint8"), ("subtract", "float32"), ("equal", "bool"), ("not_equal", "bool")],
)
def test_a_long_series_of_differences_or_comparisons_takes_few_steps(name, dtype, method):
    given = np.random.default_rng(0).integers(0, 2, (3001, 5)).astype(dtype)
    with xp.config(engine="mlx"), xp.profile() as profile:
        xp.eval(actual := getattr(getattr(xp, name), method)(array(given)))
    assert sum(profile.operations.values()) < 400
    assert_same(actual, getattr(getattr(np, name), method)(given, dtype=dtype))
