"""Add nodes to the graph. Work that would gain nothing from waiting is done at once."""

from __future__ import annotations

from math import prod
from typing import Any
from weakref import ref

import numpy as np

from .._backends import memory
from .._backends.base import HUGE_SIZE, SLACK, TINY_SIZE, Stored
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
    leaf,
    pending,
)
from .._primitives.base import Primitive
from .._primitives.elementwise import Elementwise
from .._primitives.movement import UPDATE, VIEW
from .._primitives.reduction import Reduction
from . import budget, routing, tracing
from .budget import watched
from .evaluate import evaluate, quiet, read, review

#: Pending work is evaluated unasked when a path grows this long.
MAX_DEPTH = 1024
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
    depth, largest, dtypes, where = 0, size, 1 << dtype._index, CPU
    for source in inputs:
        if source.depth > depth:
            depth = source.depth
        if source.size > largest:
            largest = source.size
        if source.device is not CPU:
            where = source.device
        dtypes |= 1 << source.dtype._index
    if not size:
        return leaf(np.empty(shape, dtype._numpy), dtype, device or where, HOST_DATA)
    settings = current()
    node = pending(op, inputs, params, shape, size, dtype, device or where, settings, depth + 1)
    if depth >= UNSTABLE and TRACED in [source.route for source in inputs]:
        return tracing.lower(node)  # it is never computed, and needs no route
    if settings.raises and op.signals and dtype is not dt.bfloat16:
        return _checked(node)

    touched = largest
    if op.partial and (part := prod(params[0][0]) if op is UPDATE else size) <= settings.at_once:
        touched = part
    route = node.route = routing.choose(node, touched, dtypes)
    backend = backends[route.place]
    if op is VIEW and _show(node, inputs[0]):
        return node
    if settings.fusion != "off" and backend.fuses(node):
        node.fuser = backend
    elif not depth and route.place == "host" and _is_quick(node, largest if op.write else touched):
        return _at_once(node)
    if size >= _CHECKED_SIZE:
        check_limits(op.name, shape)
        if op is not VIEW:
            memory.check_capacity(op.name, node.nbytes, shape, backend.capacity())
    if depth >= MAX_DEPTH:
        return _relieve(node)
    # Small arrays pile up only beneath results that are smaller still.
    if largest >= SIZEABLE and (size < largest or size > settings.at_once):
        _watch(node)
    return node


def _is_quick(node: Node, size: int) -> bool:
    """Whether a node that is not fused is cheaper done than put off."""
    at_once = node.settings.at_once
    if size > (at_once if node.op.write or not at_once else TINY_SIZE):
        return False
    return all([source.host is not None for source in node.inputs or ()])


def _at_once(node: Node) -> Node:
    values = [x.host if x.shape else np.asarray(x.host) for x in node.inputs or ()]
    node.host = quiet().run(node.op.host, *values, *node.params)
    node.settle()
    if counters.active:
        counters.ran((node,), "host")
    if allocated.nbytes > SLACK:
        review()
    return node


def _checked(node: Node) -> Node:
    """Compute a node under the caller's own state of NumPy, which then reports any error."""
    node.route = routing.CHECKED
    op, values = node.op, [read(x) for x in node.inputs or ()]
    node.host = op.host(*values, *node.params)
    if isinstance(op, Reduction) and not np.isfinite(node.host).all():  # ours may be silent
        op.join.host.reduce(values[0], node.params[0])
    elif isinstance(op, Elementwise) and op.operator and not node.shape and node.dtype.kind in "iu":
        op.operator(*[x[()] for x in values])  # only NumPy's scalars report a wrap
    node.settle()
    if counters.active:
        counters.ran((node,), "host")
    return node


def _show(view: Node, base: Node) -> bool:
    """Evaluate a view at once if that takes no work, so that its offset is no part of a program."""
    layout, place = view.params[0], view.route.place
    host = base.host if place == "host" and not base.depth else None
    # Reshaping what is not contiguous may copy it.
    if host is not None and (
        view.size < base.size or host.flags.c_contiguous or len(view.shape) == host.ndim
    ):
        view.host = VIEW.host(host if base.shape else np.asarray(host), layout)
    # A pending view of positions on a GPU still shows that they need no check of their range.
    is_wanted = (
        view.size > 1 if view.host is not None else place == "gpu" and base.dtype is not dt.int64
    )
    if is_wanted and isinstance(base.mlx, Stored) and max(view.size, base.size) < HUGE_SIZE:
        view.mlx = base.mlx.show(layout)
    is_shown = view.mlx is not None or view.host is not None
    if not is_shown or view.mlx is not None or view.host.base is not None:  # it is no copy
        if view.size * _SMALL_VIEW <= base.size > view.settings.at_once:
            base.add_small_view(view)
        if is_shown and base.size >= SIZEABLE:
            view.follow(base)
    if is_shown:
        view.depth, view.inputs = 0, None  # it takes no memory, so there is none to account for
    return is_shown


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
            node = leaf(parent.mlx[index], dtype, device, TRACED)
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
