"""These tests run on the GPU if there is one, and otherwise on the stand-in."""

from contextlib import nullcontext

import pytest

import mlx_array_api as xp
from mlx_array_api._backends import installation, registry
from mlx_array_api._base.config import override
from tests.standins import standing_in


@pytest.fixture(scope="module")
def backend():
    """The CUDA back end, whose device is the default, and which gets small work too."""
    with (
        nullcontext() if installation.HAS_CUDA else standing_in("cuda"),
        xp.config(device="gpu"),
        override(small=0),
    ):
        yield registry.backends["gpu"]
