"""The GPU's memory: a pool of MLX's buffers whose addresses are known.

All our work is on one stream, so a buffer can serve again as soon as nothing refers to it. It goes
back to MLX, which knows nothing of that stream, only after a wait.
"""

from __future__ import annotations

import weakref
from functools import lru_cache
from math import prod

import mlx.core as mx

from ..._base import dtypes as dt
from ..._base.shapes import Shape
from ..._primitives.base import Value
from .driver import Driver

#: The shape and dtype of an MLX array.
Allocation = tuple[Shape, mx.Dtype]

_LEAST_BYTES = 16
_SMALL_BYTES, _BATCH = 2**16, 16  # small buffers are fetched so many at a time
_IDLE_SHARE = 1 / 16  # of the memory that we can get


@lru_cache(maxsize=4096)
def allocation(shape: Shape, dtype: dt.DType) -> Allocation:
    """The MLX array that holds a value. Doubles travel as `uint64`, which MLX lets on a GPU."""
    carrier = mx.uint64 if dt.is_double(dtype) else dtype._mlx
    if prod(shape) * dtype.itemsize < _LEAST_BYTES:
        return (_LEAST_BYTES // carrier.size,), carrier
    return (*shape, 2) if dtype is dt.complex128 else shape, carrier


def _nbytes(wanted: Allocation) -> int:
    return prod(wanted[0]) * wanted[1].size


@lru_cache(maxsize=4096)
def _size_class(wanted: Allocation) -> Allocation:
    """Rounded up: small sizes to a power of two, and others by at most a sixteenth."""
    nbytes = max(_nbytes(wanted), 256)
    if nbytes > 2**30:  # MLX could not cut it back to size, since an axis counts in 32 bits
        return wanted
    step = 1 << ((nbytes - 1).bit_length() - (5 if nbytes > _SMALL_BYTES else 0))
    return (-(-nbytes // step) * step // 8,), mx.uint64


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
        self._free: dict[Allocation, list[_Lease]] = {}
        self._retired: list[_Lease] = []
        self.capacity = driver.capacity

    def _lease(self, block: Block, afterwards: list[_Lease]) -> Block:
        lease = _Lease(block, afterwards.append)
        lease.array, lease.address = block.array, block.address
        self._leases[id(block.array)] = lease
        return block

    def allocate(self, wanted: Allocation) -> Block:
        size = _size_class(wanted)
        free = self._free[size] = self._free.pop(size, [])
        if not free:
            for address, array in zip(*self._fetch(size), strict=True):
                self._lease(Block(array, address, size), free)  # which ends at once
        last = free.pop()
        return self._lease(Block(last.array, last.address, wanted), free)

    def _fetch(self, size: Allocation) -> tuple[list[int], list[Value]]:
        self.trim()
        sizes, driver = [size] * (_BATCH if _nbytes(size) <= _SMALL_BYTES else 1), self._driver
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
        return block.address or self._driver.locate([block.array], [allocation((), dt.int8)])[0][0]

    def lend(self, block: Block) -> Block:
        """Let others read a block, on any stream and even after it has died."""
        return self._lease(block, self._retired)

    def from_mlx(self, array: Value) -> Block:
        """For a row-major array that others may hold too."""
        self.trim()
        self._driver.evaluate([array])
        return self.lend(Block(array, 0, (array.shape, array.dtype)))

    def to_mlx(self, block: Block) -> Value:
        """A lazy MLX array over the same memory, once all our work is done. Use our stream."""
        self._driver.finish()
        self.lend(block).address = 0
        array, (shape, dtype) = block.array, block.allocation
        if (array.shape, array.dtype) == block.allocation:
            return array
        return array.view(dtype)[: prod(shape)].reshape(shape)
