"""Factorisations, inverses and determinants.

Those that can fail run at the call, so that the LinAlgError is raised where it can be handled.
"""

from __future__ import annotations

from typing import Any, Literal, NamedTuple, overload

import numpy as np

from .._api.creation import eye
from .._array.array import Array, wrap
from .._array.operands import node_of
from .._base import dtypes as dt
from .._base.errors import reported_as
from .._graph import movement
from .._graph.arithmetic import conj
from .._graph.convert import full
from .._ir.node import HOST_DATA, Node, leaf
from .._old_pickles import moved_from
from .._primitives import linalg as la
from .._primitives.base import Primitive
from .._runtime.evaluate import evaluate, read
from .._runtime.record import record, record_many
from .._runtime.tracing import refuse_traced
from .._transforms.matrices import from_lower
from .._transforms.spectra import careful_factors, in_reverse_mode
from ._arguments import matrices, system

_CONSTANT_CELLS = 2**14  # a smaller identity is uploaded sooner than a GPU builds it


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
    if shape[-2] * shape[-1] <= _CONSTANT_CELLS:
        identity = leaf(
            np.eye(shape[-2], shape[-1], 0, dtype._numpy), dtype, like.device, HOST_DATA
        )
    else:
        identity = node_of("eye", eye(shape[-2], shape[-1], dtype=dtype, device=like.device))
    return movement.broadcast_to(identity, shape)


def _factors(op: Primitive, x: Node, *params: Any) -> list[Array]:
    if op in (la.EIGH, la.SVD) and in_reverse_mode(x):
        return careful_factors(op, x, *params)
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


def _as_lower(name: str, x: Array, uplo: str) -> Node:
    """Square matrices, with the triangle that is to be read below the diagonal."""
    if uplo not in ("L", "l", "U", "u"):
        raise ValueError(f"{name}: UPLO must be 'L' or 'U', not {uplo!r}")
    node = matrices(name, x, square=True)
    return node if uplo in "Ll" else conj(movement.transpose(node))


def eigh(x: Array, /, UPLO: Literal["L", "U"] = "L") -> EighResult:
    """Ascending eigenvalues and eigenvectors of each Hermitian matrix, from one triangle."""
    return EighResult(*_factors(la.EIGH, _as_lower("eigh", x, UPLO)))


def eigvalsh(x: Array, /, UPLO: Literal["L", "U"] = "L") -> Array:
    """The ascending eigenvalues of each Hermitian matrix, from its lower or upper triangle."""
    node = _as_lower("eigvalsh", x, UPLO)
    if in_reverse_mode(node):  # the gradient needs the vectors
        with reported_as("eigvalsh"):
            return careful_factors(la.EIGH, node)[0]
    return wrap(_now(la.EIGVALSH, (node,)))


def inv(x: Array, /) -> Array:
    """The inverse of each matrix. A singular one is a LinAlgError."""
    node = matrices("inv", x, square=True)
    return wrap(_now(la.SOLVE, (node, _identities(node.shape, node.dtype, node)), "inv"))


def solve(x1: Array, x2: Array, /) -> Array:
    """The solution of ``x1 @ y == x2``, for a vector `x2` or for stacks that broadcast."""
    a, b, is_vector = system("solve", x1, x2)
    result = _now(la.SOLVE, (a, b), "solve")
    return wrap(movement.reshape(result, result.shape[:-1]) if is_vector else result)


@overload
def qr(x: Array, /, mode: Literal["reduced", "complete"] = ...) -> QRResult: ...
@overload
def qr(x: Array, /, mode: Literal["r"]) -> Array: ...
@overload
def qr(x: Array, /, mode: Literal["raw"]) -> tuple[Array, Array]: ...
def qr(x: Array, /, mode: Literal["reduced", "complete", "r", "raw"] = "reduced") -> Any:
    """Each matrix as an orthonormal Q times an upper triangular R.

    "complete" makes Q square, and "r" returns R alone. "raw" gives LAPACK's reflectors and their
    scales, which NumPy computes, and which have no derivative.
    """
    if mode == "raw":
        node = matrices("qr", x)
        refuse_traced("qr", node)
        parts = np.linalg.qr(read(node), "raw")
        return tuple([wrap(leaf(np.array(a), node.dtype, node.device, HOST_DATA)) for a in parts])
    if mode not in ("reduced", "complete", "r"):
        raise ValueError(f"qr: mode must be 'reduced', 'complete', 'r' or 'raw', not {mode!r}")
    result = QRResult(*_factors(la.QR, matrices("qr", x), mode == "complete"))
    return result.R if mode == "r" else result


@overload
def svd(
    x: Array, /, full_matrices: bool = ..., compute_uv: Literal[True] = ..., hermitian: bool = ...
) -> SVDResult: ...
@overload
def svd(
    x: Array, /, full_matrices: bool = ..., *, compute_uv: Literal[False], hermitian: bool = ...
) -> Array: ...
@overload
def svd(
    x: Array, /, full_matrices: bool, compute_uv: Literal[False], hermitian: bool = ...
) -> Array: ...
def svd(
    x: Array, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> SVDResult | Array:
    """Each matrix as ``U * S @ Vh``, with the singular values `S` in descending order.

    Without `compute_uv` it returns `S` alone. With `hermitian` it reads only the lower triangle.
    """
    node = matrices("svd", x, square=hermitian)
    if hermitian:
        node = node_of("svd", from_lower(wrap(node)))
    if not compute_uv:
        with reported_as("svd"):
            return svdvals(wrap(node))
    return SVDResult(*_factors(la.SVD, node, bool(full_matrices)))


def svdvals(x: Array, /) -> Array:
    """The singular values of each matrix, in descending order."""
    node = matrices("svdvals", x)
    if in_reverse_mode(node):  # the gradient needs the vectors
        with reported_as("svdvals"):
            return careful_factors(la.SVD, node)[1]
    return wrap(_now(la.SVDVALS, (node,)))


__getattr__ = moved_from(__name__)
