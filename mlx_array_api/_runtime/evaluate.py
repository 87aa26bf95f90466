"""Compute pending nodes: collect a run, look its program up, and call the executable.

A node is changed only once its value exists. So after an error or Ctrl-C whatever is unfinished
is still pending, and reading it again either raises again or completes it. The exceptions are the
nodes that `Node.fail` marks: those that MLX had been given when it failed, and an input that a
kernel had partly overwritten and could not finish with. Every read that needs one of them raises.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar

from .._backends import base
from .._backends.base import SLACK
from .._backends.registry import backends, synchronize
from .._backends.values import host_value
from .._base.contexts import QUIET
from .._ir import counters
from .._ir.locking import lock
from .._ir.node import ON_GPU, PICK, Node, allocated, dead_bases, pending_nodes
from .._ir.program import Run
from .._primitives.base import Value
from .._primitives.movement import VIEW
from .._primitives.reduction import Reduction
from . import budget, deferred, fuse
from .schedule import schedule, survey

T = TypeVar("T")

_SHORT_CHAIN = 6

#: A context to run host kernels in. One context cannot be entered twice.
quiet = QUIET.copy
#: Whether the thread that holds the lock is computing pending nodes.
_is_busy = False


def quietly(function: Callable[..., T], *args: Any) -> T:
    return quiet().run(function, *args)


def exclusively(function: Callable[..., None], *args: Any, wait: bool = True) -> None:
    """Enter the evaluator. Hold the lock, which does not keep out this thread's signal handlers.

    They would find buffers half overwritten, and finish nodes that a kernel is working on.
    """
    global _is_busy
    if _is_busy:
        raise RuntimeError(
            "read: a signal handler or a finalizer has interrupted an evaluation, and so cannot "
            "compute pending arrays. Have it set a flag, and read them from the program itself"
        )
    try:
        _is_busy = True
        quiet().run(function, *args)
    finally:
        try:
            if base.queued:
                base.flush(wait)
        finally:
            _is_busy = False


def evaluate(*roots: Node, wait: bool = True, finish: bool = False) -> None:
    """With `wait`, errors are raised. With `finish`, all work on a GPU is waited for too."""
    if counters.active and counters.should_time():
        return counters.timed(partial(evaluate, wait=wait, finish=finish), *roots)
    if counters.active and any([root.inputs is not None for root in roots]):
        counters.evaluated()
    with lock:
        if deferred.waiting:
            deferred.finish()
        if not _is_busy or any([root.inputs is not None for root in roots]):
            exclusively(_drain, list(roots), wait=wait)
        if allocated.nbytes > SLACK:
            review(wait)
        if finish and base.in_flight:
            synchronize()


def read(node: Node) -> Value:
    """The node's value as a NumPy array, which must not be changed."""
    if node.inputs is not None:
        evaluate(node)
    return host_value(node)


def start_reductions() -> None:
    """Before a length is read from a GPU. Otherwise a loop would leave one program with many such
    lengths, which never comes again."""
    with lock:
        if due := [x for x in budget.prune() if type(x.op) is Reduction and x.route is ON_GPU]:
            exclusively(_compute_unasked, due, wait=False)


def review(wait: bool = True) -> None:
    """Free the memory that only pending work, or a small view, keeps alive."""
    if counters.active and counters.should_time():
        return counters.timed(review, wait)
    with lock:
        if not _is_busy:
            deferred.finish()
            exclusively(_free_hoarded, wait=wait)


def _free_hoarded() -> None:
    _detach_orphans()
    if roots := budget.worth_computing():
        _compute_unasked(roots)


def _compute_unasked(roots: list[Node]) -> None:
    """An error of theirs is left to whoever reads them."""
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
    most = len(stack) + _SHORT_CHAIN
    while stack:
        if dead_bases:
            _detach_orphans()
        height = len(stack)
        if stack[-1].inputs is None:
            stack.pop()
            continue
        _step(stack, scheduled)
        # There is an order to choose, or a chain whose steps may be kept for other readers.
        if not scheduled and (len(stack) > height + 1 or len(stack) > most):
            del stack[height:]
            _schedule(stack)
            scheduled = True
    if dead_bases:
        _detach_orphans()


def _schedule(stack: list[Node]) -> None:
    graph = survey(stack)
    if readers := budget.other_readers(graph.nodes):
        del graph
        _compute_unasked(readers + _needed(stack))
        graph = survey(stack)
    stack[:] = schedule(graph)


def _needed(stack: list[Node]) -> list[Node]:
    return [node for node in stack if node.inputs is not None]


def _step(stack: list[Node], scheduled: bool) -> None:
    """Compute the top of the stack, or else push what it waits for."""
    node, write = stack[-1], None
    if node.op.write is not None and node.fuser is None and node.inputs:
        write = node if fuse.is_written_through(node) else None
        if not write and _push_inputs(stack, node):  # which may be the end of some views
            return
        if node.inputs[0].inputs is None:
            _release(node)
            write = write if write and fuse.is_written_through(node) else None
        elif write:
            stack.append(node.inputs[0])
            return
    if node.fuser is None and write is None:
        if not _push_inputs(stack, node):
            _compute(node)
        return
    members, waiting = fuse.collect([node.inputs[1]] if write and node.inputs else stack)
    backend = members[-1].fuser
    if waiting:  # evaluating these may evaluate members too, so the run is collected anew
        stack += waiting
    elif len(members) == 1 and write is None:
        if backend.is_light(node):
            _compute(node)
        else:
            _execute(backend, Run(members, None, backend.target.indexes))
    elif not scheduled and (readers := budget.other_readers(members)):
        del members
        _compute_unasked(readers + _needed(stack))
    else:
        runs = fuse.split(members, backend)
        del members
        while runs:
            _execute(backend, Run(runs.pop(), None if runs else write, backend.target.indexes))


def _release(write: Node) -> None:
    """Have its readers let go of an array's old value, so that a write need not copy it."""
    if readers := budget.earlier_readers(write):
        _compute_unasked(readers)
    if write.inputs and hasattr(write.inputs[0], "small_views"):
        detach_small_views(write.inputs[0])


def _push_inputs(stack: list[Node], node: Node) -> bool:
    """Whether the node waits for any."""
    height = len(stack)
    for source in node.inputs or ():
        if source.inputs is not None and source is not stack[-1]:
            stack.append(source)
    return len(stack) > height


def _execute(backend: base.Backend, run: Run) -> None:
    if counters.active:
        _note_uploads(run.members[-1], run.inputs)
    signature, arguments = backend.bind(run)
    key = run.key(signature)
    executable = backend.executables.get(key)
    if executable is None:
        executable = backend.remember(key, backend.prepare(run.program(key)))
    executable(run, arguments)
    if counters.active:
        done = [run.write] if run.write and run.write.inputs is None else []
        counters.ran(run.members + done, backend.place)


def _compute(node: Node) -> None:
    """A node that nothing is fused with."""
    inputs = node.inputs or ()
    if node.op is PICK and inputs[0].host is not None:
        node.host = inputs[0].host[node.params[0]]
        node.settle()
        return
    if counters.active:
        _note_uploads(node, inputs)
    backends[node.route.place].compute(node)
    if counters.active and node.op is not PICK:
        counters.ran((node,), node.route.place)


def _note_uploads(node: Node, inputs: Sequence[Node]) -> None:
    for source in inputs if node.route.place == "gpu" else ():
        if source.stored is None and source.size > 1:
            counters.transferred(source.nbytes)


def _detach(view: Node) -> None:
    backends["host"].detach(view)
    if view.stored is not None:
        backends["gpu" if isinstance(view.stored, base.Stored) else view.route.place].detach(view)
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
        if view.inputs is not None and node.stored is None:  # spare its back end the whole array
            view.host = VIEW.host(host_value(node), *view.params)
            view.settle()
        _drain([view], scheduled=True)
        _detach(view)
