"""NumPy converts a list of numbers and small arrays, such as a loop writes out at each step."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import current, default_device, default_dtype
from .._base.contexts import STRICT
from .._base.devices import CPU, GPU, Device
from .._base.shapes import MAX_RANK
from .._ir.signature import Signature
from .._primitives.base import Value
from .._runtime.routing import PARTIAL
from .at_once import holding
from .handle import Handle

A = TypeVar("A", bound=Handle)

LISTS = list, tuple
_BARE = frozenset({bool, int, float, complex, np.float64, np.int64})
#: From the dtype that NumPy finds: those that give what converting each item would.
_CONVERSIONS = {
    (found._index, wanted._index)
    for found, wanted in (
        (dt.int64, dt.float64),
        (dt.float64, dt.float32),
        (dt.complex128, dt.complex64),
    )
}
_LONGEST = 128  # of a list and of its rows: longer ones are looked through sooner in bulk


def held(items: Any, most: int, kinds: set[Signature], depth: int = 1) -> list[Any]:
    """Nested lists with NumPy's values for our arrays; or raise, unless those are small and held.

    For each dtype and device among them, `kinds` gets the signature of such a number.
    """
    if _BARE.issuperset(map(type, items)):
        return items
    values = []
    for x in items:
        if isinstance(x, Handle):
            spec = x._node or x._link
            kinds.add(spec.signature.number)
            x = spec.peek(x, most)
        elif type(x) not in _BARE:
            x = held(x, most, kinds, depth + 1) if type(x) in LISTS and depth < MAX_RANK else None
        if x is None:
            raise ValueError("the general way must do this")
        values.append(x)
    return values


def _is_short(items: Any) -> bool:
    if not 0 < len(items) <= _LONGEST:
        return False
    if type(row := items[0]) not in LISTS:
        return True
    return 0 < len(row) <= _LONGEST and type(row[0]) not in LISTS


def _in_singles(items: Any, kinds: set[Signature], found: dt.DType) -> dt.DType | None:
    """What NumPy's doubles are if Python's floats are singles; or None, if the nesting decides."""
    if any([dt.is_double(kind.dtype) for kind in kinds]):
        return found
    types = {type(x) for row in items for x in (row if type(row) in LISTS else (row,))}
    if not types.isdisjoint((*LISTS, np.float64, np.int64)):
        return None
    if kinds and (int in types or any([kind.dtype.kind in "iu" for kind in kinds])):
        return found if types.isdisjoint((float, complex)) else None
    return default_dtype(found.kind)


def converted(
    items: Any, most: int, dtype: dt.DType | None, device: Device | None
) -> tuple[Value, dt.DType, Device] | None:
    """As `asarray`, if NumPy can tell that from arrays of up to `most` elements."""
    kinds: set[Signature] = set()
    try:
        value: Value = np.array(held(items, most, kinds))
        if (found := dt.FROM_NUMPY.get(value.dtype)) is None:
            return None
        if dtype is None:
            is_plain = current().default_float is dt.float64 or not dt.is_double(found)
            dtype = found if is_plain else _in_singles(items, kinds, found)
        if dtype is not found:
            if dtype is None or (found._index, dtype._index) not in _CONVERSIONS:
                return None
            value = STRICT.copy().run(value.astype, dtype._numpy)
    except (ArithmeticError, ValueError):
        return None
    home = CPU if kinds or device else default_device()
    for kind in kinds:
        if kind.dtype is dt.bfloat16:  # which the host holds as float32
            return None
        if kind.device is GPU:
            home = GPU
    return value, dtype, device or home


def from_list(
    cls: type[A], items: Any, dtype: dt.DType | None = None, device: Device | None = None
) -> A | None:
    """The same as an array, unless the list is long."""
    if not ((most := current().direct) and _is_short(items)):
        return None
    found = converted(items, most // len(items), dtype, device)
    return None if found is None else holding(cls, *found)


def as_operand(cls: type[A], x: Any) -> A | None:
    """A short list, or a small array of NumPy's such as SciPy gives, beside one of our arrays."""
    if type(x) in LISTS:  # if floats are single, the operation decides which they are here
        return from_list(cls, x, None, CPU) if current().default_float is dt.float64 else None
    is_small = type(x) is ndarray and x.ndim and 0 < PARTIAL * x.size <= current().direct
    if is_small and (dtype := dt.FROM_NUMPY.get(x.dtype)):
        return holding(cls, x.copy(), dtype, CPU)
    return None
