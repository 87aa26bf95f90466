"""Arguments that SciPy refuses get SciPy's own exception, word for word."""

from __future__ import annotations

from collections.abc import Callable
from functools import wraps
from typing import Any

from .._array.array import Array
from .._numpy.routines._common import is_traced
from ._delegation import F, Unsupported, computed


class Invalid(Exception):
    """SciPy raises a ValueError for these arguments. The message says what is wrong."""


def checked(module: str) -> Callable[[F], F]:
    """As `computed`, for a function that may raise `Invalid`."""

    def mark(function: F) -> F:
        @wraps(function)
        def call(*args: Any, **kwargs: Any) -> Any:
            try:
                return function(*args, **kwargs)
            except Invalid as error:
                given = *args, *kwargs.values()
                if any([type(x) is Array and is_traced(x) for x in given]):  # SciPy cannot read it
                    raise ValueError(f"{function.__name__}: {error}") from None
                raise Unsupported(str(error)) from None

        return computed(module)(call)  # type: ignore[return-value]

    return mark
