"""Host kernels on arrays that are large enough to be tiled, folded and shared between threads."""

from dataclasses import replace
from decimal import Decimal, localcontext

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.host.backend import Host
from mlx_array_api._backends.host.toolchain import Toolchain
from mlx_array_api._backends.mlx.cpu import Cpu
from mlx_array_api._base import parallel
from mlx_array_api._compiler.targets import CPU
from tests.support import assert_same, sample

SHAPES = [(1_100_003,), (80_001, 4), (4, 80_001), (6_003, 50), (7, 701, 60), (1_100, 1_031)]


@pytest.fixture(autouse=True)
def on_the_host():
    """By Linux's routes, for on a Mac products and factorisations would not reach these kernels."""
    with registry.using(Cpu(linux=True)), xp.config(engine="auto", device="cpu"):
        yield


@pytest.fixture(params=[(shape, order) for shape in SHAPES for order in "CF"][1:], ids=str)
def data(request):
    shape, order = request.param
    return np.asarray(sample(shape, "float64"), order=order)


def test_along_each_axis(data):
    x = xp.asarray(data)
    for axis in range(data.ndim):
        scale = data.shape[axis]
        assert_same(xp.sum(x, axis=axis), data.sum(axis), ulps=4, scale=scale)
        for name in ("max", "argmin", "sort", "argsort"):
            assert_same(getattr(xp, name)(x, axis=axis), getattr(np, name)(data, axis=axis))
        assert_same(xp.any(x > 3, axis=axis), (data > 3).any(axis))
        assert_same(xp.concat([x, x + 1], axis=axis), np.concat([data, data + 1], axis=axis))
        top = data.max(axis, keepdims=True)
        assert_same((x - xp.asarray(top)) * 2, (data - top) * 2)


def test_selection_and_copies(data):
    x = xp.asarray(data)
    assert_same(x[x > 0], data[data > 0])
    assert_same(xp.where(x > 0, x, -1.0), np.where(data > 0, data, -1.0))
    assert_same(xp.searchsorted(xp.asarray([0.0, 1.0]), x), np.searchsorted([0.0, 1.0], data))
    assert_same(xp.reshape(x.T, (-1,)), data.T.reshape(-1))


def test_fft_over_several_axes():
    data = sample((30, 101, 64), "float64")
    spectrum = np.fft.rfftn(data)
    assert_same(xp.fft.rfftn(xp.asarray(data)), spectrum, ulps=4, scale=abs(spectrum).max())
    assert_same(xp.fft.irfftn(xp.asarray(spectrum)), data, ulps=16, scale=1)


@pytest.mark.parametrize("odd_one", [0.5, np.nan])
def test_a_stable_argsort_keeps_ties_in_order(odd_one):
    data = sample(200_000, "float64")
    data[::1000] = odd_one
    assert_same(xp.argsort(xp.asarray(data), stable=True), np.argsort(data, stable=True))


@pytest.mark.parametrize("flaw", [None, -1.0, np.nan])
def test_an_argsort_of_a_vector_that_is_sorted_or_nearly(flaw):
    x = np.arange(10_000) // 3 * 1.0
    if flaw is not None:
        x[5001] = flaw
    assert xp.argsort(xp.asarray(x)).tolist() == np.argsort(x, stable=True).tolist()


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "int64", "uint64"])
@pytest.mark.parametrize("shape", [(5_000,), (701, 300)])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_a_search_for_many_values(is_sorted, shape, dtype, side):
    rng = np.random.default_rng(0)
    x = rng.integers(0, 2**64, shape, np.uint64).astype(dtype)
    if x.dtype.kind == "f":
        x -= x.mean()
        x.flat[:12] = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0] * 2
    table = np.sort(x.ravel()[:300].repeat(2))
    x = np.sort(x[x == x]) if is_sorted else x
    actual = xp.searchsorted(xp.asarray(table), xp.asarray(x).T, side=side)
    assert_same(actual, np.searchsorted(table, x.T, side))


@pytest.mark.parametrize(
    ("dtype", "top"),
    [("int8", 2**7), ("uint8", 2**8), ("int32", 2**20), ("uint64", 2**23), ("int64", 2**23)]
    + [("int64", 2**26), ("int64", 2**63), ("uint64", 2**64)],
)
def test_a_product_of_integers_is_exact_and_wraps(dtype, top):
    rng, low = np.random.default_rng(0), 0 if dtype[0] == "u" else -top
    a, b = (rng.integers(low, top, shape, dtype) for shape in [(2, 50, 128), (128, 9)])
    a[0, 0], b[:, 0] = top - 1, top - 1
    assert_same(xp.asarray(a) @ xp.asarray(b), a @ b)


@pytest.mark.parametrize("dtype", ["bool", "uint8", "float32", "complex128"])
@pytest.mark.parametrize("rows", [40, 2_000])
def test_copies_of_short_rows(rows, dtype):
    expected = sample((rows, 100, 3), dtype)
    x = xp.array(expected)
    assert_same(x.repeat(2, 1), expected.repeat(2, 1))
    assert_same(x[..., ::-1].reshape(-1), expected[..., ::-1].reshape(-1))
    assert_same(x[::-1, :, 1:].reshape(-1), expected[::-1, :, 1:].reshape(-1))
    for image in (x, expected):
        image[:, 1:, :2] = image[:, :-1, 1:]
        image[::2, ::2] = image[1, 1].copy()
    assert_same(x, expected)


@pytest.mark.parametrize("twins", [(), (0.5, 0.5), (0.0, -0.0), (np.nan, np.nan)])
def test_a_stable_argsort_of_a_short_vector(twins):
    x = sample(600, "float64")
    x[: 50 * len(twins)] = twins * 50
    assert xp.argsort(xp.asarray(x)).tolist() == np.argsort(x, stable=True).tolist()


@pytest.mark.parametrize("high", [-30.0, -0.7, 1e-10, 0.01, 0.26, 5.0])
def test_logaddexp_of_few_elements_is_accurate(high):
    low = high - np.linspace(0, 40, 500)
    with localcontext(prec=50):
        exact = [float((Decimal(high).exp() + Decimal(x).exp()).ln()) for x in low]
    assert_same(xp.logaddexp(high, xp.asarray(low)), np.array(exact), ulps=2, scale=abs(high))


def test_a_stable_argsort_of_integers():
    data = sample(200_000, "int64") % 1000
    assert_same(xp.argsort(xp.asarray(data), stable=True), np.argsort(data, stable=True))


def test_mlx_keeps_what_it_is_not_slow_at():
    with xp.profile() as seen:
        xp.eval(xp.cumulative_sum(xp.asarray(sample(200_000, "float32"))) * 2)
    assert seen.operations == {"mlx": 1, "host": 1}


def test_sums_do_not_depend_on_the_number_of_threads(monkeypatch):
    x = xp.asarray(sample(1_000_003, "float32"))
    shared = float(xp.sum(x * x))
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert parallel.thread_count() == 1
    assert float(xp.sum(x * x)) == shared


def test_an_error_on_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel.each(lambda item: 1 / item, range(-500, 500))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(("rows", "inner", "columns"), [(20_011, 64, 4), (140_001, 2, 2)])
def test_products_of_tall_matrices(dtype, rows, inner, columns):
    a, b, c = (sample(s, dtype) for s in ((rows, inner), (inner, columns), (rows, columns)))
    x, wide = xp.asarray(a), a.astype("float64")
    assert_same(x @ xp.asarray(b), (wide @ b).astype(dtype), ulps=8, scale=inner)
    # Added pairwise, for how many digits BLAS keeps depends on the processor.
    expected = np.multiply(wide.T[:, None], c.T, order="C").sum(-1)
    assert_same(x.T @ xp.asarray(c), expected.astype(dtype), ulps=8, scale=rows)
    gram = x.T @ x
    assert_same(gram, (wide.T @ wide).astype(dtype), ulps=16, scale=rows)
    assert bool(xp.all(gram == gram.T))


@pytest.mark.parametrize("power", [2.0, 3, 4])
def test_small_whole_powers(power):
    data = sample(200_000, "float64")
    data[:6] = -0.0, np.inf, -np.inf, np.nan, 1e-90, 1e90
    with np.errstate(all="ignore"):
        assert_same(xp.asarray(data) ** xp.asarray(power), data**power, ulps=2)


def test_a_long_product_is_taken_in_order():
    data = np.repeat([1e-3, 1e3], 300_000)
    assert_same(xp.prod(xp.asarray(data)), np.prod(data))


def hard_to_sort(kind, dtype, size):
    rng = np.random.default_rng(0)
    if dtype.kind == "f":
        special = [0.0, -0.0, np.nan, -np.nan, np.inf, -np.inf, 1e-40, -1e-40]
        near = 1 + rng.integers(0, 50, size) * np.finfo(dtype).eps  # only the last bits differ
        data = {"narrow": near, "wide": rng.standard_normal(size), "mixed": near}[kind]
        if kind != "narrow":
            data[rng.integers(0, size, 400)] = special * 50
        return data.astype(dtype)
    low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if kind == "wide":
        return rng.integers(low, high, size, dtype, endpoint=True)
    data = rng.integers(high - 100, high, size, dtype, endpoint=True)
    data[:3] = low if kind == "mixed" else high
    return data


@pytest.mark.parametrize("kind", ["narrow", "wide", "mixed"])
@pytest.mark.parametrize("dtype", ["int8", "int32", "int64", "uint64", "float32", "float64"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((5000,), 0), ((140_000,), 0), ((50, 3000), 0), ((30, 5000), 1)], ids=str
)
def test_sorts_are_stable_over_the_whole_range(kind, dtype, shape, axis):
    data = hard_to_sort(kind, np.dtype(dtype), np.prod(shape)).reshape(shape)
    x, order = xp.asarray(data), np.argsort(data, axis, stable=True)
    assert_same(xp.argsort(x, axis=axis), order)
    expected = np.take_along_axis(data, order, axis)
    assert_same(xp.sort(x, axis=axis), expected)
    assert_same(
        xp.signbit(xp.sort(x, axis=axis)[expected == 0]), np.signbit(expected[expected == 0])
    )


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(
    ("dtype", "low"), [("int8", -128), ("int64", -50), ("uint64", 2**64 - 256)]
)
def test_searching_for_integers_of_a_narrow_range(side, dtype, low):
    data = np.random.default_rng(0).integers(low, low + 256, (300, 300), dtype).T
    ordered = np.sort(data[0, :40])
    found = xp.searchsorted(xp.asarray(ordered), xp.asarray(data), side=side)
    assert_same(found, np.searchsorted(ordered, data, side))


@pytest.mark.parametrize("share", [0, 0.001, 0.5, 0.999, 1])
@pytest.mark.parametrize("shape", [(3000, 3), (3000, 700)], ids=str)
def test_where_with_masks_of_any_density(share, shape):
    data, row = sample(shape, "float64"), sample(shape[1], "float64", seed=1)
    for columns in (shape[1], 1):
        mask = np.random.default_rng(0).random((shape[0], columns)) < share
        for first, second in ((data, row), (row, data), (row, np.asarray(-0.0))):
            result = xp.where(*map(xp.asarray, (mask, first, second)))
            assert_same(result, np.where(mask, first, second))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(600,), (3, 2048), (2, 2, 5000), (1_000_003,)], ids=str)
@pytest.mark.parametrize("step", [1, 2])
def test_long_dot_products_keep_their_digits(dtype, shape, step):
    data = abs(sample(shape, dtype))
    x, data = xp.asarray(data)[..., ::step], data[..., ::step]
    expected = np.square(data.astype(np.longdouble)).sum(-1).astype(dtype)
    assert_same(xp.vecdot(x, x), expected, ulps=4)


def test_stacks_of_small_matrices():
    a = sample((3, 1501, 8, 8), "float64") + 9 * np.eye(8)
    x, positive = xp.asarray(a), a @ a.mT
    assert_same(x @ x[0, 0], a @ a[0, 0], ulps=8, scale=100)
    assert_same(x[:, :1] @ x[0], a[:, :1] @ a[0], ulps=8, scale=100)
    assert_same(xp.linalg.solve(x, x.mT), np.linalg.solve(a, a.mT))
    for name in ("inv", "det", "cholesky", "eigvalsh", "svdvals", "slogdet", "qr", "eigh", "svd"):
        ours = getattr(xp.linalg, name)(xp.asarray(positive))
        theirs = getattr(np.linalg, name)(positive)
        pairs = zip(ours, theirs, strict=True) if isinstance(ours, tuple) else [(ours, theirs)]
        for actual, expected in pairs:
            assert_same(actual, expected)
    a[2, -1] = 0
    with pytest.raises(np.linalg.LinAlgError, match=r"inv: Singular.*\(3, 1501, 8, 8\)"):
        xp.linalg.inv(xp.asarray(a))


def test_a_small_run_reuses_no_buffer_that_is_still_read():
    data = sample(70_000, "complex128")
    z = xp.asarray(data) + 1
    kept = z * 2
    result = (z.real * 3 + (z * 2).real) + kept.imag
    del z
    assert_same(result, ((data + 1).real * 3 + ((data + 1) * 2).real) + ((data + 1) * 2).imag)
    assert_same(kept, (data + 1) * 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_sums_of_narrow_columns_keep_their_digits(dtype):
    data = np.resize(np.array([1.1, 2.7, 1.3], dtype), (47_001, 3))
    assert_same(xp.sum(xp.asarray(data), axis=0), data[0] * 47_001, ulps=8)


def test_a_gather_whose_index_does_not_vary():
    x, i = xp.arange(400_000.0) * 1, xp.arange(400_000)[::-1].copy()
    xp.eval(x, i)
    expected = 399_994 * np.arange(400_000.0)
    np.testing.assert_array_equal(x[xp.broadcast_to(i[5], x.shape)] * x, expected)
    np.testing.assert_array_equal(xp.broadcast_to(x[i][5:6], x.shape) * x, expected)


@pytest.mark.parametrize("size", [20_000, 400_000])
@pytest.mark.parametrize("name", ["isnan", "isinf", "isfinite", "signbit"])
def test_a_test_of_floats_is_written_to_a_strided_place(name, size):
    def program(m):
        x, test = m.asarray(np.resize([np.nan, 1, -np.inf, 0, -2], size)), getattr(m, name)
        table = m.asarray(np.zeros((size, 3), bool))
        table[:, 0], table[::-1, 2] = test(x), test(x * 2)
        return table, test(m.stack([x, x], -1))

    with (
        registry.using(Host(replace(CPU, planned_cost=0), Toolchain([]))),
        xp.config(device="cpu", engine="auto"),
    ):
        for actual, expected in zip(program(xp), program(np), strict=True):
            assert_same(actual, expected)


@pytest.mark.parametrize(
    ("left", "right"),
    [((40_000, 3, 3), (40_000, 3, 3)), ((2, 3), (70_000, 3, 2)), ((300, 1, 3, 2), (200, 2, 2))],
)
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_tiny_products(left, right, dtype, engine):
    a, b = sample(left, dtype), sample(right, dtype, 1)
    b.flat[:2] = np.nan, np.inf
    x, y = xp.asarray(a), xp.asarray(b)
    with np.errstate(invalid="ignore"):
        assert_same(x @ y, a @ b, ulps=4, scale=4)
    gradient = xp.grad(lambda y: (x @ y).sum())(xp.ones_like(y))
    expected = np.broadcast_to(
        a.sum(-2, dtype=float)[..., None], (*(x @ y).shape[:-2], *right[-2:])
    )
    expected = expected.reshape(-1, *right).sum(0).astype(dtype)
    assert_same(gradient, expected, ulps=64, scale=16)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_many_tiny_products_give_no_negative_zero(dtype):
    with xp.config(engine="auto", device="cpu"):
        product = xp.zeros((40_000, 3, 3), dtype) @ xp.full((40_000, 3, 3), -1, dtype)
        assert product.tobytes() == bytes(product.nbytes)
