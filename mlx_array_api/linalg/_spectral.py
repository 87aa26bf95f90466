"""What is computed from singular values: rank, pseudoinverse, least squares and condition."""

from __future__ import annotations

from math import inf, nan
from typing import Any, Literal

from .._api.creation import zeros
from .._api.data_types import finfo
from .._api.elementwise import isfinite, isnan
from .._api.searching import count_nonzero, where
from .._array.array import Array, as_array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._base.errors import LinAlgError, reported_as
from .._base.quiet import quiet
from .._base.shapes import as_float, broadcast
from .._graph.arithmetic import squared_magnitude
from .._transforms.composed import with_derivative
from .._transforms.matrices import (
    adjoint,
    differentiations,
    from_lower,
    greatest,
    power_of_two,
    unchecked_inverse,
    unit_of,
)
from ._arguments import matrices
from ._factorizations import svd
from ._norms import matrix_norm


def _rounding(x: Array) -> float:
    """The singular values, relative to the greatest, that rounding alone can make."""
    return max(x.shape[-2:]) * float(finfo(x.dtype).eps)


def _for_each(name: str, x: Array, tolerance: Any) -> float | Array:
    """A tolerance for each matrix, that broadcasts against its singular values."""
    if isinstance(tolerance, int | float):
        return tolerance
    tolerance = as_array(name, tolerance)
    broadcast(name, x.shape[:-2], tolerance.shape)
    return tolerance[..., None]


def _significant(name: str, x: Array, values: Array, rtol: float | Array | None) -> Array:
    return values > values[..., :1] * _for_each(name, x, _rounding(x) if rtol is None else rtol)


def matrix_rank(
    x: Array,
    /,
    tol: float | Array | None = None,
    hermitian: bool = False,
    *,
    rtol: float | Array | None = None,
) -> Array:
    """How many singular values of each matrix exceed `tol`, or else `rtol` times the greatest.

    The default `rtol` is the longer side times the dtype's epsilon. `hermitian` is as in `svd`.
    """
    if tol is not None and rtol is not None:
        raise ValueError(f"matrix_rank: `tol` and `rtol` can't be both set. Got {tol} and {rtol}")
    x = as_array("matrix_rank", x)
    x = wrap(matrices("matrix_rank", x.reshape(1, x.size) if x.ndim < 2 else x))
    with reported_as("matrix_rank"):
        values = svd(x, compute_uv=False, hermitian=hermitian)
    if tol is not None:
        return count_nonzero(values > _for_each("matrix_rank", x, tol), axis=-1)
    return count_nonzero(_significant("matrix_rank", x, values, rtol), axis=-1)


def _change_in_inverse(a: Array, inverse: Array, change: Array, inverted: Array) -> Array:
    """Golub and Pereyra's formula, which holds at a constant rank and has no gaps to divide by."""
    if a.shape[-2] < a.shape[-1]:  # so that each square product is the smaller one
        return adjoint(_change_in_inverse(adjoint(a), adjoint(inverse), adjoint(change), inverted))
    unit = unit_of(a)
    a, inverse, change = a / unit, inverse * unit, change / unit
    to_columns = (inverse @ adjoint(inverse)) @ adjoint(change)
    inner = inverse @ change
    to_rows = adjoint(inner) @ inverse
    # At full rank these terms vanish, but their rounding errors would swamp the smaller ones.
    rank = count_nonzero(inverted, axis=-1)[..., None, None]
    beyond_columns = where(rank == a.shape[-2], 0, to_columns - (to_columns @ a) @ inverse)
    beyond_rows = where(rank == a.shape[-1], 0, to_rows - inverse @ a @ to_rows)
    return (beyond_columns + beyond_rows - inner @ inverse) / unit


def _factored_inverse(a: Array, u: Array, inverted: Array, vh: Array) -> Array:
    return (adjoint(vh) * inverted[..., None, :]) @ adjoint(u)


def _factored_solution(a: Array, b: Array, u: Array, inverted: Array, vh: Array) -> Array:
    return adjoint(vh) @ (inverted[..., None] * (adjoint(u) @ b))


def _inverse_rule(out: Array, inputs: list[Array], changes: list[Array | None]) -> Array | None:
    return None if changes[0] is None else _change_in_inverse(inputs[0], out, changes[0], inputs[2])


def _solution_rule(out: Array, inputs: list[Array], changes: list[Array | None]) -> Array | None:
    (a, b, *factors), (da, db) = inputs, changes[:2]
    inverse = _smooth_inverse(a, *factors)
    change = None if db is None else inverse @ db
    if da is None:
        return change
    term = _change_in_inverse(a, inverse, da, factors[1]) @ b
    return term if change is None else change + term


# These follow the matrix and not its factors, and so are right at repeated singular values. They
# take the values that were dropped for zeros, and serve only if those are rounding errors.
_smooth_inverse = with_derivative(_inverse_rule)(_factored_inverse)
_smooth_solution = with_derivative(_solution_rule)(_factored_solution)


@quiet
def _inverted(values: Array, kept: Array) -> Array:
    if differentiations(values):  # the derivative of a reciprocal is the first to leave the range
        unit = power_of_two(values)
        return where(kept, 1 / (values / unit) / unit, 0)
    return where(kept, 1 / values, 0)


def _drops_only_noise(x: Array, rtol: float | Array | None) -> bool:
    usual = max(_rounding(x), 1e-15)  # NumPy's default is a common argument
    return bool(x.size) and (
        rtol is None or (issubclass(type(rtol), int | float) and bool(rtol <= usual))
    )


def pinv(
    x: Array,
    /,
    rcond: float | Array | None = None,
    hermitian: bool = False,
    *,
    rtol: float | Array | None = None,
) -> Array:
    """The Moore-Penrose inverse of each matrix.

    `rtol` and `hermitian` are as in `matrix_rank`, and `rcond` is NumPy's name for `rtol`.
    """
    if rcond is not None and rtol is not None:
        raise ValueError(f"pinv: `rtol` and `rcond` can't be both set. Got {rtol} and {rcond}")
    rtol = rtol if rcond is None else rcond
    x = wrap(matrices("pinv", x, square=hermitian))
    x = from_lower(x) if hermitian else x
    with reported_as("pinv"):
        u, values, vh = svd(x, full_matrices=False)
    inverted = _inverted(values, _significant("pinv", x, values, rtol))
    return (_smooth_inverse if _drops_only_noise(x, rtol) else _factored_inverse)(
        x, u, inverted, vh
    )


def lstsq(a: Array, b: Array, rcond: float | None = None) -> tuple[Array, Array, Array, Array]:
    """The least-squares solution of ``a @ x == b`` that has the least norm, as in NumPy.

    Returns `x`, the sums of squared residuals, the rank of `a` and its singular values. There
    are no sums unless `a` is tall and of full rank. Singular values up to `rcond` times the
    greatest count as zero. The work is in double precision, and so is the epsilon in `rcond`'s
    default, that of `matrix_rank`.
    """
    a, given = as_array("lstsq", a), as_array("lstsq", b)
    b = given[:, None] if given.ndim == 1 else given
    if a.ndim != 2 or b.ndim != 2 or a.shape[0] != b.shape[0]:
        raise LinAlgError(f"lstsq: Incompatible dimensions in shapes {a.shape} and {given.shape}")
    dtype = dt.widened(dt.promote(dt.floating(a.dtype), dt.floating(b.dtype)))
    a, b = (x.astype(dt.promote(dtype, dt.float64), copy=False) for x in (a, b))
    rcond = _rounding(a) if rcond is None else as_float("lstsq", "rcond", rcond)
    if not 0 < rcond < 1:  # as LAPACK has it
        rcond = float(finfo(dt.float64).eps) / 2
    with reported_as("lstsq"):
        u, values, vh = svd(a, full_matrices=False)
    kept = _significant("lstsq", a, values, rcond)
    solution = _smooth_solution if _drops_only_noise(a, rcond) else _factored_solution
    x, rank = solution(a, b, u, _inverted(values, kept), vh), count_nonzero(kept)
    real = dt.real_of(dtype)
    if a.shape[0] > a.shape[1] and not greatest(a.shape[1] - rank):
        residuals = wrap(squared_magnitude(load(b - a @ x))).sum(0).astype(real)
    else:
        residuals = zeros(0, dtype=real, device=x.device)
    x = x[:, 0] if given.ndim == 1 else x
    return x.astype(dtype), residuals, rank.astype(dt.int32), values.astype(real)


@quiet
def cond(x: Array, p: float | Literal["fro", "nuc"] | None = None) -> Array:
    """The condition number of each matrix in `matrix_norm` of order `p`, by default 2.

    It is infinite for a singular matrix. Only orders 2 and -2 take one that is not square.
    """
    by_values = p is None or p in (2, -2)
    x = wrap(matrices("cond", x, square=not by_values))
    if 0 in x.shape[-2:]:
        raise LinAlgError(f"cond: is not defined on empty arrays, got shape {x.shape}")
    finite, has_nan = isfinite(x).all((-2, -1)), isnan(x).any((-2, -1))
    x = where(finite[..., None, None], x, 0)  # which `svd` takes, and whose ratio is NaN
    with reported_as("cond"):
        if by_values:
            values = svd(x, compute_uv=False)
            first, last = values[..., 0], values[..., -1]
            ratio = last / first if p == -2 else first / last
        else:
            x = x / unit_of(x)  # the result is the same, and its norm cannot overflow
            inverse = unchecked_inverse(x)
            singular = ~isfinite(inverse).all((-2, -1))
            inverse = where(singular[..., None, None], 0, inverse)
            unit = unit_of(inverse)
            norms = matrix_norm(x, ord=p) * matrix_norm(inverse / unit, ord=p)
            ratio = where(singular, nan, norms * unit[..., 0, 0])
    return wrap(load(where(isnan(ratio) & ~has_nan, inf, ratio)))  # a number, if it is one
