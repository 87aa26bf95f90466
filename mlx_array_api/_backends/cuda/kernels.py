"""The primitives that are not fused, but have kernels of our own.

A kernel takes the context, the node, and a `Strided` for each input. It returns a `Strided`, a list
of them, or None to leave a node without doubles to MLX's own lowering. If the primitive has a
`write`, the first input is dense and the kernel's to overwrite.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..._base import layouts
from ..._ir.node import Node
from ..._primitives.base import Primitive
from ..._primitives.components import COMPONENTS
from ..._primitives.extremes import RUNNING_EXTREME
from ..._primitives.indexing import ACCUMULATE, ACCUMULATE_IN_TURN, NONZERO, SCATTER
from ..._primitives.movement import BITCAST, CONCAT, UPDATE, VIEW
from ..._primitives.random import RANDOM_BITS
from ..._primitives.recurrence import RECURRENCE, RECURRENCE_FROM
from ..._primitives.reduction import CUMPROD, CUMSUM
from ..._primitives.sorting import ARGSORT, SEARCHSORTED, SORT
from ..._primitives.sparse import SPARSE_PRODUCT
from . import components, joins, libraries, random, recurrence, scans, scatter, sorting, sparse
from .context import Context
from .strided import Strided


def _update(context: Context, node: Node, x: Strided, values: Strided) -> Strided:
    x.write(node.params[0], values)
    return x


def _bitcast(context: Context, node: Node, x: Strided) -> Strided:
    # A slice of one of MLX's arrays may start between two of the wider items.
    x = x.dense() if x.block.address else x.copy()
    return Strided(context, x.block, layouts.contiguous(node.shape), node.dtype)


KERNELS: dict[Primitive, Callable[..., Any]] = {
    VIEW: lambda context, node, x: x.view(*node.params),
    UPDATE: _update,
    BITCAST: _bitcast,
    CONCAT: joins.concat,
    CUMSUM: scans.cumulative,
    CUMPROD: scans.cumulative,
    RUNNING_EXTREME: scans.cumulative,
    NONZERO: scans.nonzero,
    COMPONENTS: components.components,
    SORT: sorting.sort,
    ARGSORT: sorting.sort,
    SEARCHSORTED: sorting.searchsorted,
    SCATTER: scatter.scatter,
    ACCUMULATE: scatter.accumulate,
    ACCUMULATE_IN_TURN: scatter.accumulate,
    RANDOM_BITS: random.random_bits,
    RECURRENCE: recurrence.recurrence,
    RECURRENCE_FROM: recurrence.recurrence,
    SPARSE_PRODUCT: sparse.product,
    **libraries.KERNELS,
}
