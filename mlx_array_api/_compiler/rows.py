"""Tell which kernels in a row need only their own rows of one another's results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import prod

from .._base import layouts
from .._base.shapes import Shape
from .instructions import Gather, Kernel, Load, Place, Select


def stays_in_row(shape: Shape, cut: int, strides: Shape, offset: int, length: int) -> bool:
    """Whether each row of a kernel, its axes from `cut` on, reads that row of a dense buffer."""
    reaches = [(n - 1) * step for n, step in zip(shape[cut:], strides[cut:], strict=True)]
    first = offset + sum([reach for reach in reaches if reach < 0])
    last = offset + sum([reach for reach in reaches if reach > 0])
    steps = layouts.contiguous((*shape[:cut], length))[1]
    return first >= 0 and last < length and layouts.agree(shape[:cut], strides, steps)


@dataclass(slots=True)
class Rows:
    """Kernels whose first axes all make up so many rows."""

    count: int
    #: For each of their buffers, the bytes from a row to the next.
    steps: dict[int | None, int] = field(default_factory=lambda: {None: 0})
    #: Those that they write, each with the length of its rows.
    written: dict[int, int] = field(default_factory=dict)

    def _cut(self, kernel: Kernel) -> int:
        """How many axes number the rows; or 0."""
        cuts = range(1, len(kernel.shape) + 1)
        return next((k for k in cuts if prod(kernel.shape[:k]) == self.count), 0)

    def first(self, kernel: Kernel, count: int) -> Shape:
        """The shape over which a kernel does just so many rows."""
        cut = self._cut(kernel)
        return (*[1] * (cut - 1), count, *kernel.shape[cut:])

    def add(self, kernel: Kernel, buffers: dict[int, Place]) -> bool:
        """Take one more kernel, if it can follow."""
        shape, cut, steps = kernel.shape, self._cut(kernel), self.steps.copy()
        order = [axis for axis in kernel.order if shape[axis] > 1]
        folded = [axis for axis in kernel.axes or () if shape[axis] > 1]
        if not cut or order != sorted(order):
            return False
        if kernel.axes is not None and folded != [axis for axis in order if axis >= cut]:
            return False
        length = prod(shape[cut:])
        written = self.written | {x.buffer: length for x in kernel.stores}
        places = [buffers[x.buffer] for x in kernel.stores]
        accesses = [Load(dtype, k, strides, 0, ()) for k, (_, strides, _), dtype in places]
        for x in (*kernel.instructions, *accesses):
            if type(x) is Gather or (type(x) is Select and min(x.guard, default=[cut])[0] < cut):
                return False
            if type(x) is Load:
                step = x.strides[cut - 1]
                even = layouts.contiguous((*shape[:cut], step))[1]
                nbytes = step * x.dtype._numpy.itemsize
                if steps.setdefault(x.buffer, nbytes) != nbytes:
                    return False
                if not layouts.agree(shape[:cut], x.strides, even):
                    return False
                own = x.buffer is not None and written.get(x.buffer)
                if own and not stays_in_row(shape, cut, x.strides, x.offset, own):
                    return False
        self.steps = steps | {x.buffer: buffers[x.buffer].dtype.itemsize for x in kernel.reductions}
        self.written = written | {x.buffer: 1 for x in kernel.reductions}
        return True


def longest_chain(kernels: Sequence[Kernel], buffers: dict[int, Place]) -> tuple[Rows | None, int]:
    """The rows that most of the first kernels can share, and how many of these do."""
    best: tuple[Rows | None, int] = None, 0
    shape = kernels[0].shape if kernels else ()
    for cut in range(len(shape), 0, -1):
        rows, count = Rows(prod(shape[:cut])), 0
        while count < len(kernels) and rows.add(kernels[count], buffers):
            count += 1
        best = (rows, count) if count > best[1] else best
    return best
