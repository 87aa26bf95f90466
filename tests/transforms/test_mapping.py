"""Random draws under `vmap`, and mapping example by example."""

import numpy as np
import pytest
from scipy import stats

import mlx_array_api as xp
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng, x: x + rng.normal(),
        lambda rng, x: rng.normal(x, size=3),
        lambda rng, x: rng.uniform(x, 1.0),
        lambda rng, x: rng.random(2),
        lambda rng, x: rng.integers(2**60),
        lambda rng, x: rng.permutation(20),
    ],
)
@pytest.mark.parametrize("sequential", [False, True])
def test_every_example_has_its_own_draws(draw, sequential):
    rng = xp.random.default_rng(0)
    inner = xp.vmap(lambda x: draw(rng, x))
    found = np.array(xp.vmap(inner, sequential=sequential)(xp.zeros((3, 4))))
    assert found.shape[:2] == (3, 4)
    assert len(np.unique(found.reshape(12, -1), axis=0)) == 12


def test_draws_under_vmap_keep_their_distribution():
    rng = xp.random.default_rng(0)
    draws = np.array(xp.vmap(lambda x: x + rng.normal())(xp.zeros(2000)))
    assert stats.kstest(draws, "norm").pvalue > 0.01


def test_a_generator_seeded_inside_repeats_as_in_a_loop():
    def f(x):
        return x + xp.random.default_rng(1).normal(size=2)

    x = xp.zeros(3)
    assert_same(xp.vmap(f)(x), np.stack([f(item) for item in x]))


def test_the_error_names_a_way_that_works():
    def checked(x):  # SciPy looks for NaN like this from 1.18 on
        assert not xp.any(xp.isnan(x))
        return stats.skew(x)

    x = sample((4, 9), "float64")
    with pytest.raises(TypeError, match=r"vmap\(\.\.\., sequential=True\)"):
        xp.vmap(checked)(array(x))
    skew = xp.vmap(checked, sequential=True)
    assert_same(skew(array(x)), stats.skew(x, axis=1), ulps=64, scale=1)
    expected = xp.grad(lambda x: xp.sum(stats.skew(x, axis=1)))(array(x))
    assert_same(xp.grad(lambda x: xp.sum(skew(x)))(array(x)), expected, ulps=64, scale=1)


def test_axes_trees_and_numbers_in_turn():
    def f(column, shared):
        return {"kept": column * shared, "count": len(column[column > 1]), "shared": 2 * shared}

    x = np.arange(6.0).reshape(2, 3)
    mapped = xp.vmap(f, (1, None), {"kept": 1, "count": 0, "shared": None}, sequential=True)
    found = mapped(array(x), array(2.0))
    assert_same(found["kept"], 2 * x)
    assert found["count"].tolist() == [1, 1, 2]
    assert_same(found["shared"], 4.0)


@pytest.mark.parametrize(
    ("message", "function", "out_axes", "x"),
    [
        (r"example 1 gave results of the shapes \[\(0,\)\]", lambda x: x[x > 0], 0, [[1], [0]]),
        ("example 1 gave another kind of result", lambda x: {int(x): x}, 0, [1, 2]),
        ("needs an example", xp.sin, 0, []),
        ("out_axes is None", xp.sin, None, [1.0, 2.0]),
    ],
)
def test_bad_calls_in_turn(message, function, out_axes, x):
    with pytest.raises(ValueError, match=message):
        xp.vmap(function, 0, out_axes, sequential=True)(array(x))
