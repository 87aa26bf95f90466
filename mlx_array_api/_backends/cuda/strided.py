"""Values on the GPU: a block of memory, and a layout over it. A view costs no kernel."""

from __future__ import annotations

from collections.abc import Sequence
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
from ..._ir.ownership import holds_alone
from ..._ir.program import Program, Step
from ..._primitives.base import Value
from ..._primitives.elementwise import CAST
from ..base import Stored
from ..mlx.gpu import LARGE_WRITE
from . import plain, plans
from .context import MAX_SIZE, Block, Context, allocation

_COPIED_SIZE = 2**18  # a smaller array is copied sooner than a write in place is launched


def is_written_apart(size: int, count: int) -> bool:
    return size > _COPIED_SIZE and LARGE_WRITE * count < size


@lru_cache(maxsize=4096)
def _is_row_major(shape: Shape, strides: Shape) -> bool:
    return agree(shape, strides, layouts.contiguous(shape)[1])


def _distinct(value: Value) -> Value:
    """What a NumPy array is a broadcast of."""
    return value[tuple([slice(None if stride else 1) for stride in value.strides])]


@lru_cache(maxsize=1024)
def _copier(context: Context, shape: Shape, strides: Shape, given: int, wanted: int) -> plans.Plan:
    step = Step(CAST, (0,), (dt.ALL[wanted],), shape, dt.ALL[wanted])
    program = Program(((given, shape, strides),), (step,), (0,), layouts.contiguous(shape)[1])
    return plans.make(context, program)


@lru_cache(maxsize=8192)
def _writer(
    context: Context, dtype: str, shape: Shape, given: Shape, target: Shape
) -> tuple[bytes, list[int], int]:
    """A kernel, its numbers and its blocks."""
    body = Body(shape, {0: dtype}, [0])
    body.stores.append((body.register(Load(dtype, 0, given, 0)), dtype, target))
    kernel = cuda.mapping(body, memory_order(shape, [target]), in_place=0)
    return context.build(kernel.text), body.numbers[:-1], kernel.blocks


class Strided(Stored):
    __slots__ = ("block", "context", "dtype", "layout")

    def __init__(self, context: Context, block: Block, layout: Layout, dtype: dt.DType) -> None:
        self.context, self.block, self.layout, self.dtype = context, block, layout, dtype

    @classmethod
    def over(cls, context: Context, block: Block, shape: Shape, dtype: dt.DType) -> Strided:
        """The value whose elements a new block holds in row-major order."""
        return cls(context, block, layouts.contiguous(shape), dtype)

    @classmethod
    def upload(cls, context: Context, value: Value, dtype: dt.DType) -> Strided:
        if 0 in value.strides and (once := _distinct(value)).size < value.size:
            return cls.upload(context, once, dtype).broadcast_to(value.shape)
        counters.copied(value.nbytes)
        layout = layouts.contiguous(value.shape)
        if value.flags.f_contiguous and not value.flags.c_contiguous and value.size <= MAX_SIZE:
            value = value.T
            layout = layouts.permute(layouts.contiguous(value.shape), range(value.ndim)[::-1])
        value = np.asarray(value, order="C")
        if dtype is dt.bfloat16:  # which the host holds, exactly, as float32
            value = np.asarray(value.view(np.uint32) >> 16, np.uint16)
        return cls(context, context.upload(value, allocation(value.shape, dtype)), layout, dtype)

    @property
    def shape(self) -> Shape:
        return self.layout[0]

    @property
    def size(self) -> int:
        return prod(self.layout[0])

    @property
    def is_row_major(self) -> bool:
        return _is_row_major(*self.layout[:2])

    @property
    def is_dense(self) -> bool:
        """Whether its elements lie in row-major order from the start of the buffer."""
        shape, strides, offset = self.layout
        return not offset and _is_row_major(shape, strides)

    def copy(self, dtype: dt.DType | None = None) -> Strided:
        """A dense value in a new buffer."""
        (shape, strides, offset), dtype = self.layout, dtype or self.dtype
        plan = _copier(self.context, shape, strides, self.dtype._index, dtype._index)
        return execute(plan, {0: self.block}, [(offset,)])[0]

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
        return composed and Strided(self.context, self.block, composed, self.dtype)

    def reshape(self, shape: Shape) -> Strided:
        return self.view(whole(shape).layout)

    def permute(self, axes: tuple[int, ...]) -> Strided:
        return Strided(self.context, self.block, layouts.permute(self.layout, axes), self.dtype)

    def broadcast_to(self, shape: Shape) -> Strided:
        return self.view(broadcast(self.shape, shape))

    def is_written_apart(self, count: int) -> bool:
        return is_written_apart(size := self.size, count) and size <= MAX_SIZE

    def is_writable(self) -> bool:
        return holds_alone(self, "block") and self.block.address != 0 and self.is_dense

    def write(self, layout: Layout, values: Strided) -> None:
        Strided(self.context, self.block, layout, self.dtype).assign(values)

    def assign(self, values: Strided) -> None:
        """Overwrite the elements. Nothing else may need the old ones, nor may `values` show any."""
        shape, strides, offset = self.layout
        _, given, start = (values if values.shape == shape else values.broadcast_to(shape)).layout
        binary, numbers, blocks = _writer(self.context, self.dtype.name, shape, given, strides)
        scalars = [start, *numbers, offset]
        self.context.launch(binary, [values.block, self.block], [], scalars, blocks)

    def download(self) -> Value:
        shape, strides, offset = self.layout
        if not _is_row_major(shape, strides):
            return self.copy().download()
        halves = self.dtype is dt.bfloat16
        result = np.empty(shape, np.uint16 if halves else self.dtype._numpy)
        self.context.download(self.block, offset * self.dtype.itemsize, result)
        if counters.active:
            counters.copied(result.nbytes)
        return np.asarray(result.astype(np.uint32) << 16).view(np.float32) if halves else result

    def as_mlx(self) -> Value:
        """A lazy MLX array over the same memory, if it is not a double. Use our stream."""
        if self.block.allocation.dtype != self.dtype._mlx:
            return self.copy().as_mlx()
        array = self.context.memory.to_mlx(self.block)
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
        return cls.over(context, context.memory.from_mlx(mx.contiguous(array)), array.shape, dtype)


def execute(
    plan: plans.Plan, blocks: dict[int, Block], arguments: Sequence[Sequence[int]]
) -> list[Strided]:
    """Launch a plan. `arguments` has the starts of inputs in `blocks`, and the words of others."""
    plan.launches.run(blocks, arguments)
    results = []
    for index, layout, dtype in plan.outputs:
        if index < len(arguments):
            layout = layout[0], layout[1], layout[2] + arguments[index][0]
        results.append(Strided(plan.launches.context, blocks[index], layout, dtype))
    return results
