"""Rearrangements that return views, wherever NumPy's do."""

from __future__ import annotations

from functools import lru_cache
from math import prod

import numpy as np

from ..._array import interop, views
from ..._array.array import Array, as_array, wrap, wrap_any
from ..._array.handle import View, as_view, load
from ..._base import layouts
from ..._base.layouts import Layout
from ..._base.shapes import (
    Axes,
    Shape,
    as_axes,
    as_axis,
    as_ints,
    as_shape,
    broadcast,
    broadcasts_to,
    check_limits,
    is_column_major,
    reduced,
    with_length,
)
from ..._graph import movement

_BACKWARDS = slice(None, None, -1)


def _broadcast(x: Array, shape: Shape) -> Array:
    source = as_view(x)
    return wrap_any(views.read_only(source, layouts.broadcast(source.layout, shape)))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """The arrays, each broadcast to their common shape. Those that change shape are read-only."""
    given = [as_array("broadcast_arrays", x) for x in arrays]
    shapes = [(x._node or x._link).shape for x in given]
    shape = broadcast("broadcast_arrays", *shapes)
    if shapes.count(shape) == len(shapes):
        return tuple(given)
    check_limits("broadcast_arrays", shape)
    return tuple([x if x.shape == shape else _broadcast(x, shape) for x in given])


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast("broadcast_shapes", *[as_shape("broadcast_shapes", s) for s in shapes])


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """`x` repeated to fill a shape, as a read-only view."""
    x, shape = as_array("broadcast_to", x), as_shape("broadcast_to", shape)
    if not broadcasts_to(x.shape, shape):
        raise ValueError(f"broadcast_to: cannot broadcast shape {x.shape} to {shape}")
    return _broadcast(x, shape)


def unstack(x: Array, /, *, axis: int = 0) -> tuple[Array, ...]:
    """The slices of `x` along an axis."""
    x = as_array("unstack", x)
    return tuple(moveaxis(x, as_axis("unstack", axis, x.ndim), 0))


def expand_dims(x: Array, /, axis: int | tuple[int, ...] = 0) -> Array:
    """A view with axes of length one, at the given positions of the result."""
    x = as_array("expand_dims", x)
    given = as_ints("expand_dims", "axis", axis)
    shape = list(x.shape)
    for position in sorted(as_axes("expand_dims", given, len(shape) + len(given))):
        shape.insert(position, 1)
    return wrap_any(views.reshape(x, check_limits("expand_dims", tuple(shape))))


def squeeze(x: Array, /, axis: Axes = None) -> Array:
    """A view without the given axes, which must have length one, or without all such axes."""
    x = as_array("squeeze", x)
    shape = x.shape
    if axis is None:
        return wrap_any(views.reshape(x, tuple([length for length in shape if length != 1])))
    axes = as_axes("squeeze", axis, len(shape))
    if any(shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {shape} does not have length one")
    return wrap_any(views.reshape(x, reduced(shape, axes, False)))


def flip(x: Array, /, axis: Axes = None) -> Array:
    """A view with the order of elements reversed along the axes."""
    x = as_array("flip", x)
    ndim = len((x._node or x._link).signature.shape)
    if axis is None:
        return x[(_BACKWARDS,) * ndim]
    axes = as_axes("flip", axis, ndim)
    return x[tuple([_BACKWARDS if a in axes else slice(None) for a in range(ndim)])]


@lru_cache(maxsize=1024)
def _moved(layout: Layout, old: tuple[int, ...], new: tuple[int, ...]) -> Layout:
    order = [axis for axis in range(len(layout[0])) if axis not in old]
    for position, axis in sorted(zip(new, old, strict=True)):
        order.insert(position, axis)
    return layouts.permute(layout, order)


def moveaxis(
    x: Array, /, source: int | tuple[int, ...], destination: int | tuple[int, ...]
) -> Array:
    """A view with some axes in new positions, and the others in their old order."""
    view = as_view(as_array("moveaxis", x))
    ndim = len(view.shape)
    old = as_axes("moveaxis", source, ndim, "source")
    new = as_axes("moveaxis", destination, ndim, "destination")
    if len(old) != len(new):
        raise ValueError(f"moveaxis: {source} and {destination} must have the same number of axes")
    return wrap_any(view.moved(_moved(view.layout, old, new)))


def swapaxes(x: Array, /, axis1: int, axis2: int) -> Array:
    """A view with two axes exchanged. This is NumPy's function, not the standard's."""
    x = as_array("swapaxes", x)
    first, second = as_axis("swapaxes", axis1, x.ndim), as_axis("swapaxes", axis2, x.ndim)
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return wrap_any(views.permute(x, order))


def permute_dims(x: Array, /, axes: tuple[int, ...] | None = None) -> Array:
    """A view with the axes in the given order, or reversed."""
    x = as_array("permute_dims", x)
    if axes is None:
        return x.T
    order = as_axes("permute_dims", as_ints("permute_dims", "each axis", axes), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute_dims: axes {axes} don't match an array of shape {x.shape}")
    return wrap_any(views.permute(x, order))


@lru_cache(maxsize=1024)
def _completed(shape: Shape, target: Shape) -> Shape | None:
    """`target` with a length in place of -1, if it can hold the elements of `shape`."""
    size = prod(shape)
    if -1 in target and (known := -prod(target)) > 0:
        target = with_length(target, target.index(-1), size // known)
    if prod(target) != size or (target and min(target) < 0):
        return None
    return check_limits("reshape", target)


def reshape(
    x: Array, /, shape: int | Shape, order: str = "C", *, copy: bool | None = None
) -> Array:
    """The same elements in another shape, of which one length may be -1. A view if possible."""
    if copy is False and isinstance(x, np.ndarray):
        x = interop.share("reshape", x, Array)
    x = as_array("reshape", x)
    lengths = as_ints("reshape", "each dimension", shape)
    if order != "C" and is_column_major("reshape", order, x.shape):
        return reshape(x.T, lengths[::-1], copy=copy).T
    if (target := _completed((x._node or x._link).shape, lengths)) is None:
        raise ValueError(f"reshape: cannot reshape array of shape {x.shape} into shape {shape}")
    if copy:
        return wrap(movement.reshape(load(x), target))
    result = views.reshape(x, target)
    if copy is False and not isinstance(result, View):
        raise ValueError(f"reshape: Unable to avoid a copy of a view of {x.shape} as {target}")
    return wrap_any(result)
