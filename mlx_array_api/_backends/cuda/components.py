"""Connected components, by a forest in which each true element points to an earlier one.

Threads join trees by hanging one root under another with an atomic exchange. So each root ends as
the first element of its component, and the roots are then numbered in order.
"""

from __future__ import annotations

from functools import lru_cache

from ..._base import dtypes as dt
from ..._base.layouts import contiguous, dot
from ..._ir.node import Node
from ..._primitives.components import Steps
from .context import THREADS, Context, allocation
from .handwritten import kernel, parts_of, unsigned
from .scans import running_sums
from .strided import Strided

_NONE = "~0u"
_EACH = f"const unsigned i = blockIdx.x * {THREADS} + t;\n"

# Within a warp, an element points straight to the start of its run along the last axis.
_PLANT = f"""{_EACH}
const bool is_set = i < size && mask[i];
const bool continues = has_runs && is_set && lane && i % width && mask[i - 1];
const unsigned starts = __ballot_sync(~0u, !continues) << (31 - lane);
if (i < size) parent[i] = is_set ? i - __clz(starts) : {_NONE};
"""

# A race may leave a path longer than it need be, but a parent is always an earlier member.
_TREES = """
XP unsigned root_of(volatile unsigned* parent, unsigned i) {
  for (unsigned up = parent[i]; up != i;) {
    const unsigned next = parent[up];
    if (next != up) parent[i] = next;
    i = up, up = next;
  }
  return i;
}
XP void unite(unsigned* parent, unsigned a, unsigned b) {
  for (;;) {
    a = root_of(parent, a), b = root_of(parent, b);
    if (a == b) return;
    const unsigned low = min(a, b), high = a + b - low;
    if (atomicCAS(parent + high, high, low) == high) return;
  }
}
"""

_FLATTEN = f"""{_EACH}
unsigned root = i < size ? parent[i] : {_NONE};
if (root != {_NONE}) {{
  const unsigned first = root;
  for (unsigned up; (up = parent[root]) != root;) root = up;
  if (root != first) parent[i] = root;
}}
const unsigned found = __ballot_sync(~0u, root == i);
if (lane == 0 && i < size) roots[i / 32] = found, counts[i / 32] = __popc(found);
"""

_NUMBER = f"""{_EACH}
if (i >= size) return;
const unsigned root = parent[i];
parent[i] = root == {_NONE} ? 0 : totals[root / 32] - __popc(roots[root / 32] >> root % 32) + 1;
"""

_MASK, _READ = "const bool* __restrict__ mask, unsigned* parent", "const unsigned* __restrict__"
_PLANT_SOURCE = kernel("", f"{_MASK}, {unsigned('size width has_runs')}", _PLANT)
_FLATTEN_SOURCE = kernel(
    "", "volatile unsigned* parent, unsigned* roots, unsigned* counts, unsigned size", _FLATTEN
)
_NUMBER_SOURCE = kernel(
    "", f"unsigned* parent, {_READ} roots, {_READ} totals, unsigned size", _NUMBER
)


def _along_row(ndim: int) -> tuple[int, ...]:
    return (*[0] * (ndim - 1), -1)


@lru_cache(maxsize=64)
def _unite_source(ndim: int, steps: Steps) -> str:
    last, has_runs = ndim - 1, _along_row(ndim) in steps
    lines = [_EACH, "if (i >= size || !mask[i]) return;", "unsigned rest = i;"]
    for k in reversed(range(ndim)):
        lines.append(f"const unsigned at{k} = rest % length{k}; rest /= length{k};")
    for n, step in enumerate(steps):
        tests = [f"at{k} + {by} < length{k}" for k, by in enumerate(step) if by]  # 0 - 1 wraps
        tests.append(f"mask[i - back{n}]")
        if step == _along_row(ndim):
            tests.insert(0, "lane == 0")
        elif has_runs:  # the first place where two runs touch is enough
            before = f"at{last} && at{last} + {step[last]} && mask[i - 1] && mask[i - back{n} - 1]"
            tests.append(f"!({before})")
        lines.append(f"if ({' && '.join(tests)}) unite(parent, i, i - back{n});")
    names = ["size", *[f"length{k}" for k in range(ndim)], *[f"back{n}" for n in range(len(steps))]]
    return kernel(_TREES, f"{_MASK}, {unsigned(' '.join(names))}", "\n".join(lines))


def components(context: Context, node: Node, mask: Strided) -> Strided:
    shape, size, given = node.shape, node.size, mask.dense().block
    strides, blocks, words = contiguous(shape)[1], parts_of(size, THREADS), parts_of(size, 32)
    # No step leads anywhere along an axis of length 1.
    steps = tuple(
        x for x in node.params[0] if all(n > 1 or not by for n, by in zip(shape, x, strict=True))
    )
    plant, unite, flatten, number = map(
        context.build,
        (_PLANT_SOURCE, _unite_source(len(shape), steps), _FLATTEN_SOURCE, _NUMBER_SOURCE),
    )
    scalars = [size, shape[-1], int(_along_row(len(shape)) in steps)]
    (parent,) = context.launch(plant, [given], [allocation(shape, dt.int32)], scalars, blocks)
    scalars = [size, *shape, *[-dot(step, strides) for step in steps]]
    context.launch(unite, [given, parent], [], scalars, blocks)
    tables = [allocation((words,), dt.uint32)] * 2
    roots, counts = context.launch(flatten, [parent], tables, [size], blocks)
    totals = running_sums(context, counts, words, dt.uint32)
    context.launch(number, [parent, roots, totals], [], [size], blocks)
    return Strided.over(context, parent, shape, dt.int32)
