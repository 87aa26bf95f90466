"""The error function and its kin for complex arguments, by Weideman's series (1994) for erfcx."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, wraps
from math import factorial, inf, pi, sqrt

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import astype
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._graph.arithmetic import binary
from .._primitives.elementwise import COMPLEX
from ._common import polynomial

_TERMS = 44
_CENTRE = sqrt(_TERMS / sqrt(2))
#: erf(z) / z as a polynomial in z**2, for the unit disc.
_TAYLOR = tuple(2 / sqrt(pi) * (-1) ** n / (factorial(n) * (2 * n + 1)) for n in range(18, -1, -1))


@cache
def _series() -> tuple[float, ...]:
    """The Fourier coefficients of a Gaussian, once the real line is bent into a circle."""
    points = 4 * _TERMS
    t = _CENTRE * np.tan(np.pi * np.fft.fftfreq(points))
    with np.errstate(under="ignore"):
        spectrum = np.fft.rfft(np.exp(-(t**2)) * (_CENTRE**2 + t**2)).real
    return tuple((2 / points * spectrum[_TERMS:0:-1]).tolist())


def _in_double(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    return wraps(function)(lambda z: astype(function(astype(z, dt.complex128)), z.dtype))


def _join(real: Array, imag: Array) -> Array:
    return wrap(binary(COMPLEX, load(real), load(imag)))


def _times(z: Array, factor: float) -> Array:
    """A complex product would turn the other part of an infinity into NaN."""
    return _join(xp.real(z) * factor, xp.imag(z) * factor)


def _square(z: Array) -> Array:
    x, y = xp.real(z), xp.imag(z)
    return _join((x - y) * (x + y), where((x == 0) | (y == 0), 0.0, 2 * x * y))


def _folded(z: Array) -> tuple[Array, Array]:
    """Where `z` is in the left half plane, and erfcx of whichever of `z` and `-z` is not."""
    left = xp.real(z) < 0
    z = where(left, -z, z)
    shifted = _CENTRE + z
    scaled = (polynomial((_CENTRE - z) / shifted, _series()) / shifted + 1 / sqrt(pi)) / shifted
    return left, where(xp.isinf(z) & ~xp.isnan(z), 0.0, scaled)


def _tail(z: Array, scaled: Array) -> Array:
    exponent = -_square(z)
    return where(xp.real(exponent) == -inf, 0.0, scaled * xp.exp(exponent))


@_in_double
def erfcx(z: Array) -> Array:
    left, scaled = _folded(z)
    return where(left, _times(xp.exp(_square(z)), 2) - scaled, scaled)


@_in_double
def erfc(z: Array) -> Array:
    left, scaled = _folded(z)
    tail = _tail(z, scaled)
    result = where(left, 2 - tail, tail)
    # Up the imaginary axis the real part is 1, however large the other grows.
    return _join(where((xp.real(z) == 0) & ~xp.isnan(z), 1.0, xp.real(result)), xp.imag(result))


@_in_double
def erf(z: Array) -> Array:
    return where(xp.abs(z) < 1, z * polynomial(_square(z), _TAYLOR), 1 - erfc(z))


@_in_double
def ndtr(z: Array) -> Array:
    return _times(erfc(_times(z, -sqrt(0.5))), 0.5)


@_in_double
def log_ndtr(z: Array) -> Array:
    z = _times(z, sqrt(0.5))
    left, scaled = _folded(z)
    square = _square(z)
    # Where the tail is all of ndtr, add logarithms: their product may underflow or overflow.
    total = xp.log(where(left, scaled, -scaled) / 2) - square
    angle = xp.imag(total)
    principal = _join(xp.real(total), angle - 2 * pi * xp.round(angle / (2 * pi)))
    return where(left | (xp.real(square) < -100), principal, xp.log1p(_tail(z, scaled) / -2))
