"""The generator, and the ways in which it turns random bits into numbers."""

from __future__ import annotations

from math import pi, prod
from typing import Any

import numpy as np

from .. import _dtypes as dt
from .._api import elementwise as xp
from .._api.creation import resolve
from .._api.data_types import astype, finfo
from .._api.manipulation import concat, reshape
from .._api.searching import where
from .._api.sorting import argsort
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, to_node
from .._config import choose_device, override
from .._devices import Device, DeviceLike
from .._dtypes import DType
from .._graph import movement
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives.random import RANDOM_BITS
from .._runtime.record import record
from .._shapes import Shape, as_axis, as_int, check_limits
from .._transforms.batching import for_each_example, note_generator
from ._parameters import (
    anywhere,
    floating,
    home,
    integer_bound,
    real_parameter,
    result_shape,
    wrapped,
)

_LOW_WORD = 2**32 - 1


class Generator:
    """A stream of random arrays. Make one with `default_rng`.

    Each draw takes the next key, so its values depend on the seed and on the calls before it, but
    not on the engine or on when it is read. `size` is a shape; by default it is that of the
    parameters. `dtype` and `device` have the defaults that they have in `zeros`.
    """

    __module__ = "mlx_array_api.random"  # pickles name the public path
    __slots__ = ("_key",)

    def __init__(self, seed: Any = None) -> None:
        # Hashing the seed keeps the streams of neighbouring seeds apart.
        try:
            if not isinstance(seed, np.random.SeedSequence):
                seed = np.random.SeedSequence(seed)
        except (TypeError, ValueError) as error:
            raise type(error)(f"default_rng: bad seed {seed!r}: {error}") from None
        self._key = int(seed.generate_state(1, np.uint64)[0])
        note_generator(self)

    def _bits(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        def draw(shape: Shape) -> Node:
            check_limits(name, (prod(shape),))  # MLX draws them along one axis
            with lock:
                key, self._key = self._key, (self._key + 1) % 2**64
            return record(RANDOM_BITS, (), key, shape, dtype, device=device)

        return wrap(for_each_example(self, shape, draw))

    def _fractions(self, name: str, shape: Shape, dtype: DType, device: Device) -> Array:
        """Multiples of half an epsilon in [0, 1), all of which the dtype holds exactly."""
        step = finfo(dtype).eps / 2
        word = dt.uint64 if dtype is dt.float64 else dt.uint32
        spare = 8 * word.itemsize + round(np.log2(step))
        return astype(self._bits(name, shape, word, device) >> spare, dtype) * step

    def random(
        self,
        size: int | Shape | None = None,
        dtype: DType | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats from [0, 1), with as many random bits as the dtype has digits."""
        return self._fractions(
            "random", result_shape("random", size), *floating("random", dtype, device)
        )

    def uniform(
        self,
        low: float | Array = 0.0,
        high: float | Array = 1.0,
        size: int | Shape | None = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats from [`low`, `high`). The bounds may be arrays, and may be differentiated."""
        dtype, device = floating("uniform", dtype, home(device, low, high))
        start, stop = (real_parameter("uniform", x, dtype, device) for x in (low, high))
        shape = result_shape("uniform", size, start, stop)
        width = stop - start
        if anywhere(~xp.isfinite(width)):
            raise OverflowError(f"uniform: the range from {low} to {high} is not finite in {dtype}")
        if anywhere(width < 0):
            raise ValueError(f"uniform: high - low < 0 for low={low} and high={high}")
        fractions = self._fractions("uniform", shape, width.dtype, device)
        draws = astype(start + width * fractions, dtype)
        # Rounding can reach the bound that is excluded.
        return where(draws < astype(stop, dtype), draws, astype(start, dtype))

    def _gaussian(self, shape: Shape, dtype: DType, device: Device) -> Array:
        """The Box-Muller transform. Its radius uses a whole word, to reach far into the tails."""
        (size,) = check_limits("normal", (prod(shape),))
        pairs = ((size + 1) // 2,)
        word = dt.uint64 if dtype is dt.float64 else dt.uint32
        # NumPy's log and cos round differently from MLX's, and a seed must give one stream.
        with override(engine="mlx"):
            level = astype(self._bits("normal", pairs, word, device), dtype) + 0.5
            radius = xp.sqrt(-2 * xp.log(level * 2.0 ** (-8 * word.itemsize)))
            angle = self._fractions("normal", pairs, dtype, device) * (2 * pi)
            draws = concat([radius * xp.cos(angle), radius * xp.sin(angle)])
            return reshape(draws[:size], shape)

    def normal(
        self,
        loc: float | Array = 0.0,
        scale: float | Array = 1.0,
        size: int | Shape | None = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal floats. The mean and standard deviation may be arrays, and be differentiated."""
        dtype, device = floating("normal", dtype, home(device, loc, scale))
        mean, deviation = (real_parameter("normal", x, dtype, device) for x in (loc, scale))
        shape = result_shape("normal", size, mean, deviation)
        if anywhere(scale < 0 if isinstance(scale, int | float) else deviation < 0):
            raise ValueError(f"normal: scale < 0, got {scale}")
        return astype(mean + deviation * self._gaussian(shape, mean.dtype, device), dtype)

    def standard_normal(
        self,
        size: int | Shape | None = None,
        dtype: DType | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Normal floats with mean 0 and standard deviation 1."""
        return self.normal(size=size, dtype=dtype, device=device)

    def _up_to(self, top: Any, shape: Shape, device: Device) -> Array:
        """Integers from 0 to `top`: the whole part of ``top + 1`` times a long random fraction.

        Rejection could not be lazy. Instead the fraction has 64 bits more than `top`, so that no
        probability is off by more than one part in 2**64. It is multiplied in, word by word.
        """
        short = isinstance(top, int) and top <= _LOW_WORD
        lower, upper = (top & _LOW_WORD) + 1, top >> 32
        carry: Any = 0
        for _ in range(3 if short else 4):
            word = astype(self._bits("integers", shape, dt.uint32, device), dt.uint64)
            if short:
                carry = (word * lower + carry) >> 32
            else:
                carry = ((word * lower + (carry & _LOW_WORD)) >> 32) + word * upper + (carry >> 32)
        return carry

    def integers(
        self,
        low: int | Array,
        high: int | Array | None = None,
        size: int | Shape | None = None,
        dtype: DType = dt.int64,
        endpoint: bool = False,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Integers from [`low`, `high`), or from [0, `low`). `endpoint` includes the top."""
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
        return astype(self._up_to(top, shape, device) + wrapped(start), dtype, device=device)

    def permutation(
        self, x: int | Array, axis: int = 0, *, device: DeviceLike | None = None
    ) -> Array:
        """The integers below `x` in random order, or a copy of an array shuffled along an axis."""
        node = node_of("permutation", x)
        if node.shape:
            axis = as_axis("permutation", axis, len(node.shape))
            length = node.shape[axis]
        else:
            length = max(as_int("permutation", "a scalar argument", x), 0)
        device = choose_device("permutation", home(device, x))
        # With keys of 64 bits, ties are too rare to favour any order.
        order = argsort(self._bits("permutation", (length,), dt.uint64, device))
        if not node.shape:
            return order
        return wrap(movement.take(to_node("permutation", x, None, device), load(order), axis))


def default_rng(seed: Any = None) -> Generator:
    """A generator from a seed: a non-negative integer, several, or NumPy's ``SeedSequence``.

    Without one it is seeded by the operating system. A generator is returned as it is.
    """
    return seed if isinstance(seed, Generator) else Generator(seed)
