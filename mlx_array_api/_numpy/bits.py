"""Elementwise functions of the bits of floats and of integers."""

from __future__ import annotations

from math import inf, nan
from typing import Any

import numpy as np

from .._api import elementwise as each
from .._api.data_types import finfo
from .._api.manipulation import broadcast_arrays
from .._api.replay import replayed_if_quick
from .._api.searching import either
from .._api.small_calls import numpys_if_small
from .._api.ufuncs import binary_ufunc, unary_ufunc
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_beside
from .._base import dtypes as dt
from .._base.quiet import quiet
from .._base.shapes import broadcast
from .._runtime.reports import rehearse
from .elementwise import several_outputs
from .operands import promoted

__all__ = ["bitwise_count", "frexp", "gcd", "lcm", "ldexp", "spacing"]

_STEPS_BETWEEN_READS = 6  # of Euclid's algorithm


def _power_of_two(n: Array, dtype: dt.DType) -> Array:
    """``2**n`` for `n` in the normal range, put together from bits so that it is exact."""
    info = finfo(dtype)
    biased = n.astype(dt.BY_NAME[f"int{info.bits}"]) + (info.maxexp - 1)
    return (biased << info.nmant).view(dtype)


@replayed_if_quick
def _scaled(x: Array, n: Array) -> Array:
    info = finfo(x.dtype)
    # Steps down stop short of the subnormals, so that only the last product is rounded.
    top, bottom = info.maxexp - 1, info.minexp + info.nmant + 1
    n = n.clip(-4 * top, 4 * top).astype(dt.int32)
    for _ in range(2):
        step = either(n > top, top, either(n < info.minexp, bottom, n * 0))
        x, n = x * _power_of_two(step, x.dtype), n - step
    return x * _power_of_two(n.clip(info.minexp, top), x.dtype)


@binary_ufunc
@numpys_if_small
def ldexp(x1: Any, x2: Any, /) -> Array:
    """``x1 * 2**x2`` for whole `x2`, without overflow on the way."""
    (x,), dtype = promoted("ldexp", "f", x1)
    x2 = max(-(2**31), min(x2, 2**31)) if type(x2) is int else x2
    n = wrap(node_beside("ldexp", x2, x))
    if n.dtype.kind not in "biu":
        raise TypeError(f"ldexp: the exponent must be an integer, not {n.dtype}")
    broadcast("ldexp", x.shape, n.shape)
    return _scaled(x, n if n.dtype is dt.uint64 else n.astype(dt.int64)).astype(dtype)


def frexp(x: Any, /, *outs: Any, out: Any = None, subok: bool = True) -> tuple[Array, Array]:
    """The mantissa, of a magnitude from 0.5 up to 1, and the exponent of two."""
    (x,), dtype = promoted("frexp", "f", x)
    ordinary = each.isfinite(x) & (x != 0)
    guess = each.floor(each.log2(either(ordinary, abs(x), 0.5))).astype(dt.int32) + 1
    size = abs(_scaled(x, -guess))  # near a power of two the logarithm may be one off
    exponent = either(ordinary, guess + (size >= 1) - (size < 0.5), 0)
    return several_outputs("frexp", (_scaled(x, -exponent).astype(dtype), exponent), outs, out)


@unary_ufunc
@numpys_if_small
def spacing(x: Array, /) -> Array:
    """The step from each number to the next one away from zero."""
    (x,), dtype = promoted("spacing", "f", x)
    x = x.astype(dtype)
    rehearse(np.spacing, load(x))
    return _spacing(x)


@quiet
def _spacing(x: Array) -> Array:
    further = each.nextafter(x, inf)
    if x.dtype is not dt.float16:  # for which NumPy always steps upwards
        further = either(x < 0, each.nextafter(x, -inf), further)
    return further - either(each.isinf(x), nan, x)


def _magnitude(x: Array) -> Array:
    """Unsigned, so that the least integer has one too."""
    return abs(x).astype(dt.BY_NAME[f"uint{8 * x.itemsize}"])


def _divisor(name: str, x1: Any, x2: Any) -> tuple[Array, Array, Array, dt.DType]:
    (x, y), dtype = promoted(name, "biu", x1, x2)
    if dtype is dt.bool:
        raise TypeError(f"{name}: not supported for bool")
    a, b = x, y = broadcast_arrays(_magnitude(x), _magnitude(y))
    while b.any():
        for _ in range(_STEPS_BETWEEN_READS):
            a, b = either(b == 0, a, b), a % b.clip(1)
    return x, y, a, dtype


@binary_ufunc
@numpys_if_small
def gcd(x1: Any, x2: Any, /) -> Array:
    """The greatest common divisor. The values decide the number of steps, so they are evaluated."""
    *_, divisor, dtype = _divisor("gcd", x1, x2)
    return divisor.astype(dtype)


@binary_ufunc
@numpys_if_small
def lcm(x1: Any, x2: Any, /) -> Array:
    """The least common multiple. Like `gcd`, it evaluates its operands."""
    x, y, divisor, dtype = _divisor("lcm", x1, x2)
    return (x // divisor.clip(1) * y).astype(dtype)


@unary_ufunc
@numpys_if_small
@quiet
def bitwise_count(x: Array, /) -> Array:
    """How many bits are set in the magnitude of each integer."""
    (x,), _ = promoted("bitwise_count", "iu", x)
    x = _magnitude(x)
    ones = 2 ** (8 * x.itemsize) - 1
    # Add neighbouring bits, then pairs, then nibbles; the product adds the bytes in the top one.
    x = x - ((x >> 1) & ones // 3)
    x = (x & ones // 5) + ((x >> 2) & ones // 5)
    x = (x + (x >> 4)) & ones // 17
    return ((x * (ones // 255)) >> (8 * x.itemsize - 8)).astype(dt.uint8)
