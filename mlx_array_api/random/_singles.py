"""A single draw is one of Python's numbers, as in NumPy, so that it leaves float32 as it is."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

from .._array.array import Array
from .._array.handle import load
from .._ir.node import TRACED

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

#: Whoever gives one of these asks for an array.
_OF_ARRAYS = ("size", "dtype", "out", "device")


def single(method: F) -> F:
    """The method gives Python's number for single parameters, unless that is traced."""
    first = method.__code__.co_varnames.index("size")

    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        if type(result) is not Array or result.shape or load(result).route is TRACED:
            return result
        for option in (*args[first:], *map(kwargs.get, _OF_ARRAYS if kwargs else ())):
            if option is not None:
                return result
        return result.item()

    return cast(F, call)


def singles(cls: C) -> C:
    """`single` for each of a class's distributions."""
    for name, member in list(vars(cls).items()):
        if type(member) is FunctionType and not name.startswith("_"):
            setattr(cls, name, single(member))
    return cls
