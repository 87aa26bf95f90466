"""The failures whose cause is known, and lies outside this package."""

from __future__ import annotations

import tomllib
from pathlib import Path

from .results import OURS, Result

_LIST = Path(__file__).with_name("expected_failures.toml")


def causes(result: Result) -> dict[str, str]:
    """The cause of each test that is expected to fail in a run like this one."""
    target = result.target
    if target.namespace != OURS:
        return {}
    return {
        test: " ".join(entry["cause"].split())
        for entry in tomllib.loads(_LIST.read_text("utf-8")).get(result.suite, [])
        if entry.get("engine", target.engine) == target.engine
        and entry.get("device", target.device) == target.device
        and entry.get("standin", target.standin) == target.standin
        for test in entry["tests"]
    }


def unexpected(result: Result) -> list[str]:
    return sorted(result.failures.keys() - causes(result).keys())
