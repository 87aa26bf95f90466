"""A summary of the installation, for bug reports."""

from __future__ import annotations

import platform
import sys

import mlx.core as mx
import numpy as np

from ._backends.installation import BUILD
from ._base import config, devices


def _describe(device: devices.Device) -> str:
    info = mx.device_info(mx.gpu if device is devices.GPU else mx.cpu)
    return str(info.get("device_name") or platform.machine())


def show_config() -> None:
    """Print the versions in use, the devices and their names, and the present settings."""
    package = sys.modules[__name__.partition(".")[0]]
    rows = {
        "mlx_array_api": package.__version__,
        "array API standard": package.__array_api_version__,
        "MLX": f"{mx.__version__} ({BUILD})",  # type: ignore[attr-defined]
        "NumPy": np.__version__,
        "Python": platform.python_version(),
        "platform": platform.platform(),
        **{f"device {device}": _describe(device) for device in devices.available()},
        "default device": config.default_device().name,
        "default float": config.current().default_float.name,
        "engine": config.current().engine,
    }
    width = max(map(len, rows)) + 1
    print("\n".join(f"{name + ':':<{width}} {value}" for name, value in rows.items()))
