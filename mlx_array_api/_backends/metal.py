"""Apple's GPUs. This is written from MLX's source, and has never run on one."""

from __future__ import annotations

from .. import _dtypes as dt
from .base import Row
from .mlx import rows
from .mlx.gpu import Gpu

_FFT_LIMIT = 2**23

ROWS = (
    Row(
        "gpu",
        "fftn ifftn rfftn irfftn",
        "more than 2**23 points",
        "MLX's Metal transform fails",
        test=lambda node: max(node.params[0]) > _FFT_LIMIT,
        place="cpu",
    ),
    Row(
        "gpu",
        "exp",
        "complex64",
        "MLX's Metal kernel uses the textbook formula, which overflows",
        dt.complex64,
        place="cpu",
    ),
)


class Metal(Gpu):
    name = "Metal"
    rows = (*rows.NECESSARY, *rows.GPU_GAPS, *ROWS)
