"""What still leaves the card."""

from __future__ import annotations

from ..._base import dtypes as dt
from ..._ir.node import Node
from ..._primitives.elementwise import Elementwise
from ..._primitives.indexing import GATHER, NONZERO, SCATTER
from ..._primitives.movement import FULL, TRANSFER, UPDATE, VIEW
from ..._primitives.reduction import Reduction
from ..base import Row, has_dtype, to_cpu
from . import complex_math, libraries, recurrence, scatter
from .context import MAX_SIZE
from .strided import Strided

_PLAIN = frozenset({Elementwise, Reduction, VIEW, FULL, UPDATE, TRANSFER, NONZERO, GATHER, SCATTER})


def is_huge(node: Node) -> bool:
    return node.size > MAX_SIZE or any([x.size > MAX_SIZE for x in node.inputs or ()])


def _is_at_hand(node: Node) -> bool:
    if isinstance(node.op, Elementwise) and not node.op.exact:  # the host may round otherwise
        return False
    for x in node.inputs or ():
        if x.host is None and type(x.mlx) is Strided:
            x.host = x.mlx.known()
        if x.host is None or x.depth or x.dtype.kind == "c":
            return False
    return node.dtype.kind != "c"


#: It is asked only about nodes whose operands and result are single numbers, or that pick one.
SCALARS = Row(
    "tiny",
    "",
    "on CUDA: exact operations on single real numbers that the host holds, and picking one from "
    "an array that it holds",
    "A kernel takes such a number by value, so nothing is moved, and a launch is saved",
    test=lambda node: (node.op in _PLAIN or type(node.op) in _PLAIN) and _is_at_hand(node),
)

#: It routes no node: `_graph/counting.py` does this step while it finds the result's shape.
LABELS = Row(
    "tiny",
    "",
    "on CUDA: the last step of `unique_values`, `unique_counts` and `unique_inverse` of integers, "
    "on a table of 2,048 counts from the card, or on at most 128 integers themselves",
    "The number of distinct values must be read anyway, and so little comes back in that read",
)

ROWS = (
    *libraries.ROWS,
    to_cpu(
        "",
        "doubles, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's have no doubles",
        test=lambda node: has_dtype(node, dt.is_double),
        least=MAX_SIZE + 1,
    ),
    to_cpu(
        " ".join(complex_math.EXPRESSIONS),
        "complex64, with 2**31 elements or more",
        "Our kernels count in 32 bits, and MLX's lack these",
        dt.complex64,
        least=MAX_SIZE + 1,
    ),
    to_cpu(
        "scatter accumulate accumulate_in_turn",
        "2**31 elements or writes, or more",
        "Our kernels count in 32 bits",
        test=lambda node: is_huge(node) or scatter.is_huge(node),
    ),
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
        high_rank=True,
    ),
)
