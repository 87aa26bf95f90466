"""Decide in which order pending nodes are computed, and where runs end.

The order is the program's own. Any other can hold every step of an unread loop in memory at once.
"""

from __future__ import annotations

from collections import Counter
from typing import NamedTuple

from .._backends.registry import backends
from .._ir.node import Node
from . import budget
from .fuse import by_serial, is_written_through, joins


class Graph(NamedTuple):
    """The pending nodes that some roots depend on."""

    #: In the program's order.
    nodes: list[Node]
    #: The roots, and the nodes that some reader cannot fuse.
    ends: set[Node]
    #: The nodes that are read more than once.
    forks: set[Node]


def survey(roots: list[Node]) -> Graph:
    ends = {root for root in roots if root.inputs is not None}
    nodes, seen, forks = list(ends), set(ends), set()
    for node in nodes:
        inputs, fuser = node.inputs or (), node.fuser
        any_shape = fuser if fuser is not None and fuser.target.indexes else False
        fused = inputs[1] if fuser is None and inputs and is_written_through(node) else None
        for source in inputs:
            if source.inputs is not None:
                if not (source.fuser is any_shape or source is fused or joins(source, node)):
                    ends.add(source)
                if source in seen:
                    forks.add(source)
                else:
                    seen.add(source)
                    nodes.append(source)
    nodes.sort(key=by_serial)
    return Graph(nodes, ends, forks)


def _kept_for_later_runs(graph: Graph) -> set[Node]:
    """The fused nodes that a run must store for other runs, if it has many of them.

    So it is with each state of a loop that adds to two totals.
    """
    nodes, ends, forks = graph
    if len(ends) < 2 or len(forks) <= budget.MOST_SHARED:
        return set()
    first_run: dict[Node, int] = {}  # by the serial of its end
    kept = set()
    for node in reversed(nodes):
        run = first_run.get(node, node.serial)
        for source in node.inputs or ():
            if source.inputs is None or source in ends:
                continue
            if first_run.setdefault(source, run) != run:
                first_run[source] = min(first_run[source], run)
                kept.add(source)
    counts = Counter(map(first_run.get, kept))
    return {node for node in kept if counts[first_run[node]] > budget.MOST_SHARED}


def schedule(graph: Graph) -> list[Node]:
    """A stack of the nodes to compute, the first on top. The rest are fused into these.

    A fused node is put off until its run ends, and so keeps its inputs alive. So a run is ended
    early once it reads many whole arrays, and as many have been stored since it began.
    """
    nodes, ends, forks = graph
    if len(ends) == len(nodes):
        return nodes[::-1]
    stack, kept = [], _kept_for_later_runs(graph)
    stored = 0  # bytes so far
    # For each node that is put off: `stored` when its run began, and the arrays that it may hold.
    put_off: dict[Node, tuple[int, int]] = {}
    place, most, slack = None, 0, 0
    for node in nodes:
        if node not in ends:
            began, held = stored, 0
            for source in node.inputs or ():
                if source in put_off:
                    since, more = put_off[source]
                    held += more + (source in forks)
                    if since < began:
                        began = since
                elif source.inputs is not None and 2 * source.size > node.size:
                    held += 1
            if node.route.place != place:
                place = node.route.place
                most, slack = backends[place].target.max_waiting, backends[place].slack()
            if held < most or stored - began < slack or stored - began < (most - 1) * node.nbytes:
                put_off[node] = began, held if held < most else most
                if node in kept:
                    stored += node.nbytes
                continue
        largest = node.nbytes if node.op.scratch else 0
        members = [node]
        for member in members:
            for source in member.inputs or ():
                if put_off.pop(source, None):
                    members.append(source)
                    if source in forks:
                        largest = max(largest, source.nbytes)
        stored += largest
        stack.append(node)
    return stack[::-1]
