"""MLX's own kernels on Metal, and what must stay off it."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import mlx.core as mx

from ..._ir.node import Node
from ..._primitives import elementwise as ew
from ..._primitives.base import Kernel, Primitive
from ..._primitives.indexing import GATHER
from ..base import to_cpu
from ..mlx import rows
from ..mlx.gpu import Gpu
from .fusion import InParts
from .lowerings import LOWERINGS

_FFT_LIMIT = 2**23
_MOST_INDEX_ARRAYS = 11
#: Once fused, these would use fast math. `InParts` would find that too, but cut the run oftener.
_PRECISE_ONLY_ALONE = frozenset({ew.POW, ew.REMAINDER, ew.FLOOR_DIVIDE})


def _has_too_many_indices(node: Node) -> bool:
    return len(node.inputs or ()) - (1 if node.op is GATHER else 2) > _MOST_INDEX_ARRAYS


ROWS = (
    to_cpu(
        "fftn ifftn rfftn irfftn",
        "more than 2**23 points",
        "MLX's Metal transform fails",
        test=lambda node: max(node.params[0]) > _FFT_LIMIT,
    ),
    to_cpu(
        "gather scatter accumulate",
        f"more than {_MOST_INDEX_ARRAYS} index arrays",
        "MLX's Metal kernels have no buffers for more",
        test=_has_too_many_indices,
    ),
    to_cpu(
        "binom poch polygamma",
        "always",
        "Their factors leave the range of float32 where the result does not",
    ),
)


class Metal(Gpu):
    """Beside its base's arguments it takes `lowerings`, which replace those of the primitives."""

    name = "Metal"
    rows = (*rows.NECESSARY, *rows.GPU_GAPS, *ROWS)

    def __init__(
        self,
        stream: mx.Stream | None = None,
        compile: Callable[[Any], Any] = mx.compile,
        lowerings: Mapping[Primitive, Kernel] = LOWERINGS,
    ) -> None:
        super().__init__(stream, partial(InParts, compile))
        self.lowerings = lowerings

    def fuses(self, node: Node) -> bool:
        return node.op not in _PRECISE_ONLY_ALONE and super().fuses(node)
