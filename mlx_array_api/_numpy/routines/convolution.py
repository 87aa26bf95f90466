"""Convolution and correlation of vectors, by direct sums: an FFT would blur small results."""

from __future__ import annotations

from typing import Any

from ..._api.creation import zeros
from ..._api.elementwise import conj, isfinite
from ..._api.manipulation import concat
from ..._api.replay import replayed_if_quick
from ..._api.searching import where
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._runtime.routing import is_cpu_work
from ._common import as_type, gather, iota, known, promoted, routine
from .joining import with_rank
from .strides import sliding_window_view

_FEW_TAPS = 16  # so many shifted copies are one fused pass
_FEW_PRODUCTS = 2**16
_PRODUCTS_AT_ONCE = 2**22
_BLOCK = 256
_COPIED_AT_ONCE = 2**23


def _stretch(x: Array, start: int, stop: int) -> Array:
    """``x[start:stop]``, where `x` goes on with zeros at both ends."""
    inside = x[max(start, 0) : max(stop, 0)]
    before = min(max(-start, 0), stop - start)
    after = stop - start - before - inside.size
    if not before and not after:
        return inside
    margins = [zeros(n, dtype=x.dtype, device=x.device) for n in (before, after)]
    return concat([margins[0], inside, margins[1]])


def _by_windows(x: Array, taps: Array, start: int, stop: int) -> Array:
    parts = []
    step = max(1, _PRODUCTS_AT_ONCE // taps.size)
    for first in range(start, stop, step):
        count = min(step, stop - first)
        end = first + count + taps.size - 1
        weights = taps
        if (first < 0 or end > x.size) and x.dtype.kind in "fc":
            # A tap that hangs over the end must not count, even if it is infinite or NaN.
            place = (iota(count, x.device) + first)[:, None] + iota(taps.size, x.device)
            weights = where((place >= 0) & (place < x.size), taps, 0)
        windows = sliding_window_view(_stretch(x, first, end), taps.size)
        parts.append((windows * weights).sum(1, x.dtype))
    return concat(parts)


@replayed_if_quick
def _by_shifts(x: Array, taps: Array, start: int, stop: int) -> Array:
    count = x.size - taps.size + 1
    middle = x[:count] * taps[0]
    for shift in range(1, taps.size):
        middle = middle + x[shift : shift + count] * taps[shift]
    head = [_by_windows(x, taps, start, 0)] if start < 0 else []
    tail = [_by_windows(x, taps, count, stop)] if stop > count else []
    return concat([*head, middle, *tail])


@replayed_if_quick
def _by_blocks(x: Array, taps: Array, start: int, stop: int) -> Array:
    """Rows of the signal times the square blocks of a banded Toeplitz matrix."""
    width = min(_BLOCK, 1 << (taps.size - 2).bit_length())
    rows, blocks = -((start - stop) // width), 1 - (1 - taps.size) // width
    signal = _stretch(x, start, start + (rows + blocks - 1) * width)
    band = _stretch(taps, -width, blocks * width)
    # A GPU takes many blocks in one product, since a launch costs more than copying the rows.
    step = max(1, _COPIED_AT_ONCE // (max(rows, width) * width))
    step = 1 if is_cpu_work(x.device, x.dtype) else step
    lags = iota(min(step, blocks) * width, x.device)[:, None] + (width - iota(width, x.device))
    total = None
    for first in range(0, blocks, step):
        terms = min(step, blocks - first) * width
        windows = sliding_window_view(signal[first * width :], terms)[: rows * width : width]
        part = windows @ gather(band[first * width :], lags[:terms])
        total = part if total is None else total + part
    assert total is not None
    return total.reshape(-1)[: stop - start]


def _slide(x: Array, taps: Array, mode: Any) -> Array:
    """``sum(x[i + j] * taps[j] for j)`` for each `i` of a mode. `x` is the longer."""
    if mode in ("valid", 0):
        start, stop = 0, x.size - taps.size + 1
    elif mode in ("same", 1):
        start, stop = -(taps.size // 2), x.size - taps.size // 2
    elif mode in ("full", 2):
        start, stop = 1 - taps.size, x.size
    else:
        error = ValueError if isinstance(mode, str | int) else TypeError
        raise error(f"convolve: mode must be 'valid', 'same' or 'full', not {mode!r}")
    dtype = x.dtype
    x, taps = as_type(x, dt.widened(dtype)), as_type(taps, dt.widened(dtype))
    method = _by_windows
    if stop - start >= _BLOCK and (stop - start) * taps.size > _FEW_PRODUCTS:
        if taps.size <= _FEW_TAPS:
            method = _by_shifts
        # The zeros beside the band would spread an infinity or a NaN over a whole block.
        elif dtype.kind in "fc" and known(isfinite(x.sum() + taps.sum())):
            method = _by_blocks
    return as_type(method(x, taps, start, stop), dtype)


def _vectors(a: Any, v: Any) -> list[Array]:
    vectors = [with_rank(x, 1) for x in promoted(a, v)]
    for label, x in zip("av", vectors, strict=True):
        if x.ndim > 1 or not x.size:
            fault = "must be a vector" if x.size else "cannot be empty"
            raise ValueError(f"convolve: {label} {fault}, got shape {x.shape}")
    return vectors


@routine
def convolve(a: Any, v: Any, mode: str = "full") -> Array:
    """The convolution of two vectors: "full", the "same" length as the longer, or "valid".

    Long vectors of floats are evaluated, to see whether the fastest method is safe for them.
    """
    x, taps = sorted(_vectors(a, v), key=len, reverse=True)
    return _slide(x, taps[::-1], mode)


@routine
def correlate(a: Any, v: Any, mode: str = "valid") -> Array:
    """The sums of ``a[n + k] * conj(v[n])`` over `n`, for the `k` of a mode as in `convolve`."""
    x, y = _vectors(a, v)
    y = conj(y) if y.dtype.kind == "c" else y
    return _slide(x, y, mode) if x.size >= y.size else _slide(y, x, mode)[::-1].copy()
