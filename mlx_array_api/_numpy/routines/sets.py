"""NumPy's set functions. The size of a result depends on the values, so they evaluate."""

from __future__ import annotations

from math import prod
from typing import Any

from ..._api.creation import full, ones, zeros_like
from ..._api.elementwise import isnan
from ..._api.manipulation import concat, moveaxis
from ..._api.searching import nonzero
from ..._api.sets import isin
from ..._api.sorting import argsort, sort
from ..._api.utility import diff
from ..._array.array import Array
from ..._array.handle import load
from ..._array.operands import WEAK
from ..._base import dtypes as dt
from ..._base.shapes import as_axis
from ..._graph.arithmetic import common_dtype
from ._common import array, arrays, as_type, flat, gather, iota, routine
from .ordering import lexsort


def _is_first(ordered: Array, equal_nan: bool) -> Array:
    """Whether each element or row of a sorted array differs from the one before."""
    differs = ordered[1:] != ordered[:-1]
    if ordered.ndim > 1:
        differs = differs.any(1)
    elif equal_nan and ordered.dtype.kind in "fc":
        differs = differs & ~isnan(ordered[:-1])
    return concat([ones(min(len(ordered), 1), dtype=dt.bool, device=ordered.device), differs])


@routine
def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> Any:
    """The distinct elements in order, or the distinct slices along an axis.

    On request follow where each first occurs, the way back to `ar`, and their counts.
    """
    x = array(ar)
    if axis is not None:
        axis = as_axis("unique", axis, x.ndim)
    if axis is not None and x.ndim > 1:
        slices = moveaxis(x, axis, 0)
        items = slices.reshape(len(slices), prod(slices.shape[1:]))
        order = lexsort(items.T[::-1]) if items.size else iota(len(items), x.device)
        ordered = gather(items, order)
    else:
        axis, items = None, flat(x)
        order = argsort(items)  # computed only if it is used
        ordered = gather(items, order) if return_index or return_inverse else sort(items)
    is_first = _is_first(ordered, equal_nan)
    (starts,) = nonzero(is_first)
    results = [gather(ordered, starts) if axis is None else gather(x, gather(order, starts), axis)]
    if return_index:
        results.append(gather(order, starts))
    if return_inverse:
        inverse = zeros_like(order).at[order].set(is_first.cumsum() - 1)
        results.append(inverse.reshape(x.shape) if axis is None else inverse)
    if return_counts:
        results.append(diff(concat([starts, full(1, len(items), device=x.device)])))
    return results[0] if len(results) == 1 else tuple(results)


def _sets(ar1: Any, ar2: Any, assume_unique: bool) -> list[Array]:
    return [flat(x) if assume_unique else unique(x) for x in arrays(ar1, ar2)]


@routine
def union1d(ar1: Any, ar2: Any) -> Array:
    """The distinct elements of two arrays, in order."""
    x, y = arrays(ar1, ar2)
    dtype = common_dtype(*[k if type(k) in WEAK else load(a) for k, a in ((ar1, x), (ar2, y))])
    return unique(concat([as_type(x, dtype), as_type(y, dtype)], axis=None))


@routine
def intersect1d(
    ar1: Any, ar2: Any, assume_unique: bool = False, return_indices: bool = False
) -> Any:
    """The distinct elements of both arrays, in order, and on request where each has them first."""
    if not return_indices:
        merged = sort(concat(_sets(ar1, ar2, assume_unique)))
        return merged[:-1][merged[1:] == merged[:-1]]
    (x, in_x), (y, in_y) = (unique(each, return_index=True) for each in arrays(ar1, ar2))
    order, places = argsort(concat([x, y])), concat([in_x, in_y])
    merged, places = gather(concat([x, y]), order), gather(places, order)
    (twins,) = nonzero(merged[1:] == merged[:-1])
    return gather(merged, twins), gather(places, twins), gather(places, twins + 1)


@routine
def setdiff1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The distinct elements of `ar1` that are not in `ar2`; in order unless `assume_unique`."""
    x, y = arrays(ar1, ar2)
    x = flat(x) if assume_unique else unique(x)
    return x[isin(x, y, invert=True)]


@routine
def setxor1d(ar1: Any, ar2: Any, assume_unique: bool = False) -> Array:
    """The distinct elements that are in just one of two arrays, in order."""
    merged = sort(concat(_sets(ar1, ar2, assume_unique)))
    is_first = _is_first(merged, equal_nan=False)
    return merged[is_first & concat([is_first[1:], is_first[:1]])]
