"""Load MLX, and say what to install when its back end is missing or was overwritten.

On Linux `mlx` holds only the bindings. The library, `libmlx.so`, comes from `mlx-cpu` or from one
of `mlx-cuda-*`, and the one that pip installed last replaces that of any other.
"""

import ctypes
import os
import sys
from contextlib import suppress
from importlib.util import find_spec

IS_LINUX: bool = sys.platform == "linux"

#: Each distribution that holds a back end, with the extra of `mlx` that installs it.
_EXTRAS = {
    "mlx-cuda-13": "[cuda13]",
    "mlx-cuda-12": "[cuda12]",
    "mlx-cpu": "[cpu]",
    "mlx-metal": "",
}


def _installed_back_ends() -> list[str]:
    """Those that pip put beside MLX, CUDA first. `importlib.metadata` is too slow to import."""
    spec = find_spec("mlx") and find_spec("mlx.core")
    if spec is None or spec.origin is None:
        return []
    try:
        entries = os.listdir(os.path.dirname(os.path.dirname(spec.origin)))
    except OSError:  # frozen into an application
        return []
    names = {entry.partition("-")[0] for entry in entries if entry.endswith(".dist-info")}
    return [name for name in _EXTRAS if name.replace("-", "_") in names]


def _commands(installed: list[str], wanted: str) -> str:
    """Back ends share files, so all of them must go before one can be put back whole."""
    pip = f"\n    {sys.executable} -m pip"
    removal = f"{pip} uninstall --yes {' '.join(installed)}" if installed else ""
    # That build does not bring the headers with which MLX compiles its own kernels.
    headers = ' "nvidia-cuda-runtime-cu12==12.9.*"' if wanted == "mlx-cuda-12" else ""
    return f'{removal}{pip} install "mlx{_EXTRAS[wanted]}<0.33"{headers}'


def _driver_version() -> int:
    """The latest CUDA that NVIDIA's driver supports, as 12090 for 12.9, or 0 without a driver."""
    version = ctypes.c_int()
    with suppress(OSError, AttributeError):
        ctypes.CDLL("libcuda.so.1").cuDriverGetVersion(ctypes.byref(version))
    return version.value


def _old_driver(installed: list[str]) -> str:
    """Advice, if the build for CUDA 13 has met a driver that is older than 580."""
    if "mlx-cuda-13" not in installed or not 0 < _driver_version() < 13000:
        return ""
    commands = _commands(installed, "mlx-cuda-12")
    return f"NVIDIA's driver is older than 580, which CUDA 13 needs. Update it, or run:{commands}"


def _remedy(error: ImportError) -> str:
    installed = _installed_back_ends()
    if advice := _old_driver(installed):
        return advice
    if "libcuda.so" in str(error):
        commands = _commands(installed, "mlx-cpu")
        return f"The CUDA build needs NVIDIA's driver. To use the CPU instead, run:{commands}"
    if installed:
        return f"Its back end is incomplete. Run:{_commands(installed, installed[0])}"
    if IS_LINUX:
        return (
            f"It needs a back end. For the CPU, run:{_commands([], 'mlx-cpu')}\n"
            f"For an NVIDIA GPU, run this instead (or with cuda12):{_commands([], 'mlx-cuda-13')}"
        )
    return f"Run:{_commands([], 'mlx-metal')}"


def _check_cuda_is_not_overwritten() -> None:
    installed = _installed_back_ends()
    if "mlx-cpu" in installed and installed[0].startswith("mlx-cuda"):
        raise ImportError(
            f"mlx-cpu has overwritten the library of {installed[0]}, so MLX cannot use the GPU. "
            f"Run:{_commands(installed, installed[0])}\n"
            "From then on, install mlx_array_api with --no-deps, which leaves that build alone."
        )


try:
    import mlx.core as mx
except ImportError as error:
    raise ImportError(f"mlx_array_api cannot load MLX: {error}\n{_remedy(error)}") from error

# Left alone, CUDA multiplies float32 matrices in TF32, which keeps 10 bits. A user's choice stands.
mx.config.update("MLX_ENABLE_TF32", mx.config.get("MLX_ENABLE_TF32", 0))

if IS_LINUX and not mx.cuda.is_available():
    _check_cuda_is_not_overwritten()

# These say only what MLX was built with. A virtual machine may still have no device.
HAS_METAL: bool = mx.metal.is_available() and mx.device_count(mx.gpu) > 0
HAS_CUDA: bool = mx.cuda.is_available() and mx.device_count(mx.gpu) > 0
HAS_GPU: bool = HAS_METAL or HAS_CUDA
BUILD = "Metal" if mx.metal.is_available() else "CUDA" if mx.cuda.is_available() else "CPU only"
if BUILD != "CPU only" and not HAS_GPU:
    BUILD += f", but no GPU was found. {_old_driver(_installed_back_ends())}".rstrip(". ")

_forked = False


def note_fork() -> None:
    global _forked
    _forked = True


def check_process(name: str) -> None:
    """With a GPU, MLX gets all its memory from the driver, which a forked child cannot use."""
    if _forked and (HAS_CUDA or HAS_METAL):
        raise RuntimeError(
            f"{name}: MLX's {BUILD} build does not work in a forked process, even on the CPU; "
            "start processes with the 'spawn' method"
        )
