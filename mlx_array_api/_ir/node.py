"""The immutable values that a graph is made of."""

from __future__ import annotations

import weakref
from dataclasses import dataclass
from itertools import count
from typing import Any, Literal

from .._base.config import Settings, current
from .._base.devices import Device
from .._base.dtypes import DType
from .._base.errors import Unrepeatable
from .._base.shapes import Shape
from .._primitives.base import Primitive, Value
from .._primitives.movement import COPIED_VIEW, VIEW
from .signature import SIGNATURES, Signature

#: The host, or one of MLX's two streams.
Place = Literal["host", "cpu", "gpu"]

#: A buffer of fewer elements takes little more memory than its node, and is not accounted for.
SIZEABLE = 2**8
#: The depth of a lent or traced leaf, so that one comparison finds every node that cannot wait.
UNSTABLE = 2**28
_VIEWS_PRUNED = 64
_PARTIAL_VIEW = 3  # a view does not keep a base alive that has this many times its elements


@dataclass(slots=True)
class _Allocated:
    """When to look for work that hoards memory. That cannot grow unless buffers are made."""

    #: About how many bytes of values were made since the last look.
    nbytes: int = 0
    #: The list of watched nodes is pruned at this length.
    most_watched: int = 0


allocated = _Allocated()


class BaseRef(weakref.ref["Node"]):
    """From an evaluated view to the much larger node whose memory it shares."""

    __slots__ = ("view",)
    view: weakref.ref[Node]


#: The bases that have died before such a view, which should now get memory of its own.
dead_bases: list[BaseRef] = []


@dataclass(frozen=True, eq=False, slots=True)
class Route:
    """Where a node is computed and, unless that is MLX on the node's own device, why."""

    place: Place
    reason: str = ""
    why: str = ""


ON_CPU = Route("cpu")
ON_GPU = Route("gpu")
HOST_DATA = Route("host")
#: A leaf of whose values nothing is remembered, so that its array may write to it in place.
WRITTEN = Route("host")
#: A leaf over memory that NumPy may change. It must not outlive the call that read it.
LENT = Route("host")
#: A leaf that holds a tracer of an MLX transform.
TRACED = Route("cpu")


class Node:
    """One value: pending while it has `inputs`, and afterwards held in `host`, `stored` or both.

    A node with several results has the shape and dtype of the first, and holds a list.
    """

    __slots__ = (
        "__weakref__",
        "base",
        "depth",
        "device",
        "dtype",
        "fuser",
        "host",
        "inputs",
        "is_bulky",
        "op",
        "params",
        "positions",
        "route",
        "serial",
        "settings",
        "shape",
        "signature",
        "size",
        "small_views",
        "stored",
        "tracer",
        "visits",
    )

    __weakref__: Any
    op: Primitive
    inputs: tuple[Node, ...] | None
    params: tuple[Any, ...]
    signature: Signature
    #: The signature's, which are read too often to be looked up there.
    shape: Shape
    size: int
    dtype: DType
    device: Device
    route: Route
    #: A NumPy array. A 0-d value may be NumPy's scalar, with which arithmetic is quicker.
    host: Value
    #: The value in a back end's memory: an MLX array, or a `Stored`.
    stored: Value
    #: What a transform has in place of a value, if the route is TRACED.
    tracer: Any
    #: Only pending nodes need these: the back end in whose runs it may be, if any; the settings
    #: under which it was recorded; and a number that rises in the order of recording.
    fuser: Any
    settings: Settings
    serial: int
    #: How often it has cost extra by not being stored, or not on the host.
    visits: int
    #: The length of the longest pending path that ends here; or UNSTABLE.
    depth: int
    #: Whether any of that work is so large that it repays planning across kernels.
    is_bulky: bool
    base: BaseRef
    #: The small views of a large node, if any were taken. They would force a write to copy it.
    small_views: list[weakref.ref[Node]]
    #: Where a mask is true, if that has been found. Code often applies one mask to many arrays.
    positions: Node

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def peek(self, owner: object, most: int) -> Value | None:
        """Its value, if the host holds that and it has at most so many elements."""
        return self.host if self.size <= most and most else None

    def settle(self, discount: int = 1) -> None:
        """Mark the node as evaluated, once its value is in place.

        Its bytes count less towards the next look for hoarded memory where there is more slack.
        """
        is_sizeable = self.size >= SIZEABLE
        if is_sizeable and not (self.op.write and self._is_in_place()):
            allocated.nbytes += self.size * self.dtype.itemsize // discount
        if self.op is VIEW and self.inputs:
            base = self.inputs[0]
            # Only the host copies a few elements out of a large base.
            if is_sizeable or (self.stored is not None and base.size > 8 * COPIED_VIEW):
                self.follow(base)
        self.depth, self.is_bulky = 0, False
        self.inputs = None

    def _is_in_place(self) -> bool:
        old = self.inputs[0] if self.inputs else self
        return self.stored is old.stored if self.host is None else self.host is old.host

    def follow(self, base: Node) -> None:
        """See to it that this view gets memory of its own, should it outlive a larger base."""
        if hasattr(base, "base"):  # a view of a view
            base = base.base() or base
        # The base may itself show most of a larger array, which has died.
        whole = getattr(getattr(self.host, "base", None), "nbytes", 0)
        if base.inputs is None and self.nbytes * _PARTIAL_VIEW <= max(base.nbytes, whole):
            # The callback must not be Python code, in which a Ctrl-C would be lost.
            link = BaseRef(base, dead_bases.append)
            link.view = weakref.ref(self)
            self.base = link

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
        self.host = self.stored = self.fuser = None
        self.inputs, self.depth, self.serial = (), 1, -1


def _raise(error: BaseException) -> Any:
    raise error


def _never(*_: Any) -> Any:
    raise AssertionError("the evaluator handles this primitive itself")


DATA = Primitive("data", _never, _never, _never)
_FAILED = Primitive("failed", _never, _never, _raise)
#: One of the results of a node that has several.
PICK = Primitive("pick", _never, _never, _never)


next_serial = count().__next__


def pending(
    op: Primitive,
    inputs: tuple[Node, ...],
    params: tuple[Any, ...],
    signature: Signature,
    settings: Settings,
    depth: int,
) -> Node:
    """A node that has yet to get its route."""
    node = Node()
    node.op = op
    node.inputs = inputs
    node.params = params
    node.signature = signature
    node.shape = signature.shape
    node.size = signature.size
    node.dtype = signature.dtype
    node.device = signature.device
    node.settings = settings
    node.depth = depth
    node.is_bulky = True
    node.serial = next_serial()
    node.host = node.stored = node.fuser = None
    node.visits = 0
    return node


def placeholder(like: Any) -> Node:
    """A pending node that cannot be read, so that no argument's values get into a recording."""
    node = pending(DATA, (), (), like.signature.like[like.shape], current(), 1)
    node.fail(Unrepeatable())
    return node


def held(value: Value, signature: Signature) -> Node:
    """A node for a value on the host, which nobody may change, in memory that is accounted for."""
    node = Node()
    node.op = DATA
    node.params = ()
    node.route = HOST_DATA
    node.signature = signature
    node.shape = signature.shape
    node.size = signature.size
    node.dtype = signature.dtype
    node.device = signature.device
    node.host = value
    node.inputs = node.stored = None
    node.depth = node.visits = 0
    node.is_bulky = False
    return node


def computed(value: Value, signature: Signature) -> Node:
    """The same for a result, whose memory is new unless it is a view."""
    if signature.size >= SIZEABLE and getattr(value, "base", None) is None:
        allocated.nbytes += signature.size * signature.dtype.itemsize
    return held(value, signature)


def leaf(value: Value, dtype: DType, device: Device, route: Route) -> Node:
    """A node for a finished value, which nobody may change unless the route is LENT."""
    node = held(value, SIGNATURES[device.name][dtype._index][tuple(value.shape)])
    node.route = route
    if node.size >= SIZEABLE:
        allocated.nbytes += node.nbytes
    if route is TRACED:
        node.host, node.tracer = None, value
    elif route.place != "host":
        node.host, node.stored = None, value
    if route is LENT or route is TRACED:
        node.depth, node.is_bulky = UNSTABLE, True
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
