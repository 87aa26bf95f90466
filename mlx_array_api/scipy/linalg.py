"""`scipy.linalg`: the functions of `xp.linalg`, with SciPy's parameters and defaults."""

from __future__ import annotations

from typing import Any

import mlx_array_api as xp

from .._array.array import Array
from .._numpy.routines._common import known
from ._arguments import operand, operands
from ._delegation import Unsupported, computed, rest_from_scipy

__all__ = [
    "cho_factor",
    "cho_solve",
    "cholesky",
    "det",
    "eigh",
    "eigvalsh",
    "expm",
    "inv",
    "lu",
    "norm",
    "pinv",
    "qr",
    "solve",
    "solve_triangular",
    "svd",
    "svdvals",
]


def _finite(name: str, check_finite: bool, *arrays: Array) -> None:
    if check_finite and any([known(~xp.all(xp.isfinite(x))) for x in arrays]):
        raise ValueError(f"{name}: array must not contain infs or NaNs")


def _checked(name: str, check_finite: bool, *given: Any) -> list[Array]:
    """A matrix or a stack of them, and perhaps a right-hand side."""
    arrays = operands(*given)
    if arrays[0].ndim < 2 or not all([x.size and x.ndim for x in arrays]):
        raise Unsupported("no matrix, or an empty one")
    _finite(name, check_finite, *arrays)
    return arrays


def _only(**options: Any) -> None:
    """Leave the call to SciPy if any of these is set."""
    if given := [
        name for name, value in options.items() if value is not None and value is not False
    ]:
        raise Unsupported(", ".join(given))


@computed("linalg")
def cholesky(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> Array:
    """The upper Cholesky factor, or the `lower`."""
    return xp.linalg.cholesky(*_checked("cholesky", check_finite, a), upper=not lower)


@computed("linalg")
def cho_factor(
    a: Any, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The pair that `cho_solve` takes."""
    return xp.linalg.cho_factor(
        _checked("cho_factor", check_finite, a)[0], lower, check_finite=False
    )


@computed("linalg")
def cho_solve(
    c_and_lower: Any, b: Any, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Solve a system from the result of `cho_factor`."""
    factor, lower = c_and_lower
    if getattr(lower, "ndim", 0):
        raise Unsupported("a flag for each matrix")
    factor, b = _checked("cho_solve", check_finite, factor, b)
    return xp.linalg.cho_solve((factor, lower), b, check_finite=False)


@computed("linalg")
def det(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The determinant, in double precision."""
    result = xp.linalg.det(*_checked("det", check_finite, a))
    return result.astype(xp.result_type(result, xp.float64), copy=False)


@computed("linalg")
def inv(
    a: Any,
    overwrite_a: bool = False,
    check_finite: bool = True,
    *,
    assume_a: str | None = None,
    lower: bool = False,
) -> Array:
    """The inverse of a general matrix."""
    _only(assume_a=assume_a not in (None, "general", "gen"))
    return xp.linalg.inv(*_checked("inv", check_finite, a))


@computed("linalg")
def solve(
    a: Any,
    b: Any,
    lower: bool = False,
    overwrite_a: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
    assume_a: str | None = None,
    transposed: bool = False,
) -> Array:
    """Solve ``a @ x == b``, for a general or a positive definite matrix."""
    is_positive = assume_a in ("pos", "positive definite")
    _only(
        assume_a=not is_positive and assume_a not in (None, "general", "gen"), transposed=transposed
    )
    a, b = _checked("solve", check_finite, a, b)
    if b.ndim == 1 and a.shape[-1] == 1:
        raise Unsupported("a matrix of one element")
    return (
        xp.linalg.cho_solve(
            xp.linalg.cho_factor(a, lower, check_finite=False), b, check_finite=False
        )
        if is_positive
        else xp.linalg.solve(a, b)
    )


@computed("linalg")
def solve_triangular(
    a: Any,
    b: Any,
    trans: Any = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Solve a system, reading only the upper triangle of `a`, or the `lower`."""
    a, b = _checked("solve_triangular", False, a, b)
    return xp.linalg.solve_triangular(a, b, trans, lower, unit_diagonal, check_finite=check_finite)


@computed("linalg")
def lu(
    a: Any,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    """The matrix as ``P @ L @ U``."""
    (a,) = _checked("lu", False, a)
    return xp.linalg.lu(a, permute_l, check_finite=check_finite, p_indices=p_indices)


@computed("linalg")
def qr(
    a: Any,
    overwrite_a: bool = False,
    lwork: Any = None,
    mode: str = "full",
    pivoting: bool = False,
    check_finite: bool = True,
) -> tuple[Array, ...]:
    """The matrix as ``Q @ R``, in the modes "full" and "economic"."""
    _only(lwork=lwork, pivoting=pivoting, mode=mode not in ("full", "economic"))
    (a,) = _checked("qr", check_finite, a)
    return tuple(xp.linalg.qr(a, "complete") if mode == "full" else xp.linalg.qr(a))


@computed("linalg")
def svd(
    a: Any,
    full_matrices: bool = True,
    compute_uv: bool = True,
    overwrite_a: bool = False,
    check_finite: bool = True,
    lapack_driver: str = "gesdd",
) -> Any:
    """The singular value decomposition: `U`, the values and `Vh`."""
    _only(lapack_driver=lapack_driver != "gesdd")
    (a,) = _checked("svd", check_finite, a)
    return tuple(xp.linalg.svd(a, full_matrices)) if compute_uv else xp.linalg.svdvals(a)


@computed("linalg")
def svdvals(a: Any, overwrite_a: bool = False, check_finite: bool = True) -> Array:
    """The singular values, from the greatest."""
    return xp.linalg.svdvals(*_checked("svdvals", check_finite, a))


def _hermitian(name: str, a: Any, lower: bool, has_vectors: bool, options: dict[str, Any]) -> Any:
    options.pop("overwrite_a", None)
    check_finite = options.pop("check_finite", True)
    _only(**options)
    (a,), triangle = _checked(name, check_finite, a), "L" if lower else "U"
    return tuple(xp.linalg.eigh(a, triangle)) if has_vectors else xp.linalg.eigvalsh(a, triangle)  # type: ignore[arg-type]


@computed("linalg")
def eigh(
    a: Any, b: Any = None, *, lower: bool = True, eigvals_only: bool = False, **options: Any
) -> Any:
    """The eigenvalues of a Hermitian matrix in ascending order, and its eigenvectors."""
    return _hermitian("eigh", a, lower, not eigvals_only, {"b": b, **options})


@computed("linalg")
def eigvalsh(a: Any, b: Any = None, *, lower: bool = True, **options: Any) -> Array:
    """The eigenvalues of a Hermitian matrix, in ascending order."""
    return _hermitian("eigvalsh", a, lower, False, {"b": b, **options})


@computed("linalg")
def pinv(
    a: Any,
    *,
    atol: Any = None,
    rtol: Any = None,
    return_rank: bool = False,
    check_finite: bool = True,
) -> Array:
    """The pseudoinverse, without the singular values under `rtol` times the greatest."""
    _only(atol=atol, return_rank=return_rank, rtol=rtol is not None and bool(rtol < 0))
    (a,) = _checked("pinv", check_finite, a)
    eps = xp.finfo(a.dtype if a.dtype.kind in "fc" else xp.float64).eps
    return xp.linalg.pinv(a, rtol=max(a.shape[-2:]) * float(eps) if rtol is None else rtol)


@computed("linalg")
def norm(
    a: Any, ord: Any = None, axis: Any = None, keepdims: bool = False, check_finite: bool = True
) -> Array:
    """A norm of vectors or of matrices."""
    a = operand(a)
    _finite("norm", check_finite, a)
    if (
        ord in (None, 2)
        and axis is None
        and not keepdims
        and a.ndim == 1
        and a.size
        and a.dtype.kind in "fc"
    ):
        scale = xp.stop_gradient(xp.max(xp.abs(a)))  # so that the squares do not overflow
        scale = xp.where((scale > 0) & xp.isfinite(scale), scale, 1)
        return scale * xp.linalg.norm(a / scale)
    return xp.linalg.norm(a, ord, axis, keepdims)


@computed("linalg")
def expm(A: Any) -> Array:
    """The matrix exponential."""
    return xp.linalg.expm(*_checked("expm", False, A))


__getattr__ = rest_from_scipy(__name__)
