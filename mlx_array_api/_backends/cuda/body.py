"""What one kernel of a program does for each element, as lines of C++."""

from __future__ import annotations

import struct
from dataclasses import dataclass, field
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._base.layouts import Layout
from ..._base.shapes import Shape
from ..._ir.node import DATA
from ..._primitives.indexing import GATHER
from ..._primitives.movement import CONCAT, FULL, IOTA, UPDATE, VIEW
from . import access as ac
from . import expressions
from .access import Access
from .context import as_int32
from .expressions import FOLDED, Fold
from .fusion import INDIRECT, Fusion, Group, work_of


class Place(NamedTuple):
    """Where a slot lies: in which of the plan's buffers, and how."""

    buffer: int
    layout: Layout


class Load(NamedTuple):
    """A register that is filled before the work starts, so that many loads are under way."""

    type: str
    #: The array that is read, or None to get the position itself.
    array: int | None
    strides: Shape
    offset: int
    #: The register that says whether to load at all.
    guard: str = ""


@dataclass(slots=True)
class Body:
    """Register k is `a{k}[j]`, array k is `in{k}`, scalar k is `c{k}`, and number k is `p{k}`."""

    shape: Shape
    #: The C++ type of each buffer that is read, by its number in the plan.
    arrays: dict[int, str] = field(default_factory=dict)
    #: The arrays whose start is known only at the launch. Array k starts at `s{k}`.
    shifted: list[int] = field(default_factory=list)
    #: The buffers that it reads at positions which it computes.
    gathered: set[int] = field(default_factory=set)
    scalars: dict[int, dt.DType] = field(default_factory=dict)
    numbers: list[int] = field(default_factory=list)
    #: A guard is true in a box: for some axes, the first position and the length.
    registers: list[Load | tuple[tuple[int, int, int], ...]] = field(default_factory=list)
    work: list[str] = field(default_factory=list)
    #: What that comes to, in additions.
    cost: int = 0
    #: The values that are written out, with their C++ types and strides.
    stores: list[tuple[str, str, Shape]] = field(default_factory=list)
    #: The values that are reduced, with their C++ types when finished.
    folds: list[tuple[str, str, Fold]] = field(default_factory=list)

    def number(self, value: int) -> str:
        """Lengths and strides are parameters, so that one text serves many shapes."""
        self.numbers.append(as_int32(value))
        return f"p{len(self.numbers) - 1}"

    def array(self, buffer: int, type_: str) -> int:
        self.arrays.setdefault(buffer, type_)
        return list(self.arrays).index(buffer)

    def register(self, content: Load | tuple[tuple[int, int, int], ...]) -> str:
        if content not in self.registers:
            self.registers.append(content)
        return f"a{self.registers.index(content)}[j]"

    def define(self, type_: object, expression: str) -> str:
        name = f"v{len(self.work)}"
        self.work.append(f"const {type_} {name} = ({type_})({expression});")
        return name


class Writer:
    """Writes the body of a group, given the places of the slots that are in memory by then."""

    def __init__(self, fusion: Fusion, group: Group, places: dict[int, Place]) -> None:
        self.fusion, self.places = fusion, places
        self.body = Body(group.shape)
        self._known: dict[tuple[int, Access], str] = {}
        self._own = {index for index in group.slots if fusion.slots[index].op not in FOLDED}
        everywhere = ac.whole(group.shape)
        #: The C++ name of each stored value, or of the operand if it is a reduction.
        self.names = {index: self._value(index, everywhere) for index in group.slots}

    def _guard(self, access: Access) -> str:
        sides = zip(access.corner, access.layout[0], self.body.shape, strict=True)
        box = tuple([(axis, first, n) for axis, (first, n, full) in enumerate(sides) if n < full])
        return self.body.register(box) if box else ""

    def _register(self, type_: str, array: int | None, access: Access | None) -> str:
        assert access is not None
        _, strides, offset = access.layout
        offset -= sum([first * step for first, step in zip(access.corner, strides, strict=True)])
        guard = "" if array is None else self._guard(access)
        return self.body.register(Load(type_, array, strides, offset, guard))

    def _array(self, buffer: int, dtype: dt.DType) -> int:
        array = self.body.array(buffer, dtype.name)
        if buffer < len(self.fusion.inputs) and array not in self.body.shifted:
            self.body.shifted.append(array)
        return array

    def _fetch(self, index: int, access: Access) -> str:
        dtype = self.fusion.slots[index].dtype
        if index not in self.places:
            self.body.scalars.setdefault(index, dtype)
            return f"c{list(self.body.scalars).index(index)}"
        buffer, layout = self.places[index]
        register = self._register(
            dtype.name, self._array(buffer, dtype), ac.through(layout, access)
        )
        return self.body.define(dtype, register)

    def _value(self, root: int, access: Access) -> str:
        """Define a value and all that it needs. Chains are too long for recursion."""
        slots, known = self.fusion.slots, self._known
        stack = [(root, access)]
        while stack:
            key = index, access = stack[-1]
            elsewhere = index in self.fusion.stored and index not in self._own and index != root
            if key in known:
                stack.pop()
            elif slots[index].op is DATA or elsewhere:
                known[key] = self._fetch(index, access)
            else:
                accesses = [each or ac.NOWHERE for each in self.fusion.operands(index, access)]
                keys = list(zip(slots[index].operands, accesses, strict=True))
                keys = [k for k in keys[slots[index].op is GATHER :] if k[1] is not ac.NOWHERE]
                if missing := [k for k in keys if k not in known]:
                    stack += reversed(missing)
                else:
                    known[key] = self._combine(index, access, keys)
        return known.pop(key) if slots[root].op in FOLDED else known[key]

    def _combine(self, index: int, access: Access, keys: list[tuple[int, Access]]) -> str:
        op, operands, params, _, dtype = self.fusion.slots[index]
        names = [self._known[key] for key in keys]
        if op is FULL and not operands:
            words = map(self.body.number, struct.unpack("2i", struct.pack("d", *params)))
            return self.body.define(dtype, f"xp::from_words<double>({', '.join(words)})")
        if op in INDIRECT or op in FOLDED:
            return names[0]
        if op is IOTA:
            return self.body.define(dtype, self._register("unsigned", None, access))
        if op is UPDATE or op is CONCAT:
            expression = names[0]
            for name, (_, part) in zip(names[1:], keys[1:], strict=True):
                expression = f"{self._guard(part)} ? {name} : {expression}"
            return self.body.define(dtype, expression)
        self.body.cost += work_of(op)
        if op is GATHER:
            expression = self._gather(index, access, names)
        else:
            operand = self.fusion.slots[operands[-1]].dtype
            expression = expressions.elementwise(op, params, operand).format(*names)
        if (op is GATHER or work_of(op) > 1) and (guard := self._guard(access)):
            expression = f"{guard} ? ({dtype})({expression}) : {dtype}()"
        return self.body.define(dtype, expression)

    def _gather(self, index: int, access: Access, indices: list[str]) -> str:
        _, operands, (axis,), _, dtype = self.fusion.slots[index]
        buffer, (shape, strides, offset) = locate(self.fusion, self.places, operands[0])
        start = ac.through(self.fusion.gathered(index, strides, offset), access)
        array, number = self._array(buffer, dtype), self.body.number
        self.body.gathered.add(buffer)
        terms = [self._register("unsigned", None, start)]
        terms += [f"s{array}"] * (array in self.body.shifted)
        for k, name in enumerate(indices, axis):
            wrapped = f"(unsigned){name} + ({name} < 0 ? {number(shape[k])} : 0)"
            terms.append(f"({wrapped}) * {number(strides[k])}")
        return f"in{array}[{' + '.join(terms)}]"


def locate(fusion: Fusion, places: dict[int, Place], index: int) -> Place:
    """The place of a slot that is in memory, or is a view of one that is."""
    layout: Layout | None = ac.whole(fusion.slots[index].shape).layout
    while index not in places:
        op, (index,), params, *_ = fusion.slots[index]
        if op is VIEW:
            layout = layout and ac.compose(params[0], layout)
    layout = layout and ac.compose(places[index].layout, layout)
    assert layout is not None
    return Place(places[index].buffer, layout)
