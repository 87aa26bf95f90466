"""Run a fused run through the host kernels, in tiles that stay in the cache, on all cores."""

from __future__ import annotations

import itertools
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import lru_cache
from math import prod
from typing import Any

import numpy as np

from ..._base import parallel
from ..._base.shapes import Shape
from ..._ir.node import Node
from ..._ir.ownership import COUNTS_ARE_EXACT, others, owns_buffer
from ..._ir.program import Run
from ..._primitives.base import Kernel, Value, aligned_bytes
from ..._primitives.elementwise import Elementwise
from ..._primitives.reduction import ALL, ANY, SUM, Reduction
from ..values import host_value

#: The most doubles in a tile: smaller ones lose more to handing over the GIL than the cache
#: gains. The machine has no say in it, so that sums are the same on any.
TILE = 2**17
_SCRATCH_BYTES = 32 * TILE
_FUNCTION_COST = 8
_SHORT_ROW_COST = 4
_SHARED = 2**23  # less work is done before a pass is planned and another thread has woken
_KEPT_SCRATCH = 8
_REDUCED_ROWS = 16  # a tile spans this much of a reduced axis, to keep partial results small
_SHORT_ROW = 128

Tile = tuple[slice, ...]
#: A tile, and the place of its result among those of all tiles.
Placed = tuple[Tile, Tile]
_WHOLE = slice(None)
_thread = threading.local()


@lru_cache(maxsize=256)
def _tile_shape(shape: Shape, reduced: tuple[int, ...], most: int) -> Shape:
    extents = [1] * len(shape)
    room = min(most, -(-prod(shape) // 2))
    for axis in reversed(range(len(shape))):
        ahead = 1 if axis in reduced else prod(shape[a] for a in reduced if a < axis)
        extents[axis] = max(1, min(shape[axis], room // min(ahead, _REDUCED_ROWS)))
        room //= extents[axis]
        extents[axis] = -(-shape[axis] // -(-shape[axis] // extents[axis]))  # evenly cut
    return tuple(extents)


@lru_cache(maxsize=64)
def _tiling(shape: Shape, reduced: tuple[int, ...], extents: Shape) -> tuple[list[Placed], Shape]:
    """The tiles, and the shape of their results: one for each tile along a reduced axis."""
    spans = list(map(parallel.spans, shape, extents))
    places = [parallel.spans(len(s), 1) if axis in reduced else s for axis, s in enumerate(spans)]
    tiles = zip(itertools.product(*spans), itertools.product(*places), strict=True)
    return list(tiles), tuple([place[-1].stop for place in places])


def _tile_size(itemsize: int) -> int:
    return TILE if itemsize > 4 else 2 * TILE


def _memory_order(values: list[Value], ndim: int) -> list[int]:
    """The axes from outermost to innermost, as the largest input lies in memory."""
    largest = max(values, key=lambda x: (x.size, 0 not in x.strides))
    strides = largest.strides
    if largest.flags.c_contiguous or largest.ndim < ndim or 0 in strides:
        return list(range(ndim))
    return sorted(range(ndim), key=lambda axis: -abs(strides[axis]))


def _aligned(x: Value, order: list[int]) -> Value:
    if x.size == 1:
        return x.reshape(())
    return x.reshape((1,) * (len(order) - x.ndim) + x.shape).transpose(order)


def _scratch(dtypes: list[np.dtype[Any]]) -> list[Value]:
    """A tile's worth of memory for each dtype. Threads keep theirs: fresh pages are slow."""
    kept = _thread.__dict__.setdefault("buffers", [])
    kept += [aligned_bytes(_SCRATCH_BYTES) for _ in dtypes[len(kept) :]]
    buffers = [buffer.view(dtype) for buffer, dtype in zip(kept, dtypes, strict=False)]
    del kept[_KEPT_SCRATCH:]
    return buffers


def _kernel(member: Node) -> Kernel:
    """The member's host kernel: a plain ufunc, if one does for its operands."""
    op = member.op
    if isinstance(op, Elementwise) and op.real_ufunc and member.inputs:
        return op.host if member.inputs[0].dtype.kind == "c" else op.real_ufunc
    return op.host


def _part(x: Value, tile: Tile, shape: Shape) -> Value:
    if x.shape == shape:
        return x[tile]
    return x[tuple([_WHOLE if n == 1 else part for n, part in zip(x.shape, tile, strict=True)])]


def _is_among(x: Value, parts: list[Value]) -> bool:
    """Whether `x` is one of them, and contiguous like scratch memory, so that sums round alike."""
    return any([x is part for part in parts]) and bool(x.flags.c_contiguous)


def _spread(x: Value, tile: Shape, extents: Shape, shape: Shape) -> Value | None:
    """What every tile of this shape sees of an input, or None if that varies.

    A short row is repeated in advance, so that NumPy's loop is as long as the tile.
    """
    if not x.ndim:
        return x
    axes = zip(x.shape, extents, shape, strict=True)
    if x.shape == shape or any([n > 1 and extent < length for n, extent, length in axes]):
        return None
    return np.ascontiguousarray(np.broadcast_to(x, tile)) if tile[-1] < _SHORT_ROW else x


@contextmanager
def _uninterrupted() -> Iterator[None]:
    """Hold Ctrl-C back while an input is half overwritten."""
    handler = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(handler):
        yield
        return
    held: list[Any] = []
    signal.signal(signal.SIGINT, lambda *args: held.append(args))
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, handler)
    if held:
        handler(*held[0])


def _combined(reduction: Reduction, partials: Value, axes: tuple[int, ...]) -> Value:
    """Join the results of the tiles along some axes."""
    if all([partials.shape[axis] == 1 for axis in axes]):
        return partials
    if reduction is SUM and partials.dtype.char in "fF":  # these few sums are worth more digits
        wide = partials.astype("d" if partials.dtype.char == "f" else "D")
        return SUM.host(wide, axes, True).astype(partials.dtype)
    if reduction is SUM:
        return SUM.host(partials, axes, True)
    return reduction.combine.reduce(partials, axes, partials.dtype, None, True)


class _Pass:
    """One pass over the tiles of a run."""

    def __init__(self, run: Run) -> None:
        self.run = run
        self.kept = run.outputs()
        root = run.members[-1]
        assert root.inputs is not None
        self.reduction = root.op if isinstance(root.op, Reduction) else None
        logical = root.inputs[0].shape if self.reduction else root.shape
        spare = [i for i in run.dying_inputs() if owns_buffer(run.inputs[i])]

        values = [host_value(source) for source in run.inputs]
        self.order = _memory_order(values, len(logical))
        self.shape = tuple(logical[axis] for axis in self.order)
        self.values = [_aligned(x, self.order) for x in values]
        self.axes: tuple[int, ...] = ()
        if self.reduction:
            self.axes = tuple(sorted(self.order.index(axis) for axis in root.params[0]))
        plain = self.reduction or isinstance(_kernel(root), np.ufunc)  # makes no temporaries
        most = _tile_size(root.dtype.itemsize)
        if plain and len(run.members) == 1 and not _is_float_sum(run):
            most *= 2
        if all([node.dtype.itemsize == 1 for node in (*run.inputs, *run.members)]):
            most *= 4
        self.extents = _tile_shape(self.shape, self.axes, most)
        self.tiles, partials = _tiling(self.shape, self.axes, self.extents)

        self.targets: dict[int, Value] = {}
        self.donor: int | None = None
        last = len(run.members) - 1
        for member in self.kept[:-1]:
            self.targets[member] = np.empty(self.shape, run.members[member].dtype._numpy)
        if self.reduction:
            self.partials = np.empty(partials, root.dtype._numpy)
        else:
            self.targets[last] = self._root_buffer(spare)
        self.steps = self._plan()
        self.bounds = self._scalar_bounds()

    def _root_buffer(self, spare: list[int]) -> Value:
        root = self.run.members[-1]
        # Only a ufunc is sure to read each element before it writes it.
        for i in spare if isinstance(_kernel(root), np.ufunc) else ():
            x = self.values[i]
            if x.shape == self.shape and x.dtype == root.dtype._numpy and x.flags.c_contiguous:
                self.donor = i
                return x
        return np.empty(self.shape, root.dtype._numpy)

    def _scalar_bounds(self) -> list[int]:
        """Scalars used only by maximum and minimum, whose loops are vectorised only for arrays."""
        uses = [(step[0] in (np.maximum, np.minimum), step[1]) for step in self.steps]
        others = {slot for is_bound, slots in uses if not is_bound for slot in slots}
        scalars = [slot for slot, x in enumerate(self.values) if not x.ndim]
        return [slot for slot in scalars if slot not in others]

    def _plan(self) -> list[tuple[Any, ...]]:
        """Give each member a target or a scratch buffer, reusing those that are done with."""
        run, first = self.run, len(self.run.inputs)
        last_use = run.last_uses()
        self.scratch: list[np.dtype[Any]] = []
        holder: dict[int, int] = {}
        free: list[int] = []
        steps = []
        for i, member in enumerate(run.members[:-1] if self.reduction else run.members):
            operands, dtype = run.wiring[i], member.dtype._numpy
            done = [holder[s] for s in dict.fromkeys(operands) if s in holder and last_use[s] == i]
            is_ufunc = isinstance(_kernel(member), np.ufunc)
            if is_ufunc:
                free += done
            buffer = None
            if i not in self.targets:
                buffer = next(reversed([b for b in free if self.scratch[b] == dtype]), None)
                if buffer is None:
                    buffer = len(self.scratch)
                    self.scratch.append(dtype)
                else:
                    free.remove(buffer)
                holder[first + i] = buffer
            if not is_ufunc:
                free += done
            steps.append((_kernel(member), operands, member.params, buffer, self.targets.get(i)))
        return steps

    def work(self, tiles: Iterator[Placed]) -> None:
        whole = _scratch(self.scratch)
        scratch: list[Value] = []
        fixed: list[Value] = []
        current = None
        for tile, place in tiles:
            shape = tuple([part.stop - part.start for part in tile])
            if shape != current:
                current, size = shape, prod(shape)
                scratch = [buffer[:size].reshape(shape) for buffer in whole]
                fixed = [_spread(x, shape, self.extents, self.shape) for x in self.values]
                for slot in self.bounds:
                    fixed[slot] = np.full(shape, self.values[slot])
            given = [
                _part(x, tile, self.shape) if same is None else same
                for x, same in zip(self.values, fixed, strict=True)
            ]
            slots = given.copy()
            for kernel, operands, params, buffer, target in self.steps:
                out = target[tile] if buffer is None else scratch[buffer]
                result = kernel(*[slots[slot] for slot in operands], *params, out=out)
                if result is not out:
                    # An input outlasts the tile, so one that is passed on needs no copy.
                    if buffer is not None and _is_among(result, given) and result.shape == shape:
                        out = result
                    else:
                        out[...] = result
                slots.append(out)
            if self.reduction:
                self.partials[place] = self.reduction.host(slots[-1], self.axes, True)

    def finish(self) -> None:
        members = self.run.members
        back = [self.order.index(axis) for axis in range(len(self.order))]
        results = {member: x.transpose(back) for member, x in self.targets.items()}
        if self.reduction:
            total = _combined(self.reduction, self.partials, self.axes)
            results[len(members) - 1] = total.transpose(back).reshape(members[-1].shape)
        for member, value in results.items():
            members[member].host = value
            members[member].settle()


def _cost(run: Run) -> int:
    """Roughly, in bytes added."""
    largest = max(run.members[0], run.inputs[0], key=lambda node: node.size)
    cost = 0
    for member in run.members:
        width = max(member.dtype.itemsize, member.inputs[-1].dtype.itemsize if member.inputs else 0)
        cost += width if getattr(member.op, "exact", True) else _FUNCTION_COST * width
    shape = largest.shape
    if shape and shape[-1] < _SHORT_ROW and any([1 < x.size < largest.size for x in run.inputs]):
        cost *= _SHORT_ROW_COST  # which tiles avoid, by spreading the smaller operand
    return largest.size * cost


def _is_float_sum(run: Run) -> bool:
    root = run.members[-1]
    return root.op is SUM and root.dtype.kind in "fc"


def _is_worth_threads(run: Run) -> bool:
    if _is_float_sum(run):  # which is planned in any case
        return _cost(run) >= _SHARED // 2
    # One kernel gains nothing from the cache.
    return _cost(run) >= (_SHARED if len(run.members) > 1 else 2 * _SHARED)


def _in_one_tile(run: Run) -> None:
    kept, first = run.outputs(), len(run.inputs)
    last_use = run.last_uses()
    values = [host_value(source) for source in run.inputs]
    for i, member in enumerate(run.members):
        operands = [values[slot] for slot in run.wiring[i]]
        kernel, spare = _kernel(member), None
        for j, slot in enumerate(run.wiring[i]):
            if slot >= first and last_use[slot] == i and slot - first not in kept:
                values[slot] = None
                # Unless a view of it lives on, only the list refers to it now.
                if COUNTS_ARE_EXACT and not others(operands, j) and operands[j].flags.owndata:
                    spare = operands[j] if operands[j].dtype == member.dtype._numpy else spare
        if spare is not None and isinstance(kernel, np.ufunc):
            values.append(kernel(*operands, out=spare))
        else:
            values.append(np.asarray(kernel(*operands, *member.params)))
    for i in kept:
        run.members[i].host = values[first + i]
        run.members[i].settle()


def _in_tiles(run: Run, is_shared: bool) -> None:
    job = _Pass(run)
    with nullcontext() if job.donor is None else _uninterrupted():
        try:
            if is_shared:
                parallel.share(job.work, job.tiles)
            else:
                job.work(iter(job.tiles))
        except BaseException as error:
            if job.donor is not None:
                name = run.members[-1].op.name
                run.inputs[job.donor].fail(RuntimeError(f"{name}: stopped half way by {error!r}"))
            raise
        job.finish()


def pays_alone(reduction: Node, source: Node) -> bool:
    """Whether to plan a pass for a reduction of a large array that has been computed."""
    if reduction.route.fusion == "now":
        return True
    if reduction.op is SUM and reduction.dtype.kind in "fc":
        return source.host is None or not source.host.flags.c_contiguous  # else see `sum_alone`
    if reduction.size == 1 and reduction.op in (ALL, ANY):
        return False
    return source.nbytes >= 2 * _SHARED and parallel.thread_count() > 1


def sum_alone(x: Value, axes: tuple[int, ...], keepdims: bool) -> Value:
    """A sum of a contiguous array of floats, rounded as a pass would, without planning one."""
    axes = tuple(sorted(axes))
    tiles, shape = _tiling(x.shape, axes, _tile_shape(x.shape, axes, _tile_size(x.itemsize)))
    total = np.empty(shape, x.dtype)

    def work(mine: Iterator[Placed]) -> None:
        for tile, place in mine:
            total[place] = SUM.host(x[tile], axes, True)

    if x.nbytes >= (_SHARED if len(axes) == x.ndim else _SHARED // 2):
        parallel.share(work, tiles)
    else:
        work(iter(tiles))
    total = _combined(SUM, total, axes)
    return total if keepdims else total.squeeze(axes)


def execute(run: Run) -> None:
    """Cut the run up if that pays. If not, it is its own single tile, and needs no plan."""
    root = run.members[-1]
    # The plain kernels of `all` and `any` stop once they know.
    stops = len(run.members) == 1 and root.op in (ALL, ANY) and root.size == 1
    is_shared = not stops and _is_worth_threads(run)
    # A sum must round alike, whatever is fused into it.
    is_cut = is_shared or _is_float_sum(run) or (root.route.fusion == "now" and not stops)
    del root
    if is_cut:
        _in_tiles(run, is_shared)
    else:
        _in_one_tile(run)
