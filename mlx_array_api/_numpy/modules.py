"""NumPy's modules: those that serve as they are, and ours in place of the others."""

import sys
from functools import partial, update_wrapper
from types import ModuleType
from typing import Any

import numpy as np
from numpy import dtypes, exceptions, ma, typing

from .._array.array import Array
from . import emath, testing

__all__ = ["dtypes", "emath", "exceptions", "ma", "polynomial", "testing", "typing"]


def _on_numpy(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    def convert(x: Any) -> Any:
        return np.array(x) if type(x) is Array else x

    coefficients = args[1] if len(args) > 1 else kwargs.get("c", ())
    if function.__name__.endswith("val") and np.ndim(coefficients) < 2:
        return function(*args, **kwargs)  # which is plain arithmetic, and so lazy
    return function(*map(convert, args), **{name: convert(x) for name, x in kwargs.items()})


def _converting(module: ModuleType) -> ModuleType:
    """A module of polynomials. NumPy's evaluate at any array but their own as if at one point."""
    twin = ModuleType(module.__name__)
    vars(twin).update(vars(module))
    for name in module.__all__:
        if isinstance(member := getattr(module, name), ModuleType):
            setattr(twin, name, _converting(member))
        elif "val" in name or "grid" in name:
            setattr(twin, name, update_wrapper(partial(_on_numpy, member), member))
    return twin


polynomial = _converting(np.polynomial)


def register(name: str) -> None:
    """Make one of these, and the modules that it lists, what importing that full name gives."""
    module = sys.modules[name] = globals()[name.rpartition(".")[2]]
    for inner in module.__all__:
        if isinstance(member := vars(module).get(inner), ModuleType):
            sys.modules[f"{name}.{inner}"] = member
