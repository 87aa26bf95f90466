"""The GPU's memory: a pool of MLX's buffers whose addresses are known.

All our work is on one stream, so a buffer can serve again as soon as nothing refers to it. It goes
back to MLX, which knows nothing of that stream, only after a wait.
"""

from __future__ import annotations

import weakref
from functools import lru_cache
from math import prod
from typing import Any, NamedTuple

import mlx.core as mx

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from ..._primitives.base import Value
from .driver import Driver

_LEAST_BYTES = 16
_SMALL_BYTES, _BATCH = 2**16, 16  # small buffers are fetched so many at a time
_IDLE_SHARE = 1 / 16  # of the memory that we can get


class Allocation(NamedTuple):
    """An MLX array that holds a value."""

    shape: Shape
    dtype: mx.Dtype
    #: What the pool keeps it by: its bytes, rounded up; or if it cannot be rounded, all the above.
    size: Any


def _nbytes(size: Any) -> int:
    return size if type(size) is int else prod(size[0]) * size[1].size


@lru_cache(maxsize=2**13)
def _allocation(shape: Shape, index: int) -> Allocation:
    dtype = dt.ALL[index]
    carrier, nbytes = mx.uint64 if dt.is_double(dtype) else dtype._mlx, prod(shape) * dtype.itemsize
    if nbytes < _LEAST_BYTES:
        shape = (_LEAST_BYTES // carrier.size,)
    elif dtype is dt.complex128:
        shape = (*shape, 2)
    if nbytes > 2**30:  # MLX could not cut it back to size, since an axis counts in 32 bits
        return Allocation(shape, carrier, (shape, carrier))
    # Small sizes go up to a power of two, and others by at most a sixteenth.
    step = 1 << (max(nbytes - 1, 255).bit_length() - (5 if nbytes > _SMALL_BYTES else 0))
    return Allocation(shape, carrier, max(-(-nbytes // step), 1) * step)


def allocation(shape: Shape, dtype: dt.DType) -> Allocation:
    """Doubles travel as `uint64`, which MLX lets on a GPU."""
    return _allocation(shape, dtype._index)


class Block:
    """Row-major memory on the GPU. Its address is 0 while MLX shares it, and so may move it."""

    __slots__ = ("__weakref__", "address", "allocation", "array")

    def __init__(self, array: Value, address: int, allocation: Allocation) -> None:
        self.array, self.address, self.allocation = array, address, allocation


class _Lease(weakref.ref[Block]):
    """A buffer, and a weak reference to the last block that it served."""

    __slots__ = ("address", "array")
    address: int
    array: Value


class Memory:
    """A block's death is noted by `list.append`, since Python code there could swallow a Ctrl-C."""

    def __init__(self, driver: Driver) -> None:
        self._driver = driver
        self._leases: dict[int, _Lease] = {}
        #: The leases that have ended: by size, the last used last; and those that others may read.
        self._free: dict[Any, list[_Lease]] = {}
        self._retired: list[_Lease] = []
        self.capacity = driver.capacity

    def _lease(self, block: Block, afterwards: list[_Lease]) -> Block:
        lease = _Lease(block, afterwards.append)
        lease.array, lease.address = block.array, block.address
        self._leases[id(block.array)] = lease
        return block

    def allocate(self, wanted: Allocation) -> Block:
        size = wanted.size
        free = self._free[size] = self._free.pop(size, [])
        if not free:
            for address, array in zip(*self._fetch(size), strict=True):
                self._lease(Block(array, address, wanted), free)  # which ends at once
        last = free.pop()
        return self._lease(Block(last.array, last.address, wanted), free)

    def _fetch(self, size: Any) -> tuple[list[int], list[Value]]:
        self.trim()
        array = ((size // 8,), mx.uint64) if type(size) is int else size
        sizes, driver = [array] * (_BATCH if _nbytes(size) <= _SMALL_BYTES else 1), self._driver
        try:
            addresses, arrays = driver.locate([], sizes)
            # MLX also recycles buffers that were moved to the host, which are 30 times slower.
            if all(map(driver.is_on_device, addresses)):
                return addresses, arrays
            mx.clear_cache()
            return driver.locate([], sizes)
        except MemoryError:
            self.release()
            try:
                return driver.locate([], sizes[:1])
            except MemoryError:
                needed, left = _nbytes(size) / 2**20, driver.free_memory() / 2**20
                raise MemoryError(
                    f"the GPU is out of memory: {needed:,.1f} MiB are needed, and {left:,.0f} free"
                ) from None

    def trim(self, share: float = _IDLE_SHARE) -> None:
        """Give MLX back the idle buffers beyond a share, first those that have idled longest."""
        allowed = share * self.capacity
        if self._retired or mx.get_active_memory() > allowed:
            excess = sum([_nbytes(size) * len(free) for size, free in self._free.items()]) - allowed
            ended = [self._retired.pop() for _ in range(len(self._retired))]
            for size, free in self._free.items():
                while free and excess > 0:
                    ended.append(free.pop())
                    excess -= _nbytes(size)
            if ended:
                self._driver.finish_all()
                for lease in ended:
                    del self._leases[id(lease.array)]

    def release(self) -> None:
        """Return all idle memory to the driver."""
        self.trim(0)
        mx.synchronize(self._driver.stream)
        mx.clear_cache()
        self._driver.finish_all()

    def address(self, block: Block) -> int:
        return block.address or self._driver.locate([block.array], [((2,), mx.uint64)])[0][0]

    def lend(self, block: Block) -> Block:
        """Let others read a block, on any stream and even after it has died."""
        return self._lease(block, self._retired)

    def from_mlx(self, array: Value) -> Block:
        """For a row-major array that others may hold too."""
        self.trim()
        self._driver.evaluate([array])
        return self.lend(Block(array, 0, Allocation(array.shape, array.dtype, None)))

    def to_mlx(self, block: Block) -> Value:
        """A lazy MLX array over the same memory, once all our work is done. Use our stream."""
        self._driver.finish()
        self.lend(block).address = 0
        array, (shape, dtype, _) = block.array, block.allocation
        if (array.shape, array.dtype) == (shape, dtype):
            return array
        return array.view(dtype)[: prod(shape)].reshape(shape)
