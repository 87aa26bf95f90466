"""Runs, which are nodes that are computed together, and programs, which are runs without data."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from .._base.dtypes import DType
from .._base.shapes import Shape
from .._primitives.base import Kernel, Primitive, Value
from .node import DATA, Node
from .ownership import seen_beyond


class Step(NamedTuple):
    op: Primitive
    #: Slots number the program's inputs, then its steps.
    operands: tuple[int, ...]
    params: tuple[Any, ...]
    shape: Shape
    dtype: DType


class Program(NamedTuple):
    """What a back end prepares. Scalars and offsets are inputs, so it serves all their values."""

    #: For each input, whatever its back end must know to read it.
    inputs: tuple[Any, ...]
    steps: tuple[Step, ...]
    #: The steps whose values are kept. The last step is among them, and is called the root.
    outputs: tuple[int, ...]
    #: The strides that the root must have, as when it goes straight into a part of an array.
    result_strides: Shape | None = None

    def interpret(
        self, kernel_of: Callable[[Primitive], Kernel], inputs: Iterable[Value]
    ) -> list[Value]:
        """The outputs, by a kernel for each step."""
        values = list(inputs)
        kept = [len(values) + k for k in self.outputs]
        last_use = {k: step for step in self.steps for k in step.operands}
        for step in self.steps:
            values.append(kernel_of(step.op)(*[values[k] for k in step.operands], *step.params))
            for k in step.operands:
                if last_use[k] is step and k not in kept:
                    values[k] = None
        return [values[k] for k in kept]


class Run:
    """Pending nodes, in the program's order. It takes over the list, which must be their only one.

    `write` is an update whose new values are the root's, if the back end may do that too.
    With `apart`, each use of a scalar is an input of its own.
    """

    __slots__ = ("_form", "_uses", "inputs", "members", "result_strides", "write")

    def __init__(self, members: list[Node], write: Node | None = None, apart: bool = False) -> None:
        self.members, self.write = members, write
        self.result_strides: Shape | None = None
        self.inputs: list[Node] = []
        #: For each member in turn: its operands, its primitive and its parameters. An operand is a
        #: member's index, or the complement of an input's.
        self._form: list[Any] = []
        self._uses = uses = [0] * len(members)
        index: dict[Node, int] = {}
        form, inputs = self._form, self.inputs
        for place, node in enumerate(members):
            for source in node.inputs or ():
                k = index.get(source)
                if k is None:
                    k = ~len(inputs)
                    inputs.append(source)
                    # Equal scalars share a node, which must not make this another program.
                    if source.shape or source.op is not DATA or not apart:
                        index[source] = k
                elif k >= 0:
                    uses[k] += 1
                form.append(k)
            index[node] = place
            form.append(node.op)
            form.append(node.params)
        uses[-1] = -1  # the root is always kept

    @property
    def ends_in_root(self) -> bool:
        """Whether the root depends on all other members. One that was cut short may not."""
        return 0 not in self._uses

    def key(self, inputs: Sequence[Any]) -> tuple[Any, ...]:
        """The program in a flat form, which is quick to make. Shapes and dtypes follow from it.

        It keeps the members that others can still read. A miscount could only cost time, for a
        member that is not kept stays pending.
        """
        kept = seen_beyond(self.members, self._uses) if len(self._uses) > 1 else (0,)
        return kept, self.result_strides, *inputs, *self._form

    def program(self, key: tuple[Any, ...]) -> Program:
        first, form, steps = len(self.inputs), iter(self._form), []
        for node in self.members:
            operands = [next(form) for _ in range(len(node.inputs or ()) + 2)][:-2]
            slots = tuple([~k if k < 0 else first + k for k in operands])
            steps.append(Step(node.op, slots, node.params, node.shape, node.dtype))
        return Program(key[2 : 2 + first], tuple(steps), key[0], key[1])
