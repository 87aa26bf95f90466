"""The host: NumPy's kernels."""

from __future__ import annotations

import numpy as np

from ..._base import dtypes as dt
from ..._ir.node import Node
from ..._ir.ownership import others, owns_buffer
from ..._ir.program import Run
from ..._primitives.base import Kernel, Value
from ..._primitives.elementwise import Elementwise
from ..._primitives.reduction import PROD, SUM, Reduction
from ..base import TINY_SIZE, Backend
from ..values import host_value
from . import tiles

#: A smaller operand stays in the cache anyway, so a reduction gains nothing from tiles.
_TILED_REDUCTION = 2**18


def _may_overwrite(inputs: tuple[Node, ...]) -> bool:
    """Whether the first input dies with the node that has these inputs, and its buffer too."""
    if others(inputs, 0) or inputs[0].host is None:
        return False
    owner = inputs[0].host if inputs[0].host.base is None else inputs[0].host.base
    for other in inputs[1:]:  # as in x[1:] = x[:-1]
        if other.host is not None and other.host.base is owner:
            other.host = other.host.copy()
    del owner
    return owns_buffer(inputs[0]) and bool(inputs[0].host.flags.c_contiguous)


class Host(Backend):
    """It fuses elementwise nodes of one shape, with the reduction that they feed."""

    name = "the host"
    place = "host"

    def kernel(self, node: Node) -> Kernel:
        return node.op.host

    def starts_run(self, node: Node) -> bool:
        if node.op is PROD:  # a tile's own product can overflow where the whole does not
            return False
        if isinstance(node.op, Reduction):
            if not node.inputs or node.inputs[0].size <= _TILED_REDUCTION:
                return False
            return node.inputs[0].inputs is not None or tiles.pays_alone(node, node.inputs[0])
        return node.size > TINY_SIZE and isinstance(node.op, Elementwise)

    def joins(self, node: Node, reader: Node) -> bool:
        if reader.route.fusion == "off" or not isinstance(node.op, Elementwise):
            return False
        if node.shape != reader.shape and isinstance(reader.op, Elementwise):
            return False
        if node.route.place == "host":
            return True
        # Exact operations on real numbers give the same bits anywhere, so they may come along.
        return (
            node.route.place == "cpu"
            and node.op.exact
            and node.dtype is not dt.bfloat16
            and all([source.dtype.kind != "c" for source in node.inputs or ()])
        )

    def compute(self, node: Node) -> None:
        inputs = node.inputs or ()
        if node.op.write is not None and _may_overwrite(inputs):
            value = inputs[0].host
            node.op.write(*[host_value(source) for source in inputs], *node.params)
        elif node.op is SUM and inputs[0].size > _TILED_REDUCTION and node.dtype.kind in "fc":
            value = tiles.sum_alone(host_value(inputs[0]), *node.params)
        else:
            values = [host_value(x) if x.host is None else x.host for x in inputs]
            value = node.op.host(*values, *node.params)
        node.host = np.asarray(value) if isinstance(value, np.generic) else value
        node.settle()

    def compute_run(self, run: Run) -> None:
        tiles.execute(run)

    def upload(self, node: Node) -> Value:
        return host_value(node)

    def detach(self, view: Node) -> None:
        if view.host is not None and view.host.base is not None:
            view.host = view.host.copy()
