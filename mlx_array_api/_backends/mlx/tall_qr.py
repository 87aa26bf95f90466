"""QR of tall matrices by MLX's products, since its own QR would take each to the CPU."""

from __future__ import annotations

import mlx.core as mx
import numpy as np

from ..._base.shapes import Shape
from ..._primitives.base import Value
from ..._primitives.reduction import SUM
from ..._primitives.tall import Tall
from .gpu_reductions import LOWERINGS

_LEAST_ROWS, _MOST_COLUMNS = 4096, 256
_SPAN = 1024  # rows in one product, so that no sum is long enough to lose digits


def suits(shape: Shape) -> bool:
    return shape[-2] >= _LEAST_ROWS and shape[-1] <= _MOST_COLUMNS


class _Tall(Tall):
    def gram(self, x: Value) -> Value:
        *batch, rows, columns = x.shape
        whole = rows - rows % _SPAN
        parts, rest = x[..., :whole, :].reshape(*batch, -1, _SPAN, columns), x[..., whole:, :]
        total = LOWERINGS[SUM](parts.swapaxes(-1, -2) @ parts, (len(batch),), False)
        return np.array(total + rest.swapaxes(-1, -2) @ rest, np.float64)

    def times(self, x: Value, small: Value, top: Value = None) -> Value:
        result = x @ mx.array(small.astype(np.float32, order="C"))
        if top is not None:
            result[..., : x.shape[-1], :] = mx.array(top.astype(np.float32))
        return result

    def top(self, x: Value) -> Value:
        return np.array(x[..., : x.shape[-1], :] * 1, np.float64)  # reading a view might move `x`

    def peaks(self, x: Value) -> Value:
        return np.array(mx.abs(x).max(-2))


def qr(x: Value, complete: bool) -> list[Value]:
    """Only a reduced QR of a tall matrix is routed here."""
    if found := _Tall(np.float32).qr(x):
        return [found[0], mx.array(found[1].astype(np.float32))]
    with np.errstate(all="ignore"):
        return [mx.array(part) for part in np.linalg.qr(np.array(x))]
