"""Routines with narrow dtypes, many operands, and several threads."""

import sys
import threading

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._numpy.routines import _common, assignment
from tests.support import array, assert_same, sample

NARROW = [
    np.float16([[10, 700, 250, 30], [2, 9, 4, 1]]),
    np.float16([[1e-4, 7e-4, 2e-4, 3e-4], [2, 9, 4, 1]]),
    np.float32([[2e7, 2e7 + 2, 2e7 + 2], [1, 5, 2]]),
    np.complex64([[2e7j, 2e7j + 2j, 2e7j + 2j], [1, 5, 2]]),
    np.float32(sample((2, 500), "float32") * 1e19),
]


@pytest.mark.parametrize("x", NARROW)
def test_covariances_of_narrow_dtypes(x, engine):
    weights = np.arange(x.shape[1]) + 1
    for options in ({}, {"fweights": weights}, {"aweights": weights * 1e-60}):
        expected = np.cov(x, **options)
        found = xp.cov(array(x), **{key: array(value) for key, value in options.items()})
        assert found.dtype == np.result_type(x, "float32")
        np.testing.assert_allclose(np.array(found), expected, rtol=1e-4)


@pytest.mark.parametrize(
    "x", [*NARROW, *[np.float32([[1, 5, 2], [3, 1, 1]]) * s for s in (1e30, 1e-30)]]
)
def test_correlations_of_narrow_dtypes(x, engine):
    assert_same(xp.corrcoef(array(x)), np.corrcoef(x).astype(x.dtype), ulps=4, scale=1)


@pytest.mark.parametrize("order", [1, 2])
@pytest.mark.parametrize(
    ("f", "spacing"),
    [
        ([2, 3, 7], np.array([0, 1e20, 3e20])),
        ([2, 3, 7], np.float32([0, 1e20, 3e20])),
        ([2, 3, 7], np.array([0, 1e-25, 3e-25])),
        ([2e7, 2e7 + 2, 2e7 + 8], np.array([0, 0.1, 0.4])),
        ([1e30, 3e30, 4e30], np.array(1e50)),
    ],
)
def test_gradients_of_singles(f, spacing, order, engine):
    f = np.float32(f)
    expected = np.gradient(f.astype(float), spacing.astype(float), edge_order=order)
    found = xp.gradient(array(f), array(spacing), edge_order=order)
    assert_same(found, np.float32(expected), ulps=16)


@pytest.mark.parametrize("join", [xp.vstack, xp.hstack, xp.dstack, xp.column_stack, xp.block])
def test_each_operand_is_compared_with_few_others(join, monkeypatch):
    counts, beside = [], _common.beside
    monkeypatch.setattr(_common, "beside", lambda *args: counts.append(len(args)) or beside(*args))
    pieces = list(sample((50, 2), "float64"))
    assert_same(join([pieces[0], *map(array, pieces[1:])]), getattr(np, join.__name__)(pieces))
    assert max(counts) == 2


@pytest.mark.parametrize("dtype", ["bool", "int64", "uint64", "float32"])
def test_long_rows_are_sorted_in_few_rounds(dtype, engine):
    x = np.tile(sample(300, dtype), (9, 1))
    x[[0, 2, 3, 5], [299, 150, 0, 150]] = x[0, 1:5]
    found = xp.unique(array(x), True, True, True, axis=0)
    for pair in zip(found, np.unique(x, True, True, True, axis=0), strict=True):
        assert_same(*pair)


@pytest.mark.parametrize("axis", [0, 1])
def test_many_keys(axis):
    keys = np.random.default_rng(0).choice([0, 1, np.nan], (40, 5, 6), p=[0.96, 0.02, 0.02])
    assert_same(xp.lexsort(array(keys), axis), np.lexsort(keys, axis))


def test_the_calls_for_long_rows_grow_slowly(lazily):
    def calls(length):
        made = []
        x = array(sample((3, length), "int8"))
        sys.setprofile(lambda *_: made.append(None))
        try:
            xp.unique(x, axis=0)
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(100) * 3 > calls(10_000)


@pytest.mark.parametrize(
    "write", [lambda x, mask, v: xp.copyto(x, v, where=mask), xp.putmask, xp.place]
)
def test_a_masked_write_loses_none_of_another_thread(write, monkeypatch):
    x, choose = array([0.0, 0.0]), assignment.select_where
    other = threading.Thread(target=x.__setitem__, args=(1, 2.0))

    def interrupted(*args):
        chosen = choose(*args)
        other.start()
        other.join(0.02)
        return chosen

    monkeypatch.setattr(assignment, "select_where", interrupted)
    write(x, array([True, False]), 1.0)
    other.join()
    assert x.tolist() == [1, 2]
