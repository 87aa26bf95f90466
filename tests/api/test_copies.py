"""What `copy=` promises, and that no function hands back its input's memory by accident."""

import array as stdlib_array

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.everything import ROWS
from tests.api.harness import noting
from tests.support import LARGE, array, assert_same

SAME_VALUES = {
    "asarray": lambda x, copy: xp.asarray(x, copy=copy),
    "asarray with its dtype": lambda x, copy: xp.asarray(x, dtype=x.dtype, copy=copy),
    "astype": lambda x, copy: xp.astype(x, x.dtype, copy=bool(copy)),
    "reshape": lambda x, copy: xp.reshape(x, (1, -1), copy=copy),
    "from_dlpack": lambda x, copy: xp.from_dlpack(x, copy=copy),
}


@pytest.mark.parametrize("how", SAME_VALUES)
@pytest.mark.parametrize("copy", [True, False, None])
@pytest.mark.parametrize("size", [3, LARGE])
def test_our_arrays_are_shared_unless_a_copy_is_asked_for(engine, how, copy, size):
    x = array(np.zeros(size, "float32"))
    y = SAME_VALUES[how](x, copy)
    x[0] = 1
    y[..., 1] = 2
    assert x[:2].tolist() == ([1, 0] if copy else [1, 2])
    assert y.ravel()[:2].tolist() == ([0, 2] if copy else [1, 2])


@pytest.mark.parametrize("function", [xp.asarray, xp.from_dlpack])
@pytest.mark.parametrize("copy", [True, False, None])
@pytest.mark.parametrize("step", [1, -2])
@pytest.mark.parametrize("size", [6, 2 * LARGE])
def test_foreign_memory_is_shared_only_if_asked(engine, function, copy, step, size):
    source = np.zeros(size, "float32")[::step]
    x = function(source, copy=copy)
    source[0] = 1
    x[1] = 2
    assert source[:2].tolist() == ([1, 2] if copy is False else [1, 0])
    assert x[:2].tolist() == ([1, 2] if copy is False else [0, 2])


def test_the_buffer_protocol(engine):
    buffer = stdlib_array.array("h", [1, 2])
    shared, copied = xp.asarray(buffer, copy=False), xp.asarray(buffer)
    buffer[0] = 7
    assert_same(shared, np.int16([7, 2]))
    assert_same(copied, np.int16([1, 2]))


def test_a_conversion_copies(engine):
    x = array([1, 2], "int8")
    for y in (xp.astype(x, xp.int16, copy=False), xp.asarray(x, dtype=xp.int16)):
        y[0] = 9
        assert x.tolist() == [1, 2]


def test_reshape_refuses_a_copy_that_it_cannot_avoid():
    with pytest.raises(ValueError, match=r"^reshape: .*copy.*\(3, 2\)"):
        xp.reshape(xp.zeros((2, 3)).T, (6,), copy=False)


def _leaves(tree, kind):
    items = tree if isinstance(tree, list | tuple) else [tree]
    return [x for x in items if isinstance(x, kind)]


def test_a_write_to_a_result_reaches_an_argument_only_if_it_would_in_numpy():
    checked = 0
    for row in ROWS:
        for call, dtype, _ in row.cases(["int8", "float32"]):
            # NumPy's flip of a 0-d array is a scalar, and ours a view like any other.
            if row.name == "flip" and not call.args[0].shape:
                continue
            originals, args = [], []
            with noting(row.name, call, dtype), np.errstate(all="ignore"):
                expected = row.numpys(call, dtype, lambda x, to=originals: _kept(to, x.copy()))
                actual = row.ours(call, dtype, lambda x, to=args: _kept(to, array(x)))
                results = _leaves(expected, np.ndarray | np.generic), _leaves(actual, xp.Array)
                for theirs, ours in zip(*results, strict=True):
                    if theirs.size and not any(np.may_share_memory(theirs, x) for x in originals):
                        ours[...] = True
                for arg, original in zip(args, originals, strict=True):
                    assert np.array(arg).tobytes() == original.tobytes()
                    checked += 1
    assert checked > 1000


def _kept(keeper, x):
    keeper.append(x)
    return x
