"""Uniform and normal floats, and integers. Single ones take a short cut, for the sake of loops."""

from __future__ import annotations

from functools import partial
from math import inf, prod
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.creation import resolve
from .._api.data_types import astype
from .._api.searching import where
from .._array.array import Array
from .._base import dtypes as dt
from .._base.config import choose_device, default_dtype
from .._base.devices import CPU, DeviceLike
from .._base.dtypes import DType
from .._base.quiet import quiet
from .._base.shapes import as_shape
from .._primitives.random import NARROW_SPAN
from ._parameters import (
    Parameter,
    Size,
    anywhere,
    at_hand,
    filling,
    floating,
    home,
    integer_bound,
    real_parameter,
    result_shape,
    whole_at_hand,
    wrapped,
)
from ._singles import as_sized, single
from ._stream import Stream, is_eager, is_few, is_single, one_integer


def _plain_dtype(size: Size, dtype: DType | None, *parameters: float) -> DType | None:
    """That of a draw whose parameters can stay Python's floats, since they fit in it."""
    dtype = default_dtype("f") if dtype is None else dtype
    is_plain = dtype is dt.float64 or (
        dtype is dt.float32 and all(map(dt.suits_single, parameters))
    )
    return dtype if is_plain and size is not None else None


class Basic(Stream):
    __slots__ = ()

    @single
    def random(
        self,
        size: Size = None,
        dtype: DType | None = None,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Any:
        """Floats from [0, 1), with as many random bits as the dtype has digits."""
        if out is not None:
            fill = partial(self.random, device=home(device, out))
            return filling("random", out, size, dtype, fill)
        if is_single(size, dtype, device):
            return self._one_fraction()
        return self._fractions(
            "random", result_shape("random", size), *floating("random", dtype, device)
        )

    @single
    def uniform(
        self,
        low: Parameter = 0.0,
        high: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Any:
        """Floats from [`low`, `high`). The bounds may be arrays, and may be differentiated."""
        a, b = at_hand(low), at_hand(high)
        if a is not None and b is not None and 0 <= b - a < inf:
            if is_single(size, dtype, device):
                value = a + (b - a) * self._one_fraction()
                return value if value < b else a
            if plain := _plain_dtype(size, dtype, a, b):
                place = choose_device("uniform", home(device, low, high))
                shape, top = as_shape("uniform", size), 1 - 2**-53
                if plain is dt.float32:
                    a, b, top = np.array([a, b, 1 - 2**-24], np.float32)
                draws = a + (b - a) * self._fractions("uniform", shape, plain, place)
                # Rounding keeps the order, so the greatest fraction tells if any can reach `high`.
                stays_below = shape and a + (b - a) * top < b
                return draws if stays_below else where(draws < b, draws, a)
        dtype, device = floating("uniform", dtype, home(device, low, high))
        start, stop = (real_parameter("uniform", x, dtype, device) for x in (low, high))
        shape = result_shape("uniform", size, start, stop)
        width = stop - start
        if anywhere(~xp.isfinite(width)):
            raise OverflowError(f"uniform: the range from {low} to {high} is not finite in {dtype}")
        if anywhere(is_reversed := width < 0):  # which traced bounds may be
            raise ValueError(f"uniform: high - low < 0 for low={low} and high={high}")
        fractions = self._fractions("uniform", shape, width.dtype, device)
        draws = astype(start + width * fractions, dtype)
        # Rounding can reach the bound that is excluded.
        return where((draws < astype(stop, dtype)) | is_reversed, draws, astype(start, dtype))

    @single
    def normal(
        self,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Any:
        """Normal floats. The mean and standard deviation may be arrays, and be differentiated."""
        a, b = at_hand(loc), at_hand(scale)
        if a is not None and b is not None and b >= 0:
            if is_single(size, dtype, device):
                return a + b * self._one_gaussian()
            if plain := _plain_dtype(size, dtype, a, b):
                place = choose_device("normal", home(device, loc, scale))
                draws = self._gaussian("normal", as_shape("normal", size), plain, place)
                return draws if a == 0 and b == 1 else a + b * draws
        dtype, device = floating("normal", dtype, home(device, loc, scale))
        mean, deviation = (real_parameter("normal", x, dtype, device) for x in (loc, scale))
        shape = result_shape("normal", size, mean, deviation)
        if anywhere(scale < 0 if type(scale) in (int, float) else deviation < 0):
            raise ValueError(f"normal: scale < 0, got {scale}")
        return astype(mean + deviation * self._gaussian("normal", shape, mean.dtype, device), dtype)

    def standard_normal(
        self,
        size: Size = None,
        dtype: DType | None = None,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal floats with mean 0 and standard deviation 1."""
        if out is not None:
            fill = partial(self.standard_normal, device=home(device, out))
            return filling("standard_normal", out, size, dtype, fill)
        return self.normal(size=size, dtype=dtype, device=device)

    def integers(
        self,
        low: int | Array,
        high: int | Array | None = None,
        size: Size = None,
        dtype: DType = dt.int64,
        endpoint: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Integers from [`low`, `high`), or from [0, `low`). `endpoint` includes the top."""
        if dtype is dt.int64 and is_eager():
            a, b = (0, low) if high is None else (low, high)
            is_ours = type(a) is Array or type(b) is Array  # which counts as any size of bound
            if type(a) is not int or type(b) is not int:
                a, b, device = whole_at_hand(a), whole_at_hand(b), home(device, low, high)
            if type(a) is type(b) is int and -(2**63) <= a < b + bool(endpoint) <= 2**63:
                span, place = b + bool(endpoint) - a, choose_device("integers", device)
                is_long = is_ours or span > 2**32
                if size is None:
                    return one_integer(a + self._one_below(span, is_long), place)
                shape = as_shape("integers", size)
                is_narrow = span <= NARROW_SPAN and not is_long
                if is_narrow and shape and (place is CPU or is_few(shape, place)):
                    draws = self._up_to(span - 1, shape, place)
                    return draws + a if a else draws
        return as_sized(self._any_integers(low, high, size, dtype, endpoint, device), size)

    @quiet  # the bounds wrap round on purpose
    def _any_integers(
        self, low: Any, high: Any, size: Size, dtype: DType, endpoint: bool, device: Any
    ) -> Array:
        dtype, device = resolve("integers", dtype, home(device, low, high), "i")
        if dtype.kind not in "biu":
            raise TypeError(f"integers: the dtype must be an integer or bool, not {dtype}")
        start, stop = (
            (0, integer_bound(low)) if high is None else (integer_bound(low), integer_bound(high))
        )
        shape = result_shape("integers", size, start, stop)
        excluded = 0 if endpoint else 1
        least, greatest = (0, 1) if dtype is dt.bool else dt.integer_range(dtype)
        if anywhere(start < least) or anywhere(stop > greatest + excluded):
            raise ValueError(f"integers: {start} to {stop} is out of bounds for {dtype}")
        if prod(shape) and anywhere(start > stop if endpoint else start >= stop):
            raise ValueError(f"integers: low >= high leaves nothing to draw: {start} to {stop}")
        top = wrapped(wrapped(stop) - wrapped(start) - excluded)
        draws = self._up_to(top, shape, device)
        if isinstance(start, Array) or start:
            draws = astype(draws, dt.uint64, copy=False) + wrapped(start)
        return astype(draws, dtype, copy=False, device=device)
