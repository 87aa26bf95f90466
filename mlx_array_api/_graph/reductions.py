"""Reductions of nodes over axes that are already checked."""

from __future__ import annotations

from math import nan, prod

from .._backends.base import HUGE_SIZE
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import GPU
from .._base.shapes import reduced
from .._ir.node import TRACED, Node
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .._primitives.extremes import RUNNING_EXTREME
from .._primitives.variance import VARIANCE
from .._runtime.record import make
from .._runtime.routing import is_cpu_work
from .arithmetic import binary, squared_magnitude
from .convert import cast, constant, full


def reduce(op: rd.Reduction, x: Node, axes: tuple[int, ...], keepdims: bool = False) -> Node:
    shape = reduced(x.shape, axes, keepdims) if keepdims or len(axes) < len(x.shape) else ()
    dtype = dt.int64 if op is rd.COUNT else x.dtype
    if not x.size and not prod(x.shape[axis] for axis in axes):
        if op.identity is None:
            raise ValueError(
                f"{op.name}: zero-size array to reduction operation which has no identity "
                f"(shape {x.shape})"
            )
        return full(op.name, shape, op.identity, dtype, x.device)
    if not axes:
        return cast(x, dtype)
    if dtype is dt.float16 or dtype is dt.bfloat16:
        return cast(reduce(op, cast(x, dt.float32), axes, keepdims), dtype)
    return make(op, (x,), (axes, keepdims), shape, prod(shape), dtype)


def mean(x: Node, axes: tuple[int, ...], keepdims: bool) -> Node:
    if x.size and (x.dtype is dt.float64 or x.dtype is dt.float32):
        total = reduce(rd.SUM, x, axes, keepdims)
        count = constant("mean", x.size // total.size, x.dtype)
        return make(ew.DIVIDE, (total, count), (), total.shape, total.size, x.dtype)
    dtype = dt.floating(x.dtype)
    total = reduce(rd.SUM, cast(x, dt.widened(dtype)), axes, keepdims)
    return cast(binary(ew.DIVIDE, total, prod([x.shape[axis] for axis in axes])), dtype)


def variance(x: Node, axes: tuple[int, ...], correction: float, keepdims: bool) -> Node:
    """In the widened dtype: the caller rounds, perhaps after taking the root."""
    if x.dtype is not dt.float32:
        x = cast(x, dt.widened(dt.floating(x.dtype)))
    count = x.size if len(axes) == len(x.shape) else prod([x.shape[axis] for axis in axes])
    freedom = count - correction
    is_plain = x.dtype is dt.float32 and x.route is not TRACED and x.size and axes and freedom > 0
    if is_plain and x.device is GPU and VARIANCE in backends["gpu"].target.composites:
        shape = reduced(x.shape, axes, keepdims)
        return make(VARIANCE, (x,), (axes, keepdims, freedom), shape, x.size // count, x.dtype)
    squares = squared_magnitude(binary(ew.SUBTRACT, x, mean(x, axes, True)))
    total = reduce(rd.SUM, squares, axes, keepdims)
    return binary(ew.DIVIDE, total, freedom if freedom > 0 else nan)


def running_extreme(x: Node, axis: int, greatest: bool) -> Node | None:
    """None where it must be composed."""
    is_plain = x.dtype.kind in "iuf" and not dt.is_half(x.dtype) and 0 < x.size < HUGE_SIZE
    if not is_plain or x.route is TRACED or current().engine != "auto":
        return None
    if is_cpu_work(x.device, x.dtype) or RUNNING_EXTREME in backends["gpu"].target.composites:
        return make(RUNNING_EXTREME, (x,), (axis, greatest), x.shape, x.size, x.dtype)
    return None
