"""float16 and bfloat16 in every family of functions.

The reference is the same function in float32, which other tests compare with NumPy.
"""

import copy
import inspect
import pickle

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api import elementwise
from mlx_array_api._base import config
from tests.support import DTYPES, LARGE, array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")

HALVES = [xp.float16, xp.bfloat16]
ELEMENTWISE = [
    name
    for name, function in vars(elementwise).items()
    if name in xp.__all__ and inspect.isroutine(function) and not name.startswith("bitwise")
]
ELEMENTWISE.remove("nextafter")
ELEMENTWISE.remove("broadcast")  # a helper there, and another thing in the namespace


@pytest.fixture(params=HALVES, ids=str)
def half(request):
    return request.param


def data(shape, half, seed=0):
    return xp.astype(array(sample(shape, "float32", seed)), half)


def wide(x):
    return np.array(x, "float32")


def assert_rounded(result, reference, half, scale=0):
    """Where the reference is float32, the result is half precision and within a rounding."""
    if isinstance(reference, tuple | list):
        for each, expected in zip(result, reference, strict=True):
            assert_rounded(each, expected, half, scale)
    elif reference.dtype != xp.float32:
        assert_same(result, np.array(reference), ulps=16, scale=scale)
    else:
        assert (result.shape, result.dtype) == (reference.shape, half)
        info, values = xp.finfo(half), wide(result)
        np.testing.assert_array_equal(values, wide(xp.astype(array(values), half)))
        floor = info.eps * max(scale, info.smallest_normal)
        expected = wide(xp.astype(reference, half))
        np.testing.assert_allclose(values, expected, rtol=info.eps, atol=floor)


def check(function, half, *operands, scale=0):
    reference = function(*[xp.astype(x, xp.float32) for x in operands])
    assert_rounded(function(*operands), reference, half, scale)


def test_they_are_not_among_the_standards_dtypes(half):
    assert half not in xp.__array_namespace_info__().dtypes().values()
    assert xp.isdtype(half, "real floating")
    assert xp.isdtype(half, "numeric")


@pytest.mark.parametrize(
    ("half", "digits", "least", "most"), [(xp.float16, 11, -14, 15), (xp.bfloat16, 8, -126, 127)]
)
def test_finfo(half, digits, least, most):
    info, eps = xp.finfo(half), 2.0 ** (1 - digits)
    assert (info.bits, info.dtype, info.eps, info.smallest_normal) == (16, half, eps, 2.0**least)
    assert info.max == -info.min == (2 - eps) * 2.0**most
    steps = xp.nextafter(xp.asarray([1, info.max, 0], dtype=half), xp.inf)
    assert (steps.dtype, steps.tolist()) == (half, [1 + eps, xp.inf, eps * 2.0**least])


@pytest.mark.parametrize("other", DTYPES)
def test_promotion_is_numpys_for_float16(half, other):
    expected = np.result_type("float16", other)
    expected = half if expected == "float16" else expected
    x, y = xp.ones(2, dtype=half), array([1, 0], other)
    assert xp.result_type(half, y.dtype) == expected
    for result in (x + y, y + x, xp.where(y == 0, x, y + x), xp.concat([x + y, y])[:2]):
        assert (result.dtype, result.tolist()) == (expected, [2, 1])
    assert xp.can_cast(half, y.dtype) == np.can_cast("float16", other)
    assert xp.can_cast(y.dtype, half) == np.can_cast(other, "float16")


def test_promotion_with_scalars_and_each_other(half):
    x = xp.ones(2, dtype=half)
    assert {(x * scalar).dtype for scalar in (True, 2, 2.5)} == {half}
    assert (x * 1j).dtype == xp.complex64
    assert (xp.astype(x, xp.float16) + xp.astype(x, xp.bfloat16)).dtype == xp.float32
    assert not xp.can_cast(*HALVES)
    assert not xp.can_cast(*HALVES[::-1])


def test_conversion_rounds_to_nearest_even(half):
    eps = xp.finfo(half).eps
    values = [1 + eps / 2, 1 + 3 * eps / 2, 1 + eps / 2 + 2.0**-20, 1e39, -0.0]
    expected = np.array([1, 1 + 2 * eps, 1 + eps, np.inf, -0.0], "float32").tobytes()
    for x in (
        xp.asarray(values, dtype=half),
        xp.asarray(np.array(values), dtype=half),
        xp.astype(array(values), half),
        xp.astype(array(values * LARGE), half)[:5],
        xp.stack([xp.full((), value, dtype=half) for value in values]),
    ):
        assert wide(x).tobytes() == expected


@pytest.mark.parametrize("other", DTYPES)
def test_casts(half, other):
    values = np.array([0, 1, 100]).astype(other)
    there = xp.astype(array(values.real), half)
    assert_same(xp.astype(there, getattr(xp, other)), values)


@pytest.mark.parametrize(
    ("name", "size"),
    [(name, 50) for name in ELEMENTWISE]
    + [(name, LARGE) for name in ("add", "exp", "less", "pow", "copysign", "round", "real")],
)
def test_elementwise(name, size, half):
    function = getattr(xp, name)
    edges = xp.asarray([0.0, -0.0, 1, -1, 0.5, 300, 1e-7, xp.inf, -xp.inf, xp.nan], dtype=half)
    x = xp.concat([xp.repeat(edges, 10), data(size, half)])
    y = xp.concat([xp.tile(edges, (10,)), data(size, half, seed=1)])
    check(function, half, *([x, y] if "x2" in inspect.signature(function).parameters else [x]))


@pytest.mark.parametrize("size", [50, LARGE])
def test_fused_arithmetic_rounds_as_numpy_does(size):
    a = sample(size, "float16")
    assert_same((array(a) * 3 + 0.1) / 7 - array(a), (a * 3 + 0.1) / 7 - a)


def test_a_compiled_kernel_rounds_as_separate_ones_do(half):
    x = data(999, half)
    with config.override(engine="mlx", fusion="now"):
        fused = (x * 3 + 0.1) / 7 - x
    with config.override(fusion="off"):
        assert wide(fused).tobytes() == wide((x * 3 + 0.1) / 7 - x).tobytes()


def test_python_scalars_are_rounded_to_the_dtype(half):
    x = xp.asarray([0.1, 1], dtype=half)
    assert (x == 0.1).tolist() == xp.isin(x, half(0.1)).tolist() == [True, False]
    assert int(xp.searchsorted(x, 0.1)) == 0
    assert int(xp.searchsorted(x, 0.1, side="right")) == 1
    assert (x * 2**200).tolist() == [xp.inf, xp.inf]


def assigned(x, key, value):
    x = x.copy()
    x[key] = value
    return x


def incremented(x):
    x = x.copy()
    x[::2] += 1
    return x


FUNCTIONS = {
    "like": lambda x: (xp.zeros_like(x), xp.ones_like(x), xp.full_like(x, 0.1)),
    "grids": lambda x: xp.meshgrid(x[0, :3], x[1, :2]),
    "triangles": lambda x: (xp.tril(x), xp.triu(x, k=1), xp.diag(x)),
    "eye": lambda x: xp.eye(3, 4, dtype=x.dtype),
    "arange": lambda x: xp.arange(0, 3000, 0.5, dtype=x.dtype),
    "linspace": lambda x: xp.linspace(-1, 7, 3001, dtype=x.dtype),
    "logspace": lambda x: xp.logspace(-2, 4, 31, dtype=x.dtype),
    "views": lambda x: (x.T, x[::-1, 1:], xp.reshape(x.T, (-1,)), xp.broadcast_to(x[0], x.shape)),
    "joins": lambda x: (xp.concat([x, x]), xp.stack([x, x], axis=1), xp.roll(x, 2)),
    "repeats": lambda x: (xp.tile(x, (2, 1)), xp.repeat(x, array([2, 0, 1, 1]), axis=0)),
    "take": lambda x: (x[array([3, 0])], xp.take_along_axis(x, xp.argsort(x), axis=1), x[x > 0]),
    "assign": lambda x: (assigned(x, 1, 0.1), assigned(x, x > 0, 2), assigned(x, [0, 2], x[1])),
    "in place": incremented,
    "at": lambda x: (x.at[1].set(2), x.at[array([0, 2])].add(1), x.at[array([1])].multiply(3)),
    "clip": lambda x: (xp.clip(x, -0.5, 0.25), xp.clip(x, x[0], None)),
    "where": lambda x: (xp.where(x > 0, x, 0.1), xp.nonzero(x > 0), xp.count_nonzero(x)),
    "extremes": lambda x: (xp.max(x), xp.min(x, axis=0), xp.argmax(x), xp.argmin(x, axis=1)),
    "truth": lambda x: (xp.all(x), xp.any(x, axis=0)),
    "sort": lambda x: (xp.sort(x), xp.argsort(x, descending=True)),
    "searchsorted": lambda x: xp.searchsorted(xp.sort(x[0]), x[1]),
    "sets": lambda x: (xp.unique_all(x), xp.unique_values(x), xp.isin(x, x[0])),
    "sum": lambda x: (xp.sum(x), xp.sum(x, axis=0), xp.sum(x, axis=1)),
    "prod": lambda x: xp.prod(x[:, :5], axis=1),
    "moments": lambda x: (xp.mean(x), xp.var(x, axis=1), xp.std(x, correction=1)),
    "nan moments": lambda x: (xp.nansum(x), xp.nanmean(x), xp.nanvar(x), xp.nanmax(x)),
    "scans": lambda x: (xp.cumulative_sum(x, axis=1), xp.cumulative_prod(x, axis=0)),
    "diff": xp.diff,
    "matrix_power": lambda x: xp.linalg.matrix_power(x[:, :4], 2),
    "products": lambda x: (x @ x.T, x[0] @ x[1], xp.vecdot(x, x), xp.tensordot(x, x)),
    "outer": lambda x: (xp.linalg.outer(x[0, :5], x[1]), xp.linalg.cross(x[:2, :3], x[2:, :3])),
    "diagonal": lambda x: (xp.linalg.diagonal(x), xp.linalg.trace(x)),
    "norms": lambda x: (
        *[xp.linalg.vector_norm(x, ord=order) for order in (2, 3, xp.inf)],
        *[xp.linalg.matrix_norm(x, ord=order) for order in ("fro", 1)],
    ),
}


@pytest.mark.parametrize("columns", [6, LARGE // 4])
@pytest.mark.parametrize("function", FUNCTIONS.values(), ids=FUNCTIONS)
def test_functions(function, columns, half):
    check(function, half, data((4, columns), half), scale=0.1)


@pytest.mark.parametrize("size", [4096, 60_000])
def test_accumulation_is_wide(size, half):
    """In half precision, adding ones stops at 256 or 2,048."""
    ones, total = xp.ones(size, dtype=half), float(xp.asarray(size, dtype=half))
    column = xp.ones((size, 2), dtype=half)
    for result in (
        xp.sum(ones),
        xp.sum(column, axis=0)[0],
        xp.sum(xp.ones(size, dtype=xp.int8), dtype=half),
        xp.cumulative_sum(ones)[-1],
        ones @ ones,
        (column.T @ column)[0, 0],
        xp.vecdot(ones, ones),
        ones.sum(),
        xp.nansum(ones),
        xp.grad(lambda x: xp.sum(x * ones))(ones[0]),
    ):
        assert (result.dtype, float(result)) == (half, total)


def test_intermediate_results_do_not_overflow_float16():
    x = xp.full(1000, 1000, dtype=xp.float16)
    signs = array([1, -1] * 500, "float16")
    assert float(xp.mean(x)) == float(xp.nanmean(x)) == 1000
    assert float(xp.std(x * signs)) == float(xp.nanstd(x * signs)) == 1000
    assert float(xp.linalg.vector_norm(x[:4])) == 2000
    assert float(xp.linalg.matrix_norm(xp.reshape(x[:4], (2, 2)))) == 2000
    assert float(xp.prod(array([1024, 1024, 2**-10], "float16"))) == 1024


FACTORIZATIONS = "cholesky det eig eigh eigvalsh inv matrix_rank pinv qr slogdet svd svdvals"


@pytest.mark.parametrize("name", FACTORIZATIONS.split())
def test_factorizations_give_float32(name, half):
    x = xp.asarray([[4, 1, 0], [1, 3, 1], [0, 1, 5]], dtype=half)
    function = getattr(xp.linalg, name)
    results = function(x), function(xp.astype(x, xp.float32))
    for result, expected in zip(
        *[r if isinstance(r, tuple) else [r] for r in results], strict=True
    ):
        assert_same(result, np.array(expected), ulps=16, scale=1)


@pytest.mark.parametrize("name", ["fft", "ifftn", "rfft", "ihfft"])
def test_fourier_transforms_give_complex64(name, half):
    check(getattr(xp.fft, name), half, data(12, half), scale=1)


def test_special_functions_give_float32_as_scipys_do(half):
    x = data(9, half)
    assert_same(xp.special.erf(x), np.array(xp.special.erf(xp.astype(x, xp.float32))))


def test_random_draws(half):
    x = xp.random.default_rng(0).normal(3, 2, 20_000, dtype=half)
    assert x.dtype == half
    assert (float(xp.mean(x)), float(xp.std(x))) == pytest.approx((3, 2), abs=0.06)


def test_transforms(half):
    x = data((3, 4), half)
    check(xp.grad(lambda x: xp.sum(x * x)), half, x)
    check(xp.grad(lambda x: xp.mean(xp.exp(x))), half, x)
    check(xp.vmap(lambda row: row @ row), half, x)


@pytest.mark.parametrize("size", [3, LARGE])
def test_copies_and_exchange(size, half):
    x = data(size, half)
    theirs = xp.to_mlx(x)
    assert theirs.dtype == getattr(mx, half.name)
    for clone in (
        pickle.loads(pickle.dumps(x)),
        copy.deepcopy(x),
        xp.asarray(theirs),
        xp.from_dlpack(theirs),
        xp.asarray(mx.from_dlpack(x.to_device("cpu"))),  # MLX imports no CUDA memory
        x.view(xp.int16).view(half),
        xp.frombuffer(x.tobytes(), half),
    ):
        assert (clone.dtype, clone.tobytes()) == (half, x.tobytes())
    assert np.asarray(x).dtype == ("float16" if half == xp.float16 else "float32")


def test_scalars_and_text(half):
    x = xp.asarray([1.5, -2], dtype=half)
    assert (float(x[0]), int(x[1]), complex(x[0]), bool(x[0])) == (1.5, -2, 1.5, True)
    assert (x.itemsize, x.nbytes) == (2, 4)
    assert "1.5" in repr(x)
    assert half.name in repr(x)


@pytest.mark.parametrize("shape", [(0,), (3, 0)])
def test_empty_arrays(shape, half):
    x = xp.zeros(shape, dtype=half)
    check(
        lambda x: (x + 1, xp.sum(x), xp.prod(x), xp.sort(x), x @ x.T if x.ndim > 1 else x), half, x
    )
    assert x.tobytes() == b""
