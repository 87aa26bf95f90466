"""Products of vectors, matrices and tensors."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from math import prod
from typing import Any

from .._array import at_once
from .._array.array import Array, as_array, wrap
from .._array.operands import node_of
from .._array.output import check_cast, deliver
from .._base.dtypes import DTypeLike, as_dtype
from .._base.shapes import as_axes, as_axis, as_int, as_ints, broadcast, check_limits
from .._graph import movement, products
from .._graph.arithmetic import conj
from .._graph.convert import cast
from .._ir.node import Node
from .manipulation import expand_dims, moveaxis


def _typed(name: str, x: Array, dtype: DTypeLike, casting: str) -> Node:
    node = node_of(name, x)
    if dtype is None:
        return node
    check_cast(name, node.dtype, dtype := as_dtype(name, dtype), casting)
    return cast(node, dtype)


def over_axes(name: str, product: Callable[..., Array], x1: Any, x2: Any, axes: Any) -> Array:
    """NumPy's `axes`: where the matrices or vectors lie in each operand, and in the result."""
    if not isinstance(axes, list) or len(axes) != 3:
        raise TypeError(f"{name}: axes must be a list for both operands and the result, not {axes}")
    operands = [as_array(name, x) for x in (x1, x2)]
    *given, wanted = [as_ints(name, "each axis", entry) for entry in axes]
    ranks = {"matvec": [2, 1], "vecmat": [1, 2]}.get(name) or [min(x.ndim, 2) for x in operands]
    if [*map(len, given), len(wanted)] != [*ranks, sum(ranks) - 2]:
        raise ValueError(f"{name}: axes must name {ranks} and {sum(ranks) - 2} axes, not {axes}")
    moved = [moveaxis(x, a, tuple(range(-len(a), 0))) for x, a in zip(operands, given, strict=True)]
    return moveaxis(product(*moved), tuple(range(-len(wanted), 0)), wanted)


def matmul(
    x1: Array,
    x2: Array,
    /,
    out: Array | None = None,
    *,
    dtype: DTypeLike = None,
    casting: str = "same_kind",
    axes: Any = None,
) -> Array:
    """The matrix product ``x1 @ x2``, over stacks that broadcast. Integers are exact."""
    is_plain = out is dtype is axes is None and type(x1) is Array is type(x2)
    if is_plain and (small := at_once.product(x1, x2)) is not None:
        return small
    a, b = _typed("matmul", x1, dtype, casting), _typed("matmul", x2, dtype, casting)
    if axes is None:
        result = wrap(products.matmul(a, b))
    else:
        result = over_axes("matmul", matmul, wrap(a), wrap(b), axes)
    return result if out is None else deliver("matmul", result, out, casting, broadcasts=True)


def matrix_transpose(x: Array, /) -> Array:
    """A view with the last two axes exchanged."""
    return as_array("matrix_transpose", x).mT


def tensordot(
    x1: Array, x2: Array, /, axes: int | tuple[Sequence[int], Sequence[int]] = 2
) -> Array:
    """Sums of products over pairs of axes: two lists, or the last n of `x1` and first n of `x2`."""
    a, b = node_of("tensordot", x1), node_of("tensordot", x2)
    if getattr(axes, "ndim", 0):
        axes = axes.tolist()  # type: ignore[union-attr]
    if not isinstance(axes, Sequence) or isinstance(axes, str):
        count = as_int("tensordot", "axes", axes)
        if count < 0:
            raise ValueError(f"tensordot: axes must not be negative, got {count}")
        axes = range(-count, 0), range(count)
    elif len(axes) != 2:
        raise ValueError(f"tensordot: axes must be a number or a pair, got {axes}")
    left, right = (as_axes("tensordot", s, len(x.shape)) for s, x in zip(axes, (a, b), strict=True))
    summed = [a.shape[axis] for axis in left]
    if summed != [b.shape[axis] for axis in right]:
        raise ValueError(
            f"tensordot: shape-mismatch for sum over axes {left} of {a.shape} "
            f"and {right} of {b.shape}"
        )
    rows = [axis for axis in range(len(a.shape)) if axis not in left]
    columns = [axis for axis in range(len(b.shape)) if axis not in right]
    front, back = [a.shape[axis] for axis in rows], [b.shape[axis] for axis in columns]
    a = movement.reshape(movement.permute(a, (*rows, *left)), (prod(front), prod(summed)))
    b = movement.reshape(movement.permute(b, (*right, *columns)), (prod(summed), prod(back)))
    shape = check_limits("tensordot", (*front, *back))
    return wrap(movement.reshape(products.matmul(a, b, "tensordot"), shape))


def axis_last(name: str, x: Node, axis: int) -> Node:
    axis = as_axis(name, axis, len(x.shape))
    return movement.permute(x, [*(a for a in range(len(x.shape)) if a != axis), axis])


def vecdot(
    x1: Array,
    x2: Array,
    /,
    out: Array | None = None,
    *,
    axis: int = -1,
    keepdims: bool = False,
    dtype: DTypeLike = None,
) -> Array:
    """The dot product along an axis, with `x1` conjugated. The other axes broadcast."""
    a, b = (_typed("vecdot", x, dtype, "same_kind") for x in (x1, x2))
    left, right = axis_last("vecdot", a, axis), axis_last("vecdot", b, axis)
    if left.shape[-1] != right.shape[-1]:
        raise ValueError(f"vecdot: axis {axis} differs in length in shapes {a.shape} and {b.shape}")
    broadcast("vecdot", left.shape, right.shape)
    result = wrap(products.dot(conj(left), right, -1))
    if keepdims:
        result = expand_dims(result, axis)
    return deliver("vecdot", result, out, broadcasts=True)
