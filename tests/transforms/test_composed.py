"""Rules for composed functions and for new primitives, and `stop_gradient`."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._transforms.composed import with_derivative, with_partials
from mlx_array_api._transforms.functions import stop_gradient
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")


@with_partials(lambda out, x, *, rate: rate * rounded_exp(x, rate=rate))
def rounded_exp(x, *, rate):
    """Its own code has no slope anywhere."""
    return xp.round(xp.exp(rate * x) * 2**40) / 2**40


@with_derivative(lambda out, inputs, changes: xp.sum(changes[0] * (inputs[0] / out)))
def length(x):
    return xp.sqrt(xp.sum(stop_gradient(x) ** 2))


def test_slopes_serve_every_order_and_mode():
    def f(x):
        return rounded_exp(x, rate=2.0)

    x = np.array([0.0, 0.5])
    for found, factor in [
        (xp.vmap(xp.grad(f))(array(x)), 2),
        (xp.grad(lambda x: xp.sum(xp.vmap(f)(x)))(array(x)), 2),
        (xp.jvp(f, [array(x)], [array([1.0, 1.0])])[1][0], 2),
        (xp.vmap(xp.grad(xp.grad(xp.checkpoint(f))))(array(x)), 4),
    ]:
        np.testing.assert_allclose(np.array(found), factor * np.exp(2 * x), rtol=1e-10)


def test_a_derivative_that_reduces():
    x = array([[3.0, 4.0], [0.0, 2.0]])
    expected = np.array([[0.6, 0.8], [0.0, 1.0]])
    assert_same(xp.vmap(xp.grad(length))(x), expected, ulps=2)
    assert_same(xp.grad(lambda x: xp.sum(xp.vmap(length)(x)))(x), expected, ulps=2)


def test_stop_gradient():
    def f(x):
        held = stop_gradient({"x": x, "name": "kept"})
        assert held["name"] == "kept"
        return x * x * held["x"]

    x = array([2.0, 3.0])
    assert_same(xp.vmap(xp.grad(f))(x), np.array([8.0, 18.0]))
    assert_same(xp.vmap(xp.grad(xp.grad(f)))(x), np.array([4.0, 6.0]))
    assert_same(xp.grad(lambda x: xp.sum(xp.vmap(f)(x)))(x), np.array([8.0, 18.0]))
    assert_same(xp.jvp(f, [x], [xp.ones_like(x)])[1][0], np.array([8.0, 18.0]))
    copy = stop_gradient(x)
    copy[0] = 0
    assert x[0] == 2
