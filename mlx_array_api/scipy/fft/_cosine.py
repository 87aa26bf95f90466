"""The cosine and sine transforms, each from one Fourier transform of about its own length."""

from __future__ import annotations

from collections.abc import Callable
from math import isqrt, pi, sqrt
from operator import neg
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._api.replay import replayed
from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base import dtypes as dt
from ..._base.shapes import with_length
from ..._graph.arithmetic import binary
from ..._numpy.routines._common import cut, is_host_work, lined_up
from ..._primitives.cosine import COSINE
from ..._primitives.elementwise import COMPLEX
from ..._runtime.record import record
from .._delegation import computed
from ._fourier import check_options, floating, lengths_and_axes, one_length

_SHORT_TABLE = 2**12
#: What is done to the odd elements. A sine transform is a cosine transform that negates them.
Sign = Callable[[Array], Array]


def _complex(real: Array, imag: Array) -> Array:
    return wrap(binary(COMPLEX, load(real), load(imag)))


def _phases(
    x: Array, axis: int, count: int, step: float, first: float = 0, scale: float = 1
) -> Array:
    """``scale * exp(1j * pi * (first + step * k))`` along an axis, from short tables."""
    width = count if count <= _SHORT_TABLE else isqrt(count)
    dtype = dt.complex_of(x.dtype)
    fine = scale * np.exp(1j * pi * (first + step * np.arange(width)))
    table = xp.asarray(fine, dtype=dtype, device=x.device)
    if width < count:
        coarse = np.exp(1j * pi * step * np.arange(0, count, width))[:, None]
        table = (xp.asarray(coarse, dtype=dtype, device=x.device) * table).reshape(-1)[:count]
    return lined_up(table, axis, x.ndim)


def _zeros(x: Array, axis: int, length: int) -> Array:
    return xp.zeros(with_length(x.shape, axis, length), dtype=x.dtype, device=x.device)


def _interleaved(even: Array, odd: Array, axis: int, sign: Sign) -> Array:
    shape = with_length(even.shape, axis, even.shape[axis] + odd.shape[axis])
    if even.shape == odd.shape:  # one pass, where writes take three
        is_even = lined_up(xp.asarray([True, False], device=even.device), axis + 1, even.ndim + 1)
        even, odd, _ = xp.broadcast_arrays(
            *[xp.expand_dims(x, axis + 1) for x in (even, odd)], is_even
        )
        return xp.where(is_even, even, sign(odd)).reshape(shape)
    result = xp.empty(shape, dtype=even.dtype, device=even.device)
    cut(result, axis, 0, None, 2)[...], cut(result, axis, 1, None, 2)[...] = even, sign(odd)
    return result


def _ends_scaled(x: Array, axis: int, factor: float, both: bool = False) -> Array:
    place = xp.arange(x.shape[axis], device=x.device)
    is_end = (place == 0) | (place == place.size - 1) if both else place == 0
    return xp.where(lined_up(is_end, axis, x.ndim), x * factor, x)


def _cosine_1(x: Array, axis: int, scale: float, orthogonal: bool) -> Array:
    x = _ends_scaled(x, axis, sqrt(2), both=True) if orthogonal else x
    y = scale * xp.fft.rfft(xp.concat([x, cut(x, axis, -2, 0, -1)], axis=axis), axis=axis).real
    return _ends_scaled(y, axis, sqrt(0.5), both=True) if orthogonal else y


def _cosine_2(
    x: Array, axis: int, scale: float, orthogonal: bool, sign: Sign = Array.copy
) -> Array:
    """Makhoul's way: the even elements, and then the odd ones backwards."""
    n = x.shape[axis]
    mixed = [cut(x, axis, 0, None, 2), sign(xp.flip(cut(x, axis, 1, None, 2), axis=axis))]
    z = xp.fft.rfft(xp.concat(mixed, axis=axis) * (2 * scale), axis=axis)
    z = xp.concat([z, cut(z, axis, (n - 1) // 2, 0, -1)], axis=axis)
    w = _phases(x, axis, n, 0.5 / n).reshape(-1)
    w = _ends_scaled(w, 0, sqrt(0.5)) if orthogonal else w
    sines = xp.where(xp.arange(n, device=x.device) > n // 2, -w.imag, w.imag)  # for the conjugates
    return z.real * lined_up(w.real, axis, x.ndim) + z.imag * lined_up(sines, axis, x.ndim)


def _cosine_3(
    x: Array, axis: int, scale: float, orthogonal: bool, sign: Sign = Array.copy
) -> Array:
    n = x.shape[axis]
    low, middle = cut(x, axis, 0, n // 2 + 1), (n + 1) // 2
    high = xp.concat([_zeros(x, axis, 1), cut(x, axis, None, middle - 1, -1)], axis=axis)
    w = _phases(x, axis, n // 2 + 1, 0.5 / n, scale=scale)
    w = _ends_scaled(w, 0, sqrt(2)) if orthogonal else w
    z = _complex(low * w.real + high * w.imag, low * w.imag - high * w.real)
    y = xp.fft.irfft(z, n, axis, "forward")
    return _interleaved(cut(y, axis, 0, middle), cut(y, axis, None, middle - 1, -1), axis, sign)


def _cosine_4(
    x: Array, axis: int, scale: float, orthogonal: bool, sign: Sign = Array.copy
) -> Array:
    n = x.shape[axis]
    if n % 2:
        z = cut(xp.fft.fft(x * _phases(x, axis, n, -0.5 / n), 2 * n, axis), axis, 0, n)
        y = (z * _phases(x, axis, n, -0.5 / n, -0.25 / n, 2 * scale)).real
        return _interleaved(cut(y, axis, 0, None, 2), cut(y, axis, 1, None, 2), axis, sign)
    z = _complex(cut(x, axis, 0, None, 2), cut(x, axis, None, None, -2))
    z = xp.fft.fft(z * _phases(x, axis, n // 2, -1 / n, -0.25 / n), axis=axis)
    z = z * _phases(x, axis, n // 2, -1 / n, scale=2 * scale)
    return _interleaved(z.real, -xp.flip(z.imag, axis=axis), axis, sign)


_COSINES: dict[int, Callable[..., Array]] = {1: _cosine_1, 2: _cosine_2, 3: _cosine_3, 4: _cosine_4}


def _sine(type: int, x: Array, axis: int, scale: float, orthogonal: bool) -> Array:
    if type == 1:
        zero = _zeros(x, axis, 1)
        odd = xp.concat([zero, x, zero, -xp.flip(x, axis=axis)], axis=axis)
        return -scale * cut(xp.fft.rfft(odd, axis=axis).imag, axis, 1, -1)
    if type == 2:
        return xp.flip(_cosine_2(x, axis, scale, orthogonal, neg), axis=axis)
    return _COSINES[type](xp.flip(x, axis=axis), axis, scale, orthogonal, neg)


@replayed
def _along(x: Array, is_sine: bool, type: int, *options: Any) -> Array:
    return _sine(type, x, *options) if is_sine else _COSINES[type](x, *options)


def _transform(
    name: str, x: Any, type: int, s: Any, axes: Any, norm: Any, workers: Any, orthogonalize: Any
) -> Array:
    check_options(name, norm, workers)
    x, is_inverse, is_sine = floating(x), name[0] == "i", "dst" in name
    if x.dtype.kind == "c":
        options = type, s, axes, norm, workers, orthogonalize
        return _complex(_transform(name, x.real, *options), _transform(name, x.imag, *options))
    lengths, axes = lengths_and_axes(name, x, s, axes)
    if type not in _COSINES:
        raise ValueError(f"{name}: invalid {'DST' if is_sine else 'DCT'} type {type!r}")
    orthogonal = norm == "ortho" if orthogonalize is None else bool(orthogonalize)
    for n, axis in zip(lengths, axes, strict=True):
        if type == n == 1 and not is_sine:
            raise RuntimeError(f"{name}: a DCT of type 1 needs at least 2 data points")
        if x.shape[axis] > n:
            x = cut(x, axis, 0, n)
        elif x.shape[axis] < n:
            x = xp.concat([x, _zeros(x, axis, n - x.shape[axis])], axis=axis)
    if axes and x.size and is_host_work(x):
        params = f"{name.removesuffix('n')}n", type, tuple(axes), norm, orthogonal
        return wrap(record(COSINE, (load(x),), *params))
    type = 5 - type if is_inverse and type in (2, 3) else type
    power = 0.5 if norm == "ortho" else int((norm == "forward") != is_inverse)
    for n, axis in zip(lengths, axes, strict=True):
        period = 2 * (n if type > 1 else n + 1 if is_sine else n - 1)
        x = _along(x, is_sine, type, axis, period**-power, orthogonal)
    return x.copy()


@computed("fft")
def dct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete cosine transform of a `type` from 1 to 4, along one axis."""
    return _transform("dct", x, type, one_length("dct", n), axis, norm, workers, orthogonalize)


@computed("fft")
def dctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    orthogonalize: bool | None = None,
) -> Array:
    """`dct` over several axes, by default all."""
    return _transform("dctn", x, type, s, axes, norm, workers, orthogonalize)


@computed("fft")
def idct(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dct` of the same `type`."""
    return _transform("idct", x, type, one_length("idct", n), axis, norm, workers, orthogonalize)


@computed("fft")
def idctn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`idct` over several axes, by default all."""
    return _transform("idctn", x, type, s, axes, norm, workers, orthogonalize)


@computed("fft")
def dst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The discrete sine transform of a `type` from 1 to 4, along one axis."""
    return _transform("dst", x, type, one_length("dst", n), axis, norm, workers, orthogonalize)


@computed("fft")
def dstn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`dst` over several axes, by default all."""
    return _transform("dstn", x, type, s, axes, norm, workers, orthogonalize)


@computed("fft")
def idst(
    x: Any,
    type: int = 2,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """The inverse of `dst` of the same `type`."""
    return _transform("idst", x, type, one_length("idst", n), axis, norm, workers, orthogonalize)


@computed("fft")
def idstn(
    x: Any,
    type: int = 2,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    orthogonalize: bool | None = None,
) -> Array:
    """`idst` over several axes, by default all."""
    return _transform("idstn", x, type, s, axes, norm, workers, orthogonalize)
