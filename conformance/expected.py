"""The failures whose cause is known."""

from __future__ import annotations

import re
import tomllib
from pathlib import Path

from .results import OURS, Result

_LIST = Path(__file__).with_name("expected_failures.toml")
_NUMPY_LIST = _LIST.parent / "numpy_suite" / "failures.toml"


def _listed_of_numpy() -> dict[str, str]:
    return {
        f"numpy/{file.replace('/', '/tests/')}.py::{test}": " ".join(entry["cause"].split())
        for entry in tomllib.loads(_NUMPY_LIST.read_text("utf-8"))["failure"]
        for file, _, test in (name.partition("::") for name in entry["tests"])
    }


def listed(result: Result) -> dict[str, str]:
    """The cause of each name that is expected to fail in a run like this one."""
    target = result.target
    if target.namespace != OURS:
        return {}
    if result.suite == "numpy":
        return _listed_of_numpy()
    return {
        test: " ".join(entry["cause"].split())
        for entry in tomllib.loads(_LIST.read_text("utf-8")).get(result.suite, [])
        if entry.get("engine", target.engine) == target.engine
        and entry.get("device", target.device) == target.device
        and entry.get("standin", target.standin) == target.standin
        for test in entry["tests"]
    }


def _matches(name: str, result: Result) -> list[str]:
    """The failures that a listed name stands for. In it `*` is any text."""
    pattern = re.compile(re.escape(name).replace(r"\*", ".*"))
    return list(filter(pattern.fullmatch, result.failures))


def causes(result: Result) -> dict[str, str]:
    """The cause of each failure that is listed."""
    entries = listed(result).items()
    return {test: cause for name, cause in entries for test in _matches(name, result)}


def stale(result: Result) -> list[str]:
    """The listed names that stand for no failure."""
    return sorted(name for name in listed(result) if not _matches(name, result))


def unexpected(result: Result) -> list[str]:
    return sorted(result.failures.keys() - causes(result).keys())
