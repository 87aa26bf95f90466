"""Launch kernels, wait for them, and move bytes to and from the card.

MLX's own transfers are of no use. Without managed memory it leaves an array that was made from
host data in the host's memory, moves one that is read there for good, and then recycles those
buffers for the results of kernels, which run 15 to 30 times slower. So every buffer here is the
output of a kernel, and is filled and read by address.
"""

from __future__ import annotations

import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from math import prod
from time import perf_counter
from typing import Any, NoReturn

import mlx.core as mx
import numpy as np

from ..._base import dtypes as dt
from ..._base import parallel
from ..._base.shapes import Shape
from ..._compiler.cache import KernelCache
from ..._compiler.render.cuda_body import MAX_SIZE, THREADS, as_int32
from ..._primitives.base import Value
from . import replies
from .driver import Driver
from .replies import SERIAL_BITS

__all__ = [
    "MAX_SIZE",
    "THREADS",
    "TOKEN",
    "Allocation",
    "Context",
    "allocation",
    "as_int32",
    "halves",
]

_LEAST_BYTES = 16  # MLX keeps buffers of 8 bytes in the host's memory
_MAX_AWAITED = 4  # arrays that the kernel which signals may take, to be started along with them
_PATIENCE = 0.005  # seconds of watching for a signal, before the thread sleeps instead

# The mailbox is host memory that kernels can reach: a signal, then replies, then uploads.
_REPLY, _REPLY_BYTES = 64, 2**15
_UPLOADS, _UPLOAD_BYTES, _SMALL_UPLOAD = 2**16, 2**22, 2**19
_RELAY_BYTES = 2**25

_TYPES = "typedef unsigned long long uint64; typedef unsigned char uint8;\n"
_ADDRESS = "((uint64)high << 32 | low)"
_SIGNAL = f"__threadfence_system(); *(volatile unsigned*){_ADDRESS} = signal;"
_FETCH = f"""{_TYPES}
extern "C" __global__ void kernel(unsigned* out, unsigned low, unsigned high, unsigned words) {{
  const unsigned i = blockIdx.x * {THREADS} + threadIdx.x;
  if (i < words) out[i] = ((volatile unsigned*){_ADDRESS})[i];
}}"""
_SEND = f"""{_TYPES}
extern "C" __global__ void kernel(const uint8* in, unsigned* unused, unsigned low, unsigned high,
    unsigned signal, unsigned start, unsigned nbytes) {{
  uint8* reply = (uint8*){_ADDRESS} + {_REPLY};
  in += start;
  const unsigned words = (uint64)in % 4 ? 0 : nbytes / 4;
  for (unsigned i = threadIdx.x; i < words; i += {THREADS})
    ((unsigned*)reply)[i] = ((const unsigned*)in)[i];
  for (unsigned i = 4 * words + threadIdx.x; i < nbytes; i += {THREADS}) reply[i] = in[i];
  __threadfence_system();
  __syncthreads();
  if (threadIdx.x == 0) {{ {_SIGNAL} }}
}}"""

#: The shape and dtype of an MLX array.
Allocation = tuple[Shape, mx.Dtype]


def halves(value: int) -> list[int]:
    """A 64-bit integer as two scalars, the low half first."""
    return [as_int32(value), as_int32(value >> 32)]


@lru_cache(maxsize=4096)
def allocation(shape: Shape, dtype: dt.DType) -> Allocation:
    """The MLX array that holds a value. Doubles travel as `uint64`, which MLX lets on a GPU."""
    carrier = mx.uint64 if dt.is_double(dtype) else dtype._mlx
    if prod(shape) * dtype.itemsize < _LEAST_BYTES:
        return (_LEAST_BYTES // carrier.size,), carrier
    return (*shape, 2) if dtype is dt.complex128 else shape, carrier


#: For a kernel that has no result: MLX launches only for the sake of one.
TOKEN = allocation((), dt.uint32)
_TOKENS = [TOKEN[0]], [TOKEN[1]]


@cache
def _locator(count: int) -> str:
    parameters = "".join(f"void* a{k}, " for k in range(count))
    writes = "".join(f"reply[{k}] = (uint64)a{k}; " for k in range(count))
    return f"""{_TYPES}
extern "C" __global__ void kernel({parameters}unsigned low, unsigned high, unsigned signal) {{
  uint64* reply = (uint64*)({_ADDRESS} + {_REPLY});
  {writes}{_SIGNAL}
}}"""


def _raise(error: Exception) -> NoReturn:
    raise error


class Context:
    """One GPU. Every MLX array that is given to it must be row-major. Hold the lock."""

    def __init__(self, driver: Driver, kernels: KernelCache) -> None:
        self.driver = driver
        self._kernels = kernels
        self.build: Callable[[str], bytes] = lru_cache(maxsize=4096)(self._build)
        #: Lazy arrays that MLX has not been told to compute.
        self.unstarted: list[Value] = []
        #: Arrays that work on the default stream may still use. MLX's stream does not wait for
        #: that one, so `start` does.
        self.lent: list[Value] = []
        #: Whether all work that MLX was told to compute is known to have finished.
        self.is_idle = False
        #: Takes the error of a launch that failed, and raises.
        self.fail: Callable[[Exception], NoReturn] = _raise
        #: What other modules keep for this card, such as the handles of libraries.
        self.resources: dict[Any, Any] = {}
        mx.eval(mx.zeros(4, stream=driver.stream))  # gives this thread a context
        self._mailbox = driver.host_memory(_UPLOADS + _UPLOAD_BYTES)
        self._address = self._mailbox.ctypes.data
        self._signal = self._mailbox.data[:4].cast("i")
        self._signal[0] = self._serial = 0
        self._unanswered = False
        self._relay: Value = None
        self._uploaded = 0  # bytes of the mailbox that kernels may not have fetched yet
        self.ring = replies.Ring(driver.host_memory(replies.NBYTES))
        self.ring_address = halves(self.ring.memory.ctypes.data)
        #: An output of the last unstarted kernel that replies, and its serial number.
        self.replier: tuple[Value, int] | None = None
        #: The serial numbers of replies: the last one given out, the last one that was waited for,
        #: and one that comes only after all started work, if there is such a one.
        self._issued = self._awaited = self._closing = 0

    @cached_property
    def counters(self) -> Value:
        """For each slot of the ring, how many blocks of its kernel have finished."""
        zeros = np.zeros(replies.SLOTS, np.uint32)
        return self.upload(zeros, allocation(zeros.shape, dt.uint32))

    def _build(self, source: str) -> bytes:
        key = f"{self.driver.compiler}\n{source}"
        binary = self._kernels.load(key)
        if binary is None:
            binary = self.driver.compile(source)
            self._kernels.save(key, binary)
        return binary

    def build_all(self, sources: Sequence[str]) -> list[bytes]:
        parallel.each(self.build, list(dict.fromkeys(sources)))
        return [self.build(source) for source in sources]

    def launch(
        self,
        binary: bytes,
        inputs: Sequence[Value],
        outputs: Sequence[Allocation],
        scalars: Sequence[float],
        blocks: int,
        threads: int = THREADS,
        shared: int = 0,
    ) -> list[Value]:
        """Lazy outputs of a kernel whose parameters are inputs, outputs, then 32-bit scalars."""
        shapes, dtypes = zip(*outputs, strict=True)
        results = self.driver.launch(
            binary, inputs, shapes, dtypes, scalars, blocks, threads, shared
        )
        self.unstarted.append(results[0])
        return results

    def overwrite(self, binary: bytes, inputs: Sequence[Value], *launch: Any) -> list[Value]:
        """Like `launch`, for a kernel that writes to an input which nobody else will read.

        MLX takes the kernel for a reader, and might run it beside others. So it is started with
        none but those that make its inputs.
        """
        if not {*map(id, self.unstarted)} <= {*map(id, inputs)}:
            self.start()
        results = self.launch(binary, inputs, *launch)
        self.start()
        return results

    def start(self) -> None:
        """Set all lazy work going. It runs after the work that was started before."""
        if self.unstarted:
            self.is_idle, self._closing = False, 0
            replier, self.replier = self.replier, None
            try:
                if self.lent:
                    self.reclaim()
                mx.async_eval(self.unstarted)  # type: ignore[no-untyped-call]
            except (RuntimeError, ValueError, MemoryError) as error:
                self.unstarted.clear()
                self.fail(error)
            if replier and len(self.unstarted) == 1 and self.unstarted[0] is replier[0]:
                self._closing = replier[1]
            self.unstarted.clear()

    def reclaim(self) -> None:
        """Wait until the lent arrays are no longer in use."""
        if self.lent:
            self.driver.finish()
            self.lent.clear()

    def _ask(
        self,
        source: str,
        inputs: Sequence[Value],
        outputs: Sequence[Allocation],
        scalars: Sequence[int] = (),
        threads: int = 1,
    ) -> list[Value]:
        """Run a kernel that signals, and wait for it.

        MLX would put the thread to sleep, and waking it takes as long as a kernel over 100 MB.
        """
        if self._unanswered:  # an interrupted question must not reply in place of this one
            self.start()
            mx.synchronize(self.driver.stream)
        self._unanswered = True
        self._serial = serial = as_int32(self._serial + 1)
        scalars = [*halves(self._address), serial, *scalars]
        results = self.launch(self.build(source), inputs, outputs, scalars, 1, threads)
        self.start()
        self._spin(self._signal, 0, serial)
        self._unanswered = False
        return results

    def _spin(self, words: memoryview, index: int, serial: int) -> bool:
        """Wait until a kernel has written a word, or else all work is done. Whether it did."""
        end = perf_counter() + _PATIENCE
        while words[index] != serial:
            if perf_counter() > end:
                mx.synchronize(self.driver.stream)  # which also raises if a kernel has failed
                return words[index] == serial
        return True

    def next_serial(self) -> int:
        """For a kernel that needs a slot of the ring."""
        self._issued = serial = self._issued + 1
        if not serial % (replies.SLOTS // 2):
            self.start()  # kernels that are started together have no order, and must share no slot
        return serial

    def forget_replies(self) -> None:
        self._issued += replies.SLOTS

    def has_replied(self, serial: int) -> bool:
        """Whether a reply is at hand, and is no later than one that was waited for."""
        is_recent = self._issued - serial < replies.SLOTS and serial <= self._awaited
        return is_recent and self.ring.words[self.ring.signal(serial)] == serial & SERIAL_BITS

    def await_reply(self, serial: int) -> bool:
        """Wait for a reply. False if its slot has been given to another."""
        if self._issued - serial >= replies.SLOTS:
            return False
        if serial > self._awaited or not self.has_replied(serial):
            self.start()
            if not self._spin(self.ring.words, self.ring.signal(serial), serial & SERIAL_BITS):
                return False
            self._awaited = serial
            self.is_idle |= serial == self._closing
        return True

    def locate(
        self, inputs: Sequence[Value], outputs: Sequence[Allocation] = ()
    ) -> tuple[list[int], list[Value]]:
        """Wait for some arrays, and allocate others. Give the addresses of all, and the new ones.

        An address holds while its array lives. Whatever is then done on the default stream must
        be followed by `driver.finish`, or have all its arrays added to `lent`.
        """
        awaits_all = len(self.unstarted) <= _MAX_AWAITED  # which may save the next `wait`
        others = self.unstarted if awaits_all else []
        start, count = _REPLY + 8 * len(others), len(inputs) + len(outputs)
        source = _locator(len(others) + count + (not outputs))
        results = self._ask(source, [*others, *inputs], outputs or [TOKEN])
        self.is_idle = awaits_all
        return list(struct.unpack_from(f"{count}Q", self._mailbox.data, start)), results

    def close(self) -> None:
        """Start all lazy work, and after it a kernel that replies, unless its last one does."""
        unstarted = self.unstarted
        if len(unstarted) > _MAX_AWAITED or (self.replier and len(unstarted) == 1):
            self.start()
        if unstarted or not (self.is_idle or self._closing):
            serial = self.next_serial()
            scalars = [*self.ring_address, serial & SERIAL_BITS]
            binary = self.build(replies.closer(len(unstarted)))
            unstarted[:] = self.driver.launch(binary, unstarted, *_TOKENS, scalars, 1, 1, 0)
            self.replier = unstarted[0], serial
            self.start()

    def wait(self) -> None:
        """Finish all work."""
        self.close()
        if not (self.is_idle or self.await_reply(self._closing)):
            mx.synchronize(self.driver.stream)
        self.is_idle = True
        if self.lent:
            self.reclaim()
        self._uploaded = 0

    def _relays(self, value: Value) -> Iterator[tuple[int, Value, Value]]:
        """Parts of a NumPy array's bytes, each with its offset and pinned memory to pass through.

        The driver would do the same on one thread, which is several times slower.
        """
        if self._relay is None:
            self._relay = self.driver.host_memory(_RELAY_BYTES)
        data = value.reshape(-1).view(np.uint8)
        for span in parallel.spans(data.size, _RELAY_BYTES):
            yield span.start, data[span], self._relay[: span.stop - span.start]

    def upload(self, value: Value, target: Allocation) -> Value:
        """A new array on the card, with the bytes of a C-contiguous NumPy array."""
        nbytes = value.nbytes
        if nbytes > _SMALL_UPLOAD:
            (address,), (result,) = self.locate([], [target])
            for offset, part, relay in self._relays(value):
                parallel.assign(relay, part)
                self.driver.copy(address + offset, relay.ctypes.data, part.nbytes)
            return result
        if self._uploaded + nbytes > _UPLOAD_BYTES:
            self.wait()
        start, words = _UPLOADS + self._uploaded, -(-nbytes // 4)
        self._uploaded += -(-nbytes // 128) * 128
        self._mailbox[start : start + nbytes] = value.reshape(-1).view(np.uint8)
        scalars = [*halves(self._address + start), words]  # MLX rounds sizes up to whole words
        return self.launch(self.build(_FETCH), [], [target], scalars, words // THREADS + 1)[0]

    def download(self, array: Value, start: int, result: Value) -> None:
        """Fill a C-contiguous NumPy array from an array on the card, from a byte on."""
        nbytes = result.nbytes
        if nbytes > _REPLY_BYTES or start >= 2**31:
            (address,), _ = self.locate([array])
            for offset, part, relay in self._relays(result):
                self.driver.copy(relay.ctypes.data, address + start + offset, part.nbytes)
                parallel.assign(part, relay)
        else:
            self._ask(_SEND, [array], [TOKEN], [start, nbytes], THREADS)
            result.reshape(-1).view(np.uint8)[:] = self._mailbox[_REPLY : _REPLY + nbytes]
