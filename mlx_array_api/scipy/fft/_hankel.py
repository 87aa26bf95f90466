"""The Hankel transform of samples that are evenly spaced in the logarithm (Hamilton's FFTLog)."""

from __future__ import annotations

from math import log, pi
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from .._delegation import Unsupported, computed, original
from ._fourier import floating


def _response(n: int, dln: float, mu: float, offset: float, bias: float) -> Any:
    """The Mellin transform of the Bessel function, at the frequencies of `rfft`."""
    log_gamma = original("scipy.special.loggamma")
    y = 1j * pi / (n * dln) * np.arange(n // 2 + 1)
    with np.errstate(all="ignore"):
        ratio = log_gamma((mu + 1 + bias) / 2 + y) - log_gamma((mu + 1 - bias) / 2 - y)
        response = np.exp(ratio + bias * log(2) + 2 * y * (log(2) - offset))
    if not np.isfinite(response[0]) or not response[0]:
        raise Unsupported("a singular transform")
    if n % 2 == 0:
        response[-1] = response[-1].real
    return response


def _transform(a: Any, dln: float, mu: float, offset: float, bias: float, sign: int) -> Array:
    a = floating(a).astype(dt.float64, copy=False, casting="same_kind")
    n = a.shape[-1]
    response = _response(n, float(dln), float(mu), float(offset), float(bias))
    place = (xp.arange(n, dtype=a.dtype, device=a.device) - (n - 1) / 2) * dln
    if bias:
        a = a * xp.exp(-bias * place if sign > 0 else bias * (place + offset))
    factor = xp.asarray(response if sign > 0 else 1 / response.conj(), device=a.device)
    result = xp.flip(xp.fft.irfft(xp.fft.rfft(a) * factor, n), axis=-1)
    if bias:
        return result * xp.exp(-bias * (place + offset) if sign > 0 else bias * place)
    return result.copy()


@computed("fft")
def fht(a: Any, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Array:
    """The Hankel transform of order `mu` along the last axis, whose logarithmic step is `dln`."""
    return _transform(a, dln, mu, offset, bias, 1)


@computed("fft")
def ifht(A: Any, dln: float, mu: float, offset: float = 0.0, bias: float = 0.0) -> Array:
    """The inverse of `fht`."""
    return _transform(A, dln, mu, offset, bias, -1)
