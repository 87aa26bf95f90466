"""Spectra of a signal's overlapping segments, and the analytic signal."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.errors import warn
from .._arguments import operand, operands
from .._delegation import Unsupported, original
from .._refusals import Invalid, checked
from . import _trends
from ._common import axis_of, frames, from_last, like, samples, stretch, to_last, whole_number

_BOUNDARIES = {"even": "reflect", "odd": "antireflect", "constant": "edge", "zeros": "constant"}
_DEFAULT_LENGTH = 256


def _inexact(*signals: Array) -> list[Array]:
    real = dt.real_of(xp.result_type(*signals, xp.complex64))
    return [x.astype(xp.result_type(x, real), copy=False) for x in signals]


def _count(what: str, value: Any, least: int) -> int:
    return whole_number(what, int(value), least)


def _window(window: Any, nperseg: Any, x: Array, length: int) -> Array:
    wanted = None if nperseg is None else _count("nperseg", nperseg, 1)
    if not isinstance(window, str | tuple):
        result = operand(window, x)
        if result.ndim != 1 or not 0 < result.size <= length or wanted not in (None, result.size):
            raise Invalid(f"a window of shape {result.shape} does not fit nperseg or the signal")
        if result.dtype.kind == "c":
            raise Unsupported("a complex window")
        return like(x, result)
    wanted = wanted or _DEFAULT_LENGTH
    if wanted > length:
        warn(f"nperseg={wanted} is greater than signal length {length}, which is used", UserWarning)
    name, *parameters = (window,) if isinstance(window, str) else window
    if isinstance(name, str):  # windows are periodic anyway, and older SciPy lacks this suffix
        name = name.removesuffix("_periodic")
    design = (name, *parameters) if parameters else name
    return like(x, original("scipy.signal.get_window")(design, min(wanted, length)))


@dataclass
class _Segments:
    """How signals are cut up and transformed."""

    window: Array
    step: int
    nfft: int
    detrend: Any
    is_one_sided: bool
    fs: Any

    def transform(self, x: Array, axis: int, weight: Any = None) -> Array:
        """The spectra, with segments and frequencies last. Time was at `axis` for the caller."""
        segments = frames(x, self.window.size, self.step)
        if callable(self.detrend):
            if axis < x.ndim - 1:
                raise Unsupported("a function as detrend, along an axis other than the last")
            segments = operand(self.detrend(segments.copy()), x)
        elif self.detrend:
            segments = _trends.detrend(segments, type=self.detrend)
        segments = segments * (self.window if weight is None else self.window * weight)
        if segments.dtype.kind == "c":
            return xp.fft.fft(segments, n=self.nfft)
        half = xp.fft.rfft(segments, n=self.nfft)
        if self.is_one_sided:
            return half
        return xp.concat([half, xp.conj(half[..., (self.nfft - 1) // 2 : 0 : -1])], axis=-1)

    def scale(self, scaling: str) -> Array:
        """The factor of a squared spectrum."""
        if scaling == "density":
            return 1 / (self.fs * (self.window * self.window).sum())
        if scaling == "spectrum":
            return 1 / self.window.sum() ** 2
        raise Invalid(f"unknown scaling {scaling!r}")

    def power_scale(self, scaling: str) -> Array:
        """That of each frequency. On one side, most stand for their mirror images too."""
        copies = np.ones(self.nfft // 2 + 1 if self.is_one_sided else 1)
        copies[1 : (self.nfft + 1) // 2] = 2
        return like(self.window, copies) * like(self.window, self.scale(scaling))

    def frequencies(self) -> Array:
        spaced = xp.fft.rfftfreq if self.is_one_sided else xp.fft.fftfreq
        if type(self.fs) is Array:
            return spaced(self.nfft, dtype=xp.float64, device=self.window.device) * self.fs
        return spaced(self.nfft, d=1 / self.fs, dtype=xp.float64, device=self.window.device)

    def times(self, count: int, first: float) -> Array:
        starts = xp.arange(count, dtype=xp.float64, device=self.window.device) * self.step
        return (starts + first) / self.fs


def _segments(
    window: Array, noverlap: Any, nfft: Any, detrend: Any, is_one_sided: bool, fs: Any
) -> _Segments:
    step = window.size - int(window.size // 2 if noverlap is None else noverlap)
    if step < 1:
        raise Invalid("noverlap must be less than nperseg")
    nfft = window.size if nfft is None else _count("nfft", nfft, window.size)
    fs = fs if type(fs) is Array else float(fs)
    return _Segments(window, step, nfft, detrend, bool(is_one_sided), fs)


def _power(z: Array) -> Array:
    return z.real * z.real + z.imag * z.imag


def _averaged(x: Array, average: str) -> Array:
    if average == "mean":
        return x.mean(-2)
    if average != "median":
        raise Invalid(f"average must be 'mean' or 'median', not {average!r}")
    if x.dtype.kind == "c":
        return _averaged(x.real, average) + 1j * _averaged(x.imag, average)
    # The median of so many exponential variates, as a share of their mean.
    bias = sum([(-1) ** k / (k + 1) for k in range((x.shape[-2] - 1) // 2 * 2 + 1)])
    return xp.median(x, axis=-2) / bias


@checked("signal")
def csd(
    x: Any,
    y: Any,
    fs: Any = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """The frequencies, and the average of ``conj(X) * Y`` over the spectra of segments."""
    signals = _inexact(*map(samples, operands(x) if y is x else operands(x, y)))
    if signals[0].ndim != signals[-1].ndim and axis != -1:
        raise Unsupported("signals of different ranks, along an axis other than the last")
    axes = [axis_of(each, axis) for each in signals]
    signals = [to_last(*pair) for pair in zip(signals, axes, strict=True)]
    outer = zip(signals[0].shape[-2::-1], signals[-1].shape[-2::-1], strict=False)
    if any([n != m and 1 not in (n, m) for n, m in outer]):
        raise Invalid("x and y do not broadcast")
    length = max([each.shape[-1] for each in signals])
    is_one_sided = return_onesided and all([each.dtype.kind == "f" for each in signals])
    taper = _window(window, nperseg, signals[0], length)
    plan = _segments(taper, noverlap, nfft, detrend, is_one_sided, fs)
    scale = plan.power_scale(scaling)
    spectra = [plan.transform(stretch(s, 0, length), k) for s, k in zip(signals, axes, strict=True)]
    products = _power(spectra[0]) if y is x else xp.conj(spectra[0]) * spectra[1]
    return plan.frequencies(), from_last(_averaged(products, average) * scale, max(axes))


@checked("signal")
def welch(
    x: Any,
    fs: Any = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
) -> tuple[Array, Array]:
    """The frequencies, and the power spectrum averaged over overlapping segments."""
    options = nperseg, noverlap, nfft, detrend, return_onesided, scaling, axis, average
    frequencies, power = csd(x, x, fs, window, *options)
    return frequencies, power.real.copy()


@checked("signal")
def periodogram(
    x: Any,
    fs: Any = 1.0,
    window: Any = "boxcar",
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
) -> tuple[Array, Array]:
    """The frequencies, and the power spectrum of the whole signal, or its first `nfft` samples."""
    x = samples(x)
    axis = axis_of(x, axis)
    x = x[(*[slice(None)] * axis, slice(None if nfft is None else whole_number("nfft", nfft, 1)))]
    window = "boxcar" if window is None else window
    if getattr(window, "size", x.shape[axis]) != x.shape[axis]:
        raise Invalid("the window must be as long as the signal")
    return welch(x, fs, window, x.shape[axis], 0, nfft, detrend, return_onesided, scaling, axis)


@checked("signal")
def coherence(
    x: Any,
    y: Any,
    fs: Any = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    axis: int = -1,
) -> tuple[Array, Array]:
    """The frequencies, and ``abs(Pxy)**2 / (Pxx * Pyy)`` by Welch's method."""
    x, y = operands(x, y)
    options = fs, window, nperseg, noverlap, nfft, detrend
    frequencies, cross = csd(x, y, *options, axis=axis)
    first, second = (welch(each, *options, axis=axis)[1] for each in (x, y))
    return frequencies, abs(cross) ** 2 / first / second


def _sides(x: Array, return_onesided: bool) -> bool:
    if return_onesided and x.dtype.kind == "c":
        warn("Input data is complex, so the spectrum has both sides", UserWarning)
    return return_onesided and x.dtype.kind == "f"


@checked("signal")
def spectrogram(
    x: Any,
    fs: Any = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
) -> tuple[Array, Array, Array]:
    """The frequencies, the times of the segments, and their spectra, with time last.

    `mode` is "psd", "complex", "magnitude", "angle", or "phase" for the unwrapped angle.
    """
    if mode not in ("psd", "complex", "magnitude", "angle", "phase"):
        raise Invalid(f"unknown mode {mode!r}")
    (x,) = _inexact(samples(x))
    axis = axis_of(x, axis)
    taper = _window(window, nperseg, x, x.shape[axis])
    noverlap = taper.size // 8 if noverlap is None else noverlap
    plan = _segments(taper, noverlap, nfft, detrend, _sides(x, return_onesided), fs)
    if mode == "psd":
        result = _power(plan.transform(to_last(x, axis), axis)) * plan.power_scale(scaling)
    else:
        result = plan.transform(to_last(x, axis), axis, like(x, xp.sqrt(plan.scale(scaling))))
        if mode != "complex":
            result = abs(result) if mode == "magnitude" else xp.angle(result)
        if mode == "phase":
            result = xp.unwrap(result, axis=-1)
    times = plan.times(result.shape[-2], taper.size / 2)
    return plan.frequencies(), times, from_last(result, axis)


@checked("signal")
def stft(
    x: Any,
    fs: Any = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Any = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
) -> tuple[Array, Array, Array]:
    """The frequencies, the times of the segments, and their Fourier transforms, with time last."""
    if scaling not in ("spectrum", "psd") or boundary not in (None, *_BOUNDARIES):
        raise Invalid(f"unknown scaling {scaling!r} or boundary {boundary!r}")
    (x,) = _inexact(samples(x))
    axis = axis_of(x, axis)
    x = to_last(x, axis)
    taper = _window(window, nperseg, x, x.shape[-1])
    plan = _segments(taper, noverlap, nfft, detrend, _sides(x, return_onesided), fs)
    if boundary is not None:
        x = stretch(x, -(taper.size // 2), x.shape[-1] + taper.size // 2, _BOUNDARIES[boundary])
    if padded:
        x = stretch(x, 0, x.shape[-1] + (taper.size - x.shape[-1]) % plan.step % taper.size)
    scale = plan.scale("density" if scaling == "psd" else scaling)
    result = plan.transform(x, axis, like(x, xp.sqrt(scale)))
    times = plan.times(result.shape[-2], taper.size / 2 if boundary is None else 0)
    return plan.frequencies(), times, from_last(result, axis)


@checked("signal")
def hilbert(x: Any, N: int | None = None, axis: int = -1) -> Array:
    """The analytic signal, whose imaginary part is the Hilbert transform, from `N` frequencies."""
    x = samples(x)
    if x.dtype.kind == "c":
        raise Invalid("x must be real")
    axis = axis_of(x, axis)
    x = to_last(x, axis).astype(dt.widened(x.dtype) if x.dtype.kind == "f" else xp.float64)
    length = x.shape[-1] if N is None else whole_number("N", N, 1)
    k = xp.arange(length // 2 + 1, device=x.device)
    spectrum = xp.fft.rfft(x, n=length)
    spectrum = xp.where((k == 0) | (2 * k == length), spectrum, spectrum + spectrum)
    return from_last(xp.fft.ifft(spectrum, n=length), axis)
