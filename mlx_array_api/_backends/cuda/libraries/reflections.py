"""QR factors, by Householder reflections and with LAPACK's signs."""

from __future__ import annotations

from ...._base import dtypes as dt
from ...._ir.node import Node
from ..context import Context
from ..strided import Strided
from . import tall_qr, teams
from .calls import libraries, located
from .values import (
    as_stack,
    cut,
    padded,
    peaks,
    reshaped,
    safe_scales,
    scaled,
    transposed,
    triangle,
)

_ALONE, _STACKED = 2 * 32**2, 2 * 192**2  # the most cells that a team takes on

FUNCTIONS = """
// Scale a matrix to a size near one. Returns the power of two that undoes that, or a NaN if an
// element is not finite. `tops` has room for n numbers.
INLINE double normalise(W* a, double* tops, int m, int n, int lane) {
  SYNC;
  EACH(c, 0, n) {
    double top = 0;
    for (int i = 0; i < m; ++i) top = xp::maximum(top, greater_part(a[i * n + c]));
    tops[c] = top;
  }
  SYNC;
  double top = 0;
  for (int c = 0; c < n; ++c) top = xp::maximum(top, tops[c]);
  const int exponent = xp::is_finite(top) ? exponent_of(top) : 0;
  EACH(i, 0, m * n) a[i] = times(a[i], two_to(-exponent));
  SYNC;
  return xp::is_finite(top) ? two_to(exponent) : top - top;
}
// The norm of rows `first` to m of a column, however small they are.
INLINE double length_of(const W* column, int first, int m, int n) {
  double sum = 0;
  for (int i = first; i < m; ++i) sum += squared(column[i * n]);
  if (!(sum < 0x1p-800)) return sqrt(sum);
  sum = 0;
  for (int i = first; i < m; ++i) sum += squared(times(column[i * n], 0x1p600));
  return sqrt(sum) * 0x1p-600;
}
// Apply reflection j, whose vector lies below the diagonal of `a`, to one column.
INLINE void reflect(const W* a, int m, int n, int j, W tau, W* column, int step) {
  W sum = column[j * step];
  for (int i = j + 1; i < m; ++i) sum = sum + conjugate(a[i * n + j]) * column[i * step];
  sum = tau * sum;
  column[j * step] = column[j * step] - sum;
  for (int i = j + 1; i < m; ++i) column[i * step] = column[i * step] - a[i * n + j] * sum;
}
// Leave R and the reflections in `a`, and the first k columns of Q in `q`.
INLINE void factorise(W* a, W* taus, W* q, int m, int n, int k, int lane) {
  const int steps = m < n ? m : n;
  for (int j = 0; j < steps; ++j) {
    SYNC;
    const W head = a[j * n + j];
    const double tail = length_of(a + j, j + 1, m, n);
    const bool done = tail == 0 && head == W(real(head));
    const double beta = -copysign(hypot(magnitude(head), tail), real(head));
    const W tau = done ? W(0) : over(W(beta) - head, beta);
    SYNC;
    if (lane == 0) taus[j] = tau;
    if (done) continue;
    EACH(i, j, m) a[i * n + j] = i == j ? W(beta) : over(a[i * n + j], head - W(beta));
    SYNC;
    EACH(c, j + 1, n) reflect(a, m, n, j, conjugate(tau), a + c, n);
  }
  SYNC;
  EACH(c, 0, k) {
    for (int i = 0; i < m; ++i) q[i * k + c] = W(i == c);
    for (int j = steps - 1; j >= 0; --j) if (j <= c) reflect(a, m, n, j, taus[j], q + c, k);
  }
  SYNC;
}
"""

_QR = """
GRID(i, 0, m, j, 0, n) a[i * n + j] = x(i, j);
const double scale = normalise(a, tops, m, n, lane), back = scale == scale ? scale : 1;
factorise(a, taus, b, m, n, k, lane);
EACH(i, 0, m * k) q[i] = T(b[i]);
GRID(i, 0, k, j, 0, n) r[i * n + j] = T(i <= j ? times(a[i * n + j], back) : W(0));
"""


def _by_cusolver(x: Strided, k: int, with_q: bool) -> list[Strided]:
    context, dtype, (count, m, n) = x.context, x.dtype, x.shape
    library, steps, scales = libraries(context), min(m, n), safe_scales(peaks(x))
    size = max(
        library.work_size("geqrf", dtype, m, n, None, m),
        library.work_size("orgqr", dtype, m, k, steps, None, m, None),
    )
    columns = padded(transposed(scaled(x, 1 / scales)), (count, max(n, k), m))
    wanted = ((count, steps), dtype), ((1,), dt.int32), ((size,), dtype)
    with located(context, columns, *wanted) as (a, taus, status, work):
        rest = work.address, size, status.address
        for i in range(count):
            library.solver("geqrf", dtype, m, n, a[i], m, taus[i], *rest)
    r = triangle(cut(cut(transposed(columns), 1, k), 2, n), lower=False)
    if with_q:
        with located(context, r):  # which must be copied before Q takes its place
            for i in range(count):
                library.solver("orgqr", dtype, m, k, steps, a[i], m, taus[i], *rest)
    return [transposed(cut(columns, 1, k)), scaled(r, scales)]


def factors(
    x: Strided, complete: bool = False, with_q: bool = True, signs: bool = True
) -> list[Strided]:
    """Q and R of each matrix in a stack.

    Without `with_q`, the first may be anything. Without `signs`, those need not be LAPACK's.
    """
    _, m, n = x.shape
    k = m if complete else min(m, n)
    if teams.suits(x, m * (n + k), _ALONE, _STACKED):
        outputs = {"q": ((m, k), x.dtype), "r": ((k, n), x.dtype)}
        arrays = {"a": ("W", m * n), "b": ("W", m * k), "taus": ("W", n), "tops": ("double", n)}
        return teams.launch(FUNCTIONS, _QR, [x], outputs, arrays, m=m, n=n, k=k)
    if not complete and tall_qr.suits(x) and (results := tall_qr.factors(x, with_q, signs)):
        return results
    return _by_cusolver(x, k, with_q)


def qr(context: Context, node: Node, x: Strided) -> list[Strided]:
    results = factors(as_stack(x), *node.params)
    return [reshaped(result, (*x.shape[:-2], *result.shape[1:])) for result in results]
