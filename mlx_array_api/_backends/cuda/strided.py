"""Values on the card: a buffer of MLX's, and a layout over it. A view costs no kernel."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from math import prod

import mlx.core as mx
import numpy as np

from ..._base import dtypes as dt
from ..._base import layouts
from ..._base.layouts import Layout, agree, compose
from ..._base.shapes import Shape
from ..._compiler.indexing import broadcast, whole
from ..._compiler.lowering import memory_order
from ..._compiler.render import cuda
from ..._compiler.render.cuda_body import Body, Load
from ..._ir import counters
from ..._ir.program import Program, Step
from ..._primitives.base import Value
from ..._primitives.elementwise import CAST
from ..base import Stored
from . import plain, plans
from .context import MAX_SIZE, TOKEN, Context, allocation
from .replies import SERIAL_BITS


@dataclass(eq=False, slots=True)
class Buffer:
    #: Row-major. Kernels see only its bytes, so its shape and dtype need not be a value's.
    array: Value
    #: Whether nothing outside this back end may still read it.
    private: bool = True
    #: The serial number of a reply that has all its bytes, and their offset in it.
    reply: tuple[int, int] | None = None


@lru_cache(maxsize=4096)
def _is_row_major(shape: Shape, strides: Shape) -> bool:
    return agree(shape, strides, layouts.contiguous(shape)[1])


@lru_cache(maxsize=1024)
def _copier(
    context: Context, shape: Shape, strides: Shape, given: int, wanted: int
) -> plans.Compiled:
    step = Step(CAST, (0,), (dt.ALL[wanted],), shape, dt.ALL[wanted])
    program = Program(((given, shape, strides),), (step,), (0,), layouts.contiguous(shape)[1])
    return plans.make(context, program).steps[0]


@lru_cache(maxsize=1024)
def _writer(
    context: Context, dtype: str, shape: Shape, given: Shape, target: Shape
) -> tuple[bytes, list[int], int]:
    """A kernel, its numbers and its blocks."""
    body = Body(shape, {0: dtype}, [0])
    body.stores.append((body.register(Load(dtype, 0, given, 0)), dtype, target))
    kernel = cuda.mapping(body, memory_order(shape, [target]), in_place=0)
    return context.build(kernel.text), body.numbers[:-1], kernel.blocks


class Strided(Stored):
    __slots__ = ("buffer", "context", "dtype", "layout")

    def __init__(self, context: Context, buffer: Buffer, layout: Layout, dtype: dt.DType) -> None:
        self.context, self.buffer, self.layout, self.dtype = context, buffer, layout, dtype

    @classmethod
    def over(cls, context: Context, array: Value, shape: Shape, dtype: dt.DType) -> Strided:
        """The value whose elements a new array holds in row-major order."""
        return cls(context, Buffer(array), layouts.contiguous(shape), dtype)

    @classmethod
    def upload(cls, context: Context, value: Value, dtype: dt.DType) -> Strided:
        counters.copied(value.nbytes)
        layout = layouts.contiguous(value.shape)
        if value.flags.f_contiguous and not value.flags.c_contiguous and value.size <= MAX_SIZE:
            value = value.T
            layout = layouts.permute(layouts.contiguous(value.shape), range(value.ndim)[::-1])
        value = np.asarray(value, order="C")
        if dtype is dt.bfloat16:  # which the host holds, exactly, as float32
            value = np.asarray(value.view(np.uint32) >> 16, np.uint16)
        array = context.upload(value, allocation(value.shape, dtype))
        return cls(context, Buffer(array), layout, dtype)

    @property
    def shape(self) -> Shape:
        return self.layout[0]

    @property
    def size(self) -> int:
        return prod(self.layout[0])

    @property
    def array(self) -> Value:
        return self.buffer.array

    @property
    def is_dense(self) -> bool:
        """Whether its elements lie in row-major order from the start of the buffer."""
        shape, strides, offset = self.layout
        return not offset and _is_row_major(shape, strides)

    def copy(self, dtype: dt.DType | None = None) -> Strided:
        """A dense value in a new buffer."""
        (shape, strides, offset), dtype = self.layout, dtype or self.dtype
        step = _copier(self.context, shape, strides, self.dtype._index, dtype._index)
        launch = step.launch
        scalars = [offset, *launch.numbers]
        (array,) = self.context.launch(
            step.binary, [self.array], launch.allocations, scalars, launch.kernel.blocks
        )
        return Strided.over(self.context, array, shape, dtype)

    def dense(self) -> Strided:
        return self if self.is_dense else self.copy()

    def view(self, layout: Layout) -> Strided:
        """The elements that a layout picks from this value's row-major order."""
        return self.show(layout) or self.copy().view(layout)

    def show(self, layout: Layout) -> Strided | None:
        shape, strides, offset = self.layout
        composed: Layout | None
        if _is_row_major(shape, strides):
            composed = layout[0], layout[1], layout[2] + offset
        else:
            composed = compose(self.layout, layout)
        return composed and Strided(self.context, self.buffer, composed, self.dtype)

    def reshape(self, shape: Shape) -> Strided:
        return self.view(whole(shape).layout)

    def permute(self, axes: tuple[int, ...]) -> Strided:
        return Strided(self.context, self.buffer, layouts.permute(self.layout, axes), self.dtype)

    def broadcast_to(self, shape: Shape) -> Strided:
        return self.view(broadcast(self.shape, shape))

    def assign(self, values: Strided) -> None:
        """Overwrite the elements. Nothing else may need the old ones, nor may `values` show any."""
        shape, strides, offset = self.layout
        _, given, start = values.broadcast_to(shape).layout
        binary, numbers, blocks = _writer(self.context, self.dtype.name, shape, given, strides)
        arrays = [values.array, self.array]
        self.context.overwrite(binary, arrays, [TOKEN], [start, *numbers, offset], blocks)

    def download(self) -> Value:
        (shape, strides, offset), context, reply = self.layout, self.context, self.buffer.reply
        halves = self.dtype is dt.bfloat16
        dtype, size = np.uint16 if halves else self.dtype._numpy, self.dtype.itemsize
        if reply and context.await_reply(reply[0]):
            start = context.ring.start(reply[0]) + reply[1] + offset * size
            steps = [size * stride for stride in strides]
            result = np.ndarray(shape, dtype, context.ring.memory, start, steps).copy()
        elif _is_row_major(shape, strides):
            context.download(self.array, offset * size, result := np.empty(shape, dtype))
        else:
            return self.copy().download()
        if counters.active:
            counters.copied(result.nbytes)
        return np.asarray(result.astype(np.uint32) << 16).view(np.float32) if halves else result

    def as_mlx(self) -> Value:
        """A lazy MLX array over the same memory, if it is not a double. Use our stream."""
        array = self.array
        if array.dtype != self.dtype._mlx:
            return self.copy().as_mlx()
        if self.is_dense and array.size == self.size:
            return array if array.shape == self.shape else array.reshape(self.shape)
        shape, strides, offset = self.layout
        if _is_row_major(shape, strides) and array.size <= MAX_SIZE:
            return array.reshape(-1)[offset : offset + self.size].reshape(shape)
        if layouts.as_slicing(array.shape, self.layout) is None:
            return self.copy().as_mlx()
        return plain.view(array, self.layout)

    @classmethod
    def from_mlx(cls, context: Context, array: Value, dtype: dt.DType) -> Strided:
        """The value of an MLX array that others may hold too. Use our stream."""
        array = mx.contiguous(array)
        context.unstarted.append(array)
        return cls(context, Buffer(array, private=False), layouts.contiguous(array.shape), dtype)


def execute(
    context: Context,
    plan: plans.Plan,
    buffers: dict[int, Buffer],
    arguments: Sequence[Sequence[int]],
    pace: Callable[[int], None] | None = None,
    at_once: bool = False,
) -> list[Strided]:
    """Launch a plan. `arguments` has the start of each input in `buffers`, and the words of others.

    `pace` is told the bytes of each launch beforehand. With `at_once`, the plan is started too.
    """
    for step in plan.steps:
        launch = step.launch
        if pace:
            pace(launch.nbytes)
        scalars: list[int] = []
        for index in launch.arguments:
            scalars += arguments[index]
        scalars += launch.numbers
        arrays = []
        for index in launch.reads:
            arrays.append(buffers[index].array)
        if launch.is_chain:
            scalars += context.ring_address
            scalars.append((serial := context.next_serial()) & SERIAL_BITS)
            if launch.counts:
                arrays.append(context.counters)
        kernel = launch.kernel
        outputs = context.driver.launch(
            step.binary, arrays, step.shapes, step.dtypes, scalars, kernel.blocks, kernel.threads, 0
        )
        if step.is_final or pace:
            context.unstarted.append(outputs[0])
        if launch.replied:
            context.replier = outputs[0], serial
        if at_once and step is plan.steps[-1]:
            context.start()  # before the books are kept, for the card is idle
        for k, index in enumerate(launch.writes):
            buffers[index] = Buffer(outputs[k])
        for index, offset in launch.replied:
            buffers[index].reply = serial, offset
        for index in step.frees:
            del buffers[index]
    results = []
    for index, layout, dtype in plan.outputs:
        if index < len(arguments):
            layout = layout[0], layout[1], layout[2] + arguments[index][0]
        results.append(Strided(context, buffers[index], layout, dtype))
    return results
