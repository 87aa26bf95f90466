"""Lower nodes that depend on the tracers of an MLX transform."""

from __future__ import annotations

from math import inf

import mlx.core as mx

from . import routing
from .buffers import mlx_value
from .evaluate import evaluate
from .node import TRACED, Node
from .streams import lock, stream


def lower(node: Node) -> Node:
    """Lower a new node at once, so that MLX sees it while the transform is running."""
    inputs = node.inputs or ()
    route = routing.necessary_route(node)
    if route.place == "host":
        raise TypeError(f"{node.op.name}: cannot be transformed, because {route.why}")
    with lock:
        evaluate(*inputs)
        values = [mlx_value(source) for source in inputs]
        with mx.stream(stream(route.place)):
            node.mlx = node.op.mlx(*values, *node.params)
    node.settle()
    node.route, node.pinned = TRACED, inf
    return node
