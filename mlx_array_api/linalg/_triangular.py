"""Triangular factors and systems, with the arguments of `scipy.linalg`.

The ``overwrite`` flags change nothing. ``check_finite`` computes the input at the call.
"""

from __future__ import annotations

from functools import reduce
from operator import or_
from typing import Literal

from .._api.creation import arange, eye, tril, triu
from .._api.elementwise import isfinite
from .._api.indexing import take_along_axis
from .._api.manipulation import broadcast_to
from .._api.searching import where
from .._api.sorting import argsort
from .._array.array import Array, wrap
from .._base import dtypes as dt
from .._base.errors import LinAlgError, reported_as
from .._transforms.matrices import adjoint, greatest, lu_factor, substitute
from ._arguments import matrices, system
from ._factorizations import cholesky
from ._products import diagonal


def _require_finite(name: str, *arrays: Array) -> None:
    if greatest(reduce(or_, [~isfinite(x).all() for x in arrays])):
        raise ValueError(f"{name}: array must not contain infs or NaNs")


def solve_triangular(
    a: Array,
    b: Array,
    trans: Literal[0, 1, 2, "N", "T", "C"] = 0,
    lower: bool = False,
    unit_diagonal: bool = False,
    overwrite_b: bool = False,
    check_finite: bool = True,
) -> Array:
    """Like `solve`, reading only the upper triangle of `a`, or the `lower`.

    `trans` of 1 or "T" transposes `a`, and 2 or "C" conjugates it too. A zero on the diagonal is
    a LinAlgError. With ``check_finite=False`` nothing is computed at the call, and it gives
    infinities or NaN.
    """
    if trans not in (0, 1, 2, "N", "T", "C"):
        raise ValueError(f"solve_triangular: trans must be 0, 1, 2, 'N', 'T' or 'C', not {trans!r}")
    *nodes, is_vector = system("solve_triangular", a, b)
    a, b = map(wrap, nodes)
    if check_finite:
        _require_finite("solve_triangular", a, b)
    if check_finite and not unit_diagonal and b.size:
        zero = diagonal(a) == 0
        if place := greatest(where(zero.any(-1), zero.argmax(-1) + 1, 0)):
            raise LinAlgError(
                f"solve_triangular: Singular matrix, with a zero at diagonal {place - 1} "
                f"(shape {a.shape})"
            )
    if trans not in (0, "N"):
        a, lower = a.mT if trans in (1, "T") else adjoint(a), not lower
    x = substitute(a, b, bool(lower), bool(unit_diagonal))
    return x[..., 0] if is_vector else x


def cho_factor(
    a: Array, lower: bool = False, overwrite_a: bool = False, check_finite: bool = True
) -> tuple[Array, bool]:
    """The upper `cholesky` factor, or the `lower`, and that flag: the pair for `cho_solve`."""
    if check_finite:
        _require_finite("cho_factor", wrap(matrices("cho_factor", a)))
    with reported_as("cho_factor"):
        return cholesky(a, upper=not lower), lower


def cho_solve(
    c_and_lower: tuple[Array, bool], b: Array, overwrite_b: bool = False, check_finite: bool = True
) -> Array:
    """Like `solve`, from a matrix's Cholesky factor and whether that is the lower one."""
    if not isinstance(c_and_lower, tuple | list) or len(c_and_lower) != 2:
        raise TypeError(
            f"cho_solve: needs a pair (factor, lower), not {type(c_and_lower).__name__}"
        )
    *nodes, is_vector = system("cho_solve", c_and_lower[0], b)
    factor, b = map(wrap, nodes)
    if check_finite:
        _require_finite("cho_solve", factor, b)
    lower = factor if c_and_lower[1] else adjoint(factor)
    x = substitute(adjoint(lower), substitute(lower, b, True), False)
    return x[..., 0] if is_vector else x


def lu(
    a: Array,
    permute_l: bool = False,
    overwrite_a: bool = False,
    check_finite: bool = True,
    p_indices: bool = False,
) -> tuple[Array, ...]:
    """Each matrix, of any shape or rank, as ``P @ L @ U``, by partial pivoting.

    `P` is a permutation, `L` is lower triangular with a unit diagonal, and `U` is upper
    triangular. `permute_l` returns ``P @ L`` and `U`. `p_indices` gives `P` as the rows for which
    ``a == L[P] @ U``.
    """
    a = wrap(matrices("lu", a))
    if check_finite:
        _require_finite("lu", a)
    rows, rank = a.shape[-2], min(a.shape[-2:])
    index = arange(rows, device=a.device)
    packed, order = lu_factor(a) if a.size else (a, broadcast_to(index, a.shape[:-1]).copy())
    lower = tril(packed[..., :rank], k=-1) + eye(rows, rank, dtype=a.dtype, device=a.device)
    upper = triu(packed[..., :rank, :])
    if permute_l:
        return take_along_axis(lower, argsort(order, axis=-1)[..., None], axis=-2), upper
    if p_indices:
        return argsort(order, axis=-1).astype(dt.int32), lower, upper
    return (index[:, None] == order[..., None, :]).astype(dt.real_of(a.dtype)), lower, upper
