"""Reference counts mean what we take them to mean, on this version of Python."""

from types import SimpleNamespace

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base.devices import CPU
from mlx_array_api._ir import ownership
from mlx_array_api._ir.node import HOST_DATA, leaf

REPEATS = range(200)  # the interpreter specialises code that is hot
reuses = pytest.mark.skipif(
    not ownership.COUNTS_ARE_EXACT, reason="nothing is reused without a GIL"
)


def test_other_references_are_counted():
    for _ in REPEATS:
        items = [object(), object()]
        local = items[1]
        assert [ownership.others(items, 0), ownership.others(items, 1)] == [0, 1]
        assert ownership.others_of_each(items) == [0, 1]
        del local


@reuses
@pytest.mark.parametrize("make", [np.ones, lambda n: np.ones((n, n)).T])
def test_a_local_variable_is_an_owner(make):
    def verdicts():
        alone = ownership.holds_alone(holder, "_node")
        return alone, ownership.owns_buffer(holder._node), ownership.may_overwrite(holder)

    for _ in REPEATS:
        holder = SimpleNamespace(_node=leaf(make(3), xp.float64, CPU, HOST_DATA))
        assert verdicts() == (True, True, True)
        other = holder._node
        assert verdicts() == (False, True, False)
        other = holder._node.host
        assert verdicts() == (True, False, False)
        other = other[1:]
        assert verdicts() == (True, False, False)
        del other


@reuses
@pytest.mark.parametrize("key", [3, slice(3, 9), [1, 5]], ids=str)
def test_a_write_reuses_the_buffer_that_nothing_else_sees(key):
    def address(x):
        return np.asarray(x).ctypes.data

    with xp.config(device="cpu", engine="auto"):
        x = xp.zeros(100_000)
        before = address(x)
        for i in REPEATS:
            x[key] = i
            assert address(x) == before
