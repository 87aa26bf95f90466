"""CUDA through MLX's own kernels alone, for when ours cannot be compiled."""

from __future__ import annotations

from math import prod

from ..._base import dtypes as dt
from ..._base.layouts import Layout
from ..._ir.node import Node
from ..._primitives.base import Value
from ..._primitives.movement import VIEW
from ..base import Row, has_high_rank
from ..mlx import rows
from ..mlx.gpu import Gpu
from ..mlx.gpu_lowerings import LOWERINGS, copy_in_halves

#: MLX's kernel for a transposing copy fails to launch if the rows of its result are longer.
TRANSPOSE_LIMIT = 65535 * 32


def view(x: Value, layout: Layout) -> Value:
    """Do now, and by another kernel, a transposing copy that any later operation might fail at."""
    result = VIEW.mlx(x, layout)
    shape, strides, _ = layout
    long_axes = [axis for axis, length in enumerate(shape) if length > 1 and strides[axis]]
    if long_axes:
        innermost = min(long_axes, key=lambda axis: abs(strides[axis]))
        if innermost != long_axes[-1] and prod(shape[innermost + 1 :]) > TRANSPOSE_LIMIT:
            return copy_in_halves(result, long_axes[-1])
    return result


def _is_beyond_fft(node: Node) -> bool:
    lengths, axes, _ = node.params
    leading = [n for n, axis in zip(lengths, axes, strict=True) if axis < len(node.shape) - 1]
    return prod(leading) > TRANSPOSE_LIMIT


ROWS = (
    Row(
        "gpu",
        "fftn ifftn rfftn irfftn",
        "more than 2**21 points along a leading axis",
        "MLX's CUDA transform fails",
        test=_is_beyond_fft,
        place="cpu",
    ),
    Row(
        "gpu",
        "",
        "more than 8 dimensions",
        "MLX's CUDA kernels hold a fixed number of strides",
        place="cpu",
        test=has_high_rank,
    ),
)


class PlainCuda(Gpu):
    name = "CUDA"
    rows = (*rows.NECESSARY, *rows.GPU_GAPS, *ROWS)
    lowerings = {**LOWERINGS, VIEW: view}  # noqa: RUF012

    def copy_in(self, value: Value, dtype: dt.DType) -> Value:
        return super().copy_in(value if value.flags.c_contiguous else value.copy(), dtype)

    def fuses(self, node: Node) -> bool:
        return False  # `mx.compile` needs the same compiler
