"""Sums and other statistics of the elements that have each label."""

from __future__ import annotations

from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._numpy.routines._common import gather, is_traced, lined_up
from ..._primitives.indexing import ACCUMULATE
from ..._runtime.record import record
from .._arguments import constant, operand
from .._delegation import Unsupported, computed
from ._arguments import is_sequence

_SMALL_TABLE = 2**12


class _Region:
    """All elements, those with any label above 0, or those with one label."""

    def __init__(self, x: Array, labels: Array | None, index: Any) -> None:
        self.x = x
        self.inside = None if labels is None else labels > 0 if index is None else labels == index

    def total(self, values: Array) -> Array:
        return xp.sum(
            values if self.inside is None else xp.where(self.inside, values, values.dtype.type(0))
        )

    def count(self) -> Any:
        return self.x.size if self.inside is None else xp.count_nonzero(self.inside)

    def spread(self, totals: Array) -> Array:
        """The value of each element's region."""
        return totals

    def wanted(self, totals: Array) -> Array:
        return totals

    def extreme(self, kind: str) -> Array:
        return getattr(xp, kind)(self.x if self.inside is None else self.x[self.inside])


class _Regions(_Region):
    """The labels that an index lists. Each has a slot in a table, and the rest share others."""

    def __init__(self, x: Array, labels: Array, index: Any) -> None:
        if x.dtype.kind == "c":
            raise Unsupported("complex numbers")
        self.x, asked = x, constant(index)
        are_integers = labels.dtype.kind in "biu" and asked.dtype.kind in "biu" and asked.size
        low, high = (int(asked.min()) - 1, int(asked.max()) + 1) if are_integers else (0, 2**63)
        fits = max(-low, high) < 2**62 and high - low <= max(x.size, _SMALL_TABLE)
        is_plain = fits and labels.dtype.kind != "b" and not (is_traced(x) or is_traced(labels))
        if is_plain and -1 <= low < asked.size and high - 1 <= xp.iinfo(labels.dtype).max:
            # The labels serve as they are: all others, negative ones too, lie beyond the table.
            self.slots = labels.view(f"uint{8 * labels.itemsize}")
            self.size, places = high + 1, asked.astype(np.int64)
        elif fits:
            self.slots = xp.clip(labels.astype(dt.int64), low, high) - low
            self.size, places = high - low + 1, asked.astype(np.int64) - low
        else:
            known, places = np.unique(asked, return_inverse=True)
            table = xp.asarray(known if known.size else [0], device=x.device)
            found = xp.clip(xp.searchsorted(table, labels), 0, table.size - 1)
            self.slots = xp.where(gather(table, found) == labels, found, table.size)
            self.size = table.size + 1
        self.places = xp.asarray(places.reshape(asked.shape), dtype=dt.int64, device=x.device)

    def _gathered(self, kind: str, start: Any, values: Array, dtype: dt.DType) -> Array:
        """As ``at[slots]`` would give it, but the slots need no check."""
        if self.slots.dtype.kind != "u" or dt.is_half(values.dtype):
            values = values.astype(dtype, copy=False)
        table = xp.full(self.size, start, dtype=dtype, device=self.x.device)
        flat = load(values.reshape(-1) if values.ndim else values), load(self.slots.reshape(-1))
        return wrap(record(ACCUMULATE, (load(table), *flat), 0, kind))

    def total(self, values: Array) -> Array:
        return self._gathered("add", 0, values, dt.float64)

    def count(self) -> Array:
        dtype = dt.int32 if self.x.size < 2**31 else dt.int64  # the ones may take memory
        return self._gathered("add", 0, xp.ones((), dtype=dtype, device=self.x.device), dtype)

    def spread(self, totals: Array) -> Array:
        wide = self.slots.astype(dt.uint64, copy=False)
        return gather(totals, xp.minimum(wide, self.size - 1).astype(dt.int64))

    def wanted(self, totals: Array) -> Array:
        return gather(totals, self.places)

    def extreme(self, kind: str) -> Array:
        x, sign = self.x, 1 if kind == "min" else -1
        if x.dtype.kind in "iu":
            start: Any = xp.iinfo(x.dtype).max if kind == "min" else xp.iinfo(x.dtype).min
        else:
            start = sign * xp.inf if x.dtype.kind == "f" else kind == "min"
        has_number = self.total(x == x) > 0
        if kind == "min" and x.dtype.kind == "f":  # NaN sorts last
            x = xp.where(x == x, x, xp.inf)
        found = self._gathered("minimum" if kind == "min" else "maximum", start, x, x.dtype)
        if x.dtype.kind == "f":
            found = xp.where(has_number, found, xp.nan)
        return self.wanted(xp.where(self.count() > 0, found, x.dtype.type(0)))


def _regions(input: Any, labels: Any, index: Any) -> _Region:
    x = operand(input, labels if type(labels) is Array else None)
    if labels is None:
        return _Region(x, None, None)
    x, labels = xp.broadcast_arrays(x, operand(labels, x))
    return (_Regions if is_sequence(index) else _Region)(x, labels, index)


def _ratio(total: Array, count: Any) -> Array:
    """0 / 0 is NaN, but must not put NaN into the derivatives of other regions."""
    total = total.astype(xp.result_type(total, dt.float64), copy=False)
    count = xp.asarray(count, device=total.device)
    return xp.where(count > 0, total / xp.maximum(count, 1), xp.nan)


@computed("ndimage")
def sum_labels(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The sum of the elements with each label in `index`, or with any label above 0."""
    regions = _regions(input, labels, index)
    return regions.wanted(regions.total(regions.x))


@computed("ndimage")
def sum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """Another name for `sum_labels`."""
    return sum_labels(input, labels, index)


@computed("ndimage")
def mean(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The mean of the elements with each label."""
    regions = _regions(input, labels, index)
    return regions.wanted(_ratio(regions.total(regions.x), regions.count()))


@computed("ndimage")
def variance(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The variance of the elements with each label."""
    regions = _regions(input, labels, index)
    x, count = regions.x, regions.count()
    deviations = x - regions.spread(_ratio(regions.total(x), count))
    return regions.wanted(_ratio(regions.total(deviations * deviations.conj()), count))


@computed("ndimage")
def standard_deviation(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The square root of the `variance`."""
    return xp.sqrt(variance(input, labels, index))


@computed("ndimage")
def minimum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The least element with each label, or 0 if there is none."""
    return _regions(input, labels, index).extreme("min")


@computed("ndimage")
def maximum(input: Any, labels: Any = None, index: Any = None) -> Array:
    """The greatest element with each label, or 0 if there is none."""
    return _regions(input, labels, index).extreme("max")


@computed("ndimage")
def center_of_mass(input: Any, labels: Any = None, index: Any = None) -> Any:
    """The mean position, weighted by the elements: a tuple, or a list with one for each label."""
    regions = _regions(input, labels, index)
    x = regions.x
    mass, means = regions.wanted(regions.total(x)), []
    for axis, length in enumerate(x.shape):
        place = lined_up(xp.arange(length, dtype=dt.float64, device=x.device), axis, x.ndim)
        means.append(regions.wanted(regions.total(x * place)) / mass)
    return list(zip(*means, strict=True)) if mass.ndim else tuple(means)
