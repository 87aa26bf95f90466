"""Add nodes to the graph. Work that would gain nothing from waiting is done at once."""

from __future__ import annotations

from contextlib import suppress
from math import prod
from operator import attrgetter
from typing import Any
from weakref import ref

import numpy as np

from .._backends import memory
from .._backends.base import HUGE_SIZE, SLACK, Backend, Stored
from .._backends.registry import backends, remember, ways
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, GPU, Device
from .._base.layouts import Layout
from .._base.shapes import MAX_RANK, Shape, check_limits, gathered_shape
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import (
    HOST_DATA,
    LENT,
    ON_GPU,
    PICK,
    SIZEABLE,
    TRACED,
    UNSTABLE,
    Node,
    Route,
    allocated,
    computed,
    dead_bases,
    held,
    leaf,
    next_serial,
    pending,
)
from .._ir.signature import SIGNATURES, Signature
from .._primitives.base import Primitive, Value
from .._primitives.elementwise import OPERATORS, Elementwise
from .._primitives.movement import COPIED_VIEW, UPDATE, VIEW, strided
from .._primitives.reduction import SUM
from . import budget, routing, tracing
from .budget import watched
from .evaluate import evaluate, quiet, read, review
from .reports import ERRORS, report, reporting, watching
from .routing import KEPT, PARTIAL, SMALL_VIEW, Way, thread

#: Pending work is evaluated unasked when a path grows this long.
MAX_DEPTH = 1024
#: Work that is not bulky waits less, so that a loop of it can go on with no nodes.
_DEEPEST_LIGHT = 32
_MOST_INPUTS = 16  # of a way that is remembered
_CHECKED_SIZE = 2**27  # smaller arrays are left to the check that precedes allocation
_SIGNATURE, _IS_BULKY = attrgetter("signature"), attrgetter("is_bulky")
_USUAL = attrgetter(
    *"op signature shape size dtype device settings route fuser is_bulky host stored".split()  # noqa: SIM905
)


def _way(
    op: Primitive,
    inputs: tuple[Node, ...],
    shape: Shape,
    size: int,
    dtype: dt.DType,
    device: Device | None,
    part: int,
) -> Way:
    if device is None:
        device = GPU if any([source.device is GPU for source in inputs]) else CPU
    signature = SIGNATURES[device.name][dtype._index][shape]
    if size != signature.size:  # it has several results
        signature = Signature(shape, signature.like)
        signature.size = size
    return Way(op, signature, inputs, part)


def _written(op: Primitive, inputs: tuple[Node, ...], params: tuple[Any, ...]) -> int:
    """How many elements an update or a scatter writes."""
    if op is UPDATE:
        return prod(params[0][0])
    return prod(gathered_shape(inputs[0].shape, [x.shape for x in inputs[2:]], params[0]))


def make(
    op: Primitive,
    inputs: tuple[Node, ...],
    params: tuple[Any, ...],
    shape: Shape,
    size: int,
    dtype: dt.DType,
    device: Device | None = None,
) -> Node:
    """A node for a primitive's result, on `device` or else on the GPU if any input is."""
    part = _written(op, inputs, params) if op.write else size
    given = inputs[0].signature if len(inputs) == 1 else tuple(map(_SIGNATURE, inputs))
    key = op, current(), given, shape, part, dtype._index, device and device.name
    if (way := ways.get(key)) is None:
        way = _way(op, inputs, shape, size, dtype, device, part)
        if not size:
            return computed(np.empty(shape, dtype._numpy), way.signature)
        if len(inputs) <= _MOST_INPUTS:
            remember(key, way)
    return add(way, inputs, params)


def add(way: Way, inputs: tuple[Node, ...], params: tuple[Any, ...]) -> Node:
    """The same, for a caller that has remembered the way for these signatures."""
    depth = 0
    visits: Any = 0
    for source in inputs:
        if source.depth > depth:
            depth = source.depth
    if (usual := way.usual[not depth]) is None or depth >= way.deepest:
        return _place(way, inputs, params, depth)
    if not way.suits_host:
        thread.loop = 0, 0
        for k in way.large:
            inputs[k].visits = KEPT
    elif (visits := routing.visits_away(way, inputs)) is None:
        return _place(way, inputs, params, depth, routing.SMALL)
    node = Node()
    (
        node.op, node.signature, node.shape, node.size, node.dtype, node.device, node.settings,
        node.route, node.fuser, node.is_bulky, node.host, node.stored,
    ) = usual  # fmt: skip
    node.inputs = inputs
    node.params = params
    node.depth = depth + 1
    node.visits = visits
    node.serial = next_serial()
    if not node.is_bulky:
        node.is_bulky = any(map(_IS_BULKY, inputs))
    return watch(node) if way.is_watched else node


def _place(
    way: Way,
    inputs: tuple[Node, ...],
    params: tuple[Any, ...],
    depth: int,
    route: Route | None = None,
) -> Node:
    """`add` in full, whose findings are remembered if they hold for all nodes of this way."""
    op, settings, is_ready, is_bulky = way.op, way.settings, not depth, False
    for source in inputs:
        is_ready = is_ready and source.host is not None
        is_bulky = is_bulky or source.is_bulky
    if is_ready and way.is_at_once:
        return _at_once(way, inputs, params)
    node = pending(op, inputs, params, way.signature, settings, depth + 1)
    if depth >= UNSTABLE and TRACED in [source.route for source in inputs]:
        return tracing.lower(node)  # it is never computed, and needs no route
    if settings.raises and op.signals and node.dtype is not dt.bfloat16:
        return _checked(node)
    route = node.route = route or routing.choose(node, way)
    if op is VIEW and (shown := _show(node, inputs[0])):
        return shown
    backend = backends[route.place]
    if settings.fusion != "off" and backend.fuses(node):
        node.fuser = backend
    elif depth and routing.is_free_to_hurry(node) and (not is_bulky or routing.has_paid(node, way)):
        del node  # with evaluated operands it may be done at once, so it is made anew
        evaluate(*inputs)
        return add(way, inputs, params)
    elif is_ready and routing.gains_nothing(node, way):
        return _at_once(way, inputs, params)
    node.is_bulky = routing.is_bulky(route, way)
    if node.size >= _CHECKED_SIZE:
        check_limits(op.name, node.shape)
        if op is not VIEW:
            memory.check_capacity(op.name, node.nbytes, node.shape, backend.capacity())
    elif route is way.route and _is_usual(node, way, backend):
        way.usual[not depth] = _USUAL(node)
        way.deepest = MAX_DEPTH if node.is_bulky else _DEEPEST_LIGHT
    node.is_bulky |= is_bulky
    if depth >= MAX_DEPTH:
        return _relieve(node)
    if depth >= _DEEPEST_LIGHT and not node.is_bulky and routing.is_free_to_hurry(node):
        evaluate(node)
    elif node.fuser is None and routing.is_worth_starting(node, way, backend):
        with suppress(IndexError, MemoryError, ValueError):  # whoever reads it is told
            evaluate(node, wait=False)
    return watch(node) if way.is_watched else node


def _is_usual(node: Node, way: Way, backend: Backend) -> bool:
    """Whether `_place` does the same to all nodes of this way that the table routes."""
    is_pending = node.depth > 1
    if not backend.fuses_by_signature(node):
        return False
    if node.op is VIEW:  # any other may be shown at once, or be noted by its base
        return is_pending and SMALL_VIEW * node.size > (node.inputs or ())[0].size
    if way.is_at_once and not is_pending and not way.suits_host:
        return False
    if node.fuser is not None:
        return True
    return not (routing.is_free_to_hurry(node) or routing.is_worth_starting(node, way, backend))


def _at_once(way: Way, inputs: tuple[Node, ...], params: tuple[Any, ...]) -> Node:
    op = way.op
    if counters.active:
        counters.ran_at_once(op.name, way.signature.device)
    values = [x.host if x.shape else np.asarray(x.host) for x in inputs]
    value = (context := watching()).run(op.host, *values, *params)
    if ERRORS in context and op.signals:
        report(context)
    return computed(value, way.signature)


def _checked(node: Node) -> Node:
    """Compute a node under the caller's own state of NumPy, which then reports any error."""
    node.route = routing.CHECKED
    op, values = node.op, [read(x) for x in node.inputs or ()]
    is_whole_number = isinstance(op, Elementwise) and not node.shape and node.dtype.kind in "iu"
    if is_whole_number and (operator := OPERATORS.get(op.real_ufunc)):  # type: ignore[attr-defined]
        node.host = reporting(operator, *[x[()] for x in values])  # only scalars report a wrap
    elif op is SUM:  # whose kernel may be silent
        node.host = quiet().run(op.host, *values, *node.params)
        if not np.isfinite(node.host).all():
            reporting(np.add.reduce, values[0], node.params[0])
    else:
        node.host = reporting(op.host, *values, *node.params)
    node.settle()
    if counters.active:
        counters.ran((node,), "host")
    return node


def part_of(base: Node, window: Value) -> Node:
    """A node for a NumPy view of an evaluated node's value on the host."""
    size = window.size
    is_copied = size <= COPIED_VIEW and base.size > SMALL_VIEW * COPIED_VIEW
    view = computed(window.copy() if is_copied else window, base.signature.like[window.shape])
    if not is_copied and size < base.size:
        _track(view, base)
    return view


def view_at_once(base: Node, layout: Layout, size: int) -> Node | None:
    """A view of an evaluated node, if it plainly belongs where that is, and takes no kernel."""
    most, host, stored = current().at_once, base.host, base.stored
    if stored is None:
        if not (most and base.shape):
            return None
        if size <= min(COPIED_VIEW, most):  # which is copied out of a large base
            return computed(VIEW.host(host, layout), base.signature.like[layout[0]])
        is_free = size < base.size or (size == base.size and host.flags.c_contiguous)
        stays = base.device is CPU or base.size <= most
        return part_of(base, VIEW.host(host, layout)) if is_free and stays else None
    # Routing decides whether a small one is worth fetching its base.
    if base.device is CPU or base.dtype is dt.int64 or (host is None and PARTIAL * size <= most):
        return None
    if not isinstance(stored, Stored) or max(size, base.size) >= HUGE_SIZE:
        return None
    if host is not None and size <= most:
        if size <= COPIED_VIEW or not host.flags.c_contiguous:
            return None
        host = strided(host, layout)
    else:
        host = None
    if size > most:
        base.visits = KEPT
    view = held(host, base.signature.like[layout[0]])
    view.stored, view.route = stored.show(layout), ON_GPU
    _track(view, base)
    return view if view.stored else None


def _track(view: Node, base: Node) -> None:
    """See to it that a view neither keeps a much larger base alive, nor has a write copy that."""
    is_large = base.size > SMALL_VIEW * COPIED_VIEW
    if is_large and view.size * SMALL_VIEW <= base.size:
        base.add_small_view(view)
    if view.inputs is None and (is_large or getattr(base.host, "base", None) is not None):
        view.follow(base)
        if dead_bases and allocated.nbytes > SLACK:  # a loop of work done at once has no other look
            review()


def _show(view: Node, base: Node) -> Node | None:
    """A view evaluated at once, if that takes no work. Then its offset is no part of a program."""
    layout, place = view.params[0], view.route.place
    host = base.host if place == "host" and not base.depth else None
    # Reshaping what is not contiguous may copy it.
    if host is not None and (
        view.size < base.size or host.flags.c_contiguous or len(view.shape) == host.ndim
    ):
        view.host = VIEW.host(np.asarray(host), layout)
    # A pending view of positions on a GPU still shows that they need no check of their range.
    is_wanted = (
        view.size > 1 if view.host is not None else place == "gpu" and base.dtype is not dt.int64
    )
    if is_wanted and isinstance(base.stored, Stored) and max(view.size, base.size) < HUGE_SIZE:
        view.stored = base.stored.show(layout)
    if view.stored is not None or view.host is not None:
        view.depth, view.is_bulky, view.inputs = 0, False, None  # it has no memory to account for
    if view.host is None or view.stored is not None or view.host.base is not None:  # it is no copy
        _track(view, base)
    return None if view.inputs else view


def watch(node: Node) -> Node:
    watched.append(ref(node))
    if allocated.nbytes > SLACK:
        review()
    elif len(watched) > allocated.most_watched:
        with lock:
            budget.prune()
    return node


def _relieve(node: Node) -> Node:
    """Deal with a new node that cannot just wait: it reads a loan, or lies too deep."""
    inputs = node.inputs or ()
    if node.depth <= UNSTABLE:
        evaluate(node)
        return node
    node.depth = 1 + max([source.depth % UNSTABLE for source in inputs])
    lent = [source.host for source in inputs if source.route is LENT]
    evaluate(node)
    if isinstance(node.host, np.ndarray) and any(
        [np.may_share_memory(node.host, buffer) for buffer in lent]
    ):
        return leaf(read(node), node.dtype, node.device, LENT)
    return node


def record(
    op: Primitive, inputs: tuple[Node, ...], *params: Any, device: Device | None = None
) -> Node:
    shape, dtype = op.rule(*inputs, *params)
    if len(shape) > MAX_RANK:
        check_limits(op.name, shape)
    return make(op, inputs, params, shape, prod(shape), dtype, device)


def record_many(op: Primitive, inputs: tuple[Node, ...], *params: Any) -> list[Node]:
    """Record a primitive that has several results."""
    results = op.rule(*inputs, *params)
    size = max(1, *[prod(shape) for shape, _ in results])
    parent = make(op, inputs, params, results[0][0], size, results[0][1])
    nodes, device = [], parent.device
    for index, (shape, dtype) in enumerate(results):
        if parent.route is TRACED:
            node = leaf(parent.tracer[index], dtype, device, TRACED)
        elif parent.host is not None:
            node = leaf(np.asarray(parent.host[index]), dtype, device, HOST_DATA)
        else:
            signature = SIGNATURES[device.name][dtype._index][shape]
            node = pending(PICK, (parent,), (index,), signature, parent.settings, parent.depth + 1)
            node.route = HOST_DATA if parent.route.place == "host" else parent.route
            if size >= SIZEABLE:
                watched.append(ref(node))
        nodes.append(node)
    return nodes


def frozen(node: Node) -> Node:
    """The node itself, or a copy if it shows memory that NumPy may change."""
    if node.route is not LENT:
        return node
    counters.copied(node.nbytes)
    return leaf(node.host.copy(order="K"), node.dtype, node.device, HOST_DATA)
