"""Sums are accurate along any axes in any layout, and halves are sorted."""

import itertools

import numpy as np
import pytest

import mlx_array_api as xp
from tests.hosting import on_host
from tests.support import array, assert_same, sample

LAYOUTS = {
    "rows": lambda a: array(a),
    "columns": lambda a: array(a.T.copy()).T,
    "strided": lambda a: array(np.repeat(a, 2, 0))[::2],
    "broadcast": lambda a: xp.broadcast_to(array(a[:1]), a.shape),
    "pending": lambda a: array(a) * 1,
}
SHAPES = [(2000, 2), (2, 1500), (20_000, 3), (900, 300), (60_000, 3, 2), (3, 4000, 5), (50, 50, 50)]
SHAPES += [(500, 40), (9, 21, 24, 4)]


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_sums_are_accurate_along_any_axes(engine, layout, dtype):
    for shape in SHAPES:
        values = np.full(shape, 0.1, dtype)  # the errors of equal terms do not cancel
        x = LAYOUTS[layout](values)
        for count in range(1, len(shape) + 1):
            for axes in itertools.combinations(range(len(shape)), count):
                terms = np.prod([shape[axis] for axis in axes])
                total = np.array(xp.sum(x * 1 if layout == "pending" else x, axis=axes))
                error = np.abs(total / (terms * values.flat[0].item()) - 1).max()
                assert error < 8 * np.finfo(dtype).eps, (shape, axes)


@pytest.mark.parametrize("shape", [(77, 131), (1031, 9, 7), (5, 70_001), (400_003, 2)])
@pytest.mark.parametrize("layout", ["rows", "columns", "strided"])
def test_sums_take_each_element_once(engine, layout, shape):
    values = sample(shape, "int8").astype("float64")
    for axes in [None, 0, -1, (0, -1), (1, 0)]:
        assert_same(xp.sum(LAYOUTS[layout](values), axis=axes), values.sum(axes))


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "shape", [(100_003,), (700_001,), (701, 1003), (3, 1, 250_007), (1100, 2, 1001)]
)
def test_a_sum_has_the_same_bits_fused_or_not(shape, dtype):
    with on_host():
        x = xp.asarray(sample(shape, dtype))
        for axis in (None, 0, -1):
            stored = x * 3
            xp.eval(stored)
            assert_same(xp.sum(x * 3, axis=axis), np.array(xp.sum(stored, axis=axis)))


@pytest.mark.parametrize("shape", [(2000,), (4, 500), (200_000,)])
def test_negative_halves_are_sorted(engine, shape):
    values = (-1.0 - np.arange(np.prod(shape)) % 3).reshape(shape)
    x, expected = array(values, "float16"), np.sort(values).astype("float16")
    for stable in (False, True):
        assert_same(xp.sort(x, stable=stable), expected)
        assert_same(xp.take_along_axis(x, xp.argsort(x, stable=stable), axis=-1), expected)
    assert xp.unique_values(x).tolist() == [-3, -2, -1]


@pytest.mark.parametrize(
    "shape", [(30, 2, 50, 2), (3, 255, 2, 4), (256, 5, 7), (70_000, 2, 3), (40, 9, 30, 31)]
)
@pytest.mark.parametrize("layout", ["rows", "columns", "strided", "pending"])
def test_extremes_and_counts_over_any_axes(layout, shape):
    values = sample(shape, "int8")
    x = LAYOUTS[layout](values)
    for count in range(1, len(shape)):
        for axes in itertools.combinations(range(len(shape)), count):
            for reduce in (
                lambda x, axes: x.max(axes),
                lambda x, axes: x.sum(axes, keepdims=True),
                lambda x, axes: (x > 0).all(axes),
                lambda x, axes: (x > 0).sum(axes),
                lambda x, axes: (x == x).sum(axes),
            ):
                assert_same(reduce(x * 1 if layout == "pending" else x, axes), reduce(values, axes))


@pytest.mark.parametrize("name", ["argmax", "argmin"])
@pytest.mark.parametrize("dtype", ["uint8", "int64", "float16", "float64"])
@pytest.mark.parametrize("shape", [(9000, 1), (9000, 3), (6, 9000), (400, 4, 700)])
def test_the_first_extreme_along_a_short_axis(name, dtype, shape):
    values = (np.random.default_rng(0).integers(3, size=shape) - 1).astype(dtype)
    axis = int(np.argmin(shape))
    for _ in range(2):
        assert_same(getattr(array(values), name)(axis), getattr(values, name)(axis))
        values.flat[[4, 5, -1]] = np.nan if values.dtype.kind == "f" else 7
