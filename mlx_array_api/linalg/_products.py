"""Products, powers and diagonals."""

from __future__ import annotations

from .._api.creation import eye
from .._api.linear_algebra import axis_last
from .._api.manipulation import broadcast_to, moveaxis, stack
from .._api.statistics import sum
from .._array import views
from .._array.array import Array, as_array, wrap, wrap_any
from .._array.handle import as_view
from .._array.operands import node_beside, node_of
from .._base import layouts
from .._base.dtypes import DType
from .._base.errors import LinAlgError, reported_as
from .._base.shapes import as_int, broadcast
from ._factorizations import inv


def cross(x1: Array, x2: Array, /, *, axis: int = -1) -> Array:
    """The cross product of 3-vectors along an axis. The other axes broadcast."""
    a, b = (wrap(axis_last("cross", node_of("cross", x), axis)) for x in (x1, x2))
    if a.shape[-1] != 3 or b.shape[-1] != 3:
        raise ValueError(
            "cross: input arrays must be (arrays of) 3-dimensional vectors, "
            f"got {a.shape[-1]} and {b.shape[-1]}"
        )
    broadcast("cross", a.shape, b.shape)
    with reported_as("cross"):
        parts = [a[..., i] * b[..., j] - a[..., j] * b[..., i] for i, j in ((1, 2), (2, 0), (0, 1))]
    return moveaxis(stack(parts, axis=-1), -1, axis)


def _diagonal(name: str, x: Array, offset: int) -> Array:
    source = as_view(as_array(name, x))
    if len(source.shape) < 2:
        raise ValueError(f"{name}: needs at least two dimensions, got shape {source.shape}")
    layout = layouts.diagonal(source.layout, as_int(name, "offset", offset))
    return wrap_any(views.read_only(source, layout))


def diagonal(x: Array, /, *, offset: int = 0) -> Array:
    """A diagonal of each matrix; a positive `offset` is above the main one."""
    return _diagonal("diagonal", x, offset)


def trace(x: Array, /, *, offset: int = 0, dtype: DType | None = None) -> Array:
    """The sum of a diagonal of each matrix."""
    with reported_as("trace"):
        return sum(_diagonal("trace", x, offset), axis=-1, dtype=dtype)


def outer(x1: Array, x2: Array, /) -> Array:
    """The matrix of all products of an element of one vector with an element of another."""
    a, b = wrap(node_beside("outer", x1, x2)), wrap(node_beside("outer", x2, x1))
    if a.ndim != 1 or b.ndim != 1:
        raise ValueError(
            f"outer: Input arrays must be one-dimensional, got {a.shape} and {b.shape}"
        )
    return a[:, None] * b


def matrix_power(x: Array, n: int, /) -> Array:
    """Each matrix multiplied by itself `n` times; its inverse if `n` is negative."""
    x, n = as_array("matrix_power", x), as_int("matrix_power", "n", n)
    if x.ndim < 2 or x.shape[-1] != x.shape[-2]:
        raise LinAlgError(f"matrix_power: needs square matrices, got shape {x.shape}")
    if n == 0:
        return broadcast_to(eye(x.shape[-1], dtype=x.dtype, device=x.device), x.shape).copy()
    with reported_as("matrix_power"):
        result = base = inv(x) if n < 0 else x.copy()
    for bit in bin(abs(n))[3:]:
        result = result @ result
        if bit == "1":
            result = result @ base
    return result
