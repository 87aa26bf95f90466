"""The CUDA back end. A run here is any graph of maps, views, reductions, gathers and joins."""

from __future__ import annotations

import struct
import weakref
from functools import lru_cache, partial
from math import prod
from typing import Any

import mlx.core as mx
import numpy as np

from ..._base import dtypes as dt
from ..._base.devices import GPU, Device
from ..._base.errors import warn
from ..._compiler import targets
from ..._compiler.cache import KernelCache, private_folder
from ..._compiler.decompose import is_light_product
from ..._compiler.indexing import box_of
from ..._compiler.partition import REDUCTIONS
from ..._ir.node import LENT, ON_GPU, PICK, Node, leaf
from ..._ir.ownership import holds_alone, others
from ..._ir.program import Program, Run, Step
from ..._primitives.base import Value
from ..._primitives.elementwise import Elementwise
from ..._primitives.indexing import CHECK_RANGE, GATHER, check_range
from ..._primitives.matmul import MATMUL
from ..._primitives.movement import CONCAT, FULL, IOTA, TRANSFER, UPDATE, VIEW
from ..._primitives.reduction import MAX, MIN
from ..._primitives.variance import VARIANCE
from .. import base
from ..installation import check_process
from ..mlx.backend import MlxBackend, latest
from ..mlx.gpu import LARGE_WRITE, Gpu
from ..values import KEEP_BOTH, host_value
from . import exchange, plans, rows
from .context import MAX_SIZE, Context
from .driver import Driver
from .kernels import KERNELS
from .plain import PlainCuda
from .strided import Buffer, Strided, execute

_ALWAYS_FUSED = frozenset({*REDUCTIONS, TRANSFER, FULL, IOTA, GATHER, VARIANCE})
_SHORT_WORK = 2**24  # bytes that the card moves sooner than MLX starts it
_LONG_WORK = 2**26  # bytes that keep it busy for as long as a further start takes
_MAX_UNSTARTED = 32
_FUSED_BASE = 256  # any view of so few elements is fused with them
_PACED_LAUNCHES = 4  # a longer plan is started, and waited for, along the way
_COPIED_SIZE = 2**18  # a smaller array is copied sooner than a write in place is launched
#: How a scalar's bytes are cut into the 32-bit parameters of a kernel, by its size.
_WORDS = {
    n: struct.Struct(form).unpack for n, form in {1: "b", 2: "h", 4: "i", 8: "2i", 16: "4i"}.items()
}


def _is_fused(node: Node, target: targets.Target) -> bool:
    op, inputs = node.op, node.inputs
    if node.size > MAX_SIZE or (inputs and inputs[0].size > MAX_SIZE):
        return False
    if type(op) is Elementwise or op in _ALWAYS_FUSED:
        return True
    assert inputs is not None
    if op is VIEW:
        return inputs[0].size <= max(target.max_base_ratio * node.size, _FUSED_BASE)
    if op is UPDATE:
        box = box_of(node.shape, node.params[0], inputs[1].shape)
        return box is not None and (
            node.size <= _COPIED_SIZE
            or (inputs[0].op is FULL and inputs[0].inputs is not None)
            or LARGE_WRITE * prod(box.lengths) >= node.size
        )
    if op is MATMUL:
        is_plain = node.dtype.itemsize != 2 or node.dtype.kind != "f"
        return (
            is_plain
            and inputs[1].size <= MAX_SIZE
            and is_light_product(inputs[0].shape, inputs[1].shape, MAX_SIZE)
        )
    return op is CONCAT and len(inputs) <= target.max_parts


class Cuda(Gpu):
    name = "CUDA"
    rows = rows.ROWS
    lowerings = PlainCuda.lowerings
    default_target = targets.CUDA
    early_bytes = 2**28
    dlpack_device = exchange.DEVICE

    def __init__(
        self, driver: Driver, kernels: KernelCache, target: targets.Target | None = None
    ) -> None:
        super().__init__(driver.stream, target=target)
        self.context = Context(driver, kernels)
        trial = np.arange(5, dtype=np.float64)
        if Strided.upload(self.context, trial, dt.float64).download().tolist() != trial.tolist():
            raise RuntimeError("a trial kernel gave a wrong result")
        self.context.fail = self.fail
        #: Whether MLX's cache may hold buffers in the host's memory.
        self._cache_is_mixed = True
        #: Buffers that other libraries have let go of.
        self._returned: list[Buffer] = []
        self._plan = lru_cache(maxsize=256)(partial(plans.make, self.context, reply=True))
        self._capacity = super().capacity()
        #: Work that nobody has waited for may have about this many bytes.
        self.most_busy = self._capacity * self.share
        self._busy_bytes = 0.0  # of the work since the last wait

    def capacity(self) -> int:
        return self._capacity

    def after_fork(self) -> None:
        super().after_fork()
        self.context.forget_replies()  # a child does not inherit pinned memory

    # Values

    def wants(self, dtype: dt.DType, engine: str) -> bool:
        return True

    def note_foreign_work(self) -> None:
        self._cache_is_mixed = True

    def copy_in(self, value: Value, dtype: dt.DType) -> Strided:
        check_process("asarray")
        self._clean_cache()
        return Strided.upload(self.context, value, dtype)

    def _clean_cache(self) -> None:
        if count := len(self._returned):
            self.context.wait()  # which gives this thread a context
            self.context.driver.finish()
            del self._returned[:count]
        if self._cache_is_mixed:
            self._cache_is_mixed = False
            mx.clear_cache()

    def from_mlx(self, array: Value, dtype: dt.DType, device: Device) -> Node:
        if not array.size or dtype is dt.float64:
            return super().from_mlx(array, dtype, device)
        with mx.stream(self.stream):
            value = Strided.from_mlx(self.context, array, dtype)
        if array.nbytes > KEEP_BOTH and array.size <= MAX_SIZE:
            (address,), _ = self.context.locate([value.array])
            if not self.context.driver.is_on_device(address):
                self._clean_cache()
                value = value.copy()
                self.context.wait()
        return leaf(value, dtype, device, ON_GPU)

    def watch(self, array: Value) -> None:
        if array.nbytes > KEEP_BOTH:
            weakref.finalize(array, self.note_foreign_work)

    def upload(self, node: Node) -> Strided:
        held = node.mlx
        if type(held) is Strided and held.context is self.context:
            return held
        value = self.copy_in(host_value(node), node.dtype)
        if node.route is not LENT and (held is None or node.device is GPU):
            node.mlx = value
            if node.nbytes > KEEP_BOTH and node.device is GPU:
                node.host = None
        return value

    def to_mlx(self, node: Node) -> Value:
        if type(node.mlx) is mx.array:
            return node.mlx
        if node.dtype is dt.float64 or not node.size:
            return super().copy_in(host_value(node), node.dtype)
        # MLX moves an array that is read into the host's memory, so it gets a copy of ours.
        value = self.upload(node)
        with mx.stream(self.stream):
            is_ours = value.buffer.private and node.size <= MAX_SIZE
            array = (value.copy() if is_ours else value).as_mlx()
            value.buffer.private &= is_ours
        self.context.start()
        self.context.reclaim()
        mx.eval(array)
        return array

    def from_dlpack(self, x: Any) -> Node | None:
        self._clean_cache()
        value = exchange.receive(self.context, x)
        return None if value is None else leaf(value, value.dtype, GPU, ON_GPU)

    def to_dlpack(self, node: Node, max_version: tuple[int, int] | None) -> Any:
        self._clean_cache()
        return exchange.send(self.upload(node), max_version, self._returned)

    def detach(self, view: Node) -> None:
        if type(view.mlx) is Strided:
            self.enqueue(view, view.mlx.copy())

    # Runs

    def fuses(self, node: Node) -> bool:
        return _is_fused(node, self.target)

    def bind(self, run: Run) -> tuple[list[Any], Any]:
        buffers: dict[int, Buffer] = {}
        arguments: list[Any] = []
        signature: list[Any] = []
        for node in run.inputs:
            if node.size == 1 and node.host is not None:
                data = node.host.tobytes()
                arguments.append(_WORDS[len(data)](data))
                signature.append((node.dtype._index, node.shape, None))
            else:
                value = node.mlx
                if type(value) is not Strided or value.context is not self.context:
                    value = self.upload(node)
                _, strides, offset = value.layout
                buffers[len(arguments)] = value.buffer
                arguments.append((offset,))
                signature.append((node.dtype._index, node.shape, strides))
        return signature, (buffers, arguments)

    def prepare(self, program: Program) -> base.Executable:
        plan = plans.make(self.context, program, self.target, reply=True)

        def executable(run: Run, bound: Any) -> None:
            results = self._launch(run.members[-1], plan, *bound)
            for k, value in zip(program.outputs, results, strict=True):
                self.enqueue(run.members[k], value)

        return executable

    def _launch(
        self, node: Node, plan: plans.Plan, buffers: dict[int, Buffer], arguments: list[Any]
    ) -> list[Strided]:
        if len(plan.steps) > _PACED_LAUNCHES:
            return execute(self.context, plan, buffers, arguments, partial(self.reserve, node))
        self.reserve(node, plan.nbytes)
        at_once = plan.nbytes > _LONG_WORK and self.context.is_idle
        return execute(self.context, plan, buffers, arguments, None, at_once)

    # Single nodes

    def compute(self, node: Node) -> None:
        inputs = node.inputs or ()
        if node.op is PICK:
            self.enqueue(node, inputs[0].mlx[node.params[0]])
            return
        nbytes = node.nbytes
        for source in inputs:
            nbytes += source.size * source.dtype.itemsize
        self.reserve(node, nbytes)
        result = None
        if nbytes <= MAX_SIZE or not rows.is_huge(node):
            if node.op is CHECK_RANGE:
                result = self._check_range(node, self.upload(inputs[0]))
            elif (kernel := KERNELS.get(node.op)) is not None:
                first = [self._writable(inputs)] if node.op.write else []
                values = first + [self.upload(source) for source in inputs[len(first) :]]
                with mx.stream(self.stream):
                    result = kernel(self.context, node, *values)
        self.enqueue(node, self._lower(node) if result is None else result)

    def _writable(self, inputs: tuple[Node, ...]) -> Strided:
        """The first input, dense, in a buffer that nothing else will read."""
        self.upload(inputs[0])
        base.in_flight.add(self)
        self._empty()  # the queue refers to nodes too
        if not others(inputs, 0) and type(inputs[0].mlx) is Strided:
            alone = holds_alone(inputs[0], "mlx") and holds_alone(inputs[0].mlx, "buffer")
            if alone and inputs[0].mlx.buffer.private and inputs[0].mlx.is_dense:
                inputs[0].mlx.buffer.reply = None
                return inputs[0].mlx
        return self.upload(inputs[0]).copy()

    def _check_range(self, node: Node, x: Strided) -> Strided:
        dtype, everything = x.dtype._index, (tuple(range(len(x.shape))), True)
        if x.size > 1:
            one = (1,) * len(x.shape)
            steps = (
                Step(MIN, (0,), everything, one, x.dtype),
                Step(MAX, (0,), everything, one, x.dtype),
                Step(CONCAT, (1, 2), (0,), (2, *one[1:]), x.dtype),
            )
            program = Program(((dtype, x.shape, x.layout[1]),), steps, (2,))
            (ends,) = self._launch(node, self._plan(program), {0: x.buffer}, [x.layout[2:]])
        check_range((ends if x.size > 1 else x).download(), *node.params)
        return x

    def _lower(self, node: Node) -> Strided | list[Strided]:
        """Compute a node that has no doubles by MLX's own kernels."""
        values = [self.upload(source) for source in node.inputs or ()]
        with mx.stream(self.stream):
            result = self.kernel(node)(*[value.as_mlx() for value in values], *node.params)
            several = isinstance(result, list | tuple)
            results = [
                Strided.from_mlx(self.context, array, dt.as_dtype(node.op.name, array.dtype))
                for array in (result if several else [result])
            ]
        if node.op is not MATMUL:  # any other result might be a view of an input
            for value in values:
                value.buffer.private = False
        return results if several else results[0]

    # The queue

    def reserve(self, node: Node, nbytes: float) -> None:
        if self._cache_is_mixed or self._returned:
            self._clean_cache()
        if self._busy_bytes > self.most_busy:
            self.synchronize()
        elif self.queued_bytes > self.early_bytes:
            self.flush(wait=False)
        self._busy_bytes += nbytes
        if base.queued or base.in_flight or latest[0] is not self:
            MlxBackend.reserve(self, node, nbytes)
        else:
            self.queued_bytes += nbytes

    def start(self, wait: bool) -> None:
        """Nobody waits here: a download does, and so does `xp.eval`. They also start short work."""
        base.in_flight.add(self)
        if (
            not wait
            or self.queued_bytes > _SHORT_WORK
            or len(self.context.unstarted) > _MAX_UNSTARTED
        ):
            self.context.start()

    def expect_wait(self) -> None:
        self.context.close()

    def synchronize(self) -> None:
        self.context.wait()
        self._busy_bytes = 0
        base.in_flight.discard(self)


def connect(make_driver: Any = Driver) -> Gpu:
    """The best back end that this machine allows. MLX calls its part in ours experimental."""
    try:
        return Cuda(make_driver(), KernelCache(private_folder()))
    except (AttributeError, KeyError, OSError, RuntimeError, TypeError) as error:
        warn(
            f"work on the GPU will not be fused, and doubles will go to the CPU: {error}",
            RuntimeWarning,
        )
        return PlainCuda()
