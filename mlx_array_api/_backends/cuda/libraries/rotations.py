"""Eigenvalues and singular values of small matrices, by Jacobi's rotations.

In each round of a sweep the columns meet in pairs, as in a tournament, and all pairs are rotated
at once. Each function returns None if an element is not finite.
"""

from __future__ import annotations

from functools import cache

from ...._base import dtypes as dt
from ..strided import Strided
from . import reflections, teams

_FUNCTIONS = (
    reflections.FUNCTIONS
    + """
#define SWEEPS 64  // about ten are needed
#define TOLERANCE (sizeof(R) == 4 ? 0x1p-32 : 0x1p-53)
// The columns of pair t in a round. With an odd number of them, q may be the one that is missing.
#define PAIR(t) \\
  const int p = round + t < rounds ? round + t : round + t - rounds; \\
  const int q = t == 0 ? rounds : round >= t ? round - t : round - t + rounds
// The rotation that makes [[a, off], [conj(off), b]] diagonal. Returns what passes from a to b.
INLINE double rotation(double a, double b, W off, double& cosine, W& sine) {
  const double size = sqrt(squared(off)), gap = b - a;
  const double tangent = copysign(2 * size, gap) / (fabs(gap) + sqrt(gap * gap + 4 * size * size));
  cosine = 1 / sqrt(1 + tangent * tangent);
  sine = times(off, tangent * cosine / size);
  return tangent * size;
}
INLINE void rotate(W& p, W& q, double cosine, W sine) {
  const W old = p;
  p = times(old, cosine) - conjugate(sine) * q;
  q = sine * old + times(q, cosine);
}
// How many of the values come before the one at c, if they are sorted upward or, by -1, downward.
INLINE int rank_of(const double* values, int n, int c, double way) {
  int rank = 0;
  for (int j = 0; j < n; ++j)
    rank += values[j] == values[c] ? j < c : way * values[j] < way * values[c];
  return rank;
}
"""
)

_SWEEP = """
const int rounds = 2 * pairs - 1;
if (vectors) GRID(i, 0, n, j, 0, n) v[i * n + j] = W(i == j);
if (lane == 0) moved[0] = scale == scale ? 0 : -1;
if (lane == 0 && scale != scale) FAIL;
for (int sweep = 0; sweep < SWEEPS; ++sweep) {
  SYNC;
  const bool settled = moved[0] != sweep;
  SYNC;
  if (settled) break;
  for (int round = 0; round < rounds; ++round) {
    ROUND
    if (vectors) GRID(i, 0, n, t, 0, pairs) {
      PAIR(t);
      if (sines[t] != W(0)) rotate(v[i * n + p], v[i * n + q], cosines[t], sines[t]);
    }
    SYNC;
  }
}
"""

# The diagonal is kept apart, in `d`.
_EIGH = (
    """
GRID(i, 0, n, j, 0, n) a[i * n + j] = j <= i ? x(i, j) : conjugate(x(j, i));
const double scale = normalise(a, d, n, n, lane);
EACH(i, 0, n) d[i] = real(a[i * n + i]), a[i * n + i] = W(0);
"""
    + _SWEEP.replace(
        "ROUND",
        """
    EACH(t, 0, pairs) {
      PAIR(t);
      sines[t] = W(0);
      if (q < n && squared(a[p * n + q]) > TOLERANCE * TOLERANCE * fabs(d[p] * d[q]) + 1e-60) {
        const double passed = rotation(d[p], d[q], a[p * n + q], cosines[t], sines[t]);
        d[p] -= passed, d[q] += passed, moved[0] = sweep + 1;
        a[p * n + q] = a[q * n + p] = W(0);
      }
    }
    SYNC;
    GRID(i, 0, n, t, 0, pairs) {
      PAIR(t);
      if (sines[t] != W(0)) rotate(a[i * n + p], a[i * n + q], cosines[t], sines[t]);
    }
    SYNC;
    GRID(t, 0, pairs, c, 0, n) {
      PAIR(t);
      if (sines[t] != W(0)) rotate(a[p * n + c], a[q * n + c], cosines[t], conjugate(sines[t]));
    }
""",
    )
    + """
EACH(c, 0, n) {
  const int rank = rank_of(d, n, c, 1);
  values[rank] = d[c] * scale;
  if (vectors) for (int i = 0; i < n; ++i) basis[i * n + rank] = T(v[i * n + c]);
}
"""
)

# Rotations make the columns orthogonal. Their Q factor is then U, even where some are zero.
_SVD = (
    """
GRID(i, 0, m, j, 0, n) a[i * n + j] = x(i, j);
const double scale = normalise(a, d, m, n, lane);
"""
    + _SWEEP.replace(
        "ROUND",
        """
    GRID(part, 0, parts, t, 0, pairs) {
      PAIR(t);
      double left = 0, right = 0;
      W off = W(0);
      if (q < n) for (int i = part; i < m; i += parts) {
        const W one = a[i * n + p], other = a[i * n + q];
        left += squared(one), right += squared(other), off = off + conjugate(one) * other;
      }
      const int at = part * pairs + t;
      lefts[at] = left, rights[at] = right, offs[at] = off;
    }
    SYNC;
    EACH(t, 0, pairs) {
      double left = 0, right = 0;
      W off = W(0);
      for (int at = t; at < parts * pairs; at += pairs)
        left += lefts[at], right += rights[at], off = off + offs[at];
      sines[t] = W(0);
      const double least = (m + 8) * TOLERANCE * TOLERANCE * left * right;
      if (left > 1e-40 && right > 1e-40 && squared(off) > least)
        rotation(left, right, off, cosines[t], sines[t]), moved[0] = sweep + 1;
    }
    SYNC;
    GRID(i, 0, m, t, 0, pairs) {
      PAIR(t);
      if (sines[t] != W(0)) rotate(a[i * n + p], a[i * n + q], cosines[t], sines[t]);
    }
""",
    )
    + """
EACH(c, 0, n) d[c] = length_of(a + c, 0, m, n);
SYNC;
EACH(c, 0, n) {
  const int rank = rank_of(d, n, c, -1);
  values[rank] = d[c] * scale;
  if (vectors) {
    for (int i = 0; i < n; ++i) vh[rank * n + i] = T(conjugate(v[i * n + c]));
    for (int i = 0; i < m; ++i) b[i * n + rank] = a[i * n + c];
  }
}
if (vectors) {
  factorise(b, v, a, m, n, k, lane);
  GRID(i, 0, m, j, 0, k)
    u[i * k + j] = T(j < n && real(b[j * n + j]) < 0 ? -a[i * k + j] : a[i * k + j]);
}
"""
)

# For real matrices of moderate size. Eight threads keep two columns in their registers, with those
# of V below them. After each rotation they pass one to a neighbour, leftward and rightward in turn,
# so that in a sweep all columns meet and end in reverse order. It fails if one is next to zero.
_SVD_IN_REGISTERS = """
const int own = lane / 8, row = lane % 8, CELLS = UPPER + LOWER;
const bool works = lane / 32 * 4 < pairs;
auto total = [&](double x) {
  for (int bit = 1; bit < 8; bit *= 2) x += __shfl_xor_sync(~0u, x, bit);
  return x;
};
double columns[2][CELLS], top = 0;
double (&p)[CELLS] = columns[0], (&q)[CELLS] = columns[1];
UNROLLED(side, 2) UNROLLED(e, CELLS) {
  const int c = 2 * own + side, i = 8 * (e < UPPER ? e : e - UPPER) + row;
  columns[side][e] = c >= n ? 0 : e >= UPPER ? i == c : i < m ? x(i, c) : 0;
  if (e < UPPER) top = xp::maximum(top, fabs(columns[side][e]));
}
for (int bit = 1; bit < 32; bit *= 2) top = xp::maximum(top, __shfl_xor_sync(~0u, top, bit));
if (lane % 32 == 0) d[lane / 32] = top, moved[0] = 0;
SYNC;
for (int warp = 0; warp < TEAM / 32; ++warp) top = xp::maximum(top, d[warp]);
const int exponent = exponent_of(top);
UNROLLED(side, 2) UNROLLED(e, UPPER) columns[side][e] *= two_to(-exponent);

int sweep = 0;
auto meet = [&](bool at_end, double (&passed)[CELLS], int from, int to) {
  if (works) {
    double left = 0, right = 0, off = 0, cosine = !at_end, sine = at_end;
    UNROLLED(e, UPPER)
      left = fma(p[e], p[e], left), right = fma(q[e], q[e], right), off = fma(p[e], q[e], off);
    left = total(left), right = total(right), off = total(off);
    const double least = (m + 8) * TOLERANCE * TOLERANCE * left * right, gap = right - left;
    if (!at_end && left > 1e-40 && right > 1e-40 && off * off > least) {
      const double square = 4 * off * off, side = fabs(gap) + sqrt(fma(gap, gap, square));
      const double inverse = 1 / sqrt(fma(side, side, square));
      cosine = side * inverse, sine = (gap < 0 ? -2 : 2) * off * inverse;
      const double excess = fma(sine, sine, fma(cosine, cosine, -1.0)) / 2;
      cosine = fma(-excess, cosine, cosine), sine = fma(-excess, sine, sine);
      // Rotations as slight as this disturb the other pairs by less than the tolerance.
      const double slight = TOLERANCE / 64;
      if (sine * sine > slight || off * off > slight * left * right) moved[0] = sweep + 1;
    }
    if (sine != 0) UNROLLED(e, CELLS) {
      const double old = p[e];
      p[e] = fma(cosine, old, -sine * q[e]), q[e] = fma(sine, old, cosine * q[e]);
    }
    UNROLLED(e, CELLS) slots[e * TEAM + 8 * from + row] = passed[e];
  }
  SYNC;
  if (works) UNROLLED(e, CELLS) passed[e] = slots[e * TEAM + 8 * to + row];
};
const int next = own == pairs - 1 ? 0 : own < pairs ? own + 1 : own;
do {
  for (int round = 0; round < pairs; ++round)
    meet(false, q, own, next), meet(own == pairs - 1, p, next, own);
} while (moved[0] > sweep++ && sweep < SWEEPS);

const int missing = n % 2 == 0 ? -1 : sweep % 2 ? 0 : n;  // the column that fills an odd number up
UNROLLED(side, 2) {
  double sum = 0;
  UNROLLED(e, UPPER) sum = fma(columns[side][e], columns[side][e], sum);
  sum = total(sum);
  if (row == 0) d[2 * own + side] = sqrt(sum);
}
SYNC;
UNROLLED(side, 2) {
  const int c = 2 * own + side;
  if (own >= pairs || c == missing) continue;
  const int rank = rank_of(d, 2 * pairs, c, -1);
  if (!(d[c] > 2e-20 && xp::is_finite(top))) { FAIL; continue; }
  if (row == 0) values[rank] = d[c] * two_to(exponent);
  if (LOWER) UNROLLED(e, CELLS) {
    const int i = 8 * (e < UPPER ? e : e - UPPER) + row;
    if (e < UPPER && i < m) u[i * n + rank] = columns[side][e] / d[c];
    if (e >= UPPER && i < n) vh[rank * n + i] = columns[side][e];
  }
}
"""
_LEAST_IN_REGISTERS, _MOST_IN_REGISTERS = 12, 64


@cache
def _functions_for(upper: int, lower: int) -> str:
    """With the number of elements that a thread holds of a column, and of one of V."""
    return f"""{_FUNCTIONS}
#define UPPER {upper}
#define LOWER {lower}
#define UNROLLED(i, end) _Pragma("unroll") for (int i = 0; i < (end); ++i)
"""


def _arrays(n: int, vectors: bool) -> dict[str, tuple[str, int]]:
    pairs = (n + 1) // 2
    return {
        "d": ("double", n),
        "cosines": ("double", pairs),
        "sines": ("W", pairs),
        "moved": ("int", 1),
        "v": ("W", n * n * vectors),
    }


def eigh(x: Strided, vectors: bool) -> list[Strided] | None:
    """Eigenvalues and eigenvectors. The second are empty unless they are asked for."""
    n = x.shape[2]
    outputs = {"values": ((n,), dt.real_of(x.dtype)), "basis": ((n * vectors, n), x.dtype)}
    arrays = {"a": ("W", n * n), **_arrays(n, vectors)}
    sizes = {"n": n, "pairs": (n + 1) // 2, "vectors": int(vectors)}
    results = teams.launch(_FUNCTIONS, _EIGH, [x], outputs, arrays, True, True, **sizes)
    return None if teams.has_failed(results[0]) else results


def svd(x: Strided, k: int) -> list[Strided] | None:
    """U with `k` columns, the values, and Vh, of matrices that are not wide. Zero means neither."""
    (_, m, n), vectors = x.shape, k > 0
    pairs, parts = (n + 1) // 2, 8 if m > 16 else 1
    outputs = {
        "u": ((m, k), x.dtype),
        "values": ((n,), dt.real_of(x.dtype)),
        "vh": ((n * vectors, n), x.dtype),
    }
    if x.dtype.kind == "f" and k <= n and n >= _LEAST_IN_REGISTERS and m <= _MOST_IN_REGISTERS:
        functions = _functions_for(-(-m // 8), -(-k // 8))
        # So much shared memory goes with a team of 256.
        arrays = {"slots": ("W", 16 * 256), "d": ("W", 64), "moved": ("int", 1)}
        results = teams.launch(
            functions, _SVD_IN_REGISTERS, [x], outputs, arrays, True, m=m, n=n, pairs=pairs
        )
        if not teams.has_failed(results[0]):
            return results
    arrays = {
        "a": ("W", m * max(n, k)),
        "lefts": ("double", parts * pairs),
        "rights": ("double", parts * pairs),
        "offs": ("W", parts * pairs),
        **_arrays(n, vectors),
        "b": ("W", m * n * vectors),
    }
    sizes = {"m": m, "n": n, "k": k, "pairs": pairs, "parts": parts, "vectors": int(vectors)}
    results = teams.launch(_FUNCTIONS, _SVD, [x], outputs, arrays, True, True, **sizes)
    return None if teams.has_failed(results[0]) else results
