"""Mid-sized arithmetic is one loop for each statement, with NumPy's very bits."""

import tracemalloc
from contextlib import contextmanager

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._array.expressions import is_expression
from mlx_array_api._backends.host import expressions
from mlx_array_api._base.config import override
from tests.backends.host.test_compiled import COMPILERS, Noting, bits
from tests.properties.programs import data
from tests.properties.stencils import run_stencils
from tests.properties.thresholds import small_cpu
from tests.support import assert_same, sample

needs_compiler = pytest.mark.skipif(not COMPILERS, reason="needs a C++ compiler")


class Prompt(Noting):
    def request(self, source, deliver, wait):
        super().request(source, deliver, True)


@contextmanager
def mid_sized(toolchain=None):
    """Arrays of 17 to 512 doubles make expressions, whose fourth run is compiled."""
    cost = 0 if toolchain else 2**60
    with small_cpu(toolchain, planned_cost=0, compiled_cost=cost), override(small=64):
        yield


@pytest.fixture(autouse=True)
def on_the_host():
    with xp.config(device="cpu", engine="auto"), np.errstate(all="ignore"):
        yield


def statements(m, dtype):
    a, b = [m.array(data(420, dtype, seed).reshape(20, 21)) for seed in (1, 2)]
    row, small = m.array(data(21, "int8", 3)), m.array(data(420, "uint8", 4).reshape(21, 20))
    kept = abs(a - 3) * row + m.maximum(b, small.T)
    a[1:-1, ::2] = a[2:, ::2] * b[:-2, ::-2] - 1
    b[:, 1:] -= -(a[:, 1:] + a[:, :-1]) * a[0, 0]
    b[1:] += b[:-1] * 2 + 1
    total = a[:4, None, :6] * b[:9, :6] + 1
    return [np.array(x) for x in (kept, a, b, total, (a.T / 3 < b.T) & (a.T != 1), 2 - a.T * b.T)]


@needs_compiler
@pytest.mark.parametrize("dtype", ["float32", "int64"])
def test_numpys_kernels_and_compiled_loops_give_numpys_bits(dtype, monkeypatch):
    expected = statements(np, dtype)
    with mid_sized(Prompt(COMPILERS[-1:] if dtype == "int64" else COMPILERS[:1])):
        for turn in range(5):
            if turn == 4:
                monkeypatch.setattr(expressions, "by_numpy", None)
            for actual, wanted in zip(statements(xp, dtype), expected, strict=True):
                assert actual.dtype == wanted.dtype and bits(actual) == bits(wanted)


@pytest.mark.parametrize("first", [0, 30])
def test_random_programs_with_views_and_overlapping_writes(first):
    with mid_sized():
        for seed in range(first, first + 30):
            for actual, wanted in zip(run_stencils(xp, seed), run_stencils(np, seed), strict=True):
                np.testing.assert_allclose(actual, wanted, rtol=1e-12, atol=1e-12, strict=True)


@needs_compiler
def test_a_plan_serves_other_offsets_and_scalars_but_no_other_strides_or_aliasing():
    def program(m):
        a, b = m.arange(400.0), m.arange(400.0) ** 2
        for k in range(24):
            source, step = (a, b)[k % 8 < 6], (1, 1, 1, 2)[k % 4]
            a[k : k + 100] = source[k + 1 :: step][:100] * (k - 0.5) + b[:100]
        return np.array(a)

    with mid_sized(toolchain := Prompt(COMPILERS[:1])):
        assert bits(program(xp)) == bits(program(np))
    assert toolchain.sources and not toolchain.failures


@needs_compiler
@pytest.mark.parametrize(
    ("shape", "axes"),
    [((8, 5, 5, 3, 8), (1, 2, 3)), ((30, 200, 3), 1), ((7, 40, 70), (0, 1)), ((500, 2, 9), 1)],
)
def test_a_sum_of_rows_has_the_bits_of_the_stored_array(shape, axes, monkeypatch):
    x, y = [xp.asarray(sample(each, "float32")) for each in (shape, shape[1:])]
    costs = {"planned_cost": 0, "compiled_cost": 0, "min_tiled_reduction": 2**18}
    with small_cpu(Prompt(COMPILERS[:1]), **costs), override(small=2**13):
        stored = x * y + 1
        xp.eval(stored)
        expected = np.array(stored.sum(axes))
        np.testing.assert_allclose(expected, np.array(stored, float).sum(axes), 1e-5, 1e-4)
        for turn in range(4):
            if turn == 3:
                monkeypatch.setattr(expressions, "by_numpy", None)
            assert_same((x * y + 1).sum(axes), expected)


def test_an_expression_can_be_resized():
    x = xp.asarray(np.ones(20_000)) * 2
    x.resize(3)
    assert x.tolist() == [2] * 3


def test_an_expression_sees_its_operands_as_they_were_and_has_none_copied():
    x = xp.asarray(np.ones((40, 20_000)))
    x[0, 0] = 1
    with xp.profile() as profile:
        buffer, results = x._node.host.ctypes.data, []
        for k in range(3):
            results.append(x[k] * 2 + 1)
            assert not xp.is_evaluated(results[-1])
            x[k, :5] = 7
        results.append(x[3] * 3)
        xp.add.at(x, (3, 0), 1)
        xp.eval(x)
    assert x._node.host.ctypes.data == buffer and not profile.bytes_copied
    y = x[5] + 2
    np.asarray(x)[5] = 9
    assert [set(z.tolist()) for z in (*results, y)] == [{3}] * 5


def test_an_integer_that_does_not_fit_raises_at_the_call():
    x = xp.asarray(np.ones(100_000, "int8"))
    with pytest.raises(OverflowError, match="add: Python integer 300"):
        x * 2 + 300
    assert (x * 2 < 300).all()


def test_unread_expressions_do_not_hoard_their_operands():
    tracemalloc.start()
    try:
        kept = [xp.asarray(np.full((50, 10_000), float(k)))[0] * 2 for k in range(60)]
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 24 * 2**20 and [x[0] for x in kept] == [*range(0, 120, 2)]


def test_the_largest_whole_arrays_are_fused_across_statements_but_slices_are_not():
    data = sample((400, 400), "float64")
    x = xp.asarray(data)
    named = x * x
    whole, part = -named + named / 3, x[1:] - 2 * x[:-1]
    assert xp.explain(whole).startswith("pending operations: 4, fused runs: 1")
    assert is_expression(part)
    assert_same(whole, -(data * data) + data * data / 3)
    assert_same(part, data[1:] - 2 * data[:-1])
