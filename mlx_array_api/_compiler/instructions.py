"""A program as kernels of typed instructions. Every renderer, and NumPy in tiles, starts here.

A kernel ranges over a shape. Its instructions say what it does for one position, and name their
operands by their places in the list. Strides and offsets count elements.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._base.dtypes import DType
from .._base.layouts import Layout
from .._base.shapes import Shape
from .._primitives.base import Primitive
from .._primitives.elementwise import Elementwise

#: The positions at which an instruction is needed, and may touch memory: for some axes, the axis,
#: the first position and the length. Empty for all positions.
Guard = tuple[tuple[int, int, int], ...]


class Load(NamedTuple):
    """An element of a buffer. Without a buffer, the number of that element."""

    dtype: DType
    buffer: int | None
    strides: Shape
    offset: int
    guard: Guard


class Scalar(NamedTuple):
    """An input that is passed by value."""

    dtype: DType
    buffer: int


class Constant(NamedTuple):
    dtype: DType
    value: float


class Select(NamedTuple):
    """The second operand inside the guard, and the first outside."""

    dtype: DType
    operands: tuple[int, ...]
    guard: Guard


class Gather(NamedTuple):
    """The element at `start`, moved by each operand along an axis of this length and stride."""

    dtype: DType
    operands: tuple[int, ...]
    start: Load
    lengths: Shape
    strides: Shape


class Apply(NamedTuple):
    dtype: DType
    operands: tuple[int, ...]
    op: Elementwise
    params: tuple[Any, ...]
    guard: Guard


Instruction = Load | Scalar | Constant | Select | Gather | Apply


class Store(NamedTuple):
    value: int
    buffer: int


class Reduce(NamedTuple):
    value: int
    buffer: int
    op: Primitive


@dataclass(slots=True)
class Kernel:
    shape: Shape
    #: The axes that are reduced, if it has reductions.
    axes: tuple[int, ...] | None
    instructions: list[Instruction] = field(default_factory=list)
    stores: list[Store] = field(default_factory=list)
    reductions: list[Reduce] = field(default_factory=list)
    #: Its axes from outermost to innermost, as its data lies in memory.
    order: tuple[int, ...] = ()

    def reads(self) -> list[Load]:
        """Its loads from buffers, with the start of each gather."""
        loads = [x.start if isinstance(x, Gather) else x for x in self.instructions]
        return [x for x in loads if isinstance(x, Load) and x.buffer is not None]


class Place(NamedTuple):
    """Where a value lies. A layout over an input is relative to that input's first element."""

    buffer: int
    layout: Layout
    dtype: DType


class Lowered(NamedTuple):
    """Buffers are numbered, the program's inputs first."""

    kernels: list[Kernel]
    #: Those that the kernels write, each of them dense in some order of its axes.
    buffers: dict[int, Place]
    outputs: list[Place]
