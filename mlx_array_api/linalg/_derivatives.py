"""The derivatives, adjoints and batch rules of the matrix factorisations. See `_transforms`."""

from __future__ import annotations

from math import nan

from .._api.creation import arange, tril, triu, zeros_like
from .._api.data_types import finfo
from .._api.indexing import take_along_axis
from .._api.searching import where
from .._array.array import Array
from .._base.errors import LinAlgError
from .._graph import movement
from .._graph.arithmetic import conj
from .._ir.node import Node
from .._primitives import linalg as la
from .._runtime.record import record
from .._transforms.adjoints import input_of
from .._transforms.batch_rules import stacked
from .._transforms.chain_rule import (
    Application,
    not_differentiable,
    products_of_others,
    scale,
    total,
)
from .._transforms.composed import with_derivative
from .._transforms.functions import stop_gradient
from .._transforms.matrices import (
    adjoint,
    change_in_lu,
    from_lower,
    greatest,
    on_diagonal,
    over_upper,
    substitute,
    unchecked_inverse,
    unit_of,
)
from .._transforms.rules import define_rules
from .._transforms.spectra import TIE, eigh_changes, svd_changes
from ._factorizations import det, eig, eigh, inv, solve, svd
from ._products import diagonal


def _solve(app: Application, name: str) -> Array:
    da, db = app.changes
    residual = total(db, None if da is None else -(da @ app.out))
    assert residual is not None
    return solve(app.inputs[0], residual)


def _solve_triangular(app: Application, lower: bool, unit_diagonal: bool) -> Array:
    da, db = app.changes
    if da is not None:
        da = tril(da, k=-int(unit_diagonal)) if lower else triu(da, k=int(unit_diagonal))
    residual = total(db, None if da is None else -(da @ app.out))
    assert residual is not None
    return substitute(app.inputs[0], residual, lower, unit_diagonal)


def _lu_factor(app: Application) -> list[Array | None]:
    packed, order = app.results
    return [change_in_lu(packed, order, app.change(0)), None]


def _cholesky(app: Application) -> Array:
    lower = app.out
    inner = substitute(lower, adjoint(substitute(lower, from_lower(app.change(0)), True)), True)
    return tril(lower @ where(on_diagonal(inner), inner / 2, tril(inner)))


def _cofactors_by_svd(x: Array) -> Array:
    u, values, vh = svd(x)
    turn = (det(u) * det(vh))[..., None, None]
    return turn * ((u * products_of_others(values)[..., None, :]) @ vh).conj()


def _change_by_svd(x: Array, change: Array) -> Array:
    """The change in the cofactors. Those of a diagonal matrix need no division."""
    u, values, vh = svd(x)
    inner, own = adjoint(u) @ change @ adjoint(vh), on_diagonal(x)
    # At [i, j], the product of all singular values but those two.
    others = where(own, 0, products_of_others(where(own, 1, values[..., None, :])))
    along = scale(where(own, inner, 0).sum(-2, keepdims=True), others).sum(-1, keepdims=True)
    found = where(own, along, -scale(inner.mT, others))
    return (det(u) * det(vh))[..., None, None] * (u.conj() @ found @ vh.conj())


def _change_in_cofactors(out: Array, inputs: list[Array], changes: list[Array]) -> Array:
    """By the inverse, which has derivatives at tied singular values, unless its terms cancel."""
    (x,), (change,) = inputs, changes
    held = stop_gradient(x)
    sizes = [abs(m).max((-2, -1), keepdims=True) for m in (held, unchecked_inverse(held))]
    sound = sizes[0] * sizes[1] < finfo(x.dtype).eps ** (-1 / 3)
    inverse = unchecked_inverse(where(sound, x, on_diagonal(x).astype(x.dtype)))
    relative = (inverse @ change).mT
    trace = where(on_diagonal(x), relative, 0).sum((-2, -1), keepdims=True)
    found = scale(trace, out) - where(sound, out, 0) @ relative
    if not greatest(~sound):
        return found
    return where(sound, found, _change_by_svd(where(sound, held, x), change))


@with_derivative(_change_in_cofactors)
def _cofactors(x: Array) -> Array:
    """The gradient of the determinant, even of a singular matrix."""
    try:
        inverse = inv(x)
    except LinAlgError:
        return _cofactors_by_svd(x)
    # Near a singular matrix the determinant and the inverse have large errors, which need not
    # cancel. This measure of nearness does not depend on the scales of rows and columns.
    if greatest(abs(x * inverse.mT) > finfo(x.dtype).eps ** (-1 / 3)):
        return _cofactors_by_svd(x)
    # The determinant may be out of range where the cofactors are not: give it their size.
    unit = unit_of(inverse)
    first_row = arange(x.shape[-1], device=x.device)[:, None] == 0
    return det(where(first_row, x * unit, x))[..., None, None] * (inverse.mT / unit)


def _det(app: Application) -> Array:
    return scale(app.change(0), _cofactors(app.inputs[0])).sum((-2, -1))


def _slogdet(app: Application) -> list[Array]:
    x, (sign, logarithm) = app.inputs[0], app.results
    # A singular matrix has infinite derivatives, and must not spoil the others in its stack.
    singular = (sign == 0)[..., None, None]
    inverse = inv(where(singular, on_diagonal(x).astype(x.dtype), x))
    change = scale(app.change(0), where(singular, nan, inverse.mT)).sum((-2, -1))
    if x.dtype.kind == "c":
        return [change.imag * (1j * sign), change.real]
    return [zeros_like(logarithm), change]


def _eigvalsh(app: Application) -> Array:
    vectors = eigh(app.inputs[0]).eigenvectors
    return (vectors.conj() * (from_lower(app.change(0)) @ vectors)).sum(-2).real


def _in_eigenbasis(vectors: Array, change: Array) -> Array:
    """A matrix's change in the basis of its eigenvectors, or NaN if these are not a basis."""
    inverse = unchecked_inverse(vectors)
    sound = abs(inverse).max(-1, keepdims=True) < 0.01 / finfo(vectors.dtype).eps
    return where(sound, inverse, nan) @ change @ vectors


def _eigvals(app: Application) -> Array:
    values, vectors = eig(app.inputs[0])
    changes = diagonal(_in_eigenbasis(vectors, app.change(0)))
    # LAPACK need not give the values in the same order when it is asked for the vectors too.
    distance = abs(app.out[..., :, None] - values[..., None, :])
    slack = finfo(values.dtype).eps ** 0.5 * abs(values).max(-1)[..., None, None]
    nearest = (distance - slack * on_diagonal(distance)).argmin(-1)
    own = arange(values.shape[-1], device=values.device)
    return take_along_axis(changes, where(slack[..., 0] > 0, nearest, own), axis=-1)


def _eig(app: Application) -> list[Array]:
    values, vectors = app.results
    inner = _in_eigenbasis(vectors, app.change(0))
    gaps, own = values[..., None, :] - values[..., :, None], on_diagonal(inner)
    tied = abs(gaps) <= TIE * finfo(values.dtype).eps * abs(values).max(-1)[..., None, None]
    change = vectors @ where(own, 0, inner / where(own, 1, where(tied, nan, gaps)))
    # Each vector keeps its unit length, and its greatest element stays real.
    stretch = (vectors.conj() * change).real.sum(-2, keepdims=True)
    pivot = abs(vectors.real).argmax(-2, keepdims=True)
    turn = (take_along_axis(change, pivot, axis=-2) / take_along_axis(vectors, pivot, axis=-2)).imag
    return [diagonal(inner), change - vectors * (stretch + 1j * turn)]


def _svdvals(app: Application) -> Array:
    u, _, vh = svd(app.inputs[0], full_matrices=False)
    return (u.conj() * (app.change(0) @ adjoint(vh))).sum(-2).real


def _qr(app: Application, complete: bool) -> list[Array]:
    change, (q, r) = app.change(0), app.results
    rows, columns = change.shape[-2:]
    if complete and rows > columns:
        raise not_differentiable("qr", "the extra columns of mode='complete' are arbitrary")
    rank = min(rows, columns)  # the leading columns alone decide Q
    divided = over_upper(change[..., :rank], r[..., :rank])
    inner = adjoint(q) @ divided
    below = tril(inner, k=-1)
    turn = below - adjoint(below)
    if change.dtype.kind == "c":  # the diagonal of R stays real
        turn = where(on_diagonal(inner), 1j * inner.imag, turn)
    return [divided + q @ (turn - inner), triu(adjoint(q) @ change - turn @ r)]


def _solve_adjoint(node: Node, position: int, back: Node, name: str) -> Node:
    return record(node.op, (conj(movement.transpose(input_of(node, 0))), back), name)


def _solve_triangular_adjoint(
    node: Node, position: int, back: Node, lower: bool, unit_diagonal: bool
) -> Node:
    flipped = conj(movement.transpose(input_of(node, 0)))
    return record(node.op, (flipped, back), not lower, unit_diagonal)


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
define_rules(la.EIGH, derivative=eigh_changes, batch=stacked)
define_rules(la.SVDVALS, derivative=_svdvals, batch=stacked)
define_rules(la.SVD, derivative=svd_changes, batch=stacked)
define_rules(la.QR, derivative=_qr, batch=stacked)
define_rules(la.EIG, derivative=_eig, batch=stacked)
define_rules(la.EIGVALS, derivative=_eigvals, batch=stacked)
