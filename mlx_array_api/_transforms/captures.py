"""Find the modules of ``mlx.nn`` that a function can reach, without calling it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

#: Their globals hold none of the user's modules.
_LIBRARIES = frozenset({"builtins", "mlx", "mlx_array_api", "numpy"})
_MOST_OBJECTS = 4096
_MOST_ITEMS = 256  # a longer container holds data


def is_module(x: Any) -> bool:
    """Known by its form, so that ``mlx.nn`` need not be imported."""
    return isinstance(x, dict) and hasattr(type(x), "trainable_parameters")


def _names(code: CodeType) -> set[str]:
    inner = [_names(item) for item in code.co_consts if isinstance(item, CodeType)]
    return set(code.co_names).union(*inner)


def _is_library(name: str | None) -> bool:
    return (name or "").partition(".")[0] in _LIBRARIES


def _of_function(function: FunctionType, names: set[str]) -> list[Any]:
    found: list[Any] = [function.__defaults__, function.__kwdefaults__]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # it is not yet bound
            found.append(cell.cell_contents)
    if not _is_library(function.__globals__.get("__name__")):
        own = _names(function.__code__)
        names |= own
        found += [function.__globals__.get(name) for name in own]
    return found


def _referents(x: Any, names: set[str]) -> Iterable[Any]:
    """What `x` leads to. In a namespace, only the `names` that code was seen to use count."""
    if isinstance(x, FunctionType):
        return _of_function(x, names)
    if isinstance(x, MethodType):
        return x.__func__, x.__self__
    if isinstance(x, partial):
        return x.func, x.args, x.keywords
    if isinstance(x, list | tuple | dict):
        return () if len(x) > _MOST_ITEMS else x.values() if isinstance(x, dict) else x
    if isinstance(x, ModuleType):
        return () if _is_library(x.__name__) else [vars(x).get(name) for name in names]
    if isinstance(x, type):
        classes = [each for each in x.__mro__ if not _is_library(each.__module__)]
        return [vars(each).get(name) for each in classes for name in (*names, "__call__")]
    if _is_library(type(x).__module__):
        return ()
    return *getattr(x, "__dict__", {}).values(), type(x)


def modules_in_reach(*roots: Any) -> list[Any]:
    """The modules among the roots, their closures, globals and attributes, with all submodules."""
    queue, seen = list(roots), set(map(id, roots))
    names: set[str] = set()
    modules: dict[int, Any] = {}
    for x in queue:
        if is_module(x):
            modules.update({id(module): module for module in x.modules()})
        elif len(queue) < _MOST_OBJECTS:
            for item in _referents(x, names):
                if item is not None and id(item) not in seen:
                    seen.add(id(item))
                    queue.append(item)
    return list(modules.values())
