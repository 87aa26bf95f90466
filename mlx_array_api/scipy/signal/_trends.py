"""Polynomials fitted to a signal by least squares: to take a trend out, or to smooth."""

from __future__ import annotations

from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from .._delegation import Unsupported, original
from .._refusals import Invalid, checked
from ._common import axis_of, floating, from_last, like, samples, to_last, whole_number
from ._fir import filtered

_MODES = {"mirror": "reflect", "nearest": "edge", "constant": "constant", "wrap": "wrap"}


def _without_line(x: Array) -> Array:
    length = x.shape[-1]
    x = x - x.mean(-1, keepdims=True)
    if length == 1:
        return x
    time = xp.arange(length, dtype=x.real.dtype, device=x.device) - (length - 1) / 2
    slope = (x * time).sum(-1, keepdims=True) / (length * (length**2 - 1) / 12)
    return x - slope * time


@checked("signal")
def detrend(
    data: Any, axis: int = -1, type: str = "linear", bp: Any = 0, overwrite_data: bool = False
) -> Array:
    """`data` less its mean, or less the line that fits each part between the break points `bp`."""
    x = samples(data)
    axis = axis_of(x, axis)
    if type in ("constant", "c"):
        return x - x.mean(axis, keepdims=True)
    if type not in ("linear", "l"):
        raise Invalid(f"type must be 'linear' or 'constant', not {type!r}")
    x = to_last(floating(x), axis)
    points = {whole_number("a break point", point, 0) for point in np.ravel(bp).tolist()}
    if max(points, default=0) > x.shape[-1]:
        raise Invalid(f"a break point lies beyond the length of the data, {x.shape[-1]}")
    spans = pairwise(sorted({0, *points, x.shape[-1]}))
    return from_last(xp.concat([_without_line(x[..., i:j]) for i, j in spans], axis=-1), axis)


@lru_cache(maxsize=32)
def _smoothing_taps(length: int, order: int, deriv: int) -> Any:
    return original("scipy.signal.savgol_coeffs")(length, order, deriv)


@lru_cache(maxsize=8)
def _fit(length: int, order: int, deriv: int) -> tuple[Any, Any]:
    """The matrices from a window to its fit's coefficients, and from those to a derivative."""
    legendre, time = np.polynomial.legendre, np.linspace(-1, 1, length)
    slopes = legendre.legder(np.eye(order + 1), deriv, 2 / max(length - 1, 1))
    return np.linalg.pinv(legendre.legvander(time, order)).T, legendre.legval(time, slopes)


@checked("signal")
def savgol_filter(
    x: Any,
    window_length: int,
    polyorder: int,
    deriv: int = 0,
    delta: Any = 1.0,
    axis: int = -1,
    mode: str = "interp",
    cval: Any = 0.0,
) -> Array:
    """The value, or a derivative, of the polynomial that fits the window around each sample."""
    x = floating(samples(x))
    if x.dtype.kind == "c":
        raise Unsupported("complex numbers")
    if mode != "interp" and mode not in _MODES:
        raise Invalid(f"mode must be 'interp' or one of {', '.join(_MODES)}, not {mode!r}")
    order, deriv = whole_number("polyorder", polyorder, 0), whole_number("deriv", deriv, 0)
    width, axis = whole_number("window_length", window_length, order + 1), axis_of(x, axis)
    x, half, scale = to_last(x, axis), width // 2, like(x, delta) ** -deriv
    taps, length = like(x, _smoothing_taps(width, order, deriv)) * scale, x.shape[-1]
    if mode != "interp":
        return from_last(filtered(taps, x, half, length, mode=_MODES[mode], value=cval), axis)
    if width > length:
        raise Invalid(f"in mode 'interp', window_length must not exceed the length {length}")
    fit, values = (like(x, matrix) for matrix in _fit(width, order, deriv))
    y = filtered(taps, x, half, length).copy()
    y[..., :half] = x[..., :width] @ fit @ values[:, :half] * scale
    y[..., length - half :] = x[..., -width:] @ fit @ values[:, width - half :] * scale
    return from_last(y, axis)
