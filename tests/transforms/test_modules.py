"""Lifted functions leave the modules of mlx.nn intact, and update their state once."""

from collections import deque
from functools import partial
from types import SimpleNamespace

import mlx.core as mx
import mlx.nn as nn
import numpy as np
import pytest
from mlx.utils import tree_flatten, tree_map

import mlx_array_api as xp
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")
X = sample((6, 4), "float32")
SHARED = SimpleNamespace()


def contents(module):
    return {name: x.tolist() for name, x in tree_flatten(module.parameters())}


def apply(net, parameters, x):
    return net.update(parameters)(x)


def through_a_global(net):
    SHARED.net = net
    return lambda parameters, x: apply(SHARED.net, parameters, x)


class Trainer:
    def __init__(self, net):
        self.nets = {"main": [net]}

    def __call__(self, parameters, x):
        return apply(self.nets["main"][0], parameters, x)


@pytest.mark.parametrize(
    "make",
    [
        lambda net: xp.lift(lambda parameters, x: net.update(parameters)(x)),
        lambda net: xp.lift(partial(apply, net)),
        lambda net: partial(xp.lift(apply), net),
        lambda net: xp.lift(through_a_global(net)),
        lambda net: xp.lift(Trainer(net)),
        lambda net: xp.lift(Trainer(net).__call__),
    ],
)
def test_update_leaves_the_module_intact(make):
    net = nn.Sequential(nn.Linear(4, 3), nn.Tanh(), nn.Linear(3, 1))
    before, own = contents(net), net.parameters()
    other = tree_map(lambda x: x + 1, own)
    expected = mx.grad(lambda p: apply(net, p, mx.array(X)).sum())(other)
    net.update(own)
    forward = make(net)
    found = xp.grad(lambda p: xp.sum(forward(p, array(X))))(other)
    assert contents(net) == before
    assert_same(found["layers"][0]["weight"], expected["layers"][0]["weight"], ulps=64, scale=1)
    assert contents(net) == before


def test_a_failure_leaves_the_module_intact():
    net = nn.Linear(4, 3)
    before = contents(net)
    with pytest.raises(ValueError, match="addmm"):
        xp.lift(partial(apply, net))(net.parameters(), array(X.T))
    assert contents(net) == before


def test_a_module_out_of_sight_is_an_error():
    net = nn.Linear(4, 3)
    hidden = deque([net])
    with pytest.raises(TypeError, match="pass the module as an argument"):
        xp.lift(lambda p, x: apply(hidden[0], p, x))(net.parameters(), array(X))


@pytest.mark.parametrize(
    "use",
    [
        lambda net, x: xp.lift(net)(x),
        lambda net, x: xp.grad(lambda x: xp.sum(xp.lift(lambda x: net(x))(x) ** 3))(x),
        lambda net, x: xp.grad(lambda p: xp.sum(xp.lift(apply)(net, p, x)))(net.parameters()),
        lambda net, x: xp.vmap(xp.lift(net), sequential=True)(x[None]),
    ],
)
def test_batch_norm_updates_once_a_call(use):
    ours, theirs = nn.BatchNorm(4), nn.BatchNorm(4)
    for x in (X, 2 * X + 1):
        xp.eval(use(ours, array(x)))
        theirs(mx.array(x))
    for name in ("running_mean", "running_var", "weight"):
        np.testing.assert_allclose(ours[name], theirs[name], rtol=1e-5, atol=1e-7)


def test_state_that_is_assigned_in_place_or_is_no_array():
    class Counter(nn.Module):
        def __init__(self):
            super().__init__()
            self.total, self.calls, self.history = mx.array(0.0), 0, []

        def __call__(self, x):
            self.total += x
            self.calls += 1
            self.history.append(2 * x)
            return self.total * self.calls

    counter = Counter()
    results = [xp.lift(counter)(array(x, "float32")) for x in (1.0, 2.0)]
    assert [float(x) for x in results] == [1, 6]
    assert (counter.total.item(), counter.calls) == (3, 2)
    assert [x.item() for x in counter.history] == [2, 4]


def test_a_captured_module_is_used_as_it_was_at_the_call():
    net = nn.BatchNorm(4).eval()
    expected = np.array(net(mx.array(X)))
    pending = xp.lift(lambda x: net(x))(array(X))
    net.train().apply(mx.zeros_like)
    assert not xp.is_evaluated(pending)
    assert_same(pending, expected, ulps=8)
    assert net.training


@pytest.mark.parametrize(
    ("message", "module"),
    [("write its own 'running_mean'", lambda: nn.BatchNorm(4)), ("same random", nn.Dropout)],
)
def test_vmap_refuses_state_and_mlx_random_numbers(message, module):
    with pytest.raises(TypeError, match=message):
        xp.vmap(xp.lift(module()))(array([X, X]))
    assert xp.vmap(xp.lift(module().eval()))(array([X, X])).shape == (2, *X.shape)
