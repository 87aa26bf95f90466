"""The LU factorisation and substitution, whose kernels are our own."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._array.array import wrap
from mlx_array_api._array.handle import load
from mlx_array_api._primitives.linalg import LU_FACTOR, SOLVE_TRIANGULAR
from mlx_array_api._runtime.record import record, record_many
from tests.transforms.test_rules import check_derivatives

DTYPES = ["float32", "float64", "complex64", "complex128"]


def normal(shape, dtype):
    real, imag = np.random.default_rng(0).normal(size=(2, *shape))
    return (real + 1j * imag if "complex" in dtype else real).astype(dtype)


def substitute(a, b, lower, unit):
    nodes = load(xp.asarray(a)), load(xp.asarray(b))
    return np.asarray(wrap(record(SOLVE_TRIANGULAR, nodes, lower, unit)))


@pytest.mark.parametrize("dtype", DTYPES)
def test_lu_factor_rebuilds_the_rows_it_names(engine, dtype):
    shapes = [(1, 1), (1, 4), (4, 1), (2, 3, 7), (2, 7, 3), (70, 70), (2000, 3, 3)]
    singular = [np.zeros((3, 3), dtype), np.ones((4, 4), dtype)]
    for x in [*[normal(shape, dtype) for shape in shapes], *singular]:
        packed, rows = (np.asarray(wrap(n)) for n in record_many(LU_FACTOR, (load(xp.asarray(x)),)))
        rank = min(x.shape[-2:])
        lower = np.tril(packed[..., :rank], -1) + np.eye(x.shape[-2], rank)
        assert (packed.dtype, rows.dtype) == (x.dtype, np.int64)
        assert (np.sort(rows) == np.arange(x.shape[-2])).all()
        assert abs(lower).max() <= (2**0.5 if "complex" in dtype else 1)
        error = lower @ np.triu(packed[..., :rank, :]) - np.take_along_axis(x, rows[..., None], -2)
        assert abs(error).max() < 200 * np.finfo(dtype).eps


@pytest.mark.parametrize("dtype", DTYPES)
@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("unit", [False, True])
def test_substitution_reads_one_triangle(engine, dtype, lower, unit):
    for *batch, n, k in [(1, 1), (5, 2), (2, 3, 70), (70, 1), (2000, 3, 1)]:
        read = np.tri(n, k=-unit, dtype=bool)
        read = read if lower else read.T
        a = normal((*batch, n, n), dtype) / (4 * n) + 2 * np.eye(n, dtype=dtype)
        b = normal((*batch, n, k), dtype)
        x = substitute(np.where(read, a, np.nan), b, lower, unit)
        assert x.dtype == dtype
        assert abs(np.where(read, a, np.eye(n)) @ x - b).max() < 32 * np.finfo(dtype).eps


@pytest.mark.parametrize(("pivot", "last"), [(0, np.inf), (np.nan, np.nan)])
def test_a_bad_pivot_spoils_only_what_depends_on_it(engine, pivot, last):
    x = substitute(np.array([[2.0, 0], [1, pivot]]), np.ones((2, 1)), True, False)
    np.testing.assert_array_equal(x, [[0.5], [last]])


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_derivatives_of_substitution(engine, dtype):
    point = [normal((2, 3, 3), dtype) + 4 * np.eye(3), normal((2, 3, 2), dtype)]
    for params in [(True, False), (False, True)]:
        check_derivatives(
            lambda a, b, p=params: wrap(record(SOLVE_TRIANGULAR, (load(a), load(b)), *p)), point
        )
