"""Divide a program into kernels.

First it is decided which values go to memory. All others are computed inside the kernels that
need them, again in each if that is cheaper than a store and a load. Then stored values that range
over one shape and share data are put in one kernel.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod
from typing import Any

from .._base import dtypes as dt
from .._base import layouts
from .._base.shapes import Shape
from .._ir.node import DATA
from .._ir.program import Program, Step
from .._primitives import reduction as rd
from .._primitives.indexing import GATHER
from .._primitives.movement import CONCAT, FULL, IOTA, TRANSFER, UPDATE, VIEW
from . import indexing as ix
from .indexing import Access
from .targets import Target

REDUCTIONS = frozenset(
    {rd.SUM, rd.PROD, rd.MAX, rd.MIN, rd.ANY, rd.ALL, rd.COUNT, rd.ARGMAX, rd.ARGMIN}
)
#: These only say where to look,
_INDIRECT = frozenset({VIEW, TRANSFER, FULL})
#: and these choose by position among their operands.
_BOXES = frozenset({UPDATE, CONCAT})
_BOX_VALUES = 12  # what an update or a part of a join counts for
#: A few values take no launch of their own, so a long kernel does not repeat this much for them.
_FEW, _LONG, _BROADCAST_WORK = 4096, 2**21, 8
_LOOK_BACK = 8  # how many kernels a value may be moved forward by
_COPIED_VIEW = 256  # a smaller view is copied out of a large base, so that the base can be freed

#: An access that needs the value to lie in memory, since no kernel is there to compute it.
_IN_MEMORY = -1


@dataclass(slots=True)
class Group:
    """The stored values that one kernel computes."""

    shape: Shape
    slots: list[int] = field(default_factory=list)
    #: The axes of its reductions, if it has any.
    axes: tuple[int, ...] | None = None
    reads: set[int] = field(default_factory=set)
    values: int = 0
    reductions: int = 0


def reduced_axes(slot: Step) -> tuple[int, ...]:
    return slot.params[0] if isinstance(slot.params[0], tuple) else slot.params[:1]


class Partition:
    """The division of one program, whose inputs are each a dtype index, a shape and strides.

    An input without strides is a scalar that is passed by value. An input that is *stored* is
    first copied into row-major order.
    """

    def __init__(self, program: Program, target: Target) -> None:
        self.inputs, self.target = program.inputs, target
        self.slots = [Step(DATA, (), (), shape, dt.ALL[dtype]) for dtype, shape, _ in self.inputs]
        self.slots += program.steps
        self.outputs = [len(self.inputs) + step for step in program.outputs]
        self.sizes = [prod(slot.shape) for slot in self.slots]
        self.stored: set[int] = set()
        #: For each slot: the stored slots that need it, each with its access.
        self.uses: list[dict[tuple[int, Access], None]] = [{} for _ in self.slots]
        self._values = [0] * len(self.slots)
        #: For each stored slot: the long arrays that are stored only to wait for its kernel.
        self._waiting: list[set[int]] = [set() for _ in self.slots]
        self._choose_stored()
        self.groups: list[Group] = []
        self.group_of: dict[int, int] = {}
        self._form_groups()

    def frame(self, index: int) -> Shape:
        """The shape that the kernel of a stored slot ranges over."""
        slot = self.slots[index]
        return self.slots[slot.operands[0]].shape if slot.op in REDUCTIONS else slot.shape

    def gathered(self, index: int, strides: Shape, offset: int) -> layouts.Layout:
        """Where a gather would read if all its indices were 0, given its source's strides."""
        _, operands, (axis,), shape, _ = self.slots[index]
        after = strides[axis + len(operands) - 1 :]
        return shape, (*strides[:axis], *[0] * (len(shape) - axis - len(after)), *after), offset

    def operands(self, index: int, access: Access) -> list[Access | None]:
        """How a slot's operands are read for an access to it. None where that is not affine."""
        op, operands, params, shape, _ = self.slots[index]
        shapes = [self.slots[operand].shape for operand in operands]
        if op in REDUCTIONS:
            return [access]
        if op is VIEW:
            below = ix.through(params[0], access)
            return [below and ix.widened(shapes[0], below)]
        if op is UPDATE:
            box = ix.box_of(shape, params[0], shapes[1])
            assert box is not None
            inside = ix.within(shape, box, access)
            covered = inside is not None and inside.layout[0] == access.layout[0]
            return [ix.NOWHERE if covered and inside is not ix.NOWHERE else access, inside]
        if op is CONCAT:
            parts, corner = [], [0] * len(shape)
            for own in shapes:
                box = ix.Box(tuple(corner), own, layouts.contiguous(own)[1], 0)
                parts.append(ix.within(shape, box, access))
                corner[params[0]] += own[params[0]]
            return parts
        if op is GATHER:
            # Any strides of the source must do, so these let no two axes be taken for one.
            uneven = tuple([2 ** (32 * axis) for axis in range(len(shapes[0]))])
            after = (1,) * (len(shapes[0]) - params[0] - len(shapes) + 1)
            source = ix.through(self.gathered(index, uneven, 0), access) and ix.whole(shapes[0])
            return [source] + [
                ix.through(ix.broadcast(s + after, shape), access) for s in shapes[1:]
            ]
        return [
            access if own == shape else ix.through(ix.broadcast(own, shape), access)
            for own in shapes
        ]

    def _costs(self) -> list[tuple[int, frozenset[Any]]]:
        """For each slot, the work and the loads that computing it from memory would take."""
        costs: list[tuple[int, frozenset[Any]]] = []
        in_memory = set(self.outputs)
        for index, slot in enumerate(self.slots):
            if slot.op is DATA or slot.op in REDUCTIONS or index in in_memory:
                costs.append((0, frozenset({(index, self.sizes[index])})))
                continue
            work = slot.op.work + sum([costs[k][0] for k in set(slot.operands)])
            loads = frozenset[Any]().union(*[costs[k][1] for k in slot.operands])
            if work > self.target.repeated_short_work:  # too much to repeat, whatever it loads
                work, loads = self.target.repeated_short_work + 1, frozenset()
            costs.append((work, loads))
        return costs

    def _is_worth_storing(self, index: int, work: int, loads: frozenset[Any]) -> bool:
        uses, size = self.uses[index], self.sizes[index]
        if any([self._values[owner] > self.target.max_values for owner, _ in uses]):
            return True
        visits = [prod(access.layout[0]) for _, access in uses]
        if sum(visits) <= size or self.slots[index].op in _INDIRECT:
            return False
        if self.slots[index].op is CONCAT and not self.target.computes_in_boxes:
            return sum(visits) > self.target.max_base_ratio * size  # its margins are only loads
        if max(visits) <= self.target.short_size:
            return work * len(uses) > self.target.repeated_short_work
        if size <= _FEW and max(visits) > _LONG and work >= _BROADCAST_WORK:
            return True
        long_loads = sum([length >= max(size, self.target.short_size) for _, length in loads])
        return (
            work * len(uses) > self.target.repeated_work or (long_loads - 1) * (len(uses) - 1) > 2
        )

    def _stays_a_view(self, index: int) -> bool:
        """Whether an output is given as a layout over its base, with no kernel."""
        op, operands, *_ = self.slots[index]
        if op is not VIEW and op is not TRANSFER:
            return False
        (base,), size = operands, self.sizes[index]
        if size < _COPIED_VIEW and self.sizes[base] > 16 * _COPIED_VIEW:
            return False
        return base < len(self.inputs) or base in self.outputs or 2 * size > self.sizes[base]

    def _is_boxed_in(self, index: int) -> bool:
        """Whether a kernel would compute a slot in a part of its range, and the target cannot."""
        op = self.slots[index].op
        if self.target.computes_in_boxes or op in _INDIRECT or op in _BOXES:
            return False
        return any([access.layout[0] != access.frame for _, access in self.uses[index]])

    def _ends_a_wait(self, index: int) -> bool:
        """Whether a slot is best computed in its turn, as a loop's running total is.

        Computed in the last step's kernel, it would keep the arrays of all steps alive.
        """
        op, operands, *_ = self.slots[index]
        if op in _INDIRECT or op in _BOXES or max(operands, default=0) < len(self.inputs):
            return False
        most = self.target.max_waiting
        return any([len(self._waiting[k]) >= most for k in self._readers(index)])

    def _readers(self, index: int) -> list[int]:
        """The stored slots whose kernels read a slot, of those beside which it is long."""
        owners = {owner for owner, _ in self.uses[index]} - {_IN_MEMORY}
        return [owner for owner in owners if self._is_long(index, owner)]

    def _is_long(self, index: int, owner: int) -> bool:
        return 2 * self.sizes[index] > max(prod(self.frame(owner)), self.target.short_size)

    def _choose_stored(self) -> None:
        costs = self._costs()
        must = set()
        for index in self.outputs:
            if self._stays_a_view(index):
                self.uses[index][_IN_MEMORY, ix.whole(self.slots[index].shape)] = None
            else:
                must.add(index)
        for index in reversed(range(len(self.slots))):
            slot, uses = self.slots[index], self.uses[index]
            if not uses and index not in must:
                continue
            in_memory = any([owner == _IN_MEMORY for owner, _ in uses])
            if slot.op is DATA:
                strides = self.inputs[index][2]
                if in_memory if strides is None else not self.can_lie(index, strides):
                    self.stored.add(index)
                continue
            reads = None
            if not (
                index in must
                or slot.op in REDUCTIONS
                or (in_memory and slot.op is not VIEW and slot.op is not TRANSFER)
                or self._is_boxed_in(index)
                or self._ends_a_wait(index)
                or (slot.op is not IOTA and self._is_worth_storing(index, *costs[index]))
            ):
                reads = [(owner, self.operands(index, access)) for owner, access in uses]
            if reads is None or any([None in accesses for _, accesses in reads]):
                self.stored.add(index)
                for reader in () if index in self.outputs else self._readers(index):
                    self._waiting[reader].add(index)
                reads = [(index, self.operands(index, ix.whole(self.frame(index))))]
            boxes = slot.op in _BOXES
            for owner, accesses in reads:
                if owner != _IN_MEMORY:
                    self._values[owner] += _BOX_VALUES * (len(accesses) - 1) if boxes else 1
                for position, (operand, access) in enumerate(
                    zip(slot.operands, accesses, strict=True)
                ):
                    if access is not None and access is not ix.NOWHERE:
                        by_address = slot.op is GATHER and not position
                        self.uses[operand][_IN_MEMORY if by_address else owner, access] = None
                        if (
                            by_address
                            and operand >= len(self.inputs)
                            and self._is_long(operand, owner)
                        ):
                            self._waiting[owner].add(operand)

    def can_lie(self, index: int, strides: Shape) -> bool:
        """Whether all accesses to a slot are affine if it lies in memory with these strides."""
        layout = self.slots[index].shape, strides, 0
        return all([ix.through(layout, access) for _, access in self.uses[index]])

    def base_of(self, index: int) -> int:
        """The slot in memory that a slot is, or is a view of."""
        while index not in self.stored and self.slots[index].op is not DATA:
            index = self.slots[index].operands[0]
        return index

    def _reads(self) -> dict[int, dict[int, bool]]:
        """For each stored slot: the slots in memory that it reads, and if only at its own place."""
        reads: dict[int, dict[int, bool]] = {index: {} for index in self.stored}
        for index, slot in enumerate(self.slots):
            if slot.op is GATHER:
                owners = [index] if index in self.stored else [k for k, _ in self.uses[index]]
                for owner in owners:
                    reads[owner][self.base_of(slot.operands[0])] = False
            if index in self.stored or (slot.op is DATA and self.inputs[index][2] is not None):
                for owner, access in self.uses[index]:
                    if owner != _IN_MEMORY:
                        in_step = slot.shape == self.frame(owner) and access == ix.whole(slot.shape)
                        reads[owner][index] = reads[owner].get(index, True) and in_step
        return reads

    def _may_join(self, index: int, reads: dict[int, bool], number: int) -> bool:
        group, slot = self.groups[number], self.slots[index]
        if (
            group.shape != self.frame(index)
            or group.values + self._values[index] > self.target.max_values
        ):
            return False
        if slot.op in REDUCTIONS and (
            group.reductions == self.target.max_reductions
            or group.axes not in (None, reduced_axes(slot))
        ):
            return False
        # Or one kernel would run ahead through a loop, and store all its steps for the others.
        if self.sizes[index] > self.target.short_size:
            waiting = [k for k in group.slots if k in self.written and k not in self.outputs]
            if len(waiting) >= self.target.max_waiting:
                return False
        for read, in_step in reads.items():
            made = self.group_of.get(read, -1)
            if made > number or (
                made == number and (not in_step or self.slots[read].op in REDUCTIONS)
            ):
                return False
        shared = [read for read in reads if read in group.reads and self.sizes[read] > 1]
        return bool(shared) and not any([self._is_crossed(read, index, group) for read in shared])

    def _is_crossed(self, read: int, index: int, group: Group) -> bool:
        """Whether a slot and a long kernel go through an array in other orders, as do ``a @ x``
        and ``y @ a``. Together, one of them would jump through memory."""
        if read in group.slots or self.sizes[read] <= self.target.short_size:
            return False
        own = {access.layout[1] for owner, access in self.uses[read] if owner == index}
        others = {access.layout[1] for owner, access in self.uses[read] if owner in group.slots}
        return bool(own and others) and own.isdisjoint(others)

    def _form_groups(self) -> None:
        reads = self._reads()
        #: The stored slots that only their own kernel reads are never written.
        self.written = {self.base_of(index) for index in self.outputs}
        for index in sorted(self.stored):
            slot, count = self.slots[index], len(self.groups)
            earlier = range(count - 1, max(count - _LOOK_BACK, 0) - 1, -1)
            number = next((k for k in earlier if self._may_join(index, reads[index], k)), count)
            if number == count:
                self.groups.append(Group(self.frame(index)))
            group = self.groups[number]
            group.slots.append(index)
            group.reads |= {index, *reads[index]}
            group.values += self._values[index]
            if slot.op in REDUCTIONS:
                group.axes, group.reductions = reduced_axes(slot), group.reductions + 1
            self.group_of[index] = number
            self.written |= {k for k in reads[index] if self.group_of.get(k) != number}
