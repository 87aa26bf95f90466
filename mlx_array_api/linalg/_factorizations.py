"""Factorisations, and what is computed from them.

Those that can fail run at the call, so that the LinAlgError is raised where it can be handled.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from .. import _dtypes as dt
from .._api.creation import eye
from .._api.data_types import finfo
from .._api.searching import count_nonzero, where
from .._array.array import Array, as_array, wrap
from .._array.operands import node_of
from .._errors import reported_as
from .._graph import movement
from .._graph.arithmetic import conj
from .._graph.convert import cast, full
from .._ir.node import Node
from .._primitives import linalg as la
from .._primitives.base import Primitive
from .._runtime.evaluate import evaluate
from .._runtime.record import record, record_many
from .._shapes import broadcast
from ._arguments import matrices


class EighResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class EigResult(NamedTuple):
    eigenvalues: Array
    eigenvectors: Array


class QRResult(NamedTuple):
    Q: Array
    R: Array


class SlogdetResult(NamedTuple):
    sign: Array
    logabsdet: Array


class SVDResult(NamedTuple):
    U: Array
    S: Array
    Vh: Array


def _now(op: Primitive, inputs: tuple[Node, ...], *params: Any) -> Node:
    node = record(op, inputs, *params)
    evaluate(node)
    return node


def _identities(shape: tuple[int, ...], dtype: dt.DType, like: Node) -> Node:
    identity = eye(shape[-2], shape[-1], dtype=dtype, device=like.device)
    return movement.broadcast_to(node_of("eye", identity), shape)


def _factors(op: Primitive, x: Node, *params: Any) -> list[Array]:
    if x.size:
        nodes = record_many(op, (x,), *params)
        if op.validates:
            evaluate(*nodes)
    else:  # every factor is empty too, or an identity
        nodes = [
            _identities(shape, dtype, x)
            if len(shape) == len(x.shape)
            else full(op.name, shape, 0, dtype, x.device)
            for shape, dtype in op.rule(x, *params)
        ]
    return [wrap(node) for node in nodes]


def cholesky(x: Array, /, *, upper: bool = False) -> Array:
    """The triangular factor of each positive definite matrix. Only that triangle is read."""
    node = matrices("cholesky", x, square=True)
    if not upper:
        return wrap(_now(la.CHOLESKY, (node,)))
    lower = _now(la.CHOLESKY, (conj(movement.transpose(node)),))
    return wrap(conj(movement.transpose(lower)))


def det(x: Array, /) -> Array:
    """The determinant of each matrix."""
    node = matrices("det", x, square=True)
    if not node.size:
        return wrap(full("det", node.shape[:-2], 1, node.dtype, node.device))
    return wrap(record(la.DET, (node,)))


def slogdet(x: Array, /) -> SlogdetResult:
    """The sign and the logarithm of the magnitude of each determinant, safe from overflow."""
    node = matrices("slogdet", x, square=True)
    sign, logarithm = _factors(la.SLOGDET, node)
    return SlogdetResult(sign if node.size else sign + 1, logarithm)


def eig(x: Array, /) -> EigResult:
    """The eigenvalues of each matrix, and its right eigenvectors as columns. Both are complex."""
    return EigResult(*_factors(la.EIG, matrices("eig", x, square=True)))


def eigvals(x: Array, /) -> Array:
    """The complex eigenvalues of each matrix."""
    return wrap(_now(la.EIGVALS, (matrices("eigvals", x, square=True),)))


def eigh(x: Array, /) -> EighResult:
    """Ascending eigenvalues and eigenvectors of each Hermitian matrix, from its lower triangle."""
    return EighResult(*_factors(la.EIGH, matrices("eigh", x, square=True)))


def eigvalsh(x: Array, /) -> Array:
    """The ascending eigenvalues of each Hermitian matrix, from its lower triangle."""
    return wrap(_now(la.EIGVALSH, (matrices("eigvalsh", x, square=True),)))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix. A singular one is a LinAlgError."""
    node = matrices("inv", x, square=True)
    return wrap(_now(la.SOLVE, (node, _identities(node.shape, node.dtype, node)), "inv"))


def solve(x1: Array, x2: Array, /) -> Array:
    """The solution of ``x1 @ y == x2``, for a vector `x2` or for stacks that broadcast."""
    a, b = matrices("solve", x1, square=True), node_of("solve", x2)
    is_vector = len(b.shape) == 1
    if not b.shape or b.shape[-1 if is_vector else -2] != a.shape[-1]:
        raise ValueError(f"solve: mismatch in the core dimension of shapes {a.shape} and {b.shape}")
    if is_vector:
        b = movement.reshape(b, (b.size, 1))
    dtype = dt.promote(a.dtype, dt.floating(b.dtype))
    batch = broadcast("solve", a.shape[:-2], b.shape[:-2])
    a, b = (movement.broadcast_to(cast(m, dtype), (*batch, *m.shape[-2:])) for m in (a, b))
    result = _now(la.SOLVE, (a, b), "solve")
    return wrap(movement.reshape(result, result.shape[:-1]) if is_vector else result)


def qr(x: Array, /, *, mode: Literal["reduced", "complete"] = "reduced") -> QRResult:
    """Each matrix as an orthonormal Q times an upper triangular R. "complete" makes Q square."""
    if mode not in ("reduced", "complete"):
        raise ValueError(f"qr: mode must be 'reduced' or 'complete', not {mode!r}")
    return QRResult(*_factors(la.QR, matrices("qr", x), mode == "complete"))


def svd(x: Array, /, *, full_matrices: bool = True) -> SVDResult:
    """Each matrix as ``U * S @ Vh``, with the singular values `S` in descending order."""
    return SVDResult(*_factors(la.SVD, matrices("svd", x), bool(full_matrices)))


def svdvals(x: Array, /) -> Array:
    """The singular values of each matrix, in descending order."""
    return wrap(_now(la.SVDVALS, (matrices("svdvals", x),)))


def _significant(name: str, x: Array, values: Array, rtol: float | Array | None) -> Array:
    """Which singular values stand out from rounding error."""
    if rtol is None:
        rtol = max(x.shape[-2:]) * finfo(values.dtype).eps
    if isinstance(rtol, int | float):
        return values > values[..., :1] * rtol
    rtol = as_array(name, rtol)
    broadcast(name, x.shape[:-2], rtol.shape)
    return values > values[..., :1] * rtol[..., None]


def matrix_rank(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """How many singular values of each matrix exceed `rtol` times the greatest.

    The default `rtol` is the longer side times the dtype's epsilon.
    """
    x = as_array("matrix_rank", x)
    x = wrap(matrices("matrix_rank", x[None] if x.ndim == 1 else x))
    with reported_as("matrix_rank"):
        values = svdvals(x)
    return count_nonzero(_significant("matrix_rank", x, values, rtol), axis=-1)


def pinv(x: Array, /, *, rtol: float | Array | None = None) -> Array:
    """The Moore-Penrose inverse of each matrix. `rtol` is as in `matrix_rank`."""
    x = wrap(matrices("pinv", x))
    with reported_as("pinv"):
        u, values, vh = svd(x, full_matrices=False)
    inverted = where(_significant("pinv", x, values, rtol), 1 / values, 0)
    return (vh.mT.conj() * inverted[..., None, :]) @ u.mT.conj()
