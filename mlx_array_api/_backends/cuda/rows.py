"""What still leaves the card."""

from __future__ import annotations

from ... import _dtypes as dt
from ..._ir.node import Node
from ..base import to_cpu
from . import libraries
from .card import MAX_SIZE

_NO_DOUBLES = (
    "cumulative_sum cumulative_prod sort argsort searchsorted scatter accumulate "
    "accumulate_in_turn lift"
)
#: The primitives that MLX's own kernels may compute.
_LOWERED = f"{_NO_DOUBLES} nonzero random_bits matmul fftn ifftn rfftn irfftn qr"


def is_huge(node: Node) -> bool:
    return node.size > MAX_SIZE or any([x.size > MAX_SIZE for x in node.inputs or ()])


ROWS = (
    *libraries.ROWS,
    *[
        to_cpu(_NO_DOUBLES, dtype.name, "MLX's kernels have no doubles", dtype)
        for dtype in (dt.float64, dt.complex128)
    ],
    *[
        to_cpu(
            "",
            f"{dtype}, with 2**31 elements or more",
            "Our kernels count in 32 bits, and MLX's have no doubles",
            dtype,
            is_huge,
        )
        for dtype in (dt.float64, dt.complex128)
    ],
    to_cpu(
        "accumulate accumulate_in_turn",
        "8-byte dtypes",
        "MLX's GPUs have no atomic update of 8 bytes",
        test=lambda node: node.dtype.itemsize == 8,
    ),
    *[
        to_cpu(
            "acos acosh asin asinh atan atanh cos cosh exp expm1 log log1p log2 log10 pow sign sin "
            "sinh sqrt tan tanh",
            dtype.name,
            "Our kernels lack these",
            dtype,
        )
        for dtype in (dt.complex64, dt.complex128)
    ],
    to_cpu(
        _LOWERED,
        "more than 8 dimensions",
        "MLX's CUDA kernels hold a fixed number of strides",
        high_rank=True,
    ),
)
