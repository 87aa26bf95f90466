"""Random bits from MLX's Threefry generator, which gives the same ones on every device."""

from __future__ import annotations

from math import prod

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import parallel
from .._base.dtypes import DType
from .._base.shapes import Shape
from . import threefry
from .base import REGISTRY, Primitive, Value
from .threefry import LOW_WORD

_CHUNK = 2**16


def _mlx_random_bits(key: int, shape: Shape, dtype: DType) -> Value:
    # MLX shows its raw bits only as new keys, each a pair of 32-bit words.
    size = prod(shape)
    pairs = mx.random.split(mx.random.key(key), -(-size * dtype.itemsize // 8))
    return mx.view(pairs, dtype._mlx).reshape(-1)[:size].reshape(shape)


def _host_random_bits(key: int, shape: Shape, dtype: DType) -> Value:
    size = prod(shape)
    words = threefry.words(key, -(-size * dtype.itemsize // 8))
    return words.view(dtype._numpy)[:size].reshape(shape)


#: An array of uint32 or uint64 that depends only on the 64-bit key and its size.
RANDOM_BITS = Primitive(
    "random_bits", lambda key, shape, dtype: (shape, dtype), _mlx_random_bits, _host_random_bits
)


def _mlx_random_below(key: int, shape: Shape, span: int) -> Value:
    carry: Value = 0
    for step in range(3):
        word = _mlx_random_bits((key + step) % 2**64, shape, dt.uint32).astype(mx.uint64)
        carry = (word * span + carry) >> 32
    return carry.astype(mx.int64)


def _host_random_below(key: int, shape: Shape, span: int) -> Value:
    size = prod(shape)
    pairs = -(-size // 2)
    leading = threefry.words(key + 2, pairs)
    if size <= _CHUNK:  # most often no product is in doubt
        result = np.multiply(leading[:size], span, dtype=np.uint64)
        if np.maximum.reduce(result.astype(np.uint32)) <= 2**32 - span:
            return (result >> 32).view(np.int64).reshape(shape)
    result, found = np.empty(size, np.uint64), []

    def multiply(part: slice) -> None:
        product = result[part]
        product[...] = leading[part]
        product *= span
        # The other two words carry less than `span` into this product.
        found.append(part.start + np.flatnonzero(product.astype(np.uint32) > 2**32 - span))
        product >>= 32

    parallel.each(multiply, parallel.spans(size, _CHUNK))
    doubtful = np.concatenate(found)
    for part in parallel.spans(doubtful.size, _CHUNK):
        places, carry = doubtful[part], np.uint64(0)
        for word in (*[threefry.words_at(key + k, pairs, places) for k in (0, 1)], leading[places]):
            carry = (word.astype(np.uint64) * span + carry) >> 32
        result[places] = carry
    return result.view(np.int64).reshape(shape)


#: The widest span at which the lesser words are so seldom needed that skipping them pays.
NARROW_SPAN = LOW_WORD >> 3

#: The whole part of `span` times a fraction of three words, from three keys in turn.
RANDOM_BELOW = Primitive(
    "random_below",
    lambda key, shape, span: (shape, dt.int64),
    _mlx_random_below,
    _host_random_below,
    scratch=4,
)
del REGISTRY[RANDOM_BELOW.name]  # a short cut for the CPU, which no other back end meets
