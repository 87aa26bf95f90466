"""Settings that apply while operations are recorded."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Any, Literal, TypeVar

import mlx.core as mx

from . import dtypes as dt
from .devices import CPU, GPU, Device, DeviceLike, as_device, name_of, present

T = TypeVar("T")
Engine = Literal["auto", "mlx"]
#: "auto" compiles a CPU's kernel once it is hot, "now" at once; "off" runs operations one by one.
Fusion = Literal["auto", "now", "off"]


@dataclass(frozen=True, slots=True, eq=False)
class Settings:
    engine: str
    device: Device | None = None
    fusion: Fusion = "auto"
    default_float: dt.DType = dt.float64
    #: Whether NumPy's kernels report floating-point errors, as `errstate` can ask.
    raises: bool = False
    #: Whether a function is running on placeholders, so that its steps can be repeated.
    is_rehearsal: bool = False
    #: NumPy computes this many doubles in about the time that it takes to put them off.
    small: int = 2**15
    #: Work of this size is done at once, if the host has its operands.
    at_once: int = field(init=False)
    #: The same for a subscript, or a call of NumPy's own, which reports errors as `errstate` asks.
    direct: int = field(init=False)
    #: Arithmetic beyond the first of these sizes, and up to the second, becomes an expression.
    unfused: int = field(init=False)
    deferred: int = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "direct", self.small if self.engine == "auto" else 0)
        object.__setattr__(self, "at_once", 0 if self.raises else self.direct)
        object.__setattr__(self, "unfused", self.at_once // 4)
        object.__setattr__(self, "deferred", self.at_once if self.fusion == "auto" else 0)


def _checked_engine(name: str, engine: str) -> str:
    if engine not in ("auto", "mlx"):
        raise ValueError(f"{name}: the engine must be 'auto' or 'mlx', not {engine!r}")
    return engine


def _checked_float(name: str, dtype: Any) -> dt.DType:
    for allowed in (dt.float64, dt.float32):
        if allowed == dtype:
            return allowed
    raise ValueError(f"{name}: the default float must be 'float64' or 'float32', not {dtype!r}")


def _from_environment() -> Settings:
    engine, real = "MLX_ARRAY_API_ENGINE", "MLX_ARRAY_API_DEFAULT_FLOAT"
    return Settings(
        _checked_engine(engine, os.environ.get(engine) or "auto"),
        default_float=_checked_float(real, os.environ.get(real) or "float64"),
    )


_DEFAULT, _AS_IT_IS = _from_environment(), nullcontext()
_settings = ContextVar("mlx_array_api.settings", default=_DEFAULT)
current = _settings.get
#: The same change gives the same object, by which routes are remembered.
_changed = lru_cache(maxsize=256, typed=True)(replace)


@contextmanager
def override(**changes: Any) -> Iterator[None]:
    token = _settings.set(_changed(current(), **changes))
    try:
        yield
    finally:
        _settings.reset(token)


def call_with(changes: dict[str, Any], function: Callable[..., T], args: Any, kwargs: Any) -> T:
    """As `override` round one call, at a third of the cost."""
    token = _settings.set(_changed(current(), **changes))
    try:
        return function(*args, **kwargs)
    finally:
        _settings.reset(token)


def change(**changes: Any) -> None:
    """As `override`, but for the rest of this thread, or of the innermost such block."""
    _settings.set(_changed(current(), **changes))


def config(
    *, engine: Engine | None = None, device: DeviceLike | None = None, default_float: Any = None
) -> AbstractContextManager[None]:
    """Change settings for the operations that this thread records inside a ``with`` block.

    Args:
        engine: ``"auto"`` uses host kernels wherever they are measurably faster; ``"mlx"`` uses
            them only for what MLX cannot compute. ``MLX_ARRAY_API_ENGINE`` sets the default.
        device: where new arrays are made. The default follows MLX's default device.
        default_float: ``float64``, as in NumPy, or ``float32``: the precision of arrays that are
            made from Python's floats and complex numbers, or without a ``dtype``.
            ``MLX_ARRAY_API_DEFAULT_FLOAT`` sets the default.
    """
    changes: dict[str, Any] = {}
    if engine is not None:
        changes["engine"] = _checked_engine("config", engine)
    if device is not None:
        changes["device"] = as_device("config", device)
    if default_float is not None:
        changes["default_float"] = _checked_float("config", default_float)
    return override(**changes)


def default_dtype(kind: str) -> dt.DType:
    """The dtype that Python's scalars of a kind get, on every device."""
    if kind == "f":
        return current().default_float
    if kind == "c":
        return dt.complex_of(current().default_float)
    return dt.bool if kind == "b" else dt.int64


def double_floats() -> AbstractContextManager[None]:
    """For converting Python's floats that will meet doubles, and so must keep all their digits."""
    return (
        _AS_IT_IS if current().default_float is dt.float64 else override(default_float=dt.float64)
    )


def default_device() -> Device:
    device = current().device
    if device is not None:
        return device
    on_gpu = len(present) > 1 and name_of("default device", mx.default_device()) == "gpu"
    return GPU if on_gpu else CPU


def choose_device(name: str, device: DeviceLike | None) -> Device:
    """Where a new array goes."""
    return default_device() if device is None else as_device(name, device)
