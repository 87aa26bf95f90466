"""Answers that NumPy cannot supply: the standard differs from it, or it loses digits."""

import math

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same


@pytest.mark.parametrize(
    ("x", "low", "high"),
    [
        (np.int8([-99, 5, 99]), np.int64(-1000), np.int64(10)),
        (np.int8([-99, 5, 99]), np.int64(300), None),
        (np.int8([-99, 5, 99]), -(2**70), 2**70),
        (np.uint8([0, 5, 255]), np.int8(-1), np.int8(7)),
        (np.int64([-1, 2**62 + 1]), None, np.uint64(2**64 - 1)),
        (np.float32([-1, 0.25, 3]), np.float64(0.1), np.int64(1)),
    ],
)
def test_clip_promotes_with_its_bounds_and_never_wraps(engine, x, low, high):
    assert_same(xp.clip(array(x), low, high), np.clip(x, low, high))


@pytest.mark.parametrize(
    ("value", "left", "right"),
    [(2**63 - 2, 0, 1), (2**63 - 1, 1, 2), (2**63, 2, 2), (-1, 0, 0), (2**70, 3, 3)],
)
def test_python_integers_are_searched_for_exactly(engine, value, left, right):
    table = array([2**63 - 2, 2**63 - 1, 2**63 + 1], "uint64")
    assert_same(xp.searchsorted(table, value), np.int64(left))
    assert_same(xp.searchsorted(table, value, side="right"), np.int64(right))
    assert_same(xp.isin(value, table), right > left)
    assert_same(xp.isin(value, table, invert=True), right == left)


def test_isin_tells_signed_from_unsigned(engine):
    signed, unsigned = array([-1, 2**62, 2**62 + 1]), array([2**64 - 1, 2**62 + 1], "uint64")
    assert xp.isin(signed, unsigned).tolist() == [False, False, True]
    assert xp.isin(unsigned, signed).tolist() == [False, True]


def test_arange_reaches_the_ends_of_the_integers(engine):
    top = 2**64
    assert xp.arange(top - 3, top, dtype=xp.uint64).tolist() == [top - 3, top - 2, top - 1]
    assert xp.arange(-(2**63), 2**63, 2**63).tolist() == [-(2**63), 0]
    assert xp.arange(3, 4, math.inf, dtype=xp.int8).tolist() == [3]


def test_linspace_hits_both_ends_when_the_span_overflows(engine):
    assert xp.linspace(-1e308, 1e308, 2, dtype=xp.float64).tolist() == [-1e308, 1e308]


@pytest.mark.parametrize("function", [xp.var, xp.std])
@pytest.mark.parametrize("correction", [2, 3])
def test_no_degrees_of_freedom_give_nan(engine, function, correction):
    with pytest.warns(RuntimeWarning, match="Degrees of freedom"):
        assert math.isnan(function(array([1, 2], "float32"), correction=correction))


def test_variance_survives_a_large_mean(engine):
    assert_same(xp.var(array([1e9 + 1, 1e9 + 3])), 1.0)


def test_functions_work_at_the_greatest_rank(engine):
    shape = (2, *[1] * 62, 3)
    values = np.arange(6, dtype="float32").reshape(shape)
    x = array(values)
    assert_same(xp.repeat(x, 2, axis=-1), np.repeat(values, 2, -1))
    assert_same(xp.roll(x, 1, axis=0), np.roll(values, 1, 0))
    assert_same(xp.tile(x, (2,)), np.concat([values, values], -1))
    assert_same(xp.sum(x, axis=0), values.sum(0))
    assert_same(xp.argmax(x, axis=-1), values.argmax(-1))


@pytest.mark.parametrize("stop", [1e-322, 1e-322j, 1.5e308 + 1.5e308j])
def test_linspace_over_extreme_spans(engine, stop):
    assert_same(xp.linspace(0, stop, 50, device="cpu"), np.linspace(0, stop, 50))


@pytest.mark.parametrize("dtype", ["float16", "float32", "complex64"])
def test_arange_rounds_as_numpy_does(engine, dtype):
    for bounds in [
        (0.1, 100, 0.1),
        (7.3, -900, -0.013),
        (1000, 1001, 1e-3),
        (1e-9, 9, 0.7),
        (5000,),
    ]:
        expected = np.arange(*bounds, dtype=dtype)
        np.testing.assert_array_equal(xp.arange(*bounds, dtype=dtype), expected, strict=True)


@pytest.mark.parametrize("name", ["conj", "round"])
def test_booleans_become_numbers_as_in_numpy(engine, name):
    flags = np.array([True, False])
    found = np.asarray(getattr(xp, name)(xp.asarray(flags)))
    np.testing.assert_array_equal(found, getattr(np, name)(flags), strict=True)


def test_a_shape_of_two_negative_lengths_is_refused():
    with pytest.raises(ValueError, match="unravel_index: negative dimensions"):
        xp.unravel_index([0, 1], (-1, -3))


@pytest.mark.parametrize(
    ("dtype", "values"),
    [("int8", [-128, 0, 127]), ("uint8", [3, 4, 5]), ("int64", [2**63 - 1, 2**63 - 9])],
)
def test_many_labels_of_a_narrow_range(engine, dtype, values):
    data = np.resize(np.array(values, dtype), (101, 333))
    x = xp.asarray(data).T
    for name in ("unique_counts", "unique_inverse"):
        for ours, numpys in zip(getattr(xp, name)(x), getattr(np, name)(data.T), strict=True):
            np.testing.assert_array_equal(np.asarray(ours), numpys, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("power", [2, 3, 4, 0.5])
@pytest.mark.parametrize("kind", [float, array])
def test_common_powers_of_a_large_array(engine, kind, power, dtype):
    values = np.array([0.0, -0.0, 4, -4, 0.25, np.inf, -np.inf, np.nan], dtype)
    with np.errstate(all="ignore"):  # with one exponent for all, NumPy would take the root
        expected = np.power(values, np.full_like(values, power))
        slopes = power * np.power(values, np.full_like(values, power - 1))
    x, power = array(np.tile(values, LARGE // 4)), kind(np.array(power, dtype))
    found = np.asarray(x**power)[:8]
    np.testing.assert_array_equal(found, expected, strict=True)
    assert (np.signbit(found) == np.signbit(expected))[~np.isnan(expected)].all()
    gradient = np.asarray(xp.grad(lambda v: (v**power).sum())(x))
    np.testing.assert_allclose(gradient[:6], slopes[:6], rtol=1e-6)
