"""Compute pending nodes.

A node is changed only once its value exists. So after an error or Ctrl-C whatever is unfinished
is still pending, and reading it again either raises again or completes it. The exceptions are the
nodes that `Node.fail` marks: those that MLX had been given when it failed, and an input that a
failed pass had partly overwritten. Every read that needs one of them raises.
"""

from __future__ import annotations

import contextvars
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .._backends import base
from .._backends.base import SLACK
from .._backends.registry import backends, synchronize
from .._backends.values import host_value
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import (
    IN_GPU_RUN,
    NUMBER,
    PICK,
    SIZEABLE,
    Node,
    allocated,
    dead_bases,
    pending_nodes,
)
from .._ir.program import Run
from .._primitives.base import Value
from .._primitives.movement import VIEW
from . import budget, fuse
from .routing import TINY
from .schedule import schedule, survey

T = TypeVar("T")

_COPIED_WRITE = 256
_SHALLOW = 24  # graphs no deeper than this may be walked by recursion

# MLX gives no floating-point warnings, so host kernels give none. This is cheaper than errstate.
_QUIET = contextvars.Context()
_QUIET.run(np.seterr, all="ignore")
#: A context to run host kernels in. One context cannot be entered twice.
quiet = _QUIET.copy


def quietly(function: Callable[..., T], *args: Any) -> T:
    return quiet().run(function, *args)


def evaluate(*roots: Node, wait: bool = True, finish: bool = False) -> None:
    """With `wait`, errors are raised. With `finish`, all work on a GPU is waited for too."""
    if counters.active and counters.should_time():
        return counters.timed(partial(evaluate, wait=wait, finish=finish), *roots)
    with lock:
        if counters.active and any([root.inputs is not None for root in roots]):
            counters.evaluated()
        try:
            is_alone = len(roots) == 1 and roots[0].depth == 1 and roots[0].route is IN_GPU_RUN
            if (
                not is_alone
                or counters.active
                or dead_bases
                or not backends["gpu"].dispatch(*roots)
            ):
                quiet().run(_drain, list(roots))
            if finish and base.queued:
                base.queued[-1].expect_wait()
        finally:
            if base.queued:
                base.flush(wait)
        if allocated.nbytes > SLACK:
            review(wait)
        if finish and base.in_flight:
            synchronize()


def read(node: Node) -> Value:
    """The node's value as a NumPy array, which must not be changed."""
    if node.inputs is not None:
        is_plain = node.route.place == "host" and not counters.active
        if not is_plain or (node.depth > _SHALLOW and not _proves_shallow(node)):
            evaluate(node)
        else:
            with lock:
                quiet().run(compute_tiny, node)
            if allocated.nbytes > SLACK:
                review()
    value = node.host
    return host_value(node) if value is None else value


def _proves_shallow(root: Node) -> bool:
    """Whether few nodes are pending beneath one that was recorded as deep. If so, mend the depths.

    In a loop that reads a value in each step, the depths of what it leaves pending only ever rise.
    """
    with lock:
        nodes = [root]
        for node in nodes:
            for source in node.inputs or ():
                if source.inputs is not None:
                    nodes.append(source)
            if len(nodes) > _SHALLOW:
                return False
        for node in reversed(nodes):
            if node.inputs is not None:
                depth = 0
                for source in node.inputs:
                    if depth < source.depth and source.inputs is not None:
                        depth = source.depth
                node.depth = depth + 1
        return True


def review(wait: bool = True) -> None:
    """Free the memory that only pending work, or a small view, keeps alive."""
    if counters.active and counters.should_time():
        return counters.timed(review, wait)
    with lock:
        try:
            _detach_orphans()
            if roots := budget.overdue():
                quiet().run(_volunteer, roots)
        finally:
            if base.queued:
                base.flush(wait)


def _volunteer(roots: list[Node]) -> None:
    """Compute nodes that nobody has asked for. An error of theirs is left to whoever reads them."""
    try:
        _drain(schedule(survey(roots)), scheduled=True)
    except Exception:
        failed = []
        for root in sorted(roots, key=fuse.by_serial):
            try:
                _drain([root], scheduled=True)
            except Exception:
                failed.append(root)
        if not failed:  # it came from elsewhere, such as a signal's handler
            raise
        budget.forget(pending_nodes(*failed))


def _drain(stack: list[Node], scheduled: bool = False) -> None:
    # Each step is a function of its own, so that no stale local keeps a dead buffer alive.
    while stack:
        if dead_bases:
            _detach_orphans()
        height = len(stack)
        if stack[-1].inputs is None:
            stack.pop()
            continue
        if stack[-1].route is not TINY:
            route = stack[-1].route
            if route is IN_GPU_RUN or backends[route.place].starts_run(stack[-1]):
                _step_run(stack, scheduled)
            else:
                _step(stack)
        elif stack[-1].op.write is not None:
            _step(stack)
        elif stack[-1].depth <= _SHALLOW or not _push_pending(stack):
            compute_tiny(stack.pop())
        if not scheduled and len(stack) > height and _needs_schedule(stack, height):
            del stack[height:]
            _schedule(stack)
            scheduled = True
    if dead_bases:
        _detach_orphans()


def _needs_schedule(stack: list[Node], height: int) -> bool:
    """Whether a step has pushed enough work for the order to matter."""
    if stack[height - 1].route is TINY:
        return stack[height - 1].depth > _SHALLOW
    # A list, here and throughout evaluation: Python drops a Ctrl-C that comes while it is
    # closing an abandoned generator.
    most = backends[stack[height - 1].route.place].max_waiting
    return len(stack) - height > most or any([node.depth > 2 for node in stack[height:]])


def _schedule(stack: list[Node]) -> None:
    graph = survey(stack)
    if bystanders := budget.bystanders(graph.nodes):
        del graph
        _volunteer(bystanders + _needed(stack))
        graph = survey(stack)
    stack[:] = schedule(graph)


def _needed(stack: list[Node]) -> list[Node]:
    return [node for node in stack if node.inputs is not None]


def compute_tiny(node: Node) -> Value:
    """Compute a node for a tiny consumer. Overhead is all the cost, and recursion has least."""
    inputs = node.inputs
    if inputs is None:
        return host_value(node)
    op = node.op
    # A tiny write copies, unless the array is large enough for looking at its owners to pay.
    if node.route is not TINY or (op.write is not None and node.size > _COPIED_WRITE):
        del inputs
        return _compute_large(node)
    if len(inputs) == 2:
        first, second = inputs
        if (x := first.host) is None:
            x = compute_tiny(first)
        if (y := second.host) is None:
            y = compute_tiny(second)
        value = op.host(x, y, *node.params) if node.params else op.host(x, y)
    elif len(inputs) == 1:
        if (x := inputs[0].host) is None:
            x = compute_tiny(inputs[0])
        value = op.host(x, *node.params)
    else:
        value = op.host(*[compute_tiny(source) for source in inputs], *node.params)
    if not node.shape and isinstance(value, np.generic):
        value = np.asarray(value)
    node.host = value
    if node.size >= SIZEABLE:
        if op is VIEW:
            node.settle()
        allocated.nbytes += node.size * 8  # near enough
    node.depth = 0
    node.inputs = None
    if counters.active:
        counters.ran((node,), "host")
    return value


def _compute_large(node: Node) -> Value:
    backend = backends[node.route.place]
    is_plain = backend.place == "host" and node.op.write is None and node.op is not PICK
    if is_plain and not (counters.active or backend.starts_run(node)) and _prepare(node):
        backend.compute(node)  # as for a reduction that is read at once
        return node.host
    try:
        _drain([node])
    finally:
        if base.queued:
            base.flush()
    return host_value(node)


def _prepare(node: Node) -> bool:
    """Compute a shallow node's pending inputs, if they are few and tiny. Whether none is left."""
    if node.depth == 1:
        return True
    if node.depth > _SHALLOW:
        return False
    pending = [source for source in node.inputs or () if source.inputs is not None]
    if len(pending) > 2 or any([source.route is not TINY for source in pending]):
        return False
    for source in pending:
        if source.host is None:
            compute_tiny(source)
    return True


def _push_pending(stack: list[Node]) -> bool:
    """Push the inputs that the top of the stack waits for, if there are any."""
    height = len(stack)
    for source in stack[-1].inputs or ():
        if source.inputs is not None:
            stack.append(source)
    return len(stack) > height


def _step_run(stack: list[Node], scheduled: bool) -> None:
    members, waiting = fuse.collect(stack)
    if waiting:  # evaluating these may evaluate members too, so the run is collected anew
        stack += waiting
        return
    if not scheduled and (bystanders := budget.bystanders(members)):
        del members
        _volunteer(bystanders + _needed(stack))
        return
    place = stack[-1].route.place
    backend = backends[place]
    runs = fuse.split(members, backend)
    del members
    while runs:
        backend.compute_run(_run_of(runs[-1]))
        if counters.active:
            counters.ran(runs[-1], place)
        runs.pop()


def _run_of(members: list[Node]) -> Run:
    run = Run.of(members)
    for source in run.inputs:
        if source.route is NUMBER:  # a back end passes a scalar by value if it is on the host
            host_value(source)
    if counters.active:
        _note_uploads(members[-1], run.inputs)
    return run


def _note_uploads(node: Node, inputs: Sequence[Node]) -> None:
    for source in inputs if node.route.place == "gpu" else ():
        if source.mlx is None and source.size > 1:
            counters.transferred(source.nbytes)


def _step(stack: list[Node]) -> None:
    if _push_pending(stack):
        return
    node = stack[-1]
    if node.op.write is not None and node.inputs and hasattr(node.inputs[0], "small_views"):
        detach_small_views(node.inputs[0])
    if node.op is PICK:
        _pick(node)
        return
    if counters.active:
        _note_uploads(node, node.inputs or ())
    backends[node.route.place].compute(node)
    if counters.active:
        counters.ran((node,), node.route.place)


def _detach(view: Node) -> None:
    backends["host" if view.mlx is None else view.route.place].detach(view)
    if hasattr(view, "base"):
        del view.base


def _detach_orphans() -> None:
    while dead_bases:
        if (view := dead_bases.pop().view()) is not None and view.inputs is None:
            _detach(view)


def detach_small_views(node: Node) -> None:
    """Give the small views of a node memory of their own, so that it can be overwritten.

    Otherwise a loop that reads x[i] and writes x[j] would copy, and keep, every version of x.
    """
    for view in node.take_small_views():
        if view.inputs is not None and node.mlx is None:  # spare its back end the whole array
            view.host = np.asarray(VIEW.host(host_value(node), *view.params))
            view.settle()
        _drain([view], scheduled=True)
        _detach(view)


def _pick(node: Node) -> None:
    assert node.inputs is not None
    parent, index = node.inputs[0], node.params[0]
    if parent.host is None:
        backends[parent.route.place].compute(node)
    else:
        node.host = np.asarray(parent.host[index])
        node.settle()
