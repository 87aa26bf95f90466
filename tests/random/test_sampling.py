"""Choosing and shuffling, new generators, and NumPy's older interface."""

import itertools
import pickle
from collections import Counter

import numpy as np
import pytest
from scipy import stats

import mlx_array_api as xp
from mlx_array_api.random import RandomState, default_rng
from tests.support import array, assert_same, default_device

pytestmark = pytest.mark.usefixtures("engine")


@pytest.fixture
def rng():
    return default_rng(0)


def many(draw, count=3000):
    return Counter(map(tuple, xp.vmap(lambda _: draw())(xp.zeros(count)).tolist()))


@pytest.mark.usefixtures("lazily")
def test_choice_with_replacement(rng):
    p = np.array([0, 0.1, 0.6, 0, 0.3, 0])
    draws = rng.choice(6, 9000, p=p)
    assert (draws.dtype, draws.device, xp.is_evaluated(draws)) == (
        xp.int64,
        default_device(),
        False,
    )
    counts = np.bincount(np.array(draws), minlength=6)
    assert not counts[p == 0].any()
    assert stats.chisquare(counts[p > 0], 9000 * p[p > 0]).pvalue > 1e-3
    assert set(rng.choice([2.5, 4], 99).tolist()) == {2.5, 4}
    assert rng.choice(1, p=[1]).item() == 0


def test_choice_without_replacement_is_drawing_in_turn(rng):
    pairs = list(itertools.permutations(range(3), 2))
    for p in (None, [0.6, 0.3, 0.1, 0]):
        counts = many(lambda p=p: rng.choice(4 if p else 3, 2, replace=False, p=p))
        assert set(counts) == set(pairs)
        expected = p and [3000 * p[a] * p[b] / (1 - p[a]) for a, b in pairs]
        assert stats.chisquare([counts[pair] for pair in pairs], expected).pvalue > 1e-3


@pytest.mark.parametrize("length", [32_000, 10**15])
def test_a_few_of_very_many(length, rng):
    draws = np.array(rng.choice(length, 2000, replace=False))
    assert np.unique(draws).size == 2000
    assert stats.kstest(draws / length, "uniform").pvalue > 1e-3
    assert stats.spearmanr(draws, np.arange(2000)).pvalue > 1e-3


@pytest.mark.parametrize("size", [None, (), 0, 2, (2, 1)])
@pytest.mark.parametrize("replace", [True, False])
@pytest.mark.parametrize("p", [None, [0.5, 0.25, 0.25]])
def test_choice_takes_whole_slices(size, replace, p, rng):
    data = np.arange(12, dtype="int8").reshape(2, 3, 2)
    chosen = rng.choice(array(data), size, replace, p, axis=1)
    assert chosen.shape == np.random.default_rng(0).choice(data, size, replace, p, 1).shape
    assert_same(chosen, np.take(data, np.array(chosen)[0, ..., 0] // 2, axis=1))


def test_chosen_items_can_be_differentiated(rng):
    gradient = xp.grad(lambda x: xp.sum(rng.choice(x, 3, replace=False)))(xp.zeros(5))
    assert sorted(gradient.tolist()) == [0, 0, 1, 1, 1]


def test_items_that_no_array_of_ours_can_hold(rng):
    assert rng.choice(["a", "b"], p=[0, 1]) == "b"
    assert set(rng.choice(np.array(["a", "b"]), 50)) == {"a", "b"}
    assert sorted(rng.permutation(["b", "a"])) == ["a", "b"]
    assert rng.choice([None, len], p=[0, 1]) is len


def test_shuffle_is_a_permutation_in_place():
    data = np.arange(40).reshape(2, 20)
    expected = np.array(default_rng(1).permutation(data, axis=1))
    x, y, items = array(data), data.copy(), [[k] for k in range(20)]
    row = x[1]
    for target, axis in ((x, 1), (y, -1), (items, 0)):
        assert default_rng(1).shuffle(target, axis) is None
    assert x.tolist() == y.tolist() == expected.tolist() != data.tolist()
    assert_same(row, expected[1])
    assert items == expected[0, :, None].tolist()


def test_permuted(rng):
    x = xp.broadcast_to(xp.arange(3), (600, 3))
    counts = Counter(map(tuple, rng.permuted(x, axis=1).tolist()))
    assert set(counts) == set(itertools.permutations(range(3)))
    assert stats.chisquare(list(counts.values())).pvalue > 1e-3
    y = xp.reshape(xp.arange(40), (2, 20))
    assert rng.permuted(y, out=y) is y
    assert sorted(y.ravel().tolist()) == list(range(40))
    assert y[0].max() >= 20


def test_spawn_and_bytes(rng):
    family = [*rng.spawn(2), *rng.spawn(1), rng]
    firsts = [member.bytes(9) for member in family]
    assert [len(x) for x in set(firsts)] == [9] * 4
    assert firsts == [member.bytes(9) for member in (*default_rng(0).spawn(3), default_rng(0))]
    assert rng.bytes(0) == b""
    del rng._seeds  # as in an old pickle
    assert len({child.bytes(8) for child in (*rng.spawn(1), *rng.spawn(1))}) == 2


def test_examples_of_vmap_never_share_a_draw_unless_they_share_a_seed(rng):
    for draw in (
        lambda: default_rng().random(2),
        lambda: xp.random.rand(2),
        lambda: rng.integers(2**28, size=2),
    ):
        assert len(many(draw, 5)) == 5
    for draw in (lambda: rng.spawn(1), lambda: rng.bytes(4), lambda: rng.shuffle([1, 2])):
        with pytest.raises(TypeError, match="vmap"):
            many(draw, 5)


def test_the_older_names_draw_what_a_generator_does(rng):
    xp.random.seed(0)
    for old, new in [
        (xp.random.rand(2, 3), rng.random((2, 3))),
        (xp.random.randn(), rng.standard_normal()),
        (xp.random.randn(4), rng.standard_normal(4)),
        (xp.random.randint(3, 1e3, 4, xp.int16), rng.integers(3, 1000, 4, xp.int16)),
        (xp.random.random_integers(6, size=9), rng.integers(1, 7, 9)),
        (xp.random.uniform(1, 2, 3), rng.uniform(1, 2, 3)),
        (xp.random.ranf(2), rng.random(2)),
        (xp.random.gamma(2, size=3), rng.gamma(2, size=3)),
    ]:
        assert_same(xp.asarray(old), np.array(new))
    assert stats.kstest(np.array(xp.random.uniform(3, 1, 999)), "uniform", (1, 2)).pvalue > 1e-3


def test_a_state_can_be_kept():
    state = RandomState(4)
    kept, clone = (
        [state.get_state(), state.get_state(legacy=False)],
        pickle.loads(pickle.dumps(state)),
    )
    expected = state.rand(3).tolist()
    for each in kept:
        state.set_state(each)
        assert state.rand(3).tolist() == expected
    assert default_rng(clone).random(3).tolist() == expected


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda rng: rng.choice(0), ValueError, "choice: cannot take samples from 0"),
        (lambda rng: rng.choice([]), ValueError, "choice: cannot take samples from 0"),
        (lambda rng: rng.choice(2.5), TypeError, "choice: .* must be an integer"),
        (lambda rng: rng.choice(2, 3, False), ValueError, "choice: cannot take 3 of 2"),
        (lambda rng: rng.choice(2, p=[1]), ValueError, "choice: p must have shape"),
        (lambda rng: rng.choice(2, p=[2, -1]), ValueError, "choice: .* negative"),
        (lambda rng: rng.choice(2, p=[1, np.nan]), ValueError, "choice: .* NaN"),
        (lambda rng: rng.choice(2, p=[1, 1]), ValueError, "choice: .* do not sum to 1"),
        (lambda rng: rng.choice(2, 2, False, [1, 0]), ValueError, "choice: fewer non-zero"),
        (lambda rng: rng.shuffle((1, 2)), TypeError, "shuffle: needs an array or a list"),
        (lambda rng: rng.shuffle(xp.ones(2), 1), np.exceptions.AxisError, "shuffle"),
        (
            lambda rng: rng.permuted([1], out=xp.ones(2)),
            ValueError,
            "permuted: out has wrong shape",
        ),
        (lambda rng: rng.spawn(-1), ValueError, "spawn: n_children < 0"),
        (lambda rng: rng.bytes(-1), ValueError, "bytes: length < 0"),
        (lambda rng: xp.random.seed(-1), ValueError, "^seed: bad seed"),
        (lambda rng: xp.random.randint(0), ValueError, "randint: low >= high"),
        (lambda rng: xp.random.uniform([0, 0], 1, 3), ValueError, "uniform: parameters of shape"),
        (lambda rng: xp.random.set_state(np.random.get_state()), ValueError, "set_state"),
    ],
)
def test_bad_input_raises_at_the_call(call, error, message, rng):
    with pytest.raises(error, match=message):
        call(rng)
