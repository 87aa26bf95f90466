"""Changing a signal's rate by a ratio of integers."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from math import gcd
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from .._delegation import Unsupported, original
from .._refusals import Invalid, checked
from ._common import (
    MODES,
    axis_of,
    coefficients,
    floating,
    from_last,
    samples,
    to_last,
    whole_number,
)
from ._filtering import sosfilt, sosfiltfilt
from ._fir import filtered

#: The padding that is a statistic of the signal.
_BACKGROUNDS: dict[str, Callable[..., Array]] = {
    "mean": xp.mean,
    "median": xp.median,
    "minimum": xp.min,
    "maximum": xp.max,
}


def _taps(h: Any) -> Array:
    result = coefficients(h)
    if result.ndim != 1 or not result.size:
        raise Invalid(f"the filter must be a vector, not of shape {result.shape}")
    return result


def _promoted(h: Array, x: Array) -> tuple[Array, Array]:
    dtype = xp.result_type(h, x, xp.float32)
    return h.astype(dtype, copy=False), x.astype(dtype, copy=False)


def _check_mode(mode: str, length: int) -> None:
    if mode not in MODES:
        raise Invalid(f"the mode must be one of {', '.join(MODES)}, not {mode!r}")
    if length == 1 and mode not in ("constant", "edge", "wrap", "symmetric", "antisymmetric"):
        raise ValueError(f"upfirdn: mode {mode!r} needs two samples or more")


@lru_cache(maxsize=32)
def _low_pass(length: int, rate: int, window: Any) -> Any:
    return original("scipy.signal.firwin")(length, 1 / rate, window=window)


@lru_cache(maxsize=32)
def _chebyshev(order: int, rate: int) -> Any:
    return original("scipy.signal.cheby1")(order, 0.05, 0.8 / rate, output="sos")


@checked("signal")
def upfirdn(
    h: Any,
    x: Any,
    up: int = 1,
    down: int = 1,
    axis: int = -1,
    mode: str = "constant",
    cval: Any = 0,
) -> Array:
    """Put ``up - 1`` zeros between samples, filter by `h`, and keep one output in `down`."""
    h, x = _promoted(_taps(h), samples(x))
    axis, rates = axis_of(x, axis), (whole_number("up", up, 1), whole_number("down", down, 1))
    _check_mode(mode, x.shape[axis])
    count = ((x.shape[axis] - 1) * rates[0] + h.size - 1) // rates[1] + 1
    return from_last(filtered(h, to_last(x, axis), 0, count, rates, mode, cval), axis)


@checked("signal")
def resample_poly(
    x: Any,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: Any = None,
) -> Array:
    """`x` at ``up / down`` times its rate. `window` designs the low-pass filter, or is its taps."""
    x = samples(x)
    up, down = (int(n) if isinstance(n, float) and n % 1 == 0 else n for n in (up, down))
    up, down, axis = whole_number("up", up, 1), whole_number("down", down, 1), axis_of(x, axis)
    if cval is not None and padtype != "constant":
        raise Invalid("cval needs the padtype 'constant'")
    if up == down:
        return x.copy()
    up, down = up // gcd(up, down), down // gcd(up, down)
    if isinstance(window, list | np.ndarray | Array):
        h = _taps(window)
    else:
        design = _low_pass if isinstance(window, str | float) else _low_pass.__wrapped__
        if isinstance(window, tuple) and all([isinstance(p, str | float | int) for p in window]):
            design = _low_pass
        h = coefficients(design(20 * max(up, down) + 1, max(up, down), window))
        h = h.astype(dt.real_of(x.dtype)) if x.dtype.kind in "fc" else h
    x, background = to_last(x, axis), None
    if padtype in _BACKGROUNDS:
        background, padtype = _BACKGROUNDS[padtype](x, axis=-1, keepdims=True), "constant"
        x = x - background
    _check_mode(padtype, x.shape[-1])
    count, value = -(-x.shape[-1] * up // down), 0 if cval is None else cval
    y = filtered(*_promoted(h * up, x), (h.size - 1) // 2, count, (up, down), padtype, value)
    return from_last(y if background is None else y + background.astype(y.dtype), axis)


@checked("signal")
def decimate(
    x: Any,
    q: int,
    n: int | None = None,
    ftype: Any = "iir",
    axis: int = -1,
    zero_phase: bool = True,
) -> Array:
    """One sample in `q`, after a low-pass filter of order `n`: Chebyshev's, or Hamming's FIR."""
    if not isinstance(ftype, str):
        raise Unsupported("a dlti as ftype")
    if ftype not in ("iir", "fir"):
        raise Invalid(f"ftype must be 'iir' or 'fir', not {ftype!r}")
    x, q = floating(samples(x)), whole_number("q", q, 1)
    axis, real = axis_of(x, axis), dt.real_of(x.dtype)
    order = (8 if ftype == "iir" else 20 * q) if n is None else whole_number("n", n, 0)
    x = to_last(x, axis)
    if ftype == "iir":
        sos = coefficients(_chebyshev(order, q)).astype(real)
        return from_last((sosfiltfilt if zero_phase else sosfilt)(sos, x)[..., ::q], axis)
    h = coefficients(_low_pass(order + 1, q, "hamming")).astype(x.dtype)
    shift = order // 2 if zero_phase else 0
    return from_last(filtered(h, x, shift, -(-x.shape[-1] // q), (1, q)), axis)
