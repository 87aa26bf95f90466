"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_module

NAMES = """
    LinAlgError cho_factor cho_solve cholesky cond cross det diagonal eig eigh eigvals eigvalsh expm
    inv lstsq lu matmul matrix_norm matrix_power matrix_rank matrix_transpose multi_dot norm outer
    pinv qr slogdet solve solve_triangular svd svdvals tensordot tensorinv tensorsolve trace vecdot
    vector_norm
"""


def test_the_module_has_its_listed_names():
    check_module(xp.linalg, NAMES)
