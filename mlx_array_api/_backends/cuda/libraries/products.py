"""Matrix products. A call of cuBLAS makes the host wait, so only large ones are worth it."""

from __future__ import annotations

from .... import _dtypes as dt
from .... import _layout
from ...._ir.node import Node
from ...._shapes import broadcast
from ...base import HIGH_RANK
from ..card import MAX_SIZE, THREADS, Card, allocation
from ..strided import Strided
from .calls import AS_IS, TRANSPOSED, constant, lent, libraries
from .values import as_stack, relaid, reshaped, sum_of_products, transposed, typed, where_is

_SHORT_SUM = 16  # a thread adds this many terms sooner than several could share them
_LONG_SUM = 256  # beyond this many terms, adding them one by one loses digits
_NARROW = 64  # terms times the shorter side of the result; up to here memory is the limit
_SMALL_WORK = 2**24  # multiplications that take about as long as the waits
_MAX_REMEMBERED = 4096

#: Deciding takes longer than a small product, so operands that ended in MLX's are remembered.
_left_to_mlx: set[tuple[int, _layout.Layout, _layout.Layout]] = set()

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
    card, dtype = a.card, a.dtype
    (count, rows, terms), columns = a.shape, b.shape[2]
    shape, size = (count, rows, columns), count * rows * columns
    if dtype.kind in "iu":  # unsigned, which may wrap around
        total = dt.uint64 if dtype.itemsize == 8 else dt.uint32
    else:
        total = dt.widened(dtype)
    (array,) = card.launch(
        card.build(typed(f"typedef {total} Sum;{_BY_CELLS}", dtype)),
        [a.array, b.array],
        [allocation(shape, dtype)],
        [*where_is(a), *where_is(b), size, rows, columns, terms],
        -(-size // THREADS),
    )
    return Strided.over(card, array, shape, dtype)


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
    card, dtype = a.card, a.dtype
    (count, rows, terms), columns = a.shape, b.shape[2]
    (a, a_operation, a_leading), (b, b_operation, b_leading) = _operand(a), _operand(b)
    left, right, result = lent(card, a, b, ((count, rows, columns), dtype))
    # The transpose of a product is the product of the transposes, in the other order.
    head = b_operation, a_operation, columns, rows, terms, constant(1, dtype)
    first, second = [right.address, b_leading], [left.address, a_leading]
    last = [constant(0, dtype), result.address, columns]
    if count > 1:
        first.append(b.layout[1][0])
        second.append(a.layout[1][0])
        last += rows * columns, count
    name = "gemmStridedBatched" if count > 1 else "gemm_v2"
    libraries(card).blas(name, dtype, *head, *first, *second, *last)
    if result.value.size > MAX_SIZE:  # which MLX may be given as it is
        card.reclaim()
    return result.value


def _own_product(a: Strided, b: Strided) -> Strided | None:
    """The product of two stacks, unless a library would be faster."""
    (count, rows, terms), columns = a.shape, b.shape[2]
    work, side = count * rows * columns * terms, min(rows, columns)
    if terms <= _SHORT_SUM and side == 1:
        return _by_cells(a, b)
    if a.dtype.itemsize == 2 and a.dtype.kind == "f":
        return None
    if work <= MAX_SIZE and (side == 1 or (terms > _LONG_SUM and rows * columns <= _NARROW)):
        return _by_reduction(a, b)
    if a.dtype.kind in "iu" or terms * side <= _NARROW:
        return _by_cells(a, b)
    if work <= _SMALL_WORK and dt.is_double(a.dtype):
        return _by_cells(a, b) if terms <= _LONG_SUM else _by_reduction(a, b)
    return None


def multiply(a: Strided, b: Strided) -> Strided:
    """The product of two stacks of one length."""
    return _own_product(a, b) or _by_cublas(a, b)


def matmul(card: Card, node: Node, a: Strided, b: Strided) -> Strided | None:
    key = a.dtype._index, a.layout, b.layout
    if key in _left_to_mlx:
        return None
    result = _product(node, a, b)
    if result is None:
        if len(_left_to_mlx) >= _MAX_REMEMBERED:
            _left_to_mlx.clear()
        _left_to_mlx.add(key)
    return result


def _product(node: Node, a: Strided, b: Strided) -> Strided | None:
    a = reshaped(a, (1, a.size)) if len(a.shape) == 1 else a
    b = reshaped(b, (b.size, 1)) if len(b.shape) == 1 else b
    batch = broadcast("matmul", a.shape[:-2], b.shape[:-2])
    if len(b.shape) == 2 and batch and a.is_dense:  # one tall matrix
        a, batch = reshaped(a, (a.size // a.shape[-1], a.shape[-1])), ()
    a, b = (relaid(x, _layout.broadcast(x.layout, (*batch, *x.shape[-2:]))) for x in (a, b))
    # MLX calls cuBLAS without a wait, but not for doubles.
    mlx_serves = not dt.is_double(a.dtype) and a.dtype.kind in "fc" and len(batch) < HIGH_RANK - 1
    if mlx_serves and not all([_is_one_stack(a), _is_one_stack(b)]):
        return None
    a, b = as_stack(a), as_stack(b)
    result = _own_product(a, b)
    if result is None:
        if mlx_serves:
            return None
        result = _by_cublas(a, b) if dt.widened(a.dtype) is a.dtype else _by_cells(a, b)
    return reshaped(result, node.shape)


def _is_one_stack(x: Strided) -> bool:
    """Whether its matrices are evenly spaced, or so small that copying them costs little."""
    cells = x.shape[-2] * x.shape[-1]
    return cells <= _NARROW or bool(_layout.reshape(x.layout, (x.size // cells, *x.shape[-2:])))
