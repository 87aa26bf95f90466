"""Functions with rules of their own. The rules here are wrong on purpose, to show who ran."""

import numpy as np
import pytest
from scipy import special

import mlx_array_api as xp
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")
X = np.array([0.5, -1.0, 2.0])
BATCH = np.array([X, 2 * X])


def product(*rules):
    f = xp.custom_function(lambda x, y: x * y)
    if "vjp" in rules:
        f.vjp(lambda primals, back, out: (10 * back * primals[1], 100 * back * primals[0]))
    if "jvp" in rules:
        f.jvp(lambda primals, tangents: 1000 * tangents[0] if tangents[1] is None else None)
    if "vmap" in rules:
        f.vmap(lambda inputs, axes: ((inputs[0] * inputs[1]).T + 7, 1))
    return f


@pytest.mark.parametrize("rules", [(), ("vjp",), ("jvp",), ("vmap",), ("vjp", "jvp", "vmap")])
def test_each_transform_takes_its_rule_or_looks_inside(rules):
    f, x, y, ones = product(*rules), array(X), array(3 * X), array(np.ones(3))
    assert_same(f(x, y), 3 * X * X)
    dx, dy = xp.grad(lambda x, y: xp.sum(f(x, y)), (0, 1))(x, y)
    assert_same(dx, 3 * X * (10 if "vjp" in rules else 1))
    assert_same(dy, X * (100 if "vjp" in rules else 1))
    _, (change,) = xp.jvp(lambda x: f(x, y), [x], [ones])
    assert_same(change, np.full(3, 1000.0) if "jvp" in rules else 3 * X)
    assert_same(xp.vmap(f, (0, None))(array(BATCH), x), BATCH * X + 7 * ("vmap" in rules))


@pytest.mark.parametrize("rules", [("vjp", "jvp"), ("vjp", "jvp", "vmap")])
def test_derivatives_survive_vmap(rules):
    f, batch, y = product(*rules), array(BATCH), array(X)
    batched = xp.vmap(f, (0, None))
    dx, dy = xp.grad(lambda x, y: xp.sum(batched(x, y)), (0, 1))(batch, y)
    assert_same(dx, [10 * X] * 2)
    assert_same(dy, 100 * BATCH.sum(0))
    assert_same(xp.jvp(lambda x: batched(x, y), [batch], [batch])[1][0], 1000 * BATCH)
    assert_same(xp.vmap(xp.grad(lambda x: xp.sum(f(y, x))))(batch), [100 * X] * 2)


def test_a_rule_makes_numpy_code_differentiable_to_any_order():
    @xp.custom_function
    def polygamma(x, *, order):
        return array(special.polygamma(order, np.asarray(x)))

    @polygamma.vjp
    def _(x, back, out, *, order):
        return back * polygamma(x, order=order + 1)

    second = xp.grad(xp.grad(lambda x: polygamma(x, order=0)))
    assert_same(second(array(1.5)), special.polygamma(2, 1.5))


def test_trees_and_arguments_that_are_not_arrays():
    @xp.custom_function
    def f(tree, factor, index):
        return {"picked": factor * tree["a"][index], "unused": tree["b"], "index": index}

    @f.vjp
    def _(primals, back, out):
        assert (primals[1], back["unused"].tolist()) == (2, 0)
        return {"b": None, "a": xp.full_like(primals[0]["a"], back["picked"])}, None, None

    gradient = xp.grad(lambda tree: 5 * f(tree, 2, array(1))["picked"])
    result = gradient({"a": array(X), "b": array(1.0)})
    assert_same(result["a"], np.full(3, 5.0))
    assert_same(result["b"], 0.0)


def test_a_rule_may_leave_out_what_is_not_an_array():
    f = xp.custom_function(lambda x, factor: x * factor).vjp(lambda primals, back, out: 9 * back)
    assert float(xp.grad(f)(array(1.0), 2)) == 9


def test_a_traced_capture_is_refused():
    def loss(x):
        return xp.custom_function(lambda y: y * x).vjp(lambda y, back, out: back * x)(x)

    with pytest.raises(TypeError, match="grad is tracing, but that is not among its positional"):
        xp.grad(loss)(array(1.0))


@pytest.mark.parametrize(
    ("rule", "result", "message"),
    [
        ("vjp", lambda x, *_: x[:1], r"its vjp: expected the shape \(3,\), got \(1,\)"),
        ("vjp", lambda x, *_: (x, x), "its vjp: expected a single item, got 2 items"),
        ("vmap", lambda x, axis: x, "its vmap: expected a pair"),
        ("vmap", lambda x, axis: (x[:1], 0), "is not the batch of 3"),
    ],
)
def test_a_bad_rule_is_named(rule, result, message):
    f = getattr(xp.custom_function(xp.sin), rule)(result)
    with pytest.raises(ValueError, match=f"^sin: .*{message}"):
        (xp.vmap(f) if rule == "vmap" else xp.grad(lambda x: xp.sum(f(x))))(array(X))
