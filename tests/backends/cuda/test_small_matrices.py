"""Small matrices on a CUDA GPU, which have kernels of our own."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.cuda.libraries import batched
from tests.backends.cuda.test_libraries import check_eigh, check_svd, close, gpu, orthonormal  # noqa: F401
from tests.backends.cuda.test_tall_qr import REAL, conditioned, normal
from tests.support import sample


@pytest.fixture(autouse=True, params=[False, True], ids=["fast doubles", "slow doubles"])
def slow_doubles(request, monkeypatch, gpu):  # noqa: F811
    monkeypatch.setattr(registry.backends["gpu"].context, "slow_doubles", request.param)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
@pytest.mark.parametrize("scale", [1, 1e30, 1e-30])
def test_factors_of_singles(dtype, scale):
    a = sample((3, 9, 9), dtype) * scale
    a[1] *= np.geomspace(1, 1e-7, 9)
    a[2, :, 1] = a[2, :, 0]
    check_svd(a, True)
    check_eigh(a + a.mT.conj())
    q, r = xp.linalg.qr(xp.asarray(a))
    orthonormal(q)
    close(q @ r, a, dtype, ulps=16)
    close(xp.linalg.slogdet(xp.asarray(a[0]))[1], np.linalg.slogdet(a[0])[1], dtype, ulps=16)
    check_svd(sample((70, 70), dtype) * scale, False)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("shape", [(64, 64), (63, 63), (3, 21, 19), (20, 64), (13, 13)])
def test_svd(shape, dtype):
    a = normal(*shape).astype(dtype)
    check_svd(a, False)
    close(xp.linalg.svdvals(xp.asarray(a)), np.linalg.svdvals(a), dtype, ulps=20)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("n", [19, 20])
def test_svd_of_awkward_matrices(n, dtype):
    a, info = normal(21, n), np.finfo(dtype)
    for awkward in [
        np.eye(21, n),
        np.linalg.qr(a).Q + a * info.eps**0.5,
        conditioned(21, n, 1e14),
        a * np.geomspace(1, 1e-18, n),
        a * np.geomspace(1, 1e-30, n),
        a * (np.arange(n) % 3),
        a[:, np.arange(n) // 2],
        a * 0,
        a * 0 + 1,
        a * (info.max / 1000),
        a * (info.tiny * 1e4),
    ]:
        check_svd(awkward.astype(dtype), False)
    for bad in (np.nan, np.inf):
        a[4, 5] = bad
        with pytest.raises(np.linalg.LinAlgError, match=r"^svd: Array must not contain"):
            xp.linalg.svd(xp.asarray(a.astype(dtype)), full_matrices=False)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize("n", [2, 4, 7])
def test_many_inverses_that_each_need_other_pivots(n, dtype):
    count = batched.MANY + 37
    rows = np.random.default_rng(n).permuted(np.tile(np.arange(n), (count, 1)), axis=1)
    a = (np.eye(n)[rows] + normal(count, n, n) / (8 * n)).astype(dtype)
    close(xp.linalg.inv(xp.asarray(a)), np.linalg.inv(a), dtype, ulps=8)
    close(xp.linalg.det(xp.asarray(a)), np.linalg.det(a), dtype, ulps=8)


@pytest.mark.parametrize("dtype", REAL)
@pytest.mark.parametrize(("n", "k"), [(40, 3), (64, 64), (67, 5), (68, 68), (31, 200)])
def test_one_system_with_many_sides(n, k, dtype):
    rows = np.random.default_rng(n).permutation(n)
    a, b = (np.eye(n)[rows] + normal(n, n) / (4 * n)).astype(dtype), normal(k, n).astype(dtype)
    result = xp.linalg.solve(xp.asarray(a), xp.asarray(b).T)
    close(result, np.linalg.solve(a, b.T), dtype, ulps=16)
    a[:, 7] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"^solve: Singular matrix"):
        xp.linalg.solve(xp.asarray(a), xp.asarray(b).T)
