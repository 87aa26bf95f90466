"""Who asked for the value of a traced array, to word an error."""

from __future__ import annotations

import sys
from inspect import CO_NESTED
from types import FrameType, FunctionType

import numpy as np


def _public_name(frame: FrameType, library: str) -> str | None:
    if not frame.f_code.co_flags & CO_NESTED:
        return frame.f_code.co_name if frame.f_code.co_name[0].isalpha() else None
    # A library's way to NumPy is often one anonymous wrapper round any of its functions.
    for value in frame.f_locals.values():
        own = isinstance(value, FunctionType) and str(value.__module__).startswith(f"{library}.")
        if (own or isinstance(value, np.ufunc)) and value.__name__[0].isalpha():
            return value.__name__
    return None


def asker() -> str:
    """A clause such as ", in scipy's dct", or nothing if no public function is found."""
    frame: FrameType | None = sys._getframe()
    library = None
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        package = module.partition(".")[0]
        if "array_api" not in module and package != "numpy":  # these are mere go-betweens
            library = library or package
            if package != library:
                break
            if name := _public_name(frame, library):
                return f", in {name}" if library == "__main__" else f", in {library}'s {name}"
        frame = frame.f_back
    return ""
