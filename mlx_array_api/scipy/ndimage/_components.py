"""Connected components."""

from __future__ import annotations

from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._primitives.components import COMPONENTS
from ..._runtime.record import record
from ..._runtime.tracing import refuse_traced
from .._arguments import as_dtype, constant, write
from .._delegation import computed
from ._arguments import real_input


def cross(ndim: int) -> Any:
    """The structure of an element and those that share a face with it."""
    return np.abs(np.indices((3,) * ndim) - 1).sum(axis=0) <= 1


def is_connectivity(structure: Any) -> bool:
    return set(structure.shape) <= {3} and np.array_equal(structure, np.flip(structure))


def components(mask: Array, structure: Any) -> tuple[Array, int]:
    """Labels from 1, in the order of the components' first elements, and how many there are."""
    refuse_traced("label", node := load(mask))
    steps = [tuple(step) for step in (np.argwhere(structure) - 1).tolist()]
    earlier = tuple([step for step in steps if step < (0,) * mask.ndim])
    labels = wrap(record(COMPONENTS, (node,), earlier))
    return labels, int(xp.max(labels))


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
