"""Join a kernel and the short ones after it into one launch.

A launch costs the host more than a short kernel costs the GPU. So each block goes on to the kernels
that need only its own rows (see `row_blocks`), and the block that finishes last does those that
need only one block, or a few in turn.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from math import prod

from ..._base import dtypes as dt
from ..._compiler.render.cuda import Kernel
from .context import THREADS, Allocation, allocation

_MAX_KERNELS, _MAX_LINES, _MAX_WORDS, _MAX_SHARED = 8, 600, 400, 2**15
#: Each block must say that it is done, which would slow down a kernel of many short ones.
_MAX_BLOCKS, _MAX_FOLDING_BLOCKS = 256, 2**14
#: A kernel gets the registers of its most demanding part, so a long one takes on only light work.
_LIGHT_WORK = 48
_BLOCKS_IN_TURN = 4  # of a map, which one block does sooner than another launch starts
_ALIGNMENT = 16

#: Makes all blocks but the last one stop. The counter wraps around to 0, ready for its next use.
_ARRIVAL = """
__shared__ bool is_last;
__syncthreads();
if (threadIdx.x == 0) {
  __threadfence();
  is_last = atomicInc((unsigned*)counter, gridDim.x - 1) == gridDim.x - 1;
  if (is_last) __threadfence();
}
__syncthreads();
if (!is_last) return;"""


@dataclass(slots=True)
class Launch:
    """Buffers are numbered, the program's inputs first."""

    kernel: Kernel
    reads: list[int]
    writes: list[int]
    allocations: list[Allocation]
    #: The inputs whose start, or whose value, the kernel takes before its numbers.
    arguments: list[int]
    numbers: list[int]
    #: How many additions it does for an element.
    work: int = 0
    #: Whether each block needs only what the same block of the launches before it wrote.
    follows: bool = False
    #: Whether it takes the context's counter after its inputs.
    counts: bool = False


def _nbytes_of(allocation: Allocation) -> int:
    return int(prod(allocation.shape) * allocation.dtype.size)


def _may_lead(launch: Launch) -> bool:
    return launch.kernel.blocks <= (_MAX_FOLDING_BLOCKS if launch.kernel.shared else _MAX_BLOCKS)


def _may_end(first: Launch, last: Launch) -> bool:
    is_light = first.kernel.blocks <= _MAX_BLOCKS or last.work <= _LIGHT_WORK
    in_turn = _BLOCKS_IN_TURN if not last.kernel.shared and last.work <= _LIGHT_WORK else 1
    return last.kernel.blocks <= in_turn and is_light and _may_lead(first)


def _fit(launches: Sequence[Launch]) -> bool:
    kernels = [launch.kernel for launch in launches]
    return (
        (launches[-1].follows or _may_end(launches[0], launches[-1]))
        and len(kernels) <= _MAX_KERNELS
        and sum([len(kernel.lines) for kernel in kernels]) <= _MAX_LINES
        and sum([len(kernel.pointers) * 2 + len(kernel.words) for kernel in kernels]) <= _MAX_WORDS
        and sum([kernel.shared for kernel in kernels]) <= _MAX_SHARED
    )


def _join(launches: Sequence[Launch], needed: Collection[int], new: Callable[[], int]) -> Launch:
    """One launch for several. The buffers in `needed` outlast it."""
    made = {b: a for x in launches for b, a in zip(x.writes, x.allocations, strict=True)}
    if len(launches) == 1:
        return launches[0]

    reads = list(dict.fromkeys([b for x in launches for b in x.reads if b not in made]))
    writes = [buffer for buffer in made if buffer in needed]
    places = {buffer: f"given{k}" for k, buffer in enumerate(reads)}
    places |= {buffer: f"made{k}" for k, buffer in enumerate(writes)}
    # These come first, and all blocks take part in them.
    wide = (launches[0].kernel.blocks > 1) + sum([launch.follows for launch in launches[1:]])
    counts = 0 < wide < len(launches)
    pointers = [("const void* __restrict__", places[buffer]) for buffer in reads]
    pointers += [("void*", "counter")] * counts + [("void*", places[b]) for b in writes]
    allocations = [made[buffer] for buffer in writes]
    words: list[str] = []
    numbers: list[int] = []

    def number(value: int) -> str:
        numbers.append(value)
        return f"number{len(numbers) - 1}"

    # What passes only between these kernels shares one buffer.
    length = 0
    for buffer in [buffer for buffer in made if buffer not in places]:
        places[buffer] = f"(scratch + {length and number(length)})"
        length += -(-_nbytes_of(made[buffer]) // _ALIGNMENT)
    if length:
        pointers.append(("complex128*", "scratch"))
        writes.append(new())
        allocations.append(allocation((length,), dt.complex128))

    lines = []
    for k, launch in enumerate(launches):
        kernel, buffers = launch.kernel, launch.reads + launch.writes
        if k < wide or kernel.shared:
            lines += ["{", f"const unsigned block = {'blockIdx.x' if k < wide else 0};"]
        else:
            lines.append(f"for (unsigned block = 0; block < {number(kernel.blocks)}; ++block) {{")
        for (type_, name), buffer in zip(kernel.pointers, buffers, strict=True):
            type_ = type_.removesuffix(" __restrict__")  # it may be written in this launch
            lines.append(f"{type_} {name} = ({type_}){places[buffer]};")
        given = [f"word{len(words) + i}" for i in range(len(kernel.words) - len(launch.numbers))]
        words += given
        values = given + [number(value) for value in launch.numbers]
        lines += [f"const unsigned {a} = {b};" for a, b in zip(kernel.words, values, strict=True)]
        lines += [*kernel.lines, "}"]
        lines.append(_ARRIVAL if counts and k + 1 == wide else "__syncthreads();")
    words += [f"number{k}" for k in range(len(numbers))]
    kernel = Kernel(pointers, words, lines, launches[0].kernel.blocks, THREADS)
    arguments = [index for launch in launches for index in launch.arguments]
    return Launch(kernel, reads, writes, allocations, arguments, numbers, counts=counts)


def join(
    launches: Sequence[Launch], outputs: Collection[int], new: Callable[[], int]
) -> Iterator[Launch]:
    """Fewer launches that leave the same `outputs`. `new` gives the number of another buffer."""
    start = 0
    while start < len(launches):
        stop = start + 1
        while stop < len(launches) and _fit(launches[start : stop + 1]):
            stop += 1
        needed = {*outputs, *[buffer for later in launches[stop:] for buffer in later.reads]}
        yield _join(launches[start:stop], needed, new)
        start = stop
