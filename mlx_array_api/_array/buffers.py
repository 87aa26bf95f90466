"""The buffer protocol and the array interface, by which other libraries take an array's memory.

NumPy tries both, in that order, before `__array__`, which alone is told whether a copy is wanted.
So NumPy gets from them only memory that can be shared, which is right whatever it wanted. Python
classes can have a buffer from 3.12 on.
"""

from __future__ import annotations

import sys
import threading
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._ir.node import TRACED, Node
from . import interop
from .handle import Handle, can_lend, storage

F = TypeVar("F", bound=Callable[..., Any])

# The bits of a request, from CPython's pybuffer.h.
_WRITABLE, _STRIDES, _COLUMNS, _INDIRECT = 0x1, 0x10, 0x40, 0x100
_LAYOUT = 0xF0  # strides, and the three kinds of contiguity


class _Request(threading.local):
    """The last request for a buffer, if it failed. NumPy drops the error, and asks otherwise."""

    #: The `id` of the array.
    failed: int | None = None
    #: Why, unless it was refused. The cause may be an interrupt, which must not be lost.
    error: BaseException | None = None


_last = _Request()


class _Refused(TypeError):
    pass


def _guarded_from_entry(function: F) -> F:
    """Let the `try` that opens a function cover its entry too, where signal handlers run."""
    code = function.__code__
    start, length, *rest = code.co_exceptiontable  # of its first range; 128 marks where one begins
    if sys.version_info < (3, 15) and (end := start - 128 + length) < 64:  # which fits in a byte
        function.__code__ = code.replace(co_exceptiontable=bytes([128, end, *rest]))
    return function


def _export(x: Handle, flags: int) -> memoryview:
    _last.failed = _last.error = None
    if flags & _INDIRECT:  # as NumPy and `memoryview` ask
        if not can_lend(x, None) or _is_traced(x):
            _last.failed = id(x)
            raise _Refused("memoryview: this array's memory cannot be shared; x.data is of a copy")
        return interop.to_numpy("buffer", x).data
    if flags & _WRITABLE:
        return interop.to_numpy("buffer", x, None, False).data
    order: Any = "F" if flags & _COLUMNS else "K" if flags & _LAYOUT == _STRIDES else "C"
    return np.asarray(interop.to_numpy("buffer", x), order=order).data


def _is_traced(x: Handle) -> bool:
    return isinstance(node := storage(x), Node) and node.route is TRACED


@_guarded_from_entry
def export(x: Handle, flags: int, /) -> memoryview:
    try:
        return _export(x, flags)
    except _Refused:
        raise
    except BaseException as error:
        _last.error, _last.failed = error, id(x)
        raise


def interface(x: Any) -> dict[str, Any]:
    """``x.__array_interface__``, which is how Pillow reads an array."""
    failed, error = _last.failed, _last.error
    _last.failed = _last.error = None
    if failed == id(x) and error is not None:
        raise error
    if sys.version_info >= (3, 12):
        is_withheld = failed == id(x)  # NumPy is asking, and must go on to `__array__`
    else:
        is_withheld = not (can_lend(x, None) and x.flags.c_contiguous)
    if is_withheld or _is_traced(x):
        raise AttributeError("__array_interface__: this array has none; use numpy.asarray(x)")
    array = np.asarray(interop.to_numpy("__array_interface__", x), order="C")
    # An address would not keep the loan alive, as the array does.
    return array.__array_interface__ | {"data": array, "strides": array.strides}
