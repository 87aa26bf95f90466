"""Sorting and searching. Rows that fit in shared memory are sorted there, by one kernel."""

from __future__ import annotations

from functools import cache

from ..._base import dtypes as dt
from ..._ir.node import Node
from ..._primitives.sorting import ARGSORT
from . import keys, radix
from .context import THREADS, Block, Context, allocation
from .handwritten import bits_of, kernel, parts_of, swap_with_last, unsigned
from .strided import Strided

_SHORT_ROW = 4096

# An item is a key and its position, which breaks ties and so makes any sort stable.
_NARROW_ITEMS = f"""
__shared__ uint64 items[{_SHORT_ROW}];
typedef uint64 Item;
auto item_of = [](Key key, unsigned at) {{ return (uint64)key << 32 | at; }};
auto position = [](Item a) {{ return (unsigned)a; }};
auto less = [](Item a, Item b) {{ return a < b; }};
auto load = [&](unsigned k) {{ return items[k]; }};
auto store = [&](unsigned k, Item a) {{ items[k] = a; }};
"""
_WIDE_ITEMS = f"""
__shared__ uint64 items[{_SHORT_ROW}];
__shared__ uint16 positions[{_SHORT_ROW}];
struct Item {{ uint64 key; unsigned at; }};
auto item_of = [](Key key, unsigned at) {{ return Item{{key, at}}; }};
auto position = [](Item a) {{ return a.at; }};
auto less = [](Item a, Item b) {{ return (a.key < b.key) | ((a.key == b.key) & (a.at < b.at)); }};
auto load = [&](unsigned k) {{ return Item{{items[k], positions[k]}}; }};
auto store = [&](unsigned k, Item a) {{ items[k] = a.key, positions[k] = a.at; }};
"""
# A bitonic network over rows that are padded to 2**bits. A thread holds 8 items, and so takes
# three steps between barriers. `cell` spreads the items of any step over all banks of memory.
_BITONIC = """
auto cell = [](unsigned i) { return i ^ (i >> 3 & 31); };
const unsigned columns = (1u << bits) - 1, first_row = blockIdx.x * (8 * blockDim.x >> bits);
#pragma unroll
for (unsigned j = 0, i = t; j < 8; ++j, i += blockDim.x) {
  const unsigned row = first_row + (i >> bits), at = i & columns;
  const Bits x = in[min(row, rows - 1) * length + min(at, length - 1)];
  store(cell(i), item_of(at < length ? key_of(x) : ~(Key)0, at));
}
__syncthreads();
for (unsigned level = 1; level <= bits; ++level) {
  for (unsigned top = level, low; top; top = low) {
    low = top > 3 ? top - 3 : 0;
    const unsigned base = t >> low << (low + 3) | (t & ((1u << low) - 1));
    Item own[8];
#pragma unroll
    for (unsigned j = 0; j < 8; ++j) own[j] = load(cell(base) ^ cell(j << low));
#pragma unroll
    for (int step = 2; step >= 0; --step) {
      if (low + step >= top) continue;
#pragma unroll
      for (unsigned j = 0; j < 8; ++j) {
        if (j >> step & 1) continue;
        const Item a = own[j], b = own[j | 1 << step];
        const bool descends = (base | j << low) & columns & 1u << level;
        const bool swaps = less(b, a) != descends;
        own[j] = swaps ? b : a, own[j | 1 << step] = swaps ? a : b;
      }
    }
#pragma unroll
    for (unsigned j = 0; j < 8; ++j) store(cell(base) ^ cell(j << low), own[j]);
    __syncthreads();
  }
}
#pragma unroll
for (unsigned j = 0, i = t; j < 8; ++j, i += blockDim.x) {
  const unsigned row = first_row + (i >> bits), at = i & columns, from = position(load(cell(i)));
  if (row >= rows || at >= length) continue;
  if (gives_order) ((int64*)out)[row * length + at] = from;
  else out[row * length + at] = in[row * length + from];
}
"""

_EACH_ELEMENT = f"const unsigned i = blockIdx.x * {THREADS} + t;\nif (i >= size) return;\n"
_SEARCH = f"""{_EACH_ELEMENT}
const auto key = key_of(in[i]);
unsigned place = 0;
for (unsigned rest = length; rest;) {{
  const unsigned half = rest / 2;
  const auto other = key_of(table[place + half]);
  const bool beyond = right ? !(key < other) : other < key;
  place += beyond ? rest - half : 0, rest = half;
}}
out[i] = place;
"""


@cache
def _bitonic(dtype: dt.DType) -> str:
    arrays = "const Bits* __restrict__ in, Bits* __restrict__ out"
    parameters = f"{arrays}, {unsigned('rows length bits gives_order')}"
    items = _WIDE_ITEMS if dtype.itemsize == 8 else _NARROW_ITEMS
    return kernel(keys.definitions(dtype), parameters, items + _BITONIC, f"{_SHORT_ROW // 8}, 2")


@cache
def _taker(type_: str) -> str:
    parameters = f"const {type_}* in, const int64* order, {type_}* out, {unsigned('size length')}"
    return kernel("", parameters, f"{_EACH_ELEMENT}out[i] = in[i - i % length + order[i]];")


@cache
def _splitter(dtype: dt.DType) -> str:
    body = "const Pair key = key_of(in[i]);\nfirst[i] = key.first, second[i] = key.second;"
    parameters = "const Pair* in, Bits* first, Bits* second, unsigned size"
    return kernel(keys.definitions(dtype), parameters, _EACH_ELEMENT + body)


@cache
def _searcher(dtype: dt.DType) -> str:
    given = f"const {'Pair' if dtype.kind == 'c' else 'Bits'}* __restrict__"
    parameters = f"{given} table, {given} in, int64* out, {unsigned('size length right')}"
    return kernel(keys.definitions(dtype), parameters, _SEARCH)


def _sort_short_rows(context: Context, x: Strided, gives_order: bool) -> Block:
    length = x.shape[-1]
    rows, bits = x.size // length, (length - 1).bit_length()
    # A block has from one warp to THREADS threads, unless a single row needs more.
    items = max(2**bits, 8 * 32, min(2 ** (bits + (rows - 1).bit_length()), 8 * THREADS))
    results = [allocation(x.shape, dt.int64 if gives_order else x.dtype)]
    grid = [rows, length, bits, int(gives_order)], parts_of(rows, items >> bits), items // 8
    return context.launch(context.build(_bitonic(x.dtype)), [x.block], results, *grid)[0]


def _take(context: Context, x: Strided, order: Strided) -> Strided:
    grid = [x.size, x.shape[-1]], parts_of(x.size, THREADS)
    binary, results = context.build(_taker(bits_of(x.dtype))), [allocation(x.shape, x.dtype)]
    (array,) = context.launch(binary, [x.block, order.block], results, *grid)
    return Strided.over(context, array, x.shape, x.dtype)


def _complex_order(context: Context, x: Strided) -> Strided:
    """Sort by the second half of the keys, and then by the first."""
    half = dt.uint32 if x.dtype is dt.complex64 else dt.uint64
    binary, results = context.build(_splitter(x.dtype)), [allocation(x.shape, half)] * 2
    arrays = context.launch(binary, [x.block], results, [x.size], parts_of(x.size, THREADS))
    first, second = (Strided.over(context, array, x.shape, half) for array in arrays)
    order = sort_rows(context, second, True)
    return _take(context, order, sort_rows(context, _take(context, first, order), True))


def sort_rows(context: Context, x: Strided, gives_order: bool) -> Strided:
    """The sorted rows of a dense array, or the positions that sort them."""
    if x.dtype.kind == "c":
        order = _complex_order(context, x)
        return order if gives_order else _take(context, x, order)
    method = _sort_short_rows if x.shape[-1] <= _SHORT_ROW else radix.sort_rows
    dtype = dt.int64 if gives_order else x.dtype
    return Strided.over(context, method(context, x, gives_order), x.shape, dtype)


def sort(context: Context, node: Node, x: Strided) -> Strided:
    axis = node.params[0]
    result = sort_rows(context, swap_with_last(x, axis).dense(), node.op is ARGSORT)
    return swap_with_last(result, axis)


def searchsorted(context: Context, node: Node, table: Strided, x: Strided) -> Strided:
    arrays, results = [table.dense().block, x.dense().block], [allocation(x.shape, dt.int64)]
    grid = [x.size, table.size, int(node.params[0] == "right")], parts_of(x.size, THREADS)
    (array,) = context.launch(context.build(_searcher(x.dtype)), arrays, results, *grid)
    return Strided.over(context, array, x.shape, dt.int64)
