"""The CUDA back end. A run here is any graph of maps, views, reductions, gathers and joins."""

from __future__ import annotations

import struct
from dataclasses import replace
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
from ..mlx.gpu import Gpu
from ..values import KEEP_BOTH, host_value
from . import exchange, plans, rows
from .context import MAX_SIZE, Block, Context
from .driver import Driver
from .kernels import KERNELS
from .libraries.values import fused, plan_for
from .plain import PlainCuda
from .strided import Strided, execute, is_written_apart

_ALWAYS_FUSED = frozenset({*REDUCTIONS, TRANSFER, FULL, IOTA, GATHER, VARIANCE})
_FUSED_BASE = 256  # any view of so few elements is fused with them
#: How a scalar's bytes are cut into the 32-bit parameters of a kernel, by its size.
_WORDS = {
    n: struct.Struct(form).unpack for n, form in {1: "b", 2: "h", 4: "i", 8: "2i", 16: "4i"}.items()
}


class Cuda(Gpu):
    name = "CUDA"
    rows = rows.ROWS
    lowerings = PlainCuda.lowerings
    default_target = targets.CUDA
    dlpack_device = exchange.DEVICE

    def __init__(
        self, driver: Driver, kernels: KernelCache, target: targets.Target | None = None
    ) -> None:
        self.context = context = Context(driver, kernels)
        if target is None and context.slow_doubles:
            composites = self.default_target.composites - {VARIANCE}
            target = replace(self.default_target, slow_doubles=True, composites=composites)
        super().__init__(driver.stream, target=target)
        self._discount = max(self.slack() // (4 * base.SLACK), 1)
        trial = np.arange(5, dtype=np.float64)
        if Strided.upload(context, trial, dt.float64).copy().download().tolist() != trial.tolist():
            raise RuntimeError("a trial kernel gave a wrong result")

    # Values

    def wants(self, dtype: dt.DType, engine: str) -> bool:
        return True

    def copy_in(self, value: Value, dtype: dt.DType) -> Strided:
        check_process("asarray")
        base.in_flight.add(self)
        return Strided.upload(self.context, value, dtype)

    def from_mlx(self, array: Value, dtype: dt.DType, device: Device) -> Node:
        if not array.size or dtype is dt.float64:
            return super().from_mlx(array, dtype, device)
        with mx.stream(self.stream):
            value = Strided.from_mlx(self.context, array, dtype)
        if array.size <= MAX_SIZE and not (array.nbytes > KEEP_BOTH and self._is_on_device(value)):
            value = value.copy()
        return leaf(value, dtype, device, ON_GPU)

    def _is_on_device(self, value: Strided) -> bool:
        return self.context.driver.is_on_device(self.context.memory.address(value.block))

    def upload(self, node: Node) -> Strided:
        held = node.stored
        if type(held) is Strided and held.context is self.context:
            return held
        value = self.copy_in(host_value(node), node.dtype)
        if node.route is not LENT and (held is None or node.device is GPU):
            node.stored = value
            if node.nbytes > KEEP_BOTH and node.device is GPU:
                node.host = None
        return value

    def to_mlx(self, node: Node) -> Value:
        if type(node.stored) is mx.array:
            return node.stored
        if node.dtype is dt.float64 or not node.size:
            return super().copy_in(host_value(node), node.dtype)
        # MLX moves an array that is read into the host's memory, so it gets a copy of ours.
        value = self.upload(node)
        with mx.stream(self.stream):
            array = (
                value.copy() if value.block.address and node.size <= MAX_SIZE else value
            ).as_mlx()
        mx.eval(array)
        return array

    def from_dlpack(self, x: Any) -> Node | None:
        value = exchange.receive(self.context, x)
        return None if value is None else leaf(value, value.dtype, GPU, ON_GPU)

    def to_dlpack(self, node: Node, max_version: tuple[int, int] | None) -> Any:
        return exchange.send(self.upload(node), max_version)

    def detach(self, view: Node) -> None:
        if type(view.stored) is Strided:
            self.enqueue(view, view.stored.copy())

    # Runs

    def fuses(self, node: Node) -> bool:
        op, inputs = node.op, node.inputs
        if node.size > MAX_SIZE or (inputs and inputs[0].size > MAX_SIZE):
            return False
        if type(op) is Elementwise or op in _ALWAYS_FUSED:
            return True
        assert inputs is not None
        if op is VIEW:
            return inputs[0].size <= max(self.target.max_base_ratio * node.size, _FUSED_BASE)
        if op is UPDATE:
            is_cheap = inputs[0].op is FULL and inputs[0].inputs is not None
            is_cheap = is_cheap or not is_written_apart(node.size, prod(node.params[0][0]))
            return is_cheap and box_of(node.shape, node.params[0], inputs[1].shape) is not None
        if op is MATMUL:
            is_plain = not dt.is_half(node.dtype) and inputs[1].size <= MAX_SIZE
            return is_plain and is_light_product(inputs[0].shape, inputs[1].shape, MAX_SIZE)
        return op is CONCAT and len(inputs) <= self.target.max_parts

    def fuses_by_signature(self, node: Node) -> bool:
        return node.op is not UPDATE

    def bind(self, run: Run) -> tuple[list[Any], Any]:
        blocks: dict[int, Block] = {}
        arguments: list[Any] = []
        signature: list[Any] = []
        for node in run.inputs:
            if node.size == 1 and node.host is not None:
                data = node.host.tobytes()
                arguments.append(_WORDS[len(data)](data))
                signature.append((node.dtype._index, node.shape, None))
            else:
                value = node.stored
                if type(value) is not Strided or value.context is not self.context:
                    value = self.upload(node)
                _, strides, offset = value.layout
                blocks[len(arguments)] = value.block
                arguments.append((offset,))
                signature.append((node.dtype._index, node.shape, strides))
        return signature, (blocks, arguments)

    def prepare(self, program: Program) -> base.Executable:
        plan = plans.make(self.context, program, self.target)

        def executable(run: Run, bound: Any) -> None:
            results = execute(plan, *bound)
            for place, k in enumerate(program.outputs):
                self.enqueue(run.members[k], results[place])

        return executable

    # Single nodes

    def compute(self, node: Node) -> None:
        try:
            value = self._value(node)
        except MemoryError:
            value = None
        if value is None:
            # MLX's kernels, and libraries' handles and plans, need memory that our pool may hold.
            self.context.memory.release()
            value = self._value(node)
        self.enqueue(node, value)

    def _value(self, node: Node) -> Value:
        inputs, result = node.inputs or (), None
        if node.op is PICK:
            return inputs[0].stored[node.params[0]]
        if node.settings.fusion == "off" and self.fuses(node):  # a run of its own
            signature, bound = self.bind(run := Run([node]))
            plan = plan_for(self.context, run.program(run.key(signature)), self.target)
            return execute(plan, *bound)[0]
        if not rows.is_huge(node):
            if node.op is CHECK_RANGE:
                result = self._check_range(node, self.upload(inputs[0]))
            elif (kernel := KERNELS.get(node.op)) is not None:
                first = [self._writable(inputs)] if node.op.write else []
                values = first + [self.upload(source) for source in inputs[len(first) :]]
                result = kernel(self.context, node, *values)
        return self._lower(node) if result is None else result

    def _writable(self, inputs: tuple[Node, ...]) -> Strided:
        """The first input, dense, in a buffer that nothing else will read."""
        self.upload(inputs[0])
        is_alone = not others(inputs, 0) and holds_alone(inputs[0], "stored")
        if is_alone and type(inputs[0].stored) is Strided and inputs[0].stored.is_writable():
            return inputs[0].stored
        return self.upload(inputs[0]).copy()

    def _check_range(self, node: Node, x: Strided) -> Strided:
        ends, one, axes = x, (1,) * len(x.shape), (tuple(range(len(x.shape))), True)
        if x.size > 1:
            least, greatest = (Step(op, (0,), axes, one, x.dtype) for op in (MIN, MAX))
            ends = fused([x], least, greatest, Step(CONCAT, (1, 2), (0,), (2, *one[1:]), x.dtype))
        check_range(ends.download(), *node.params)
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
        return results if several else results[0]

    def enqueue(self, node: Node, value: Value) -> None:
        """Nothing is queued here: the kernels have been launched."""
        base.in_flight.add(self)
        node.stored = value
        node.settle(self._discount)

    def synchronize(self) -> None:
        self.context.wait()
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
