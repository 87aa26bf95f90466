"""Norms of vectors and matrices."""

from __future__ import annotations

from math import inf
from typing import Literal

from .. import _dtypes as dt
from .._api.searching import count_nonzero
from .._array.array import Array, as_array, wrap
from .._array.handle import load
from .._errors import reported_as
from .._graph.arithmetic import squared_magnitude, unary
from .._graph.reductions import reduce
from .._primitives import elementwise as ew
from .._primitives.reduction import SUM
from .._shapes import Axes, as_axes, as_float
from ._factorizations import svdvals


def _norm(x: Array, axes: tuple[int, ...], keepdims: bool, order: float) -> Array:
    if order == 2:
        return wrap(unary(ew.SQRT, reduce(SUM, squared_magnitude(load(x)), axes, keepdims)))
    if order == 0:
        return count_nonzero(x, axis=axes, keepdims=keepdims)
    size = abs(x)
    if order == -inf:
        return size.min(axes, keepdims=keepdims)
    if order == inf and x.size:
        return size.max(axes, keepdims=keepdims)
    if order in (1, inf):  # the greatest of no magnitudes is zero, like their sum
        return size.sum(axes, keepdims=keepdims)
    return (size**order).sum(axes, keepdims=keepdims) ** (1 / order)


def _widened(name: str, x: Array) -> tuple[Array, dt.DType]:
    """`x` in the dtype to compute in, and the dtype of its norm."""
    x = as_array(name, x)
    dtype = dt.floating(x.dtype)
    return x.astype(dt.widened(dtype), copy=False), dt.real_of(dtype)


def vector_norm(x: Array, /, *, axis: Axes = None, keepdims: bool = False, ord: float = 2) -> Array:
    """The `ord`-norm over the axes, taken together as one vector. Order 0 counts non-zeros."""
    if isinstance(ord, str):
        raise ValueError(f"vector_norm: Invalid norm order {ord!r} for vectors")
    x, dtype = _widened("vector_norm", x)
    axes = as_axes("vector_norm", axis, x.ndim)
    order = 2 if ord is None else as_float("vector_norm", "ord", ord)
    with reported_as("vector_norm"):
        return _norm(x, axes, keepdims, order).astype(dtype, copy=False)


def _matrix_norm(x: Array, order: float | str | None) -> Array:
    last = (x.ndim - 2,)
    if order is None or order == "fro":
        return _norm(x, (x.ndim - 2, x.ndim - 1), False, 2)
    if order == "nuc":
        return svdvals(x).sum(-1)
    if isinstance(order, str) or order not in (1, -1, 2, -2, inf, -inf):
        raise ValueError(f"matrix_norm: Invalid norm order {order!r} for matrices")
    sizes = svdvals(x) if abs(order) == 2 else abs(x).sum(-2 if abs(order) == 1 else -1)
    return _norm(sizes, last, False, order * inf)


def matrix_norm(
    x: Array, /, *, keepdims: bool = False, ord: float | Literal["fro", "nuc"] | None = "fro"
) -> Array:
    """A norm of each matrix: "fro", "nuc", or the operator norm of order 1, 2 or infinity.

    A negative order takes the least value where the positive one takes the greatest.
    """
    x, dtype = _widened("matrix_norm", x)
    if x.ndim < 2:
        raise ValueError(f"matrix_norm: needs at least two dimensions, got shape {x.shape}")
    with reported_as("matrix_norm"):
        result = _matrix_norm(x, ord).astype(dtype, copy=False)
    return result[..., None, None] if keepdims else result
