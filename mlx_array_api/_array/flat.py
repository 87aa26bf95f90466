"""``x.flat``."""

from __future__ import annotations

from math import prod
from typing import Any

from .._base import layouts
from .._graph import movement
from .._ir.locking import lock
from .._ir.node import Node
from .handle import as_view
from .keys import unravel
from .operands import WEAK, to_node
from .scatter import named_positions


def coordinates(position: int, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The index of the element at a flat position."""
    inner: tuple[int, ...] = ()
    for length in shape[:0:-1]:
        position, rest = divmod(position, length)
        inner = rest, *inner
    return (position, *inner) if shape else ()


class Flat:
    """An array's elements in row-major order, to iterate over, subscript and assign to."""

    __slots__ = ("_index", "base")
    __hash__ = None  # type: ignore[assignment]

    def __init__(self, base: Any) -> None:
        self.base = base
        self._index = 0

    def __len__(self) -> int:
        return prod(self.base.shape)

    def __iter__(self) -> Flat:
        return self

    def __next__(self) -> Any:
        index, shape = self._index, self.base.shape
        if index >= prod(shape):
            raise StopIteration
        self._index += 1
        return self.base[coordinates(index, shape)]

    @property
    def index(self) -> int:
        """The flat position of the next element."""
        return self._index

    @property
    def coords(self) -> tuple[int, ...]:
        """The position of the next element."""
        return coordinates(self.index, self.base.shape)

    def _wrap(self, node: Node) -> Any:
        array = object.__new__(type(self.base))
        array._node, array._value = node, None
        return array

    def _located(self, key: Any) -> tuple[Any, Any]:
        """An array through which writes reach the base, and its subscript for these elements."""
        base, size = self.base, prod(self.base.shape)
        if type(key) is int and -size <= key < size:
            return base, coordinates(key % size, base.shape)
        if type(key) is Flat:
            key = key.copy()
        elif type(key) is bool or key is None:  # NumPy has deprecated the first
            raise IndexError(
                "flat: only integers, slices (`:`), ellipsis (`...`) and integer or boolean "
                f"arrays are valid indices, not {key}"
            )
        elif type(key) is list and key and all([type(item) is bool for item in key]):
            raise IndexError("flat: boolean indices for iterators are not supported in a list")
        if layouts.reshape(as_view(base, to_assign=True).layout, (size,)) is not None:
            return base[None].reshape(-1), key
        positions = named_positions((size,), key, base.device)
        return base, tuple(map(self._wrap, unravel(positions, base.shape)))

    def __getitem__(self, key: Any) -> Any:
        array, key = self._located(key)
        return array[key] if type(key) is tuple and array is self.base else array[key].copy()

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is tuple and not key:
            raise IndexError("flat: Assigning to a flat iterator with a 0-D index is not supported")
        values = None if type(value) in WEAK else to_node("flat", value, self.base.dtype)
        with lock:
            array, key = self._located(key)
            if values is not None:
                if not values.size:
                    return
                if values.shape:
                    values = _cycled(values, array[key].shape)
                value = self._wrap(values)
            array[key] = value

    def __delitem__(self, key: Any) -> None:
        raise TypeError("flat: cannot delete array elements")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self.base.reshape(-1).__array__(dtype, copy)

    def __eq__(self, other: Any) -> Any:
        return self.copy() == other

    def __ne__(self, other: Any) -> Any:
        return self.copy() != other

    def __lt__(self, other: Any) -> Any:
        return self.copy() < other

    def __le__(self, other: Any) -> Any:
        return self.copy() <= other

    def __gt__(self, other: Any) -> Any:
        return self.copy() > other

    def __ge__(self, other: Any) -> Any:
        return self.copy() >= other

    def copy(self) -> Any:
        """The elements as a new vector."""
        return self.base.flatten()


def _cycled(values: Node, shape: tuple[int, ...]) -> Node:
    """The values repeated or cut to fill a shape, as NumPy assigns them."""
    count = prod(shape)
    rows = movement.broadcast_to(movement.flatten(values), (-(-count // values.size), values.size))
    return movement.reshape(movement.narrow(movement.flatten(rows), 0, 0, count), shape)
