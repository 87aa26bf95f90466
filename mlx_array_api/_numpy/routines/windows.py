"""Windows that taper a signal. They have the default dtype of the default device."""

from __future__ import annotations

from collections.abc import Callable
from math import exp, lgamma, log, pi

from ... import _dtypes as dt
from ..._api.creation import arange, ones
from ..._api.creation.filled import resolve
from ..._api.elementwise import cos
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._primitives.polynomial import POLYNOMIAL
from ..._runtime.record import record
from ..._shapes import as_float
from ._common import as_type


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
    half = abs(as_float("kaiser", "beta", beta)) / 2
    # The power series of I0(beta * sqrt(u)) / I0(beta) in u. Its terms are all positive.
    logs = [2 * (k * log(half or 1e-300) - lgamma(k + 1)) for k in range(int(2 * half) + 20)]
    terms = [exp(value - max(logs)) for value in reversed(logs)]
    series = tuple(term / sum(terms) for term in terms)
    return _window("kaiser", M, lambda t: wrap(record(POLYNOMIAL, (load(1 - t * t),), series)))
