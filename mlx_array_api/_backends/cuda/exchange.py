"""DLPack between MLX's buffers and those of CuPy, PyTorch or JAX, without leaving the card.

Both ways copy once. MLX cannot adopt foreign memory, and a consumer may write to what it gets.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base import layouts
from .. import dlpack
from .context import MAX_SIZE, Context, allocation
from .strided import Buffer, Strided

DEVICE = (2, 0)
_DEFAULT_STREAM = 1


def receive(context: Context, x: Any) -> Strided | None:
    """A copy of a foreign array on the card, or None if it is empty or too large."""
    capsule = x.__dlpack__(stream=_DEFAULT_STREAM)  # which then waits for the producer's work
    tensor = dlpack.tensor_of(capsule)
    dtype, shape = tensor.dtype(), tuple(tensor.shape[: tensor.ndim]) if tensor.ndim else ()
    strides = layouts.contiguous(shape)[1]
    if shape and tensor.strides:
        strides = tuple(tensor.strides[: tensor.ndim])
    reaches = [(n - 1) * stride for n, stride in zip(shape, strides, strict=True)]
    before, length = -sum([reach for reach in reaches if reach < 0]), sum(map(abs, reaches)) + 1
    if 0 in shape or length > MAX_SIZE:
        return None
    (address,), (array,) = context.locate([], [allocation((length,), dtype)])
    start = tensor.data + tensor.byte_offset - before * dtype.itemsize
    context.driver.copy(address, start, length * dtype.itemsize)
    value = Strided(context, Buffer(array), (shape, strides, before), dtype)
    return value.copy() if length > value.size else value


class _Lent:
    """Describes memory on the card to NumPy, which never reads it, and keeps that memory alive."""

    def __init__(self, value: Strided, address: int, returned: list[Buffer]) -> None:
        self.buffer, self.returned = value.buffer, returned
        dtype = np.dtype("uint16") if value.dtype is dt.bfloat16 else value.dtype._numpy
        self.__array_interface__ = {
            "version": 3,
            "shape": value.shape,
            "typestr": dtype.str,
            "data": (address, False),
        }

    def __del__(self) -> None:
        self.returned.append(self.buffer)


def send(value: Strided, max_version: Any, returned: list[Buffer]) -> Any:
    """A capsule for a finished copy. Its buffer ends in `returned`, as kernels may read on."""
    value = value.copy()
    (address,), _ = value.context.locate([value.array])
    capsule = np.asarray(_Lent(value, address, returned)).__dlpack__(max_version=max_version)
    tensor = dlpack.tensor_of(capsule)
    tensor.device[:] = DEVICE
    if value.dtype is dt.bfloat16:
        tensor.mark_as_bfloat16()
    return dlpack.marked_as_copy(capsule)
