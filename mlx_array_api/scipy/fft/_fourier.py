"""The Fourier transforms, with SciPy's parameters."""

from __future__ import annotations

import operator
import os
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from .._arguments import operand
from .._delegation import Unsupported, computed

_OPPOSITE = {None: "forward", "backward": "forward", "ortho": "ortho", "forward": "backward"}


def check_options(name: str, norm: Any, workers: int | None, plan: Any = None) -> None:
    """`workers` is checked, but the threads are our own."""
    if plan is not None:
        raise Unsupported("a plan")
    if norm not in _OPPOSITE:
        raise ValueError(
            f'{name}: Invalid norm value {norm!r}, should be "backward", "ortho" or "forward"'
        )
    if workers == 0:
        raise ValueError(f"{name}: workers must not be zero")
    if workers is not None and workers < -(os.cpu_count() or 1):
        raise ValueError(f"{name}: workers value out of range; got {workers}")


def _integers(name: str, what: str, values: Any) -> list[int]:
    try:
        return [operator.index(n) for n in (values if np.ndim(values) else [values])]
    except (TypeError, ValueError):
        raise ValueError(f"{name}: {what} must be a scalar or iterable of integers") from None


def lengths_and_axes(name: str, x: Array, s: Any, axes: Any) -> tuple[list[int], list[int]]:
    lengths = None if s is None else _integers(name, "shape", s)
    if axes is None:
        if lengths is not None and len(lengths) > x.ndim:
            raise ValueError(f"{name}: shape requires more axes than are present")
        axes = range(-(x.ndim if lengths is None else len(lengths)), 0)
    axes = _integers(name, "axes", axes)
    if not all([-x.ndim <= axis < x.ndim for axis in axes]):
        raise np.exceptions.AxisError(f"{name}: axes exceeds dimensionality of input")
    axes = [axis % x.ndim for axis in axes]
    if len(set(axes)) < len(axes):
        raise ValueError(f"{name}: all axes must be unique")
    lengths = [-1] * len(axes) if lengths is None else lengths
    if len(lengths) != len(axes):
        raise ValueError(
            f"{name}: when given, axes and shape arguments have to be of the same length"
        )
    lengths = [x.shape[axis] if n == -1 else n for n, axis in zip(lengths, axes, strict=True)]
    if min(lengths, default=1) < 1:
        raise ValueError(f"{name}: invalid number of data points ({lengths}) specified")
    return lengths, axes


def one_length(name: str, n: int | None) -> list[int] | None:
    if n is not None and operator.index(n) < 1:
        raise ValueError(f"{name}: invalid number of data points ({n}) specified")
    return None if n is None else [n]


def floating(x: Any) -> Array:
    x = operand(x)
    return x.astype(
        xp.result_type(x, xp.float32) if x.dtype.kind in "fc" else xp.float64, copy=False
    )


def _transform(name: str, x: Any, s: Any, axes: Any, norm: Any, workers: Any, plan: Any) -> Array:
    check_options(name, norm, workers, plan)
    x, kind = floating(x), name.rstrip("2n")
    if kind in ("rfft", "ihfft") and x.dtype.kind == "c":
        raise TypeError(f"{name}: x must be a real sequence")
    lengths, axes = lengths_and_axes(name, x, s, axes)
    if not axes:
        if kind in ("fft", "ifft"):
            return x.copy()
        raise ValueError(f"{name}: at least 1 axis must be transformed")
    if kind in ("irfft", "hfft") and s is None:
        lengths[-1] = 2 * (lengths[-1] - 1)
        if not lengths[-1]:
            raise Unsupported("a last axis of one element")
    if kind == "hfft":
        return xp.fft.irfftn(x.conj(), lengths, axes, _OPPOSITE[norm])  # type: ignore[arg-type]
    if kind == "ihfft":
        return xp.fft.rfftn(x, lengths, axes, _OPPOSITE[norm]).conj()  # type: ignore[arg-type]
    return getattr(xp.fft, f"{kind}n")(x, lengths, axes, norm)


@computed("fft")
def fft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The discrete Fourier transform along one axis."""
    return _transform("fft", x, one_length("fft", n), axis, norm, workers, plan)


@computed("fft")
def fft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`fft` over several axes, by default the last two."""
    return _transform("fft2", x, s, axes, norm, workers, plan)


@computed("fft")
def fftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`fft` over several axes, by default all."""
    return _transform("fftn", x, s, axes, norm, workers, plan)


@computed("fft")
def ifft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The inverse of `fft`."""
    return _transform("ifft", x, one_length("ifft", n), axis, norm, workers, plan)


@computed("fft")
def ifft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`ifft` over several axes, by default the last two."""
    return _transform("ifft2", x, s, axes, norm, workers, plan)


@computed("fft")
def ifftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`ifft` over several axes, by default all."""
    return _transform("ifftn", x, s, axes, norm, workers, plan)


@computed("fft")
def rfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The transform of real input, without the negative frequencies."""
    return _transform("rfft", x, one_length("rfft", n), axis, norm, workers, plan)


@computed("fft")
def rfft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`rfft` over several axes, by default the last two."""
    return _transform("rfft2", x, s, axes, norm, workers, plan)


@computed("fft")
def rfftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`rfft` over several axes, by default all."""
    return _transform("rfftn", x, s, axes, norm, workers, plan)


@computed("fft")
def irfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The inverse of `rfft`. `n` is the length of the result."""
    return _transform("irfft", x, one_length("irfft", n), axis, norm, workers, plan)


@computed("fft")
def irfft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`irfft` over several axes, by default the last two."""
    return _transform("irfft2", x, s, axes, norm, workers, plan)


@computed("fft")
def irfftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`irfft` over several axes, by default all."""
    return _transform("irfftn", x, s, axes, norm, workers, plan)


@computed("fft")
def hfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The real transform of a Hermitian signal, given its first half."""
    return _transform("hfft", x, one_length("hfft", n), axis, norm, workers, plan)


@computed("fft")
def hfft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`hfft` over several axes, by default the last two."""
    return _transform("hfft2", x, s, axes, norm, workers, plan)


@computed("fft")
def hfftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`hfft` over several axes, by default all."""
    return _transform("hfftn", x, s, axes, norm, workers, plan)


@computed("fft")
def ihfft(
    x: Any,
    n: int | None = None,
    axis: int = -1,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """The inverse of `hfft`."""
    return _transform("ihfft", x, one_length("ihfft", n), axis, norm, workers, plan)


@computed("fft")
def ihfft2(
    x: Any,
    s: Any = None,
    axes: Any = (-2, -1),
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`ihfft` over several axes, by default the last two."""
    return _transform("ihfft2", x, s, axes, norm, workers, plan)


@computed("fft")
def ihfftn(
    x: Any,
    s: Any = None,
    axes: Any = None,
    norm: str | None = None,
    overwrite_x: bool = False,
    workers: int | None = None,
    *,
    plan: Any = None,
) -> Array:
    """`ihfft` over several axes, by default all."""
    return _transform("ihfftn", x, s, axes, norm, workers, plan)


@computed("fft")
def fftshift(x: Any, axes: Any = None) -> Array:
    """Move the frequency 0 to the middle."""
    return xp.fft.fftshift(operand(x), axes=axes)


@computed("fft")
def ifftshift(x: Any, axes: Any = None) -> Array:
    """The inverse of `fftshift`."""
    return xp.fft.ifftshift(operand(x), axes=axes)


def _frequencies(name: str, n: int, d: Any, namespace: Any, device: Any) -> Any:
    return getattr((namespace or xp).fft, name)(n, d=d, device=device)


@computed("fft")
def fftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The frequencies of `fft` for samples `d` apart, as our array unless `xp` names another."""
    return _frequencies("fftfreq", n, d, xp, device)


@computed("fft")
def rfftfreq(n: int, d: Any = 1.0, *, xp: Any = None, device: Any = None) -> Array:
    """The frequencies of `rfft`."""
    return _frequencies("rfftfreq", n, d, xp, device)
