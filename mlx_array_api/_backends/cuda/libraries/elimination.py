"""LU and Cholesky factors, determinants, and solutions of linear systems."""

from __future__ import annotations

import numpy as np

from ...._base import dtypes as dt
from ...._base.errors import LinAlgError
from ...._ir.node import Node
from ...._primitives.linalg import DET
from ..context import Context
from ..strided import Strided
from . import batched
from .calls import AS_IS, LOWER, ONE, RIGHT, TRANSPOSED, UPPER, at, libraries
from .values import as_stack, cut, empty, peaks, relaid, reshaped, scaled, transposed, triangle

_ALONE, _STACKED = 2 * 48**2, 2 * 256**2  # the most cells that a group takes on
_CHOLESKY_ALONE = 2 * 64**2  # it has no pivots to look for
_LEAST_INSPECTED = 256  # rows from which it pays to see whether a matrix is triangular

_FUNCTIONS = """
// Factorise the first n of w columns. Returns the sign of the permutation.
INLINE int eliminate(W* a, int* order, int m, int n, int w, int lane) {
  int sign = 1;
  UNROLL for (int j = 0; j < (m < n ? m : n); ++j) {
    SYNC;
    int p = j;
    W pivot = a[j * w + j];
    const int lanes = GROUP > 1 && m - j > 12 ? 32 : 1;  // that share the search
    for (int i = j + 1 + lane % lanes; i < m; i += lanes)
      if (size_of(a[i * w + j]) > size_of(pivot)) pivot = a[i * w + j], p = i;
    if (lanes > 1) {
      F best = size_of(pivot);
      for (int bit = 1; bit < 32; bit *= 2) {
        const F size = __shfl_xor_sync(~0u, best, bit);
        const int row = __shfl_xor_sync(~0u, p, bit);
        if (size > best || (size == best && row < p)) best = size, p = row;
      }
      pivot = a[p * w + j];
    }
    SYNC;
    if (p != j) sign = -sign;
#if GROUP == 1  // registers cannot be indexed
    UNROLL for (int i = j + 1; i < m; ++i) {
      UNROLL for (int c = 0; c < w; ++c) exchange_if(i == p, a[j * w + c], a[i * w + c]);
      if (order) exchange_if(i == p, order[j], order[i]);
    }
#else
    if (p != j) EACH(c, 0, w) exchange(a[j * w + c], a[p * w + c]);
    if (order && lane == 0) exchange(order[j], order[p]);
#endif
    SYNC;
    if (pivot == W(0)) continue;
    EACH(i, j + 1, m) a[i * w + j] = over(a[i * w + j], pivot);
    SYNC;
    GRID(i, j + 1, m, c, j + 1, w) a[i * w + c] = a[i * w + c] - a[i * w + j] * a[j * w + c];
  }
  SYNC;
  return sign;
}
// Solve with the upper triangle of the first n columns, for each of the others.
INLINE void substitute(W* a, int n, int w, bool unit, int lane) {
  UNROLL for (int j = n - 1; j >= 0; --j) {
    SYNC;
    if (!unit) EACH(c, n, w) a[j * w + c] = over(a[j * w + c], a[j * w + j]);
    SYNC;
    GRID(i, 0, j, c, n, w) a[i * w + c] = a[i * w + c] - a[i * w + j] * a[j * w + c];
  }
  SYNC;
}
// The running product keeps its exponent apart, since it may leave the range when the whole won't.
INLINE void determinant(const W* pivots, int n, int step, int sign, bool logs, T* value, R* size) {
  W product = W(sign);
  int exponent = 0;
  for (int j = 0; j < n; ++j) {
    const int own = exponent_of(greater_part(pivots[j * step]));
    product = product * times(pivots[j * step], two_to(-own));
    const int rest = exponent_of(greater_part(product));
    product = times(product, two_to(-rest)), exponent += own + rest;
  }
  const F length = magnitude(product);
  if (logs) {
    const bool fits = exponent > -LIMIT && exponent < LIMIT;
    *size = fits ? log(length * two_to(exponent)) : log(length) + exponent * F(0.6931471805599453);
    // NumPy takes a real NaN for positive.
    W phase = W(length == 0 ? 0 : sign);
    for (int j = 0; j < n && length != 0; ++j) {
      const W p = pivots[j * step];
      phase = phase * (sizeof(W) == sizeof(F) ? W(real(p) < 0 ? -1 : 1) : over(p, magnitude(p)));
    }
    *value = T(phase);
  } else {
    exponent = exponent < -2 * LIMIT ? -2 * LIMIT : exponent > 2 * LIMIT ? 2 * LIMIT : exponent;
    *value = T(times(times(product, two_to(exponent / 2)), two_to(exponent - exponent / 2)) + W(0));
  }
}
"""

_SOLVE = """
const int w = n + k;
GRID(i, 0, n, j, 0, n) a[i * w + j] = x(i, j);
GRID(i, 0, n, j, 0, k) a[i * w + n + j] = y(i, j);
eliminate(a, 0, n, n, w, lane);
EACH(j, 0, n) if (a[j * w + j] == W(0)) FAIL;
substitute(a, n, w, false, lane);
GRID(i, 0, n, j, 0, k) out[i * k + j] = T(a[i * w + n + j]);
"""

# Read from the other end, a lower triangle is an upper one.
_SOLVE_TRIANGULAR = """
const int w = n + k, first = lower ? n - 1 : 0, step = lower ? -1 : 1;
GRID(i, 0, n, j, 0, n) a[i * w + j] = x(first + i * step, first + j * step);
GRID(i, 0, n, j, 0, k) a[i * w + n + j] = y(first + i * step, j);
substitute(a, n, w, unit, lane);
GRID(i, 0, n, j, 0, k) out[(first + i * step) * k + j] = T(a[i * w + n + j]);
"""

_LU = """
GRID(i, 0, m, j, 0, n) a[i * n + j] = x(i, j);
EACH(i, 0, m) order[i] = i;
eliminate(a, order, m, n, n, lane);
EACH(i, 0, m * n) packed[i] = T(a[i]);
EACH(i, 0, m) rows[i] = order[i];
"""

_DETERMINANT = """
GRID(i, 0, n, j, 0, n) a[i * n + j] = x(i, j);
const int sign = eliminate(a, 0, n, n, n, lane);
if (lane == 0) determinant(a, n, n + 1, sign, logs, value, size);
"""

# These two start from cuSOLVER's factors `x`, and its row exchanges `y`, which count from one.
_DETERMINANT_OF_FACTORS = """
EACH(j, 0, n) a[j] = x(j, j), moved[j] = y(0, j) != j + 1;
SYNC;
if (lane == 0) {
  int sign = 1;
  for (int j = 0; j < n; ++j) sign = moved[j] ? -sign : sign;
  determinant(a, n, 1, sign, logs, value, size);
}
"""

_PERMUTATION = """
EACH(i, 0, m) order[i] = i;
EACH(j, 0, steps) other[j] = y(0, j) - 1;
SYNC;
if (lane == 0) for (int j = 0; j < steps; ++j) exchange(order[j], order[other[j]]);
SYNC;
EACH(i, 0, m) rows[i] = order[i];
"""

# With rows of an odd length, a column lies in every bank of shared memory.
_CHOLESKY = """
const int w = n | 1;
GRID(i, 0, n, j, 0, n) a[i * w + j] = j <= i ? x(i, j) : W(0);
for (int j = 0; j < n; ++j) {
  SYNC;
  const F pivot = real(a[j * w + j]), root = sqrt(pivot);
  if (pivot <= 0 && lane == 0) FAIL;
  SYNC;
  EACH(i, j, n) a[i * w + j] = i == j ? W(root) : over(a[i * w + j], root);
  SYNC;
  GRID(i, j + 1, n, c, j + 1, i + 1)
    a[i * w + c] = a[i * w + c] - a[i * w + j] * conjugate(a[c * w + j]);
}
SYNC;
GRID(i, 0, n, j, 0, n) out[i * n + j] = T(a[i * w + j]);
"""


def _factorise(x: Strided, b: Strided | None = None) -> tuple[Strided, Strided, Strided]:
    """Packed LU factors, row exchanges, and which pivot is zero. Solves for the rows of `b`."""
    context, dtype, (count, m, n) = x.context, x.dtype, x.shape
    library, a = libraries(context), transposed(x).copy()
    work = library.work("getrf", dtype, m, n, None, m)
    swaps = empty(context, (count, 1, min(m, n)), dt.int32)
    status, unused = empty(context, (count,), dt.int32), empty(context, (1,), dt.int32)
    for i in range(count):
        library.solver("getrf", dtype, m, n, at(a, i), m, at(work), at(swaps, i), at(status, i))
        if b is not None:
            system = n, b.shape[1], at(a, i), n, at(swaps, i), at(b, i), n
            library.solver("getrs", dtype, AS_IS, *system, at(unused))
    return transposed(a), swaps, status


def _substituted(a: Strided, b: Strided, lower: bool, unit: int) -> Strided:
    """To cuBLAS both are transposed, so the triangle is the other one, and stands on the right."""
    (count, n, k), dtype, blas = b.shape, b.dtype, libraries(a.context).blas
    is_turned = transposed(a).is_dense
    a, x = transposed(a) if is_turned else a.dense(), b.copy()
    half = UPPER if lower != is_turned else LOWER
    for i in range(count):
        if k == 1:
            how = half, AS_IS if is_turned else TRANSPOSED, unit, n
            blas("?trsv_v2", dtype, *how, at(a, i), n, at(x, i), 1)
        else:
            how = half, TRANSPOSED if is_turned else AS_IS, unit, k
            blas("?trsm_v2", dtype, RIGHT, *how, n, ONE[dtype], at(a, i), n, at(x, i), k)
    return x


def _triangular_side(a: Strided) -> bool | None:
    """For one large triangular matrix without a zero on its diagonal, whether it is lower."""
    (count, n, _), (_, down, across), start = a.layout
    if count > 1 or n < _LEAST_INSPECTED:
        return None
    corners = relaid(a, ((2,), ((n - 1) * (down - across),), start + (n - 1) * across)).download()
    if corners.all():
        return None
    for lower in (True, False):
        rest = (1, n - 1, n - 1), a.layout[1], start + (across if lower else down)
        if not corners[1 - lower] and not peaks(triangle(relaid(a, rest), not lower)).any():
            return lower if relaid(a, ((n,), (down + across,), start)).download().all() else None
    return None


def solve(context: Context, node: Node, a: Strided, b: Strided) -> Strided:
    matrices, b = as_stack(a), as_stack(b)
    count, n, k = b.shape
    if batched.suits(b, n * (n + k), _ALONE, _STACKED):
        outputs, arrays = {"out": ((n, k), b.dtype)}, {"a": ("W", n * (n + k))}
        (x,) = batched.launch(_FUNCTIONS, _SOLVE, [matrices, b], outputs, arrays, True, n=n, k=k)
        singular = batched.has_failed(x)
    elif (lower := _triangular_side(matrices)) is not None:
        x, singular = _substituted(matrices, b, lower, 0), False
    else:
        x = sides = transposed(b).copy()
        if not matrices.layout[1][0]:  # one matrix for all
            matrices, sides = cut(matrices, 0, 1), reshaped(x, (1, count * k, n))
        x, singular = transposed(x), _factorise(matrices, sides)[2].download().any()
    if singular:
        raise LinAlgError(f"{node.params[0]}: Singular matrix (shape {a.shape})")
    return reshaped(x, node.shape)


def solve_triangular(context: Context, node: Node, a: Strided, b: Strided) -> Strided:
    a, b, dtype = as_stack(a), as_stack(b), b.dtype
    (_, n, k), (lower, unit) = b.shape, map(int, node.params)
    if not batched.suits(b, n * (n + k), _ALONE, _STACKED):
        return reshaped(_substituted(a, b, bool(lower), unit), node.shape)
    outputs, arrays = {"out": ((n, k), dtype)}, {"a": ("W", n * (n + k))}
    sizes = {"n": n, "k": k, "lower": lower, "unit": unit}
    (x,) = batched.launch(
        _FUNCTIONS, _SOLVE_TRIANGULAR, [a, b], outputs, arrays, False, False, **sizes
    )
    return reshaped(x, node.shape)


def lu_factor(context: Context, node: Node, x: Strided) -> list[Strided]:
    stack, (m, n) = as_stack(x), x.shape[-2:]
    if batched.suits(stack, 2 * m * n, _ALONE, _STACKED):
        outputs = {"packed": ((m, n), x.dtype), "rows": ((m,), dt.int64)}
        arrays = {"a": ("W", m * n), "order": ("int", m)}
        packed, rows = batched.launch(_FUNCTIONS, _LU, [stack], outputs, arrays, m=m, n=n)
    else:
        (packed, swaps, _), steps = _factorise(stack), min(m, n)
        outputs, arrays = {"rows": ((m,), dt.int64)}, {"order": ("int", m), "other": ("int", steps)}
        (rows,) = batched.launch(
            "", _PERMUTATION, [packed, swaps], outputs, arrays, m=m, steps=steps
        )
    return [reshaped(packed, x.shape), reshaped(rows, x.shape[:-1])]


def determinant(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, n, logs = as_stack(x), x.shape[-1], int(node.op is not DET)
    if batched.suits(stack, 2 * n * n, _ALONE, _STACKED):
        body, inputs, arrays = _DETERMINANT, [stack], {"a": ("W", n * n)}
    else:
        body, inputs = _DETERMINANT_OF_FACTORS, list(_factorise(stack)[:2])
        arrays = {"a": ("W", n), "moved": ("int", n)}
    outputs = {"value": ((), x.dtype), "size": ((), dt.real_of(x.dtype))}
    results = batched.launch(_FUNCTIONS, body, inputs, outputs, arrays, n=n, logs=logs)
    results = [reshaped(result, x.shape[:-2]) for result in results]
    return results if logs else results[0]


def _large_cholesky(x: Strided) -> tuple[Strided, bool]:
    n, factors = x.shape[2], transposed(x).copy()
    stopped = libraries(x.context).each("potrf", LOWER, n, factors, n) != 0
    if stopped.any():  # NumPy gives NaN for NaN, not an error
        if not np.isnan(peaks(triangle(x, lower=True)))[stopped].all():
            return x, True
        factors = scaled(factors, np.where(stopped, np.nan, 1))
    return transposed(triangle(factors, lower=False)), False


def cholesky(context: Context, node: Node, x: Strided) -> Strided:
    stack, n = as_stack(x), x.shape[-1]
    if batched.suits(stack, 2 * n * n, _CHOLESKY_ALONE, _STACKED):
        outputs, arrays = {"out": ((n, n), x.dtype)}, {"a": ("W", n * (n | 1))}
        (lower,) = batched.launch("", _CHOLESKY, [stack], outputs, arrays, True, n=n)
        failed = batched.has_failed(lower)
    else:
        lower, failed = _large_cholesky(stack)
    if failed:
        raise LinAlgError(f"cholesky: Matrix is not positive definite (shape {x.shape})")
    return reshaped(lower, x.shape)
