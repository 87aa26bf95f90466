"""A pytest plugin that writes each outcome as it comes, so that a crash loses nothing."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import sys
import zlib
from collections.abc import Generator
from contextlib import ExitStack, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from .results import OURS

#: The environment variable that holds a `Plan` as JSON.
PLAN = "CONFORMANCE_PLAN"
_MESSAGE_LENGTH = 200


@dataclass
class Plan:
    """What the runner asks of one pytest process."""

    suite: str
    namespace: str
    device: str
    journal: str
    timeout: float
    sample: int = 1
    dtypes: str = ""
    #: A file that lists the only tests to run.
    only: str | None = None
    standin: str | None = None

    @classmethod
    def current(cls) -> Plan:
        return cls(**json.loads(os.environ[PLAN]))


def read(path: Path) -> dict[str, dict[str, Any]]:
    """The last entry of each test. One without an outcome was started, and never finished."""
    lines = path.read_text().splitlines() if path.exists() else []
    return {entry["test"]: entry for entry in map(json.loads, lines)}


def append(path: Path, test: str, **fields: Any) -> None:
    with path.open("a") as file:
        file.write(json.dumps({"test": test, **fields}) + "\n")


def in_sample(test: str, namespace: str, one_in: int) -> bool:
    """A choice that is the same on every machine, and for every namespace."""
    return zlib.crc32(test.replace(namespace, "").encode()) % one_in == 0


def _message(report: pytest.TestReport | pytest.CollectReport) -> str:
    crash = getattr(report.longrepr, "reprcrash", None)
    text = crash.message if crash else (report.longreprtext.strip().splitlines() or [""])[-1]
    # Reports are published, and should not depend on where the packages lie.
    for folder in sorted([path for path in sys.path if len(path) > 1], key=len, reverse=True):
        text = text.replace(folder + os.sep, "")
    return " ".join(text.split())[:_MESSAGE_LENGTH]


class Watcher:
    """Runs beside the tests: chooses them, limits their time and counts their operations."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self.profile: Any = None
        self.stderr = os.dup(2)  # pytest redirects the original during each test

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[pytest.Item]) -> None:
        plan = self.plan
        done = read(Path(plan.journal))
        only = plan.only and set(json.loads(Path(plan.only).read_text()))
        items[:] = [
            item
            for item in items
            if item.nodeid not in done
            and (not only or item.nodeid in only)
            and in_sample(item.nodeid, plan.namespace, plan.sample)
        ]

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_protocol(self) -> Generator[None, object, object]:
        ours = self.plan.namespace == OURS
        # A test that hangs in native code can only be stopped by ending the process.
        faulthandler.dump_traceback_later(self.plan.timeout, exit=True, file=self.stderr)
        try:
            with importlib.import_module(OURS).profile() if ours else nullcontext() as self.profile:
                return (yield)
        finally:
            faulthandler.cancel_dump_traceback_later()

    @pytest.hookimpl(wrapper=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, Any]:
        report = yield
        if self.profile and report.when == "teardown":
            report.operations = dict(self.profile.operations)
        return report


class Writer:
    """Runs where reports arrive, which under xdist is not where the tests run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.running: dict[str, dict[str, str]] = {}

    def pytest_collectreport(self, report: pytest.CollectReport) -> None:
        if report.failed:
            append(self.path, report.nodeid, outcome="failed", message=_message(report))

    def pytest_runtest_logstart(self, nodeid: str) -> None:
        append(self.path, nodeid)

    def pytest_runtest_logreport(self, report: pytest.TestReport) -> None:
        entry = self.running.setdefault(report.nodeid, {"outcome": "passed"})
        if report.failed and entry["outcome"] != "failed":
            entry.update(outcome="failed", message=_message(report))
        elif report.skipped and entry["outcome"] == "passed":
            entry["outcome"] = "skipped"
        if report.when not in ("setup", "call"):  # teardown, or xdist's report of a crash
            operations = getattr(report, "operations", {})
            append(self.path, report.nodeid, operations=operations, **entry)
            del self.running[report.nodeid]


def _stand_in(config: pytest.Config, name: str) -> None:
    stack = ExitStack()
    config.add_cleanup(stack.close)
    stack.enter_context(importlib.import_module("tests.standins").standing_in(name))
    stack.enter_context(importlib.import_module(OURS).config(device="gpu"))


def pytest_configure(config: pytest.Config) -> None:
    plan = Plan.current()
    if plan.standin:
        _stand_in(config, plan.standin)
    elif plan.namespace in (OURS, "mlx.core"):
        import mlx.core as mx

        mx.set_default_device(getattr(mx, plan.device))
    config.pluginmanager.register(Watcher(plan))
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(Writer(Path(plan.journal)))
