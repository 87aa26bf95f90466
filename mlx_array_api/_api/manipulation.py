"""Functions that rearrange arrays. They return views wherever NumPy's do."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from .. import _dtypes as dt
from .. import _layout
from .._array import views
from .._array.array import Array, as_array, wrap, wrap_any
from .._array.handle import View, as_view, load
from .._array.operands import node_of
from .._graph import movement
from .._graph.arithmetic import common_dtype
from .._graph.convert import cast
from .._graph.ranges import require_non_negative
from .._primitives.reduction import CUMSUM
from .._primitives.sorting import SEARCHSORTED
from .._runtime.evaluate import read
from .._runtime.node import Node
from .._runtime.record import record
from .._shapes import (
    Axes,
    Shape,
    as_axes,
    as_axis,
    as_ints,
    as_shape,
    broadcast,
    broadcasts_to,
    check_limits,
    reduced,
    with_length,
)


def _broadcast(x: Array, shape: Shape) -> Array:
    source = as_view(x)
    return wrap_any(views.follower(source, _layout.broadcast(source.layout, shape)))


def broadcast_arrays(*arrays: Array) -> tuple[Array, ...]:
    """The arrays, each broadcast to their common shape."""
    given = [as_array("broadcast_arrays", x) for x in arrays]
    shape = broadcast("broadcast_arrays", *[x.shape for x in given])
    if any(x.shape != shape for x in given):
        check_limits("broadcast_arrays", shape)
    return tuple([x if x.shape == shape else _broadcast(x, shape) for x in given])


def broadcast_shapes(*shapes: Shape) -> Shape:
    """The shape that arrays of these shapes broadcast to."""
    return broadcast("broadcast_shapes", *[as_shape("broadcast_shapes", s) for s in shapes])


def broadcast_to(x: Array, /, shape: Shape) -> Array:
    """`x` repeated to fill a shape, without a copy. Writing to the result leaves `x` alone."""
    x, shape = as_array("broadcast_to", x), as_shape("broadcast_to", shape)
    if not broadcasts_to(x.shape, shape):
        raise ValueError(f"broadcast_to: cannot broadcast shape {x.shape} to {shape}")
    return _broadcast(x, shape)


def _promoted(name: str, arrays: Sequence[Array]) -> list[Node]:
    nodes = [node_of(name, x) for x in arrays]
    if not nodes:
        raise ValueError(f"{name}: need at least one array")
    dtype = common_dtype(*nodes)
    return [cast(node, dtype) for node in nodes]


def concat(arrays: Sequence[Array], /, *, axis: int | None = 0) -> Array:
    """The arrays joined along an existing axis, or flattened and joined if `axis` is None."""
    nodes = _promoted("concat", arrays)
    if axis is None:
        nodes, axis = [movement.flatten(node) for node in nodes], 0
    first = nodes[0].shape
    if not first:
        raise ValueError("concat: zero-dimensional arrays cannot be concatenated")
    axis = as_axis("concat", axis, len(first))
    for node in nodes[1:]:
        if len(node.shape) != len(first) or with_length(node.shape, axis, first[axis]) != first:
            raise ValueError(
                f"concat: all dimensions except for axis {axis} must match exactly, "
                f"got shapes {first} and {node.shape}"
            )
    return wrap(movement.concat(nodes, axis))


def stack(arrays: Sequence[Array], /, *, axis: int = 0) -> Array:
    """Arrays of one shape, joined along a new axis."""
    nodes = _promoted("stack", arrays)
    first = nodes[0].shape
    for node in nodes:
        if node.shape != first:
            raise ValueError(
                f"stack: all input arrays must have the same shape, got {first} and {node.shape}"
            )
    axis = as_axis("stack", axis, len(first) + 1)
    shape = check_limits("stack", (*first[:axis], 1, *first[axis:]))
    return wrap(movement.concat([movement.reshape(node, shape) for node in nodes], axis))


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


def squeeze(x: Array, /, axis: int | tuple[int, ...]) -> Array:
    """A view without the given axes, which must have length one."""
    x = as_array("squeeze", x)
    shape = x.shape
    if axis is None:
        return x.squeeze()
    axes = as_axes("squeeze", axis, len(shape))
    if any(shape[a] != 1 for a in axes):
        raise ValueError(f"squeeze: axis {axis} of shape {shape} does not have length one")
    return wrap_any(views.reshape(x, reduced(shape, axes, False)))


def flip(x: Array, /, *, axis: Axes = None) -> Array:
    """A view with the order of elements reversed along the axes."""
    source = as_view(as_array("flip", x))
    layout, shape = source.layout, source.shape
    for a in as_axes("flip", axis, len(shape)):
        layout = _layout.narrow(layout, a, shape[a] - 1, shape[a], -1)
    return wrap_any(source.moved(layout))


def moveaxis(
    x: Array, source: int | tuple[int, ...], destination: int | tuple[int, ...], /
) -> Array:
    """A view with some axes in new positions, and the others in their old order."""
    x = as_array("moveaxis", x)
    old, new = as_axes("moveaxis", source, x.ndim), as_axes("moveaxis", destination, x.ndim)
    if len(old) != len(new):
        raise ValueError(
            f"moveaxis: source {source} and destination {destination} differ in length"
        )
    order = [axis for axis in range(x.ndim) if axis not in old]
    for position, axis in sorted(zip(new, old, strict=True)):
        order.insert(position, axis)
    return wrap_any(views.permute(x, order))


def swapaxes(x: Array, axis1: int, axis2: int, /) -> Array:
    """A view with two axes exchanged. This is NumPy's function, not the standard's."""
    x = as_array("swapaxes", x)
    first, second = as_axis("swapaxes", axis1, x.ndim), as_axis("swapaxes", axis2, x.ndim)
    order = list(range(x.ndim))
    order[first], order[second] = second, first
    return wrap_any(views.permute(x, order))


def permute_dims(x: Array, /, axes: tuple[int, ...]) -> Array:
    """A view with the axes in the given order."""
    x = as_array("permute_dims", x)
    order = as_axes("permute_dims", as_ints("permute_dims", "each axis", axes), x.ndim)
    if len(order) != x.ndim:
        raise ValueError(f"permute_dims: axes {axes} don't match an array of shape {x.shape}")
    return wrap_any(views.permute(x, order))


def reshape(x: Array, /, shape: Shape, *, copy: bool | None = None) -> Array:
    """The same elements in another shape, of which one length may be -1. A view if possible."""
    x = as_array("reshape", x)
    size = x.size
    target = as_ints("reshape", "each dimension", shape)
    if -1 in target and (known := -prod(target)) > 0:
        target = with_length(target, target.index(-1), size // known)
    if prod(target) != size or (target and min(target) < 0):
        raise ValueError(f"reshape: cannot reshape array of shape {x.shape} into shape {shape}")
    check_limits("reshape", target)
    if copy:
        return wrap(movement.reshape(load(x), target))
    result = views.reshape(x, target)
    if copy is False and not isinstance(result, View):
        raise ValueError(f"reshape: Unable to avoid a copy of a view of {x.shape} as {target}")
    return wrap_any(result)


def _negative_repeats(count: int) -> Exception:
    return ValueError(f"repeat: repeats may not contain negative values, got {count}")


def repeat(x: Array, repeats: int | Array, /, *, axis: int | None = None) -> Array:
    """Each element repeated, along an axis or over the flattened array.

    An array of `repeats` decides the result's shape, so it is evaluated at the call.
    """
    node = node_of("repeat", x)
    if axis is None:
        node, axis = movement.flatten(node), 0
    shape = node.shape
    axis = as_axis("repeat", axis, len(shape))
    count: Any = repeats
    if type(repeats) is not int:
        counts = node_of("repeat", repeats)
        if counts.size and counts.dtype.kind not in "biu":
            raise TypeError(f"repeat: repeats must be integers, not {counts.dtype}")
        if counts.shape not in ((), (1,), (shape[axis],)):
            raise ValueError(f"repeat: cannot use {counts.shape} repeats on axis {axis} of {shape}")
        if counts.size > 1:
            counts = require_non_negative(cast(counts, dt.int64), _negative_repeats)
            ends = record(CUMSUM, (counts,), 0)
            total = read(movement.narrow(ends, 0, counts.size - 1, counts.size)).item()
            positions = movement.iota(as_shape("repeat", total)[0], node.device)
            return wrap(movement.take(node, record(SEARCHSORTED, (ends, positions), "right"), axis))
        count = int(read(counts).item()) if counts.size else 0
    if count < 0:
        raise _negative_repeats(count)
    result = check_limits("repeat", with_length(shape, axis, shape[axis] * count))
    apart = (*shape[: axis + 1], 1, *shape[axis + 1 :])
    spread = movement.broadcast_to(
        movement.reshape(node, apart), with_length(apart, axis + 1, count)
    )
    return wrap(movement.reshape(spread, result))


def tile(x: Array, repetitions: tuple[int, ...], /) -> Array:
    """`x` laid side by side with itself, the given number of times along each axis."""
    node, counts = node_of("tile", x), as_shape("tile", repetitions)
    ndim = max(len(counts), len(node.shape))
    counts, shape = ((1,) * (ndim - len(s)) + s for s in (counts, node.shape))
    result = check_limits("tile", tuple(c * n for c, n in zip(counts, shape, strict=True)))
    strides = _layout.contiguous(shape)[1]
    # Before each axis goes one that repeats it. Axes of length one are left out, to bound the rank.
    axes = [
        pair
        for count, n, stride in zip(counts, shape, strides, strict=True)
        for pair in ((count, 0), (n, stride))
        if pair[0] != 1
    ]
    layout = tuple(n for n, _ in axes), tuple(stride for _, stride in axes), 0
    return wrap(movement.reshape(movement.view(node, layout), result))


def roll(x: Array, /, shift: int | tuple[int, ...], *, axis: Axes = None) -> Array:
    """The elements shifted along the axes, or in flattened order, and wrapped around."""
    node = node_of("roll", x)
    shape = node.shape
    if axis is None:
        node, axis = movement.flatten(node), 0
    shifts, axes = as_ints("roll", "shift", shift), as_ints("roll", "axis", axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length")
    for amount, given in zip(shifts, axes, strict=True):
        a = as_axis("roll", given, len(node.shape))
        length = node.shape[a]
        if length and (cut := -amount % length):
            parts = movement.narrow(node, a, cut, length), movement.narrow(node, a, 0, cut)
            node = movement.concat(parts, a)
    return wrap(movement.reshape(node, shape))
