"""The standard's own test suite, data-apis/array-api-tests. Also a pytest plugin for it."""

from __future__ import annotations

import ast
import importlib
import inspect
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

from .journal import Plan
from .results import OURS, SetupError, Target
from .runner import Suite, installed_versions

SUITE_COMMIT = "55fcc60179efa2680ddd6cd926ddf17b83530e2b"
#: Later than the suite's submodule, whose list of linalg functions lacks `eig` and `eigvals`.
STANDARD_COMMIT = "8884c406ff8a3b81ab836cefcacb08bc4a92ae18"


def _how_to_get(checkout: Path) -> str:
    return (
        f"the official suite is not in {checkout}. It is on no package index; get it with\n\n"
        f"  git clone https://github.com/data-apis/array-api-tests {checkout}\n"
        f"  git -C {checkout} checkout {SUITE_COMMIT}\n"
        f"  git -C {checkout} submodule update --init\n"
        f"  git -C {checkout / 'array-api'} checkout {STANDARD_COMMIT}\n\n"
        "or name another checkout with --suite or ARRAY_API_TESTS_DIR."
    )


def _commit(checkout: Path, expected: str) -> str:
    command = ["git", f"--git-dir={checkout / '.git'}", "rev-parse", "HEAD"]
    try:
        commit = subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()
    except (OSError, subprocess.CalledProcessError):
        return "unknown"
    if commit != expected:
        print(f"note: {checkout} is at {commit[:8]}; the published results use {expected[:8]}")
    return commit[:8]


def _chapter(test: str) -> str:
    module = Path(test.partition("::")[0]).stem
    return module.removeprefix("test_").removesuffix("_functions").replace("_", " ")


def suite(checkout: Path, target: Target, max_examples: int, seed: int) -> Suite:
    checkout = checkout.expanduser().resolve()
    files = sorted(checkout.glob("array_api_tests/test_*.py"))
    if not files or not (checkout / "array-api" / "spec").is_dir():
        raise SetupError(_how_to_get(checkout))
    if missing := [name for name in ("hypothesis", "ndindex") if not find_spec(name)]:
        raise SetupError(f"the official suite needs: pip install {' '.join(missing)}")
    return Suite(
        "official",
        checkout,
        files,
        _chapter,
        arguments=[
            *("-p", __name__),
            f"--max-examples={max_examples}",
            f"--hypothesis-seed={seed}",
            "--disable-deadline",
        ],
        environment={"ARRAY_API_TESTS_MODULE": target.namespace},
        settings={"examples": max_examples, "seed": seed},
        versions={
            "array-api-tests": _commit(checkout, SUITE_COMMIT),
            "array-api": _commit(checkout / "array-api", STANDARD_COMMIT),
            **installed_versions("hypothesis"),
        },
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests() -> None:
    """Leave out the suite's own reporting, which we do not use.

    It needs pytest-json-report, and fails hundreds of sound tests of a namespace whose dtypes
    cannot be compared with None, such as mlx.core.
    """
    sys.modules["reporting"] = stand_in = ModuleType("reporting")
    for name in ("pytest_metadata", "pytest_json_modifyreport", "add_extra_json_metadata"):
        setattr(stand_in, name, None)


@pytest.hookimpl(tryfirst=True)
def pytest_configure() -> None:
    """A busy machine must not fail a test. The suite's own profile inherits from this one."""
    from hypothesis import HealthCheck, Phase, settings

    # Shrinking changes no outcome, and is slow for a namespace with hundreds of failures.
    phases = list(Phase) if Plan.current().namespace == OURS else [Phase.explicit, Phase.generate]
    settings.register_profile(
        "untimed", suppress_health_check=[HealthCheck.too_slow], phases=phases
    )
    settings.load_profile("untimed")


def pytest_sessionstart() -> None:
    """Give the standard's stubs their docstrings as written.

    The suite parses special cases out of them. Python 3.13 strips their indentation, and then it
    silently misses four: one each of ceil, clip, floor and trunc.
    """
    for stub in importlib.import_module("array_api_tests.stubs").category_to_funcs["elementwise"]:
        definition: Any = ast.parse(inspect.getsource(stub)).body[0]
        stub.__doc__ = ast.get_docstring(definition, clean=False)
