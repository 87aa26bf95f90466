"""Eigenvalues and singular values. cuSOLVER may hang on a NaN, so none reaches it."""

from __future__ import annotations

from ctypes import addressof, c_double

import numpy as np

from ...._base import dtypes as dt
from ...._base.errors import LinAlgError
from ...._ir.node import Node
from ...._ir.program import Step
from ...._primitives.base import Value
from ...._primitives.elementwise import CONJ
from ...._primitives.linalg import EIG, EIGH, SVD
from ..context import THREADS, Context, allocation
from ..strided import Strided
from . import reflections, rotations, teams
from .calls import DATA_TYPES, LOWER, Located, libraries, located, workspace
from .products import multiply
from .values import (
    as_stack,
    fused,
    peaks,
    reshaped,
    safe_scales,
    scaled,
    transposed,
    triangle,
    typed,
)

# The most cells that a team takes on, for a few matrices and for a stack.
_EIGH_LIMITS = 24**2, 128**2
_SVD_LIMITS = 64**2, 128**2

# cuSOLVER's reflections are not orthogonal if the squares of a column underflow. So a matrix is
# scaled up, and loses what lies off the diagonal and is far too small to matter.
_PEAK_EXPONENT = 30
_WITHOUT_DUST = f"""
extern "C" __global__ void kernel(const R* in, const R* factors, R* out, unsigned size, int n) {{
  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x, parts = sizeof(T) / sizeof(R);
  if (i >= size) return;
  const R least = 0x1p{_PEAK_EXPONENT} * (sizeof(R) == 4 ? 0x1p-40 : 0x1p-200);
  for (unsigned k = i * parts; k < (i + 1) * parts; ++k) {{
    const R x = in[k] * factors[i / n / n];
    out[k] = i / n % n != i % n && fabs(x) < least ? 0 : x;
  }}
}}"""

# For a conjugate pair of eigenvalues, two real vectors hold the parts of the first eigenvector.
_UNPACK = f"""
extern "C" __global__ void kernel(const R* in, const T* values, T* out, unsigned size, int n) {{
  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x;
  if (i >= size) return;
  const R side = values[i / n].im;
  out[i] = side > 0 ? T(in[i], in[i + n]) : side < 0 ? T(in[i - n], -in[i]) : T(in[i]);
}}"""


def _finished(node: Node, x: Strided, results: list[Strided] | None) -> Strided | list[Strided]:
    """The results for a stack in the node's own shapes. None stands for bad input."""
    if results is None:
        raise LinAlgError(f"{node.op.name}: Array must not contain infs or NaNs (shape {x.shape})")
    results = [reshaped(result, (*x.shape[:-2], *result.shape[1:])) for result in results]
    return results if len(results) > 1 else results[0]


def _check(node: Node, status: Located) -> None:
    if status.read().any():
        raise LinAlgError(f"{node.op.name}: the iteration did not converge")


def _scales(x: Strided) -> Value | None:
    magnitudes = peaks(x)
    return safe_scales(magnitudes) if np.isfinite(magnitudes).all() else None


def _without_dust(x: Strided, factors: Value) -> Strided:
    """A new stack, from a dense one and a factor for each matrix."""
    context, real = x.context, dt.real_of(x.dtype)
    (array,) = context.launch(
        context.build(typed(_WITHOUT_DUST, x.dtype)),
        [x.array, Strided.upload(context, factors.astype(real._numpy), real).array],
        [allocation(x.shape, x.dtype)],
        [x.size, x.shape[2]],
        -(-x.size // THREADS),
    )
    return Strided.over(context, array, x.shape, x.dtype)


def _large_eigh(node: Node, x: Strided, vectors: int) -> list[Strided] | None:
    context, dtype, (count, n, _) = x.context, x.dtype, x.shape
    columns = triangle(transposed(x), lower=False)
    magnitudes = peaks(columns)
    if not np.isfinite(magnitudes).all():
        return None
    least = 2 - np.finfo(magnitudes.dtype).maxexp
    scales = np.ldexp(1.0, np.maximum(np.frexp(magnitudes)[1] - _PEAK_EXPONENT, least))
    library = libraries(context)
    size = library.work_size("syevd", dtype, vectors, LOWER, n, None, n, None)
    wanted = ((count, n), dt.real_of(dtype)), ((count,), dt.int32), ((size,), dtype)
    with located(context, _without_dust(columns, 1 / scales), *wanted) as (a, values, status, work):
        for i in range(count):
            rest = values[i], work.address, size, status[i]
            library.solver("syevd", dtype, vectors, LOWER, n, a[i], n, *rest)
        _check(node, status)
    return [scaled(values.value, scales), transposed(a.value)]


def eigh(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, vectors = as_stack(x), node.op is EIGH
    if teams.suits(stack, x.shape[-1] ** 2, *_EIGH_LIMITS):
        results = rotations.eigh(stack, vectors)
    else:
        results = _large_eigh(node, stack, int(vectors))
    return _finished(node, x, results and results[: 1 + vectors])


def _svd_by_polar(x: Strided, k: int) -> list[Strided] | None:
    """Several times faster than by iteration. None if cuSOLVER had to perturb a matrix.

    In single precision it nearly always has to, so this computes in double.
    """
    context, (count, m, n) = x.context, x.shape
    dtype = dt.complex128 if x.dtype.kind == "c" else dt.float64
    library, real, error = libraries(context), dt.real_of(dtype), c_double()
    kind = DATA_TYPES[dtype]

    def problem(a: int | None, s: int | None, u: int | None, v: int | None) -> tuple[object, ...]:
        return 1, int(k < m), m, n, kind, a, m, DATA_TYPES[real], s, kind, u, m, kind, v, n, kind

    nbytes, host = library.generic_work("gesvdp", *problem(None, None, None, None))
    results = ((count, n), real), ((count, k, m), dtype), ((count, n, n), dtype)
    wanted = *results, ((count,), dt.int32), workspace(nbytes)
    with located(context, transposed(x).copy(dtype), *wanted) as (a, s, u, v, status, work):
        for i in range(count):
            rest = work.address, nbytes, host.ctypes.data, host.size, status[i], addressof(error)
            library.generic("gesvdp", *problem(a[i], s[i], u[i], v[i]), *rest)
            if not error.value <= np.finfo(x.dtype._numpy).eps:
                return None
        if status.read().any() or not (s.read() >= 0).all():
            return None
    vh = v.value
    if dtype.kind == "c":
        vh = fused([vh], Step(CONJ, (0,), (), vh.shape, dtype))
    if dtype is x.dtype:
        return [transposed(u.value), s.value, vh]
    return [transposed(u.value.copy(x.dtype)), s.value.copy(dt.real_of(x.dtype)), vh.copy(x.dtype)]


def _svd_by_iteration(node: Node, x: Strided, k: int) -> list[Strided]:
    context, dtype, (count, m, n) = x.context, x.dtype, x.shape
    library, real = libraries(context), dt.real_of(dtype)
    size = library.work_size("gesvd", dtype, m, n)
    job = ord("N" if not k else "A" if k == m else "S")
    results = ((count, n), real), ((count, k, m), dtype), ((count, n * (k > 0), n), dtype)
    wanted = *results, ((count,), dt.int32), ((size,), dtype), ((5 * n,), real)
    with located(context, transposed(x).copy(), *wanted) as (a, s, u, vh, status, work, spare):
        for i in range(count):
            rest = u[i], m, vh[i], n, work.address, size, spare.address, status[i]
            library.solver("gesvd", dtype, job, job, m, n, a[i], m, s[i], *rest)
        _check(node, status)
    return [transposed(u.value), s.value, transposed(vh.value)]


def _svd(node: Node, x: Strided, k: int) -> list[Strided] | None:
    """U with `k` columns, the values, and Vh, of matrices that are not wide. Zero means neither."""
    _, m, n = x.shape
    if teams.suits(x, m * max(n, k), *_SVD_LIMITS):
        return rotations.svd(x, k)
    if m >= 2 * n and k < m:  # a QR is safe from NaN, and passes it on to R
        q, r = reflections.factors(x, with_q=k > 0, signs=False)
        results = _svd(node, r, k)
        return [multiply(q, results[0]), *results[1:]] if results and k else results
    magnitudes = peaks(x)
    if not np.isfinite(magnitudes).all():
        return None
    scales = safe_scales(magnitudes)
    x = scaled(x, 1 / scales)
    results = _svd_by_polar(x, k) if k and magnitudes.all() else None
    u, s, vh = results or _svd_by_iteration(node, x, k)
    return [u, scaled(s, scales), vh]


def svd(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, (m, n) = as_stack(x), x.shape[-2:]
    k = 0 if node.op is not SVD else max(m, n) if node.params[0] else min(m, n)
    results = _svd(node, stack if m >= n else transposed(stack), k)
    if results and not k:
        results = results[1:2]
    elif results and m < n:
        results = [transposed(results[2]), results[1], transposed(results[0])]
    return _finished(node, x, results)


def _unpacked(packed: Strided, values: Strided) -> Strided:
    context, dtype, size = values.context, values.dtype, packed.size
    (array,) = context.launch(
        context.build(typed(_UNPACK, dtype)),
        [packed.array, values.array],
        [allocation(packed.shape, dtype)],
        [size, packed.shape[2]],
        -(-size // THREADS),
    )
    return Strided.over(context, array, packed.shape, dtype)


def eig(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, dtype, vectors = as_stack(x), x.dtype, int(node.op is EIG)
    if (scales := _scales(stack)) is None:
        return _finished(node, x, None)
    (count, n, _), library, wide = stack.shape, libraries(context), dt.complex_of(dtype)
    kind = DATA_TYPES[dtype]

    def problem(a: int | None, w: int | None, v: int | None) -> tuple[object, ...]:
        return 0, vectors, n, kind, a, n, DATA_TYPES[wide], w, kind, None, n, kind, v, n, kind

    nbytes, host = library.generic_work("geev", *problem(None, None, None))
    columns = transposed(scaled(stack, 1 / scales)).copy()
    wanted = ((count, n), wide), ((count, n * vectors, n), dtype), ((count,), dt.int32)
    with located(context, columns, *wanted, workspace(nbytes)) as (a, w, v, status, work):
        for i in range(count):
            rest = work.address, nbytes, host.ctypes.data, host.size, status[i]
            library.generic("geev", *problem(a[i], w[i], v[i]), *rest)
        _check(node, status)
    results = [scaled(w.value, scales)]
    if vectors:
        results.append(transposed(v.value if dtype is wide else _unpacked(v.value, w.value)))
    return _finished(node, x, results)
