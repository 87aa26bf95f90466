"""Run one suite in pytest processes of its own, going on after any that dies."""

from __future__ import annotations

import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from importlib import metadata
from pathlib import Path

from . import journal
from .results import OURS, OUTCOMES, Result, SetupError, Target

_ROOT = Path(__file__).resolve().parent.parent
_FINISHED = (0, 1)  # pytest's exit status once every test has run
_NOTHING_TO_RUN = 5


@dataclass
class Suite:
    name: str
    #: The folder that the tests' names start from.
    root: Path
    files: list[Path]
    #: The chapter or module of a test, from its name.
    group_of: Callable[[str], str]
    arguments: list[str] = field(default_factory=list)
    environment: dict[str, str] = field(default_factory=dict)
    settings: dict[str, str | int] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)


@dataclass
class Options:
    workers: int = 0
    sample: int = 1
    timeout: float = 600
    only: Sequence[str] = ()
    pytest_arguments: Sequence[str] = ()


def installed_versions(*distributions: str) -> dict[str, str]:
    return {name: version for name in distributions if (version := _version(name))}


def _version(distribution: str) -> str | None:
    try:
        return metadata.version(distribution)
    except metadata.PackageNotFoundError:
        return None


def _environment(suite: Suite, target: Target) -> dict[str, str]:
    # pytest runs in another folder, where a relative entry would mean something else.
    inherited = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    return {
        **os.environ,
        **suite.environment,
        "MLX_ARRAY_API_ENGINE": target.engine or "auto",
        "PYTHONHASHSEED": "0",  # some suites parametrise over sets
        "PYTHONPATH": os.pathsep.join([str(_ROOT), *map(os.path.abspath, inherited)]),
    }


def _namespace_version(target: Target, environment: dict[str, str]) -> str:
    """Import the namespace in a process of its own, to fail early and plainly."""
    script = (
        "import importlib, sys; xp = importlib.import_module(sys.argv[1])\n"
        f"if sys.argv[1] == {OURS!r}: xp.Device(sys.argv[2])\n"
        "print(getattr(xp, '__version__', 'unknown'))"
    )
    device = "cpu" if target.standin else target.device
    command = [sys.executable, "-c", script, target.namespace, device]
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        reason = done.stderr.strip().rpartition("\n")[2]
        raise SetupError(f"cannot use {target.namespace} on {target.device}: {reason}")
    return done.stdout.strip()


def _command(suite: Suite, target: Target, options: Options) -> list[str]:
    wanted = {suite.root / test.partition("::")[0] for test in options.only}
    files = [file for file in suite.files if not wanted or file in wanted]
    command = [sys.executable, "-m", "pytest", "-p", "conformance.journal", *suite.arguments]
    command += [f"--rootdir={suite.root}", f"--confcutdir={suite.root}", "-p", "no:cacheprovider"]
    command += ["-q", "--disable-warnings", "--continue-on-collection-errors"]
    # Another namespace may fail thousands of tests, and each traceback takes a while to make.
    command.append("--tb=short" if target.namespace == OURS else "--tb=no")
    if options.workers:
        command += [f"--numprocesses={options.workers}", "--max-worker-restart=1000"]
    return [*command, *options.pytest_arguments, *map(str, files)]


def _run_to_the_end(command: list[str], environment: dict[str, str], log: Path) -> None:
    while True:
        status = subprocess.run(command, env=environment, cwd=log.parent).returncode
        entries = journal.read(log)
        unfinished = [test for test, entry in entries.items() if "outcome" not in entry]
        if not entries and status == _NOTHING_TO_RUN:
            raise SetupError("no test was selected")
        if not unfinished:
            if entries and status in (*_FINISHED, _NOTHING_TO_RUN):
                return
            raise SetupError(f"pytest stopped with status {status}; its output is above")
        for test in unfinished:
            message = f"the process crashed or ran out of time (status {status})"
            print(f"\n{test}: {message}; going on with the rest", flush=True)
            journal.append(log, test, outcome="failed", message=message)


def run(suite: Suite, target: Target, options: Options) -> Result:
    environment = _environment(suite, target)
    versions = {
        "python": platform.python_version(),
        "platform": f"{platform.system()} {platform.machine()}",
        **installed_versions("mlx", "numpy"),
        **suite.versions,
        target.namespace: _namespace_version(target, environment),
    }
    settings = suite.settings | ({"sample": options.sample} if options.sample > 1 else {})
    partial = bool(options.only or options.pytest_arguments)
    result = Result(suite.name, target, settings, versions, partial)
    start = time.monotonic()
    with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
        log, only = Path(folder, "journal"), Path(folder, "only")
        only.write_text(json.dumps(list(options.only)))
        plan = journal.Plan(
            suite.name, target.namespace, target.device, str(log), options.timeout, options.sample
        )
        plan.dtypes, plan.only = str(settings.get("dtypes", "")), str(only)
        plan.standin = target.standin
        environment[journal.PLAN] = json.dumps(asdict(plan))
        _run_to_the_end(_command(suite, target, options), environment, log)
        entries = journal.read(log)
    result.seconds = round(time.monotonic() - start)

    operations: Counter[str] = Counter()
    for test, entry in entries.items():
        counts = result.groups.setdefault(suite.group_of(test), dict.fromkeys(OUTCOMES, 0))
        counts[entry["outcome"]] += 1
        operations.update(entry.get("operations", {}))
        if entry["outcome"] == "failed":
            result.failures[test] = entry["message"]
    result.operations = dict(operations)
    return result
