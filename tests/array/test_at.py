"""``x.at[index]`` agrees with NumPy's ``ufunc.at``, and leaves `x` alone."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, LARGE, array, assert_same, sample

METHODS = ["add", "subtract", "multiply", "divide", "power", "minimum", "maximum"]
S = np.s_
KEYS = [
    S[1, 2],
    S[::-2, 1:],
    S[[3, 0, 3, -1]],
    S[:, [[0, 0], [2, 0]]],
    S[[1, 1, 2], [0, 0, 2]],
    S[[]],
    sample((4, 3), "bool"),
    S[..., np.array([True, False, True])],
]


def small(shape, dtype, seed):
    rng = np.random.default_rng(seed)
    values = rng.integers(dtype == "bool" and -1, 2, shape) + 1
    if np.dtype(dtype).kind == "c":
        values = values + 0.25j * rng.integers(-1, 2, shape)
    return np.asarray(values).astype(dtype)


def is_refused(method, dtype):
    """Whether the in-place operator would fail too."""
    kind = np.dtype(dtype).kind
    return (method == "divide" and kind in "biu") or (
        method in ("subtract", "power") and kind == "b"
    )


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("method", METHODS)
def test_updates(engine, method, dtype):
    a = small((4, 3), dtype, 0)
    x = array(a)
    if is_refused(method, dtype):
        with pytest.raises(TypeError):
            getattr(x.at[0], method)(x[0])
        return
    for key in KEYS:
        shape = np.shape(a[key])
        for values in (small(shape, dtype, 1), small((), dtype, 2)):
            expected = a.copy()
            getattr(np, method).at(expected, key, np.broadcast_to(values, shape))
            assert_same(getattr(x.at[key], method)(array(values)), expected, ulps=32)
    assert_same(x, a)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_get_and_set_share_nothing(engine, key):
    a = sample((4, 3), "int16")
    x = array(a)
    got, changed = x.at[key].get(), x.at[key].set(5)
    assert_same(x, a)
    x[...] = 0
    assert_same(got, a[key])
    a[key] = 5
    assert_same(changed, a)


def test_every_repeat_counts_in_a_large_index(engine):
    index = sample(LARGE, "uint8")
    counts = xp.zeros(256, dtype=xp.int64).at[array(index)].add(1)
    assert_same(counts, np.bincount(index))


@pytest.mark.parametrize("method", ["min", "max", "minimum", "maximum"])
def test_nan_wins_an_extremum(engine, method):
    x = array([1, np.nan, 1], "float32")
    result = getattr(x.at[[0, 0, 1]], method)(array([np.nan, 2, 2], "float32"))
    assert_same(result, np.array([np.nan, np.nan, 1], "float32"))


def test_a_wider_operand_leaves_other_elements_exact(engine):
    x = array([2**63 - 1, 1], "int64")
    for key in (1, [1], np.array([False, True])):
        assert_same(x.at[key].add(np.uint32(2)), [2**63 - 1, 3])


@pytest.mark.parametrize(
    ("attempt", "error"),
    [
        (lambda x: x.at[3].set(1), IndexError),
        (lambda x: x.at[[0, -4]].add(1), IndexError),
        (lambda x: x.at[3].get(), IndexError),
        (lambda x: x.at[:].add([1, 2]), ValueError),
        (lambda x: x.at[0].add(0.5), TypeError),
        (lambda x: x.at[[0]].power(-1), ValueError),
    ],
)
def test_bad_input(engine, attempt, error):
    with pytest.raises(error):
        attempt(xp.arange(3))
