"""What importing says when MLX is not installed whole. The MLX here is a stand-in on disk."""

import subprocess
import sys

import pytest

from tests.support import ROOT

MODULE = ROOT / "mlx_array_api" / "_backends" / "installation.py"
NO_LIBRARY = 'raise ImportError("libmlx.so: cannot open shared object file")'
NO_DRIVER = 'raise ImportError("libcuda.so.1: cannot open shared object file")'
LOADS = """
from types import SimpleNamespace
metal = SimpleNamespace(is_available=lambda: {metal})
cuda = SimpleNamespace(is_available=lambda: {cuda})
gpu = "gpu"
device_count = lambda device: {cards}
"""
CPU_BUILD = LOADS.format(cuda=False, metal=False, cards=0)


def load(site, core, distributions, platform="linux", use="print(found['HAS_GPU'])"):
    if core:
        (site / "mlx").mkdir()
        (site / "mlx" / "core.py").write_text(core)
    for name in distributions:
        (site / f"{name}-0.32.5.dist-info").mkdir()
    script = (
        f"import sys; sys.path.append({str(site)!r}); sys.platform = {platform!r}\n"
        f"exec(open({str(MODULE)!r}).read(), found := {{}}); {use}"
    )
    # -I and -S hide the real MLX.
    return subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("core", "distributions", "platform", "commands"),
    [
        (None, [], "linux", ['install "mlx[cpu]"', 'install "mlx[cuda13]"']),
        (None, [], "darwin", ['install "mlx"']),
        (NO_LIBRARY, ["mlx"], "linux", ['install "mlx[cpu]"', 'install "mlx[cuda13]"']),
        (NO_LIBRARY, ["mlx_cpu"], "linux", ["uninstall --yes mlx-cpu", 'install "mlx[cpu]"']),
        (NO_LIBRARY, ["mlx_metal"], "darwin", ["uninstall --yes mlx-metal", 'install "mlx"']),
        (
            NO_LIBRARY,
            ["mlx_cuda_12"],
            "linux",
            ["uninstall --yes mlx-cuda-12", 'install "mlx[cuda12]"'],
        ),
        (
            NO_DRIVER,
            ["mlx_cuda_13"],
            "linux",
            ["uninstall --yes mlx-cuda-13", 'install "mlx[cpu]"'],
        ),
        (
            CPU_BUILD,
            ["mlx_cpu", "mlx_cuda_13"],
            "linux",
            ["uninstall --yes mlx-cuda-13 mlx-cpu", 'install "mlx[cuda13]"'],
        ),
    ],
    ids=[
        "no MLX",
        "no MLX on a Mac",
        "no back end",
        "cpu",
        "metal",
        "cuda",
        "driver",
        "overwritten",
    ],
)
def test_the_error_says_what_to_run(core, distributions, platform, commands, tmp_path):
    done = load(tmp_path, core, distributions, platform)
    assert done.returncode == 1
    message = done.stderr.rpartition("\nImportError: ")[2]
    shown = [line.strip() for line in message.splitlines() if " -m pip " in line]
    assert shown == [f"{sys.executable} -m pip {command}" for command in commands]


@pytest.mark.parametrize(
    ("core", "distributions", "has_gpu"),
    [
        (CPU_BUILD, ["mlx_cpu"], False),
        (CPU_BUILD, [], False),
        (LOADS.format(cuda=True, metal=False, cards=1), ["mlx_cpu", "mlx_cuda_13"], True),
        (LOADS.format(cuda=True, metal=False, cards=1), [], True),
        (LOADS.format(cuda=True, metal=False, cards=0), ["mlx_cuda_12"], False),
        (LOADS.format(cuda=False, metal=True, cards=1), ["mlx_metal"], True),
        (LOADS.format(cuda=False, metal=True, cards=0), ["mlx_metal"], False),
    ],
    ids=[
        "cpu",
        "built from source",
        "cuda installed last",
        "cuda unpacked",
        "no card",
        "metal",
        "metal without a device",
    ],
)
def test_a_working_build_loads(core, distributions, has_gpu, tmp_path):
    done = load(tmp_path, core, distributions)
    assert (done.stdout.strip(), done.stderr) == (str(has_gpu), "")


def test_a_forked_child_on_a_mac_is_told_to_spawn(tmp_path):
    core = LOADS.format(cuda=False, metal=True, cards=1)
    use = "found['check_process']('eval'); found['note_fork'](); found['check_process']('sum')"
    done = load(tmp_path, core, ["mlx_metal"], "darwin", use)
    assert "RuntimeError: sum: MLX's Metal build does not work in a forked process" in done.stderr
