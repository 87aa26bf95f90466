"""Windows on the arrays of a kernel, and the calls of NumPy's ufuncs that reduce one."""

from __future__ import annotations

from collections.abc import Sequence
from math import prod
from typing import Any, NamedTuple

import numpy as np

from ..._base import layouts
from ..._base.shapes import Shape
from ..._primitives.base import Value

_RUN = 32  # so many rows are added one by one, or twice as many if they are all
_SHORT_CALL = 32  # a vector loop costs more to call than to run over fewer elements


class Window(NamedTuple):
    """A part of an array. Scratch tiles are numbered after buffers; a position has no array."""

    array: int | None
    dtype: np.dtype[Any]
    shape: Shape
    offset: int
    strides: Shape

    def reshaped(self, *shape: int) -> Window | None:
        """None unless its elements are adjacent along the last axis that has several."""
        layout = layouts.reshape((self.shape, self.strides, 0), shape)
        if self.array is None or layout is None:
            return None
        steps = [1, *[step for n, step in zip(shape, layout[1], strict=True) if n > 1]]
        return self._replace(shape=shape, strides=layout[1]) if steps[-1] == 1 else None


class Memory(dict[int, tuple[Value, int]]):
    """For each array that NumPy is asked for: contiguous memory around it, and its first byte."""

    def __init__(self, arrays: Sequence[Value]) -> None:
        self.arrays = arrays

    def __missing__(self, number: int) -> tuple[Value, int]:
        x, start = self.arrays[number], 0
        if not x.flags.forc:
            reaches = [(n - 1) * stride for n, stride in zip(x.shape, x.strides, strict=True)]
            lowest = x[tuple([slice(-1, None) if reach < 0 else slice(1) for reach in reaches])]
            length = sum(map(abs, reaches)) // x.itemsize + 1
            x = np.lib.stride_tricks.as_strided(lowest, (length,), (x.itemsize,))
            start = -sum([reach for reach in reaches if reach < 0])
        found = self[number] = x if x.flags.c_contiguous else x.T, start
        return found

    def show(self, window: Window) -> Value:
        array, dtype, shape, offset, strides = window
        if array is None:
            lines = np.ix_(*[np.arange(n) * step for n, step in zip(shape, strides, strict=True)])
            return np.asarray(sum(lines, offset), dtype)
        x, size = self.arrays[array], dtype.itemsize
        steps = tuple([stride * size for stride in strides])
        if x.shape == shape and x.strides == steps and x.dtype == dtype and not offset:
            return x
        memory, start = self[array]
        return np.ndarray(shape, dtype, memory, start + offset * size, steps)


class Call(NamedTuple):
    """A ufunc of matrices or single numbers, whose result goes to the last window.

    If the first has three axes, it is reduced along the middle one.
    """

    ufunc: np.ufunc
    windows: list[Window]

    def run(self, memory: Memory) -> None:
        x, *others = map(memory.show, self.windows)
        if x.ndim < 3:
            self.ufunc(x, *others[:-1], out=others[-1])
        else:
            self.ufunc.reduce(x, 1, x.dtype, others[0], initial=None)


def reduction(
    join: np.ufunc, operand: Window, axes: Shape, result: Window, spare: int
) -> list[Call] | None:
    """The calls that reduce a tile, with a spare array; if they have long loops.

    NumPy adds a row pairwise. Many rows are first folded, so that few are added one by one.
    """
    if not axes or axes[-1] - axes[0] >= len(axes):
        return None
    cuts = slice(axes[0]), slice(axes[0], axes[-1] + 1), slice(axes[-1] + 1, None)
    count, length, width = [prod(operand.shape[cut]) for cut in cuts]
    x, target = operand.reshaped(count, length, width), result.reshaped(count, width)
    if x is None or target is None or (width == 1 and length < _SHORT_CALL):
        return None
    calls, used = [], 0
    while width > 1 and length > 2 * _RUN:
        if x.strides[1] != width:
            return None
        rows = -(-length // _RUN)
        (run, rest), long = divmod(length, rows), rows * width
        folded = Window(spare, x.dtype, (count, long), used, (long, 1))
        whole = x._replace(shape=(count, run, long), strides=(x.strides[0], long, 1))
        calls.append(Call(join, [whole, folded]))
        if rest:
            part = folded._replace(shape=(count, rest * width))
            tail = Window(x.array, x.dtype, part.shape, x.offset + run * long, (x.strides[0], 1))
            calls.append(Call(join, [part, tail, part]))
        x = folded._replace(shape=(count, rows, width), strides=(long, width, 1))
        length, used = rows, used + count * long
    if not calls and 1 < width < _SHORT_CALL:
        return None
    return [*calls, Call(join, [x, target])]
