"""Reductions and running totals. An `axis` of None means all axes."""

from __future__ import annotations

from typing import Any

from .. import _dtypes as dt
from .._array.array import Array, wrap
from .._array.operands import node_of
from .._dtypes import DType
from .._graph import movement, reductions
from .._graph.arithmetic import unary
from .._graph.convert import cast, full
from .._graph.reductions import reduce
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .._primitives.base import Primitive
from .._runtime.record import record
from .._shapes import Axes, as_axes, as_axis, as_float, with_length


def reduction_arguments(name: str, x: Any, axis: Axes) -> tuple[Node, tuple[int, ...]]:
    node = node_of(name, x)
    if not node.shape and axis in (0, -1):  # NumPy allows this
        return node, ()
    return node, as_axes(name, axis, len(node.shape))


def _accumulator(name: str, x: Node, dtype: DType | None) -> DType:
    if dtype is not None:
        return dt.as_dtype(name, dtype)
    kind = x.dtype.kind
    return dt.uint64 if kind == "u" else dt.int64 if kind in "bi" else x.dtype


def _total(op: rd.Reduction, x: Any, axis: Axes, dtype: DType | None, keepdims: bool) -> Array:
    node, axes = reduction_arguments(op.name, x, axis)
    dtype = _accumulator(op.name, node, dtype)
    if dtype is dt.bool:
        op = rd.ANY if op is rd.SUM else rd.ALL
    elif op is rd.SUM and node.dtype is dt.bool and dtype is dt.int64:
        return wrap(reduce(rd.COUNT, node, axes, keepdims))
    return wrap(reduce(op, cast(node, dtype, op.name), axes, keepdims))


def sum(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The sum over the axes, added pairwise. Integers are added in 64 bits by default."""
    return _total(rd.SUM, x, axis, dtype, keepdims)


def prod(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The product over the axes. Integers are multiplied in 64 bits by default."""
    return _total(rd.PROD, x, axis, dtype, keepdims)


def max(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The greatest element over the axes, or NaN if there is one."""
    return wrap(reduce(rd.MAX, *reduction_arguments("max", x, axis), keepdims))


def min(x: Array, /, *, axis: Axes = None, keepdims: bool = False) -> Array:
    """The least element over the axes, or NaN if there is one."""
    return wrap(reduce(rd.MIN, *reduction_arguments("min", x, axis), keepdims))


def mean(
    x: Array, /, *, axis: Axes = None, dtype: DType | None = None, keepdims: bool = False
) -> Array:
    """The mean over the axes. Integers give float64 by default, and no elements give NaN."""
    node, axes = reduction_arguments("mean", x, axis)
    if dtype is None:
        return wrap(reductions.mean(node, axes, keepdims))
    dtype = dt.as_dtype("mean", dtype)
    return wrap(cast(reductions.mean(cast(node, dt.widened(dtype), "mean"), axes, keepdims), dtype))


def _spread(name: str, x: Any, axis: Axes, correction: Any, ddof: Any, keepdims: bool) -> Array:
    node, axes = reduction_arguments(name, x, axis)
    if ddof is not None:
        if correction:
            raise ValueError(f"{name}: give ddof={ddof} or correction={correction}, not both")
        correction = ddof
    result = reductions.variance(node, axes, as_float(name, "correction", correction), keepdims)
    if name == "std":
        result = unary(ew.SQRT, result)
    return wrap(cast(result, dt.real_of(dt.floating(node.dtype))))


def var(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float | None = None,
) -> Array:
    """The variance over the axes. The divisor is ``n - correction``; NaN unless it is positive.

    `ddof` is NumPy's other name for `correction`.
    """
    return _spread("var", x, axis, correction, ddof, keepdims)


def std(
    x: Array,
    /,
    *,
    axis: Axes = None,
    correction: float = 0.0,
    keepdims: bool = False,
    ddof: float | None = None,
) -> Array:
    """The standard deviation over the axes: the square root of `var`."""
    return _spread("std", x, axis, correction, ddof, keepdims)


def _running(op: Primitive, x: Any, axis: int | None, dtype: DType | None, initial: bool) -> Array:
    node = node_of(op.name, x)
    if axis is None and len(node.shape) > 1:
        raise ValueError(f"{op.name}: an axis is required for an array of shape {node.shape}")
    node = movement.reshape(node, node.shape or (1,))
    axis = as_axis(op.name, 0 if axis is None else axis, len(node.shape))
    dtype = _accumulator(op.name, node, dtype)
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
    include_initial: bool = False,
) -> Array:
    """Running sums along an axis, after a leading zero if `include_initial`."""
    return _running(rd.CUMSUM, x, axis, dtype, include_initial)


def cumulative_prod(
    x: Array,
    /,
    *,
    axis: int | None = None,
    dtype: DType | None = None,
    include_initial: bool = False,
) -> Array:
    """Running products along an axis, after a leading one if `include_initial`."""
    return _running(rd.CUMPROD, x, axis, dtype, include_initial)
