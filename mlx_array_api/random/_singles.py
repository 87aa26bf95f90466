"""A single draw is one of Python's numbers, as in NumPy, so that it leaves float32 as it is."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

import numpy as np

from .._array.array import Array
from .._array.handle import boxed, load
from .._array.operands import WEAK
from .._base import dtypes as dt
from .._base.config import call_with, current
from .._ir.node import TRACED
from .._transforms.batching import is_mapping

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

#: Whoever gives one of these asks for an array.
_OF_ARRAYS = ("size", "dtype", "out", "device")


def _is_number(x: Any) -> bool:
    if type(x) in WEAK:
        return True
    if type(x) is Array:
        return not x.shape and load(x).route is not TRACED
    return np.isscalar(x) or x is None or getattr(x, "shape", None) == ()


def as_sized(result: Any, size: Any) -> Any:
    """With ``size=()`` a draw is a 0-d array and no number, as in NumPy."""
    return (
        boxed(result) if size is not None and type(result) is Array and not result.shape else result
    )


def single(method: F) -> F:
    """The method gives Python's number for single parameters, unless that is traced.

    It is `quiet` too, without the cost of a second wrapper.
    """
    first = method.__code__.co_varnames.index("size")

    def asks_for_array(args: tuple[Any, ...], kwargs: dict[str, Any]) -> bool:
        for option in (*args[first:], *map(kwargs.get, _OF_ARRAYS if kwargs else ())):
            if option is not None:
                return True
        return False

    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        if (settings := current()).raises:
            return call_with({"raises": False}, call, args, kwargs)
        if (
            settings.default_float is not dt.float64
            and not (asks_for_array(args, kwargs) or is_mapping())
            and all(map(_is_number, (*args[1:], *kwargs.values())))
        ):
            return call_with({"default_float": dt.float64}, call, args, kwargs)  # as Python's are
        result = method(*args, **kwargs)
        if type(result) is not Array or result.shape or load(result).route is TRACED:
            return result
        if not asks_for_array(args, kwargs):
            return result.item()
        return as_sized(result, args[first] if len(args) > first else kwargs.get("size"))

    return cast(F, call)


def singles(cls: C) -> C:
    """`single` for each of a class's distributions."""
    for name, member in list(vars(cls).items()):
        if type(member) is FunctionType and not name.startswith("_"):
            setattr(cls, name, single(member))
    return cls
