"""Matrix products of sparse arrays, with dense ones and with each other."""

from __future__ import annotations

import operator
from typing import Any

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather, is_traced
from ..._primitives.sparse import SPARSE_PRODUCT
from ..._runtime.record import record
from ..._transforms.sparse_rules import segment_of_each
from .._arguments import operand
from .._delegation import Unsupported
from ._assembly import Entries, added_up, assembled, compressed, entries, stored_values, summed
from ._storage import COMPRESSED, Sparse, composes, issparse, merged, sparse_operand


def in_rows(a: Sparse) -> Sparse:
    """A compressed form of the array, which is kept until the array changes."""
    if a.format in COMPRESSED:
        return a
    if is_traced(a.data):
        return a.tocsr()
    arrays = [x for x in (*vars(a).values(), *getattr(a, "coords", ())) if type(x) is Array]
    key, last = [a.shape, *map(load, arrays)], getattr(a, "_prepared", None)
    if not last or last[0] != key:
        last = a._prepared = key, a.tocsr()
    return last[1]


def _times_dense(a: Sparse, x: Array, transposed: bool) -> Array:
    """The product of `a`, or of its transpose, with a vector or a matrix."""
    length, inner = a.shape[::-1] if transposed else a.shape
    if x.ndim not in (1, 2):
        raise Unsupported("a dense operand that is no vector or matrix")
    if x.shape[0] != inner:
        raise ValueError(
            f"matmul: dimension mismatch with signature (n,k={inner}),(k={x.shape[0]},m)->(n,m)"
        )
    dtype = dt.widened(dt.promote(a.data.dtype, x.dtype))
    x = x.astype(dtype, copy=False)
    # Repeated entries of narrow integers could overflow if they were added up first.
    if a.format != "coo" or a.data.dtype.kind in "fc" or a.data.dtype.itemsize == 8:
        a = in_rows(a)
    if dtype.kind in "fc" and a.format in COMPRESSED and compressed(a).indices.size and x.size:
        indices, indptr = compressed(a)
        values = stored_values(a, indices.size).astype(dtype, copy=False)
        inputs = load(values), load(indices), load(indptr), load(x)
        return wrap(record(SPARSE_PRODUCT, inputs, length, transposed == (a.format == "csr")))
    rows, columns, values = entries(a)
    targets, sources = (columns, rows) if transposed else (rows, columns)
    values = values.reshape(values.size, *[1] * (x.ndim - 1))
    return added_up(values * gather(x, sources), targets, length)


def _times_sparse(a: Sparse, b: Sparse) -> Sparse:
    """Each entry of `a` meets a row of `b`."""
    if a.shape[1] != b.shape[0]:
        raise ValueError(f"matmul: dimension mismatch between {a.shape} and {b.shape}")
    b = b.tocsr()
    left, right, indptr = entries(a), entries(b), compressed(b).indptr.astype(xp.int64)
    starts = gather(indptr, left.columns)
    offsets = xp.cumulative_sum(gather(indptr, left.columns + 1) - starts, include_initial=True)
    count = int(offsets[-1])
    first = wrap(segment_of_each(load(offsets), count))
    second = xp.arange(count, device=first.device) + gather(starts - offsets[:-1], first)
    values = gather(left.values, first) * gather(right.values, second)
    terms = Entries(gather(left.rows, first), gather(right.columns, second), values)
    shape, format = (a.shape[0], b.shape[1]), "csc" if a.format == "csc" else "csr"
    return assembled(summed(terms, shape, format).without_zeros(), shape, format, a, b)


def matmul(a: Sparse, other: Any) -> Any:
    a = sparse_operand(a)
    if not issparse(other):
        return _times_dense(a, dense_operand(other, a), False)
    if not composes(a, other):
        return merged(operator.matmul, a, other)
    return _times_sparse(a, sparse_operand(other, a.data.device))


def rmatmul(a: Sparse, other: Any) -> Any:
    a = sparse_operand(a)
    if issparse(other):
        return matmul(sparse_operand(other, a.data.device), a)
    x = dense_operand(other, a)
    return _times_dense(a, x.mT, True).mT.copy() if x.ndim == 2 else _times_dense(a, x, True)


def dense_operand(x: Any, a: Sparse) -> Array:
    """SciPy decides about other objects, which may have operators of their own."""
    if type(x) is not Array and type(x).__name__ not in ("ndarray", "list", "tuple"):
        raise Unsupported(f"an operand of type {type(x).__name__}")
    return operand(x, a.data)


def dot(a: Sparse, other: Any) -> Any:
    """The matrix product, or the product with a number."""
    if xp.isscalar(other):
        return a * other
    if issparse(other) and other.ndim != 2:
        raise Unsupported("arrays that are not 2-D")
    return matmul(a, other)
