"""Norms of vectors and matrices."""

from __future__ import annotations

from math import inf, nan
from typing import Any, Literal

from .._api.manipulation import moveaxis
from .._api.searching import count_nonzero, where
from .._array.array import Array, as_array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._base.errors import reported_as
from .._base.shapes import Axes, as_axes, as_float, reduced
from .._graph.arithmetic import squared_magnitude, unary
from .._graph.movement import flatten, reshape
from .._graph.products import dot, suits_blas
from .._graph.reductions import reduce
from .._primitives import elementwise as ew
from .._primitives.reduction import SUM
from .._transforms.chain_rule import scale
from .._transforms.composed import with_derivative
from .._transforms.matrices import differentiations, power_of_two
from ._factorizations import svdvals


def _root_of_sum(x: Array, axes: tuple[int, ...], keepdims: bool, order: float) -> Array:
    if order == 2 and len(axes) == x.ndim and suits_blas(node := load(x)):
        flat = flatten(node)
        length = unary(ew.SQRT, dot(flat, flat, -1))
        return wrap(reshape(length, reduced(x.shape, axes, keepdims)))
    if order == 2:
        return wrap(unary(ew.SQRT, reduce(SUM, squared_magnitude(load(x)), axes, keepdims)))
    return (abs(x) ** order).sum(axes, keepdims=keepdims) ** (1 / order)


def _change_in_norm(
    out: Array,
    inputs: list[Array],
    changes: list[Array],
    *,
    axes: tuple[int, ...],
    order: float,
    kink: float,
) -> Array:
    (x,), (change,) = inputs, changes
    at_zero = out == 0
    partials = x / where(at_zero, 1, out)
    if order != 2:
        partials = scale(partials, abs(partials) ** (order - 2))
    partials = where(at_zero, kink, partials)
    return scale(change, partials.conj()).real.sum(axes, keepdims=True)


@with_derivative(_change_in_norm)
def _scaled_norm(x: Array, *, axes: tuple[int, ...], order: float, kink: float) -> Array:
    """The partials are in range even where the powers are not, so this pays for a second pass."""
    size = abs(x)
    unit = power_of_two((size.max if order > 0 else size.min)(axes, keepdims=True))
    return unit * _root_of_sum(x / unit, axes, True, order)


def _differentiable_norm(x: Array, axes: tuple[int, ...], keepdims: bool, order: float) -> Array:
    # At zero the gradient is taken as 0, as for abs. But no second derivative may rest on that.
    kink = 0 if differentiations(x) == 1 else nan
    node = load(
        _scaled_norm(x, axes=axes, order=order, kink=kink).reshape(reduced(x.shape, axes, keepdims))
    )
    if order == 2:  # its square is smooth even at zero
        node.tracer.root = ew.SQRT, [reduce(SUM, squared_magnitude(load(x)), axes, keepdims)]
    return wrap(node)


def _norm(x: Array, axes: tuple[int, ...], keepdims: bool, order: float) -> Array:
    if order not in (0, 1, inf, -inf):
        compute = _differentiable_norm if differentiations(x) and x.size else _root_of_sum
        return compute(x, axes, keepdims, order)
    if order == 0:
        return count_nonzero(x, axis=axes, keepdims=keepdims)
    size = abs(x)
    if order == -inf:
        return size.min(axes, keepdims=keepdims)
    if order == inf and x.size:
        return size.max(axes, keepdims=keepdims)
    return size.sum(axes, keepdims=keepdims)  # the greatest of no magnitudes is zero too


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
    if order in (None, "fro", "f"):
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


def norm(
    x: Array,
    ord: float | Literal["fro", "nuc"] | None = None,
    axis: Axes = None,
    keepdims: bool = False,
) -> Array:
    """NumPy's norm: `vector_norm` over one axis, and `matrix_norm` over two.

    With neither `ord` nor `axis`, it is the 2-norm of all the elements.
    """
    x = as_array("norm", x)
    axes = as_axes("norm", axis, x.ndim)
    with reported_as("norm"):
        if len(axes) == 1 or (ord is None and axis is None):
            order: Any = ord
            return vector_norm(x, axis=axes, keepdims=keepdims, ord=order)
        if len(axes) != 2:
            raise ValueError(f"norm: Improper number of dimensions: axes {axes} of {x.shape}")
        result = matrix_norm(moveaxis(x, axes, (-2, -1)), ord=ord)
    return result.reshape(reduced(x.shape, axes, True)) if keepdims else result
