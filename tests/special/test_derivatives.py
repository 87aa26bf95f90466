"""The derivatives of the special functions that are primitives, and fits that rest on them."""

import itertools
from functools import cache

import mpmath as mp
import numpy as np
import pytest
import scipy.optimize
import scipy.stats
from scipy import special

import mlx_array_api as xp
from tests.standins import standing_in
from tests.support import FLOATS, array, assert_same
from tools.special_cases import INVERTS, NAMES, exact, public

#: A point in each region of each formula. Integers are counts, which have no derivative.
POINTS = {
    "gamma gammaln psi": [(0.3,), (2.0,), (-2.6,), (25.0,)],
    "rgamma": [(0.0,), (-3.0,), (2.5,), (-0.7,), (26.0,)],
    "polygamma": [(1, 0.4), (3, 12.0)],
    "betaln": [(0.3, 2.0), (40.0, 25.0), (1e6, 0.5), (-0.4, 2.2)],
    "binom": [(7.0, 2.0), (2.5, 4.0), (3.0, 0.0)],
    "poch": [(2.5, 0.0), (30.0, 1.5), (-1.3, 2.0)],
    "zeta": [(2.0, 0.7), (4.5, 30.0)],
    "riemann_zeta": [(0.0,), (0.7,), (3.0,), (-2.0,), (30.0,)],
    "gammainc gammaincc": [(0.2, 0.9), (3.0, 1.0), (3.0, 30.0), (50.0, 50.0), (2.0, 1e-6)],
    "chdtr chdtrc": [(3.0, 2.5)],
    "gdtr gdtrc": [(0.5, 3.0, 2.5)],
    "pdtr pdtrc": [(3, 2.5)],
    "betainc": [(0.2, 3.0, 0.1), (2.0, 3.0, 0.25), (4.0, 2.0, 0.9), (600.0, 900.0, 0.39)],
    "betaincc": [(2.5, 30.0, 0.5), (2.0, 2.5, 1e-5)],
    "stdtr": [(3.0, 0.0), (4.0, -30.0), (200.0, 1.5), (0.7, 0.4)],
    "fdtr fdtrc": [(3.0, 8.0, 1.7)],
    "bdtr bdtrc bdtri nbdtr nbdtrc": [(3, 9, 0.3)],
    "gammaincinv gammainccinv chdtri": [(2.5, 0.2)],
    "stdtrit": [(2.5, 0.2), (8.0, 0.99)],
    "pdtri": [(3, 0.2)],
    "betaincinv betainccinv fdtri": [(2.5, 4.0, 0.2)],
    "i0 i1 j0 j1 sinc exprel cosm1 exp2 exp10": [(0.0,), (1e-9,), (-1.3,), (9.2,)],
    "i0e i1e": [(-1.3,), (7.0,), (1e9,)],
    "k0 k1 exp1": [(0.01,), (3.0,)],
    "k0e k1e": [(0.01,), (3.0,), (1e9,)],
    "expi cbrt": [(-2.0,), (0.4,), (20.0,)],
    "boxcox boxcox1p inv_boxcox inv_boxcox1p": [(2.5, 0.0), (0.3, 1e-9), (1.5, 1.7)],
    "huber pseudo_huber": [(1.5, 0.0), (1.5, -0.7), (0.5, 3.0), (1.0, 1e6)],
    "erf erfc erfcx expit log_ndtr ndtr": [(-2.5,), (0.3,), (4.0,)],
    "entr erfinv logit ndtri": [(0.01,), (0.7,)],
    "kl_div rel_entr xlog1py xlogy": [(0.3, 2.0), (1.5, 1.5)],
}
POINTS = {name: points for names, points in POINTS.items() for name in names.split()}


def partial(function, *positions):
    for k in positions:
        function = xp.grad(lambda *x, inner=function: xp.sum(inner(*x)), k)
    return function


@cache
def differences(name, point, positions):
    """Central differences, at enough digits that they are exact."""
    with mp.workdps(80):
        step, total = mp.mpf(2) ** -55, 0
        for signs in itertools.product((1, -1), repeat=len(positions)):
            moved = [mp.mpf(x) for x in point]
            for k, sign in zip(positions, signs, strict=True):
                moved[k] += sign * step * (abs(point[k]) or 1)
            total += mp.fprod(signs) * value_at(name, *moved)
        return float(total / mp.fprod([2 * step * (abs(point[k]) or 1) for k in positions]))


value_at = cache(exact)


def assert_derivatives(name, dtype, points, orders=(1, 2), tolerance=None):
    columns = [np.array(column, dtype) for column in zip(*points, strict=True)]
    rounded = list(zip(*[column.tolist() for column in columns], strict=True))
    free = [k for k, x in enumerate(points[0]) if isinstance(x, float)]
    for order in orders:
        for positions in itertools.product(free, repeat=order):
            actual = partial(public(xp.special, name), *positions)(*map(array, columns))
            expected = [differences(name, point, tuple(sorted(positions))) for point in rounded]
            assert actual.dtype == dtype
            rtol = tolerance or (1e-10 if dtype == "float64" else 2e-4)
            floor = np.where(np.abs(expected) < 1e-29, rtol / 1e3, 0) * (tolerance is None)
            error = abs(np.array(actual) - expected)
            assert np.all(error <= rtol * np.abs(expected) + floor), (positions, actual, expected)


@pytest.mark.parametrize("name", [name for name in NAMES if name != "gammasgn"])
def test_first_and_second_derivatives(name):
    assert_derivatives(name, "float64", POINTS[name])


@pytest.mark.parametrize("name", ["gammaln", "gammainc", "stdtr", "boxcox", "i1e", "betaln"])
def test_derivatives_on_mlx_in_float32(name):
    with xp.config(engine="mlx"):
        assert_derivatives(name, "float32", POINTS[name][1:3])


@pytest.mark.usefixtures("lazily")
def test_derivatives_by_generated_code():
    with standing_in("cuda"), xp.config(device="gpu"):
        columns = [array(column) for column in zip(*POINTS["betainc"], strict=True)]
        expected = [differences("betainc", point, (0, 1)) for point in POINTS["betainc"]]
        assert_same(partial(xp.special.betainc, 0, 1)(*columns), expected, ulps=1e5)


@pytest.mark.parametrize(
    ("name", "points"),
    [
        ("gammaln", [(1e-21,), (1e21,)]),
        ("betaln", [(1e21, 2.0), (1e-21, 2.0)]),
        ("i0e", [(1e21,), (1e-21,)]),
        ("k1e", [(1e21,)]),
        ("sinc", [(1e-21,)]),
        ("pseudo_huber", [(1e21, 3e21), (1e-21, 3e-21)]),
        ("kl_div", [(1e21, 3e21), (1e-21, 1e10)]),
        ("gammainc", [(1.5, 1e-21)]),
    ],
)
def test_extreme_scales_in_float32(name, points, engine):
    assert_derivatives(name, "float32", points, orders=(1,), tolerance=2e-5)


@pytest.mark.parametrize("dtype", FLOATS)
def test_slopes_at_the_ends_of_a_support(dtype, engine):
    a, zero = array([0.5, 1, 2, 3], dtype), array([0] * 4, dtype)
    for positions, expected in (
        ((1,), [np.inf, 1, 0, 0]),
        ((1, 1), [-np.inf, -1, 1, 0]),
        ((0,), [0] * 4),
    ):
        assert_same(partial(xp.special.gammainc, *positions)(a, zero), np.array(expected, dtype), 4)
    by_share = partial(xp.special.betainc, 2)
    assert_same(by_share(a, 2 + zero, zero), np.array([np.inf, 2, 0, 0], dtype), ulps=8)
    assert_same(by_share(2 + zero, a, 1 + zero), np.array([np.inf, 2, 0, 0], dtype), ulps=8)
    assert partial(xp.special.pdtr, 1)(a, zero).tolist() == pytest.approx([-1, 0, 0, 0])
    assert partial(xp.special.bdtr, 2)(a, 3 + zero, zero).tolist() == pytest.approx([-3, 0, 0, 0])
    assert partial(xp.special.gammaincinv, 0)(a, zero).tolist() == [0] * 4
    assert partial(xp.special.boxcox, 1)(zero, a).tolist() == pytest.approx([4, 1, 1 / 4, 1 / 9])


def test_the_kink_of_i0e():
    zero = array(0.0)
    assert [partial(xp.special.i0e, *by)(zero) for by in ((0,), (0, 0))] == [0, 1.5]


def test_steps_have_no_slope():
    x = array([0.5, 2.5])
    assert partial(xp.special.gammasgn, 0)(x).tolist() == [0, 0]
    assert partial(xp.special.pdtr, 0)(x, x).tolist() == [0, 0]


def test_a_third_derivative_by_a_shape_is_refused():
    with pytest.raises(TypeError, match=r"gammainc: cannot be differentiated.* second order"):
        partial(xp.special.gammainc, 0, 0, 0)(array(2.0), array(1.0))


def test_complex_derivatives():
    z = np.array([2 + 1j])
    _, change = xp.jvp(xp.special.gamma, (array(z),), (array([1 + 0j]),))
    assert_same(
        change[0] if isinstance(change, list | tuple) else change,
        special.gamma(z) * special.psi(z),
        ulps=8,
    )
    with pytest.raises(TypeError, match="trigamma: not supported for complex"):
        xp.jvp(xp.special.psi, (array(z),), (array([1 + 0j]),))


@pytest.mark.parametrize("name", ["gammaln", "betainc", *list(INVERTS)[:1]])
def test_vmap_of_grad(name, engine):
    columns = [array(column * 2) for column in zip(*POINTS[name], strict=True)]
    slope = partial(getattr(xp.special, name), 0)
    assert_same(xp.vmap(slope)(*columns), np.array(slope(*columns)), ulps=4)


def gamma_likelihood(x, a, scale):
    return special.xlogy(a - 1, x / scale) - x / scale - special.gammaln(a) - xp.log(scale)


def beta_likelihood(x, a, b):
    return special.xlogy(a - 1, x) + special.xlog1py(b - 1, -x) - special.betaln(a, b)


def student_likelihood(x, df, scale):
    constant = xp.log(special.poch(df / 2, 0.5) / xp.sqrt(np.pi * df) / scale)
    return constant - special.xlog1py((df + 1) / 2, (x / scale) ** 2 / df)


def censored_gamma_likelihood(x, a, scale):
    beyond = xp.log(special.gammaincc(a, 6 / scale))
    return xp.where(x > 6, beyond, gamma_likelihood(x, a, scale))


def tightly(function, start, args=(), disp=0):
    return scipy.optimize.fmin(function, start, args, xtol=1e-9, ftol=1e-13, disp=disp)


@pytest.mark.parametrize(
    ("likelihood", "family", "truth", "fixed"),
    [
        (gamma_likelihood, scipy.stats.gamma, (2.5, 0, 1.7), {"floc": 0}),
        (censored_gamma_likelihood, scipy.stats.gamma, (2.5, 0, 1.7), {"floc": 0}),
        (beta_likelihood, scipy.stats.beta, (0.7, 4, 0, 1), {"floc": 0, "fscale": 1}),
        (student_likelihood, scipy.stats.t, (4, 0, 2), {"floc": 0}),
    ],
)
def test_maximum_likelihood_reaches_scipys_optimum(likelihood, family, truth, fixed, engine):
    data = family.rvs(*truth, size=400, random_state=0)
    seen = data
    if likelihood is censored_gamma_likelihood:
        seen = scipy.stats.CensoredData.right_censored(np.minimum(data, 6), data > 6)
    fitted = family.fit(seen, **fixed, optimizer=tightly)
    expected = fitted[:2] if family is scipy.stats.beta else fitted[::2]
    x = array(data)
    loss = xp.value_and_grad(lambda logs: -xp.mean(likelihood(x, *xp.exp(logs))))

    def objective(logs):
        value, gradient = loss(array(logs))
        return float(value), np.array(gradient)

    found = scipy.optimize.minimize(objective, [0.5, 0.5], jac=True, options={"gtol": 1e-8})
    np.testing.assert_allclose(np.exp(found.x), expected, rtol=1e-6)
