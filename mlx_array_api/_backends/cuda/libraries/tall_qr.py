"""QR of a tall real matrix with few columns, by way of its Gram matrix.

A pass finds the Cholesky factor R of X'X in double precision, and replaces X by X / R. Each row is
found by substitution, so the product of the factors stays within rounding of the input, whatever
its condition. Only orthogonality suffers, by the square of the inverse of R. That is measured, and
passes are repeated until it is small: once for most singles, and once or twice for most doubles.

If X'X is singular to working precision, its diagonal is raised a little. Noise the size of a
rounding error is then added to X / R, and later passes grow it into the columns that Q lacks.
"""

from __future__ import annotations

from functools import cache

import numpy as np

from ...._base import dtypes as dt
from ...._ir.program import Step
from ...._primitives.reduction import SUM
from ..context import allocation
from ..handwritten import parts_of
from ..strided import Strided
from . import teams, tiles
from .calls import AS_IS, LEFT, LOWER, constant, lent, libraries
from .values import fused, transposed, typed, where_is

_OWN_COLUMNS = 64  # that fit in a thread's registers; cuBLAS divides more, and adds no noise
_MAX_COLUMNS = 256
_MAX_PASSES = 6  # doubles without full rank need four
#: How a pass ended. The greatest stands for a whole stack.
_DONE, _ROUGH, _SINGULAR, _FAILED = range(4)

_BLOCKS = 768  # twice as many as a large card runs at once
_GRAM_THREADS, _DIVIDE_THREADS = 288, 128
_CELLS = 16 * _GRAM_THREADS  # that a block holds at once
_MAX_STAGES = 16  # so that no thread's sum is long enough to lose digits

# Column c belongs to set c % SETS. A thread multiplies the four columns of one set by those of
# another, over some of the rows.
_GRAM = f"""
extern "C" __global__ void __launch_bounds__({_GRAM_THREADS}, 3) kernel(const T* __restrict__ in,
    double* __restrict__ out, int start, int step, int down, int across, unsigned m, unsigned n,
    unsigned parts, unsigned span) {{
  const unsigned THREADS = {_GRAM_THREADS}, ROWS = {_CELLS} / N, SETS = N / 4;
  const unsigned PAIRS = SETS * (SETS + 1) / 2, GROUPS = THREADS / PAIRS;
  __shared__ double tile[ROWS * (N + 1)];
  const unsigned t = threadIdx.x, group = t / PAIRS, first = blockIdx.x % parts * span;
  unsigned left = t % PAIRS, right = 0;
  while (left > right) left -= ++right;
  in += start + (int)(blockIdx.x / parts) * step;
  double sums[16] = {{}};
  for (unsigned top = first; top < min(first + span, m); top += ROWS) {{
#pragma unroll 1
    for (unsigned half = 0; half < 16; half += 8) {{
      T values[8];
#pragma unroll
      for (unsigned k = 0; k < 8; ++k) {{
        const unsigned e = t + (half + k) * THREADS;
        const unsigned i = top + (BY_ROWS ? e / N : e % ROWS), j = BY_ROWS ? e % N : e / ROWS;
        values[k] = i < m && j < n ? in[(int)i * down + (int)j * across] : 0;
      }}
#pragma unroll
      for (unsigned k = 0; k < 8; ++k) {{
        const unsigned e = t + (half + k) * THREADS;
        const unsigned i = BY_ROWS ? e / N : e % ROWS, j = BY_ROWS ? e % N : e / ROWS;
        const double x = values[k];
        // A column whose squares underflow must not pass for zero.
        const bool tiny = sizeof(T) == 8 && x != 0 && fabs(x) < 0x1p-500;
        if (e < ROWS * N) tile[i * (N + 1) + j] = tiny ? 0x1p-500 : x;
      }}
    }}
    __syncthreads();
    if (group < GROUPS) for (unsigned i = group; i < min(ROWS, m - top); i += GROUPS) {{
      const double* row = tile + i * (N + 1);
#pragma unroll
      for (unsigned k = 0; k < 16; ++k)
        sums[k] = fma(row[left + k / 4 * SETS], row[right + k % 4 * SETS], sums[k]);
    }}
    __syncthreads();
  }}
#pragma unroll
  for (unsigned k = 0; k < 16; ++k) tile[k * THREADS + t] = sums[k];
  __syncthreads();
  for (unsigned e = t; e < 16 * PAIRS; e += THREADS) {{
    double sum = 0;
    for (unsigned g = 0; g < GROUPS; ++g) sum += tile[e / PAIRS * THREADS + g * PAIRS + e % PAIRS];
    out[(uint64)blockIdx.x * 16 * PAIRS + e] = sum;
  }}
}}"""

# From the sums `x` of the matrix `y`, this finds the pass's `factor`, and `r`, its product with the
# factor `z` of earlier passes.
_FACTORISE = f"""
auto gram = [&](int i, int j) {{
  if (n > {_OWN_COLUMNS}) return x(i, j);
  if (i % sets > j % sets) exchange(i, j);
  return x(i / sets * 4 + j / sets, j % sets * (j % sets + 1) / 2 + i % sets);
}};
EACH(j, 0, n) norms[j] = sqrt(gram(j, j));
SYNC;
int state = {_DONE};
for (int j = 0; j < n; ++j) {{
  if (norms[j] == 0 && state == {_DONE}) state = {_SINGULAR};
  if (norms[j] != 0 && !(norms[j] > 0x1p-400 && norms[j] < 0x1p400)) state = {_FAILED};
}}
// Elimination on columns of unit length leaves their factor in the upper triangle, and its inverse
// in the lower, both but for the roots of the pivots.
for (double shift = 0; state != {_FAILED}; shift = 0x1p-38) {{
  GRID(i, 0, n, j, 0, n) {{
    const double size = norms[i] * norms[j];
    a[i * n + j] = i == j ? 1 + shift : i < j && size != 0 ? gram(i, j) / size : 0;
  }}
  for (int j = 0; j < n; ++j) {{
    SYNC;
    const double inverse = 1 / a[j * n + j];
    GRID(i, j + 1, n, c, 0, n) if (c <= j || c >= i)
      a[i * n + c] -= a[j * n + i] * inverse * (c == j ? 1 : a[j * n + c]);
  }}
  EACH(j, 0, n) {{
    double sum = 1;
    for (int c = 0; c < j; ++c) sum += squared(a[j * n + c]);
    growths[j] = a[j * n + j] > 0 ? sum / a[j * n + j] : xp::infinity();
  }}
  SYNC;
  double growth = 0;  // by which errors in the sums are multiplied in Q'Q
  for (int j = 0; j < n; ++j) growth = xp::maximum(growth, growths[j]);
  if (growth > (single ? 0x1p22 : 8) && state == {_DONE}) state = {_ROUGH};
  if (growth < 0x1p40) break;
  state = shift ? {_FAILED} : {_SINGULAR};
}}
if (state != {_FAILED}) {{
  GRID(i, 0, n, j, 0, n)
    factor[i * n + j] = i <= j && norms[i] != 0 ? a[i * n + j] / sqrt(a[i * n + i]) * norms[j] : 0;
  SYNC;
  // LAPACK's signs S are those for which elimination on the top of X - S R meets no small pivot.
  if (signs && state == {_DONE}) {{
    GRID(i, 0, n, j, 0, n) a[i * n + j] = y(i, j);
    for (int j = 0; j < n; ++j) {{
      SYNC;
      const double head = a[j * n + j], length = factor[j * n + j], sign = head < 0 ? 1 : -1;
      // It keeps the sign if there are only zeros below, and just reflections can tell that.
      if (fabs(head) > length * (1 - 0x1p-20)) state = {_FAILED};
      const double inverse = 1 / (head - sign * length);
      GRID(i, j + 1, n, c, j + 1, n)
        a[i * n + c] -= a[i * n + j] * inverse * (a[j * n + c] - sign * factor[j * n + c]);
    }}
    SYNC;
    GRID(i, 0, n, j, i, n) if (!(a[i * n + i] < 0)) factor[i * n + j] = 0 - factor[i * n + j];
    SYNC;
  }}
  GRID(i, 0, n, j, 0, n) {{
    double sum = is_first ? factor[i * n + j] : 0;
    if (!is_first) for (int k = i; k <= j; ++k) sum += factor[i * n + k] * z(k, j);
    r[i * n + j] = sum;
  }}
}}
if (lane == 0) *status = state;
"""

# A thread keeps a row in its registers. The result is column-major.
_DIVIDE = f"""
extern "C" __global__ void __launch_bounds__({_DIVIDE_THREADS}, 3) kernel(const T* __restrict__ in,
    const double* __restrict__ factor, T* __restrict__ out, int start, int step, int down,
    int across, unsigned m, unsigned n, unsigned parts, unsigned seed, float noise) {{
  const unsigned THREADS = {_DIVIDE_THREADS}, t = threadIdx.x, matrix = blockIdx.x / parts;
  __shared__ complex128 pairs[N * N / 2];  // so aligned that two are read at once
  __shared__ T tile[THREADS][5];
  double* r = (double*)pairs;
  in += start + (int)matrix * step, factor += (uint64)matrix * n * n, out += matrix * m * n;
  for (unsigned e = t; e < N * N; e += THREADS)
    r[e] = e / N < n && e % N < n ? factor[e / N * n + e % N] : 0;
  __syncthreads();
  if (t < n && r[t * N + t] != 0) r[t * N + t] = 1 / r[t * N + t];
  for (unsigned top = blockIdx.x % parts * THREADS; top < m; top += parts * THREADS) {{
    __syncthreads();
    // Four threads read four rows together, four columns at a time, and then trade.
    T given[N];
#pragma unroll
    for (unsigned c = 0; c < N; ++c) {{
      const unsigned i = top + (BY_ROWS ? t / 4 * 4 + c % 4 : t);
      const unsigned j = BY_ROWS ? c / 4 * 4 + t % 4 : c;
      given[c] = i < m && (c < N - 4 || j < n) ? in[(int)i * down + (int)j * across] : 0;
    }}
    double x[N];
#pragma unroll
    for (unsigned c = 0; c < N; c += 4) {{
      if (BY_ROWS) {{
        __syncwarp();
#pragma unroll
        for (unsigned k = 0; k < 4; ++k) tile[t / 4 * 4 + k][t % 4] = given[c + k];
        __syncwarp();
      }}
#pragma unroll
      for (unsigned k = 0; k < 4; ++k) x[c + k] = BY_ROWS ? tile[t][k] : given[c + k];
    }}
    // Each turn finishes four columns and moves the rest up. Unrolled, it takes seconds to compile.
#pragma unroll 1
    for (unsigned j = 0; j < n; j += 4) {{
      const double* corner = r + j * N + j;
      double q[4];
#pragma unroll
      for (unsigned k = 0; k < 4; ++k) {{
        q[k] = x[k];
#pragma unroll
        for (unsigned i = 0; i < k; ++i) q[k] = fma(-q[i], corner[i * N + k], q[k]);
        q[k] *= corner[k * N + k];
      }}
#pragma unroll
      for (unsigned first = 4; first < N; first += 12) {{
        if (j + first >= n) break;
#pragma unroll
        for (unsigned c = first; c < first + 12 && c < N; ++c) {{
          x[c - 4] = x[c];
#pragma unroll
          for (unsigned i = 0; i < 4; ++i) x[c - 4] = fma(-q[i], corner[i * N + c], x[c - 4]);
        }}
      }}
#pragma unroll
      for (unsigned k = 0; k < 4; ++k) {{
        const unsigned at = (j + k) * m + top + t;
        if (noise != 0) {{
          unsigned bits = at + seed * 0x9e3779b9;
          for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 16) * 0x45d9f3b;
          q[k] += (int)bits * 0x1p-31 * noise;
        }}
        if (top + t < m && j + k < n) out[at] = q[k];
      }}
    }}
  }}
}}"""


@cache
def _source(text: str, dtype: dt.DType, sets: int, by_rows: bool) -> str:
    return typed(f"#define N {4 * sets}u\n#define BY_ROWS {int(by_rows)}{text}", dtype)


def _binary(text: str, x: Strided) -> bytes:
    (_, _, n), (_, down, across), _ = x.layout
    return x.context.build(_source(text, x.dtype, parts_of(n, 4), abs(across) < abs(down)))


def _gram(x: Strided) -> Strided:
    """The products of the columns, as a matrix, or as 16 numbers for each pair of sets."""
    context, (count, m, n) = x.context, x.shape
    if n > _OWN_COLUMNS:
        x = x if x.dtype is dt.float64 else x.copy(dt.float64)
        return tiles.multiply(transposed(x), x)
    sets = parts_of(n, 4)
    rows, pairs = _CELLS // (4 * sets), sets * (sets + 1) // 2
    span = rows * min(parts_of(count * m, rows * _BLOCKS), _MAX_STAGES)
    parts = parts_of(m, span)
    shape = (count, 16, pairs) if parts == 1 else (count, parts, 16, pairs)
    (array,) = context.launch(
        _binary(_GRAM, x),
        [x.array],
        [allocation(shape, dt.float64)],
        [*where_is(x), m, n, parts, span],
        count * parts,
        _GRAM_THREADS,
    )
    sums = Strided.over(context, array, shape, dt.float64)
    total = Step(SUM, (0,), ((1,), False), (count, 16, pairs), dt.float64)
    return sums if parts == 1 else fused([sums], total)


def _divided(x: Strided, factor: Strided, seed: int, noisy: bool) -> Strided:
    context, (count, m, n) = x.context, x.shape
    parts = min(parts_of(m, _DIVIDE_THREADS), parts_of(_BLOCKS, count))
    noise = noisy * (2.0**-23 if x.dtype is dt.float32 else 2.0**-52) / m**0.5
    (array,) = context.launch(
        _binary(_DIVIDE, x),
        [x.array, factor.array],
        [allocation((count, n, m), x.dtype)],
        [*where_is(x), m, n, parts, seed, float(np.float32(noise))],
        count * parts,
        _DIVIDE_THREADS,
    )
    return transposed(Strided.over(context, array, (count, n, m), x.dtype))


def _divided_by_cublas(x: Strided, factor: Strided) -> Strided:
    """To cuBLAS both are transposed, so the triangle is a lower one, and stands on the left."""
    context, (count, m, n) = x.context, x.shape
    how = LEFT, LOWER, AS_IS, 0, n, m, constant(1, dt.float64)
    triangles, result = lent(context, factor, x.copy(dt.float64))
    for i in range(count):
        libraries(context).blas("trsm_v2", dt.float64, *how, triangles[i], n, result[i], n)
    return result.value if x.dtype is dt.float64 else result.value.copy(x.dtype)


def suits(x: Strided) -> bool:
    _, m, n = x.shape
    return x.dtype.kind == "f" and n <= _MAX_COLUMNS and m >= (2 if n <= _OWN_COLUMNS else n) * n


def factors(x: Strided, with_q: bool, signs: bool) -> list[Strided] | None:
    """The reduced factors of a stack, or None if they need reflections after all.

    That is so for values that are not finite, doubles whose squares leave the range, many columns
    without full rank, and, for LAPACK's `signs`, a column with next to nothing below the diagonal.
    """
    n, r = x.shape[2], x
    is_own = n <= _OWN_COLUMNS
    outputs = {"factor": ((n, n), dt.float64), "r": ((n, n), x.dtype), "status": ((), dt.int32)}
    arrays = {"a": ("W", n * n), "norms": ("W", n), "growths": ("W", n)}
    sizes = {"n": n, "sets": parts_of(n, 4), "single": int(x.dtype is dt.float32)}
    for turn in range(_MAX_PASSES):
        sizes |= {"signs": int(signs), "is_first": int(not turn)}
        inputs = [_gram(x), x, r]
        factor, r, status = teams.launch(
            "", _FACTORISE, inputs, outputs, arrays, False, True, **sizes
        )
        state = int(status.download().max())
        if state >= (_FAILED if is_own else _SINGULAR):
            break
        if with_q or state != _DONE:
            noisy = state == _SINGULAR
            x = _divided(x, factor, turn, noisy) if is_own else _divided_by_cublas(x, factor)
        if state == _DONE:
            return [x, r]
    return None
