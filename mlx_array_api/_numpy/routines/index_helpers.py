"""Arrays of indices, and conversions between them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from math import prod
from typing import Any

import numpy as np

from ..._api.creation import arange, asarray, ones, zeros
from ..._api.manipulation import broadcast_to, stack
from ..._api.searching import nonzero
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._array.keys import unravel
from ..._base import dtypes as dt
from ..._base.devices import Device
from ..._base.shapes import as_int, as_ints, as_shape
from ._common import array, arrays, gather, in_range, integers, iota, routine

# These three deal in Python's slices and integers alone.
s_ = np.s_
index_exp = np.index_exp
ndindex = np.ndindex


def spread(vectors: list[Array]) -> tuple[Array, ...]:
    """Each vector along an axis of its own."""
    count = len(vectors)
    return tuple(x.reshape(*[1] * a, x.size, *[1] * (count - a - 1)) for a, x in enumerate(vectors))


def dense(lines: tuple[Array, ...]) -> Array:
    """The stacked grids of vectors that each have an axis of their own."""
    return stack([broadcast_to(line, tuple(x.size for x in lines)) for line in lines])


@routine
def indices(dimensions: Any, dtype: dt.DTypeLike = int, sparse: bool = False) -> Any:
    """The coordinates of a grid, stacked; or if `sparse`, a tuple of them that broadcast."""
    lines = spread([arange(n, dtype=dtype) for n in as_shape("indices", dimensions)])
    return lines if sparse else dense(lines) if lines else zeros(0, dtype=dtype)


@routine
def ix_(*args: Any) -> tuple[Array, ...]:
    """Vectors of indices or masks, shaped to select all their combinations."""
    vectors = []
    for given, x in zip(args, arrays(*args), strict=True):
        if x.ndim != 1:
            raise ValueError(f"ix_: Cross index must be 1 dimensional, got shape {x.shape}")
        if not x.size and not hasattr(given, "dtype"):
            x = x.astype(dt.int64)
        vectors.append(nonzero(x)[0] if x.dtype is dt.bool else x)
    return spread(vectors)


def ndenumerate(arr: Any) -> Iterator[tuple[tuple[int, ...], Array]]:
    """Each index of an array, with the element there."""
    x = array(arr)
    return ((index, x[index]) for index in np.ndindex(x.shape))


def _is_column_major(name: str, order: str) -> bool:
    if order not in ("C", "F"):
        raise ValueError(f"{name}: order must be 'C' or 'F', not {order!r}")
    return order == "F"


@routine
def unravel_index(indices: Any, shape: Any, order: str = "C") -> tuple[Array, ...]:
    """Flat positions in an array of a shape, as one array of indices for each axis."""
    name = "unravel_index"
    shape = as_ints(name, "each dimension", shape)
    if min(shape, default=0) < 0:
        raise ValueError(f"{name}: negative dimensions are not allowed: {shape}")
    size, step = prod(shape), -1 if _is_column_major(name, order) else 1
    if size >= 2**63:
        raise ValueError(f"{name}: an array of shape {shape} is too big")
    positions = in_range(
        integers(name, "indices", indices),
        size,
        "raise",
        lambda i: ValueError(f"{name}: index {i} is out of bounds for array with size {size}"),
    )
    if positions.ndim and not shape:
        raise ValueError(f"{name}: multiple indices are not supported for 0d arrays")
    return tuple(map(wrap, unravel(load(positions), shape[::step])))[::step] if shape else ()


@routine
def ravel_multi_index(multi_index: Any, dims: Any, mode: Any = "raise", order: str = "C") -> Array:
    """Flat positions from one array of indices for each axis. They may "wrap", or "clip"."""
    name = "ravel_multi_index"
    dims = as_ints(name, "each dimension", dims)
    modes = [mode] * len(dims) if isinstance(mode, str) else mode
    if not len(multi_index) == len(modes) == len(dims):
        raise ValueError(f"{name}: needs an index and a mode for each of the dimensions {dims}")
    if prod(dims) >= 2**63:
        raise ValueError(f"{name}: an array of shape {dims} is too big")

    def invalid(index: int) -> Exception:
        return ValueError(f"{name}: invalid entry {index} in coordinates for shape {dims}")

    axes = list(zip(arrays(*multi_index), dims, modes, strict=True))
    if 0 in dims and all(index.size for index, _, _ in axes):
        raise ValueError(f"{name}: an array of shape {dims} has no elements to index")
    result: Any = 0
    for index, length, how in axes[:: -1 if _is_column_major(name, order) else 1]:
        result = result * length + in_range(integers(name, "indices", index), length, how, invalid)
    return array(result)


@routine
def diag_indices(n: int, ndim: int = 2) -> tuple[Array, ...]:
    """The indices of the main diagonal of a cube with side `n`."""
    return tuple(arange(as_int("diag_indices", "n", n)) for _ in range(ndim))


@routine
def diag_indices_from(arr: Any) -> tuple[Array, ...]:
    """The indices of the main diagonal of an array whose axes all have one length."""
    x = array(arr)
    if x.ndim < 2 or len(set(x.shape)) > 1:
        raise ValueError(
            f"diag_indices_from: must be at least 2-d with axes of equal length, not {x.shape}"
        )
    return tuple(iota(len(x), x.device) for _ in x.shape)


def _triangle(name: str, n: int, k: int, m: int | None, device: Device | None = None) -> Any:
    """The count follows from the shape, so unlike `nonzero` this need not read a mask."""
    rows, columns = as_shape(name, (n, n if m is None else m))
    k, lower = as_int(name, "k", k), name.startswith("tril")
    edges = (np.arange(rows) + max(-rows, min(k, columns)) + lower).clip(0, columns)
    lengths = edges if lower else columns - edges
    starts, (used,) = lengths.cumsum() - lengths, lengths.nonzero()
    place = arange(int(lengths.sum()), device=device)
    if not used.size:
        return place, place.copy()
    is_first = zeros(place.size, dtype=dt.bool, device=place.device).at[starts[used]].set(True)
    row = is_first.cumsum() + (int(used[0]) - 1)
    shifts = starts if lower else starts - edges
    return row, place - gather(asarray(shifts, device=place.device), row)


def tril_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices on and below diagonal `k` of an `n` by `m` matrix."""
    return _triangle("tril_indices", n, k, m)


def triu_indices(n: int, k: int = 0, m: int | None = None) -> tuple[Array, Array]:
    """The indices on and above diagonal `k` of an `n` by `m` matrix."""
    return _triangle("triu_indices", n, k, m)


def _triangle_of(name: str, arr: Any, k: int) -> Any:
    x = array(arr)
    if x.ndim != 2:
        raise ValueError(f"{name}: input array must be 2-d, got shape {x.shape}")
    return _triangle(name, x.shape[0], k, x.shape[1], x.device)


def tril_indices_from(arr: Any, k: int = 0) -> tuple[Array, Array]:
    """The indices on and below diagonal `k` of a matrix."""
    return _triangle_of("tril_indices_from", arr, k)


def triu_indices_from(arr: Any, k: int = 0) -> tuple[Array, Array]:
    """The indices on and above diagonal `k` of a matrix."""
    return _triangle_of("triu_indices_from", arr, k)


def mask_indices(n: int, mask_func: Callable[..., Any], k: int = 0) -> tuple[Array, ...]:
    """The indices that a function such as `triu` keeps of an `n` by `n` matrix."""
    return nonzero(mask_func(ones((n, n), dtype=dt.int64), k))
