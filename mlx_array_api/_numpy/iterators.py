"""NumPy's iterators over the elements of arrays that broadcast together, in row-major order."""

from __future__ import annotations

from collections.abc import Iterable
from math import prod
from typing import Any, Self

from .._api.manipulation import broadcast_arrays
from .._array.array import Array
from .._array.flat import coordinates

__all__ = ["broadcast", "nditer"]

_FLAGS = {"multi_index", "c_index", "zerosize_ok", "refs_ok"}


class broadcast:
    """The common `shape` of arrays, and an iterator over tuples of their elements."""

    def __init__(self, *arrays: Any) -> None:
        self.iters = tuple([x.flat for x in broadcast_arrays(*arrays)])
        self.shape = self.iters[0].base.shape if arrays else ()
        self.size, self.ndim, self.numiter = prod(self.shape), len(self.shape), len(arrays)
        self.nd = self.ndim

    @property
    def index(self) -> int:
        """How many elements have been given."""
        return self.iters[0].index if self.iters else 0

    def reset(self) -> None:
        """Go back to the first element."""
        self.iters = tuple([flat.base.flat for flat in self.iters])

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Array, ...]:
        if not self.iters:
            raise StopIteration
        return tuple([next(flat) for flat in self.iters])


class nditer:
    """An iterator over 0-d views of the elements of one array, or of a list of arrays.

    The order is always row-major, and there is no buffering and no external loop.
    """

    def __init__(self, op: Any, flags: Iterable[str] | None = None, op_flags: Any = None) -> None:
        if unknown := set(flags or ()) - _FLAGS:
            raise ValueError(f"nditer: the flags {sorted(unknown)} are not supported")
        given = op if isinstance(op, list | tuple) else [op]
        self.operands = broadcast_arrays(*given)
        modes = op_flags or [[]] * len(given)
        modes = [modes] * len(given) if isinstance(modes[0], str) else modes
        for x, operand, mode in zip(given, self.operands, modes, strict=True):
            if operand is not x and {"readwrite", "writeonly"} & set(mode):
                raise ValueError("nditer: an operand to write to must be our array, of full shape")
        self.shape = self.operands[0].shape
        self.itersize = prod(self.shape)
        self.reset()

    def reset(self) -> None:
        """Go back to the first element."""
        self.index, self._started = 0, False

    @property
    def finished(self) -> bool:
        """Whether every element has been passed."""
        return self.index >= self.itersize

    @property
    def multi_index(self) -> tuple[int, ...]:
        """The position of the present element."""
        return coordinates(self.index, self.shape)

    def iternext(self) -> bool:
        """Go to the next element, and tell whether there is one."""
        self.index += 1
        return not self.finished

    def __getitem__(self, operand: int) -> Array:
        return self.operands[operand][(*self.multi_index, ...)]

    def __setitem__(self, operand: int, value: Any) -> None:
        self[operand][...] = value

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Any:
        self.index, self._started = self.index + self._started, True
        if self.finished:
            raise StopIteration
        views = tuple(map(self.__getitem__, range(len(self.operands))))
        return views if len(views) > 1 else views[0]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Nothing is buffered, so there is nothing to write back."""
