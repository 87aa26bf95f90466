"""Generated kernels, and compositions that replace MLX's own. Without a GPU, CUDA is emulated."""

from contextlib import nullcontext

import numpy as np
import pytest
from hypothesis import given, settings

import mlx_array_api as xp
from mlx_array_api._backends import installation, registry
from mlx_array_api._backends.cuda.backend import connect
from mlx_array_api._backends.cuda.plain import PlainCuda
from mlx_array_api._base.config import override
from mlx_array_api._compiler.render import cuda as source
from mlx_array_api._compiler.render import expressions
from mlx_array_api._compiler.render.special import EXPRESSIONS as SPECIAL_FUNCTIONS
from mlx_array_api._compiler.targets import MLX_GPU
from tests.properties.programs import SMALL_SHAPES, programs
from tests.properties.test_programs import check
from tests.standins import standing_in
from tests.support import assert_same, sample

REAL = installation.HAS_GPU
SIZE = MLX_GPU.min_fused + 1001
SPECIAL = [0.0, -0.0, 1.0, -1.0, 0.5, 2.5, 1e-30, 3e38, np.inf, -np.inf, np.nan]


@pytest.fixture(autouse=True, scope="module")
def gpu():
    with nullcontext() if REAL else standing_in("cuda"), override(small=0):
        yield


@pytest.fixture
def cuda():
    if installation.HAS_METAL:
        pytest.skip("Metal has only mx.compile")


def on_gpu(data):
    return xp.asarray(data, device="gpu")


def operands(dtype):
    a, b = sample(SIZE, dtype), sample(SIZE, dtype, seed=1)
    if a.dtype.kind in "iu":
        special = [0, 1, 2, -1, -3, 7, 8, 31, 32, 63, 64, np.iinfo(dtype).min]
    elif a.dtype.kind == "c":
        parts = [0.0, 1.0, -2.5, np.inf, np.nan]
        special = [complex(x, y) for x in parts for y in parts]
    else:
        special = SPECIAL
    first, second = (grid.ravel().astype(dtype) for grid in np.meshgrid(special, special))
    a[: first.size], b[: first.size] = first, second
    return a, b


@pytest.mark.parametrize(
    "dtype",
    ["float32", "float64", "complex64", "complex128", "int8", "int64", "uint32", "uint64", "bool"],
)
def test_every_generated_expression_agrees_with_the_host(dtype):
    table = expressions.BY_KIND[np.dtype(dtype).kind]
    refused = {"sign", "subtract", "negative", "square"} if dtype == "bool" else set()
    refused |= set(SPECIAL_FUNCTIONS)  # which have tests of their own
    names = sorted(set(table) - refused - {"where", "complex", "scale", "clip"})

    def results(device):
        a, b = (xp.asarray(x, device=device) for x in operands(dtype))
        with xp.config(engine="auto"):
            power = b & 63 if b.dtype.kind in "iu" else b
            arguments = {name: (a, b)[: 1 + ("{1}" in table[name])] for name in names}
            arguments["pow"] = a, power
            if b.dtype.kind == "i":
                xp.eval(power)
            kept = [getattr(xp, name)(*arguments[name]) for name in names]
            # A root over many of them makes one kernel, for each takes a while to compile.
            for start in range(0, len(kept), 18):
                root = xp.astype(a, xp.bool)
                for result in kept[start : start + 18]:
                    root = root | xp.astype(result, xp.bool)
                with xp.profile() as seen:
                    xp.eval(root)
                assert seen.fused_runs == 1
        return kept

    for name, fused, host in zip(names, results("gpu"), results("cpu"), strict=True):
        try:
            assert_same(fused, np.asarray(host), ulps=4, scale=name == "logaddexp")
        except AssertionError as error:
            raise AssertionError(name) from error


def test_arithmetic_is_not_contracted_and_reads_any_strides():
    a, row = sample((601, 7, 130), "float32"), sample(65, "float32", seed=1)
    x, y = on_gpu(a), on_gpu(row)
    for pick in (
        lambda z: z[..., :65],
        lambda z: z[::-1, :, ::2],
        lambda z: z[..., 65:].swapaxes(0, 1),
    ):
        ulps = 2 * installation.HAS_METAL  # Metal's compiler may contract
        assert_same(pick(x) * y + pick(x) * 0.1, pick(a) * row + pick(a) * 0.1, ulps, scale=4)


def test_half_precision_is_computed_in_single():
    a = sample(SIZE, "float16")
    assert_same(on_gpu(a) * 3 + on_gpu(a), a * 3 + a)


def test_bfloat16_rounds_to_even():
    a = operands("float32")[0]
    a[-3:] = 1 + 2.0**-8, 1 + 3 * 2.0**-8, np.finfo("float32").max
    rounded = xp.astype(xp.astype(on_gpu(a), xp.bfloat16), xp.float32)
    with xp.config(device="cpu"):
        expected = xp.astype(xp.astype(xp.asarray(a), xp.bfloat16), xp.float32)
    assert_same(rounded, np.asarray(expected))
    assert_same(rounded[-3:], np.float32([1, 1 + 2.0**-6, np.inf]))


@pytest.mark.parametrize(
    ("dtype", "scalar"),
    [
        ("int8", -128),
        ("uint32", 2**32 - 1),
        ("int64", -(2**40) - 5),
        ("uint64", 2**64 - 3),
        ("bool", True),
        ("float16", 0.1),
        ("float32", -0.0),
        ("complex64", 0.1 - 3j),
    ],
)
def test_scalars_keep_every_bit(dtype, scalar):
    a, mask = sample(SIZE, dtype), sample(SIZE, "bool", seed=1)
    result = np.array(xp.where(~on_gpu(mask), on_gpu(a), scalar))
    assert result.tobytes() == np.where(~mask, a, scalar).tobytes()


@pytest.mark.parametrize("power", [3, 4, 2.5, -1])
def test_powers(power):
    a = operands("float32")[0]
    with np.errstate(all="ignore"):
        assert_same((-on_gpu(a)) ** power, (-a) ** power, ulps=4)


VIEWS = {
    "plain": lambda x: x,
    "transposed": lambda x: x.swapaxes(0, -1),
    "reversed": lambda x: x[::-1],
}


@pytest.mark.parametrize("view", VIEWS)
@pytest.mark.parametrize(
    "shape", [(SIZE,), (90_001, 3), (5, 53_001), (521, 509), (4001, 67), (31, 1, 130, 67)], ids=str
)
def test_reductions_over_every_axis(shape, view):
    data = sample(shape, "int32") >> 20  # with ties, and small enough for exact sums of floats
    for dtype, names in (("int32", ["sum", "min", "argmax"]), ("float32", ["max", "argmin"])):
        a, x = VIEWS[view](data.astype(dtype)), VIEWS[view](on_gpu(data.astype(dtype)))
        for name in names:
            pairs = [(0, 2), (0, 3)] if len(shape) > 2 and "arg" not in name else []
            for axis in [None, *range(len(shape)), *pairs]:
                assert_same(getattr(xp, name)(x + 1, axis=axis), getattr(np, name)(a + 1, axis))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "uint32", "int64", "uint64"])
def test_reductions_at_the_ends_of_a_dtype(dtype):
    low, high = (False, True) if dtype == "bool" else (np.iinfo(dtype).min, np.iinfo(dtype).max)
    a = sample((4, SIZE // 4), dtype)
    a[0], a[1] = low, high
    for name in ("sum", "prod", "max", "min", "argmax", "argmin", "any", "all", "count_nonzero"):
        assert_same(getattr(xp, name)(on_gpu(a), axis=1), getattr(np, name)(a, axis=1))


def test_reductions_of_special_values():
    a = sample((6, SIZE // 6), "float32")
    a[0], a[1], a[2], a[3] = -np.inf, np.inf, -0.0, -0.0
    a[3, 7], a[4, [30_000, 40_000]], a[5, -1] = 0.0, np.nan, -np.nan
    for name in ("sum", "max", "min", "argmax", "argmin"):
        assert_same(getattr(xp, name)(on_gpu(a), axis=1), getattr(np, name)(a, axis=1))
    assert not np.signbit(np.array(xp.sum(on_gpu(a), axis=1))[2])


@pytest.mark.parametrize(("shape", "axis"), [((3_000_000,), 0), ((1_000_000, 3), 0)])
def test_long_sums_lose_few_digits(shape, axis):
    a = np.full(shape, 0.1, "float32")
    assert_same(xp.sum(on_gpu(a), axis=axis), a.sum(axis, "float64").astype("float32"), ulps=4)


@pytest.fixture
def bursts(monkeypatch):
    """Makes a reduction of modest size a long one, and gives the bursts of those planned."""
    seen, grid = [], source._grid

    def noting(*arguments):
        seen.append((result := grid(*arguments)).burst)
        return result

    monkeypatch.setattr(source, "_BUSY_BLOCKS", 2)
    monkeypatch.setattr(source, "_grid", noting)
    return seen


@pytest.mark.parametrize("dtype", ["int8", "int64", "float32"])
@pytest.mark.parametrize(
    ("shape", "axis"), [((300_007,), 0), ((3, 140_009), 1), ((9001, 70), 0), ((257, 1031), None)]
)
def test_a_reduction_in_bursts_takes_every_element_once(cuda, bursts, shape, axis, dtype):
    a = (sample(shape, "int8") // 16).astype(dtype)
    a[(-1,) * a.ndim] = 100  # in what the bursts leave over
    x, a = on_gpu(a)[..., 1:], a[..., 1:]
    for name in ("sum", "argmax", "min"):
        bursts.clear()
        assert_same(getattr(xp, name)(x, axis=axis), getattr(np, name)(a, axis=axis))
        assert bursts[0] > 4


def test_a_sum_in_bursts_loses_few_digits(cuda, bursts):
    a = np.full(3_000_001, 0.1, "float32")
    assert_same(xp.sum(on_gpu(a)), a.sum(dtype="float64").astype("float32"), ulps=4)
    assert bursts[0] == 16


@pytest.mark.parametrize("view", VIEWS)
def test_a_run_and_its_reduction_are_one_pass(cuda, view):
    a = sample((9001, 30), "int32")
    x, a = VIEWS[view](on_gpu(a)), VIEWS[view](a)
    kept = x - x[:1]
    result = xp.max(kept * kept, axis=0)
    with xp.profile() as seen:
        xp.eval(result)
    assert seen.fused_runs == 1 and xp.is_evaluated(kept)
    expected = a - a[:1]
    assert_same(result, (expected * expected).max(0))
    # What was kept may lie transposed in memory. Every view of it must still be right.
    for pick in (*VIEWS.values(), lambda z: z.reshape(-1), lambda z: z.reshape(3, -1)[:, ::-1]):
        assert_same(pick(kept) * 2 + 1, pick(expected) * 2 + 1)


def test_a_write_does_not_reach_a_view_that_was_read_before():
    a = sample((600, 600), "int32")
    x = on_gpu(a) + 0
    row = xp.asarray(x[5], copy=True)
    xp.eval(x, row)
    x[5] = 0
    xp.eval(x)
    expected = a.copy()
    expected[5] = 0
    assert_same(x * 2 + row, expected * 2 + a[5])


@pytest.mark.parametrize("shape", [(SIZE,), (64, 4096), (3, 90_001), (2, 140_001, 1)], ids=str)
@pytest.mark.parametrize("dtype", ["float32", "int32", "uint64"])
def test_running_sums_of_long_rows(shape, dtype):
    a = sample(shape, "int8").astype(dtype) if dtype == "float32" else sample(shape, dtype)
    axis = int(np.argmax(shape))
    for pick in (lambda z: z, lambda z: z[::-1]):
        result = xp.cumulative_sum(pick(on_gpu(a)), axis=axis, dtype=getattr(xp, dtype))
        assert_same(result, np.cumsum(pick(a), axis, dtype))


@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_products_of_long_rows(dtype):
    a = sample((2, SIZE // 2), "int64") | 1
    if dtype == "float32":  # exact, and never far from 1
        a = np.sign(a).astype(dtype) * np.resize(np.float32([2, 0.5, 0.25, 4, 1]), a.shape[1])
    assert_same(xp.cumulative_prod(on_gpu(a), axis=1), np.cumprod(a, 1))
    assert_same(xp.prod(on_gpu(a), axis=1), np.prod(a, 1))


def test_complex_sums():
    a = sample((SIZE // 5, 5), "complex64")
    expected = (a * a.conj() + 1j).sum(0, "complex128").astype("complex64")
    assert_same(xp.sum(on_gpu(a) * xp.conj(on_gpu(a)) + 1j, axis=0), expected, ulps=4)


@pytest.mark.parametrize("size", [1000, SIZE])
def test_complex_quotients_stay_on_the_gpu_and_in_range(size):
    a, b = (x[:size] for x in operands("complex64"))
    a[-3:], b[-3:] = [3e38 + 3e38j, 1e-37 + 1e-37j, 1e20j], [3e38 - 3e38j, 1e-37j, 1e20 + 1e20j]
    with xp.config(engine="mlx"):
        result = on_gpu(a) / on_gpu(b)
    assert "mlx on gpu" in xp.explain(result)
    with np.errstate(all="ignore"):
        assert_same(result, (a.astype("complex128") / b).astype("complex64"), ulps=2)


@pytest.mark.parametrize("dtype", ["complex64", "int64"])
def test_a_slice_viewed_as_wider_items(dtype):
    a = sample(1001, "float32")
    odd = xp.asarray((on_gpu(a) * 2)[1:], copy=True)
    assert_same(-odd.view(getattr(xp, dtype)), -(a * 2)[1:].view(dtype))


@pytest.mark.parametrize("least", [-9, 0, 4])
def test_masks(least):
    a = sample((523, 511), "float32")
    x = on_gpu(a)
    assert_same(x[x > least], a[a > least])
    assert_same(x.T[least < x.T], a.T[least < a.T])


@settings(max_examples=20)
@given(programs(SMALL_SHAPES, 16))
def test_random_programs(program):
    with xp.config(device="gpu"):
        check(program, [("auto", "now")])


def test_without_a_compiler_the_answers_come_from_mlx(cuda):
    def no_driver():
        raise OSError("libnvrtc.so: cannot open shared object file")

    with pytest.warns(RuntimeWarning, match="not be fused.*libnvrtc"):
        plain = connect(no_driver)
    assert type(plain) is PlainCuda
    a = sample(SIZE, "int32")
    with registry.using(plain) if REAL else standing_in("plain-cuda"):
        x = on_gpu(a)
        assert_same(xp.max(xp.cumulative_sum(x[x > 0] * 2 + 1)), np.cumsum(a[a > 0] * 2 + 1).max())


@pytest.mark.parametrize("asked", [False, True])
def test_the_cpu_waits_for_work_that_is_under_way(asked, monkeypatch):
    monkeypatch.setattr(registry.backends["gpu"], "early_bytes", 0)
    a = sample((2048, 2048) if REAL else (64, 64), "int8").astype("float32")
    x, swap = on_gpu(a), on_gpu(np.eye(len(a), dtype="float32")[::-1])
    with xp.config(engine="mlx"):
        for _ in range(9):
            x = swap @ x
        if asked:
            xp.async_eval(x)
        other = swap @ swap
        double = xp.astype(x, xp.float64)
        xp.eval(other, double)
    assert_same(double, a[::-1].astype("float64"))


def test_a_transposed_copy_with_very_long_rows():
    a = sample((4_300_000, 2), "float32")
    assert_same(xp.reshape(on_gpu(a).T, (-1,)), a.T.reshape(-1))


def test_single_precision_products_are_not_tf32():
    a = sample((512, 512), "float32")
    expected = (a.astype("float64") @ a).astype("float32")
    assert_same(on_gpu(a) @ on_gpu(a), expected, ulps=16, scale=np.abs(expected).max())


@pytest.mark.parametrize("shape", [(2, 20_000, 9), (4099, 32), (4200, 33), (4097, 64), (4096, 65)])
def test_tall_qr(shape):
    data = sample(shape, "float32")
    q, r = xp.linalg.qr(on_gpu(data))
    expected = np.linalg.qr(data)
    assert_same(q, expected.Q, ulps=64, scale=0.1)
    assert_same(r, expected.R, ulps=64, scale=np.abs(expected.R).max())


@pytest.mark.parametrize("kind", ["zero", "identity", "repeated", "graded", "late", "few rows"])
def test_tall_qr_stays_orthonormal(kind):
    data = sample((4099, 6), "float32")
    if kind in ("zero", "identity"):
        data = np.eye(4099, 6, dtype="float32") * (kind == "identity")
    elif kind == "repeated":
        data[:, 3:] = data[:, :1]
    elif kind == "graded":
        data *= np.geomspace(1e-30, 1, len(data), dtype="float32")[:, None]
    else:
        data[: -600 if kind == "late" else -3] = 0
    q, r = (np.array(x, "float64") for x in xp.linalg.qr(on_gpu(data)))
    np.testing.assert_allclose(q.T @ q, np.eye(6), atol=4e-6)
    np.testing.assert_allclose(q @ r, data, atol=4e-6 * np.abs(r).max())
    assert (r == np.triu(r)).all()
    if kind == "identity":
        assert (r == np.eye(6)).all()
