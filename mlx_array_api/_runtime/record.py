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
from .._base.shapes import MAX_RANK, Shape, check_limits
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import (
    HOST_DATA,
    LENT,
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
from .._primitives.movement import COPIED_VIEW, UPDATE, VIEW
from .._primitives.reduction import SUM
from . import budget, routing, tracing
from .budget import watched
from .evaluate import evaluate, quiet, read, review
from .reports import ERRORS, report, reporting, watching
from .routing import PARTIAL

#: Pending work is evaluated unasked when a path grows this long.
MAX_DEPTH = 1024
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
    depth, largest, dtypes, where, on_host = 0, size, dtype._bit, CPU, True
    for source in inputs:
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
    if is_ready and routing.is_small(op, touched, largest, device, settings):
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
    elif is_ready and routing.gains_nothing(node, touched):
        return _at_once(op, inputs, params, shape, size, dtype, device)
    if size >= _CHECKED_SIZE:
        check_limits(op.name, shape)
        if op is not VIEW:
            memory.check_capacity(op.name, node.nbytes, shape, backend.capacity())
    if depth >= MAX_DEPTH:
        return _relieve(node)
    # Small arrays pile up only beneath results that are smaller still.
    if largest >= SIZEABLE and (size < largest or size > _UNWATCHED_SIZE):
        _watch(node)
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
        view.depth, view.inputs = 0, None  # it takes no memory, so there is none to account for
    if view.host is None or view.stored is not None or view.host.base is not None:  # it is no copy
        _track(view, base)
    return None if view.inputs else view


def _watch(node: Node) -> None:
    watched.append(ref(node))
    if allocated.nbytes > SLACK:
        review()
    elif len(watched) > allocated.most_watched:
        with lock:
            budget.prune()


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
