"""Python's functions of single elements, applied to arrays in a loop."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._api.creation import asarray
from .._api.manipulation import broadcast_arrays
from .._api.ufuncs import binary_ufunc, unary_ufunc
from .._array.array import Array
from .._array.handle import load
from .._ir.node import TRACED

__all__ = ["frompyfunc"]


def _items(x: Array) -> list[Any]:
    # Python's numbers are far quicker, but a transform could not follow them.
    return list(x.reshape(-1)) if load(x).route is TRACED else x.reshape(-1).tolist()


def frompyfunc(func: Callable[..., Any], /, nin: int, nout: int, *, identity: Any = ...) -> Any:
    """A function of `nin` scalars as a ufunc. It gives numbers, where NumPy's gives objects."""

    def apply(*args: Any) -> Any:
        if len(args) != nin:
            raise TypeError(f"frompyfunc: expected {nin} operands, got {len(args)}")
        arrays = broadcast_arrays(*args)
        rows = [func(*items) for items in zip(*[_items(x) for x in arrays], strict=True)]
        columns = [rows] if nout == 1 else [[row[i] for row in rows] for i in range(nout)]
        results = [asarray(c, device=arrays[0].device).reshape(arrays[0].shape) for c in columns]
        return results[0] if nout == 1 else tuple(results)

    def refuse_at(*_: Any) -> None:
        raise ValueError(
            f"{apply.__name__}.at: needs a single output, and is for unary and binary functions"
        )

    # Not the function's own name, by which the methods would take it for one of ours.
    apply.__name__ = f"{getattr(func, '__name__', 'function')} (vectorized)"
    if nout != 1 or nin not in (1, 2):
        apply.at = refuse_at  # type: ignore[attr-defined]
        return apply
    return unary_ufunc(apply) if nin == 1 else binary_ufunc(apply, identity)
