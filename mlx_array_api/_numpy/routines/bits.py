"""Packing booleans into bytes, and back."""

from __future__ import annotations

from typing import Any

from ... import _dtypes as dt
from ..._api.creation import asarray, zeros
from ..._api.manipulation import concat, moveaxis
from ..._array.array import Array
from ..._shapes import as_int
from ._common import as_type, routine
from .rearranging import along_or_flat


def _shifts(name: str, bitorder: str, like: Array) -> Array:
    if bitorder not in ("big", "little"):
        raise ValueError(f"{name}: bitorder must be 'big' or 'little', not {bitorder!r}")
    return asarray(range(8)[:: -1 if bitorder == "big" else 1], dtype=dt.uint8, device=like.device)


def _with_length(x: Array, length: int) -> Array:
    """The last axis cut short, or continued with zeros."""
    if length <= x.shape[-1]:
        return x[..., :length]
    more = zeros((*x.shape[:-1], length - x.shape[-1]), dtype=x.dtype, device=x.device)
    return concat([x, more], axis=-1)


@routine
def packbits(a: Any, /, axis: int | None = None, bitorder: str = "big") -> Array:
    """Each eight truth values along an axis, or of the flattened array, as one uint8."""
    x, axis = along_or_flat("packbits", a, axis)
    if x.dtype.kind not in "biu":
        raise TypeError(f"packbits: Expected an array of integers or booleans, not {x.dtype}")
    count = -(-x.shape[axis] // 8)
    bits = _with_length(moveaxis(as_type(as_type(x, dt.bool), dt.uint8), axis, -1), 8 * count)
    bits = bits.reshape(*bits.shape[:-1], count, 8)
    shifts = _shifts("packbits", bitorder, x)
    packed = bits[..., 0] << shifts[0]
    for place in range(1, 8):
        packed = packed | bits[..., place] << shifts[place]
    return moveaxis(packed, -1, axis)


@routine
def unpackbits(
    a: Any, /, axis: int | None = None, count: int | None = None, bitorder: str = "big"
) -> Array:
    """The bits of each uint8 along an axis: `count` in all, or that many fewer if negative."""
    x, axis = along_or_flat("unpackbits", a, axis)
    if x.dtype is not dt.uint8:
        raise TypeError(f"unpackbits: Expected an array of uint8, not {x.dtype}")
    length = 8 * x.shape[axis]
    count = length if count is None else as_int("unpackbits", "count", count)
    if count < -length:
        raise ValueError(f"unpackbits: cannot leave out {-count} of {length} bits")
    bits = moveaxis(x, axis, -1)[..., None] >> _shifts("unpackbits", bitorder, x) & 1
    return moveaxis(_with_length(bits.reshape(*bits.shape[:-2], length), count), -1, axis)
