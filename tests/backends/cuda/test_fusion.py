"""Whole graphs are divided into few kernels, which read the right elements."""

import random

import numpy as np
import pytest

import mlx_array_api as xp
from benchmarks import programs
from mlx_array_api._api import replay
from mlx_array_api._base import config
from mlx_array_api._base.config import override
from tests.support import assert_same, sample

pytestmark = pytest.mark.usefixtures("backend")


@pytest.fixture
def launches(backend, monkeypatch):
    """How many kernels read or write a whole array, for a function that evaluates some."""

    def count(result, size):
        seen, start = [], backend.context.start

        def noting(binary, arguments, *rest):
            leases = backend.context.memory._leases.values()
            shapes = [x().allocation.shape for x in leases if x() and x.address in arguments]
            seen.append(max(map(np.prod, shapes)) > size // 2)
            start(binary, arguments, *rest)

        with monkeypatch.context() as patch:
            patch.setattr(backend.context, "start", noting)
            xp.async_eval(result)
        return sum(seen)

    return count


def moments(xp, x):
    return xp.stack([xp.sum(x), xp.sum(x * x), xp.max(x), xp.min(x)])


@pytest.mark.parametrize(
    ("function", "is_gradient", "most"),
    [
        (programs.gelu_loss, True, 1),
        (programs.stencil_loss, True, 2),
        (lambda xp, x: programs.layer_norm(xp, x, x[0]), False, 1),
        (lambda xp, x: programs.layer_norm_loss(xp, x, xp.arange(301)), True, 5),
        (programs.jacobi, False, 31),
        (programs.conjugate_gradients, False, 4 * 25),
        (moments, False, 1),
        (lambda xp, x: xp.tanh(x * 2 + 1) @ x[0] + xp.sum(x, axis=1), False, 2),
        (lambda xp, x: programs.n_body(xp, xp.reshape(x, (-1,))[:900].reshape(300, 3)), False, 2),
    ],
)
def test_passes_over_memory(launches, function, is_gradient, most):
    data = sample((300, 301), "float64")

    def run(x):
        return function(xp, x)

    run = xp.grad(run) if is_gradient else run
    x = xp.asarray(data)
    result = run(x)
    assert launches(result, data.size) <= most
    with xp.config(device="cpu"):
        expected = np.array(run(xp.asarray(data)))
    assert_same(result, expected, ulps=1e4, scale=np.abs(expected).max())


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2)])
@pytest.mark.parametrize("first", [1e4, -3e7, 3e18])
def test_a_variance_of_singles_is_one_pass_and_keeps_its_digits(launches, axis, first):
    data = sample((70, 50, 30), "float32") + np.float32(1e4)
    data[0, 0, 0] = first
    result = xp.var(xp.asarray(data), axis=axis, correction=1, keepdims=axis == 1)
    assert launches(result, data.size) == 1
    expected = data.astype("float64").var(axis, ddof=1, keepdims=axis == 1)
    assert_same(result, expected.astype("float32"), ulps=1)


@pytest.mark.parametrize("dtype", ["float32", "complex64"])
def test_a_long_product_of_singles_keeps_its_digits(dtype):
    data = (1 + sample(150_000, dtype) / 1024).astype(dtype)
    expected = data.astype(np.promote_types(dtype, "float64")).prod().astype(dtype)
    assert_same(xp.prod(xp.asarray(data)), expected, ulps=2, scale=abs(expected))


def test_a_loop_over_batches_is_planned_once(backend):
    data = sample((60, 7), "float64")
    xp.eval(x := xp.asarray(data) + 0)
    for start in range(0, 60, 5):
        misses = len(backend.executables)
        assert_same(xp.max(x[start : start + 5] * 2, axis=0), data[start : start + 5].max(0) * 2)
        assert start == 0 or len(backend.executables) == misses


def test_numbers_that_the_host_holds_need_no_launch(backend, monkeypatch):
    x = xp.asarray(sample((600, 500), "float32"))
    total = xp.sum(x)
    value = float(total)
    monkeypatch.setattr(backend.context.driver, "launch", None)
    with override(engine="auto", small=2**15):
        assert float(xp.where(total > value, 0, -total / xp.asarray(2.0))) == -value / 2


@pytest.mark.parametrize("shape", [(301, 299), (17, 4001), (4001, 17), (3, 157, 161)], ids=str)
def test_operands_that_lie_across_each_other(shape):
    a, b = sample(shape, "int32"), sample((*shape[:-2], shape[-1], shape[-2]), "int32", seed=1)
    x, y = xp.asarray(a), xp.asarray(b)
    assert_same(x + y.mT, a + b.mT)
    assert_same(y.mT[..., ::-1], b.mT[..., ::-1])


def test_a_view_of_a_slice_keeps_its_start():
    data = sample((40, 50), "int64")
    tail = xp.asarray(data)[7:].copy()
    xp.eval(tail)
    assert_same(tail[3:].T.copy(), data[7:][3:].T)


def test_a_number_on_the_gpu_stays_there():
    total = xp.sum(xp.asarray(sample(100, "float32")))
    with xp.config(engine="auto"):
        assert "host (" not in xp.explain(total * 2)
        xp.async_eval(total)
        assert "mlx on gpu" in xp.explain(total * 2)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_whole_powers_are_exact_where_they_can_be(dtype):
    bases, powers = np.array([3, -7, 10, 0.5, -0.0], dtype), np.arange(8, dtype=dtype)[:, None]
    assert_same(
        xp.asarray(bases) ** xp.asarray(powers), (bases.astype("g") ** powers).astype(dtype)
    )
    bases, powers = sample(500, dtype), np.array([-64, -9, -1, 5, 33, 64], dtype)[:, None]
    with np.errstate(over="ignore"):
        expected = (bases.astype("g") ** powers).astype(dtype)
    assert_same(xp.asarray(bases) ** xp.asarray(powers), expected, ulps=1)


def test_a_repeated_program_is_planned_once(backend):
    x = xp.asarray(sample((40, 41), "float32"))
    xp.eval(x + 0)
    for scale in (1.5, 2.5, 3.5):
        misses = len(backend.executables)
        xp.eval(xp.sum(x[1:] * scale, axis=0))
    assert len(backend.executables) == misses


def test_runs_of_the_same_primitives_are_told_apart():
    """Their keys hold neither the members' shapes nor how many operands each has."""
    for shape in (3, 4), (4, 3), (4, 1):
        a, b = sample(shape, "int32"), sample(shape, "int32", seed=1)
        for program in (
            lambda m, x, y: m.concat([m.concat([x, y]), x, y]),
            lambda m, x, y: m.concat([m.concat([x, y, x]), y]) * 2,
            lambda m, x, y: m.concat([m.concat([x, y]), x, y]) * 2,
            lambda m, x, y: m.max(x - y, axis=0) - x,
            lambda m, x, y: m.max(x - y, axis=0) - y,
        ):
            assert_same(program(xp, xp.asarray(a), xp.asarray(b)), program(np, a, b))


def test_a_small_write_is_in_place_unless_the_old_value_is_needed(backend):
    data = sample((700, 400), "int32")
    x = xp.asarray(data)
    address = x._node.stored.block.address
    x[3, ::2] = data[3, ::2] = 5
    xp.eval(x)
    assert x._node.stored.block.address == address
    for keep in (xp.to_mlx, lambda z: z.copy(), lambda z: z + 0, lambda z: z.T.copy()[::2].copy()):
        kept, before = keep(x), np.array(keep(xp.asarray(data)))
        if keep is not xp.to_mlx:
            xp.eval(kept)
        x[1:3] += x[2:4]
        data[1:3] += data[2:4].copy()
        assert_same(x, data)
        np.testing.assert_array_equal(np.array(kept), before)


def some_slice(rng, length, boxed=False):
    start, stop = sorted(rng.sample(range(length + 1), 2))
    step = rng.choice([1, 1, 1, -1] if boxed else [1, 1, 2, -1, -3])
    return (
        slice(start, stop, step)
        if step > 0
        else slice(stop - 1, start - 1 if start else None, step)
    )


def some_step(rng, shape):
    """A function of a namespace and an array of this shape, that moves or mixes its elements."""
    ndim, size = len(shape), int(np.prod(shape))
    axis, order = rng.randrange(ndim), rng.sample(range(ndim), ndim)
    key = tuple(some_slice(rng, n, rng.random() < 0.8) for n in shape)
    rows = rng.choice([n for n in range(1, size + 1) if size % n == 0])
    index = np.array([rng.randrange(-shape[axis], shape[axis]) for _ in range(5)])
    shift, copies = rng.randrange(5), rng.choice([2, 3, 14])

    def write(m, x, value):
        x = m.asarray(x, copy=True)
        x[key] = value
        return x

    steps = [
        lambda m, x: x[key],
        lambda m, x: m.permute_dims(x, order),
        lambda m, x: m.reshape(x, (rows, -1)),
        lambda m, x: x * 3 + m.flip(x, axis=axis),
        lambda m, x: x - m.max(x, axis=axis, keepdims=True) + m.sum(x, axis=axis, keepdims=True),
        lambda m, x: x // 3 + m.arange(shape[-1]),
        lambda m, x: m.roll(x, shift, axis=axis) - x,
        lambda m, x: m.roll(m.tile(x, (40, *[1] * ndim)) * 3, 1 - shift, axis=0)[shift - 1],
        lambda m, x: m.take(x, m.asarray(index), axis=axis),
        lambda m, x: write(m, x, m.flip(x)[key] + 1),
        lambda m, x: write(m, x, m.min(x[key], axis=0)),
        lambda m, x: write(m, m.zeros_like(x), x[key]),
        lambda m, x: x + m.argmax(x, axis=axis, keepdims=True),
    ]
    if size < 500 and ndim < 4:
        steps += [
            lambda m, x: m.concat([x + k for k in range(copies)], axis=axis),
            lambda m, x: m.stack([x, 7 % x], axis=-1),
            lambda m, x: m.broadcast_to(x, (3, *shape)),
        ]
    return rng.choice(steps)


def check_random_graph(seed):
    rng = random.Random(seed)
    data = sample((4, 6, 5), "int8", seed).astype("int64")
    pairs, kept = [(xp.asarray(data), data)], []
    for _ in range(rng.randrange(3, 10)):
        x, a = pairs[-1] if rng.random() < 0.8 else rng.choice(pairs)
        step = some_step(rng, a.shape)
        with np.errstate(all="ignore"):
            x, a = step(xp, x).copy(), step(np, a)
        for y, b in pairs:
            if b.shape == a.shape and rng.random() < 0.3:
                x, a = x - y, a - b
        pairs.append((x, a))
        if rng.random() < 0.2:
            kept.append((x, a))
            if rng.random() < 0.3:
                xp.eval(x)
    del pairs, y
    for result, expected in [(x, a), *kept]:
        assert_same(result, expected)


@pytest.mark.parametrize("seed", range(30))
def test_random_graphs(seed):
    check_random_graph(seed)


def test_doubles_are_computed_with_fusion_off():
    data = sample((30, 20), "float64")
    with config.override(engine="mlx", fusion="off"):
        x = xp.asarray(data)
        x[3] = 1
        data[3] = 1
        assert_same(xp.max(x[::2] * 2 + xp.arange(20), axis=0), (data[::2] * 2 + range(20)).max(0))


def test_products_along_both_axes_of_one_matrix_get_a_kernel_each(launches):
    a, v = sample((600, 600), "float64"), sample((600,), "float64")
    x, y = xp.asarray(a), xp.asarray(v)
    products = [x @ y, y @ x]
    assert launches(products, a.size) == 2
    np.testing.assert_allclose(np.array(xp.stack(products)), [a @ v, v @ a], atol=1e-10)


def test_scalars_that_happen_to_be_equal_make_no_other_program(backend):
    x = xp.asarray(np.ones(999))
    backend.executables.clear()
    for a, b in [(2.0, 3.0), (3.0, 3.0)]:
        assert (x * a + b).tolist() == [a + b] * 999
    assert len(backend.executables) == 1


def test_a_run_may_have_a_complex_scalar_for_each_step():
    x = xp.asarray(np.zeros(9, complex))
    for _ in range(256):
        x = x + (1 + 2j)
    assert x.tolist() == [256 + 512j] * 9


def test_a_loop_over_masks_leaves_no_program_with_many_lengths(backend):
    x, means = xp.asarray(np.arange(40_000.0)), []
    backend.executables.clear()
    for k in range(6):
        means.append(x[x < 300 + k].sum())
    assert xp.stack(means).tolist() == [sum(range(300 + k)) for k in range(6)]
    sums = [[getattr(x, "name", "") for x in key].count("sum") for key in backend.executables]
    assert max(sums) == 1


def wrapped_around(xp, x):
    y = x * 2
    return xp.roll(y, 1, axis=0) + xp.roll(y, -1, axis=1) - y


@pytest.mark.parametrize(
    "function", [wrapped_around, lambda xp, x: xp.pad(x * 2, ((2, 1), (0, 0)), "reflect") + 1]
)
def test_the_margins_of_a_roll_or_a_padding_need_no_stored_array(launches, monkeypatch, function):
    monkeypatch.setattr(replay, "_QUICK_SIZE", 0)  # as for an array whose passes take long
    data = sample((300, 301), "float64")
    result = function(xp, xp.asarray(data))
    assert launches(result, data.size) == 1
    assert_same(result, function(np, data))


def test_a_replayed_array_can_be_rolled():
    draws, again = (xp.random.default_rng(1).standard_normal((70, 9)) for _ in range(2))
    assert_same(xp.roll(draws, 1, axis=0), np.roll(np.array(again), 1, axis=0))


def test_the_runs_of_a_long_loop_start_alike(backend):
    def loop(xp, x):
        for _ in range(40):
            x = x + sum(x * k % 7 for k in range(2, 15)) % 5
        return x

    data = np.arange(999)
    backend.executables.clear()
    assert_same(loop(xp, xp.asarray(data)), loop(np, data))
    assert len(backend.executables) == 2  # for all the whole runs, and for the rest


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normal_draws_are_those_of_the_cpu_each_time(dtype):
    here, there = xp.random.default_rng(5), xp.random.default_rng(5)
    for shape in [(33, 7), (33, 7), (40,)]:
        expected = np.array(there.normal(1, 2, shape, dtype=dtype, device="cpu"))
        assert_same(here.normal(1, 2, shape, dtype=dtype), expected, ulps=8, scale=8)


@pytest.mark.parametrize(
    ("dtype", "step", "name"),
    [
        ("float64", lambda xp, x: (x + 0.7) % 2, "xp::real::remainder("),
        ("float32", lambda xp, x: abs(x) ** 0.5 + 1, "xp::real::pow"),
        ("float16", lambda xp, x: xp.nextafter(x, -x), "xp::half::nextafter("),
        ("int8", lambda xp, x: x // -3 + 50, "xp::whole::floor_divide("),
        ("complex128", lambda xp, x: (x + 1) / (x + 3j), "xp::divide("),
    ],
)
def test_a_kernel_holds_a_long_function_once(backend, monkeypatch, dtype, step, name):
    sources, build = set(), backend.context.build
    monkeypatch.setattr(backend.context, "build", lambda text: sources.add(text) or build(text))
    backend.executables.clear()
    a = sample((700,), dtype)
    x = xp.asarray(a)
    for _ in range(12):
        x, a = step(xp, x), step(np, a)
    assert_same(x, a, ulps=16)
    assert sum([text.partition(" kernel(")[2].count(name) for text in sources]) == 1


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, device: rng.gamma(2.5, 1, 900, device=device),
        lambda rng, device: rng.beta(xp.linspace(0.5, 4, 30, device=device), 2, (25, 30)),
        lambda rng, device: rng.poisson(xp.linspace(20, 900, 700, device=device)),
    ],
    ids=["gamma", "beta", "poisson"],
)
def test_draws_by_rejection_are_those_of_the_cpu_and_the_same_each_time(draw):
    def twice(device):
        rng = xp.random.default_rng(5)
        return np.array([np.array(draw(rng, device)) for _ in range(2)])

    first = twice("gpu")
    np.testing.assert_allclose(first, twice("cpu"), rtol=1e-12)
    assert np.array_equal(first, twice("gpu"))


@pytest.mark.parametrize("dtype", ["bool", "float16", "int32", "complex128"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_many_parts_are_joined_by_one_kernel(launches, dtype, axis):
    blocks = [sample((4, *np.roll((k % 4, 3, 5), axis).tolist()), dtype) for k in range(40)]
    parts = [xp.asarray(block)[k % 3].copy() for k, block in enumerate(blocks)]
    xp.eval(*parts)
    joined = xp.concat(parts, axis)
    assert launches(joined, joined.size) == 1
    assert_same(joined, np.concat([block[k % 3] for k, block in enumerate(blocks)], axis))


@pytest.mark.parametrize("axis", [0, 1, 2])
@pytest.mark.parametrize("pick", [lambda x: x, lambda x: x.T, lambda x: x[1:], lambda x: x[:, ::2]])
def test_many_views_are_stacked(axis, pick):
    a = sample((30, 4, 6), "float64")
    x = xp.asarray(a)
    assert_same(xp.stack([*map(pick, x)][::-1], axis), np.stack([*map(pick, a)][::-1], axis))


@pytest.mark.parametrize(
    "call",
    [
        lambda xp, x, k: xp.pad(x, k, "edge"),
        lambda xp, x, k: xp.pad(x[::2], ((k, 0), (1, 2)), "reflect"),
        lambda xp, x, k: xp.pad(x[0], 2, constant_values=(k, -0.5)),
        lambda xp, x, k: xp.pad(x, 1, constant_values=x[k, 0]),
        lambda xp, x, k: xp.gradient(x, 0.5 * k, axis=1, edge_order=k),
        lambda xp, x, k: xp.gradient(x, np.arange(1.0, 301) ** k, axis=0),
        lambda xp, x, k: xp.cross(x[:, :3], x[:, k : k + 3]),
        lambda xp, x, k: xp.convolve(xp.tile(x.ravel(), 5), x[k, :7], "same"),
        lambda xp, x, k: xp.convolve(x.ravel(), x[:30, k]),
        lambda xp, x, k: xp.interp(x, xp.sort(x[:20, 0]), x[:20, k], k, right=x[0, 0]),
        lambda xp, x, k: xp.interp(x, x[:20, 0], x[:20, 1] * 1j + k, period=k),
        lambda xp, x, k: xp.histogram(x, 9, (-k, 1))[0],
        lambda xp, x, k: xp.histogram(x, [-1, 0, k], weights=x * x)[0],
        lambda xp, x, k: (xp.maximum, xp.logaddexp)[k - 1].accumulate(x),
        lambda xp, x, k: (xp.fmin, xp.hypot)[k - 1].reduce(x, 0),
    ],
)
def test_a_replayed_routine_follows_its_arguments(call):
    for seed, k in enumerate([1, 1, 2, 1]):
        a = np.random.default_rng(seed).normal(size=(300, 8))
        result = call(xp, x := xp.asarray(a), k)
        x[...] = 0
        np.testing.assert_allclose(np.array(result), call(np, a, k), rtol=1e-12, atol=1e-13)


def test_a_stored_index_is_checked_once(backend, monkeypatch):
    checks, check = [], backend._check_range
    monkeypatch.setattr(backend, "_check_range", lambda *args: checks.append(1) or check(*args))
    x, index = xp.arange(500.0), xp.asarray(np.arange(1000).reshape(2, 500)) * 1
    xp.eval(x, index)
    for _ in range(3):
        assert_same(x[index[0]], np.arange(500.0))
    assert len(checks) == 1
    with pytest.raises(IndexError, match="999"):
        x[index[1]]
    with pytest.raises(IndexError, match="499"):
        x[1:][index[0]]
    index[0, 7] = 500
    with pytest.raises(IndexError, match="500"):
        xp.eval(x[index[0]])
