"""Printing and error settings, and the helpers of NumPy's that compute no array.

Arrays are printed by NumPy, so its settings are ours.
"""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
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
    "geterr",
    "printoptions",
    "set_printoptions",
    "seterr",
]


def _reports() -> bool:
    """Whether NumPy is told to do more about some error than warn, which our arrays never do."""
    return not {*geterr().values()} <= {"ignore", "warn"}


@contextmanager
def errstate(
    *,
    call: Any = None,
    all: Any = None,
    divide: Any = None,
    over: Any = None,
    under: Any = None,
    invalid: Any = None,
) -> Iterator[None]:
    """NumPy's context. If an error is to raise, call or log, NumPy does the arithmetic at once."""
    actions = {"all": all, "divide": divide, "over": over, "under": under, "invalid": invalid}
    with np.errstate(**actions, **({} if call is None else {"call": call})):  # noqa: SIM117
        with config.override(raises=_reports()):
            yield


def seterr(
    all: Any = None, divide: Any = None, over: Any = None, under: Any = None, invalid: Any = None
) -> Any:
    """Set the handling of floating-point errors as `errstate` does, and return the old settings."""
    old = np.seterr(all, divide, over, under, invalid)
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
