"""Lowerings for Metal, on top of those for any GPU."""

from __future__ import annotations

from functools import partial
from math import inf, prod
from types import SimpleNamespace
from typing import Any

import mlx.core as mx

from ..._base.shapes import Shape, with_length
from ..._primitives import elementwise as ew
from ..._primitives import fft, real_math
from ..._primitives.base import Kernel, Primitive, Value, along
from ..._primitives.special.arrays import Arrays
from ..._primitives.special.catalog import ENTRIES
from ..._primitives.special.kernels import on_arrays
from ..._primitives.special.numbers import Number
from ..mlx import gpu_lowerings

#: Up to this length MLX transforms two real rows at once, as the parts of one complex row.
_LONGEST_PAIRED = 4096


def _log1p(x: Value) -> Value:
    """From `log`, which unlike MLX's `log1p` stays precise in a fused kernel."""
    rounded = 1 + x
    return mx.where((rounded == 1) | (x == inf), x, x * (mx.log(rounded) / (rounded - 1)))


def _logaddexp(x: Value, y: Value) -> Value:
    functions = SimpleNamespace(where=mx.where, abs=mx.abs, exp=mx.exp, log1p=_log1p)
    return real_math.logaddexp(x, y, functions)


class _Singles(Arrays):
    def apply(self, operation: str, *operands: Number) -> Number:
        if operation == "log1p":
            return Number(self, _log1p(operands[0].content))
        return super().apply(operation, *operands)


def _special(name: str, *operands: Value) -> Value:
    machine = _Singles(mx, operands[0].dtype, ENTRIES[name].loops)
    return mx.contiguous(on_arrays(name, machine, *operands))


def _is_safe_as_real(x: Value, lengths: Shape, axes: tuple[int, ...]) -> bool:
    """Paired rows share their NaNs and rounding errors. At length one MLX converts nothing."""
    one_transform = x.size == prod([x.shape[axis] for axis in axes])
    return lengths[-1] > (1 if one_transform else _LONGEST_PAIRED)


def _rfftn(x: Value, lengths: Shape, axes: tuple[int, ...], norm: str) -> Value:
    if _is_safe_as_real(x, lengths, axes):
        return fft.RFFT.mlx(x, lengths, axes, norm)
    x = fft.FFT.mlx(x, lengths[-1:], axes[-1:], norm)[along(axes[-1], slice(lengths[-1] // 2 + 1))]
    return fft.FFT.mlx(x, lengths[:-1], axes[:-1], norm) if len(axes) > 1 else x


def _irfftn(x: Value, lengths: Shape, axes: tuple[int, ...], norm: str) -> Value:
    if _is_safe_as_real(x, lengths, axes):
        return fft.IRFFT.mlx(x, lengths, axes, norm)
    if len(axes) > 1:
        x = fft.IFFT.mlx(x, lengths[:-1], axes[:-1], norm)
    length, axis = lengths[-1], axes[-1]
    if (missing := length // 2 + 1 - x.shape[axis]) > 0:
        x = mx.concatenate([x, mx.zeros(with_length(tuple(x.shape), axis, missing), x.dtype)], axis)
    # The terms that are their own mirror images are real, whatever the input says.
    first, inner, middle = (
        x[along(axis, slice(*span))]
        for span in ((1,), (1, (length + 1) // 2), ((length + 1) // 2, length // 2 + 1))
    )
    mirrored = mx.conj(inner[along(axis, slice(None, None, -1))])
    whole = mx.concatenate([mx.real(first), inner, mx.real(middle), mirrored], axis)
    return mx.real(fft.IFFT.mlx(whole, (length,), (axis,), norm))


class _Lowerings(dict[Primitive, Kernel]):
    def get(self, op: Primitive, default: Any = None) -> Any:
        """The special functions are made on demand, so they are known by name."""
        return partial(_special, op.name) if op.name in ENTRIES else super().get(op, default)


LOWERINGS = _Lowerings(gpu_lowerings.LOWERINGS)
LOWERINGS.update({ew.LOG1P: _log1p, ew.LOGADDEXP: _logaddexp, fft.RFFT: _rfftn, fft.IRFFT: _irfftn})
