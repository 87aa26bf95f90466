"""Parse a subscript by NumPy's rules."""

from __future__ import annotations

import operator
import sys
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import dtypes as dt
from .._base import layouts
from .._base.devices import CPU
from .._base.layouts import Layout
from .._base.shapes import MAX_RANK, Shape, broadcast, check_limits
from .._graph import movement
from .._graph.arithmetic import binary
from .._graph.convert import cast, constant
from .._graph.ranges import checked_index, out_of_bounds
from .._ir.node import Node
from .._primitives import elementwise as ew
from .handle import Handle
from .operands import to_node

BOUNDS = frozenset({int, type(None)})
_INDEX_ARRAYS = (Handle, np.ndarray, list, tuple, range, bool, np.bool_, mx.array)


@dataclass(slots=True)
class Selection:
    """A subscript with index arrays: they address `layout`'s axes from `axis` on."""

    layout: Layout
    indices: list[Node]
    axis: int


def _too_many(shape: Shape, count: int) -> IndexError:
    return IndexError(
        f"index: too many indices for array: array is {len(shape)}-dimensional, "
        f"but {count} were indexed"
    )


def bounds(item: slice, length: int) -> tuple[int, int, int]:
    try:
        return item.indices(length)
    except (TypeError, ValueError) as error:
        raise type(error)(f"index: {error}") from None


def basic(layout: Layout, key: tuple[Any, ...]) -> Layout | None:
    """Apply a subscript of Python integers, slices, None and `...`; None if it has more."""
    old_shape, old_strides, offset = layout
    shape: list[int] = []
    strides: list[int] = []
    axis, ndim = 0, len(old_shape)
    seen_ellipsis = False
    for item in key:
        kind = type(item)
        if kind is int or kind is slice:
            if axis >= ndim:
                raise _too_many(old_shape, sum(k is not None and k is not ... for k in key))
            length, stride = old_shape[axis], old_strides[axis]
            if kind is int:
                if not -length <= item < length:
                    raise out_of_bounds("index", item, axis, length)
                offset += stride * (item + length if item < 0 else item)
            else:
                try:
                    start, stop, step = item.indices(length)
                except (TypeError, ValueError):
                    start, stop, step = bounds(item, length)  # which names the operation
                if step == 1:
                    shape.append(stop - start if stop > start else 0)
                    strides.append(stride)
                else:
                    count = len(range(start, stop, step))
                    shape.append(count)
                    strides.append(stride * step if count > 1 else stride)
                offset += stride * start
            axis += 1
        elif item is None:
            shape.append(1)
            strides.append(1)
        elif item is ...:
            if seen_ellipsis:
                raise IndexError("index: an index can only have a single ellipsis ('...')")
            seen_ellipsis = True
            skipped = ndim - len(key) + 1
            for other in key:
                if other is None:
                    skipped += 1
                elif type(other) not in (int, slice) and other is not ...:
                    return None
            skipped = max(skipped, 0)
            shape += old_shape[axis : axis + skipped]
            strides += old_strides[axis : axis + skipped]
            axis += skipped
        else:
            return None
    if axis == ndim >= len(shape):
        return tuple(shape), tuple(strides), offset
    if len(shape) + ndim - axis > MAX_RANK:
        raise IndexError(f"index: the result would have more than {MAX_RANK} dimensions")
    return (*shape, *old_shape[axis:]), (*strides, *old_strides[axis:]), offset


def is_plain(key: Any) -> bool:
    """Whether a subscript has only Python's integers, None, slices of those, and `...`."""
    for item in key if type(key) is tuple else (key,):
        if type(item) is slice:
            start, stop, step = item.start, item.stop, item.step
            if (start is not None and type(start) is not int) or (
                stop is not None and type(stop) is not int
            ):
                return False
            if step is not None and type(step) is not int:
                return False
        elif type(item) is not int and item is not None and item is not ...:
            return False
    return True


def of_array(shape: Shape, key: Any) -> Any:
    """`basic`, of a whole array."""
    return basic(layouts.contiguous(shape), key if type(key) is tuple else (key,))


#: The same for a plain subscript, which loops repeat. Slices hash from Python 3.12 on.
remembered = lru_cache(maxsize=2**13)(of_array) if sys.version_info >= (3, 12) else of_array


def normalize(key: tuple[Any, ...]) -> tuple[Any, ...]:
    """Reduce each item of a subscript to an int, a slice, None, `...` or a node."""
    return tuple([_normalize_item(item) for item in key])


def _is_array_like(item: Any) -> bool:
    return bool(getattr(item, "ndim", hasattr(item, "__array__")))


def _normalize_item(item: Any) -> Any:
    if item is None or item is ... or type(item) in (int, slice):
        return item
    if not isinstance(item, _INDEX_ARRAYS) and not _is_array_like(item):
        try:
            return operator.index(item)
        except TypeError:
            raise IndexError(
                "index: only integers, slices, `...`, None and integer or boolean arrays are "
                f"valid indices, not {item!r}"
            ) from None
    try:
        node = to_node("index", item, None, None if isinstance(item, Handle) else CPU)
    except (TypeError, OverflowError) as error:
        raise IndexError(str(error)) from None
    if not node.size and isinstance(item, list | tuple | range):
        return cast(node, dt.int64)
    if node.dtype.kind not in "biu":
        raise IndexError(
            f"index: arrays used as indices must be of integer or boolean type, not {node.dtype}"
        )
    return node


def is_mask(item: Any) -> bool:
    return type(item) is Node and item.dtype is dt.bool


def check_mask(mask: Node, shape: Shape, axis: int) -> None:
    expected = shape[axis : axis + len(mask.shape)]
    # The standard lets an empty mask axis stand for any length.
    if len(expected) < len(mask.shape):
        raise IndexError(
            f"index: too many indices: boolean index of shape {mask.shape} did not match the "
            f"indexed array of shape {shape} from axis {axis}"
        )
    for at, (n, m) in enumerate(zip(mask.shape, expected, strict=True), axis):
        if n not in (0, m):
            raise IndexError(
                f"index: boolean index did not match indexed array along axis {at}; size of axis "
                f"is {m} but size of corresponding boolean axis is {n}"
            )


def masked(layout: Layout, key: tuple[Any, ...]) -> tuple[Layout, Node] | None:
    """A normalised subscript whose one node is a mask: its region, and the mask shaped to fit.

    One value can be put under a mask by `where`, which need not count the mask, and so can wait.
    """
    places = [i for i, item in enumerate(key) if type(item) is Node]
    if len(places) != 1 or not is_mask(mask := key[places[0]]) or not mask.size:
        return None
    before, after = key[: places[0]], key[places[0] + 1 :]
    region = basic(layout, (*before, *[slice(None)] * len(mask.shape), *after))
    assert region is not None
    shape = region[0]
    kept = [sum(item is None or type(item) is slice for item in part) for part in (before, after)]
    axis = len(shape) - len(mask.shape) - kept[1] if ... in before else kept[0]
    check_mask(mask, shape, axis)
    return region, movement.reshape(mask, mask.shape + (1,) * (len(shape) - axis - len(mask.shape)))


def unravel(positions: Node, shape: Shape) -> list[Node]:
    """Flat positions as one index array for each axis."""
    indices = []
    for length in shape[:0:-1]:
        above = binary(ew.FLOOR_DIVIDE, positions, length)
        indices.append(binary(ew.SUBTRACT, positions, binary(ew.MULTIPLY, above, length)))
        positions = above
    return [positions, *indices[::-1]]


def advanced(layout: Layout, key: tuple[Any, ...]) -> Selection:
    """Resolve a normalised subscript that holds at least one node."""
    shape = layout[0]
    widths = [
        len(item.shape) if is_mask(item) else int(item is not None and item is not ...)
        for item in key
    ]
    if sum(widths) > len(shape):
        raise _too_many(shape, sum(widths))
    if sum(item is ... for item in key) > 1:
        raise IndexError("index: an index can only have a single ellipsis ('...')")

    # Apply the basic part first, keeping the axes that arrays address. Beside an array an
    # integer counts as one, which matters for where the result's new axes go.
    plain: list[Any] = []
    indices: list[Node] = []
    positions: list[int] = []
    whole_masks: list[tuple[int, Node]] = []
    places = [i for i, item in enumerate(key) if type(item) in (int, Node)]
    axis = 0
    for item, width in zip(key, widths, strict=True):
        if item is ...:
            width = len(shape) - sum(widths)
            plain += [slice(None)] * width
        elif item is None or type(item) is slice:
            plain.append(item)
        else:
            positions += range(len(plain), len(plain) + max(width, 1))
            plain += [slice(None)] * width or [None]
            if type(item) is int:
                if not -shape[axis] <= item < shape[axis]:
                    raise out_of_bounds("index", item, axis, shape[axis])
                indices.append(constant("index", item, dt.int64))
            elif is_mask(item):
                check_mask(item, shape, axis)
                whole_masks.append((len(indices), item))
                indices += [item] * max(width, 1)
            else:
                indices.append(checked_index("index", item, axis, shape[axis]))
        axis += width
    result = basic(layout, tuple(plain))
    assert result is not None

    start = positions[0]
    if places[-1] - places[0] >= len(places):  # separated by a slice: the new axes come first
        others = [a for a in range(len(result[0])) if a not in positions]
        result, start = layouts.permute(result, positions + others), 0
    for first, mask in reversed(whole_masks):
        width = max(len(mask.shape), 1)
        flat = movement.flat_nonzero(mask)
        # One flat index does for all the mask's axes if they can be merged.
        low, high = start + first, start + first + width
        merged = None
        if mask.size:
            merged = layouts.reshape(result, (*result[0][:low], mask.size, *result[0][high:]))
        if merged is None:
            indices[first : first + width] = unravel(flat, result[0][low:high])
        else:
            result, indices[first : first + width] = merged, [flat]
    try:
        selected = broadcast("index", *[index.shape for index in indices])
    except ValueError:
        shapes = " ".join(str(index.shape) for index in indices)
        raise IndexError(
            f"index: shape mismatch: indexing arrays could not be broadcast together with "
            f"shapes {shapes}"
        ) from None
    check_limits("index", selected)
    return Selection(result, indices, start)
