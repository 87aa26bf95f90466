"""Lower the sizes from which fast paths are taken, so that small random programs take them."""

import sys
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace

import pytest

from mlx_array_api._backends import registry
from mlx_array_api._backends.host import backend as host
from mlx_array_api._backends.host.executable import Executable
from mlx_array_api._backends.host.tiles import Tiled
from mlx_array_api._backends.host.toolchain import Toolchain
from mlx_array_api._base.config import override
from mlx_array_api._compiler import targets
from mlx_array_api._runtime import evaluate

#: A CPU for which all but single numbers are large. Only `xp.compile` has it compile.
SMALL_CPU = replace(
    targets.CPU,
    max_members=12,
    min_fused=2,
    min_tiled_reduction=8,
    tile_bytes=192,
    strip_bytes=32,
    threaded_cost=2048,
    planned_cost=64,
    unrolled_steps=6,
    compiled_cost=2**60,
)
#: What no target decides. These are imported by name, so they are set in every module.
EVERYWHERE = {"TINY_SIZE": 4, "SIZEABLE": 4, "SLACK": 64, "KEEP_BOTH": 64, "COPIED_VIEW": 2}
BY_MODULE = {
    "_backends.mlx.backend": {"_MAX_QUEUED": 5, "_WORTH_WAITING": 64},
    "_compiler.decompose": {"_LEAST_RESULTS": 2, "_LONG_STRETCH": 2},
    "_runtime.budget": {"_BYTES_PER_LOOK": 0, "MOST_SHARED": 0, "_COSTLY_COPY": 64},
    "_array.scatter": {"_LEAST_SIZE": 2, "_FEW": 1},
    "_base.parallel": {"_PART_SIZE": 8, "SHARED_COPY": 64, "_WORTH_A_LOOK": 4},
    "_primitives.elementwise": {"_BRANCHLESS_SIZE": 8},
    "_primitives.host_indexing": {"_SHARED_GATHER": 8, "_FEW": 4, "_BATCH": 8},
    "_primitives.host_sorting": {
        "_SHARED": 16,
        "_WORTH_A_LOOK": 8,
        "_PACKED_SIZE": 8,
        "_PACKED_ROW": 4,
    },
    "_primitives.host_reductions": {"_FOLDED_SIZE": 8, "_RUN": 3, "_SHARED_SEARCH": 16},
}


@contextmanager
def small_cpu(toolchain=None, **changes):
    """The host with such a target, and by default with no compiler."""
    backend = host.Host(replace(SMALL_CPU, **changes), toolchain or Toolchain([]))
    with registry.using(backend), override(small=1):
        yield backend


@contextmanager
def lowered():
    """Gives a count of how often some of the fast paths were taken."""
    taken = Counter()

    def watch(module, name, counts=lambda result, *_: True):
        function = getattr(module, name)

        def counted(*args):
            result = function(*args)
            taken[name] += bool(counts(result, *args))
            return result

        patch.setattr(module, name, counted)

    modules = {name: each for name, each in sys.modules.items() if name.startswith("mlx_array_api")}
    with pytest.MonkeyPatch.context() as patch, small_cpu():
        for name, value in EVERYWHERE.items():
            having = [module for module in modules.values() if name in vars(module)]
            assert having, name
            for module in having:
                patch.setattr(module, name, value)
        for module, values in BY_MODULE.items():
            for name, value in values.items():
                patch.setattr(modules[f"mlx_array_api.{module}"], name, value)
        if gpu := registry.backends.get("gpu"):
            patch.setattr(gpu, "target", replace(gpu.target, min_fused=2))
        watch(Tiled, "run")
        watch(Executable, "_spare", lambda result, *_: result[1])
        watch(host, "_may_overwrite", lambda result, _: result)
        watch(host, "overwritten_by", lambda result, _: result is not None)
        watch(evaluate, "_compute_unasked")
        yield taken
