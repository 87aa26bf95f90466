"""LU and Cholesky factors, determinants, and solutions of linear systems."""

from __future__ import annotations

import numpy as np

from ...._base import dtypes as dt
from ...._base import layouts
from ...._base.errors import LinAlgError
from ...._ir.node import Node
from ...._primitives.linalg import DET
from ..context import Context
from ..strided import Strided
from . import teams
from .calls import AS_IS, LOWER, RIGHT, UPPER, constant, lent, libraries, located
from .values import as_stack, cut, peaks, relaid, reshaped, scaled, transposed, triangle

_ALONE, _STACKED = 2 * 48**2, 2 * 256**2  # the most cells that a team takes on
_CHOLESKY_ALONE = 2 * 64**2  # it has no pivots to look for
_MOST_IN_PARTS, _PART = 68, 16  # rows, and sides for each team, that fill shared memory

_FUNCTIONS = """
// Factorise the first n of w columns. Returns the sign of the permutation.
INLINE int eliminate(W* a, int* order, int m, int n, int w, int lane) {
  int sign = 1;
  UNROLL for (int j = 0; j < (m < n ? m : n); ++j) {
    SYNC;
    int p = j;
    W pivot = a[j * w + j];
    const int lanes = TEAM > 1 && m - j > 12 ? 32 : 1;  // that share the search
    for (int i = j + 1 + lane % lanes; i < m; i += lanes)
      if (size_of(a[i * w + j]) > size_of(pivot)) pivot = a[i * w + j], p = i;
    if (lanes > 1) {
      double best = size_of(pivot);
      for (int bit = 1; bit < 32; bit *= 2) {
        const double size = __shfl_xor_sync(~0u, best, bit);
        const int row = __shfl_xor_sync(~0u, p, bit);
        if (size > best || (size == best && row < p)) best = size, p = row;
      }
      pivot = a[p * w + j];
    }
    SYNC;
    if (p != j) sign = -sign;
#if TEAM == 1  // registers cannot be indexed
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
  const double length = magnitude(product);
  if (logs) {
    const bool fits = exponent > -900 && exponent < 900;
    *size = fits ? log(length * two_to(exponent)) : log(length) + exponent * 0.6931471805599453;
    // NumPy takes a real NaN for positive.
    W phase = W(length == 0 ? 0 : sign);
    for (int j = 0; j < n && length != 0; ++j) {
      const W p = pivots[j * step];
      phase = phase * (sizeof(W) == 8 ? W(real(p) < 0 ? -1 : 1) : over(p, magnitude(p)));
    }
    *value = T(phase);
  } else {
    exponent = exponent < -2000 ? -2000 : exponent > 2000 ? 2000 : exponent;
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

# One system whose sides would not fit in shared memory. Each team factorises it, for k of them.
_SOLVE_IN_PARTS = """
const int w = n + k;
GRID(i, 0, n, j, 0, n) a[i * w + j] = x(i, j);
GRID(i, 0, n, j, 0, k) a[i * w + n + j] = matrix * k + j < sides ? y(i, matrix * k + j) : W(0);
eliminate(a, 0, n, n, w, lane);
EACH(j, 0, n) if (a[j * w + j] == W(0)) FAIL;
substitute(a, n, w, false, lane);
GRID(j, 0, k, i, 0, n) out[j * n + i] = T(a[i * w + n + j]);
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
  const double pivot = real(a[j * w + j]), root = sqrt(pivot);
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


def _factorise(x: Strided, b: Strided | None = None) -> tuple[Strided, Strided, bool]:
    """Packed LU factors, row exchanges, and whether a pivot is zero. Solves for the rows of `b`."""
    context, dtype, (count, m, n) = x.context, x.dtype, x.shape
    library = libraries(context)
    size = library.work_size("getrf", dtype, m, n, None, m)
    values = [transposed(x).copy(), *([] if b is None else [b])]
    wanted = ((count, 1, min(m, n)), dt.int32), ((count, 2), dt.int32), ((size,), dtype)
    with located(context, *values, *wanted) as (a, *sides, swaps, status, work):
        for i in range(count):
            library.solver("getrf", dtype, m, n, a[i], m, work.address, swaps[i], status[i])
            for side in sides:
                system = n, side.value.shape[1], a[i], n, swaps[i], side[i], n
                library.solver("getrs", dtype, AS_IS, *system, status[i] + 4)
        return transposed(a.value), swaps.value, bool(status.read()[:, 0].any())


def _solve_in_parts(a: Strided, b: Strided) -> Strided:
    _, n, sides = b.shape
    k = _PART + (n + 1) % 2  # rows of an odd length
    parts = -(-sides // k)
    inputs = [relaid(x, layouts.broadcast(x.layout, (parts, *x.shape[1:]))) for x in (a, b)]
    outputs, arrays = {"out": ((k, n), b.dtype)}, {"a": ("W", n * (n + k))}
    (x,) = teams.launch(
        _FUNCTIONS, _SOLVE_IN_PARTS, inputs, outputs, arrays, True, n=n, k=k, sides=sides
    )
    return transposed(cut(reshaped(x, (1, parts * k, n)), 1, sides))


def solve(context: Context, node: Node, a: Strided, b: Strided) -> Strided:
    matrices, b = as_stack(a), as_stack(b)
    count, n, k = b.shape
    if teams.suits(b, n * (n + k), _ALONE, _STACKED):
        outputs, arrays = {"out": ((n, k), b.dtype)}, {"a": ("W", n * (n + k))}
        (x,) = teams.launch(_FUNCTIONS, _SOLVE, [matrices, b], outputs, arrays, True, n=n, k=k)
        singular = teams.has_failed(x)
    elif count == 1 and b.dtype.kind == "f" and n <= _MOST_IN_PARTS and k <= 128 * _PART:
        x = _solve_in_parts(matrices, b)
        singular = teams.has_failed(x)
    else:
        x = sides = transposed(b).copy()
        if not matrices.layout[1][0]:  # one matrix for all
            matrices = relaid(matrices, layouts.narrow(matrices.layout, 0, 0, 1))
            sides = reshaped(x, (1, count * k, n))
        x, singular = transposed(x), _factorise(matrices, sides)[2]
    if singular:
        raise LinAlgError(f"{node.params[0]}: Singular matrix (shape {a.shape})")
    return reshaped(x, node.shape)


def solve_triangular(context: Context, node: Node, a: Strided, b: Strided) -> Strided:
    a, b, dtype = as_stack(a), as_stack(b), b.dtype
    (count, n, k), (lower, unit) = b.shape, map(int, node.params)
    if teams.suits(b, n * (n + k), _ALONE, _STACKED):
        outputs, arrays = {"out": ((n, k), dtype)}, {"a": ("W", n * (n + k))}
        sizes = {"n": n, "k": k, "lower": lower, "unit": unit}
        (x,) = teams.launch(
            _FUNCTIONS, _SOLVE_TRIANGULAR, [a, b], outputs, arrays, False, False, **sizes
        )
        return reshaped(x, node.shape)
    # To cuBLAS both are transposed, so the triangle is the other one, and stands on the right.
    how = RIGHT, UPPER if lower else LOWER, AS_IS, unit, k, n, constant(1, dtype)
    matrices, result = lent(context, a.dense(), b.copy())
    for i in range(count):
        libraries(context).blas("trsm_v2", dtype, *how, matrices[i], n, result[i], k)
    return reshaped(result.value, node.shape)


def lu_factor(context: Context, node: Node, x: Strided) -> list[Strided]:
    stack, (m, n) = as_stack(x), x.shape[-2:]
    if teams.suits(stack, 2 * m * n, _ALONE, _STACKED):
        outputs = {"packed": ((m, n), x.dtype), "rows": ((m,), dt.int64)}
        arrays = {"a": ("W", m * n), "order": ("int", m)}
        packed, rows = teams.launch(_FUNCTIONS, _LU, [stack], outputs, arrays, m=m, n=n)
    else:
        (packed, swaps, _), steps = _factorise(stack), min(m, n)
        outputs, arrays = {"rows": ((m,), dt.int64)}, {"order": ("int", m), "other": ("int", steps)}
        (rows,) = teams.launch("", _PERMUTATION, [packed, swaps], outputs, arrays, m=m, steps=steps)
    return [reshaped(packed, x.shape), reshaped(rows, x.shape[:-1])]


def determinant(context: Context, node: Node, x: Strided) -> Strided | list[Strided]:
    stack, n, logs = as_stack(x), x.shape[-1], int(node.op is not DET)
    if teams.suits(stack, 2 * n * n, _ALONE, _STACKED):
        body, inputs, arrays = _DETERMINANT, [stack], {"a": ("W", n * n)}
    else:
        body, inputs = _DETERMINANT_OF_FACTORS, list(_factorise(stack)[:2])
        arrays = {"a": ("W", n), "moved": ("int", n)}
    outputs = {"value": ((), x.dtype), "size": ((), dt.real_of(x.dtype))}
    results = teams.launch(_FUNCTIONS, body, inputs, outputs, arrays, n=n, logs=logs)
    results = [reshaped(result, x.shape[:-2]) for result in results]
    return results if logs else results[0]


def _large_cholesky(x: Strided) -> tuple[Strided, bool]:
    context, dtype, (count, n, _) = x.context, x.dtype, x.shape
    library = libraries(context)
    size = library.work_size("potrf", dtype, LOWER, n, None, n)
    wanted = ((count,), dt.int32), ((size,), dtype)
    with located(context, transposed(x).copy(), *wanted) as (a, status, work):
        for i in range(count):
            library.solver("potrf", dtype, LOWER, n, a[i], n, work.address, size, status[i])
        stopped = status.read() != 0
    factors = a.value
    if stopped.any():  # NumPy gives NaN for NaN, not an error
        if not np.isnan(peaks(triangle(x, lower=True)))[stopped].all():
            return x, True
        factors = scaled(factors, np.where(stopped, np.nan, 1))
    return transposed(triangle(factors, lower=False)), False


def cholesky(context: Context, node: Node, x: Strided) -> Strided:
    stack, n = as_stack(x), x.shape[-1]
    if teams.suits(stack, 2 * n * n, _CHOLESKY_ALONE, _STACKED):
        outputs, arrays = {"out": ((n, n), x.dtype)}, {"a": ("W", n * (n | 1))}
        (lower,) = teams.launch("", _CHOLESKY, [stack], outputs, arrays, True, n=n)
        failed = teams.has_failed(lower)
    else:
        lower, failed = _large_cholesky(stack)
    if failed:
        raise LinAlgError(f"cholesky: Matrix is not positive definite (shape {x.shape})")
    return reshaped(lower, x.shape)
