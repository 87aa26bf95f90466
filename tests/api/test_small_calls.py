"""Small calls that NumPy makes whole give what our own routines do, and share no memory."""

import operator
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api.small_calls import MEASURES
from tests.support import array, assert_same, default_device, sample

CALLS = """
    allclose(v, v + 1e-9) | append(v, v[0]) | array_equal(k, k) | average(a, 0, v[:3]) | bincount(k)
    bincount(k, v, 9) | clip(k, 1, 2.5) | column_stack([v, k]) | concat((a, a), axis=None)
    convolve(v, k[:3], 'same') | correlate(v, v[:2]) | cross(a, a[0]) | cumprod(k) | cumsum(m)
    delete(v, [0, 2]) | linalg.det(a) | diff(m) | diff(a, 2, 0) | einsum('ij,j', a, v[:3])
    gradient(a, 0.5) | histogram(v, 3) | hstack([v, m]) | insert(k, 1, 7)
    interp(v[0], k.cumsum(), v)
    linalg.inv(a) | isclose(v[0], v) | kron(k, m) | median(k) | linalg.norm(a, axis=1) | outer(k, v)
    pad(a, 2, 'reflect') | percentile(v, [10, 50]) | polyval(k, v) | quantile(a, 0.3, 0)
    linalg.solve(a, v[:3]) | stack([k, m], 1) | std(k, ddof=1) | trace(a)
    tril(a) | triu(a, 1) | unique(k, True, True, True) | var(a, 0, keepdims=True) | vstack((v, v))
    argwhere(a > 0) | flatnonzero(m) | nonzero(a) | where(m) | where(m, v, 1) | where(m[0], v[0], 0)
    choose(m, [v, k]) | digitize(v, [0, 1]) | isin(k, [1, 2]) | intersect1d(k, v) | setdiff1d(k, m)
    union1d(k, m) | unravel_index(k[1], (2, 2)) | linalg.cholesky(a @ a.T, upper=True)
"""
CALLS = [call.strip() for line in CALLS.strip().splitlines() for call in line.split("|")]


def operands():
    k = array([1, 3, 1, 2, 4, 1])
    return {"a": array(sample((3, 3), "f8")), "v": array(sample(6, "f8")), "k": k, "m": k > 1}


def test_every_routine_has_a_call():
    assert {call.partition("(")[0].rpartition(".")[2] for call in CALLS} == MEASURES.keys()


@pytest.mark.parametrize("call", CALLS)
def test_the_result_is_that_of_our_routine(call):
    names = operands() | {"xp": xp}
    with xp.config(engine="mlx"):
        expected = eval(f"xp.{call}", names)
    with xp.config(engine="auto"), xp.profile() as profile:
        actual = eval(f"xp.{call}", names)
    assert profile.operations["host"] <= 2 and type(actual) is type(expected)
    pairs = zip(actual, expected, strict=True) if type(actual) is tuple else [(actual, expected)]
    for ours, theirs in pairs:
        if type(ours) is bool:
            assert ours is theirs
        else:
            assert_same(ours, np.array(theirs), ulps=64, scale=1)
            assert (ours.device, xp.isscalar(ours)) == (default_device(), xp.isscalar(theirs))


def test_numpy_writes_to_no_value_that_a_copy_shares(engine):
    x = array([3.0, 1.0, 2.0])
    before = x.copy()
    assert xp.median(x, overwrite_input=True) == 2
    assert xp.cumsum(before, None, None, x) is x
    assert (before.tolist(), x.tolist()) == ([3, 1, 2], [3, 4, 6])


def test_special_values_and_other_dtypes_stay_ours(engine):
    with warnings.catch_warnings(action="ignore"):
        assert xp.isnan(xp.var(array([1.0, 2.0]), ddof=2))
    single = array([0, 1], "float32")
    assert xp.interp(single, single, single).dtype == xp.float32
    with pytest.raises(ValueError, match="concat: "):
        xp.concat([array([1.0]), array([[1.0]])])


@pytest.mark.parametrize("name", ["outer", "kron", "pad", "isclose"])
def test_a_large_result_of_small_operands_waits(engine, name):
    v = array(np.ones(1000))
    arguments = {"pad": (v[:, None], 400), "isclose": (v[:, None], v)}.get(name, (v, v))
    assert not xp.is_evaluated(operator.attrgetter(name)(xp)(*arguments))
