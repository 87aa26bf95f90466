"""``python -m mlx_array_api check`` passes on a sound installation, and on no other."""

import re
import subprocess
import sys
import textwrap

import pytest

from mlx_array_api._backends import registry
from mlx_array_api._backends.mlx.cpu import Cpu
from mlx_array_api._check import elementwise, primitives
from mlx_array_api._check.runner import all_checks, run_here
from mlx_array_api._primitives.base import REGISTRY
from tests.support import ROOT


def run(*arguments):
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)


def check_after(damage, tmp_path, *arguments):
    """Workers import the main script too, and so get the same damage."""
    script = tmp_path / "damaged.py"
    script.write_text(
        f"import os, sys, time; sys.path.insert(0, {str(ROOT)!r})\n"
        "import mlx.core as mx\n"
        "from mlx_array_api._check.command import main\n"
        "from mlx_array_api._primitives import elementwise as ew\n"
        f"{textwrap.dedent(damage)}\n"
        "if __name__ == '__main__': sys.exit(main())\n"
    )
    return run(script, "check", "--device", "cpu", "--jobs", "1", *arguments)


def test_the_checks_that_need_no_compiler_pass(device):
    names = [name for name in all_checks() if name.startswith(("primitive/", "trap/"))]
    outcomes = [run_here(name, device.name) for name in names]
    assert [outcome for outcome in outcomes if outcome.verdict != "passed"] == []


def test_the_report_has_versions_notes_and_timings():
    done = run("-m", "mlx_array_api", "check", "primitive/exp", "trap/subnormals", "time/sum")
    assert done.returncode == 0, done.stdout + done.stderr
    for text in ("MLX: ", "NumPy: ", "subnormals are", "ms, NumPy", "1 of 1 primitives", "\nOK\n"):
        assert text in done.stdout


def test_wrong_values_and_crashes_are_reported_and_the_rest_go_on(tmp_path):
    damage = """
        ew.EXP.mlx = lambda x: mx.exp(x) * 1.0001
        ew.LOG.mlx = lambda x: os.abort()
        ew.LOG2.mlx = lambda x: os._exit(0)
        ew.SIN.mlx = lambda x: 1 / 0
        ew.Elementwise("novel", None, None, None)
    """
    names = [f"primitive/{name}" for name in ("exp", "log", "log2", "sin", "cos", "novel")]
    done = check_after(damage, tmp_path, *names)
    assert done.returncode == 1
    for pattern in (
        r"WRONG primitive/exp: exp of float32, not fused: \d+ of 1000 values are wrong",
        "CRASH primitive/log: the process ended with SIGABRT",
        "CRASH primitive/log2: the process ended with exit status 0",
        "ERROR primitive/sin: ZeroDivisionError",
        "ERROR primitive/novel: .* no check for the primitive novel",
        "passed 1 of 6 primitives",
        "FAILED: 5 of 6 checks",
    ):
        assert re.search(pattern, done.stdout), done.stdout


def test_a_check_that_hangs_is_ended(tmp_path):
    damage = "ew.EXP.mlx = lambda x: time.sleep(600)"
    done = check_after(damage, tmp_path, "--timeout", "1", "primitive/exp")
    assert done.returncode == 1
    assert "CRASH primitive/exp: it did not finish in time" in done.stdout


def test_a_name_that_matches_no_check_is_an_error():
    done = run("-m", "mlx_array_api", "check", "exp")
    assert done.returncode == 2
    assert "there is no check 'exp'" in done.stderr


def test_every_primitive_has_a_check():
    names = {name for module in (elementwise, primitives) for name, _ in module.checks()}
    unchecked = {name for name in REGISTRY if f"primitive/{name}" not in names}
    assert unchecked == {
        "data",
        "failed",
        "pick",
        "components",
        "cosine",
        "partition",
        "running_extreme",
    }  # none of which has a lowering


@pytest.mark.parametrize("name", ["less", "nextafter", "sort", "update", "qr", "irfftn"])
def test_a_lowering_that_reverses_its_operand_is_found(name, monkeypatch):
    lowering = REGISTRY[name].mlx
    monkeypatch.setattr(REGISTRY[name], "mlx", lambda x, *rest: lowering(x[..., ::-1], *rest))
    # Plans keep their lowerings, so this needs a back end that has made none.
    with registry.using(Cpu(linux=True)):
        assert run_here(f"primitive/{name}", "cpu").verdict == "WRONG"
