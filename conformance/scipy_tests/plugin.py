"""A pytest plugin by which SciPy's tests import our functions in place of SciPy's.

Only the test modules see ours, so a call that falls through reaches the real SciPy. A test that
takes a namespace is given ours. One that is written for NumPy gets our results as NumPy's arrays.
"""

from __future__ import annotations

import builtins
import importlib
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable, Generator
from functools import cache, wraps
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import _delegation

from ..journal import Plan
from ..results import OURS
from .selection import Selection

#: The environment variable that names a file for each test's calls.
CALLS = "CONFORMANCE_CALLS"
_DUNDERS = "init call getitem add radd sub rsub mul rmul truediv rtruediv matmul rmatmul"
_WRAPPED_DUNDERS = [f"__{name}__" for name in _DUNDERS.split()]

#: Ours, by the identity of what it stands for.
_substitutes: dict[int, Any] = {}
#: The running test's calls: "" for those that we computed, and otherwise what went to SciPy.
_calls: Counter[str] = Counter()
_gives_numpy = True


class _Thread(threading.local):
    is_inside = False
    fell_through = ""


_thread = _Thread()


@cache
def _selection() -> Selection:
    return Selection.of(Plan.current().suite.removeprefix("scipy."))


def _as_numpy(result: Any, given: list[Any]) -> Any:
    if type(result) is xp.Array and not any(result is x for x in given):
        return np.array(result)[()] if _selection().gives_scalars else np.array(result)
    if type(result) in (tuple, list):
        return type(result)(_as_numpy(item, given) for item in result)
    return result


def _counted(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def call(*args: Any, **kwargs: Any) -> Any:
        if _thread.is_inside:
            return function(*args, **kwargs)
        _thread.is_inside, _thread.fell_through = True, ""
        try:
            result = function(*args, **kwargs)
        finally:
            _thread.is_inside = False
            _calls[_thread.fell_through] += 1
        return _as_numpy(result, [*args, *kwargs.values()]) if _gives_numpy else result

    return call


def _attribute(owner: Any, name: str) -> Any:
    value = object.__getattribute__(owner, name)
    if _gives_numpy and type(value) is xp.Array and _is_test(sys._getframe(1).f_globals):
        return np.asarray(value)
    return value


def _is_test(scope: dict[str, Any] | None) -> bool:
    module = (scope or {}).get("__name__") or ""
    return module.startswith("scipy.") and ".tests." in module


def _count_methods(cls: type, done: set[type]) -> None:
    for base in cls.__mro__:
        if base not in done and base.__module__.startswith(f"{OURS}.scipy"):
            done.add(base)
            base.__getattribute__ = _attribute  # type: ignore[assignment,method-assign]
            for name, member in list(vars(base).items()):
                is_public = not name.startswith("_") or name in _WRAPPED_DUNDERS
                if is_public and isinstance(member, FunctionType):
                    setattr(base, name, _counted(member))


def _find_substitutes() -> None:
    capabilities = importlib.import_module("scipy._lib._array_api").xp_capabilities_table
    done: set[type] = set()
    for module, names in _delegation.computed_names().items():
        module = f"scipy.{module}"
        for name in names:
            theirs = getattr(importlib.import_module(module), name, None)
            own = getattr(importlib.import_module(f"{OURS}.{module}"), name)
            if theirs is None or isinstance(own, ModuleType):
                continue
            if isinstance(own, FunctionType):
                own = _counted(own)
                setattr(sys.modules[f"{OURS}.{module}"], name, own)  # where pickle looks for it
            else:
                _count_methods(own if isinstance(own, type) else type(own), done)
            if isinstance(own, type):  # tests are parametrised by private constants
                for constant in vars(theirs).keys() - set(dir(own)):
                    if constant.isupper():
                        setattr(own, constant, getattr(theirs, constant))
            _substitutes[id(theirs)] = own
            if theirs in capabilities:  # the tests' marks look it up
                capabilities[own] = capabilities[theirs]


class _Facade(ModuleType):
    """One of SciPy's modules, as a test sees it."""

    def __init__(self, module: ModuleType) -> None:
        super().__init__(module.__name__)
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return _substitute(getattr(self._module, name))

    def __dir__(self) -> list[str]:
        return dir(self._module)


def _substitute(value: Any) -> Any:
    if isinstance(value, ModuleType):
        parts = value.__name__.split(".")
        return _Facade(value) if parts[0] == "scipy" and "_external" not in parts else value
    return _substitutes.get(id(value), value)


def pytest_configure(config: pytest.Config) -> None:
    _find_substitutes()
    real_import, real_handover = builtins.__import__, _delegation.Handover.__init__

    def import_for_tests(name: str, scope: Any = None, *args: Any, **kwargs: Any) -> Any:
        module = real_import(name, scope, *args, **kwargs)
        return _substitute(module) if _is_test(scope) else module

    def note_handover(handover: Any, name: str) -> None:
        _thread.fell_through = name
        real_handover(handover, name)

    patches = pytest.MonkeyPatch()
    patches.setattr(builtins, "__import__", import_for_tests)
    patches.setattr(_delegation.Handover, "__init__", note_handover)
    config.add_cleanup(patches.undo)


def pytest_plugin_registered(plugin: Any) -> None:
    if getattr(plugin, "__name__", None) == "scipy.conftest":
        plugin.xp_known_backends.add(OURS)


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    marks = [
        m
        for kind in ("skip", "xfail")
        for m in metafunc.definition.iter_markers(f"{kind}_xp_backends")
    ]
    namespace = np if any(mark.kwargs.get("np_only") for mark in marks) else xp
    for definition in metafunc._arg2fixturedefs.get("xp", ()):
        if definition.func.__module__ == "scipy.conftest":
            definition.params = (pytest.param(namespace, id=namespace.__name__),)  # type: ignore[misc]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    items[:] = [item for item in items if _selection().holds(item.nodeid)]


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Generator[None, object, object]:
    global _gives_numpy
    _gives_numpy = OURS not in item.name
    _calls.clear()
    try:
        return (yield)
    finally:
        with open(os.environ[CALLS], "a") as file:
            file.write(json.dumps([item.nodeid, _calls]) + "\n")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item) -> Generator[None, Any, Any]:
    report = yield
    if report.when == "call" and report.passed and not _calls:
        report.outcome = "skipped"
        report.longrepr = str(item.path), 0, "calls nothing that we compute"
    return report
