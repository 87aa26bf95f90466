"""Connected components, by merging the runs of true elements along the last axis."""

from __future__ import annotations

from math import prod
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather
from .._arguments import as_dtype, constant, write
from .._delegation import computed
from ._arguments import real_input
from ._windows import neighbour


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


def _runs(mask: Array, structure: Any) -> tuple[Array, Array, Array]:
    """Each element's run, numbered from 1, and the two ends of the edges between runs."""
    box, middle = (*structure.shape[:-1], 4), (1,) * (mask.ndim - 1)
    padded = xp.pad(mask, [*[(1, 1)] * len(middle), (2, 1)], constant_values=False)

    def shifted(tap: tuple[int, ...], back: int = 0) -> Array:
        return neighbour(padded, box, (*tap[:-1], tap[-1] + 1 - back))

    own, left = (*middle, 1), (*middle, 0)
    starts = mask & ~shifted(left) if structure[left] else mask
    run = xp.cumulative_sum(starts.reshape(-1), dtype=dt.int32 if mask.size < 2**31 else dt.int64)
    steps = [prod(mask.shape[axis + 1 :]) for axis in range(mask.ndim)]
    near = [xp.zeros(0, dtype=dt.int64, device=mask.device)]
    far = near.copy()
    for tap in map(tuple, np.argwhere(structure).tolist()):
        if tap < left:
            touches = mask & shifted(tap)
            if structure[left]:  # the first place where two runs touch is enough
                touches &= ~(shifted(own, back=1) & shifted(tap, back=1))
            near += xp.nonzero(touches.reshape(-1))
            far.append(near[-1] + sum([(i - 1) * step for i, step in zip(tap, steps, strict=True)]))
    a, b = [gather(run, xp.concat(places)).astype(dt.int64) for places in (near, far)]
    return run, a, b


def components(mask: Array, structure: Any) -> tuple[Array, int]:
    """Labels from 1, in the order of the components' first elements, and how many there are."""
    run, a, b = _runs(mask, structure)
    root = _roots(int(run[-1]) + 1, a, b)
    is_root = root == xp.arange(root.size, device=mask.device)
    number = xp.cumulative_sum(is_root, dtype=run.dtype) - 1
    labels = gather(gather(number, root), run.reshape(mask.shape).astype(dt.int64))
    return xp.where(mask, labels, 0), int(number[-1])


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
