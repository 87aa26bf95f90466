"""Put saved runs in docs/performance.md: ``python -m benchmarks publish FILE...``.

The files of one call are taken together, and replace what was published of their groups. Each
case's speed is kept in benchmarks/results/, from which the page is written.
"""

from __future__ import annotations

import argparse
import json
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from tools import sections

from . import npbench, report

RESULTS = Path(__file__).with_name("results")
PAGE = sections.DOCS / "performance.md"
DEVICES = ("cpu", "gpu")
#: The groups that are published, in the page's order.
TITLES = {
    "npbench": "NPBench",
    "wide": "Wide set",
    "scipy_calls": "`mlx_array_api.scipy`",
    "chains": "Elementwise chains",
    "fusion": "Gradients and reductions",
    "special": "Special functions",
    "kernels": "Single kernels",
    "workloads": "Tuned SciPy and scikit-learn calls",
    "survey": "Further calls and loops",
    "small": "Tiny arrays",
    "writes": "Writes",
}
_NAMES = {"numpy": "NumPy", "cupy": "CuPy"}
#: By name: the peers, and our speed over the fastest, warm and maybe at first. Empty if we failed.
Cases = dict[str, dict[str, Any]]


def _case(ours: dict[str, Any], peers: dict[str, Any], warm: str) -> dict[str, Any] | None:
    if warm not in ours:
        return {}
    if not (timed := {name: times for name, times in peers.items() if warm in times}):
        return None
    best = min(timed.values(), key=lambda times: times[warm])
    runs = {"speed": warm, "first": "first"} if "first" in ours else {"speed": warm}
    return {"peers": [*timed]} | {k: float(f"{best[x] / ours[x]:.4g}") for k, x in runs.items()}


def _cases(name: str, group: report.Group, device: str) -> Cases:
    found = {}
    for case, results in group.items():
        if name == "npbench":
            peer = "cupy" if "cupy" in results else "numpy"
            peers, warm = {_NAMES[peer]: results[peer]}, "warm"
        else:
            names = report.EAGER if device == "gpu" else ["NumPy"]
            peers, warm = {x: results[x] for x in names if x in results}, "seconds"
        if (figures := _case(results.get(report.OURS, {}), peers, warm)) is not None:
            found[case] = figures
    return found


def _parts(name: str, cases: Cases) -> Iterator[tuple[str, Cases]]:
    """The rows of a group."""
    title = TITLES[name]
    if name == "npbench":
        loops = {x: cases[x] for x in cases if x in npbench.ELEMENT_LOOPS}
        yield f"{title}, all", cases
        yield f"{title}, whole arrays", {x: cases[x] for x in cases if x not in loops}
        yield f"{title}, element loops", loops
    elif name == "wide":
        for dtype in ("float32", "float64"):
            suffix = f", {dtype}"
            yield title + suffix, {x.removesuffix(suffix): cases[x] for x in cases if suffix in x}
    else:
        yield title, cases


def _row(title: str, cases: Cases) -> str:
    timed = {name: case for name, case in cases.items() if case}
    failed = len(cases) - len(timed)
    cells = [title, f"{len(timed)}" + (f", and {failed} failed" if failed else "")]
    if timed:
        ranked = sorted(timed, key=lambda name: timed[name]["speed"])
        speed = geometric_mean(x["speed"] for x in timed.values())
        firsts = [x["first"] for x in timed.values() if "first" in x]
        cells += [
            ", ".join(sorted({peer for case in timed.values() for peer in case["peers"]})),
            f"**{report.number(speed)}**",
            *(f"{report.number(timed[x]['speed'])} ({x})" for x in (ranked[0], ranked[-1])),
            report.number(geometric_mean(firsts)) if firsts else "",
        ]
    return f"| {' | '.join(cells)} |"


def section(groups: dict[str, Any]) -> str:
    if not (names := [name for name in TITLES if name in groups]):
        return "No results are published."
    lines = ["| Work | Cases | Against | Speed | Worst | Best | First run |"]
    lines.append("|---|--:|---|--:|---|---|--:|")
    machines: dict[str, dict[str, None]] = {}
    for name in names:
        group = groups[name]
        lines += [_row(title, cases) for title, cases in _parts(name, group["cases"]) if cases]
        for command, machine in group["runs"].items():
            machines.setdefault(machine, {})[f"`{command}`"] = None
    for machine, commands in machines.items():
        lines += ["", f"{machine}. By {', '.join(commands)}."]
    return "\n".join(lines)


def published(device: str, folder: Path = RESULTS) -> dict[str, Any]:
    path = folder / f"{device}.json"
    return json.loads(path.read_text("utf-8")) if path.exists() else {}


def mark(device: str) -> str:
    return f"python -m benchmarks publish: {device}"


def _without_output(command: str) -> str:
    before, found, after = command.partition(" --output")
    return " ".join([before, *after[1:].split()[1:]]) if found else command


def publish(runs: list[dict[str, Any]], folder: Path = RESULTS, page: Path = PAGE) -> None:
    new: dict[str, dict[str, Any]] = {device: {} for device in DEVICES}
    for run in runs:
        device = "gpu" if "GPU" in run["machine"] else "cpu"
        machine = "; ".join(run["machine"][key] for key in sorted(run["machine"]))
        for name in run["groups"].keys() & TITLES.keys():
            group = new[device].setdefault(name, {"runs": {}, "cases": {}})
            group["runs"][_without_output(run["command"])] = machine
            group["cases"] |= _cases(name, run["groups"][name], device)
    for device in DEVICES:
        groups = published(device, folder) | new[device]
        if new[device]:
            folder.mkdir(exist_ok=True)
            text = json.dumps(groups, indent=1, sort_keys=True)
            (folder / f"{device}.json").write_text(text + "\n", "utf-8")
        sections.write(page, mark(device), section(published(device, folder)))


def with_machines(saved: list[dict[str, Any]], command: str | None) -> list[dict[str, Any]]:
    """NPBench's files hold only times, so each takes the machine of another run on its device."""
    runs = [run for run in saved if "groups" in run]
    machines = {"GPU" in run["machine"]: run["machine"] for run in runs}
    for programs in saved:
        if "groups" not in programs:
            gpu = any("cupy" in results for results in programs.values())
            if len(machines) == 1 and not gpu:  # a GPU's element loops have no CuPy beside them
                (gpu,) = machines
            if gpu not in machines:
                raise ValueError("NPBench's file names no machine: give another run from it too")
            default = "python -m benchmarks npbench" + " --device gpu" * gpu
            groups = {"npbench": programs}
            runs.append({"command": command or default, "machine": machines[gpu], "groups": groups})
    return runs


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks publish", description=__doc__)
    add = parser.add_argument
    add("files", nargs="*", type=Path, help="one machine's JSON, as --output writes it")
    add("--npbench-command", metavar="TEXT", help="how NPBench was run, if not with its defaults")
    options = parser.parse_args(argv)
    try:
        saved = [json.loads(path.read_text("utf-8")) for path in options.files]
        runs = with_machines(saved, options.npbench_command)
    except (OSError, ValueError) as error:
        parser.error(str(error))
    publish(runs)
    for device in DEVICES:
        print(f"{device}:\n{sections.read(PAGE, mark(device))}\n")
    return 0
