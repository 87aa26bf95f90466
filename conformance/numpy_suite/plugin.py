"""The pytest plugin that binds NumPy's tests to us, and leaves out those that are not in scope."""

from __future__ import annotations

import inspect
import os
import sys
import traceback
import zlib
from collections import Counter
from collections.abc import Generator, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType
from typing import Any

import pytest

import mlx_array_api as xp

from .. import journal
from . import LEFT_OUT, scope
from .binding import Binding, has_other_dtype, settle

_binding = Binding()
_HOOKS = {word: rule for word, rule in scope.WORDS.items() if rule == scope.CLASSES}
_TOOL = 3  # a number that `sys.monitoring` keeps for no other tool


def pytest_configure() -> None:
    _binding.start()
    array: Any = xp.Array
    dtype: Any = xp.DType
    array.__init_subclass__ = classmethod(_subclassed)
    dtype.__mro_entries__ = lambda self, _: _subclassed(self) or self.__bases__
    # A refused dtype counts even if the test catches the error, and so passes.
    monitoring = vars(sys)["monitoring"]
    monitoring.use_tool_id(_TOOL, __name__)
    monitoring.register_callback(_TOOL, monitoring.events.RAISE, _raised)
    monitoring.set_events(_TOOL, monitoring.events.RAISE)


def _subclassed(base: Any, /, **_: Any) -> Any:
    _binding.met.append(scope.CLASSES)


def _raised(code: CodeType, offset: int, error: BaseException) -> None:
    if scope.is_refusal(error):
        _binding.met.append(scope.DTYPES)


def _codes(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)


def _rule_of_value(value: Any) -> str | None:
    if type(value) is str:
        return scope.WORDS.get(value) if value.startswith("_") else None
    if type(value) in (list, tuple):
        return next(filter(None, map(_rule_of_value, value)), None)
    if found := _binding.foreign.get(id(value)) or _binding.foreign.get(id(type(value))):
        return found[1]
    if type(value) is type and value is not xp.ndarray:
        if issubclass(value, xp.ndarray):
            return scope.CLASSES
        return next((rule for word, rule in _HOOKS.items() if word in vars(value)), None)
    return scope.DTYPES if has_other_dtype(value) else None


@cache
def _rule_of_function(function: FunctionType, owner: type | None) -> str | None:
    """The rule that a test meets by its text, or by that of the helpers in its file."""
    seen, pending = {function}, [function]
    while pending:
        current = pending.pop()
        codes = list(_codes(current.__code__))
        if any("__array_ufunc__" in code.co_consts for code in codes):
            return scope.CLASSES
        for name in [name for code in codes for name in code.co_names]:
            value: Any = current.__globals__.get(name, getattr(owner, name, None))
            if rule := scope.WORDS.get(name) or _rule_of_value(value):
                return rule
            own = inspect.isfunction(value) and value.__globals__ is function.__globals__
            if own and value not in seen:
                seen.add(value)
                pending.append(value)
    return None


def _rule(item: Any) -> str | None:
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    parameters.update({name: settle(value) for name, value in parameters.items()})
    if item.nodeid.partition("::")[2] in scope.LONG_LOOPS:
        return scope.LOOPS
    function = inspect.unwrap(item.function)
    return _rule_of_function(function, item.cls) or _rule_of_value([*parameters.values()])


def _leave_out(item: pytest.Item, rule: str) -> None:
    journal.append(Path(os.environ[LEFT_OUT]), item.nodeid, rule=rule)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items: list[Any]) -> None:
    _binding.end_collecting()
    for module in {item.module for item in items}:
        vars(module).update({name: settle(value) for name, value in vars(module).items()})
    rules = {item: _rule(item) for item in items}
    cases: Counter[str] = Counter()
    for item in sorted(items, key=lambda item: zlib.crc32(item.nodeid.encode())):
        if not rules[item]:
            cases[test := item.nodeid.partition("[")[0]] += 1
            rules[item] = scope.REPEATS if cases[test] > scope.MAX_CASES else None
    for item, rule in rules.items():
        if rule:
            _leave_out(item, rule)
    items[:] = [item for item in items if not rules[item]]


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    _binding.met.clear()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item: pytest.Item, call: Any) -> Generator[None, Any, Any]:
    report = yield
    if _binding.met and call.when != "teardown":
        _leave_out(item, _binding.met[0])
        report.outcome, report.longrepr = "skipped", (str(item.path), 0, _binding.met[0])
    elif report.failed and (crash := getattr(report.longrepr, "reprcrash", None)):
        # A plain `assert` has no message, and many tests check dozens of things.
        frames = traceback.extract_tb(call.excinfo.tb)
        lines = [frame.lineno for frame in frames if frame.filename == str(item.path)]
        crash.message = "".join(f"line {n}: " for n in lines[-1:]) + crash.message
    return report
