"""Time mlx_array_api beside NumPy, raw MLX and whichever other peers are installed."""

from __future__ import annotations

import argparse
import importlib
import importlib.util
import os
import platform
import re
import shlex
import sys
from pathlib import Path
from typing import Any

os.environ.setdefault("SCIPY_ARRAY_API", "1")  # SciPy reads this when it is first imported

import mlx.core as mx

from . import contenders, measure, npbench, publish, report

#: The module that holds each group's cases.
GROUPS = {
    "wide": "wide",
    "chains": "synthetic",
    "fusion": "programs",
    "special": "special",
    "scipy_calls": "scipy_calls",
    "kernels": "synthetic",
    "workloads": "workloads",
    "small": "synthetic",
    "writes": "synthetic",
    "survey": "survey",
    "routing": "routing",
}


def _machine(device: str) -> dict[str, str]:
    packages = ("mlx.core", "numpy", "scipy", "sklearn", "torch", "jax", "numexpr", "cupy")
    versions = [
        f"{p.partition('.')[0]} {sys.modules[p].__version__}" for p in packages if p in sys.modules
    ]
    machine = {
        "CPU": f"{mx.device_info(mx.cpu).get('device_name')}, {os.cpu_count()} cores, "
        f"{platform.system()} {platform.machine()}",
        "Software": ", ".join([f"Python {platform.python_version()}", *versions]),
    }
    if device == "gpu":
        machine["GPU"] = str(mx.device_info(mx.gpu).get("device_name"))
    return machine


def _summary(device: str, groups: Any, import_seconds: float | None = None) -> dict[str, Any]:
    return {
        "command": shlex.join(["python", "-m", "benchmarks", *sys.argv[1:]]),
        "machine": _machine(device),
        "import": import_seconds,
        "groups": groups,
    }


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add(
        "groups",
        nargs="*",
        metavar="group",
        help=f"any of {', '.join(GROUPS)} (default: all); or npbench, or publish",
    )
    add("--device", choices=["cpu", "gpu"], default="cpu")
    add("--cases", default="", metavar="REGEX", help="run only the cases whose names match")
    add("--peers", default="", metavar="REGEX", help="run only the peers whose names match")
    add("--rounds", type=int, default=5, help="turns for each contender (default: 5)")
    add("--output", type=Path, metavar="STEM", help="write STEM.json and STEM.md")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"unknown group {unknown.pop()!r}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    if options.device == "gpu" and not mx.device_count(mx.gpu):
        parser.error("MLX has no GPU on this machine")
    return options


def main() -> int:
    if sys.argv[1:2] == ["npbench"]:
        return npbench.main(sys.argv[2:])
    if sys.argv[1:2] == ["publish"]:
        return publish.main(sys.argv[2:])
    options = _arguments()
    device = options.device
    chosen = contenders.available(device, options.peers)
    groups: dict[str, report.Group] = {}
    for name in options.groups or list(GROUPS)[: None if device == "cpu" else 6]:
        module = importlib.import_module(f".{GROUPS[name]}", __package__)
        # The routing table only weighs our two engines against each other.
        rivals = [c for c in chosen if name != "routing" or c.xp.__name__ in ("numpy", report.OURS)]
        for case in getattr(module, name)(device):
            if re.search(options.cases, case.name):
                results = measure.measure(case, rivals, options.rounds, device)
                groups.setdefault(name, {})[case.name] = results
                line = [
                    f"{who} {r['seconds'] * 1e3:.3g} ms" if "speed" in r else f"{who} {r}"
                    for who, r in results.items()
                ]
                print(f"{case.name}: {', '.join(line)}", file=sys.stderr, flush=True)
                if options.output:  # so that a run which is cut short keeps what it has
                    report.write(_summary(device, groups), options.output)
    if not groups:
        sys.exit(f"no case matches {options.cases!r}")

    summary = _summary(device, groups, measure.import_seconds() if device == "cpu" else None)
    print(report.markdown(summary))
    if options.output:
        report.write(summary, options.output)
    ours = [c.name for c in chosen if c.xp.__name__ == report.OURS]
    rows = [results for group in groups.values() for results in group.values()]
    return int(any("speed" not in results[name] for results in rows for name in ours))


if __name__ == "__main__":
    sys.exit(main())
