"""Joins of more parts than a fused kernel should choose among."""

from __future__ import annotations

from functools import cache
from math import prod

import numpy as np

from ..._base import dtypes as dt
from ..._base import layouts
from ..._ir.node import Node
from .context import THREADS, Context, allocation
from .handwritten import bits_of, kernel, parts_of, unsigned
from .libraries.values import empty, relaid
from .strided import Strided

#: A part of so many elements takes as long to copy as a launch of its own does to start.
_LARGE_PART = 2**20

# The table has each part's first column in the result and its address, and then the result's width.
_BY_TABLE = f"""
const unsigned i = blockIdx.x * {THREADS} + t;
if (i >= size) return;
const unsigned row = i / width, column = i % width;
unsigned low = 0, high = parts;
while (high - low > 1) {{
  const unsigned middle = (low + high) / 2;
  (table[2 * middle] <= column ? low : high) = middle;
}}
const unsigned first = table[2 * low], length = table[2 * low + 2] - first;
out[i] = ((const T*)table[2 * low + 1])[row * length + column - first];
"""


@cache
def _source(element: str) -> str:
    arrays = "const uint64* __restrict__ table, T* __restrict__ out"
    return kernel(f"typedef {element} T;", f"{arrays}, {unsigned('size width parts')}", _BY_TABLE)


def _in_turn(context: Context, node: Node, parts: tuple[Strided, ...]) -> Strided:
    (axis,), result, start = node.params, empty(context, node.shape, node.dtype), 0
    for part in parts:
        place = layouts.narrow(result.layout, axis, start, part.shape[axis])
        start += part.shape[axis]
        if part.size:
            relaid(result, place).assign(part)
    return result


def concat(context: Context, node: Node, *parts: Strided) -> Strided:
    if node.size >= _LARGE_PART * len(parts) or not all([x.is_row_major for x in parts]):
        return _in_turn(context, node, parts)
    (axis,), itemsize = node.params, node.dtype.itemsize
    inner, width = prod(node.shape[axis + 1 :]), 0
    table: list[int] = []
    for part in parts:
        if part.shape[axis]:
            table += width, context.memory.address(part.block) + part.layout[2] * itemsize
            width += part.shape[axis] * inner
    given = np.array([*table, width], np.uint64)
    (result,) = context.launch(
        context.build(_source(bits_of(node.dtype))),
        [context.upload(given, allocation(given.shape, dt.uint64))],
        [allocation(node.shape, node.dtype)],
        [node.size, width, len(table) // 2],
        parts_of(node.size, THREADS),
    )
    return Strided.over(context, result, node.shape, node.dtype)
