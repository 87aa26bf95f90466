"""The special functions against mpmath and SciPy."""

import itertools

import mlx.core as mx
import mpmath
import numpy as np
import pytest
import scipy.special

import mlx_array_api as xp
from mlx_array_api._base import config
from mlx_array_api._primitives.special import kernels
from mlx_array_api._primitives.special.arrays import Arrays
from mlx_array_api._primitives.special.catalog import IN_SCIPY
from tests.standins import standing_in
from tests.support import COMPLEX, LARGE, array, assert_same, default_device, run_script
from tools.special_cases import INVERTS, NAMES, arguments, cases, errors, exact, public

#: The greatest error of our formulas on the seeded cases, in epsilons. Elsewhere it is 8.
ALLOWED = {
    name: allowed
    for names, allowed in {
        "betaln boxcox boxcox1p inv_boxcox inv_boxcox1p poch riemann_zeta": 32,
        "gammainc gammaincc chdtr chdtrc gdtr gdtrc pdtr pdtrc stdtr binom": 256,
        "betainc betaincc fdtr fdtrc bdtr bdtrc nbdtr nbdtrc": 256,
        " ".join(INVERTS): 256,
    }.items()
    for name in names.split()
}


def seeded(name, dtype):
    """One set of arguments serves both dtypes, since mpmath is slow."""
    columns, values = cases(name, 10 if name in INVERTS else 24, "float32")
    assert len(values) >= 5
    return [column.astype(dtype) for column in columns], values


def assert_accurate(name, dtype, function):
    columns, values = seeded(name, dtype)
    actual = np.array(function(*columns))
    assert actual.dtype == dtype
    assert errors(name, columns, values, actual).max() <= ALLOWED.get(name, 8)


def ours(name):
    return lambda *columns: public(xp.special, name)(*map(array, columns))


def test_every_public_function_has_its_cases():
    assert set(NAMES) == set(IN_SCIPY)
    covered = {*NAMES, "digamma", "multigammaln"} - {"riemann_zeta"}
    assert set(xp.special.__all__) == covered
    assert xp.special.digamma is xp.special.psi


@pytest.mark.parametrize("name", NAMES)
def test_accuracy_on_mlx(name):
    with xp.config(engine="mlx"):
        assert_accurate(name, "float64", ours(name))


@pytest.mark.parametrize("name", NAMES)
def test_accuracy_without_doubles(name):
    machine = Arrays(np, np.float32, reads=True)
    with np.errstate(all="ignore"):
        assert_accurate(name, "float32", lambda *x: kernels.on_arrays(name, machine, *x))


@pytest.mark.parametrize("name", ["gammaln", "psi", "gammainc", "stdtrit"])
def test_mlx_stays_in_single_precision_if_told_to(name):
    machine = Arrays(mx, mx.float32, IN_SCIPY[name].loops)
    assert_accurate(name, "float32", lambda *x: kernels.on_arrays(name, machine, *map(mx.array, x)))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["gamma", "polygamma", "gammaincc", "betaincinv", "j1"])
@pytest.mark.usefixtures("lazily")
def test_accuracy_of_the_generated_code(name, dtype):
    with standing_in("cuda"), xp.config(device="gpu"):
        assert_accurate(name, dtype, ours(name))


@pytest.mark.parametrize("name", NAMES)
def test_conventions_are_scipys(name):
    """Poles, the ends of domains and what lies outside them."""
    points = [-3, -2.5, -1, -0.3, 0, 0.3, 1, 2, 7.5]
    columns = [x.ravel() for x in np.meshgrid(*[points] * IN_SCIPY[name].arity)]
    with np.errstate(all="ignore"):
        expected = kernels.from_scipy(name)(*columns)
    np.testing.assert_allclose(kernels.by_numpy(name, *columns), expected, 1e-12, 1e-15)


@pytest.mark.parametrize("name", NAMES)
def test_infinities_and_nan_are_scipys(name):
    usual = {1: [0.5], 2: [2.0, 0.25], 3: [2.0, 5.0, 0.25]}[IN_SCIPY[name].arity]
    # SciPy gives these a NaN or a number by accident of its arithmetic.
    accidents = {("pseudo_huber", 0), ("binom", 0), ("binom", 1), ("poch", 0), ("poch", 1)}
    for k, value in itertools.product(range(len(usual)), (np.nan, np.inf, -np.inf)):
        if value != value or (name, k) not in accidents | {("polygamma", 0)}:
            given = [np.array(value if j == k else x) for j, x in enumerate(usual)]
            with np.errstate(all="ignore"):
                expected = kernels.from_scipy(name)(*given)
            np.testing.assert_allclose(
                kernels.by_numpy(name, *given), expected, 1e-14, 0, True, given
            )


@pytest.mark.parametrize(
    "name", ["gammainc", "gammaincc", "betainc", "betaincc", "gammaincinv", "betaincinv", "stdtr"]
)
def test_the_methods_meet_without_a_gap(name):
    shapes = [0.01, 0.5, 0.999, 1, 1.5, 9.9, 10, 19.9, 20, 499, 501, 3000]
    x = np.linspace(0.002, 0.998, 84)
    columns = np.meshgrid(*[shapes] * (IN_SCIPY[name].arity - 1), x)
    if name in ("gammainc", "gammaincc", "stdtr"):
        columns = columns[0], columns[1] * (4 + 2 * columns[0]) * (-1 if name == "stdtr" else 1)
    expected = getattr(scipy.special, name)(*columns)
    actual = kernels.by_numpy(name, *columns)
    np.testing.assert_allclose(actual, expected, rtol=2e-11, atol=1e-280)


def test_one_huge_shape_beside_the_switch_of_tails():
    x = np.array([1.5, 2.0, 1.75, 1.0])
    actual = kernels.by_numpy("fdtrc", np.array(2.0), np.array(1e18), x)
    np.testing.assert_allclose(actual, np.exp(-x), rtol=1e-14)


def test_the_tails_of_a_huge_shape(engine):
    a, x = np.array([[1e9], [3.0]]), np.array([9.998e8, 1.0002e9])
    with mpmath.workdps(40):
        expected = [float(exact("gammainc", mpmath.mpf(1e9), mpmath.mpf(each))) for each in x]
    assert_same(xp.special.gammainc(array(a), array(x)), np.array([expected, [1, 1]]), ulps=64)
    assert_same(xp.special.gammaincinv(array(1e9), expected[0]), x[0], ulps=4)


def test_a_binomial_coefficient_near_overflow():
    n, k = np.float32([[2e13], [1e19]]), np.float32([[3], [2.01]])
    with np.errstate(all="ignore"):
        actual = kernels.on_arrays("binom", Arrays(np, np.float32, reads=True), n / 2, k)
    np.testing.assert_allclose(actual, scipy.special.binom(n / 2, k), rtol=1e-4)


def test_counts_have_32_bits_as_in_scipy(engine):
    n = np.array([10, 2**32 + 10, 2**31 + 10])
    assert_same(xp.special.bdtr(3, array(n), 0.3), scipy.special.bdtr(3, n, 0.3), ulps=16)


def test_integers_stay_exact(engine):
    n = np.arange(1.0, 21)
    assert_same(xp.special.binom(array(20.0), array(n)), scipy.special.comb(20, n).round())
    assert_same(xp.special.poch(array(1.0), array(n)), np.cumprod(n))
    assert_same(
        xp.special.gamma(array(n + 1)), np.cumprod(n), ulps=10 * (default_device() == "gpu")
    )


@pytest.mark.parametrize("name", NAMES)
def test_scipy_calls_ours_and_nothing_is_read(name):
    columns = arguments(name, 6, "float64")
    operands = [array(column) + 0 for column in columns]
    function = public(xp.special if name == "betainccinv" else scipy.special, name)
    with xp.config(engine="mlx"), xp.profile() as profile:  # SciPy's far tails are not ours
        result = function(*operands)
    assert not xp.is_evaluated(result) and not profile.exports
    assert result.device == default_device()
    np.testing.assert_allclose(result, kernels.by_numpy(name, *columns), rtol=1e-6)


@pytest.mark.parametrize("name", ["gammaln", "gammainc", "psi"])
def test_large_arrays_broadcast_and_fuse(name, engine):
    x = np.linspace(0.1, 30, LARGE, dtype="float32").reshape(-1, 1)
    columns = [np.array([[2.5, 11]], "float32"), x][-IN_SCIPY[name].arity :]
    expected = 2 * getattr(scipy.special, name)(*[column + 1 for column in columns])
    result = 2 * getattr(xp.special, name)(*[array(column) + 1 for column in columns])
    assert_same(result, expected, ulps=64, scale=0.1)


def test_a_loop_is_kept_out_of_compiled_runs():
    a = np.array([0.5, 3, 40])
    with config.override(engine="mlx", fusion="now"):
        result = -xp.special.gammainc(-array(-a), -array(-a))
        assert_same(result, -scipy.special.gammainc(a, a), ulps=16)


def test_dtypes_scalars_and_empty_arrays(engine):
    single, whole = array([1.5], "float32"), array([3], "int64")
    assert xp.special.betainc(single, 2, 0.25).dtype == xp.float32
    assert xp.special.bdtr(single, whole, 0.25).dtype == xp.float64
    assert xp.special.gamma(array([3], "int8")).dtype == xp.float32
    assert xp.special.i0(xp.astype(single, xp.bfloat16)).dtype == xp.float32
    assert xp.special.polygamma(1, single).dtype == xp.float64
    assert xp.special.sinc(array([1.5], "float16")).dtype == xp.float16
    assert xp.special.zeta(single, q=2).dtype == xp.float32
    assert xp.special.betaln(1, 1).device == default_device()
    assert xp.special.fdtr(xp.zeros((0, 3)), 1, single).shape == (0, 3)
    assert xp.special.zeta(array([1.0, 0.5]), 2).shape == (2,)
    assert xp.special.gammainc(array([-1.0, -2.0]), 2).shape == (2,)


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", ["gamma", "rgamma", "psi", "exp1", "expi", "zeta", "sinc"])
def test_complex_arguments(name, dtype, engine):
    z = np.array([2 + 1j, -1.5 + 0.25j, 3], dtype)
    result = getattr(xp.special, name)(array(z))
    assert result.device == default_device()
    assert_same(result, getattr(scipy.special, name)(z), ulps=16, scale=1)
    if name == "zeta":
        assert_same(xp.special.zeta(array(z[::2]), 2.5), scipy.special.zeta(z[::2], 2.5), ulps=16)


def test_multigammaln(engine):
    a = np.array([1.25, 7, 300])
    assert_same(xp.special.multigammaln(array(a), 3), scipy.special.multigammaln(a, 3), ulps=8)
    batched = xp.vmap(lambda a: xp.special.multigammaln(a, 4))(array(a))
    assert xp.isnan(batched).tolist() == [True, False, False]
    with pytest.raises(ValueError, match="multigammaln: condition a"):
        xp.special.multigammaln(array(a), 4)
    with pytest.raises(ValueError, match="multigammaln: d should be a positive integer"):
        xp.special.multigammaln(array(a), 1.5)


def test_errors_name_the_function():
    with pytest.raises(TypeError, match="gammaln: not supported for complex64"):
        xp.special.gammaln(array([1j], "complex64"))
    with pytest.raises(TypeError, match="zeta: q must be real"):
        xp.special.zeta(array([2.0]), 1j)
    with pytest.raises(ValueError, match=r"betainc: .* \(2,\) \(3,\)"):
        xp.special.betainc(xp.ones(2), 1, xp.ones(3))


def test_nothing_is_loaded_early_and_scipy_is_not_needed():
    script = """
        import sys
        assert "mlx_array_api._primitives.special.kernels" not in sys.modules
        sys.modules["scipy"] = None
        print(float(xp.special.gammaincinv(1.0, 0.5)), float(xp.special.zeta(2.0)))
        try:
            xp.special.gamma(1j)
        except TypeError as error:
            print(error)
    """
    numbers, message = run_script(script).splitlines()
    assert [*map(float, numbers.split())] == pytest.approx([np.log(2), np.pi**2 / 6], rel=1e-6)
    assert message == "gamma: complex arguments need SciPy, which is not installed"
