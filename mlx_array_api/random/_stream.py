"""A sequence of keys, and the ways in which their bits become plain random numbers."""

from __future__ import annotations

from collections.abc import Callable
from functools import cache, lru_cache
from math import log2, pi, prod
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import astype, finfo
from .._api.manipulation import concat, reshape
from .._array.array import Array, wrap
from .._array.operands import to_node
from .._base import dtypes as dt
from .._base.config import current, default_device, override
from .._base.devices import CPU, Device
from .._base.dtypes import DType
from .._base.shapes import Shape, check_limits
from .._ir.locking import lock
from .._ir.node import HOST_DATA, Node, leaf
from .._primitives import threefry
from .._primitives.random import NARROW_SPAN, RANDOM_BELOW, RANDOM_BITS
from .._primitives.threefry import LOW_WORD
from .._runtime.record import record
from .._runtime.scalars import number
from .._transforms.batching import for_each_example, is_mapping

#: Single numbers are computed ahead for this many keys at once.
_AHEAD = 2**10
#: So are normal draws of up to `_SHORT` elements, for fewer keys.
_SHORT, _SHORT_AHEAD = 2**6, 2**7
#: And so many candidates of a single number that is found by rejection.
_LEADING = 2


def is_eager(device: Any) -> bool:
    """Whether a single number for this device is better computed at once, on the host."""
    return (device or default_device()) is CPU and current().engine == "auto" and not is_mapping()


def one_float(value: float) -> Array:
    return wrap(number(np.float64(value), dt.float64))


def one_integer(value: int) -> Array:
    return wrap(number(np.int64(value), dt.int64))


def _on_cpu(values: Any) -> Array:
    return wrap(to_node("random", values, None, CPU))


def _word(dtype: DType) -> DType:
    return dt.uint64 if dtype is dt.float64 else dt.uint32


@cache
def _digits(dtype: DType) -> int:
    return 1 - round(log2(finfo(dtype).eps))


def _to_fractions(bits: Array, dtype: DType) -> Array:
    return astype(bits >> (8 * bits.itemsize - _digits(dtype)), dtype) * 2.0 ** -_digits(dtype)


def _to_levels(bits: Array, dtype: DType) -> Array:
    step, top = 2.0 ** (1 - 8 * dtype.itemsize), 1 - 2.0 ** -_digits(dtype)
    return xp.minimum((astype(bits >> 1, dtype) + 0.5) * step, top)


@cache
def _engines_agree(function: Callable[[Array], Array]) -> bool:
    """Whether the host gives MLX's doubles, as where both call the system's maths library."""
    x = _on_cpu(np.linspace(0.001, 2.5, 2**12) ** 2)
    with override(engine="mlx"):
        expected = function(x)
    return function(x).tobytes() == expected.tobytes()


def _as_mlx_rounds(function: Callable[[Array], Array], x: Array) -> Array:
    """A seed must give one stream under both engines."""
    if current().engine == "mlx" or x.device is not CPU:
        return function(x)
    if x.dtype is dt.float64 and _engines_agree(function):
        return function(x)
    with override(engine="mlx"):
        return function(x)


def _polar(bits: Array, fractions: Array) -> tuple[Array, Array]:
    """Box and Muller's radius and angle. The radius uses a whole word, to reach far out."""
    level = (astype(bits, fractions.dtype) + 0.5) * 2.0 ** (-8 * bits.itemsize)
    return xp.sqrt(-2 * _as_mlx_rounds(xp.log, level)), fractions * (2 * pi)


def _box_muller(bits: Array, fractions: Array) -> Array:
    radius, angle = _polar(bits, fractions)
    return concat([radius * _as_mlx_rounds(f, angle) for f in (xp.cos, xp.sin)], axis=-1)


@lru_cache(maxsize=16)
def _bits_ahead(block: int) -> Any:
    """The uint64 that each key of a block gives alone. A last draw may need two keys more."""
    words = threefry.words_of_keys(block * _AHEAD, _AHEAD + 2, 1)
    return np.ascontiguousarray(words).view(np.uint64).ravel()


@lru_cache(maxsize=16)
def _integers_ahead(block: int) -> list[int]:
    return _bits_ahead(block).tolist()


@lru_cache(maxsize=16)
def _gaussians_ahead(block: int) -> list[float]:
    bits = _on_cpu(_bits_ahead(block))
    radius, angle = _polar(bits[:-1], _to_fractions(bits[1:], dt.float64))
    return (radius * _as_mlx_rounds(xp.cos, angle)).tolist()


@lru_cache(maxsize=16)
def _short_gaussians_ahead(block: int, pairs: int) -> Any:
    words = threefry.words_of_keys(block * _SHORT_AHEAD, _SHORT_AHEAD + 1, pairs)
    bits = _on_cpu(np.ascontiguousarray(words).view(np.uint64))
    return np.array(_box_muller(bits[:-1], _to_fractions(bits[1:], dt.float64)))


@lru_cache(maxsize=16)
def _candidates_ahead(block: int, tries: int) -> tuple[Any, Any]:
    """For each key of a block, how a draw of `tries` normal doubles starts, and then of levels."""

    def bits(skipped: int, pairs: int) -> Array:
        words = threefry.leading_words(block * _AHEAD + skipped, _AHEAD, pairs, 2 * _LEADING)
        return _on_cpu(np.ascontiguousarray(words).view(np.uint64))

    pairs = (tries + 1) // 2
    radius, angle = _polar(bits(0, pairs), _to_fractions(bits(1, pairs), dt.float64))
    normal = radius * _as_mlx_rounds(xp.cos, angle)
    return np.array(normal), np.array(_to_levels(bits(2, tries), dt.float64))


class Stream:
    """Every draw of bits takes the next key. The `_one` methods give what a 0-d draw would."""

    __slots__ = ("_key",)
    _key: int

    def _advance(self, count: int) -> int:
        with lock:
            key = self._key
            self._key = (key + count) % 2**64
        return key

    def _one_word(self) -> int:
        block, place = divmod(self._advance(1), _AHEAD)
        return _integers_ahead(block)[place]

    def _one_fraction(self) -> float:
        return (self._one_word() >> 11) * 2.0**-53

    def _one_level(self) -> float:
        return min(((self._one_word() >> 1) + 0.5) * 2.0**-63, 1 - 2.0**-53)

    def _one_gaussian(self) -> float:
        block, place = divmod(self._advance(2), _AHEAD)
        return _gaussians_ahead(block)[place]

    def _one_accepted(
        self, tries: int, propose: Callable[[float, float, float], float | None], parameter: float
    ) -> float | None:
        """What ``propose(normal, level, parameter)`` first gives of `tries` of each.

        If that is not among the leading few, the result is None and no key is taken.
        """
        with lock:
            block, place = divmod(self._key, _AHEAD)
            normal, levels = _candidates_ahead(block, tries)
            for turn in range(_LEADING):
                value = propose(normal.item(place, turn), levels.item(place, turn), parameter)
                if value is not None:
                    self._key = (self._key + 3) % 2**64
                    return value
        return None

    def _one_below(self, span: int) -> int:
        block, place = divmod(self._advance(3), _AHEAD)
        a, b, c = _integers_ahead(block)[place : place + 3]
        return (a & LOW_WORD | (b & LOW_WORD) << 32 | (c & LOW_WORD) << 64) * span >> 96

    def _bits(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        def draw(shape: Shape) -> Node:
            check_limits(name, (prod(shape),))  # MLX draws them along one axis
            return record(RANDOM_BITS, (), self._advance(1), shape, dtype, device=device)

        return wrap(for_each_example(self, shape, draw))

    def _fractions(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        """Multiples of half an epsilon in [0, 1), all of which the dtype holds exactly."""
        if not shape and dtype is dt.float64 and is_eager(device):
            return one_float(self._one_fraction())
        return _to_fractions(self._bits(name, shape, _word(dtype), device), dtype)

    def _levels(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        """Floats strictly between 0 and 1, in finer steps near 0, to take logarithms of."""
        if not shape and dtype is dt.float64 and is_eager(device):
            return one_float(self._one_level())
        return _to_levels(self._bits(name, shape, _word(dtype), device), dtype)

    def _gaussian(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        if not shape and dtype is dt.float64 and is_eager(device):
            return one_float(self._one_gaussian())
        (size,) = check_limits(name, (prod(shape),))
        pairs = (size + 1) // 2
        if 0 < size <= _SHORT and dtype is dt.float64 and is_eager(device):
            block, place = divmod(self._advance(2), _SHORT_AHEAD)
            values = _short_gaussians_ahead(block, pairs)[place, :size].reshape(shape).copy()
            return wrap(leaf(values, dtype, CPU, HOST_DATA))
        bits = self._bits(name, (pairs,), _word(dtype), device)
        draws = _box_muller(bits, self._fractions(name, (pairs,), dtype, device))
        return reshape(draws[:size], shape)

    def _up_to(self, top: Any, shape: Shape, device: Device) -> Array:
        """Integers from 0 to `top`: the whole part of ``top + 1`` times a long random fraction.

        The fraction has 64 bits more than `top`, so that no probability is off by more than one
        part in 2**64. It is multiplied in, word by word.
        """
        short = isinstance(top, int) and top <= LOW_WORD
        if short and top < NARROW_SPAN and is_eager(device):
            check_limits("integers", (prod(shape),))
            return wrap(record(RANDOM_BELOW, (), self._advance(3), shape, top + 1, device=device))
        lower, upper = (top & LOW_WORD) + 1, top >> 32
        carry: Any = 0
        for _ in range(3 if short else 4):
            word = astype(self._bits("integers", shape, dt.uint32, device), dt.uint64)
            if short:
                carry = (word * lower + carry) >> 32
            else:
                carry = ((word * lower + (carry & LOW_WORD)) >> 32) + word * upper + (carry >> 32)
        return carry
