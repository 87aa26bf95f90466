"""Assign to a small part of an array in a GPU's memory, with no node. Loops do so at every step."""

from __future__ import annotations

from typing import Any

from .._backends.base import Stored, in_flight
from .._backends.registry import backends
from .._base.config import current
from .._base.devices import GPU
from .._base.layouts import Layout
from .._ir import counters
from .._ir.node import ON_GPU, Node, held
from .._ir.ownership import holds_alone
from .._primitives.movement import UPDATE
from .evaluate import evaluate


def write_stored(x: Any, value: Node, layout: Layout) -> bool:
    """Whether the `_node` of `x` has taken the value, of the part's shape. Hold the lock."""
    if value.route is not ON_GPU or x._node.host is not None or x._node.device is not GPU:
        return False
    if not isinstance(x._node.stored, Stored) or not x._node.stored.is_written_apart(value.size):
        return False
    if not current().at_once:
        return False
    if value.inputs is not None:
        evaluate(value, wait=False)  # which may be the end of some views of the array
    if not (holds_alone(x, "_node") and holds_alone(x._node, "stored")):
        return False
    if not (isinstance(value.stored, Stored) and x._node.stored.is_writable()):
        return False
    new = held(None, x._node.signature)  # what is remembered of the old values goes with their node
    new.op, new.stored, new.route = UPDATE, x._node.stored, ON_GPU
    new.visits, x._node = x._node.visits + 1, new
    in_flight.add(backends["gpu"])
    new.stored.write(layout, value.stored)
    if counters.active:
        counters.ran((new,), "gpu")
    return True
