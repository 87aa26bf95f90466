"""Add nodes to the graph. Work that would gain nothing from waiting is done at once."""

from __future__ import annotations

from math import prod
from typing import Any
from weakref import ref

import numpy as np

from .._backends import memory
from .._backends.base import HUGE_SIZE, SLACK, Stored
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, Device
from .._base.layouts import Layout
from .._base.shapes import MAX_RANK, Shape, check_limits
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
    allocated,
    computed,
    leaf,
    pending,
)
from .._primitives.base import Primitive, Value
from .._primitives.elementwise import OPERATORS, Elementwise
from .._primitives.movement import COPIED_VIEW, UPDATE, VIEW, strided
from .._primitives.reduction import SUM
from . import budget, routing, tracing
from .budget import watched
from .evaluate import evaluate, quiet, read, review
from .reports import ERRORS, report, reporting, watching
from .routing import PARTIAL

#: Pending work is evaluated unasked when a path grows this long.
MAX_DEPTH = 1024
#: Work that is not bulky waits less, so that a loop of it can go on with no nodes.
_DEEPEST_LIGHT = 32
_UNWATCHED_SIZE = 2**12
_SMALL_VIEW = 8  # a view is small if its base has this many times its elements
_CHECKED_SIZE = 2**27  # smaller arrays are left to the check that precedes allocation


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
    depth, largest, dtypes, where, on_host, is_bulky = 0, size, dtype._bit, CPU, True, False
    for source in inputs:
        if source.depth:
            is_bulky |= source.is_bulky
            if source.depth > depth:
                depth = source.depth
        if source.size > largest:
            largest = source.size
        if source.device is not CPU:
            where = source.device
        if source.host is None:
            on_host = False
        dtypes |= source.dtype._bit
    device, settings = device or where, current()
    if not size:
        return leaf(np.empty(shape, dtype._numpy), dtype, device, HOST_DATA)
    touched = largest
    if op.partial:
        part = prod(params[0][0]) if op is UPDATE else size
        touched = part if PARTIAL * part <= settings.at_once else largest
    # Nothing is gained by waiting for a view, either, but it needs a node that knows its base.
    is_ready = on_host and not depth and op.host and op is not VIEW and dtype is not dt.bfloat16
    cost = largest if op.write else touched  # a write may yet find that it need not copy
    if is_ready and routing.is_small(op, cost, dtypes, device, settings):
        return _at_once(op, inputs, params, shape, size, dtype, device)

    node = pending(op, inputs, params, shape, size, dtype, device, settings, depth + 1)
    if depth >= UNSTABLE and TRACED in [source.route for source in inputs]:
        return tracing.lower(node)  # it is never computed, and needs no route
    if settings.raises and op.signals and dtype is not dt.bfloat16:
        return _checked(node)
    node.route = routing.choose(node, touched, dtypes)
    if op is VIEW and (shown := _show(node, inputs[0])):
        return shown
    backend = backends[node.route.place]
    if settings.fusion != "off" and backend.fuses(node):
        node.fuser = backend
    elif depth and not is_bulky and routing.is_free_to_hurry(node):
        del node  # with evaluated operands it may be done at once, so it is made anew
        evaluate(*inputs)
        return make(op, inputs, params, shape, size, dtype, device)
    elif is_ready and routing.gains_nothing(node, touched):
        return _at_once(op, inputs, params, shape, size, dtype, device)
    node.is_bulky = is_bulky or routing.is_bulky(node.route, touched, settings)
    if size >= _CHECKED_SIZE:
        check_limits(op.name, shape)
        if op is not VIEW:
            memory.check_capacity(op.name, node.nbytes, shape, backend.capacity())
    if depth >= MAX_DEPTH:
        return _relieve(node)
    # Small arrays pile up only beneath results that are smaller still.
    is_watched = largest >= SIZEABLE and (size < largest or size > _UNWATCHED_SIZE)
    return watch(node) if is_watched else node


def make_map(
    op: Elementwise,
    inputs: tuple[Node, ...],
    shape: Shape,
    size: int,
    dtype: dt.DType,
    device: Device,
    depth: int,
) -> Node:
    """As `make`, for operands of one dtype, the deepest of which has this `depth`.

    Where large elementwise work goes follows from its signature, and so is remembered.
    """
    settings = current()
    if size <= settings.at_once or depth >= MAX_DEPTH or counters.active:
        return make(op, inputs, (), shape, size, dtype)
    key = op, shape, inputs[0].dtype._index, device.name, not depth, settings
    if (way := backends.ways.get(key)) is None:
        node = make(op, inputs, (), shape, size, dtype)
        if node.inputs and node.fuser:
            is_bulky = routing.is_bulky(node.route, size, settings)
            backends.remember(key, (node.route, node.fuser, is_bulky))
        return node
    node = pending(op, inputs, (), shape, size, dtype, device, settings, depth + 1)
    node.route, node.fuser, is_bulky = way
    node.is_bulky = is_bulky or inputs[0].is_bulky or inputs[-1].is_bulky
    routing.thread.followers = 0
    if depth >= _DEEPEST_LIGHT and not node.is_bulky and routing.is_free_to_hurry(node):
        evaluate(node)
    return watch(node) if size > _UNWATCHED_SIZE else node


def make_view(base: Node, layout: Layout, size: int) -> Node:
    """As `make`. A large view of what waits for a GPU's kernels joins those, as a stencil's do."""
    settings, spec = current(), (layout[0], size, base.dtype, base.device)
    is_large = settings.at_once < size <= base.size < _SMALL_VIEW * size
    is_due = base.route is ON_GPU and 0 < base.depth < MAX_DEPTH and settings is base.settings
    if not (is_large and is_due and (fuser := base.fuser) and fuser.target.indexes):
        return make(VIEW, (base,), (layout,), *spec)
    node = pending(VIEW, (base,), (layout,), *spec, settings, base.depth + 1)
    node.route, node.fuser = ON_GPU, fuser if fuser.fuses(node) else None
    return node


def _at_once(
    op: Primitive,
    inputs: tuple[Node, ...],
    params: tuple[Any, ...],
    shape: Shape,
    size: int,
    dtype: dt.DType,
    device: Device,
) -> Node:
    if counters.active:
        counters.ran_at_once(op.name, device)
    values = [x.host if x.shape else np.asarray(x.host) for x in inputs]
    value = (context := watching()).run(op.host, *values, *params)
    if ERRORS in context and op.signals:
        report(context)
    return computed(value, shape, size, dtype, device)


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
    is_copied = size <= COPIED_VIEW and base.size > _SMALL_VIEW * COPIED_VIEW
    view = computed(
        window.copy() if is_copied else window, window.shape, size, base.dtype, base.device
    )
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
            return computed(VIEW.host(host, layout), layout[0], size, base.dtype, base.device)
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
    view = computed(host, layout[0], 0, base.dtype, base.device)  # it takes no memory
    view.size, view.stored, view.route = size, stored.show(layout), ON_GPU
    _track(view, base)
    return view if view.stored else None


def _track(view: Node, base: Node) -> None:
    """See to it that a view neither keeps a much larger base alive, nor has a write copy that."""
    if base.size > _SMALL_VIEW * COPIED_VIEW:
        if view.size * _SMALL_VIEW <= base.size:
            base.add_small_view(view)
        if view.inputs is None:
            view.follow(base)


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
            spec = shape, prod(shape), dtype, device
            node = pending(PICK, (parent,), (index,), *spec, parent.settings, parent.depth + 1)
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
