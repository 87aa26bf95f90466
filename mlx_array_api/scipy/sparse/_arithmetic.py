"""Elementwise arithmetic and sums of sparse arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._array.operands import WEAK
from ..._base import dtypes as dt
from ..._base.shapes import broadcasts_to
from ..._numpy.routines._common import gather, known
from .._arguments import operand
from .._delegation import Unsupported
from ._assembly import Entries, added_up, assembled, entries, summed
from ._formats import canonical, toarray
from ._products import dense_operand, matmul, rmatmul
from ._storage import COMPRESSED, Sparse, composes, issparse, merged, sparse_operand, with_values

Operator = Callable[[Any, Any], Any]


def _number(x: Any, a: Sparse) -> Any:
    """The operand if it is a single number, and else None."""
    if type(x) in WEAK:
        return x
    is_number = isinstance(x, Array | np.ndarray | np.generic) and not x.ndim
    return operand(x, operand(a.data)) if is_number else None


def _on_union(op: Operator, a: Sparse, b: Any) -> Sparse:
    """An operation that gives 0 for two zeros, wherever either array stores a value."""
    if not composes(a, b):
        return merged(op, a, b)
    a, b = sparse_operand(a), sparse_operand(b, a.data.device)
    if a.shape != b.shape:
        if op is operator.mul:
            raise Unsupported("sparse operands that broadcast")
        raise ValueError(f"{op.__name__}: inconsistent shapes {a.shape} and {b.shape}")
    first, second, format = entries(a), entries(b), "csc" if a.format == "csc" else "csr"
    values = xp.concat([first.values, second.values])
    is_first = xp.arange(values.size, device=values.device) < first.values.size
    zero = xp.zeros_like(values)
    both = xp.stack([xp.where(is_first, values, zero), xp.where(is_first, zero, values)], axis=1)
    rows, columns = (xp.concat([first[k], second[k]]) for k in range(2))
    rows, columns, both = summed(Entries(rows, columns, both), a.shape, format)
    result = Entries(rows, columns, op(both[:, 0], both[:, 1]))
    return assembled(result.without_zeros(), a.shape, format, a, b)


def _fitting(x: Any, a: Sparse) -> Array:
    dense = dense_operand(x, a)
    if not dense.ndim or not broadcasts_to(dense.shape, a.shape):
        raise Unsupported("a dense operand that does not broadcast to the sparse one")
    return dense


def _sum_with(op: Operator, a: Sparse, other: Any, reflected: bool = False) -> Any:
    a = sparse_operand(a)
    if issparse(other):
        if reflected:
            return _on_union(op, sparse_operand(other, a.data.device), a)
        return _on_union(op, a, other)
    if type(other) in WEAK and other == 0:  # as in sum(arrays)
        return -a if reflected and op is operator.sub else a.copy()
    dense = _fitting(other, a)
    return op(dense, toarray(a)) if reflected else op(toarray(a), dense)


def add(a: Sparse, other: Any) -> Any:
    return _sum_with(operator.add, a, other)


def radd(a: Sparse, other: Any) -> Any:
    return _sum_with(operator.add, a, other, True)


def sub(a: Sparse, other: Any) -> Any:
    return _sum_with(operator.sub, a, other)


def rsub(a: Sparse, other: Any) -> Any:
    return _sum_with(operator.sub, a, other, True)


def multiply(a: Sparse, other: Any) -> Sparse:
    """The elementwise product with a number, or a dense or sparse array."""
    if (number := _number(other, a)) is not None:
        return with_values(a, operand(a.data) * number)
    a = sparse_operand(a)
    if issparse(other):
        return _on_union(operator.mul, a, other)
    dense = xp.atleast_2d(_fitting(other, a))
    if dense.size == 1:
        return with_values(a, a.data * dense[0, 0])
    if a.format == "dia" and not composes(a, dense):
        return merged(operator.mul, a, dense)
    rows, columns, values = entries(a)
    height, width = dense.shape
    place = columns if height == 1 else rows if width == 1 else rows * width + columns
    values = values * gather(dense.reshape(-1), place)
    return assembled(Entries(rows, columns, values), a.shape, "coo", a)


def truediv(a: Sparse, other: Any) -> Sparse:
    if (number := _number(other, a)) is None:
        return multiply(a, 1.0 / _fitting(other, sparse_operand(a)))
    values = operand(a.data)
    values = values if values.dtype.kind == "c" else values.astype(xp.float64)
    return with_values(a, values * (1.0 / number))


def imul(a: Sparse, other: Any) -> Sparse:
    if (number := _number(other, a)) is None:
        return NotImplemented
    a.data *= number
    return a


def itruediv(a: Sparse, other: Any) -> Sparse:
    number = _number(other, a)
    return NotImplemented if number is None else imul(a, 1.0 / number)


def neg(a: Sparse) -> Sparse:
    if a.dtype.kind == "b":
        raise Unsupported("dtype bool")
    return with_values(a, -operand(a.data))


def conjugate(a: Sparse, copy: bool = True) -> Sparse:
    """The complex conjugate."""
    if a.dtype.kind == "c":
        return with_values(a, xp.conj(operand(a.data)))
    return a.copy() if copy else a


def power(a: Sparse, n: Any, dtype: Any = None) -> Sparse:
    """Each stored value to a power other than 0."""
    exponent = _number(n, a)
    if exponent is None or dtype is not None or known(xp.asarray(exponent == 0)):
        raise Unsupported("this exponent or dtype")
    return mapping(lambda values: values**exponent)(a)


def mapping(function: Callable[[Array], Array]) -> Callable[[Sparse], Sparse]:
    """The method that applies a function, which is 0 at 0, to the stored values."""

    def method(a: Sparse) -> Sparse:
        a = canonical(a)
        return with_values(a, function(operand(a.data)).copy())

    return method


def part(name: str) -> Callable[[Sparse], Sparse]:
    """The method for the real or imaginary part, whose values are a view."""
    return lambda a: with_values(a, getattr(operand(a.data), name))


def total(a: Sparse, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
    """The sum of all elements, or the dense sums along an axis."""
    a = sparse_operand(a)
    if dtype is not None or out is not None or type(axis) not in (int, type(None)):
        raise Unsupported("dtype, out or several axes")
    if axis is None:  # only here does SciPy merge duplicates before it widens them
        is_narrow = a.dtype.kind in "biu" and a.dtype.itemsize < 8
        return entries(canonical(a) if is_narrow else a).values.sum()
    if not -2 <= axis < 2:
        raise Unsupported("an axis out of range")
    if a.dtype.kind == "f" and a.format in COMPRESSED:
        ones = xp.ones(a.shape[axis], dtype=a.dtype, device=a.data.device)
        return matmul(a, ones) if axis % 2 else rmatmul(a, ones)
    found, kept = entries(a), 1 - axis % 2
    wide = {"b": dt.int64, "i": dt.int64, "u": dt.uint64}.get(a.dtype.kind, a.dtype)
    return added_up(found.values.astype(wide), found[kept], a.shape[kept])


def mean(a: Sparse, axis: Any = None, dtype: Any = None, out: Any = None) -> Array:
    """The mean of all elements, or the dense means along an axis."""
    if a.dtype.kind not in "fc":
        a = with_values(a, operand(a.data).astype(xp.float64))
    sums = total(a, axis, dtype, out)
    return sums / (a.shape[0] * a.shape[1] if axis is None else a.shape[axis])
