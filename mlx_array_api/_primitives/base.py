"""The record that describes a primitive, and helpers that many lowerings share."""

from __future__ import annotations

from collections.abc import Callable
from ctypes import addressof, c_char
from dataclasses import dataclass, field
from math import prod
from typing import Any, Protocol, TypeAlias

import mlx.core as mx
import numpy as np

from .._base.dtypes import DType
from .._base.shapes import Shape

#: An `mx.array` in a lowering, an `np.ndarray` in a host kernel.
Value: TypeAlias = Any
Kernel: TypeAlias = Callable[..., Value]
Result: TypeAlias = tuple[Shape, DType]

REGISTRY: dict[str, Primitive] = {}
CACHE_LINE = 64
#: Elementwise work on rows of this length or more gets a buffer of this size. NumPy would copy
#: several rows into its usual one, which costs more than it saves.
LONG_ROW = 64
_STAGGER = 37 * CACHE_LINE


class Spec(Protocol):
    """What a rule may know about an input."""

    shape: Shape
    dtype: DType


@dataclass(eq=False, slots=True)
class Primitive:
    """One operation. `rule`, `mlx` and `host` all take the inputs, then the parameters.

    Inputs arrive checked and promoted, and results are never empty. `rule` gives the result's
    shape and dtype, or a list of them for several results. A kernel never changes its inputs.
    """

    name: str
    rule: Callable[..., Any] = field(repr=False)
    mlx: Kernel = field(repr=False)
    #: A kernel, or None for a primitive that runs on MLX under both engines.
    host: Any = field(repr=False)
    #: Peak memory of the lowering, as a multiple of its largest input or result.
    scratch: float = 1
    #: About what it does for each element, in additions.
    work: int = 2
    #: It touches no more of its first input than it shows, writes or seeks.
    partial: bool = False
    #: Its host kernel reports floating-point errors, as NumPy's function does.
    signals: bool = False
    #: The lowering reads its inputs to validate them, since nothing may fail inside `mx.eval`.
    validates: bool = False
    #: A host kernel that overwrites its first input. Running it twice must do no harm.
    write: Kernel | None = field(default=None, repr=False)
    #: How many plain elements each counts for. Memory bounds a few additions.
    weight: int = field(init=False, repr=False)

    def __post_init__(self) -> None:
        self.weight = max(self.work // 4, 1)
        REGISTRY[self.name] = self


def like_first(x: Spec, *_: Any) -> Result:
    return x.shape, x.dtype


def is_float(x: Value) -> bool:
    return bool(mx.issubdtype(x.dtype, mx.floating))


def is_complex(x: Value) -> bool:
    return bool(x.dtype == mx.complex64)


def along(axis: int, index: Any) -> tuple[Any, ...]:
    """The subscript that applies `index` to one axis."""
    return (*(slice(None),) * axis, index)


def aligned_empty(shape: Shape, dtype: Any) -> Value:
    """As `np.empty`, but from the start of a cache line, and some way into its allocation.

    Vectors that straddle two lines are slow. And a loop is several times slower if it writes just
    beyond what it reads, modulo a MiB, as it would between neighbours whose size is a power of two.
    """
    nbytes = prod(shape) * np.dtype(dtype).itemsize
    memory = np.empty(nbytes + _STAGGER, np.uint8)
    start = _STAGGER - addressof(c_char.from_buffer(memory.data)) % CACHE_LINE
    return np.ndarray(shape, dtype, memory, start)


def to_complex(real: Value, imag: Value) -> Value:
    """Join parts without arithmetic, which would spoil infinities and signed zeros."""
    parts = mx.broadcast_arrays(real.astype(mx.float32), imag.astype(mx.float32))
    return mx.view(mx.stack(list(parts), axis=-1), mx.complex64).squeeze(-1)


def orderable(x: Value) -> Value:
    """MLX's ordering of complex numbers overlooks a NaN that is only in the imaginary part."""
    return mx.where(mx.isnan(x), complex("nan+nanj"), x) if is_complex(x) else x
