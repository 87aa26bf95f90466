"""For composed functions whose steps may overflow or divide by zero, and are then discarded."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeVar, cast

from .config import call_with, current

F = TypeVar("F", bound=Callable[..., Any])


def quiet(function: F) -> F:
    """The function raises no floating-point error, whatever `errstate` says."""

    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if not current().raises:
            return function(*args, **kwargs)
        return call_with({"raises": False}, function, args, kwargs)

    return cast(F, call)
