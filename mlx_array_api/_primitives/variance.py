"""The variance of float32 as one primitive, for a back end that can then read its input once.

Elsewhere, and under a transform, it is composed from two sums.
"""

from __future__ import annotations

from math import prod

import mlx.core as mx
import numpy as np

from .._base.shapes import reduced
from .base import Primitive, Value
from .reduction import mlx_sum


def _lowering(x: Value, axes: tuple[int, ...], keepdims: bool, freedom: float) -> Value:
    mean = mlx_sum(x, axes, True) / prod([x.shape[axis] for axis in axes])
    return mlx_sum(mx.square(x - mean), axes, keepdims) / freedom


def _host(x: Value, axes: tuple[int, ...], keepdims: bool, freedom: float) -> Value:
    gaps = x - x.mean(axes, np.float64, keepdims=True)
    return (np.square(gaps).sum(axes, keepdims=keepdims) / freedom).astype(x.dtype)


#: The last parameter is the divisor, which is positive.
VARIANCE = Primitive(
    "variance",
    lambda x, axes, keepdims, freedom: (reduced(x.shape, axes, keepdims), x.dtype),
    _lowering,
    _host,
    scratch=2,
)
