from contextlib import nullcontext

import pytest

import mlx_array_api as xp
from mlx_array_api._backends import installation
from tests.standins import standing_in


@pytest.fixture(autouse=True)
def metal(lazily):
    """The real GPU of a Mac, and anywhere else the stand-in. It gets small work too."""
    with nullcontext() if installation.HAS_METAL else standing_in("metal"), xp.config(device="gpu"):
        yield
