"""`pad`. Each mode makes what goes before an axis; what goes after is the same on its mirror."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..._api.creation import full, linspace
from ..._api.manipulation import broadcast_to, concat, flip, moveaxis
from ..._api.replay import replayed_if_quick
from ..._array.array import Array, as_array
from ..._base.shapes import as_axis, with_length
from ._common import as_type, converted, cut, gather, iota, routine
from .quantiles import median

_STATISTICS: dict[str, Callable[..., Array]] = {
    "maximum": Array.max,
    "minimum": Array.min,
    "mean": Array.mean,
    "median": median,
}
#: The one keyword that each mode takes, and its default.
_OPTIONS: dict[str, tuple[str | None, Any]] = {
    "constant": ("constant_values", 0),
    "linear_ramp": ("end_values", 0),
    **dict.fromkeys(("edge", "wrap", "empty"), (None, 0)),
    **dict.fromkeys(("reflect", "symmetric"), ("reflect_type", "even")),
    **dict.fromkeys(_STATISTICS, ("stat_length", None)),
}


def _pairs(what: str, values: Any, ndim: int) -> Any:
    """A value for each end of each axis."""
    try:
        if isinstance(values, Array):
            return broadcast_to(values, (ndim, 2))
        return np.broadcast_to(np.array(values, dtype=object), (ndim, 2)).tolist()
    except ValueError as error:
        raise ValueError(f"pad: {what} must broadcast to shape {(ndim, 2)}: {error}") from None


def _widths(pad_width: Any, ndim: int) -> list[list[int]]:
    if isinstance(pad_width, dict):
        by_axis = {as_axis("pad", axis, ndim): width for axis, width in pad_width.items()}
        pad_width = [_pairs("pad_width", by_axis.get(axis, 0), 1)[0] for axis in range(ndim)]
    widths = np.array(pad_width)
    if widths.dtype.kind not in "iu":
        raise TypeError(f"pad: `pad_width` must be of integral type. It has {widths.dtype}")
    if (widths < 0).any():
        raise ValueError(f"pad: index can't contain negative values, got pad_width={pad_width}")
    return _pairs("pad_width", widths, ndim)


def _mirrored(x: Array, axis: int, width: int, skip: int, odd: bool) -> Array:
    if width + skip <= x.shape[axis] and not odd:
        return flip(cut(x, axis, skip, skip + width), axis=axis)
    x = cut(x, axis, 0, width + skip)
    added = 0
    while added < width:  # each round doubles what there is to reflect
        piece = flip(cut(x, axis, skip, skip + width - added), axis=axis)
        if odd:
            piece = as_type(2 * cut(x, axis, 0, 1) - piece, x.dtype)
        x, added = concat([piece, x], axis=axis), added + piece.shape[axis]
    return cut(x, axis, 0, width)


def _stat_length(mode: str, given: Any) -> int | None:
    length = None if given is None else round(float(given))
    if length is not None and length < 0:
        raise ValueError(f"pad: index can't contain negative values, got stat_length={given}")
    if length == 0 and mode in ("maximum", "minimum"):
        raise ValueError("pad: stat_length of 0 yields no value for padding")
    return length


def _statistic(x: Array, axis: int, mode: str, length: int | None) -> Array:
    value = _STATISTICS[mode](cut(x, axis, 0, length), axis, keepdims=True)
    return as_type(value.round() if x.dtype.kind in "iu" else value, x.dtype)


def _fill(value: Any, x: Array) -> Array:
    """NumPy wraps an integer around for an unsigned array, so that -1 is its greatest."""
    wraps = type(value) is int and x.dtype.kind == "u"
    return converted(value % 256**x.itemsize if wraps else value, x)


def _margin(x: Array, axis: int, width: int, mode: str, option: Any) -> Array:
    shape, length = with_length(x.shape, axis, width), x.shape[axis]
    if mode in ("constant", "empty"):
        return broadcast_to(_fill(option, x), shape)
    if not length:
        raise ValueError(
            f"pad: can't extend empty axis {axis} using modes other than 'constant' or 'empty'"
        )
    edge = cut(x, axis, 0, 1)
    if mode == "wrap" and width <= length:
        return cut(x, axis, length - width, length)
    if mode == "wrap":
        return gather(x, (iota(width, x.device) - width) % length, axis)
    if mode == "linear_ramp":
        ramp = linspace(option, edge.squeeze(axis), width, dtype=x.dtype, endpoint=False)
        return moveaxis(ramp, 0, axis)
    if mode in _STATISTICS:
        return broadcast_to(_statistic(x, axis, mode, option), shape)
    if mode == "edge" or length == 1:
        return broadcast_to(edge, shape)
    return _mirrored(x, axis, width, int(mode == "reflect"), option == "odd")


def _framed(x: Array, widths: list[list[int]], value: Any) -> Array:
    """`x` amid one value, which takes one copy for any number of axes."""
    shape = tuple(n + sum(pair) for n, pair in zip(x.shape, widths, strict=True))
    inside = tuple(slice(w[0], w[0] + n) for n, w in zip(x.shape, widths, strict=True))
    return full(shape, _fill(value, x)).at[inside].set(x)


@replayed_if_quick
def _with_margins(x: Array, widths: list[list[int]], mode: str, options: Any) -> Array:
    for axis, (before, after) in enumerate(widths):
        parts = [x]
        if before:
            parts.insert(0, _margin(x, axis, before, mode, options[axis][0]))
        if after:
            mirror = _margin(flip(x, axis=axis), axis, after, mode, options[axis][1])
            parts.append(flip(mirror, axis=axis))
        x = concat(parts, axis=axis)
    return x.copy()


@routine
def pad(array: Any, pad_width: Any, mode: Any = "constant", **kwargs: Any) -> Array:
    """A copy with margins, whose widths are one number, (before, after), or a pair an axis.

    The modes are "constant" (with `constant_values`), "edge", "wrap", "empty", "linear_ramp"
    (with `end_values`), "reflect" and "symmetric" (with `reflect_type`), "maximum", "minimum",
    "mean" and "median" (with `stat_length`), or a function that fills the ends of each vector.
    """
    x = as_array("pad", array)
    widths = _widths(pad_width, x.ndim)
    if callable(mode):
        x = _framed(x, widths, 0)
        for axis, pair in enumerate(widths):
            vectors = moveaxis(x, axis, -1)
            for index in np.ndindex(vectors.shape[:-1]):
                mode(vectors[index], tuple(pair), axis, kwargs)
        return x
    if mode not in _OPTIONS:
        raise ValueError(f"pad: mode '{mode}' is not supported; there are {', '.join(_OPTIONS)}")
    keyword, default = _OPTIONS[mode]
    if unsupported := kwargs.keys() - {keyword}:
        raise ValueError(f"pad: unsupported keyword arguments for mode {mode!r}: {unsupported}")
    option = kwargs.get(keyword or "", default)
    if mode in ("constant", "empty") and x.ndim > 1 and isinstance(option, int | float):
        return _framed(x, widths, option)
    options = _pairs(str(keyword), option, x.ndim)
    if mode in _STATISTICS:
        options = [[_stat_length(mode, length) for length in pair] for pair in options]
    return _with_margins(x, widths, mode, options)
