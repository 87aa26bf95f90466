"""Connected components, by merging the runs of true elements along the last axis."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._base import layouts
from ..._numpy.routines._common import gather, iota
from ..._primitives.indexing import ACCUMULATE
from ..._runtime.record import record
from ..._transforms.replay import replayed
from .._arguments import as_dtype, constant, write
from .._blocks import is_cut_cheaply
from .._delegation import computed
from ._arguments import real_input
from ._windows import neighbour

#: How often the paths to the roots are shortened, and by what factor. They are long only where many
#: edges were merged. Where steps are costly, fewer and longer ones fuse better.
_SHORT_JUMPS, _LONG_JUMPS = ((2,) * 5, (2,) * 2), ((8, 8), (8,))


def cross(ndim: int) -> Any:
    """The structure of an element and those that share a face with it."""
    return np.abs(np.indices((3,) * ndim) - 1).sum(axis=0) <= 1


def is_connectivity(structure: Any) -> bool:
    return set(structure.shape) <= {3} and np.array_equal(structure, np.flip(structure))


def _padded(mask: Array) -> Array:
    return xp.pad(mask, [*[(1, 1)] * (mask.ndim - 1), (2, 1)], constant_values=False)


def _shifted(padded: Array, tap: Sequence[int], back: int = 0) -> Array:
    """What an element of the structure lies on, or what lies before that in its row."""
    return neighbour(padded, (*[3] * (padded.ndim - 1), 4), (*tap[:-1], tap[-1] + 1 - back))


@replayed
def _touches(mask: Array, tap: Sequence[int], has_runs: bool) -> Array:
    padded, own = _padded(mask), (1,) * mask.ndim
    touches = mask & _shifted(padded, tap)
    if has_runs:  # the first place where two runs touch is enough
        touches &= ~(_shifted(padded, own, back=1) & _shifted(padded, tap, back=1))
    return touches.reshape(-1)


def _in_words(x: Array) -> Array:
    """The elements as a vector, with zeros up to a multiple of 8."""
    rest = xp.zeros(-x.size % 8, dtype=x.dtype, device=x.device)
    return xp.concat([x.reshape(-1), rest]) if rest.size else x.reshape(-1)


@replayed
def _starts_within_words(mask: Array, has_runs: bool) -> Array:
    """For each element, how many runs start from the last multiple of 8 up to it.

    One product sums the bytes of a word, which leaves an eighth of the elements to be scanned.
    """
    starts = mask & ~_shifted(_padded(mask), (1,) * mask.ndim, back=1) if has_runs else mask
    words = _in_words(starts.astype(dt.uint8)).view(dt.uint64)
    return (words * 0x0101010101010101).view(dt.uint8)


@replayed
def _starts_before_words(within: Array, dtype: dt.DType) -> Array:
    return xp.cumulative_sum(within[7::8], dtype=dtype, include_initial=True)


@replayed
def _runs_at(within: Array, before: Array, places: Array) -> Array:
    """The run of the element at each flat place, numbered from 1."""
    return gather(before, places >> 3).astype(dt.int64) + gather(within, places)


@replayed
def _merged(parent: Array, a: Array, b: Array, jumps: Sequence[int]) -> Array:
    """Hang the greater parent of each edge's ends under the lesser, if it is a root."""
    a, b = gather(parent, a), gather(parent, b)
    high = xp.maximum(a, b)
    low = xp.where(gather(parent, high) == high, xp.minimum(a, b), high)
    hung = record(ACCUMULATE, (load(parent), load(low), load(high)), 0, "minimum")  # all in range
    parent = wrap(hung)
    for length in jumps:
        table = parent
        for _ in range(length - 1):
            parent = gather(table, parent)
    return parent


@replayed
def _are_any_apart(parent: Array, a: Array, b: Array) -> Array:
    return xp.any(gather(parent, a) != gather(parent, b))


def _roots(parent: Array, a: Array, b: Array) -> Array:
    """For each of the vertices 0, 1, ..., the least that edges from `a` to `b` connect it with."""
    if not is_cut_cheaply(a):  # all rounds take all edges, and so are one program
        first, later = _LONG_JUMPS
        parent = _merged(parent, a, b, first) if a.size else parent
        while a.size:
            parent = _merged(parent, a, b, later)
            if not _are_any_apart(parent, a, b):
                break
        return parent
    while a.size:
        parent = _merged(parent, a, b, _SHORT_JUMPS[4 * a.size <= parent.size])
        (left,) = xp.nonzero(gather(parent, a) != gather(parent, b))
        a, b = gather(a, left), gather(b, left)
    while xp.any((above := gather(parent, parent)) != parent):
        parent = gather(above, above)
    return parent


@replayed
def _numbers(root: Array, dtype: dt.DType) -> Array:
    is_root = root == xp.arange(root.size, device=root.device)
    return gather(xp.cumulative_sum(is_root, dtype=dtype) - 1, root)


@replayed
def _painted(mask: Array, within: Array, before: Array, numbers: Array) -> Array:
    run = (before[:-1, None] + within.reshape(-1, 8)) * _in_words(mask).reshape(-1, 8)
    labels = gather(numbers, run.astype(dt.int64))  # run 0 has the number 0
    return labels.reshape(-1)[: mask.size].reshape(mask.shape)


def components(mask: Array, structure: Any) -> tuple[Array, int]:
    """Labels from 1, in the order of the components' first elements, and how many there are."""
    middle, dtype = (1,) * (mask.ndim - 1), dt.int32 if mask.size < 2**31 else dt.int64
    has_runs, strides = bool(structure[*middle, 0]), layouts.contiguous(mask.shape)[1]
    taps = [tap for tap in np.argwhere(structure).tolist() if tap < [*middle, 0]]
    places = [xp.nonzero(_touches(mask, tap, has_runs))[0] for tap in taps]
    within = _starts_within_words(mask, has_runs)
    before = _starts_before_words(within, dtype)
    root = iota(int(before[-1]) + 1, mask.device)
    if taps:
        steps = [layouts.dot([i - 1 for i in tap], strides) for tap in taps]
        near = xp.concat(places)
        far = xp.concat([x + step for x, step in zip(places, steps, strict=True)])
        near, far = _runs_at(within, before, near), _runs_at(within, before, far)
        del places
        root = _roots(root, near, far)
        del near, far
    numbers = _numbers(root, dtype)
    return _painted(mask, within, before, numbers), int(xp.max(numbers))


@computed("ndimage")
def label(input: Any, structure: Any = None, output: Any = None) -> Any:
    """Number the connected groups of nonzero elements, and count them. This reads the array."""
    x = real_input("label", input)
    structure = cross(x.ndim) if structure is None else constant(structure).astype(bool)
    if structure.ndim != x.ndim:
        raise RuntimeError("label: structure and input must have equal rank")
    if set(structure.shape) - {3}:
        raise ValueError("label: structure dimensions must be equal to 3")
    if not is_connectivity(structure):
        raise AssertionError("label: Structuring element is not symmetric")
    is_array = isinstance(output, Array | np.ndarray)
    if is_array and output.shape != x.shape:
        raise ValueError(f"label: output shape not correct: {output.shape} is not {x.shape}")
    dtype = None if output is None else as_dtype(output.dtype if is_array else output)
    if x.ndim and x.size:
        labels, count = components(x.astype(dt.bool, copy=False), structure)
    else:
        labels, count = (x != 0).astype(dt.int32), int(xp.any(x))
    if dtype is not None:
        if np.array(count).astype(dtype._numpy) != count:
            raise RuntimeError("label: insufficient bit-depth in requested output type")
        labels = labels.astype(dtype)
    if is_array:
        write(labels, output)
        return count
    return labels, count
