"""The addresses of NumPy's vector loops, so that compiled code can call them without the GIL."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_int, c_ssize_t, c_void_p
from functools import cache
from typing import Any

import numpy as np

#: A loop takes its operands' addresses, a count, their strides in bytes, and data of its own.
_CALL = ctypes.CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_void_p)
_PROBE = 67


class _Ufunc(ctypes.Structure):
    """The start of `PyUFuncObject`, which is a part of NumPy's stable C interface."""

    _fields_ = (
        ("header", ctypes.c_char * object.__basicsize__),
        *[(name, c_int) for name in ("nin", "nout", "nargs", "identity")],
        ("functions", POINTER(c_void_p)),
        ("data", POINTER(c_void_p)),
        ("ntypes", c_int),
    )


@cache
def loop_of(ufunc: np.ufunc, dtypes: tuple[np.dtype[Any], ...]) -> tuple[int, int] | None:
    """The loop for these inputs and this output, and its data; if it is what the ufunc runs."""
    *given, result = [dtype.char for dtype in dtypes]
    types, fields = f"{''.join(given)}->{result}", _Ufunc.from_address(id(ufunc))
    if types not in ufunc.types or (fields.nargs, fields.ntypes) != (len(dtypes), ufunc.ntypes):
        return None
    place = ufunc.types.index(types)
    function, data = fields.functions[place], (fields.data[place] if fields.data else 0) or 0
    if not function:
        return None
    # NumPy is free to register a newer loop, and to leave this one in its table.
    arrays = [np.linspace(k - 2.3, 5.1 + k, _PROBE).astype(x) for k, x in enumerate(dtypes)]
    addresses = (c_void_p * len(arrays))(*[x.ctypes.data for x in arrays])
    strides = (c_ssize_t * len(arrays))(*[x.itemsize for x in arrays])
    _CALL(function)(addresses, ctypes.byref(c_ssize_t(_PROBE)), strides, data)
    return (function, data) if arrays[-1].tobytes() == ufunc(*arrays[:-1]).tobytes() else None
