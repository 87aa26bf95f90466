"""A layout selects the elements that the same steps select in NumPy."""

import math

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from mlx_array_api._array.array import wrap
from mlx_array_api._array.handle import load
from mlx_array_api._base import layouts
from mlx_array_api._graph import movement
from tests.support import array, assert_same


def _permute(draw, layout, view):
    axes = draw(st.permutations(range(view.ndim)))
    return layouts.permute(layout, axes), view.transpose(axes)


def _narrow(draw, layout, view):
    if not view.ndim:
        return layout, view
    axis = draw(st.integers(0, view.ndim - 1))
    key = draw(st.slices(view.shape[axis]))
    picked = range(view.shape[axis])[key]
    if not picked and draw(st.integers(0, 9)):  # or nearly every chain would end empty
        return layout, view
    layout = layouts.narrow(layout, axis, picked.start, len(picked), picked.step)
    return layout, view[(*[slice(None)] * axis, key)]


def _broadcast(draw, layout, view):
    lengths = st.integers(1, 3)
    shape = [draw(lengths) if n == 1 else n for n in view.shape]
    shape = (*draw(st.lists(lengths, max_size=1)), *shape)
    return layouts.broadcast(layout, shape), np.broadcast_to(view, shape)


def _diagonal(draw, layout, view):
    if view.ndim < 2:
        return layout, view
    k = draw(st.integers(-2, 2))
    return layouts.diagonal(layout, k), view.diagonal(k, -2, -1)


def _reshape(draw, layout, view):
    shape, left = [], view.size
    for _ in range(draw(st.integers(0, 3))):
        shape.append(draw(st.sampled_from([n for n in range(1, 13) if left % n == 0])))
        left //= shape[-1]
    shape = (*shape, left)
    reshaped = layouts.reshape(layout, shape)
    try:
        expected = np.reshape(view, shape, copy=False)
    except ValueError:
        assert reshaped is None
        return layout, view
    assert reshaped is not None
    return reshaped, expected


@st.composite
def chains(draw):
    """A base whose elements are their own positions, a layout of it, and NumPy's view."""
    shape = tuple(draw(st.lists(st.sampled_from([1, 2, 3, 4, 6]), max_size=4)))
    base = view = np.arange(math.prod(shape)).reshape(shape)
    layout = layouts.contiguous(shape)
    steps = st.sampled_from([_permute, _narrow, _narrow, _reshape, _broadcast, _diagonal])
    for step in draw(st.lists(steps, min_size=1, max_size=6)):
        layout, view = step(draw, layout, view)
    return base, layout, view


@given(chains())
@settings(max_examples=300)
def test_a_layout_addresses_numpys_elements(chain):
    base, layout, view = chain
    assert layout[0] == view.shape
    assert [
        layouts.compose(layout, ((), (), i))[2] for i in range(view.size)
    ] == view.ravel().tolist()
    if view.size and (slicing := layouts.as_slicing(base.shape, layout)) is not None:
        sliced = base.reshape(slicing.frame)[slicing.key].transpose(slicing.order)
        shown = np.broadcast_to(sliced.reshape(slicing.shape), view.shape)
        np.testing.assert_array_equal(shown, view)


@given(chains(), st.sampled_from("CF"))
@settings(max_examples=150)
def test_both_engines_read_a_layout_whatever_the_order_in_memory(engine, chain, order):
    base, layout, view = chain
    x = array(np.asarray(base, order=order))
    assert_same(wrap(movement.view(load(x), layout)), view)
