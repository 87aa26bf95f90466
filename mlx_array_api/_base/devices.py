"""Devices."""

from __future__ import annotations

from typing import Any, TypeAlias

import mlx.core as mx

#: One of our devices, its name, or MLX's device.
DeviceLike: TypeAlias = Any


class Device:
    """Where an array's work is done: ``Device("cpu")``, or ``Device("gpu")`` if MLX has one."""

    __module__ = "mlx_array_api"  # pickles name the public path
    __slots__ = ("name",)
    name: str

    def __new__(cls, name: str, _or_cpu: bool = False) -> Device:
        if _or_cpu and name == "gpu" and GPU not in present:
            return CPU
        return as_device("Device", name)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and other == self.name)

    def __hash__(self) -> int:
        return hash(self.name)

    def __repr__(self) -> str:
        return f"Device({self.name!r})"

    def __str__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        # A pickle made beside a GPU must load on a machine without one.
        return Device, (self.name, True)


def _device(name: str) -> Device:
    device = object.__new__(Device)
    device.name = name
    return device


CPU = _device("cpu")
GPU = _device("gpu")
#: The devices that have a back end.
present = [CPU]


def available() -> tuple[Device, ...]:
    return tuple(present)


_FIRST_GPU = mx.Device(mx.gpu, 0)


def name_of(name: str, device: mx.Device) -> str:
    """Our name for one of MLX's devices."""
    if device == _FIRST_GPU:
        return "gpu"
    if device.type == mx.DeviceType.gpu:
        raise ValueError(
            f"{name}: only the first GPU can be used, not {device}; start the process with that "
            "GPU as the only visible one"
        )
    return "cpu"


def as_device(name: str, obj: DeviceLike) -> Device:
    if isinstance(obj, Device):
        return obj
    if isinstance(obj, mx.Device | mx.DeviceType):
        obj = name_of(name, obj if isinstance(obj, mx.Device) else mx.Device(obj))
    for device in available():
        if device == obj:
            return device
    allowed = '"cpu" and "gpu" are' if GPU in present else '"cpu" is'
    why = "; this machine has no GPU that MLX can use" if obj == "gpu" else ""
    raise ValueError(
        f"{name}: Device not understood. Only {allowed} allowed, but received: {obj}{why}"
    )
