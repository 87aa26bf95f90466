"""QR of tall matrices from products alone, so that it can stay on a GPU.

Randomised PCA and its kin factorise many matrices with few columns and very many rows. MLX's own
QR would take each to the CPU.
"""

from __future__ import annotations

import mlx.core as mx

from ..._base.shapes import Shape
from ..._primitives.base import Value
from ..._primitives.reduction import SUM
from .gpu_reductions import LOWERINGS

_LEAST_ROWS = 4096
_MOST_COLUMNS = 256  # each costs some twenty kernel launches


def suits(shape: Shape) -> bool:
    return shape[-2] >= _LEAST_ROWS and shape[-1] <= _MOST_COLUMNS


def _reflect(x: Value, v: Value, tau: Value) -> Value:
    return x - v * (tau * (v.swapaxes(-1, -2) @ x))


def qr(x: Value) -> list[Value]:
    """The reduced factors, with LAPACK's signs."""
    *batch, rows, columns = x.shape
    # Scaling a column changes only R, and keeps its sum of squares in range.
    scale = mx.abs(x).max(-2, keepdims=True)
    scale = mx.where(scale > 0, scale, 1)
    rest, row = x / scale, mx.arange(rows)[:, None]
    reflections, r_rows = [], []
    for j in range(columns):
        head = rest[..., j : j + 1, :1]
        tail = mx.where(row > j, rest[..., :1], 0)
        weight = LOWERINGS[SUM](tail * tail, (x.ndim - 2,), True)
        norm = mx.sqrt(head * head + weight)
        done = weight == 0
        diagonal = mx.where(done, head, mx.where(head < 0, norm, -norm))
        v = mx.where(row == j, 1, tail / mx.where(done, 1, head - diagonal))
        tau = mx.where(done, 0, (diagonal - head) / diagonal)
        reflections.append((v, tau))
        parts = [mx.zeros((*batch, 1, j), x.dtype), diagonal]
        if j + 1 < columns:
            rest = _reflect(rest[..., 1:], v, tau)
            parts.append(rest[..., j : j + 1, :])
        r_rows.append(mx.concatenate(parts, -1))
        # Take the row of R now, or MLX would keep every step's matrix until the end.
        rest = mx.depends(rest, r_rows[-1])
    q = mx.broadcast_to((row == mx.arange(columns)).astype(x.dtype), x.shape)
    for v, tau in reversed(reflections):
        q = _reflect(q, v, tau)
    return [q, mx.concatenate(r_rows, -2) * scale]
