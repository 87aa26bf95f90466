"""A replayed function gives what the function itself would, from fewer nodes."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api.replay import replayed
from mlx_array_api._array.handle import load
from mlx_array_api._ir.node import pending_nodes
from mlx_array_api.scipy._blocks import fuses
from tests.support import array, sample

pytestmark = pytest.mark.usefixtures("lazily")

X, Y = sample((5, 6), "float32"), sample((6, 5), "float32").T


def mixed(x, y, factor):
    return xp.sort(x * factor + y)[::2] / factor - xp.arange(6, dtype=x.dtype)


def test_a_function_runs_once_for_each_form_and_its_work_stays_pending(engine):
    calls = []
    once = replayed(lambda *args: calls.append(1) or mixed(*args))
    x, y = array(X), array(Y)
    for args in [(x, y, 2), (y + 1, x, 2), (x, x, 2), (x, y, 0.0), (x, y, -0.0)]:
        found = once(*args)
        assert not xp.is_evaluated(found)
        np.testing.assert_array_equal(found, mixed(*args))
    assert len(calls) == 3


def test_what_is_fused_takes_one_node():
    values = sample((300, 300), "float32")
    if not fuses(x := array(values)):
        pytest.skip("this back end fuses no views")
    found = replayed(lambda x: (x[1:] + x[:-1]) * 2 - 1)(x)
    assert len(pending_nodes(load(found))) == 1
    np.testing.assert_array_equal(found, (values[1:] + values[:-1]) * 2 - 1)


def test_values_that_are_read_or_nested_are_not_remembered():
    reads = replayed(lambda x: x * float(x[0, 0]))
    nested = replayed(lambda x, factors: x * factors[0])
    for values in (X, Y):
        np.testing.assert_array_equal(reads(array(values)), values * values[0, 0])
        np.testing.assert_array_equal(nested(array(X), [array(values)[0, 0]]), X * values[0, 0])


def test_derivatives_reach_arguments_and_nested_numbers():
    nested = replayed(lambda x, factors: xp.sum(x * factors[0]))
    x, two = array(X), array(2, "float32")[()]
    np.testing.assert_array_equal(xp.grad(nested)(x, [2.0]), np.full_like(X, 2))
    np.testing.assert_allclose(xp.grad(lambda t: nested(x, [t]))(two), X.sum(), rtol=1e-5)
