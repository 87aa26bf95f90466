"""Compile and launch kernels, wait for them, and move bytes to and from the GPU."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..._base import dtypes as dt
from ..._base import parallel
from ..._compiler.cache import KernelCache
from ..._compiler.render.cuda_body import MAX_SIZE, THREADS
from ..._primitives.base import Value
from .driver import Driver
from .memory import Allocation, Block, Memory, allocation

__all__ = ["MAX_SIZE", "THREADS", "Allocation", "Block", "Context", "allocation"]

_DIRECT_BYTES, _RELAY_BYTES = 2**19, 2**25
_MAX_BINARIES = 4096
_SLOW_DOUBLES = 8  # GPUs for computing take 2 times as long for a double, and others 32 or 64


class Context:
    """One GPU. Work starts at once, and runs in the order of the calls. Hold the lock."""

    def __init__(self, driver: Driver, kernels: KernelCache) -> None:
        self.driver = driver
        self.memory = Memory(driver)
        #: Whether work on float32 should avoid doubles, even at a small cost in accuracy.
        self.slow_doubles = driver.double_cost >= _SLOW_DOUBLES
        self._kernels = kernels
        self._binaries: dict[str, bytes] = {}
        #: Pinned memory that no transfer is using. A signal handler may start one during another.
        self._idle: list[Value] = []
        #: What other modules keep for this GPU, such as the handles of libraries.
        self.resources: dict[Any, Any] = {}

    def build(self, source: str) -> bytes:
        if (binary := self._binaries.get(source)) is None:
            key = f"{self.driver.compiler}\n{source}"
            if (binary := self._kernels.load(key)) is None:
                binary = self.driver.compile(source)
                self._kernels.save(key, binary)
            if len(self._binaries) >= _MAX_BINARIES:
                self._binaries.clear()
            self._binaries[source] = binary
        return binary

    def build_all(self, sources: Sequence[str]) -> list[bytes]:
        parallel.each(self.build, [x for x in dict.fromkeys(sources) if x not in self._binaries])
        return [self.build(source) for source in sources]

    def launch(
        self,
        binary: bytes,
        inputs: Sequence[Block],
        outputs: Sequence[Allocation],
        scalars: Sequence[int],
        blocks: int,
        threads: int = THREADS,
    ) -> list[Block]:
        """The new outputs of a kernel whose parameters are inputs, outputs, then integers.

        It may also write to its inputs. After a `MemoryError` it has not run.
        """
        memory = self.memory
        arguments, results = [x.address or memory.address(x) for x in inputs], []
        for output in outputs:
            results.append(block := memory.allocate(output))
            arguments.append(block.address)
        arguments += scalars
        self.start(binary, arguments, blocks, threads)
        return results

    def start(self, binary: bytes, arguments: Sequence[int], blocks: int, threads: int) -> None:
        """The same, for a caller that has all the addresses."""
        try:
            self.driver.launch(binary, arguments, blocks, threads)
        except MemoryError:  # for the kernel's code or stack
            self.memory.release()
            self.driver.launch(binary, arguments, blocks, threads)

    def wait(self) -> None:
        """Finish all work."""
        self.driver.finish()
        self.memory.trim()

    @cached_property
    def counter(self) -> Block:
        """How many blocks of the running kernel have finished. The last one resets it."""
        return self.upload(np.zeros(1, np.uint32), allocation((), dt.uint32))

    def _relays(self, value: Value) -> Iterator[tuple[int, Value, Value]]:
        """Parts of a NumPy array's bytes, each with its offset and pinned memory to pass through.

        The driver would do the same on one thread, which is several times slower.
        """
        data = value.reshape(-1).view(np.uint8)
        relay = self._idle.pop() if self._idle else self.driver.host_memory(_RELAY_BYTES)
        try:
            for span in parallel.spans(data.size, _RELAY_BYTES):
                yield span.start, data[span], relay[: span.stop - span.start]
        finally:
            self._idle.append(relay)

    def upload(self, value: Value, target: Allocation) -> Block:
        """New memory on the GPU, with the bytes of a C-contiguous NumPy array."""
        block = self.memory.allocate(target)
        if value.nbytes <= _DIRECT_BYTES:
            self.driver.copy(block.address, value.ctypes.data, value.nbytes)
            return block
        for offset, part, relay in self._relays(value):
            parallel.assign(relay, part)
            self.driver.copy(block.address + offset, relay.ctypes.data, part.nbytes)
            self.driver.finish()
        return block

    def download(self, block: Block, start: int, result: Value) -> None:
        """Fill a C-contiguous NumPy array from the GPU's memory, from a byte on."""
        address = self.memory.address(block) + start
        if result.nbytes <= _DIRECT_BYTES:
            self.driver.copy(result.ctypes.data, address, result.nbytes)
            self.wait()
            return
        for offset, part, relay in self._relays(result):
            self.driver.copy(relay.ctypes.data, address + offset, part.nbytes)
            self.wait()
            parallel.assign(part, relay)
