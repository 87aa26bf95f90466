"""Send work to the host's kernels on any platform. A Mac's CPU would leave most of it to MLX."""

from contextlib import contextmanager

import mlx_array_api as xp
from mlx_array_api._backends import registry
from mlx_array_api._backends.mlx.cpu import Cpu


@contextmanager
def on_host():
    with registry.using(Cpu(linux=True)), xp.config(device="cpu", engine="auto"):
        yield
