"""MLX's random bits, from a kernel that takes its key by value and not from the host's memory."""

from __future__ import annotations

from ..._ir.node import Node
from .context import THREADS, Context, allocation
from .handwritten import as_int64, kernel, parts_of, unsigned
from .strided import Strided

# Threefry-2x32 with 20 rounds (Salmon et al., 2011). A thread makes a word in each half.
_THREEFRY = kernel(
    "",
    f"unsigned* out, uint64 seed, {unsigned('half words')}",
    f"""
const unsigned i = blockIdx.x * {THREADS} + t, low = seed, high = seed >> 32;
const unsigned key[3] = {{high, low, high ^ low ^ 0x1BD11BDA}};
if (i >= half) return;
const unsigned turns[8] = {{13, 15, 26, 6, 17, 29, 16, 24}};
unsigned a = i + key[0], b = i + half + key[1];
#pragma unroll
for (unsigned k = 0; k < 20; ++k) {{
  a += b, b = (b << turns[k % 8] | b >> (32 - turns[k % 8])) ^ a;
  if (k % 4 == 3) a += key[(k / 4 + 1) % 3], b += key[(k / 4 + 2) % 3] + k / 4 + 1;
}}
out[i] = a;
if (i + half < words) out[i + half] = b;
""",
)


def random_bits(context: Context, node: Node) -> Strided:
    words = node.nbytes // 4
    half = parts_of(words, 2)
    grid = [as_int64(node.params[0]), half, words], parts_of(half, THREADS)
    (array,) = context.launch(
        context.build(_THREEFRY), [], [allocation(node.shape, node.dtype)], *grid
    )
    return Strided.over(context, array, node.shape, node.dtype)
