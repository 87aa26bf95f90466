"""Tall matrices, which the host factorises by products if they have full rank."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._primitives import tall

ROWS, COLUMNS = 4100, 16


def matrix(kind, dtype):
    rng = np.random.default_rng(0)
    x = rng.standard_normal((ROWS, COLUMNS))
    if isinstance(kind, int):  # the condition number
        turn = np.linalg.qr(rng.standard_normal((COLUMNS, COLUMNS)))[0]
        x = x * np.geomspace(1, kind, COLUMNS) @ turn
    elif kind == "scaled":
        x *= np.geomspace(1e-6, 1e6, COLUMNS)
    elif kind == "triangular":
        x = np.triu(x)
    elif kind == "huge":
        x *= np.finfo(dtype).max / 2**10
    return x.astype(dtype)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("kind", [1, 50, 1500, 10**5, "scaled", "triangular", "huge"])
def test_qr_is_numpys(kind, dtype, engine):
    x, eps = matrix(kind, dtype), np.finfo(dtype).eps
    q, r = (np.array(part, np.float64) for part in xp.linalg.qr(xp.asarray(x)))
    assert np.abs(q.T @ q - np.eye(COLUMNS)).max() < 100 * eps
    assert (np.abs(q @ r - x).max(0) < 100 * eps * np.abs(r).max(0)).all()
    assert not np.tril(r, -1).any()
    np.testing.assert_array_equal(np.sign(r.diagonal()), np.sign(np.linalg.qr(x)[1].diagonal()))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("wide", [False, True])
@pytest.mark.parametrize("kind", [50, 1500, "scaled"])
def test_svd_is_numpys(kind, wide, dtype, engine):
    x, eps = matrix(kind, dtype), np.finfo(dtype).eps
    x = x.T if wide else x
    u, s, vh = map(np.array, xp.linalg.svd(xp.asarray(x), full_matrices=False))
    expected = np.linalg.svdvals(x)
    assert u.dtype == s.dtype == vh.dtype == dtype
    for values in (s, np.array(xp.linalg.svdvals(xp.asarray(x)))):
        np.testing.assert_allclose(values, expected, rtol=0, atol=100 * eps * expected[0])
    assert np.abs(u * s @ vh - x).max() < 100 * eps * expected[0]
    for product in (u.T @ u, vh @ vh.T):
        assert np.abs(product - np.eye(COLUMNS)).max() < 100 * eps


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_only_matrices_of_full_rank_are_factorised_by_products(dtype):
    x = matrix(50, dtype)
    assert tall._on_host(tall.Tall.qr, x) is not None
    for given in (x, x.T):
        for ours, numpys in zip(
            tall.host_svd(given, False), np.linalg.svd(given, False), strict=True
        ):
            np.testing.assert_allclose(ours, numpys, rtol=1e-5, atol=1e-6)
    for fault in (0, np.nan, x[:, 1]):
        x[:, 0] = fault
        assert tall._on_host(tall.Tall.qr, x) is None
