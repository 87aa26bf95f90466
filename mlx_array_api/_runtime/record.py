"""Add nodes to the graph."""

from __future__ import annotations

from itertools import count
from math import inf, prod
from typing import Any

import numpy as np

from .. import _dtypes as dt
from .._backends import memory
from .._backends.base import TINY_SIZE
from .._backends.registry import backends
from .._config import current
from .._devices import CPU, Device
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import HOST_DATA, LENT, PICK, TRACED, Node, leaf, recounts
from .._ir.ownership import others
from .._primitives.base import Primitive
from .._primitives.movement import VIEW
from .._shapes import MAX_RANK, Shape, check_limits
from . import routing, tracing
from .evaluate import evaluate, read
from .routing import TINY

#: Pending work is evaluated unasked when a path grows this long,
MAX_DEPTH = 1024
#: or when it alone keeps about this many bytes of old inputs alive.
MAX_RETAINED = 2**26
_RECOUNT_EVERY = 8
_WATCHED_SIZE = 2**13  # smaller arrays are cheap enough to copy on each write
_SMALL_VIEW = 8  # a view is small if its base has this many times its elements
_MAX_RECOUNTED = 256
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
    retained: float = 0
    where = CPU
    for source in inputs:
        retained += source.retained
        if source.depth > depth:
            depth = source.depth
        if source.size > largest:
            largest = source.size
        if source.device is not CPU:
            where = source.device
    node.device = device = device or where
    node.serial = _next_serial()
    node.depth = depth + 1
    node.retained = retained
    if not size:
        return leaf(np.empty(shape, dtype._numpy), dtype, device, HOST_DATA)

    if op is VIEW and largest > _WATCHED_SIZE and size * _SMALL_VIEW <= largest:
        inputs[0].add_small_view(node)
        largest = size  # a view reads no more than it shows
    settings = current()
    if (
        largest <= TINY_SIZE
        and where is CPU is device
        and settings.engine == "auto"
        and dtype is not dt.bfloat16
        and op.host is not None
    ):
        node.route = TINY
    else:
        node.route = routing.choose(node, settings, largest)
        if size >= _CHECKED_SIZE:
            check_limits(op.name, shape)
            if op is not VIEW:
                memory.check_capacity(
                    op.name, node.nbytes, shape, backends[node.route.place].capacity()
                )
    if depth >= MAX_DEPTH or (
        retained > MAX_RETAINED
        and (retained == inf or (recounts.due > 0 and depth % _RECOUNT_EVERY == 0))
    ):
        return _relieve(node)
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
        node.depth, node.retained = parent.depth + 1, parent.retained
        nodes.append(node)
    return nodes


def frozen(node: Node) -> Node:
    """The node itself, or a copy if it shows memory that NumPy may change."""
    if node.route is not LENT:
        return node
    counters.copied(node.nbytes)
    return leaf(node.host.copy(order="K"), node.dtype, node.device, HOST_DATA)


def _relieve(node: Node) -> Node:
    """Deal with a new node that cannot just wait: it is traced, reads a loan, or holds too much."""
    inputs = node.inputs or ()
    if node.retained == inf:
        if any([source.route is TRACED for source in inputs]):
            return tracing.lower(node)
        lent = [source.host for source in inputs if source.route is LENT]
        evaluate(node)
        if isinstance(node.host, np.ndarray) and any(
            [np.may_share_memory(node.host, buffer) for buffer in lent]
        ):
            return leaf(read(node), node.dtype, node.device, LENT)
    elif node.depth > MAX_DEPTH or (node.depth > 1 and _holds_too_much(node)):
        evaluate(node)
    return node


def _holds_too_much(node: Node) -> bool:
    """Replace the node's estimate of retained bytes by a count of those that only it holds."""
    with lock:
        recounts.due -= 1
        pending, seen = [node], set()
        uses: dict[Node, int] = {}
        for each in pending:
            for source in each.inputs or ():
                if source.inputs is None:
                    if source.retained:
                        uses[source] = uses.get(source, 0) + 1
                elif source not in seen:
                    seen.add(source)
                    pending.append(source)
        source = node
        held = list(uses)
        # Beyond its uses, the dictionary refers to each.
        dead = [i for i in range(len(held)) if others(held, i) - 1 <= uses[held[i]]]
        node.retained = sum(held[i].nbytes for i in dead)
    return len(pending) > _MAX_RECOUNTED or (len(dead) > 2 and node.retained > MAX_RETAINED // 2)
