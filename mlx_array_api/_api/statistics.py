"""Reductions and running totals. An `axis` of None means all axes.

NumPy's further arguments: `initial` is one more element, and `where` masks those that count.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from math import nan
from typing import Any

import numpy as np

from .._array import at_once
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of, operand_of, to_node
from .._array.output import check_cast, deliver, wide_enough
from .._base import dtypes as dt
from .._base.config import current
from .._base.dtypes import DType, DTypeLike
from .._base.errors import warn
from .._base.shapes import Axes, as_axes, as_axis, as_float, broadcasts_to, reduced, with_length
from .._graph import arithmetic, movement, reductions
from .._graph.arithmetic import as_dtype, binary, squared_magnitude, unary
from .._graph.convert import cast, full, transfer
from .._graph.reductions import reduce
from .._ir.node import TRACED, Node
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .._primitives.base import Primitive
from .._runtime.evaluate import read
from .._runtime.record import record

#: How a reduction takes in one more element, and the element that would change nothing.
_COMBINE = {
    rd.SUM: (ew.ADD, False),
    rd.PROD: (ew.MULTIPLY, True),
    rd.ANY: (ew.LOGICAL_OR, False),
    rd.ALL: (ew.LOGICAL_AND, True),
    rd.MAX: (ew.MAXIMUM, None),
    rd.MIN: (ew.MINIMUM, None),
}
#: Warnings have NumPy's very words, since programs filter them by how they start.
EMPTY_MEAN = "Mean of empty slice"
NO_FREEDOM = "Degrees of freedom <= 0 for slice."
ALL_NAN = "All-NaN slice encountered"


def warn_if_few(message: str, x: Node | Array, axes: Any, most: float = 0) -> bool:
    """Give NumPy's warning if the shape alone shows that a slice has at most so many elements."""
    if is_few := math.prod([x.shape[axis] for axis in axes]) <= most:
        warn(message, RuntimeWarning)
    return is_few


def warn_where(message: str, x: Array, condition: Callable[[], Array]) -> None:
    """Give a warning that depends on values, if `x` is small and at hand, or `errstate` asks."""
    settings = current()
    if settings.raises or settings.is_rehearsal or load(x).peek(x, settings.at_once) is not None:
        found = load(condition())
        if found.route is not TRACED and read(found).any():
            warn(message, RuntimeWarning)


def _warn_of_slices(
    name: str, message: str, x: Node, axes: tuple[int, ...], where: Any, most: float = 0
) -> None:
    if where is False and most >= 0:
        warn(message, RuntimeWarning)
    elif not warn_if_few(message, x, axes, most) and where is not True:
        warn_where(message, wrap(x), lambda: wrap(mask_of(name, where, x)).sum(axes) <= most)


def reduction_arguments(name: str, x: Any, axis: Axes) -> tuple[Node, tuple[int, ...]]:
    node = node_of(name, x)
    if not node.shape and axis in (0, -1):  # NumPy allows this
        return node, ()
    return node, as_axes(name, axis, len(node.shape))


def accumulator(name: str, source: DType, dtype: DTypeLike, out: Any = None) -> DType:
    if dtype is not None:
        return dt.as_dtype(name, dtype)
    kind = source.kind
    dtype = dt.uint64 if kind == "u" else dt.int64 if kind in "bi" else source
    return dtype if out is None else wide_enough(name, dtype, out)


def mask_of(name: str, where: Any, x: Node) -> Node:
    """NumPy's `where` of a reduction, in the shape of `x`."""
    dtype = None if hasattr(where, "dtype") else dt.bool  # a list may hold 0 and 1
    mask = to_node(name, where, dtype, None if isinstance(where, Array) else x.device)
    check_cast(name, mask.dtype, dt.bool, "safe")
    if not broadcasts_to(mask.shape, x.shape):
        raise ValueError(f"{name}: cannot broadcast where of shape {mask.shape} to {x.shape}")
    return movement.broadcast_to(mask, x.shape)


def _reduce_with(
    op: rd.Reduction, x: Node, axes: tuple[int, ...], keepdims: bool, initial: Any, where: Any
) -> Node:
    name = op.name
    combine, identity = _COMBINE[op]
    start = None if initial is None else as_dtype(name, operand_of(name, initial), x.dtype)
    if start is not None and start.shape:
        raise ValueError(f"{name}: initial must be a scalar, not of shape {start.shape}")
    signed = op is rd.SUM and start is not None and _may_be_negative_zero(start)
    if where is not True:
        neutral: Any = start if identity is None else identity
        if signed:
            neutral = -0.0 if x.dtype.kind == "f" else -0j
        if neutral is None:
            raise ValueError(f"{name}: there is no identity, so where needs initial too")
        x = arithmetic.where(mask_of(name, where, x), x, neutral)
    if start is None:
        return reduce(op, x, axes, keepdims)
    if not x.size:
        return transfer(movement.broadcast_to(start, reduced(x.shape, axes, keepdims)), x.device)
    if op is rd.PROD and x.dtype.kind in "fc":
        return movement.reshape(_product_from(start, x, axes), reduced(x.shape, axes, keepdims))
    result = binary(combine, start, reduce(op, x, axes, keepdims))
    return _signed_sum(result, start, x, axes, keepdims) if signed else result


def _product_from(start: Node, x: Node, axes: tuple[int, ...]) -> Node:
    """`start` is the first factor, since it may be what keeps the others in range."""
    kept = [axis for axis in range(len(x.shape)) if axis not in axes]
    count = math.prod([x.shape[axis] for axis in kept])
    rows = movement.reshape(movement.permute(x, [*kept, *sorted(axes)]), (count, x.size // count))
    first = transfer(movement.broadcast_to(start, (count, 1)), x.device)
    return reduce(rd.PROD, movement.concat([first, rows], 1), (1,))


def _may_be_negative_zero(x: Node) -> bool:
    if x.dtype.kind not in "fc" or x.host is None:
        return x.dtype.kind in "fc"
    return any([part == 0 and np.signbit(part) for part in (x.host.real, x.host.imag)])


def _signed_sum(total: Node, start: Node, x: Node, axes: tuple[int, ...], keepdims: bool) -> Node:
    """Our sums start from +0. One that starts from -0 and adds only the same must stay -0."""
    if x.dtype.kind == "c":
        parts = [[unary(part, z) for z in (total, start, x)] for part in (ew.REAL, ew.IMAG)]
        return binary(ew.COMPLEX, *[_signed_sum(a, b, c, axes, keepdims) for a, b, c in parts])
    negative = reduce(rd.ALL, unary(ew.SIGNBIT, x), axes, keepdims)
    negative = binary(ew.LOGICAL_AND, negative, unary(ew.SIGNBIT, start))
    return arithmetic.where(negative, unary(ew.NEGATIVE, binary(ew.SUBTRACT, 0, total)), total)


def _total(
    op: rd.Reduction,
    x: Any,
    axis: Axes,
    dtype: DTypeLike,
    out: Any,
    keepdims: bool,
    initial: Any,
    where: Any,
) -> Array:
    is_plain = dtype is out is initial is None and where is True and type(x) is Array
    if is_plain and (small := at_once.reduction(op, x, axis, keepdims)) is not None:
        return small
    name = op.name
    node, axes = reduction_arguments(name, x, axis)
    dtype = accumulator(name, node.dtype, dtype, out)
    if dtype is dt.bool:
        op = rd.ANY if op is rd.SUM else rd.ALL
    if initial is not None or where is not True:
        node = _reduce_with(op, cast(node, dtype, name), axes, keepdims, initial, where)
    elif op is rd.SUM and node.dtype is dt.bool and dtype is dt.int64:
        node = reduce(rd.COUNT, node, axes, keepdims)
    else:
        node = reduce(op, node if node.dtype is dtype else cast(node, dtype, name), axes, keepdims)
    return wrap(node) if out is None else deliver(name, wrap(node), out, "unsafe")


def reduce_as_given(
    op: rd.Reduction, x: Any, axis: Axes, out: Any, keepdims: bool, initial: Any, where: Any
) -> Array:
    """A reduction that has no `dtype` argument."""
    is_plain = out is initial is None and where is True and type(x) is Array
    if is_plain and (small := at_once.reduction(op, x, axis, keepdims)) is not None:
        return small
    node, axes = reduction_arguments(op.name, x, axis)
    if op is rd.ALL or op is rd.ANY:
        node = cast(node, dt.bool)
    if initial is None and where is True and out is None:
        return wrap(reduce(op, node, axes, keepdims))
    result = _reduce_with(op, node, axes, keepdims, initial, where)
    return deliver(op.name, wrap(result), out, "unsafe")


def sum(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The sum over the axes, added pairwise. Integers are added in 64 bits by default."""
    return _total(rd.SUM, x, axis, dtype, out, keepdims, initial, where)


def prod(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The product over the axes. Integers are multiplied in 64 bits by default."""
    return _total(rd.PROD, x, axis, dtype, out, keepdims, initial, where)


def max(
    x: Array,
    /,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The greatest element over the axes, or NaN if there is one."""
    return reduce_as_given(rd.MAX, x, axis, out, keepdims, initial, where)


def min(
    x: Array,
    /,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    initial: Any = None,
    where: Any = True,
) -> Array:
    """The least element over the axes, or NaN if there is one."""
    return reduce_as_given(rd.MIN, x, axis, out, keepdims, initial, where)


def _mean_where(
    name: str, x: Node, axes: tuple[int, ...], keepdims: bool, where: Any, correction: float = 0
) -> Node:
    """The sum of the chosen elements over their number less `correction`, in the widened dtype."""
    x = cast(x, dt.widened(dt.floating(x.dtype)))
    mask = mask_of(name, where, x)
    count = cast(reduce(rd.COUNT, mask, axes, keepdims), dt.real_of(x.dtype))
    count = binary(ew.SUBTRACT, count, correction)
    total = reduce(rd.SUM, arithmetic.where(mask, x, 0), axes, keepdims)
    return binary(ew.DIVIDE, total, arithmetic.where(binary(ew.GREATER, count, 0), count, nan))


def mean(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """The mean over the axes. Integers give float64 by default, and no elements give NaN."""
    is_plain = dtype is out is None and where is True and type(x) is Array
    if is_plain and (small := at_once.mean(x, axis, keepdims)) is not None:
        return small
    node, axes = reduction_arguments("mean", x, axis)
    if where is not True or not node.size:
        _warn_of_slices("mean", EMPTY_MEAN, node, axes, where)
    if dtype is None and out is None and where is True:
        return wrap(reductions.mean(node, axes, keepdims))
    if dtype is None:
        dtype = wide_enough("mean", dt.floating(node.dtype), out)
    dtype = dt.as_dtype("mean", dtype)
    node = cast(node, dt.widened(dtype), "mean")
    if where is True:
        node = reductions.mean(node, axes, keepdims)
    else:
        node = _mean_where("mean", node, axes, keepdims, where)
    return deliver("mean", wrap(cast(node, dtype)), out, "unsafe")


def freedom_taken(name: str, ddof: float, correction: float | None) -> float:
    if ddof and correction is not None:
        raise ValueError(f"{name}: ddof and correction can't be provided simultaneously.")
    return ddof or correction or 0.0


def check_holds_mean(name: str, data: dt.DType, dtype: DTypeLike) -> None:
    """NumPy would measure from a mean that is cut to this dtype, which gives no variance."""
    kinds = "c" if data.kind == "c" else "fc"
    if dtype is not None and (given := dt.as_dtype(name, dtype)).kind not in kinds:
        raise TypeError(f"{name}: {given} cannot hold the mean of {data} data; cast the result")


def _spread(
    name: str,
    x: Any,
    axis: Axes,
    dtype: DTypeLike,
    out: Any,
    ddof: Any,
    keepdims: bool,
    where: Any,
    centre: Any,
    correction: Any,
) -> Array:
    node, axes = reduction_arguments(name, x, axis)
    check_holds_mean(name, node.dtype, dtype)
    if ddof is not None:
        correction = freedom_taken(name, ddof, correction or None)
    if out is not None and dtype is None:
        dtype = wide_enough(name, dt.real_of(dt.floating(node.dtype)), out)
    if type(correction) is not float:
        correction = as_float(name, "correction", correction)
    if correction or where is not True or not node.size:
        _warn_of_slices(name, NO_FREEDOM, node, axes, where, correction)
    if dtype is None:
        dtype = node.dtype if node.dtype.kind == "f" else dt.real_of(dt.floating(node.dtype))
    else:
        dtype = dt.as_dtype(name, dtype)
        node = cast(node, dt.promote(node.dtype, dtype))
    if where is True and centre is None:
        result = reductions.variance(node, axes, correction, keepdims)
    else:
        middle = (
            _mean_where(name, node, axes, True, where)
            if centre is None
            else operand_of(name, centre)
        )
        node = cast(node, dt.widened(dt.floating(node.dtype)))
        squares = squared_magnitude(binary(ew.SUBTRACT, node, middle))
        result = _mean_where(name, squares, axes, keepdims, where, correction)
    return wrap(cast(unary(ew.SQRT, result) if name == "std" else result, dtype))


def var(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Array | None = None,
    correction: float = 0.0,
) -> Array:
    """The variance over the axes. The divisor is ``n - correction``; NaN unless it is positive.

    `ddof` is NumPy's other name for `correction`. `mean` is the centre, if it is known already.
    """
    result = _spread("var", x, axis, dtype, out, ddof, keepdims, where, mean, correction)
    return result if out is None else deliver("var", result, out, "unsafe")


def std(
    x: Array,
    /,
    axis: Axes = None,
    dtype: DTypeLike = None,
    out: Array | None = None,
    ddof: float | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
    mean: Array | None = None,
    correction: float = 0.0,
) -> Array:
    """The standard deviation over the axes: the square root of `var`."""
    result = _spread("std", x, axis, dtype, out, ddof, keepdims, where, mean, correction)
    return result if out is None else deliver("std", result, out, "unsafe")


def _running(op: Primitive, x: Any, axis: int | None, dtype: Any, out: Any, initial: bool) -> Array:
    node = node_of(op.name, x)
    if axis is None and len(node.shape) > 1:
        raise ValueError(f"{op.name}: an axis is required for an array of shape {node.shape}")
    node = movement.reshape(node, node.shape or (1,))
    axis = as_axis(op.name, 0 if axis is None else axis, len(node.shape))
    dtype = accumulator(op.name, node.dtype, dtype, out)
    wide = dt.int64 if dtype is dt.bool else dt.widened(dtype)
    result = cast(record(op, (cast(cast(node, dtype, op.name), wide),), axis), dtype)
    if initial:
        first = full(
            op.name, with_length(node.shape, axis, 1), op is rd.CUMPROD, dtype, node.device
        )
        result = movement.concat([first, result], axis)
    return wrap(result)


def cumulative_sum(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running sums along an axis, after a leading zero if `include_initial`."""
    return deliver(
        "cumulative_sum", _running(rd.CUMSUM, x, axis, dtype, out, include_initial), out, "unsafe"
    )


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    out: Array | None = None,
    include_initial: bool = False,
) -> Array:
    """Running products along an axis, after a leading one if `include_initial`."""
    return deliver(
        "cumulative_prod", _running(rd.CUMPROD, x, axis, dtype, out, include_initial), out, "unsafe"
    )
