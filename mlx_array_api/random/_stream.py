"""A sequence of keys, and the plain random numbers that are drawn with them."""

from __future__ import annotations

from collections.abc import Callable
from math import prod
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import astype
from .._api.scripts import scripted_quietly
from .._array.array import Array, wrap
from .._array.at_once import holding
from .._base import dtypes as dt
from .._base.config import current, default_device
from .._base.devices import CPU, Device
from .._base.dtypes import DType
from .._base.shapes import Shape, check_limits
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives import threefry
from .._primitives.random import NARROW_SPAN, RANDOM_BELOW, RANDOM_BITS
from .._primitives.threefry import LOW_WORD
from .._runtime.record import record
from .._runtime.routing import PARTIAL, UNFUSED
from .._transforms.batching import for_each_example, is_mapping
from ._floats import (
    as_mlx_rounds,
    box_muller,
    normals_on_host,
    on_cpu,
    polar,
    to_fractions,
    to_levels,
    to_normals,
    word_of,
)

#: Single numbers are computed ahead for so many keys at first, and for so many at most.
_FIRST_AHEAD, _AHEAD = 2**6, 2**10
#: So are normal draws of up to `_SHORT` elements, for fewer keys.
_SHORT, _SHORT_AHEAD = 2**6, 2**7
#: And so many candidates of a single number that is found by rejection.
_LEADING = 2


def is_eager() -> bool:
    """Whether a single number is computed at once, on the host, whatever its device."""
    return current().engine == "auto" and not is_mapping()


def is_few(shape: Shape, device: Device) -> bool:
    """Whether a draw is so small that recording its steps would cost more than they do."""
    most = current().at_once // (1 if device is CPU else PARTIAL)
    return bool(shape) and 0 < prod(shape) <= most and is_eager()


def is_single(size: Any, dtype: Any, device: Any) -> bool:
    """Whether single parameters ask for Python's number, which the host draws for every device."""
    return size is None and dtype is None and device is None and is_eager()


def is_one_double(size: Any, dtype: Any, device: Any) -> bool:
    """Whether single parameters ask for a number or a 0-d array in float64, on the CPU."""
    is_double = (current().default_float if dtype is None else dtype) is dt.float64
    return size is None and is_double and (device or default_device()) is CPU and is_eager()


def one_float(value: float, device: Device = CPU) -> Array:
    return holding(Array, np.float64(value), dt.float64, device)


def one_integer(value: int, device: Device) -> Array:
    return holding(Array, np.int64(value), dt.int64, device)


def _bits_ahead(first: int, count: int, pairs: int = 1) -> Any:
    """For each of `count` keys from `first` on, a row of the uint64 that it gives."""
    return np.ascontiguousarray(threefry.words_of_keys(first, count, pairs)).view(np.uint64)


def _integers_ahead(first: int, count: int, _: int) -> list[int]:
    return _bits_ahead(first, count + 3).ravel().tolist()  # a last draw may need three keys more


def _gaussians_ahead(first: int, count: int, _: int) -> list[float]:
    bits = on_cpu(_bits_ahead(first, count + 1).ravel())
    radius, angle = polar(bits[:-1], to_fractions(bits[1:], dt.float64))
    return (radius * as_mlx_rounds(xp.cos, angle)).tolist()


def _short_gaussians_ahead(first: int, count: int, pairs: int) -> Any:
    bits = on_cpu(_bits_ahead(first, count + 1, pairs))
    return np.array(box_muller(bits[:-1], to_fractions(bits[1:], dt.float64)))


def _candidates_ahead(first: int, count: int, tries: int) -> tuple[Any, Any]:
    """For each key, how a draw of `tries` normal doubles starts, and then one of levels."""

    def bits(skipped: int, pairs: int) -> Array:
        words = threefry.leading_words(first + skipped, count, pairs, 2 * _LEADING)
        return on_cpu(np.ascontiguousarray(words).view(np.uint64))

    pairs = (tries + 1) // 2
    radius, angle = polar(bits(0, pairs), to_fractions(bits(1, pairs), dt.float64))
    normal = radius * as_mlx_rounds(xp.cos, angle)
    return np.array(normal), np.array(to_levels(bits(2, tries), dt.float64))


@scripted_quietly
def _multiplied(top: Any, *words: Array) -> Array:
    """The whole part of ``top + 1`` times a fraction, whose least word comes first."""
    lower, upper = (top & LOW_WORD) + 1, top >> 32
    carry: Any = 0
    for word in [astype(x, dt.uint64) for x in words]:
        if len(words) == 3:  # there is no upper half
            carry = (word * lower + carry) >> 32
        else:
            carry = ((word * lower + (carry & LOW_WORD)) >> 32) + word * upper + (carry >> 32)
    return carry


class Stream:
    """Every draw of bits takes the next key. The `_one` methods give what a 0-d draw would."""

    __slots__ = ("_key", "_tables")
    _key: int
    #: What has been computed ahead, by how: the first key, how many there are, and the values.
    _tables: dict[tuple[Any, int], tuple[int, int, Any]]

    def __getstate__(self) -> Any:
        kept = [name for name in ("_key", "_seeds") if hasattr(self, name)]
        return None, {name: getattr(self, name) for name in kept}

    def _ahead(
        self, compute: Callable[[int, int, int], Any], key: int, size: int = 1, most: int = _AHEAD
    ) -> tuple[Any, int]:
        """A table of draws that has a key's, and its place there.

        Each stream has its own tables, which grow with use: so any number can draw in turn, and
        one that draws little holds little.
        """
        try:
            first, count, table = self._tables[compute, size]
            if 0 <= key - first < count:
                return table, key - first
        except KeyError:
            count = 0
        except AttributeError:
            self._tables, count = {}, 0
        count = min(max(4 * count, _FIRST_AHEAD), most)
        table = compute(key, count, size)
        self._tables[compute, size] = key, count, table
        return table, 0

    def _advance(self, count: int) -> int:
        with lock:
            key = self._key
            self._key = (key + count) % 2**64
        return key

    def _one_word(self) -> int:
        table, place = self._ahead(_integers_ahead, self._advance(1))
        return table[place]

    def _one_fraction(self) -> float:
        return (self._one_word() >> 11) * 2.0**-53

    def _one_level(self) -> float:
        return min(((self._one_word() >> 1) + 0.5) * 2.0**-63, 1 - 2.0**-53)

    def _one_gaussian(self) -> float:
        table, place = self._ahead(_gaussians_ahead, self._advance(2))
        return table[place]

    def _one_accepted(
        self, tries: int, propose: Callable[[float, float, float], float | None], parameter: float
    ) -> float | None:
        """What ``propose(normal, level, parameter)`` first gives of `tries` of each.

        If that is not among the leading few, the result is None and no key is taken.
        """
        with lock:
            (normal, levels), place = self._ahead(_candidates_ahead, self._key, tries)
            for turn in range(_LEADING):
                value = propose(normal.item(place, turn), levels.item(place, turn), parameter)
                if value is not None:
                    self._key = (self._key + 3) % 2**64
                    return value
        return None

    def _one_below(self, span: int, is_long: bool) -> int:
        """What `_up_to` gives, with a fraction of three words or a long one of four."""
        table, place = self._ahead(_integers_ahead, self._advance(3 + is_long))
        a, b, c, d = table[place : place + 4]
        fraction = a & LOW_WORD | (b & LOW_WORD) << 32 | (c & LOW_WORD) << 64
        return (fraction | (d & LOW_WORD) << 96) * span >> 128 if is_long else fraction * span >> 96

    def _few_words(self, shape: Shape, dtype: DType) -> Any:
        return RANDOM_BITS.host(self._advance(1), shape, dtype)

    def _bits(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        if is_few(shape, device):
            return holding(Array, self._few_words(shape, dtype), dtype, device)

        def draw(shape: Shape) -> Node:
            check_limits(name, (prod(shape),))  # MLX draws them along one axis
            return record(RANDOM_BITS, (), self._advance(1), shape, dtype, device=device)

        return wrap(for_each_example(self, shape, draw))

    def _fractions(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        """Multiples of half an epsilon in [0, 1), all of which the dtype holds exactly."""
        if not shape and dtype is dt.float64 and is_eager():
            return one_float(self._one_fraction(), device)
        if not dt.is_half(dtype) and is_few(shape, device):
            values = to_fractions(self._few_words(shape, word_of(dtype)), dtype)
            return holding(Array, values, dtype, device)
        return to_fractions(self._bits(name, shape, word_of(dtype), device), dtype)

    def _levels(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        """Floats strictly between 0 and 1, in finer steps near 0, to take logarithms of."""
        if not shape and dtype is dt.float64 and is_eager():
            return one_float(self._one_level(), device)
        if dtype is dt.float64 and is_few(shape, device):
            levels = ((self._few_words(shape, dt.uint64) >> 1) + 0.5) * 2.0**-63
            return holding(Array, np.minimum(levels, 1 - 2.0**-53), dtype, device)
        return to_levels(self._bits(name, shape, word_of(dtype), device), dtype)

    def _gaussian(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        if not shape and dtype is dt.float64 and is_eager():
            return one_float(self._one_gaussian(), device)
        (size,) = check_limits(name, (prod(shape),))
        pairs = (size + 1) // 2
        is_light = device is CPU and 0 < size <= max(_SHORT, UNFUSED * current().at_once)
        if (is_light and is_eager() and shape) or is_few(shape, device):
            key = self._advance(2)
            if size > _SHORT or dtype is not dt.float64:
                return normals_on_host(key, shape, dtype, device)
            table, place = self._ahead(_short_gaussians_ahead, key, pairs, _SHORT_AHEAD)
            values = table[place, :size].reshape(shape).copy()
            return holding(Array, values, dtype, device)
        radii, angles = [self._bits(name, (pairs,), word_of(dtype), device) for _ in range(2)]
        return to_normals(radii, angles, shape, dtype)

    def _up_to(self, top: Any, shape: Shape, device: Device) -> Array:
        """Integers from 0 to `top`: the whole part of ``top + 1`` times a long random fraction.

        The fraction has 64 bits more than `top`, so that no probability is off by more than one
        part in 2**64.
        """
        short = isinstance(top, int) and top <= LOW_WORD
        if short and top < NARROW_SPAN and (is_eager() if device is CPU else is_few(shape, device)):
            check_limits("integers", (prod(shape),))
            return wrap(record(RANDOM_BELOW, (), self._advance(3), shape, top + 1, device=device))
        words = [self._bits("integers", shape, dt.uint32, device) for _ in range(3 if short else 4)]
        return _multiplied(top, *words)
