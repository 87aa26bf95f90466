"""Join a kernel and the short ones after it into one launch, which also replies to the host.

A launch costs the host more than a short kernel costs the card, and a read costs several launches.
So each block goes on to the kernels that need only its own rows (see `row_blocks`), and the block
that finishes last does those that need only one block. It then copies the small results into the
host's memory, where a read finds them.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from math import prod

from ..._base import dtypes as dt
from ..._compiler.render.cuda import Kernel
from . import replies
from .context import THREADS, Allocation, allocation

_MAX_KERNELS, _MAX_LINES, _MAX_WORDS, _MAX_SHARED = 8, 600, 400, 2**15
#: Each block must say that it is done, which would slow down a kernel of many short ones.
_MAX_BLOCKS, _MAX_FOLDING_BLOCKS = 256, 2**14
#: A kernel gets the registers of its most demanding part, so a long one takes on only light work.
_LIGHT_WORK = 48
_ALIGNMENT = 16

#: Makes all blocks but the last one stop. The counter wraps around to 0, ready for its next use.
_ARRIVAL = """
__shared__ bool is_last;
__syncthreads();
if (threadIdx.x == 0) {{
  __threadfence();
  is_last = atomicInc((unsigned*)counters + serial % {slots}, gridDim.x - 1) == gridDim.x - 1;
  if (is_last) __threadfence();
}}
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
    #: About how much memory it reads and writes, and how many additions it does for an element.
    nbytes: int = 0
    work: int = 0
    #: Whether each block needs only what the same block of the launches before it wrote.
    follows: bool = False
    #: Whether it takes a serial number last, and whether the card's counters after its inputs.
    is_chain: bool = False
    counts: bool = False
    #: The buffers that it copies into its reply, each with its offset there.
    replied: list[tuple[int, int]] = field(default_factory=list)


def nbytes_of(allocation: Allocation) -> int:
    shape, dtype = allocation
    return int(prod(shape) * dtype.size)


def _may_lead(launch: Launch) -> bool:
    return launch.kernel.blocks <= (_MAX_FOLDING_BLOCKS if launch.kernel.shared else _MAX_BLOCKS)


def _may_end(first: Launch, last: Launch) -> bool:
    is_light = first.kernel.blocks <= _MAX_BLOCKS or last.work <= _LIGHT_WORK
    return last.kernel.blocks == 1 and is_light and _may_lead(first)


def _fit(launches: Sequence[Launch]) -> bool:
    kernels = [launch.kernel for launch in launches]
    return (
        (launches[-1].follows or _may_end(launches[0], launches[-1]))
        and len(kernels) <= _MAX_KERNELS
        and sum([len(kernel.lines) for kernel in kernels]) <= _MAX_LINES
        and sum([len(kernel.pointers) * 2 + len(kernel.words) for kernel in kernels]) <= _MAX_WORDS
        and sum([kernel.shared for kernel in kernels]) <= _MAX_SHARED
    )


def _join(launches: Sequence[Launch], needed: Collection[int], wanted: Collection[int]) -> Launch:
    """One launch for several. The buffers in `needed` outlast it; the host may read `wanted`."""
    made = {b: a for x in launches for b, a in zip(x.writes, x.allocations, strict=True)}
    replied, end = [], 0
    for buffer in [buffer for buffer in made if buffer in wanted]:
        if end + nbytes_of(made[buffer]) <= replies.MOST_BYTES and _may_lead(launches[0]):
            replied.append((buffer, end))
            end += -(-nbytes_of(made[buffer]) // _ALIGNMENT) * _ALIGNMENT
    if len(launches) == 1 and not replied:
        return launches[0]

    reads = list(dict.fromkeys([b for x in launches for b in x.reads if b not in made]))
    writes = [buffer for buffer in made if buffer in needed]
    places = {buffer: f"given{k}" for k, buffer in enumerate(reads)}
    places |= {buffer: f"made{k}" for k, buffer in enumerate(writes)}
    wide = sum([launch.kernel.blocks > 1 for launch in launches])  # these come first
    counts = wide > 0 and (wide < len(launches) or bool(replied))
    pointers = [("const void* __restrict__", places[buffer]) for buffer in reads]
    pointers += [("void*", "counters")] * counts + [("void*", places[b]) for b in writes]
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
        length += -(-nbytes_of(made[buffer]) // _ALIGNMENT)
    if length:
        pointers.append(("complex128*", "scratch"))
        allocations.append(allocation((length,), dt.complex128))

    lines = []
    for k, launch in enumerate(launches):
        kernel, buffers = launch.kernel, launch.reads + launch.writes
        lines += ["{", f"const unsigned block = {'blockIdx.x' if k < wide else 0};"]
        for (type_, name), buffer in zip(kernel.pointers, buffers, strict=True):
            type_ = type_.removesuffix(" __restrict__")  # it may be written in this launch
            lines.append(f"{type_} {name} = ({type_}){places[buffer]};")
        given = [f"word{len(words) + i}" for i in range(len(kernel.words) - len(launch.numbers))]
        words += given
        values = given + [number(value) for value in launch.numbers]
        lines += [f"const unsigned {a} = {b};" for a, b in zip(kernel.words, values, strict=True)]
        lines += [*kernel.lines, "}"]
        lines.append(
            _ARRIVAL.format(slots=replies.SLOTS) if counts and k + 1 == wide else "__syncthreads();"
        )
    if replied:
        parts = [
            (places[b], f"{at and number(at)}", number(-(-nbytes_of(made[b]) // 4)))
            for b, at in replied
        ]
        lines += replies.sending(parts)
    words += [f"number{k}" for k in range(len(numbers))] + ["low", "high", "serial"]
    kernel = Kernel(pointers, words, lines, launches[0].kernel.blocks, THREADS)
    arguments = [index for launch in launches for index in launch.arguments]
    nbytes = sum([launch.nbytes for launch in launches])
    return Launch(
        kernel,
        reads,
        writes,
        allocations,
        arguments,
        numbers,
        nbytes,
        0,
        False,
        True,
        counts,
        replied,
    )


def join(launches: Sequence[Launch], outputs: Collection[int], reply: bool) -> Iterator[Launch]:
    """Fewer launches that leave the same `outputs`."""
    start = 0
    while start < len(launches):
        stop = start + 1
        while stop < len(launches) and _fit(launches[start : stop + 1]):
            stop += 1
        needed = {*outputs, *[buffer for later in launches[stop:] for buffer in later.reads]}
        yield _join(launches[start:stop], needed, outputs if reply else ())
        start = stop
