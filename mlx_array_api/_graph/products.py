"""Matrix and vector products of nodes."""

from __future__ import annotations

from math import prod

from .._base import dtypes as dt
from .._base.devices import CPU
from .._base.shapes import broadcast
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .._primitives.matmul import MATMUL
from .._runtime.record import make
from .arithmetic import binary
from .convert import cast, full
from .movement import reshape
from .reductions import reduce

LONG_DOT = 2**14  # beyond this BLAS's single-precision dot is less accurate than a pairwise sum


def dot(a: Node, b: Node, axis: int) -> Node:
    """The sum of products along a negative axis, added pairwise."""
    dtype = dt.promote(a.dtype, b.dtype)
    wide = dt.widened(dtype)
    products = binary(ew.MULTIPLY, cast(a, wide), cast(b, wide))
    op = rd.ANY if dtype is dt.bool else rd.SUM
    return cast(reduce(op, products, (len(products.shape) + axis,)), dtype)


def matmul(a: Node, b: Node, name: str = "matmul") -> Node:
    left, right = a.shape, b.shape
    is_plain = a.dtype is b.dtype is not dt.bool and len(right) == 1 and 0 < b.size <= LONG_DOT
    if is_plain and left[-1:] == right:  # a product with a vector, which loops repeat
        return make(MATMUL, (a, b), (), left[:-1], a.size // b.size, a.dtype)
    if not left or not right:
        raise ValueError(f"{name}: operands need at least one dimension, got {left} and {right}")
    inner = left[-1]
    if inner != right[-2 if len(right) > 1 else 0]:
        raise ValueError(f"{name}: mismatch in the core dimension of shapes {left} and {right}")
    shape = (*left[-2:-1], *(right[-1:] if len(right) > 1 else ()))
    if len(left) > 2 or len(right) > 2:
        shape = (*broadcast(name, left[:-2], right[:-2]), *shape)
    dtype = dt.promote(a.dtype, b.dtype)
    if not inner:
        return full(name, shape, 0, dtype, b.device if a.device is CPU else a.device)
    if dtype is dt.bool:
        return cast(matmul(cast(a, dt.float32), cast(b, dt.float32)), dtype)
    if prod(shape) == 1 and inner > LONG_DOT and not dt.is_double(dtype):
        return reshape(dot(reshape(a, (inner,)), reshape(b, (inner,)), -1), shape)
    return make(MATMUL, (cast(a, dtype), cast(b, dtype)), (), shape, prod(shape), dtype)
