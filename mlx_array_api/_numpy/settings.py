"""Printing and error settings, and the helpers of NumPy's that compute no array.

Arrays are printed by NumPy, so its settings are ours.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy import (
    base_repr,
    binary_repr,
    format_float_positional,
    format_float_scientific,
    get_printoptions,
    geterr,
    printoptions,
    set_printoptions,
)

from .._array.array import as_array
from .._array.handle import load
from .._base.errors import warn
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
    "geterr",
    "printoptions",
    "set_printoptions",
    "seterr",
]


def _check_actions(name: str, actions: dict[str, Any]) -> None:
    if unheeded := sorted({*actions.values()} & {"raise", "call", "print", "log"}):
        warn(
            f"{name}: {unheeded[0]!r} applies only to NumPy's own arrays. Ours never report a "
            "floating-point error, so test results with isfinite",
            UserWarning,
        )


def errstate(
    *,
    call: Any = None,
    all: Any = None,
    divide: Any = None,
    over: Any = None,
    under: Any = None,
    invalid: Any = None,
) -> np.errstate:
    """NumPy's context, for its own arrays. Ours always act as under "ignore"."""
    actions = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    _check_actions("errstate", actions)
    return np.errstate(**actions, **({} if call is None else {"call": call}))


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """Set NumPy's handling of errors in its own arrays, and return the old settings."""
    actions = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    _check_actions("seterr", actions)
    return np.seterr(**actions)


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
