"""Tell which kernels can follow a reduction along rows in its own blocks.

Each block of such a reduction has some whole rows. A later kernel that needs only the same
rows finds them in the cache, so a softmax or a normalisation reads its input from memory once.
"""

from __future__ import annotations

from dataclasses import dataclass, field
from math import prod

from ..._base import layouts
from ..._base.layouts import agree
from ..._compiler.render.cuda import TERMS
from ..._compiler.render.cuda_body import Body, Load
from ..._compiler.rows import stays_in_row

_FULL_SECTORS = 8  # with fewer threads to a row, their stores would not fill the memory's sectors
_FEW_BLOCKS = 4096


@dataclass(slots=True)
class RowBlocks:
    """How the latest kernels divide their rows among blocks."""

    rows: int
    #: The rows of a block, and the threads of a row.
    block: tuple[int, int]
    #: The buffers that these kernels write, each with the length of its rows.
    written: dict[int, int] = field(default_factory=dict)
    #: Whether the last of them left most threads of a row without work.
    was_short: bool = False

    def axes(self, body: Body, folded: tuple[int, ...] | None) -> tuple[int, ...] | None:
        """The last axes of a body, which make up a row, if it needs no rows but its own."""
        shape = body.shape
        cuts = [k for k in range(len(shape) + 1) if prod(shape[:k]) == self.rows]
        if folded is not None:
            cuts = [k for k in cuts if folded == tuple(range(k, len(shape)))]
        if not cuts:
            return None
        cut, lanes = cuts[0], self.block[1]
        length, dense = prod(shape[cut:]), layouts.contiguous(shape)[1]
        if length > lanes * TERMS or not body.gathered.isdisjoint(self.written):
            return None
        if self.was_short and length < lanes and self.rows > self.block[0] * _FEW_BLOCKS:
            return None  # each block would wait for memory once more, with little to show for it
        if body.stores and length > 1 and lanes < _FULL_SECTORS:
            return None
        if not all([agree(shape, strides, dense) for _, _, strides in body.stores]):
            return None
        buffers = list(body.arrays)
        for load in body.registers:
            if isinstance(load, Load) and load.array is not None:
                own = self.written.get(buffers[load.array])
                if own and not stays_in_row(shape, cut, load.strides, load.offset, own):
                    return None
        return tuple(range(cut, len(shape)))
