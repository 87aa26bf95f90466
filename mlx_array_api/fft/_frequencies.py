"""The frequencies of a transform's bins, and their order."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._api.creation import arange, resolve
from .._api.manipulation import roll
from .._api.searching import where
from .._array.array import Array, as_array
from .._base import dtypes as dt
from .._base.devices import DeviceLike
from .._base.shapes import as_axes, as_float, as_int


def _frequencies(name: str, n: int, d: Any, dtype: Any, device: Any, *, half: bool) -> Array:
    n = as_int(name, "n", n)
    if n < 1:
        raise ValueError(f"{name}: n must be positive, got {n}")
    if type(d) is not Array:
        d = as_float(name, "d", d)
        if not d:
            raise ZeroDivisionError(f"{name}: the spacing d must not be zero")
    dtype, device = resolve(name, dtype, device, "f")
    if dtype.kind != "f":
        raise ValueError(f"{name}: dtype must be real floating, not {dtype}")
    bins = arange(n // 2 + 1 if half else n, device=device)
    if not half:
        bins = where(bins > (n - 1) // 2, bins - n, bins)
    return (bins.astype(dt.float64) * (1 / (n * d))).astype(dtype)


def fftfreq(
    n: int, /, d: float = 1.0, device: DeviceLike | None = None, *, dtype: dt.DType | None = None
) -> Array:
    """The frequency of each bin of `fft`, for `n` samples that are `d` apart."""
    return _frequencies("fftfreq", n, d, dtype, device, half=False)


def rfftfreq(
    n: int, /, d: float = 1.0, device: DeviceLike | None = None, *, dtype: dt.DType | None = None
) -> Array:
    """The frequency of each bin of `rfft`, for `n` samples that are `d` apart."""
    return _frequencies("rfftfreq", n, d, dtype, device, half=True)


def _shift(name: str, x: Array, axes: Any, direction: int) -> Array:
    x = as_array(name, x)
    axes = as_axes(name, axes, x.ndim)
    return roll(x, tuple(direction * (x.shape[axis] // 2) for axis in axes), axis=axes)


def fftshift(x: Array, /, axes: int | Sequence[int] | None = None) -> Array:
    """A spectrum rolled so that frequency zero is in the middle."""
    return _shift("fftshift", x, axes, 1)


def ifftshift(x: Array, /, axes: int | Sequence[int] | None = None) -> Array:
    """The inverse of `fftshift`."""
    return _shift("ifftshift", x, axes, -1)
