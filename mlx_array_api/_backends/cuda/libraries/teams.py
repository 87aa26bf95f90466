"""Kernels for stacks of small matrices, in which a team of threads works on each matrix.

One text serves two kinds of team. For many tiny matrices it is a single thread, whose sizes are
constants and whose arrays may stay in registers. Otherwise it is a block, with those arrays in
shared memory that fit. Like NumPy, all compute in double precision.

A text reads its inputs as `x(row, column)`, `y` and `z`, and writes its own matrix's part
of each output. `EACH` and `GRID` share a loop among the team, and `SYNC` is a barrier.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import lru_cache
from math import prod
from typing import NamedTuple

from ...._base import dtypes as dt
from ...._base.shapes import Shape
from ...._primitives.base import Value
from ..context import Allocation, Context, allocation, halves
from ..strided import Strided
from .calls import workspace
from .values import typed, where_is

MANY = 1024  # for fewer matrices, a kernel for their very size is not worth compiling
_THREAD_BYTES = 1280
_SOLO_BLOCK = 128
_STAGED_BYTES = 320  # of one thread's results, that may pass through shared memory
#: For arrays of up to so many bytes, the threads of a block, and how many go across a row.
_TEAMS = ((2**12, 32, 8), (2**14, 128, 16), (46 * 2**10, 256, 32))
#: For so few matrices, each has a multiprocessor to itself, which the largest block fills best.
_FEW, _CROWD = 128, (_TEAMS[-1][0], 1024, 32)
_MAX_BLOCKS, _MAX_SPACE = 2**14, 2**28
_LEAST_STACK = 16

_HELPERS = """
#define EACH(i, first, end) for (int i = (first) + lane; i < (end); i += TEAM)
#define GRID(i, top, bottom, j, left, right) \\
  for (int i = (top) + lane / ACROSS; i < (bottom); i += TEAM / ACROSS) \\
    for (int j = (left) + lane % ACROSS; j < (right); j += ACROSS)
#define INLINE __device__ inline __attribute__((always_inline))
XP double real(double x) { return x; }
XP double real(complex128 z) { return z.re; }
XP double conjugate(double x) { return x; }
XP complex128 conjugate(complex128 z) { return {z.re, -z.im}; }
XP double times(double x, double c) { return x * c; }
XP complex128 times(complex128 z, double c) { return {z.re * c, z.im * c}; }
XP double squared(double x) { return x * x; }
XP double squared(complex128 z) { return z.re * z.re + z.im * z.im; }
XP double magnitude(double x) { return fabs(x); }
XP double magnitude(complex128 z) { return hypot(z.re, z.im); }
XP double size_of(double x) { return fabs(x); }
XP double size_of(complex128 z) { return fabs(z.re) + fabs(z.im); }
XP double greater_part(double x) { return fabs(x); }
XP double greater_part(complex128 z) { return xp::maximum(fabs(z.re), fabs(z.im)); }
XP double over(double x, double y) { return x / y; }
XP complex128 over(complex128 z, double y) { return {z.re / y, z.im / y}; }
XP complex128 over(complex128 z, complex128 w) { return z == w && w ? 1 : xp::divide(z, w); }
// The exponent of a magnitude, limited so that its power of two has a normal inverse.
XP int exponent_of(double x) {
  const int exponent = (__double_as_longlong(x) >> 52 & 0x7ff) - 1023;
  return exponent < -1022 ? -1022 : exponent > 1022 ? 1022 : exponent;
}
XP double two_to(int exponent) { return __longlong_as_double((int64)(exponent + 1023) << 52); }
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
    """Whether teams beat a library's call for each matrix, by two limits on the cells."""
    return cells <= (stacked if stack.shape[0] >= _LEAST_STACK else alone)


def _flag(context: Context) -> tuple[Value, list[int]]:
    """A word of the host's memory, and its address."""
    if _flag not in context.resources:
        flag = context.driver.host_memory(4).view("int32")
        context.resources[_flag] = flag, halves(flag.ctypes.data)
    found: tuple[Value, list[int]] = context.resources[_flag]
    return found


def has_failed(result: Strided) -> bool:
    """Wait for the kernel that was launched last with `checked`, and say if it called `FAIL`."""
    result.context.locate([result.array])
    return bool(_flag(result.context)[0][0])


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
    team: tuple[int, int, int],
    staged: bool,
) -> str:
    shared, threads, across = team
    parameters = [f"const {kind}* __restrict__ {name}_in" for name, kind in inputs]
    parameters += [f"{kind}* __restrict__ {name}_out" for name, kind in outputs]
    parameters += ["uint8* spare", "unsigned low", "unsigned high", "int count", "int room"]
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
typedef {"complex128" if dtype.kind == "c" else "double"} W;
#define TEAM {threads}
#define ACROSS {across}
#define SYNC {"__syncthreads()" if constants is None else ""}
#define UNROLL {"" if constants is None else '_Pragma("unroll")'}
#define FAIL *(volatile int*)((uint64)high << 32 | low) = 1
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
    #: The bytes of one team's arrays outside shared memory.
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
) -> _Recipe:
    itemsizes = {"W": 16 if dtypes[0].kind == "c" else 8, "double": 8, "int": 4}
    nbytes = {name: -(-itemsizes[kind] * length // 16) * 16 for name, (kind, length) in arrays}
    room = sum(nbytes.values())
    sizes = dict(given) | {f"{name}_size": prod(shape) for name, (shape, _) in outputs}
    solo, far = count >= MANY and room <= _THREAD_BYTES, []
    if solo:  # here an array's "place" is its length
        sizes |= {f"{name}_place": max(length, 1) for name, (_, length) in arrays}
        team, blocks = (0, 1, 1), -(-count // _SOLO_BLOCK)
    else:
        team = next((team for team in _TEAMS if room <= team[0]), _TEAMS[-1])
        if crowded and count <= _FEW and room > _TEAMS[-2][0]:
            team = _CROWD
        shared = room = 0
        for name, size in nbytes.items():
            if shared + size <= team[0]:
                sizes[f"{name}_place"], shared = shared, shared + size
            else:
                sizes[f"{name}_place"], room = room, room + size
                far.append(name)
        if far:  # what shared memory is not needed leaves room for more blocks
            team = (next(size for size, _, _ in _TEAMS if shared <= size), *team[1:])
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
        team,
        solo and written <= _STAGED_BYTES,
    )
    results = [((count, *shape), kind) for _, (shape, kind) in outputs]
    allocations = [allocation(*x) for x in (*results, workspace(blocks * room if far else 0))]
    numbers, threads = ((), _SOLO_BLOCK) if solo else (tuple(sizes.values()), team[1])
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
        body: what a team does with one matrix.
        inputs: the stacks `x` and, if there are more, `y` and `z`.
        outputs: by name, the shape for one matrix, and the dtype.
        arrays: by name, the type and length of a team's own arrays. `W` is the working type.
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
    )
    flag, address = _flag(context)
    if checked:
        flag[0] = 0
    scalars = [*address, count, room, *[n for x in inputs for n in where_is(x)], *numbers]
    given = [x.array for x in inputs]
    made = context.launch(context.build(source), given, allocations, scalars, blocks, threads)
    return [Strided.over(context, x, *result) for x, result in zip(made, results, strict=False)]
