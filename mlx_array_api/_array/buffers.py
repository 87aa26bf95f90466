"""The buffer protocol, by which compiled code such as scikit-learn's takes an array.

Python classes can have it from 3.12 on. NumPy then tries it before `__array__`, which alone is told
whether a copy is wanted, and drops any error. It asks just as `memoryview` does, and a
loan would make ``np.array(x)`` copy twice. So that one request is granted only to callers that may
need it, and only for memory that can be shared, which is right whoever asked.
"""

from __future__ import annotations

from types import FrameType
from typing import Any

import numpy as np

from . import interop
from .handle import Handle, can_lend

# The bits of a request, from CPython's pybuffer.h.
_WRITABLE, _STRIDES, _COLUMNS, _INDIRECT = 0x1, 0x10, 0x40, 0x100
_LAYOUT = 0xF0  # strides, and the three kinds of contiguity

#: The last array whose loan failed, and why. The cause may be an interrupt, which must not be lost.
dropped: list[tuple[Handle, BaseException]] = []


def raise_dropped(x: Handle) -> None:
    failures, dropped[:] = dropped[:], []
    for owner, error in failures:
        if owner is x:
            raise error


def _needs_memoryview(caller: FrameType) -> bool:
    # scikit-learn's compiled functions pick their dtype from a memoryview, and have no frame.
    package = caller.f_globals.get("__name__", "").partition(".")[0]
    return package == "sklearn" or "memoryview" in caller.f_code.co_names


def export(x: Handle, flags: int, caller: FrameType | None) -> memoryview:
    if flags & _INDIRECT:
        dropped.clear()
        if not (caller and _needs_memoryview(caller) and can_lend(x, None)):
            raise TypeError("memoryview: this array is not shared in this way; use x.data")
        try:
            return interop.to_numpy("__array__", x).data
        except BaseException as error:
            dropped.append((x, error))
            raise
    if flags & _WRITABLE:
        return interop.to_numpy("buffer", x, None, False).data
    order: Any = "F" if flags & _COLUMNS else "K" if flags & _LAYOUT == _STRIDES else "C"
    return np.asarray(interop.to_numpy("buffer", x), order=order).data
