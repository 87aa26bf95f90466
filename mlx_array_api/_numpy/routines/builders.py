"""Objects that build arrays when they are subscripted: `r_`, `c_`, `mgrid` and `ogrid`."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..._api.creation import arange, asarray, linspace
from ..._api.manipulation import concat, moveaxis
from ..._api.scripts import scripted
from ..._array.array import Array
from ..._array.operands import WEAK
from ..._base import dtypes as dt
from ..._base.errors import reported_as
from ..._graph.arithmetic import promote_all
from ._common import array, arrays, as_type
from .index_helpers import dense, spread
from .joining import with_rank


def _range(item: slice) -> Array:
    """The values of a slice. An imaginary step is their number, and then the stop is included."""
    start, step = 0 if item.start is None else item.start, 1 if item.step is None else item.step
    if array(step).dtype.kind == "c":
        return linspace(start, item.stop, int(abs(step)))
    return arange(start, item.stop, step)


def _grid_dtype(items: Sequence[slice]) -> dt.DType:
    """Python's numbers adapt to the others. An imaginary step counts as a float."""
    parts = [x for item in items for x in (item.start, item.stop, item.step) if x is not None]
    dtypes = [dt.real_of(array(x).dtype) for x in parts if type(x) not in WEAK]
    scalars = [float if type(x) is complex else type(x) for x in parts if type(x) in WEAK]
    return promote_all(dtypes, [int, *scalars])


class _Grid:
    """Coordinates from slices, as in ``mgrid[0:3, 0:1:5j]``; those of `ogrid` only broadcast."""

    def __init__(self, name: str) -> None:
        self._name = name

    def __getitem__(self, key: Any) -> Any:
        items = key if isinstance(key, tuple | list) else (key,)
        if not items or not all(isinstance(item, slice) for item in items):
            raise TypeError(f"{self._name}: needs slices, not {key!r}")
        with reported_as(self._name):
            vectors = [_range(item) for item in items]
        if isinstance(key, slice):
            return vectors[0]
        dtype = _grid_dtype(items)
        lines = spread([as_type(x, dtype) for x in vectors])
        return lines if self._name == "ogrid" else dense(lines)


class _Joiner:
    """Joins arrays, numbers and slices, as in ``r_[0, x, 1:4]``; `c_` joins them as columns.

    A first item "axis,rank,position" gives the axis to join along, the least number of
    dimensions, and where the axes of an item with fewer begin.
    """

    def __init__(self, name: str, *defaults: int) -> None:
        self._name, self._defaults = name, defaults
        self._scripted = scripted(self._join)

    def _directive(self, text: str) -> list[int]:
        try:
            given = [int(part) for part in text.split(",")]
        except ValueError:
            raise ValueError(f"{self._name}: unknown special directive {text!r}") from None
        return [*given, *self._defaults[len(given) :]][:3]

    def __getitem__(self, key: Any) -> Array:
        return self._scripted(key)

    def __reduce__(self) -> Any:
        return _Joiner, (self._name, *self._defaults)

    def _join(self, key: Any) -> Array:
        items = list(key) if isinstance(key, tuple) else [key]
        directed = items and isinstance(items[0], str)
        axis, rank, position = self._directive(items.pop(0)) if directed else self._defaults
        with reported_as(self._name):
            items = [_range(item) if isinstance(item, slice) else item for item in items]
            pieces = arrays(*items)
            strong = [x for x, item in zip(pieces, items, strict=True) if type(item) not in WEAK]
            scalars = [type(item) for item in items if type(item) in WEAK]
            dtype: dt.DType = promote_all([x.dtype for x in strong], scalars or [bool])
            for i, (x, item) in enumerate(zip(pieces, items, strict=True)):
                own, x = x.ndim, with_rank(asarray(item, dtype=dtype, device=x.device), rank)
                if position != -1 and 0 < own < rank:
                    first = position if position >= 0 else position + rank - own + 1
                    x = moveaxis(x, tuple(range(-own, 0)), tuple(range(first, first + own)))
                pieces[i] = x
            return concat(pieces, axis=axis)


mgrid = _Grid("mgrid")
ogrid = _Grid("ogrid")
r_ = _Joiner("r_", 0, 1, -1)
c_ = _Joiner("c_", -1, 2, 0)
