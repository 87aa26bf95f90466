"""NumPy's `order` of a new array. It decides whether a later `reshape` or `ravel` is a view."""

from __future__ import annotations

from .._array.array import Array
from .._base.shapes import check_order


def in_order(name: str, x: Array, order: str | None) -> Array:
    """`x`, or a copy if it is not laid out as "C" or "F" asks. Columns are a transposed view."""
    check_order(name, order)
    if order in ("F", "f") and not x.flags.f_contiguous:
        return x.T.copy().T
    return x.copy() if order in ("C", "c") and not x.flags.c_contiguous else x
