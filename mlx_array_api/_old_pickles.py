"""Where the pickles of earlier releases look for functions and classes that have since moved.

A pickle names them by module path. Add a row here whenever a public one leaves its module.
"""

from __future__ import annotations

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_PACKAGE = __name__.partition(".")[0]

#: For each module that is gone: the names that it had, and the module that has each now.
_GONE = {
    "_config": {"config": "_base.config"},
    "_runtime.observe": {"Profile": "_runtime.profile", "Line": "_runtime.profile"}
    | {"profile": "_runtime.profile"},
}
#: The same for modules that still exist, each of which has ``__getattr__ = moved_from(__name__)``.
_MOVED = {
    "linalg._factorizations": {"matrix_rank": "linalg._spectral", "pinv": "linalg._spectral"},
}


def _find(old: str, name: str) -> Any:
    homes = (_GONE | _MOVED)[old.removeprefix(f"{_PACKAGE}.")]
    if name not in homes:
        raise AttributeError(f"module {old!r} has no attribute {name!r}")
    return getattr(import_module(f"{_PACKAGE}.{homes[name]}"), name)


def moved_from(module: str) -> Any:
    """The ``__getattr__`` of a module that some names have left."""
    return partial(_find, module)


def install() -> None:
    """Stand in for the modules that are gone."""
    for old in _GONE:
        module = sys.modules[f"{_PACKAGE}.{old}"] = ModuleType(f"{_PACKAGE}.{old}")
        vars(module)["__getattr__"] = moved_from(module.__name__)
