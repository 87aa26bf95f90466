"""The array API tests that ship in the wheels of SciPy, scikit-learn and array-api-extra.

Each suite has a fixed list of namespaces. As a pytest plugin, this module puts the one under test
in its place. Only the suites' test helpers are touched, never the code that they test.
"""

from __future__ import annotations

import importlib
import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from importlib.util import find_spec
from pathlib import Path, PurePosixPath
from typing import Any

import pytest

from .journal import Plan
from .results import OURS, SetupError
from .runner import Suite, installed_versions


@dataclass(frozen=True)
class Project:
    package: str
    #: Where the tests are, within the package.
    files: str
    #: Text that every file with array API tests has. Collecting the others takes a minute.
    mention: str
    #: The release series that this plugin is written for.
    series: tuple[int, int]
    #: Settings that the tests rely on, which the project keeps in a file that its wheel lacks.
    arguments: tuple[str, ...] = ()


PROJECTS = {
    "array-api-extra": Project(
        "array_api_extra", "tests/main/test_*.py", "", (0, 12), ("-Werror::DeprecationWarning",)
    ),
    "scikit-learn": Project("sklearn", "**/test_*.py", "array_api|_with_checks", (1, 10)),
    "scipy": Project("scipy", "**/test_*.py", r"\bxp\b", (1, 18)),
}


def _module(test: str) -> str:
    """The subpackage of a test or, for one at the top level, its file."""
    path = PurePosixPath(test.partition("::")[0])
    name = path.stem.removeprefix("test_") if path.parts[1] == "tests" else path.parts[1]
    return name.lstrip("_")


def suite(name: str, dtypes: str) -> Suite:
    project = PROJECTS[name]
    versions = installed_versions(name, "scipy")
    spec = find_spec(project.package)
    found = tuple(map(int, re.findall(r"\d+", versions.get(name, ""))[:2]))
    if not (spec and spec.origin) or found < project.series:
        raise SetupError(
            f"this suite needs {name} {'.'.join(map(str, project.series))} or later, on Python "
            f"3.12 or later; found {versions.get(name, 'none')}"
        )
    package = Path(spec.origin).resolve().parent
    files = sorted(package.glob(project.files))
    return Suite(
        name,
        package.parent,
        [file for file in files if re.search(project.mention, file.read_text("utf-8"))],
        _module,
        arguments=["-p", __name__, "-c", os.devnull, *project.arguments],
        environment={"SCIPY_ARRAY_API": "1"},
        settings={"dtypes": dtypes} if name == "scikit-learn" else {},
        versions=versions,
    )


def pytest_plugin_registered(plugin: Any) -> None:
    if getattr(plugin, "__name__", None) == "scipy.conftest":
        plan = Plan.current()
        plugin.xp_known_backends.add(plan.namespace)  # or the tests meant only for NumPy would run
        if plan.device != "cpu":
            plugin.xp_skip_cpu_only_backends.add(plan.namespace)


def pytest_configure() -> None:
    """Give scikit-learn its namespaces, before its tests import these functions by name."""
    plan = Plan.current()
    if plan.suite != "scikit-learn":
        return
    helpers: Any = importlib.import_module("sklearn.utils._array_api")
    name, device = plan.namespace, plan.device if plan.namespace == OURS else None

    def namespaces(include_numpy_namespaces: bool = True) -> Iterator[str]:
        if include_numpy_namespaces or name != "numpy":
            yield name

    def combinations(include_numpy_namespaces: bool = True) -> Iterator[tuple[Any, ...]]:
        for each in namespaces(include_numpy_namespaces):
            yield from ((each, device, dtype) for dtype in plan.dtypes.split(","))

    def mixed() -> Iterator[tuple[Any, ...]]:
        host = helpers.NamespaceAndDevice("numpy", None)
        for each in namespaces(include_numpy_namespaces=False):
            other = helpers.NamespaceAndDevice(each, device)
            yield host, other, f"numpy to {each}"
            yield other, host, f"{each} to numpy"

    helpers.yield_namespaces = namespaces
    helpers.yield_namespace_device_dtype_combinations = combinations
    helpers.yield_mixed_namespace_input_permutations = mixed


@cache
def _backend(namespace: str) -> Any:
    """array-api-extra's name for a namespace; a new one is subject to none of its skips."""
    backends = importlib.import_module("array_api_extra._lib._backends").Backend
    try:
        return backends(namespace)
    except ValueError:
        member = object.__new__(backends)
        member._name_, member._value_ = "UNDER_TEST", namespace
        return member


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    """Replace the parameters of SciPy's `xp` fixture, and of array-api-extra's `library`."""
    name = Plan.current().namespace
    for fixture, module, make in (
        ("xp", "scipy.conftest", importlib.import_module),
        ("library", "array_api_extra.tests.main.conftest", _backend),
    ):
        for definition in metafunc._arg2fixturedefs.get(fixture, ()):
            if definition.func.__module__ == module:
                definition.params = (pytest.param(make(name), id=name),)  # type: ignore[misc]


def pytest_collection_modifyitems(items: list[pytest.Item]) -> None:
    name = re.compile(rf"\b{re.escape(Plan.current().namespace)}\b")
    items[:] = [item for item in items if name.search(item.name.partition("[")[2])]
