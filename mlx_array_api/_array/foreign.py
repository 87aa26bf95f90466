"""Operands of other libraries that carry a meaning: units, labels or a mask.

NumPy lets such an operand take over a call. So do we, by handing the call to NumPy.
"""

from __future__ import annotations

import numbers
import operator
from collections.abc import Callable
from datetime import timedelta
from functools import lru_cache
from typing import Any

import numpy as np

from . import interop
from .handle import Handle, is_number

_OPERATORS = {
    "add": "add",
    "subtract": "sub",
    "multiply": "mul",
    "divide": "truediv",
    "floor_divide": "floordiv",
    "remainder": "mod",
    "pow": "pow",
    "matmul": "matmul",
    "bitwise_and": "and",
    "bitwise_or": "or",
    "bitwise_xor": "xor",
    "bitwise_left_shift": "lshift",
    "bitwise_right_shift": "rshift",
    "less": "lt",
    "less_equal": "le",
    "greater": "gt",
    "greater_equal": "ge",
    "equal": "eq",
    "not_equal": "ne",
}


def _takes_over(kind: type) -> bool:
    """Whether NumPy would let an operand of this type decide what a call gives."""
    if issubclass(kind, np.ndarray):
        return kind is not np.ndarray and not issubclass(kind, np.memmap)
    if issubclass(kind, Handle | np.generic):
        return False
    if kind.__module__.startswith("scipy.sparse."):  # which ask by `__array_priority__` alone
        return hasattr(kind, "__array_priority__") and hasattr(kind, "toarray")
    return bool(getattr(kind, "__array_ufunc__", None) or hasattr(kind, "__array_function__"))


takes_over: Callable[[type], bool] = lru_cache(maxsize=1024)(_takes_over)


def operate(name: str, x: Handle, other: Any, reflected: bool) -> Any:
    """An operator of `x` and an operand that takes over."""
    if hasattr(other, "__array__") and not hasattr(other, "__array_function__"):
        return NotImplemented  # labels: xarray's own operator keeps our array, and so stays lazy
    function, ours = getattr(operator, f"__{_OPERATORS[name]}__"), interop.to_numpy(name, x)
    return function(other, ours) if reflected else function(ours, other)


def operate_in_place(name: str, x: Handle, other: Any) -> Any:
    """The same for an augmented assignment, which NumPy does in the memory of `x`."""
    memory = interop.to_numpy(name, x, None, False)
    result = getattr(operator, f"__i{_OPERATORS[name]}__")(memory, other)
    return x if result is memory else result


def with_quantity(name: str, x: Any, other: Any, reflected: bool) -> Any:
    """A number meets a `Fraction`, a `Decimal` or a `timedelta` as Python's number would."""
    if not (is_number(x) and isinstance(other, numbers.Number | timedelta)):
        return NotImplemented
    function = getattr(operator, f"__{_OPERATORS[name]}__")
    return function(other, x.item()) if reflected else function(x.item(), other)


def is_equal(x: Any, other: Any) -> bool | None:
    """Whether the elements of `x` equal what is no operand, or None if that is for it to say."""
    kind = type(other)
    if other is None or isinstance(other, str | bytes):
        return False
    if isinstance(other, numbers.Number):
        if not is_number(x):
            raise TypeError(f"equal: cannot compare an array with a {kind.__name__}")
        return bool(x.item() == other)
    return False if kind.__eq__ is object.__eq__ and not hasattr(kind, "__array__") else None  # type: ignore[comparison-overlap]
