"""The host's gathers and scatters.

NumPy is several times quicker with one index array than with several, and `ufunc.at` only with a
vector. So an array is seen as (before, places, after), and the indices together name a place.
"""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any

import numpy as np

from .._base import parallel
from .._base.shapes import gathered_shape
from .base import Value

_FEW = 2**10  # NumPy has moved so many elements before their places are worked out
_SHARED_GATHER = 2**22  # bytes, which one thread has moved before another helps
_LINE = 32  # bytes that could be copied in the time that it takes to reach a place
_SHORT_ROW = 64  # NumPy is slow to start a row, so such a one is written as one item
_SPARSE = 2**9  # elements of a mask for each true one
_BATCH = 2**15  # positions, which stay in the cache


def subscript(indices: Sequence[Value], axis: int) -> tuple[Any, ...]:
    return (*(slice(None),) * axis, *indices)


def nonzero(mask: Value, count: int) -> Value:
    """The positions of the true elements of a vector. Few are looked for eight at a time."""
    if mask.size < _SPARSE * max(count, _FEW // 2):
        return mask.nonzero()[0]
    whole = mask.size - mask.size % 8
    words = mask[:whole].view(np.uint64)
    places = (words != 0).nonzero()[0]
    inner = words[places].view(bool).nonzero()[0]
    return np.concatenate([8 * places[inner >> 3] + inner % 8, whole + mask[whole:].nonzero()[0]])


def _by_places(x: Value, indices: Sequence[Value], axis: int) -> tuple[Value, Value]:
    """A row-major array with three axes, and one vector of indices into the second."""
    stop, places = axis + len(indices), indices[0]
    for index, length in zip(indices[1:], x.shape[axis + 1 : stop], strict=True):
        places = places * length + (index % length if index.min() < 0 else index)
    return x.reshape(prod(x.shape[:axis]), prod(x.shape[axis:stop]), -1), places.ravel()


def gather(x: Value, *args: Any) -> Value:
    # The indices are in range already, and with "wrap" NumPy neither checks them nor buffers.
    *indices, axis = args
    if len(indices) == 1 and x.flags.c_contiguous:
        places = prod(x.shape[:axis]) * args[0].size
        if places * max(prod(x.shape[axis + 1 :]) * x.itemsize, _LINE) < _SHARED_GATHER:
            return x.take(args[0], axis, None, "wrap")
    size = prod(shape := gathered_shape(x.shape, [index.shape for index in indices], axis))
    if size < _FEW or not (x.flags.c_contiguous or (len(indices) > 1 and x.size <= size)):
        return x[subscript(indices, axis)]
    x, places = _by_places(x if x.flags.c_contiguous else parallel.copy(x), indices, axis)
    result = np.empty((len(x), places.size, x.shape[2]), x.dtype)
    if len(x) > 1:
        cuts = parallel.parts(result.shape, (1, 2))
        parallel.each(lambda cut: x[cut].take(places, 1, result[cut], "wrap"), cuts)
    else:
        cuts = parallel.parts(result.shape[1:], (1,))
        parallel.each(lambda cut: x[0].take(places[cut], 0, result[0][cut], "wrap"), cuts)
    return result.reshape(shape)


def assign(x: Value, values: Value, *args: Any) -> None:
    *indices, axis, _ = args
    shape = gathered_shape(x.shape, [index.shape for index in indices], axis)
    if prod(shape) < _FEW or not x.flags.c_contiguous:
        x[subscript(indices, axis)] = values
        return
    x, places = _by_places(x, indices, axis)
    values = np.broadcast_to(values, shape).reshape(len(x), places.size, -1)
    if 1 < (width := x.shape[2]) <= _SHORT_ROW and values.strides[2] == x.itemsize:
        x, values = (each.view(f"V{width * x.itemsize}") for each in (x, values))
    if x.shape[2] == 1:
        x, values = x[..., 0], values[..., 0]
    if places.size < _FEW:
        x[:, places] = values
    else:
        for line, new in zip(x, values, strict=True):
            line[places] = new


def _accumulate(ufunc: np.ufunc, x: Value, places: Value, values: Value) -> None:
    """Element by element, and in the order of the indices, as NumPy would."""
    before, length, after = x.shape
    places = places % length if before > 1 and places.min() < 0 else places
    values, rows = values.reshape(before, places.size, after), max(_BATCH // after, 1)
    for lines in parallel.spans(before, max(rows // places.size, 1)):
        starts = np.arange(lines.start, lines.stop)[:, None] * length
        for span in parallel.spans(places.size, rows):
            positions = starts + places[span]
            if after > 1:
                positions = positions[..., None] * after + np.arange(after)
            ufunc.at(x.reshape(-1), positions.ravel(), values[lines, span].ravel())


def scatter(x: Value, values: Value, *args: Any) -> Value:
    *indices, axis, mode = args
    result = parallel.copy(x)
    if indices[0].dtype.kind == "u":
        indices = [np.minimum(indices[0], np.uint64(len(x) - 1)).view(np.int64)]
        values = values.astype(x.dtype, copy=False)
    if mode == "set":
        assign(result, values, *args)
        return result
    # ufunc.at misreads values that have to be broadcast along the index.
    shape = gathered_shape(x.shape, [index.shape for index in indices], axis)
    ufunc, values = getattr(np, mode), np.broadcast_to(values, shape)
    if x.ndim == 1:
        ufunc.at(result, indices[0].ravel(), values.reshape(-1))
    elif values.size < _FEW:
        ufunc.at(result, subscript(indices, axis), values)
    else:
        _accumulate(ufunc, *_by_places(result, indices, axis), values)
    return result
