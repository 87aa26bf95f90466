"""The derivatives, adjoints and batch rules of the matrix factorisations. See `rules`."""

from __future__ import annotations

from .. import _dtypes as dt
from .. import linalg
from .._api.creation import arange, eye, tril, triu, zeros_like
from .._api.indexing import take_along_axis
from .._api.manipulation import concat
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._errors import LinAlgError
from .._graph import movement
from .._graph.arithmetic import conj
from .._ir.node import Node
from .._primitives import linalg as la
from .._runtime.record import record
from .adjoints import input_of
from .batch_rules import stacked
from .rules import define_rules
from .slopes import scale, total
from .step import Step, not_differentiable, products_of_others


def _adjoint(x: Array) -> Array:
    return x.mT.conj()


def _on_diagonal(x: Array) -> Array:
    return eye(x.shape[-1], dtype=dt.bool, device=x.device)


def _hermitian(change: Array) -> Array:
    """The change as seen by a factorisation that reads only the lower triangle."""
    below = tril(change, k=-1)
    return where(_on_diagonal(change), change.real, below + _adjoint(below))


def _reciprocal_gaps(values: Array) -> Array:
    """1 / (values[j] - values[i]) at [i, j], and zero on the diagonal."""
    gaps = values[..., None, :] - values[..., :, None]
    diagonal = _on_diagonal(gaps)
    return where(diagonal, 0, 1 / where(diagonal, 1, gaps))


def _require_real(name: str, x: Array) -> None:
    if x.dtype.kind == "c":
        raise not_differentiable(name, "the phases of complex factors are arbitrary")


def _solve(step: Step, name: str) -> Array:
    da, db = step.changes
    residual = total(db, None if da is None else -(da @ step.out))
    assert residual is not None
    return linalg.solve(step.inputs[0], residual)


def _substitute(a: Array, b: Array, lower: bool, unit_diagonal: bool = False) -> Array:
    return wrap(record(la.SOLVE_TRIANGULAR, (load(a), load(b)), lower, unit_diagonal))


def _solve_triangular(step: Step, lower: bool, unit_diagonal: bool) -> Array:
    da, db = step.changes
    if da is not None:
        da = tril(da, k=-int(unit_diagonal)) if lower else triu(da, k=int(unit_diagonal))
    residual = total(db, None if da is None else -(da @ step.out))
    assert residual is not None
    return _substitute(step.inputs[0], residual, lower, unit_diagonal)


def _over_upper(x: Array, upper: Array) -> Array:
    """``x @ inv(upper)``."""
    return _substitute(upper.mT, x.mT, True).mT


def _lu_factor(step: Step) -> list[Array | None]:
    packed, order = step.results
    change = take_along_axis(step.change(0), order[..., None], axis=-2)
    rank = min(packed.shape[-2:])
    square = packed[..., :rank, :rank]
    reduced = _substitute(square, change[..., :rank, :], True, True)
    # The last pivot divides nothing that is kept, and is zero for most singular matrices.
    last = _on_diagonal(square) & (arange(rank, device=packed.device) == rank - 1)
    below = tril(_over_upper(reduced[..., :rank], where(last, 1, square)), k=-1)
    upper = triu(reduced - below @ triu(packed[..., :rank, :]))
    lower = below + tril(square, k=-1) @ below
    top = concat([lower + upper[..., :rank], upper[..., rank:]], axis=-1)
    if packed.shape[-2] == rank:
        return [top, None]
    rest = _over_upper(change[..., rank:, :] - packed[..., rank:, :] @ upper, square)
    return [concat([top, rest], axis=-2), None]


def _cholesky(step: Step) -> Array:
    lower = step.out
    inner = linalg.solve(lower, _adjoint(linalg.solve(lower, _hermitian(step.change(0)))))
    return tril(lower @ where(_on_diagonal(inner), inner / 2, tril(inner)))


def _cofactors(x: Array) -> Array:
    """The slopes of the determinant, even of a singular matrix."""
    u, values, vh = linalg.svd(x)
    turn = (linalg.det(u) * linalg.det(vh))[..., None, None]
    return turn * ((u * products_of_others(values)[..., None, :]) @ vh).conj()


def _det(step: Step) -> Array:
    x = step.inputs[0]
    try:
        slopes = step.out[..., None, None] * linalg.inv(x).mT
    except LinAlgError:
        slopes = _cofactors(x)
    return scale(step.change(0), slopes).sum((-2, -1))


def _slogdet(step: Step) -> list[Array]:
    x, (sign, logarithm) = step.inputs[0], step.results
    # A singular matrix has infinite slopes, and must not spoil the others in its stack.
    singular = (sign == 0)[..., None, None]
    inverse = linalg.inv(where(singular, _on_diagonal(x).astype(x.dtype), x))
    change = scale(step.change(0), where(singular, float("nan"), inverse.mT)).sum((-2, -1))
    if x.dtype.kind == "c":
        return [change.imag * (1j * sign), change.real]
    return [zeros_like(logarithm), change]


def _eigvalsh(step: Step) -> Array:
    vectors = linalg.eigh(step.inputs[0]).eigenvectors
    return (vectors.conj() * (_hermitian(step.change(0)) @ vectors)).sum(-2).real


def _eigh(step: Step) -> list[Array]:
    _require_real("eigh", step.inputs[0])
    values, vectors = step.results
    inner = vectors.mT @ _hermitian(step.change(0)) @ vectors
    return [linalg.diagonal(inner), vectors @ (inner * _reciprocal_gaps(values))]


def _svdvals(step: Step) -> Array:
    u, _, vh = linalg.svd(step.inputs[0], full_matrices=False)
    return (u.conj() * (step.change(0) @ _adjoint(vh))).sum(-2).real


def _svd(step: Step, full: bool) -> list[Array]:
    change, (u, values, vh) = step.change(0), step.results
    _require_real("svd", change)
    rows, columns = change.shape[-2:]
    if full and rows != columns:
        raise not_differentiable("svd", "the extra vectors of full_matrices=True are arbitrary")
    v, across, down = vh.mT, values[..., None, :], values[..., :, None]
    inner = u.mT @ change @ v
    gaps = _reciprocal_gaps(values * values)
    du = u @ (gaps * (inner * across + down * inner.mT))
    dv = v @ (gaps * (down * inner + inner.mT * across))
    if rows > columns:
        du = du + (change @ v - u @ inner) / across
    elif rows < columns:
        dv = dv + (change.mT @ u - v @ inner.mT) / across
    return [du, linalg.diagonal(inner), dv.mT]


def _qr(step: Step, complete: bool) -> list[Array]:
    change, (q, r) = step.change(0), step.results
    _require_real("qr", change)
    rows, columns = change.shape[-2:]
    if complete and rows > columns:
        raise not_differentiable("qr", "the extra columns of mode='complete' are arbitrary")
    rank = min(rows, columns)  # the leading columns alone decide Q
    divided = linalg.solve(r[..., :rank].mT, change[..., :rank].mT).mT
    inner = q.mT @ divided
    below = tril(inner, k=-1)
    dq = divided + q @ (below - below.mT - inner)
    return [dq, q.mT @ change - (below - below.mT) @ r]


def _solve_adjoint(node: Node, position: int, back: Node, name: str) -> Node:
    return record(node.op, (conj(movement.transpose(input_of(node, 0))), back), name)


def _solve_triangular_adjoint(
    node: Node, position: int, back: Node, lower: bool, unit_diagonal: bool
) -> Node:
    adjoint = conj(movement.transpose(input_of(node, 0)))
    return record(node.op, (adjoint, back), not lower, unit_diagonal)


define_rules(
    la.SOLVE_TRIANGULAR,
    derivative=_solve_triangular,
    adjoint=_solve_triangular_adjoint,
    batch=stacked,
)
define_rules(la.LU_FACTOR, derivative=_lu_factor, batch=stacked)
define_rules(la.SOLVE, derivative=_solve, adjoint=_solve_adjoint, batch=stacked)
define_rules(la.CHOLESKY, derivative=_cholesky, batch=stacked)
define_rules(la.DET, derivative=_det, batch=stacked)
define_rules(la.SLOGDET, derivative=_slogdet, batch=stacked)
define_rules(la.EIGVALSH, derivative=_eigvalsh, batch=stacked)
define_rules(la.EIGH, derivative=_eigh, batch=stacked)
define_rules(la.SVDVALS, derivative=_svdvals, batch=stacked)
define_rules(la.SVD, derivative=_svd, batch=stacked)
define_rules(la.QR, derivative=_qr, batch=stacked)
define_rules(la.EIG, la.EIGVALS, batch=stacked)
