"""What the namespace supports on this machine."""

from __future__ import annotations

from typing import Any

from .._base import dtypes as dt
from .._base.config import choose_device, default_device, default_dtype
from .._base.devices import Device, DeviceLike, available
from .._base.errors import reported_as
from .._base.shapes import MAX_RANK
from .data_types import isdtype


def _of_kind(kind: str | tuple[str, ...] | None) -> dict[str, dt.DType]:
    return {dtype.name: dtype for dtype in dt.STANDARD if kind is None or isdtype(dtype, kind)}


_OF_KIND = {kind: _of_kind(kind) for kind in dt.KINDS}


class Info:
    """The standard's inspection interface."""

    def capabilities(self) -> dict[str, Any]:
        """The optional features of the standard, all of which are supported."""
        return {"boolean indexing": True, "data-dependent shapes": True, "max dimensions": MAX_RANK}

    def default_device(self) -> Device:
        """Where new arrays are made."""
        return default_device()

    def devices(self) -> tuple[Device, ...]:
        """The devices of this machine."""
        return available()

    def default_dtypes(self, *, device: DeviceLike | None = None) -> dict[str, dt.DType]:
        """The dtypes that Python numbers get, which are the same on every device."""
        choose_device("default_dtypes", device)
        kinds = {"real floating": "f", "complex floating": "c", "integral": "i", "indexing": "i"}
        return {name: default_dtype(kind) for name, kind in kinds.items()}

    def dtypes(
        self, *, device: DeviceLike | None = None, kind: str | tuple[str, ...] | None = None
    ) -> dict[str, dt.DType]:
        """The standard's dtypes, all of which work on every device."""
        choose_device("dtypes", device)
        if type(kind) is str and kind in _OF_KIND:
            return _OF_KIND[kind].copy()
        with reported_as("dtypes"):
            return _of_kind(kind)


def __array_namespace_info__() -> Info:
    """An object that tells the devices, dtypes and capabilities of this namespace."""
    return Info()
