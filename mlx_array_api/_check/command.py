"""The command line, and the report."""

from __future__ import annotations

import argparse
import os
import time
from collections import Counter
from collections.abc import Sequence
from fnmatch import fnmatchcase

from .._base.devices import available
from .._show_config import show_config
from .runner import all_checks, run

_MOST_JOBS = 8
_KINDS = {"primitive": "primitives", "fused": "fused groups", "trap": "traps", "time": "timings"}


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m mlx_array_api")
    text = "Compare every primitive with NumPy, try the known traps, and time a few calls."
    check = parser.add_subparsers(required=True, dest="command").add_parser(
        "check", help=text, description=text
    )
    check.add_argument(
        "patterns",
        nargs="*",
        metavar="NAME",
        help="only these checks, as in primitive/exp 'trap/*'",
    )
    check.add_argument(
        "--device",
        choices=[device.name for device in available()],
        help="only this device",
    )
    check.add_argument(
        "--jobs", type=int, default=min(os.cpu_count() or 1, _MOST_JOBS), help="processes at once"
    )
    check.add_argument("--timeout", type=float, default=120, help="seconds for one check")
    return parser


def _check_device(device: str, names: list[str], jobs: int, timeout: float) -> int:
    """Print a device's part of the report, and return the number of failures."""
    print(f"\n{device}", flush=True)
    start = time.monotonic()
    timed = [name for name in names if name.startswith("time/")]
    passed: Counter[str] = Counter()
    # Timings wait until they have the machine to themselves.
    for batch, lanes in ([name for name in names if name not in timed], jobs), (timed, 1):
        for name, verdict, message in run(batch, device, lanes, timeout):
            passed[name.partition("/")[0]] += verdict == "passed"
            if message:
                label = "" if verdict == "passed" else f"{verdict} {name}: "
                print(f"  {label}{message}", flush=True)
    totals = Counter(name.partition("/")[0] for name in names)
    counts = [f"{passed[k]} of {totals[k]} {label}" for k, label in _KINDS.items() if totals[k]]
    print(f"  passed {', '.join(counts)} in {time.monotonic() - start:.0f} s")
    return len(names) - passed.total()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options = parser.parse_args(arguments)
    if options.jobs < 1 or not options.timeout > 0:
        parser.error("--jobs and --timeout must be positive")
    patterns = options.patterns or ["*"]
    for pattern in patterns:
        if not any(fnmatchcase(name, pattern) for name in all_checks()):
            kinds = ", ".join(f"{kind}/" for kind in _KINDS)
            parser.error(f"there is no check {pattern!r}; names begin with {kinds}")
    names = [name for name in all_checks() if any(fnmatchcase(name, each) for each in patterns)]
    show_config()
    devices = [options.device] if options.device else [each.name for each in available()]
    failures = sum([_check_device(each, names, options.jobs, options.timeout) for each in devices])
    print(f"\nFAILED: {failures} of {len(names) * len(devices)} checks" if failures else "\nOK")
    return int(failures > 0)
