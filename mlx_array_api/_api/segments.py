"""Reductions of segments: stretches of rows that follow one another, none of them empty."""

from __future__ import annotations

from collections.abc import Callable

from .._array.array import Array
from .._base import dtypes as dt
from .creation import arange, zeros
from .manipulation import repeat
from .searching import where
from .utility import diff

_SHORT = 16  # so many terms may be added in turn, as in the blocks of NumPy's own sum
_BLOCK = 8  # the error of a long sum is that of a block, times the number of rounds


def owners(lengths: Array) -> Array:
    """For each row, the number of its segment. Evaluates the lengths."""
    return repeat(arange(lengths.size, device=lengths.device), lengths)


def starts_of(lengths: Array) -> Array:
    return lengths.cumsum() - lengths


def sums(rows: Array, lengths: Array) -> Array:
    """The sum of each segment, by blocks, so that the error does not grow with its length."""
    dtype, device = rows.dtype, rows.device
    rows = rows.astype(dt.widened(dtype), copy=False)

    def totals(count: int, slots: Array) -> Array:
        return zeros((count, *rows.shape[1:]), rows.dtype, device=device).at[slots].add(rows)

    while dtype.kind in "fc" and lengths.max() > _SHORT:
        # A new piece begins with each block and each segment. Where both do, a piece is zero.
        count = len(rows) // _BLOCK + lengths.size
        rows = totals(count, arange(len(rows), device=device) // _BLOCK + owners(lengths))
        starts = starts_of(lengths) // _BLOCK + arange(lengths.size, device=device)
        lengths = diff(starts, append=count)
    return totals(lengths.size, owners(lengths)).astype(dtype, copy=False)


def folded(function: Callable[[Array, Array], Array], rows: Array, lengths: Array) -> Array:
    """Each segment combined by an associative function. Every round halves their lengths."""
    while len(rows) > lengths.size:
        halves = (lengths + 1) // 2
        owner = owners(halves)
        within = 2 * (arange(owner.size, device=owner.device) - starts_of(halves)[owner])
        left, is_pair = starts_of(lengths)[owner] + within, within + 1 < lengths[owner]
        first, second = rows[left], rows[left + is_pair]
        is_pair = is_pair.reshape(-1, *[1] * (rows.ndim - 1))
        rows, lengths = where(is_pair, function(first, second), first), halves
    return rows
