"""Results as Markdown tables."""

from __future__ import annotations

import json
from pathlib import Path
from statistics import geometric_mean
from typing import Any

OURS = "mlx_array_api"
EAGER = ("NumPy", "CuPy", "PyTorch", "JAX")
Group = dict[str, dict[str, dict[str, Any]]]


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def _speed(figures: dict[str, Any] | None, spread: bool) -> str:
    if figures is None:
        return ""
    if "speed" not in figures:
        return "fails" if "failed" in figures else "differs"
    low, high = map(number, figures["spread"])
    return number(figures["speed"]) + (f" ({low}-{high})" if spread else "")


def _peak(figures: dict[str, Any]) -> str:
    return "?" if figures.get("peak") is None else f"{figures['peak'] / 2**20:,.0f}"


def _names(group: Group) -> list[str]:
    ran = [name for row in group.values() for name in row if "speed" in row[name]]
    return [
        n
        for n in dict.fromkeys([OURS, *ran, *(n for r in group.values() for n in r)])
        if n != "NumPy"
    ]


def row(case: str, results: dict[str, Any], names: list[str]) -> list[str]:
    ours, numpy = results.get(OURS, {}), results["NumPy"]
    cells = [case, number(numpy["seconds"] * 1e3)]
    cells += [_speed(results.get(name), name == OURS) for name in names]
    cells.append(number(ours["first"] * 1e3) if "first" in ours else "")
    return cells + ([] if numpy["peak"] is None else [f"{_peak(ours)} / {_peak(numpy)}"])


def _mean(group: Group, name: str) -> str:
    speeds = [r[name]["speed"] for r in group.values() if "speed" in r.get(name, {})]
    if not speeds:
        return ""
    partial = f" ({len(speeds)} cases)" if len(speeds) < len(group) else ""
    return f"**{number(geometric_mean(speeds))}**{partial}"


def table(group: Group) -> str:
    names = _names(group)
    rows = [row(case, results, names) for case, results in group.items()]
    head = ["Case", "NumPy, ms", *names, "Our first call, ms", "Peak MiB, ours / NumPy"]
    head = head[: len(rows[0])]
    means = ["**Geometric mean**", "", *[_mean(group, name) for name in names]]
    means += [""] * (len(head) - len(means))
    lines = [head, ["---", *["--:"] * (len(head) - 1)], *rows, means]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _against_peers(results: dict[str, Any]) -> float | None:
    """Our speed over the fastest of the peers that run unmodified code."""
    times = [r["seconds"] for name, r in results.items() if name in EAGER and "seconds" in r]
    ours = results[OURS].get("seconds")
    return min(times) / ours if times and ours else None


def _milliseconds(figures: dict[str, Any] | None) -> str:
    timed = figures and "seconds" in figures
    return number(figures["seconds"] * 1e3) if figures and timed else _speed(figures, False)


def peer_table(group: Group) -> str:
    """Times, and for each dtype the mean and the worst of our speed over the fastest peer's."""
    names = list(dict.fromkeys([OURS, *(name for results in group.values() for name in results)]))
    lines = [["Case", *[f"{name}, ms" for name in names], "Our speed", "Our first call, ms"]]
    lines[0] += ["Peak MiB, ours / CuPy"] * ("CuPy" in names)
    lines.append(["---", *["--:"] * (len(lines[0]) - 1)])
    speeds: dict[str, dict[str, float]] = {}
    for case, results in group.items():
        speed, first = _against_peers(results), results[OURS].get("first")
        if speed:
            speeds.setdefault("float64" if "float64" in case else "float32", {})[case] = speed
        last = [number(speed) if speed else "", number(first * 1e3) if first else ""]
        if "CuPy" in names:
            last.append(f"{_peak(results[OURS])} / {_peak(results.get('CuPy', {}))}")
        lines.append([case, *[_milliseconds(results.get(name)) for name in names], *last])
    summary = [
        f"- {dtype}: geometric mean **{number(geometric_mean(each.values()))}** over {len(each)} "
        f"calls; worst {number(min(each.values()))} ({min(each, key=each.get).rsplit(', f')[0]})."
        for dtype, each in speeds.items()
    ]
    return "\n".join([*summary, "", *[f"| {' | '.join(cells)} |" for cells in lines]])


def markdown(report: dict[str, Any]) -> str:
    where = "GPU" if "GPU" in report["machine"] else "CPU"
    lines = [
        f"# Benchmarks on the {where}",
        "",
        f"Made by `{report['command']}`.",
        "",
        *[f"- {key}: {value}" for key, value in report["machine"].items()],
    ]
    if seconds := report.get("import"):
        lines.append(f"- Importing the package adds {seconds * 1e3:.0f} ms to MLX and NumPy.")
    if where == "CPU":
        lines += [
            "",
            "Speeds are relative to NumPy, so higher is better: the median over the rounds, with",
            "our range. Peak memory is the rise during a call, inputs excluded.",
        ]
    lines += [
        "",
        "*Our speed* is the time of the fastest peer that compiles nothing, over ours. *fails*",
        "means an exception, and *differs* an answer unlike that of the first library that ran.",
    ]
    for name, group in report["groups"].items():
        by_peers = where == "GPU" or name in ("wide", "fusion")
        lines += ["", f"## {name.capitalize()}", "", (peer_table if by_peers else table)(group)]
    return "\n".join(lines) + "\n"


def write(report: dict[str, Any], stem: Path) -> None:
    """The report as JSON and as Markdown."""
    stem.parent.mkdir(parents=True, exist_ok=True)
    stem.with_suffix(".json").write_text(json.dumps(report, indent=1) + "\n")
    stem.with_suffix(".md").write_text(markdown(report))
