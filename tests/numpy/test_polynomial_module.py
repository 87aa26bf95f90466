"""`xp.polynomial` is NumPy's, and `poly1d` mixes with arrays as NumPy's does."""

import operator

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import assert_same

CALLS = [
    "P.polynomial.polyvalfromroots(x, [3, 5])",
    "P.polynomial.polyval(x, c)",
    "P.polynomial.polygrid2d(x, x + 2, c)",
    "P.legendre.legval(x=x, c=c)",
    "P.chebyshev.chebgrid2d(x, x, c)",
    "P.Hermite([1, 2, 3])(x)",
]


@pytest.mark.parametrize("call", CALLS)
def test_our_arrays_are_many_points(call):
    ours, theirs = (
        eval(call, {"P": m.polynomial, "x": m.array([1.0, 2.0]), "c": m.array([[1, 2], [3, 4]])})
        for m in (xp, np)
    )
    assert ours.tolist() == theirs.tolist()


@pytest.mark.parametrize("op", [operator.add, operator.sub, operator.mul, operator.truediv])
def test_an_array_on_the_left_takes_the_coefficients(op):
    assert_same(op(xp.array([1, 2]), xp.poly1d([1, 3])), op(np.array([1, 2]), np.poly1d([1, 3])))


def test_a_series_has_a_derivative():
    assert xp.grad(lambda x: xp.polynomial.polynomial.polyval(x, [1, 2, 3]))(2.0) == 14
