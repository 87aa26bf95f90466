"""DLPack between MLX's buffers and those of CuPy, PyTorch or JAX, without leaving the GPU.

Both ways copy once. MLX cannot adopt foreign memory, and a consumer may write to what it gets.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base import layouts
from .. import dlpack
from .context import MAX_SIZE, Context, allocation
from .strided import Strided

DEVICE = (2, 0)
_DEFAULT_STREAM = 1


def receive(context: Context, x: Any) -> Strided | None:
    """A copy of a foreign array on the GPU, or None if it is empty or too large."""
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
    array = context.memory.allocate(allocation((length,), dtype))
    start = tensor.data + tensor.byte_offset - before * dtype.itemsize
    context.driver.copy(array.address, start, length * dtype.itemsize)
    context.wait()  # before the producer may free or change it
    value = Strided(context, array, (shape, strides, before), dtype)
    return value.copy() if length > value.size else value


class _Lent:
    """Describes memory on the GPU to NumPy, which never reads it, and keeps that memory alive."""

    def __init__(self, value: Strided) -> None:
        self.block = value.context.memory.lend(value.block)
        dtype = np.dtype("uint16") if value.dtype is dt.bfloat16 else value.dtype._numpy
        self.__array_interface__ = {
            "version": 3,
            "shape": value.shape,
            "typestr": dtype.str,
            "data": (self.block.address, False),
        }


def send(value: Strided, max_version: Any) -> Any:
    """A capsule for a finished copy, which is safe on whatever stream the consumer uses."""
    value = value.copy()
    value.context.wait()
    capsule = np.asarray(_Lent(value)).__dlpack__(max_version=max_version)
    tensor = dlpack.tensor_of(capsule)
    tensor.device[:] = DEVICE
    if value.dtype is dt.bfloat16:
        tensor.mark_as_bfloat16()
    return dlpack.marked_as_copy(capsule)
