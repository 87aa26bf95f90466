"""Convolution and correlation in any number of dimensions, by direct sums or by FFTs."""

from __future__ import annotations

from numbers import Integral
from typing import Any, Literal, TypeAlias

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._numpy.routines._common import known
from .._arguments import operands
from .._delegation import Unsupported, original
from .._refusals import Invalid, checked
from ._common import axis_of, frames, from_last, samples, stretch, to_last
from ._fir import filtered, is_finite

Mode: TypeAlias = Literal["full", "same", "valid"]
#: For each axis, the part of the full convolution that is wanted.
Spans: TypeAlias = list[tuple[int, int]]

_FEW_PRODUCTS = 2**16
_SMALL_KERNEL = 49  # up to this many taps, direct sums beat FFTs
_EXACT_IN_FFT = 2**42  # an FFT of doubles is off by far less than 1/2 in sums up to this
_LEAST_FRAME = 1024
_BOUNDARIES = {
    **dict.fromkeys(("fill", "pad"), "constant"),
    **dict.fromkeys(("wrap", "circular"), "wrap"),
    **dict.fromkeys(("symm", "symmetric"), "symmetric"),
}


def _pair(in1: Any, in2: Any) -> tuple[Array, Array]:
    a, b = map(samples, operands(in1, in2))
    if a.ndim != b.ndim:
        raise Invalid(f"the inputs have {a.ndim} and {b.ndim} dimensions")
    return a, b


def _promoted(a: Array, b: Array) -> tuple[Array, Array]:
    dtype = xp.result_type(a, b)
    return a.astype(dtype, copy=False), b.astype(dtype, copy=False)


def _spans(a: Array, b: Array, mode: Mode, axes: list[int]) -> Spans:
    """Along the other axes the inputs broadcast."""
    if mode not in ("full", "same", "valid"):
        raise Invalid(f"mode must be 'full', 'same' or 'valid', not {mode!r}")
    gaps = [a.shape[axis] - b.shape[axis] for axis in axes]
    if mode == "valid" and gaps and min(gaps) < 0 < max(gaps):
        raise Invalid(f"in mode 'valid', one of {a.shape} and {b.shape} must cover the other")
    spans = []
    for axis, (n, k) in enumerate(zip(a.shape, b.shape, strict=True)):
        if axis not in axes and n != k and 1 not in (n, k):
            raise Invalid(f"the shapes {a.shape} and {b.shape} do not broadcast")
        full = n + k - 1 if axis in axes else max(n, k)
        if mode == "same":
            spans.append(((full - n) // 2, (full - n) // 2 + n))
        else:
            is_cut = mode == "valid" and axis in axes
            spans.append((min(n, k) - 1, max(n, k)) if is_cut else (0, full))
    return spans


def _directly(x: Array, h: Array, spans: Spans, mode: str = "constant", value: Any = 0) -> Array:
    """A sum of filters along the kernel's longest axis, one for each of its lines."""
    counts = [stop - start for start, stop in spans]
    for axis, (start, stop) in enumerate(spans):
        wide = stretch(to_last(x, axis), start - h.shape[axis] + 1, stop, mode, value)
        x = xp.moveaxis(wide, -1, axis)
    if np.prod(counts) * h.size <= _FEW_PRODUCTS:
        windows = xp.lib.stride_tricks.sliding_window_view(x, h.shape)
        return (windows * xp.flip(h)).sum(tuple(range(-h.ndim, 0)), x.dtype)
    axis = max(reversed(range(h.ndim)), key=h.shape.__getitem__)
    x, h, count = to_last(x, axis), to_last(h, axis), counts.pop(axis)
    total = None
    for line in np.ndindex(h.shape[:-1]):
        starts = [k - 1 - i for k, i in zip(h.shape, line, strict=False)]
        rows = x[tuple([slice(i, i + n) for i, n in zip(starts, counts, strict=True)])]
        term = filtered(h[line], rows, h.shape[-1] - 1, count)
        total = term if total is None else total + term
    assert total is not None
    return from_last(total, axis)


def _spectral_product(a: Array, b: Array, lengths: list[int], axes: list[int]) -> Array:
    """The circular convolution."""
    is_real = a.dtype.kind == b.dtype.kind == "f"
    there, back = (xp.fft.rfftn, xp.fft.irfftn) if is_real else (xp.fft.fftn, xp.fft.ifftn)
    product = there(a, s=lengths, axes=axes) * there(b, s=lengths, axes=axes)
    return back(product, s=lengths, axes=axes)


def _by_fft(a: Array, b: Array, spans: Spans, axes: list[int]) -> Array:
    """Along one axis where `b` is much the shorter, this goes by overlapping frames."""
    wanted = [slice(*span) for span in spans]
    if not axes:
        return (a * b)[tuple(wanted)].copy()
    a, b = _promoted(
        *[x.astype(dt.widened(x.dtype) if x.dtype.kind in "fc" else xp.float64) for x in (a, b)]
    )
    a, b = (a, b) if a.size >= b.size else (b, a)
    fast = original("scipy.fft.next_fast_len")
    # What wraps around may land on the part that is not wanted.
    lengths = {
        k: fast(max(spans[k][1], a.shape[k] + b.shape[k] - 1 - spans[k][0]), True) for k in axes
    }
    axis = max(axes, key=lambda k: a.shape[k] / b.shape[k])
    taps, (start, stop) = b.shape[axis], spans[axis]
    frame = max(1 << (4 * taps).bit_length(), _LEAST_FRAME)
    if stop - start < 4 * frame:
        return _spectral_product(a, b, [*lengths.values()], axes)[tuple(wanted)].copy()
    hop = frame - taps + 1
    x = stretch(to_last(a, axis), start - taps + 1, start + -((start - stop) // hop) * hop)
    del lengths[axis], wanted[axis]
    result = _spectral_product(
        frames(x, frame, hop),
        to_last(b, axis)[..., None, :],
        [*lengths.values(), frame],
        [*[k - (k > axis) for k in lengths], a.ndim],
    )[(*wanted, slice(None), slice(taps - 1, None))]
    return from_last(result.reshape(*result.shape[:-2], -1)[..., : stop - start], axis)


def _fft_is_better(a: Array, b: Array, mode: Mode) -> bool:
    """Never where SciPy would add up directly, since an FFT spreads rounding errors and NaN."""
    if min(a.size, b.size) <= _SMALL_KERNEL or a.size * b.size <= _FEW_PRODUCTS:
        return False
    shapes = [np.broadcast_to(0.0, x.shape) for x in (a, b)]
    if original("scipy.signal.choose_conv_method")(*shapes, mode) != "fft":
        return False
    if a.dtype.kind in "fc":
        return True
    first, second = (abs(x.astype(xp.float64)).max() for x in (a, b))
    return known(first * second * min(a.size, b.size) < _EXACT_IN_FFT)


def _convolve(a: Array, b: Array, mode: Mode, method: str) -> Array:
    if method not in ("auto", "direct", "fft"):
        raise Invalid(f"method must be 'auto', 'direct' or 'fft', not {method!r}")
    dtype, axes = xp.result_type(a, b), list(range(a.ndim))
    if method == "fft":  # which takes an axis of length 1 for one that broadcasts
        axes = [axis for axis in axes if 1 not in (a.shape[axis], b.shape[axis])]
    else:
        a, b = _promoted(a, b)
    spans = _spans(a, b, mode, axes)
    if method == "fft" or (method == "auto" and _fft_is_better(a, b, mode)):
        result = _by_fft(a, b, spans, axes)
        if dtype.kind not in "fc" and result.dtype.kind == "f":
            result = xp.round(result).astype(xp.uint64 if dtype is xp.uint64 else xp.int64)
        return result.astype(dtype)
    h, x = sorted([x.astype(dt.widened(dtype), copy=False) for x in (b, a)], key=xp.size)
    if x.ndim > 1:
        return _directly(x, h, spans).astype(dtype)
    ((start, stop),) = spans
    if mode == "valid" or dtype.kind not in "fc" or is_finite(h):
        return filtered(h, x, start, stop - start).astype(dtype)
    # A tap that hangs over the end must not count, even if it is infinite or NaN.
    return xp.convolve(x, h)[start:stop].astype(dtype)


def _reversed(x: Array) -> Array:
    return xp.flip(xp.conj(x) if x.dtype.kind == "c" else x)


@checked("signal")
def convolve(in1: Any, in2: Any, mode: Mode = "full", method: str = "auto") -> Array:
    """The convolution of two arrays: "full", the "same" shape as `in1`, or "valid".

    Direct sums with long kernels read the inputs, to see whether the fastest way is safe.
    """
    return _convolve(*_pair(in1, in2), mode, method)


@checked("signal")
def correlate(in1: Any, in2: Any, mode: Mode = "full", method: str = "auto") -> Array:
    """The convolution of `in1` with the reversed conjugate of `in2`."""
    a, b = _pair(in1, in2)
    return _convolve(a, _reversed(b), mode, method)


def _fftconvolve(a: Array, b: Array, mode: Mode, given: Any) -> Array:
    if given is None or isinstance(given, Integral):
        given = range(a.ndim) if given is None else [given]
    elif not np.iterable(given):
        raise Invalid(f"axes must be integers, not {given!r}")
    axes = [axis_of(a, axis) for axis in given]
    if not axes or len(set(axes)) < len(axes):
        raise Invalid(f"axes must be one or more, all different, not {given!r}")
    axes = [axis for axis in sorted(axes) if 1 not in (a.shape[axis], b.shape[axis])]
    return _by_fft(a, b, _spans(a, b, mode, axes), axes)


@checked("signal")
def fftconvolve(in1: Any, in2: Any, mode: Mode = "full", axes: Any = None) -> Array:
    """The convolution along some axes, by FFTs. Along the others the inputs broadcast."""
    return _fftconvolve(*_pair(in1, in2), mode, axes)


@checked("signal")
def oaconvolve(in1: Any, in2: Any, mode: Mode = "full", axes: Any = None) -> Array:
    """The same as `fftconvolve`, which goes by frames wherever that is faster."""
    return _fftconvolve(*_pair(in1, in2), mode, axes)


def _in_plane(a: Array, b: Array, mode: Mode, boundary: str, fill: Any, late: bool) -> Array:
    """With `late`, mode "same" centres a kernel of even length one place further on."""
    if a.ndim != 2 or boundary not in _BOUNDARIES:
        raise Invalid(f"needs 2-D arrays and a boundary among {', '.join(_BOUNDARIES)}")
    a, b = _promoted(a, b)
    if a.dtype is xp.bool or dt.is_half(a.dtype):
        raise Invalid(f"not supported for {a.dtype}")
    spans = _spans(a, b, mode, [0, 1])
    if mode == "same" and late:
        spans = [(k // 2, k // 2 + n) for n, k in zip(a.shape, b.shape, strict=True)]
    elif mode == "valid" and a.size < b.size:
        a, b = b, a
    value = operands(a, fill)[1]
    if value.size != 1 or (value.dtype.kind == "c" and a.dtype.kind != "c"):
        raise Unsupported("this fillvalue")
    return _directly(a, b, spans, _BOUNDARIES[boundary], value.reshape(()).astype(a.dtype))


@checked("signal")
def convolve2d(
    in1: Any, in2: Any, mode: Mode = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """The convolution of two matrices. Beyond its edges `in1` is "fill", "wrap" or "symm"."""
    return _in_plane(*_pair(in1, in2), mode, boundary, fillvalue, False)


@checked("signal")
def correlate2d(
    in1: Any, in2: Any, mode: Mode = "full", boundary: str = "fill", fillvalue: Any = 0
) -> Array:
    """The correlation of two matrices, with the options of `convolve2d`."""
    a, b = _pair(in1, in2)
    return _in_plane(a, _reversed(b), mode, boundary, fillvalue, True)
