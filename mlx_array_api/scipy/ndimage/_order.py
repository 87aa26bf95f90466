"""Filters that pick one of the neighbours by its rank."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.devices import CPU
from ..._base.errors import warn
from ..._numpy.routines._common import gather, is_traced
from .._arguments import constant, operand
from .._blocks import fuses, in_blocks
from .._delegation import Unsupported, computed
from . import _networks
from ._arguments import (
    Output,
    centres,
    chosen_axes,
    one_axis,
    origins,
    over_all_axes,
    per_axis,
    real_input,
    require_in_order,
    truncated,
)
from ._windows import (
    Pass,
    boundary,
    extended,
    extended_along,
    filtered,
    neighbour,
    reach_of,
    sliding,
    under,
)

Pick = Callable[[Array, Array], Array]

#: More neighbours are sorted.
_LARGEST_NETWORK = 27
#: SciPy keeps the window of a vector in a heap, which beats sorting each beyond this length.
_LONGEST_SORTED_LINE = 64


def _fill(x: Array, mode: str, cval: Any) -> Any:
    """`cval` as an element of `x`."""
    if mode != "constant" or x.dtype.kind == "f":
        return cval
    low, high = (0, 1) if x.dtype.kind == "b" else (xp.iinfo(x.dtype).min, xp.iinfo(x.dtype).max)
    if not (low <= cval <= high and cval == int(cval)):
        raise Unsupported("a cval that the dtype cannot hold")
    return int(cval)


@replayed
def _slid(
    x: Array, pick: Pick, axis: int, size: int, centre: int, mode: str, cval: Any, dtype: dt.DType
) -> Array:
    if x.size:
        padded = extended_along(x, axis, size, centre, mode, _fill(x, mode, cval))
        x = sliding(pick, padded, axis, size)
    return truncated(x, dtype)


def _extreme_along(
    name: str,
    pick: Pick,
    dtype: dt.DType,
    size: int,
    axis: int,
    mode: Any,
    cval: Any,
    origin: int,
    flips: bool = False,
) -> Pass:
    if size < 1:
        raise RuntimeError(f"{name}: incorrect filter size {size}")
    (centre,), mode = centres(name, (size,), [origin], flips), boundary(name, mode)
    options = pick, axis, size, centre, mode, cval, dtype
    return Pass(_slid, options, reach_of(size, centre, axis), mode)


def _footprint(name: str, size: Any, footprint: Any) -> Any:
    if footprint is not None and size is not None:
        warn(f"{name}: ignoring size because footprint is set", UserWarning)
    return None if footprint is None else constant(footprint).astype(bool)


def _raised(views: list[Array], heights: list[Array]) -> Iterator[Array]:
    if (dtype := views[0].dtype).kind == "b":
        raise Unsupported("a structure for booleans")
    for i, (x, height) in enumerate(zip(views, heights, strict=True)):
        # As in SciPy, all sums of integers but the first are done in their dtype, and may wrap.
        yield x + (truncated(height, dtype) if i or dtype.kind == "f" else height)


@replayed
def _picked(
    x: Array,
    chosen: Any,
    centre: list[int],
    mode: str,
    cval: Any,
    pick: Pick,
    heights: Array | None,
    dtype: dt.DType,
) -> Array:
    padded = extended(x, chosen.shape, centre, mode, _fill(x, mode, cval))
    taps = np.argwhere(chosen).tolist()
    views = [neighbour(padded, chosen.shape, tap) for tap in taps]
    if heights is None:
        return truncated(reduce(pick, views), dtype)
    return truncated(reduce(pick, _raised(views, [heights[tuple(tap)] for tap in taps])), dtype)


def extreme(
    name: str,
    pick: Pick,
    x: Array,
    dtype: dt.DType,
    size: Any,
    footprint: Any,
    structure: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
    *,
    dilates: bool = False,
) -> Array:
    """The least or greatest neighbour. A dilation flips its footprint, and adds its structure."""
    axes = chosen_axes(name, axes, x.ndim)
    chosen = _footprint(name, size, footprint)
    if structure is None and chosen is not None:
        if not chosen.any():
            raise ValueError(f"{name}: All-zero footprint is not supported")
        if chosen.all():
            size, chosen = chosen.shape, None
    if structure is None and chosen is None:
        if size is None:
            raise RuntimeError(f"{name}: no footprint provided")
        options = [per_axis(name, option, len(axes)) for option in (size, mode, origin)]
        passes = [
            _extreme_along(name, pick, dtype, int(taps), axis, edge, cval, int(shift), dilates)
            for axis, taps, edge, shift in zip(axes, *options, strict=True)
            if taps > 1
        ]
        return truncated(filtered(x, *passes), dtype)
    if dilates:
        require_in_order(axes, x.ndim)
    heights = None if structure is None else operand(structure, x)
    if heights is not None:
        chosen = np.ones(heights.shape, bool) if chosen is None else chosen
    chosen = over_all_axes(name, "footprint", chosen, axes, x.ndim)
    centre = centres(name, chosen.shape, origins(name, origin, axes, x.ndim), dilates)
    mode = boundary(name, mode)
    if heights is not None:
        heights = over_all_axes(name, "structure", heights, axes, x.ndim)
        if heights.shape != chosen.shape or not chosen.any():
            raise Unsupported("a structure that its footprint does not fit")
        heights = heights if heights.dtype.kind == "f" else heights.astype(dt.float64)
        heights = xp.flip(heights) if dilates else -heights
    if not x.size:
        return x.astype(dtype)
    chosen = np.flip(chosen) if dilates else chosen
    return filtered(x, under(_picked, chosen, centre, mode, cval, pick, heights, dtype))


def _extreme_filter(
    name: str, pick: Pick, input: Any, output: Any, size: Any, footprint: Any, *options: Any
) -> Any:
    x = real_input(name, input)
    target = Output.of(name, output, x.dtype, x.shape)
    return target.deliver(extreme(name, pick, x, target.dtype, size, footprint, None, *options))


def _extreme_filter1d(
    name: str, pick: Pick, input: Any, output: Any, size: int, axis: int, *options: Any
) -> Any:
    x = real_input(name, input)
    target, axis = Output.of(name, output, x.dtype, x.shape), one_axis(name, axis, x.ndim)
    return target.deliver(
        filtered(x, _extreme_along(name, pick, target.dtype, size, axis, *options))
    )


@computed("ndimage")
def minimum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The least of the neighbours in a box of some `size`, or under a `footprint`."""
    options = size, footprint, mode, cval, origin, axes
    return _extreme_filter("minimum_filter", xp.minimum, input, output, *options)


@computed("ndimage")
def maximum_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The greatest of the neighbours in a box of some `size`, or under a `footprint`."""
    options = size, footprint, mode, cval, origin, axes
    return _extreme_filter("maximum_filter", xp.maximum, input, output, *options)


@computed("ndimage")
def minimum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The least of `size` neighbours along one axis."""
    options = size, axis, mode, cval, origin
    return _extreme_filter1d("minimum_filter1d", xp.minimum, input, output, *options)


@computed("ndimage")
def maximum_filter1d(
    input: Any,
    size: int,
    axis: int = -1,
    output: Any = None,
    mode: str = "reflect",
    cval: Any = 0.0,
    origin: int = 0,
) -> Array:
    """The greatest of `size` neighbours along one axis."""
    options = size, axis, mode, cval, origin
    return _extreme_filter1d("maximum_filter1d", xp.maximum, input, output, *options)


@replayed
def _ranked(x: Array, chosen: Any, centre: list[int], mode: str, cval: Any, rank: int) -> Array:
    padded = extended(x, chosen.shape, centre, mode, _fill(x, mode, cval))
    taps = np.argwhere(chosen).tolist()
    shape = neighbour(padded, chosen.shape, taps[0]).shape
    is_small = len(taps) <= _LARGEST_NETWORK

    def rows(start: int, stop: int) -> Array:
        band = padded[start : stop + len(chosen) - 1]
        if is_small:
            return _networks.select([neighbour(band, chosen.shape, tap) for tap in taps], rank)
        windows = xp.lib.stride_tricks.sliding_window_view(band, chosen.shape)
        windows = windows.reshape(stop - start, *shape[1:], chosen.size)
        if len(taps) < chosen.size:
            windows = gather(
                windows, xp.asarray(np.flatnonzero(chosen), device=band.device), band.ndim
            )
        return xp.sort(windows, axis=-1, stable=False)[..., rank]

    stored = 2 * chosen.size if not is_small else 0 if fuses(padded) else len(taps)
    return in_blocks(rows, shape, stored, padded)


def _rank_filter(
    name: str,
    rank_of: Callable[[int], int],
    input: Any,
    size: Any,
    footprint: Any,
    output: Any,
    mode: Any,
    cval: Any,
    origin: Any,
    axes: Any,
) -> Any:
    x = real_input(name, input)
    axes = chosen_axes(name, axes, x.ndim)
    if (chosen := _footprint(name, size, footprint)) is None:
        if size is None:
            raise RuntimeError(f"{name}: no footprint or filter size provided")
        chosen = np.ones(per_axis(name, size, len(axes)), bool)
    chosen = over_all_axes(name, "footprint", chosen, axes, x.ndim)
    origin = origins(name, origin, axes, x.ndim)
    count = int(chosen.sum())
    if not -count <= (rank := rank_of(count)) < count:
        raise RuntimeError(f"{name}: rank not within filter footprint size")
    centre, rank = centres(name, chosen.shape, origin), rank % count
    target = Output.of(name, output, x.dtype, x.shape)
    if rank in (0, count - 1):
        if not isinstance(mode, str):
            modes = dict(zip(axes, per_axis(name, mode, len(axes)), strict=True))
            mode = [modes.get(axis, "constant") for axis in range(x.ndim)]
        pick, options = xp.maximum if rank else xp.minimum, (mode, cval, origin, None)
        return target.deliver(extreme(name, pick, x, target.dtype, None, chosen, None, *options))
    mode = boundary(name, mode)
    if not x.size:
        return target.deliver(x)
    if x.ndim == 1 and count > _LONGEST_SORTED_LINE and x.device is CPU and not is_traced(x):
        raise Unsupported("a long window on a vector")
    return target.deliver(filtered(x, under(_ranked, chosen, centre, mode, cval, rank)))


@computed("ndimage")
def rank_filter(
    input: Any,
    rank: int,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The neighbour of a `rank`, which counts from the least or, if negative, the greatest."""
    rank, options = operator.index(rank), (size, footprint, output, mode, cval, origin, axes)
    return _rank_filter("rank_filter", lambda count: rank, input, *options)


@computed("ndimage")
def median_filter(
    input: Any,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The middle neighbour, or the greater of the two in the middle."""
    options = size, footprint, output, mode, cval, origin, axes
    return _rank_filter("median_filter", lambda count: count // 2, input, *options)


@computed("ndimage")
def percentile_filter(
    input: Any,
    percentile: float,
    size: Any = None,
    footprint: Any = None,
    output: Any = None,
    mode: Any = "reflect",
    cval: Any = 0.0,
    origin: Any = 0,
    *,
    axes: Any = None,
) -> Array:
    """The neighbour at a `percentile`, which counts from 100 if it is negative."""
    share = percentile + 100 if percentile < 0 else percentile
    if not 0 <= share <= 100:
        raise RuntimeError(f"percentile_filter: invalid percentile {percentile}")

    def rank_of(count: int) -> int:
        return min(int(count * share / 100), count - 1)

    options = size, footprint, output, mode, cval, origin, axes
    return _rank_filter("percentile_filter", rank_of, input, *options)
