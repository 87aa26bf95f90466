"""A loop over a box of a tile, run by NumPy's kernels until its compiled form is ready."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Protocol

import numpy as np

from ..._compiler.instructions import Apply, Gather
from ..._compiler.render import cpu
from ..._compiler.targets import CpuTarget
from ..._primitives.base import Kernel, Value
from .toolchain import Toolchain

#: NumPy's arrays have their data pointer straight after Python's header, in every version.
DATA_OFFSET = object.__basicsize__


def _gather(source: Value, *indices: Value, out: Value) -> Value:
    is_plain = len(indices) == 1 and indices[0].ndim  # an index that does not vary is a scalar
    return source.take(indices[0], None, out, "wrap") if is_plain else source[indices]


#: NumPy's vector loops for these write to the wrong places if the result has strides.
NEEDS_DENSE_RESULT = np.isnan, np.isinf, np.isfinite, np.signbit


def kernel_of(x: Apply | Gather, operand: Any) -> Kernel:
    """A plain ufunc, if one does for an operand of this dtype."""
    if isinstance(x, Gather):
        return _gather
    kernel = x.op.host_for(operand.kind)
    return (lambda values, out: kernel(values)) if kernel in NEEDS_DENSE_RESULT else kernel


class Compiled:
    """A function that is compiled once the work that it would do has earned that."""

    def __init__(self, source: Callable[[], str] | None) -> None:
        #: None once it has been asked for, or if only NumPy does this work.
        self.source = source
        self.function: Callable[[int, int, int], None] | None = None
        self.spent = 0

    def compile(self, toolchain: Toolchain, wait: bool) -> None:
        if source := self.source:
            self.source = source if wait else None  # it is asked for once, unless someone waits
            toolchain.request(source(), partial(setattr, self, "function"), wait)


class Loop(Compiled):
    """Every plan whose loop has the same text shares one of these, and so adds to `spent`."""

    def __init__(self, body: cpu.Body, form: cpu.Form | None) -> None:
        super().__init__(form and partial(cpu.source, body, form, DATA_OFFSET))
        self.body = body
        #: The dtype of each temporary array that NumPy needs.
        self.temporaries: list[np.dtype[Any]] = []
        self._script = self._assign_arrays()
        #: If the loop is always one call of a ufunc: that, and which of its arrays are operands.
        self.ufunc, self.operands = None, self._script[0][1]
        if not form and isinstance(first := self._script[0][0], np.ufunc):
            self.ufunc = first

    def _assign_arrays(self) -> list[tuple[Kernel, list[int], tuple[Any, ...], int]]:
        """Number the arrays: inputs, outputs, then temporaries, which are reused."""
        inputs, steps, outputs = self.body
        dtypes = [x.dtype for x in (*inputs, *steps)]
        last_use = {k: place for place, x in enumerate(steps, len(inputs)) for k in x.operands}
        array = {value: k for k, value in enumerate([*range(len(inputs)), *outputs])}
        first, script = len(array), []
        free: list[int] = []
        for value, x in enumerate(steps, len(inputs)):
            kernel = kernel_of(x, dtypes[x.operands[0]])
            done = [array[k] for k in {*x.operands} if last_use[k] == value and array[k] >= first]
            # Only a ufunc is sure to read each element before it writes it.
            usable = free + done if isinstance(kernel, np.ufunc) else free
            if value not in array:
                alike = [k for k in usable if self.temporaries[k - first] == x.dtype._numpy]
                array[value] = alike[-1] if alike else first + len(self.temporaries)
                self.temporaries += [] if alike else [x.dtype._numpy]
            free = [k for k in free + done if k != array[value]]
            params = x.params if isinstance(x, Apply) else ()
            script.append((kernel, [array[k] for k in x.operands], params, array[value]))
        return script

    def all_but_last(self, arrays: Sequence[Value]) -> Callable[[], object]:
        """Run the steps by NumPy, and leave the last write to the caller; see `Tiled.run`."""
        finish: Callable[[], object] = tuple
        for kernel, operands, params, result in self._script:
            finish()
            out, values = arrays[result], [arrays[k] for k in operands]
            if type(kernel) is np.ufunc:
                finish = partial(kernel, *values, out=out)
            else:
                found = kernel(*values, *params, out=out)
                finish = tuple if found is out else partial(out.__setitem__, ..., found)
        return finish


class Loops(Protocol):
    """Where a plan gets its loops, and has them compiled."""

    target: CpuTarget
    runner: Compiled

    def loop_of(self, body: Any, form: Any) -> Loop: ...

    def earned(self, loop: Compiled, cost: int, wait: bool) -> Any: ...
