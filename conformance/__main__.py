"""The command line: ``python -m conformance [official | downstream | numpy | page]``."""

from __future__ import annotations

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from . import downstream, expected, numpy_suite, official, page, report, runner
from .results import OURS, Result, SetupError, Target

_COMMANDS = ("official", "downstream", "numpy", "page")
_STANDINS = ("cuda", "plain-cuda", "metal")
_EPILOG = (
    "Arguments after -- go to pytest, such as: -- -k fft. The exit status is 1 if a test fails "
    "that is not listed as expected to, and 2 if the suite cannot run."
)


def _positive(text: str) -> int:
    if not text.isdigit() or not int(text):
        raise argparse.ArgumentTypeError(f"expected a positive integer, not {text!r}")
    return int(text)


def _add_run_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--namespace", default=OURS, help="the module to test (default: %(default)s)")
    add("--engine", choices=["auto", "mlx"], help="default: MLX_ARRAY_API_ENGINE, or auto")
    add("--device", choices=["cpu", "gpu"], default="cpu", help="MLX's default device (cpu)")
    add("--standin", choices=_STANDINS, help="a stand-in on the CPU to take for the device gpu")
    add("-n", "--workers", type=_positive, default=0, help="processes to use, by pytest-xdist")
    add("--sample", type=_positive, default=1, metavar="N", help="run a fixed one test in N")
    add("--last-failed", action="store_true", help="run only what failed last time")
    add("--timeout", type=_positive, default=600, help="seconds for one test (%(default)s)")
    add("--output", type=Path, default="build/conformance", help="for reports (%(default)s)")


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m conformance")
    commands = parser.add_subparsers(dest="command", required=True)

    about = "run the array API standard's test suite (the default)"
    command = commands.add_parser("official", help=about, description=about, epilog=_EPILOG)
    command.add_argument(
        "--suite",
        type=Path,
        default=os.environ.get("ARRAY_API_TESTS_DIR") or "~/.cache/array-api-tests",
        help="a checkout of data-apis/array-api-tests (ARRAY_API_TESTS_DIR, or %(default)s)",
    )
    command.add_argument("--max-examples", type=_positive, default=100, help="for each test (100)")
    command.add_argument("--seed", type=int, default=0, help="of the examples (0)")
    _add_run_options(command)

    about = "run the array API tests of SciPy, scikit-learn and array-api-extra"
    command = commands.add_parser("downstream", help=about, description=about, epilog=_EPILOG)
    command.add_argument("projects", nargs="*", help=f"of {', '.join(downstream.PROJECTS)} (all)")
    command.add_argument(
        "--dtypes",
        choices=["float64,float32", "float64", "float32"],
        default="float64,float32",
        metavar="DTYPES",
        help="for scikit-learn: float64, float32 or %(default)s (the default)",
    )
    _add_run_options(command)

    about = "run the numerical tests that ship with NumPy, with their np bound to this package"
    command = commands.add_parser("numpy", help=about, description=about, epilog=_EPILOG)
    command.add_argument("parts", nargs="*", help="such as lib, test_umath or lib/test_io (all)")
    _add_run_options(command)

    about = "write docs/conformance.md and docs/conformance.html from the published results"
    command = commands.add_parser("page", help=about, description=about)
    command.add_argument("results", nargs="*", type=Path, help="JSON files to publish first")
    return parser


def _target(args: argparse.Namespace) -> Target:
    if args.namespace == OURS:
        engine = args.engine or os.environ.get("MLX_ARRAY_API_ENGINE") or "auto"
        return Target(OURS, engine, "gpu" if args.standin else args.device, args.standin)
    if args.engine or args.standin:
        raise SetupError(f"only {OURS} has engines and stand-ins")
    if args.device != "cpu" and args.namespace != "mlx.core":
        raise SetupError(f"--device sets MLX's default device, which {args.namespace} ignores")
    return Target(args.namespace)


def _suites(args: argparse.Namespace, target: Target) -> list[runner.Suite]:
    if args.command == "official":
        return [official.suite(args.suite, target, args.max_examples, args.seed)]
    if unknown := [name for name in args.projects if name not in downstream.PROJECTS]:
        raise SetupError(f"no suite {unknown[0]!r}; choose from {', '.join(downstream.PROJECTS)}")
    return [downstream.suite(name, args.dtypes) for name in args.projects or downstream.PROJECTS]


def _judge(result: Result) -> bool:
    """Print a run's verdict, and return whether it passed."""
    print(f"{result.suite}, {result.target.label}: {report.summary(result)}")
    unexpected = expected.unexpected(result)
    if result.failures:
        print(f"  {len(unexpected):,} of the failures are not expected.")
    for test in unexpected if result.target.namespace == OURS else ():
        print(f"  not expected: {test}: {result.failures[test]}")
    if not result.partial and "sample" not in result.settings:
        for test in expected.stale(result):
            print(f"  listed as an expected failure, but did not fail: {test}")
    return not unexpected


def _last_failures(name: str, target: Target, folder: Path) -> list[str]:
    """The failures of a suite's latest run, whether that was whole or partial."""
    paths = [folder / f"{Result(name, target, {}, {}, part).name}.json" for part in (False, True)]
    latest = max(paths, key=lambda path: path.stat().st_mtime if path.exists() else 0)
    return list(Result.load(latest).failures)


def _run(args: argparse.Namespace, pytest_arguments: Sequence[str]) -> int:
    target = _target(args)
    runs: dict[str, Callable[[Target, runner.Options], Result]]
    if args.command == "numpy":
        runs = {"numpy": partial(numpy_suite.run, args.parts)}
    else:
        runs = {suite.name: partial(runner.run, suite) for suite in _suites(args, target)}
    results = []
    for name, run in runs.items():
        options = runner.Options(args.workers, args.sample, args.timeout, (), pytest_arguments)
        if args.last_failed:
            options.only = _last_failures(name, target, args.output)
            if not options.only:
                print(f"{name}: nothing failed last time")
                continue
        print(f"Running {name} on {target.label}", flush=True)
        results.append(result := run(target, options))
        path = result.save(args.output).with_suffix(".md")
        path.write_text(report.markdown(result), "utf-8")
        print(f"Wrote {path} and its JSON.\n", flush=True)
    return 0 if all([_judge(result) for result in results]) else 1


def main(argv: Sequence[str]) -> int:
    split = argv.index("--") if "--" in argv else len(argv)
    ours = list(argv[:split])
    if not ours or ours[0] not in (*_COMMANDS, "-h", "--help"):
        ours.insert(0, "official")
    args = _parser().parse_args(ours)
    try:
        if args.command == "page":
            page.publish(args.results)
            return 0
        return _run(args, argv[split + 1 :])
    except SetupError as error:
        print(f"conformance: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
