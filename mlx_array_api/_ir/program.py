"""Runs, which are nodes that are computed together, and programs, which are runs without data."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from operator import attrgetter
from typing import Any, NamedTuple

from .._base.shapes import Shape
from .._primitives.base import Primitive
from .node import Node
from .ownership import counts, others, others_of_each

_OP, _PARAMS, _SHAPE, _DTYPE = map(attrgetter, ["op", "params", "shape", "dtype._index"])

#: A member of a run: its primitive, the slots of its operands, its parameters, its shape, and the
#: index of its dtype.
Step = tuple[Primitive, tuple[int, ...], tuple[Any, ...], Shape, int]


class Program(NamedTuple):
    """The key of every plan and kernel. Scalars are inputs, so it serves all their values."""

    #: For each input, whatever its back end must know to read it.
    inputs: tuple[Any, ...]
    steps: tuple[Step, ...]
    #: The steps whose values are kept.
    outputs: tuple[int, ...]


@dataclass(slots=True)
class Run:
    """Nodes that are computed together. Slots number the inputs, then the members."""

    inputs: list[Node]
    #: In the program's order. The last is called the root.
    members: list[Node]
    #: For each member in turn: its operands, its primitive and its parameters. An operand is a
    #: member's index, or the complement of an input's.
    _form: list[Any]
    _wiring: list[tuple[int, ...]] | None = None

    @classmethod
    def of(cls, members: list[Node]) -> Run:
        """The run of some pending nodes. It takes over the list, which must be their only one."""
        index: dict[Node, int] = {}
        inputs: list[Node] = []
        form: list[Any] = []
        for k, node in enumerate(members):
            for source in node.inputs or ():
                if source not in index:
                    index[source] = ~len(inputs)
                    inputs.append(source)
                form.append(index[source])
            index[node] = k
            form.append(node.op)
            form.append(node.params)
        return cls(inputs, members, form)

    @property
    def wiring(self) -> list[tuple[int, ...]]:
        """For each member, the slots of its operands."""
        if self._wiring is None:
            first, wiring, slots = len(self.inputs), [], []
            for item in self._form:
                if type(item) is int:
                    slots.append(~item if item < 0 else first + item)
                elif type(item) is tuple:
                    wiring.append(tuple(slots))
                    slots.clear()
            self._wiring = wiring
        return self._wiring

    def key(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        """Equal only for runs with equal programs, and quicker to make than those.

        The members' shapes and dtypes follow from the rest.
        """
        return *self._form, *inputs, *counts(self.members)

    def program(self, inputs: tuple[Any, ...]) -> Program:
        members = self.members
        params, shapes, dtypes = map(_PARAMS, members), map(_SHAPE, members), map(_DTYPE, members)
        steps = zip(map(_OP, members), self.wiring, params, shapes, dtypes, strict=True)
        return Program(inputs, tuple(steps), tuple(self.outputs()))

    def _uses(self) -> list[int]:
        uses = [0] * (len(self.inputs) + len(self.members))
        for slot in chain.from_iterable(self.wiring):
            uses[slot] += 1
        return uses

    def outputs(self) -> list[int]:
        """The members whose values must be kept: the root, and all that others can still read.

        A miscount could only cost time, for a member that is not kept stays pending.
        """
        last = len(self.members) - 1
        if not last:
            return [0]
        counts, uses = others_of_each(self.members), self._uses()[len(self.inputs) :]
        return [i for i in range(last) if counts[i] > uses[i]] + [last]

    def last_uses(self) -> dict[int, int]:
        """For each slot that is read, the last member that reads it."""
        return {slot: i for i, operands in enumerate(self.wiring) for slot in operands}

    def dying_inputs(self) -> list[int]:
        """The inputs that nothing but this run can read."""
        uses = self._uses()
        return [i for i in range(len(self.inputs)) if others(self.inputs, i) == uses[i]]
