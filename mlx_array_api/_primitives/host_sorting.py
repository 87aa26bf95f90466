"""The host's kernels for sorting and searching."""

from __future__ import annotations

from functools import partial

import numpy as np

from .._base import parallel
from .base import Value

_SHARED = 2**17  # from here on, these use several threads
_WORTH_A_LOOK = 2**12  # fewer elements are sorted before their range is known
_PACKED_SIZE, _PACKED_ROW = 2**9, 32
_SAMPLE = 64
_FEW = 128  # a stable sort of so few is done before a search for zeros is
_REPEATS = 4  # integers are tabulated if each value in their range occurs this often, on average


def tabulated(x: Value) -> tuple[Value, Value] | None:
    """For integers of a narrow range, such as labels: the range, and each one's place in it."""
    if x.size < _WORTH_A_LOOK or x.dtype.kind not in "iu":
        return None
    low, high = int(x.min()), int(x.max())
    if high - low >= x.size // _REPEATS:
        return None
    # Both wrap, and so are right even where a difference or a value does not fit.
    places = np.subtract(x, x.dtype.type(low), dtype=np.intp, casting="unsafe") if low else x
    values = np.arange(high - low + 1).astype(x.dtype) + x.dtype.type(low)
    return values, places.astype(np.intp, copy=False)


def _unstable_sort(x: Value, axis: int) -> Value:
    if x.ndim == 1 and (table := tabulated(x)):
        return table[0].repeat(np.bincount(table[1]))
    if x.size < _SHARED:
        return np.sort(x, axis)
    result = parallel.copy(x)
    cuts = parallel.parts(x.shape, (axis,))
    if x.ndim == 1 and parallel.thread_count() > 1:
        result.partition(x.size // 2)
        cuts = [(slice(x.size // 2),), (slice(x.size // 2, None),)]
    parallel.each(lambda cut: result[cut].sort(axis), cuts)
    return result


def sort(x: Value, axis: int) -> Value:
    if x.dtype.kind == "c" or x.size <= _FEW:
        return np.sort(x, axis, kind="stable")
    if x.dtype == np.float16:  # NumPy's AVX-512 sort of halves leaves some out of order
        return sort(x.astype(np.float32), axis).astype(np.float16)
    result = _unstable_sort(x, axis)
    # Instability shows only among zeros of both signs, so those are put back in their order.
    if x.dtype.kind == "f" and (x.view(f"u{x.itemsize}") == 2 ** (8 * x.itemsize - 1)).any():
        given, ordered = x.swapaxes(axis, -1), result.swapaxes(axis, -1)
        ordered[ordered == 0] = given[given == 0]
    return result


def _float_keys(x: Value) -> Value:
    """Signed integers that compare as these floats sort."""
    signed = np.add(x, 0.0, order="C").view(f"i{x.itemsize}")  # -0 becomes 0
    top = np.iinfo(signed.dtype).max
    flips = signed >> (8 * x.itemsize - 1)
    flips &= top
    signed ^= flips
    np.copyto(signed, top, where=np.isnan(x))
    return signed


def _keys(x: Value) -> Value:
    """The same from zero up and unsigned, of floats or integers."""
    if x.dtype.kind == "f":
        signed = _float_keys(x)
        signed -= signed.min()
        return signed.view(f"u{x.itemsize}")
    return np.subtract(x, x.min(), order="C").view(f"u{x.itemsize}")


def _packed_argsort(x: Value) -> Value:
    """A stable argsort along the last axis, by a plain sort of keys that end in their position.

    NumPy vectorises its plain sort, which is several times faster than any of its argsorts.
    """
    keys = _keys(x)
    width, length = int(keys.max()).bit_length(), x.shape[-1]
    if width <= 16 and length >= _WORTH_A_LOOK:  # NumPy has a radix sort for these
        return keys.astype(np.uint8 if width <= 8 else np.uint16).argsort(-1, "stable")
    bits = (length - 1).bit_length()
    dropped = max(0, width + bits - 64)
    packed = np.right_shift(keys, dropped, dtype=np.uint64)
    packed <<= bits
    packed |= np.arange(length, dtype=np.uint64)
    packed = _unstable_sort(packed, x.ndim - 1)
    doubtful = dropped and ((packed[..., 1:] ^ packed[..., :-1]) < 2**bits).any()
    packed &= 2**bits - 1
    order = packed.view(np.int64)
    if doubtful:  # neighbours may differ in the dropped bits; timsort is quick to mend a few
        keys = np.take_along_axis(keys, order, -1)
        if (keys[..., 1:] < keys[..., :-1]).any():
            return np.take_along_axis(order, keys.argsort(-1, "stable"), -1)
    return order


def _argsort_part(x: Value, axis: int, stable: bool) -> Value:
    if x.size >= _PACKED_SIZE and x.shape[axis] >= _PACKED_ROW and x.dtype.char in "fdiIlLqQ":
        return _packed_argsort(x.swapaxes(axis, -1)).swapaxes(axis, -1)
    return x.argsort(axis, "stable" if stable else None)


def is_sorted(x: Value) -> bool:
    """A sample tells most vectors that are not."""
    return all((part[:-1] <= part[1:]).all() for part in (x[:: x.size // _SAMPLE + 1], x))


def argsort(x: Value, axis: int, stable: bool, length: int) -> Value:
    if x.ndim == 1 and x.size >= _WORTH_A_LOOK and x.dtype.kind != "c" and is_sorted(x):
        return np.arange(x.size)
    if x.dtype == np.float16:
        x = x.astype(np.float32)
    if x.size < _SHARED or x.ndim == 1:
        return _argsort_part(x, axis, stable)
    return parallel.by_parts(
        lambda part: _argsort_part(part, axis, stable), x, x.shape, np.int64, (axis,)
    )


def partition(x: Value, axis: int, ranks: tuple[int, ...], gives_indices: bool) -> Value:
    kernel = partial(np.argpartition if gives_indices else np.partition, kth=ranks, axis=axis)
    return parallel.by_parts(kernel, x, x.shape, np.int64 if gives_indices else x.dtype, (axis,))


def _merged(ordered: Value, x: Value, side: str) -> Value:
    """The places of a sorted vector, which change only where it passes an entry of the table."""
    passes = np.sort(x.searchsorted(ordered, "right" if side == "left" else "left"))
    return np.arange(ordered.size + 1).repeat(np.diff(passes, prepend=0, append=x.size))


def searchsorted(ordered: Value, x: Value, side: str) -> Value:
    if table := tabulated(x):
        return ordered.searchsorted(table[0], side).take(table[1], mode="wrap")
    if x.size < _WORTH_A_LOOK or x.dtype.kind == "c":
        return ordered.searchsorted(x, side)
    if x.ndim == 1 and x.size >= _REPEATS * ordered.size and is_sorted(x):
        return _merged(ordered, x, side)
    # NumPy 2.5 finds scattered integers several times faster than floats.
    is_keyed = x.dtype.kind == "f" and ordered.size <= _REPEATS * x.size
    keys = _float_keys if is_keyed else np.asarray
    search = partial(keys(ordered).searchsorted, side=side)
    return parallel.by_parts(lambda part: search(keys(part)), x, x.shape, np.int64)
