"""Many small lookups by index arrays share one pass over their table on the way back."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._primitives.indexing import ACCUMULATE
from mlx_array_api._transforms import lookup_adjoints
from tests.support import array, assert_same, sample

SHAPE = (40, 30)
LOOKUPS = {
    "rows": lambda x, i: x[i],
    "columns": lambda x, i: x[:, i],
    "elements": lambda x, i: x[i[:, None], i],
    "flat": lambda x, i: x.take(i),
    "transposed": lambda x, i: x.T[i],
    "sliced": lambda x, i: x[1:, ::-1][i],
    "view of a view": lambda x, i: x.T.reshape(-1)[i],
    "mixed": lambda x, i: x[i].sum() + x[:, i].sum() + x[i, i].sum() + x[3].sum() + x.sum(),
}


def indices(count):
    return np.random.default_rng(0).integers(-4, 4, (count, 2))


def total(lookup, count):
    return lambda x: sum(k * lookup(x, i).sum() for k, i in enumerate(array(indices(count))))


@pytest.mark.parametrize("name", LOOKUPS)
def test_gradients(name, engine):
    loss, x, change = total(LOOKUPS[name], 7), array(sample(SHAPE, "f8")), sample(SHAPE, "f8", 1)
    expected = sum(k * LOOKUPS[name](change, i).sum() for k, i in enumerate(indices(7)))
    for function in (loss, xp.checkpoint(loss)):
        assert np.vdot(np.array(xp.grad(function)(x)), change) == pytest.approx(expected)


@pytest.mark.parametrize("name", ["rows", "columns", "elements", "flat", "transposed", "sliced"])
def test_the_table_is_passed_over_once(name, monkeypatch):
    recorded, record = [], lookup_adjoints.record
    monkeypatch.setattr(lookup_adjoints, "record", lambda *a: recorded.append(a[0]) or record(*a))
    xp.grad(total(LOOKUPS[name], 20))(array(sample(SHAPE, "f8")))
    assert recorded == [ACCUMULATE]


def test_under_other_transforms():
    def loss(x, rows):
        return sum((x[i] ** 2).sum() for i in rows)

    x, rows = array(np.arange(20.0)), indices(6).reshape(2, 3, 2) % 20
    counts = np.array([np.bincount(each.ravel(), minlength=20) for each in rows], float)
    assert_same(xp.vmap(xp.grad(loss), in_axes=(None, 0))(x, array(rows)), 2 * counts * range(20))
    assert_same(xp.hessian(loss)(x, array(rows[0])), np.diag(2 * counts[0]))
