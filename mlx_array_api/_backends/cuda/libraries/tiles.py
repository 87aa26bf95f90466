"""Products of real matrices by a kernel of our own, in which a block makes a tile of the result.

It has about half the peak speed of cuBLAS, but costs the host one launch and no wait.
"""

from __future__ import annotations

from functools import cache, lru_cache
from typing import NamedTuple

from ...._base import dtypes as dt
from ...._base.layouts import Layout
from ...._base.shapes import Shape
from ...._ir.program import Step
from ...._primitives.reduction import SUM
from ..context import MAX_SIZE, allocation
from ..handwritten import parts_of
from ..strided import Strided
from .values import fused, typed, where_is

_SHORT_WORK = 2**30  # multiplications that we lose less time on than a call of cuBLAS costs
_FREE_WORK = 16  # further ones for each element read or written, since memory takes as long
_DEPTH = 16  # terms in shared memory at once
_LEAST_SPAN = 256  # terms for a block, if several share a tile
_BUSY = 2**18  # threads that fill a large card

_KERNEL = """
const int WIDTH = 16 / sizeof(T);
struct alignas(16) Vector { T at[WIDTH]; };
// An operand's part of a tile: LINES rows of the left one or columns of the right one, of which a
// thread multiplies OWN. Those are evenly spaced in the result, and side by side in shared memory.
template <int LINES, int OWN, bool ALONG_TERMS> struct Panel {
  static const int LOADS = LINES * DEPTH / THREADS, SPACING = LINES / OWN;
  static const int LINE_STEP = ALONG_TERMS ? THREADS / DEPTH : 0;
  static const int TERM_STEP = ALONG_TERMS ? 0 : THREADS / LINES;
  typedef Vector Shared[DEPTH][LINES / WIDTH + 1];
  const T* in;
  int lines, line_stride, term_stride;
  T ahead[LOADS];
  XP int line() { return ALONG_TERMS ? threadIdx.x / DEPTH : threadIdx.x % LINES; }
  XP int term() { return ALONG_TERMS ? threadIdx.x % DEPTH : threadIdx.x / LINES; }
  XP void fetch(int first, int end) {
    const T* from = in + ((int64)line() * line_stride + (int64)(first + term()) * term_stride);
    const int64 step = (int64)LINE_STEP * line_stride + (int64)TERM_STEP * term_stride;
    const int lines_left = lines - line(), terms_left = end - first - term();
    UNROLLED(i, LOADS) {
      ahead[i] = i * LINE_STEP < lines_left && i * TERM_STEP < terms_left ? *from : 0;
      from += step;
    }
  }
  XP void share(Shared& shared) {
    UNROLLED(i, LOADS) {
      const unsigned at = line() + i * LINE_STEP, j = at / SPACING;
      shared[term() + i * TERM_STEP][j / WIDTH * SPACING + at % SPACING].at[j % WIDTH] = ahead[i];
    }
  }
  XP void read(const Shared& shared, int k, int place, T (&own)[OWN]) {
    UNROLLED(i, OWN / WIDTH) {
      const Vector vector = shared[k][i * SPACING + place];
      UNROLLED(j, WIDTH) own[i * WIDTH + j] = vector.at[j];
    }
  }
};
typedef Panel<HEIGHT, TALL, A_ALONG_TERMS> Left;
typedef Panel<BREADTH, 4, B_ALONG_TERMS> Right;

extern "C" __global__ void __launch_bounds__(THREADS, 512 / THREADS) kernel(
    const T* __restrict__ a, const T* __restrict__ b, T* __restrict__ out,
    int a_start, int a_step, int a_down, int a_across,
    int b_start, int b_step, int b_down, int b_across,
    int rows, int columns, int terms, unsigned parts, int span) {
  __shared__ Left::Shared lefts;
  __shared__ Right::Shared rights;
  const unsigned across = (columns + BREADTH - 1) / BREADTH, down = (rows + HEIGHT - 1) / HEIGHT;
  const int side = blockIdx.x % across * BREADTH, top = blockIdx.x / across % down * HEIGHT;
  const int layer = blockIdx.x / across / down, matrix = layer / parts;
  const int first = layer % parts * span, end = terms - first < span ? terms : first + span;
  Left left{a + (a_start + matrix * a_step + top * a_down), rows - top, a_down, a_across};
  Right right{b + (b_start + matrix * b_step + side * b_across), columns - side, b_across, b_down};
  // Neighbours share a vector of each operand, which halves the time to read it.
  const unsigned t = threadIdx.x, x = t / 2 % Right::SPACING;
  const unsigned y = t / 2 / Right::SPACING * 2 + t % 2;
  T sums[TALL][4] = {};
  left.fetch(first, end), right.fetch(first, end);
  for (int next = first + DEPTH;; next += DEPTH) {
    left.share(lefts), right.share(rights);
    __syncthreads();
    left.fetch(next, end), right.fetch(next, end);
    UNROLLED(k, DEPTH) {
      T one[TALL], other[4];
      left.read(lefts, k, y, one), right.read(rights, k, x, other);
      UNROLLED(i, TALL) UNROLLED(j, 4) sums[i][j] = fma(one[i], other[j], sums[i][j]);
    }
    if (next >= end) break;
    __syncthreads();
  }
  UNROLLED(i, TALL) {
    const int row = top + y + i * Left::SPACING, column = side + x;
    T* to = out + ((int64)(layer * rows + row) * columns + column);
    UNROLLED(j, 4)
      if (row < rows && column + j * Right::SPACING < columns) to[j * Right::SPACING] = sums[i][j];
  }
}"""


@cache
def _source(dtype: dt.DType, **constants: int) -> str:
    head = '#define UNROLLED(i, end) _Pragma("unroll") for (int i = 0; i < (end); ++i)\n'
    head += "".join([f"const int {name.upper()} = {n};\n" for name, n in constants.items()])
    return typed(head + _KERNEL, dtype)


class _Tiling(NamedTuple):
    source: str
    #: Of the kernel's result. If blocks share tiles, their parts lie along a second axis of four.
    shape: Shape
    numbers: Shape
    blocks: int
    threads: int
    pays: bool


def _runs_along_terms(lines: int, terms: int) -> int:
    """From the strides of an operand, whether neighbouring threads should read along the terms."""
    return int(abs(terms) <= abs(lines))


@lru_cache(maxsize=1024)
def _tiling(dtype: dt.DType, a: Shape, a_strides: Shape, b: Shape, b_strides: Shape) -> _Tiling:
    (count, rows, terms), columns = a, b[2]
    height, breadth = [16 if n <= 16 else 32 if n <= 32 else 64 for n in (rows, columns)]
    height, tall = max(height, 512 // breadth), 4  # at least a warp
    if dtype is dt.float32 and breadth == 64 and rows >= 128 and count * rows * columns >= 2**21:
        height, tall = 128, 8
    threads = height * breadth // (4 * tall)
    tiles = count * parts_of(rows, height) * parts_of(columns, breadth)
    parts = max(min(terms // _LEAST_SPAN, _BUSY // (tiles * threads)), 1)
    span = parts_of(terms, _DEPTH * (parts if parts > 2 else 1)) * _DEPTH
    parts = parts_of(terms, span)
    source = _source(
        dtype,
        height=height,
        breadth=breadth,
        depth=_DEPTH,
        tall=tall,
        threads=threads,
        a_along_terms=_runs_along_terms(a_strides[1], a_strides[2]),
        b_along_terms=_runs_along_terms(b_strides[2], b_strides[1]),
    )
    shape = (count, rows, columns) if parts == 1 else (count, parts, rows, columns)
    work = tiles * height * breadth * parts * span
    moved = count * (terms * (rows + columns) + rows * columns)
    pays = moved <= MAX_SIZE and work <= _SHORT_WORK + _FREE_WORK * moved
    numbers = rows, columns, terms, parts, span
    return _Tiling(source, shape, numbers, tiles * parts, threads, pays)


def suits(dtype: dt.DType, a: Layout, b: Layout) -> bool:
    """Whether two stacks are multiplied sooner so than by cuBLAS."""
    return dtype in (dt.float32, dt.float64) and _tiling(dtype, *a[:2], *b[:2]).pays


def multiply(a: Strided, b: Strided) -> Strided:
    context, dtype = a.context, a.dtype
    source, shape, numbers, blocks, threads, _ = _tiling(dtype, *a.layout[:2], *b.layout[:2])
    (array,) = context.launch(
        context.build(source),
        [a.array, b.array],
        [allocation(shape, dtype)],
        [*where_is(a), *where_is(b), *numbers],
        blocks,
        threads,
    )
    result = Strided.over(context, array, shape, dtype)
    if len(shape) == 3:
        return result
    return fused([result], Step(SUM, (0,), ((1,), False), (shape[0], *shape[2:]), dtype))
