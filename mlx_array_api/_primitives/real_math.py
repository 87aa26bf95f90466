"""MLX lowerings for real elementwise functions that MLX lacks or gets wrong."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import mlx.core as mx

from .base import Kernel, Value, is_complex, is_float, orderable

_SIGNED = {2: mx.int16, 4: mx.int32, 8: mx.int64}
_INF = float("inf")


def in_double(function: Kernel) -> Kernel:
    """MLX's CPU float32 exp, sin and cos are off by up to 1,200 ULP; its float64 ones are good."""

    def lowering(*args: Value) -> Value:
        if args[0].dtype != mx.float32:
            return function(*args)
        return function(*(x.astype(mx.float64) for x in args)).astype(mx.float32)

    return lowering


def cast(x: Value, dtype: mx.Dtype) -> Value:
    if x.dtype != mx.float64 or dtype not in (mx.float16, mx.bfloat16):
        return x.astype(dtype)
    # MLX rounds to float32 first, which can make a false tie. So also try one step towards x.
    single = x.astype(mx.float32).astype(x.dtype)
    step = mx.stop_gradient(mx.sign(x - single) * mx.abs(single) * 2**-23)
    plain, nudged = x.astype(dtype), (single + step).astype(dtype)
    return mx.where(mx.abs(nudged - x) < mx.abs(plain - x), nudged, plain)


def _bits(x: Value) -> Value:
    return mx.view(x, _SIGNED[x.itemsize])


def signbit(x: Value) -> Value:
    return _bits(x) < 0


def copysign(x: Value, y: Value) -> Value:
    magnitude = 2 ** (8 * x.itemsize - 1) - 1
    return mx.view((_bits(x) & magnitude) | (_bits(y) & ~magnitude), x.dtype)


def nextafter(x: Value, y: Value) -> Value:
    bits = _bits(x)
    outward = (y > x) == (x > 0)
    stepped = mx.view(mx.where(outward, bits + 1, bits - 1), x.dtype)
    least = copysign(mx.view(mx.ones_like(bits), x.dtype), y)
    result = mx.where(x == y, y, mx.where(x == 0, least, stepped))
    return mx.where(mx.isnan(x) | mx.isnan(y), x + y, result)


def hypot(x: Value, y: Value) -> Value:
    x, y = mx.abs(x), mx.abs(y)
    big, small = mx.maximum(x, y), mx.minimum(x, y)
    ratio = small / mx.where(big == 0, 1, big)
    return mx.where((x == _INF) | (y == _INF), _INF, big * mx.sqrt(1 + ratio * ratio))


def logaddexp(x: Value, y: Value, m: Any = mx) -> Value:
    """By MLX's or NumPy's functions."""
    high, low = m.where(x > y, x, y), m.where(x > y, y, x)
    gap = m.where((x == y) & (m.abs(x) == _INF), 0, low - high)
    # exp magnifies the rounding error of the difference, so recover that error and apply it.
    share = gap - low
    lost = (low - (gap - share)) - (high + share)
    term = m.exp(gap)
    return high + m.log1p(term + term * m.where(m.abs(lost) < 1, lost, 0))


def sign(x: Value) -> Value:
    return mx.where(mx.isnan(x), x, mx.sign(x)) if is_float(x) else mx.sign(x)


def _safe_divisor(y: Value) -> Value:
    """The processor traps on the least integer divided by -1."""
    unsafe = y == 0
    if mx.issubdtype(y.dtype, mx.signedinteger):
        unsafe = unsafe | (y == -1)
    return mx.where(unsafe, 1, y)


def remainder(x: Value, y: Value) -> Value:
    if not is_float(x):
        return mx.remainder(x, _safe_divisor(y))
    size = mx.abs(mx.remainder(x, y))  # a zero too takes the divisor's sign
    return mx.where(y < 0, -size, size)


def floor_divide(x: Value, y: Value) -> Value:
    if not is_float(x):
        divisor = _safe_divisor(y)
        return mx.where(divisor == y, mx.floor_divide(x, divisor), x * y)
    # floor(x / y) is wrong when the quotient rounds up to an integer, as in 1 // 0.1.
    top, bottom, plain = mx.abs(x), mx.abs(y), x / y
    rest = mx.remainder(top, bottom)
    negative = (x < 0) != (y < 0)
    whole = (top - rest) / bottom
    whole = mx.where(negative, -(whole + (rest != 0).astype(x.dtype)), whole)
    below = mx.floor(whole)
    whole = mx.where(whole - below > 0.5, below + 1, below)
    ordinary = (top < _INF) & (bottom < _INF) & (x != 0) & (y != 0)
    return mx.where(ordinary, whole, plain)


def comparison(function: Kernel) -> Kernel:
    def lowering(x: Value, y: Value) -> Value:
        result = function(x, y)
        return result & ~(mx.isnan(x) | mx.isnan(y)) if is_complex(x) else result

    return lowering


def extremum(function: Kernel, beats: Callable[[Value, Value], Value]) -> Kernel:
    def lowering(x: Value, y: Value) -> Value:
        if not is_complex(x):
            return function(x, y)
        return mx.where(mx.isnan(x) | (beats(x, orderable(y)) & ~mx.isnan(y)), x, y)

    return lowering
