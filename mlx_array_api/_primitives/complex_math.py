"""Complex functions that MLX lacks, or whose special values MLX or NumPy gets wrong."""

from __future__ import annotations

from typing import Any

import mlx.core as mx
import numpy as np

from . import real_math
from .base import Kernel, Value, is_complex, to_complex

_INF = float("inf")
_MAX_WHOLE_POWER = 100  # NumPy multiplies out smaller whole exponents, so that 1j**2 is -1


def by_kind(real: Kernel, complex_: Kernel) -> Kernel:
    return lambda *args: (complex_ if is_complex(args[0]) else real)(*args)


def _double_parts(z: Value) -> tuple[Value, Value]:
    return mx.real(z).astype(mx.float64), mx.imag(z).astype(mx.float64)


def absolute(z: Value) -> Value:
    return real_math.hypot(mx.real(z), mx.imag(z))


def _expm1_parts(m: Any, x: Value, y: Value) -> tuple[Value, Value]:
    """The parts of expm1(x + iy), by NumPy's or MLX's functions."""
    half = m.sin(y / 2)
    real = m.expm1(x) * m.cos(y) - 2 * half * half
    root = m.exp(x / 2)  # exp(x) may overflow where the product does not
    imag = root * m.sin(y) * root
    lost = ~m.isfinite(y)
    real = m.where(x == -_INF, -1, m.where(lost & (x == _INF), x, real))
    real = m.where((x == 0) & (y == 0), 0, real)
    imag = m.where(y == 0, y, m.where(lost & (x == -_INF), 0, imag))
    return real, imag


def expm1(z: Value) -> Value:
    return to_complex(*_expm1_parts(mx, *_double_parts(z)))


def host_join(real: Value, imag: Value, out: Value = None) -> Value:
    if out is None:
        shape = np.broadcast_shapes(real.shape, imag.shape)
        out = np.empty(shape, np.promote_types(real.dtype, np.complex64))
    out.real, out.imag = real, imag
    return out


def host_expm1(z: Value) -> Value:
    wide = z.astype(np.complex128, copy=False)
    return host_join(*_expm1_parts(np, wide.real, wide.imag), np.empty_like(z))


def _tanh_imag(m: Any, z: Value, result: Value) -> Value:
    """At an infinite real part the standard's zero has the sign of y, not of sin(2y)."""
    y = m.imag(z)
    return m.where(m.isinf(m.real(z)) & m.isfinite(y), y * 0, m.imag(result))


def tanh(z: Value) -> Value:
    result = mx.tanh(z)
    return to_complex(mx.real(result), _tanh_imag(mx, z, result))


def host_tanh(z: Value) -> Value:
    result = np.tanh(z)
    return host_join(result.real, _tanh_imag(np, z, result))


def sign(z: Value) -> Value:
    x, y = _double_parts(z)
    # Like NumPy, point along the infinite part if there is just one.
    lone = mx.isinf(x) != mx.isinf(y)
    x, y = (mx.where(lone, mx.where(mx.isinf(p), mx.sign(p), 0), p) for p in (x, y))
    size = mx.sqrt(x * x + y * y)
    result = mx.where(size == 0, 0, to_complex(x / size, y / size))
    return mx.where(mx.isnan(z), complex("nan+nanj"), result)


def host_sign(z: Value) -> Value:
    return np.where(np.isnan(z), z.dtype.type(complex("nan+nanj")), np.sign(z))


def log1p(z: Value) -> Value:
    x, y = _double_parts(z)
    near = mx.log1p(x * (2 + x) + y * y) / 2
    real = mx.where(mx.abs(x) < 0.5, near, mx.log(real_math.hypot(1 + x, y)))
    return to_complex(mx.where(mx.isinf(y), _INF, real), mx.arctan2(y, 1 + x))


def host_log1p(z: Value) -> Value:
    """NumPy computes log(1 + z), which loses every digit of a small z."""
    x, y = z.real, z.imag
    result = np.log1p(z)
    small = (np.abs(x) < 0.5) & (np.abs(y) < 0.5)
    return host_join(np.where(small, np.log1p(x * (2 + x) + y * y) / 2, result.real), result.imag)


def scaled_log(divisor: float) -> Kernel:
    def lowering(z: Value) -> Value:
        real, imag = _double_parts(mx.log(z))
        return to_complex(real / divisor, imag / divisor)

    return lowering


def power(z: Value, w: Value) -> Value:
    (x, y), (a, b) = _double_parts(z), _double_parts(w)
    log_size, angle = mx.log(real_math.hypot(x, y)), mx.arctan2(y, x)
    size, turn = mx.exp(a * log_size - b * angle), a * angle + b * log_size
    general = to_complex(size * mx.cos(turn), mx.where(turn == 0, turn, size * mx.sin(turn)))

    whole = (b == 0) & (a == mx.round(a)) & (mx.abs(a) < _MAX_WHOLE_POWER)
    count = mx.where(whole, mx.abs(a), 0).astype(mx.int32)
    norm = x * x + y * y
    x, y = mx.where(a < 0, x / norm, x), mx.where(a < 0, -y / norm, y)
    p, q = mx.ones_like(x), mx.zeros_like(x)
    for bit in range(_MAX_WHOLE_POWER.bit_length()):
        use = (count & (1 << bit)) != 0
        p, q = mx.where(use, p * x - q * y, p), mx.where(use, p * y + q * x, q)
        x, y = x * x - y * y, 2 * x * y
    # Where the product overflows even in doubles, its parts are NaN and the polar form is better.
    result = mx.where(whole & mx.isfinite(p) & mx.isfinite(q), to_complex(p, q), general)
    at_zero = mx.where(a > 0, mx.array(0j), complex("nan+nanj"))
    return mx.where(w == 0, 1, mx.where(w == 1, z, mx.where(z == 0, at_zero, result)))
