"""Functions that build sparse arrays."""

from __future__ import annotations

from itertools import accumulate, pairwise
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array
from ..._base import dtypes as dt
from .._arguments import as_dtype, operands
from .._delegation import Unsupported, call, computed, original
from ._assembly import Entries, assembled, entries
from ._storage import CLASSES, Sparse, adopted, composes, device_of, merged, picked, sparse_operand

_NOT_GIVEN: Any = object()


def _check_format(format: str | None) -> None:
    if format is not None and format not in CLASSES:
        raise Unsupported(f"format {format!r}")


@computed("sparse")
def diags_array(
    diagonals: Any,
    /,
    *,
    offsets: Any = 0,
    shape: Any = None,
    format: str | None = None,
    dtype: Any = _NOT_GIVEN,
) -> Sparse:
    """An array with these diagonals, at these offsets above the main one. A number fills one."""
    _check_format(format)
    build = original("scipy.sparse.diags_array")
    given = list(diagonals) if isinstance(diagonals, list | tuple) else [diagonals]
    options = {"offsets": np.array(offsets)[()], "shape": shape}
    if not composes(*given):
        options |= {} if dtype is _NOT_GIVEN else {"dtype": dtype}
        nested = tuple(given) if isinstance(diagonals, list | tuple) else diagonals
        return merged(lambda x: build(x, format=format, **options), nested)
    arrays = operands(*given)
    values = xp.concat([x.reshape(-1) for x in arrays])
    if dtype is _NOT_GIVEN:
        dtype = values.dtype if values.dtype.kind in "fc" else dt.float64
    spans = pairwise(accumulate([x.size for x in arrays], initial=1))
    numbers = [np.arange(*span).reshape(x.shape) for span, x in zip(spans, arrays, strict=True)]
    found = build(numbers[0] if type(diagonals) is Array else numbers, dtype=np.int64, **options)
    data = picked(values if dtype is None else values.astype(as_dtype(dtype)), found.data)
    return adopted(found, values.device, data=data).asformat(format)


@computed("sparse")
def eye_array(
    m: int, n: int | None = None, *, k: int = 0, dtype: Any = float, format: str | None = None
) -> Sparse:
    """An array with ones on the diagonal `k`."""
    return merged(lambda: original("scipy.sparse.eye_array")(m, n, k=k, dtype=dtype, format=format))


def random_array(*args: Any, **kwargs: Any) -> Sparse:
    """SciPy's `random_array`, as one of our arrays."""
    name = "scipy.sparse.random_array"
    return adopted(call(name, original(name), args, kwargs))


@computed("sparse")
def kron(A: Any, B: Any, format: str | None = None) -> Sparse:
    """The Kronecker product: a block ``A[i, j] * B`` for each element of `A`."""
    _check_format(format)
    if not composes(A, B):
        return merged(lambda a, b: original("scipy.sparse.kron")(a, b, format), A, B)
    a, b = (sparse_operand(x, device_of(A, B)) for x in (A, B))
    left, right = entries(a), entries(b)
    outer = (
        left.rows[:, None] * b.shape[0] + right.rows,
        left.columns[:, None] * b.shape[1] + right.columns,
        left.values[:, None] * right.values,
    )
    shape = a.shape[0] * b.shape[0], a.shape[1] * b.shape[1]
    return assembled(Entries(*[x.reshape(-1) for x in outer]), shape, "coo", a, b).asformat(format)


@computed("sparse")
def kronsum(A: Any, B: Any, format: str | None = None) -> Sparse:
    """``kron(I, A) + kron(B, I)``, for two square arrays."""
    _check_format(format)
    if not composes(A, B):
        return merged(lambda a, b: original("scipy.sparse.kronsum")(a, b, format), A, B)
    a, b = (sparse_operand(x, device_of(A, B)) for x in (A, B))
    if a.shape[0] != a.shape[1] or b.shape[0] != b.shape[1]:
        raise ValueError(f"kronsum: {a.shape} or {b.shape} is not square")
    first, second = (eye_array(x.shape[0], dtype=x.dtype, format="coo") for x in (b, a))
    return (kron(first, a) + kron(b, second)).asformat(format)
