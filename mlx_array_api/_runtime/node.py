"""The immutable values that a graph is made of."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from math import inf
from types import SimpleNamespace
from typing import Any, Literal

from .. import _backend
from .._config import Fusion
from .._devices import Device
from .._dtypes import DType
from .._layout import Layout
from .._primitives.base import Primitive, Value
from .._shapes import Shape

#: The host, or one of MLX's two streams.
Place = Literal["host", "cpu", "gpu"]

#: Smaller buffers are not counted as pinned: the limit on depth already bounds them.
PINNED_FLOOR = 2**16
_PEEKS_PRUNED = 64
_AUDITS_PER_BUFFER = 8

#: How many more times to look for pinned memory. It cannot grow unless new buffers are made.
audits = SimpleNamespace(due=0)


@dataclass(frozen=True, eq=False, slots=True)
class Route:
    """Where a node is computed and, unless that is MLX on the node's own device, why."""

    place: Place
    reason: str = ""
    why: str = ""
    fusion: Fusion = "auto"


ON_CPU = Route("cpu")
ON_GPU = Route("gpu")
HOST_DATA = Route("host")
#: A leaf over memory that NumPy may change. It must not outlive the call that read it.
LENT = Route("host")
#: A leaf that holds a tracer of an MLX transform.
TRACED = Route("cpu")


class Node:
    """One value: pending while it has `inputs`, and afterwards held in `host`, `mlx` or both.

    A node with several results has the shape and dtype of the first, and holds a list.
    """

    __slots__ = (
        "__weakref__",
        "depth",
        "device",
        "dtype",
        "host",
        "inputs",
        "mlx",
        "op",
        "params",
        "peeks",
        "pinned",
        "positions",
        "route",
        "serial",
        "shape",
        "size",
        "window",
    )

    op: Primitive
    inputs: tuple[Node, ...] | None
    params: tuple[Any, ...]
    shape: Shape
    size: int
    dtype: DType
    device: Device
    route: Route
    host: Value
    mlx: Value
    #: Rises in the order of recording. Only pending nodes need one.
    serial: int
    #: The length of the longest pending path that ends here.
    depth: int
    #: An upper bound on the bytes that this node keeps alive. It is infinite for a lent or traced
    #: leaf, so that one comparison finds every node that cannot simply wait.
    pinned: float
    #: The small views of a large node, if any were taken. They would force a write to copy it.
    peeks: list[weakref.ref[Node]]
    #: Where a mask is true, if that has been found. Code often applies one mask to many arrays.
    positions: Node
    #: On CUDA, if `mlx` is not row-major: an array that is, and the node's layout over it.
    window: tuple[Value, Layout] | None

    @property
    def on_cuda(self) -> bool:
        return _backend.HAS_CUDA and self.route.place == "gpu"

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def settle(self) -> None:
        """Mark the node as evaluated, once its value is in place."""
        nbytes = self.size * self.dtype.itemsize
        self.pinned = nbytes if nbytes >= PINNED_FLOOR else 0
        if self.pinned:
            audits.due = _AUDITS_PER_BUFFER
        self.depth = 0
        self.inputs = None

    def add_peek(self, view: Node) -> None:
        peeks = self.peeks = getattr(self, "peeks", [])
        peeks.append(weakref.ref(view))
        if len(peeks) >= _PEEKS_PRUNED and len(peeks).bit_count() == 1:
            peeks[:] = [peek for peek in peeks if peek() is not None]

    def take_peeks(self) -> list[Node]:
        """The small views that are still alive, unless they add up to more than the node."""
        refs, self.peeks = self.peeks, []
        views = [view for ref in refs if (view := ref()) is not None]
        return views if sum(view.size for view in views) < self.size else []

    def fail(self, error: BaseException) -> None:
        """Make every read raise: the inputs are gone, and the value is garbage."""
        self.op, self.params, self.route = _FAILED, (error,), HOST_DATA
        self.host = self.mlx = None
        self.inputs = ()


def _raise(error: BaseException) -> Any:
    raise error


def _never(*_: Any) -> Any:
    raise AssertionError("the evaluator handles this primitive itself")


DATA = Primitive("data", _never, _never, _never)
_FAILED = Primitive("failed", _never, _never, _raise)
#: One of the results of a node that has several.
PICK = Primitive("pick", _never, _never, _never)


def leaf(value: Value, dtype: DType, device: Device, route: Route) -> Node:
    """A node for a finished value, which nobody may change unless the route is LENT."""
    node = Node()
    node.op, node.params, node.route = DATA, (), route
    node.shape, node.size = tuple(value.shape), value.size
    node.dtype, node.device = dtype, device
    node.host, node.mlx = (value, None) if route.place == "host" else (None, value)
    node.settle()
    if route is LENT or route is TRACED:
        node.pinned = inf
    return node


def pending_nodes(*roots: Node) -> list[Node]:
    """Every pending node that the roots depend on, inputs first."""
    order: list[Node] = []
    seen: set[Node] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        node, expanded = stack.pop()
        if expanded:
            order.append(node)
        elif (inputs := node.inputs) is not None and node not in seen:
            seen.add(node)
            stack.append((node, True))
            stack += [(source, False) for source in reversed(inputs)]
    return order
