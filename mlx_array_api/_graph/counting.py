"""The distinct values of integers that lie close together, as labels do, in one pass.

How many there are must be read anyway, so the whole table of counts is.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, GPU
from .._ir.node import HOST_DATA, TRACED, Node, leaf
from .._primitives import elementwise as ew
from .._primitives.base import Value
from .._primitives.host_sorting import tabulated
from .._primitives.indexing import ACCUMULATE
from .._primitives.sorting import SEARCHSORTED
from .._runtime.evaluate import read
from .._runtime.record import record
from . import movement
from .arithmetic import binary
from .convert import cast, constant

#: A table of this length is counted in a GPU's fast memory, and comes back in one short read.
CELLS = 2**11
_REACH = CELLS // 2 - 1  # integers are counted if all are nearer than this to the first
_SHORT = 2**7  # so few come back with the kernel that makes them, and are read instead of a table


def counts_quickly(x: Node) -> bool:
    """Whether `x` is on a GPU that has kernels of ours. MLX's make equal values wait in line."""
    return x.device is GPU and ACCUMULATE in backends["gpu"].target.composites


@dataclass(slots=True)
class Tally:
    """The distinct values of `x` in order, and how often each occurs."""

    x: Node
    found: Value
    sizes: Value

    def _held(self, value: Value, dtype: dt.DType) -> Node:
        return leaf(value.astype(dtype._numpy, copy=False), dtype, self.x.device, HOST_DATA)

    def values(self) -> Node:
        return self._held(self.found, self.x.dtype)

    def counts(self) -> Node:
        return self._held(self.sizes, dt.int64)

    def inverse(self) -> Node:
        low, high = int(self.found[0]), int(self.found[-1])
        if high - low >= self.found.size:
            return record(SEARCHSORTED, (self.values(), self.x), "left")
        x = cast(self.x, dt.int64)
        return binary(ew.SUBTRACT, x, constant("unique", low, dt.int64)) if low else x


def tally(x: Node) -> Tally | None:
    """None if `x` must be sorted instead."""
    if x.dtype.kind not in "biu" or x.dtype is dt.uint64 or not x.size or x.route is TRACED:
        return None
    if current().engine != "auto":
        return None
    if x.device is CPU:
        if (narrow := tabulated(read(x).ravel())) is None:
            return None
        values, sizes = narrow[0], np.bincount(narrow[1])
        return Tally(x, values[sizes > 0], sizes[sizes > 0])
    if not counts_quickly(x):
        return None
    if x.size <= _SHORT:
        return Tally(x, *np.unique(read(x), return_counts=True))
    wide = cast(x, dt.int64)
    first = movement.view(wide, ((), (), 0))
    low, high, one = [constant("unique", n, dt.int64) for n in (-_REACH, _REACH, 1)]
    # Cells may count from the end. The two at the reach take all that lies beyond.
    cells = record(ew.CLIP, (binary(ew.SUBTRACT, wide, first), low, high))
    # Every count starts from the first element, so the one cell that is out of reach tells it.
    table = record(ACCUMULATE, (movement.broadcast_to(first, (CELLS,)), one, cells), 0, "add")
    del wide, cells  # or they would be kept
    sums = read(table)
    origin = int(sums[_REACH + 1])
    sums = np.concatenate([sums[-_REACH:], sums[: _REACH + 1]])
    (used,) = (sums != origin).nonzero()
    least, most = int(used[0]) - _REACH, int(used[-1]) - _REACH
    has_wrapped = origin + least < -(2**63) or origin + most >= 2**63
    if has_wrapped or max(-least, most) == _REACH:
        return None
    return Tally(x, used - _REACH + origin, sums[used] - origin)
