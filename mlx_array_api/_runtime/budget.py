"""Find the pending work that holds on to memory which NumPy would have freed by now.

A node does not know its readers, so the nodes that touch sizeable data are watched. Work is
computed unasked when the buffers that only it keeps alive outweigh its own results. Hold the lock.
"""

from __future__ import annotations

import weakref
from collections import Counter
from collections.abc import Iterable
from itertools import chain
from operator import call

from numpy import ndarray

from .._backends.base import Stored
from .._backends.registry import backends
from .._base.devices import GPU
from .._ir.node import SIZEABLE, Node, allocated
from .._ir.ownership import others, others_of_each, seen_beyond
from .._primitives.movement import VIEW
from .fuse import by_serial

#: In the order of recording. Any thread may append.
watched: list[weakref.ref[Node]] = []

_LEAST_WATCHED, _MANY_WATCHED = 1024, 256
#: Making this many bytes takes far longer than a look at one node, so the next look waits for them,
_BYTES_PER_LOOK = 2**17
#: unless there are more nodes than this. The rest get an eighth of that.
_FEW_NODES = 64
_WORKING_ARRAYS = 16
_COSTLY_COPY = 2**20  # bytes
_SMALLER = 4  # a part is small beside an array of so many times its size
MOST_SHARED = 4  # so many values may be kept for readers that come later


def _alive(refs: list[weakref.ref[Node]]) -> Iterable[Node]:
    return filter(None, map(call, refs))


def prune() -> list[Node]:
    """The watched nodes that are still pending."""
    count = len(watched)
    nodes = [node for node in _alive(watched[:count]) if node.inputs is not None]
    watched[:count] = map(weakref.ref, nodes)
    allocated.most_watched = max(_LEAST_WATCHED, 2 * len(nodes))
    return nodes


def forget(nodes: Iterable[Node]) -> None:
    """Stop watching nodes that cannot be computed."""
    count, dropped = len(watched), set(nodes)
    watched[:count] = [ref for ref in watched[:count] if ref() not in dropped]


def _with_inputs(nodes: list[Node], left_out: set[Node]) -> list[Node]:
    """Add the pending nodes beneath some that are too small to be watched themselves."""
    count, seen = len(nodes), set(nodes)
    for node in nodes:
        for source in node.inputs or ():
            if source.inputs is not None and source not in seen and source not in left_out:
                seen.add(source)
                nodes.append(source)
    if len(nodes) > count:
        nodes.sort(key=by_serial)
    return nodes


def _uses(pending: list[Node]) -> Counter[Node]:
    return Counter(chain.from_iterable([node.inputs or () for node in pending]))


def _memory_of(nodes: list[Node]) -> int:
    """Their bytes. Views that overlap, as a stencil's do, take no more than their base."""
    total, views = 0, Counter[tuple[int, int]]()
    for node in nodes:
        if type(base := getattr(node.host, "base", None)) is ndarray:
            views[id(base), base.nbytes] += node.nbytes
        else:
            total += node.nbytes
    return total + sum([min(nbytes, whole) for (_, whole), nbytes in views.items()])


def _results(held: list[Node], pending: list[Node], uses: Counter[Node]) -> list[Node]:
    """The nearest readers of `held` that are small, or that something beyond `pending` can see."""
    # The counter refers to each node that is used, beside its uses.
    counts = others_of_each(pending)
    through, results = set(held), []
    for node, count in zip(pending, counts, strict=True):
        if not through.isdisjoint(node.inputs or ()):
            if node.size < SIZEABLE or count > (uses[node] + 1 if node in uses else 0):
                results.append(node)
            else:
                through.add(node)
    return results


def _to_free(held: list[Node], pending: list[Node], uses: Counter[Node]) -> list[Node]:
    """The nodes to compute so that `pending` lets go of `held`, if that frees enough."""
    nbytes = _memory_of(held)
    slack = backends["gpu" if held[-1].device is GPU and "gpu" in backends else "host"].slack()
    if nbytes <= slack:
        return []
    results = _results(held, pending, uses)
    sizes = sorted([node.nbytes for node in results], reverse=True)
    # A program's few working arrays get more room: they may yet fuse, or never be read at all.
    allowed = slack + 1.25 * sum(sizes) + 1.5 * sum(sizes[:_WORKING_ARRAYS])
    return results if nbytes > allowed else []


def worth_computing() -> list[Node]:
    """The pending nodes to compute now."""
    if not (nodes := prune()):
        allocated.nbytes = 0
        return nodes
    nodes = _with_inputs(nodes, set())
    allocated.nbytes = -(min(len(nodes), _FEW_NODES) + len(nodes) // 8) * _BYTES_PER_LOOK
    uses = _uses(nodes)
    read = [node for node in uses if node.inputs is None and node.size >= SIZEABLE]
    dead = [read[i] for i in range(len(read)) if others(read, i) - 1 <= uses[read[i]]]
    return _to_free(dead, nodes, uses) if dead else []


def _sharers(old: Node, nodes: Iterable[Node]) -> list[Node]:
    """Those that are `old`, or show its memory."""
    host = old if old.host is None else old.host if old.host.base is None else old.host.base
    block = getattr(old.stored, "block", old)
    return [
        x
        for x in nodes
        if x is old
        or getattr(x.host, "base", None) is host
        or getattr(x.stored, "block", None) is block
    ]


def is_awaited(old: Node, large: int) -> bool:
    """Whether recent work on a GPU has yet to read more than so many elements of a value."""
    read = [
        source.inputs[0] if source.op is VIEW and source.inputs else source
        for x in _alive(watched[-_FEW_NODES:])
        if x.inputs and not (x.op.partial and (x.op.write or x.size <= large))
        for source in x.inputs
        if source.size > large and x.route.place == "gpu"
    ]
    return bool(read and _sharers(old, read))


def earlier_readers(write: Node) -> list[Node]:
    """The results that wait for an array's old value, if they cost less than a copy of it would.

    So it is when a loop notes ``x.max()``, and then changes a part of `x`.
    """
    old, *given = write.inputs or ()
    value = old.host if write.route.place == "host" else old.stored
    if old.nbytes < _COSTLY_COPY or not isinstance(value, ndarray | Stored):
        return []
    recent = [x for x in _alive(watched[-_FEW_NODES:]) if x.inputs and x.serial < write.serial]
    # A write of most of the array copies only the rest.
    most = old.size if _SMALLER * max([x.size for x in given]) <= old.size else old.size // _SMALLER
    if not any([x.size <= most for x in recent]):
        return []
    uses = _uses(pending := _with_inputs(recent, set()))
    # What is written has to be computed anyway, and perhaps straight into its place.
    results = [x for x in _results(_sharers(old, uses), pending, uses) if x not in given]
    return results if sum([x.size for x in results]) <= most else []


def _count_shared(work: list[Node]) -> int:
    """How many of these nodes something else refers to."""
    uses = _uses(work)
    return len(seen_beyond(work, [uses[node] + (node in uses) for node in work]))


def other_readers(work: list[Node]) -> list[Node]:
    """The nodes to compute along with some work, or many of its steps would be kept for them."""
    if len(work) <= MOST_SHARED or len(watched) <= MOST_SHARED:
        return []
    if len(watched) > _MANY_WATCHED + 8 * len(work) and _count_shared(work) <= MOST_SHARED:
        return []  # a search among all would make it quadratic to read many results in turn
    inside = set(work)
    outside = [x for x in _alive(watched[:]) if x not in inside and x.inputs is not None]
    if len(outside) <= MOST_SHARED:
        if len(watched) > 2 * len(inside) + 64:
            prune()
        return []
    uses = _uses(_with_inputs(outside, inside))
    shared = [node for node in work if node in uses and node.size >= SIZEABLE]
    return _to_free(shared, outside, uses) if len(shared) > MOST_SHARED else []
