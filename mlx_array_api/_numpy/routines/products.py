"""NumPy's products of vectors, matrices and tensors."""

from __future__ import annotations

from typing import Any

from ... import linalg
from ..._api.elementwise import conj
from ..._api.linear_algebra import over_axes, tensordot
from ..._api.manipulation import moveaxis
from ..._api.replay import replayed_if_quick
from ..._array.array import Array
from ..._array.at_once import product
from ..._array.output import deliver
from ..._base import dtypes as dt
from ..._base.shapes import as_axis
from ._common import array, arrays, flat, routine
from .joining import with_rank


def _conjugate(x: Array) -> Array:
    return conj(x) if x.dtype.kind == "c" else x


def _summed(x: Array, y: Array, axis: int) -> Array:
    """Sums of products over the last axis of `x` and a negative axis of `y`."""
    left, right = x.shape, y.shape
    if not left or not right:
        return x * y
    if left[-1] != right[axis]:
        raise ValueError(f"dot: shapes {left} and {right} not aligned")
    if len(right) > 2:
        return tensordot(x, y, axes=([-1], [axis]))
    return x @ (y if axis == -len(right) else y.T)


@routine
def dot(a: Any, b: Any, out: Any = None) -> Array:
    """Sums of products over the last axis of `a` and the next to last, or only, axis of `b`."""
    if type(a) is Array is type(b) and out is None and (result := product(a, b)) is not None:
        return result
    x, y = arrays(a, b)
    try:
        return deliver("dot", _summed(x, y, -min(y.ndim, 2)), out)
    except FloatingPointError as error:
        raise FloatingPointError(str(error).replace("matmul", "dot")) from None


@routine
def inner(a: Any, b: Any, /) -> Array:
    """Sums of products over the last axis of each."""
    x, y = arrays(a, b)
    return _summed(x, y, -1)


@routine
def vdot(a: Any, b: Any, /) -> Array:
    """The dot product of the flattened arrays, with the first conjugated."""
    x, y = arrays(a, b)
    return _summed(_conjugate(flat(x)), flat(y), -1)


@routine
def outer(a: Any, b: Any, out: Any = None) -> Array:
    """The matrix of all products of an element of `a` with an element of `b`."""
    x, y = arrays(a, b)
    return deliver("outer", flat(x)[:, None] * flat(y), out)


def _require_ranks(name: str, matrices: Array, vectors: Array) -> None:
    if matrices.ndim < 2 or not vectors.ndim:
        raise ValueError(
            f"{name}: needs matrices and vectors, got shapes {matrices.shape} and {vectors.shape}"
        )


@routine
def matvec(x1: Any, x2: Any, /, out: Any = None, *, axes: Any = None) -> Array:
    """Each matrix of `x1` times each vector of `x2`, over stacks that broadcast."""
    if axes is not None:
        return deliver("matvec", over_axes("matvec", matvec, x1, x2, axes), out)
    matrices, vectors = arrays(x1, x2)
    _require_ranks("matvec", matrices, vectors)
    result = vectors @ matrices.T if matrices.ndim == 2 else (matrices @ vectors[..., None])[..., 0]
    return deliver("matvec", result, out)


@routine
def vecmat(x1: Any, x2: Any, /, out: Any = None, *, axes: Any = None) -> Array:
    """Each vector of `x1`, conjugated, times each matrix of `x2`, over stacks that broadcast."""
    if axes is not None:
        return deliver("vecmat", over_axes("vecmat", vecmat, x1, x2, axes), out)
    vectors, matrices = arrays(x1, x2)
    _require_ranks("vecmat", matrices, vectors)
    return deliver("vecmat", matvec(matrices.mT, _conjugate(vectors)), out)


@routine
def kron(a: Any, b: Any) -> Array:
    """The Kronecker product: a block for each element of `a`, which is `b` times that element."""
    x, y = arrays(a, b)
    x, y = with_rank(x, y.ndim), with_rank(y, x.ndim)
    shape = tuple(m * n for m, n in zip(x.shape, y.shape, strict=True))
    return (x[(slice(None), None) * x.ndim] * y[(None, slice(None)) * y.ndim]).reshape(shape)


_cross = replayed_if_quick(linalg.cross)


@routine
def cross(
    a: Any, b: Any, axisa: int = -1, axisb: int = -1, axisc: int = -1, axis: int | None = None
) -> Array:
    """The cross product of 3-vectors, which lie along an axis of each operand and the result."""
    if axis is not None:
        axisa = axisb = axisc = axis
    x, y = arrays(a, b)
    if not (x.ndim and y.ndim):
        raise ValueError(f"cross: At least one array has zero dimension: {x.shape} and {y.shape}")
    x = moveaxis(x, as_axis("cross", axisa, x.ndim), -1)
    y = moveaxis(y, as_axis("cross", axisb, y.ndim), -1)
    result = _cross(x, y)
    return moveaxis(result, -1, as_axis("cross", axisc, result.ndim))


@routine
def diagonal(a: Any, offset: int = 0, axis1: int = 0, axis2: int = 1) -> Array:
    """A diagonal of two axes, as the last axis. Writing to the result leaves `a` alone."""
    x = array(a)
    if x.ndim < 2:
        raise ValueError(f"diagonal: needs at least two dimensions, got shape {x.shape}")
    return linalg.diagonal(moveaxis(x, (axis1, axis2), (-2, -1)), offset=offset)


@routine
def trace(
    a: Any,
    offset: int = 0,
    axis1: int = 0,
    axis2: int = 1,
    dtype: dt.DTypeLike = None,
    out: Any = None,
) -> Array:
    """The sum along a diagonal of two axes."""
    return diagonal(a, offset, axis1, axis2).sum(-1, dtype, out)
