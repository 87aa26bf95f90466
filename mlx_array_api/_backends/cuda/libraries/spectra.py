"""Eigenvalues and singular values. cuSOLVER may hang on a NaN, so none reaches it."""

from __future__ import annotations

import numpy as np

from ...._base import dtypes as dt
from ...._base.errors import LinAlgError
from ...._ir.node import Node
from ...._ir.program import Step
from ...._primitives.base import Value
from ...._primitives.elementwise import CONJ
from ...._primitives.linalg import EIG, EIGH, SVD
from ..context import Context
from ..strided import Strided
from . import batched, jacobi, qr
from .calls import DATA_TYPES, LOWER, libraries
from .products import multiply
from .values import (
    as_stack,
    empty,
    fused,
    mapped,
    peaks,
    reshaped,
    safe_scales,
    scaled,
    transposed,
    triangle,
    uploaded,
)

# The most cells that a group takes on, for a few matrices and for a stack.
_EIGH_LIMITS = 24**2, 128**2
_SVD_LIMITS = 64**2, 128**2
_HOST_COLUMNS = 100  # of a tall matrix, up to which the host is faster at the SVD of its factor

# cuSOLVER's reflections are not orthogonal if the squares of a column underflow. So a matrix is
# scaled up, and loses what lies off the diagonal and is far too small to matter.
_PEAK_EXPONENT = 30
_WITHOUT_DUST = f"""(const R* in, const R* factors, R* out, unsigned size, int n) {{
  const unsigned parts = sizeof(T) / sizeof(R);
  const R least = 0x1p{_PEAK_EXPONENT} * (sizeof(R) == 4 ? 0x1p-40 : 0x1p-200);
  for (unsigned k = i * parts; k < (i + 1) * parts; ++k) {{
    const R x = in[k] * factors[i / n / n];
    out[k] = i / n % n != i % n && fabs(x) < least ? 0 : x;
  }}
}}"""

# For a conjugate pair of eigenvalues, two real vectors hold the parts of the first eigenvector.
_UNPACK = """(const R* in, const T* values, T* out, unsigned size, int n) {
  const R side = values[i / n].im;
  out[i] = side > 0 ? T(in[i], in[i + n]) : side < 0 ? T(in[i - n], -in[i]) : T(in[i]);
}"""


def _finished(node: Node, x: Strided, results: list[Strided] | None) -> Strided | list[Strided]:
    """The results for a stack in the node's own shapes. None stands for bad input."""
    if results is None:
        raise LinAlgError(f"{node.op.name}: Array must not contain infs or NaNs (shape {x.shape})")
    results = [reshaped(result, (*x.shape[:-2], *result.shape[1:])) for result in results]
    return results if len(results) > 1 else results[0]


def _check(node: Node, status: Value) -> None:
    if status.any():
        raise LinAlgError(f"{node.op.name}: the iteration did not converge")


def _large_eigh(node: Node, x: Strided, vectors: int) -> list[Strided] | None:
    context, dtype, (count, n, _) = x.context, x.dtype, x.shape
    columns = triangle(transposed(x), lower=False)
    magnitudes = peaks(columns)
    if not np.isfinite(magnitudes).all():
        return None
    least = 2 - np.finfo(magnitudes.dtype).maxexp
    scales = np.ldexp(1.0, np.maximum(np.frexp(magnitudes)[1] - _PEAK_EXPONENT, least))
    values = empty(context, (count, n), dt.real_of(dtype))
    a = mapped(_WITHOUT_DUST, [columns, uploaded(1 / scales, values)], x.shape, dtype, n)
    _check(node, libraries(context).each("syevd", vectors, LOWER, n, a, n, values))
    return [scaled(values, scales), transposed(a)]


def eigh(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, vectors = as_stack(x), node.op is EIGH
    if batched.suits(stack, x.shape[-1] ** 2, *_EIGH_LIMITS):
        results = jacobi.eigh(stack, vectors)
    else:
        results = _large_eigh(node, stack, int(vectors))
    return _finished(node, x, results and results[: 1 + vectors])


def _svd_arrays(x: Strided, k: int, dtype: dt.DType) -> tuple[Strided, ...]:
    """The matrices, and room for their values, for U and for V, as cuSOLVER wants them."""
    context, (count, m, n) = x.context, x.shape
    u, v = empty(context, (count, k, m), dtype), empty(context, (count, n * (k > 0), n), dtype)
    return transposed(x).copy(dtype), empty(context, (count, n), dt.real_of(dtype)), u, v


def _svd_by_polar(x: Strided, k: int) -> list[Strided] | None:
    """Several times faster than by iteration. None if cuSOLVER had to perturb a matrix.

    In single precision it nearly always has to, so this computes in double.
    """
    (count, m, n), dtype = x.shape, dt.complex128 if x.dtype.kind == "c" else dt.float64
    if x.context.slow_doubles and dtype is not x.dtype:
        return None
    (a, s, u, v), errors = _svd_arrays(x, k, dtype), np.zeros(count)
    problem = 1, int(k < m), m, n, a, m, s, u, m, v, n
    failed = libraries(x.context).each("gesvdp", *problem, extra=errors).any()
    if failed or not errors.max() <= np.finfo(x.dtype._numpy).eps or not (s.download() >= 0).all():
        return None
    if dtype.kind == "c":
        v = fused([v], Step(CONJ, (0,), (), v.shape, dtype))
    if dtype is not x.dtype:
        u, s, v = u.copy(x.dtype), s.copy(dt.real_of(x.dtype)), v.copy(x.dtype)
    return [transposed(u), s, v]


def _svd_by_iteration(node: Node, x: Strided, k: int) -> list[Strided]:
    (_, m, n), (a, s, u, vh) = x.shape, _svd_arrays(x, k, x.dtype)
    job = ord("N" if not k else "A" if k == m else "S")
    _check(node, libraries(x.context).each("gesvd", job, job, m, n, a, m, s, u, m, vh, n))
    return [transposed(u), s, transposed(vh)]


def _svd(node: Node, x: Strided, k: int) -> list[Strided] | None:
    """U with `k` columns, the values, and Vh, of matrices that are not wide. Zero means neither."""
    _, m, n = x.shape
    if batched.suits(x, m * max(n, k), *_SVD_LIMITS):
        return jacobi.svd(x, k)
    if k < m and qr.OnGpu.suits(x, _HOST_COLUMNS):
        if not k and (values := qr.OnGpu(x).svdvals(x)) is not None:
            return [x, uploaded(values, x), x]
        if k and (found := qr.OnGpu(x).svd(x)):
            return [found[0], uploaded(found[1], x), uploaded(found[2], x)]
    if m >= 2 * n and k < m:  # a QR is safe from NaN, and passes it on to R
        q, r = qr.factors(x, with_q=k > 0, signs=False)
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


def eig(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, vectors, wide = as_stack(x), int(node.op is EIG), dt.complex_of(x.dtype)
    if not np.isfinite(magnitudes := peaks(stack)).all():
        return _finished(node, x, None)
    (count, n, _), scales = stack.shape, safe_scales(magnitudes)
    a = transposed(scaled(stack, 1 / scales)).copy()
    w, v = empty(context, (count, n), wide), empty(context, (count, n * vectors, n), x.dtype)
    no_left = DATA_TYPES[x.dtype], None, n
    _check(node, libraries(context).each("geev", 0, vectors, n, a, n, w, *no_left, v, n))
    if vectors and x.dtype is not wide:
        v = mapped(_UNPACK, [v, w], v.shape, wide, n)
    return _finished(node, x, [scaled(w, scales), transposed(v)][: 1 + vectors])
