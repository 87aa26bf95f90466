"""Every test that takes the `engine` fixture runs under both engines, on the chosen device."""

import os
from contextlib import nullcontext

# SciPy reads this when it is first imported.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import hypothesis
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.installation import HAS_METAL
from mlx_array_api._base.config import override
from tests.standins import STANDINS, standing_in
from tests.standins.metal_exceptions import reason_to_fail

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cpu", "gpu"], default="cpu", help="where arrays live")
    parser.addoption("--standin", choices=STANDINS, help="a stand-in to take for the device gpu")


def pytest_collection_modifyitems(config, items):
    standin, device = config.option.standin, config.option.device
    if standin == "metal" or (HAS_METAL and device == "gpu" and not standin):
        for item in items:
            if reason := reason_to_fail(item.nodeid):
                item.add_marker(pytest.mark.xfail(reason=reason))


@pytest.fixture(autouse=True, scope="session")
def device(request):
    """The default device of every test. Data from `tests.support.array` is put on it."""
    standin = request.config.option.standin
    with standing_in(standin) if standin else nullcontext():
        chosen = xp.Device("gpu" if standin else request.config.option.device)
        with xp.config(device=chosen):
            yield chosen


@pytest.fixture(params=["auto", "mlx"], scope="module")
def engine(request, device):
    with xp.config(engine=request.param):
        yield request.param


@pytest.fixture
def lazily():
    """Have small work wait, and stay on its device, as large work does."""
    with override(small=0):
        yield
