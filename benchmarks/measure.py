"""Time the contenders in turns, and check their answers."""

from __future__ import annotations

import ctypes
import gc
import math
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Any

import mlx.core as mx
import numpy as np

from mlx_array_api._backends.registry import backends

from .case import Case
from .contenders import Contender

_SETTLE = 0.12  # seconds; BLAS and OpenMP threads spin about this long after their last job
_COMPARED = 2**23
_ENOUGH = {"cpu": 2.0, "gpu": 0.3}  # seconds, after which a slow contender sits rounds out
_THREE_CALLS = 1.0  # seconds that a turn may take to get three calls
_SLICE = 0.05  # a turn repeats a quick call for about this long


def _resident(field: str) -> int:
    match = re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())
    return int(match[1]) * 1024 if match else 0


def _peak_growth(call: Callable[[], object]) -> int | None:
    """How far the process's memory rises above its level before the call. Linux only."""
    try:
        gc.collect()
        mx.clear_cache()
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (AttributeError, OSError):
        return None
    before = _resident("VmRSS")
    call()
    return _resident("VmHWM") - before


def _sampled(x: Any) -> Any:
    """All of a result, or evenly spaced elements of one that is slow to fetch from a GPU."""
    return x.reshape(-1)[::61] if math.prod(getattr(x, "shape", ())) > _COMPARED else x


class Entry:
    """One contender's part in one case."""

    def __init__(self, case: Case, contender: Contender, data: list[Any]) -> None:
        self.contender = contender
        self.times: list[float] = []
        self.labels = [i for i, array in enumerate(data) if array.dtype.kind in "iu"]
        with contender.context():
            self.inputs = [contender.put(array) for array in data]

        def function(*inputs: Any) -> Any:
            return case.run(contender.xp, *inputs)

        function.formula = case.formula
        if case.gradient:
            function = contender.grad(function)
        self.function = contender.compile(function) if contender.compile else function
        results = self.call()
        self.first = self.latest
        self.answers = [np.array(contender.to_numpy(_sampled(x))) for x in results]

    def _timed(self) -> tuple[Any, ...]:
        start = time.perf_counter()
        results = self.function(*self.inputs)
        results = results if isinstance(results, tuple) else (results,)
        self.contender.finish(results)
        self.latest = time.perf_counter() - start
        return results

    def call(self) -> tuple[Any, ...]:
        with self.contender.context():
            return self._timed()

    def _renew_labels(self) -> None:
        """We remember the distinct values of an array, which must not help from call to call."""
        for i in self.labels:
            self.inputs[i] = self.inputs[i] + 0
            self.contender.finish((self.inputs[i],))

    def take_turn(self, on_cpu: bool) -> None:
        time.sleep(_SETTLE if on_cpu else 0)
        times: list[float] = []
        # The first call after a pause finds its pages gone, so take three unless they are slow.
        length = _SLICE if on_cpu else _SLICE / 5
        with self.contender.context():
            # And a single one may meet Python's garbage collector, which can take 0.2 s.
            while sum(times) < (length if len(times) >= 3 else _THREE_CALLS):
                self._renew_labels()
                self._timed()
                times.append(self.latest)
        self.times.append(statistics.median(times))


def _error(entry: Entry, reference: Entry) -> float:
    errors = [0.0]
    for ours, theirs in zip(entry.answers, reference.answers, strict=True):
        if ours.shape != theirs.shape:
            return float("inf")
        theirs = theirs + 0.0  # booleans cannot be subtracted
        errors.append(float(np.max(np.abs(ours - theirs)) / (np.max(np.abs(theirs)) or 1)))
    return float(np.max(errors))


@lru_cache(maxsize=1)  # neighbouring cases often share their inputs
def _data(make: Callable[[np.random.Generator], list[Any]]) -> list[Any]:
    return make(np.random.default_rng(0))


def _takes_part(contender: Contender, case: Case) -> bool:
    return not (
        contender.name in case.left_out
        or (contender.compile and not case.compiles)
        or (contender.formulas_only and not case.formula)
        or (case.needs_standard and not contender.complete)
        or (case.gradient and not contender.grad)
    )


def wait_for_compiler() -> None:
    """A warm run finds its kernels, as when the program is started a second time."""
    if toolchain := backends["host"].toolchain:
        toolchain.finish()


def measure(case: Case, contenders: list[Contender], rounds: int, device: str) -> dict[str, Any]:
    """Each contender's figures. `speed` is the first one's time over its own, within each round."""
    data = _data(case.data)
    tolerance = case.tolerance or (1e-3 if data[0].dtype == np.float32 else 1e-9)
    results: dict[str, Any] = {}
    entries: list[Entry] = []
    for contender in contenders:
        if not _takes_part(contender, case):
            continue
        try:
            entry = Entry(case, contender, data)
        except Exception as error:
            results[contender.name] = {"failed": f"{type(error).__name__}: {error}"[:200]}
            continue
        if entries and not (difference := _error(entry, entries[0])) <= tolerance:
            results[contender.name] = {"wrong": difference}
        else:
            entries.append(entry)
    for entry in entries[1:]:
        entry.answers = []
    for _ in range(rounds):
        wait_for_compiler()
        for entry in entries:
            if sum(entry.times) < _ENOUGH[device]:
                entry.take_turn(on_cpu=device == "cpu")
    for entry in entries:
        base = entries[0].times
        speeds = [base[min(i, len(base) - 1)] / took for i, took in enumerate(entry.times)]
        peak = _peak_growth if device == "cpu" else entry.contender.peak
        results[entry.contender.name] = {
            "seconds": statistics.median(entry.times),
            "speed": statistics.median(speeds),
            "spread": [min(speeds), max(speeds)],
            "first": entry.first,
            "peak": peak and peak(entry.call),
        }
    return results


def import_seconds() -> float:
    """What importing the package adds to importing MLX and NumPy."""
    script = (
        "import time, mlx.core, numpy; start = time.perf_counter(); import mlx_array_api; "
        "print(time.perf_counter() - start)"
    )
    with tempfile.TemporaryDirectory() as folder:  # an installed package has its bytecode
        cached = {**os.environ, "PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": folder}
        runs = [
            subprocess.check_output([sys.executable, "-c", script], env=cached) for _ in range(6)
        ]
    return statistics.median(map(float, runs[1:]))
