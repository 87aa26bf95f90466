"""Long sums keep their digits. Raw MLX adds one by one, and float32 stops growing at 2**24."""

import math

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import FLOATS, LARGE, array, assert_same

ULPS = 4
LONG = 2 * 10**7


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_twenty_million_ones(engine, dtype):
    x = xp.ones(LONG, dtype=dtype)
    assert_same(xp.sum(x), np.array(LONG, dtype))
    assert_same(xp.mean(x), np.array(1, dtype))
    assert_same(xp.sum(x[::-1, None], axis=0), np.array([LONG], dtype))


def test_twenty_million_rows(engine):
    x = xp.ones((LONG, 2), dtype=xp.float32)
    assert_same(xp.sum(x, axis=0), np.full(2, LONG, "float32"))
    assert_same(xp.sum(x[:, 1]), np.float32(LONG))


#: name: the function, and its value for n copies of v
OF_COPIES = {
    "sum": (xp.sum, lambda n, v: n * v),
    "mean": (xp.mean, lambda n, v: v),
    "matmul": (lambda x: x @ x, lambda n, v: n * v * v),
    "vecdot": (lambda x: xp.vecdot(x, x), lambda n, v: n * v * v),
    "tensordot": (lambda x: xp.tensordot(x, x, axes=1), lambda n, v: n * v * v),
    "vector_norm": (xp.linalg.vector_norm, lambda n, v: math.sqrt(n) * v),
    "1-norm": (lambda x: xp.linalg.vector_norm(x, ord=1), lambda n, v: n * v),
    "matrix_norm": (lambda x: xp.linalg.matrix_norm(x[:, None]), lambda n, v: math.sqrt(n) * v),
}


@pytest.mark.parametrize("size", [10_000, 10**5, 10**6])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", OF_COPIES)
def test_equal_terms(engine, name, dtype, size):
    """The worst case, for every addition rounds the same way."""
    function, exact = OF_COPIES[name]
    for value in (0.1, 0.3):
        data = np.full(size, value, dtype)
        expected = np.array(exact(size, data[0].item()), dtype)
        # NumPy leaves these two to BLAS, and we promise no more than it gives.
        by_blas = abs(data @ data / expected - 1) if name in ("matmul", "tensordot") else 0
        assert_same(function(array(data)), expected, ULPS + by_blas / np.finfo(dtype).eps)


@pytest.mark.parametrize("size", [1000, LARGE, 10**7])
@pytest.mark.parametrize("offset", [0, 100])
def test_variance(engine, size, offset):
    data = np.random.default_rng(0).random(size, "float32") + offset
    exact = data.var(dtype="float64")
    assert_same(xp.var(array(data)), np.float32(exact), ULPS)
    assert_same(xp.std(array(data)), np.float32(exact**0.5), ULPS)


def test_a_dot_product_of_ten_million(engine):
    x = xp.full(10**7, 0.1, dtype=xp.float32)
    assert_same(x @ x, np.float32(1e5), ULPS)
