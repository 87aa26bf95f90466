"""An assignment to a small part of a stored array goes straight to its memory, if that is safe."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base.config import Settings, override
from tests.support import assert_same, sample

SHAPE = 30, 9000


@pytest.fixture(autouse=True)
def as_by_default(backend):
    with xp.config(engine="auto"), override(small=Settings("auto").small):
        yield


def stored(values):
    xp.eval(x := xp.asarray(values) + xp.zeros_like(xp.asarray(values)))
    return x


def test_a_loop_of_writes_keeps_one_buffer():
    expected = sample(SHAPE, "f8")
    x = stored(expected)
    address = x._node.stored.block.address
    for each in (x, expected):
        for i in range(1, 6):
            each[i] = each[i - 1] * 2 + each[i]
    assert xp.is_evaluated(x) and x._node.stored.block.address == address
    assert_same(x, expected)


@pytest.mark.parametrize(
    "keep",
    ["x.copy()", "x * 2", "x[3].copy()", "x[3] + 1", "x[2:].copy()", "x.T.copy()", "x[3]", "x.T"],
)
def test_earlier_results_keep_their_values_and_views_see_the_write(keep):
    expected = sample(SHAPE, "f8")
    x = stored(expected)
    ours, theirs = [eval(keep, {"x": each}) for each in (x, expected)]
    for each in (x, expected):
        each[3] = each[4] * 2
    assert_same(ours, theirs)
    assert_same(x, expected)


def test_a_value_may_show_the_part_that_it_replaces():
    expected = sample(SHAPE, "f8")
    x = stored(expected)
    for each in (x, expected):
        each[3, 1:] = each[3, :-1].copy()
        each[4, ::-1] = each[4] * 2
    assert_same(x, expected)


def test_what_was_found_out_about_the_old_values_is_forgotten():
    index, row = stored(np.zeros(SHAPE, int)), stored(np.full((2, 20 * 9000), 9))[0, :9000]
    mask, table = stored(np.zeros(SHAPE, bool)), xp.arange(3)
    assert table[index].sum() == 0 and index[mask].size == 0
    index[1], mask[1] = row + 1, row > 0
    assert index[mask].tolist() == [10] * 9000
    with pytest.raises(IndexError, match="10 is out of bounds"):
        table[index].tolist()


def test_a_bad_index_in_the_value_leaves_the_array_as_it_was():
    x = stored(np.ones(SHAPE))
    with pytest.raises(IndexError, match="out of bounds"):
        x[0] = x[1][(x * 10**6).sum(0).astype(int)]
    assert_same(x, np.ones(SHAPE))
