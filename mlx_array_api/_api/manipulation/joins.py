"""New arrays that are put together from pieces of others."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from math import prod
from typing import Any

import numpy as np

from ..._array.array import Array, wrap
from ..._array.operands import WEAK, node_of, operand_of
from ..._array.output import check_cast, deliver, dtype_of_out
from ..._backends.base import Row
from ..._base import dtypes as dt
from ..._base import layouts
from ..._base.config import current
from ..._base.devices import CPU
from ..._base.shapes import (
    Axes,
    as_axis,
    as_ints,
    as_shape,
    check_limits,
    with_length,
)
from ..._compiler.targets import Target
from ..._graph import movement
from ..._graph.arithmetic import common_dtype
from ..._graph.convert import cast
from ..._graph.reductions import reduce
from ..._ir.node import HOST_DATA, Node, leaf
from ..._primitives.reduction import CUMSUM, MAX, MIN
from ..._primitives.sorting import SEARCHSORTED
from ..._runtime.evaluate import read
from ..._runtime.record import record
from .shapes import moveaxis

REPEAT_ROW = Row(
    "slow",
    "",
    "on the CPU: the positions that `repeat` takes for an array of counts",
    "The counts must be read anyway, and MLX would search them for each element of the result",
)

#: More parts are not fused, and reshaping each would cost more than copying it.
_FUSED_PARTS = Target().max_parts


def _promoted(
    name: str, arrays: Iterable[Array], dtype: dt.DTypeLike, out: Any, casting: str
) -> list[Node]:
    if not isinstance(arrays, (list, tuple, Iterable)):
        raise TypeError(f"{name}: expected a sequence of arrays, not {type(arrays).__name__}")
    arrays = list(arrays)
    nodes = [node_of(name, x) for x in arrays]
    if not nodes:
        raise ValueError(f"{name}: need at least one array")
    if out is not None:
        if dtype is not None:
            raise TypeError(f"{name}: only takes `out` or `dtype` as an argument, but got both")
        dtype = dtype_of_out(name, out)
    if dtype is None:
        # Only `concat` with no axis takes Python's numbers for what they are, and so as weak.
        weak = name == "concat" and not WEAK.isdisjoint(map(type, arrays))
        dtype = common_dtype(*([operand_of(name, x) for x in arrays] if weak else nodes))
    else:
        dtype = dt.as_dtype(name, dtype)
        for node in nodes:
            check_cast(name, node.dtype, dtype, casting)
    return [cast(node, dtype) for node in nodes]


def _misfit(first: tuple[int, ...], other: tuple[int, ...], axis: int, index: int) -> str:
    if len(first) != len(other):
        return (
            "all the input arrays must have same number of dimensions, but the array at index 0 "
            f"has {len(first)} dimension(s) and the array at index {index} has {len(other)} "
            "dimension(s)"
        )
    at = next(a for a in range(len(first)) if a != axis and first[a] != other[a])
    return (
        "all the input array dimensions except for the concatenation axis must match exactly, but "
        f"along dimension {at}, the array at index 0 has size {first[at]} and the array at index "
        f"{index} has size {other[at]}"
    )


def _rows_joined(x: Array, axis: int) -> Array:
    """Given an array for a sequence, there is no need to take it apart."""
    count, *row = x.shape
    axis = as_axis("concat", axis, len(row))
    return moveaxis(x, 0, axis).reshape(with_length(tuple(row), axis, count * row[axis]))


def concat(
    arrays: Sequence[Array] | Array,
    /,
    axis: int | None = 0,
    out: Array | None = None,
    *,
    dtype: dt.DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """The arrays joined along an existing axis, or flattened and joined if `axis` is None."""
    if type(arrays) is Array and arrays.ndim > (axis is not None) and len(arrays):
        arrays = [arrays if axis is None else _rows_joined(arrays, axis)]
    nodes = _promoted("concat", arrays, dtype, out, casting)
    if axis is None:
        nodes, axis = [movement.flatten(node) for node in nodes], 0
    first = nodes[0].shape
    if not first:
        raise ValueError("concat: zero-dimensional arrays cannot be concatenated")
    axis = as_axis("concat", axis, len(first))
    for node in nodes:
        if node.shape != first and (
            len(node.shape) != len(first) or with_length(node.shape, axis, first[axis]) != first
        ):
            fault = _misfit(first, node.shape, axis, nodes.index(node))
            raise ValueError(f"concat: {fault}; the shapes are {first} and {node.shape}")
    check_limits("concat", with_length(first, axis, sum([node.shape[axis] for node in nodes])))
    return deliver("concat", wrap(movement.concat(nodes, axis)), out, casting)


def stack(
    arrays: Sequence[Array] | Array,
    /,
    axis: int = 0,
    out: Array | None = None,
    *,
    dtype: dt.DTypeLike = None,
    casting: str = "same_kind",
) -> Array:
    """Arrays of one shape, joined along a new axis."""
    if type(arrays) is Array and arrays.ndim and len(arrays):
        whole = moveaxis(arrays, 0, as_axis("stack", axis, arrays.ndim))
        (result,) = _promoted("stack", [whole], dtype, out, casting)
        return deliver("stack", wrap(result), out, casting)
    nodes = _promoted("stack", arrays, dtype, out, casting)
    first = nodes[0].shape
    for node in nodes:
        if node.shape != first:
            raise ValueError(
                f"stack: all input arrays must have the same shape, got {first} and {node.shape}"
            )
    axis = as_axis("stack", axis, len(first) + 1)
    before, after = first[:axis], first[axis:]
    shape = check_limits("stack", (*before, len(nodes), *after))
    if after and len(nodes) > _FUSED_PARTS:
        result = movement.reshape(movement.concat(nodes, axis), shape)
    else:
        result = movement.concat([movement.reshape(x, (*before, 1, *after)) for x in nodes], axis)
    return deliver("stack", wrap(result), out, casting)


def _negative_repeats(count: int) -> Exception:
    return ValueError(f"repeat: repeats may not contain negative values, got {count}")


def _repeat_each(x: Node, counts: Node, axis: int) -> Array:
    on_host = current().engine == "auto" and x.device is counts.device is CPU
    if on_host:
        sizes = read(counts)
        least, most, total = sizes.min(), sizes.max(), sizes.sum()
    else:
        ends = record(CUMSUM, (counts,), 0)
        last = movement.narrow(ends, 0, counts.size - 1, counts.size)
        extremes = [reduce(op, counts, (0,), True) for op in (MIN, MAX)]
        least, most, total = read(movement.concat([*extremes, last], 0))
    if least < 0:
        raise _negative_repeats(least)
    as_shape("repeat", most)  # with each count in bounds, the total has not wrapped
    if least == most:  # all are the same, as for ranks without ties
        return repeat(wrap(x), int(least), axis)
    (length,) = as_shape("repeat", total)
    if on_host:
        positions = leaf(np.arange(sizes.size).repeat(sizes), dt.int64, CPU, HOST_DATA)
    else:
        positions = record(SEARCHSORTED, (ends, movement.iota(length, x.device)), "right")
    return wrap(movement.take(x, positions, axis))


def repeat(x: Array, /, repeats: int | Array, axis: int | None = None) -> Array:
    """Each element repeated, along an axis or over the flattened array.

    An array of `repeats` decides the result's shape, so it is evaluated at the call.
    """
    node = node_of("repeat", x)
    if axis is None or not node.shape:
        node, axis = movement.flatten(node), 0 if axis is None else axis
    shape = node.shape
    axis = as_axis("repeat", axis, len(shape))
    count: Any = repeats
    if type(repeats) is not int:
        counts = node_of("repeat", repeats)
        if counts.size and counts.dtype.kind not in "biu":
            raise TypeError(f"repeat: repeats must be integers, not {counts.dtype}")
        if counts.shape not in ((), (1,), (shape[axis],)):
            raise ValueError(f"repeat: cannot use {counts.shape} repeats on axis {axis} of {shape}")
        if counts.size > 1:
            return _repeat_each(node, cast(counts, dt.int64), axis)
        count = int(read(counts).item()) if counts.size else 0
    if count < 0:
        raise _negative_repeats(count)
    result = check_limits("repeat", with_length(shape, axis, shape[axis] * count))
    if count == 1:
        return wrap(node)
    rows, width = prod(shape[: axis + 1]), prod(shape[axis + 1 :])
    spread = movement.view(node, ((rows, count, width), (width, 0, 1), 0))
    return wrap(movement.reshape(spread, result))


def tile(x: Array, /, reps: int | tuple[int, ...]) -> Array:
    """`x` laid side by side with itself, the given number of times along each axis."""
    node, counts = node_of("tile", x), as_shape("tile", reps)
    ndim = max(len(counts), len(node.shape))
    counts, shape = ((1,) * (ndim - len(s)) + s for s in (counts, node.shape))
    result = check_limits("tile", tuple(c * n for c, n in zip(counts, shape, strict=True)))
    strides = layouts.contiguous(shape)[1]
    # Before each axis goes one that repeats it. Axes of length one are left out, to bound the rank.
    axes = [
        pair
        for count, n, stride in zip(counts, shape, strides, strict=True)
        for pair in ((count, 0), (n, stride))
        if pair[0] != 1
    ]
    layout = tuple(n for n, _ in axes), tuple(stride for _, stride in axes), 0
    return wrap(movement.reshape(movement.view(node, layout), result))


def _as_shifts(shift: Any) -> tuple[int, ...]:
    """NumPy takes floats too, such as ``n / 2``, and cuts their fractions off."""
    is_several = isinstance(shift, Iterable) and getattr(shift, "ndim", None) != 0
    items = shift if is_several else (shift,)
    return as_ints("roll", "shift", [int(x) if hasattr(x, "__float__") else x for x in items])


def roll(x: Array, /, shift: int | tuple[int, ...], axis: Axes = None) -> Array:
    """The elements shifted along the axes, or in flattened order, and wrapped around."""
    node = node_of("roll", x)
    shape = node.shape
    if axis is None:
        node, axis = movement.flatten(node), 0
    shifts, axes = _as_shifts(shift), as_ints("roll", "axis", axis)
    if len(shifts) == 1:
        shifts *= len(axes)
    elif len(axes) == 1:
        axes *= len(shifts)
    if len(shifts) != len(axes):
        raise ValueError(f"roll: shift {shift} and axis {axis} differ in length")
    for amount, given in zip(shifts, axes, strict=True):
        a = as_axis("roll", given, len(node.shape))
        length = node.shape[a]
        if length and (cut := -amount % length):
            parts = movement.narrow(node, a, cut, length), movement.narrow(node, a, 0, cut)
            node = movement.concat(parts, a)
    return wrap(movement.reshape(node, shape))
