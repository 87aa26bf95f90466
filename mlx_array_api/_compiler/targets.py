"""What the compiler and the runtime know of a machine: its limits and its costs.

Sizes count elements. Work counts additions for each element; see `Primitive.work`.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import inf

from .._primitives.base import Primitive
from .._primitives.extremes import RUNNING_EXTREME
from .._primitives.indexing import ACCUMULATE
from .._primitives.variance import VARIANCE


@dataclass(frozen=True, slots=True, kw_only=True)
class Target:
    """The defaults suit MLX's own compiler, which fuses elementwise work of one shape."""

    #: Whether a run may hold several shapes, since its kernels do index arithmetic.
    indexes: bool = False
    #: A run has so many nodes at most, and serves so many values that are due at once.
    max_members: int = 64
    max_roots: int = 1
    #: It ends once so many whole arrays have been computed just to wait for it.
    max_waiting: int = 4
    #: Smaller nodes are not fused. On the host that holds for all but elementwise ones.
    min_fused: int = 0
    #: A view is fused with its base only if that has at most this many times its elements. The
    #: offset of any other is no part of a program, so a loop over slices needs one plan.
    max_base_ratio: float = 1
    #: The most parts of a fused join.
    max_parts: int = 12
    #: Whether a run can store its result straight into a part of an array.
    writes_through: bool = False
    #: Work of this size that nothing is fused with starts when it is recorded, and so runs while
    #: the next steps are. Shorter work loses more by breaking up the recording.
    started_size: float = inf
    #: The primitives that are recorded in place of a composition, since it does them better.
    composites: frozenset[Primitive] = frozenset()

    #: Whether work on float32 avoids doubles, at a small cost in accuracy.
    slow_doubles: bool = False

    #: The most values and reductions in one kernel. Compiling takes longer than in proportion.
    max_values: int = 256
    max_reductions: int = 6
    #: Up to this size, starting a kernel is all that it costs.
    short_size: int = 0
    #: The work that may be done again to save a store: in a long kernel, and in a short one.
    repeated_work: int = 0
    repeated_short_work: int = 0
    #: How many steps a reduction of few terms may take as a map. 0 leaves all reductions whole.
    unrolled_steps: int = 0
    #: Whether a kernel may compute a value in only a part of its range, and not just load it.
    computes_in_boxes: bool = False


@dataclass(frozen=True, slots=True, kw_only=True)
class CpuTarget(Target):
    """Costs here are work times the bytes of an array."""

    indexes: bool = True
    max_members: int = 512
    min_fused: int = 2**16
    max_base_ratio: float = 1.125  # enough to trim the margins of a grid
    writes_through: bool = True
    unrolled_steps: int = 32
    #: A reduction of a smaller stored array is done before another thread has woken.
    min_tiled_reduction: int = 2**18
    #: Smaller tiles lose more to handing over the GIL than the cache gains. The machine has no say
    #: in it, so that sums are the same on any.
    tile_bytes: int = 2**20
    #: Compiled batches hand nothing over, and take this much at a time if no sum depends on it.
    strip_bytes: int = 2**15
    #: From this cost on: a kernel repays waking other threads,
    threaded_cost: int = 2**22
    #: each node of a program has repaid making a plan,
    planned_cost: int = 2**22
    #: and a loop, over all its runs, has earned a compiler's time.
    compiled_cost: int = 2**24


CPU = CpuTarget()
MLX_CPU = Target()
MLX_GPU = Target(max_roots=8, min_fused=2**18)
CUDA = Target(
    indexes=True,
    max_members=1024,
    max_roots=8,
    max_waiting=16,
    max_base_ratio=16,
    started_size=2**21,
    max_values=352,
    composites=frozenset({VARIANCE, ACCUMULATE, RUNNING_EXTREME}),
    short_size=2**16,
    repeated_work=24,
    repeated_short_work=48,
    computes_in_boxes=True,
)
