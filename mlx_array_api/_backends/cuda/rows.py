"""What still leaves the GPU."""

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
