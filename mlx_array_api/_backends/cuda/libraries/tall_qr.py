"""QR of a tall float32 matrix with few columns, in a handful of kernels.

Each block of threads factorises a tile of rows by Householder reflections, in shared memory. The
tiles' triangles are stacked and factorised in turn, and the Q factors multiplied. That is as
stable as reflecting the whole matrix, which takes some thirty launches for each column.
"""

from __future__ import annotations

from functools import cache

import mlx.core as mx

from .... import _dtypes as dt
from ...._primitives.base import Value
from ..card import Card
from ..strided import Strided

MAX_COLUMNS = 64
_LEAST_ROWS = 256
_CELLS = 8192  # of a tile; a block has 48 KiB of shared memory

# Thread t owns row t. Products are added in double precision, so no square leaves the range.
_FACTORISE = """
extern "C" __global__ void kernel(
    const float* in, float* q, float* r, unsigned rows, unsigned k, unsigned tiles) {
  const unsigned LANES = ROWS / COLUMNS, t = threadIdx.x;
  __shared__ float a[COLUMNS][ROWS + 1], taus[COLUMNS], weights[COLUMNS];
  __shared__ double partial[COLUMNS][LANES];
  const unsigned first = blockIdx.x % tiles * ROWS;
  in += ((unsigned long long)(blockIdx.x / tiles) * rows + first) * k;
  q += (unsigned long long)blockIdx.x * ROWS * k;
  r += (unsigned long long)blockIdx.x * k * k;
  for (unsigned i = t; i < ROWS * k; i += ROWS) a[i % k][i / k] = first + i / k < rows ? in[i] : 0;

  // Multiply column j, below the diagonal, by itself and by each later column.
  auto multiply = [&](unsigned j) {
    const unsigned c = t % COLUMNS, lane = t / COLUMNS;
    __syncthreads();
    double sum = 0;
    if (c >= j && c < k)
      for (unsigned i = j + 1 + lane; i < ROWS; i += LANES) sum += (double)a[j][i] * a[c][i];
    partial[c][lane] = sum;
    __syncthreads();
  };
  auto product = [&](unsigned c) {
    double sum = 0;
    for (unsigned lane = 0; lane < LANES; ++lane) sum += partial[c][lane];
    return sum;
  };
  auto reflect = [&](unsigned j, float v) {
    __syncthreads();
    if (t >= j) for (unsigned c = j + 1; c < k; ++c) a[c][t] -= v * weights[c];
  };

  for (unsigned j = 0; j < k; ++j) {
    multiply(j);
    const double head = a[j][j], tail = product(j);
    const double diagonal = tail == 0 ? head : -copysign(sqrt(head * head + tail), head);
    const double tau = tail == 0 ? 0 : (diagonal - head) / diagonal;
    const double scale = tail == 0 ? 0 : 1 / (head - diagonal);
    if (t > j && t < k) weights[t] = tau * (a[t][j] + scale * product(t));
    const float v = t == j ? 1 : a[j][t] * scale;
    reflect(j, v);
    if (t == j) taus[j] = tau;
    if (t >= j) a[j][t] = t == j ? diagonal : v;
  }
  __syncthreads();
  for (unsigned i = t; i < k * k; i += ROWS) {
    const unsigned row = i / k, c = i % k;
    r[i] = row <= c ? a[c][row] : 0;
    if (row < c) a[c][row] = 0;
  }
  for (unsigned j = k; j--;) {
    multiply(j);
    if (t > j && t < k) weights[t] = taus[j] * product(t);
    const float v = t == j ? 1 : a[j][t];
    reflect(j, v);
    if (t >= j) a[j][t] = (t == j) - taus[j] * v;
  }
  __syncthreads();
  for (unsigned i = t; i < ROWS * k; i += ROWS) q[i] = a[i % k][i / k];
}
"""

# LAPACK's signs are those for which elimination on the top of Q - S meets no small pivot.
_SIGNS = f"""
extern "C" __global__ void kernel(const float* top, float* signs, unsigned k) {{
  __shared__ float a[{MAX_COLUMNS}][{MAX_COLUMNS + 1}];
  const unsigned t = threadIdx.x, row = blockIdx.x * k + t;
  for (unsigned c = 0; c < k; ++c) a[t][c] = top[row * k + c];
  for (unsigned j = 0; j < k; ++j) {{
    __syncthreads();
    const bool reflects = fabsf(a[j][j]) < 1;
    const float sign = (a[j][j] < 0) == reflects ? 1 : -1;
    if (t == j) signs[row] = sign;
    if (t > j && reflects) {{
      const float factor = a[t][j] / (a[j][j] - sign);
      for (unsigned c = j + 1; c < k; ++c) a[t][c] -= factor * a[j][c];
    }}
  }}
}}
"""


@cache
def _factoriser(tile_rows: int) -> str:
    sizes = f"#define ROWS {tile_rows}u\n#define COLUMNS {_CELLS // tile_rows}u\n"
    return sizes + _FACTORISE


def _factorise(card: Card, x: Value) -> tuple[Value, Value]:
    """The factors of a stack of matrices, with any signs."""
    count, rows, k = x.shape
    tile_rows = 256 if 256 * k <= _CELLS else 128
    tiles = -(-rows // tile_rows)
    q, r = card.launch(
        card.build(_factoriser(tile_rows)),
        [mx.contiguous(x)],
        [((count * tiles, tile_rows, k), mx.float32), ((count, tiles * k, k), mx.float32)],
        [rows, k, tiles],
        count * tiles,
        tile_rows,
    )
    if tiles > 1:
        mixing, r = _factorise(card, r)
        q = q @ mixing.reshape(count * tiles, k, k)
    return q.reshape(count, -1, k)[:, :rows], r


def suits(x: Strided) -> bool:
    return x.dtype is dt.float32 and x.shape[1] >= _LEAST_ROWS and x.shape[2] <= MAX_COLUMNS


def factors(x: Strided) -> list[Strided]:
    """The reduced factors of a stack, with LAPACK's signs."""
    card, (count, _, k) = x.card, x.shape
    q, r = _factorise(card, x.as_mlx())
    top, wanted = mx.contiguous(q[:, :k]), ((count, 1, k), mx.float32)
    (signs,) = card.launch(card.build(_SIGNS), [top], [wanted], [k], count, k)
    results = q * signs, mx.triu(r * signs.swapaxes(1, 2))
    return [Strided.from_mlx(card, result, x.dtype) for result in results]
