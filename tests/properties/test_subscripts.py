"""Random chains of subscripts read and write what NumPy's do, however they are applied."""

import numpy as np
import pytest

import mlx_array_api as xp

SHAPES = [(5,), (3, 4), (2, 3, 4), (1, 3), (0, 2), (190, 180)]
VIEWS = [
    lambda x: x,
    lambda x: x,
    lambda x: x.T,
    lambda x: x.reshape(-1),
    lambda x: x.reshape(x.shape[::-1]),
    lambda x: x.swapaxes(0, -1)[::-1],
    lambda x: x.real,
    lambda x: x.view("complex64").imag if x.shape[-1] % 2 == 0 else x[None],
]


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
        view = VIEWS[rng.integers(len(VIEWS))]
        y, b = view(x), view(a)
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


@pytest.mark.parametrize("dtype", ["bool", "uint8", "int64", "float32", "float64", "complex128"])
@pytest.mark.parametrize("value", [True, 3, 2.5, np.float32(1.5), np.int64(7)])
def test_each_write_of_an_element_spares_what_was_taken_before(engine, dtype, value):
    a, taken = np.zeros((2, 3), dtype), []
    x = xp.array(a)
    for key in [(0, 0), (0, 1), (-1, 2), (0, 2), 1, (1, 0), (1, 1)]:
        x[key], a[key] = ours(value), value
        x[0, 0], a[0, 0] = x[key] if key != 1 else value, a[key] if key != 1 else value
        taken.append((x.copy(), a.copy()))
    with pytest.raises(IndexError, match="out of bounds"):
        x[0, 0], x[2, 0] = value, value
    for actual, expected in taken:
        np.testing.assert_array_equal(np.array(actual), expected, strict=True)


@pytest.mark.parametrize("key", [0, (1, 2), slice(1, None), [0, 1]])
def test_parts_of_a_read_only_view_take_no_writes(key):
    x = xp.arange(3.0)
    y = xp.broadcast_to(x, (2, 3))
    with pytest.raises(ValueError, match="read-only"):
        y[key] = 7
    with pytest.raises(ValueError, match="read-only"):
        y[:][key] += 7
    assert x.tolist() == [0, 1, 2]


@pytest.mark.parametrize("name", ["real", "imag"])
def test_parts_of_a_complex_array_take_writes(name):
    a = np.arange(6, dtype=np.complex64).reshape(2, 3) * (1 + 2j)
    x = xp.array(a)
    for z in (a, x):
        getattr(z, name)[0, 1] = 7
        getattr(z, name)[1][1:] += 2
        getattr(z.T, name)[[0, 2], 0] = -1
    np.testing.assert_array_equal(np.array(x), a, strict=True)


@pytest.mark.parametrize("axis", [0, 1])
def test_a_mask_of_long_rows_takes_a_number(engine, axis):
    a, mask = np.ones((600, 600), np.float32), np.arange(600) % 3 == 0
    key = (slice(None), mask)[1 - axis :]

    def total(x, value):
        x = x.copy()
        x[ours(key)] = value
        return x.sum()

    assert total(xp.array(a), 0) == 240_000
    by_x, by_value = xp.grad(total, argnums=(0, 1))(xp.array(a), xp.float32(2))
    a[key] = 0
    np.testing.assert_array_equal(np.array(by_x), a, strict=True)
    assert by_value == 120_000
