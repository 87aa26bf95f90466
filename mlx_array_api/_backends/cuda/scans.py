"""Running sums and products of long rows, and the positions in a mask, in two passes.

MLX gives a whole row to one block of threads. Here each block takes a tile: the first pass adds
the tiles up, and the second scans each from the total of those before it.
"""

from __future__ import annotations

from functools import cache

import mlx.core as mx

from ... import _dtypes as dt
from ..._ir.node import Node
from ..._primitives.reduction import CUMPROD
from .card import THREADS, Card, allocation
from .prelude import PRELUDE
from .strided import Strided

_EACH = 16
TILE = THREADS * _EACH

# Leaves each thread's running sums in `own`, and the block's over its threads in `sums`.
# A slot is left free after every 32, so that threads do not meet in one bank of shared memory.
_SCAN_TILE = f"""
__shared__ Sum tile[{TILE + TILE // 32}], sums[{THREADS}];
auto cell = [](unsigned i) {{ return i + i / 32; }};
const unsigned t = threadIdx.x, column = blockIdx.x % tiles * {TILE};
const unsigned start = blockIdx.x / tiles * length + column, n = min(length - column, {TILE}u);
Sum own[{_EACH}];
#pragma unroll
for (unsigned j = 0, i = t; j < {_EACH}; ++j, i += {THREADS})
  own[j] = i < n ? (Sum)in[start + i] : NOTHING;
#ifdef TOTALS
Sum total = NOTHING;
#pragma unroll
for (unsigned j = 0; j < {_EACH}; ++j) total = total JOIN own[j];
#else
#pragma unroll
for (unsigned j = 0; j < {_EACH}; ++j) tile[cell(t + j * {THREADS})] = own[j];
__syncthreads();
Sum total = NOTHING;
#pragma unroll
for (unsigned j = 0; j < {_EACH}; ++j) own[j] = total = total JOIN tile[cell(t * {_EACH} + j)];
#endif
sums[t] = total;
for (unsigned step = 1; step < {THREADS}; step *= 2) {{
  __syncthreads();
  if (t >= step) total = sums[t - step] JOIN total;
  __syncthreads();
  sums[t] = total;
}}
__syncthreads();
"""
_WRITE_TOTAL = f"if (t == 0) out[blockIdx.x] = sums[{THREADS - 1}];"
_WRITE_SUMS = f"""
const Sum earlier = column ? before[blockIdx.x - 1] : NOTHING, base = t ? sums[t - 1] : NOTHING;
#pragma unroll
for (unsigned j = 0; j < {_EACH}; ++j) tile[cell(t * {_EACH} + j)] = base JOIN own[j];
__syncthreads();
for (unsigned i = t; i < n; i += {THREADS}) out[start + i] = earlier JOIN tile[cell(i)];
"""
_WRITE_POSITIONS = f"""
const Sum earlier = column ? before[blockIdx.x - 1] : 0, base = t ? sums[t - 1] : 0;
#pragma unroll
for (unsigned j = 0; j < {_EACH}; ++j)
  if (own[j] != (j ? own[j - 1] : 0)) tile[cell(base + own[j] - 1)] = start + t * {_EACH} + j;
__syncthreads();
for (unsigned i = t; i < sums[{THREADS - 1}]; i += {THREADS}) out[earlier + i] = tile[cell(i)];
"""


@cache
def _kernels(given: dt.DType, multiplies: bool) -> tuple[str, str]:
    # Unsigned sums wrap. A sum of floats starts from -0, so that a first element stays as it is.
    total = {"f": "float32", "b": "uint32"}.get(given.kind, f"uint{8 * given.itemsize}")
    join, identity = ("*", "1") if multiplies else ("+", "-0.0f")
    head = (
        f"{PRELUDE}typedef {total} Sum;\n#define JOIN {join}\n#define NOTHING ((Sum){identity})\n"
    )

    def build(flag: str, parameters: str, ending: str) -> str:
        parameters = (
            f"const {given}* __restrict__ in, {parameters}, unsigned length, unsigned tiles"
        )
        text = f'extern "C" __global__ void kernel({parameters}) {{{_SCAN_TILE}{ending}}}'
        return head + flag + text

    result, ending = ("int64", _WRITE_POSITIONS) if given is dt.bool else ("Sum", _WRITE_SUMS)
    return (
        build("#define TOTALS\n", "Sum* out", _WRITE_TOTAL),
        build("", f"const Sum* before, {result}* out", ending),
    )


def _scan(card: Card, node: Node, x: Strided, length: int) -> Strided:
    multiplies = node.op is CUMPROD
    add_up, scan = card.build_all(_kernels(x.dtype, multiplies))
    partial = mx.uint32 if x.dtype is dt.bool else x.dtype._mlx
    rows, tiles, array = x.size // length, -(-length // TILE), x.dense().array
    grid = [length, tiles], rows * tiles
    (totals,) = card.launch(add_up, [array], [((rows, tiles), partial)], *grid)
    before = (mx.cumprod if multiplies else mx.cumsum)(totals, 1)
    (result,) = card.launch(scan, [array, before], [allocation(node.shape, node.dtype)], *grid)
    return Strided.over(card, result, node.shape, node.dtype)


def cumulative(card: Card, node: Node, x: Strided) -> Strided | None:
    length, *inner = x.shape[node.params[0] :]
    if x.dtype.kind == "c" or x.dtype.itemsize < 4 or length < TILE or not set(inner) <= {1}:
        return None
    return _scan(card, node, x, length)


def nonzero(card: Card, node: Node, mask: Strided) -> Strided:
    return _scan(card, node, mask, mask.size)
