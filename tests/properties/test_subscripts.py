"""Random chains of subscripts read and write what NumPy's do, however they are applied."""

import numpy as np
import pytest

import mlx_array_api as xp

SHAPES = [(5,), (3, 4), (2, 3, 4), (1, 3), (0, 2), (190, 180)]


def item(rng, shape):
    """One item of a subscript, for the first of these axes."""
    n, kind = shape[0] if shape else 1, rng.integers(10)
    if kind < 2:
        return [int, np.int64][kind](rng.integers(-n - 1, n + 1))
    if kind < 5:
        start, stop = (rng.choice([None, *range(-3, 4)]) for _ in range(2))
        return slice(start, stop, rng.choice([None, None, 1, 2, -1]))
    if kind == 5:
        return rng.choice([None, None, ..., True])
    if kind < 8:  # with no position twice, for NumPy does not say which write would win
        positions = rng.permutation(n)[:2]
        return positions[:, None] if kind == 7 and rng.integers(2) else positions
    return rng.random(shape[: kind - 7] or 1) < 0.5


def subscript(rng, shape):
    items = [item(rng, shape[axis:]) for axis in range(rng.integers(1, 4))]
    return items[0] if len(items) == 1 and rng.integers(3) else tuple(items)


def ours(key):
    if type(key) is tuple:
        return tuple(map(ours, key))
    return xp.asarray(key)[()] if isinstance(key, np.ndarray | np.integer) else key


@pytest.mark.parametrize("seed", range(3))
def test_chained_reads_and_writes(engine, seed):
    rng, checked = np.random.default_rng(seed), 0
    for _ in range(400):
        base = rng.random(SHAPES[rng.integers(len(SHAPES))], np.float32)
        x, a = xp.array(base), base.copy()
        y, b = x, a
        for _ in range(3):
            key = subscript(rng, b.shape)
            try:
                expected = b[key]
            except IndexError:
                break
            if not np.size(expected) and np.ndarray in map(type, key if type(key) is tuple else ()):
                break  # then NumPy checks no index's range, which we do
            actual, way, checked = y[ours(key)], rng.integers(5), checked + 1
            np.testing.assert_array_equal(np.array(actual * 2), expected * 2, strict=True)
            if way == 0:
                y[ours(key)] = b[key] = 7
            elif way == 1:
                b[key] = new = rng.random(np.shape(expected), np.float32)
                y[ours(key)] = xp.array(new)
            elif way == 2:
                y[ours(key)] += 1
                b[key] += 1
            np.testing.assert_array_equal(np.array(actual), expected, str(key), strict=True)
            np.testing.assert_array_equal(np.array(x), a, str(key))
            if not np.ndim(expected):
                break
            y, b = actual, expected
    assert checked > 250
