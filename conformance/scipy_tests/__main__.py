"""Run SciPy's own tests of the functions that mlx_array_api.scipy computes."""

from __future__ import annotations

import argparse
import json
import os
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path

from .. import report, runner
from ..results import OURS, Result, SetupError, Target
from .plugin import CALLS
from .selection import MODULES, Selection, is_named


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m conformance.scipy_tests",
        description=__doc__,
        epilog="Arguments after -- go to pytest. A test that calls nothing of ours counts as "
        "skipped. The exit status is 1 if a test fails that is not listed as expected to.",
    )
    add = parser.add_argument
    add("modules", nargs="*", help=f"of {', '.join(MODULES)} (all)")
    add("--engine", choices=["auto", "mlx"], default="auto")
    add("--device", choices=["cpu", "gpu"], default="cpu")
    add("--standin", help="a stand-in on the CPU to take for the device gpu")
    add("-n", "--workers", type=int, default=0, help="processes to use, by pytest-xdist")
    add("--sample", type=int, default=1, metavar="N", help="run a fixed one test in N")
    add("--last-failed", action="store_true", help="run only what failed in the last whole run")
    add("--output", type=Path, default="build/conformance", help="for results (%(default)s)")
    return parser


def _suite(module: str, calls: Path) -> runner.Suite:
    if module not in MODULES:
        raise SetupError(f"no module {module!r}; choose from {', '.join(MODULES)}")
    if not ((spec := find_spec("scipy")) and spec.origin):
        raise SetupError("this suite needs SciPy")
    package = Path(spec.origin).resolve().parent
    return runner.Suite(
        f"scipy.{module}",
        package.parent,
        [package / file for file in Selection.of(module).files],
        lambda test: Path(test.partition("::")[0]).stem,
        arguments=["-p", f"{__package__}.plugin", "-c", os.devnull],
        environment={"SCIPY_ARRAY_API": "1", CALLS: str(calls)},
        versions=runner.installed_versions("scipy"),
    )


def _report_calls(by_test: dict[str, dict[str, int]]) -> None:
    calls: Counter[str] = sum(map(Counter, by_test.values()), Counter())
    computed = calls.pop("", 0)
    tests = sum(any(found) for found in by_test.values())
    print(
        f"  We computed {computed:,} calls; {calls.total():,}, in {tests:,} tests, went to SciPy."
    )
    for label, count in calls.most_common(12):
        print(f"  {count:>8,}  {label}")


def _judge(module: str, result: Result) -> bool:
    listed = Selection.of(module).expected_failures(result.target)
    unexpected = [test for test in result.failures if not any(is_named(test, x) for x in listed)]
    for test in unexpected:
        print(f"  not expected to fail: {test}: {result.failures[test]}")
    if not result.partial and "sample" not in result.settings:
        for name in listed:
            if not any(is_named(test, name) for test in result.failures):
                print(f"  listed as an expected failure, but did not fail: {name}")
    return not unexpected


def _run(module: str, args: argparse.Namespace, pytest_arguments: Sequence[str]) -> bool:
    target = Target(OURS, args.engine, "gpu" if args.standin else args.device, args.standin)
    options = runner.Options(args.workers, args.sample, pytest_arguments=pytest_arguments)
    with tempfile.TemporaryDirectory(prefix="conformance-") as folder:
        suite = _suite(module, calls := Path(folder, "calls"))
        if args.last_failed:
            last = Result.load(args.output / f"{Result(suite.name, target, {}, {}).name}.json")
            if not last.failures:
                return True
            options.only = list(last.failures)
        calls.touch()
        result = runner.run(suite, target, options)
        by_test = dict(map(json.loads, calls.read_text().splitlines()))
    result.save(args.output)
    print(f"{suite.name}, {target.label}: {report.summary(result)}")
    _report_calls(by_test)
    return _judge(module, result)


def main(argv: Sequence[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    args = _parser().parse_args(argv[:split])
    try:
        passed = [_run(module, args, argv[split + 1 :]) for module in args.modules or MODULES]
    except SetupError as error:
        print(f"conformance: {error}", file=sys.stderr)
        return 2
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
