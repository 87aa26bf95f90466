"""Turn a program into launches, once, so that running it again costs only the launches."""

from __future__ import annotations

from itertools import count
from math import prod
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base import layouts
from ..._compiler import instructions as ins
from ..._compiler.lowering import lower
from ..._compiler.render import cuda
from ..._compiler.render.cuda_body import Body, Load, body_of
from ..._compiler.targets import CUDA, Target
from ..._ir.program import Program
from . import chains
from .chains import Launch
from .context import Allocation, Context, allocation
from .launches import Launches
from .row_blocks import RowBlocks


class Plan(NamedTuple):
    launches: Launches
    outputs: list[ins.Place]


class _Planner:
    def __init__(self, lowered: ins.Lowered, inputs: int, target: Target) -> None:
        self.target = target
        self.buffers = lowered.buffers
        self.new_buffer = count(inputs + len(lowered.buffers)).__next__
        self.launches: list[Launch] = []
        self.blocks: RowBlocks | None = None
        for kernel in lowered.kernels:
            self._add(kernel)

    def _launch(
        self, body: Body, kernel: cuda.Kernel, outputs: list[tuple[int, Allocation]]
    ) -> None:
        reads = list(body.arrays)
        arguments = [reads[array] for array in body.shifted] + list(body.scalars)
        writes, allocations = map(list, zip(*outputs, strict=True))
        self.launches.append(
            Launch(kernel, reads, writes, allocations, arguments, body.numbers, body.cost)
        )

    def _allocations(self, buffers: list[int]) -> list[tuple[int, Allocation]]:
        return [(k, allocation(self.buffers[k].layout[0], self.buffers[k].dtype)) for k in buffers]

    def _add(self, given: ins.Kernel) -> None:
        body, order = body_of(given, self.buffers, self.target.slow_doubles), given.order
        outputs = self._allocations([x.buffer for x in given.stores])
        results = self._allocations([x.buffer for x in given.reductions])
        blocks, self.blocks = self.blocks, None
        is_across = given.axes and order[-1] not in given.axes  # its rows would not be adjacent
        if is_across and prod(given.shape) > self.target.short_size:
            blocks = None
        if blocks and (axes := blocks.axes(body, given.axes)) is not None:
            kernel = cuda.reduction(body, range(len(body.shape)), axes, blocks.block)
            self._finish(body, kernel, outputs, results, blocks)
            self.launches[-1].follows = True
            return
        if given.axes is None:
            self._launch(body, cuda.mapping(body, order), outputs)
            return

        kernel = cuda.reduction(body, order, given.axes)
        size, blocks = prod(self.buffers[results[0][0]].layout[0]), None
        if kernel.block and kernel.blocks > 1:
            blocks = RowBlocks(size, kernel.block)
            blocks = None if blocks.axes(body, given.axes) is None else blocks
        while kernel.parts > 1:  # each further kernel folds the partial results of the last
            shape, strides, _ = layouts.contiguous((size, kernel.parts))
            further = Body(shape)
            for _, type_, fold in body.folds:
                buffer = self.new_buffer()
                outputs.append((buffer, allocation((*shape, fold.nbytes), dt.uint8)))
                load = Load(fold.partial, further.array(buffer, fold.partial), strides, 0)
                further.folds.append((further.register(load), type_, fold._replace(first="{0}")))
            self._launch(body, kernel, outputs)
            body, outputs, kernel = further, [], cuda.reduction(further, (0, 1), (1,))
        self._finish(body, kernel, outputs, results, blocks)

    def _finish(
        self,
        body: Body,
        kernel: cuda.Kernel,
        outputs: list[tuple[int, Allocation]],
        results: list[tuple[int, Allocation]],
        blocks: RowBlocks | None,
    ) -> None:
        self._launch(body, kernel, outputs + results)
        self.blocks = blocks
        if blocks:
            length = prod(body.shape) // blocks.rows
            blocks.was_short = length < blocks.block[1]
            blocks.written |= {k: length for k, _ in outputs} | {k: 1 for k, _ in results}


def make(context: Context, program: Program, target: Target = CUDA) -> Plan:
    lowered = lower(program, target)
    planner, outputs = _Planner(lowered, len(program.inputs), target), lowered.outputs
    kept = {place.buffer for place in outputs}
    launches = list(chains.join(planner.launches, kept, planner.new_buffer))
    words = [cuda.words_of(dt.ALL[x[0]]) if x[2] is None else 1 for x in program.inputs]
    return Plan(Launches(context, launches, planner.new_buffer(), words, kept), outputs)
