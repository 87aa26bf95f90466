"""Matrix and vector products of nodes."""

from __future__ import annotations

from math import prod

from .._backends.base import Row
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU
from .._base.shapes import broadcast
from .._ir.locking import lock
from .._ir.node import Node
from .._primitives import elementwise as ew
from .._primitives import reduction as rd
from .._primitives.matmul import LONG_DOT, MATMUL
from .._runtime.record import make
from .._runtime.routing import most_light
from .arithmetic import binary, unary
from .convert import cast, constant, full
from .movement import narrow, reshape
from .reductions import reduce

_TINY_SIDE = 3  # with more terms, BLAS is quicker than a loop that is not yet compiled

#: It routes no node: the steps that take the product's place have rows of their own.
TINY_ROW = Row(
    "slow",
    "matmul",
    f"on the CPU: a large stack of float32 or float64 matrices with sides of 2 to {_TINY_SIDE}",
    "It is composed, since one fused loop is quicker than a call of BLAS for each matrix",
)


def suits_blas(*vectors: Node) -> bool:
    """Whether the host has a quicker kernel for their products than a fused sum would be."""
    first, settings = vectors[0], current()
    if first.size <= LONG_DOT or first.dtype not in (dt.float32, dt.float64):
        return False
    is_light = first.size <= most_light(first.dtype._bit, settings) or settings.is_rehearsal
    if settings.engine != "auto" or not (is_light or not any([x.depth for x in vectors])):
        return False
    return {(x.shape, x.dtype, x.device) for x in vectors} == {(first.shape, first.dtype, CPU)}


def dot(a: Node, b: Node, axis: int) -> Node:
    """The sum of products along a negative axis, added pairwise or in blocks."""
    if len(a.shape) == 1 and suits_blas(a, b):
        return make(MATMUL, (a, b), (), (), 1, a.dtype)
    dtype = dt.promote(a.dtype, b.dtype)
    wide = dt.widened(dtype)
    products = binary(ew.MULTIPLY, cast(a, wide), cast(b, wide))
    op = rd.ANY if dtype is dt.bool else rd.SUM
    return cast(reduce(op, products, (len(products.shape) + axis,)), dtype)


def _are_many_and_tiny(a: Node, b: Node, size: int) -> bool:
    """Whether one fused loop beats the host's call of BLAS for each matrix of a stack."""
    settings, sides = current(), (*a.shape[-2:], b.shape[-1])
    is_plain = a.device is b.device is CPU and a.dtype in (dt.float32, dt.float64)
    is_bulky = settings.at_once and size > most_light(a.dtype._bit, settings)
    return bool(is_plain and is_bulky) and min(sides) > 1 and max(sides) <= _TINY_SIDE


def _by_terms(a: Node, b: Node) -> Node:
    columns, rows = len(a.shape) - 1, len(b.shape) - 2
    total = constant("matmul", 0, a.dtype)  # as in BLAS, so that no sum is -0
    for k in range(a.shape[-1]):
        term = binary(ew.MULTIPLY, narrow(a, columns, k, k + 1), narrow(b, rows, k, k + 1))
        total = binary(ew.ADD, total, term)
    return total


def _with_sign_moved(a: Node, b: Node) -> tuple[Node, Node]:
    """Python reads ``-x @ w`` as ``(-x) @ w``. Each term is the same with the sign on `w`."""
    with lock:  # another thread may be negating `x` in place
        x = a.inputs[0] if a.inputs else None
    return (a, b) if x is None else (x, unary(ew.NEGATIVE, b))


def matmul(a: Node, b: Node, name: str = "matmul") -> Node:
    left, right = a.shape, b.shape
    if a.op is ew.NEGATIVE and a.dtype is b.dtype and b.size < a.size:
        a, b = _with_sign_moved(a, b)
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
    a, b = cast(a, dtype), cast(b, dtype)
    if len(right) > 2 and len(left) > 1 and _are_many_and_tiny(a, b, prod(shape)):
        return _by_terms(a, b)
    return make(MATMUL, (a, b), (), shape, prod(shape), dtype)
