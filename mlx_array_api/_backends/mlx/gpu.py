"""MLX's own kernels on a GPU."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cache
from typing import Any

import mlx.core as mx

from ..._base import dtypes as dt
from ..._compiler import targets
from ..._ir.node import Node
from ..._primitives.base import Kernel, Primitive
from .. import base, memory
from ..dlpack import HOST
from . import compiled, gpu_lowerings
from .backend import MlxBackend

LARGE_WRITE = 8  # if one element in this many changes, a GPU copies the rest almost for free


@cache
def _capacity(device: mx.DeviceType) -> int:
    info = mx.device_info(mx.Device(device))
    own = info.get("max_buffer_length") or info.get("total_memory")
    return int(own) if own and device == mx.DeviceType.gpu else memory.host_capacity()


class Gpu(MlxBackend):
    place = "gpu"
    default_target = targets.MLX_GPU
    lowerings: Mapping[Primitive, Kernel] = gpu_lowerings.LOWERINGS
    #: With this many bytes to do, the GPU is started while the rest is still being lowered,
    early_bytes = 2**27
    #: but work that is under way may hold only about this share of its memory.
    share = 1 / 16
    #: What DLPack calls its memory. Unless that is the host's, it has the next two methods.
    dlpack_device = HOST

    def from_dlpack(self, x: Any) -> Node | None:
        """A copy of a foreign array in that memory, or None to have it pass through the host."""
        raise NotImplementedError

    def to_dlpack(self, node: Node, max_version: tuple[int, int] | None) -> Any:
        """A capsule for a copy of an evaluated node."""
        raise NotImplementedError

    def capacity(self) -> int:
        return _capacity(self.stream.device.type)

    def wants(self, dtype: dt.DType, engine: str) -> bool:
        return not dt.is_double(dtype)

    def fuses(self, node: Node) -> bool:
        # Smaller arrays hardly ever earn back the time that `mx.compile` takes.
        least = self.target.min_fused if node.settings.fusion == "auto" else 2
        return node.size >= least and super().fuses(node)

    def worth_fusing(self, prepared: compiled.Prepared, root: Node) -> bool:
        return True

    def wait_to_write(self, node: Node, values: Node) -> None:
        if values.size * LARGE_WRITE < node.size:
            base.flush()
            self.synchronize()  # a GPU's kernels let go a little after `mx.eval` returns

    def reserve(self, node: Node, nbytes: float) -> None:
        if self.queued_bytes - self._started_bytes > self.early_bytes:
            if self.queued_bytes > self.capacity() * self.share:
                self.flush()
            else:
                self._started_bytes = self.queued_bytes
                self.start(wait=False)
        super().reserve(node, nbytes)
