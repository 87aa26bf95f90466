"""The linear recurrence. A thread steps through a row, or through a part of one.

Where there are too few rows to fill the GPU, each is cut into parts. A first kernel finds the
states that each part leaves from rest, and the matrix that carries states across a part. A second
hands the states on from part to part, and a third filters each part from its true states.

The matrix of an ill-conditioned filter has huge entries that cancel, so it is computed and applied
in pairs of doubles. The errors are then those of a single loop.
"""

from __future__ import annotations

from functools import cache
from math import isqrt, prod
from typing import Any

from ..._base import dtypes as dt
from ..._ir.node import Node
from .context import Context, allocation
from .handwritten import kernel, parts_of, unsigned
from .strided import Strided

#: A thread keeps the states in registers, and a block has a thread for each.
MOST_STATES = 64
_THREADS = 64
_ENOUGH_ROWS = 2**13
_LEAST_SPAN = 256

_HEAD = """
enum { D = SECTIONS * ORDER, TAPS = D + SECTIONS };
struct Pair {
  double high, low;
  Pair() = default;
  XP Pair(double high, double low = 0) : high(high), low(low) {}
  XP static Pair joined(double great, double small) {
    const double sum = great + small;
    return {sum, small - (sum - great)};
  }
  XP Pair operator+(Pair b) const {
    const double sum = high + b.high, share = sum - high;
    return joined(sum, (high - (sum - share)) + (b.high - share) + (low + b.low));
  }
  XP Pair operator-(Pair b) const { return *this + Pair(-b.high, -b.low); }
  XP Pair operator*(Pair b) const {
    const double product = high * b.high;
    return joined(product, fma(high, b.high, -product) + (high * b.low + low * b.high));
  }
};
#if COMPLEX
typedef complex<Pair> Wide;
XP Wide widen(T z) { return {Pair(z.re), Pair(z.im)}; }
XP T narrow(Wide z) { return T(z.re.high, z.im.high); }
XP bool is_nan(T z) { return z.re != z.re && z.im != z.im; }
#else
typedef Pair Wide;
XP Wide widen(T x) { return Pair(x); }
XP T narrow(Wide x) { return x.high; }
XP bool is_nan(T x) { return x != x; }
#endif
template <class U> struct Filter {
  U b[TAPS], a[TAPS], z[D];
  XP U step(U x) {
#pragma unroll
    for (unsigned s = 0; s < SECTIONS; ++s) {
      const U y = z[s * ORDER] + b[s * ORDER + s] * x;
#pragma unroll
      for (unsigned j = 1; j <= ORDER; ++j) {
        const unsigned k = s * ORDER + j;
        const U fed = b[k + s] * x;
        z[k - 1] = (j < ORDER ? z[k] + fed : fed) - a[k + s] * y;
      }
      x = y;
    }
    return x;
  }
};
#define EACH(k, count) _Pragma("unroll") for (unsigned k = 0; k < count; ++k)
#define SET_UP(f, group, to) \\
  EACH(k, TAPS) f.b[k] = to(b[(group) * TAPS + k]), f.a[k] = to(a[(group) * TAPS + k])
// Loads go ahead in bursts, since each step waits for the last.
XP void walk(Filter<T>& f, const T* __restrict__ in, T* __restrict__ out, unsigned count) {
  for (unsigned first = 0; first < count; first += 8) {
    T given[8];
    EACH(j, 8) given[j] = in[min(first + j, count - 1)];
    EACH(j, 8) if (first + j < count) {
      const T y = f.step(given[j]);
      if (out) out[first + j] = y;
    }
  }
}
"""

# The last blocks find the matrices, a thread a column.
_FROM_REST = f"""
const unsigned blocks = (rows * parts + {_THREADS - 1}) / {_THREADS};
if (blockIdx.x >= blocks) {{
  const unsigned group = blockIdx.x - blocks;
  if (t >= D) return;
  Filter<Wide> f;
  SET_UP(f, group, widen);
  EACH(k, D) f.z[k] = widen(T(k == t));
  for (unsigned i = 0; i < span; ++i) f.step(widen(T(0)));
  EACH(k, D) matrices[(group * D + t) * D + k] = f.z[k];
  return;
}}
const unsigned id = blockIdx.x * {_THREADS} + t, row = id / parts, start = id % parts * span;
if (row >= rows) return;
Filter<T> f;
SET_UP(f, row / each, T);
EACH(k, D) f.z[k] = T(0);
walk(f, x + row * length + start, 0, min(span, length - start));
EACH(k, D) ends[id * D + k] = f.z[k];
"""

_HAND_ON = """
__shared__ T z[2][D];
const unsigned row = blockIdx.x, own = min(t, D - 1);
Wide across[D];
EACH(k, D) across[k] = matrices[(row / each * D + k) * D + own];
if (t < D) z[0][t] = has_states ? zi[row * D + t] : T(0);
__syncthreads();
T left = ends[row * parts * D + own];
for (unsigned part = 0; part < parts; ++part) {
  const T* const now = z[part % 2];
  T* const next = z[1 - part % 2];
  Wide sum = widen(left);
  left = ends[(row * parts + min(part + 1, parts - 1)) * D + own];
  EACH(k, D) sum = sum + across[k] * widen(now[k]);
  if (t < D) starts[(row * parts + part) * D + t] = now[t], next[t] = narrow(sum);
  __syncthreads();
  bool is_finite = true, is_lost = true;
  EACH(k, D) is_finite &= next[k] - next[k] == T(0), is_lost &= is_nan(now[k]);
  __syncthreads();
  if (is_finite || is_lost || part + 1 == parts) continue;
  // Infinities do not superpose, so only the loop itself knows what they become.
  if (t == 0) {
    Filter<T> f;
    SET_UP(f, row / each, T);
    EACH(k, D) f.z[k] = now[k];
    walk(f, x + row * length + part * span, 0, span);
    EACH(k, D) next[k] = f.z[k];
  }
  __syncthreads();
}
"""

_FILTER = f"""
const unsigned id = blockIdx.x * {_THREADS} + t, row = id / parts, start = id % parts * span;
if (row >= rows) return;
Filter<T> f;
SET_UP(f, row / each, T);
EACH(k, D) f.z[k] = has_states ? zi[id * D + k] : T(0);
walk(f, x + row * length + start, y + row * length + start, min(span, length - start));
if (id % parts + 1 == parts) EACH(k, D) zf[row * D + k] = f.z[k];
"""

#: The arrays that each kernel takes after `x`, `b` and `a`.
_ARRAYS = {
    _FROM_REST: "T* ends, Wide* matrices",
    _HAND_ON: "const T* zi, const T* ends, const Wide* matrices, T* starts",
    _FILTER: "const T* zi, T* y, T* zf",
}


@cache
def _source(body: str, dtype: dt.DType, sections: int, order: int) -> str:
    head = f"""typedef {dtype.name} T;
#define COMPLEX {int(dtype.kind == "c")}
#define SECTIONS {sections}
#define ORDER {order}{_HEAD}"""
    scalars = unsigned("rows each length parts span has_states")
    arrays = f"const T* x, const T* b, const T* a, {_ARRAYS[body]}"
    return kernel(head, f"{arrays}, {scalars}", body, _THREADS)


def has_many_states(node: Node) -> bool:
    assert node.inputs
    sections, width = node.inputs[1].shape[-2:]
    return sections * (width - 1) > MOST_STATES


def recurrence(context: Context, node: Node, *inputs: Strided) -> Strided | list[Strided]:
    x, b = inputs[:2]
    dtype, length, groups = x.dtype, x.shape[-1], prod(b.shape[:-2])
    rows, sections, order = x.size // length, b.shape[-2], b.shape[-1] - 1
    states = sections * order
    span = length if rows >= _ENOUGH_ROWS else max(_LEAST_SPAN, isqrt(length))
    parts = parts_of(length, span)
    arrays = [value.dense().block for value in inputs]
    first, has_states = arrays[-1], len(inputs) == 4

    def launch(body: str, more: list[Any], results: list[Any], blocks: int) -> list[Any]:
        binary = context.build(_source(body, dtype, sections, order))
        scalars = [rows, rows // groups, length, parts, span, int(has_states)]
        return context.launch(binary, arrays[:3] + more, results, scalars, blocks, _THREADS)

    blocks = parts_of(rows * parts, _THREADS)
    if parts > 1:
        per_part = allocation((rows, parts, states), dtype)
        matrices = allocation((groups, states, states, 4 if dtype.kind == "c" else 2), dt.float64)
        found = launch(_FROM_REST, [], [per_part, matrices], blocks + groups)
        (first,), has_states = launch(_HAND_ON, [first, *found], [per_part], rows), True
    shapes = x.shape, (*x.shape[:-1], sections, order)
    found = launch(_FILTER, [first], [allocation(shape, dtype) for shape in shapes], blocks)
    y, zf = (Strided.over(context, *pair, dtype) for pair in zip(found, shapes, strict=True))
    return [y, zf] if len(inputs) == 4 else y
