"""Products, factorisations and Fourier transforms on the GPU."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...._primitives import fft
from ...._primitives import linalg as la
from ...._primitives.base import Primitive
from ...._primitives.matmul import MATMUL
from ...base import to_cpu
from ..context import MAX_SIZE
from . import elimination, fourier, products, qr, spectra

_FACTORISERS: dict[Primitive, Callable[..., Any]] = {
    la.SOLVE: elimination.solve,
    la.SOLVE_TRIANGULAR: elimination.solve_triangular,
    la.LU_FACTOR: elimination.lu_factor,
    la.CHOLESKY: elimination.cholesky,
    **dict.fromkeys([la.DET, la.SLOGDET], elimination.determinant),
    la.QR: qr.qr,
    **dict.fromkeys([la.SVD, la.SVDVALS], spectra.svd),
    **dict.fromkeys([la.EIGH, la.EIGVALSH], spectra.eigh),
    **dict.fromkeys([la.EIG, la.EIGVALS], spectra.eig),
}
KERNELS: dict[Primitive, Callable[..., Any]] = {
    MATMUL: products.matmul,
    fft.FFT: fourier.transform,
    fft.IFFT: fourier.transform,
    fft.RFFT: fourier.transform,
    fft.IRFFT: fourier.transform,
    **_FACTORISERS,
}

FACTORISATIONS = " ".join([op.name for op in _FACTORISERS])
_LEAST_EIG = 128


ROWS = (
    to_cpu(
        "eig eigvals",
        f"fewer than {_LEAST_EIG} rows",
        "cuSOLVER takes such matrices one by one, and does much of that work on the CPU itself",
        test=lambda node: node.shape[-1] < _LEAST_EIG,
    ),
    to_cpu(
        FACTORISATIONS,
        "a matrix without elements",
        "There is nothing to move or to compute",
        test=lambda node: not (node.inputs or (node,))[0].size,
    ),
    to_cpu(
        FACTORISATIONS,
        "2**31 elements or more",
        "Our kernels and cuSOLVER count in 32 bits",
        test=lambda node: max([x.size for x in (node, *(node.inputs or ()))]) > MAX_SIZE,
    ),
)
