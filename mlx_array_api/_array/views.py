"""Rearrangements that share storage with their input wherever NumPy's do."""

from __future__ import annotations

from collections.abc import Sequence

from .._base import dtypes as dt
from .._base import layouts
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._graph import movement
from .._graph.arithmetic import unary
from .._ir.node import Node
from .._primitives import elementwise as ew
from .handle import Handle, View, as_view, is_number, load, node_of_own


def permute(x: Handle, axes: Sequence[int]) -> View | Node:
    if not axes and is_number(x):
        return load(x)
    source = as_view(x)
    return source.moved(layouts.permute(source.layout, axes))


def reverse_axes(x: Handle) -> View | Node:
    source = as_view(x)
    shape, strides, offset = source.layout
    if not shape and is_number(x):
        return load(x)
    return source.moved((shape[::-1], strides[::-1], offset))


def reshape(x: Handle, shape: Shape) -> View | Node:
    """A view if the strides allow one, and otherwise a copy."""
    if not shape and is_number(x):
        return load(x)
    if (node := x._node or node_of_own(x)) and node.shape:
        return View(x, layouts.contiguous(shape), node.dtype, node.device)
    source = as_view(x)
    layout = layouts.reshape(source.layout, shape)
    return movement.reshape(load(x), shape) if layout is None else source.moved(layout)


def read_only(source: View, layout: Layout) -> View:
    return View(source.base, layout, source.carrier, source.device, source.part, False)


def part(x: Handle, which: ew.Elementwise) -> View | Node:
    """The real or imaginary part of a complex array."""
    if is_number(x):
        return unary(which, load(x))
    source = as_view(x)
    return View(
        source.base, source.layout, source.carrier, source.device, which, source.is_writable
    )


def reinterpret(x: Handle, dtype: dt.DType) -> View:
    """The same bytes as another dtype, by the rules of `ndarray.view`."""
    source = as_view(x)
    shape, strides, offset = source.layout
    old, new = source.dtype.itemsize, dtype.itemsize
    if source.part is not None:
        strides, offset = tuple(2 * s for s in strides), 2 * offset + (source.part is ew.IMAG)
    if old == new:
        return View(
            source.base, (shape, strides, offset), dtype, source.device, None, source.is_writable
        )
    if not shape or shape[-1] * old % new:
        raise ValueError(
            f"view: the last axis of a {source.dtype} array of shape {shape} does not hold a "
            f"whole number of {dtype} items"
        )
    base = source.base._node or source.base._link
    starts = (offset * old, *[stride * old for stride in strides[:-1]])
    whole = (*starts, base.dtype.itemsize * (base.shape[-1] if base.shape else 1))
    if (strides[-1] != 1 and shape[-1] > 1) or any(nbytes % new for nbytes in whole):
        # No layout over the base shows these items, so the view is of `x` itself.
        return View(
            x, layouts.contiguous((*shape[:-1], shape[-1] * old // new)), dtype, source.device
        )
    layout = (
        (*shape[:-1], shape[-1] * old // new),
        (*[nbytes // new for nbytes in starts[1:]], 1),
        starts[0] // new,
    )
    return View(source.base, layout, dtype, source.device, None, source.is_writable)
