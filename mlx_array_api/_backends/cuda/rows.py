"""What still leaves the card."""

from __future__ import annotations

from ... import _dtypes as dt
from ..._ir.node import Node
from ..base import has_dtype, to_cpu
from . import complex_math, libraries, scatter
from .card import MAX_SIZE


def is_huge(node: Node) -> bool:
    return node.size > MAX_SIZE or any([x.size > MAX_SIZE for x in node.inputs or ()])


ROWS = (
    *libraries.ROWS,
    to_cpu(
        "",
        "doubles, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's have no doubles",
        test=lambda node: is_huge(node) and has_dtype(node, dt.is_double),
    ),
    to_cpu(
        " ".join(complex_math.EXPRESSIONS),
        "complex64, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's lack these",
        dt.complex64,
        is_huge,
    ),
    to_cpu(
        "scatter accumulate accumulate_in_turn",
        "2**31 elements or writes, or more",
        "Our kernels count in 32 bits",
        test=lambda node: is_huge(node) or scatter.is_huge(node),
    ),
    to_cpu(
        "lift", "float64", "A lifted function calls MLX, whose GPUs have no doubles", dt.float64
    ),
    to_cpu(
        "lift",
        "more than 8 dimensions",
        "MLX's CUDA kernels hold a fixed number of strides",
        high_rank=True,
    ),
)
