"""The adjoints of views: those that overlap, and many small ones of one array."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mlx_array_api as xp
from mlx_array_api._array.array import wrap
from mlx_array_api._array.handle import load
from mlx_array_api._graph import movement
from mlx_array_api._ir.node import pending_nodes
from mlx_array_api._primitives.movement import strided
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")


def check(size, layouts):
    """A weighted sum of the views' squares, whose gradient is a matter of counting."""
    x = np.arange(size) % 5 - 2.0
    weights = [np.round(4 * sample(shape, "float64", i)) for i, (shape, _, _) in enumerate(layouts)]
    totals = np.zeros(size)
    for layout, weight in zip(layouts, weights, strict=True):
        np.add.at(totals, strided(np.arange(size), layout), weight)

    def loss(x):
        views = [wrap(movement.view(load(x), layout)) for layout in layouts]
        return sum(xp.sum(view**2 * array(w)) for view, w in zip(views, weights, strict=True))

    gradient, x = xp.grad(loss), array(x)
    for found, expected in [
        (gradient(x), 2 * totals * x),
        (xp.grad(lambda x: xp.sum(gradient(x)))(x), 2 * totals),
        (xp.vmap(gradient)(xp.stack([x, 2 * x]))[1], 4 * totals * x),
    ]:
        np.testing.assert_array_equal(np.array(found), np.array(expected))


@pytest.mark.parametrize(
    ("size", "layout"),
    [
        (10, ((8, 3), (1, 1), 0)),  # a sliding window
        (4, ((2, 2), (1, 1), 0)),  # as many elements as its base
        (100, ((51, 50), (1, 1), 0)),  # a window too long to add up shift by shift
        (30, ((3, 4, 3, 3), (6, 1, 6, 1), 0)),  # of an image
        (12, ((4, 2, 5), (2, 0, -1), 5)),
    ],
)
def test_overlapping_views(size, layout):
    check(size, [layout])


def test_any_views():
    axes = st.lists(st.tuples(st.integers(1, 3), st.integers(-4, 4)), max_size=3)
    views = st.tuples(axes, st.lists(st.integers(24, 39), min_size=1, max_size=7))

    @settings(max_examples=25, derandomize=True, deadline=None, database=None)
    @given(st.lists(views, min_size=1, max_size=2))
    def run(groups):
        layouts = [
            (tuple(n for n, _ in axes), tuple(stride for _, stride in axes), offset)
            for axes, offsets in groups
            for offset in offsets
        ]
        check(64, layouts)

    run()


@pytest.mark.parametrize(
    "layouts",
    [
        [((4,), (1,), 4 * i) for i in range(10)],
        [((4,), (10,), i) for i in range(10)],
        [((3,), (1,), i) for i in range(38)],
        [((), (), 7)] * 200,
        [((i % 4 + 1,), (1,), 3 * i) for i in range(12)] + [((40,), (-1,), 39)],
    ],
)
def test_many_small_views(layouts):
    check(40, layouts)


@pytest.mark.parametrize(
    "function",
    [
        lambda x: sum(xp.sum(row**2) for row in x),
        lambda x: sum(xp.sum(x[i * i % len(x)] ** 2) for i in range(len(x))),
        lambda x: xp.sum(xp.stack([row**2 for row in x])),
    ],
)
@pytest.mark.usefixtures("lazily")
def test_the_gradient_through_rows_makes_few_whole_arrays(function):
    x = array(sample((200, 3), "float64"))
    nodes = pending_nodes(load(xp.grad(function)(x)))
    assert 0 < sum(node.size >= x.size for node in nodes) < 12
    rows = np.array(xp.jvp(function, [x], [xp.ones_like(x)])[1][0])
    assert_same(xp.sum(xp.grad(function)(x)), rows, ulps=64, scale=100)
