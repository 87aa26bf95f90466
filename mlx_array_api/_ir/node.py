"""The immutable values that a graph is made of."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from math import inf
from types import SimpleNamespace
from typing import Any, Literal

from .._config import Fusion
from .._devices import Device
from .._dtypes import DType
from .._primitives.base import Primitive, Value
from .._shapes import Shape

#: The host, or one of MLX's two streams.
Place = Literal["host", "cpu", "gpu"]

#: Smaller buffers are not counted as retained: the limit on depth already bounds them.
RETAINED_FLOOR = 2**16
_VIEWS_PRUNED = 64
_RECOUNTS_PER_BUFFER = 8

#: How many more times to look for retained memory. It cannot grow unless new buffers are made.
recounts = SimpleNamespace(due=0)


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
        "positions",
        "retained",
        "route",
        "serial",
        "shape",
        "size",
        "small_views",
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
    retained: float
    #: The small views of a large node, if any were taken. They would force a write to copy it.
    small_views: list[weakref.ref[Node]]
    #: Where a mask is true, if that has been found. Code often applies one mask to many arrays.
    positions: Node

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def settle(self) -> None:
        """Mark the node as evaluated, once its value is in place."""
        nbytes = self.size * self.dtype.itemsize
        self.retained = nbytes if nbytes >= RETAINED_FLOOR else 0
        if self.retained:
            recounts.due = _RECOUNTS_PER_BUFFER
        self.depth = 0
        self.inputs = None

    def add_small_view(self, view: Node) -> None:
        small_views = self.small_views = getattr(self, "small_views", [])
        small_views.append(weakref.ref(view))
        if len(small_views) >= _VIEWS_PRUNED and len(small_views).bit_count() == 1:
            small_views[:] = [ref for ref in small_views if ref() is not None]

    def take_small_views(self) -> list[Node]:
        """The small views that are still alive, unless they add up to more than the node."""
        refs, self.small_views = self.small_views, []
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
        node.retained = inf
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
