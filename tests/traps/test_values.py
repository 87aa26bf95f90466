"""Input on which raw MLX quietly gives a wrong number."""

import math
import sys

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import FLOATS, LARGE, allowing_empty_slices, array, assert_same, sample

nan = math.nan
f4, f8, c8, c16 = "float32", "float64", "complex64", "complex128"
sizes = pytest.mark.parametrize("size", [1, LARGE])

#: function, each operand as (value, dtype), the result likewise
ELEMENTWISE = [
    (xp.exp, [(88.5, f4)], (math.exp(88.5), f4)),
    (xp.exp, [(-87.875, f4)], (math.exp(-87.875), f4)),
    (xp.exp, [(79.25, f4)], (math.exp(79.25), f4)),
    (xp.sin, [(833719, f4)], (math.sin(833719), f4)),
    (xp.cos, [(573204, f4)], (math.cos(573204), f4)),
    (xp.sin, [(-0.0, f4)], (-0.0, f4)),
    (xp.logaddexp, [(-100, f4), (0, f4)], (math.exp(-100), f4)),
    (xp.sign, [(nan, f4)], (nan, f4)),
    (lambda x: x**2, [(1j, c8)], (-1, c8)),
    (lambda x: x**0, [(0j, c8)], (1, c8)),
    (xp.expm1, [(1e-10j, c8)], (1e-10j, c8)),
    (lambda x: x % 1, [(-1, f4)], (0.0, f4)),
    (xp.floor_divide, [(1, f8), (0.1, f8)], (9, f8)),
    (xp.floor_divide, [(1e-30, f4), (-1e30, f4)], (-1, f4)),
    (lambda x: x + 2**63, [(1, "uint64")], (2**63 + 1, "uint64")),
    (lambda x: x + 2**70, [(0, f8)], (2.0**70, f8)),
    (lambda x: x + 2**40, [(True, "bool")], (2**40 + 1, "int64")),
    (lambda x: x > -1, [(1, "uint8")], (True, "bool")),
    (lambda x: x < 200, [(1, "int8")], (True, "bool")),
    (lambda x: x + 1j, [(0.1, f8)], (0.1 + 1j, c16)),
    (xp.equal, [(2**53 + 1, "uint64"), (2**53, "int64")], (False, "bool")),
    (xp.add, [(2**24 + 1, "int32"), (0, f4)], (2**24 + 1, f8)),
    (lambda x: x / 1, [(2**24 + 1, "int32")], (2**24 + 1, f8)),
    (lambda x: xp.clip(x, array(0), array(3)), [(5, "int8")], (3, "int64")),
    (lambda x: xp.clip(x, None, None), [(5, "int8")], (5, "int8")),
    (lambda x: (1 << x) + (1 & x) + (4 | x) + (1 ^ x), [(3, "int8")], (18, "int8")),
    (xp.copysign, [(2, f4), (-0.0, f4)], (-2, f4)),
    (xp.hypot, [(3e30, f4), (4e30, f4)], (5e30, f4)),
    (xp.nextafter, [(0, f8), (-1, f8)], (-5e-324, f8)),
    (xp.signbit, [(-0.0, f4)], (True, "bool")),
    (lambda x: xp.astype(x, xp.float16) == 1 + 2**-10, [(1 + 2**-11 + 2**-40, f8)], (True, "bool")),
    (lambda x: xp.astype(x, xp.bfloat16) == 1 + 2**-7, [(1 + 2**-8 + 2**-40, f8)], (True, "bool")),
    (lambda x: xp.astype(x, xp.float16), [(65520 - 2**-20, f8)], (65504, "float16")),
    (xp.isin, [(2, "int8"), (2, "int8")], (True, "bool")),
    (xp.special.erf, [(1e-10, f4)], (math.erf(1e-10), f4)),
    (xp.special.erf, [(1e-4, f4)], (math.erf(1e-4), f4)),
    (xp.special.erfinv, [(0.3, f8)], (0.2724627147267543, f8)),
    (xp.special.expit, [(-79.25, f4)], (math.exp(-79.25), f4)),
]


@sizes
@pytest.mark.parametrize(("function", "operands", "expected"), ELEMENTWISE)
def test_elementwise(engine, size, function, operands, expected):
    result = function(*[array(np.full(size, *operand)) for operand in operands])
    expected = np.full(size, *expected)
    assert_same(result, expected, ulps=2)
    if expected.dtype.kind == "f" and abs(float(expected[0])) < 1e-300:  # below any tolerance
        assert np.array(result).tobytes() == expected.tobytes()


#: What is made, and NumPy's array of the right values.
EXACT = [
    (lambda: xp.arange(0, 1e6, 0.1, dtype=xp.float64)[-1], 9_999_999 * 0.1),
    (lambda: xp.arange(0, 1e6, 0.1, dtype=xp.float32)[-1], np.float32(9_999_999) * np.float32(0.1)),
    (lambda: xp.arange(0, 2e7 + 5, 1.0, dtype=xp.float32)[-1], np.float32(20_000_004)),
    (lambda: xp.linspace(0, 2**24 + 10, 2**24 + 11, dtype=xp.float32)[-1], np.float32(2**24 + 10)),
    (lambda: xp.arange(2**53 + 1, 2**53 + 4), [2**53 + 1, 2**53 + 2, 2**53 + 3]),
    (lambda: xp.arange(2**62, 2**62 + 3), [2**62, 2**62 + 1, 2**62 + 2]),
    (lambda: xp.linspace(0, 49, 50, dtype=xp.int32), np.arange(50, dtype="int32")),
    (lambda: xp.fft.rfft(array([1, 1e-10])), [1 + 1e-10 + 0j, 1 - 1e-10]),
    (lambda: xp.fft.fft(array([0.1, 1e300])), [1e300 + 0j, -1e300]),
    (lambda: xp.fft.irfft(array([0.1 + 0j, 0.1])), [0.1, 0]),
    (lambda: xp.fft.fftn(array([[1j], [1j]]), s=(-1, 1), axes=(0, 1)), [[2j], [0]]),
    (lambda: xp.linalg.eigvals(array([[0.1, 0], [0, 0.1]])), [0.1 + 0j, 0.1]),
    (lambda: xp.linalg.eigvalsh(array([[1, nan], [0, 2]])), [1.0, 2]),
    (lambda: xp.linalg.eigh(array([[1, nan], [0, 2]], c8)).eigenvalues, np.array([1, 2], f4)),
    (lambda: xp.argmax(xp.zeros((3, 0)), axis=0), np.zeros(0, "int64")),
    (lambda: xp.var(array([1.0, 2]), correction=2), nan),
    (lambda: xp.var(array([1.0, 4]), correction=0.5), 3.0),
    (lambda: xp.linalg.solve(array(np.eye(2)), array(np.ones((3, 2, 1)))), np.ones((3, 2, 1))),
    (lambda: xp.linalg.solve(array([np.eye(2)] * 3), array([1.0, 2])), [[1.0, 2]] * 3),
]


@pytest.mark.parametrize(("make", "expected"), EXACT)
def test_exact(engine, make, expected):
    with allowing_empty_slices():
        assert_same(make(), expected)


@pytest.mark.parametrize("size", [3, LARGE])
def test_integer_results_are_wide(engine, size):
    most = xp.full(size, 2**31 - 1, dtype=xp.int32)
    assert_same(xp.sum(most), size * (2**31 - 1))
    assert_same(xp.mean(most), 2.0**31 - 1)
    for values, dtype in [([100, 100], "int8"), ([200, 100, 50], "uint8")]:
        x = np.resize(np.array(values, dtype), size)
        assert_same(xp.cumulative_sum(array(x)), np.cumsum(x))
    x = np.arange(size)
    assert_same(xp.argmax(array(x)), size - 1)
    assert_same(xp.argsort(array(x)), x)
    assert_same(xp.searchsorted(array(x), array(x)), x)


def test_a_sum_of_bytes_passes_32_bits(engine):
    assert int(xp.sum(xp.full(2 * 10**7, 255, dtype=xp.uint8))) == 255 * 2 * 10**7


@sizes
def test_integer_products(engine, size):
    a, b = array([[4097, 1]] * size), array([[4097], [2]])
    expected = np.full((size, 1), 16_785_411)
    assert_same(a @ b, expected)
    assert_same(xp.tensordot(a, b, axes=1), expected)
    assert_same(xp.vecdot(a, b[:, 0]), expected[:, 0])


@pytest.mark.parametrize("size", [5, LARGE])
def test_subscripts_that_mlx_refuses(engine, size):
    x, values = xp.arange(size), np.arange(size)
    assert_same(x[: 2**31], values)
    assert_same(x[: sys.maxsize], values)
    assert_same(x[array(1) : array(3)], values[1:3])
    assert_same(x[x > 2], values[3:])
    assert_same(xp.nonzero(x)[0], values[1:])
    assert_same(xp.unique_values(xp.flip(x) // 2), np.arange((size + 1) // 2))
    table = array(np.zeros((size, 2)))
    table[:, array([True, False])] = 1
    assert_same(table, [[1.0, 0]] * size)
    empty = array(np.zeros(0))
    empty[array([], "int32")] = 1
    assert_same(empty, np.zeros(0))


@sizes
def test_refusals(engine, size):
    real, whole = xp.ones(size), xp.ones(size, dtype=xp.int8)
    with pytest.raises(TypeError, match="complex"):
        real[0] = 1j
    with pytest.raises(ValueError, match="negative"):
        whole**-1
    with pytest.raises(TypeError, match="rfft"):
        xp.fft.rfft(real * 1j, n=2)
    with pytest.raises(TypeError, match="int8"):
        whole += 1.5
    with pytest.raises(ValueError, match="shape"):
        real += xp.ones((2, size))
    whole += xp.ones(size, dtype=xp.int32)
    assert_same(whole, np.full(size, 2, "int8"))
    assert real.shape == (size,)


@pytest.mark.parametrize("batch", [(), (2000,)])
@pytest.mark.parametrize(("dtype", "offset"), [(f4, 1e4), (f8, 1e8)])
def test_small_determinants_neither_cancel_nor_overflow(engine, batch, dtype, offset):
    def stack(matrix):
        return array(np.broadcast_to(matrix, batch + matrix.shape), dtype)

    determinant = xp.linalg.det(stack(offset + np.eye(3)))
    np.testing.assert_allclose(np.array(determinant), 3 * offset + 1, rtol=1e-6)
    for side, scale in [(2, 1e30), (3, 1e-20)]:
        sign, logarithm = xp.linalg.slogdet(stack(np.eye(side) * scale))
        assert_same(sign, np.ones(batch, dtype))
        assert_same(logarithm, np.full(batch, side * math.log(scale), dtype), ulps=4)


@pytest.mark.parametrize("batch", [(), (5000,)])
def test_complex_factorisations(engine, batch):
    a = np.broadcast_to(np.array([[2, 1j], [1 + 1j, 3]], c8), (*batch, 2, 2))
    values, vectors = xp.linalg.eig(array(a))
    assert_same(array(a) @ vectors, np.array(vectors * values[..., None, :]), ulps=8, scale=1)
    assert_same(xp.linalg.qr(array(a)).R, np.linalg.qr(a).R, ulps=8, scale=1)
    assert_same(xp.linalg.slogdet(array(a)).sign, np.linalg.slogdet(a).sign, ulps=8)
    a = a @ a.conj().mT
    for name in ("inv", "cholesky", "pinv", "det"):
        expected = getattr(np.linalg, name)(a)
        assert_same(getattr(xp.linalg, name)(array(a)), expected, ulps=16, scale=1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_solving_is_backward_stable(engine, dtype):
    a = (1 / (np.arange(7)[:, None] + np.arange(7) + 1)).astype(dtype)  # Hilbert's matrix
    b = a @ sample(7, dtype)
    x = np.array(xp.linalg.solve(array(a), array(b)))
    assert np.abs(a @ x - b).max() <= 8 * np.finfo(dtype).eps * np.abs(x).max()


def test_cholesky_returns_no_unfactorised_entries():
    x = array([[4, 0, 0], [2, nan, 0], [2, 1, -3]])
    with xp.config(engine="mlx"):  # what a host kernel does with NaN depends on its LAPACK
        assert_same(xp.linalg.cholesky(x), [[2, 0, 0], [1, nan, 0], [1, nan, nan]])
