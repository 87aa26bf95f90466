"""Which single operations have kernels of our own, in place of their usual lowerings."""

from __future__ import annotations

from ... import _dtypes as dt
from ..._primitives.base import Kernel, Primitive
from ..._primitives.indexing import NONZERO
from ..._primitives.linalg import QR
from ..._primitives.reduction import CUMPROD, CUMSUM
from ..fuse import COMPILED_GPU_SIZE, worth_compiling
from ..node import Node
from . import scans, tall_qr

_SCANS: dict[Primitive, Kernel] = {CUMSUM: scans.cumulative_sum, CUMPROD: scans.cumulative_prod}


def choose(node: Node, x: Node) -> Kernel:
    """The lowering for a node on the GPU, whose first input is `x`."""
    if node.op is NONZERO and x.dtype is dt.bool and worth_compiling(node, x.size):
        return scans.nonzero
    if node.op in _SCANS and x.dtype.kind != "c" and x.dtype.itemsize >= 4:
        length, *inner = x.shape[node.params[0] :]
        if length >= scans.TILE and set(inner) <= {1} and worth_compiling(node, x.size):
            return _SCANS[node.op]
    # Only a reduced QR of a tall matrix is routed here. Its usual lowering is slow at any size.
    narrow = node.op is QR and x.dtype is dt.float32 and x.shape[-1] <= tall_qr.MAX_COLUMNS
    if narrow and worth_compiling(node, max(x.size, COMPILED_GPU_SIZE)):
        return tall_qr.qr
    return node.op.mlx
