"""Matrix products. A call of cuBLAS makes the host wait, so only large ones are worth it."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import prod

from ...._base import dtypes as dt
from ...._base import layouts
from ...._base.layouts import Layout
from ...._base.shapes import Shape, broadcast
from ...._ir.node import Node
from ...base import HIGH_RANK
from ..context import MAX_SIZE, THREADS, Context, allocation
from ..strided import Strided
from . import tiles
from .calls import AS_IS, TRANSPOSED, constant, lent, libraries
from .values import as_stack, relaid, reshaped, sum_of_products, transposed, typed, where_is

_SHORT_SUM = 16  # a thread adds this many terms sooner than several could share them
_LONG_SUM = 256  # beyond this many terms, adding them one by one loses digits
_NARROW = 64  # terms times the shorter side of the result; up to here memory is the limit
_SMALL_WORK = 2**24  # multiplications that take about as long as the waits

_Method = Callable[[Strided, Strided], Strided]

_BY_CELLS = f"""
extern "C" __global__ void kernel(const T* a, const T* b, T* out,
    int a_start, int a_step, int a_down, int a_across,
    int b_start, int b_step, int b_down, int b_across,
    unsigned size, unsigned rows, unsigned columns, int terms) {{
  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x;
  if (i >= size) return;
  const int matrix = i / columns / rows, row = i / columns % rows, column = i % columns;
  a += a_start + matrix * a_step + row * a_down;
  b += b_start + matrix * b_step + column * b_across;
  Sum sum = Sum(0);
#pragma unroll 4
  for (int k = 0; k < terms; ++k) sum = sum + Sum(a[k * a_across]) * Sum(b[k * b_down]);
  out[i] = T(sum);
}}"""


def _by_cells(a: Strided, b: Strided) -> Strided:
    """A thread for each element of the result."""
    context, dtype = a.context, a.dtype
    (count, rows, terms), columns = a.shape, b.shape[2]
    shape, size = (count, rows, columns), count * rows * columns
    if dtype.kind in "iu":  # unsigned, which may wrap around
        total = dt.uint64 if dtype.itemsize == 8 else dt.uint32
    else:
        total = dt.widened(dtype)
    (array,) = context.launch(
        context.build(typed(f"typedef {total} Sum;{_BY_CELLS}", dtype)),
        [a.array, b.array],
        [allocation(shape, dtype)],
        [*where_is(a), *where_is(b), size, rows, columns, terms],
        -(-size // THREADS),
    )
    return Strided.over(context, array, shape, dtype)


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
    if x.layout[1][0] >= 0:
        for operation, view in ((AS_IS, x), (TRANSPOSED, transposed(x))):
            (_, rows, columns), (_, down, across), _ = view.layout
            if (across == 1 or columns == 1) and (down >= columns or rows == 1):
                return x, operation, down if rows > 1 else columns
    return _operand(x.copy())


def _by_cublas(a: Strided, b: Strided) -> Strided:
    context, dtype = a.context, a.dtype
    (count, rows, terms), columns = a.shape, b.shape[2]
    (a, a_operation, a_leading), (b, b_operation, b_leading) = _operand(a), _operand(b)
    left, right, result = lent(context, a, b, ((count, rows, columns), dtype))
    # The transpose of a product is the product of the transposes, in the other order.
    head = b_operation, a_operation, columns, rows, terms, constant(1, dtype)
    first, second = [right.address, b_leading], [left.address, a_leading]
    last = [constant(0, dtype), result.address, columns]
    if count > 1:
        first.append(b.layout[1][0])
        second.append(a.layout[1][0])
        last += rows * columns, count
    name = "gemmStridedBatched" if count > 1 else "gemm_v2"
    libraries(context).blas(name, dtype, *head, *first, *second, *last)
    if result.value.size > MAX_SIZE:  # which MLX may be given as it is
        context.reclaim()
    return result.value


def _own_method(dtype: dt.DType, a: Layout, b: Layout) -> _Method | None:
    """How to multiply two stacks, unless a library would be faster."""
    (count, rows, terms), columns = a[0], b[0][2]
    work, side = count * rows * columns * terms, min(rows, columns)
    if terms <= _SHORT_SUM and side == 1:
        return _by_cells
    if dtype.itemsize == 2 and dtype.kind == "f":
        return None
    if work <= MAX_SIZE and (side == 1 or (terms > _LONG_SUM and rows * columns <= _NARROW)):
        return _by_reduction
    if dtype.kind in "iu" or terms * side <= _NARROW:
        return _by_cells
    if tiles.suits(dtype, a, b):
        return tiles.multiply
    if work <= _SMALL_WORK and dt.is_double(dtype):
        return _by_cells if terms <= _LONG_SUM else _by_reduction
    return None


def multiply(a: Strided, b: Strided) -> Strided:
    """The product of two stacks of one length."""
    return (_own_method(a.dtype, a.layout, b.layout) or _by_cublas)(a, b)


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
    # MLX calls cuBLAS without a wait, but not for doubles.
    mlx_serves = not dt.is_double(dtype) and dtype.kind in "fc" and len(batch) < HIGH_RANK - 1
    given, stacks = [], []
    for x in (a, b):
        whole, shape = layouts.broadcast(x, (*batch, *x[0][-2:])), (prod(batch), *x[0][-2:])
        stack = layouts.reshape(whole, shape)
        if mlx_serves and not stack and prod(shape[1:]) > _NARROW:  # too large to copy
            return None
        given.append(stack or whole)
        stacks.append(stack or layouts.contiguous(shape))
    method = _own_method(dtype, *stacks)
    if method is None and mlx_serves:
        return None
    return method or (_by_cublas if dt.widened(dtype) is dtype else _by_cells), given[0], given[1]


def matmul(context: Context, node: Node, a: Strided, b: Strided) -> Strided | None:
    recipe = _recipe(a.dtype, *a.layout[:2], *b.layout[:2])
    if recipe is None:
        return None
    method, left, right = recipe
    a, b = relaid(a, (*left[:2], a.layout[2])), relaid(b, (*right[:2], b.layout[2]))
    return reshaped(method(as_stack(a), as_stack(b)), node.shape)
