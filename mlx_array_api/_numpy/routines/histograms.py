"""Counting elements by bin."""

from __future__ import annotations

import math
from typing import Any

from ..._api.creation import linspace, zeros
from ..._api.data_types import finfo
from ..._api.elementwise import isfinite
from ..._api.manipulation import concat, stack
from ..._api.replay import replayed_if_quick
from ..._api.searching import searchsorted, where
from ..._api.sorting import sort
from ..._api.utility import diff
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._array.operands import WEAK, floats_beside
from ..._base import dtypes as dt
from ..._base.config import default_dtype
from ..._base.devices import CPU
from ..._base.errors import warn
from ..._base.shapes import as_int, as_shape
from ..._graph.counting import CELLS, counts_quickly
from ..._primitives.indexing import ACCUMULATE
from ..._runtime.evaluate import read
from ..._runtime.record import record
from ._common import (
    array,
    arrays,
    as_type,
    beside,
    common_type,
    converted,
    flat,
    gather,
    inexact,
    integers,
    iota,
    is_traced,
    joined_by,
    known,
    lined_up,
    routine,
)
from .quantiles import percentile

_MOST_LANES = 2**14
_TERMS_A_CELL = 16


def _tally(index: Array, weights: Array | None, length: int) -> Array:
    """For each number below `length`, the count or the total weight of its places in `index`."""
    dtype = dt.int64 if weights is None or weights.dtype.kind in "biu" else weights.dtype
    lanes = 1
    if index.device is CPU:
        working = dt.promote(dtype, dt.float64) if dtype.kind in "fc" else dtype
    else:
        # A GPU adds atomically. Several rows of bins keep its threads apart, and its sums short.
        working = dt.int32 if weights is None else dt.widened(dtype)
        if weights is not None or length > CELLS or not counts_quickly(load(index)):
            lanes = max(1, min(_MOST_LANES, index.size // (_TERMS_A_CELL * max(length, 1))))
        if lanes > 1:
            index = index + iota(index.size, index.device) % lanes * length
    totals = zeros(lanes * length, dtype=working, device=index.device)
    if index.size:
        terms = converted(1 if weights is None else weights, totals)
        totals = wrap(record(ACCUMULATE, (load(totals), load(terms), load(index)), 0, "add"))
    return as_type(totals.reshape(lanes, length).sum(0) if lanes > 1 else totals, dtype)


def _weights(weights: Any, x: Array) -> Array | None:
    if weights is None:
        return None
    w = beside(weights, x)
    if w.shape != x.shape:
        raise ValueError(
            f"histogram: weights must have the same shape as the data, {x.shape}, not {w.shape}"
        )
    return flat(w)


@routine
def bincount(x: Any, /, weights: Any = None, minlength: int = 0) -> Array:
    """How often each number from 0 up occurs in a vector, or its total weight. Evaluates `x`."""
    index = integers("bincount", "x", x, *[w for w in (weights,) if isinstance(w, Array)])
    if index.ndim != 1:
        raise ValueError(f"bincount: x must be a vector, got shape {index.shape}")
    length = as_int("bincount", "minlength", minlength)
    if length < 0:
        raise ValueError(f"bincount: 'minlength' must not be negative, got {length}")
    if index.size:
        least, most = stack([index.min(), index.max()]).tolist()
        if least < 0:
            raise ValueError(f"bincount: x must have no negative elements, got {least}")
        (length,) = as_shape("bincount", max(length, most + 1))
    w = _weights(weights, index)
    return _tally(as_type(joined_by(index, w), dt.int64), None if w is None else inexact(w), length)


@routine
def digitize(x: Any, bins: Any, right: bool = False) -> Array:
    """The bin of each element, among edges that rise or fall. Evaluates `bins`."""
    with floats_beside(x, bins, compared=True):
        values, edges = arrays(x, bins)
    if "c" in (values.dtype.kind, edges.dtype.kind):
        raise TypeError("digitize: x and bins may not be complex")
    if edges.ndim != 1:
        raise ValueError(f"digitize: bins must be a vector, got shape {edges.shape}")
    side: Any = "left" if right else "right"
    if not known((edges[1:] < edges[:-1]).any()):
        return searchsorted(edges, values, side=side)
    if known((edges[1:] > edges[:-1]).any()):
        raise ValueError("digitize: bins must be monotonically increasing or decreasing")
    return edges.size - searchsorted(edges[::-1], values, side=side)


def _outer_edges(x: Array, limits: Any) -> tuple[Any, Any]:
    """Python's numbers if the limits are given so, and otherwise arrays."""
    if limits is None:
        limits = inexact(stack([x.min(), x.max()])) if x.size else (0, 1)
        if x.size and not is_traced(limits):
            read(load(limits))  # they must be checked anyway, and the edges are then small work
    first, last = limits
    margin: Any
    if isinstance(first, Array) or isinstance(last, Array):
        first, last = arrays(first, last)
        wrong = known(~(isfinite(first) & isfinite(last) & (first <= last)))
        margin = as_type(first == last, dt.floating(first.dtype)) / 2
    else:
        wrong = not -math.inf < first <= last < math.inf
        margin = 0.5 if first == last else 0
    if wrong and first > last:
        raise ValueError(f"histogram: max must be larger than min in the range [{first}, {last}]")
    if wrong:
        raise ValueError(f"histogram: the range [{first}, {last}] is not finite")
    return first - margin, last + margin


def _stone_width(x: Array, span: float, limits: Any) -> float:
    def risk(count: int) -> float:
        shares = histogram(x, count, limits)[0] / x.size
        return (2 - (x.size + 1) * float(shares @ shares)) * count / span

    if x.size < 2 or not span:
        return 0
    return span / min(range(1, max(100, math.isqrt(x.size)) + 1), key=risk)


def _bin_width(x: Array, rule: str, limits: Any) -> float:
    n, span = x.size, float(x.max() - x.min())
    if rule in ("sqrt", "sturges", "rice"):
        return span / {"sqrt": n**0.5, "sturges": math.log2(n) + 1, "rice": 2 * n ** (1 / 3)}[rule]
    if rule == "scott":
        return (24 * math.pi**0.5 / n) ** (1 / 3) * float(x.std())
    if rule == "fd":
        return 2 * float(diff(percentile(x, [25, 75]))[0]) * n ** (-1 / 3)
    if rule == "stone":
        return _stone_width(x, span, limits)
    if rule == "auto":
        robust = max(_bin_width(x, "fd", limits), span / n**0.5 / 2)
        return min(robust, span / (math.log2(n) + 1))
    if n <= 2 or not span:
        return 0
    skew = float((((x - x.mean()) / x.std()) ** 3).mean())
    error = math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return span / (1 + math.log2(n) + math.log2(1 + abs(skew) / error))


def _estimated_count(x: Array, rule: str, limits: Any) -> int:
    rules = ("auto", "doane", "fd", "rice", "scott", "sqrt", "stone", "sturges")
    if rule not in rules:
        raise ValueError(f"histogram: {rule!r} is not a valid estimator; use one of {rules}")
    first, last = _outer_edges(x, limits)
    kept = x if limits is None else x[(x >= first) & (x <= last)]
    width = _bin_width(inexact(kept), rule, (first, last)) if kept.size else 0
    if width and x.dtype.kind in "biu":
        width = max(width, 1)
    return math.ceil((float(last) - float(first)) / width) if width else 1


def _is_sequence(bins: Any) -> bool:
    return bins.ndim > 0 if hasattr(bins, "ndim") else isinstance(bins, list | tuple | range)


def _is_narrow(first: float, last: float, edges: Array) -> bool:
    """Whether edges may coincide. As NumPy's integers, the limits could overflow here."""
    return last - first <= 4 * edges.size * finfo(edges.dtype).eps * max(abs(first), abs(last))


def _edges(x: Array, bins: Any, limits: Any, weighted: bool = False) -> Array:
    if x.dtype.kind == "c":
        raise TypeError(f"histogram: the data must be real, not {x.dtype}")
    if isinstance(bins, str):
        if weighted:
            raise TypeError("histogram: the number of bins cannot be estimated for weighted data")
        bins = _estimated_count(x, bins, limits)
    if _is_sequence(bins):
        with floats_beside(x, compared=True):
            edges = beside(bins, x).copy()
        if edges.ndim != 1:
            raise ValueError(f"histogram: `bins` must be 1d, got shape {edges.shape}")
        if known((edges[1:] < edges[:-1]).any()):
            raise ValueError("histogram: `bins` must increase monotonically")
        return edges
    count = as_int("histogram", "bins", bins)
    if count < 1:
        raise ValueError(f"histogram: `bins` must be positive, got {count}")
    first, last = _outer_edges(x, limits)
    typed = [beside(end, x) for end in (() if limits is None else limits) if type(end) not in WEAK]
    dtype = dt.floating(common_type(x, *typed))
    edges = linspace(first, last, count + 1, dtype=dtype, device=x.device)
    doubtful = isinstance(first, Array) or _is_narrow(float(first), float(last), edges)
    if doubtful and known((edges[1:] <= edges[:-1]).any()):
        raise ValueError(f"histogram: Too many bins for data range [{first}, {last}] in {dtype}")
    return edges


@routine
def histogram_bin_edges(a: Any, bins: Any = 10, range: Any = None, weights: Any = None) -> Array:
    """The edges that `histogram` would use."""
    x = array(a)
    return _edges(flat(x), bins, range, _weights(weights, x) is not None)


def _bin_of(x: Array, edges: Array, even: bool) -> Array:
    """Bins count from 1, and the last has both its edges. Before and after them lie the rest."""
    count, first, last = edges.size - 1, edges[0], edges[-1]
    if not even or dt.is_half(edges.dtype):  # halves are too coarse for a guess
        return where(x == last, count, searchsorted(edges, x, side="right"))
    inside = (x >= first) & (x <= last)
    share = (where(inside, x, first) - first) / (last - first)
    guess = as_type(share * count, dt.int64).clip(0, count - 1)
    # Rounding can put the guess out by one.
    below, above = x < gather(edges, guess), x >= gather(edges[1:], guess)
    return where(inside, (guess + 1 - below + above).clip(1, count), 0)


@replayed_if_quick
def _tally_by_bin(x: Array, edges: Array, even: bool, weights: Array | None) -> Array:
    return _tally(_bin_of(x, edges, even), weights, edges.size + 1)


def _density(counts: Array, edges: list[Array]) -> Array:
    dtype = dt.widened(dt.floating(edges[0].dtype))
    result = counts if counts.dtype.kind in "fc" else as_type(counts, dtype)
    total = result.sum()
    for axis, line in enumerate(edges):
        result = result / lined_up(diff(inexact(line)), axis, len(edges))
    return result / total


@routine
def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, Array]:
    """The count, weight or density in each bin, and the bins' edges.

    `bins` is a number of equal bins over `range`, the edges, or the name of one of NumPy's rules.
    With neither edges nor a range, `a` is evaluated to check that its own range is finite.
    """
    given = array(a) if weights is None else arrays(a, weights)[0]
    x, w = flat(given), _weights(weights, given)
    if x.dtype is dt.bool:
        warn("Converting input from bool to numbers", RuntimeWarning)
    edges = _edges(x, bins, range, w is not None)
    even = not _is_sequence(bins)
    if w is None and not even:  # a vectorised sort is quicker than a search for each element
        ordered = sort(x)
        starts = searchsorted(ordered, edges[:-1])
        counts = diff(concat([starts, searchsorted(ordered, edges[-1:], side="right")]))
    else:
        counts = _tally_by_bin(x, edges, even, w)[1:-1]
    if density:
        return _density(counts, [edges]), edges
    return counts if w is None else as_type(counts, w.dtype), edges


def _edges_of_axis(x: Array, bins: Any, limits: Any) -> Array:
    """Unlike those of `histogram`, they have the precision of the limits, and may coincide."""
    if _is_sequence(bins) or x.dtype.kind == "c" or as_int("histogramdd", "bins", bins) < 1:
        return _edges(x, bins, limits)
    first, last = _outer_edges(x, limits)
    with floats_beside(x, compared=True):
        return linspace(first, last, bins + 1, device=x.device)


@routine
def histogramdd(
    sample: Any, bins: Any = 10, range: Any = None, density: bool | None = None, weights: Any = None
) -> tuple[Array, list[Array]]:
    """The histogram of points, given as an (N, D) array or as D vectors, and its edges by axis."""
    if len(getattr(sample, "shape", ())) == 2:
        columns = list(array(sample).T)
    else:
        vectors = hasattr(sample, "shape") or not len(sample) or not array(sample[0]).ndim
        columns = arrays(sample) if vectors else arrays(*sample)
    if not columns or any(x.shape != (columns[0].size,) for x in columns):
        raise ValueError(f"histogramdd: coordinates of shapes {[x.shape for x in columns]} differ")
    columns = [joined_by(x, *columns, weights) for x in columns]
    if not _is_sequence(bins):
        bins = [bins] * len(columns)
    limits = [None] * len(columns) if range is None else range
    if len(bins) != len(columns) or len(limits) != len(columns):
        raise ValueError(f"histogramdd: bins and range must each have {len(columns)} entries")
    edges = [_edges_of_axis(*axis) for axis in zip(columns, bins, limits, strict=True)]
    shape = as_shape("histogramdd", [line.size + 1 for line in edges])
    index: Any = 0
    for column, line, given, length in zip(columns, edges, bins, shape, strict=True):
        is_even = not (_is_sequence(given) or known((line[1:] <= line[:-1]).any()))
        index = index * length + _bin_of(column, line, is_even)
    if (w := _weights(weights, index)) is not None:
        w = as_type(w, dt.widened(w.dtype))  # a sum of halves would soon overflow
    counts = _tally(index, w, math.prod(shape)).reshape(shape)[(slice(1, -1),) * len(shape)]
    if counts.dtype.kind not in "fc":
        counts = as_type(counts, dt.promote(default_dtype("f"), edges[0].dtype))
    return _density(counts, edges) if density else counts, edges


@routine
def histogram2d(
    x: Any,
    y: Any,
    bins: Any = 10,
    range: Any = None,
    density: bool | None = None,
    weights: Any = None,
) -> tuple[Array, Array, Array]:
    """The histogram of points in a plane, and its edges along `x` and along `y`."""
    x, y = arrays(x, y)
    if x.shape[:1] != y.shape[:1]:
        raise ValueError(
            f"histogram2d: x and y must have the same length. Got {x.shape}, {y.shape}"
        )
    if _is_sequence(bins) and len(bins) != 2:
        bins = [bins, bins]
    counts, edges = histogramdd([x, y], bins, range, density, weights)
    return counts, edges[0], edges[1]
