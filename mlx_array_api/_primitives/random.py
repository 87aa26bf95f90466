"""Random bits from MLX's Threefry generator, which gives the same ones on every device."""

from __future__ import annotations

from math import prod

import mlx.core as mx

from .._dtypes import DType
from .._shapes import Shape
from .base import Primitive, Value


def _mlx_random_bits(key: int, shape: Shape, dtype: DType) -> Value:
    # MLX shows its raw bits only as new keys, each a pair of 32-bit words.
    size = prod(shape)
    pairs = mx.random.split(mx.random.key(key), -(-size * dtype.itemsize // 8))
    return mx.view(pairs, dtype._mlx).reshape(-1)[:size].reshape(shape)


#: An array of uint32 or uint64 that depends only on the 64-bit key and its size.
RANDOM_BITS = Primitive(
    "random_bits", lambda key, shape, dtype: (shape, dtype), _mlx_random_bits, None
)
