"""First and second derivatives of the elementwise functions, from tiny arguments to huge ones."""

from itertools import product

import mpmath as mp
import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")
SIZES = [1e-21, 5e-9, 1e-3, 0.4, 0.999, 1.001, 3.0, 25.0, 40.0, 1e10, 1e21]
SIGNED = [0.0, *SIZES, *[-x for x in SIZES]]
LARGEST = float(np.finfo(np.float32).max)


def where(test):
    return [x for x in SIGNED if test(x)]


UNARY = {
    "square": (lambda x: x * x, SIGNED),
    "reciprocal": (lambda x: 1 / x, where(bool)),
    "abs": (abs, where(bool)),
    **{name: (getattr(mp, name), SIGNED) for name in ("atan", "asinh", "tanh")},
    **{name: (getattr(mp, name), SIZES) for name in ("sqrt", "log", "log10")},
    "log2": (lambda x: mp.log(x, 2), SIZES),
    "log1p": (mp.log1p, where(lambda x: x > -1)),
    "acosh": (mp.acosh, where(lambda x: x > 1)),
    **{
        name: (getattr(mp, name), where(lambda x: abs(x) < 1)) for name in ("asin", "acos", "atanh")
    },
    **{
        name: (getattr(mp, name), where(lambda x: abs(x) < 99))
        for name in ("exp", "expm1", "sinh", "cosh", "sin", "cos", "tan")
    },
}
FEW = [1e-21, -3e-21, 1e-4, 0.7, -2.0, 30.0, 1e21, -2e21]
BINARY = {
    "multiply": (lambda x, y: x * y, product([0.0, *FEW], repeat=2)),
    "divide": (lambda x, y: x / y, product([0.0, *FEW], FEW)),
    "hypot": (mp.hypot, product([0.0, *FEW], FEW)),
    "atan2": (mp.atan2, product(FEW, [0.0, *FEW])),
    "pow": (
        mp.power,
        [*product([1e-21, 0.7, 1.0, 30.0, 1e21], [0.0, 0.5, -1.0, 1.0, 1.5]), (0.7, 1e-21)],
    ),
    "logaddexp": (
        lambda x, y: mp.log(mp.exp(x - y) + 1) + y,
        [*product([0.0, 1e-21, -2.0, 30.0, -40.0], repeat=2), (1e21, 1e21), (-1e21, 0.0)],
    ),
}
BINARY = {name: (exact, list(points)) for name, (exact, points) in BINARY.items()}


def reference(exact, points, orders):
    with mp.workdps(200):
        step = mp.mpf(10) ** -50
        return np.array(
            [float(mp.diff(exact, [*map(mp.mpf, p.tolist())], orders, h=step)) for p in points]
        )


def assert_accurate(found, expected, points):
    """Beyond float32's range, the result must not be finite; beneath it, anything tiny will do."""
    found = np.array(found).astype(float)
    right = np.isclose(found, expected, rtol=3e-5, atol=1e-37)
    right |= (np.abs(expected) > LARGEST) & ~np.isfinite(found)
    assert right.all(), [
        *zip(points[~right].tolist(), found[~right], expected[~right], strict=True)
    ]


def forward(function, position):
    def derivative(*args):
        tangents = [xp.ones_like(x) if i == position else None for i, x in enumerate(args)]
        return xp.jvp(function, args, tangents)[1][0]

    return derivative


def reverse(function, position):
    return xp.grad(lambda *args: xp.sum(function(*args)), position)


@pytest.mark.parametrize("name", UNARY | BINARY)
def test_every_scale_to_second_order(name):
    exact, points = (UNARY | BINARY)[name]
    points = np.array(points, np.float32).reshape(len(points), -1)
    args, count = [array(column) for column in points.T], points.shape[1]
    for order in (1, 2):
        for positions in product(range(count), repeat=order):
            expected = reference(exact, points, [positions.count(i) for i in range(count)])
            for modes in product((forward, reverse), repeat=order):
                function = getattr(xp, name)
                for mode, position in zip(modes, positions, strict=True):
                    function = mode(function, position)
                assert_accurate(function(*args), expected, points)


@pytest.mark.parametrize(
    "square", [xp.square, lambda y: y * y, lambda y: y**2, lambda y: y ** array(2.0)]
)
@pytest.mark.parametrize(
    "root",
    [xp.abs, lambda x: xp.abs(x * 1j), lambda x: xp.hypot(x, 0.0), lambda x: xp.sqrt(x * x)],
)
def test_the_square_of_a_root_is_smooth_at_zero(root, square):
    x = array([0.0, -3.0])
    for inner, outer in product((forward, reverse), repeat=2):
        first = inner(lambda x: square(root(x)), 0)
        assert_same(first(x), np.array([0.0, -6.0]))
        assert_same(outer(first, 0)(x), np.array([2.0, 2.0]))


def test_ties_share_second_derivatives_too():
    x = array([1.0, 1.0])
    for largest in (xp.max, lambda x: xp.maximum(x[0], x[1]), lambda x: -xp.min(-x)):
        assert_same(xp.hessian(lambda x, f=largest: f(x**3))(x), 3 * np.eye(2))


@pytest.mark.parametrize("size", [1e-21, 1e21])
@pytest.mark.parametrize(
    "function",
    [xp.sum, xp.mean, xp.max, xp.sort, xp.cumulative_sum, lambda x: x[[2, 0, 2]], xp.fft.rfft],
)
def test_what_is_homogeneous_has_the_same_derivatives_at_any_scale(function, size):
    x = np.array([0.5, -1.0, 2.0, 2.0], np.float32)
    derivatives = xp.jacobian(function), xp.hessian(lambda x: function(x).real)
    for derivative in derivatives:
        assert_same(derivative(array(x * np.float32(size))), derivative(array(x)))


@pytest.mark.parametrize("product_of", [xp.prod, lambda x: xp.cumulative_prod(x)[-1]])
def test_products_of_factors_far_apart(product_of):
    x = np.array([1e21, 1e-21, 3.0], np.float32)
    a, b, c = x
    assert_same(xp.grad(product_of)(array(x)), np.array([b * c, a * c, a * b]), ulps=4)
    expected = np.array([[0, c, b], [c, 0, a], [b, a, 0]], np.float32)
    assert_same(xp.hessian(product_of)(array(x)), expected, ulps=4)
