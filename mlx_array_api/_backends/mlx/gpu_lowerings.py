"""Lowerings for any GPU, in place of those that need doubles or a single thread."""

from __future__ import annotations

from functools import partial
from typing import Any

import mlx.core as mx
import numpy as np

from ..._base import dtypes as dt
from ..._base.layouts import Layout, as_slicing
from ..._base.shapes import gathered_shape
from ..._primitives import complex_math, indexing, matmul, real_math
from ..._primitives import elementwise as ew
from ..._primitives.base import Kernel, Primitive, Value, along, to_complex
from ..._primitives.linalg import QR
from ..._primitives.movement import BITCAST, IOTA, UPDATE, VIEW
from ..._primitives.reduction import CUMSUM, SUM
from . import gpu_reductions, tall_qr

_SPLIT_SUM = 2**18


def _scaled_parts(z: Value) -> tuple[Value, Value, Value]:
    """The parts of a complex64 times a power of two that keeps them in range, and that power."""
    least, most, boost = map(float, complex_math.safe_range(np.complex64))
    x, y = mx.real(z), mx.imag(z)
    size = mx.maximum(mx.abs(x), mx.abs(y))
    scale = mx.where(size > most, 1 / 8, mx.where(size < least, boost, 1))
    return x * scale, y * scale, scale


def _complex_divide(z: Value, w: Value) -> Value:
    """On a GPU MLX squares the divisor, which overflows early. This is NumPy's method, Smith's."""
    (a, b, top), (c, d, bottom) = _scaled_parts(z), _scaled_parts(w)
    flat, by_zero, scale = mx.abs(c) >= mx.abs(d), w == 0, bottom / top
    great, small = mx.where(flat, c, d), mx.where(flat, d, c)
    ratio = mx.where(by_zero, 0, small / great)
    divisor = mx.where(by_zero, 0, great + small * ratio)
    real = mx.where(by_zero, a, mx.where(flat, a + b * ratio, a * ratio + b))
    imag = mx.where(by_zero, b, mx.where(flat, b - a * ratio, b * ratio - a))
    return to_complex(real / divisor * scale, imag / divisor * scale)


def copy_in_halves(x: Value, axis: int) -> Value:
    """A new row-major buffer, which `mx.contiguous` gives only when it sees the need."""
    half = x.shape[axis] // 2
    return mx.concatenate([x[along(axis, slice(half))], x[along(axis, slice(half, None))]], axis)


def _bitcast(x: Value, dtype: dt.DType) -> Value:
    if dtype.itemsize > x.itemsize:
        # A slice may start between two of the wider items, which a GPU cannot read. So copy it.
        x = copy_in_halves(x, x.ndim - 1)
    return mx.view(x, dtype._mlx)


def _scatter(x: Value, values: Value, *args: Any) -> Value:
    if values.size == 1 and x.itemsize < 8:
        return indexing.SCATTER.mlx(x, values, *args)
    # GPU threads race for a repeated index, and cannot scatter 8 bytes. So scatter only the
    # number of the last writer, and gather its value.
    *indices, axis, _ = args
    shape = gathered_shape(tuple(x.shape), [tuple(i.shape) for i in indices], axis)
    targets = indexing.flat_targets(x, indices, axis)
    writer = mx.full((x.size,), -1, mx.int32).at[targets].maximum(mx.arange(targets.size))
    chosen = mx.broadcast_to(values, shape).reshape(-1)[mx.maximum(writer, 0)]
    return mx.where(writer >= 0, chosen, x.reshape(-1)).reshape(x.shape)


def _update(x: Value, values: Value, layout: Layout) -> Value:
    if x.itemsize < 8 or as_slicing(tuple(x.shape), layout) is not None:
        return UPDATE.mlx(x, values, layout)
    positions = VIEW.mlx(IOTA.mlx(x.size), layout)
    return _scatter(x.reshape(-1), values, positions, 0, "set").reshape(x.shape)


def _matmul(a: Value, b: Value) -> Value:
    # A GPU adds halves in single precision too, except that for a small result it splits the
    # sum and rounds the parts.
    if a.itemsize == 2 and a.shape[-2] * b.shape[-1] < _SPLIT_SUM:
        return _matmul(a.astype(mx.float32), b.astype(mx.float32)).astype(a.dtype)
    if a.shape[-1] > matmul.LONG_SUM and a.shape[-2] == b.shape[-1] == 1:
        return LOWERINGS[SUM](a * b.swapaxes(-1, -2), (max(a.ndim, b.ndim) - 1,), True)
    return a @ b


LOWERINGS: dict[Primitive, Kernel] = {
    **gpu_reductions.LOWERINGS,
    # A GPU's single-precision functions are accurate as they are.
    ew.EXP: mx.exp,
    ew.EXPM1: mx.expm1,
    ew.SIN: mx.sin,
    ew.COS: mx.cos,
    ew.LOGADDEXP: real_math.logaddexp,
    ew.DIVIDE: complex_math.by_kind(mx.divide, _complex_divide),
    BITCAST: _bitcast,
    UPDATE: _update,
    indexing.SCATTER: _scatter,
    indexing.ACCUMULATE_IN_TURN: partial(indexing.mlx_in_turn, scatter=_scatter),
    indexing.NONZERO: partial(indexing.mlx_nonzero, cumsum=gpu_reductions.LOWERINGS[CUMSUM]),
    matmul.MATMUL: matmul.with_vectors(_matmul),
    QR: tall_qr.qr,
}
