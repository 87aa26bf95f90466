"""Elementwise functions are within the published bound, over their whole range."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same
from tools import ulps

POINTS = 120


@pytest.mark.parametrize(("name", "dtype"), ulps.CASES)
def test_within_the_bound(engine, device, name, dtype):
    if (name, dtype) == ("pow", "complex128") and np.finfo(np.longdouble).nmant <= 52:
        pytest.skip("the guard digits come from long double, which is just double here")
    error, operands = ulps.worst(name, dtype, POINTS, device)
    assert error <= ulps.BOUND, operands


@pytest.mark.parametrize("dtype", ulps.DTYPES)
def test_the_measure_sees_an_error(monkeypatch, dtype):
    eps = float(np.finfo(dtype).eps)
    exact = xp.sqrt
    monkeypatch.setattr(xp, "sqrt", lambda x: exact(x) * (1 + 8 * eps))
    assert ulps.BOUND < ulps.worst("sqrt", dtype, POINTS)[0] < 20


HARD = [
    ("divide", "complex64", [3e38 + 3e38j, 3e38 - 3e38j], 1j),
    ("divide", "complex128", [1.7e308 + 1.7e308j, 1.7e308 - 1.7e308j], 1j),
    ("divide", "complex128", [2e-323 + 2e-323j, 1e-323j], 2 - 2j),
    ("sign", "complex64", [2.4e38 + 3.2e38j], 0.6 + 0.8j),
    ("sign", "complex128", [3 * 5e-324 + 4j * 5e-324], 0.6 + 0.8j),
    ("log1p", "complex128", [1.5e308 + 1.5e308j], 709.9482473405542 + 0.7853981633974483j),
    ("log1p", "complex64", [1e-20 + 1e-20j], 1e-20 + 1e-20j),
    ("pow", "complex128", [1e129 + 53j, -15], 0),
    ("pow", "complex64", [1e38j, -19], 0),
    ("logaddexp", "float64", [-32.0, 4.712157363100717e-15], 1.737632291219475e-14),
]


@pytest.mark.parametrize("size", [1, LARGE])
@pytest.mark.parametrize(("name", "dtype", "operands", "expected"), HARD)
def test_where_numpy_itself_misses(engine, name, dtype, operands, expected, size):
    result = getattr(xp, name)(*[array(np.full(size, x), dtype) for x in operands])
    assert_same(result, np.full(size, expected, dtype), ulps=2)
