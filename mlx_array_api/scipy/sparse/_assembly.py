"""Taking a 2-D sparse array apart into coordinates and values, and assembling one from them."""

from __future__ import annotations

from math import prod
from typing import NamedTuple

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base.shapes import Shape
from ..._numpy.routines._common import gather, is_traced
from ..._transforms.sparse_rules import segment_of_each
from .._delegation import Unsupported
from ._storage import CLASSES, COMPRESSED, Sparse, made, rearranged

_MAXPRINT = 50


class Rows(NamedTuple):
    """The indices of a compressed array, once they are known to be in range."""

    indices: Array
    indptr: Array


class Entries(NamedTuple):
    """Stored values with their coordinates, as int64, in any order."""

    rows: Array
    columns: Array
    values: Array

    def keys(self, shape: Shape) -> Array:
        """The positions in row-major order."""
        if prod(shape) >= 2**63:
            raise Unsupported("2**63 elements or more")
        return self.rows * shape[1] + self.columns

    def where(self, mask: Array) -> Entries:
        (kept,) = xp.nonzero(mask)
        return Entries(*[gather(x, kept) for x in self])

    def without_zeros(self) -> Entries:
        """A traced zero stays, since its derivative need not be zero."""
        return self if is_traced(self.values) else self.where(self.values != 0)


def compressed(a: Sparse) -> Rows:
    """Checks the indices whenever they have changed, since the kernels trust them."""
    indices, indptr = vars(a)["indices"], vars(a)["indptr"]
    nodes, last = (load(indices), load(indptr)), getattr(a, "_prepared", None)
    major, minor = a.shape if a.format == "csr" else a.shape[::-1]
    if last and last[0] is nodes[0] and last[1] is nodes[1] and last[2] == (major, minor):
        return last[3]
    dtype = xp.result_type(indices, indptr, xp.int32)
    indices, indptr = indices.astype(dtype), indptr.astype(dtype)
    is_sound = dtype.kind == "i" and indptr.shape == (major + 1,) and indices.ndim == 1
    if not is_sound or (indptr[0] != 0) | xp.any(indptr[1:] < indptr[:-1]):
        raise ValueError(f"{a.format}_array: indptr must be {major + 1} integers that rise from 0")
    count = int(indptr[-1])
    if count > indices.size:
        raise ValueError(f"{a.format}_array: indptr ends at {count}, beyond the indices")
    indices = indices[:count].copy()
    if count and (indices.min() < 0) | (indices.max() >= minor):
        raise ValueError(f"{a.format}_array: indices must be >= 0 and < {minor}")
    a._prepared = *nodes, (major, minor), Rows(indices, indptr)
    return a._prepared[3]


def stored_values(a: Sparse, count: int) -> Array:
    if a.data.ndim != 1 or a.data.size < count:
        raise ValueError(f"{a.format}_array: data of shape {a.data.shape} for {count} indices")
    return a.data if a.data.size == count else a.data[:count]


def checked(a: Sparse) -> Sparse:
    """The array, once its indices are known to be safe for compiled code."""
    if a.format in COMPRESSED:
        stored_values(a, compressed(a).indices.size)
    elif a.format == "coo":
        for index, length in zip(a.coords, a.shape, strict=True):
            if index.size and (index.min() < 0) | (index.max() >= length):
                raise ValueError(f"coo_array: coordinates must be >= 0 and within {a.shape}")
    return a


def entries(a: Sparse) -> Entries:
    if a.format in COMPRESSED:
        indices, indptr = compressed(a)
        places = wrap(segment_of_each(load(indptr), indices.size)), indices.astype(xp.int64)
        rows, columns = places if a.format == "csr" else places[::-1]
        return Entries(rows, columns, stored_values(a, indices.size))
    if a.format != "coo":
        a = rearranged(lambda numbered: numbered.tocoo(), a)
    a = checked(a)
    return Entries(a.row.astype(xp.int64), a.col.astype(xp.int64), stored_values(a, a.row.size))


def added_up(values: Array, places: Array, length: int) -> Array:
    """The sum of the values at each place."""
    start = xp.zeros((length, *values.shape[1:]), dtype=values.dtype, device=values.device)
    return start.at[places].add(values)


def summed(given: Entries, shape: Shape, format: str) -> Entries:
    """One entry for each place, in the order of a compressed format."""
    if format == "csc":
        columns, rows, values = summed(Entries(given[1], given[0], given[2]), shape[::-1], "csr")
        return Entries(rows, columns, values)
    keys, places = xp.unique_inverse(given.keys(shape))
    return Entries(keys // shape[1], keys % shape[1], added_up(given.values, places, keys.size))


def assembled(given: Entries, shape: Shape, format: str, *sources: Sparse) -> Sparse:
    """A "coo" array, or a compressed one of `summed` entries. Indices widen as their sources'."""
    indices = [x.row if x.format == "coo" else vars(x).get("indices", xp.int32) for x in sources]
    fits = max(*shape, given.values.size) < 2**31
    dtype = xp.result_type(xp.int32 if fits else xp.int64, *indices)
    attributes = {"_shape": shape, "maxprint": _MAXPRINT, "data": given.values.copy()}
    if format == "coo":
        coords = given.rows.astype(dtype), given.columns.astype(dtype)
        return made(CLASSES[format], attributes | {"coords": coords, "has_canonical_format": False})
    axis = COMPRESSED.index(format)
    starts = xp.searchsorted(given[axis], xp.arange(shape[axis] + 1, device=given.rows.device))
    attributes |= {"indices": given[1 - axis].astype(dtype), "indptr": starts.astype(dtype)}
    flags = dict.fromkeys(("_has_canonical_format", "_has_sorted_indices"), True)
    return made(CLASSES[format], attributes | flags)
