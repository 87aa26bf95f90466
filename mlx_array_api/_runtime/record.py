"""Add nodes to the graph."""

from __future__ import annotations

from itertools import count
from math import prod
from typing import Any
from weakref import ref

import numpy as np

from .._backends import memory
from .._backends.base import HUGE_SIZE, SLACK, TINY_SIZE, Stored
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import CPU, GPU, Device
from .._base.shapes import MAX_RANK, Shape, check_limits
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import (
    HOST_DATA,
    IN_GPU_RUN,
    LENT,
    ON_GPU,
    PICK,
    SIZEABLE,
    TRACED,
    UNSTABLE,
    Node,
    allocated,
    leaf,
)
from .._primitives.base import Primitive
from .._primitives.elementwise import Elementwise
from .._primitives.movement import VIEW
from . import budget, routing, tracing
from .budget import watched
from .evaluate import compute_tiny, evaluate, quiet, read, review
from .routing import TINY

#: Pending work is evaluated unasked when a path grows this long.
MAX_DEPTH = 1024
_UNWATCHED_SIZE = 2**12
_COPIED_SIZE = 2**13  # smaller arrays are cheap enough to copy on each write
_SMALL_VIEW = 8  # a view is small if its base has this many times its elements
_CHECKED_SIZE = 2**27  # smaller arrays are left to the check that precedes allocation

_next_serial = count().__next__


def make(
    op: Primitive,
    inputs: tuple[Node, ...],
    params: tuple[Any, ...],
    shape: Shape,
    size: int,
    dtype: dt.DType,
    device: Device | None = None,
) -> Node:
    """A pending node, on `device` or else on the GPU if any input is."""
    node = Node()
    node.op = op
    node.inputs = inputs
    node.params = params
    node.shape = shape
    node.size = largest = size
    node.dtype = dtype
    node.host = node.mlx = None
    depth = 0
    where = CPU
    for source in inputs:
        if source.depth > depth:
            depth = source.depth
        if source.size > largest:
            largest = source.size
        if source.device is not CPU:
            where = source.device
    node.device = device = device or where
    node.serial = _next_serial()
    node.depth = depth + 1
    if not size:
        return leaf(np.empty(shape, dtype._numpy), dtype, device, HOST_DATA)
    if depth >= UNSTABLE and TRACED in [source.route for source in inputs]:
        return tracing.lower(node)  # it is never computed, and needs no route

    settings = current()
    if (
        largest < SIZEABLE
        and 0 < depth < MAX_DEPTH
        and where is CPU is device
        and settings.engine == "auto"
        and dtype is not dt.bfloat16
        and op.host is not None
    ):  # where overhead is all the cost, skip what cannot apply
        node.route = TINY
        return node
    # Small arrays pile up only beneath results that are smaller still.
    is_watched = largest >= SIZEABLE and (size < largest or size > _UNWATCHED_SIZE)
    if op is VIEW:
        base = inputs[0]
        if largest > _COPIED_SIZE and size * _SMALL_VIEW <= largest:
            base.add_small_view(node)
            largest = size  # a view reads no more than it shows
        if not depth and where is not CPU:
            if size == 1 and base.host is not None:
                largest = 1
            elif isinstance(base.mlx, Stored) and _show(node, base):
                return node
    if (
        device is GPU
        and largest < _CHECKED_SIZE
        and (largest > 1 or depth)
        and settings.fusion == "auto"
    ):
        fused = backends["gpu"].always_fused
        if op in fused or type(op) in fused:
            node.route = IN_GPU_RUN
        else:
            node.route = routing.choose_on_gpu(node, settings, largest)
    elif (
        largest <= TINY_SIZE
        and where is CPU is device
        and settings.engine == "auto"
        and dtype is not dt.bfloat16
        and op.host is not None
    ):
        node.route = TINY
        if not shape and not depth and type(op) is Elementwise:
            quiet().run(compute_tiny, node)  # a single number is cheaper done than put off
    else:
        node.route = routing.choose(node, settings, largest)
        if largest == 1 and not depth and node.route is TINY:
            quiet().run(compute_tiny, node)
        elif size >= _CHECKED_SIZE:
            check_limits(op.name, shape)
            if op is not VIEW:
                memory.check_capacity(
                    op.name, node.nbytes, shape, backends[node.route.place].capacity()
                )
    if depth >= MAX_DEPTH:
        return _relieve(node)
    if is_watched:
        watched.append(ref(node))
        if allocated.nbytes > SLACK:
            review()
        elif len(watched) > allocated.most_watched:
            with lock:
                budget.prune()
    return node


def _show(view: Node, base: Node) -> bool:
    """Evaluate a view at once if that takes no work, so that its offset is no part of a program."""
    # A pending view of positions still shows that they need no check of their range.
    if base.dtype is dt.int64 or max(view.size, base.size) >= HUGE_SIZE:
        return False
    value = view.mlx = base.mlx.show(view.params[0])
    if value is not None:
        view.route = ON_GPU
        view.host = value.known() if view.size == 1 else None
        if base.size >= SIZEABLE:
            view.follow(base)
        view.depth, view.inputs = 0, None  # it takes no memory, so there is none to account for
    return value is not None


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
    nodes = []
    for index, (shape, dtype) in enumerate(results):
        if parent.route is TRACED:
            nodes.append(leaf(parent.mlx[index], dtype, parent.device, TRACED))
            continue
        node = Node()
        node.op, node.inputs, node.params = PICK, (parent,), (index,)
        node.shape, node.size, node.dtype, node.device = shape, prod(shape), dtype, parent.device
        node.route = HOST_DATA if parent.route.place == "host" else parent.route
        node.host = node.mlx = None
        node.serial = _next_serial()
        node.depth = parent.depth + 1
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
