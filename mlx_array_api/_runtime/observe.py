"""Profiles. Pickles name `Profile` by this module's path."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from .._ir.counters import active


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

    def __str__(self) -> str:
        lines = [
            f"operations: {self.operations['mlx']} on mlx, {self.operations['host']} on the host",
            f"fused runs: {self.fused_runs}",
            f"evaluations: {self.evaluations}",
            f"bytes copied: {self.bytes_copied:,}",
        ]
        for title, sites in (("forced a read", self.reads), ("left for NumPy", self.exports)):
            if sites:
                lines.append(f"{title}:")
                lines += [f"  {count:>6}  {site}" for site, count in sites.most_common(10)]
        return "\n".join(lines)


@contextmanager
def profile() -> Iterator[Profile]:
    """Count operations by engine, fused runs, evaluations and copies, and note what forced them.

    Only work that is evaluated inside the block counts, wherever it was recorded.
    """
    result = Profile()
    active.append(result)
    try:
        yield result
    finally:
        active.remove(result)
