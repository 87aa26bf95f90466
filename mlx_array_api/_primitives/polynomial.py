"""A polynomial as one elementwise primitive, for a node a term would cost more than the work."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from .base import Value, like_first
from .elementwise import Elementwise


def _mlx_polynomial(x: Value, coefficients: tuple[float, ...]) -> Value:
    result = mx.array(coefficients[0], dtype=x.dtype)
    for coefficient in coefficients[1:]:
        result = result * x + coefficient
    return result


def _host_polynomial(x: Value, coefficients: tuple[float, ...], out: Value = None) -> Value:
    result = np.multiply(x, coefficients[0], out=out)
    x = x[()]  # NumPy's scalars are far quicker than its 0-d arrays
    for coefficient in coefficients[1:-1]:
        result += coefficient
        result *= x
    result += coefficients[-1]
    return result


#: Horner's rule. The parameter holds two or more real coefficients, highest power first.
POLYNOMIAL = Elementwise(
    "polynomial",
    like_first,
    _mlx_polynomial,
    _host_polynomial,
    scratch=2,
    work=1,
    kinds="fc",
    exact=True,
)
