"""Our own kernel for matrix products on a CUDA card, with each shape of tile."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.cuda.libraries import tiles
from mlx_array_api._backends.cuda.strided import Strided
from tests.backends.cuda.test_libraries import gpu  # noqa: F401


def whole_numbers(shape, dtype):
    """Their products are exact, in whatever order they are added."""
    return np.random.default_rng(shape).integers(-9, 10, shape).astype(dtype)


def stored(x):
    return Strided.upload(registry.backends["gpu"].context, x, getattr(xp, x.dtype.name))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    ("count", "rows", "terms", "columns"),
    [
        (3, 9, 17, 5),
        (2, 16, 40, 30),
        (1, 10, 5000, 64),
        (2, 31, 16, 32),
        (1, 20, 33, 70),
        (1, 300, 64, 10),
        (1, 130, 15, 20),
        (2, 70, 801, 129),
    ],
)
def test_tiles_of_each_shape(count, rows, terms, columns, dtype):
    a, b = whole_numbers((count, rows, terms), dtype), whole_numbers((count, terms, columns), dtype)
    np.testing.assert_array_equal(tiles.multiply(stored(a), stored(b)).download(), a @ b)
    left, right = (stored(x.mT.copy()).permute((0, 2, 1)) for x in (a, b))
    np.testing.assert_array_equal(tiles.multiply(left, right).download(), a @ b)


def test_the_tall_tiles_of_a_large_result():
    a, b = whole_numbers((1500, 17), "float32"), whole_numbers((1410, 17), "float32")
    np.testing.assert_array_equal(np.asarray(xp.asarray(a) @ xp.asarray(b).T), a @ b.T)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_views_read_nothing_beyond_their_edges(dtype):
    data = np.full((2, 150, 150), np.nan, dtype)
    data[:, 3:140, 3:140] = whole_numbers((2, 137, 137), dtype)
    x = xp.asarray(data)
    views = [
        lambda x: x[:, 3:72, 71:140],
        lambda x: x[::-1, 139:2:-2, 3:140:2].mT,
        lambda x: x[1, 71:140, 71:2:-1],
    ]
    for left in views:
        for right in views:
            np.testing.assert_array_equal(np.asarray(left(x) @ right(x)), left(data) @ right(data))
