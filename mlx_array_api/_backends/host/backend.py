"""The host: NumPy's memory and kernels, and loops that the system's compiler makes."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache, partial
from itertools import count
from math import prod
from typing import Any

from ..._base import dtypes as dt
from ..._base import layouts
from ..._compiler import targets
from ..._compiler.indexing import box_of
from ..._compiler.render.cpu import can_render
from ..._ir.node import Node
from ..._ir.ownership import others, owns_buffer
from ..._ir.program import Program, Run
from ..._primitives.base import Value
from ..._primitives.elementwise import WHERE, Elementwise
from ..._primitives.indexing import GATHER
from ..._primitives.matmul import MATMUL
from ..._primitives.movement import CONCAT, FULL, IOTA, UPDATE, VIEW
from ..._primitives.reduction import ALL, ANY, COUNT, PROD, Reduction
from ..base import Backend
from ..values import host_value
from . import batches, random
from .executable import Executable, interleaves, is_one_ufunc, overwritten_by
from .expressions import Expressions
from .loops import Compiled, Loop
from .stepwise import only_moves
from .tiles import CHEAPER_BATCH
from .toolchain import Toolchain

#: So many steps on the results of a reduction stay in its run, if it has enough rows.
_ROW_STEPS, _FEW_ROWS = 16, 32


def _may_overwrite(inputs: tuple[Node, ...]) -> bool:
    """Whether the first input dies with the node that has these inputs, and its buffer too."""
    if others(inputs, 0) or inputs[0].host is None:
        return False
    owner = inputs[0].host if inputs[0].host.base is None else inputs[0].host.base
    for other in inputs[1:]:  # as in x[1:] = x[:-1]
        if other.host is not None and other.host.base is owner:
            other.host = other.host.copy()
    del owner
    return inputs[0].shape != () and owns_buffer(inputs[0]) and inputs[0].host.flags.c_contiguous


def _is_small(node: Node) -> bool:
    last = (node.inputs or [node])[-1]
    return node.size <= node.settings.at_once * dt.per_double(node.dtype._bit | last.dtype._bit)


def _describe(node: Node) -> tuple[Any, ...]:
    """An input's dtype, shape and strides. A single number has none."""
    strides = None
    if node.size > 1:
        x = host_value(node) if node.host is None else node.host
        strides = _in_elements(x.strides, x.itemsize)
    return node.dtype._index, node.shape, strides


@lru_cache(maxsize=1024)
def _in_elements(strides: tuple[int, ...], itemsize: int) -> tuple[int, ...]:
    return tuple([stride // itemsize for stride in strides])


class Host(Backend):
    """Args:
    toolchain: gives the compiler, when a loop first needs it; by default the system's.
    """

    name = "the host"
    place = "host"
    target: targets.CpuTarget

    def __init__(self, target: targets.CpuTarget = targets.CPU, toolchain: Any = None) -> None:
        super().__init__(target)
        self.toolchain = toolchain
        self.runner = batches.runner()
        self.threefry = Compiled(lambda: random.THREEFRY)
        self.normals = {x: Compiled(partial(random.normals, x)) for x in (dt.float32, dt.float64)}
        self.loop_of: Callable[..., Loop] = lru_cache(maxsize=2048)(Loop)
        #: For some steps, a count of the programs that had them.
        self._variants = lru_cache(maxsize=256)(lambda steps: count())
        self.expressions = Expressions(self)

    def earned(self, loop: Compiled, cost: int, wait: bool = False) -> Any:
        """A loop's function, if it is ready. It is asked for once its runs have cost enough."""
        if loop.function is None:
            loop.spent += cost
            if wait or loop.spent >= self.target.compiled_cost:
                self.toolchain = self.toolchain or Toolchain()
                loop.compile(self.toolchain, wait)
        return loop.function

    def after_fork(self) -> None:
        if self.toolchain is not None:
            self.toolchain.after_fork()

    def fuses(self, node: Node) -> bool:
        op, inputs, target = node.op, node.inputs or (), self.target
        if type(op) is Elementwise or op is FULL:
            if self._follows_rows(node):
                return True
            if _is_small(node):
                return False
            # A step that is no compiled loop would gain only from threads, or from a pending input.
            if node.depth == 1 and type(op) is Elementwise and self.is_light(node):
                return can_render(op, inputs[-1].dtype, node.dtype)
            return True
        if type(op) is Reduction:
            # A tile's own product can overflow where the whole does not. A stored mask is counted
            # by words, and the plain kernels of `all` and `any` stop once they know.
            if op is PROD or (op is COUNT and node.size == 1):
                return False
            if inputs[0].inputs is not None and inputs[0].fuser is self:
                return inputs[0].size > target.min_fused
            stops = (op is ALL or op is ANY) and node.size == 1
            return inputs[0].size > target.min_tiled_reduction and not stops
        if op is MATMUL:
            return self._fuses_product(node, *inputs)
        if node.size < target.min_fused or node.dtype is dt.bfloat16:
            return op is VIEW and self._follows_rows(node)
        if op is VIEW:
            return (
                inputs[0].size <= target.max_base_ratio * node.size
                and inputs[0].inputs is not None
                and inputs[0].fuser is self
            )
        if op is GATHER:  # whole rows are best copied by NumPy
            return len(inputs) - 1 == len(inputs[0].shape)
        if op is UPDATE:  # a padding
            is_large = inputs[0].op is FULL and inputs[0].depth and 2 * inputs[1].size > node.size
            return bool(is_large and box_of(node.shape, node.params[0], inputs[1].shape))
        return op is IOTA or (op is CONCAT and len(inputs) <= target.max_parts)

    def _follows_rows(self, node: Node, steps: int = _ROW_STEPS) -> bool:
        """Whether it has a value for each row of a pending reduction, and may share its strips."""
        if not _FEW_ROWS <= node.size < self.target.min_fused or node.dtype is dt.bfloat16:
            return False
        for x in node.inputs or ():
            if x.inputs and x.fuser is self and x.is_bulky and x.size == node.size:
                if type(x.op) is not Reduction:
                    return steps > 1 and self._follows_rows(x, steps - 1)
                return len(x.inputs[0].shape) - 1 in x.params[0]
        return False

    def fuses_by_signature(self, node: Node) -> bool:
        return type(node.op) is Elementwise and not _is_small(node)

    def is_light(self, node: Node) -> bool:
        if only_moves(node.op):
            return not (interleaves(node) and node.size > self.target.min_tiled_reduction)
        if type(node.op) is not Elementwise or not node.inputs or not node.settings.at_once:
            return False
        if node.op is WHERE:  # which NumPy does in several passes
            return False
        operand, work = node.inputs[0].dtype, node.op.work
        nbytes = node.size * max(node.dtype.itemsize, operand.itemsize)
        # Alone it would gain only from threads. Those that run a batch of ufuncs start sooner.
        least = self.target.threaded_cost // (CHEAPER_BATCH if is_one_ufunc(node) else 1)
        return nbytes * min(work, len(node.inputs) + 1 + work // 4) < least

    def _fuses_product(self, node: Node, a: Node, b: Node) -> bool:
        """Whether a vector meets a matrix that is yet to be computed, as in ``2 * a @ x``."""
        matrix = a if len(b.shape) == 1 else b
        is_plain = (
            len(a.shape) + len(b.shape) == 3 and node.dtype.kind == "f" and node.dtype.itemsize > 2
        )
        if not is_plain or matrix.inputs is None or matrix.fuser is not self or matrix.visits:
            return False
        matrix.visits = 1  # for further products, BLAS is quicker
        return matrix.size > self.target.min_tiled_reduction

    def bind(self, run: Run) -> tuple[list[Any], Any]:
        signature = list(map(_describe, run.inputs))
        if run.write is None:
            return signature, None
        (shape, strides, _), lost = run.write.params[0], overwritten_by(run)
        # If the old array must be copied anyway, only the rest of it is.
        if (lost is not None or 2 * prod(shape) > run.write.size) and layouts.is_one_to_one(
            shape, strides
        ):
            run.result_strides = strides
        return signature, lost

    def prepare(self, program: Program) -> Executable:
        variants = self._variants(tuple([(x.op, x.operands, x.dtype) for x in program.steps]))
        return Executable(program, self, next(variants) > 1)

    def compute(self, node: Node) -> None:
        inputs = node.inputs or ()
        if node.op.write is not None and _may_overwrite(inputs):
            node.op.write(*map(host_value, inputs), *node.params)
            node.host = inputs[0].host
        else:
            node.host = node.op.host(*map(host_value, inputs), *node.params)
        node.settle()

    def upload(self, node: Node) -> Value:
        return host_value(node)

    def detach(self, view: Node) -> None:
        if view.host is not None and view.host.base is not None:
            view.host = view.host.copy()
