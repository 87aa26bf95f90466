"""Matrix products: by cuBLAS, except for integers and for those that memory bounds."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod

from ...._base import dtypes as dt
from ...._base import layouts
from ...._base.layouts import Layout
from ...._base.shapes import Shape, broadcast
from ...._ir.node import Node
from ...._ir.program import Step
from ...._primitives.reduction import SUM
from ..context import MAX_SIZE, Context
from ..handwritten import RESIDENT_BLOCKS, parts_of
from ..strided import Strided
from .calls import AS_IS, DATA_TYPES, ONE, TRANSPOSED, ZERO, at, libraries
from .values import (
    as_stack,
    empty,
    fused,
    mapped,
    relaid,
    reshaped,
    sum_of_products,
    where_is,
)

_SHORT_SUM = 16  # a thread adds this many terms sooner than several could share them
_LONG_SUM = 256  # beyond this many terms, adding them one by one loses digits
_NARROW = 64  # terms times the shorter side of the result; up to here memory is the limit
_FEW_CELLS = 24  # of a result; cuBLAS takes as long over these as over a whole tile
_TILE = 64  # rows and columns of the result that a block of cuBLAS's makes
_LEAST_SPAN, _MOST_SPAN = 128, 2**16  # terms in each part of a long sum
_IN_SINGLES, _IN_DOUBLES, _ANY_ALGORITHM = 68, 70, -1

_Method = Callable[[Strided, Strided], Strided]

_BY_CELLS = """(const T* a, const T* b, T* out, unsigned size,
    int a_start, int a_step, int a_down, int a_across,
    int b_start, int b_step, int b_down, int b_across, unsigned rows, unsigned columns, int terms) {
  const int matrix = i / columns / rows, row = i / columns % rows, column = i % columns;
  a += a_start + matrix * a_step + row * a_down;
  b += b_start + matrix * b_step + column * b_across;
  SUM sum = SUM(0);
#pragma unroll 4
  for (int k = 0; k < terms; ++k) sum = sum + SUM(a[k * a_across]) * SUM(b[k * b_down]);
  out[i] = T(sum);
}"""


def _by_cells(a: Strided, b: Strided) -> Strided:
    """A thread for each element of the result. Integers are unsigned, which may wrap around."""
    (count, rows, terms), columns, dtype = a.shape, b.shape[2], a.dtype
    total = f"uint{8 * max(dtype.itemsize, 4)}" if dtype.kind in "iu" else dt.widened(dtype).name
    text, scalars = _BY_CELLS.replace("SUM", total), [*where_is(a), *where_is(b)]
    return mapped(text, [a, b], (count, rows, columns), dtype, *scalars, rows, columns, terms)


def _by_reduction(a: Strided, b: Strided) -> Strided:
    """Many threads for each element, which add pairwise."""
    (count, rows, terms), (a_step, a_down, a_across), a_start = a.layout
    (_, _, columns), (b_step, b_down, b_across), b_start = b.layout
    shape = count, rows, columns, terms
    left = relaid(a, (shape, (a_step, a_down, 0, a_across), a_start))
    right = relaid(b, (shape, (b_step, 0, b_across, b_down), b_start))
    return sum_of_products(left, right, 3)


def _operand(x: Strided) -> tuple[Strided, int, int]:
    """A stack as cuBLAS can read its transpose, with the operation and the leading dimension."""
    (_, rows, columns), (step, down, across), _ = x.layout
    if step >= 0 and (across == 1 or columns == 1) and (down >= columns or rows == 1):
        return x, AS_IS, down if rows > 1 else columns
    if step >= 0 and (down == 1 or rows == 1) and (across >= rows or columns == 1):
        return x, TRANSPOSED, across if columns > 1 else rows
    return _operand(x.copy())


def by_cublas(a: Strided, b: Strided) -> Strided:
    """A long sum is cut into parts, which keeps its digits and fills the GPU."""
    (count, rows, terms), columns, dtype = a.shape, b.shape[2], a.dtype
    (a, a_operation, a_leading), (b, b_operation, b_leading) = _operand(a), _operand(b)
    library, kind, wide = libraries(a.context), DATA_TYPES[dtype], dt.widened(dtype)

    def gemm(
        terms: int, count: int, left: int, a_step: int, right: int, b_step: int, out: int
    ) -> None:
        # The transpose of a product is the product of the transposes, in the other order.
        library.blas(
            "GemmStridedBatchedEx",
            wide,
            *(b_operation, a_operation, columns, rows, terms, ONE[wide]),
            *(right, kind, b_leading, b_step, left, kind, a_leading, a_step),
            *(ZERO[wide], out, kind, columns, rows * columns, count),
            *(_IN_DOUBLES if dt.is_double(dtype) else _IN_SINGLES, _ANY_ALGORITHM),
        )

    blocks = count * parts_of(rows, _TILE) * parts_of(columns, _TILE)
    span = min(max(parts_of(terms * blocks, RESIDENT_BLOCKS * 32) * 32, _LEAST_SPAN), _MOST_SPAN)
    (whole, rest), shape = divmod(terms, span), (count, parts_of(terms, span), rows, columns)
    is_long = whole >= 4 and terms >= 8 * min(max(rows, columns), _MOST_SPAN)
    if not is_long or wide is not dtype or prod(shape) > MAX_SIZE:
        result = empty(a.context, (count, rows, columns), dtype)
        gemm(terms, count, at(a), a.layout[1][0], at(b), b.layout[1][0], at(result))
        return result
    parts, a_step, b_step = (
        empty(a.context, shape, dtype),
        span * a.layout[1][2],
        span * b.layout[1][1],
    )
    for i in range(count):
        left, right, out, skipped = at(a, i), at(b, i), at(parts, i), whole * dtype.itemsize
        gemm(span, whole, left, a_step, right, b_step, out)
        if rest:
            left, right = left + skipped * a_step, right + skipped * b_step
            gemm(rest, 1, left, 0, right, 0, out + skipped * rows * columns)
    return fused([parts], Step(SUM, (0,), ((1,), False), (count, rows, columns), dtype))


def _method(dtype: dt.DType, a: Shape, b: Shape) -> _Method:
    (count, rows, terms), columns = a, b[2]
    work, side = count * rows * columns * terms, min(rows, columns)
    if terms <= _SHORT_SUM and side == 1:
        return _by_cells
    if dt.is_half(dtype):
        return by_cublas
    is_few = rows * columns <= (_NARROW if dtype.kind in "iu" else _FEW_CELLS)
    if work <= MAX_SIZE and (side == 1 or (terms > _LONG_SUM and is_few)):
        return _by_reduction
    return _by_cells if dtype.kind in "iu" or terms * side <= _NARROW else by_cublas


def multiply(a: Strided, b: Strided) -> Strided:
    """The product of two stacks of one length."""
    return _method(a.dtype, a.shape, b.shape)(a, b)


@lru_cache(maxsize=4096)
def _recipe(
    dtype: dt.DType, a_shape: Shape, a_strides: Shape, b_shape: Shape, b_strides: Shape
) -> tuple[_Method, Layout, Layout] | None:
    """A method and the layouts of its operands, or None to leave the product to MLX."""
    a, b = (a_shape, a_strides, 0), (b_shape, b_strides, 0)
    a = ((1, *a_shape), (0, *a_strides), 0) if len(a_shape) == 1 else a
    b = ((*b_shape, 1), (*b_strides, 0), 0) if len(b_shape) == 1 else b
    batch = broadcast("matmul", a_shape[:-2], b_shape[:-2])
    if len(b_shape) <= 2 and (tall := layouts.reshape(a, (prod(a[0][:-1]), a_shape[-1]))):
        a, batch = tall, ()
    a, b = (layouts.broadcast(x, (*batch, *x[0][-2:])) for x in (a, b))
    stacks = [(prod(batch), *x[0][-2:]) for x in (a, b)]
    for x, stack in zip((a, b), stacks, strict=True):
        if prod(stack) > MAX_SIZE and not layouts.reshape(x, stack) and not dt.is_double(dtype):
            return None  # too large to copy
    a, b = (layouts.reshape(x, stack) or x for x, stack in zip((a, b), stacks, strict=True))
    return _method(dtype, *stacks), a, b


def matmul(context: Context, node: Node, a: Strided, b: Strided) -> Strided | None:
    recipe = _recipe(a.dtype, *a.layout[:2], *b.layout[:2])
    if recipe is None:
        return None
    method, left, right = recipe
    a, b = relaid(a, (*left[:2], a.layout[2])), relaid(b, (*right[:2], b.layout[2]))
    return reshaped(method(as_stack(a), as_stack(b)), node.shape)
