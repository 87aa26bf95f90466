"""A buffer is overwritten only when nothing else can see it."""

import copy
import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same


def evaluated(x):
    xp.eval(x)
    return x


#: Ways to hold on to the values of x. Each gives something that `np.array` can read.
WITNESSES = {
    "copy": copy.copy,
    "deep copy": copy.deepcopy,
    "pending result": lambda x: x + 0,
    "pending result of a view": lambda x: xp.flip(xp.flip(x) + 0),
    "evaluated copy of a view": lambda x: evaluated(xp.asarray(x[::1], copy=True)),
    "copy of a reshape": lambda x: evaluated(xp.asarray(x[None, :], copy=True))[0],
    "real part": lambda x: evaluated(xp.real(x + 0j)),
    "concat of one": lambda x: evaluated(xp.concat([x])),
    "sum over no axes": lambda x: evaluated(xp.sum(x, axis=())),
    "positive": lambda x: evaluated(+x),
    "functional update": lambda x: evaluated(x.at[:0].set(1)),
    "mlx array": xp.to_mlx,
    "pickle": lambda x: pickle.loads(
        pickle.dumps(x, 5, buffer_callback=(b := []).append), buffers=b
    ),
}


def set_one(x):
    x[3] = -1
    return x


def scatter(x):
    x[array([1, 3])] = -1
    return x


def increase(x):
    x += 1
    return x


@pytest.mark.parametrize("size", [5, LARGE])
@pytest.mark.parametrize("change", [set_one, scatter, increase, xp.negative])
@pytest.mark.parametrize("witness", WITNESSES)
def test_witnesses_keep_the_old_values(engine, witness, change, size):
    values = np.arange(1, size + 1, dtype="float32")
    x = evaluated(array(values) * 1)
    seen = WITNESSES[witness](x)
    x = change(x)
    assert not np.array_equal(np.array(x), values)
    np.testing.assert_array_equal(np.array(seen), values)


@pytest.mark.parametrize("size", [6, 400])
def test_a_dying_input_that_is_read_twice(engine, size):
    def forms(make):
        yield (lambda x: x + x.T)(make())
        yield (lambda x: x - x[0])(make())
        yield (lambda x: x * x[::-1] + x)(make())
        yield (lambda x: x - x.sum(axis=0))(make())
        yield from (lambda x: (x + 1, x * 2))(make())
        yield from (lambda x: ((y := x + 1) * x, y))(make())
        x = make()
        x[...] = x.T
        x[1:] = x[:-1]
        x[x[0] % size] = x[1]
        yield x

    values = np.arange(size * size).reshape(size, size)
    results = list(forms(lambda: evaluated(array(values) * 1)))
    for result, expected in zip(results, forms(values.copy), strict=True):
        assert_same(result, expected)
