"""Packing booleans into bytes, and back."""

from __future__ import annotations

from typing import Any

from ..._api.creation import zeros
from ..._api.manipulation import concat, moveaxis
from ..._array.array import Array
from ..._base import dtypes as dt
from ..._base.shapes import as_int
from ._common import as_type, flat, gather, iota, routine
from .rearranging import along_or_flat


def _is_big(name: str, bitorder: str) -> bool:
    if bitorder not in ("big", "little"):
        error = ValueError if isinstance(bitorder, str) else TypeError
        raise error(f"{name}: bitorder must be 'big' or 'little', not {bitorder!r}")
    return bitorder == "big"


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
    # One multiplication gathers the low bits of eight bytes in the highest of them.
    gatherer = 0x8040201008040201 if _is_big("packbits", bitorder) else 0x0102040810204080
    packed = flat(bits).view(dt.uint64) * gatherer >> 56
    return moveaxis(as_type(packed, dt.uint8).reshape(*bits.shape[:-1], count), -1, axis).copy()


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
    shifts = iota(8, x.device)[:: -1 if _is_big("unpackbits", bitorder) else 1]
    table = as_type(iota(256, x.device)[:, None] >> shifts & 1, dt.uint8)
    bits = gather(table, as_type(moveaxis(x, axis, -1), dt.int64))
    return moveaxis(_with_length(bits.reshape(*bits.shape[:-2], length), count), -1, axis).copy()
