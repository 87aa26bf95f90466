"""Running sums, products and extremes, and the positions in a mask.

Where there are too few rows to fill the GPU, each is cut into parts. A first kernel adds the
parts up, and a second scans each from the total of those before it. No block waits for another.
"""

from __future__ import annotations

from functools import cache
from math import prod
from typing import NamedTuple

from ..._base import dtypes as dt
from ..._compiler.render.expressions import fold
from ..._ir.node import Node
from ..._primitives.extremes import RUNNING_EXTREME
from ..._primitives.reduction import CUMPROD, MAX, MIN
from .context import THREADS, Allocation, Block, Context, allocation
from .handwritten import RESIDENT_BLOCKS, kernel, parts_of, swap_with_last, unsigned
from .strided import Strided

_MAX_PARTS = 2 * RESIDENT_BLOCKS
_SERIAL = 32  # so many elements are not worth sharing among threads
_NARROW = 8  # fewer columns than this make poor use of the memory bus
_MASK_TILE = 16 * THREADS

# A part's own product could overflow where the running product does not, so it keeps its exponent
# apart.
_SCALED = """
template <class R> XP R size_of(R x) { return x; }
template <class R> XP R size_of(complex<R> z) { return fmax(fabs(z.re), fabs(z.im)); }
template <class R> XP R shifted(R x, int n) { return ldexp(x, n); }
template <class R> XP complex<R> shifted(complex<R> z, int n) {
  return {ldexp(z.re, n), ldexp(z.im, n)};
}
template <class F> struct Scaled {
  F fraction;
  int exponent;
  Scaled() = default;
  template <class U> XP explicit Scaled(U given, int more = 0) {
    const F x(given);
    frexp(size_of(x), &exponent);
    fraction = shifted(x, -exponent), exponent += more;
    if (exponent > 1 << 29 || exponent < -(1 << 29)) exponent = more > 0 ? 1 << 29 : -(1 << 29);
  }
  XP Scaled operator*(Scaled b) const {
    return Scaled(fraction * b.fraction, exponent + b.exponent);
  }
  XP F value() const { return shifted(fraction, exponent); }
};
"""

# As a total that can be added to.
_EXTREME = """
template <class F, bool greatest> struct Extreme {
  F value;
  Extreme() = default;
  XP explicit Extreme(F x) : value(x) {}
  XP Extreme operator+(Extreme b) const {
    return Extreme(greatest ? xp::maximum(value, b.value) : xp::minimum(value, b.value));
  }
};
"""

_BLOCK_TOTAL = f"""
// The total of some elements, for the first thread of the block.
template <class U> XP Sum total_of(const U* __restrict__ in, unsigned count) {{
  __shared__ Sum totals[{THREADS // 32}];
  const unsigned t = threadIdx.x;
  Sum total = NOTHING;
  for (unsigned first = t; first < count; first += {8 * THREADS}) {{
    U given[8];
#pragma unroll
    for (unsigned j = 0; j < 8; ++j) given[j] = in[min(first + j * {THREADS}, count - 1)];
    Sum some = Sum(given[0]);
#pragma unroll
    for (unsigned j = 1; j < 8; ++j)
      if (first + j * {THREADS} < count) some = some JOIN Sum(given[j]);
    total = total JOIN some;
  }}
  for (unsigned step = 1; step < 32; step *= 2) total = xp::warp::earlier(total, step) JOIN total;
  if (t % 32 == 31) totals[t / 32] = total;
  __syncthreads();
  total = totals[0];
  if (t == 0) for (unsigned w = 1; w < {THREADS // 32}; ++w) total = total JOIN totals[w];
  return total;
}}
"""

_ROW_TOTALS = """
const unsigned column = blockIdx.x % parts * span;
const Sum total = total_of(in + blockIdx.x / parts * length + column, min(span, length - column));
if (t == 0) out[blockIdx.x] = total;
"""

# A block takes `span` elements: whole rows, or a part of one. A thread takes EACH in a row.
_ROWS = f"""
// A slot is left free now and then, so that threads do not meet in one bank of shared memory.
__shared__ T tile[(EACH + 1) * {THREADS}];
__shared__ Sum sums[{THREADS // 32}], carry;
auto cell = [](unsigned i) {{ return i + i / EACH; }};
const unsigned part = blockIdx.x % parts, row = blockIdx.x / parts;
const unsigned begin = parts > 1 ? row * length + part * span : row * span;
const unsigned end = min(begin + span, parts > 1 ? (row + 1) * length : size);
if (part) {{
  const Sum total = total_of(totals + row * parts, part);
  if (t == 0) carry = total;
}}
for (unsigned start = begin; start < end; start += EACH * {THREADS}) {{
#pragma unroll
  for (unsigned j = 0, i = t; j < EACH; ++j, i += {THREADS})
    tile[cell(i)] = in[min(start + i, end - 1)];
  __syncthreads();
  const unsigned column = (start + t * EACH) % length;
  unsigned last = column;
  Sum own[EACH];
  own[0] = Sum(tile[t * (EACH + 1)]);
#pragma unroll
  for (unsigned j = 1; j < EACH; ++j) {{
    last = last + 1 == length ? 0 : last + 1;
    own[j] = Sum(tile[t * (EACH + 1) + j]);
    if (last) own[j] = own[j - 1] JOIN own[j];
  }}
  Sum total = own[EACH - 1];
  for (unsigned step = 1; step < 32; step *= 2) {{
    const Sum other = xp::warp::earlier(total, step);
    if (lane >= step && last >= step * EACH) total = other JOIN total;
  }}
  if (lane == 31) sums[warp] = total;
  // What the row has before this thread: in its warp, in earlier warps, and in earlier tiles.
  Sum before = xp::warp::earlier(total, 1);
  __syncthreads();
  unsigned reach = lane * EACH;
  for (unsigned w = warp; w && reach < column; --w, reach += 32 * EACH)
    before = reach ? sums[w - 1] JOIN before : sums[w - 1];
  if (column > t * EACH) before = t ? carry JOIN before : carry;
#pragma unroll
  for (unsigned j = 0; j < EACH; ++j) {{
    if (column && column + j < length) own[j] = before JOIN own[j];
    tile[t * (EACH + 1) + j] = FINISH(own[j]);
  }}
  __syncthreads();
  if (t == {THREADS - 1}) carry = own[EACH - 1];
#pragma unroll
  for (unsigned j = 0, i = t; j < EACH; ++j, i += {THREADS})
    if (start + i < end) out[start + i] = tile[cell(i)];
}}
"""

# A thread walks down a part of one column. The totals of a column's parts make a row.
_COLUMNS = f"""
const unsigned id = blockIdx.x * {THREADS} + t;
if (id >= count) return;
const unsigned part = id / inner % parts, outer = id / inner / parts;
const unsigned start = (outer * length + part * span) * inner + id % inner;
const unsigned n = min(span, length - part * span);
const unsigned slot = (outer * inner + id % inner) * parts + part;
Sum total = NOTHING, before = NOTHING;
#ifndef TOTALS
if (part) before = totals[slot - 1];
#endif
for (unsigned first = 0; first < n; first += EACH) {{
  T given[EACH];
#pragma unroll
  for (unsigned j = 0; j < EACH; ++j) given[j] = in[start + min(first + j, n - 1) * inner];
#pragma unroll
  for (unsigned j = 0; j < EACH; ++j) {{
    if (first + j >= n) break;
    total = first + j ? total JOIN Sum(given[j]) : Sum(given[j]);
#ifndef TOTALS
    out[start + (first + j) * inner] = FINISH(part ? before JOIN total : total);
#endif
  }}
}}
#ifdef TOTALS
out[slot] = total;
#endif
"""

_POSITIONS = f"""
__shared__ unsigned counts[{THREADS // 32}], earlier;
const unsigned begin = blockIdx.x * span, end = min(begin + span, size);
const unsigned total = total_of(totals, blockIdx.x);
if (t == 0) earlier = total;
__syncthreads();
unsigned written = earlier;
for (unsigned start = begin; start < end; start += {_MASK_TILE}) {{
  const unsigned first = start + warp * 16 * 32 + lane;
  unsigned votes[16], count = 0;
#pragma unroll
  for (unsigned j = 0; j < 16; ++j) votes[j] = first + j * 32 < end && in[first + j * 32];
#pragma unroll
  for (unsigned j = 0; j < 16; ++j) count += __popc(votes[j] = __ballot_sync(~0u, votes[j]));
  if (lane == 0) counts[warp] = count;
  __syncthreads();
  unsigned to = written;
  for (unsigned w = 0; w < {THREADS // 32}; ++w)
    to += w < warp ? counts[w] : 0, written += counts[w];
#pragma unroll
  for (unsigned j = 0; j < 16; to += __popc(votes[j++]))
    if (votes[j] >> lane & 1) out[to + __popc(votes[j] & ((1u << lane) - 1))] = first + j * 32;
  __syncthreads();
}}
"""


class _Scan(NamedTuple):
    """The C++ types of elements and of running totals, and the most bytes that a total has."""

    element: str
    total: str
    total_bytes: int
    join: str
    nothing: str
    finish: str = "(T)(x)"

    @property
    def each(self) -> int:
        return 16 if self.total_bytes <= 4 else 8 if self.total_bytes <= 8 else 4

    def of_totals(self) -> _Scan:
        return self._replace(element=self.total, finish="(x)")

    def totals(self, count: int) -> Allocation:
        return allocation((count, self.total_bytes), dt.uint8)


@cache
def _scan_of(dtype: dt.DType, multiplies: bool) -> _Scan:
    nbytes, join = max(dtype.itemsize, 4), "*" if multiplies else "+"
    if dtype.kind not in "fc":  # unsigned arithmetic wraps
        return _Scan(dtype.name, f"uint{8 * nbytes}", nbytes, join, str(int(multiplies)))
    if multiplies:  # in doubles, since products of pairs near 1 all round the same way
        wide = dt.complex128 if dtype.kind == "c" else dt.float64
        total = f"Scaled<{wide}>"
        return _Scan(dtype.name, total, 2 * wide.itemsize, join, "1.0f", "(T)(x).value()")
    total = "float32" if dt.is_half(dtype) else dtype.name
    # A sum starts from -0, which changes nothing that it is added to.
    return _Scan(dtype.name, total, nbytes, join, "-0.0f, -0.0f" if dtype.kind == "c" else "-0.0f")


@cache
def _scan_of_extremes(dtype: dt.DType, greatest: bool) -> _Scan:
    wide = dt.promote(dtype, dt.int32) if dtype.itemsize < 4 else dtype  # a warp passes words
    total = f"Extreme<{wide}, {int(greatest)}>"
    nothing = fold(MAX if greatest else MIN, wide).identity
    return _Scan(dtype.name, total, wide.itemsize, "+", f"({wide})({nothing})", "(T)(x).value")


@cache
def _source(scan: _Scan, body: str, scalars: str, result: str = "T") -> str:
    """A kernel whose result is "Sum" writes totals. Any other reads them."""
    head = f"""{_SCALED if "Scaled" in scan.total else ""}
{_EXTREME if "Extreme" in scan.total else ""}
typedef {scan.element} T; typedef {scan.total} Sum;
#define JOIN {scan.join}
#define NOTHING Sum({scan.nothing})
#define FINISH(x) {scan.finish}
#define EACH {scan.each}
{"#define TOTALS" if result == "Sum" else ""}
{_BLOCK_TOTAL if "total_of" in body else ""}"""
    totals = "" if result == "Sum" else "const Sum* __restrict__ totals, "
    arrays = f"const T* __restrict__ in, {totals}{result}* __restrict__ out"
    return kernel(head, f"{arrays}, {unsigned(scalars)}", body)


def _cut(rows: int, length: int, tile: int) -> tuple[int, int]:
    """Into how many parts each row is cut, and their length, which is a number of tiles."""
    span = parts_of(length, tile * parts_of(_MAX_PARTS, rows)) * tile
    return parts_of(length, span), span


def _row_totals(context: Context, scan: _Scan, x: Block, rows: int, *cut: int) -> Block:
    binary = context.build(_source(scan, _ROW_TOTALS, "length parts span", "Sum"))
    return context.launch(binary, [x], [scan.totals(rows * cut[1])], cut, rows * cut[1])[0]


def _scan_rows(
    context: Context, scan: _Scan, x: Block, rows: int, length: int, result: Allocation
) -> Block:
    tile = scan.each * THREADS
    if length <= 4 * tile or 2 * rows >= RESIDENT_BLOCKS:
        # Rows that would fill a tile badly are taken several at a time.
        together = max(tile // length, min(4 * tile // length, rows // _MAX_PARTS), 1)
        parts, span, blocks, totals = 1, together * length, parts_of(rows, together), x
    else:
        parts, span = _cut(rows, length, tile)
        blocks, totals = rows * parts, _row_totals(context, scan, x, rows, length, parts, span)
    binary = context.build(_source(scan, _ROWS, "size length parts span"))
    scalars = [rows * length, length, parts, span]
    return context.launch(binary, [x, totals], [result], scalars, blocks)[0]


def _scan_columns(
    context: Context,
    scan: _Scan,
    x: Block,
    columns: int,
    length: int,
    inner: int,
    result: Allocation,
) -> Block:
    wanted = RESIDENT_BLOCKS * THREADS // columns
    serial = wanted < 8 or length <= 4 * _SERIAL
    span = length if serial else max(_SERIAL, parts_of(length, wanted))
    parts, names, totals = parts_of(length, span), "count length inner parts span", x
    count = columns * parts
    grid = [count, length, inner, parts, span], parts_of(count, THREADS)
    if parts > 1:
        binary = context.build(_source(scan, _COLUMNS, names, "Sum"))
        (totals,) = context.launch(binary, [x], [scan.totals(count)], *grid)
        totals = _scan_rows(context, scan.of_totals(), totals, columns, parts, scan.totals(count))
    return context.launch(
        context.build(_source(scan, _COLUMNS, names)), [x, totals], [result], *grid
    )[0]


def running_sums(context: Context, x: Block, length: int, dtype: dt.DType) -> Block:
    return _scan_rows(context, _scan_of(dtype, False), x, 1, length, allocation((length,), dtype))


def cumulative(context: Context, node: Node, x: Strided) -> Strided:
    axis, *greatest = node.params
    if node.op is RUNNING_EXTREME:
        scan = _scan_of_extremes(x.dtype, *greatest)
    else:
        scan = _scan_of(x.dtype, node.op is CUMPROD)
    length, inner = x.shape[axis], prod(x.shape[axis + 1 :])
    lines = x.size // length
    if inner >= _NARROW or (inner > 1 and length <= _SERIAL):
        result = allocation(x.shape, x.dtype)
        array = _scan_columns(context, scan, x.dense().block, lines, length, inner, result)
        return Strided.over(context, array, x.shape, x.dtype)
    x = swap_with_last(x, axis).dense()
    array = _scan_rows(context, scan, x.block, lines, length, allocation(x.shape, x.dtype))
    return swap_with_last(Strided.over(context, array, x.shape, x.dtype), axis)


def nonzero(context: Context, node: Node, mask: Strided) -> Strided:
    scan, array = _scan_of(dt.bool, False), mask.dense().block
    parts, span = _cut(1, mask.size, _MASK_TILE)
    totals = _row_totals(context, scan, array, 1, mask.size, parts, span) if parts > 1 else array
    binary = context.build(_source(scan, _POSITIONS, "size span", "int64"))
    results = [allocation(node.shape, dt.int64)]
    (result,) = context.launch(binary, [array, totals], results, [mask.size, span], parts)
    return Strided.over(context, result, node.shape, dt.int64)
