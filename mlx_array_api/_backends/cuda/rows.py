"""What still leaves the GPU, and what runs there on kernels that are not MLX's."""

from __future__ import annotations

from ..._base import dtypes as dt
from ..._compiler.render import complex_math
from ..._ir.node import Node
from ..base import Row, has_dtype, has_high_rank, largest, to_cpu
from . import libraries, recurrence, scatter
from .context import MAX_SIZE


def is_huge(node: Node) -> bool:
    return largest(node) > MAX_SIZE


#: It routes no node: `_graph/counting.py` does this step while it finds the result's shape.
LABELS = Row(
    "tiny",
    "",
    "on CUDA: the last step of `unique_values`, `unique_counts` and `unique_inverse` of integers, "
    "on a table of 2,048 counts from the GPU, or on at most 128 integers themselves",
    "The number of distinct values must be read anyway, and so little comes back in that read",
)

_OWN = {
    "sort argsort searchsorted": "MLX's kernels have no doubles",
    "cumulative_sum cumulative_prod running_extreme": "MLX's have no doubles, and its sum of one "
    "long row is a hundred times slower",
    "nonzero": "MLX has no shapes that depend on data",
    "scatter accumulate accumulate_in_turn": "MLX's GPUs cannot scatter elements of 8 bytes",
    "recurrence recurrence_from components sparse_product": "MLX has none",
    "random_bits": "MLX's bits, but with the key passed by value, which spares an upload",
    "view update bitcast concat": "A view is only a layout, a write happens in place, and a join "
    "of many parts is one launch",
    "matmul": "cuBLAS, since MLX's has no doubles or integers. Ours takes integers, and products "
    "that memory bounds",
    "fftn ifftn rfftn irfftn": "cuFFT, since MLX's calls of it have no doubles, fail along a long "
    "leading axis, and abort after 256 shapes",
    libraries.FACTORISATIONS: "cuSOLVER, since MLX has none in doubles. It takes matrices one by "
    "one, so ours take stacks of small ones",
    "": "Generated kernels. MLX's have no doubles and fuse only maps of one shape, and a launch "
    "through MLX costs several times as much",
}
#: These route no node, for they are the rule here.
OWN = [
    Row("ours", names, "always" if names else "all else but `lift`", why)
    for names, why in _OWN.items()
]

ROWS = (
    *libraries.ROWS,
    to_cpu(
        "",
        "doubles, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's have no doubles",
        test=lambda node: is_huge(node) and has_dtype(node, dt.is_double),
        huge=True,
    ),
    to_cpu(
        " ".join(complex_math.EXPRESSIONS),
        "complex64, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's lack these",
        dt.complex64,
        is_huge,
        huge=True,
    ),
    to_cpu(
        "scatter accumulate accumulate_in_turn",
        "2**31 elements or writes, or more",
        "Our kernels count in 32 bits",
        test=lambda node: is_huge(node) or scatter.is_huge(node),
    ),
    to_cpu("components", "2**31 elements or more", "Our kernels count in 32 bits", test=is_huge),
    to_cpu(
        "recurrence recurrence_from",
        f"more than {recurrence.MOST_STATES} states, or 2**31 elements or more",
        "A thread keeps a filter's states in registers, and our kernels count in 32 bits",
        test=lambda node: recurrence.has_many_states(node) or is_huge(node),
    ),
    to_cpu(
        "lift", "float64", "A lifted function calls MLX, whose GPUs have no doubles", dt.float64
    ),
    to_cpu(
        "lift",
        "more than 8 dimensions",
        "MLX's CUDA kernels hold a fixed number of strides",
        test=has_high_rank,
    ),
)
