"""A machine whose numbers are whole arrays of NumPy or MLX."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import numpy as np

from ..base import Value
from .numbers import MAX_TURNS, Block, Machine, Number, Numbers, Turn


class Arrays(Machine):
    """It computes both sides of a branch and selects, and loops until every element has stopped.

    Args:
        engine: the module `numpy` or `mlx.core`.
        reads: whether it may look at values, as loops must. It then skips unused branches too.
    """

    def __init__(self, engine: Any, dtype: Any, reads: bool) -> None:
        super().__init__(dtype == engine.float32)
        self.engine, self.dtype, self.reads = engine, dtype, reads
        #: The elements that the present branch or turn is for. The rest may hold anything.
        self.active: Value = engine.array(True)
        self.count = 0

    def constant(self, value: float) -> Number:
        return Number(self, self.engine.array(float(value), self.dtype))

    def apply(self, operation: str, *operands: Number) -> Number:
        if operation == "rint" and self.engine is mx:
            operation = "round"
        return Number(self, getattr(self.engine, operation)(*[x.content for x in operands]))

    def multiply_add(self, x: Number, y: Number, z: Number) -> Number:
        return Number(self, x.content * y.content + z.content)

    def _select(self, mask: Value, chosen: Numbers, others: Numbers) -> Numbers:
        pairs = zip(chosen, others, strict=True)
        return tuple(
            [Number(self, self.engine.where(mask, x.content, y.content)) for x, y in pairs]
        )

    def branch(self, condition: Number, then: Block, otherwise: Block) -> Numbers:
        if not self.reads:
            return self._select(condition.content, then(), otherwise())
        outer = self.active
        taken, left = outer & condition.content, outer & ~condition.content
        if not taken.any():
            return otherwise()
        if not left.any():
            return then()
        self.active = taken
        chosen = then()
        self.active = left
        others = otherwise()
        self.active = outer
        return self._select(condition.content, chosen, others)

    def loop(self, turn: Turn, state: Numbers) -> Numbers:
        assert self.reads, "the catalog must say that this formula loops"
        outer = self.active, self.count
        for self.count in range(1, MAX_TURNS + 1):
            stop, *new = turn(self.constant(self.count), *state)
            state = self._select(self.active, tuple(new), state)
            self.active = self.active & ~stop.content
            going = self.active.any()
            if self.engine is not np:  # so that no turn's temporaries pile up
                mx.eval(going, [x.content for x in state])
            if not going:
                break
        self.active, self.count = outer
        return state

    def lookup(self, table: Sequence[float], count: Number) -> Number:
        return self.constant(table[self.count - 1])
