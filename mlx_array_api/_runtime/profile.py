"""Profiles: what ran inside a block, and for which line of the user's."""

from __future__ import annotations

import sys
import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

from .._ir import counters

_SHOWN = 10
_SAMPLING = 0.002  # seconds between looks at where the profiled thread is


@dataclass
class Line:
    """What one line of the user's caused, in whatever libraries it called."""

    seconds: float = 0.0
    """Its time: `waiting`, and a sampled estimate of the rest."""
    waiting: float = 0.0
    """The seconds in which it computed pending work, moved data or waited for a GPU."""
    reads: int = 0
    """How often it forced pending work."""
    exports: int = 0
    """How often it handed an array to NumPy or DLPack."""
    transfers: int = 0
    """Copies to and from a GPU's memory."""
    bytes_transferred: int = 0
    off_device: int = 0
    """Its operations on GPU arrays that ran on the CPU."""


@dataclass(eq=False)
class Profile:
    """What ran inside a ``with xp.profile()`` block, on any thread. Print it for a summary."""

    operations: Counter[str] = field(default_factory=Counter)
    """Operations by the engine that ran them: "mlx" or "host"."""
    fused_runs: int = 0
    """Runs of several operations that were done in one pass."""
    evaluations: int = 0
    """How often pending work was forced."""
    bytes_copied: int = 0
    """Bytes copied into MLX, out of it, or to protect memory that NumPy can write to."""
    reads: Counter[str] = field(default_factory=Counter)
    """The call sites, as "file:line", that forced an evaluation."""
    exports: Counter[str] = field(default_factory=Counter)
    """The call sites that handed an array to NumPy or DLPack."""
    seconds: float = 0.0
    """How long the block took."""
    lines: dict[str, Line] = field(default_factory=dict)
    """Costs by "file:line" of the user's own code, the slowest first once the block has ended."""
    off_device: Counter[str] = field(default_factory=Counter)
    """The operations on GPU arrays that ran on the CPU, as "operation: reason"."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(vars(Profile()), **state)  # older pickles have fewer fields

    def line(self, site: str) -> Line:
        """The costs of one "file:line"."""
        return self.lines.get(site) or self.lines.setdefault(site, Line())

    def _table(self) -> list[str]:
        rows = [
            f"time: {self.seconds:.4f} s",
            "   seconds   waiting   reads  exports  transfers       MB  off device  line",
        ]
        for site, x in list(self.lines.items())[:_SHOWN]:
            rows.append(
                f"{x.seconds:10.4f}{x.waiting:10.4f}{x.reads:8}{x.exports:9}{x.transfers:11}"
                f"{x.bytes_transferred / 1e6:9.1f}{x.off_device:12}  {site}"
            )
        return rows

    def __str__(self) -> str:
        lines = [
            f"operations: {self.operations['mlx']} on mlx, {self.operations['host']} on the host",
            f"fused runs: {self.fused_runs}",
            f"evaluations: {self.evaluations}",
            f"bytes copied: {self.bytes_copied:,}",
        ]
        for title, counts in (
            ("forced a read", self.reads),
            ("left for NumPy", self.exports),
            ("left the GPU", self.off_device),
        ):
            if counts:
                lines.append(f"{title}:")
                lines += [f"  {count:>6}  {what}" for what, count in counts.most_common(_SHOWN)]
        return "\n".join(lines + (self._table() if self.lines else []))


def _sample(result: Profile, thread: int, start: float, done: threading.Event) -> None:
    """Charge the time that a thread spends recording, or in other code, to the line it is on."""
    charged = 0.0
    while not done.wait(_SAMPLING):
        if thread not in counters.timing:
            site = counters.users_line(sys._current_frames().get(thread))
            waiting = sum([line.waiting for line in list(result.lines.values())])
            seconds = perf_counter() - start - waiting - charged
            if seconds > 0 and not done.is_set():
                result.line(site).seconds += seconds
                charged += seconds


@contextmanager
def profile() -> Iterator[Profile]:
    """Find where the time goes: by your own lines, with their reads, transfers and fallbacks.

    Only work that is evaluated inside the block counts, wherever it was recorded. Its time goes to
    the line that forced it.
    """
    result, done, start = Profile(), threading.Event(), perf_counter()
    arguments = result, threading.get_ident(), start, done
    sampler = threading.Thread(target=_sample, args=arguments, name="xp.profile", daemon=True)
    with suppress(RuntimeError):  # at a limit on threads, only the waiting is timed
        sampler.start()
    counters.active.append(result)
    try:
        yield result
    finally:
        counters.active.remove(result)
        done.set()
        result.seconds = perf_counter() - start
        if sampler.is_alive():
            sampler.join()
        result.lines = dict(sorted(result.lines.items(), key=lambda item: -item[1].seconds))
