"""A program on the host: its buffers, and which of them may be overwritten."""

from __future__ import annotations

from collections import Counter
from math import prod
from typing import Any

from ..._base import layouts, parallel
from ..._compiler.indexing import box_of
from ..._compiler.lowering import lower
from ..._ir.node import Node
from ..._ir.ownership import holds_alone, others, owns_buffer
from ..._ir.program import Program, Run, Step
from ..._primitives.base import Value, aligned_empty
from ..._primitives.elementwise import Elementwise
from ..._primitives.movement import CONCAT, VIEW, strided
from ..._primitives.reduction import Reduction
from ..values import host_value
from . import stepwise, strips
from .loops import Loops
from .tiles import Tiled
from .windows import Memory, Window

_SHORT_ROW = 16
_RECURRING = 4  # each run counts so many times the last, for what comes again will keep coming
_SOONER = 4  # steps whose shapes do not vary are planned after so many times less work
_EMPTY_PLAN = 2  # what any plan costs to make, in steps


def interleaves(x: Node | Step) -> bool:
    """Whether it joins rows so short that NumPy would spend its time in starting them."""
    return x.op is CONCAT and 0 < x.params[0] == len(x.shape) - 1 and x.shape[-1] <= _SHORT_ROW


def is_one_ufunc(node: Node) -> bool:
    """Whether the host's kernel for a pending elementwise node is a plain ufunc."""
    return stepwise.ufunc_of(node.op, (node.inputs or ())[0].dtype.kind) is not None


def _can_overwrite(run: Run) -> bool:
    """Whether each element of an input is read only before that of the result is written."""
    is_plain = run.ends_in_root and all([type(x.op) is Elementwise for x in run.members])
    return is_plain and is_one_ufunc(run.members[-1])


def _readers(run: Run, index: int) -> int:
    return sum([(x.inputs or ()).count(run.inputs[index]) for x in run.members])


def _place(x: Value) -> tuple[Any, ...]:
    """Which memory an array shows. `__array_interface__` would take longer."""
    return x.ctypes.data, x.shape, x.strides, x.dtype


def overwritten_by(run: Run) -> list[int] | None:
    """If a run can store its root straight into the array that it updates, the inputs lost then."""
    assert run.write is not None and run.write.inputs is not None
    given = run.write.inputs
    if given[0].host is None or others(given, 0) or not given[0].host.flags.c_contiguous:
        return None
    owner = id(given[0].host if given[0].host.base is None else given[0].host.base)
    views = [k for k, x in enumerate(run.inputs) if id(getattr(x.host, "base", None)) == owner]
    if not owns_buffer(given[0], len(views)):
        return None
    if views:  # as in ``x[1:] -= y``, where nothing else may need the old values or the root
        if others(given, 1) > 1 or not _can_overwrite(run):
            return None
        window = _place(strided(given[0].host, run.write.params[0]))
        for k in views:
            if others(run.inputs, k) > _readers(run, k) or not holds_alone(run.inputs[k], "host"):
                return None
            if _place(run.inputs[k].host) != window:
                return None
    return views


def _copy_around(x: Value, region: layouts.Layout) -> Value:
    """A copy of an array, but for a region that is about to be written."""
    if (box := box_of(x.shape, region, region[0])) is None:
        return parallel.copy(x)
    result, inside = aligned_empty(x.shape, x.dtype), []  # type: ignore[var-annotated]
    for first, length, whole in zip(box.corner, box.lengths, x.shape, strict=True):
        for side in (slice(first), slice(first + length, None)) if length < whole else ():
            result[(*inside, side)] = x[(*inside, side)]
        inside.append(slice(first, first + length))
    return result


class Executable:
    """Until a plan has paid, a program runs node by node, provided that the bits are the same.

    Args:
        is_variant: whether the same steps have come with other shapes, so that these may not recur.
    """

    def __init__(self, program: Program, loops: Loops, is_variant: bool) -> None:
        self.program, self.loops = program, loops
        steps = program.steps
        copies = [x.op for x in steps if x.op is not VIEW]
        moves = all(map(stepwise.only_moves, copies))
        self._is_one_copy = moves and len(copies) <= 1 and not any(map(interleaves, steps))
        sizes = [prod(x[1]) for x in program.inputs] + [prod(x.shape) for x in steps]
        self._cost, self._runs = 1, 0
        for op, operands, _, shape, dtype in steps:
            size = sizes[operands[0]] if type(op) is Reduction else prod(shape)
            self._cost += size * dtype.itemsize * op.work
        price = (len(steps) + _EMPTY_PLAN) * loops.target.planned_cost
        if not is_variant:
            price //= _SOONER
        may_wait = self._cost < price and stepwise.keeps_bits(program, loops.target)
        self._unpaid = price if may_wait else 0
        self._kernels: list[Tiled | strips.Strips] = []
        #: What takes their place once it is compiled.
        self._in_strips: list[Tiled | strips.Strips] = []

    def _plan(self) -> None:
        program = self.program
        kernels, self._buffers, self._outputs = lower(program, self.loops.target)
        self._kept = {place.buffer for place in self._outputs}
        # An input that dies with the run can take the result, if it lies as that would.
        _, (shape, strides, _), dtype = self._outputs[-1]
        alike = dtype._index, shape, strides
        self._uses = Counter([k for step in program.steps for k in step.operands])
        self._spares = [k for k, given in enumerate(program.inputs) if given == alike]
        tiled = [Tiled(x, self._buffers, self.loops) for x in kernels]
        self._in_strips = list(strips.joined(tiled, self._buffers, self._kept, self.loops))
        self._use([*tiled])

    def _use(self, kernels: list[Tiled | strips.Strips]) -> None:
        last_use = {buffer: x for x in kernels for buffer in x.reads & self._buffers.keys()}
        self._frees = {x: {b for b in last_use if last_use[b] is x} - self._kept for x in kernels}
        self._kernels = kernels

    def _earn(self, wait: bool) -> None:
        """Ask for the loops that this run pays for, and go over to strips once they have theirs."""
        later = [x for x in self._in_strips if x not in self._kernels]
        wanted = dict([pair for x in (*self._kernels, *later) for pair in x.loops()])
        for loop, cost in wanted.items():
            self.loops.earned(loop, cost, wait)
        if later and not any([x.loops() for x in later]):
            self._use(self._in_strips)

    def __call__(self, run: Run, lost: list[int] | None) -> None:
        """`lost` is what `overwritten_by` found."""
        at_once = run.members[-1].settings.fusion == "now"
        if not self._kernels:
            self._unpaid -= self._cost * _RECURRING**self._runs
            self._runs += not self._is_one_copy
            if self._is_one_copy or (self._unpaid > 0 and not at_once):
                values = stepwise.run(self.program, map(host_value, run.inputs), self.loops.target)
                return _settle([run.members[k] for k in self.program.outputs], values)
            self._plan()
            for _ in range(self._runs - 1):  # these count towards its loops too
                self._earn(False)
        self._earn(at_once)
        if self.program.result_strides is None:
            self._run(run, *self._spare(run), None)
            return
        assert run.write is not None and run.write.inputs is not None
        old, region = run.write.inputs[0], run.write.params[0]
        whole = _copy_around(host_value(old), region) if lost is None else old.host
        nodes = [old, *[run.inputs[k] for k in lost]] if lost else []
        self._run(run, strided(whole, region), nodes, whole)

    def _spare(self, run: Run) -> tuple[Value, list[Node]]:
        for k in self._spares if self._spares and _can_overwrite(run) else ():
            if others(run.inputs, k) == self._uses[k] and owns_buffer(run.inputs[k]):
                return run.inputs[k].host, [run.inputs[k]]
        return None, []

    def _run(self, run: Run, result: Value, lost: list[Node], whole: Value) -> None:
        """With `result`, the root goes there, which is a part of `whole` if the run has a write."""
        arrays = [*map(host_value, run.inputs), *[None] * len(self._buffers)]
        if result is not None:
            arrays[self._outputs[-1].buffer] = result
        logs: list[list[Any]] = []
        for kernel in self._kernels[:-1]:
            kernel.run(arrays, [])
            for buffer in self._frees[kernel]:
                arrays[buffer] = None
        try:
            self._finish(run, arrays, logs, whole)
        except BaseException as error:
            if lost and any(logs):  # there is no way back, so Ctrl-C must wait
                try:
                    self._finish(run, arrays, logs, whole)
                except BaseException:
                    message = f"{run.members[-1].op.name}: stopped half way by {error!r}"
                    for node in lost:
                        node.fail(RuntimeError(message))
                    raise
            raise

    def _finish(self, run: Run, arrays: list[Value], logs: list[list[Any]], whole: Value) -> None:
        self._kernels[-1].run(arrays, logs)
        nodes, values = [run.members[k] for k in self.program.outputs], []
        for buffer, layout, dtype in self._outputs[: None if whole is None else -1]:
            x = arrays[buffer]
            if not (x.flags.c_contiguous and layout == layouts.contiguous(x.shape)):
                shape, strides, offset = layout
                x = Memory(arrays).show(Window(buffer, dtype._numpy, shape, offset, strides))
            values.append(x)
        if run.write is not None and whole is not None:
            nodes.pop().visits = 1  # the root stays pending, and whoever needs it again stores it
            run.write.host = whole
            run.write.settle()
        _settle(nodes, values)


def _settle(nodes: list[Node], values: list[Value]) -> None:
    for node, value in zip(nodes, values, strict=True):
        node.host = value
        node.settle()
