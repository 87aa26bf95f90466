"""The transforms as callers see them: arguments, results, nesting, laziness and errors."""

import pickle
import shutil
import tracemalloc
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

import mlx.core as mx
import numpy as np
import pytest
from scipy import special, stats

import mlx_array_api as xp
from mlx_array_api._backends.mlx.compiled import can_compile_for_cpu
from mlx_array_api._backends.registry import backends
from tests.support import LARGE, array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")
Point = namedtuple("Point", "x y")
X = np.array([0.5, -1.0, 2.0])


def cubes(x):
    return xp.sum(x**3)


def test_argnums_and_argnames():
    def f(a, b, c=None, d=1.0):
        return a * b * b * (1 if c is None else c) * d

    a, b, c = array(2.0), array(3.0), array(5.0)
    assert float(xp.grad(f)(a, b)) == 9
    assert float(xp.grad(f, -1)(a, b)) == float(xp.grad(f, [1])(a, b)) == 12
    assert xp.grad(f, (0, 1))(a, b) == xp.grad(f, (1, 0))(a, b) == (9, 12)
    assert xp.grad(f, argnames="c")(a, b, c=c, d=2.0) == (None, {"c": 36})
    assert xp.grad(f, 1, ["d", "c"])(a, b, c=c, d=c) == (300, {"d": 90, "c": 90})


def test_trees_keep_their_form():
    def f(tree):
        return tree["p"].x * tree["p"].y + xp.sum(tree["rest"][0][0])

    tree = {"p": Point(array(2.0), 3.0), "rest": [(X, None), mx.ones(2)]}
    gradient = xp.grad(f)(tree)
    assert type(gradient["p"]) is Point
    assert gradient["p"] == (3, 2)
    (used, nothing), unused = gradient["rest"]
    assert nothing is None
    assert_same(used, np.ones(3))
    assert_same(unused, np.zeros(2, np.float32))


def test_further_results_come_back_as_ordinary_arrays():
    def f(x):
        return cubes(x), {"twice": 2 * x[::-1], "best": xp.argmax(x)}, "label"

    (value, extra, label), gradient = xp.value_and_grad(f)(array(X))
    assert (float(value), int(extra["best"]), label) == (7.125, 2, "label")
    assert_same(extra["twice"], 2 * X[::-1])
    assert_same(gradient, 3 * X**2)


def test_vjp_and_jvp_of_several_results():
    def f(x, tree):
        y = x * tree["a"]
        return y, y, {"sum": tree["b"] + 1, "sign": x > 0}

    x, ones = array(X), array(np.ones(3))
    tree = {"a": array(2.0), "b": array(4.0)}
    values, (dx, dtree) = xp.vjp(f, (x, tree), (ones, 2 * ones, {"sign": None, "sum": 7}))
    assert_same(values[2]["sign"], X > 0)
    assert_same(dx, np.full(3, 6.0))
    assert dtree == {"a": 4.5, "b": 7}
    _, changes = xp.jvp(f, [x, tree], [ones, {"b": 1, "a": 3}])
    assert_same(changes[1], 2 + 3 * X)
    assert_same(changes[2]["sum"], 1.0)


def test_the_convention_for_complex_numbers_is_that_of_mlx():
    z = np.array([1 + 2j, -3j], np.complex64)
    expected = mx.grad(lambda z: mx.real(z * z * (1 + 2j)).sum())(mx.array(z))
    assert_same(xp.grad(lambda z: xp.real(z * z * (1 + 2j)).sum())(array(z)), expected)


@pytest.mark.parametrize("dtype", [xp.float16, xp.bfloat16, xp.float32])
def test_a_gradient_has_the_dtype_and_device_of_its_array(dtype, device):
    x = xp.astype(array(X), dtype)
    gradient = xp.grad(lambda x: xp.sum(xp.square(x.to_device("cpu")) * array(X)))(x)
    assert (gradient.dtype, gradient.device) == (dtype, device)
    assert gradient.tolist() == [0.5, 2, 8]


@pytest.mark.parametrize(
    ("in_axes", "out_axes", "expected"),
    [
        (0, 0, lambda a, b: a * b),
        (-1, 0, lambda a, b: (a * b).T),
        ((0, 1), -1, lambda a, b: a.T * b),
        ([None, 0], 1, lambda a, b: a[:, None] * b),
    ],
)
def test_vmap_axes(in_axes, out_axes, expected):
    a, b = sample((2, 3, 3), "float64")
    assert_same(xp.vmap(xp.multiply, in_axes, out_axes)(array(a), array(b)), expected(a, b))


def test_vmap_over_trees():
    def f(tree, offset):
        return {"y": tree["x"] * tree["w"] + offset, "w": tree["w"], "same": [tree["w"], "text"]}

    batched = xp.vmap(f, {"x": 0, "w": None}, {"y": 1, "w": None, "same": 0})
    result = batched({"w": array(X), "x": np.array([1.0, 2.0])}, offset=array(1.0))
    assert_same(result["y"], np.outer(X, [1, 2]) + 1)
    assert_same(result["w"], X)
    assert_same(result["same"][0], [X, X])
    assert result["same"][1] == "text"


@pytest.mark.parametrize("shape", [(0, 3), (2, 0), (1, 1)])
def test_empty_batches_and_examples(shape):
    x = sample(shape, "float64")
    assert_same(xp.vmap(xp.grad(cubes))(array(x)), 3 * x**2, ulps=2)
    assert_same(xp.vmap(lambda row: row @ row)(array(x)), (x * x).sum(1))
    assert_same(
        xp.vmap(lambda row: xp.searchsorted(row, 9.0))(array(x)),
        [shape[1]] * np.ones(shape[0], int),
    )
    signs = xp.vmap(lambda row: xp.linalg.slogdet(row[:, None] * row).sign)(array(x))
    assert_same(signs, np.ones(shape[0]))


def test_nested_transforms_keep_their_variables_apart():
    third = xp.grad(xp.grad(xp.grad(xp.sin)))
    assert_same(xp.vmap(third)(array(X)), -np.cos(X), ulps=4)
    assert float(xp.grad(lambda x: x * xp.grad(lambda y: x + y)(x))(array(1.0))) == 1
    table = xp.vmap(lambda a: xp.vmap(lambda b: a - 2 * b)(array(X[:2])))(array(X))
    assert_same(table, X[:, None] - 2 * X[:2])
    slope = xp.jvp(lambda x: xp.jvp(xp.exp, [x], [x])[1][0], [array(X)], [array(X)])[1][0]
    assert_same(slope, np.exp(X) * (1 + X) * X, ulps=4)


def test_python_may_branch_and_loop_on_values():
    def root(x):
        guess = x
        while abs(guess * guess - x) > 1e-13:
            guess = (guess + x / guess) / 2
        return guess if guess > 0 else -guess

    assert float(xp.grad(root)(array(9.0))) == pytest.approx(1 / 6, rel=1e-10)
    assert float(xp.grad(xp.grad(root))(array(9.0))) == pytest.approx(-1 / 108, rel=1e-8)


def test_a_long_chain_needs_no_deep_stack():
    def f(x):
        for _ in range(3000):
            x = x + x * 1e-4
        return x

    assert float(xp.grad(f)(array(1.0))) == pytest.approx(1.0001**3000)


def test_writes_reach_neither_the_caller_nor_the_past():
    x, weights = array(X), array(X)

    def f(x):
        x *= weights
        weights[...] = 0
        return xp.sum(x)

    assert_same(xp.grad(f)(x), X)
    assert_same(x, X)


def test_memory_shared_with_numpy_is_read_when_it_is_used():
    memory = X.copy()
    shared = xp.asarray(memory, copy=False)

    def f(x):
        y = xp.sum(x * shared)
        memory[:] = 0
        return y

    assert_same(xp.grad(f)(shared), X)


@pytest.mark.usefixtures("lazily")
def test_transforms_are_lazy():
    x = array(sample((4, 3), "float64")) + 1
    with xp.profile() as profile:
        gradient = xp.vmap(xp.grad(cubes))(x)
    assert (profile.evaluations, xp.is_evaluated(gradient)) == (0, False)


def test_threads():
    def work(i):
        return xp.vmap(xp.grad(lambda x: cubes(x) * i))(array([X, X]))

    with ThreadPoolExecutor(4) as pool:
        for i, result in enumerate(pool.map(work, range(40))):
            assert_same(result, [3 * X**2 * i] * 2)
        inside = xp.grad(lambda x: sum(pool.map(cubes, [x, 2 * x])))(array(X))
    assert_same(inside, 27 * X**2)


@pytest.mark.parametrize("x", [X, [1.0, 1.0, 0.0], [1000.0, 1001.0], [-1000.0, -np.inf, -999.0]])
def test_the_gradient_of_logsumexp_is_softmax(x):
    assert_same(xp.grad(special.logsumexp)(array(x)), special.softmax(x), ulps=8)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: special.softmax(x)[0],
        lambda x: special.log_softmax(x)[1],
        lambda x: stats.entropy(x * x),
        lambda x: stats.zscore(x)[0],
        stats.skew,
        stats.variation,
    ],
)
def test_gradients_through_scipy(function):
    x, steps = sample(6, "float64"), 1e-6 * np.eye(6)
    expected = [(function(x + step) - function(x - step)) / 2e-6 for step in steps]
    np.testing.assert_allclose(np.array(xp.grad(function)(array(x))), expected, rtol=1e-6)


def test_vmap_through_scipy():
    x = sample((4, 5), "float64")
    assert_same(xp.vmap(special.logsumexp)(array(x)), special.logsumexp(x, axis=1), ulps=8)


def test_the_results_of_scipy_keep_their_type():
    x = sample((3, 8), "float64")
    kind = type(stats.linregress(x[0], x[1]))  # a named tuple with one further field
    result = xp.vmap(lambda row: kind(*row[:5], intercept_stderr=row[5]))(array(x))
    assert type(result) is kind
    assert_same(result.intercept, x[:, 1])
    assert_same(result.intercept_stderr, x[:, 5])


@pytest.mark.usefixtures("lazily")
def test_checkpoint_gives_the_same_derivatives_from_one_call():
    def loss(wrapper, x, w):
        offset = array(1.0)

        def layer(y):
            nonlocal offset
            offset += 1  # a second call would compute something else
            return xp.sin(y * w + offset)

        return xp.sum(wrapper(lambda y: wrapper(layer)(y) ** 2)(wrapper(layer)(x)))

    def derivatives(wrapper):
        gradient = xp.grad(lambda x, w: loss(wrapper, x, w), (0, 1))
        second = xp.vmap(xp.grad(lambda x: xp.sum(gradient(x, x)[1])))(array([X, -X]))
        return *gradient(array(X), array(0.7)), second

    for actual, expected in zip(derivatives(xp.checkpoint), derivatives(lambda f: f), strict=True):
        assert_same(actual, expected, ulps=4)


def test_checkpoint_saves_memory():
    def layer(x):
        for _ in range(8):
            x = xp.sin(x)
        return x

    def peak(layer):
        def loss(x):
            for _ in range(16):
                x = layer(x)
            return xp.sum(x)

        # Too small for tiles, whose scratch memory depends on the number of cores.
        x = xp.asarray(sample(20_000, "float32"), device="cpu")
        mx.reset_peak_memory()
        before = mx.get_active_memory()
        tracemalloc.start()
        try:
            xp.eval(xp.value_and_grad(loss)(x))
            return tracemalloc.get_traced_memory()[1] + max(mx.get_peak_memory() - before, 0)
        finally:
            tracemalloc.stop()

    assert peak(xp.checkpoint(layer)) < peak(layer) / 2


@pytest.mark.skipif(not shutil.which("g++"), reason="MLX compiles for the CPU with g++")
def test_compile_compiles_at_once_and_captures_nothing(monkeypatch):
    assert can_compile_for_cpu()  # its first call compiles a probe, which must not be counted
    backends["cpu"].executables.clear()
    compiled, compile_now = [], mx.compile
    monkeypatch.setattr(mx, "compile", lambda f, **how: compiled.append(f) or compile_now(f, **how))
    with xp.config(engine="mlx", device="cpu"):
        offset, x = array(1.0), sample(LARGE, "float64")
        f = xp.compile(lambda x: xp.floor(x * x - offset) * x, shapeless=True)
        assert_same(f(array(x)), np.floor(x * x - 1) * x)
        offset += 1
        assert_same(f(array(x)), np.floor(x * x - 2) * x)
    assert len(compiled) == 1
    assert_same(xp.grad(xp.compile(cubes))(array(X)), 3 * X**2)


def test_indices_are_checked_in_every_example():
    table = array(X)
    assert_same(xp.vmap(table.__getitem__)(array([2, -3])), X[[2, -3]])
    for function in (table.__getitem__, lambda i: table.at[i].set(0), lambda i: table.at[i].add(1)):
        with pytest.raises(IndexError, match="1000000000 is out of bounds for axis 0 with size 3"):
            xp.vmap(function)(array([0, 10**9]))
    with pytest.raises(IndexError, match="index 3 is out of bounds"):  # not the next example's
        xp.vmap(lambda row, i: row[i])(array([X, X]), array([3, 0]))


@pytest.mark.parametrize("function", [xp.linalg.inv, xp.linalg.cholesky])
def test_factorisations_fail_at_the_call(function):
    stack = array([np.eye(2), np.zeros((2, 2))])
    for transformed in (xp.vmap(function), xp.grad(lambda x: xp.sum(function(x)))):
        with pytest.raises(xp.linalg.LinAlgError, match=function.__name__):
            transformed(stack)


def into_shared_memory(x):
    shared = xp.asarray(np.zeros(x.shape), copy=False)
    shared[...] = x


@pytest.mark.parametrize(
    "leave",
    [
        np.asarray,
        np.sin,
        np.from_dlpack,
        pickle.dumps,
        xp.to_mlx,
        into_shared_memory,
        lambda x: np.array(x[1:]),
        lambda x: np.array([x[0], x[1]]),
        lambda x: x.tobytes(),
        lambda x: xp.arange(x[0], 4),
        lambda x: xp.lift(lambda y: y * xp.to_mlx(x))(x),
    ],
)
@pytest.mark.parametrize("transform", [xp.grad, xp.vmap])
def test_a_traced_array_cannot_leave(transform, leave):
    with pytest.raises(TypeError, match=transform.__name__):
        transform(leave)(array(X if transform is xp.grad else [X]))


@pytest.mark.parametrize("transform", [mx.grad, mx.vmap, mx.compile])
def test_the_tracers_of_mlx_are_refused(transform):
    with pytest.raises(TypeError, match="a transform of MLX is tracing"):
        transform(lambda x: xp.to_mlx(xp.sum(xp.asarray(2 * x))))(mx.ones((2, 2)))
    constant = mx.grad(lambda x: (x * xp.to_mlx(xp.asarray(mx.ones(2)) + 1)).sum())(mx.ones(2))
    assert constant.tolist() == [2, 2]


@pytest.mark.parametrize("transform", [xp.grad, xp.vmap])
@pytest.mark.parametrize(
    "use", [xp.sin, np.asarray, xp.Array.tolist, lambda x: xp.grad(lambda y: x)(1.0)]
)
def test_an_escaped_array_says_so(transform, use):
    kept = []
    transform(lambda x: kept.append(xp.sum(x)) or kept[0])(array(X))
    with pytest.raises(TypeError, match=f"traced by {transform.__name__}, and escaped"):
        use(kept[0])


@pytest.mark.parametrize(
    ("name", "function"),
    [
        ("svd", lambda x: xp.linalg.svd(x[:1])),
        ("qr", lambda x: xp.linalg.qr(x[:, :1], mode="complete")),
        ("view", lambda x: x.view(xp.int64)),
    ],
)
def test_what_has_no_derivative_is_named(name, function):
    with pytest.raises(TypeError, match=f"^{name}: cannot be differentiated"):
        xp.grad(function)(array(np.eye(2)))


@pytest.mark.parametrize(
    "function", [lambda x: float(x[0]), lambda x: x[0] or x, lambda x: x[x > 0], xp.unique_values]
)
def test_vmap_cannot_read_an_example(function):
    with pytest.raises(TypeError, match="vmap: cannot read"):
        xp.vmap(function)(array([X]))


@pytest.mark.parametrize(
    ("error", "message", "call"),
    [
        (TypeError, "grad: expected a function", lambda x: xp.grad(x)),
        (ValueError, r"scalar array, got shape \(3,\)", lambda x: xp.grad(xp.sin)(x)),
        (ValueError, "got float", lambda x: xp.grad(lambda x: 1.0)(x)),
        (ValueError, "value_and_grad takes", lambda x: xp.grad(lambda x: (x[0], x))(x)),
        (TypeError, "real float, got int64", lambda x: xp.grad(xp.argmax)(x)),
        (TypeError, "array of int64", lambda x: xp.grad(cubes)(array([1]))),
        (TypeError, "with respect to str", lambda x: xp.grad(cubes)("x")),
        (ValueError, "argnums=1", lambda x: xp.grad(cubes, 1)(x)),
        (ValueError, "different ones", lambda x: xp.grad(cubes, (0, -1))(x)),
        (ValueError, "name no argument", lambda x: xp.grad(cubes, ())),
        (ValueError, "'x', which was not passed", lambda x: xp.grad(cubes, argnames="x")(x)),
        (TypeError, "primals must be a list", lambda x: xp.vjp(xp.sin, x, [x])),
        (ValueError, "vjp: cotangents: expected 1", lambda x: xp.vjp(xp.sin, [x], [x, x])),
        (ValueError, r"shape \(3,\), got \(2,\)", lambda x: xp.jvp(xp.sin, [x], [x[1:]])),
        (ValueError, r"lengths \[3, 2\]", lambda x: xp.vmap(xp.add)(x, x[1:])),
        (ValueError, "maps over no array", lambda x: xp.vmap(xp.sin, None)(x)),
        (ValueError, "in_axes: expected 2", lambda x: xp.vmap(xp.add, (0, 0, 0))(x, x)),
        (ValueError, "in_axes: axis 1", lambda x: xp.vmap(xp.sin, 1)(x)),
        (ValueError, "out_axes is None", lambda x: xp.vmap(xp.sin, 0, None)(x)),
    ],
)
def test_bad_calls(error, message, call):
    with pytest.raises(error, match=message):
        call(array(X))
