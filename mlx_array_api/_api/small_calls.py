"""NumPy makes a whole call of a routine, if its operands are small and the host holds them.

Composed from our steps, such a call would take tens of microseconds, and NumPy takes a few. Our
routines differ from NumPy's in other dtypes, and in some special cases that it meets as
floating-point errors. So those calls stay ours, as does any that fails.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import Context
from math import prod
from sys import maxsize
from typing import Any

import numpy as np
from numpy import ndarray

from .._array.array import Array
from .._array.at_once import holding
from .._backends.base import Row
from .._base import dtypes as dt
from .._base.config import Settings, current
from .._base.devices import CPU, GPU, Device
from .._base.shapes import Shape
from .._ir import counters
from .._runtime.routing import PARTIAL, UNFUSED

#: Of the operands' shapes, and of the largest integer among the other arguments.
Measure = Callable[[list[Shape], int], int]


def together(shapes: list[Shape], _: int) -> int:
    return sum(map(prod, shapes))


def _broadcast(shapes: list[Shape], _: int) -> int:
    return prod(map(prod, set(shapes)))


def _pairs(shapes: list[Shape], _: int) -> int:
    return prod(map(prod, shapes))


def _with_margins(shapes: list[Shape], width: int) -> int:
    return prod([length + 2 * width for length in shapes[0]]) if len(shapes) == 1 else maxsize


_BY_MEASURE: dict[Measure, str] = {
    together: """
        append argwhere array_equal average bincount cholesky column_stack concat cumprod cumsum
        delete det diff digitize flatnonzero gradient histogram hstack insert interp intersect1d
        inv isin median nonzero norm percentile polyval quantile setdiff1d solve stack std trace
        tril triu union1d unique unravel_index var vstack
    """,
    _broadcast: "allclose choose clip cross isclose where",
    _pairs: "convolve correlate einsum kron outer",
    _with_margins: "pad",
}
#: For each such routine, a bound on how many elements it touches.
MEASURES: dict[str, Measure] = {
    name: measure for measure, names in _BY_MEASURE.items() for name in names.split()
}

#: Fusion would gain these little, so on the CPU they may be as large as other unfused work.
_UNFUSED = "accumulate bincount convolve correlate histogram interp norm reduceat unique".split()  # noqa: SIM905

ROW = Row(
    "tiny",
    "",
    f"a whole call of {', '.join(f'`{name}`' for name in sorted(MEASURES))}, or of `accumulate` or "
    "`reduceat` of an associative ufunc, on up to "
    f"{Settings('auto').small // PARTIAL:,} elements of float64, int64 or bool that the host "
    f"holds; on the CPU, of {', '.join(f'`{name}`' for name in _UNFUSED)} on up to "
    f"{Settings('auto').small * UNFUSED:,}",
    "NumPy's routine is done before ours has recorded its steps",
)

_DTYPES = frozenset({dt.bool._index, dt.int64._index, dt.float64._index})
_SCALARS = frozenset({bool, int, float, str, type(None), np.bool, np.float64})
_LONGEST_LIST = 32

STRICT = Context()
STRICT.run(np.seterr, all="raise")


class _Ours(Exception):
    """This call is not for NumPy."""


class _Operands:
    """Our arrays in a call's arguments."""

    __slots__ = ("device", "has_doubles", "largest", "most", "shapes")

    def __init__(self, most: int) -> None:
        self.most, self.largest, self.has_doubles = most, 0, False
        self.shapes: list[Shape] = []
        self.device: Device = CPU

    def lent(self, x: Any) -> Any:
        """An argument for NumPy. Arrays are read-only, so it can neither write nor alias unseen."""
        if type(x) is Array:
            spec = x._node or x._link
            value = spec.peek(x, self.most)
            if value is None or spec.dtype._index not in _DTYPES or not value.size:
                raise _Ours
            self.shapes.append(spec.shape)
            self.has_doubles |= spec.dtype is dt.float64
            if spec.device is GPU:
                self.device = GPU
            if type(value) is ndarray:
                (value := value.view()).setflags(write=False)
            return value
        if type(x) in _SCALARS:
            if type(x) is int and x > self.largest:
                self.largest = x
            return x
        if type(x) not in (list, tuple) or not 0 < len(x) <= _LONGEST_LIST:
            raise _Ours
        return type(x)(map(self.lent, x))

    def result(self, value: Any) -> Any:
        if type(value) is bool:
            return value
        if type(value) in (list, tuple):
            return type(value)(map(self.result, value))
        if type(value) is ndarray and not value.flags.writeable:
            raise _Ours
        array = holding(Array, value, dt.FROM_NUMPY[value.dtype], self.device)
        array._mutable = type(value) is ndarray
        return array


def by_numpy(theirs: Callable[..., Any], measure: Measure, args: Any, kwargs: Any) -> Any:
    """The result of NumPy's function as ours, or None if it is not to make this call."""
    settings = current()
    few = settings.at_once // PARTIAL
    operands = _Operands(settings.at_once * UNFUSED if theirs.__name__ in _UNFUSED else few)
    try:
        given = list(map(operands.lent, args))
        options = {key: operands.lent(x) for key, x in kwargs.items()} if kwargs else kwargs
        shapes = operands.shapes
        most = operands.most if operands.device is CPU else few
        is_small = shapes and measure(shapes, operands.largest) <= most
        if not (is_small and (operands.has_doubles or settings.default_float is dt.float64)):
            return None
        result = operands.result(STRICT.copy().run(theirs, *given, **options))
    except (_Ours, ArithmeticError, LookupError, TypeError, ValueError):
        return None
    if counters.active:
        counters.ran_at_once(theirs.__name__, operands.device)
    return result
