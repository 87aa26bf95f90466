"""The arrays whose value is still an expression, which has no nodes (`_array/expressions.py`).

An expression holds on to its operands, so it is computed before they are written or pile up.
"""

from __future__ import annotations

from contextlib import suppress
from typing import Any
from weakref import ref

#: In the order of their making. Most die within their statement. Any thread may append.
waiting: list[ref[Any]] = []
_MOST_ALIVE = 6


def _waits(array: Any) -> bool:
    return array._node is None and hasattr(array._link, "operands")


def finish() -> None:
    """Compute them all. Hold the lock."""
    while waiting:
        if (array := waiting.pop()()) is not None and _waits(array):
            with suppress(MemoryError):  # which is left to whoever reads it
                array._link.value()


def prune() -> None:
    """Hold the lock."""
    count = len(waiting)
    waiting[:count] = [x for x in waiting[:count] if (y := x()) is not None and _waits(y)]
    if len(waiting) > _MOST_ALIVE:
        finish()
