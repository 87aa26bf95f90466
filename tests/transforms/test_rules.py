"""Every primitive's derivative against finite differences, and its batching against a loop."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._primitives import (
    elementwise,
    fft,
    indexing,
    matmul,
    movement,
    reduction,
    sorting,
)
from mlx_array_api._primitives.base import REGISTRY, Primitive
from mlx_array_api._primitives.elementwise import Elementwise
from mlx_array_api._transforms import rules
from tests.support import LARGE, array, assert_same, sample
from tests.transforms.cases import CASES, EVERY

pytestmark = pytest.mark.usefixtures("engine")
every_case = pytest.mark.parametrize(("name", "kind"), EVERY)
STEP = 1e-6
#: The primitives of linalg and special have tests of their own.
CORE = {
    op
    for module in (elementwise, fft, indexing, matmul, movement, reduction, sorting)
    for op in vars(module).values()
    if isinstance(op, Primitive)
}


def arrays(values, single=False):
    narrow = {"f": np.float32, "c": np.complex64}
    return [array(x, narrow[x.dtype.kind] if single else None) for x in map(np.asarray, values)]


def like(values, seed):
    return [sample(x.shape, x.dtype, seed + i) for i, x in enumerate(values)]


def difference(function, point, direction):
    def at(step):
        moved = [x + step * d for x, d in zip(point, direction, strict=True)]
        return np.array(function(*arrays(moved)))

    return (at(STEP) - at(-STEP)) / (2 * STEP)


def inner(a, b):
    return np.vdot(np.array(a), np.array(b)).real


def check_derivatives(function, point):
    """Both modes agree with differences along a random direction in each input."""
    out = function(*arrays(point))
    (weights,) = like([out], 10)
    (value,), backs = xp.vjp(function, arrays(point), [array(weights)])
    assert_same(value, out, ulps=16, scale=1)
    for i, step in enumerate(like(point, 20)):
        direction = [step if j == i else np.zeros_like(x) for j, x in enumerate(point)]
        expected = difference(function, point, direction)
        tangents = [array(step) if j == i else None for j in range(len(point))]
        _, (change,) = xp.jvp(function, arrays(point), tangents)
        assert (change.shape, change.dtype) == (out.shape, out.dtype)
        np.testing.assert_allclose(np.array(change), expected, rtol=1e-6, atol=1e-7)
        assert (backs[i].shape, backs[i].dtype) == (step.shape, step.dtype)
        assert inner(backs[i], step) == pytest.approx(inner(weights, change), rel=1e-10, abs=1e-12)


def loss_of(function):
    return lambda *args: xp.sum(xp.sin(function(*args) / 8 + 1).real)


def gradient_of(function):
    """The gradient along all arguments, as one vector."""
    gradient = xp.grad(lambda args: loss_of(function)(*args))
    return lambda *args: xp.concat([x.reshape(-1) for x in gradient(args)])


@every_case
def test_first_derivatives(name, kind):
    check_derivatives(CASES[name].function, CASES[name].point(kind, 0))


@pytest.mark.parametrize("name", CASES)
def test_second_derivatives(name):
    case = CASES[name]
    check_derivatives(gradient_of(case.function), case.point(case.kinds[0], 1))


@every_case
def test_single_precision_follows_double(name, kind):
    case = CASES[name]
    gradient, point = gradient_of(case.function), case.point(kind, 2)
    expected = np.array(gradient(*arrays(point)))
    single = arrays(point, single=True)
    assert_same(gradient(*single), expected.astype(single[0].dtype), ulps=256, scale=1)


def check_batching(function, batch, axes):
    args = arrays([x if axis == 0 else x[0] for x, axis in zip(batch, axes, strict=True)])
    rows = [
        function(*[x[i] if axis == 0 else x for x, axis in zip(args, axes, strict=True)])
        for i in range(len(batch[0]))
    ]
    assert_same(xp.vmap(function, axes)(*args), np.stack(rows), ulps=256, scale=1)


@every_case
def test_vmap_is_a_loop(name, kind):
    case = CASES[name]
    choices = [(0,)] if len(case.shapes) == 1 else [(0, 0), (0, None), (None, 0)]
    for axes in choices:
        check_batching(case.function, case.point(kind, 3, (3,)), axes)


@pytest.mark.parametrize("name", CASES)
def test_vmap_and_grad_commute(name):
    case = CASES[name]
    loss, batch = loss_of(case.function), arrays(case.point(case.kinds[0], 4, (2,)))
    expected = np.stack([xp.grad(loss)(*[x[i] for x in batch]) for i in range(2)])
    assert_same(xp.vmap(xp.grad(loss))(*batch), expected, ulps=256, scale=1)
    of_batch = xp.grad(lambda *args: xp.sum(xp.vmap(loss)(*args)))
    assert_same(of_batch(*batch), expected, ulps=256, scale=1)


def test_the_cases_reach_every_rule(monkeypatch):
    reached = set()

    def spy(key, rule):
        return (lambda *args: reached.add(key) or rule(*args)) if callable(rule) else rule

    watched = set()
    for table in ("DERIVATIVES", "ADJOINTS", "BATCH_RULES"):
        for op, rule in getattr(rules, table).items():
            if op in CORE:
                watched.add((table, op))
                monkeypatch.setitem(getattr(rules, table), op, spy((table, op), rule))
    for op, each in rules.PARTIALS.items():
        if op in CORE and any(map(callable, each)):
            watched.add(("PARTIALS", op))
            monkeypatch.setitem(rules.PARTIALS, op, tuple(spy(("PARTIALS", op), s) for s in each))
    for name, kind in EVERY:
        case = CASES[name]
        xp.vmap(gradient_of(case.function))(*arrays(case.point(kind, 0, (1,))))
    xp.grad(xp.grad(lambda x: xp.sin(xp.sin(x))))(array(1.0))  # only rules use "scale"
    missed = {op.name for _, op in watched - reached}
    # A transfer needs a second device; the others have no derivative, and are tested below.
    assert missed <= {"transfer", "all", "argmin"}


def test_every_primitive_has_its_rules():
    # These have no array as input, or one that has been read, or rules of another kind.
    never_traced = {"data", "failed", "pick", "iota", "random_bits", "nonzero", "lift"}
    never_traced |= {"components"}  # whose count is read at once
    never_traced |= {"variance", "cosine", "partition", "running_extreme"}  # composed if traced
    discrete = {"all", "any", "count_nonzero", "argmax", "argmin", "argsort", "searchsorted"}
    refused = {"check_range", "eig", "eigvals"}
    for name in REGISTRY.keys() - never_traced:
        op = REGISTRY[name]
        assert isinstance(op, Elementwise) or op in rules.BATCH_RULES, name
        if op not in {*rules.DERIVATIVES, *rules.PARTIALS} and name not in discrete | refused:
            assert isinstance(op, Elementwise), name
            assert op.results, name
            assert all(dtype is None or dtype.kind in "biu" for dtype in op.results), name


@pytest.mark.parametrize(
    "function",
    [
        lambda x: xp.all(x > -1, axis=0),
        lambda x: xp.argmin(x, axis=1),
        lambda x: xp.linalg.eig(x).eigenvectors,
        xp.linalg.eigvals,
        lambda x: x.view(xp.uint32) >> 3,
        lambda x: xp.isin(x, x[0]),
        lambda x: xp.searchsorted(array([-1.0, 0.0, 1.0]), x),
        lambda x: xp.astype(4 * x, xp.int32) @ xp.astype(x > 0, xp.int32),
    ],
)
def test_vmap_of_what_has_no_derivative(function):
    check_batching(function, [sample((4, 3, 3), "float64")], (0,))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_large_arrays(dtype):
    x, index = sample(LARGE, dtype), np.random.default_rng(0).integers(0, LARGE, LARGE)

    def loss(x):
        y = xp.where(x > 0, xp.sqrt(x), xp.tanh(x))
        y[::2] *= 3
        return xp.sum(y[array(index)]) + xp.max(x)

    wide = x.astype(np.float64)
    expected = np.where(x > 0, 0.5 / np.sqrt(np.abs(wide)), np.cosh(wide) ** -2)
    expected[::2] *= 3
    expected = expected * np.bincount(index, minlength=LARGE) + (x == x.max())
    assert_same(xp.grad(loss)(array(x)), expected.astype(dtype), ulps=16)
    both = xp.vmap(xp.grad(loss))(array([x, x]))
    assert_same(both, np.array([expected, expected], dtype), ulps=16)


INF = float("inf")


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (xp.prod, [2.0, 0.0, 3.0], [0, 6, 0]),
        (xp.prod, [0.0, 0.0, 3.0], [0, 0, 0]),
        (xp.cumulative_prod, [2.0, 0.0, 3.0], [1, 8, 0]),
        (lambda x: x[:1].at[[0, 0]].multiply(x[1:]), [2.0, 0.0, 3.0], [0, 6, 0]),
        (xp.max, [1.0, 3.0, 3.0], [0, 0.5, 0.5]),
        (lambda x: xp.maximum(x, 0.0), [-1.0, 0.0, 1.0], [0, 0.5, 1]),
        (xp.abs, [-1.0, 0.0, 1.0], [-1, 0, 1]),
        (xp.linalg.vector_norm, [0.0, 0.0], [0, 0]),
        (lambda x: xp.hypot(x[0], x[1]), [0.0, 0.0], [0, 0]),
        (xp.sqrt, [0.0, 4.0], [INF, 0.25]),
        (lambda x: x**0.0 + x**1.0 + x**3, [0.0, -1.0], [1, 4]),
        (lambda x: 0.0**x, [1.0, 2.0], [0, 0]),
        (lambda x: xp.where(x > 0, xp.log(x), x), [-1.0, 0.0, 2.0], [1, 1, 0.5]),
        (lambda x: xp.where(xp.isnan(x), 0.0, x * x), [np.nan, 2.0], [0, 4]),
        (lambda x: xp.logaddexp(x, 0.0), [-INF, -800.0, 0.0, 800.0, INF], [0, 0, 0.5, 1, 1]),
        (xp.tanh, [-30.0, 800.0], [4 * np.exp(-60), 0]),
        (xp.expm1, [-50.0], [np.exp(-50)]),
        (xp.asinh, [1e200], [1e-200]),
        (xp.linalg.det, [[1.0, 2.0], [2.0, 4.0]], [[4, -2], [-2, 1]]),
        (xp.linalg.det, [[0.0, 0.0], [0.0, 0.0]], [[0, 0], [0, 0]]),
        (lambda x: xp.linalg.slogdet(x).logabsdet, [[[0.0]], [[4.0]]], [[[np.nan]], [[0.25]]]),
        (lambda x: x[x > 0] ** 2, [-1.0, 2.0, 3.0], [0, 4, 6]),
        (lambda x: x[x > 9], [1.0], [0]),
        (xp.unique_values, [3.0, 1.0], [1, 1]),
        (lambda x: x * x.astype(xp.int32), [2.5], [2]),
    ],
)
def test_awkward_points(function, point, expected):
    gradient = xp.grad(lambda x: xp.sum(function(x)))(array(point))
    assert_same(gradient, np.array(expected, float), ulps=8)


@pytest.mark.parametrize(
    ("function", "point", "expected"),
    [
        (lambda x: xp.sin(x[0]) ** 2, [0.0], [[2]]),
        (lambda x: x[0] * x[1], [0.0, 0.0], [[0, 1], [1, 0]]),
        (xp.prod, [0.0, 0.0, 3.0], [[0, 3, 0], [3, 0, 0], [0, 0, 0]]),
        (lambda x: xp.ones_like(x).at[[0, 0]].multiply(x)[0], [0.0, 0.0], [[0, 1], [1, 0]]),
        (lambda x: xp.logaddexp(x[0], x[1]), [1.0, 1.0], [[0.25, -0.25], [-0.25, 0.25]]),
    ],
)
def test_hessians_where_factors_vanish(function, point, expected):
    x, gradient = array(point), xp.grad(function)
    hessian = xp.vmap(lambda row: xp.vjp(gradient, [x], [row])[1][0])(array(np.eye(len(point))))
    assert_same(hessian, np.array(expected, float), ulps=4)
