"""Write each kernel of a partition as instructions, and lay out the buffers between them."""

from __future__ import annotations

from collections.abc import Sequence

from .._base import layouts
from .._base.dtypes import DType
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._ir.node import DATA
from .._ir.program import Program
from .._primitives.elementwise import Elementwise
from .._primitives.indexing import GATHER
from .._primitives.movement import CONCAT, FULL, IOTA, UPDATE, VIEW
from . import indexing as ix
from . import instructions as ins
from .decompose import decompose
from .indexing import Access
from .instructions import Kernel, Load, Lowered, Place
from .partition import REDUCTIONS, Group, Partition
from .targets import Target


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


def strides_in(order: Sequence[int], shape: Shape) -> Shape:
    """Those of a dense array whose axes lie in this order."""
    frame = layouts.contiguous(tuple([shape[axis] for axis in order]))
    return layouts.permute(frame, [order.index(axis) for axis in range(len(shape))])[1]


def _guard(access: Access) -> ins.Guard:
    if access.layout[0] == access.frame:
        return ()
    sides = zip(access.corner, access.layout[0], access.frame, strict=True)
    return tuple([(axis, first, n) for axis, (first, n, full) in enumerate(sides) if n < full])


def _load(dtype: DType, buffer: int | None, access: Access | None) -> Load:
    assert access is not None
    _, strides, offset = access.layout
    return Load(
        dtype, buffer, strides, offset - layouts.dot(access.corner, strides), _guard(access)
    )


class _Lowering:
    def __init__(self, partition: Partition, result_strides: Shape | None) -> None:
        self.partition, self.slots = partition, partition.slots
        self.result_strides = result_strides
        #: The slots that are in memory by now.
        self.places = {
            index: Place(index, (shape, strides, 0), self.slots[index].dtype)
            for index, (_, shape, strides) in enumerate(partition.inputs)
            if strides is not None
        }
        self.buffers: dict[int, Place] = {}

    def locate(self, index: int) -> Place:
        """The place of a slot that is in memory, or is a view of one that is."""
        layout: Layout | None = ix.whole(self.slots[index].shape).layout
        while index not in self.places:
            op, (index,), params, *_ = self.slots[index]
            if op is VIEW:
                layout = layout and layouts.compose(params[0], layout)
        layout = layout and layouts.compose(self.places[index].layout, layout)
        assert layout is not None
        return self.places[index]._replace(layout=layout)

    def _allocate(self, index: int, strides: Shape | None = None) -> int:
        slot, buffer = self.slots[index], len(self.partition.inputs) + len(self.buffers)
        layout = layouts.contiguous(slot.shape) if strides is None else (slot.shape, strides, 0)
        self.places[index] = self.buffers[buffer] = Place(buffer, layout, slot.dtype)
        return buffer

    def kernel(self, group: Group) -> Kernel:
        kernel, partition = Kernel(group.shape, group.axes), self.partition
        own = {index for index in group.slots if self.slots[index].op not in REDUCTIONS}
        known: dict[tuple[int, Access], int] = {}
        values = {index: self._value(kernel, known, own, index) for index in group.slots}
        loads = [x.strides for x in kernel.instructions if type(x) is Load and x.buffer is not None]
        kernel.order = memory_order(group.shape, loads)
        for index in sorted(own & partition.written):
            # Results keep their operands' order, as in NumPy, if their readers allow it.
            strides = strides_in(kernel.order, group.shape)
            if index == partition.outputs[-1] and self.result_strides is not None:
                strides = self.result_strides
            buffer = self._allocate(index, strides if partition.can_lie(index, strides) else None)
            kernel.stores.append(ins.Store(values[index], buffer))
        for index in sorted({*group.slots} - own):
            op = self.slots[index].op
            kernel.reductions.append(ins.Reduce(values[index], self._allocate(index), op))
        if group.axes is None:
            stores = [self.buffers[store.buffer].layout[1] for store in kernel.stores]
            kernel.order = memory_order(group.shape, stores)
        return kernel

    def _value(
        self, kernel: Kernel, known: dict[tuple[int, Access], int], own: set[int], root: int
    ) -> int:
        """Add the instructions for a slot, or for a reduction's operand. Chains can be long."""
        slots, stack = self.slots, [(root, ix.whole(kernel.shape))]
        while stack:
            key = index, access = stack[-1]
            elsewhere = index in self.partition.stored and index not in own and index != root
            if key in known:
                stack.pop()
            elif slots[index].op is DATA or elsewhere:
                known[key] = _add(kernel, self._fetch(index, access))
            else:
                accesses = [x or ix.NOWHERE for x in self.partition.operands(index, access)]
                keys = list(zip(slots[index].operands, accesses, strict=True))
                keys = [k for k in keys[slots[index].op is GATHER :] if k[1] is not ix.NOWHERE]
                if missing := [k for k in keys if k not in known]:
                    # In the program's order, no more values are alive at once than were there.
                    stack += sorted(missing, key=lambda k: k[0])[::-1]
                else:
                    operands = [(known[k], k[1]) for k in keys]
                    known[key] = self._combine(kernel, index, access, operands)
        return known.pop(key) if slots[root].op in REDUCTIONS else known[key]

    def _fetch(self, index: int, access: Access) -> ins.Instruction:
        if index not in self.places:
            return ins.Scalar(self.slots[index].dtype, index)
        buffer, layout, dtype = self.places[index]
        return _load(dtype, buffer, ix.through(layout, access))

    def _combine(
        self, kernel: Kernel, index: int, access: Access, operands: list[tuple[int, Access]]
    ) -> int:
        op, sources, params, _, dtype = self.slots[index]
        values = tuple([value for value, _ in operands])
        if isinstance(op, Elementwise):
            return _add(kernel, ins.Apply(dtype, values, op, params, _guard(access)))
        if op is FULL and not sources:
            return _add(kernel, ins.Constant(dtype, *params))
        if op is IOTA:
            return _add(kernel, _load(dtype, None, access))
        if op is GATHER:
            buffer, (shape, strides, offset), _ = self.locate(sources[0])
            start = ix.through(self.partition.gathered(index, strides, offset), access)
            axes = slice(params[0], params[0] + len(values))
            gather = dtype, values, _load(dtype, buffer, start), shape[axes], strides[axes]
            return _add(kernel, ins.Gather(*gather))
        result = values[0]
        for value, part in operands[1:] if op is UPDATE or op is CONCAT else ():
            result = _add(kernel, ins.Select(dtype, (result, value), _guard(part)))
        return result


def _add(kernel: Kernel, instruction: ins.Instruction) -> int:
    kernel.instructions.append(instruction)
    return len(kernel.instructions) - 1


def lower(program: Program, target: Target) -> Lowered:
    """The kernels of a program whose inputs are each a dtype's index, a shape and strides.

    An input without strides is a scalar.
    """
    partition = Partition(decompose(program, target), target)
    lowering = _Lowering(partition, program.result_strides)
    kernels = [lowering.kernel(group) for group in partition.groups]
    return Lowered(kernels, lowering.buffers, [lowering.locate(k) for k in partition.outputs])
