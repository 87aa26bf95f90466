"""Eigenvalues and singular values of small matrices, by Jacobi's rotations.

In each round of a sweep the columns meet in pairs, as in a tournament, and all pairs are rotated
at once. Each function returns None if an element is not finite.
"""

from __future__ import annotations

from ...._base import dtypes as dt
from ..strided import Strided
from . import batched, qr

_FUNCTIONS = (
    qr.FUNCTIONS
    + """
#define SWEEPS 64  // about ten are needed
#define TOLERANCE F(sizeof(F) == 4 ? 0x1p-24 : sizeof(R) == 4 ? 0x1p-32 : 0x1p-53)
#define DUST F(sizeof(F) == 4 ? 1e-16 : 1e-40)  // a square that counts for nothing beside one
// The columns of pair t in a round. With an odd number of them, q may be the one that is missing.
#define PAIR(t) \\
  const int p = round + t < rounds ? round + t : round + t - rounds; \\
  const int q = t == 0 ? rounds : round >= t ? round - t : round - t + rounds
// The rotation that makes [[a, off], [conj(off), b]] diagonal. Returns what passes from a to b.
INLINE F rotation(F a, F b, W off, F& cosine, W& sine) {
  const F size = sqrt(squared(off)), gap = b - a;
  const F tangent = copysign(2 * size, gap) / (fabs(gap) + sqrt(gap * gap + 4 * size * size));
  cosine = 1 / sqrt(1 + tangent * tangent);
  sine = times(off, tangent * cosine / size);
  // What the rotation lacks of unit length would add up over the sweeps.
  const F excess = (fma(cosine, cosine, F(-1)) + squared(sine)) / 2;
  cosine = fma(-excess, cosine, cosine), sine = sine - times(sine, excess);
  return tangent * size;
}
INLINE void rotate(W& p, W& q, F cosine, W sine) {
  const W old = p;
  p = times(old, cosine) - conjugate(sine) * q;
  q = sine * old + times(q, cosine);
}
// How many of the values come before the one at c, if they are sorted upward or, by -1, downward.
INLINE int rank_of(const F* values, int n, int c, F way) {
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
const F scale = normalise(a, d, n, n, lane);
EACH(i, 0, n) d[i] = real(a[i * n + i]), a[i * n + i] = W(0);
"""
    + _SWEEP.replace(
        "ROUND",
        """
    EACH(t, 0, pairs) {
      PAIR(t);
      sines[t] = W(0);
      if (q >= n) continue;
      if (squared(a[p * n + q]) > TOLERANCE * TOLERANCE * fabs(d[p] * d[q]) + DUST * DUST) {
        const F passed = rotation(d[p], d[q], a[p * n + q], cosines[t], sines[t]);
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
const F scale = normalise(a, d, m, n, lane);
"""
    + _SWEEP.replace(
        "ROUND",
        """
    GRID(part, 0, parts, t, 0, pairs) {
      PAIR(t);
      F left = 0, right = 0;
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
      F left = 0, right = 0;
      W off = W(0);
      for (int at = t; at < parts * pairs; at += pairs)
        left += lefts[at], right += rights[at], off = off + offs[at];
      sines[t] = W(0);
      const F least = (m + 8) * TOLERANCE * TOLERANCE * left * right;
      if (left > DUST && right > DUST && squared(off) > least + DUST * DUST)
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


def _arrays(n: int, vectors: bool) -> dict[str, tuple[str, int]]:
    pairs = (n + 1) // 2
    return {
        "d": ("F", n),
        "cosines": ("F", pairs),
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
    results = batched.launch(_FUNCTIONS, _EIGH, [x], outputs, arrays, True, True, **sizes)
    return None if batched.has_failed(results[0]) else results


def svd(x: Strided, k: int) -> list[Strided] | None:
    """U with `k` columns, the values, and Vh, of matrices that are not wide. Zero means neither."""
    (_, m, n), vectors = x.shape, k > 0
    pairs, parts = (n + 1) // 2, 8 if m > 16 else 1
    outputs = {
        "u": ((m, k), x.dtype),
        "values": ((n,), dt.real_of(x.dtype)),
        "vh": ((n * vectors, n), x.dtype),
    }
    arrays = {
        "a": ("W", m * max(n, k)),
        "lefts": ("F", parts * pairs),
        "rights": ("F", parts * pairs),
        "offs": ("W", parts * pairs),
        **_arrays(n, vectors),
        "b": ("W", m * n * vectors),
    }
    sizes = {"m": m, "n": n, "k": k, "pairs": pairs, "parts": parts, "vectors": int(vectors)}
    results = batched.launch(_FUNCTIONS, _SVD, [x], outputs, arrays, True, True, **sizes)
    return None if batched.has_failed(results[0]) else results
