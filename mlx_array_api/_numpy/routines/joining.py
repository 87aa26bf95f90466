"""Stacking arrays, and splitting them into views."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from itertools import pairwise
from typing import Any

from ..._api.manipulation import concat, stack
from ..._array import views
from ..._array.array import Array, wrap_any
from ..._array.output import check_cast
from ..._base import dtypes as dt
from ..._base.shapes import MAX_RANK, as_axis, as_ints
from ._common import array, arrays, as_type, cut, routine

_FEW = 32  # more pieces of one shape are stacked first, which saves reshaping each


def with_rank(x: Array, ndim: int) -> Array:
    """A view with axes of length one in front, if `x` has fewer than `ndim`."""
    if (missing := ndim - len(shape := x.shape)) <= 0:
        return x
    return x[(None,) * missing] if shape else wrap_any(views.reshape(x, (1,) * ndim))


def _deep(x: Array) -> Array:
    return x if x.ndim >= 3 else with_rank(x, 2)[..., None]


def _one_or_all(results: list[Array]) -> Any:
    return results[0] if len(results) == 1 else tuple(results)


@routine
def atleast_1d(*arys: Any) -> Any:
    """Each argument as an array of one dimension or more; a tuple if there are several."""
    return _one_or_all([with_rank(array(x), 1) for x in arys])


@routine
def atleast_2d(*arys: Any) -> Any:
    """Each argument as an array of two dimensions or more. A vector becomes a row."""
    return _one_or_all([with_rank(array(x), 2) for x in arys])


@routine
def atleast_3d(*arys: Any) -> Any:
    """Each argument as an array of three dimensions or more. A vector gets shape (1, n, 1)."""
    return _one_or_all([_deep(array(x)) for x in arys])


def _pieces(tup: Iterable[Any], dtype: dt.DTypeLike = None, casting: Any = None) -> list[Array]:
    if not hasattr(tup, "__getitem__"):
        raise TypeError(f"stack: arrays to stack must be a sequence, not {type(tup).__name__}")
    pieces = arrays(*tup)
    if dtype is None:
        return pieces
    dtype = dt.as_dtype("stack", dtype)
    for x in pieces:
        check_cast("stack", x.dtype, dtype, casting)
    return [as_type(x, dtype) for x in pieces]


def _shaped(shaping: Callable[[Array], Array], tup: Any, *how: Any) -> Any:
    """The pieces, each reshaped: a list, or the rows of one array."""
    if type(tup) is Array and tup.ndim and len(tup):
        (whole,) = _pieces([tup], *how)
    else:
        pieces = _pieces(tup, *how)
        if len(pieces) <= _FEW or len({x.shape for x in pieces}) > 1:
            return list(map(shaping, pieces))
        whole = stack(pieces)
    return whole.reshape(len(whole), *shaping(whole[0]).shape)


@routine
def vstack(tup: Sequence[Any], *, dtype: dt.DTypeLike = None, casting: str = "same_kind") -> Array:
    """The arrays joined along the first axis, with vectors as rows."""
    return concat(_shaped(lambda x: with_rank(x, 2), tup, dtype, casting))


@routine
def hstack(tup: Sequence[Any], *, dtype: dt.DTypeLike = None, casting: str = "same_kind") -> Array:
    """The arrays joined along the second axis, or end to end if they are vectors."""
    pieces = _shaped(lambda x: with_rank(x, 1), tup, dtype, casting)
    return concat(pieces, axis=int(len(pieces) > 0 and pieces[0].ndim > 1))


@routine
def dstack(tup: Sequence[Any]) -> Array:
    """The arrays joined along the third axis."""
    return concat(_shaped(_deep, tup), axis=2)


@routine
def column_stack(tup: Sequence[Any]) -> Array:
    """The arrays joined along the second axis, with vectors as columns."""
    return concat(_shaped(lambda x: x if x.ndim > 1 else x.reshape(x.size, 1), tup), axis=1)


@routine
def append(arr: Any, values: Any, axis: int | None = None) -> Array:
    """A copy with `values` at the end of an axis, or of the flattened array."""
    return concat(arrays(arr, values), axis=axis)


def _leaves(nest: Any, depth: int = 0) -> list[tuple[Any, int]]:
    if isinstance(nest, tuple):
        raise TypeError("block: only lists can arrange blocks, not tuples")
    if not isinstance(nest, list):
        return [(nest, depth)]
    if depth == MAX_RANK:
        raise ValueError(f"block: a list cannot nest more than {MAX_RANK} deep")
    if not nest:
        return [(nest, depth + 1)]
    return [leaf for item in nest for leaf in _leaves(item, depth + 1)]


@routine
def block(arrays: Any) -> Array:
    """An array from nested lists of blocks. The innermost lists run along the last axis."""
    leaves, depths = zip(*_leaves(arrays), strict=True)
    if min(depths) != max(depths):
        raise ValueError(f"block: List depths are mismatched: {min(depths)} and {max(depths)}")
    if any([isinstance(leaf, list) for leaf in leaves]):
        raise ValueError("block: a list cannot be empty")
    pieces = _pieces(leaves)
    ndim = max(depths[0], *[x.ndim for x in pieces])
    remaining = iter(pieces)

    def joined(nest: Any, axis: int) -> Array:
        if not axis:
            return with_rank(next(remaining), ndim)
        return concat([joined(item, axis + 1) for item in nest], axis=axis)

    return joined(arrays, -depths[0]).copy()


def _split(name: str, ary: Any, where: Any, axis: int, equal: bool = True) -> list[Array]:
    x = array(ary)
    axis = as_axis(name, axis, x.ndim)
    length = x.shape[axis]
    where = where.tolist() if hasattr(where, "tolist") else where
    if isinstance(where, Iterable):
        ends = [0, *as_ints(name, "each index", where), length]
    elif (count := int(where)) <= 0:
        raise ValueError(f"{name}: number sections must be larger than 0, got {where}")
    elif equal and length % where:
        raise ValueError(f"{name}: array split does not result in an equal division of {length}")
    else:
        each, extra = divmod(length, count)
        ends = [i * each + min(i, extra) for i in range(count + 1)]
    return [cut(x, axis, start, stop) for start, stop in pairwise(ends)]


@routine
def array_split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Like `split`, but the sections may differ in length by one."""
    return _split("array_split", ary, indices_or_sections, axis, equal=False)


@routine
def split(ary: Any, indices_or_sections: Any, axis: int = 0) -> list[Array]:
    """Views of a number of equal sections of an axis, or of the stretches between indices."""
    return _split("split", ary, indices_or_sections, axis)


def _split_fixed(name: str, ary: Any, where: Any, axis: int, least: int) -> list[Array]:
    x = array(ary)
    if x.ndim < least:
        raise ValueError(f"{name}: only works on arrays of {least} or more dimensions")
    return _split(name, x, where, min(axis, x.ndim - 1))


def vsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the first axis."""
    return _split_fixed("vsplit", ary, indices_or_sections, 0, 2)


def hsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the second axis, or along a vector."""
    return _split_fixed("hsplit", ary, indices_or_sections, 1, 1)


def dsplit(ary: Any, indices_or_sections: Any) -> list[Array]:
    """`split` along the third axis."""
    return _split_fixed("dsplit", ary, indices_or_sections, 2, 3)
