"""Views whose elements may overlap."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

from ..._array import views
from ..._array.array import Array, wrap_any
from ..._array.handle import View, as_view
from ..._base.layouts import Layout, contiguous
from ..._base.shapes import Axes, as_axis, as_ints, as_shape, check_limits
from ._common import array, flat, routine


def _overlapping(source: View, layout: Layout, writeable: bool) -> Array:
    return wrap_any(source.moved(layout) if writeable else views.read_only(source, layout))


@routine
def sliding_window_view(
    x: Any, window_shape: Any, axis: Axes = None, *, subok: bool = False, writeable: bool = False
) -> Array:
    """A view of every window of a shape: the axes say where it starts, and new last ones span it.

    Unless it is `writeable`, it is read-only. A write that reaches an
    element twice has no defined outcome or derivative.
    """
    name = "sliding_window_view"
    x, window = array(x), as_ints(name, "each dimension", window_shape)
    if min(window, default=0) < 0:
        raise ValueError(f"{name}: window_shape cannot contain negative values, got {window}")
    given = range(x.ndim) if axis is None else as_ints(name, "axis", axis)
    axes = [as_axis(name, a, x.ndim) for a in given]
    if len(window) != len(axes):
        wanted = "Must provide matching length window_shape and axis"
        if axis is None:
            wanted = "must provide window_shape for all dimensions of `x`"
        raise ValueError(f"{name}: {wanted}, got {window} for the axes {axes}")
    source = as_view(x)
    shape, strides, offset = source.layout
    starts = list(shape)
    for a, length in zip(axes, window, strict=True):
        if starts[a] < length:
            raise ValueError(
                f"{name}: window shape cannot be larger than input array: {window} and {shape}"
            )
        starts[a] -= length - 1
    shape = check_limits(name, (*starts, *window))
    if 0 in shape:
        return flat(x)[:0].reshape(shape)
    return _overlapping(source, (shape, (*strides, *[strides[a] for a in axes]), offset), writeable)


@routine
def as_strided(
    x: Any,
    shape: Sequence[int] | None = None,
    strides: Sequence[int] | None = None,
    subok: bool = False,
    writeable: bool = True,
    *,
    check_bounds: bool | None = None,
) -> Array:
    """A view with any shape and strides, in bytes, that stay within the array that `x` is of.

    That is always checked, whatever `check_bounds` says.
    """
    name = "as_strided"
    x = array(x)
    source = as_view(x)
    itemsize, (_, steps, offset) = source.carrier.itemsize, source.layout
    shape = x.shape if shape is None else as_shape(name, shape)
    if strides is not None:
        strides = as_ints(name, "each stride", strides)
        steps = tuple(stride // itemsize for stride in strides)
    elif x.ndim != len(shape) or steps == contiguous(x.shape)[1]:
        steps = contiguous(shape)[1]
    if len(steps) != len(shape):
        raise ValueError(f"{name}: shape {shape} and strides {strides} differ in length")
    if 0 in shape:
        return flat(x)[:0].reshape(shape)
    base = source.base._node or source.base._link
    spans = [(length - 1) * step for length, step in zip(shape, steps, strict=True)]
    first, last = (offset + sum(end(span, 0) for span in spans) for end in (min, max))
    if first < 0 or (last + 1) * itemsize > prod(base.shape) * base.dtype.itemsize:
        raise ValueError(f"{name}: shape {shape} and strides {strides} reach out of bounds")
    if any(stride % itemsize for stride, n in zip(strides or (), shape, strict=False) if n > 1):
        raise ValueError(f"{name}: strides {strides} must be multiples of {itemsize} bytes")
    return _overlapping(source, (shape, steps, offset), writeable)
