"""Large subscripts, whose index arrays the host merges into one."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

#: The axes of an array, where "i" is indexed and ":" is not; and the shapes of the indices.
FORMS = [
    ("ii", (37, 41), [(40_000,), (40_000,)]),
    ("ii", (37, 41), [(200, 1), (201,)]),
    ("ii:", (37, 41, 3), [(50_000,), (50_000,)]),
    ("ii:", (5, 7, 70), [(30, 1), (1, 40)]),
    (":ii", (9, 37, 41), [(20_000,), ()]),
    (":ii", (900, 4, 5), [(50,), (50,)]),
    (":i:", (40, 50, 2), [(2, 1100)]),
    ("i:", (50, 40_000), [(4,)]),
    ("iii:", (3, 1, 5, 1), [(40_000,), (1,), (40_000,)]),
]


@pytest.fixture(params=FORMS, ids=str)
def case(request, engine):
    axes, shape, shapes = request.param
    rng, shapes = np.random.default_rng(0), iter(shapes)
    key = [
        np.asarray(rng.integers(-n, n, next(shapes))) if axis == "i" else slice(None)
        for axis, n in zip(axes, shape, strict=True)
    ]
    with xp.config(device="cpu"):
        yield shape, tuple(key), tuple([k if type(k) is slice else xp.asarray(k) for k in key])


@pytest.mark.parametrize("dtype", ["bool", "float64"])
def test_reads(case, dtype):
    shape, key, ours = case
    data = sample(shape, dtype)
    assert_same(xp.asarray(data)[ours], data[key])
    assert_same(xp.asarray(data.T.copy()).T[ours], data[key])
    assert_same(xp.asarray(data)[::-1][ours], data[::-1][key])


@pytest.mark.parametrize("dtype", ["int8", "complex128"])
def test_the_last_write_wins(case, dtype):
    shape, key, ours = case
    data = sample(shape, dtype)
    whole = data[key].shape
    for given in (whole, whole[-1:], (*whole[:-1], 1), ()):
        values, x, expected = sample(given, dtype, 1), xp.asarray(data), data.copy()
        x[ours] = xp.asarray(values)
        np.put(expected, np.arange(data.size).reshape(shape)[key], np.broadcast_to(values, whole))
        assert_same(x, expected)


@pytest.mark.parametrize("name", ["add", "maximum"])
def test_updates_have_numpys_bits(case, name):
    shape, key, ours = case
    data = sample(shape, "float32")
    values, x = sample(data[key].shape, "float32", 1), xp.asarray(data)
    getattr(xp, name).at(x, ours, xp.asarray(values))
    getattr(np, name).at(data, key, values)
    assert_same(x, data)


@pytest.mark.parametrize("count", [0, 1, 300])
@pytest.mark.parametrize("shape", [(300_000,), (300_007,), (601, 503)])
def test_few_true_elements_of_a_large_mask_are_found(shape, count):
    mask = np.zeros(shape, bool)
    mask.flat[np.random.default_rng(0).integers(mask.size, size=count)] = True
    mask.flat[[0, 7, 8, -2, -1]] = count > 1
    for view in (lambda x: x), (lambda x: x[1:]), (lambda x: x.T), (lambda x: x[::-1]):
        assert_same(xp.flatnonzero(view(array(mask)) & True), np.flatnonzero(view(mask)))
        assert_same(xp.flatnonzero(view(array(mask))), np.flatnonzero(view(mask)))


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize(("shape", "axis"), [((350_000, 3), 0), ((350_000, 3), 1), ((1, 10**6), 1)])
def test_large_joins_of_narrow_pieces(shape, axis, count):
    values = sample(shape, "float64")
    pieces = [np.split(values + k, [1], axis)[k % 3 != 1] for k in range(count)] + [values]
    for _ in range(3):  # in the end by a plan
        assert_same(xp.concat(list(map(array, pieces)), axis=axis), np.concatenate(pieces, axis))
