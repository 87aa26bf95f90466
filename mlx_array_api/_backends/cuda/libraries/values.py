"""Reshape, combine and scale values on the GPU, on their way to and from a library."""

from __future__ import annotations

from functools import cache, lru_cache
from math import prod

import numpy as np

from ...._base import dtypes as dt
from ...._base import layouts
from ...._base.shapes import Shape, reduced
from ...._compiler.render.prelude import complete
from ...._ir.program import Program, Step
from ...._primitives.base import Value
from ...._primitives.elementwise import ABS, MULTIPLY
from ...._primitives.reduction import MAX, SUM
from .. import plans
from ..context import THREADS, Context, allocation
from ..strided import Strided, execute

plan_for = lru_cache(maxsize=512)(plans.make)

_TRIANGLE = """(const T* in, T* out, unsigned size, int start, int step, int down, int across,
    unsigned rows, unsigned columns, int lower) {
  const int matrix = i / columns / rows, row = i / columns % rows, column = i % columns;
  const bool kept = lower ? column <= row : row <= column;
  out[i] = kept ? in[start + matrix * step + row * down + column * across] : T(0);
}"""


def empty(context: Context, shape: Shape, dtype: dt.DType) -> Strided:
    return Strided.over(context, context.memory.allocate(allocation(shape, dtype)), shape, dtype)


def uploaded(value: Value, like: Strided) -> Strided:
    """With the dtype of another value."""
    with np.errstate(over="ignore"):
        return Strided.upload(like.context, value.astype(like.dtype._numpy, "C"), like.dtype)


def relaid(x: Strided, layout: layouts.Layout) -> Strided:
    return Strided(x.context, x.block, layout, x.dtype)


def reshaped(x: Strided, shape: Shape) -> Strided:
    layout = layouts.reshape(x.layout, shape)
    return reshaped(x.copy(), shape) if layout is None else relaid(x, layout)


def as_stack(x: Strided) -> Strided:
    """Matrices along just one axis."""
    return x if len(x.shape) == 3 else reshaped(x, (prod(x.shape[:-2]), *x.shape[-2:]))


def transposed(stack: Strided) -> Strided:
    return stack.permute((0, 2, 1))


def cut(x: Strided, axis: int, length: int) -> Strided:
    return relaid(x, layouts.narrow(x.layout, axis, 0, length))


def padded(x: Strided, shape: Shape) -> Strided:
    """A new dense value, with zeros after those of `x`."""
    if shape == x.shape:
        return x.copy()
    result = uploaded(np.zeros(()), x).broadcast_to(shape).copy()
    relaid(result, (x.shape, *result.layout[1:])).assign(x)
    return result


def where_is(x: Strided) -> list[int]:
    """The scalars by which a kernel finds a stack: its start, and its three strides."""
    return [x.layout[2], *x.layout[1]]


@cache
def typed(text: str, dtype: dt.DType) -> str:
    """The whole source of a kernel, with `T` for a dtype and `R` for its real part."""
    return complete(f"typedef {dtype} T; typedef {dt.real_of(dtype)} R;\n{text}")


@cache
def _by_elements(text: str, dtype: dt.DType) -> str:
    start = (
        f"{{\n  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x;\n  if (i >= size) return;"
    )
    return typed(f'extern "C" __global__ void kernel{text.replace("{", start, 1)}', dtype)


def mapped(
    text: str, inputs: list[Strided], shape: Shape, dtype: dt.DType, *scalars: int
) -> Strided:
    """By a kernel with a thread `i` for each element. Its first scalar is their number."""
    context, size = inputs[0].context, prod(shape)
    binary, arrays = context.build(_by_elements(text, dtype)), [x.block for x in inputs]
    results, blocks = [allocation(shape, dtype)], -(-size // THREADS)
    (array,) = context.launch(binary, arrays, results, [size, *scalars], blocks)
    return Strided.over(context, array, shape, dtype)


def triangle(x: Strided, lower: bool) -> Strided:
    """A new dense stack, with zeros outside one triangle."""
    return mapped(_TRIANGLE, [x], x.shape, x.dtype, *where_is(x), *x.shape[1:], lower)


def fused(values: list[Strided], *steps: Step) -> Strided:
    """The last step of a program over some values."""
    context: Context = values[0].context
    inputs = tuple([(x.dtype._index, *x.layout[:2]) for x in values])
    plan = plan_for(context, Program(inputs, steps, (len(steps) - 1,)))
    buffers = {index: x.block for index, x in enumerate(values)}
    return execute(plan, buffers, [x.layout[2:] for x in values])[0]


def sum_of_products(a: Strided, b: Strided, axis: int) -> Strided:
    """For two values of one shape."""
    shape, dtype = a.shape, a.dtype
    total = Step(SUM, (2,), ((axis,), False), (*shape[:axis], *shape[axis + 1 :]), dtype)
    return fused([a, b], Step(MULTIPLY, (0, 1), (), shape, dtype), total)


def peaks(stack: Strided, axes: Shape = (1, 2)) -> Value:
    """The greatest magnitude in each matrix, or along other axes, on the host."""
    real = dt.real_of(stack.dtype)
    greatest = Step(MAX, (1,), (axes, False), reduced(stack.shape, axes, False), real)
    return fused([stack], Step(ABS, (0,), (), stack.shape, real), greatest).download()


def safe_scales(magnitudes: Value) -> Value:
    """A power of two to divide each matrix by, so that its squares stay in range."""
    limit = np.finfo(magnitudes.dtype).maxexp
    exponents = np.clip(np.frexp(magnitudes)[1], 2 - limit, limit - 2)
    return np.ldexp(1.0, np.where(abs(exponents) > limit // 4, exponents, 0))


def scaled(x: Strided, factors: Value) -> Strided:
    """Each item along the first axis times its factor. If all are one, that is `x` itself."""
    if (factors == 1).all():
        return x
    other = uploaded(factors.reshape(-1, *[1] * (len(x.shape) - 1)), x).broadcast_to(x.shape)
    return fused([x, other], Step(MULTIPLY, (0, 1), (), x.shape, x.dtype))
