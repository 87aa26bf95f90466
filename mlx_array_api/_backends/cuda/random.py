"""MLX's random bits, from a kernel that takes its key by value and not from the host's memory."""

from __future__ import annotations

from ..._compiler.render.random import ENCRYPT
from ..._ir.node import Node
from .context import THREADS, Context, allocation
from .handwritten import as_int64, kernel, parts_of, unsigned
from .strided import Strided

# A thread makes a word in each half.
_THREEFRY = kernel(
    "",
    f"unsigned* out, uint64 seed, {unsigned('half words')}",
    f"""
const unsigned i = blockIdx.x * {THREADS} + t;
if (i >= half) return;
unsigned a = i, b = i + half;
{ENCRYPT}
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
