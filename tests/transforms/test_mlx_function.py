"""Our functions inside MLX's own transforms, and trees of arrays handed to MLX."""

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest
from scipy import special, stats

import mlx_array_api as xp
from tests.support import LARGE, array, sample

pytestmark = pytest.mark.usefixtures("engine")


def close(found, expected):
    assert isinstance(found, mx.array)
    assert (found.shape, found.dtype) == (expected.shape, expected.dtype)
    tolerance = 2e-2 if found.dtype in (mx.float16, mx.bfloat16) else 1e-5
    assert mx.allclose(found, expected, rtol=tolerance, atol=tolerance / 10, stream=mx.cpu)


@pytest.mark.parametrize("size", [5, LARGE])
def test_values_and_gradients_through_scipy(size):
    x, f = mx.array(sample(size, "float32")), xp.mlx_function(special.logsumexp)
    close(f(x), mx.array(special.logsumexp(np.array(x))))
    value, gradient = mx.value_and_grad(lambda x: 3 * f(2 * x))(x)
    close(value, 3 * f(2 * x))
    close(gradient, mx.array(6 * special.softmax(2 * np.array(x))))


@pytest.mark.parametrize("dtype", [mx.float16, mx.bfloat16, mx.float64, mx.complex64])
def test_dtypes(dtype):
    with mx.stream(mx.cpu):
        x = mx.array([0.5, -1.0]).astype(dtype)
        close(mx.grad(xp.mlx_function(lambda x: xp.sum(abs(x) ** 2)))(x), 2 * x)


def test_trees_and_further_results_from_one_call():
    calls = []

    @xp.mlx_function
    def f(tree, data, *, power):
        calls.append(float(data[0]))  # no derivative is wanted along it, so none is cut
        y = tree["a"][tree["order"]] * data
        return xp.sum(y**power), {"best": xp.argmax(y), "b": tree["b"] * 2, "label": "text"}

    def loss(a, b):
        value, extra = f({"a": a, "b": b, "order": mx.array([1, 0])}, mx.ones(2), power=2)
        return value + extra["b"], extra

    (value, extra), (da, db) = mx.value_and_grad(loss, (0, 1))(mx.array([1.0, 3.0]), mx.array(5.0))
    assert (value.item(), extra["best"].item(), extra["label"], calls) == (20, 0, "text", [1])
    assert (da.tolist(), db.item()) == ([2, 6], 2)


def test_higher_derivatives():
    def plain(x, y):
        return mx.sin(x * y) * x

    f, x, y = xp.mlx_function(lambda x, y: xp.sin(x * y) * x), mx.array(0.7), mx.array(-1.2)
    for transform in (
        lambda f: mx.grad(mx.grad(f), 1)(x, y),
        lambda f: mx.grad(mx.grad(mx.grad(lambda x: f(x, y) ** 2)))(x),
        lambda f: mx.grad(mx.grad(lambda x: x * f(x * x, x)))(x),
        lambda f: mx.vjp(f, [x, y], [y])[1][1],
    ):
        close(transform(f), transform(plain))


def test_a_module_is_trained_through_code_that_reads_values():
    net, x = nn.Linear(3, 1), mx.array(sample((8, 3), "float32"))

    def plain(y):
        return ((y - y.mean()) ** 3).mean() / y.var() ** 1.5

    found, expected = (
        nn.value_and_grad(net, lambda loss=loss: loss(net(x)[:, 0]))()[1]["weight"]
        for loss in (xp.mlx_function(stats.skew), plain)
    )
    np.testing.assert_allclose(found, expected, atol=1e-4)


@pytest.mark.parametrize("transform", [mx.compile, mx.vmap])
def test_transforms_without_values_are_refused(transform):
    with pytest.raises(TypeError, match=r"^sin: needs values, which mx.compile and mx.vmap"):
        transform(xp.mlx_function(xp.sin))(mx.ones((2, 2)))


def test_forward_mode_and_lift_are_refused():
    f, x = xp.mlx_function(xp.sin), mx.ones(2)
    with pytest.raises(TypeError, match=r"^sin: cannot be used in mx.jvp"):
        mx.jvp(f, [x], [x])
    with pytest.raises(TypeError, match=r"^sin: a lifted function cannot call it"):
        xp.lift(f)(x)


def test_to_mlx_takes_trees():
    x = array([1.0, 2.0], "float32")
    found = xp.to_mlx({"layers": [{"w": x + 1}, (np.ones(2), mx.ones(1))], "rate": 0.1})
    assert found["rate"] == 0.1
    for item, expected in zip(
        [found["layers"][0]["w"], *found["layers"][1]], ([2, 3], [1, 1], [1]), strict=True
    ):
        assert isinstance(item, mx.array)
        assert item.tolist() == expected
    assert xp.to_mlx([[1, 2]]).shape == (1, 2)
    assert xp.to_mlx({}) == {}
    with pytest.raises(TypeError, match="to_mlx: grad would lose track"):
        xp.grad(lambda x: xp.to_mlx({"x": x}))(x)
