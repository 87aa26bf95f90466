"""NPBench's NumPy programs with only their import changed: ``python -m benchmarks npbench``.

They come from a checkout of spcl/npbench. Inputs are made by NumPy and converted before the clock
starts, and every result and every argument is checked against NumPy's, by NPBench's own rule.
"""

from __future__ import annotations

import argparse
import gc
import importlib
import json
import os
import re
import runpy
import statistics
import sys
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

import mlx_array_api as xp

from .measure import wait_for_compiler

#: These loop over single elements or short rows. The rest work on whole arrays.
ELEMENT_LOOPS = """
    adi cholesky crc16 durbin gramschmidt lu ludcmp nussinov scattering_self_energies seidel_2d spmv
    symm syr2k syrk trisolv trmm
""".split()  # noqa: SIM905
_ENOUGH = 1.0  # seconds, after which a slow library sits rounds out
_SETTLE = 0.12  # seconds; BLAS's threads spin about this long after their last job


@dataclass
class Entry:
    """One library's part in one program."""

    library: Any
    function: Any
    times: list[float] = field(default_factory=list)

    def run(self, given: list[Any]) -> list[Any]:
        """Time one call on fresh copies, and give what it returned and then its arrays."""
        arguments = [self.library.array(x) if isinstance(x, np.ndarray) else x for x in given]
        arrays = [x for x, old in zip(arguments, given, strict=True) if x is not old]
        self._wait(arrays)
        gc.collect()
        start = time.perf_counter()
        result = self.function(*arguments)
        results = [*result] if isinstance(result, tuple) else [] if result is None else [result]
        self._wait(results + arrays)
        self.times.append(time.perf_counter() - start)
        return results + arrays

    def _wait(self, arrays: list[Any]) -> None:
        if self.library is xp:
            xp.eval(arrays)
        elif self.library is not np:
            self.library.cuda.Device().synchronize()


def _load(path: Path, name: str, library: Any) -> Any:
    source = path.read_text().replace("import numpy as np", f"import {library.__name__} as np")
    namespace: dict[str, Any] = {}
    exec(compile(source, path, "exec"), namespace)
    return namespace[name]


def _arguments(info: dict[str, Any], folder: Path, preset: str) -> list[Any]:
    values = dict(info["parameters"][preset])
    if init := info.get("init"):
        make = runpy.run_path(str(folder / f"{info['module_name']}.py"))[init["func_name"]]
        made = make(*[values[name] for name in init["input_args"]])
        values |= zip(init["output_args"], made if isinstance(made, tuple) else [made], strict=True)
    return [values[name] for name in info["input_args"]]


def _agrees(actual: Any, expected: Any, info: dict[str, Any]) -> bool:
    actual = np.asarray(actual.get() if hasattr(actual, "get") else actual)
    if actual.shape != np.shape(expected):
        return False
    tolerances = info.get("rtol", 1e-5), info.get("atol", 1e-8)
    if np.array_equal(actual, expected) or np.allclose(
        expected, actual, *tolerances, equal_nan=True
    ):
        return True
    error = np.linalg.norm(expected - actual) / np.linalg.norm(expected)
    return bool(error < info.get("norm_error", 1e-5))


def measure(root: Path, info: dict[str, Any], peers: list[Any], options: Any) -> dict[str, Any]:
    """For each library its first and its warm time, or why it has none."""
    folder = root / "npbench" / "benchmarks" / info["relative_path"]
    given = _arguments(info, folder, options.preset)
    path = folder / f"{info['module_name']}_numpy.py"
    entries, results, expected = [], {}, None
    for library in (np, *peers, xp):
        entry = Entry(library, _load(path, info["func_name"], library))
        try:
            answers = entry.run(given)
        except Exception as error:
            results[library.__name__] = {"failed": f"{type(error).__name__}: {error}"[:200]}
            continue
        expected = expected or answers
        if all([_agrees(a, b, info) for a, b in zip(answers, expected, strict=True)]):
            entries.append(entry)
        else:
            results[library.__name__] = {"failed": "another answer than NumPy's"}
        del answers
    timed = [x for x in entries if not (peers and x.library is np)]
    for turn in range(options.rounds):
        wait_for_compiler()
        for entry in timed:
            if not turn or sum(entry.times[1:]) < _ENOUGH:
                time.sleep(0 if options.device == "gpu" else _SETTLE)
                entry.run(given)
    for entry in entries:
        first, *later = entry.times
        results[entry.library.__name__] = {
            "first": first,
            "warm": statistics.median(later or [first]),
        }
    return results


def _speed(results: dict[str, Any], peer: str, run: str) -> float | None:
    ours, theirs = results[xp.__name__], results.get(peer, {})
    return theirs[run] / ours[run] if run in ours and run in theirs else None


def _peer(results: dict[str, Any]) -> str:
    return "cupy" if "cupy" in results else "numpy"


def markdown(programs: dict[str, dict[str, Any]]) -> str:
    lines = ["| Programs | Warm | Worst | First run | Worst |", "|---|--:|---|--:|---|"]
    loops = [name for name in programs if name in ELEMENT_LOOPS]
    others = [name for name in programs if name not in ELEMENT_LOOPS]
    for title, names in {
        "Whole arrays": others,
        "Element loops": loops,
        "All": [*programs],
    }.items():
        cells = []
        for run in ("warm", "first"):
            found = {x: _speed(programs[x], _peer(programs[x]), run) for x in names}
            if speeds := {name: speed for name, speed in found.items() if speed}:
                worst = min(speeds, key=speeds.__getitem__)
                cells += [
                    f"{statistics.geometric_mean(speeds.values()):.2f}",
                    f"{speeds[worst]:.2f} ({worst})",
                ]
        lines += [f"| {title}: {len(speeds)} | {' | '.join(cells)} |"] if cells else []
    lines += [
        "",
        "| Program | Peer | Its ms | Our ms | Speed | Our first run, ms |",
        "|---|---|--:|--:|--:|--:|",
    ]
    for name, results in programs.items():
        peer, ours = _peer(results), results[xp.__name__]
        times = [
            x.get("failed") or f"{x[run] * 1e3:.4g}"
            for x, run in [(results[peer], "warm"), (ours, "warm"), (ours, "first")]
        ]
        speed = _speed(results, peer, "warm")
        cells = [name, peer, *times[:2], f"{speed:.2f}" if speed else "", times[2]]
        lines.append(f"| {' | '.join(cells)} |")
    return "\n".join(lines)


def main(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks npbench", description=__doc__)
    add = parser.add_argument
    add("--suite", type=Path, default="~/.cache/npbench", help="the checkout (%(default)s)")
    add("--device", choices=["cpu", "gpu"], default="cpu")
    add("--preset", choices=["S", "M", "L", "paper"], default="M")
    add("--cases", default="", metavar="REGEX", help="run only the programs whose names match")
    add("--rounds", type=int, default=3, help="warm turns for each library (default: 3)")
    add("--output", type=Path, metavar="FILE", help="write the times as JSON")
    options = parser.parse_args(argv)
    root = options.suite.expanduser()
    if not (files := sorted(root.glob("bench_info/*.json"))):
        parser.error(f"there is no checkout of spcl/npbench in {root}")
    programs = {}
    with tempfile.TemporaryDirectory() as empty, xp.config(device=options.device):
        os.environ["MLX_ARRAY_API_CACHE_DIR"] = os.environ["CUPY_CACHE_DIR"] = empty
        for file in files:
            info = json.loads(file.read_text())["benchmark"]
            if re.search(options.cases, name := info["module_name"]):
                # CuPy would take minutes over single elements, so there NumPy is the peer.
                by_cupy = options.device == "gpu" and name not in ELEMENT_LOOPS
                peers = [importlib.import_module("cupy")] if by_cupy else []
                programs[name] = measure(root, info, peers, options)
                print(
                    markdown({name: programs[name]}).rpartition("\n")[2],
                    file=sys.stderr,
                    flush=True,
                )
                if options.output:
                    options.output.write_text(json.dumps(programs, indent=1))
    print(markdown(programs))
    return int(any(["failed" in results[xp.__name__] for results in programs.values()]))
