"""What importing says when MLX is not installed whole. The MLX here is a stand-in on disk."""

import subprocess
import sys

import pytest

from tests.support import ROOT, run_script

MODULE = ROOT / "mlx_array_api" / "_backends" / "installation.py"
NO_LIBRARY = 'raise ImportError("libmlx.so: cannot open shared object file")'
NO_DRIVER = 'raise ImportError("libcuda.so.1: cannot open shared object file")'
HEADERS = '"nvidia-cuda-runtime-cu12==12.9.*"'
LOADS = """
from types import SimpleNamespace
metal = SimpleNamespace(is_available=lambda: {metal})
cuda = SimpleNamespace(is_available=lambda: {cuda})
gpu = "gpu"
config = SimpleNamespace(get=lambda name, default: default, update=lambda name, value: None)
device_count = lambda device: {gpus}
"""
CPU_BUILD = LOADS.format(cuda=False, metal=False, gpus=0)


def load(site, core, distributions, platform="linux", use="print(found['HAS_GPU'])", driver=0):
    if core:
        (site / "mlx").mkdir()
        (site / "mlx" / "core.py").write_text(core)
    for name in distributions:
        (site / f"{name}-0.32.5.dist-info").mkdir()
    script = (
        f"import sys; sys.path.append({str(site)!r}); sys.platform = {platform!r}\n"
        "import ctypes, types; ctypes.CDLL = lambda name: types.SimpleNamespace(\n"
        f"    cuDriverGetVersion=lambda version: setattr(version._obj, 'value', {driver}))\n"
        f"exec(open({str(MODULE)!r}).read(), found := {{}}); {use}"
    )
    # -I and -S hide the real MLX.
    return subprocess.run([sys.executable, "-IS", "-c", script], capture_output=True, text=True)


@pytest.mark.parametrize(
    ("core", "distributions", "platform", "commands"),
    [
        (None, [], "linux", ['install "mlx[cpu]<0.33"', 'install "mlx[cuda13]<0.33"']),
        (None, [], "darwin", ['install "mlx<0.33"']),
        (NO_LIBRARY, ["mlx"], "linux", ['install "mlx[cpu]<0.33"', 'install "mlx[cuda13]<0.33"']),
        (NO_LIBRARY, ["mlx_cpu"], "linux", ["uninstall --yes mlx-cpu", 'install "mlx[cpu]<0.33"']),
        (NO_LIBRARY, ["mlx_metal"], "darwin", ["uninstall --yes mlx-metal", 'install "mlx<0.33"']),
        (
            NO_LIBRARY,
            ["mlx_cuda_12"],
            "linux",
            ["uninstall --yes mlx-cuda-12", 'install "mlx[cuda12]<0.33" ' + HEADERS],
        ),
        (
            NO_DRIVER,
            ["mlx_cuda_13"],
            "linux",
            ["uninstall --yes mlx-cuda-13", 'install "mlx[cpu]<0.33"'],
        ),
        (
            CPU_BUILD,
            ["mlx_cpu", "mlx_cuda_13"],
            "linux",
            ["uninstall --yes mlx-cuda-13 mlx-cpu", 'install "mlx[cuda13]<0.33"'],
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
        (LOADS.format(cuda=True, metal=False, gpus=1), ["mlx_cpu", "mlx_cuda_13"], True),
        (LOADS.format(cuda=True, metal=False, gpus=1), [], True),
        (LOADS.format(cuda=True, metal=False, gpus=0), ["mlx_cuda_12"], False),
        (LOADS.format(cuda=False, metal=True, gpus=1), ["mlx_metal"], True),
        (LOADS.format(cuda=False, metal=True, gpus=0), ["mlx_metal"], False),
    ],
    ids=[
        "cpu",
        "built from source",
        "cuda installed last",
        "cuda unpacked",
        "no GPU",
        "metal",
        "metal without a device",
    ],
)
def test_a_working_build_loads(core, distributions, has_gpu, tmp_path):
    done = load(tmp_path, core, distributions)
    assert (done.stdout.strip(), done.stderr) == (str(has_gpu), "")


def test_a_forked_child_on_a_mac_is_told_to_spawn(tmp_path):
    core = LOADS.format(cuda=False, metal=True, gpus=1)
    use = "found['check_process']('eval'); found['note_fork'](); found['check_process']('sum')"
    done = load(tmp_path, core, ["mlx_metal"], "darwin", use)
    assert "RuntimeError: sum: MLX's Metal build does not work in a forked process" in done.stderr


@pytest.mark.parametrize(("driver", "extra"), [(12080, "cuda12"), (13000, "cuda13")])
def test_an_old_driver_needs_the_build_for_cuda_12(driver, extra, tmp_path):
    done = load(tmp_path, NO_LIBRARY, ["mlx_cuda_13"], driver=driver)
    assert f'install "mlx[{extra}]<0.33"' in done.stderr
    assert ("older than 580" in done.stderr) == (HEADERS in done.stderr) == (extra == "cuda12")


@pytest.mark.parametrize("given", [{}, {"MLX_ENABLE_TF32": "1"}])
def test_tf32_is_off_unless_asked_for_and_the_environment_is_left_alone(given):
    source = """
        import os
        print(mx.config.get("MLX_ENABLE_TF32", 7), os.environ.get("MLX_ENABLE_TF32"))
    """
    assert run_script(source, **given) == ("1 1\n" if given else "0 None\n")
