"""Sets, masks and indices, where what is known of them saves a sort, a gather or a check."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")
LEAST, MOST = -(2**63), 2**63 - 1


def drawn(values, dtype="int64", size=9000):
    """The first of the values comes first."""
    data = np.random.default_rng(0).choice(np.array(values, dtype), size)
    data[: len(values)] = values
    return data


@pytest.mark.parametrize(
    "data",
    [
        drawn([3, 0, 1, 2]),
        drawn([3, 5, 4]).reshape(90, 100).T,
        drawn([7]),
        drawn([7, -40, 900], size=40),
        drawn([0, -1022, 1022]),
        drawn([0, 1023]),
        drawn([0, -1023]),
        drawn([0, 1024, -1024, 2048]),
        drawn([MOST, MOST - 2]),
        drawn([LEAST + 1, LEAST]),
        drawn([MOST, LEAST]),
        drawn([LEAST, MOST]),
        drawn([127, -128, 0], "int8"),
        drawn([2**32 - 1, 2**32 - 2], "uint32"),
        drawn([2**63, 2**63 - 1], "uint64"),
        drawn([True, False], "bool"),
        drawn([True], "bool"),
        np.array(4),
    ],
    ids=lambda data: f"{data.dtype}-{data.size}-{data.min()}-{data.max()}",
)
def test_distinct_integers(data):
    values, inverse, counts = np.unique(data, return_inverse=True, return_counts=True)
    assert_same(xp.unique_values(array(data)), values)
    for found, expected in zip(xp.unique_counts(array(data)), (values, counts), strict=True):
        assert_same(found, expected)
    inverse = inverse.reshape(data.shape)
    for found, expected in zip(xp.unique_inverse(array(data)), (values, inverse), strict=True):
        assert_same(found, expected)


@pytest.mark.parametrize("shape", [(), (1,), (300,), (20, 15)])
def test_a_mask_that_is_true_everywhere_still_copies(shape):
    data, mask = sample(shape, "float32"), array(np.ones(shape, bool))
    x = array(data)
    chosen = x[mask]
    x[mask] = -chosen
    assert_same(chosen, data.reshape(-1))
    chosen[0] = 5
    assert_same(x, -data)
    assert_same(x[~mask], np.empty(0, "float32"))


def test_a_whole_range_along_an_axis():
    data = sample((4, 300), "float32")
    x, every = array(data), xp.arange(300)
    assert_same(x[::-1, every], data[::-1])
    x[1:3, every] = data[1:3, np.arange(300)] = np.array([[1], [2]], "float32")
    assert_same(x, data)
    every[0] = 7
    assert_same(x[:, every], data[:, np.array(every)])


def test_a_mask_and_its_opposite():
    data = sample(500, "float32")
    x = array(data)
    mask = x > 0.5
    assert_same(x[mask], data[data > 0.5])
    assert_same(x[~mask], data[data <= 0.5])
    assert_same(x[xp.logical_not(mask)], data[data <= 0.5])


INDICES = {
    "search": lambda xp, i, n: xp.searchsorted(xp.arange(n - 1), i),
    "capped search": lambda xp, i, n: xp.minimum(xp.searchsorted(xp.arange(999), i), n - 1),
    "clip": lambda xp, i, n: xp.clip(i, -n, n - 1),
    "remainder": lambda xp, i, n: i % n,
    "sum": lambda xp, i, n: i % (n - 5) + 5,
    "difference": lambda xp, i, n: -1 - i % n,
    "selection": lambda xp, i, n: xp.arange(n)[xp.arange(n) > 1][xp.arange(n - 2) > 1],
    "narrow": lambda xp, i, n: xp.astype(i % n, xp.int16),
}


@pytest.mark.parametrize("copies", [1, 500])  # the CPU leaves only many of them pending
@pytest.mark.parametrize("name", INDICES)
def test_indices_that_just_fit_and_just_do_not(name, copies):
    data, given = sample(300, "float32"), np.tile(np.arange(-400, 400), copies)
    index = INDICES[name]
    assert_same(array(data)[index(xp, array(given), 300)], data[index(np, given, 300)])
    with pytest.raises(IndexError, match="out of bounds"):
        xp.eval(array(data)[index(xp, array(given), 301)])


def test_indices_that_wrap_around_are_checked():
    index = xp.astype(array(np.arange(300)) % 200, xp.int8)
    with pytest.raises(ValueError, match="negative"):
        xp.eval(array(np.ones(300, "int8")) ** index)


def test_a_view_that_is_used_again_follows_its_base():
    data = sample((30, 20), "float32")
    x = array(data) + 1
    view = x[1:].T
    before, twice = view * 2, view + view
    x[3] = 0
    after, data = view * 2, data + 1
    assert_same(before, 2 * data[1:].T)
    assert_same(twice, 2 * data[1:].T)
    data[3] = 0
    assert_same(after, 2 * data[1:].T)


@pytest.mark.parametrize("shape", [(0,), (1,), (70_000,), (7, 9)])
@pytest.mark.parametrize("descending", [False, True])
def test_ranks(shape, descending):
    data = sample(shape, "int8")
    order = np.argsort(data, stable=True)
    found = xp.argsort(array(data))
    ranks = xp.argsort(found, descending=descending)
    assert_same(ranks, np.argsort(-order if descending else order))
    assert_same(found, order)


@pytest.mark.parametrize("counts", [[1, 1, 1], [2, 2, 2], [0, 0, 0], [0, 1, 2], [1, 1, 2]])
def test_repeats_that_may_all_be_the_same(counts):
    data = sample((2, 3), "float32")
    assert_same(xp.repeat(array(data), array(counts), axis=1), np.repeat(data, counts, axis=1))


@pytest.mark.parametrize("length", [1, 32, 33])
@pytest.mark.parametrize("invert", [False, True])
def test_membership_of_short_and_long_tables(length, invert):
    data = np.array([[np.nan, -0.0, 3], [31, 32, 0.5]], "float32")
    table = np.array([0, np.nan, *range(2, 33)], "float32")[:length]
    found = xp.isin(array(data), array(table), invert=invert)
    assert_same(found, np.isin(data, table, invert=invert))
