"""The methods that show the same matrix in another form."""

from __future__ import annotations

from operator import methodcaller
from typing import Any

from ..._array.array import Array
from ..._numpy.routines._common import is_traced
from .._arguments import as_dtype, operand
from .._delegation import Unsupported
from ._assembly import added_up, assembled, checked, entries, summed
from ._storage import (
    CLASSES,
    COMPRESSED,
    Sparse,
    composes,
    made,
    merged,
    rearranged,
    sparse_operand,
    with_values,
)


def copy(a: Sparse) -> Sparse:
    """An array that shares nothing that can be written to."""
    return with_values(a, operand(a.data).copy())


def asformat(a: Sparse, format: str | None, copy: bool = False) -> Sparse:
    """The array in a format such as "csr"."""
    if format in (None, a.format):
        return a.copy() if copy else a
    if format not in CLASSES or a.ndim != 2:
        raise Unsupported(f"format {format!r}" if a.ndim == 2 else "arrays that are not 2-D")
    convert = methodcaller("asformat", format)
    if not composes(sparse_operand(a)):
        if format in ("dia", "bsr"):
            raise Unsupported(f"format {format!r}")
        return merged(convert, checked(a))
    if format == "coo":
        return assembled(entries(a), a.shape, format, a)
    if format in COMPRESSED:
        return assembled(summed(entries(a), a.shape, format), a.shape, format, a)
    return rearranged(convert, canonical(a))


def tocsr(a: Sparse, copy: bool = False) -> Sparse:
    """The array in compressed rows."""
    return asformat(a, "csr", copy)


def tocsc(a: Sparse, copy: bool = False) -> Sparse:
    """The array in compressed columns."""
    return asformat(a, "csc", copy)


def tocoo(a: Sparse, copy: bool | None = None) -> Sparse:
    """The array as coordinates and values."""
    result = asformat(a, "coo", bool(copy))
    if a.format in COMPRESSED and not copy and result.data.shape == a.data.shape:
        result.data = a.data  # as in SciPy, a write reaches both
    return result


def canonical(a: Sparse) -> Sparse:
    """The array with one stored value for each place."""
    if getattr(a, "has_canonical_format", True):
        return a
    if not composes(a):
        raise Unsupported("entries that may be unsorted or repeated")
    format = "csc" if a.format == "csc" else "csr"
    result = assembled(summed(entries(sparse_operand(a)), a.shape, format), a.shape, format, a)
    return tocoo(result) if a.format == "coo" else result


def astype(a: Sparse, dtype: Any, casting: str = "unsafe", copy: bool = True) -> Sparse:
    """The array with values of another dtype."""
    if casting != "unsafe" or dtype is None:
        raise Unsupported("this casting")
    if as_dtype(dtype) is operand(a.data).dtype:
        return a.copy() if copy else a
    return canonical(with_values(a, a.data.astype(dtype)))


def transpose(a: Sparse, axes: Any = None, copy: bool = False) -> Sparse:
    """The transpose. Compressed rows become compressed columns, over the same arrays."""
    if axes is not None:
        raise Unsupported("axes")
    a = sparse_operand(a.copy() if copy else a)
    attributes = vars(a) | {"_shape": a.shape[::-1]}
    if a.format == "coo":
        attributes |= {"coords": a.coords[::-1], "has_canonical_format": False}
        return made(CLASSES["coo"], attributes)
    if a.format not in COMPRESSED:
        return (rearranged if composes(a) else merged)(methodcaller("transpose"), a)
    result = made(CLASSES["csc" if a.format == "csr" else "csr"], attributes)
    if hasattr(a, "_prepared"):
        result._prepared = a._prepared
    return result


def toarray(a: Sparse, order: str | None = None, out: Any = None) -> Array:
    """The dense array."""
    if order not in (None, "C", "F") or out is not None:
        raise Unsupported("out, or this order")
    if order == "F":
        return toarray(transpose(a)).T
    if not composes(sparse_operand(a)):
        return merged(methodcaller("toarray", "C"), checked(a))
    found = entries(a)
    flat = added_up(found.values, found.keys(a.shape), a.shape[0] * a.shape[1])
    return flat.reshape(a.shape).copy()


def diagonal(a: Sparse, k: int = 0) -> Array:
    """The elements ``a[i, i + k]``."""
    if not composes(sparse_operand(a)):
        return merged(methodcaller("diagonal", k), checked(a))
    found, length = entries(a), min(a.shape[0] + min(k, 0), a.shape[1] - max(k, 0))
    found = found.where(found.columns - found.rows == k)
    return added_up(found.values, found.rows + min(k, 0), max(length, 0))


def trace(a: Sparse, offset: int = 0) -> Array:
    """The sum of a diagonal."""
    return diagonal(a, offset).sum()


def getitem(a: Sparse, key: Any) -> Any:
    if not is_traced(operand(a.data)):
        raise Unsupported("indices")
    return rearranged(lambda numbered: numbered[key], canonical(a))
