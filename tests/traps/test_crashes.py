"""Input on which raw MLX dies, hangs or spoils other arrays."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.isolation import isolated
from tests.support import FLOATS, LARGE, SIGNED, array, assert_same, sample

sizes = pytest.mark.parametrize("size", [5, LARGE])
LinAlgError = xp.linalg.LinAlgError


@sizes
@pytest.mark.parametrize("pending", [False, True])
@isolated
def test_indices_out_of_range(engine, size, pending):
    x = xp.arange(size)
    neighbours = [xp.arange(size) + i for i in range(10)]
    xp.eval(neighbours)

    def assign(index):
        y = x + 0
        y[index] = -1
        return y

    uses = [
        lambda index: x[index],
        assign,
        lambda index: x.at[index].add(1),
        lambda index: xp.take(x, index),
        lambda index: xp.take_along_axis(x, index, axis=0),
    ]
    for bad in (size, -size - 1, size + 95, 10**9, 2**32, -(2**63)):
        for use in uses[:3]:
            with pytest.raises(IndexError):
                use(bad)
        index = array([*[0] * (size - 1), bad])
        for use in uses:
            with pytest.raises(IndexError, match=str(bad)):
                xp.eval(use(index + 0 if pending else index))
    for i, neighbour in enumerate(neighbours):
        assert_same(neighbour, np.arange(size) + i)


@sizes
@isolated
def test_an_index_does_not_spill_into_the_next_row(engine, size):
    x = xp.zeros((2, size))
    with pytest.raises(IndexError):
        x[array([0]), array([size + 1])]
    with pytest.raises(IndexError):
        x[array([0]), array([size + 1])] = 1
    assert not xp.any(x)


@sizes
@isolated
def test_slice_with_no_step(engine, size):
    x = xp.arange(size)
    with pytest.raises(ValueError, match="zero"):
        x[::0]
    with pytest.raises(ValueError, match="zero"):
        x[::0] = 1


@sizes
@pytest.mark.parametrize("dtype", SIGNED)
@isolated
@xp.errstate(all="ignore")
def test_integer_division_never_traps(engine, size, dtype):
    least = np.full(size, np.iinfo(dtype).min, dtype)
    zero = np.zeros(size, dtype)
    for divisor, quotient in [(-1, least), (0, zero)]:
        for y in (divisor, array(zero + divisor)):
            assert_same(array(least) // y, quotient)
            assert_same(array(least) % y, zero)
            assert_same(divmod(array(least), y)[0], quotient)


@pytest.mark.parametrize("side", [3, 130])
@pytest.mark.parametrize("dtype", [*FLOATS, "complex64"])
@isolated
def test_iterative_factorisations_refuse_what_is_not_finite(engine, side, dtype):
    for bad in (np.nan, np.inf):
        x = sample((side, side), dtype)
        x[0, 0] = bad
        for name in ["eig", "eigvals", "eigh", "eigvalsh", "svd", "svdvals", "pinv"]:
            with pytest.raises(LinAlgError):
                getattr(xp.linalg, name)(array(x))
        with pytest.raises(LinAlgError):
            xp.linalg.lstsq(array(x), array(x[1]))
        with pytest.raises(LinAlgError):
            xp.polyfit(array(x[0]), array(x[1]), 1)
        assert not xp.isfinite(xp.linalg.cond(array(x)))


@pytest.mark.parametrize("dtype", FLOATS)
@isolated
def test_direct_factorisations_pass_nan_on(engine, dtype):
    x = array([[np.nan, 1, 1], [1, 1, 2], [1, 3, 1]], dtype)
    for result in (xp.linalg.inv(x), xp.linalg.det(x), xp.linalg.qr(x).R):
        assert xp.any(xp.isnan(result))


@pytest.mark.parametrize("dtype", FLOATS)
@isolated
def test_factorisations_near_the_greatest_float(engine, dtype):
    x = sample((5, 2), dtype)
    scale = 2.0 ** (np.finfo(dtype).maxexp - 4)
    values = xp.linalg.svd(array(x * scale), full_matrices=False).S
    assert_same(values / scale, np.linalg.svdvals(x), ulps=16)
    assert_same(xp.linalg.qr(array(x * scale)).R / scale, np.linalg.qr(x).R, ulps=16, scale=1)


@pytest.mark.parametrize("batch", [(), (3,), (20_001,)])
@isolated
def test_matrices_of_one_element(engine, batch):
    x = np.abs(sample((*batch, 1, 1), "float64")) + 1
    for name in ("inv", "det", "cholesky", "svdvals", "eigvalsh", "pinv"):
        assert_same(getattr(xp.linalg, name)(array(x)), getattr(np.linalg, name)(x), ulps=4)


@isolated
def test_reduced_svd_of_a_tall_matrix(engine):
    u, values, _ = xp.linalg.svd(xp.ones((100_000, 2), dtype=xp.float64), full_matrices=False)
    assert u.shape == (100_000, 2)
    assert float(values[0]) == pytest.approx(200_000**0.5)
    assert abs(float(u[-1, 0])) == pytest.approx(100_000**-0.5)


@pytest.mark.parametrize(("side", "rounds"), [(2, 1000), (130, 10)])
@isolated
def test_failing_again_and_again_spoils_nothing(engine, side, rounds):
    singular, indefinite = np.eye(side), np.eye(side)
    singular[:2, :2], indefinite[:2, :2] = [[2, 6], [1, 3]], [[1, 5], [5, 2]]
    singular, indefinite = array(singular), array(indefinite)
    failures = [
        lambda: xp.linalg.inv(singular),
        lambda: xp.linalg.cholesky(indefinite),
        lambda: xp.async_eval(xp.linalg.solve(singular, indefinite)),
        lambda: xp.linalg.svd(singular * xp.nan),
    ]
    for _ in range(rounds):
        unrelated = xp.exp(xp.ones(3))
        for fail in failures:
            with pytest.raises(LinAlgError):
                fail()
        assert float(unrelated[0]) == pytest.approx(np.e)


@sizes
@isolated
def test_masked_assignment_of_the_wrong_length(engine, size):
    x = xp.arange(size)
    for count in (2, size - 1):
        with pytest.raises(ValueError, match="shape"):
            x[x > 1] = xp.arange(count)
    x[x > 1] = array([7])
    assert_same(x, [0, 1, *[7] * (size - 2)])


@pytest.mark.parametrize("size", [4, 2**22])
@isolated
def test_an_export_outlives_the_array(engine, size):
    with xp.config(device="cpu"):
        x = xp.arange(size) + 0
        exported = np.asarray(x)
        x[:] = xp.ones(size, dtype=xp.int64)
        xp.eval(x)
        del x
        xp.eval(xp.arange(size) + 50)
    assert exported.sum() == size


@isolated
def test_gradient_through_a_long_chain(engine):
    def chain(x):
        for _ in range(100_000):
            x = x + 1
        return x

    assert float(xp.grad(chain)(array(1.0, "float32"))) == 1
