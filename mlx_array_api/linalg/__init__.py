"""The standard's linear algebra extension, the rest of NumPy's, and a few functions of SciPy's.

Functions work on stacks, over the last two axes.
"""

from .._api.dispatch import publish as _publish
from .._api.linear_algebra import matmul, matrix_transpose, tensordot, vecdot
from .._base.errors import LinAlgError
from . import _derivatives  # noqa: F401  (it defines rules)
from ._exponential import expm
from ._factorizations import (
    cholesky,
    det,
    eig,
    eigh,
    eigvals,
    eigvalsh,
    inv,
    qr,
    slogdet,
    solve,
    svd,
    svdvals,
)
from ._norms import matrix_norm, norm, vector_norm
from ._products import cross, diagonal, matrix_power, outer, trace
from ._spectral import cond, lstsq, matrix_rank, pinv
from ._tensors import multi_dot, tensorinv, tensorsolve
from ._triangular import cho_factor, cho_solve, lu, solve_triangular

__all__ = [
    "LinAlgError",
    "cho_factor",
    "cho_solve",
    "cholesky",
    "cond",
    "cross",
    "det",
    "diagonal",
    "eig",
    "eigh",
    "eigvals",
    "eigvalsh",
    "expm",
    "inv",
    "lstsq",
    "lu",
    "matmul",
    "matrix_norm",
    "matrix_power",
    "matrix_rank",
    "matrix_transpose",
    "multi_dot",
    "norm",
    "outer",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
    "tensordot",
    "tensorinv",
    "tensorsolve",
    "trace",
    "vecdot",
    "vector_norm",
]

_publish(globals())
