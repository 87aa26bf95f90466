"""Decide in which order pending nodes are computed, and where runs end.

The order is the program's own. Any other can hold every step of an unread loop in memory at once.
"""

from __future__ import annotations

from operator import attrgetter

from .._backends.registry import backends
from .._ir.node import Node


def _find(roots: list[Node]) -> tuple[list[Node], set[Node]]:
    """The pending nodes, and those among them that some reader cannot fuse."""
    ends = {root for root in roots if root.inputs is not None}
    nodes, seen = list(ends), set(ends)
    for node in nodes:
        backend = backends[node.route.place]
        fuses = backend.starts_run(node)
        for source in node.inputs or ():
            if source.inputs is not None:
                if not (fuses and backend.joins(source, node)):
                    ends.add(source)
                if source not in seen:
                    seen.add(source)
                    nodes.append(source)
    return nodes, ends


def schedule(roots: list[Node]) -> list[Node]:
    """A stack of the nodes to compute, the first on top. The rest are fused into these."""
    nodes, ends = _find(roots)
    stack = []
    waiting: dict[Node, set[Node]] = {}  # for each fused node, the arrays that its run will read
    length = 0
    for node in sorted(nodes, key=attrgetter("serial")):
        backend = backends[node.route.place]
        if node not in ends:
            held = waiting[node] = set()
            for source in node.inputs or ():
                if source in waiting:
                    held |= waiting[source]
                elif source.inputs is not None and source.op.scratch and source.size == node.size:
                    held.add(source)
            length += 1
            if len(held) < backend.max_waiting and length < backend.max_members:
                continue
            del waiting[node]
        if node.size > 1 and backend.starts_run(node):
            length = 0
        stack.append(node)
    return stack[::-1]
