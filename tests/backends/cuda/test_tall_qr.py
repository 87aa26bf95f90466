"""Tall matrices on a CUDA GPU: their factors are backward stable whatever their condition."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.cuda.libraries import qr
from tests.backends.cuda.test_libraries import check_svd, close, gpu  # noqa: F401

REAL = ["float32", "float64"]


@pytest.fixture
def without_cusolver(monkeypatch):
    monkeypatch.delattr(qr, "_by_cusolver")


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape)


def conditioned(m, n, condition):
    left, right = np.linalg.qr(normal(m, n)).Q, np.linalg.qr(normal(n, n)).Q
    return left * np.geomspace(1, 1 / condition, n) @ right


def kahan(m, n):
    """Ill-conditioned, though no pivot is very small."""
    r = (np.eye(n) - 0.8 * np.triu(np.ones((n, n)), 1)) * 0.6 ** np.arange(n)[:, None]
    return np.linalg.qr(normal(m, n)).Q @ r


def one_hot(m, n):
    a = np.eye(n)[np.random.default_rng(0).integers(0, n, m)]
    return a - a.mean(0)


AWKWARD = {
    **{f"condition 1e{k}": lambda m, n, k=k: conditioned(m, n, 10.0**k) for k in range(1, 20, 2)},
    "Kahan": kahan,
    "one-hot": one_hot,
    "constant": lambda m, n: np.full((m, n), 0.1),
    "zero columns": lambda m, n: normal(m, n) * (np.arange(n) % 3),
    "equal columns": lambda m, n: normal(m, n)[:, np.arange(n) // 2],
    "few rows": lambda m, n: normal(m, n) * (np.arange(m) % (m // 3) == 70)[:, None],
    "powers": lambda m, n: np.vander(np.linspace(0, 1, m), n),
    "offset": lambda m, n: normal(m, n) + 1e4,
    "graded columns": lambda m, n: normal(m, n) * np.geomspace(1e-30, 1e30, n),
    "graded rows": lambda m, n: normal(m, n) * np.geomspace(1e-30, 1e30, m)[:, None],
}


def check_qr(a, x=None):
    q, r = (np.asarray(y, "float64") for y in xp.linalg.qr(xp.asarray(a) if x is None else x))
    assert (r == np.triu(r)).all()
    columns = np.ascontiguousarray(q.mT)  # summed pairwise, or the check's own errors would show
    gram = np.stack([(columns * columns[..., [j], :]).sum(-1) for j in range(a.shape[-1])], -1)
    close(gram, np.broadcast_to(np.eye(a.shape[-1]), r.shape), a.dtype, ulps=40)
    peaks = np.abs(a).max(-2, keepdims=True).astype("float64")
    assert not (r * (peaks == 0)).any()
    peaks[peaks == 0] = 1
    errors = np.linalg.norm((q @ r - a) / peaks, axis=-2)
    assert (errors <= 10 * np.finfo(a.dtype).eps * np.linalg.norm(a / peaks, axis=-2)).all()
    return r


@pytest.mark.usefixtures("without_cusolver")
@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("kind", AWKWARD)
def test_each_column_is_kept_to_rounding(kind, dtype):
    check_qr(AWKWARD[kind](700, 23).astype(dtype))


@pytest.mark.usefixtures("without_cusolver")
@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("shape", [(3000, 1), (64, 22), (3, 500, 23), (513, 64), (1300, 61)])
def test_signs_are_lapacks_in_any_layout(shape, dtype):
    a = (normal(*shape) + 3).astype(dtype)
    close(check_qr(a), np.linalg.qr(a).R, dtype)
    close(check_qr(a, xp.asarray(a.mT.copy()).mT), np.linalg.qr(a).R, dtype)
    view = a[..., :0:-1, ::-1]
    if shape[-2] > 2 * shape[-1]:
        close(check_qr(view, xp.asarray(a)[..., :0:-1, ::-1]), np.linalg.qr(view).R, dtype)


@pytest.mark.usefixtures("without_cusolver")
@pytest.mark.parametrize("dtype", REAL)
def test_a_stack_of_mixed_ranks(dtype):
    a = np.stack([normal(300, 23), one_hot(300, 23), AWKWARD["zero columns"](300, 23)])
    a = a.astype(dtype)
    close(check_qr(a)[0], np.linalg.qr(a[0]).R, dtype)
    check_svd(a, False)
    close(xp.linalg.svdvals(xp.asarray(a)), np.linalg.svdvals(a), dtype, ulps=10)
    assert np.asarray(xp.linalg.matrix_rank(xp.asarray(a))).tolist() == [23, 22, 15]


@pytest.mark.usefixtures("without_cusolver")
@pytest.mark.parametrize("dtype", REAL)
def test_a_gram_matrix_that_is_summed_in_parts(dtype):
    check_qr(one_hot(9001, 23).astype(dtype))


@pytest.mark.parametrize("dtype", REAL)
def test_the_ends_of_the_range(dtype):
    a, info = normal(300, 23).astype(dtype), np.finfo(dtype)
    for scale in (info.max / 100, info.tiny * 1e4):
        check_qr(a * scale)
        check_qr(np.where(np.arange(23) == 4, a * scale**0.7, a))


@pytest.mark.parametrize("dtype", REAL)
def test_columns_with_nothing_to_reflect_keep_their_signs(dtype):
    a = (np.triu(normal(300, 23)) + 5 * np.eye(300, 23)).astype(dtype)
    close(check_qr(a), a[:23], dtype)
    check_qr(a * 0)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_a_value_that_is_not_finite_spoils_only_its_own_matrix(bad):
    a = normal(2, 300, 23)
    a[1, 200, 5] = bad
    r = np.asarray(xp.linalg.qr(xp.asarray(a)).R)
    close(r[0], np.linalg.qr(a[0]).R, "float64")
    assert not np.isfinite(r[1]).all()


@pytest.mark.parametrize("dtype", REAL)
def test_many_columns(dtype, monkeypatch):
    monkeypatch.delattr(qr, "_by_cusolver")
    check_svd(one_hot(4300, 105).astype(dtype), False)
    a = (normal(4300, 65) + 3).astype(dtype)
    close(check_qr(a), np.linalg.qr(a).R, dtype)
    check_qr(conditioned(4300, 65, 1e5).astype(dtype))
