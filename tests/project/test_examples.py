"""The examples run as a user runs them. Each checks its own answers against NumPy's."""

import os
import re
import subprocess
import sys
from importlib.util import find_spec

import pytest

from tests.support import ROOT


def run_example(name, engine="auto", arguments=()):
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    environment = {**os.environ, "PYTHONPATH": path, "MLX_ARRAY_API_ENGINE": engine}
    del environment["SCIPY_ARRAY_API"]  # an example must set what it needs
    done = subprocess.run(
        [sys.executable, ROOT / "examples" / name, *arguments],
        env=environment,
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stdout + done.stderr
    return done.stdout


def test_digits(engine):
    output = run_example("digits.py", engine)
    assert float(re.search(r"accuracy +(\S+)", output)[1]) > 0.9
    assert "All agree with NumPy" in output


@pytest.mark.skipif(not find_spec("cubed"), reason="needs cubed, from the `neighbours` extra")
def test_larger_than_memory():
    output = run_example("larger_than_memory.py")
    array, allowed, used = map(int, re.findall(r"(\d+) MB", output))
    assert 0 < used <= allowed < array
    assert "from mlx_array_api, agree with NumPy" in output


@pytest.mark.skipif(not find_spec("PIL"), reason="needs Pillow, from the `examples` extra")
def test_deblur(tmp_path):
    output = run_example("deblur.py", arguments=[tmp_path / "both.png"])
    before, after = map(float, re.findall(r"(\S+) dB", output))
    assert after > before + 1 and (tmp_path / "both.png").stat().st_size


def test_poisson():
    output = run_example("poisson.py", arguments=["100"])
    assert output.startswith("10,000 unknowns") and float(output.split()[-1]) < 1e-4
