"""Products, factorisations and Fourier transforms on the card."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .... import _dtypes as dt
from ...._primitives.base import Primitive
from ...._primitives.linalg import QR
from ...base import to_cpu
from ...mlx import householder
from .. import plain
from . import tall_qr

KERNELS: dict[Primitive, Callable[..., Any]] = {QR: tall_qr.qr}

ROWS = (
    *[
        to_cpu(
            "matmul fftn ifftn rfftn irfftn qr", dtype.name, "MLX's kernels have no doubles", dtype
        )
        for dtype in (dt.float64, dt.complex128)
    ],
    to_cpu(
        "solve solve_triangular lu_factor cholesky det slogdet svd svdvals eigh eigvalsh eig "
        "eigvals",
        "always",
        "MLX factorises only on the CPU",
    ),
    to_cpu(
        "qr",
        "unless real and reduced, with 4,096 rows or more and at most 256 columns",
        "MLX factorises only on the CPU, and composing QR from products pays only if it is tall",
        test=lambda x: x.params[0] or x.dtype.kind == "c" or not householder.suits(x.shape),
    ),
    plain.ROWS[0],
)
