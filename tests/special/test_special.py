"""The error functions, the logistic function and the entropies, against mpmath and SciPy."""

import itertools
from functools import cache, partial

import mpmath
import numpy as np
import pytest
import scipy.special

import mlx_array_api as xp
from mlx_array_api._array.handle import load
from mlx_array_api._base import config
from tests.support import COMPLEX, FLOATS, LARGE, array, assert_same, default_device, sample
from tools.special_cases import EXACT

pytestmark = pytest.mark.usefixtures("engine")

BINARY = ["rel_entr", "xlog1py", "xlogy"]
UNARY = ["entr", "erf", "erfc", "erfcx", "erfinv", "expit", "log_ndtr", "logit", "ndtr", "ndtri"]
TAKES_COMPLEX = ["erf", "erfc", "erfcx", "log_ndtr", "ndtr"]


@cache
def cases(name, dtype):
    """Arguments over the whole domain, with the exact results that are normal numbers."""
    info, rng = np.finfo(dtype), np.random.default_rng(0)
    small = np.geomspace(info.tiny * 8, 0.4, 60)
    if name in ("entr", "logit", "ndtri", "erfinv"):
        near = np.geomspace(info.eps, 0.4, 40)
        x = np.concatenate([small, rng.random(150), 1 - near, 0.5 + near, 0.5 - near])
    else:
        x = np.concatenate([small, rng.random(100) * 3, rng.random(100) * 40, 3.0 ** np.arange(30)])
    if name not in ("entr", "logit", "ndtri"):
        x = np.concatenate([x, -x])
    x = x.astype(dtype)
    with mpmath.workdps(60):
        exact = np.array([float(EXACT[name](mpmath.mpf(float(value)))) for value in x])
    normal = (abs(exact) > 64 * info.tiny) & (abs(exact) < info.max / 2)
    return x[normal], exact[normal]


def assert_accurate(name, x, actual, exact):
    allowed = np.full(x.shape, 6.0)
    if x.dtype == "float64" and name in ("erfc", "erfcx", "ndtr", "log_ndtr"):
        allowed += np.minimum(x**2, 1600) / 2  # as in SciPy, x**2 is rounded before exp
    assert actual.dtype == x.dtype
    error = abs(np.array(actual) / exact - 1) / np.finfo(x.dtype).eps
    worst = np.argmax(error / allowed)
    assert error[worst] <= allowed[worst], f"{error[worst]:.1f} epsilons at {x[worst]!r}"


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_accuracy(name, dtype, large):
    x, exact = (np.resize(each, LARGE) if large else each for each in cases(name, dtype))
    assert_accurate(name, x, getattr(xp.special, name)(array(x)), exact)


@pytest.mark.parametrize("dtype", FLOATS)
def test_coefficients_keep_their_digits_in_a_compiled_kernel(dtype):
    x, exact = cases("ndtri", dtype)
    with config.override(engine="mlx", fusion="now"):
        assert_accurate("ndtri", x, xp.special.ndtri(array(x)), exact)


@pytest.mark.parametrize("dtype", FLOATS)
def test_the_fit_for_the_inverses_holds_between_the_sampled_points(dtype):
    p = np.exp(np.linspace(0.01, 1, LARGE) ** 3 * np.log(np.finfo(dtype).tiny)).astype(dtype)
    assert_same(xp.special.ndtri(array(p)), scipy.special.ndtri(p), ulps=8)


def edges(dtype):
    info = np.finfo(dtype)
    sizes = [0, info.tiny, 0.25, 0.5, 1, 2, 1000, info.max, np.inf]
    return np.array([np.nan, *sizes, *[-float(size) for size in sizes]], dtype)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_special_values(name, dtype):
    x = edges(dtype)
    assert_same(getattr(xp.special, name)(array(x)), getattr(scipy.special, name)(x), ulps=6)


@pytest.mark.parametrize("dtype", FLOATS)
def test_exact_values(dtype):
    zeros, far = array([0.0, -0.0], dtype), array([-np.inf, -1000, 1000, np.inf], dtype)
    for name, centre in (("erfc", 1), ("erfcx", 1), ("ndtr", 0.5), ("expit", 0.5)):
        assert getattr(xp.special, name)(zeros).tolist() == [centre, centre]
    for name, low, high in (("erf", -1, 1), ("erfc", 2, 0), ("ndtr", 0, 1), ("expit", 0, 1)):
        assert getattr(xp.special, name)(far).tolist() == [low, low, high, high]
    for odd in (xp.special.erf, xp.special.erfinv):
        assert xp.signbit(odd(zeros)).tolist() == [False, True]
    for zero in (xp.special.entr(zeros), xp.special.xlogy(zeros, 0.5)):
        assert not xp.any(xp.signbit(zero))


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", BINARY)
def test_two_arguments(name, dtype):
    ours, theirs = getattr(xp.special, name), getattr(scipy.special, name)
    x = edges(dtype)
    assert_same(ours(array(x[:, None]), array(x)), theirs(x[:, None], x), ulps=4)
    x = abs(sample(LARGE, dtype))
    for y in (abs(sample(LARGE, dtype, seed=1)), x * 1.0001):
        assert_same(ours(array(x), array(y)), theirs(x, y), ulps=4)


@cache
def complex_cases(name):
    axis = np.array([0, 1e-10, 1e-3, 0.7, 1, 3, 7])
    z = [axis, -axis, 1j * axis, -1j * axis, [50 + 1j, -20 + 3j], sample(60, "complex64") * 2]
    z = np.concatenate(z).astype("complex64")
    exact = {**EXACT, "ndtr": lambda z: mpmath.erfc(-z / mpmath.sqrt(2)) / 2}
    exact["log_ndtr"] = lambda z: mpmath.log(exact["ndtr"](z))
    with mpmath.workdps(60):
        values = np.array([complex(exact[name](mpmath.mpc(complex(each)))) for each in z])
    return z[abs(values) < 1e38], values[abs(values) < 1e38]


@pytest.mark.parametrize("dtype", COMPLEX)
@pytest.mark.parametrize("name", TAKES_COMPLEX)
def test_complex_arguments(name, dtype):
    z, exact = complex_cases(name)
    ulps = 1 if dtype == "complex64" else 50  # up to |z|**2, which is rounded before exp
    assert_same(getattr(xp.special, name)(array(z, dtype)), exact.astype(dtype), ulps, scale=1e-30)


@pytest.mark.parametrize("name", TAKES_COMPLEX)
def test_complex_numbers_at_the_ends_of_the_real_axis(name):
    x, function = np.array([-np.inf, np.inf, np.nan]), getattr(xp.special, name)
    assert_same(xp.real(function(array(x, "complex128"))), getattr(scipy.special, name)(x))


def test_erf_of_an_imaginary_number_is_imaginary():
    assert xp.real(xp.special.erf(array([0.5j, 3j, -9j]))).tolist() == [0, 0, 0]


@pytest.mark.parametrize("name", ["xlogy", "xlog1py"])
def test_complex_products(name):
    x, y = np.array([[0], [2], [1 - 3j]]), np.array([0.5j, 2 + 1j, -3 + 0j, np.nan])
    ours = getattr(xp.special, name)
    assert_same(ours(array(x), array(y)), getattr(scipy.special, name)(x, y), ulps=4)
    assert_same(ours(0, array([0j, -1, np.inf])), np.zeros(3, complex))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int32", "int64", "uint64"])
@pytest.mark.parametrize("name", UNARY)
def test_integers(name, dtype):
    x = np.array([0, 1, 3], dtype)
    wide = dtype in ("int32", "int64", "uint64") or name == "logit"
    expected = getattr(scipy.special, name)(x.astype("float64" if wide else "float32"))
    assert_same(getattr(xp.special, name)(array(x)), expected, ulps=10)


@pytest.mark.parametrize("name", BINARY)
def test_promotion(name):
    operands = [2, 0.5, *[np.array([1, 3], dtype) for dtype in ("int64", *FLOATS)]]
    for x, y in itertools.product(operands, operands[2:]):
        for pair in ((x, y), (y, x)):
            ours = [array(each) if isinstance(each, np.ndarray) else each for each in pair]
            # Before 1.18, SciPy lets a Python integer widen float32.
            dtype = np.result_type(*pair, np.float32)
            expected = getattr(scipy.special, name)(*[np.asarray(each, dtype) for each in pair])
            assert_same(getattr(xp.special, name)(*ours), expected, ulps=4)


@pytest.mark.parametrize("name", UNARY + BINARY)
def test_scalars_and_empty_arrays(name):
    ours, theirs = getattr(xp.special, name), getattr(scipy.special, name)
    scalars = [0.25, 0.75][: 1 + (name in BINARY)]
    result = ours(*scalars)
    assert result.device == default_device()
    assert_same(result, np.asarray(theirs(*scalars), xp.asarray(0.0).dtype), ulps=6)
    assert ours(*[xp.zeros((0, 3))] * len(scalars)).shape == (0, 3)


@pytest.mark.parametrize("name", UNARY + BINARY)
@pytest.mark.usefixtures("lazily")
def test_scipy_calls_ours_and_nothing_is_read(name):
    x = array([0.25, 0.5], "float32") + 0.125
    operands = [x] * (1 + (name in BINARY))
    with xp.profile() as profile:
        result = getattr(scipy.special, name)(*operands)
    assert (result.device, result.dtype) == (x.device, xp.float32)
    assert not xp.is_evaluated(result)
    assert not profile.exports


def slopes(function, x):
    return xp.grad(lambda x: xp.sum(function(x)))(x)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("name", UNARY)
def test_first_and_second_derivatives(name, dtype):
    x = np.array([1e-5, 0.25, 0.3, 0.5, 0.9], dtype)
    if name not in ("entr", "logit", "ndtri"):
        x = np.concatenate([x, -x, [0], [] if name == "erfinv" else [-3, 3]], dtype=dtype)
    function = getattr(xp.special, name)
    for order in (1, 2):
        function = partial(slopes, function)
        with mpmath.workdps(30):
            exact = [float(mpmath.diff(EXACT[name], float(value), order)) for value in x]
        assert_same(function(array(x)), np.array(exact, dtype), ulps=100**order, scale=1)


@pytest.mark.parametrize("dtype", FLOATS)
def test_gradients_far_out_are_not_nan(dtype):
    x = array([-np.inf, -1e30, -1000, 1000, 1e30, np.inf], dtype)
    for function in (xp.special.erf, xp.special.erfc, xp.special.expit, xp.special.ndtr):
        assert slopes(function, x).tolist() == [0] * 6
    expected = np.array([np.inf, 1e30, 1000.000999998, 0, 0, 0], dtype)
    assert_same(slopes(xp.special.log_ndtr, x), expected, ulps=8)
    p = np.array([1e-30], dtype)
    assert_same(slopes(xp.special.logit, array(p)), 1 / p, ulps=8)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("erf", [-5, 4, 5, 1e-21]),
        ("erfc", [-5, 7, 1e-21]),
        ("erfcx", [-5, 0.4, 0.6, 30, 1e5, 1e11]),
        ("ndtr", [-11, 9, 1e-21]),
        ("log_ndtr", [-1e9, -2e4, -9e3, -40, 9]),
        ("expit", [-60, 60, -5e-9]),
        ("ndtri", [1e-15, 0.999]),
        ("entr", [1e-21, 1e21]),
    ],
)
def test_derivatives_keep_their_digits_where_the_function_is_flat(name, points, dtype):
    x, function = np.array(points, dtype), getattr(xp.special, name)
    for order in (1, 2):
        function = partial(slopes, function)
        with mpmath.workdps(120):
            exact = [
                float(mpmath.diff(EXACT[name], value, order, h=abs(value) * mpmath.mpf(1e-20)))
                for value in x.tolist()
            ]
        assert_same(function(array(x)), np.array(exact, dtype), ulps=300)


@pytest.mark.parametrize("name", TAKES_COMPLEX)
def test_derivatives_of_complex_numbers(name):
    z, function = array([0.5 + 0.25j, -1 + 0.5j], "complex128"), getattr(xp.special, name)
    _, (slope,) = xp.jvp(function, (z,), (xp.ones_like(z),))
    step, theirs, z = 1e-6, getattr(scipy.special, name), np.array(z)
    np.testing.assert_allclose(slope, (theirs(z + step) - theirs(z - step)) / (2 * step), 1e-8)


@pytest.mark.parametrize("name", UNARY + BINARY)
@pytest.mark.usefixtures("lazily")
def test_one_node_is_recorded(name):
    x = array(np.full(100, 0.25))
    node = load(getattr(xp.special, name)(*[x] * (1 + (name in BINARY))))
    assert node.op.name == name and all(source is load(x) for source in node.inputs)


def test_the_entropy_rises_steeply_from_zero():
    assert slopes(xp.special.entr, array([0.0, 1.0])).tolist() == [np.inf, -1]


def test_gradients_of_two_arguments():
    def gradients(name, x, y):
        function = getattr(xp.special, name)
        pair = xp.grad(lambda x, y: xp.sum(function(x, y)), (0, 1))(array(x), array(y))
        return xp.stack(pair)

    x, y = np.array([0, 0, 2.0, 3, 1, 1e-200]), np.array([0, 5, 2.0, 1, 3, 1])
    for name, shift in (("xlogy", 0), ("xlog1py", 1)):
        expected = [[-np.inf, *np.log(y[1:])], [0, *x[1:] / y[1:]]]
        assert_same(gradients(name, x, y - shift), expected, ulps=4)
    expected = [[np.nan, -np.inf, *np.log(x[2:] / y[2:]) + 1], [0, 0, *-x[2:] / y[2:]]]
    assert_same(gradients("rel_entr", x, y), expected, ulps=16)


@pytest.mark.parametrize("name", UNARY)
def test_vmap(name):
    x, function = array([[0.1, 0.2], [0.6, 0.9]], "float32"), getattr(xp.special, name)
    assert_same(xp.vmap(function)(x), np.array(function(x)))


@pytest.mark.parametrize("name", ["entr", "erfinv", "expit", "logit", "ndtri"])
def test_real_functions_refuse_complex_numbers(name):
    with pytest.raises(TypeError, match=f"{name}: not supported for complex64"):
        getattr(xp.special, name)(array([1j], "complex64"))


@pytest.mark.parametrize("name", BINARY)
def test_shapes_must_broadcast(name):
    with pytest.raises(ValueError, match=rf"{name}: .* \(2,\) \(3,\)"):
        getattr(xp.special, name)(xp.ones(2), xp.ones(3))


def test_expit_in_place(engine):
    x = array([0.0, np.inf])
    assert xp.special.expit(x, out=x) is x
    assert x.tolist() == [0.5, 1]
