"""NumPy's ``out=``."""

from __future__ import annotations

from typing import Any, TypeVar

import numpy as np

from .._base import dtypes as dt
from .._base.shapes import broadcasts_to
from .handle import Handle

A = TypeVar("A")

_ARRAYS = Handle, np.ndarray


def target_of(name: str, out: Any) -> Any:
    """The array that `out` names: ours or NumPy's, alone or in a tuple of one."""
    if type(out) is tuple:
        if len(out) != 1:
            raise ValueError(f"{name}: a tuple as out must have one array, not {len(out)}")
        (out,) = out
    if out is ...:  # NumPy's way to ask for a 0-d array, and no number
        return None
    if out is not None and not isinstance(out, _ARRAYS):
        raise TypeError(f"{name}: out must be of ArrayType, not {type(out).__name__}")
    return out


def deliver(
    name: str, result: A, out: Any, casting: str = "same_kind", broadcasts: bool = False
) -> A:
    """`result`, or `out` after the result is written to it."""
    if out is ... and not result.shape:  # type: ignore[attr-defined]
        return result[...]  # type: ignore[index]
    if out is None or (out := target_of(name, out)) is None:
        return result
    shape, dtype = result.shape, result.dtype  # type: ignore[attr-defined]
    if out.shape != shape and not (broadcasts and broadcasts_to(shape, out.shape)):
        fault = "a non-broadcastable" if broadcasts else "wrong"
        raise ValueError(f"{name}: out has {fault} shape {out.shape}, not {shape}")
    if dtype is not out.dtype:
        what = f"ufunc {name!r} output " if broadcasts else ""
        check_cast(name, dtype, dtype_of_out(name, out), casting, what)
        if not shape:  # an assignment would refuse a number that does not fit
            result = result[...]  # type: ignore[index]
    out[slice(None) if shape else ...] = result
    return out


def dtype_of_out(name: str, out: Any) -> dt.DType:
    return dt.as_dtype(name, dt.native(target_of(name, out).dtype))


def wide_enough(name: str, dtype: dt.DType, out: Any) -> dt.DType:
    """The dtype in which to reduce values of `dtype`, so that a wider `out` gets all its digits."""
    if out is None or target_of(name, out) is None:
        return dtype
    target = dtype_of_out(name, out)
    wider = dt.promote(dtype, target)
    return dtype if wider.kind == "f" and {dtype.kind, target.kind} == {"i", "u"} else wider


def check_cast(name: str, source: dt.DType, target: dt.DType, casting: Any, what: str = "") -> None:
    if source is not target and not np.can_cast(source._numpy, target._numpy, casting):
        raise TypeError(
            f"{name}: Cannot cast {what}from {source} to {target} by the rule {casting!r}"
        )
