"""Reading and writing through a subscript."""

from __future__ import annotations

from typing import Any

from .. import _dtypes as dt
from .._devices import CPU
from .._graph import movement
from .._graph.arithmetic import where
from .._graph.convert import constant
from .._primitives.indexing import GATHER, SCATTER, gathered_shape
from .._runtime.node import Node
from .._runtime.record import record
from .._runtime.streams import lock
from .._shapes import Shape
from . import keys
from .handle import Handle, View, as_view, assignable, load, store
from .keys import Selection
from .operands import WEAK, to_node


def _resolve(source: View, key: Any) -> tuple[View | None, tuple[Any, ...]]:
    """The view that a basic subscript selects, or None; and the subscript, normalised."""
    if type(key) is not tuple:
        key = tuple(key) if isinstance(key, tuple) else (key,)
    layout = keys.basic(source.layout, key)
    if layout is None:
        key = keys.normalize(key)
        layout = keys.basic(source.layout, key)
    return None if layout is None else source.moved(layout), key


def get_item(x: Handle, key: Any) -> Node | View:
    source = as_view(x)
    view, key = _resolve(source, key)
    if view is None:
        selection = keys.advanced(source.layout, key)
        chosen = source.moved(selection.layout).read()
        return record(GATHER, (chosen, *selection.indices), selection.axis)
    if view.shape or ... in key:
        return view
    return view.read()  # NumPy gives a scalar here, which later writes do not change


def value_for(name: str, value: Any, dtype: dt.DType, shape: Shape) -> Node:
    """What is assigned to a region of this dtype and shape, as a node."""
    if type(value) in WEAK:
        return constant(name, value, dtype)
    node = load(value) if isinstance(value, Handle) else to_node(name, value, dtype, CPU)
    return assignable(name, node, dtype, shape)


def selected_shape(selection: Selection) -> Shape:
    shapes = [index.shape for index in selection.indices]
    return gathered_shape(selection.layout[0], shapes, selection.axis)


def _is_same_window(view: View, value: Any) -> bool:
    if not isinstance(value, Handle) or value._node is not None:
        return False
    other = value._link
    return (
        isinstance(other, View)
        and other.base is view.base
        and (other.layout, other.carrier, other.part) == (view.layout, view.carrier, view.part)
    )


def _set_masked(x: Handle, mask: Node, value: Any) -> bool:
    """Assign one value under a mask by a selection, which needs no count of the mask."""
    spec = x._node or x._link
    if type(value) not in WEAK and getattr(value, "shape", None) != ():
        return False
    if mask.shape != spec.shape[: len(mask.shape)]:
        return False
    mask = movement.reshape(mask, mask.shape + (1,) * (len(spec.shape) - len(mask.shape)))
    store(x, where(mask, value_for("setitem", value, spec.dtype, ()), load(x)))
    return True


def set_item(x: Handle, key: Any, value: Any) -> None:
    with lock:  # threads may write to different parts of one array
        source = as_view(x)
        view, key = _resolve(source, key)
        if view is not None:
            if not _is_same_window(view, value):  # x[i] += v ends by assigning x[i] to itself
                view.write(None, value_for("setitem", value, view.dtype, view.shape))
            return
        if len(key) == 1 and keys.is_mask(key[0]) and _set_masked(x, key[0], value):
            return
        selection = keys.advanced(source.layout, key)
        shape = selected_shape(selection)
        values = value_for("setitem", value, source.dtype, shape)
        if 0 not in shape:
            view = source.moved(selection.layout)
            inputs = (view.read(), values, *selection.indices)
            view.write(None, record(SCATTER, inputs, selection.axis, "set"))


def select(x: Handle, key: Any) -> tuple[View, Selection | None]:
    """The part of `x` that a subscript addresses, and its index arrays if it has any."""
    source = as_view(x)
    view, key = _resolve(source, key)
    if view is not None:
        return view, None
    selection = keys.advanced(source.layout, key)
    return source.moved(selection.layout), selection
