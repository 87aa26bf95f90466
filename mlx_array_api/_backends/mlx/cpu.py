"""MLX on the CPU."""

from __future__ import annotations

from typing import Any

from ..._base import dtypes as dt
from ..._compiler import targets
from ..._ir.node import Node
from .. import memory
from . import compiled, rows
from .backend import MlxBackend

_MAX_QUEUED_BYTES = 2**24
#: `mx.compile` waits 1-2 s for a C++ compiler: about what this many element operations cost
#: unfused. A run is compiled once it has spent as much.
_HOT = 2 * 10**9


class Cpu(MlxBackend):
    name = "the CPU"
    place = "cpu"
    rows = rows.NECESSARY
    default_target = targets.MLX_CPU

    def __init__(self, linux: bool, **options: Any) -> None:
        super().__init__(**options)
        self.slow_rows = rows.SLOW if linux else rows.SLOW_ANYWHERE

    def wants(self, dtype: dt.DType, engine: str) -> bool:
        return dtype._mlx is not None and engine == "mlx"

    def fuses(self, node: Node) -> bool:
        return node.settings.engine == "mlx" and super().fuses(node)

    def worth_fusing(self, prepared: compiled.Prepared, root: Node) -> bool:
        # MLX cuts a run of composed lowerings into many kernels, and compiles each.
        kernels = max(1, sum(prepared.scratch) / 8)
        hot = prepared.spent >= _HOT * kernels or root.settings.fusion == "now"
        return hot and compiled.can_compile_for_cpu()

    def reserve(self, node: Node, nbytes: float) -> None:
        if self.queued_bytes > _MAX_QUEUED_BYTES:
            self.flush()
        super().reserve(node, 0)
        memory.check_available(node.op.name, self.queued_bytes + nbytes, node.shape)
        self.queued_bytes += nbytes
