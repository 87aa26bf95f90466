"""QR factors, by Householder reflections and with LAPACK's signs."""

from __future__ import annotations

from ...._base import dtypes as dt
from ...._ir.node import Node
from ...._primitives.base import Value
from ...._primitives.tall import Tall
from ..context import Context
from ..strided import Strided
from . import batched
from .calls import at, libraries
from .products import by_cublas, multiply
from .values import (
    as_stack,
    cut,
    empty,
    padded,
    peaks,
    reshaped,
    safe_scales,
    scaled,
    transposed,
    triangle,
    uploaded,
)

_ALONE, _STACKED = 2 * 40**2, 2 * 192**2  # the most cells that a group takes on
_TALL_COLUMNS = 256  # beyond which the host takes too long over the small factors

FUNCTIONS = """
// Scale a matrix to a size near one. Returns the power of two that undoes that, or a NaN if an
// element is not finite. `tops` has room for n numbers.
INLINE F normalise(W* a, F* tops, int m, int n, int lane) {
  SYNC;
  EACH(c, 0, n) {
    F top = 0;
    for (int i = 0; i < m; ++i) top = xp::maximum(top, greater_part(a[i * n + c]));
    tops[c] = top;
  }
  SYNC;
  F top = 0;
  for (int c = 0; c < n; ++c) top = xp::maximum(top, tops[c]);
  const int exponent = xp::is_finite(top) ? exponent_of(top) : 0;
  EACH(i, 0, m * n) a[i] = times(a[i], two_to(-exponent));
  SYNC;
  return xp::is_finite(top) ? two_to(exponent) : top - top;
}
// The norm of rows `first` to m of a column, however small they are.
INLINE F length_of(const W* column, int first, int m, int n) {
  F sum = 0;
  for (int i = first; i < m; ++i) sum += squared(column[i * n]);
  if (!(sum < two_to(-LIMIT * 3 / 4))) return sqrt(sum);
  sum = 0;
  for (int i = first; i < m; ++i) sum += squared(times(column[i * n], two_to(LIMIT * 3 / 4)));
  return sqrt(sum) * two_to(-LIMIT * 3 / 4);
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
    const F tail = length_of(a + j, j + 1, m, n);
    const bool done = tail == 0 && head == W(real(head));
    const F beta = -copysign(hypot(magnitude(head), tail), real(head));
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
const F scale = normalise(a, tops, m, n, lane), back = scale == scale ? scale : 1;
factorise(a, taus, b, m, n, k, lane);
EACH(i, 0, m * k) q[i] = T(b[i]);
GRID(i, 0, k, j, 0, n) r[i * n + j] = T(i <= j ? times(a[i * n + j], back) : W(0));
"""


class OnGpu(Tall):
    def __init__(self, x: Strided) -> None:
        super().__init__(x.dtype._numpy)

    @staticmethod
    def suits(x: Strided, most_columns: int = _TALL_COLUMNS) -> bool:
        _, m, n = x.shape
        return x.dtype.kind == "f" and n <= most_columns and m >= 2 * n * max(n // 16, 1)

    def gram(self, x: Strided) -> Value:
        return multiply(transposed(x), x).download().astype(float)

    def times(self, x: Strided, small: Value, top: Value = None) -> Strided:
        result = by_cublas(x, uploaded(small, x))
        if top is not None:
            cut(result, 1, x.shape[2]).assign(uploaded(top, x))
        return result

    def top(self, x: Strided) -> Value:
        return cut(x, 1, x.shape[2]).download()

    def peaks(self, x: Strided) -> Value:
        return peaks(x, (1,))


def _by_cusolver(x: Strided, k: int, with_q: bool) -> list[Strided]:
    context, dtype, (count, m, n) = x.context, x.dtype, x.shape
    library, steps, scales = libraries(context), min(m, n), safe_scales(peaks(x))
    a = padded(transposed(scaled(x, 1 / scales)), (count, max(n, k), m))
    taus, status = empty(context, (count, steps), dtype), empty(context, (1,), dt.int32)
    library.each("geqrf", m, n, a, m, taus)
    r = triangle(cut(cut(transposed(a), 1, k), 2, n), lower=False)
    if with_q:
        work = library.work("orgqr", dtype, m, k, steps, None, m, None)
        for i in range(count):
            rest = at(taus, i), at(work), work.size, at(status)
            library.solver("orgqr", dtype, m, k, steps, at(a, i), m, *rest)
    return [transposed(cut(a, 1, k)), scaled(r, scales)]


def factors(
    x: Strided, complete: bool = False, with_q: bool = True, signs: bool = True
) -> list[Strided]:
    """Q and R of each matrix in a stack.

    Without `with_q`, the first may be anything. Without `signs`, those need not be LAPACK's.
    """
    _, m, n = x.shape
    k = m if complete else min(m, n)
    if batched.suits(x, m * (n + k), _ALONE, _STACKED):
        outputs = {"q": ((m, k), x.dtype), "r": ((k, n), x.dtype)}
        arrays = {"a": ("W", m * n), "b": ("W", m * k), "taus": ("W", n), "tops": ("F", n)}
        return batched.launch(FUNCTIONS, _QR, [x], outputs, arrays, m=m, n=n, k=k)
    if not complete and OnGpu.suits(x) and (found := OnGpu(x).qr(x, signs)):
        return [found[0], uploaded(found[1], x)]
    return _by_cusolver(x, k, with_q)


def qr(context: Context, node: Node, x: Strided) -> list[Strided]:
    results = factors(as_stack(x), *node.params)
    return [reshaped(result, (*x.shape[:-2], *result.shape[1:])) for result in results]
