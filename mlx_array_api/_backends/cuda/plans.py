"""Turn a program into launches, once, so that running it again costs only the launches."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import count
from math import prod
from typing import Any, NamedTuple

from ..._base import dtypes as dt
from ..._base import layouts
from ..._base.shapes import Shape
from ..._ir.program import Program
from . import chains, expressions, source
from .bands import Bands
from .body import Body, Load, Place, Writer, locate
from .chains import Launch
from .context import Allocation, Context, allocation
from .expansions import expand
from .expressions import FOLDED
from .fusion import Fusion, Group


@dataclass(slots=True)
class Step:
    """A launch with its kernel compiled, and all else worked out that does not change."""

    launch: Launch
    binary: bytes
    shapes: tuple[Shape, ...]
    dtypes: tuple[Any, ...]
    #: The buffers that nothing needs afterwards.
    frees: list[int]
    #: Whether no later launch reads what it writes.
    is_final: bool


class Plan(NamedTuple):
    steps: list[Step]
    #: Which step of the program each output is, and where it lies. A layout over an input is
    #: relative to that input's start.
    outputs: list[tuple[int, Place, dt.DType]]
    nbytes: int


def memory_order(shape: Shape, patterns: Sequence[Shape]) -> tuple[int, ...]:
    """The axes from outermost to innermost in memory, if all whole operands agree on that."""
    axes = [axis for axis, length in enumerate(shape) if length > 1]
    orders = {
        tuple(sorted(axes, key=lambda axis: -abs(strides[axis])))
        for strides in patterns
        if all([strides[axis] for axis in axes])
    }
    order = orders.pop() if len(orders) == 1 else axes
    return (*[axis for axis in range(len(shape)) if axis not in axes], *order)


def _strides_in(order: tuple[int, ...], shape: Shape) -> Shape:
    frame = layouts.contiguous(tuple([shape[axis] for axis in order]))
    return layouts.permute(frame, [order.index(axis) for axis in range(len(shape))])[1]


class _Planner:
    def __init__(self, fusion: Fusion, row_major: bool) -> None:
        self.fusion = fusion
        self.row_major = row_major
        self.places = {
            index: Place(index, (shape, strides, 0))
            for index, (_, shape, strides) in enumerate(fusion.inputs)
            if strides is not None
        }
        self.new_buffer = count(len(fusion.inputs)).__next__
        self.launches: list[Launch] = []
        self.bands: Bands | None = None
        for group in fusion.groups:
            self._add(group)

    def _launch(
        self, body: Body, kernel: source.Kernel, outputs: list[tuple[int, Allocation]]
    ) -> None:
        reads = list(body.arrays)
        arguments = [reads[array] for array in body.shifted] + list(body.scalars)
        writes, allocations = map(list, zip(*outputs, strict=True))
        launch = Launch(kernel, reads, writes, allocations, arguments, body.numbers)
        launch.nbytes = 4 * prod(body.shape) * bool(reads)
        launch.nbytes += sum(map(chains.nbytes_of, allocations))
        launch.work = body.cost
        self.launches.append(launch)

    def _place(self, index: int, strides: Shape) -> tuple[int, Allocation]:
        slot, buffer = self.fusion.slots[index], self.new_buffer()
        self.places[index] = Place(buffer, (slot.shape, strides, 0))
        return buffer, allocation(slot.shape, slot.dtype)

    def _add(self, group: Group) -> None:
        fusion, shape = self.fusion, group.shape
        writer = Writer(fusion, group, self.places)
        body = writer.body
        loads = [x for x in body.registers if isinstance(x, Load) and x.array is not None]
        order = memory_order(shape, [load.strides for load in loads])
        outputs, folded = [], []
        for index in group.slots:
            slot, name = fusion.slots[index], writer.names[index]
            if slot.op in FOLDED:
                fold = expressions.fold(slot.op, fusion.slots[slot.operands[0]].dtype)
                body.folds.append((name, slot.dtype.name, fold))
                folded.append(index)
            elif index in fusion.written:
                # Results keep their operands' order, as in NumPy, if their readers allow it.
                strides = _strides_in(order, shape)
                if self.row_major or not fusion.can_lie(index, strides):
                    strides = layouts.contiguous(shape)[1]
                body.stores.append((name, slot.dtype.name, strides))
                outputs.append(self._place(index, strides))
        bands, self.bands = self.bands, None
        if bands and (axes := bands.axes(body, group.axes)) is not None:
            kernel = source.reduction(body, range(len(shape)), axes, bands.block)
            self._finish(body, kernel, outputs, folded, bands)
            self.launches[-1].follows = True
            return
        if group.axes is None:
            order = memory_order(shape, [strides for _, _, strides in body.stores])
            self._launch(body, source.mapping(body, order), outputs)
            return

        kernel = source.reduction(body, order, group.axes)
        bands = None
        if kernel.block and kernel.blocks > 1:
            bands = Bands(fusion.sizes[folded[0]], kernel.block)
            bands = None if bands.axes(body, group.axes) is None else bands
        while kernel.parts > 1:  # each further kernel folds the partial results of the last
            shape, strides, _ = layouts.contiguous((fusion.sizes[folded[0]], kernel.parts))
            further = Body(shape)
            for _, type_, fold in body.folds:
                buffer = self.new_buffer()
                outputs.append((buffer, allocation((*shape, fold.nbytes), dt.uint8)))
                load = Load(fold.partial, further.array(buffer, fold.partial), strides, 0)
                further.folds.append((further.register(load), type_, fold._replace(first="{0}")))
            self._launch(body, kernel, outputs)
            body, outputs, kernel = further, [], source.reduction(further, (0, 1), (1,))
        self._finish(body, kernel, outputs, folded, bands)

    def _finish(
        self,
        body: Body,
        kernel: source.Kernel,
        outputs: list[tuple[int, Allocation]],
        folded: list[int],
        bands: Bands | None,
    ) -> None:
        stores = [buffer for buffer, _ in outputs]
        for index in folded:
            shape = self.fusion.slots[index].shape
            outputs.append(self._place(index, layouts.contiguous(shape)[1]))
        self._launch(body, kernel, outputs)
        self.bands = bands
        if bands:
            length = prod(body.shape) // bands.rows
            bands.was_short = length < bands.block[1]
            bands.written |= {buffer: length if buffer in stores else 1 for buffer, _ in outputs}


def make(context: Context, program: Program, row_major: bool = False, reply: bool = False) -> Plan:
    """With `reply`, small outputs reach the host unasked, so nothing may overwrite them.

    An output that is hardly read may then be left out, since that is for a run, where it can wait.
    """
    planner = _Planner(Fusion(expand(program), may_defer=reply), row_major)
    fusion = planner.fusion
    outputs = [
        (step, locate(fusion, planner.places, k), fusion.slots[k].dtype)
        for step, k in zip(program.outputs, fusion.wanted, strict=True)
        if k in fusion.outputs
    ]
    kept = {place.buffer for _, place, _ in outputs}
    launches = list(chains.join(planner.launches, kept, reply))
    binaries = context.build_all([launch.kernel.text for launch in launches])
    steps: list[Step] = []
    read: set[int] = set()
    for launch, binary in zip(launches[::-1], binaries[::-1], strict=True):
        launch.kernel = launch.kernel._replace(pointers=[], words=[], lines=[])
        frees = [buffer for buffer in launch.reads if buffer not in kept and buffer not in read]
        shapes, dtypes = zip(*launch.allocations, strict=True)
        steps.append(Step(launch, binary, shapes, dtypes, frees, read.isdisjoint(launch.writes)))
        read.update(launch.reads)
    return Plan(steps[::-1], outputs, sum([launch.nbytes for launch in launches]))
