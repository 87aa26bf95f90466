"""A back end on one of MLX's streams.

One `mx.eval` costs as much as many small kernels, so lowerings are queued and flushed together.
No node keeps an unevaluated `mx.array` once evaluation has returned.
"""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from itertools import compress
from typing import Any, NoReturn

import mlx.core as mx

from ..._base import dtypes as dt
from ..._base.devices import Device
from ..._compiler.targets import Target
from ..._ir import counters
from ..._ir.node import LENT, ON_CPU, ON_GPU, PICK, Node, leaf
from ..._ir.ownership import others_of_each
from ..._ir.program import Program, Run
from ..._primitives.base import Kernel, Primitive, Value
from .. import base, memory
from ..installation import check_process
from ..values import KEEP_BOTH, host_value
from . import compiled
from .streams import stream

# Flushing now and then bounds MLX's memory, and lets Ctrl-C through.
_MAX_QUEUED = 512
_WORTH_WAITING = 2**22  # bytes that take longer to copy than a flush takes


class MlxBackend(base.Backend):
    """It fuses elementwise nodes of one shape.

    Args:
        stream: where its work runs; by default our stream on its own device.
        compile: what fuses a function of arrays; by default `mx.compile`.
    """

    #: The primitives whose own lowering it replaces.
    lowerings: Mapping[Primitive, Kernel] = {}
    default_target: Target

    def __init__(
        self,
        stream: mx.Stream | None = None,
        compile: Callable[[Any], Any] | None = None,
        target: Target | None = None,
    ) -> None:
        super().__init__(target or self.default_target)
        self._stream = stream
        self._compile = compile
        self.queue: list[Node] = []
        #: About how much memory the queued work needs.
        self.queued_bytes = 0.0
        #: How much of that a GPU has been started on.
        self._started_bytes = 0.0

    @property
    def stream(self) -> mx.Stream:
        return self._stream or stream(self.place)

    def after_fork(self) -> None:
        stream.cache_clear()

    # Values

    @abstractmethod
    def wants(self, dtype: dt.DType, engine: str) -> bool:
        """Whether a user's large array should be copied straight into this back end's memory."""

    def copy_in(self, value: Value, dtype: dt.DType) -> Value:
        """Copy a NumPy array into MLX's memory, whatever its strides."""
        check_process("asarray")
        memory.check_available("asarray", value.nbytes, value.shape)
        counters.copied(value.nbytes)
        # Column order is kept, as for a transposed view. An axis of length one may run backwards.
        if not value.flags.forc or min(value.strides, default=0) < 0:
            value = value.copy()
        # Left to itself MLX narrows float64. Unlike `mx.asarray`, `mx.array` always copies.
        return mx.array(value, dtype=dtype._mlx)

    def from_numpy(self, array: Value, dtype: dt.DType, device: Device) -> Node:
        if counters.active:
            if counters.should_time():
                return counters.timed(self.from_numpy, array, dtype, device)
            if self.place == "gpu":
                counters.transferred(array.nbytes)
        route = ON_GPU if self.place == "gpu" else ON_CPU
        return leaf(self.copy_in(array, dtype), dtype, device, route)

    def from_mlx(self, array: Value, dtype: dt.DType, device: Device) -> Node:
        """A leaf for an evaluated array, whose memory its owner may go on reading."""
        return leaf(array, dtype, device, ON_GPU if self.place == "gpu" else ON_CPU)

    def upload(self, node: Node) -> Value:
        if type(node.stored) is mx.array:
            return node.stored
        value = self.copy_in(host_value(node), node.dtype)
        if node.stored is None and node.route is not LENT:
            node.stored = value
            if node.nbytes > KEEP_BOTH:
                node.host = None
        return value

    def to_mlx(self, node: Node) -> Value:
        """The value as an evaluated MLX array of its own dtype, which must not be assigned to."""
        return self.upload(node)

    def detach(self, view: Node) -> None:
        if type(view.stored) is mx.array:
            self.reserve(view, view.nbytes)
            # This copies out of a larger buffer.
            self.enqueue(view, mx.contiguous(view.stored, stream=self.stream))
            view.host = None

    # Computing

    def kernel(self, node: Node) -> Kernel:
        return self.lowerings.get(node.op, node.op.mlx)

    def fuses(self, node: Node) -> bool:
        """Whether a fused kernel gives the same answer for this node as a kernel of its own."""
        if not node.inputs:
            return False
        return compiled.compiles(node.op, node.inputs[-1].dtype._index, node.dtype._index)

    def compute(self, node: Node) -> None:
        inputs = node.inputs or ()
        if node.op is PICK:
            self.enqueue(node, inputs[0].stored[node.params[0]])
            return
        if node.op.validates:
            base.flush()
        if node.op.write and node.nbytes > _WORTH_WAITING:
            self.wait_to_write(node, inputs[1])
        largest = max([node.nbytes] + [source.nbytes for source in inputs])
        values = [self.upload(source) for source in inputs]
        self.reserve(node, largest * node.op.scratch)
        with mx.stream(self.stream):
            self.enqueue(node, self.kernel(node)(*values, *node.params))

    def wait_to_write(self, node: Node, values: Node) -> None:
        """MLX writes in place only once the kernels that read the old value have let go of it."""
        base.flush()

    def bind(self, run: Run) -> tuple[list[Any], Any]:
        return [(x.dtype._index, x.shape) for x in run.inputs], None

    def prepare(self, program: Program) -> base.Executable:
        return partial(self._execute, compiled.Prepared(program, self.lowerings))

    @abstractmethod
    def worth_fusing(self, prepared: compiled.Prepared, root: Node) -> bool:
        """Whether to compile a program of several steps now."""

    def _execute(self, prepared: compiled.Prepared, run: Run, _: None) -> None:
        members, program = run.members, prepared.program
        several = len(members) > 1
        if prepared.compiled is None and several and self.worth_fusing(prepared, members[-1]):
            # Not shapeless, which adds a broadcast to every operand: MLX fuses only 11 levels.
            plain = compiled.Prepared(program, self.lowerings)
            prepared.compiled = (self._compile or mx.compile)(plain)
        prepared.spent += prepared.size * len(members)
        values = [self.upload(source) for source in run.inputs]
        self.reserve(members[-1], prepared.peak)
        with mx.stream(self.stream):
            results = (prepared.compiled or prepared)(*values)
        for member, value in zip(program.outputs, results, strict=True):
            self.enqueue(members[member], value)

    # The queue

    def reserve(self, node: Node, nbytes: float) -> None:
        """Get ready for work that needs this much memory.

        Two streams never have work at once. One could fetch an array that the other is still
        writing, or be killed for waiting too long.
        """
        if len(self.queue) >= _MAX_QUEUED or (base.queued and base.queued[0] is not self):
            base.flush()
        base.wait_for_others(self)
        self.queued_bytes += nbytes

    def enqueue(self, node: Node, value: Value) -> None:
        if self not in base.queued:
            base.queued.append(self)
        self.queue.append(node)
        node.stored = value
        node.settle()

    def start(self, wait: bool) -> None:
        """Hand the queue to MLX."""
        queue = self.queue
        # MLX frees or reuses the buffers of the nodes that only the queue still refers to.
        queue[:] = compress(queue, others_of_each(queue))
        base.wait_for_others(self)
        if not wait:
            base.in_flight.add(self)
        try:
            (mx.eval if wait else mx.async_eval)([node.stored for node in queue])
        except (RuntimeError, ValueError, MemoryError) as cause:
            self.fail(cause)

    def fail(self, cause: Exception) -> NoReturn:
        """After an error inside MLX no queued value can be trusted, so reading one raises too."""
        kind = MemoryError if "alloc" in str(cause).lower() else RuntimeError
        names = ", ".join(dict.fromkeys(node.op.name for node in self.queue)) or "eval"
        error = kind(f"{names}: MLX failed during evaluation: {cause}")
        for node in self.queue:
            node.fail(error)
        self._empty()
        raise error from cause

    def _empty(self) -> None:
        self.queue.clear()
        self.queued_bytes = self._started_bytes = 0
        if self in base.queued:
            base.queued.remove(self)

    def flush(self, wait: bool = True) -> None:
        self.start(wait)
        self._empty()

    def synchronize(self) -> None:
        mx.synchronize(self.stream)
        base.in_flight.discard(self)
