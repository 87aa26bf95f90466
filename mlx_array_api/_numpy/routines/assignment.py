"""Functions that write to their first argument."""

from __future__ import annotations

from typing import Any

from numpy import ndarray

from ..._api.creation import full
from ..._api.searching import where as select_where
from ..._array.array import Array, wrap_any
from ..._array.handle import as_view
from ..._array.interop import share
from ..._array.operands import WEAK
from ..._array.output import check_cast
from ..._base import dtypes as dt
from ..._base.shapes import as_axis
from ..._ir.locking import lock
from ._common import (
    as_type,
    beside,
    checked,
    converted,
    flat,
    gather,
    in_range,
    integers,
    iota,
    lined_up,
    routine,
)
from .index_helpers import unravel_index
from .rearranging import resize


def _target(name: str, x: Any) -> Array:
    if isinstance(x, ndarray):  # such as a result of SciPy's
        return share(name, x, Array)
    if type(x) is not Array:
        raise TypeError(f"{name}: can only write to an array, not to {type(x).__name__}")
    return x


@routine
def put(a: Array, ind: Any, v: Any, mode: str = "raise") -> None:
    """Write the values, repeated as needed, at flat positions, which may "wrap", or "clip"."""
    x = _target("put", a)
    index, values = flat(integers("put", "ind", ind, x)), converted(v, x)
    if not index.size or not values.size:
        return
    if mode == "raise" or not x.size:
        index, mode = checked("put", index, 0, x.size), "wrap"
    index = in_range(index, x.size, mode, IndexError)
    x = x if x.ndim else x[None]
    values = flat(values) if values.size in (1, index.size) else resize(values, index.size)
    x[index if x.ndim == 1 else unravel_index(index, x.shape)] = values


@routine
def put_along_axis(arr: Array, indices: Any, values: Any, axis: int | None) -> None:
    """Write one value for each index along an axis: the reverse of `take_along_axis`."""
    name = "put_along_axis"
    x = _target(name, arr)
    index = beside(indices, x)
    if index.dtype.kind not in "iu":
        raise IndexError(f"{name}: `indices` must be an integer array, not {index.dtype}")
    if axis is None and index.ndim != 1:
        raise ValueError(
            f"{name}: with axis=None indices have a single dimension, not {index.ndim}"
        )
    if axis is not None and index.ndim != x.ndim:
        raise ValueError(f"{name}: indices of shape {index.shape} do not fit shape {x.shape}")
    if axis is None:
        put(x, index, full(index.shape, converted(values, x)))
        return
    key = [lined_up(iota(n, x.device), a, x.ndim) for a, n in enumerate(x.shape)]
    axis = as_axis(name, axis, x.ndim)
    key[axis] = checked(name, index, axis, x.shape[axis])
    x[tuple(key)] = values


def _write_where(x: Array, mask: Array, values: Array) -> None:
    with lock:  # or the old values would undo what another thread writes meanwhile
        x[...] = select_where(mask, values, x)


def _mask(name: str, mask: Any, x: Array) -> Array:
    chosen = as_type(beside(mask, x), dt.bool)
    if chosen.size != x.size:
        raise ValueError(f"{name}: mask and data must be the same size: {chosen.size}, {x.size}")
    return chosen.reshape(x.shape)


@routine
def putmask(a: Array, /, mask: Any, values: Any) -> None:
    """Where the mask holds, write the element that the repeated values have at that position."""
    x = _target("putmask", a)
    chosen, new = _mask("putmask", mask, x), converted(values, x)
    if new.size:
        _write_where(x, chosen, resize(new, x.shape if new.size > 1 else ()))


@routine
def place(arr: Array, mask: Any, vals: Any) -> None:
    """Where the mask holds, write the values one after another, repeated as needed."""
    x = _target("place", arr)
    chosen, new = _mask("place", mask, x), flat(converted(vals, x))
    if new.size:
        turns = (chosen.cumsum() - 1) % new.size
        _write_where(x, chosen, gather(new, turns).reshape(x.shape))
    elif chosen.any():
        raise ValueError("place: Cannot insert from an empty array")


@routine
def copyto(dst: Array, src: Any, casting: str = "same_kind", where: Any = True) -> None:
    """Write `src`, broadcast, to the elements of `dst` that `where` chooses."""
    x = _target("copyto", dst)
    given = dt.promote_scalar(x.dtype, type(src)) if type(src) in WEAK else beside(src, x).dtype
    check_cast("copyto", given, x.dtype, casting)
    if where is True:
        # An assignment would refuse a number that does not fit.
        x[...] = converted(src, x) if getattr(src, "shape", None) == () else src
        return
    mask = beside(where, x)
    if hasattr(where, "dtype"):
        check_cast("copyto", mask.dtype, dt.bool, "safe")
    _write_where(x, mask, converted(src, x))


@routine
def fill_diagonal(a: Array, val: Any, wrap: bool = False) -> None:
    """Write values along the main diagonal. With `wrap` it starts again down a tall matrix."""
    x = _target("fill_diagonal", a)
    if x.ndim < 2 or (x.ndim > 2 and len(set(x.shape)) > 1):
        raise ValueError(
            f"fill_diagonal: must be at least 2-d, and beyond that have axes of equal length, not "
            f"shape {x.shape}"
        )
    values, side = converted(val, x), x.shape[1]
    if not x.size or not values.size:
        return
    view = as_view(x)
    shape, strides, offset = view.layout
    # A wrapped diagonal leaves out one row after each square.
    squares, rest = divmod(len(x), side + 1) if wrap and x.ndim == 2 else (0, min(shape))
    step, period, done = sum(strides), (side + 1) * strides[0], squares * side
    last = wrap_any(view.moved(((rest,), (step,), offset + squares * period)))
    values = resize(values, done + rest) if values.shape else values
    if squares:
        whole = wrap_any(view.moved(((squares, side), (period, step), offset)))
        whole[...] = values[:done].reshape(whole.shape) if values.shape else values
    last[...] = values[done:] if values.shape else values
