"""Find the runs of nodes that a back end computes together."""

from __future__ import annotations

from collections.abc import Container
from itertools import count

from .._backends.registry import backends
from .._ir.node import Node
from .._ir.program import Run


def collect(root: Node, done: Container[Node] = ()) -> Run:
    """The run that ends in `root`, as if `done` were evaluated. Its inputs may be pending."""
    assert root.inputs is not None
    backend = backends[root.route.place]
    joins, most = backend.joins, backend.max_members
    inputs: list[Node] = []
    members: list[Node] = []
    seen = {root}
    stack = [(root, iter(root.inputs))]
    while stack:
        for source in stack[-1][1]:
            if source in seen:
                continue
            seen.add(source)
            if (
                source.inputs is not None
                and len(members) + len(stack) < most
                and source not in done
                and joins(source, stack[-1][0])
            ):
                stack.append((source, iter(source.inputs)))
                break
            inputs.append(source)
        else:
            members.append(stack.pop()[0])
    slot_of = dict(zip(inputs + members, count())).__getitem__
    return Run(inputs, members, [tuple(map(slot_of, node.inputs or ())) for node in members])
