"""MLX's random bits on the host: Threefry-2x32 with 20 rounds (Salmon et al., 2011).

A draw of 2n words encrypts the counters (i, n + i), which gives its words i and n + i.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import lru_cache
from struct import Struct
from typing import Any

import numpy as np

from .._base import parallel
from .base import CACHE_LINE, Value, aligned_empty

LOW_WORD = 2**32 - 1
PARITY = 0x1BD11BDA
TURNS = 13, 15, 26, 6, 17, 29, 16, 24
_SHIFTS = [(np.array(turn, np.uint32), np.array(32 - turn, np.uint32)) for turn in TURNS]
#: Three rows of this many words stay in the cache, and are worth handing over the GIL for.
_CHUNK = 2**17
#: The rounds cost as much for one pair as for this many, so short draws are made for several keys.
_BATCH = 2**11
_MOST_KEYS = 2**8
_CALL = Struct("3Q").pack

#: Given what NumPy's kernels would cost: the host's compiled loop, if that has been earned.
earned_loop: Callable[[int], Any] = lambda cost: None  # noqa: E731


def _encrypt(keys: Value, a: Value, b: Value, spare: Value) -> None:
    """Turn counters into random words, in place. The keys are uint64, and broadcast."""
    high, low = (keys >> 32).astype(np.uint32), keys.astype(np.uint32)
    schedule = high, low, high ^ low ^ PARITY
    a += high
    b += low
    for step in range(1, 6):
        for left, right in _SHIFTS[:4] if step % 2 else _SHIFTS[4:]:
            a += b
            np.left_shift(b, left, spare)
            b >>= right
            b |= spare
            b ^= a
        a += schedule[step % 3]
        b += schedule[(step + 1) % 3] + step


def _keys(first: int, count: int = 1) -> Value:
    return np.arange(count, dtype=np.uint64) + np.uint64(first % 2**64)


def _halves(first: int, count: int, pairs: int, length: int) -> tuple[Value, Value]:
    a, b, spare = np.empty((3, length, count), np.uint32)
    a[...] = np.arange(length)[:, None]
    np.add(a, pairs, b)
    _encrypt(_keys(first, count), a, b, spare)
    return a, b


def words_of_keys(first: int, count: int, pairs: int) -> Value:
    """A row of words for each of several keys in turn."""
    return np.concatenate(_halves(first, count, pairs, pairs)).T


def leading_words(first: int, count: int, pairs: int, length: int) -> Value:
    """The start of each such row, which is at most its first half."""
    return _halves(first, count, pairs, length)[0].T


_recent_words = lru_cache(maxsize=16)(words_of_keys)


def words_at(key: int, pairs: int, places: Value) -> Value:
    """Some of the words of a draw."""
    a = (places % pairs).astype(np.uint32)
    b = a + pairs
    _encrypt(_keys(key), a, b, np.empty_like(a))
    return np.where(places < pairs, a, b)


def _aligned_rows(length: int) -> Value:
    width = -(-4 * length // CACHE_LINE) * CACHE_LINE
    return aligned_empty((3, width // 4), np.uint32)


def _by_loop(loop: Any, key: int, pairs: int) -> Value:
    result = np.empty(2 * pairs, np.uint32)

    def fill(first: int) -> None:
        loop(id(result), _CALL(key % 2**64, pairs, first), min(pairs - first, _CHUNK))

    if pairs <= _CHUNK:
        fill(0)
    else:
        parallel.each(fill, range(0, pairs, _CHUNK))
    return result


def cost_of(pairs: int) -> int:
    """What NumPy's kernels take for them, with their start, as a target counts it."""
    return 2**16 + 2**6 * pairs


def words(key: int, pairs: int) -> Value:
    """All the words of a draw, in memory of their own."""
    if loop := earned_loop(cost_of(pairs)):
        return _by_loop(loop, key, pairs)
    count = min(_BATCH // pairs, _MOST_KEYS)
    if count > 1:
        return _recent_words(key - key % count, count, pairs)[key % count].copy()
    result = np.empty(2 * pairs, np.uint32)
    counters = np.arange(min(pairs, _CHUNK), dtype=np.uint32)

    def fill(spans: Iterator[slice]) -> None:
        rows = _aligned_rows(counters.size)
        for span in spans:
            a, b, spare = rows[:, : span.stop - span.start]
            np.add(counters[: a.size], span.start, a)
            np.add(a, pairs, b)
            _encrypt(_keys(key), a, b, spare)
            result[span], result[pairs:][span] = a, b

    parallel.share(fill, parallel.spans(pairs, _CHUNK))
    return result
