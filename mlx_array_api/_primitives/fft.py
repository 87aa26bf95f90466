"""Discrete Fourier transforms. Parameters: the lengths, their axes, and the normalisation."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .. import _dtypes as dt
from .._shapes import Shape
from .base import Primitive, Result, Spec, Value


def _transform(name: str) -> Primitive:
    def rule(x: Spec, lengths: Shape, axes: tuple[int, ...], norm: str) -> Result:
        shape = list(x.shape)
        for axis, length in zip(axes, lengths, strict=True):
            shape[axis] = length
        if name == "rfftn":
            shape[axes[-1]] = lengths[-1] // 2 + 1
        return tuple(shape), dt.real_of(x.dtype) if name == "irfftn" else dt.complex_of(x.dtype)

    def host(x: Value, lengths: Shape, axes: tuple[int, ...], norm: str) -> Value:
        if len(axes) == 1:  # skips the argument handling of the n-dimensional form
            return getattr(np.fft, name[:-1])(x, lengths[0], axes[0], norm)
        return getattr(np.fft, name)(x, lengths, axes, norm)

    return Primitive(name, rule, getattr(mx.fft, name), host, scratch=4)


FFT = _transform("fftn")
IFFT = _transform("ifftn")
RFFT = _transform("rfftn")
IRFFT = _transform("irfftn")
