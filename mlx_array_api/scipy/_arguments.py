"""The arguments of SciPy's functions as our arrays."""

from __future__ import annotations

from typing import Any

import numpy as np

import mlx_array_api as xp

from .._array.array import Array
from .._array.operands import floats_beside
from .._base import dtypes as dt
from ._delegation import Unsupported


def operand(x: Any, beside: Array | None = None) -> Array:
    """An array of ours, on the device of `beside` if it is new. SciPy gets what we cannot hold."""
    if type(x) is Array:
        return x
    if isinstance(x, np.ma.MaskedArray):
        raise Unsupported("masked arrays")
    device = None if beside is None else beside.device
    try:
        with floats_beside(beside):
            return xp.asarray(x, device=device)
    except (TypeError, ValueError, OverflowError):
        raise Unsupported("data that is not numbers of our dtypes") from None


def operands(*given: Any) -> list[Array]:
    """Arrays of ours. New ones join the first that is ours already."""
    first = next((x for x in given if type(x) is Array), None)
    return [operand(x, first) for x in given]


def as_dtype(dtype: Any) -> dt.DType:
    """Ours for any of NumPy's ways to name a dtype."""
    if isinstance(dtype, dt.DType):
        return dtype
    if (found := dt.FROM_NUMPY.get(np.dtype(dtype))) is None:
        raise Unsupported(f"dtype {np.dtype(dtype)}")
    return found


def constant(x: Any) -> Any:
    """A small argument as NumPy's array, without its derivative. This reads it."""
    return np.array(xp.stop_gradient(x) if type(x) is Array else x)


def write(result: Array, out: Any) -> Any:
    """Fill an array that the caller gave for the result, be it ours or NumPy's."""
    out[...] = result if type(out) is Array else np.asarray(result)
    return out
