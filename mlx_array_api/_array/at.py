"""Functional updates: ``x.at[index].add(v)`` and its kin."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Generic, TypeVar

from .._base import dtypes as dt
from .._base.config import current
from .._graph.arithmetic import Operand, as_dtype, binary, negative_power, unary, where
from .._graph.convert import cast, constant
from .._graph.ranges import require_non_negative
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.indexing import ACCUMULATE, ACCUMULATE_IN_TURN
from .._runtime.record import record
from .._runtime.routing import UNFUSED
from . import direct, indexing, scatter
from .handle import Handle, View, assignable, load, store
from .keys import Selection
from .operands import operand_of

A = TypeVar("A", bound=Handle)


def _accumulation(op: ew.Elementwise, values: Node) -> tuple[Primitive, str, Node]:
    """The primitive that applies `op` at index arrays, its mode, and the values to give it."""
    kind = values.dtype.kind
    if op is ew.SUBTRACT:
        op, values = ew.ADD, unary(ew.NEGATIVE, values)
    elif op is ew.POW and kind == "i":
        values = require_non_negative(values, negative_power)
    # MLX's scatter has no division or power, and mishandles complex NaNs in an extremum.
    direct = op in (ew.ADD, ew.MULTIPLY) or (op in (ew.MINIMUM, ew.MAXIMUM) and kind != "c")
    return ACCUMULATE if direct else ACCUMULATE_IN_TURN, op.name, values


def _updated(op: ew.Elementwise, x: Node, values: Node, choice: Selection | Node | None) -> Node:
    if choice is None:
        return binary(op, x, values)
    if isinstance(choice, Selection):
        primitive, mode, values = _accumulation(op, values)
        return record(primitive, (x, values, *choice.indices), choice.axis, mode)
    # Elements outside the mask are kept from `op`, or their NaNs would reach a gradient.
    inside = where(choice, x, constant(op.name, 1, x.dtype))
    return where(choice, binary(op, inside, values), x)


def update(name: str, op: ew.Elementwise, x: Handle, key: Any, values: Any) -> None:
    """Apply `op` to ``x[key]`` in place, once for each time that an element is named."""
    operand: Operand = operand_of(name, values)
    with lock:  # threads may update one array
        view, choice = indexing.select(x, key, indexing.is_single(values))
        shape = scatter.selected_shape(choice) if isinstance(choice, Selection) else view.shape
        # A dry run on one element checks the dtypes, and finds the one that the work is done in.
        dtype = binary(op, constant(name, 1, view.dtype), operand).dtype
        if not dt.same_kind(dtype, view.dtype) and {dtype.kind, view.dtype.kind} != {"i", "u"}:
            raise TypeError(f"{name}: cannot store a result of {dtype} in an array of {view.dtype}")
        node = assignable(name, as_dtype(name, operand, dtype), dtype, shape)
        if 0 in shape:
            return
        base = scatter.sparse_base(view, shape)
        if base is not None and isinstance(choice, Selection):
            primitive, mode, node = _accumulation(op, node)
            store(view.base, scatter.accumulate(primitive, mode, base, choice, node))
        else:
            new = _updated(op, cast(view.read(), dtype), node, choice)
            view.write(None, cast(new, view.dtype))


class At(Generic[A]):
    """``x.at``: subscript it to choose the elements."""

    __slots__ = ("_array", "_wrap")

    def __init__(self, array: A, wrap: Callable[[Node], A]) -> None:
        self._array = array
        self._wrap = wrap

    def __getitem__(self, key: Any) -> Updater[A]:
        return Updater(self._array, key, self._wrap)


class Updater(Generic[A]):
    """``x.at[index]``. Each method returns a new array, and leaves `x` as it is.

    An element that the index names several times is updated that many times, in order.
    """

    __slots__ = ("_array", "_key", "_wrap")

    def __init__(self, array: A, key: Any, wrap: Callable[[Node], A]) -> None:
        self._array = array
        self._key = key
        self._wrap = wrap

    def get(self) -> A:
        """A copy of ``x[index]``."""
        item = indexing.get_item(self._array, self._key)
        return self._wrap(item.read() if isinstance(item, View) else item)

    def set(self, values: Any, /) -> A:
        """A copy of `x` after ``x[index] = values``."""
        result = self._wrap(load(self._array))
        if load(result).size > UNFUSED * current().at_once > 0:
            with lock:  # it stays pending, and takes no copy if `x` has died by then
                indexing.assign(result, self._key, values)
        else:
            direct.set_item(result, self._key, values)
        return result

    def _update(self, op: ew.Elementwise, values: Any) -> A:
        result = self._wrap(load(self._array))
        update(f"at[].{'power' if op is ew.POW else op.name}", op, result, self._key, values)
        return result

    def add(self, values: Any, /) -> A:
        """A copy of `x` with `values` added at the index."""
        return self._update(ew.ADD, values)

    def subtract(self, values: Any, /) -> A:
        """A copy of `x` with `values` subtracted at the index."""
        return self._update(ew.SUBTRACT, values)

    def multiply(self, values: Any, /) -> A:
        """A copy of `x` multiplied by `values` at the index."""
        return self._update(ew.MULTIPLY, values)

    def divide(self, values: Any, /) -> A:
        """A copy of `x` divided by `values` at the index."""
        return self._update(ew.DIVIDE, values)

    def power(self, values: Any, /) -> A:
        """A copy of `x` raised to the power `values` at the index."""
        return self._update(ew.POW, values)

    def minimum(self, values: Any, /) -> A:
        """A copy of `x` with the lesser of it and `values` at the index."""
        return self._update(ew.MINIMUM, values)

    def maximum(self, values: Any, /) -> A:
        """A copy of `x` with the greater of it and `values` at the index."""
        return self._update(ew.MAXIMUM, values)

    min = minimum
    max = maximum
