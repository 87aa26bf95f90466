"""Where a function clips, trims, branches or divides by zero, it keeps its derivatives."""

from itertools import product

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._transforms import poles
from tests.support import array, assert_same, sample

la = xp.linalg


def forward(function):
    return lambda t: xp.jvp(function, [t], [xp.ones_like(t)])[1][0]


def assert_derivatives(function, *expected, at=0.0):
    """The first, second and further derivatives of a function of one number, in every mode."""
    for order, value in enumerate(expected, 1):
        for modes in product((forward, xp.grad), repeat=order) if value is not None else ():
            derivative = function
            for mode in modes:
                derivative = mode(derivative)
            np.testing.assert_allclose(float(derivative(array(at))), value, 1e-9, 1e-9)


def test_a_root_at_zero(engine):
    assert_derivatives(lambda t: xp.roots(xp.asarray([1, 0, -4, t])).min(), -1 / 8, 3 / 128)
    assert_derivatives(lambda t: xp.sort(xp.roots(xp.asarray([1, 0, -4, t])))[1], 1 / 4, 0)


def test_roots_follow_a_leading_zero_and_complex_coefficients():
    assert_derivatives(lambda t: xp.roots(xp.asarray([t, 1, -2]))[0], -4, 32)
    assert_derivatives(lambda t: xp.roots(xp.asarray([1, 1j * t]))[0].imag, -1)
    assert_derivatives(lambda t: xp.roots(xp.asarray([1, 0, 4 + t])).imag.max(), 1 / 4)


def test_a_double_root_has_no_derivative_but_spoils_no_other():
    assert_derivatives(lambda t: xp.roots(xp.asarray([1, t, 0]))[0], np.nan)
    assert_derivatives(lambda t: xp.roots(xp.asarray([1, -1, 0, t]))[0], -1)


def test_a_remainder_that_vanishes():
    assert_derivatives(lambda t: xp.polyval(xp.polydiv([1, t, 2], [1, 0, 1])[1], 3.0), 3)


def test_roots_that_pair_up():
    assert_derivatives(lambda t: xp.poly(xp.asarray([1j + 1j * t, -1j]))[1].imag, -1)
    assert_derivatives(lambda t: xp.poly(xp.asarray([[t, 1], [-1, 0]]))[1], -1)


def test_a_perfect_correlation(engine):
    x, change, y = array([0.0, 1, 2, 3]), array([1.0, -1, -1, 1]), array([6.0, 4, 2, 0])
    assert_derivatives(lambda t: xp.corrcoef(x + t * change, y)[0, 1], 0, 0.8)
    assert_derivatives(lambda t: xp.corrcoef(x + t * change + 0j, y)[0, 1].real, 0, 0.8)


def test_a_jump_of_half_a_period():
    assert_derivatives(lambda t: xp.unwrap(xp.asarray([0, t]), period=4.0)[1], 1, at=2.0)


@pytest.mark.parametrize(("q", "expected"), [(0.0, 2), (1.0, 8)])
def test_the_ends_of_the_quantiles(q, expected):
    assert_derivatives(lambda t: xp.quantile(array([5.0, 0, 1]), t), expected, at=q)


def test_the_curvature_beyond_a_kink(engine):
    assert_derivatives(lambda t: xp.cos(abs(t)), 0, -1, 0)
    assert_derivatives(lambda t: xp.maximum(t, 0) + xp.log1p(xp.exp(-abs(t))), 0.5, 0.25)
    assert_derivatives(abs, 0, 0)
    for radius in (lambda t: xp.hypot(t, 2 * t), lambda t: abs(t * (1 + 2j))):
        assert_derivatives(lambda t, r=radius: xp.cos(r(t)), 0, np.nan)
        assert_derivatives(lambda t, r=radius: xp.exp(-(r(t) ** 2)), 0, -10)


def test_an_origin_that_is_masked_spoils_nothing():
    def energy(x):
        return xp.where(array([False, True]), xp.cos(xp.hypot(x, 0.0)), 0).sum()

    assert_same(xp.hessian(energy)(array([0.0, 1.0])), np.diag([0, -np.cos(1)]), ulps=4)


SINGULAR = [
    np.ones((3, 3)),
    np.zeros((3, 3)),
    np.arange(1.0, 10).reshape(3, 3),  # which rounding makes invertible
    np.arange(0.1, 1, 0.1).reshape(3, 3),
    np.diag([1, 1, 1e-20]),
    np.outer([1, 2j, 3], [1, 1 + 1j, 2]),
]


@pytest.mark.parametrize("x", [*SINGULAR, np.eye(3)])
def test_the_curvature_of_a_determinant(x, engine):
    for change in (np.eye(3), sample((3, 3), x.dtype)):
        cubic = np.polyfit([-1, 0, 1, 2], [np.linalg.det(x + t * change) for t in (-1, 0, 1, 2)], 3)

        def det(t, change=change):
            return la.det(array(x) + t * array(change)).real

        assert_derivatives(det, cubic[2].real, 2 * cubic[1].real)


def test_determinants_of_a_stack_and_to_third_order():
    stack = array([np.ones((3, 3)), np.eye(3)])
    assert_derivatives(lambda t: la.det(stack + t * stack[1]).sum(), 3, 12)
    assert_derivatives(lambda t: la.det((1 + t) * stack[1]), 3, 6, 6)


def low_rank(shape, dtype):
    x = np.zeros(shape, dtype)
    x[0, :2] = 3, 4
    return x


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
@pytest.mark.parametrize("shape", [(3, 3), (5, 3), (2, 4)])
def test_the_leading_triplet_beside_zero_singular_values(shape, dtype, engine):
    weights, change = sample(shape, dtype), sample(shape, dtype, 1)

    def loss(np, x):
        u, values, vh = np.linalg.svd(x, full_matrices=False)
        return (u[:, :1] * values[0] * vh[0] * np.asarray(weights)).real.sum()

    for x in (low_rank(shape, dtype), np.ones(shape, dtype)):
        expected = (loss(np, x + 1e-6 * change) - loss(np, x - 1e-6 * change)) / 2e-6
        gradient = np.array(xp.grad(lambda x: loss(xp, x))(array(x)))
        assert np.vdot(gradient, change).real == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("shape", [(3, 3), (4, 2), (2, 4)])
def test_null_vectors_that_matter_are_not_taken_for_idle(shape):
    def rebuilt(x, weights):
        u, values, vh = la.svd(x, full_matrices=False)
        return (u * values @ vh * weights).sum()

    corner = np.zeros(shape)
    corner[-1, -1] = 1
    x = np.eye(*shape) * np.eye(*shape)[0]
    for weights in (corner, np.eye(*shape, 1) - np.eye(*shape, -1)):
        value, gradient = xp.value_and_grad(rebuilt)(array(x), array(weights))
        assert float(value) == pytest.approx((x * weights).sum())
        assert (xp.isnan(gradient) | (abs(gradient - array(weights)) < 1e-9)).all()


@pytest.mark.parametrize(
    "square", [lambda v: v[0] * v[0] + 2 * v[1] * v[1], lambda v: (v**2).mean(), lambda v: v @ v]
)
def test_the_root_of_a_sum_of_squares_is_not_flat_at_the_origin(square):
    def curvature(function, at):
        return np.array(xp.hessian(lambda v: function(xp.sqrt(square(v))))(array(at)))

    assert np.isnan(np.diag(curvature(xp.cos, [0.0, 0.0]))).all()
    assert not curvature(lambda r: xp.where(r > 0, xp.cos(r), 1), [0.0, 0.0]).any()
    plain = np.array(xp.hessian(square)(array([0.0, 1.0])))
    np.testing.assert_allclose(curvature(lambda r: xp.exp(r**2), [0.0, 0.0]), plain)
    np.testing.assert_allclose(curvature(lambda r: r**3 / r, [0.0, 1.0]), plain, atol=1e-14)


def test_the_distances_of_points_to_themselves_spoil_nothing():
    def energy(x):
        return xp.exp(-xp.sqrt((x[:, None] - x) ** 2)).sum()

    expected = 2 / np.e * np.array([[1, -1], [-1, 1]])
    assert_same(xp.hessian(energy)(array([0.0, 1.0])), expected, ulps=4)


@pytest.mark.parametrize(
    "function",
    [
        lambda t: xp.cos(xp.sqrt(t)),
        lambda t: xp.cos(xp.acos(1 - t)),
        lambda t: xp.sin(t**0.5) ** 2,
        lambda t: xp.exp(xp.log(t)),
        lambda t: 1 / (1 + 1 / t),
        lambda t: xp.sqrt(t) * xp.sin(xp.sqrt(t)),
        lambda t: xp.exp(root := xp.sqrt(t)) - root,
        lambda t: xp.cbrt(t) ** 3,
        lambda t: xp.cbrt(t**3),
        lambda t: xp.special.cbrt(t * t * t),
        lambda t: xp.cbrt(xp.prod(xp.stack([t, t, t]))),
        lambda t: xp.cbrt(t * xp.special.cosm1(t)),
        lambda t: xp.cos(xp.sqrt(xp.stack([t + 1, t]))[1]),
        lambda t: xp.cos(xp.ones(2) @ xp.sqrt(xp.stack([t, t]))),
        lambda t: xp.special.expit(xp.special.logit(t)),
        lambda t: xp.special.j0(xp.sqrt(t)),
    ],
)
def test_a_flat_function_and_a_steep_one_give_nan_not_zero(function, engine):
    with np.errstate(all="ignore"):
        assert_derivatives(function, np.nan)


def test_what_is_dropped_before_an_odd_root_has_no_gradient():
    def function(x):
        return (xp.cbrt(xp.maximum(x - 0.5, 0) * xp.asarray([1, 0, 16])) + xp.sqrt(x * x)).sum()

    assert_same(xp.grad(function)(array([0.0, 1.0, 1.0])), np.array([0, 1, 7 / 3]), ulps=4)


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        (lambda x: xp.where(x > 0, xp.cos(xp.sqrt(x)), 0), [0, -np.sin(1) / 2]),
        (lambda x: xp.cos(xp.sqrt(x))[1:], [0, -np.sin(1) / 2]),
        (lambda x: (x > 0) * xp.exp(xp.sqrt(x)), [0, np.e / 2]),
        (lambda x: x * xp.sqrt(x), [0, 1.5]),
        (lambda x: (xp.sqrt(x)[:, None] @ xp.ones((1, 3)))[1], [0, 1.5]),
        (lambda x: xp.maximum(xp.sqrt(x), 0.5), [0, 0.5]),
        (lambda x: xp.max(xp.log(x)), [0, 1]),
        (lambda x: xp.cos(xp.sqrt(x * x)), [0, -np.sin(1)]),
        (lambda x: xp.exp(xp.sqrt(x)), [np.inf, np.e / 2]),
        (lambda x: 1 / (1 + xp.exp(1000 * (1 - x))), [0, 250]),
    ],
)
def test_a_steep_element_that_is_dropped_spoils_nothing(function, expected, engine):
    x = array([0.0, 1.0])
    total = lambda x: function(x).sum()  # noqa: E731
    np.testing.assert_allclose(xp.grad(total)(x), expected)
    np.testing.assert_allclose(xp.vmap(xp.grad(total))(x[None])[0], expected)
    np.testing.assert_allclose([xp.jvp(total, [x], [e])[1][0] for e in xp.eye(2)], expected)


def test_what_stays_clear_of_a_pole_costs_no_marks(engine, monkeypatch):
    def loss(x):
        weights = xp.exp(x / xp.sqrt(xp.mean(x * x) + 1e-5))
        return xp.log(weights / weights.sum())[0] / (1 + abs(x[1]))

    marked = []
    monkeypatch.setattr(poles, "Pole", lambda *a, make=poles.Pole: marked.append(a) or make(*a))
    xp.grad(loss)(x := array([0.0, -1.0, 2.0]))
    assert not marked
    xp.grad(lambda x: xp.sqrt(x * x).sum())(x)
    assert marked
