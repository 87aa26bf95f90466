"""Finding and choosing elements by conditions."""

from __future__ import annotations

from collections.abc import Sequence
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

from ..._api.creation import asarray, zeros, zeros_like
from ..._api.data_types import result_type
from ..._api.indexing import take_along_axis
from ..._api.manipulation import broadcast_arrays, stack
from ..._api.searching import nonzero, where
from ..._array.array import Array
from ..._array.operands import WEAK
from ..._array.output import deliver
from ..._base import dtypes as dt
from ._common import (
    array,
    arrays,
    as_type,
    beside,
    checked,
    flat,
    gather,
    in_range,
    integers,
    or_number,
    representatives,
    routine,
)
from .joining import with_rank
from .rearranging import along_or_flat


@routine
def flatnonzero(a: Any) -> Array:
    """The flat positions of the elements that are not zero. Evaluates `a`."""
    return nonzero(flat(array(a)))[0]


@routine
def argwhere(a: Any) -> Array:
    """A row of indices for each element that is not zero. Evaluates `a`."""
    x = array(a)
    if not x.ndim:
        return zeros((flatnonzero(x).size, 0), dtype=dt.int64, device=x.device)
    return stack(nonzero(x), axis=1)


@routine
def compress(condition: Any, a: Any, axis: int | None = None, out: Any = None) -> Array:
    """The slices along an axis, or the elements, where a vector is true. Evaluates `condition`."""
    mask, x = arrays(condition, a)
    if mask.ndim != 1:
        raise ValueError(f"compress: condition must be a vector, got shape {mask.shape}")
    x, axis = along_or_flat("compress", x, axis)
    index = checked("compress", flatnonzero(mask), axis, x.shape[axis])
    return deliver("compress", gather(x, index, axis), out)


@routine
def extract(condition: Any, arr: Any) -> Array:
    """The elements where the flattened condition is true. Evaluates `condition`."""
    mask, x = arrays(condition, arr)
    return compress(flat(mask), x)


def _alternatives(choices: Sequence[Any], chooser: Array) -> list[Array]:
    """The choices in their common dtype, to which Python's numbers adapt."""
    ours = representatives(choices)
    given = [x if type(x) in WEAK else beside(x, chooser, *ours) for x in choices]
    strong = any(isinstance(x, Array) for x in given)
    dtype = result_type(*given) if strong else beside(given, chooser).dtype
    if dtype.kind in "iu":  # NumPy wraps an integer that does not fit
        given = [np.array(x).astype(dtype._numpy).item() if type(x) is int else x for x in given]
    return [asarray(x, dtype=dtype, device=getattr(x, "device", chooser.device)) for x in given]


@routine
def select(condlist: Sequence[Any], choicelist: Sequence[Any], default: Any = 0) -> Array:
    """For each element, the choice of the first condition that holds, or else `default`."""
    if len(condlist) != len(choicelist) or not len(condlist):
        raise ValueError(
            f"select: needs as many choices as conditions, and at least one, got "
            f"{len(choicelist)} and {len(condlist)}"
        )
    masks = arrays(*condlist)
    *choices, result = _alternatives([*choicelist, default], masks[0])
    for mask, choice in zip(masks[::-1], choices[::-1], strict=True):
        if mask.dtype is not dt.bool:
            raise TypeError(f"select: each condition must be boolean, not {mask.dtype}")
        result = where(mask, choice, result)
    return result


@routine
def choose(a: Any, choices: Any, out: Any = None, mode: str = "raise") -> Array:
    """For each element, the choice whose number `a` has there. A number may "wrap", or "clip"."""
    index = integers("choose", "a", a)
    table = stack(broadcast_arrays(*_alternatives(list(choices), index)), axis=-1)
    count = table.shape[-1]
    index = in_range(
        index, count, mode, lambda i: ValueError(f"choose: invalid entry {i} for {count} choices")
    )[..., None]
    broadcast_arrays(index, table)  # for its error
    result = take_along_axis(with_rank(table, index.ndim), with_rank(index, table.ndim))
    return deliver("choose", or_number(result[..., 0].copy()), out)


def piecewise(x: Any, condlist: Any, funclist: Sequence[Any], *args: Any, **kw: Any) -> Array:
    """Each function of the elements where its condition holds, and zero elsewhere.

    A constant may stand for a function, and one more than there are conditions is for the rest.
    A function gets just its elements, as a vector, so its condition is evaluated.
    """
    x = array(x)
    conditions = as_type(beside(condlist, x), dt.bool)
    listed = isinstance(condlist, list | tuple) and conditions.ndim > 1
    masks = list(conditions) if listed or conditions.ndim > x.ndim else [conditions]
    count = len(masks)
    if len(funclist) == count + 1:
        masks.append(~reduce(or_, masks))
    if len(funclist) != len(masks):
        raise ValueError(
            f"piecewise: {count} or {count + 1} functions are expected, not {len(funclist)}"
        )
    result = zeros_like(x)
    for mask, function in zip(masks, funclist, strict=True):
        if not callable(function):
            result[mask] = function
        elif (chosen := x[mask]).size:
            result[mask] = function(chosen, *args, **kw)
    return result
