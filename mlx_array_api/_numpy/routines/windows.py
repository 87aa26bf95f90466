"""Windows that taper a signal, in the default dtype of the default device, and Kaiser's `i0`."""

from __future__ import annotations

from collections.abc import Callable
from math import pi
from typing import Any

from ... import special
from ..._api.creation import arange, full, ones
from ..._api.creation.filled import resolve
from ..._api.elementwise import cos, exp, sqrt
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.shapes import as_float
from ._common import array, as_type, routine


def _window(name: str, length: int, shape: Callable[[Array], Array]) -> Array:
    """`shape` takes places from -1 to 1."""
    count = as_float(name, "M", length)
    dtype, device = resolve(name, None, None, "f")
    if count <= 1:
        return ones(int(count == 1), dtype=dtype, device=device)
    places = arange(1 - count, count, 2, dtype=dt.float64, device=device) / (count - 1)
    return as_type(shape(places), dtype)


def bartlett(M: int) -> Array:
    """The triangular window of `M` points."""
    return _window("bartlett", M, lambda t: 1 - abs(t))


def blackman(M: int) -> Array:
    """Blackman's window of `M` points."""
    return _window("blackman", M, lambda t: 0.42 + 0.5 * cos(pi * t) + 0.08 * cos(2 * pi * t))


def hamming(M: int) -> Array:
    """Hamming's window of `M` points."""
    return _window("hamming", M, lambda t: 0.54 + 0.46 * cos(pi * t))


def hanning(M: int) -> Array:
    """Hann's window of `M` points: one period of a raised cosine."""
    return _window("hanning", M, lambda t: 0.5 + 0.5 * cos(pi * t))


def kaiser(M: int, beta: float) -> Array:
    """Kaiser's window of `M` points, which narrows as `beta` grows."""
    beta = abs(as_float("kaiser", "beta", beta))

    def shape(t: Array) -> Array:
        x = beta * sqrt(1 - t * t)
        return special.i0e(x) / special.i0e(full((), beta, dtype=t.dtype)) * exp(x - beta)

    return _window("kaiser", M, shape)


@routine
def i0(x: Any) -> Array:
    """The modified Bessel function of the first kind, of order 0."""
    given = array(x)
    if given.dtype.kind == "c":
        raise TypeError("i0 not supported for complex values")
    return special.i0(as_type(given, dt.floating(given.dtype)))
