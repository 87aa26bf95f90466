"""Compute a result a few rows at a time, where its temporaries would outgrow it."""

from __future__ import annotations

from collections.abc import Callable
from math import ceil, prod

import mlx_array_api as xp

from .._array.array import Array
from .._backends.registry import backends
from .._base.config import current
from .._base.devices import GPU
from .._base.shapes import Shape
from .._numpy.routines._common import is_traced

#: The temporaries of a block may always have so many elements, since a block has its own cost.
_LEAST = 2**19
_LEAST_ON_GPU = 2**24


def fuses(x: Array, gathers_rows: bool = False) -> bool:
    """Whether work on views, broadcasts and gathers of `x` is done with no temporaries."""
    if x.device is GPU:
        return backends["gpu"].target.indexes
    return (
        not gathers_rows
        and backends["host" if current().engine == "auto" else "cpu"].target.indexes
    )


def block_length(shape: Shape, temporaries: int, like: Array) -> int:
    """How many rows to compute at a time, so that temporaries stay within half the result.

    `temporaries` is how many elements are stored for each one of the result.
    """
    size, length = prod(shape), shape[0]
    allowed = max(size // 2, _LEAST_ON_GPU if like.device is GPU else _LEAST)
    if size * temporaries <= allowed:
        return length
    count = min(ceil(size * temporaries / allowed), length)
    return -(-length // count)


def is_cut_cheaply(x: Array) -> bool:
    """Whether blocks repay where there are only a few temporaries.

    A GPU would spend more on launches than on the work, and a derivative keeps all the blocks.
    """
    return x.device is not GPU and not is_traced(x)


def in_blocks(
    compute: Callable[[int, int], Array], shape: Shape, temporaries: int, like: Array
) -> Array:
    """Join ``compute(start, stop)``, which gives those rows of a result of this shape."""
    length, step = shape[0], block_length(shape, temporaries, like)
    if step == length:
        return compute(0, length)
    result = None
    for start in range(0, length, step):
        part = compute(start, min(start + step, length))
        if result is None:
            result = xp.empty(shape, dtype=part.dtype, device=part.device)
        result[start : start + step] = part
    assert result is not None
    return result
