"""Single numbers: the 0-d arrays that stand where NumPy has scalars.

A 0-d array that is no view or loan is a number, unless it was made 0-d on purpose, as by `asarray`
or `zeros`, and so is marked `_mutable`. That costs other operations nothing, and keeps one class
for all. A number stays lazy, and can be assigned into, as SciPy does. Otherwise it is a value:

- ``v += w`` makes a new number, and its views and loans are of a copy (`handle.py`).
- An integer subscripts as an `int` does (`indexing.py`), and repeats a list.
- It hashes as Python's number of the same value does, and is an instance of `numbers.Real` or kin.
"""

from __future__ import annotations

import numbers
import operator
from typing import Any

from .._ir.node import TRACED
from .handle import Handle, boxed, is_number


@numbers.Integral.register
class Integer:
    """What an integer number gives as its `__class__`."""


@numbers.Real.register
class Floating:
    """What a real number gives as its `__class__`."""


@numbers.Complex.register
class ComplexFloating:
    """What a complex number gives as its `__class__`."""


_BY_KIND = {"b": None, "i": Integer, "u": Integer, "f": Floating, "c": ComplexFloating}


def is_integer_number(x: Any) -> bool:
    return isinstance(x, Handle) and is_number(x) and (x._node or x._link).dtype.kind in "iu"


def repeats(x: Handle, other: Any) -> bool:
    """Whether ``x * other`` is the repetition of a sequence, which Python does by `__index__`."""
    return isinstance(other, list | tuple) and is_integer_number(x)


class Numbers(Handle):
    __slots__ = ()
    _is_number = is_number

    @property  # type: ignore[misc]
    def __class__(self) -> Any:
        # `isinstance` asks here once the true type has failed. It must not hear `float`, or
        # array-api-extra, and so SciPy, would no longer take the number for an array.
        spec = self._node or self._link
        if spec.shape or not is_number(self):
            return type(self)
        return _BY_KIND[spec.dtype.kind] or type(self)

    def __dir__(self) -> list[str]:
        return dir(type(self))  # the default goes by `__class__`

    def __hash__(self: Any) -> int:
        if not is_number(self):
            raise TypeError("hash: unhashable type: only single numbers hash, not arrays")
        if self._node and self._node.route is TRACED and self._node.dtype.kind in "fc":
            # A cache would answer with what it had made of another number, and of its derivative.
            raise TypeError(f"hash: unhashable number, traced by {self._node.tracer.trace.name}")
        value = self.item()
        return hash(value) if value == value else object.__hash__(self)

    def __reduce_ex__(self, protocol: Any) -> Any:
        if not is_number(self):
            return super().__reduce_ex__(protocol)
        return operator.getitem, (boxed(self), ())

    @property
    def numerator(self: Any) -> int:
        """An integer number as an `int`, as `numbers.Rational` asks."""
        if not is_integer_number(self):
            raise AttributeError("numerator: only an integer number has one")
        return operator.index(self)

    @property
    def denominator(self) -> int:
        """1, for an integer number."""
        if not is_integer_number(self):
            raise AttributeError("denominator: only an integer number has one")
        return 1
