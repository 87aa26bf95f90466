"""Connected components, by merging the runs of true elements along the last axis."""

from __future__ import annotations

from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather
from .._arguments import as_dtype, constant, write
from .._delegation import computed
from ._arguments import real_input
from ._windows import extended, neighbour


def cross(ndim: int) -> Any:
    """The structure of an element and those that share a face with it."""
    return np.abs(np.indices((3,) * ndim) - 1).sum(axis=0) <= 1


def is_connectivity(structure: Any) -> bool:
    return set(structure.shape) <= {3} and np.array_equal(structure, np.flip(structure))


def _roots(count: int, a: Array, b: Array) -> Array:
    """For each vertex, the least one that the edges from `a` to `b` connect it with."""
    parent = xp.arange(count, device=a.device)
    while a.size:
        parent = parent.at[xp.maximum(a, b)].min(xp.minimum(a, b))
        while True:
            above = gather(parent, parent)
            parent = gather(above, above)
            if xp.all(parent == above):
                break
        a, b = gather(parent, a), gather(parent, b)
        (apart,) = xp.nonzero(a != b)
        a, b = gather(a, apart), gather(b, apart)
    return parent


def components(mask: Array, structure: Any) -> tuple[Array, int]:
    """Labels from 1, in the order of the components' first elements, and how many there are."""
    ndim, box = mask.ndim, structure.shape
    middle = (1,) * ndim

    def shifted(x: Array, tap: Any) -> Array:
        return neighbour(extended(x, box, middle, "constant", False), box, tap)

    left = (*middle[1:], 0)
    starts = mask & ~shifted(mask, left) if structure[left] else mask
    index_dtype = dt.int32 if mask.size < 2**31 else dt.int64
    run = xp.cumulative_sum(starts.reshape(-1), dtype=index_dtype)  # numbered from 1
    steps = [int(np.prod(mask.shape[axis + 1 :])) for axis in range(ndim)]
    a = [xp.zeros(0, dtype=index_dtype, device=mask.device)]
    b = a.copy()
    for tap in map(tuple, np.argwhere(structure).tolist()):
        if tap < left:
            # Two runs that touch do so where one of them starts.
            touches = (starts & shifted(mask, tap)) | (mask & shifted(starts, tap))
            (places,) = xp.nonzero(touches.reshape(-1))
            a.append(gather(run, places))
            b.append(
                gather(run, places + sum([(i - 1) * s for i, s in zip(tap, steps, strict=True)]))
            )
    count = int(run[-1]) + 1
    root = _roots(count, xp.concat(a).astype(dt.int64), xp.concat(b).astype(dt.int64))
    number = xp.cumulative_sum(root == xp.arange(count, device=mask.device), dtype=index_dtype) - 1
    own_run = xp.where(mask, run.reshape(mask.shape), 0).astype(dt.int64)
    return gather(gather(number, root), own_run), int(number[-1])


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
        labels, count = components(x != 0, structure)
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
