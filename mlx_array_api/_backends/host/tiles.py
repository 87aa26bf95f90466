"""Run a kernel in tiles that stay in the cache, on all cores.

A tile is cut further into boxes within which every join and padding reads one array, so the loops
have no branches.
"""

from __future__ import annotations

import itertools
import threading
from collections.abc import Callable, Iterator
from contextvars import copy_context
from functools import lru_cache, partial
from math import prod
from operator import call
from typing import Any, NamedTuple

import numpy as np

from ..._base import layouts, parallel
from ..._base.contexts import QUIET
from ..._base.shapes import Shape
from ..._compiler.instructions import Gather, Kernel, Load, Place, Scalar, Select
from ..._compiler.render import cpu
from ..._primitives.base import LONG_ROW, Value, aligned_empty
from . import batches
from .loops import Compiled, Loop, Loops
from .stages import Stage, sources, stage
from .tiling import Reducing, Span, Tiling, lengths_of, reduced_room, tile_shape, width_of
from .windows import Call, Memory, Window

_SHORT_ROW = 16  # a loop is specialised for a length up to this
_SMALL_STRIDES = (-1, 0, 1, 2)
_KEPT_SCRATCH = 12  # for each thread
CHEAPER_BATCH = 2  # so much less work repays threads that need not be woken

_thread = threading.local()
#: NumPy's state for loops over long rows.
BY_ROWS = QUIET.copy()
BY_ROWS.run(np.setbufsize, LONG_ROW)


#: The shape of a part of a tile, and the windows of a stage's inputs and outputs there.
Box = tuple[Shape, list[Window]]


@lru_cache(maxsize=1024)
def _merged(shape: Shape, patterns: tuple[Shape, ...]) -> tuple[Shape, Shape]:
    """The lengths of the stretches that all strides step through evenly, and their last axes."""
    lengths, axes = [1], [-1]
    for axis, length in enumerate(shape):
        if length > 1:
            if axes[-1] < 0 or all([s[axes[-1]] == s[axis] * length for s in patterns if s]):
                length *= lengths.pop()
                axes.pop()
            lengths.append(length)
            axes.append(axis)
    return tuple(lengths), tuple(axes)


def table_of(body: cpu.Body, boxes: list[Box]) -> tuple[cpu.Form, Value]:
    """The form of loop that suits the largest box, and the rows that tell it of all boxes."""
    whole = [isinstance(x, Gather) for x in body.inputs] + [False] * len(body.outputs)
    nests = []
    for shape, given in boxes:
        patterns = tuple(
            [() if fixed else w.strides for w, fixed in zip(given, whole, strict=True)]
        )
        lengths, axes = _merged(shape, patterns)
        nests.append((lengths, [[s[a] if s and a >= 0 else 0 for a in axes] for s in patterns]))
    ndim = max([len(lengths) for lengths, _ in nests])
    lengths, steps = max(nests, key=lambda nest: prod(nest[0]))
    length = lengths[-1] if lengths[-1] <= _SHORT_ROW and ndim > 1 else None
    inner = tuple([s[-1] if s[-1] in _SMALL_STRIDES else None for s in steps])
    rows = []
    for (_, given), (lengths, steps) in zip(boxes, nests, strict=True):
        fits = all([k in (None, s[-1]) for k, s in zip(inner, steps, strict=True)])
        missing = ndim - len(lengths)
        operands = [
            (w.array or 0, w.offset, (*w.shape, *w.strides) if fixed else (*[0] * missing, *s))
            for w, s, fixed in zip(given, steps, whole, strict=True)
        ]
        fits &= length in (None, lengths[-1])
        rows.append(cpu.row_of(fits, (1,) * missing + lengths, operands))
    table = np.array(rows, np.int64)
    loads = [k for k, x in enumerate(body.inputs) if isinstance(x, Load)]
    constants = frozenset([k for k in loads if not any([any(own[k]) for _, own in nests])])
    return cpu.Form(ndim, length, inner, not table[:, 0].all(), constants), table


def scratch_tiles(count: int, nbytes: int) -> list[Value]:
    """Threads keep their scratch tiles, for fresh pages are slow."""
    kept = _thread.__dict__.setdefault("tiles", [])
    if count <= len(kept) and (not count or nbytes <= len(kept[count - 1])):
        return kept[:count]
    kept[:] = [tile for tile in kept if len(tile) >= nbytes]  # so the largest come first
    kept += [aligned_empty((nbytes,), np.uint8) for _ in range(len(kept), count)]
    found = kept[:count]
    del kept[_KEPT_SCRATCH * parallel.thread_count() :]
    return found


class _Pass(NamedTuple):
    """A stage, laid over the tiles."""

    loop: Loop
    boxes: list[list[Box]]
    table: Value
    #: For each tile, the address of its first row in the table.
    rows: list[int]
    cost: int


class Tiled:
    """A kernel, with all that does not change from run to run worked out."""

    def __init__(self, kernel: Kernel, buffers: dict[int, Place], loops: Loops) -> None:
        target, runner = loops.target, loops.runner
        self.kernel, self._buffers, self._staged = kernel, buffers, stage(kernel)
        self._buffer_count = max(buffers) + 1
        self.reads = {x.buffer for x in kernel.reads() if x.buffer is not None}
        self.writes = {x.buffer for x in kernel.stores} | {x.buffer for x in kernel.reductions}
        self._order = [axis for axis in kernel.order if kernel.shape[axis] > 1]
        self._back = np.argsort(self._order).tolist() if kernel.reductions else []
        self.shape = self._ordered(kernel.shape)
        self.axes = tuple([k for k, axis in enumerate(self._order) if axis in (kernel.axes or ())])
        self._results = [buffers[x.buffer] for x in kernel.reductions]
        dtypes = [x.dtype for x in self._results]
        width = width_of(dtypes or [x.dtype for x in kernel.instructions])
        costs = [self._cost(each) for each in self._staged.stages]
        size = prod(self.shape)
        self.cost = whole_cost = sum(costs) + len(dtypes) * size * width
        self.is_threaded = whole_cost >= target.threaded_cost
        is_shared = whole_cost * CHEAPER_BATCH >= target.threaded_cost
        room = min(target.tile_bytes // width, -(-size // 2) if is_shared else size)
        extents = self._extents(reduced_room(size, width, target) if dtypes else room)
        self._tiling = Tiling(self.shape, self.axes, extents)
        self.tiles = self._tiling.tiles
        self._passes = [
            self._lay(each, cost, loops.loop_of)
            for each, cost in zip(self._staged.stages, costs, strict=True)
        ]
        self.slots = max(self._staged.scratch.values(), default=-1) + 1 + bool(dtypes)
        self._temporaries = max([len(x.loop.temporaries) for x in self._passes], default=0)
        self.widest = max([x.dtype._numpy.itemsize for x in kernel.instructions])
        self._scratch_bytes = max(prod(extents) * self.widest, target.tile_bytes)
        self._reductions = list(map(self._reduce, range(len(self.tiles)))) if dtypes else []
        #: Once all is compiled: a table of jobs for the runner, and its batches.
        self._jobs: Value = None
        self.batches: list[tuple[slice, Value]] = []
        self._may_batch = is_shared and len(self.tiles) > 1
        self._may_batch &= all([x.rows or x.loop.ufunc for x in self._passes])
        self._runner = runner
        self._wanted: list[Any] = [(x.loop, x.cost) for x in self._passes if x.rows]
        self._wanted += [(runner, whole_cost)] if self._may_batch else []

    @property
    def passes(self) -> int:
        return len(self._passes) + len(self._results)

    @property
    def keeps_rows(self) -> bool:
        """Whether each result is reduced within one tile, by calls that a batch can make."""
        is_whole = all([self._tiling.partials[axis] == 1 for axis in self.axes])
        return is_whole and all([type(x) is list for own in self._reductions for x in own])

    def _extents(self, room: int) -> Shape:
        return tile_shape(self.shape, self.axes, room)

    def _ordered(self, values: Shape) -> Shape:
        return tuple([values[axis] for axis in self._order])

    def _cost(self, each: Stage) -> int:
        """Memory costs as much as several additions, and neighbouring loads share it."""
        inputs, steps, outputs = each.body
        work = sum([x.dtype.itemsize * (2 if isinstance(x, Gather) else x.op.work) for x in steps])
        moved = sorted([x.dtype.itemsize for x in inputs])[-2:]
        moved += [steps[k - len(inputs)].dtype.itemsize for k in outputs]
        return prod(self.shape) * (sum(moved) + work // 4)

    def _window(self, value: int, tile: Span, box: Span, is_whole: bool = False) -> Window:
        """Where a box of a value lies. Unless `is_whole`, one that does not vary is a scalar."""
        instructions, _, stored, scratch, _ = self._staged
        corner, shape = [x.start for x in box], lengths_of(box)
        x = instructions[value if value >= 0 else ~value]
        if isinstance(x, Gather) and value < 0:
            return Window(x.start.buffer, x.dtype._numpy, x.lengths, x.start.offset, x.strides)
        while isinstance(x, Select):
            inside = all([0 <= corner[self._order.index(a)] - low < n for a, low, n in x.guard])
            x = instructions[value := x.operands[inside]]
        array: int | None
        if isinstance(x, Scalar):
            return Window(x.buffer, x.dtype._numpy, (), 0, ())
        if isinstance(x, Load):
            array, strides, offset = x.buffer, self._ordered(x.strides), x.offset
            if not (is_whole or any(strides)):
                return Window(array, x.dtype._numpy, (), offset, ())
        elif value in stored:
            array, offset = stored[value], 0
            strides = self._ordered(self._buffers[array].layout[1])
        else:
            array = self._buffer_count + scratch[value]
            strides = layouts.contiguous(lengths_of(tile))[1]
            offset = -layouts.dot([x.start for x in tile], strides)
        return Window(array, x.dtype._numpy, shape, offset + layouts.dot(corner, strides), strides)

    def _lay(self, each: Stage, cost: int, loop_of: Callable[..., Loop]) -> _Pass:
        instructions = self._staged.instructions
        read = [k for value in each.values if value >= 0 for k in sources(instructions, value)]
        cuts: list[set[int]] = [set() for _ in self.shape]
        for x in map(instructions.__getitem__, read):
            for axis, first, length in x.guard if isinstance(x, Select) else ():
                cuts[self._order.index(axis)] |= {first, first + length}
        boxes = []
        for tile in self.tiles:
            edges = [
                [span.start, *sorted([k for k in own if span.start < k < span.stop]), span.stop]
                for span, own in zip(tile, cuts, strict=True)
            ]
            parts = itertools.product(*[list(map(slice, ends, ends[1:])) for ends in edges])
            boxes.append(
                [
                    (lengths_of(box), [self._window(k, tile, box) for k in each.values])
                    for box in parts
                ]
            )
        if not each.is_loop:
            return _Pass(loop_of(each.body, None), boxes, None, [], cost)
        form, table = table_of(each.body, [box for own in boxes for box in own])
        counts = itertools.accumulate([len(own) for own in boxes], initial=0)
        rows = [table.ctypes.data + count * table.strides[0] for count in counts]
        return _Pass(loop_of(each.body, form), boxes, table, rows, cost)

    def _reduce(self, number: int) -> list[Reducing]:
        """A tile's part in each reduction."""
        spare, tile, found = self._buffer_count + self.slots - 1, self.tiles[number], []
        pairs = zip(self._staged.reduced, self.kernel.reductions, strict=True)
        for k, (value, (_, _, op)) in enumerate(pairs, spare + self._temporaries + 1):
            operand = self._window(value, tile, tile, True)
            found.append(self._tiling.reducing(op, number, operand, k, spare))
        return found

    def jobs_of(self, number: int) -> list[list[int] | None]:
        """Those of a tile. What only Python can do has None."""
        jobs: list[list[int] | None] = []
        for loop, boxes, _, rows, _ in self._passes:
            if rows:
                jobs.append(batches.loop_job(loop.function, rows[number], len(boxes[number])))
                continue
            for shape, given in boxes[number]:
                given = [*[given[k] for k in loop.operands], given[-1]]
                flat: Any = [x.reshaped(1, prod(shape)) if x.shape else x for x in given]
                if loop.ufunc and None not in flat and flat[-1].shape:
                    jobs.append(batches.call_job(Call(loop.ufunc, flat)))
                else:
                    jobs.append(None)
        for calls in self._reductions[number] if self._reductions else ():
            jobs += map(batches.call_job, calls) if type(calls) is list else [None]
        return jobs

    def loops(self) -> list[tuple[Compiled, int]]:
        """Those that could be compiled and are not, each with what a run costs."""
        return [(loop, cost) for loop, cost in self._wanted if not loop.function]

    def _batch(self) -> None:
        """Make the runner's table, once all is compiled."""
        self._may_batch = False
        jobs = list(map(self.jobs_of, range(len(self.tiles))))
        if not any([None in own for own in jobs]):
            self._jobs = np.array([job for own in jobs for job in own], np.int64)
            self.batches = batches.listed(self._jobs, list(map(len, jobs)))

    def _run_batches(
        self, arrays: list[Value], partials: list[Value], logs: list[list[Any]]
    ) -> None:
        runner: Any = self._runner.function
        threads, unused = parallel.summon(runner, len(self.tiles)), [None] * self._temporaries
        scratch = scratch_tiles(self.slots * threads, self._scratch_bytes)
        tuples = [(*arrays, *scratch[k::threads], *unused, *partials) for k in range(threads)]
        for span, batch in self.batches:
            log = [None] * (len(self._passes) - 1)
            logs[span] = [log] * (span.stop - span.start)
            batches.run(runner, batch, tuples, log)

    def _work(
        self, arrays: list[Value], partials: list[Value], logs: list[list[Any]], mine: Iterator[int]
    ) -> None:
        scratch = scratch_tiles(self.slots + self._temporaries, self._scratch_bytes)
        own = (*arrays, *scratch, *partials)
        items = id(own) + batches.ITEMS_OFFSET
        memory, spare = Memory(own), scratch[self.slots :]
        for number in mine:
            log = logs[number] = []
            for loop, boxes, _, rows, _ in self._passes:
                if function := loop.function:
                    last: Any = partial(function, items, rows[number], len(boxes[number]))
                else:
                    last = tuple
                    for shape, given in boxes[number]:
                        last()
                        values = list(map(memory.show, given))
                        values += map(np.ndarray, itertools.repeat(shape), loop.temporaries, spare)
                        is_long = shape and shape[-1] >= LONG_ROW
                        run = (BY_ROWS.copy() if is_long else copy_context()).run
                        last = partial(run, run(loop.all_but_last, values))
                log += map(call, (last,))  # no signal can come between the write and its entry
            for k, how in enumerate(self._reductions[number] if partials else ()):
                self._tiling.reduce(self.kernel.reductions[k].op, number, how, memory, partials[k])

    def run(self, arrays: list[Value], logs: list[list[Any]]) -> None:
        """Put the kernel's results among the arrays, or into those that are there already.

        A tile that has started may be done again, unless its log is full. So a kernel that
        overwrites its input with its last write can be resumed, by passing the same `logs`.
        """
        for _, buffer in self.kernel.stores:
            if arrays[buffer] is None:
                arrays[buffer] = aligned_empty(
                    self.kernel.shape, self._buffers[buffer].dtype._numpy
                )
        if self._may_batch and not self.loops():
            self._batch()
        is_new, todo = not logs, range(len(self.tiles))
        if is_new:
            logs += [[]] * len(todo)
        else:
            todo = [k for k in todo if len(logs[k]) < len(self._passes)]  # type: ignore[assignment]
        results = self._results
        partials = [np.empty(self._tiling.partials, x.dtype._numpy) for x in results]
        if self.batches and is_new:
            self._run_batches(arrays, partials, logs)
        elif self.is_threaded:
            parallel.share(partial(self._work, arrays, partials, logs), todo)
        else:
            self._work(arrays, partials, logs, iter(todo))
        for k, (buffer, (shape, _, _), _) in enumerate(results):
            total = self._tiling.joined(self.kernel.reductions[k].op, partials[k])
            total = total.transpose(self._back) if total.size > 1 else total
            arrays[buffer] = np.asarray(total.reshape(shape), order="C")
