"""Matrix factorisations, over stacks of floating-point matrices.

An error inside `mx.eval` can deadlock MLX or corrupt other arrays, and LAPACK hangs or exits on
values that are not finite. So every lowering that could fail validates first.
"""

from __future__ import annotations

from math import prod
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.errors import LinAlgError
from . import tall, triangular
from .base import Kernel, Primitive, Result, Spec, Value, along, like_first

# The norm in MLX's LAPACK overflows 2**27 too soon, and a column has up to 2**31 elements.
_HEADROOM = 2.0**48
_ONE_THREAD = 64 * 64  # LAPACK works alone on a matrix with no more elements
_SHARED_STACK = 2**14


def _shared(kernel: Kernel, least_order: int = 0) -> Kernel:
    """A NumPy function of stacks that have one batch shape, with small matrices on all cores.

    Below `least_order`, threads would spend most of their time waiting for OpenBLAS's one lock.
    """

    def run(x: Value, *args: Any) -> Value:
        if x.size < _SHARED_STACK or not least_order**2 <= prod(x.shape[-2:]) <= _ONE_THREAD:
            return kernel(x, *args)
        axis = int(np.argmax(x.shape[:-2]))
        spans = parallel.spans(x.shape[axis], -(-x.shape[axis] // parallel.thread_count()))
        results: list[Any] = [None] * len(spans)

        def work(i: int) -> None:
            cut = along(axis, spans[i])
            results[i] = kernel(*[y[cut] if isinstance(y, np.ndarray) else y for y in (x, *args)])

        parallel.each(work, range(len(spans)))
        if isinstance(results[0], np.ndarray):
            return np.concatenate(results, axis)
        return [np.concatenate(pieces, axis) for pieces in zip(*results, strict=True)]

    return run


def _in_doubles(lowering: Kernel) -> Kernel:
    """As in NumPy, float32 is factorised in float64. In its own precision a rank may be wrong."""

    def run(x: Value, *args: Any) -> Value:
        if x.dtype != mx.float32:
            return lowering(x, *args)
        wide = [y.astype(mx.float64) if isinstance(y, mx.array) else y for y in (x, *args)]
        if isinstance(result := lowering(*wide), mx.array):
            return result.astype(x.dtype)
        return [part.astype(x.dtype) for part in result]

    return run


def _diagonal(x: Value) -> Value:
    return mx.diagonal(x, 0, -2, -1)


def _finite(name: str, x: Value, hermitian: bool) -> Value:
    """`x`, without its upper triangle if only that is at fault and it is not going to be read."""
    m: Any = np if isinstance(x, np.ndarray) else mx
    if m.isfinite(x).all().item():
        return x
    if hermitian:
        return _finite(name, m.tril(x), False)
    raise LinAlgError(f"{name}: Array must not contain infs or NaNs (shape {tuple(x.shape)})")


def _singular(name: str, x: Value) -> LinAlgError:
    return LinAlgError(f"{name}: Singular matrix (shape {tuple(x.shape)})")


def _not_positive(x: Value) -> LinAlgError:
    return LinAlgError(f"cholesky: Matrix is not positive definite (shape {tuple(x.shape)})")


def _lu(a: Value) -> tuple[Value, Value, Value]:
    if a.shape[-1] == 1:  # MLX's LU of a 1 x 1 matrix makes the next kernel overrun its buffer
        return mx.zeros(a.shape[:-1], mx.uint32), mx.ones_like(a), a
    return mx.linalg.lu(a)


def _mlx_solve(a: Value, b: Value, name: str) -> Value:
    rows, lower, upper = _lu(a)
    if (_diagonal(upper) == 0).any().item():
        raise _singular(name, a)
    order = mx.broadcast_to(mx.argsort(rows, -1)[..., None], b.shape)
    y = triangular.mlx_substitute(lower, mx.take_along_axis(b, order, -2), True, True)
    return triangular.mlx_substitute(upper, y, False, False)


_shared_solve = _shared(np.linalg.solve, 12)
_shared_cholesky = _shared(np.linalg.cholesky, 24)


def _host_solve(a: Value, b: Value, name: str) -> Value:
    try:
        return _shared_solve(a, b)
    except LinAlgError:
        raise _singular(name, a) from None


def _mlx_cholesky(x: Value) -> Value:
    lower = mx.linalg.cholesky(x)
    # LAPACK stops at a pivot that is NaN or not positive, and MLX returns the rest unfactorised.
    unfinished = mx.cummax(mx.isnan(_diagonal(lower)), -1)[..., None, :]
    lower = mx.tril(mx.where(unfinished, float("nan"), lower))
    if (_diagonal(lower) <= 0).any().item():
        raise _not_positive(x)
    return lower


def _host_cholesky(x: Value) -> Value:
    try:
        return _shared_cholesky(x)
    except LinAlgError:
        raise _not_positive(x) from None


def _pivots(x: Value) -> tuple[Value, Value]:
    """The diagonal of U, and the sign of the row permutation.

    MLX's own determinant uses the textbook formula up to 3 x 3, which cancels and overflows.
    """
    if x.shape[-1] == 1:  # see _lu
        return x[..., 0], mx.ones(x.shape[:-2], mx.float64)
    factors, swaps = mx.linalg.lu_factor(x)
    moved = swaps != mx.arange(x.shape[-1], dtype=swaps.dtype)
    return _diagonal(factors), (1 - 2 * (moved.sum(-1) % 2)).astype(mx.float64)


def _mlx_slogdet(x: Value) -> list[Value]:
    pivots, sign = _pivots(x)
    sign = sign * mx.where(mx.isnan(pivots), 1, mx.sign(pivots)).prod(-1) + 0
    return [sign, mx.log(mx.abs(pivots)).sum(-1)]


def _mlx_det(x: Value) -> Value:
    pivots, sign = _pivots(x)
    product = pivots.prod(-1)
    # The running product may leave the range of doubles although the whole does not.
    by_logs = mx.sign(pivots).prod(-1) * mx.exp(mx.log(mx.abs(pivots)).sum(-1))
    safe = mx.isfinite(product) & (mx.abs(mx.cumprod(pivots, -1)).min(-1) > 1e-300)
    return sign * mx.where(safe, product, by_logs) + 0


def _qr_rule(x: Spec, complete: bool) -> list[Result]:
    *batch, rows, columns = x.shape
    inner = rows if complete else min(rows, columns)
    return [((*batch, rows, inner), x.dtype), ((*batch, inner, columns), x.dtype)]


def _headroom(x: Value) -> Value:
    """For each matrix, a power of two to divide by so that no column's norm overflows."""
    near_limit = mx.abs(x).max((-2, -1), keepdims=True) > mx.finfo(x.dtype).max / _HEADROOM
    return mx.where(near_limit, _HEADROOM, 1).astype(x.dtype)


def _mlx_qr(x: Value, complete: bool) -> list[Value]:
    *batch, rows, columns = x.shape
    scale = _headroom(x)
    if complete and rows > columns:
        # MLX has only the reduced form. Columns of zeros make it square, and add no reflection.
        x = mx.concatenate([x, mx.zeros((*batch, rows, rows - columns), x.dtype)], -1)
    q, r = mx.linalg.qr(x / scale)
    return [q, r[..., :columns] * scale]


def _svd_rule(x: Spec, full: bool) -> list[Result]:
    *batch, rows, columns = x.shape
    rank = min(rows, columns)
    return [
        ((*batch, rows, rows if full else rank), x.dtype),
        ((*batch, rank), dt.real_of(x.dtype)),
        ((*batch, columns if full else rank, columns), x.dtype),
    ]


def _mlx_svd(x: Value, full: bool) -> list[Value]:
    rows, columns = x.shape[-2:]
    if full or rows == columns:
        return list(mx.linalg.svd(x))
    if rows < columns:
        u, s, vh = _mlx_svd(x.swapaxes(-1, -2), full)
        return [vh.swapaxes(-1, -2), s, u.swapaxes(-1, -2)]
    # MLX's U is always square, which for a tall matrix may not even fit in memory.
    scale = _headroom(x)
    q, r = mx.linalg.qr(x / scale)
    u, s, vh = mx.linalg.svd(r)
    return [q @ u, s * scale[..., 0], vh]


def _spectrum(x: Spec) -> Result:
    return (*x.shape[:-2], min(x.shape[-2:])), dt.real_of(x.dtype)


def _complex_spectrum(x: Spec) -> Result:
    return x.shape[:-1], dt.complex_of(x.dtype)


def _as_complex(like: Value, x: Value) -> Value:
    return x.astype(np.promote_types(like.dtype, np.complex64), copy=False)


def _iterative(
    name: str, rule: Kernel, mlx: Kernel, host: Kernel, *, hermitian: bool = False
) -> Primitive:
    def guarded(kernel: Kernel) -> Kernel:
        def run(x: Value, *params: Any) -> Value:
            return kernel(_finite(name, x, hermitian), *params)

        return run

    return Primitive(name, rule, guarded(mlx), guarded(_shared(host)), scratch=6, validates=True)


# `a` and `b` have the same batch shape; the parameter is the caller's name, for errors.
SOLVE = Primitive(
    "solve",
    lambda a, b, name: like_first(b),
    _in_doubles(_mlx_solve),
    _host_solve,
    scratch=9,
    validates=True,
)
# Only one triangle of `a` is read. A zero on its diagonal gives infinities or NaN, not an error.
SOLVE_TRIANGULAR = Primitive(
    "solve_triangular",
    lambda a, b, lower, unit_diagonal: like_first(b),
    triangular.mlx_substitute,
    _shared(triangular.host_substitute),
    scratch=4,
)
# For any m x n matrix, singular or not: L below the diagonal and U from it on, packed as LAPACK
# does, and the m rows `p` for which ``x[p] == L @ U``.
LU_FACTOR = Primitive(
    "lu_factor",
    lambda x: [like_first(x), (x.shape[:-1], dt.int64)],
    triangular.mlx_lu,
    _shared(triangular.host_lu),
    scratch=6,
)
CHOLESKY = Primitive(
    "cholesky", like_first, _in_doubles(_mlx_cholesky), _host_cholesky, scratch=2, validates=True
)
DET = Primitive(
    "det",
    lambda x: (x.shape[:-2], x.dtype),
    _in_doubles(_mlx_det),
    _shared(np.linalg.det, 12),
    scratch=5,
)
SLOGDET = Primitive(
    "slogdet",
    lambda x: [(x.shape[:-2], x.dtype), (x.shape[:-2], dt.real_of(x.dtype))],
    _in_doubles(_mlx_slogdet),
    _shared(np.linalg.slogdet, 12),
    scratch=5,
)
QR = Primitive("qr", _qr_rule, _in_doubles(_mlx_qr), _shared(tall.host_qr), scratch=4)
SVD = _iterative("svd", _svd_rule, _in_doubles(_mlx_svd), tall.host_svd)
SVDVALS = _iterative(
    "svdvals",
    _spectrum,
    _in_doubles(lambda x: mx.linalg.svd(x, compute_uv=False)),
    tall.host_svdvals,
)
EIGH = _iterative(
    "eigh",
    lambda x: [_spectrum(x), like_first(x)],
    _in_doubles(mx.linalg.eigh),
    np.linalg.eigh,
    hermitian=True,
)
EIGVALSH = _iterative(
    "eigvalsh", _spectrum, _in_doubles(mx.linalg.eigvalsh), np.linalg.eigvalsh, hermitian=True
)
EIG = _iterative(
    "eig",
    lambda x: [_complex_spectrum(x), (x.shape, dt.complex_of(x.dtype))],
    mx.linalg.eig,
    lambda x: [_as_complex(x, part) for part in np.linalg.eig(x)],
)
EIGVALS = _iterative(
    "eigvals", _complex_spectrum, mx.linalg.eigvals, lambda x: _as_complex(x, np.linalg.eigvals(x))
)
