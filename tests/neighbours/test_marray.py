"""marray's masked arrays, built on ours, beside the same built on NumPy's."""

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample

marray = pytest.importorskip("marray")
pytestmark = pytest.mark.usefixtures("engine")

OPERATIONS = {
    "arithmetic": lambda ns, m: ns.exp(m) + m[0, :],
    "sum": lambda ns, m: ns.sum(m, axis=0),
    "mean": lambda ns, m: ns.mean(m, axis=1),
    "var": lambda ns, m: ns.var(m, axis=1),
    "max": lambda ns, m: ns.max(m, axis=0),
    "argmin": lambda ns, m: ns.argmin(m, axis=1),
    "cumulative_sum": lambda ns, m: ns.cumulative_sum(m, axis=1),
    "sort": lambda ns, m: ns.sort(m),
    "matmul": lambda ns, m: m @ m.T,
}


@pytest.mark.parametrize("name", OPERATIONS)
def test_agrees_with_numpy(name):
    data, mask = sample((4, 6), "float64"), sample((4, 6), "bool", seed=1)
    mask[:, 0], mask[:, 1] = True, False
    ours, theirs = marray.masked_namespace(xp), marray.masked_namespace(np)
    result = OPERATIONS[name](ours, ours.asarray(array(data), mask=array(mask)))
    expected = OPERATIONS[name](theirs, theirs.asarray(data, mask=mask))
    assert_same(result.mask, expected.mask)
    assert_same(result.data[~result.mask], expected.data[~expected.mask], ulps=8, scale=1)
