"""Products, factorisations and transforms on a CUDA GPU, by each of their routes.

Without one, kernels are emulated and NVIDIA's libraries have stand-ins.
"""

from contextlib import nullcontext

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._array.array import wrap
from mlx_array_api._backends import installation, registry
from mlx_array_api._backends.cuda.libraries import batched, elimination, fourier, products
from mlx_array_api._ir.node import pending_nodes
from mlx_array_api._primitives.linalg import LU_FACTOR, SOLVE_TRIANGULAR
from mlx_array_api._runtime.record import record, record_many
from tests import standins
from tests.support import assert_same, sample

INEXACT = ["float32", "float64", "complex64", "complex128"]
#: Each kernel's text is the same for all four, and takes a while to compile.
TWO = ["float32", "complex128"]
#: For a block of threads, for single threads, and for a library.
SQUARES = [(2, 5, 5), (batched.MANY, 3, 3), (2, 70, 70)]
OBLONGS = [(2, 5, 3), (3, 6), (batched.MANY, 3, 3), (2, 70, 66), (66, 70), (2, 600, 9), (9, 600)]


@pytest.fixture(autouse=True, scope="module")
def gpu():
    context = nullcontext() if installation.HAS_CUDA else standins.standing_in("cuda")
    with context, xp.config(device="gpu", engine="mlx"):
        yield


def adjoint(x):
    return x.mT.conj()


def close(got, expected, dtype, scale=None, ulps=200):
    got, expected = np.asarray(got), np.asarray(expected)
    assert got.shape == expected.shape
    scale = np.abs(expected).max() if scale is None else scale
    np.testing.assert_allclose(got, expected, 0, ulps * np.finfo(dtype).eps * scale)


def orthonormal(q):
    q = np.asarray(q)
    product = adjoint(q) @ q
    close(product, np.broadcast_to(np.eye(q.shape[-1]), product.shape), q.dtype)


def well_conditioned(shape, dtype):
    n = shape[-1]
    return np.roll(sample(shape, dtype) / (8 * n**0.5) + np.eye(n, dtype=dtype), 1, -2)


def on_gpu(x):
    return all(node.route.place == "gpu" for node in pending_nodes(x._node))


PRODUCTS = [
    ((5, 3), (3, 4)),
    ((700,), (700,)),
    ((90, 70), (70,)),
    ((70,), (2, 70, 9)),
    ((3, 2, 4, 4), (2, 4, 4)),
    ((3, 5000), (5000, 4)),
    ((6, 30011), (30011, 6)),
    ((20, 300), (300, 30)),
    ((2, 20, 5003), (5003, 30)),
    ((2, 20, 4608), (2, 4608, 30)),
    ((300, 200), (200, 310)),
    ((2, 150, 200), (200, 310)),
    ((2, 1, 150, 200), (3, 200, 110)),
]


@pytest.mark.parametrize("dtype", [*INEXACT, "int8", "uint64"])
def test_products(dtype):
    for left, right in PRODUCTS[: None if dtype[0] in "fc" else -3]:
        a, b = sample(left, dtype), sample(right, dtype, 1)
        result = xp.asarray(a) @ xp.asarray(b)
        assert on_gpu(result)
        if a.dtype.kind in "iu":
            assert_same(result, a @ b)
        else:
            close(result, a @ b, dtype, ulps=32)


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("batch", [(), (2,)])
def test_products_of_views(dtype, batch):
    data = sample((*batch, 600, 600), dtype)
    x = xp.asarray(data)
    views = [
        lambda x: x[..., 1:261, 3:263],
        lambda x: x[..., 7:267, :260].mT,
        lambda x: x[..., :520:2, 1:521:2],
        lambda x: x[::-1][..., :260, :260],
    ]
    for left in views:
        for right in views:
            close(left(x) @ right(x), left(data) @ right(data), dtype, ulps=32)


@pytest.mark.parametrize("dtype", INEXACT)
@pytest.mark.parametrize("shape", SQUARES)
def test_solutions(shape, dtype):
    a, b = well_conditioned(shape, dtype), sample((*shape[:-1], 2), dtype, 1)
    close(xp.linalg.solve(xp.asarray(a), xp.asarray(b)), np.linalg.solve(a, b), dtype)
    close(xp.linalg.solve(xp.asarray(a[0]), xp.asarray(b)), np.linalg.solve(a[0], b), dtype)
    close(xp.linalg.inv(xp.asarray(a).mT), np.linalg.inv(a.mT), dtype)
    a[-1, :, 1] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"^inv: Singular matrix \(shape \("):
        xp.linalg.inv(xp.asarray(a))


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", SQUARES)
def test_determinants(shape, dtype):
    a = well_conditioned(shape, dtype)
    a[0, :, 1] = 0
    close(xp.linalg.det(xp.asarray(a)), np.linalg.det(a), dtype)
    (sign, size), expected = xp.linalg.slogdet(xp.asarray(a)), np.linalg.slogdet(a)
    close(sign, expected.sign, dtype)
    close(size[1:], expected.logabsdet[1:], dtype, scale=1)
    assert float(size[0]) == -np.inf


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", [(2, 5, 3), (batched.MANY, 3, 3), (2, 70, 66), (2, 66, 70)])
def test_lu_factors(shape, dtype):
    a, k = sample(shape, dtype), min(shape[1:])
    a[0, :, 1] = 0
    packed, rows = (np.asarray(wrap(x)) for x in record_many(LU_FACTOR, (xp.asarray(a)._node,)))
    lower = np.tril(packed[..., :k], -1) + np.eye(shape[1], k)
    assert (np.sort(rows) == np.arange(shape[1])).all() and np.abs(lower).max() < 1.5
    close(lower @ np.triu(packed[:, :k]), np.take_along_axis(a, rows[..., None], 1), dtype)


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", SQUARES)
def test_substitution_reads_one_triangle(shape, dtype):
    a, b = np.roll(well_conditioned(shape, dtype), -1, -2), sample((*shape[:-1], 2), dtype)
    nodes, eye = (xp.asarray(a)._node, xp.asarray(b)._node), np.eye(shape[-1], dtype=bool)
    for lower, unit in [(True, False), (False, False), (True, True)]:
        kept = np.where(eye & unit, 1, np.tril(a) if lower else np.triu(a))
        close(wrap(record(SOLVE_TRIANGULAR, nodes, lower, unit)), np.linalg.solve(kept, b), dtype)


@pytest.mark.parametrize("n", [6, 90])
def test_a_determinant_whose_running_product_leaves_the_range(n):
    a = np.diag(np.repeat([-(2.0**900), 2.0**-900], n // 2))
    assert float(xp.linalg.det(xp.asarray(a))) == -1
    a = np.abs(a[: n // 2, : n // 2])
    assert float(xp.linalg.det(xp.asarray(a))) == np.inf
    close(xp.linalg.slogdet(xp.asarray(a)).logabsdet, n * 450 * np.log(2), "float64", ulps=4)


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", SQUARES)
def test_cholesky(shape, dtype):
    root = well_conditioned(shape, dtype)
    a = root @ adjoint(root)
    spoiled = np.where(np.tri(shape[-1], dtype=bool), a, np.nan)
    close(xp.linalg.cholesky(xp.asarray(spoiled)), np.linalg.cholesky(a), dtype)
    a[0, 1, 1] = np.nan
    assert np.isnan(np.asarray(xp.linalg.cholesky(xp.asarray(a)))[:, -1, -1]).sum() == 1
    a[-1, 2, 2] = -1
    with pytest.raises(np.linalg.LinAlgError, match=r"^cholesky: Matrix is not positive"):
        xp.linalg.cholesky(xp.asarray(a))


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", OBLONGS)
def test_qr_is_lapacks(shape, dtype):
    a = sample(shape, dtype)
    for mode in ("reduced", "complete"):
        (q, r), expected = xp.linalg.qr(xp.asarray(a), mode=mode), np.linalg.qr(a, mode)
        close(q, expected.Q, dtype, ulps=2000)
        close(r, expected.R, dtype, ulps=2000)
        orthonormal(q)


def check_svd(a, full):
    u, s, vh = map(np.asarray, xp.linalg.svd(xp.asarray(a), full_matrices=full))
    expected, k = np.linalg.svd(a, full), s.shape[-1]
    assert (u.shape, s.dtype, vh.shape) == (expected.U.shape, expected.S.dtype, expected.Vh.shape)
    close(s, expected.S, a.dtype)
    close(u[..., :k] * s[..., None, :] @ vh[..., :k, :], a, a.dtype, s.max())
    orthonormal(u)
    orthonormal(vh.mT)


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", OBLONGS)
def test_svd(shape, dtype):
    a = sample(shape, dtype)
    check_svd(a, True)
    check_svd(a, False)
    close(xp.linalg.svdvals(xp.asarray(a)), np.linalg.svdvals(a), dtype)


def check_eigh(a):
    spoiled = np.where(np.tri(a.shape[-1], dtype=bool), a, np.nan)
    values, vectors = map(np.asarray, xp.linalg.eigh(xp.asarray(spoiled)))
    close(values, np.linalg.eigvalsh(a), a.dtype)
    close(xp.linalg.eigvalsh(xp.asarray(spoiled)), values, a.dtype)
    close(vectors * values[..., None, :] @ adjoint(vectors), a, a.dtype, np.abs(values).max())
    orthonormal(vectors)


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("shape", [*SQUARES, (1, 1), (20, 20)])
def test_eigh(shape, dtype):
    a = sample(shape, dtype)
    check_eigh(a + adjoint(a))


@pytest.mark.parametrize("dtype", TWO)
def test_a_matrix_that_is_only_partly_in_shared_memory(dtype):
    a = sample((52, 50), dtype)
    check_svd(a, False)
    square = adjoint(a) @ a + 50 * np.eye(50, dtype=dtype)
    close(xp.linalg.cholesky(xp.asarray(square)), np.linalg.cholesky(square), dtype)


def test_stacks_of_matrices_too_large_for_shared_memory():
    a = well_conditioned((16, 56, 56), "float64")
    close(xp.linalg.inv(xp.asarray(a)), np.linalg.inv(a), "float64")
    close(xp.linalg.qr(xp.asarray(a)).R, np.linalg.qr(a).R, "float64")


@pytest.mark.parametrize("n", [7, 70])
@pytest.mark.parametrize("kind", ["zero", "ones", "rank two", "graded", "huge", "tiny"])
def test_awkward_matrices(kind, n):
    a, steps = sample((n, n), "float64"), np.geomspace(1, 1e-140, n)
    a = {
        "zero": a * 0,
        "ones": np.ones_like(a),
        "rank two": a[:, :2] @ a[:, :2].T,
        "graded": a * steps * steps[:, None],
        "huge": a * 1e300,
        "tiny": a * 1e-300,
    }[kind]
    check_svd(a, True)
    check_eigh(a + a.T)
    q, r = xp.linalg.qr(xp.asarray(a))
    orthonormal(q)
    close(q @ r, a, "float64")


@pytest.mark.parametrize("dtype", INEXACT)
def test_eig(dtype):
    a = sample((2, 128, 128), dtype)
    values, vectors = map(np.asarray, xp.linalg.eig(xp.asarray(a)))
    close(a @ vectors, vectors * values[:, None], dtype, np.abs(values).max())
    close(np.linalg.norm(vectors, axis=1), np.ones((2, 128)), dtype)
    alone = np.asarray(xp.linalg.eigvals(xp.asarray(a)))
    close(np.sort(abs(alone)), np.sort(abs(values)), dtype, ulps=2000)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("shape", [(5, 5), (128, 128), (900, 9)])
@pytest.mark.parametrize("dtype", TWO)
def test_nothing_iterates_on_values_that_are_not_finite(dtype, shape, bad):
    a = sample(shape, dtype)
    a[-1, 1] = bad
    for name in ["svd", "svdvals", *["eigh", "eigvalsh", "eig"] * (shape[0] == shape[1])]:
        with pytest.raises(np.linalg.LinAlgError, match=rf"^{name}: Array must not contain"):
            getattr(xp.linalg, name)(xp.asarray(a))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_transforms(name, dtype):
    dtype = dtype if name == "rfftn" else np.promote_types(dtype, "complex64").name
    data = sample((3, 4, 2, 5, 6), dtype)
    x = xp.asarray(data)
    for options in [
        {"axes": (0, 1, 2, 3, 4)},
        {"axes": (0, 1), "norm": "ortho"},
        {"axes": (4, 1), "s": (9, 3), "norm": "forward"},
        {"axes": (2, 3), "s": (1, 1)},
    ]:
        result = getattr(xp.fft, name)(x, **options)
        assert on_gpu(result)
        close(result, getattr(np.fft, name)(data, **options), dtype, ulps=16)
    row = xp.reshape(x, (-1,))[1:10]
    close(getattr(xp.fft, name)(row), getattr(np.fft, name)(data.ravel()[1:10]), dtype, ulps=16)
    assert_same(x, data)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
def test_transforms_of_views_with_any_lengths(name):
    rng = np.random.default_rng(0)
    data = sample((4, 5, 6), "float64" if name == "rfftn" else "complex128")
    x = xp.asarray(data)
    for _ in range(60):
        key = tuple([slice(*[(None,), (1, None), (None, None, -2)][k]) for k in rng.choice(3, 3)])
        key, order = key[: rng.integers(4)], tuple(rng.permutation(3).tolist())
        axes = tuple(rng.permutation(3)[: rng.integers(1, 4)].tolist())
        options = {"axes": axes}
        if rng.integers(3):
            options["s"] = tuple(rng.integers(1, 8, len(axes)).tolist())
        result = getattr(xp.fft, name)(xp.permute_dims(x[key], order), **options)
        expected = getattr(np.fft, name)(data[key].transpose(order), **options)
        close(result, expected, "float64", ulps=16)
    assert_same(x, data)


def test_libraries_need_no_waits(monkeypatch):
    data = sample((200, 200), "complex64")
    x = xp.asarray(data)
    xp.eval(xp.fft.ifft2(xp.fft.fft2(x)) @ x)
    with monkeypatch.context() as patch:
        patch.setattr(registry.backends["gpu"].context.driver, "finish", None)
        xp.async_eval(result := xp.fft.ifft2(xp.fft.fft2(x)) @ x)
    close(result, data @ data, "float32")


@pytest.mark.parametrize("dtype", TWO)
@pytest.mark.parametrize("sides", [(), (3,)])
def test_a_triangular_matrix_is_not_factorised(dtype, sides, monkeypatch):
    lower = np.tril(np.roll(well_conditioned((260, 260), dtype), -1, -2))
    x, b = xp.asarray(lower), sample((260, *sides), dtype)
    with monkeypatch.context() as patch:
        patch.delattr(elimination, "_factorise")
        for view in (lambda a: a, lambda a: a.T, lambda a: a[::-1, ::-1]):
            close(xp.linalg.solve(view(x), xp.asarray(b)), np.linalg.solve(view(lower), b), dtype)
    lower[5, 6] = 0.5
    close(xp.linalg.solve(xp.asarray(lower), xp.asarray(b)), np.linalg.solve(lower, b), dtype)
    lower[5, 6] = lower[259, 259] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"^solve: Singular"):
        xp.linalg.solve(xp.asarray(lower), xp.asarray(b))


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16])
def test_products_in_half_precision_are_summed_in_single(dtype):
    a, b = xp.ones((20, 6000), dtype=dtype), xp.full((6000, 30), 2 / 6000, dtype=dtype)
    close(xp.astype(a @ b, xp.float32), np.full((20, 30), 2), "float16", ulps=8)


def test_a_stack_of_rows_times_one_matrix_is_one_product(monkeypatch):
    a, b = sample((20, 30, 1, 64), "float64"), sample((64, 64), "float64")
    called, real = [], products.by_cublas
    monkeypatch.setattr(products, "by_cublas", lambda *x: called.append(x[0].shape) or real(*x))
    monkeypatch.setattr(products, "_recipe", products._recipe.__wrapped__)
    close(xp.asarray(a) @ xp.asarray(b), a @ b, "float64")
    assert called == [(1, 600, 64)]


def test_a_loop_over_many_lengths_keeps_few_plans():
    data = sample(300, "complex64")
    x = xp.asarray(data)
    for n in range(2, 300):
        close(xp.fft.fft(x[:n]), np.fft.fft(data[:n]), "float32", ulps=32)
    context = registry.backends["gpu"].context
    assert len(context.resources[fourier._plan]) == fourier.MAX_PLANS
    if not installation.HAS_CUDA:
        assert len(context.driver.libraries.plans) == fourier.MAX_PLANS


@pytest.mark.parametrize(("status", "error"), [(2, MemoryError), (6, RuntimeError)])
def test_a_librarys_failure_is_raised_and_loses_nothing(status, error):
    data = well_conditioned((70, 70), "float64")
    (backend,) = standins.cuda.__wrapped__()
    with registry.using(backend):
        x = xp.asarray(data)
        backend.context.driver.libraries.statuses["cusolverDnDgetrf"] = status
        with pytest.raises(error, match=f"cusolverDnDgetrf failed, with status {status}"):
            xp.linalg.inv(x)
        backend.context.driver.libraries.statuses.clear()
        close(xp.linalg.inv(x), np.linalg.inv(data), "float64")
