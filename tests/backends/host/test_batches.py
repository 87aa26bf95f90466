"""A batch of tiles in compiled code gives the bits that Python's calls of the same loops do."""

import time

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.host.tiles import Tiled
from mlx_array_api._base import parallel
from mlx_array_api._primitives.ufunc_loops import loop_of
from tests.backends.host.test_compiled import COMPILERS, in_both_ways
from tests.support import sample

pytestmark = pytest.mark.skipif(not COMPILERS, reason="needs a C++ compiler")

TARGET = {"tile_bytes": 2**15, "strip_bytes": 2**15, "threaded_cost": 0}
SHAPES = [
    ((50_001,), None),
    ((300, 33), 1),
    ((130, 129), 1),
    ((40, 1000), 1),
    ((3001, 7), 0),
    ((500, 64), 0),
    ((50, 9000), 0),
    ((9, 333, 5), 1),
    ((6, 20, 11, 40), (1, 2)),
]


@pytest.fixture(autouse=True)
def batched(monkeypatch):
    """Whether each kernel that ran did so in batches."""
    seen, run = [], Tiled.run
    monkeypatch.setattr(Tiled, "run", lambda x, *a: (run(x, *a), seen.append(bool(x.batches))))
    with xp.config(device="cpu", engine="auto"):
        yield seen


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "int64"])
@pytest.mark.parametrize(("shape", "axis"), SHAPES, ids=str)
def test_reductions(shape, axis, dtype, batched):
    data = sample(shape, dtype)

    def program(m):
        x = m.asarray(data)
        ordered = [] if dtype == "complex64" else [x.max(axis), x.min(axis)]
        return [x.sum(axis), *ordered]

    results = in_both_ways(lambda: program(xp), **TARGET)
    assert batched[-1] and not batched[0]
    wide = data.astype(np.result_type(dtype, "f8")) if data.dtype.kind != "i" else data
    scale = np.abs(wide).sum(axis).max() * np.finfo("f4" if data.dtype.char in "fF" else "f8").eps
    np.testing.assert_allclose(results[0], wide.sum(axis), 0, scale * (data.dtype.kind != "i"))
    for actual, expected in zip(results[1:], program(np)[1:], strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_zeros_nan_and_truth(axis):
    data = np.full((400, 70), -0.0, "float32")
    mixed = data.copy()
    mixed[::3, ::2], mixed[7, 9] = 0, np.nan

    def program(m):
        x, y = m.asarray(data), m.asarray(mixed)
        return [x.sum(axis), y.max(axis), y.min(axis), (y != 0).any(axis), (y == 0).all(axis)]

    results = in_both_ways(lambda: program(xp), **TARGET)
    assert not np.signbit(results[0]).any()
    for actual, expected in zip(results, program(np), strict=True):
        np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_numpys_functions_between_our_loops(dtype, batched):
    data = sample((210, 123), dtype)

    def program(m):
        x = m.asarray(data)
        y = m.exp(x + 1) * m.sin(x) + x * x
        return [y if dtype == "complex128" else m.atan2(y, 2.0) + m.hypot(x, y)]

    (actual,) = in_both_ways(lambda: program(xp), **TARGET)
    assert batched[-1]
    np.testing.assert_allclose(actual, program(np)[0], 1e-5, 1e-5, strict=True)


def test_a_loop_is_found_only_for_the_dtypes_that_it_has():
    single, whole = np.dtype("float32"), np.dtype("int32")
    assert loop_of(np.exp, (single, single)) is not None
    assert loop_of(np.exp, (whole, single)) is None


def test_each_tile_is_done_once_while_workers_come_and_go(batched):
    steps = 300

    def program():
        x = xp.zeros((200, 100), dtype="int32")
        for step in range(steps):
            x[1:] += 1  # in place, so that a tile done twice would show
            if step % 50 == 7:
                time.sleep(0.002)
            elif step % 50 == 20:  # this calls the workers back to Python
                parallel.each(abs, range(8))
        return [x]

    (actual,) = in_both_ways(program, **TARGET)
    assert any(batched)
    assert not actual[0].any()
    assert (actual[1:] == steps).all()
