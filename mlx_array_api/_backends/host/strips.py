"""Take a few rows through several kernels before going on to the next, as in a softmax.

What passes between the kernels, and between their stages, then stays in the nearest caches. Such a
strip is too short to repay Python's calls, so only compiled batches run it. No sum reaches beyond a
row, so the bits are those of the tiles.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import replace
from math import prod
from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base import parallel
from ..._base.shapes import Shape
from ..._compiler.instructions import Place
from ..._compiler.rows import Rows, longest_chain
from ..._primitives.base import CACHE_LINE, Value, aligned_empty
from ..._primitives.reduction import SUM
from . import batches, windows
from .loops import Compiled, Loops
from .tiles import Tiled, scratch_tiles
from .tiling import Reducing
from .windows import Call, Window

_ZERO = np.zeros(1, np.complex128)


class _Strip(Tiled):
    """The first rows of a kernel, as one tile. The last of the buffers holds a zero."""

    def _extents(self, room: int) -> Shape:
        return self.shape

    def _reduce(self, number: int) -> list[Reducing]:
        (tile,) = self.tiles
        zero, spare, found = self._buffer_count - 1, self._buffer_count + self.slots - 1, []
        pairs = zip(self._staged.reduced, self.kernel.reductions, strict=True)
        for value, (_, buffer, op) in pairs:
            operand, count = self._window(value, tile, tile, True), self.shape[0]
            result = Window(buffer, operand.dtype, (1, count), 0, (count, 1))
            calls = windows.reduction(op.join.host, operand, self.axes, result, spare)  # type: ignore[attr-defined]
            if calls and op is SUM:  # which starts from +0
                calls.append(Call(np.add, [result, Window(zero, result.dtype, (), 0, ()), result]))
            found.append(calls or operand)
        return found


class Strips:
    """Kernels that need only their own rows of one another's results. It runs as a `Tiled` does."""

    def __init__(
        self,
        kernels: list[Tiled],
        rows: Rows,
        buffers: dict[int, Place],
        needed: Collection[int],
        loops: Loops,
    ) -> None:
        self.reads = {buffer for x in kernels for buffer in x.reads}
        self._rows, self._runner, self._cost = rows, loops.runner, sum([x.cost for x in kernels])
        self._row_bytes = max([x.widest * prod(x.shape) // rows.count for x in kernels])
        self._tile_bytes = loops.target.tile_bytes
        self._height = max(loops.target.strip_bytes // self._row_bytes, 2)
        # The last strip takes the rest too.
        heights = self._height, self._height + rows.count % self._height
        with_zero = buffers | {max(buffers) + 1: Place(0, ((), (), 0), dt.complex128)}
        laid = {
            n: [
                _Strip(replace(x.kernel, shape=rows.first(x.kernel, n)), with_zero, loops)
                for x in kernels
            ]
            for n in {*heights}
        }
        self._strips = [laid[n] for n in heights]
        self._wanted = {loop for own in self._strips for x in own for loop, _ in x.loops()}
        self._wanted.add(loops.runner)
        self._stored = {k: buffers[k] for k in rows.written if k in needed}
        #: The others are scratch, which they share if they are not needed at once.
        self._local: dict[int, int] = {}
        for k, x in enumerate(kernels):
            alive = {buffer for later in kernels[k:] for buffer in later.reads | later.writes}
            for buffer in x.writes - self._stored.keys():
                taken = {slot for other, slot in self._local.items() if other in alive}
                self._local[buffer] = min({*range(len(taken) + 1)} - taken)
        self._batches: list[Value] = []

    def is_possible(self) -> bool:
        fits = 2 * self._height * self._row_bytes <= self._tile_bytes
        fits &= 2 * self._height <= self._rows.count
        return fits and all([None not in x.jobs_of(0) for own in self._strips for x in own])

    def loops(self) -> list[tuple[Compiled, int]]:
        return [(x, self._cost) for x in self._wanted if not x.function]

    def _batch(self, arrays: int) -> list[Value]:
        """Each of the runner's tiles is one job, which repeats the jobs of a strip."""
        self._steps = np.zeros(arrays, np.int64)
        for buffer in self._rows.steps.keys() - {None, *self._local}:
            self._steps[buffer] = self._rows.steps[buffer]
        self._jobs = [
            np.array([job for x in own for job in x.jobs_of(0)], np.int64) for own in self._strips
        ]
        height, last = self._height, self._rows.count // self._height - 1
        spans = parallel.spans(last, self._tile_bytes // (2 * height * self._row_bytes))
        parts = [(x, self._jobs[0]) for x in spans] + [(slice(last, last + 1), self._jobs[1])]
        jobs = [batches.strips_job(own, self._steps, span, height) for span, own in parts]
        self._table = np.array(jobs, np.int64)
        return [batch for _, batch in batches.listed(self._table, [1] * len(jobs))]

    def _scratch(self, count: int, threads: int) -> list[list[Value]]:
        """So many strips for each thread, cut from tiles."""
        nbytes = -(-(2 * self._height - 1) * self._row_bytes // CACHE_LINE) * CACHE_LINE
        starts = range(0, max(self._tile_bytes - nbytes, 0) + 1, nbytes)
        tiles = scratch_tiles(-(-count // len(starts)) * threads, self._tile_bytes)
        return [[x[k:] for x in tiles[n::threads] for k in starts][:count] for n in range(threads)]

    def run(self, arrays: list[Value], logs: list[list[Any]]) -> None:
        for buffer, (_, (shape, _, _), dtype) in self._stored.items():
            if arrays[buffer] is None:
                arrays[buffer] = aligned_empty(shape, dtype._numpy)
        slots = max([x.slots for x in self._strips[0]])
        count = slots + max(self._local.values(), default=-1) + 1
        self._batches = self._batches or self._batch(len(arrays) + 1 + slots)
        runner: Any = self._runner.function
        threads = parallel.summon(runner, len(self._table))
        tuples = []
        for mine in self._scratch(count, threads):
            own = [*arrays, _ZERO, *mine[:slots]]
            for buffer, slot in self._local.items():
                own[buffer] = mine[slots + slot]
            tuples.append(tuple(own))
        logs[:] = logs or [[]]
        for batch in self._batches[len(logs[0]) :]:
            batches.run(runner, batch, tuples, logs[0])


def joined(
    kernels: list[Tiled], buffers: dict[int, Place], kept: set[int], loops: Loops
) -> Iterator[Tiled | Strips]:
    """The same work, in strips where that spares passes over memory."""
    start = 0
    while start < len(kernels):
        stop = next(
            (k for k in range(start, len(kernels)) if not kernels[k].keeps_rows), len(kernels)
        )
        rows, count = longest_chain([x.kernel for x in kernels[start:stop]], buffers)
        chain, rest = kernels[start : start + count], kernels[start + count :]
        if rows and sum([x.passes for x in chain if len(x.tiles) > 1]) > 1:
            needed = kept.union(*[x.reads for x in rest])
            if (strips := Strips(chain, rows, buffers, needed, loops)).is_possible():
                yield strips
                start += count
                continue
        yield kernels[start]
        start += 1
