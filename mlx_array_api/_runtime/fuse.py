"""Find the runs of elementwise nodes that can be computed in one pass."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass
from functools import cache
from itertools import count
from sys import getrefcount
from typing import Any

from .. import _backend
from .. import _dtypes as dt
from .._primitives import elementwise as ew
from .._primitives.base import Primitive
from .._primitives.reduction import PROD, Reduction
from .._shapes import Shape
from .cuda import expressions, nvrtc, windows
from .node import Node
from .routing import TINY_SIZE

#: Smaller arrays hardly ever earn back the time that a GPU kernel takes to compile.
COMPILED_GPU_SIZE = 2**18
#: A smaller operand stays in the cache anyway, so a reduction gains nothing from tiles.
_TILED_REDUCTION = 2**18
MAX_MEMBERS = 64

# The rest of complex arithmetic is composed from parts, or differs once compiled.
_COMPILES_COMPLEX = frozenset(
    {ew.ADD, ew.SUBTRACT, ew.MULTIPLY, ew.NEGATIVE, ew.SQUARE, ew.CONJ, ew.REAL, ew.IMAG}
    | {ew.WHERE, ew.CAST, ew.ABS, ew.EQUAL, ew.NOT_EQUAL}
)
# A C++ compiler assumes that signed arithmetic never overflows, and MLX's own kernels wrap.
_COMPILES_SIGNED = frozenset(
    {ew.WHERE, ew.CAST, ew.MAXIMUM, ew.MINIMUM, ew.CLIP}
    | {ew.BITWISE_AND, ew.BITWISE_OR, ew.BITWISE_XOR, ew.BITWISE_INVERT}
)

#: For each member of a run: its primitive, the slots of its operands, and its parameters.
Steps = tuple[tuple[Primitive, tuple[int, ...], tuple[Any, ...]], ...]


@dataclass(slots=True)
class Run:
    """Nodes that are computed together. Slots number the inputs, then the members."""

    inputs: list[Node]
    #: Inputs first, so the root is last. On the host and on CUDA the root may be a reduction.
    members: list[Node]
    #: For each member, the slots of its operands.
    wiring: list[tuple[int, ...]]

    def steps(self) -> Steps:
        pairs = zip(self.members, self.wiring, strict=True)
        return tuple([(member.op, slots, member.params) for member, slots in pairs])

    def _outside_references(self, nodes: list[Node], first_slot: int) -> list[int]:
        uses = sum(self.wiring, ()).count
        # Besides its uses, the list and getrefcount's own argument refer to each node.
        return [getrefcount(nodes[i]) - 2 - uses(first_slot + i) for i in range(len(nodes))]

    def outputs(self) -> list[int]:
        """The members whose values must be kept: the root, and all that others can still read.

        A miscount could only cost time, for a member that is not kept stays pending.
        """
        counts = self._outside_references(self.members, len(self.inputs))
        return [i for i, n in enumerate(counts[:-1]) if n > 0] + [len(counts) - 1]

    def last_uses(self) -> dict[int, int]:
        """For each slot that is read, the last member that reads it."""
        return {slot: i for i, operands in enumerate(self.wiring) for slot in operands}

    def dying_inputs(self) -> list[int]:
        """The inputs that nothing but this run can read."""
        return [i for i, n in enumerate(self._outside_references(self.inputs, 0)) if not n]


@cache
def _compiles(op: Primitive, operand: int, result: int, on_cuda: bool) -> bool:
    given, made = dt.ALL[operand], dt.ALL[result]
    if on_cuda:
        return expressions.supports(op, given, made)
    if not isinstance(op, ew.Elementwise) or given is dt.complex128 or made is dt.complex128:
        return False
    if made.kind == "i" and op not in _COMPILES_SIGNED:
        return False
    return op in _COMPILES_COMPLEX or given.kind != "c"


def compiles(node: Node) -> bool:
    """Whether a compiled kernel gives the same answer for this node as MLX's own kernel."""
    if not node.inputs:
        return False
    return _compiles(node.op, node.inputs[-1].dtype._index, node.dtype._index, node.on_cuda)


def worth_compiling(node: Node, size: int) -> bool:
    """Whether a node on the GPU gets a kernel of its own, if that visits `size` elements."""
    if node.route.fusion == "off":
        return False
    least = COMPILED_GPU_SIZE if node.route.fusion == "auto" else 2
    return least <= size <= windows.MAX_SIZE and (not _backend.HAS_CUDA or nvrtc.works())


def starts_run(node: Node) -> bool:
    """Whether a pending node is evaluated as the root of a run, which may hold just itself."""
    if node.route.place == "gpu":
        size = max(node.size, node.inputs[0].size) if node.inputs else 0
        return worth_compiling(node, size) and compiles(node)
    if node.route.place == "cpu":
        return node.route.fusion != "off" and compiles(node)
    if node.op is PROD:  # a tile's own product can overflow where the whole does not
        return False
    if isinstance(node.op, Reduction):
        return node.inputs is not None and node.inputs[0].size > _TILED_REDUCTION
    return node.size > TINY_SIZE and isinstance(node.op, ew.Elementwise)


def run_shape(root: Node) -> Shape:
    """The shape of the nodes that may join a pending root."""
    maps = isinstance(root.op, ew.Elementwise)
    return root.shape if maps or not root.inputs else root.inputs[0].shape


def joins(node: Node, root: Node) -> bool:
    """Whether a pending node of the right shape may be computed in the root's run."""
    if root.route.fusion == "off" or not isinstance(node.op, ew.Elementwise):
        return False
    if root.route.place != "host":
        return node.route.place == root.route.place and compiles(node)
    if node.route.place == "host":
        return True
    # Exact operations on real numbers give the same bits anywhere, so they may come along.
    return (
        node.route.place == "cpu"
        and node.op.exact
        and node.dtype is not dt.bfloat16
        and all([source.dtype.kind != "c" for source in node.inputs or ()])
    )


def collect(root: Node, done: Container[Node] = ()) -> Run:
    """The run that ends in `root`, as if `done` were evaluated. Its inputs may be pending."""
    assert root.inputs is not None
    shape = run_shape(root)
    inputs: list[Node] = []
    members: list[Node] = []
    seen = {root}
    stack = [(root, iter(root.inputs))]
    while stack:
        for source in stack[-1][1]:
            if source in seen:
                continue
            seen.add(source)
            if (
                source.inputs is not None
                and source.shape == shape
                and len(members) + len(stack) < MAX_MEMBERS
                and source not in done
                and joins(source, root)
            ):
                stack.append((source, iter(source.inputs)))
                break
            inputs.append(source)
        else:
            members.append(stack.pop()[0])
    slot_of = dict(zip(inputs + members, count())).__getitem__
    return Run(inputs, members, [tuple(map(slot_of, node.inputs or ())) for node in members])
