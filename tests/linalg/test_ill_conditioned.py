"""Matrices on which a cheaper method, or single precision, would give another answer than NumPy."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("growth", [3, 20])
def test_solve_substitutes_where_the_inverse_is_huge(growth):
    a = np.eye(300) - growth * np.eye(300, k=1)
    assert_same(xp.linalg.solve(array(a), array(a.sum(1))), np.ones(300))


def test_a_tall_float32_matrix_keeps_its_rank():
    a = array(np.ones((70_000, 2), "float32"))
    assert xp.linalg.matrix_rank(a, rtol=1e-5) == 1
    np.testing.assert_allclose(xp.linalg.pinv(a, rcond=1e-5).sum(1), 0.5, rtol=1e-4)
    q, r = xp.linalg.qr(a)
    assert abs(q @ r - 1).max() < 1e-4


@pytest.mark.parametrize("count", [1, 30])
def test_the_cutoff_of_pinv_is_the_same_at_any_size(count):
    a = np.tile(np.eye(20), (count, 1, 1))
    a[:, 0, 0] = 2e-15
    assert_same(xp.linalg.pinv(array(a)), a.round(), 4, 1)


def test_a_condition_number_may_be_near_the_greatest_float32():
    a = np.diag(np.float32([1, 1e-20]))
    assert_same(xp.linalg.cond(array(a), "fro"), np.float32(1e20), 4)
