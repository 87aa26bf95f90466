"""Select by rank among a few arrays, elementwise, with minima and maxima alone."""

from __future__ import annotations

from collections.abc import Iterator
from functools import lru_cache

import mlx_array_api as xp

from ..._array.array import Array


def _merge_exchanges(count: int) -> Iterator[tuple[int, int]]:
    """The pairs that Batcher's odd-even merge sort puts in order."""
    run = 1
    while run < count:
        gap = run
        while gap:
            for start in range(gap % run, count - gap, 2 * gap):
                for low in range(start, min(start + gap, count - gap)):
                    if low // (2 * run) == (low + gap) // (2 * run):
                        yield low, low + gap
            gap //= 2
        run *= 2


@lru_cache(maxsize=64)
def _steps(count: int, rank: int) -> list[tuple[int, int, bool, bool]]:
    """The exchanges that one rank depends on, and whether it needs the less and the greater."""
    needed, steps = {rank}, []
    for low, high in reversed(list(_merge_exchanges(count))):
        if low in needed or high in needed:
            steps.append((low, high, low in needed, high in needed))
            needed |= {low, high}
    return steps[::-1]


def select(values: list[Array], rank: int) -> Array:
    for low, high, needs_less, needs_greater in _steps(len(values), rank):
        a, b = values[low], values[high]
        if needs_less:
            values[low] = xp.minimum(a, b)
        if needs_greater:
            values[high] = xp.maximum(a, b)
    return values[rank]
