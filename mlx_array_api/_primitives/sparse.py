"""The product of a matrix in compressed sparse rows, or its transpose, with a dense matrix.

The inputs are `data`, `indices`, `indptr` and `x`, and the parameters the number of rows of the
result and whether to transpose. `data` and `x` are inexact, and `x` has one axis or two. The
indices have one dtype and are in range, and `indptr` rises from 0 to the length of `data`.
"""

from __future__ import annotations

from functools import cache
from importlib import import_module
from itertools import pairwise
from types import ModuleType

import mlx.core as mx
import numpy as np

from .._base import parallel
from .base import Primitive, Result, Spec, Value, is_complex, to_complex

_PRODUCTS_A_PART = 2**17  # fewer are done before another thread has woken


def _rule(data: Spec, indices: Spec, indptr: Spec, x: Spec, length: int, _: bool) -> Result:
    return (length, *x.shape[1:]), x.dtype


def _lowering(
    data: Value, indices: Value, indptr: Value, x: Value, length: int, transposed: bool
) -> Value:
    rows = mx.searchsorted(indptr[1:], mx.arange(data.size, dtype=indptr.dtype), "right")
    targets, sources = (indices, rows) if transposed else (rows, indices)
    terms = data.reshape(-1, *[1] * (x.ndim - 1)) * x[sources]

    def add_up(part: Value) -> Value:
        return mx.zeros((length, *x.shape[1:]), part.dtype).at[targets].add(part)

    # MLX's GPUs have no atomic update of 8 bytes.
    return to_complex(add_up(terms.real), add_up(terms.imag)) if is_complex(x) else add_up(terms)


@cache
def _compiled_loops() -> ModuleType | None:
    """They take a range of rows without a copy, which SciPy's public classes do not."""
    try:
        return import_module("scipy.sparse._sparsetools")
    except ImportError:
        return None


def _host(
    data: Value, indices: Value, indptr: Value, x: Value, length: int, transposed: bool
) -> Value:
    result, loops = np.zeros((length, *x.shape[1:]), x.dtype), _compiled_loops()
    if loops is None:
        rows = np.repeat(np.arange(len(indptr) - 1), np.diff(indptr))
        targets, sources = (indices, rows) if transposed else (rows, indices)
        np.add.at(result, targets, data.reshape(-1, *[1] * (x.ndim - 1)) * x[sources])
        return result
    data, indices, indptr, x = map(np.ascontiguousarray, (data, indices, indptr, x))
    width = x.size // len(x)
    name = f"{'csc' if transposed else 'csr'}_matvec{'s' if width > 1 else ''}"
    loop, sizes = getattr(loops, name), (len(x), width) if width > 1 else (len(x),)
    count = min(data.size * width // _PRODUCTS_A_PART, 2 * parallel.thread_count())
    if transposed or count < 2:  # the columns of a transpose all add to the same elements
        loop(length, *sizes, indptr, indices, data, x, result)
        return result

    def work(span: tuple[int, int]) -> None:
        start, stop = span
        loop(stop - start, *sizes, indptr[start : stop + 1], indices, data, x, result[start:stop])

    shares = np.array([k * data.size // count for k in range(count + 1)], indptr.dtype)
    parallel.each(work, list(pairwise(np.searchsorted(indptr, shares).tolist())))
    return result


SPARSE_PRODUCT = Primitive("sparse_product", _rule, _lowering, _host, scratch=6)
