"""NumPy converts a list of numbers and small arrays, such as a loop writes out at each step."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np
from numpy import ndarray

from .._base import dtypes as dt
from .._base.config import current, default_device
from .._base.devices import CPU, GPU, Device
from .._base.shapes import MAX_RANK
from .._ir.signature import Signature
from .._primitives.base import Value
from .at_once import holding
from .handle import Handle

A = TypeVar("A", bound=Handle)

LISTS = list, tuple
_BARE = frozenset({bool, int, float, complex, np.float64, np.int64})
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


def from_list(
    cls: type[A], items: Any, dtype: dt.DType | None = None, device: Device | None = None
) -> A | None:
    """As `asarray`, unless the list is long or its numbers would have to be rounded."""
    settings = current()
    if not (settings.at_once and settings.default_float is dt.float64 and _is_short(items)):
        return None
    kinds: set[Signature] = set()
    try:
        value: Value = np.array(held(items, settings.at_once // len(items), kinds))
    except (OverflowError, ValueError):
        return None
    if dtype is dt.float64 and value.dtype.kind == "i":
        value = value.astype(float)
    if (found := dt.FROM_NUMPY.get(value.dtype)) is None or found is not (dtype or found):
        return None
    home = CPU if kinds or device else default_device()
    for kind in kinds:
        if kind.dtype is dt.bfloat16:  # which the host holds as float32
            return None
        if kind.device is GPU:
            home = GPU
    return holding(cls, value, found, device or home)


def as_operand(cls: type[A], x: Any) -> A | None:
    """A short list, or a small array of NumPy's such as SciPy gives, beside one of our arrays."""
    if type(x) in LISTS:
        return from_list(cls, x, None, CPU)
    is_small = type(x) is ndarray and x.ndim and 0 < x.size <= current().unfused
    if is_small and (dtype := dt.FROM_NUMPY.get(x.dtype)):
        return holding(cls, x.copy(), dtype, CPU)
    return None
