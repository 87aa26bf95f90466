"""Whole Jacobians and Hessians."""

import numpy as np
import pytest
from scipy import optimize

import mlx_array_api as xp
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize("rows", [0, 1, 3, 20])  # fewer and more results than inputs
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_jacobian(rows, dtype):
    matrix, x, calls = sample((rows, 3), dtype), sample((3, 2), dtype, 1), []

    def f(x):
        calls.append(bool(x[0, 0] > 0))
        return xp.sin(array(matrix) @ x)

    expected = np.einsum("ij,ik,jl->ijkl", np.cos(matrix @ x), matrix, np.eye(2, dtype=dtype))
    assert_same(xp.jacobian(f)(array(x)), expected, ulps=64, scale=1)
    assert len(calls) == 1


def test_many_results_need_no_square_matrix():
    t = np.linspace(0, 1, 200_000)
    found = xp.jacobian(lambda p: p[0] * xp.exp(p[1] * array(t)))(array([2.0, -1.0]))
    assert_same(found, np.stack([np.exp(-t), 2 * t * np.exp(-t)], 1), ulps=8)


def test_trees_and_argnums():
    def f(a, label, tree):
        return {"product": a * tree["b"], "label": label, "constant": xp.ones(2, dtype=a.dtype)}

    found = xp.jacobian(f, (0, 2))(array([1.0, 2.0]), "text", {"b": array(3.0)})
    assert found["label"] == "text"
    assert_same(found["product"][0], 3 * np.eye(2))
    assert_same(found["product"][1]["b"], np.array([1.0, 2.0]))
    assert_same(found["constant"][0], np.zeros((2, 2)))


def test_complex_results():
    assert_same(xp.jacobian(xp.fft.fft)(array(np.ones(4))), np.fft.fft(np.eye(4)), ulps=4, scale=1)


def test_hessian():
    x = sample((2, 4), "float64")
    expected = np.stack([optimize.rosen_hess(row) for row in x])
    assert_same(xp.hessian(optimize.rosen)(array(x[0])), expected[0], ulps=16, scale=100)
    assert_same(xp.vmap(xp.hessian(optimize.rosen))(array(x)), expected, ulps=16, scale=100)
    assert xp.hessian(lambda a, b: a * a * b, (0, 1))(2.0, 3.0) == ((6, 4), (4, 0))
    assert float(xp.grad(xp.hessian(lambda x: x**4))(2.0)) == 48


def test_a_jacobian_agrees_with_the_gradient_at_repeated_singular_values():
    def polar(t):
        u, _, vh = xp.linalg.svd(array(np.eye(2)) + t * array([[0.0, 1.0], [0.0, 0.0]]))
        return u @ vh

    assert_same(xp.jacobian(polar)(array(0.0)), np.array([[0, 0.5], [-0.5, 0]]), ulps=16, scale=1)


@pytest.mark.parametrize("copies", [2, 600])
def test_a_rule_for_vjp_is_enough(copies):
    double = xp.custom_function(lambda x: array(np.tile(np.array(x), copies)))
    double.vjp(lambda x, back, out: xp.sum(back.reshape(-1, 2), axis=0))
    assert_same(xp.jacobian(double)(array([1.0, 2.0])), np.tile(np.eye(2), (copies, 1)))


@pytest.mark.parametrize(
    ("message", "function", "x"),
    [
        ("takes no complex argument", xp.abs, [1j]),
        ("must return floating-point arrays, got int64", xp.argmax, [1.0]),
        ("must return floating-point arrays, got str", lambda x: "text", [1.0]),
        ("with respect to an array of int64", xp.sin, [1]),
    ],
)
@pytest.mark.parametrize("transform", [xp.jacobian, xp.hessian])
def test_bad_calls(transform, message, function, x):
    with pytest.raises(TypeError, match=f"^{transform.__name__}: .*{message}"):
        transform(function)(array(x))


def test_pinv_of_an_ill_conditioned_matrix_keeps_its_small_slopes():
    basis, _ = np.linalg.qr(sample((4, 4), "float64"))
    a, v = basis * [1, 0.1, 0.01, 1e-3] @ basis.T, basis[:, 0]
    weights = array(np.outer(v, v), "float32")
    found = xp.grad(lambda a: xp.sum(weights * xp.linalg.pinv(a)))(array(a, "float32"))
    np.testing.assert_allclose(np.array(found), -np.outer(v, v), atol=5e-3)
