"""A single draw is one of Python's numbers, as in NumPy, so that it leaves float32 as it is."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any, TypeVar, cast

from .._array.array import Array
from .._ir.node import TRACED

F = TypeVar("F", bound=Callable[..., Any])
C = TypeVar("C", bound=type)

#: Whoever gives one of these asks for an array.
_OF_ARRAYS = ("size", "dtype", "out", "device")


def as_python(draw: Array) -> Any:
    """A draw of no shape as Python's number, unless a transform is tracing it."""
    node = draw._node
    return draw if draw.shape or (node and node.route is TRACED) else draw.item()


def single(method: F) -> F:
    """The method gives Python's number for single parameters, if no array is asked for."""
    first = method.__code__.co_varnames.index("size")

    @wraps(method)
    def call(*args: Any, **kwargs: Any) -> Any:
        result = method(*args, **kwargs)
        for option in (*args[first:], *map(kwargs.get, _OF_ARRAYS if kwargs else ())):
            if option is not None:
                return result
        return as_python(result)

    return cast(F, call)


def singles(cls: C) -> C:
    """`single` for each of a class's distributions."""
    for name, member in list(vars(cls).items()):
        if type(member) is FunctionType and not name.startswith("_"):
            setattr(cls, name, single(member))
    return cls
