"""Truth tests and differences."""

from __future__ import annotations

from typing import Any

from .._array.array import Array, as_array, wrap
from .._array.operands import node_beside, node_of
from .._base import dtypes as dt
from .._base.errors import reported_as
from .._base.shapes import Axes, as_axis, as_int, with_length
from .._graph import movement
from .._graph.arithmetic import binary
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .manipulation import broadcast_to, concat
from .statistics import reduce_as_given


def all(
    x: Array,
    /,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """Whether every element over the axes is true. NaN is true."""
    return reduce_as_given(rd.ALL, x, axis, out, keepdims, None, where)


def any(
    x: Array,
    /,
    axis: Axes = None,
    out: Array | None = None,
    keepdims: bool = False,
    *,
    where: Any = True,
) -> Array:
    """Whether some element over the axes is true. NaN is true."""
    return reduce_as_given(rd.ANY, x, axis, out, keepdims, None, where)


def diff(
    x: Array,
    /,
    n: int = 1,
    axis: int = -1,
    prepend: Array | dt.Scalar | None = None,
    append: Array | dt.Scalar | None = None,
) -> Array:
    """Differences of neighbours along an axis, taken `n` times, after adding the given ends."""
    if (n := as_int("diff", "n", n)) == 0 and prepend is None and append is None:
        return x  # itself, as in NumPy
    x = as_array("diff", x)
    if n < 0:
        raise ValueError(f"diff: order must be non-negative but got {n}")
    axis = as_axis("diff", axis, x.ndim)
    parts = [wrap(node_beside("diff", y, x)) for y in (prepend, x, append) if y is not None]
    edge = with_length(x.shape, axis, 1)
    if len(parts) > 1:
        with reported_as("diff"):
            x = concat(
                [part if part.ndim else broadcast_to(part, edge) for part in parts], axis=axis
            )
    node = node_of("diff", x)
    op = ew.NOT_EQUAL if node.dtype is dt.bool else ew.SUBTRACT
    for length in range(node.shape[axis], max(node.shape[axis] - n, 0), -1):
        later = movement.narrow(node, axis, 1, length)
        node = binary(op, later, movement.narrow(node, axis, 0, length - 1))
    return wrap(node)
