"""A plan's launches, with all that is the same at each run worked out beforehand."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import accumulate, chain
from operator import itemgetter
from typing import NamedTuple

from .chains import Launch
from .context import Allocation, Block, Context

#: A dead buffer of up to so many bytes is kept for a later launch. A larger one goes back to the
#: pool, which can release it.
_REUSED_BYTES = 2**24


class _Call(NamedTuple):
    #: The buffers that get memory before it, and those that lose theirs after it.
    new: list[tuple[int, Allocation]]
    dead: list[int]
    binary: bytes
    #: Takes its arguments from the list of all.
    pick: Callable[[list[int]], Sequence[int]]
    blocks: int
    threads: int


def _homes(launches: Sequence[Launch], kept: Collection[int]) -> dict[int, int]:
    """For the buffers that can take over the memory of a dead one, the first that had it."""
    last_use = {k: launch for launch in launches for k in launch.reads + launch.writes}
    homes: dict[int, int] = {}
    sizes: dict[int, int] = {}
    idle: dict[int, list[int]] = {}
    for launch in launches:
        for k, (_, _, size) in zip(launch.writes, launch.allocations, strict=True):
            if k not in kept and type(size) is int and size <= _REUSED_BYTES:
                sizes[k] = size
                if idle.get(size):
                    homes[k] = idle[size].pop()
        for k in launch.reads + launch.writes:
            if k in sizes and last_use[k] is launch:
                idle.setdefault(sizes[k], []).append(homes.get(k, k))
    return homes


class Launches:
    """All their arguments lie in one list: each buffer's address, fixed numbers, and then what
    the inputs bring.

    Args:
        buffers: how many there are, the inputs among them.
        words: for each input, how many integers it brings: its start, or its value.
        kept: the buffers that outlast the launches.
    """

    def __init__(
        self,
        context: Context,
        launches: Sequence[Launch],
        buffers: int,
        words: Sequence[int],
        kept: Collection[int],
    ) -> None:
        self.context = context
        self._fixed = [0] * buffers + [n for x in launches for n in x.numbers]
        self._fixed.append(context.counter.address if any([x.counts for x in launches]) else 0)
        self._inputs = sorted({k for x in launches for k in x.reads if k < len(words)})
        self._calls = list(self._bound(launches, buffers, words, kept))

    def _bound(
        self, launches: Sequence[Launch], first: int, words: Sequence[int], kept: Collection[int]
    ) -> Iterator[_Call]:
        binaries = self.context.build_all([x.kernel.text for x in launches])
        homes, counter = _homes(launches, kept), len(self._fixed) - 1
        starts = list(accumulate(words, initial=len(self._fixed)))
        last_use = {homes.get(k, k): x for x in launches for k in x.reads + x.writes}
        for x, binary in zip(launches, binaries, strict=True):
            reads, writes = ([homes.get(k, k) for k in given] for given in (x.reads, x.writes))
            picked = reads + [counter] * x.counts + writes
            picked += [i for k in x.arguments for i in range(starts[k], starts[k + 1])]
            picked += range(first, first := first + len(x.numbers))
            new = [(k, a) for k, a in zip(x.writes, x.allocations, strict=True) if k not in homes]
            dead = [k for k in reads + writes if last_use[k] is x and k not in kept]
            yield _Call(new, dead, binary, itemgetter(*picked), x.kernel.blocks, x.kernel.threads)

    def run(self, blocks: dict[int, Block], arguments: Sequence[Sequence[int]]) -> None:
        """`blocks` has the inputs that are arrays, and afterwards the buffers that are kept."""
        memory, start = self.context.memory, self.context.start
        values = [*self._fixed, *chain.from_iterable(arguments)]
        for k in self._inputs:
            values[k] = blocks[k].address or memory.address(blocks[k])
        for new, dead, binary, pick, grid, threads in self._calls:
            for k, wanted in new:
                blocks[k] = memory.allocate(wanted)
                values[k] = blocks[k].address
            start(binary, pick(values), grid, threads)
            for k in dead:
                del blocks[k]
