"""The matrix product, with NumPy's rules for vectors and stacks."""

from __future__ import annotations

from functools import partial
from math import prod

import mlx.core as mx
import numpy as np

from .._base import parallel
from .._base.shapes import broadcast
from .base import Kernel, Primitive, Result, Spec, Value, is_complex, to_complex
from .reduction import mlx_sum

LONG_SUM = 256  # beyond this many terms, adding one by one loses digits that BLAS would keep
LONG_DOT = 2**14  # beyond this BLAS's single-precision dot is less accurate than a pairwise sum
_DOT_BLOCK, _SHARED_DOT = 2**8, 2**24  # elements; and bytes, from which threads share the blocks
_BLOCK_WORK = 2**18  # multiplications; OpenBLAS does up to this many on one thread
_LEAST_WORK = 2**11  # with fewer, threads mostly wait for OpenBLAS's one lock
_LEAST_ROWS = 64
_MOST_TERMS = 512  # on a small block, BLAS's AVX-512 kernel adds all the terms one by one
_PRODUCTS_AT_ONCE = 2**22
_REUSED = 8  # an element is converted only if it has so many uses
_SHORT_VECTOR = 4  # a call of BLAS costs more than such a matrix times a vector
_WIDE_GRAM = 32  # from so many columns it pays that BLAS computes only half of ``x.T @ x``


def _rule(a: Spec, b: Spec) -> Result:
    core = (*a.shape[-2:-1], *(b.shape[-1:] if len(b.shape) > 1 else ()))
    return (*broadcast("matmul", a.shape[:-2], b.shape[:-2]), *core), a.dtype


def _by_products(a: Value, b: Value) -> Value:
    """Multiply and add, a slab at a time: MLX has no integer matrix product."""
    cells = prod(broadcast("matmul", a.shape[:-2], b.shape[:-2])) * a.shape[-2] * b.shape[-1]
    step = max(1, _PRODUCTS_AT_ONCE // cells)
    total = None
    for start in range(0, a.shape[-1], step):
        left, right = a[..., start : start + step, None], b[..., None, start : start + step, :]
        if total is not None:  # one slab after another, or MLX holds many at once
            left = mx.depends(left, total)
        products = left * right
        part = mlx_sum(products, (products.ndim - 2,), False)
        total = part if total is None else total + part
    return total


def with_vectors(multiply: Kernel) -> Kernel:
    """A lowering for all operands, from one for stacks of inexact matrices."""

    def lowering(a: Value, b: Value) -> Value:
        if b.ndim == 1:
            return lowering(a, b[:, None]).squeeze(-1)
        if a.ndim == 1:
            return lowering(a[None], b).squeeze(-2)
        return multiply(a, b) if mx.issubdtype(a.dtype, mx.inexact) else _by_products(a, b)

    return lowering


def _lowering(a: Value, b: Value) -> Value:
    if a.itemsize == 2:
        return _lowering(a.astype(mx.float32), b.astype(mx.float32)).astype(a.dtype)
    if a.shape[-1] <= LONG_SUM:
        return a @ b
    if a.shape[-2] == b.shape[-1] == 1:
        return mlx_sum(a * b.swapaxes(-1, -2), (max(a.ndim, b.ndim) - 1,), True)
    if is_complex(a):
        p, q, r, s = (part(x).astype(mx.float64) for x in (a, b) for part in (mx.real, mx.imag))
        return to_complex(p @ r - q @ s, p @ s + q @ r)
    return (a.astype(mx.float64) @ b.astype(mx.float64)).astype(a.dtype)


def _in_blocks(x: Value, rows: int) -> Value:
    return x[: len(x) - len(x) % rows].reshape(-1, rows, x.shape[1])


def _host_tall(a: Value, b: Value, rows: int) -> Value:
    result = np.empty((len(a), b.shape[1]), a.dtype)
    blocks, targets = _in_blocks(a, rows), _in_blocks(result, rows)
    cuts = parallel.parts(blocks.shape, (1, 2))
    parallel.each(lambda cut: np.matmul(blocks[cut], b, out=targets[cut]), cuts)
    done = len(blocks) * rows
    np.matmul(a[done:], b, out=result[done:])
    return result


def _host_long_sum(a: Value, b: Value, rows: int) -> Value:
    """``a.T @ b``, for two tall matrices."""
    left, right = _in_blocks(a, rows), _in_blocks(b, rows)
    partials = np.empty((len(left), a.shape[1], b.shape[1]), a.dtype)
    cuts = parallel.parts(max(left, right, key=np.size).shape, (1, 2))
    parallel.each(lambda cut: np.matmul(left[cut].mT, right[cut], out=partials[cut]), cuts)
    done = len(left) * rows
    while len(partials) > 1:  # pairwise
        half = len(partials) // 2
        partials[:half] += partials[-half:]
        partials = partials[:-half]
    return partials[0] + a[done:].T @ b[done:]


def _host_stack(a: Value, b: Value) -> Value:
    """BLAS gives a small matrix one thread, so share the stack."""
    result = np.empty(_rule(a, b)[0], a.dtype)
    a, b = (np.broadcast_to(x, (*result.shape[:-2], *x.shape[-2:])) for x in (a, b))
    cuts = parallel.parts(result.shape, (result.ndim - 2, result.ndim - 1))
    is_short = b.shape[-1] == 1 and max(a.shape[-2:]) <= _SHORT_VECTOR
    multiply: Kernel = partial(np.einsum, "...ij,...jk->...ik") if is_short else np.matmul
    parallel.each(lambda cut: multiply(a[cut], b[cut], out=result[cut]), cuts)
    return result


def _host_long_dot(a: Value, b: Value) -> Value:
    """By blocks, which keeps the digits. BLAS then wakes no threads to spin beside ours."""
    a, b = np.ascontiguousarray(a), np.ascontiguousarray(b)  # or terms are added one by one
    done = len(a) - len(a) % _DOT_BLOCK
    left, right = a[:done].reshape(-1, 1, _DOT_BLOCK), b[:done].reshape(-1, _DOT_BLOCK, 1)
    if a.nbytes < _SHARED_DOT:
        sums = np.matmul(left, right)
    else:
        sums = np.empty((len(left), 1, 1), a.dtype)
        cuts = parallel.parts(left.shape, (1, 2))
        parallel.each(lambda cut: np.matmul(left[cut], right[cut], out=sums[cut]), cuts)
    return np.add.reduce(sums, None) + np.matmul(a[done:], b[done:])


def _is_wide_gram(a: Value, b: Value) -> bool:
    return len(a) >= _WIDE_GRAM and a.shape == b.shape[::-1] and a.ctypes.data == b.ctypes.data


def _fits_doubles(a: Value, b: Value) -> bool:
    """Whether integers are worth BLAS, which has none, and no sum of theirs would be rounded."""
    if min(a.ndim, b.ndim) < 2 or min(*a.shape[-2:], b.shape[-1]) < _REUSED or a.size < _LEAST_WORK:
        return False
    return (
        b.size > 0
        and a.shape[-1] * prod([max(int(x.max()), -int(x.min())) for x in (a, b)]) <= 2**53
    )


def _host(a: Value, b: Value) -> Value:
    if a.size > LONG_DOT and a.ndim == 1 == b.ndim and a.dtype.char in "fd":
        return _host_long_dot(a, b)
    if a.dtype.kind in "iu" and _fits_doubles(a, b):
        product = _host(a.astype(np.float64), b.astype(np.float64))
        return product.astype(np.int64).astype(a.dtype, copy=False)  # which wraps
    if a.ndim > 2 and b.ndim == 2 and a.flags.c_contiguous:  # a stack of rows is one matrix
        return _host(a.reshape(-1, len(b)), b).reshape(*a.shape[:-1], b.shape[1])
    if b.ndim > 1 < a.ndim and max(a.size, b.size) >= _BLOCK_WORK and a.dtype.char in "fd":
        if a.ndim > 2 or b.ndim > 2:
            work = prod(a.shape[-2:]) * b.shape[-1]
            is_shared = work <= _BLOCK_WORK and (work >= _LEAST_WORK or b.shape[-1] == 1)
            return _host_stack(a, b) if is_shared else np.matmul(a, b)
        # A data matrix times a few columns is bound by memory. BLAS is twice as fast on blocks
        # that it need not repack, and then leaves no threads spinning beside ours.
        if a.flags.c_contiguous and b.size <= _BLOCK_WORK // _LEAST_ROWS and b.shape[1] > 1:
            return _host_tall(a, np.ascontiguousarray(b), _BLOCK_WORK // b.size)
        cells = len(a) * b.shape[1]
        if (
            a.flags.f_contiguous
            and b.flags.c_contiguous
            and min(len(a), b.shape[1]) > 1
            and cells <= _BLOCK_WORK // _LEAST_ROWS
            and not _is_wide_gram(a, b)
        ):
            return _host_long_sum(a.T, b, min(_BLOCK_WORK // cells, _MOST_TERMS))
    if a.dtype.char == "e":  # BLAS has no half precision
        return np.matmul(a.astype(np.float32), b.astype(np.float32)).astype(np.float16)
    return np.matmul(a, b)


MATMUL = Primitive("matmul", _rule, with_vectors(_lowering), _host, scratch=4, signals=True)
