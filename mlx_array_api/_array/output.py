"""NumPy's ``out=``."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from .._base import dtypes as dt
from .._base.shapes import broadcasts_to
from .handle import Handle

if TYPE_CHECKING:
    from .array import Array


def target_of(name: str, out: Any) -> Any:
    """The array that `out` names: ours or NumPy's, alone or in a tuple of one."""
    if type(out) is tuple and len(out) == 1:
        (out,) = out
    if out is not None and not isinstance(out, Handle | np.ndarray):
        raise TypeError(f"{name}: out must be an array, not {type(out).__name__}")
    return out


def deliver(
    name: str, result: Array, out: Any, casting: str = "same_kind", broadcasts: bool = False
) -> Array:
    """`result`, or `out` after the result is written to it."""
    if out is None or (out := target_of(name, out)) is None:
        return result
    if out.shape != result.shape and not (broadcasts and broadcasts_to(result.shape, out.shape)):
        raise ValueError(f"{name}: out has shape {out.shape}, not {result.shape}")
    check_cast(name, result.dtype, dt.as_dtype(name, out.dtype), casting)
    out[...] = result
    return out


def check_cast(name: str, source: dt.DType, target: dt.DType, casting: Any) -> None:
    if source is not target and not np.can_cast(source._numpy, target._numpy, casting):
        raise TypeError(f"{name}: Cannot cast from {source} to {target} by the rule {casting!r}")
