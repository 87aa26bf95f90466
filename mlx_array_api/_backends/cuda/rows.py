"""What still leaves the card."""

from __future__ import annotations

from ... import _dtypes as dt
from ..._ir.node import Node
from ..._primitives.elementwise import Elementwise
from ..._primitives.indexing import CHECK_RANGE, GATHER, NONZERO, SCATTER
from ..._primitives.movement import CONCAT, FULL, TRANSFER, UPDATE, VIEW
from ..._primitives.reduction import Reduction
from ..base import FEW_SIZE, Row, has_dtype, to_cpu
from . import complex_math, libraries, scatter
from .card import MAX_SIZE
from .strided import Strided

_PLAIN = frozenset({VIEW, UPDATE, TRANSFER, CONCAT, NONZERO, GATHER, SCATTER, CHECK_RANGE})
_DEEPEST = 16


def is_huge(node: Node) -> bool:
    return node.size > MAX_SIZE or any([x.size > MAX_SIZE for x in node.inputs or ()])


def _is_at_hand(x: Node) -> bool:
    if x.inputs is not None:
        return x.route.reason == "tiny" and x.depth < _DEEPEST
    if x.host is None and type(x.mlx) is Strided:
        x.host = x.mlx.known()
    return x.host is not None and not x.depth


def _is_spared_a_launch(node: Node) -> bool:
    op, inputs = node.op, node.inputs or ()
    if isinstance(op, Elementwise):
        if not op.exact:  # the host may round otherwise
            return False
    elif op is FULL:  # a kernel fills an array for nothing, but would have to fetch the host's
        if node.size > 1:
            return False
    elif op not in _PLAIN and type(op) is not Reduction:
        return False
    for x in inputs:
        if not _is_at_hand(x) or x.dtype.kind == "c":
            return False
    return node.dtype.kind != "c"


#: It is asked only about nodes whose operands and result are that small.
AT_HAND = Row(
    "tiny",
    "",
    f"on CUDA: exact operations and reductions on at most {FEW_SIZE} real numbers that the host "
    "holds",
    "They are not on the card, or have come back with a read. A launch and a wait are saved",
    test=_is_spared_a_launch,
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
        "lift", "float64", "A lifted function calls MLX, whose GPUs have no doubles", dt.float64
    ),
    to_cpu(
        "lift",
        "more than 8 dimensions",
        "MLX's CUDA kernels hold a fixed number of strides",
        high_rank=True,
    ),
)
