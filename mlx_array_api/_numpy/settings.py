"""Printing and error settings, and the helpers of NumPy's that compute no array.

Arrays are printed by NumPy, so its settings are ours.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import ContextDecorator, contextmanager
from contextvars import ContextVar
from functools import wraps
from typing import Any

import numpy as np
from numpy import (
    base_repr,
    binary_repr,
    get_printoptions,
    getbufsize,
    geterrcall,
    printoptions,
    set_printoptions,
    setbufsize,
    seterrcall,
)

from .._array.array import Array, as_array
from .._array.handle import load
from .._base import config
from .._runtime.evaluate import read

__all__ = [
    "array2string",
    "array_repr",
    "array_str",
    "base_repr",
    "binary_repr",
    "errstate",
    "format_float_positional",
    "format_float_scientific",
    "get_printoptions",
    "getbufsize",
    "geterr",
    "geterrcall",
    "printoptions",
    "set_printoptions",
    "setbufsize",
    "seterr",
    "seterrcall",
]


#: A "warn" that nobody asked for. It is known by identity, and so ``seterr(**old)`` is lazy again.
_UNASKED = "WARN".lower()
_KINDS = ("divide", "over", "under", "invalid")
#: The errors that were set to "warn" by name. NumPy's default of that is no reason to be eager.
_asked: ContextVar[frozenset[str]] = ContextVar("mlx_array_api.warnings", default=frozenset())


def geterr() -> dict[str, Any]:
    """How each floating-point error is handled. Lazy work gives no warning, whatever this says."""
    asked, actions = _asked.get(), np.geterr().items()
    return {k: _UNASKED if v == "warn" and k not in asked else v for k, v in actions}


def _asked_after(actions: dict[str, Any]) -> frozenset[str]:
    named = {kind: action for kind in _KINDS if (action := actions.get(kind) or actions.get("all"))}
    wanted = {kind for kind, action in named.items() if action == "warn" and action is not _UNASKED}
    return _asked.get().difference(named) | wanted


def _reports() -> bool:
    return any([action != "ignore" and action is not _UNASKED for action in geterr().values()])


@contextmanager
def _handling(actions: dict[str, Any]) -> Iterator[None]:
    token = _asked.set(_asked_after(actions))
    try:
        with np.errstate(**actions), config.override(raises=_reports()):
            yield
    finally:
        _asked.reset(token)


class errstate(ContextDecorator):
    """NumPy's context, with its keywords `all`, `divide`, `over`, `under`, `invalid` and `call`.

    If an error is to raise, warn, call or log, NumPy does the arithmetic inside at once.
    """

    def __init__(self, **actions: Any) -> None:
        np.errstate(**actions)  # for its check of the keywords
        self._actions = actions
        self._entered: Any = None

    def _recreate_cm(self) -> errstate:  # for each call of a decorated function
        return errstate(**self._actions)

    def __enter__(self) -> None:
        if self._entered is not None:
            raise TypeError("errstate: Cannot enter `np.errstate` twice")
        self._entered = _handling(self._actions)
        self._entered.__enter__()

    def __exit__(self, *error: object) -> None:
        self._entered.__exit__(*error)


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> dict[str, Any]:
    """Set the handling of floating-point errors as `errstate` does, and return the old settings."""
    old = geterr()
    actions = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    np.seterr(**actions)
    _asked.set(_asked_after(actions))
    config.change(raises=_reports())
    return old


def array2string(a: Any, *args: Any, **options: Any) -> str:
    """The array as text, with the arguments of NumPy's function."""
    return np.array2string(read(load(as_array("array2string", a))), *args, **options)


def array_str(
    a: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """``str(a)``, with other print options."""
    with printoptions(linewidth=max_line_width, precision=precision, suppress=suppress_small):
        return str(as_array("array_str", a))


def array_repr(
    arr: Any,
    max_line_width: int | None = None,
    precision: int | None = None,
    suppress_small: bool | None = None,
) -> str:
    """``repr(arr)``, with other print options."""
    with printoptions(linewidth=max_line_width, precision=precision, suppress=suppress_small):
        return repr(as_array("array_repr", arr))


def _of_scalars(function: Callable[..., str]) -> Callable[..., str]:
    """NumPy would take one of our numbers for a double, and print digits that it does not have."""

    @wraps(function)
    def formatted(x: Any, *args: Any, **kwargs: Any) -> str:
        return function(x.to_numpy()[()] if type(x) is Array else x, *args, **kwargs)

    formatted.__module__ = __name__
    return formatted


format_float_positional = _of_scalars(np.format_float_positional)
format_float_scientific = _of_scalars(np.format_float_scientific)
