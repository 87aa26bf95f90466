"""Decide in which order pending nodes are computed, and where runs end.

The order is the program's own. Any other can hold every step of an unread loop in memory at once.
"""

from __future__ import annotations

from operator import attrgetter

from . import fuse
from .node import Node

#: A run ends once this many whole arrays have been computed just to wait for it.
MAX_WAITING = 4


def _find(roots: list[Node]) -> tuple[list[Node], set[Node]]:
    """The pending nodes, and those among them that some reader cannot fuse."""
    ends = {root for root in roots if root.inputs is not None}
    nodes, seen = list(ends), set(ends)
    for node in nodes:
        shape = fuse.run_shape(node) if fuse.starts_run(node) else None
        for source in node.inputs or ():
            if source.inputs is not None:
                if source.shape != shape or not fuse.joins(source, node):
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
        if node not in ends:
            held = waiting[node] = set()
            for source in node.inputs or ():
                if source in waiting:
                    held |= waiting[source]
                elif source.inputs is not None and source.op.scratch and source.size == node.size:
                    held.add(source)
            length += 1
            if len(held) < MAX_WAITING and length < fuse.MAX_MEMBERS:
                continue
            del waiting[node]
        if node.size > 1 and fuse.starts_run(node):
            length = 0
        stack.append(node)
    return stack[::-1]
