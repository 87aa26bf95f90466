"""Lower the sizes from which fast paths are taken, so that small random programs take them."""

import sys
from collections import Counter
from contextlib import contextmanager

import pytest

import mlx_array_api._backends.cuda.backend
import mlx_array_api._backends.mlx.gpu  # noqa: F401
from mlx_array_api._backends.host import backend as host
from mlx_array_api._backends.host import tiles
from mlx_array_api._runtime import evaluate

#: These are imported by name, so they are set in every module that has them.
EVERYWHERE = {"TINY_SIZE": 4, "SIZEABLE": 4, "SLACK": 64, "KEEP_BOTH": 64, "COMPILED_SIZE": 2}
BY_MODULE = {
    "_backends.host.tiles": {"TILE": 24, "_SHARED": 512},
    "_backends.host.backend": {"_TILED_REDUCTION": 8},
    "_backends.mlx.backend": {"_MAX_QUEUED": 5, "_WORTH_WAITING": 64},
    "_backends.cuda.backend": {"_COPIED_SIZE": 4},
    "_runtime.evaluate": {"_COPIED_WRITE": 0, "_SHALLOW": 2},
    "_runtime.record": {"_COPIED_SIZE": 8, "_SMALL_VIEW": 2, "_UNWATCHED_SIZE": 0},
    "_runtime.budget": {"_BYTES_PER_LOOK": 0, "_MOST_SHARED": 0},
    "_array.scatter": {"_LEAST_SIZE": 2, "_FEW": 1},
    "_base.parallel": {"_PART_SIZE": 8, "SHARED_COPY": 64},
    "_primitives.movement": {"_COPIED_VIEW": 32},
    "_primitives.elementwise": {"_BRANCHLESS_SIZE": 8},
    "_primitives.indexing": {"_SHARED_GATHER": 8},
    "_primitives.host_sorting": {"_SHARED": 16, "_WORTH_A_LOOK": 8, "_PACKED_ROW": 4},
    "_primitives.reduction": {"_FOLDED_SIZE": 8, "_HOST_RUN": 3, "_SHARED_SEARCH": 16},
}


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
    with pytest.MonkeyPatch.context() as patch:
        for name, value in EVERYWHERE.items():
            having = [module for module in modules.values() if name in vars(module)]
            assert having, name
            for module in having:
                patch.setattr(module, name, value)
        for module, values in BY_MODULE.items():
            for name, value in values.items():
                patch.setattr(modules[f"mlx_array_api.{module}"], name, value)
        patch.setattr(host.Host, "max_members", 4)
        watch(tiles, "_in_tiles")
        watch(tiles._Pass, "_root_buffer", lambda _, job, spare: job.donor is not None)
        watch(host, "_may_overwrite", lambda result, _: result)
        watch(evaluate, "_volunteer")
        yield taken
