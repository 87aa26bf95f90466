"""Every test that takes the `engine` fixture runs under both engines, on the chosen device."""

import os

# SciPy reads this when it is first imported.
os.environ.setdefault("SCIPY_ARRAY_API", "1")

import hypothesis
import pytest

import mlx_array_api as xp

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--device", choices=["cpu", "gpu"], default="cpu", help="where arrays live")


@pytest.fixture(autouse=True, scope="session")
def device(request):
    """The default device of every test. Data from `tests.support.array` is put on it."""
    chosen = xp.Device(request.config.option.device)
    with xp.config(device=chosen):
        yield chosen


@pytest.fixture(params=["auto", "mlx"], scope="module")
def engine(request, device):
    with xp.config(engine=request.param):
        yield request.param
