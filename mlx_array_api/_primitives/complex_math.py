"""Complex functions that MLX lacks, or whose special values MLX or NumPy gets wrong."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

import mlx.core as mx
import numpy as np

from .._base.contexts import STRICT
from . import real_math
from .base import Kernel, Value, is_complex, to_complex

_INF = float("inf")
_MAX_WHOLE_POWER = 100  # NumPy multiplies out smaller whole exponents, so that 1j**2 is -1
_FEW = 1024  # quotients, for which `errstate` takes longer than the work


def by_kind(real: Kernel, complex_: Kernel) -> Kernel:
    return lambda *args: (complex_ if is_complex(args[0]) else real)(*args)


def _double_parts(z: Value) -> tuple[Value, Value]:
    return mx.real(z).astype(mx.float64), mx.imag(z).astype(mx.float64)


def in_wider(function: Kernel) -> Kernel:
    """A host kernel with guard digits: complex128 for complex64, and long double for that."""

    def kernel(*args: Value) -> Value:
        dtype = args[0].dtype
        wide = np.complex128 if dtype == np.complex64 else np.clongdouble
        return function(*[z.astype(wide) for z in args]).astype(dtype)

    return kernel


def safe_range(dtype: Value) -> tuple[Value, Value, Value]:
    """The least and greatest size that needs no scaling, and the scale for a lesser one."""
    info = np.finfo(dtype)
    return info.smallest_normal / info.eps, info.max / 8, info.eps**-2


def _safe_scale(z: Value) -> Value:
    """A power of two that takes each element away from both ends of its dtype's range."""
    least, most, boost = safe_range(z.dtype)
    size = np.maximum(np.abs(z.real), np.abs(z.imag))
    return np.where(size > most, 1 / 8, np.where(size < least, boost, 1))


def _scaled(z: Value, scale: Value) -> Value:
    return host_join(z.real * scale, z.imag * scale)


def host_divide(z: Value, w: Value) -> Value:
    """NumPy's quotient can overflow or underflow half way, and then be 0, inf or NaN."""
    if max(z.size, w.size) <= _FEW:
        try:
            return STRICT.copy().run(np.divide, z, w)
        except FloatingPointError:
            pass
    with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
        return np.divide(z, w)
    top, bottom = _safe_scale(z), _safe_scale(w)
    return _scaled(np.divide(_scaled(z, top), _scaled(w, bottom)), bottom / top)


def absolute(z: Value) -> Value:
    return real_math.hypot(mx.real(z), mx.imag(z))


def _expm1_parts(m: Any, x: Value, y: Value) -> tuple[Value, Value]:
    """The parts of expm1(x + iy), by NumPy's or MLX's functions."""
    half = m.sin(y / 2)
    root = m.exp(x / 2)  # exp(x) may overflow where the product does not
    cosine = m.cos(y)
    real = m.where(m.abs(x) < 1, m.expm1(x) * cosine - 2 * half * half, root * cosine * root - 1)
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
    """Kahan's formula in doubles, and MLX's own where that would overflow."""
    x, y = _double_parts(z)
    t, s = mx.tan(y), mx.sinh(x)
    b = 1 + t * t
    divisor = 1 + b * s * s
    plain = mx.tanh(z)
    return mx.where(
        mx.isfinite(divisor),
        to_complex(b * mx.cosh(x) * s / divisor, t / divisor),
        to_complex(mx.real(plain), _tanh_imag(mx, z, plain)),
    )


def host_tanh(z: Value) -> Value:
    result = in_wider(np.tanh)(z)
    return host_join(result.real, _tanh_imag(np, z, result))


def atanh(z: Value) -> Value:
    x, y = _double_parts(z)
    size = mx.abs(x)
    real = mx.log1p(4 * size / ((1 - size) * (1 - size) + y * y)) / 4
    imag = mx.arctan2(2 * y, (1 - x) * (1 + x) - y * y) / 2
    return mx.where(mx.isfinite(z), to_complex(real_math.copysign(real, x), imag), mx.arctanh(z))


def circular(hyperbolic: Kernel, plain: Kernel) -> Kernel:
    """tan from tanh, or atan from atanh: both are odd, so it is enough to swap the parts."""

    def swap(z: Value) -> Value:
        return to_complex(mx.imag(z), mx.real(z))

    return lambda z: mx.where(mx.isfinite(z), swap(hyperbolic(swap(z))), plain(z))


def sign(z: Value) -> Value:
    x, y = _double_parts(z)
    # Like NumPy, point along the infinite part if there is just one.
    lone = mx.isinf(x) != mx.isinf(y)
    x, y = (mx.where(lone, mx.where(mx.isinf(p), mx.sign(p), 0), p) for p in (x, y))
    size = mx.sqrt(x * x + y * y)
    result = mx.where(size == 0, 0, to_complex(x / size, y / size))
    return mx.where(mx.isnan(z), complex("nan+nanj"), result)


def host_sign(z: Value) -> Value:
    direction = np.sign(_scaled(z, _safe_scale(z)))
    return np.where(np.isnan(z), z.dtype.type(complex("nan+nanj")), direction)


def log1p(z: Value) -> Value:
    x, y = _double_parts(z)
    near = mx.log1p(x * (2 + x) + y * y) / 2
    real = mx.where(mx.abs(x) < 0.5, near, mx.log(real_math.hypot(1 + x, y)))
    return to_complex(mx.where(mx.isinf(y), _INF, real), mx.arctan2(y, 1 + x))


def host_log1p(z: Value) -> Value:
    """NumPy computes log(1 + z), which loses every digit of a small z."""
    x, y = z.real, z.imag
    result = np.log(host_join(1 + x, y))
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


def _power_in_range(z: Value, w: Value) -> Value:
    result = np.power(z, w)
    # Multiplying out a whole exponent gives NaN once the product overflows.
    spoilt = ~np.isfinite(result) & np.isfinite(z) & (z != 0)
    return np.where(spoilt, np.exp(w * np.log(z)), result) if spoilt.any() else result


def host_power(z: Value, w: Value) -> Value:
    """The error of exp(w log z) grows with w log z, so all but a few products need guard digits."""
    if not w.ndim and w == 0.5:  # as in NumPy
        return np.sqrt(z)
    if not w.ndim and w in (2, 3, 4):
        return np.square(z) if w == 2 else _power_in_range(z, w)
    return in_wider(_power_in_range)(z, w)
