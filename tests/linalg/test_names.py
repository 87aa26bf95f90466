"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_module

NAMES = """
    LinAlgError cholesky cross det diagonal eig eigh eigvals eigvalsh inv matmul matrix_norm
    matrix_power matrix_rank matrix_transpose outer pinv qr slogdet solve svd svdvals tensordot
    trace vecdot vector_norm
"""


def test_the_module_has_its_listed_names():
    check_module(xp.linalg, NAMES)
