"""`scipy.sparse.linalg`: linear operators, and two iterative solvers."""

from ..._delegation import rest_from_scipy
from ._krylov import cg, gmres
from ._operators import LinearOperator, aslinearoperator

__all__ = ["LinearOperator", "aslinearoperator", "cg", "gmres"]

__getattr__ = rest_from_scipy(__name__)
