"""Kernels for stacks of small matrices, in which a group of threads works on each matrix.

One text serves two kinds of group. For many tiny matrices it is a single thread, whose sizes are
constants and whose arrays may stay in registers. Otherwise it is a block, with those arrays in
shared memory that fit. They compute in `F`, or `W` for elements: in doubles like NumPy, unless the
data is single and the GPU is slow at doubles.

A text reads its inputs as `x(row, column)`, `y` and `z`, and writes its own matrix's part
of each output. `EACH` and `GRID` share a loop among the group, and `SYNC` is a barrier.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ...._base import dtypes as dt
from ...._base.shapes import Shape
from ...._primitives.base import Value
from ..context import Allocation, Context, allocation
from ..strided import Strided
from .values import typed, where_is

MANY = 1024  # for fewer matrices, a kernel for their very size is not worth compiling
_THREAD_BYTES = 1280
_SOLO_BLOCK = 128
_STAGED_BYTES = 320  # of one thread's results, that may pass through shared memory
#: For arrays of up to so many bytes, the threads of a block, and how many go across a row.
_GROUPS = ((2**12, 32, 8), (2**14, 128, 16), (46 * 2**10, 256, 32))
#: For so few matrices, each has a multiprocessor to itself, which the largest block fills best.
_FEW, _CROWD = 128, (_GROUPS[-1][0], 1024, 32)
_MAX_BLOCKS, _MAX_SPACE = 2**14, 2**28
_LEAST_STACK = 16

_HELPERS = """
#define EACH(i, first, end) for (int i = (first) + lane; i < (end); i += GROUP)
#define GRID(i, top, bottom, j, left, right) \\
  for (int i = (top) + lane / ACROSS; i < (bottom); i += GROUP / ACROSS) \\
    for (int j = (left) + lane % ACROSS; j < (right); j += ACROSS)
#define INLINE __device__ inline __attribute__((always_inline))
XP F real(F x) { return x; }
XP F real(complex<F> z) { return z.re; }
XP F conjugate(F x) { return x; }
XP complex<F> conjugate(complex<F> z) { return {z.re, -z.im}; }
XP F times(F x, F c) { return x * c; }
XP complex<F> times(complex<F> z, F c) { return {z.re * c, z.im * c}; }
XP F squared(F x) { return x * x; }
XP F squared(complex<F> z) { return z.re * z.re + z.im * z.im; }
XP F magnitude(F x) { return fabs(x); }
XP F magnitude(complex<F> z) { return hypot(z.re, z.im); }
XP F size_of(F x) { return fabs(x); }
XP F size_of(complex<F> z) { return fabs(z.re) + fabs(z.im); }
XP F greater_part(F x) { return fabs(x); }
XP F greater_part(complex<F> z) { return xp::maximum(fabs(z.re), fabs(z.im)); }
XP F over(F x, F y) { return x / y; }
XP complex<F> over(complex<F> z, F y) { return {z.re / y, z.im / y}; }
XP complex<F> over(complex<F> z, complex<F> w) { return z == w && w ? 1 : xp::divide(z, w); }
const int LIMIT = sizeof(F) == 8 ? 1022 : 126;  // the least normal number is two to minus this
// The exponent of a magnitude, limited so that its power of two has a normal inverse.
XP int exponent_of(F x) {
  const int bits = sizeof(F) == 8 ? __double_as_longlong(x) >> 52 : __float_as_int(x) >> 23;
  const int exponent = (bits & (2 * LIMIT + 3)) - LIMIT - 1;
  return exponent < -LIMIT ? -LIMIT : exponent > LIMIT ? LIMIT : exponent;
}
XP F two_to(int exponent) {
  if constexpr (sizeof(F) == 4) return __int_as_float((exponent + 127) << 23);
  else return __longlong_as_double((int64)(exponent + 1023) << 52);
}
template <class U> XP void exchange(U& a, U& b) { const U old = a; a = b, b = old; }
template <class U> XP void exchange_if(bool wanted, U& a, U& b) {
  const U one = a, other = b;
  a = wanted ? other : one, b = wanted ? one : other;
}
"""

# Threads that each wrote a matrix of their own would fill every sector of memory piecemeal.
_STORE = f"""
template <int SIZE, class U> XP void store(const U* block, U* out, int count) {{
  const int first = blockIdx.x * {_SOLO_BLOCK}, here = min(count - first, {_SOLO_BLOCK});
  __syncthreads();
  if constexpr (SIZE > 0) for (int i = threadIdx.x; i < here * SIZE; i += {_SOLO_BLOCK})
    out[first * SIZE + i] = block[i / SIZE * (SIZE | 1) + i % SIZE];
}}
"""


def suits(stack: Strided, cells: int, alone: int, stacked: int) -> bool:
    """Whether groups beat a library's call for each matrix, by two limits on the cells."""
    return cells <= (stacked if stack.shape[0] >= _LEAST_STACK else alone)


def _flag(context: Context) -> Value:
    """A word of the host's memory."""
    if _flag not in context.resources:
        context.resources[_flag] = context.driver.host_memory(4).view("int32")
    return context.resources[_flag]


def has_failed(result: Strided) -> bool:
    """Wait for the kernel that was launched last with `checked`, and say if it called `FAIL`."""
    result.context.wait()
    return bool(_flag(result.context)[0])


@lru_cache(maxsize=1024)
def _source(
    functions: str,
    body: str,
    dtype: dt.DType,
    inputs: tuple[tuple[str, dt.DType], ...],
    outputs: tuple[tuple[str, dt.DType], ...],
    arrays: tuple[tuple[str, str, bool], ...],
    names: tuple[str, ...],
    constants: Shape | None,
    group: tuple[int, int, int],
    staged: bool,
    working: dt.DType,
) -> str:
    shared, threads, across = group
    parameters = [f"const {kind}* __restrict__ {name}_in" for name, kind in inputs]
    parameters += [f"{kind}* __restrict__ {name}_out" for name, kind in outputs]
    parameters += ["uint8* spare", "uint64 flag", "int count", "int room"]
    parameters += [f"int {x}_{part}" for x, _ in inputs for part in ("at", "step", "down", "right")]
    lines = [
        f"auto {x} = [&](int i, int j) {{ return {'W' if kind.kind in 'fc' else 'int'}({x}_in["
        f"{x}_at + matrix * {x}_step + i * {x}_down + j * {x}_right]); }};"
        for x, kind in inputs
    ]
    place = "{0}_block + threadIdx.x * ({0}_size | 1)" if staged else "{0}_out + matrix * {0}_size"
    lines += [f"{kind}* {x} = {place.format(x)};" for x, kind in outputs]
    tail = ""
    if constants is None:
        parameters += [f"int {name}" for name in names]
        head = f"__shared__ complex128 near[{shared // 16}];"
        head += " uint8* far = spare + (uint64)blockIdx.x * room;"
        head += " const int lane = threadIdx.x;"
        loop = "for (int matrix = blockIdx.x; matrix < count; matrix += gridDim.x)"
        lines += [
            f"{kind}* {x} = ({kind}*)({'far' if is_far else '(uint8*)near'} + {x}_place);"
            for x, kind, is_far in arrays
        ]
    else:
        head = " ".join([f"const int {x} = {n};" for x, n in zip(names, constants, strict=True)])
        head += f" const int lane = 0, matrix = blockIdx.x * {_SOLO_BLOCK} + threadIdx.x;"
        loop = "if (matrix < count)"
        lines += [f"{kind} {x}[{x}_place];" for x, kind, _ in arrays]
        for x, kind in outputs if staged else ():
            head += f" __shared__ {kind} {x}_block[{_SOLO_BLOCK} * ({x}_size | 1)];"
            tail += f"\nstore<{x}_size>({x}_block, {x}_out, count);"
    newline = "\n"
    bounds = f"__launch_bounds__({threads}) " if threads == _CROWD[1] else ""
    text = f"""
typedef {working} F; typedef {"complex<F>" if dtype.kind == "c" else "F"} W;
#define GROUP {threads}
#define ACROSS {across}
#define SYNC {"__syncthreads()" if constants is None else ""}
#define UNROLL {"" if constants is None else '_Pragma("unroll")'}
#define FAIL *(volatile int*)flag = 1
{_HELPERS}{_STORE * staged}{functions}
extern "C" __global__ void {bounds}kernel({", ".join(parameters)}) {{
{head}
{loop} {{
{newline.join(lines)}
SYNC;
{body}
}}{tail}
}}"""
    return typed(text, dtype)


class _Recipe(NamedTuple):
    source: str
    results: list[tuple[Shape, dt.DType]]
    allocations: list[Allocation]
    #: The bytes of one group's arrays outside shared memory.
    room: int
    numbers: Shape
    blocks: int
    threads: int


@lru_cache(maxsize=1024)
def _recipe(
    functions: str,
    body: str,
    count: int,
    dtypes: tuple[dt.DType, ...],
    outputs: tuple[tuple[str, tuple[Shape, dt.DType]], ...],
    arrays: tuple[tuple[str, tuple[str, int]], ...],
    given: tuple[tuple[str, int], ...],
    crowded: bool,
    working: dt.DType,
) -> _Recipe:
    itemsizes = {
        "W": working.itemsize * (1 + (dtypes[0].kind == "c")),
        "F": working.itemsize,
        "int": 4,
    }
    nbytes = {name: -(-itemsizes[kind] * length // 16) * 16 for name, (kind, length) in arrays}
    room = sum(nbytes.values())
    sizes = dict(given) | {f"{name}_size": prod(shape) for name, (shape, _) in outputs}
    solo, far = count >= MANY and room <= _THREAD_BYTES, []
    if solo:  # here an array's "place" is its length
        sizes |= {f"{name}_place": max(length, 1) for name, (_, length) in arrays}
        group, blocks = (0, 1, 1), -(-count // _SOLO_BLOCK)
    else:
        group = next((group for group in _GROUPS if room <= group[0]), _GROUPS[-1])
        if crowded and count <= _FEW and room > _GROUPS[-2][0]:
            group = _CROWD
        shared = room = 0
        for name, size in nbytes.items():
            if shared + size <= group[0]:
                sizes[f"{name}_place"], shared = shared, shared + size
            else:
                sizes[f"{name}_place"], room = room, room + size
                far.append(name)
        if far:  # what shared memory is not needed leaves room for more blocks
            group = (next(size for size, _, _ in _GROUPS if shared <= size), *group[1:])
        blocks = min(count, _MAX_BLOCKS, -(-_MAX_SPACE // max(room, 1)))
    written = sum([(prod(shape) | 1) * kind.itemsize for _, (shape, kind) in outputs])
    source = _source(
        functions,
        body,
        dtypes[0],
        tuple(zip("xyz", dtypes, strict=False)),
        tuple([(name, kind) for name, (_, kind) in outputs]),
        tuple([(name, kind, name in far) for name, (kind, _) in arrays]),
        tuple(sizes),
        tuple(sizes.values()) if solo else None,
        group,
        solo and written <= _STAGED_BYTES,
        working,
    )
    results = [((count, *shape), kind) for _, (shape, kind) in outputs]
    allocations = [allocation(*x) for x in (*results, ((blocks, room if far else 0), dt.uint8))]
    numbers, threads = ((), _SOLO_BLOCK) if solo else (tuple(sizes.values()), group[1])
    return _Recipe(source, results, allocations, room, numbers, blocks, threads)


def launch(
    functions: str,
    body: str,
    inputs: Sequence[Strided],
    outputs: Mapping[str, tuple[Shape, dt.DType]],
    arrays: Mapping[str, tuple[str, int]],
    checked: bool = False,
    crowded: bool = False,
    **sizes: int,
) -> list[Strided]:
    """Run a text on each matrix of some stacks.

    Args:
        functions: the C++ that the body calls.
        body: what a group does with one matrix.
        inputs: the stacks `x` and, if there are more, `y` and `z`.
        outputs: by name, the shape for one matrix, and the dtype.
        arrays: by name, the type and length of a group's own arrays. `W` is the working type.
        checked: whether `has_failed` will be asked.
        crowded: whether the text has work for `_CROWD`, with a thread for nearly every cell.
        sizes: further integers for the body.
    """
    context, count = inputs[0].context, inputs[0].shape[0]
    source, results, allocations, room, numbers, blocks, threads = _recipe(
        functions,
        body,
        count,
        tuple([x.dtype for x in inputs]),
        tuple(outputs.items()),
        tuple(arrays.items()),
        tuple(sizes.items()),
        crowded,
        dt.real_of(inputs[0].dtype) if context.slow_doubles else dt.float64,
    )
    flag = _flag(context)
    if checked:
        flag[0] = 0
    scalars = [flag.ctypes.data, count, room, *[n for x in inputs for n in where_is(x)], *numbers]
    given = [x.block for x in inputs]
    made = context.launch(context.build(source), given, allocations, scalars, blocks, threads)
    return [Strided.over(context, x, *result) for x, result in zip(made, results, strict=False)]
