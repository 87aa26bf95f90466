"""Subscripts read and write what NumPy's do, and fail as they do."""

import random

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, LARGE, array, assert_same, sample

SHAPE = (4, 3, 5)
MASK = sample(SHAPE, "bool")
S = np.s_
KEYS = [
    *S[(), ..., None, 1, -4, np.int8(2), ::-1, 3:1, -99:99, : 2**70, np.int64(1) :, True, False],
    S[1, 2, 3],
    S[1, 2, 3, ...],
    S[::2, None, ..., ::-2],
    S[[3, 0, 3]],
    S[[]],
    S[range(2)],
    S[:, (0, 2)],
    S[..., np.array([[0, -1], [2, 1]], "int8")],
    S[np.array([1, 2], "uint64")],
    S[np.array(2)],
    S[[0, 1], :, [2, 3]],
    S[1, :, [2, 3]],
    S[:, [[0], [1]], [2, 3]],
    S[[0, 1], None, [1, 2]],
    S[:, [0, 1], ..., [1, 2]],
    S[MASK],
    S[MASK, None],
    S[MASK[:, :, 0]],
    S[::-1, MASK[0]],
    S[..., MASK[0, 0]],
    S[None, ..., MASK[0, :, 0], 1:],
    S[2, MASK[0, :, 0], ..., None],
    S[[True, False, True, False], :, [0, 4]],
    S[np.zeros(4, bool)],
    S[1, np.True_, ::2],
]
BAD_KEYS = [
    *S[4, -5, 2**70, 1.0, "a", [4], [-5], [0.5], [True], MASK.T, np.array([2**63], "uint64")],
    S[0, 0, 0, 0],
    S[..., 0, ...],
    S[..., MASK[0, 0], ...],
    S[[0, 1], [0, 1, 2]],
    S[:, MASK],
    S[:, MASK[0, 0]],
    S[7, MASK[0]],
    S[::0],
    S[1.5:],
]


def ours(key):
    """The same subscript, with our arrays in place of NumPy's."""
    if isinstance(key, tuple):
        return tuple(array(k) if isinstance(k, np.ndarray) else k for k in key)
    return array(key) if isinstance(key, np.ndarray) else key


def check(a, key):
    assert_same(array(a)[ours(key)], a[key])
    distinct = sample(np.shape(a[key]), a.dtype, seed=1)
    for value in (True, distinct, distinct[..., :1] if distinct.ndim else distinct):
        x, expected = array(a), a.copy()
        x[ours(key)] = value if value is True else array(value)
        expected[key] = value
        assert_same(x, expected)


@pytest.mark.parametrize("key", KEYS, ids=range(len(KEYS)))
def test_read_and_write(engine, key):
    a = sample(SHAPE, "float32")
    assert_same(array(a)[key], a[key])
    check(a, key)


@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype(engine, dtype):
    for key in (S[1:, ::-2], S[[3, 0, 3], :, [1, 2, 1]], MASK):
        check(sample(SHAPE, dtype), key)


def test_blocks_of_a_matrix(engine):
    spans = S[:, 1:-1, -2:, :-3, 2:99, 3:1, 2:2, np.int8(1) :, ::1, ::-2]
    for rows in spans:
        check(sample((4, 3, 2), "float32"), rows)
        for columns in spans:
            check(sample((4, 6), "float32"), (rows, columns))
    for key in (S[1.5:, :], S[:, :"a"]):
        with pytest.raises(TypeError, match=r"^index: slice indices must be integers"):
            xp.ones((4, 6))[key]


def test_large(engine):
    index = np.random.default_rng(0).permutation(LARGE)[::2]
    for key in (S[::-3], index, sample(LARGE, "bool")):
        check(sample(LARGE, "float32"), key)


def random_key(rng, shape):
    key, axis = [], 0
    while axis < len(shape) and rng.random() < 0.85:
        n, seed = shape[axis], rng.randrange(99)
        kinds = [
            (1, rng.randint(-n, n)),
            (1, slice(rng.randint(-5, 5), rng.choice([None, -1, 2]), rng.choice([1, 2, -1]))),
            (1, sample(rng.choice([(), (2,), (2, 1), (1,)]), "int8", seed) % max(n, 1)),
            (1, sample(n, "bool", seed)),
            (2, sample(shape[axis : axis + 2], "bool", seed)),
            (0, None),
            (0, rng.random() < 0.8),
            (rng.randint(0, 1), ...),
        ]
        width, item = rng.choice(kinds)
        key.append(item)
        axis += width
    return tuple(key)


@pytest.mark.parametrize("seed", range(8))
def test_random_subscripts(engine, seed):
    rng = random.Random(seed)
    for _ in range(80):
        a = sample([rng.choice([1, 2, 3, 4]) for _ in range(rng.randint(0, 4))], "int32")
        key = random_key(rng, a.shape)
        try:
            a[key]
        except IndexError:
            with pytest.raises(IndexError):
                array(a)[ours(key)].tolist()
        else:
            check(a, key)


@pytest.mark.parametrize("key", BAD_KEYS, ids=range(len(BAD_KEYS)))
def test_bad_subscripts_raise_at_the_call(engine, key):
    error = IndexError
    if isinstance(key, slice):
        error = ValueError if key.step == 0 else TypeError
    x = xp.zeros(SHAPE)
    for attempt in (lambda: x[key], lambda: x.__setitem__(key, 1), lambda: x.at[key].add(1)):
        with pytest.raises(error, match="index"):
            attempt()
    assert not x.any()


@pytest.mark.usefixtures("lazily")
def test_a_pending_index_is_checked_on_every_read(engine):
    y = xp.arange(5)[xp.arange(3) * 10**9] + 1
    for _ in range(2):
        with pytest.raises(IndexError, match="out of bounds"):
            y.tolist()


@pytest.mark.parametrize(
    ("dtype", "key", "value", "error"),
    [
        ("float32", S[:], [1, 2], ValueError),
        ("float32", S[[0, 1]], [1, 2, 3], ValueError),
        ("float32", np.array([True, False, True]), [1, 2, 3], ValueError),
        ("float32", 0, 1j, TypeError),
        ("uint8", 0, 300, OverflowError),
        ("int32", 0, float("nan"), ValueError),
    ],
)
def test_bad_values_raise_as_in_numpy(dtype, key, value, error):
    for x in (np.zeros(3, dtype), xp.zeros(3, dtype=dtype)):
        with pytest.raises(error):
            x[key] = value


def test_assignment_converts_to_the_arrays_dtype(engine):
    x = xp.zeros(4, dtype=xp.int16)
    x[0], x[1:3], x[[3]] = 2.9, array([[-1.5, 7.0]], "float32"), np.float64(4.2)
    assert_same(x, np.array([2, -1, 7, 4], "int16"))


@pytest.mark.parametrize("key", [lambda m: m, lambda m: (..., m[0]), lambda m: (1, m[0])])
def test_one_value_under_a_mask_can_wait(engine, key):
    x = xp.reshape(xp.arange(6), (2, 3))
    with xp.profile() as seen:
        x[key(x > 0)] = 7
        x.at[key(x > 0)].multiply(2)
    assert seen.evaluations == 0


def test_elements_cannot_be_deleted():
    with pytest.raises(ValueError, match="cannot delete"):
        del xp.ones(3)[0]
