"""A stable sort of long rows, by one byte of the keys after another, from the lowest.

For each byte, one kernel counts the digits in each tile, and another moves every tile's elements
to their places. The tiles are grouped in chunks, so that few counts remain to be added up.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ..._base import dtypes as dt
from . import keys
from .context import THREADS, Block, Context, allocation
from .handwritten import RESIDENT_BLOCKS, kernel, parts_of, unsigned
from .strided import Strided

_DIGITS = THREADS  # each thread looks after one digit
_WARPS = THREADS // 32
#: With no more chunks in a row, each tile adds their counts up, which saves a launch.
_FEW_CHUNKS, _SHORT_CHUNK = 64, 4
#: A pass over so many elements lasts until the host has launched the next.

_SCALARS = unsigned("length tiles chunks chunk_tiles low high shift")
_DIGIT = """
const Key least = (uint64)high << 32 | low;
auto digit_of = [=](Bits x) { return (unsigned)((key_of(x) - least) >> shift) & 255; };
"""

# Each block gives its least and greatest key, and the bits in which its keys differ from the first.
_SURVEY = f"""
__shared__ uint64 found[3];
const Key first = key_of(in[0]);
Key least = first, greatest = first, differing = 0;
if (t < 3) found[t] = t < 2 ? first : 0;
__syncthreads();
#pragma unroll 8
for (unsigned i = blockIdx.x * {THREADS} + t; i < size; i += gridDim.x * {THREADS}) {{
  const Key key = key_of(in[i]);
  least = xp::minimum(least, key), greatest = xp::maximum(greatest, key), differing |= key ^ first;
}}
for (unsigned step = 1; step < 32; step *= 2) {{
  least = xp::minimum(least, xp::warp::earlier(least, step));
  greatest = xp::maximum(greatest, xp::warp::earlier(greatest, step));
  differing |= xp::warp::earlier(differing, step);
}}
if (lane == 31) {{
  atomicMin(found, (uint64)least), atomicMax(found + 1, (uint64)greatest);
  atomicOr(found + 2, (uint64)differing);
}}
__syncthreads();
if (t < 3) out[3 * blockIdx.x + t] = found[t];
"""

# For each digit: how often it occurs in each chunk, and before each tile within its chunk.
_COUNT = f"""{_DIGIT}
__shared__ unsigned counts[{_DIGITS}];
const unsigned row = blockIdx.x / chunks, begin = blockIdx.x % chunks * chunk_tiles;
in += row * length;
counts[t] = 0;
for (unsigned tile = begin; tile < min(begin + chunk_tiles, tiles); ++tile) {{
  const unsigned first = tile * TILE + t;
  Bits given[EACH];
#pragma unroll
  for (unsigned j = 0; j < EACH; ++j) given[j] = in[min(first + j * {THREADS}, length - 1)];
  in_chunk[(row * tiles + tile) * {_DIGITS} + t] = counts[t];
  __syncthreads();
#pragma unroll
  for (unsigned j = 0; j < EACH; ++j)
    if (first + j * {THREADS} < length) atomicAdd(counts + digit_of(given[j]), 1u);
  __syncthreads();
}}
by_chunk[blockIdx.x * {_DIGITS} + t] = counts[t];
"""

# Running sums over the chunks. A block takes 8 digits, and cuts the chunks into 32 stretches.
_ADD_UP = kernel(
    "",
    "const unsigned* __restrict__ in, unsigned* __restrict__ out, unsigned chunks",
    f"""
__shared__ unsigned totals[{THREADS}];
const unsigned span = (chunks + 31) / 32, begin = t / 8 * span, end = min(begin + span, chunks);
const unsigned start = blockIdx.x / 32 * chunks * {_DIGITS} + blockIdx.x % 32 * 8 + t % 8;
unsigned total = 0;
#pragma unroll 16
for (unsigned k = begin; k < end; ++k) total += in[start + k * {_DIGITS}];
totals[t] = total;
__syncthreads();
total = 0;
for (unsigned other = t % 8; other < t; other += 8) total += totals[other];
#pragma unroll 16
for (unsigned k = begin; k < end; ++k)
  out[start + k * {_DIGITS}] = total += in[start + k * {_DIGITS}];
""",
)

# The tile is first sorted in shared memory, so that neighbouring threads write to neighbouring
# places. It is filled up with the last digit, which leaves the padding at its end.
_MOVE = f"""{_DIGIT}
__shared__ Key staged[TILE];
__shared__ unsigned counts[{_WARPS}][{_DIGITS}], targets[{_DIGITS}];
__shared__ uint64 sums[{_WARPS}];
const unsigned row = blockIdx.x / tiles, tile = blockIdx.x % tiles, chunk = tile / chunk_tiles;
const unsigned start = row * length + tile * TILE, n = min(length - tile * TILE, TILE);
const unsigned first = warp * 32 * EACH + lane;
Bits given[EACH];
#pragma unroll
for (unsigned j = 0; j < EACH; ++j) given[j] = in[start + min(first + j * 32, n - 1)];

unsigned before = in_chunk[blockIdx.x * {_DIGITS} + t], in_row = 0;
by_chunk += row * chunks * {_DIGITS} + t;
if (chunks > {_FEW_CHUNKS}) {{
  in_row = by_chunk[(chunks - 1) * {_DIGITS}];
  if (chunk) before += by_chunk[(chunk - 1) * {_DIGITS}];
}} else {{
#pragma unroll 8
  for (unsigned k = 0; k < chunks; ++k) {{
    const unsigned count = by_chunk[k * {_DIGITS}];
    in_row += count, before += k < chunk ? count : 0;
  }}
}}
for (unsigned digit = lane; digit < {_DIGITS}; digit += 32) counts[warp][digit] = 0;
__syncwarp();

// Each element's digit, and above that its rank among those of the warp with the same digit.
unsigned ranks[EACH];
#pragma unroll
for (unsigned j = 0; j < EACH; ++j) {{
  const unsigned digit = digit_of(given[j]) | (first + j * 32 < n ? 0 : 255);
  const unsigned peers = xp::warp::with_same_byte(digit);
  const unsigned rank = __popc(peers & ((1u << lane) - 1));
  unsigned earlier = 0;
  if (peers >> lane == 1) earlier = atomicAdd(&counts[warp][digit], rank + 1);
  ranks[j] = (__shfl_sync(~0u, earlier, 31 - __clz(peers)) + rank) << 8 | digit;
}}
__syncthreads();

// One scan over the digits finds where each starts in the row, and where in the tile.
unsigned in_tile = 0;
#pragma unroll
for (unsigned w = 0; w < {_WARPS}; ++w) in_tile += counts[w][t];
const uint64 own = (uint64)in_row << 32 | in_tile;
uint64 lesser = own;
#pragma unroll
for (unsigned step = 1; step < 32; step *= 2) {{
  const uint64 other = xp::warp::earlier(lesser, step);
  if (lane >= step) lesser += other;
}}
if (lane == 31) sums[warp] = lesser;
__syncthreads();
lesser -= own;
#pragma unroll
for (unsigned w = 0; w < {_WARPS - 1}; ++w) lesser += w < warp ? sums[w] : 0;
unsigned place = lesser;
targets[t] = row * length + (unsigned)(lesser >> 32) + before - place;
#pragma unroll
for (unsigned w = 0; w < {_WARPS}; ++w) {{
  const unsigned count = counts[w][t];
  counts[w][t] = place, place += count;
}}
__syncthreads();

#pragma unroll
for (unsigned j = 0; j < EACH; ++j) {{
  ranks[j] = (ranks[j] >> 8) + counts[warp][ranks[j] & 255];
  staged[ranks[j]] = given[j];
}}
#ifdef ORDER
unsigned origins[EACH], to[EACH];
#pragma unroll
for (unsigned j = 0; j < EACH; ++j)
  origins[j] = is_first ? tile * TILE + first + j * 32 : order[start + min(first + j * 32, n - 1)];
#endif
__syncthreads();
#pragma unroll
for (unsigned j = 0, i = t; j < EACH; ++j, i += {THREADS}) {{
  const Bits x = staged[i];
  const unsigned target = targets[digit_of(x)] + i;
#ifdef ORDER
  to[j] = target;
  if (is_last) continue;
#endif
  if (i < n) out[target] = x;
}}
#ifdef ORDER
__syncthreads();
unsigned* const staged_origins = (unsigned*)staged;
#pragma unroll
for (unsigned j = 0; j < EACH; ++j) staged_origins[ranks[j]] = origins[j];
__syncthreads();
#pragma unroll
for (unsigned j = 0, i = t; j < EACH; ++j, i += {THREADS}) {{
  if (i < n && is_last) ((int64*)new_order)[to[j]] = staged_origins[i];
  if (i < n && !is_last) new_order[to[j]] = staged_origins[i];
}}
#endif
"""


def _each(dtype: dt.DType) -> int:
    """As many elements to a thread as leave registers for three blocks on a multiprocessor."""
    return 12 if dtype.itemsize == 8 else 16


@cache
def _sources(dtype: dt.DType, gives_order: bool) -> tuple[str, str]:
    head = f"{keys.definitions(dtype)}#define EACH {_each(dtype)}\n"
    head += f"#define TILE {_each(dtype) * THREADS}u\n"
    given, counts = "const Bits* __restrict__ in", "unsigned* __restrict__"
    count = kernel(head, f"{given}, {counts} in_chunk, {counts} by_chunk, {_SCALARS}", _COUNT)
    arrays = f"{given}, const {counts} in_chunk, const {counts} by_chunk"
    if gives_order:
        head += "#define ORDER\n"
        arrays += f", const {counts} order, Bits* __restrict__ out, {counts} new_order"
        parameters = f"{arrays}, {_SCALARS}, {unsigned('is_first is_last')}"
    else:
        parameters = f"{arrays}, Bits* __restrict__ out, {_SCALARS}"
    return count, kernel(head, parameters, _MOVE, f"{THREADS}, 3")


@cache
def _survey(dtype: dt.DType) -> str:
    parameters = "const Bits* __restrict__ in, uint64* __restrict__ out, unsigned size"
    return kernel(keys.definitions(dtype), parameters, _SURVEY)


def _varying_bytes(context: Context, x: Strided) -> tuple[int, range]:
    """The least key, and the shifts of the bytes in which keys differ once that is taken off.

    Labels and counts need one or two passes instead of eight, which is worth waiting for.
    """
    if x.dtype.itemsize < 4 or x.dtype is dt.float32:
        return 0, range(0, 8 * x.dtype.itemsize, 8)
    blocks = min(parts_of(x.size, 16 * THREADS), RESIDENT_BLOCKS)
    found = np.empty((blocks, 3), np.uint64)
    results = [allocation(found.shape, dt.uint64)]
    (array,) = context.launch(context.build(_survey(x.dtype)), [x.block], results, [x.size], blocks)
    context.download(array, 0, found)
    least, greatest = int(found[:, 0].min()), int(found[:, 1].max())
    differing = int(np.bitwise_or.reduce(found[:, 2]))
    lowest = (differing & -differing).bit_length() - 1
    return least, range(lowest, (greatest - least).bit_length(), 8) or range(1)


def sort_rows(context: Context, x: Strided, gives_order: bool) -> Block:
    """The sorted rows of a dense real array, or the int64 positions that sort them."""
    length = x.shape[-1]
    rows, tiles = x.size // length, parts_of(length, _each(x.dtype) * THREADS)
    few = tiles <= _FEW_CHUNKS * _SHORT_CHUNK
    chunk_tiles = parts_of(tiles, _FEW_CHUNKS if few else RESIDENT_BLOCKS)
    chunks = parts_of(tiles, chunk_tiles)
    counts = [allocation((rows * n, _DIGITS), dt.uint32) for n in (tiles, chunks)]
    count, move = map(context.build, _sources(x.dtype, gives_order))
    least, shifts = _varying_bytes(context, x)
    array = order = x.block
    for shift in shifts:
        scalars = [length, tiles, chunks, chunk_tiles, least % 2**32, least >> 32, shift]
        in_chunk, by_chunk = context.launch(count, [array], counts, scalars, rows * chunks)
        if chunks > _FEW_CHUNKS:
            add_up = context.build(_ADD_UP)
            (by_chunk,) = context.launch(add_up, [by_chunk], counts[1:], [chunks], rows * 32)
        inputs, results = [array, in_chunk, by_chunk], [allocation(x.shape, x.dtype)]
        if gives_order:
            is_last = shift == shifts[-1]
            positions = allocation(x.shape, dt.int64 if is_last else dt.uint32)
            results = [allocation((), x.dtype) if is_last else results[0], positions]
            scalars += [int(shift == shifts[0]), int(is_last)]
            array, order = context.launch(move, [*inputs, order], results, scalars, rows * tiles)
        else:
            (array,) = context.launch(move, inputs, results, scalars, rows * tiles)
    return order if gives_order else array
