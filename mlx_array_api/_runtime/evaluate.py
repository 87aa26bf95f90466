"""Compute pending nodes.

A node is changed only once its value exists. So after an error or Ctrl-C whatever is unfinished
is still pending, and reading it again either raises again or completes it.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from sys import getrefcount
from typing import Any, TypeVar

import mlx.core as mx
import numpy as np

from .._primitives.base import Value
from . import compiled, fuse, observe, staging, tiles
from .buffers import host_value, mlx_value, owns_buffer
from .cuda import lowerings, runs, windows
from .node import PICK, PINNED_FLOOR, Node
from .routing import TINY
from .schedule import MAX_WAITING, schedule
from .streams import lock, stream

T = TypeVar("T")

_WORTH_WAITING = 2**22  # bytes that take longer to copy than a flush takes
_LARGE_WRITE = 8  # if one element in this many changes, a GPU copies the rest almost for free
_UNCOUNTED = PINNED_FLOOR // 16  # so few elements never count as pinned
_COPIED_WRITE = 256
_SHALLOW = 24  # graphs no deeper than this may be walked by recursion

# MLX gives no floating-point warnings, so host kernels give none. This is cheaper than errstate.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")


def quietly(function: Callable[..., T], *args: Any) -> T:
    return _QUIET.copy().run(function, *args)


def evaluate(*roots: Node, wait: bool = True) -> None:
    with lock:
        if observe.active and any([root.inputs is not None for root in roots]):
            observe.evaluated()
        try:
            _QUIET.copy().run(_drain, list(roots))
        finally:
            if staging.staged:
                staging.flush(wait)


def read(node: Node) -> Value:
    """The node's value as a NumPy array, which must not be changed."""
    if node.inputs is not None:
        if node.route is not TINY or node.depth > _SHALLOW or observe.active:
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
            (_step_run if fuse.starts_run(stack[-1]) else _step)(stack)
            if not scheduled and len(stack) > height and _needs_schedule(stack, height):
                stack[:], scheduled = schedule(stack[:height]), True


def _needs_schedule(stack: list[Node], height: int) -> bool:
    """Whether a step has pushed enough work for the order to matter."""
    if stack[height - 1].route is TINY:
        return False
    # A list, here and throughout evaluation: Python drops a Ctrl-C that comes while it is
    # closing an abandoned generator.
    return len(stack) - height > MAX_WAITING or any([node.depth > 2 for node in stack[height:]])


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
            if staging.staged:
                staging.flush()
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
        node.depth = node.pinned = 0
        node.inputs = None
    if observe.active:
        observe.ran((node,), "host")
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
    if stack[-1].route.place == "host":
        tiles.execute(run)
    else:
        (runs.execute if stack[-1].on_cuda else compiled.execute)(run)


def _step(stack: list[Node]) -> None:
    node = stack[-1]
    if _push_pending(stack, node.inputs or ()):
        return
    if node.op.write is not None and node.inputs and hasattr(node.inputs[0], "peeks"):
        _detach_peeks(node.inputs[0])
    if node.op is PICK:
        _pick(node)
        return
    if node.route.place == "host":
        _run_on_host(node)
    else:
        _run_on_mlx(node)
    if observe.active:
        observe.ran((node,), node.route.place)


def _detach_peeks(base: Node) -> None:
    """Give the small views of a node memory of their own, so that it can be overwritten.

    Otherwise a loop that reads x[i] and writes x[j] would copy, and keep, every version of x.
    """
    for view in base.take_peeks():
        _drain([view])
        if view.mlx is not None:
            staging.reserve(view, view.nbytes)
            with mx.stream(stream("gpu" if view.route.place == "gpu" else "cpu")):
                staging.stage(view, mx.contiguous(view.mlx))  # copies out of a larger buffer
            view.host = view.window = None
        elif view.host.base is not None:
            view.host = view.host.copy()


def _pick(node: Node) -> None:
    assert node.inputs is not None
    parent, index = node.inputs[0], node.params[0]
    if parent.host is None:
        staging.stage(node, parent.mlx[index])
    else:
        node.host = np.asarray(parent.host[index])
        node.settle()


def _may_overwrite(inputs: tuple[Node, ...]) -> bool:
    """Whether the first input dies with the node that has these inputs, and its buffer too."""
    if getrefcount(inputs[0]) > 2 or inputs[0].host is None:
        return False
    owner = inputs[0].host if inputs[0].host.base is None else inputs[0].host.base
    for other in inputs[1:]:  # as in x[1:] = x[:-1]
        if other.host is not None and other.host.base is owner:
            other.host = other.host.copy()
    del owner
    return owns_buffer(inputs[0]) and bool(inputs[0].host.flags.c_contiguous)


def _run_on_host(node: Node) -> None:
    inputs = node.inputs or ()
    if node.op.write is not None and _may_overwrite(inputs):
        value = inputs[0].host
        node.op.write(*[host_value(source) for source in inputs], *node.params)
    else:
        value = node.op.host(*[host_value(source) for source in inputs], *node.params)
    node.host = np.asarray(value) if isinstance(value, np.generic) else value
    node.settle()


def _wait_to_write(node: Node, values: Node) -> None:
    """MLX writes in place only once the kernels that read the old value have let go of it."""
    on_gpu = node.route.place == "gpu"
    if node.nbytes <= _WORTH_WAITING or (on_gpu and values.size * _LARGE_WRITE >= node.size):
        return
    if staging.staged:
        staging.flush()
    if on_gpu:
        mx.synchronize(stream("gpu"))  # a GPU's kernels let go a little after `mx.eval` returns


def _run_on_mlx(node: Node) -> None:
    inputs = node.inputs or ()
    if node.op.validates:
        staging.flush()
    if node.op.write:
        _wait_to_write(node, inputs[1])
    largest = max([node.nbytes] + [source.nbytes for source in inputs])
    staging.reserve(node, largest * node.op.scratch)
    values = [mlx_value(source) for source in inputs]
    lowering = node.op.mlx
    if inputs and node.on_cuda:
        lowering = lowerings.choose(node, inputs[0])
        windows.note(node, inputs[0])
    with mx.stream(stream(node.route.place)):
        staging.stage(node, lowering(*values, *node.params))
