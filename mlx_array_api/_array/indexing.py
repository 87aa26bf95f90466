"""Reading and writing through a subscript."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

from .._base import dtypes as dt
from .._base.devices import CPU
from .._base.layouts import Layout, contiguous
from .._base.shapes import Shape
from .._graph import movement
from .._graph.arithmetic import where
from .._graph.convert import constant
from .._graph.ranges import checked_index, unchecked
from .._ir.node import TRACED, Node
from .._runtime.evaluate import read
from .._runtime.writes import write_stored
from . import keys, scatter
from .handle import Handle, View, as_view, assignable, is_number, load, node_of_own, store, update
from .keys import Selection
from .numbers import is_integer_number
from .operands import WEAK, to_node
from .picks import Pick, gather

_LONG_ROW = 16


def _resolve(source: View, key: Any) -> tuple[View | None, tuple[Any, ...]]:
    """The view that a basic subscript selects, or None; and the subscript, normalised."""
    if type(key) is not tuple:
        key = tuple(key) if isinstance(key, tuple) else (key,)
    layout = keys.basic(source.layout, key)
    if layout is None:
        key = keys.normalize(key)
        layout = keys.basic(source.layout, key)
    return None if layout is None else source.moved(layout), key


def _direct(node: Node, key: Any) -> Layout | None:
    """What a basic subscript selects of a plain array."""
    return (keys.remembered if keys.is_plain(key) else keys.of_array)(node.shape, key)


def _along_one_axis(shape: Shape, key: Any) -> tuple[Node, int] | None:
    """The positions and the axis of ``x[i]``, ``x[i, :]``, ``x[:, i]`` and the like."""
    axis = 0
    if type(key) is tuple:
        if len(key) > len(shape):
            return None
        items, key = key, None
        for place, item in enumerate(items):
            if key is None and isinstance(item, Handle):
                key, axis = item, place
            elif type(item) is not slice or not item.start is item.stop is item.step is None:
                return None
    if not shape or not isinstance(key, Handle):
        return None
    index = load(key)
    if index.dtype.kind in "iu":
        return checked_index("index", index, axis, shape[axis]), axis
    if index.dtype is dt.bool and index.shape == (shape[axis],):
        return movement.flat_nonzero(index), axis
    return None


def _whole_mask(shape: Shape, key: Any) -> Node | None:
    """The subscript, if it is just a mask of this shape."""
    if type(key) is tuple and len(key) == 1:
        key = key[0]
    mask = None
    if isinstance(key, Handle):
        mask = load(key) if is_number(key) else node_of_own(key)
    return mask if mask and mask.dtype is dt.bool and mask.shape == shape and mask.size else None


def _known_count(x: Handle, key: Any) -> int | None:
    """How many times a 0-d mask selects all of `x`, if the host has that mask."""
    if not isinstance(key, Handle) or (spec := key._node or key._link).dtype is not dt.bool:
        return None
    if spec.shape or spec.device is not (x._node or x._link).device:
        return None
    return None if (mask := load(key)).host is None or mask.depth else int(mask.host)


def _with_integers(key: Any) -> tuple[Any, ...] | None:
    """A subscript whose only arrays are integer numbers, with an `int` for each that is known."""
    items, found = [], False
    for item in key if type(key) is tuple else (key,):
        if isinstance(item, Handle):
            if not is_integer_number(item):
                return None
            node, found = load(item), True
            if node.host is not None and not node.depth:
                item = int(node.host)
        elif not (item is None or item is ... or type(item) in (int, slice)):
            if not isinstance(item, np.integer):
                return None
            item = int(item)
        items.append(item)
    return tuple(items) if found else None


def _by_numbers(x: Handle, key: tuple[Any, ...]) -> Node | View:
    """What integer numbers select: a view, as by `int`s, even if they are pending."""
    source = as_view(x)
    view, key = _resolve(source, key)
    if view is None:
        selection = keys.advanced(source.layout, key)
        view = Pick(source.moved(selection.layout), selection)
    return view if view.shape or ... in key else view.read()


def get_item(x: Handle, key: Any) -> Node | View:
    node = x._node or node_of_own(x)
    if node is not None and (layout := _direct(node, key)) is not None and node.shape:
        if layout[0]:
            return View(x, layout, node.dtype, node.device)
        if key is not ... and not (type(key) is tuple and ... in key):
            return movement.view(node, layout)
    if node is not None or not keys.is_plain(key):
        if (count := _known_count(x, key)) is not None:
            return movement.view(node := load(x), contiguous((count, *node.shape)))
        if (integers := _with_integers(key)) is not None:
            return _by_numbers(x, integers)
        if (found := _along_one_axis((node or x._link).shape, key)) is not None:
            return movement.take(load(x), *found)
        if mask := _whole_mask((node or x._link).shape, key):
            return movement.take(movement.flatten(load(x)), movement.flat_nonzero(mask))
    source = as_view(x)
    view, key = _resolve(source, key)
    if view is None:
        selection = keys.advanced(source.layout, key)
        return gather(source.moved(selection.layout), selection)
    if view.shape or ... in key:
        return view
    return view.read()  # NumPy gives a scalar here, which later writes do not change


def value_for(name: str, value: Any, dtype: dt.DType, shape: Shape) -> Node:
    """What is assigned to a region of this dtype and shape, as a node."""
    if type(value) in WEAK:
        return constant(name, value, dtype)
    node = load(value) if isinstance(value, Handle) else to_node(name, value, dtype, CPU)
    return assignable(name, node, dtype, shape)


def _region_value(value: Any, dtype: dt.DType, shape: Shape) -> Node:
    """The same for a basic subscript, where a signed dtype refuses any number that does not fit."""
    is_one = is_number(value) if isinstance(value, Handle) else isinstance(value, np.generic)
    if is_one and dtype.kind == "i":
        node = to_node("setitem", value, None, None if isinstance(value, Handle) else CPU)
        may_not_fit = node.dtype.kind != "c" and dt.promote(node.dtype, dtype) is not dtype
        if may_not_fit and node.route is not TRACED:
            value = read(node).item()
    return value_for("setitem", value, dtype, shape)


def _is_same_window(view: View, value: Any) -> bool:
    if not isinstance(value, Handle) or value._node is not None:
        return False
    other = value._link
    return (
        isinstance(other, View)
        and other.is_strided
        and other.base is view.base
        and other.layout == view.layout
        and other.carrier is view.carrier
        and other.part is view.part
    )


def is_single(value: Any) -> bool:
    return type(value) in WEAK or getattr(value, "shape", None) == ()


def select(x: Handle, key: Any, single: bool) -> tuple[View, Selection | Node | None]:
    """The region of `x` that a subscript addresses, and what chooses elements within it.

    That is nothing, index arrays or, if they are all to get a `single` value, perhaps a mask.
    """
    source = as_view(x, to_assign=True)
    if not single and (found := _along_one_axis(source.shape, key)) is not None:
        return source, Selection(source.layout, [found[0]], found[1])
    view, key = _resolve(source, key)
    if view is not None:
        return view, None
    if single and (masked := keys.masked(source.layout, key)):
        layout, mask = masked
        # A mask of long rows has few positions, and by those the CPU writes in place.
        if source.device is not CPU or mask.host is None or _LONG_ROW * mask.size > prod(layout[0]):
            return source.moved(layout), mask
    selection = keys.advanced(source.layout, key)
    return source.moved(selection.layout), selection


def _set_region(x: Handle, layout: Layout, value: Any) -> None:
    """Assign to what a basic subscript selects of a plain array."""
    assert x._node is not None
    dtype, new = x._node.dtype, node_of_own(value) if isinstance(value, Handle) else None
    if new and new.shape == layout[0] and new.dtype is dtype and 0 < new.size < x._node.size:
        if unchecked or not write_stored(x, new, layout):
            update(x, new, layout)
    elif not _is_same_window(region := View(x, layout, dtype, x._node.device), value):
        region.write(None, _region_value(value, dtype, layout[0]))


def assign(x: Handle, key: Any, value: Any) -> None:
    """Hold the lock."""
    if (x._node or node_of_own(x)) and x._node and (layout := _direct(x._node, key)) is not None:
        _set_region(x, layout, value)
        return
    key = _with_integers(key) or key
    single = is_single(value)
    if single and x._node is not None and (mask := _whole_mask(x._node.shape, key)):
        store(x, where(mask, value_for("setitem", value, x._node.dtype, ()), x._node))
        return
    if not single and (count := _known_count(x, key)) is not None:
        view = as_view(x, to_assign=True)
        new = value_for("setitem", value, view.dtype, (count, *view.shape))
        if count:
            view.write(None, assignable("setitem", new, view.dtype, view.shape))
        return
    view, choice = select(x, key, single)
    if choice is None:
        if not _is_same_window(view, value):  # x[i] += v ends by assigning x[i] to itself
            view.write(None, _region_value(value, view.dtype, view.shape))
    elif isinstance(choice, Node):
        new = value_for("setitem", value, view.dtype, ())
        view.write(None, where(choice, new, view.read()))
    else:
        shape = scatter.selected_shape(choice)
        new = value_for("setitem", value, view.dtype, shape)
        if 0 not in shape:
            scatter.assign(view, choice, shape, new)
