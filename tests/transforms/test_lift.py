"""Lifted functions of MLX give what MLX gives, and so do their gradients."""

from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.registry import mlx_backend
from tests.support import LARGE, array, assert_same, default_device, sample

pytestmark = pytest.mark.usefixtures("engine")
ROWS = np.array([1, 0, 1], np.uint32)


@pytest.fixture(autouse=True)
def mlx_on_the_same_device(device):
    with mx.stream(mlx_backend(default_device()).stream):
        yield


def data(*shape):
    return sample(shape, "float32", seed=sum(shape))


def quantized(*shape):
    return [np.array(part) for part in mx.quantize(mx.array(data(*shape)))]


def ours(args):
    return [array(x) if isinstance(x, np.ndarray) else x for x in args]


def theirs(args):
    return [mx.array(x) if isinstance(x, np.ndarray) else x for x in args]


ROPE = {"traditional": False, "base": 10000.0, "scale": 1.0, "offset": 0}
HEADS = [data(1, 2, 4, 8), data(1, 2, 5, 8), data(1, 2, 5, 8) ** 2]

# The function, a maker of its arguments, and its keywords.
DIFFERENTIABLE = {
    "rms_norm": (mx.fast.rms_norm, lambda: [data(3, 8), data(8), 1e-5], {}),
    "layer_norm": (mx.fast.layer_norm, lambda: [data(3, 8), data(8), None, 1e-5], {}),
    "rope": (mx.fast.rope, lambda: [data(1, 4, 8), 8], ROPE),
    "attention": (mx.fast.scaled_dot_product_attention, lambda: HEADS, {"scale": 0.5}),
    "quantized_matmul": (mx.quantized_matmul, lambda: [data(3, 64), *quantized(32, 64)], {}),
    "gather_mm": (mx.gather_mm, lambda: [data(3, 2, 4), data(2, 4, 5), None, ROWS], {}),
    "gather_qmm": (mx.gather_qmm, lambda: [data(3, 2, 64), *quantized(2, 64, 64), None, ROWS], {}),
    "conv1d": (mx.conv1d, lambda: [data(2, 9, 3), data(4, 3, 3)], {"padding": 1}),
    "conv2d": (mx.conv2d, lambda: [data(2, 6, 6, 3), data(4, 3, 3, 3)], {"stride": 2}),
    "topk": (mx.topk, lambda: [data(3, 8), 2], {}),
    "softmax": (mx.softmax, lambda: [data(3, 8)], {"axis": -1}),
    "large": (mx.cumsum, lambda: [np.round(data(LARGE))], {}),
}
OTHERS = {
    "dequantize": (mx.dequantize, lambda: quantized(4, 64), {}),
    "argpartition": (mx.argpartition, lambda: [data(3, 8), 2], {}),
}


def assert_close(actual, expected):
    expected = np.array(expected)
    assert_same(actual, expected, ulps=64, scale=np.abs(expected).max())


def skip_if_mlx_is_wrong(name):
    if name == "quantized_matmul" and mx.cuda.is_available():
        pytest.skip("on an H100, MLX 0.32.5's own float32 result differs from call to call")


@pytest.mark.parametrize("name", DIFFERENTIABLE | OTHERS)
def test_values(name):
    skip_if_mlx_is_wrong(name)
    function, make, keywords = (DIFFERENTIABLE | OTHERS)[name]
    result = xp.lift(function)(*ours(make()), **keywords)
    assert not xp.is_evaluated(result)
    assert_close(result, function(*theirs(make()), **keywords))


@pytest.mark.parametrize("name", DIFFERENTIABLE)
def test_gradients(name):
    skip_if_mlx_is_wrong(name)
    function, make, keywords = DIFFERENTIABLE[name]

    def loss(function):
        return lambda *args: (function(*args, **keywords) ** 2).sum()

    expected = mx.grad(loss(function))(*theirs(make()))
    assert_close(xp.grad(loss(xp.lift(function)))(*ours(make())), expected)


def test_several_results():
    parts = xp.lift(mx.quantize)(array(data(4, 64)))
    for part, expected in zip(parts, quantized(4, 64), strict=True):
        assert_same(part, expected)

    def f(tree, label):
        y = tree["x"] * tree["x"]
        return {"twice": (y, y), "best": mx.argmax(y), "stopped": mx.stop_gradient(y)}, label

    def loss(x):
        result, label = xp.lift(f)({"x": x}, label="text")
        assert (label, result["best"].dtype) == ("text", xp.uint32)
        return xp.sum(result["twice"][0] + 2 * result["twice"][1] + 5 * result["stopped"])

    assert_close(xp.grad(loss)(array(data(3))), 6 * data(3))


@pytest.mark.usefixtures("lazily")
def test_nothing_runs_until_a_value_is_read():
    x = array(data(3)) + 1
    with xp.profile() as profile:
        y = xp.grad(lambda x: xp.lift(mx.logsumexp)(x))(x)
    assert (profile.evaluations, xp.is_evaluated(x)) == (0, False)
    x[...] = 0
    assert_close(y, mx.softmax(mx.array(data(3))))


def test_transforms_nest_in_double_precision():
    x, sin = sample((2, 3), "float64"), xp.lift(mx.sin)
    second = xp.vmap(xp.vmap(xp.grad(xp.grad(sin))))
    assert_same(second(array(x)), -np.sin(x), ulps=4)
    assert_same(xp.grad(lambda x: xp.sum(xp.vmap(sin, 1)(x)))(array(x)), np.cos(x), ulps=4)
    assert_same(xp.jvp(xp.vmap(sin), [array(x)], [array(x)])[1][0], x * np.cos(x), ulps=4)
    product = xp.vmap(xp.lift(mx.multiply), (0, None))
    shared = xp.grad(lambda w: xp.sum(product(array(x), w)))(array(x[0]))
    assert_same(shared, x.sum(0), ulps=4)


def test_a_module_is_used_as_it_was_at_the_call():
    layer, x = nn.Sequential(nn.Linear(4, 3), nn.Tanh()), data(2, 4)
    expected = np.array(layer(mx.array(x)))
    pending = xp.lift(layer)(array(x))
    layer.apply(mx.zeros_like)
    with ThreadPoolExecutor(1) as pool:
        pool.submit(xp.eval, pending).result()
    assert_close(pending, expected)
    assert_same(xp.lift(layer)(array(x)), np.zeros((2, 3), np.float32))


def test_the_gradient_of_a_module_along_its_parameters():
    layer, x = nn.Linear(4, 3), data(2, 4)
    parameters = layer.parameters()
    _, expected = nn.value_and_grad(layer, lambda: mx.square(layer(mx.array(x))).sum())()
    forward = xp.lift(lambda parameters, x: layer.update(parameters)(x))
    gradient = xp.grad(lambda parameters: xp.sum(forward(parameters, array(x)) ** 2))(parameters)
    for name in ("weight", "bias"):
        assert_close(gradient[name], expected[name])


def test_a_value_and_its_gradient_see_the_same_random_numbers():
    dropout, ones = xp.lift(nn.Dropout(0.5)), array(np.ones(200), "float32")
    mx.random.seed(0)
    (first,), (gradient,) = xp.vjp(dropout, [ones], [ones])
    second = dropout(ones)
    assert_same(gradient, first)
    assert xp.any(first != second)
    mx.random.seed(0)
    xp.eval(dropout(ones))  # when a result is read does not change what is drawn next
    assert_same(dropout(ones), second)


def test_a_function_may_assign_to_its_argument():
    def f(x):
        x[0] = 9
        return x

    x = array(data(LARGE))
    assert float(xp.lift(f)(x)[0]) == 9
    assert_same(x, data(LARGE))


def test_no_arrays_and_empty_arrays():
    assert_same(xp.lift(mx.eye)(2), np.eye(2, dtype=np.float32))
    assert_same(xp.lift(mx.sum)(array(data(0, 2)), axis=0), np.zeros(2, np.float32))
    assert_same(xp.lift(mx.sin)(array(data(0, 2))), data(0, 2))


def test_errors():
    x = array(data(4, 64))
    with pytest.raises(ValueError, match="matmul"):
        xp.lift(mx.matmul)(x, x)
    with pytest.raises(TypeError, match="sin: MLX has no complex128"):
        xp.lift(mx.sin)(array([1j]))
    with pytest.raises(TypeError, match=r"^inv: cannot be differentiated"):
        xp.grad(lambda x: xp.sum(xp.lift(mx.linalg.inv)(x, stream=mx.cpu)))(x[:, :4])
    with pytest.raises(TypeError, match=r"^qr: cannot be batched"):
        xp.vmap(xp.lift(mx.linalg.qr))(x.reshape(4, 8, 8), stream=mx.cpu)
    with pytest.raises(TypeError, match="the same shapes and dtypes at every call"):
        xp.eval(xp.lift(lambda x: x[: 1 + mx.any(x).item()])(x))


def test_mlx_takes_our_arrays():
    x = array(data(3)) * 2
    takes_it = x.__dlpack_device__()[0] == 1  # MLX imports no CUDA memory
    assert mx.array(x if takes_it else xp.to_mlx(x)).tolist() == (2 * data(3)).tolist()


@pytest.mark.skipif(not mx.cuda.is_available() or not mx.device_count(mx.gpu), reason="needs CUDA")
def test_a_cuda_kernel():
    kernel = mx.fast.cuda_kernel(
        name="cube",
        input_names=["x"],
        output_names=["out"],
        source="""
            auto i = cooperative_groups::this_grid().thread_rank();
            if (i < x_shape[0]) out[i] = x[i] * x[i] * x[i];
        """,
    )

    def launch(x):
        return kernel(
            inputs=[x],
            grid=(x.size, 1, 1),
            threadgroup=(256, 1, 1),
            output_shapes=[x.shape],
            output_dtypes=[x.dtype],
        )[0]

    x = xp.asarray(data(1024), device="gpu")
    cube = xp.custom_function(xp.lift(launch)).vjp(lambda x, back, out: 3 * x * x * back)
    assert cube(x).device == "gpu"
    assert_close(cube(x + 1), (data(1024) + 1) ** 3)
    assert_close(xp.grad(lambda x: xp.sum(cube(x)))(x), 3 * data(1024) ** 2)
    with pytest.raises(TypeError, match="launch: cannot be differentiated"):
        xp.grad(lambda x: xp.sum(xp.lift(launch)(x)))(x)
