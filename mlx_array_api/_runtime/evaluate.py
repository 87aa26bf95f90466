"""Compute pending nodes.

A node is changed only once its value exists. So after an error or Ctrl-C whatever is unfinished
is still pending, and reading it again either raises again or completes it.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from .._backends import base
from .._backends.registry import backends
from .._backends.values import host_value
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import PICK, RETAINED_FLOOR, Node
from .._primitives.base import Value
from . import fuse
from .routing import TINY
from .schedule import schedule

T = TypeVar("T")

_UNCOUNTED = RETAINED_FLOOR // 16  # so few elements never count as retained
_COPIED_WRITE = 256
_SHALLOW = 24  # graphs no deeper than this may be walked by recursion

# MLX gives no floating-point warnings, so host kernels give none. This is cheaper than errstate.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def quietly(function: Callable[..., T], *args: Any) -> T:
    return _QUIET.copy().run(function, *args)


def evaluate(*roots: Node, wait: bool = True) -> None:
    with lock:
        if counters.active and any([root.inputs is not None for root in roots]):
            counters.evaluated()
        try:
            _QUIET.copy().run(_drain, list(roots))
        finally:
            if base.queued:
                base.flush(wait)


def read(node: Node) -> Value:
    """The node's value as a NumPy array, which must not be changed."""
    if node.inputs is not None:
        if node.route is not TINY or node.depth > _SHALLOW or counters.active:
            evaluate(node)
        else:
            with lock:
                _QUIET.copy().run(_value, node)
    value = node.host
    return host_value(node) if value is None else value


def _drain(stack: list[Node]) -> None:
    # Each step is a function of its own, so that no stale local keeps a dead buffer alive.
    scheduled = False
    while stack:
        if stack[-1].inputs is None:
            stack.pop()
        elif stack[-1].route is TINY and stack[-1].op.write is None:
            if stack[-1].depth <= _SHALLOW or not _push_pending(stack, stack[-1].inputs):
                _value(stack.pop())
        else:
            height = len(stack)
            (_step_run if backends[stack[-1].route.place].starts_run(stack[-1]) else _step)(stack)
            if not scheduled and len(stack) > height and _needs_schedule(stack, height):
                stack[:], scheduled = schedule(stack[:height]), True


def _needs_schedule(stack: list[Node], height: int) -> bool:
    """Whether a step has pushed enough work for the order to matter."""
    if stack[height - 1].route is TINY:
        return False
    # A list, here and throughout evaluation: Python drops a Ctrl-C that comes while it is
    # closing an abandoned generator.
    most = backends[stack[height - 1].route.place].max_waiting
    return len(stack) - height > most or any([node.depth > 2 for node in stack[height:]])


def _value(node: Node) -> Value:
    """Compute a node for a tiny consumer. Overhead is all the cost, and recursion has least."""
    inputs = node.inputs
    if inputs is None:
        return host_value(node)
    op = node.op
    # A tiny write copies, unless the array is large enough for looking at its owners to pay.
    if node.route is not TINY or (op.write is not None and node.size > _COPIED_WRITE):
        try:
            _drain([node])
        finally:
            if base.queued:
                base.flush()
        return host_value(node)
    if len(inputs) == 2:
        first, second = inputs
        if (x := first.host) is None:
            x = _value(first)
        if (y := second.host) is None:
            y = _value(second)
        value = op.host(x, y, *node.params) if node.params else op.host(x, y)
    elif len(inputs) == 1:
        if (x := inputs[0].host) is None:
            x = _value(inputs[0])
        value = op.host(x, *node.params)
    else:
        value = op.host(*[_value(source) for source in inputs], *node.params)
    if not node.shape and isinstance(value, np.generic):
        value = np.asarray(value)
    node.host = value
    if node.size > _UNCOUNTED:
        node.settle()
    else:
        node.depth = node.retained = 0
        node.inputs = None
    if counters.active:
        counters.ran((node,), "host")
    return value


def _push_pending(stack: list[Node], nodes: tuple[Node, ...] | list[Node]) -> bool:
    pending = [node for node in nodes if node.inputs is not None]
    stack += pending
    return bool(pending)


def _step_run(stack: list[Node]) -> None:
    run = fuse.collect(stack[-1])
    # Evaluating an input may evaluate members too, so the run is collected anew afterwards.
    if _push_pending(stack, run.inputs):
        return
    backends[stack[-1].route.place].compute_run(run)
    if counters.active:
        counters.ran(run.members, stack[-1].route.place)


def _step(stack: list[Node]) -> None:
    node = stack[-1]
    if _push_pending(stack, node.inputs or ()):
        return
    if node.op.write is not None and node.inputs and hasattr(node.inputs[0], "small_views"):
        _detach_small_views(node.inputs[0])
    if node.op is PICK:
        _pick(node)
        return
    backends[node.route.place].compute(node)
    if counters.active:
        counters.ran((node,), node.route.place)


def _detach_small_views(node: Node) -> None:
    """Give the small views of a node memory of their own, so that it can be overwritten.

    Otherwise a loop that reads x[i] and writes x[j] would copy, and keep, every version of x.
    """
    for view in node.take_small_views():
        _drain([view])
        backends["host" if view.mlx is None else view.route.place].detach(view)


def _pick(node: Node) -> None:
    assert node.inputs is not None
    parent, index = node.inputs[0], node.params[0]
    if parent.host is None:
        backends[parent.route.place].compute(node)
    else:
        node.host = np.asarray(parent.host[index])
        node.settle()
