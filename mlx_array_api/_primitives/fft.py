"""Discrete Fourier transforms. Parameters: the lengths, their axes, and the normalisation."""

from __future__ import annotations

from functools import cache, lru_cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.shapes import Shape, with_length
from .base import Primitive, Result, Spec, Value

_SHORT = 2**12  # is not worth a look at threads, or at a buffer to reuse
_LONG = 2**15  # a shorter transform is not worth importing SciPy for
_SHARED_ROW = 2**17


@cache
def _scipys() -> Any:
    """SciPy's transforms, if it is installed. In single precision NumPy's take twice as long."""
    return find_spec("scipy") and import_module("scipy.fft")


def _host_pass(kind: str, x: Value, length: int, axis: int, norm: str, spare: bool) -> Value:
    kernel = getattr(np.fft, kind)
    if x.size <= _SHORT:
        return kernel(x, length, axis, norm)
    shape = with_length(x.shape, axis, length // 2 + 1 if kind == "rfft" else length)
    dtype = x.real.dtype if kind == "irfft" else np.promote_types(x.dtype, np.complex64)
    result = x if spare and (x.shape, x.dtype) == (shape, dtype) else np.empty(shape, dtype)
    # A transform costs about as much as several passes, so smaller parts are worth a thread.
    cuts = parallel.parts(with_length(shape, axis, 3 * length), (axis,))
    parallel.each(lambda cut: kernel(x[cut], length, axis, norm, result[cut]), cuts)
    return result


@lru_cache(maxsize=256)
def _passes(name: str, lengths: Shape, axes: Shape) -> list[tuple[str, int, int]]:
    """One axis at a time, the real one first or, going back, last."""
    kinds = ["ifft" if name[0] == "i" else "fft"] * (len(axes) - 1) + [name[:-1]]
    passes = list(zip(kinds, lengths, axes, strict=True))
    return passes if name == "irfftn" else passes[::-1]


def _transform(name: str) -> Primitive:
    def rule(x: Spec, lengths: Shape, axes: tuple[int, ...], norm: str) -> Result:
        shape = list(x.shape)
        for axis, length in zip(axes, lengths, strict=True):
            shape[axis] = length
        if name == "rfftn":
            shape[axes[-1]] = lengths[-1] // 2 + 1
        return tuple(shape), dt.real_of(x.dtype) if name == "irfftn" else dt.complex_of(x.dtype)

    def host(x: Value, lengths: Shape, axes: tuple[int, ...], norm: str) -> Value:
        is_one_row = x.size > _SHARED_ROW and x.size in x.shape  # which only SciPy's threads share
        if (is_one_row or (x.size > _LONG and x.dtype.char in "fF")) and (library := _scipys()):
            return getattr(library, name)(x, lengths, axes, norm, workers=parallel.thread_count())
        given = x
        for kind, length, axis in _passes(name, lengths, axes):
            x = _host_pass(kind, x, length, axis, norm, x is not given)
        return x

    return Primitive(name, rule, getattr(mx.fft, name), host, scratch=4)


FFT = _transform("fftn")
IFFT = _transform("ifftn")
RFFT = _transform("rfftn")
IRFFT = _transform("irfftn")
