"""How random bits become floats, to the same digits whichever way computes them."""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import cache
from math import log2, pi, prod
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import astype, finfo
from .._api.manipulation import concat, reshape
from .._api.replay import replayed
from .._array.array import Array, wrap
from .._array.at_once import holding
from .._array.handle import load
from .._array.operands import to_node
from .._backends.base import Row
from .._backends.host.random import fill_normals
from .._backends.registry import backends
from .._base import dtypes as dt
from .._base.config import current, override
from .._base.devices import CPU, Device
from .._base.dtypes import DType
from .._base.shapes import Shape
from .._ir.node import computed
from .._ir.signature import SIGNATURES
from .._primitives import threefry
from .._primitives.random import RANDOM_BITS
from .._runtime.evaluate import read
from .._runtime.routing import is_cpu_work

#: Python goes through so many elements before a round trip to MLX is done.
_BY_MATH = 2**11
#: The compiled loop must give MLX's bits for so many values before it serves.
_TRIED = 2**14
ROW = Row(
    "tiny",
    "",
    f"the logarithms, sines and cosines of normal draws, for up to {_BY_MATH:,} "
    "doubles, by Python's `math`, if that gives MLX's bits and NumPy does not; and for up to "
    "262,144 singles or doubles by one compiled loop that calls the same maths library",
    "A seed must keep its values, and MLX's round trip costs more than the work",
)


def on_cpu(values: Any) -> Array:
    return wrap(to_node("random", values, None, CPU))


def word_of(dtype: DType) -> DType:
    return dt.uint64 if dtype is dt.float64 else dt.uint32


@cache
def _digits(dtype: DType) -> int:
    return 1 - round(log2(finfo(dtype).eps))


def to_fractions(bits: Any, dtype: DType) -> Any:
    """Of our array, or of NumPy's."""
    whole = bits >> (8 * bits.itemsize - (digits := _digits(dtype)))
    return (
        astype(whole, dtype) if type(bits) is Array else whole.astype(dtype._numpy)
    ) * 2.0**-digits


def to_levels(bits: Array, dtype: DType) -> Array:
    step, top = 2.0 ** (1 - 8 * dtype.itemsize), 1 - 2.0 ** -_digits(dtype)
    return xp.minimum((astype(bits >> 1, dtype) + 0.5) * step, top)


@cache
def _by_math(function: Callable[[Array], Array]) -> Callable[[Array], Array]:
    """The function by Python's `math`, where NumPy may have a vector loop of its own."""
    scalar = getattr(math, function.__name__)

    def compute(x: Array) -> Array:
        values = np.fromiter(map(scalar, read(load(x)).ravel().tolist()), np.float64, x.size)
        return holding(Array, values.reshape(x.shape), dt.float64, x.device)

    return compute


@cache
def _agrees(candidate: Callable[[Array], Array], function: Callable[[Array], Array]) -> bool:
    """Whether it gives MLX's doubles, as where both call the system's maths library."""
    x = on_cpu(np.linspace(0.001, 2.5, 2**12) ** 2)
    with override(engine="mlx"):
        expected = function(x)
    return candidate(x).tobytes() == expected.tobytes()


def as_mlx_rounds(function: Callable[[Array], Array], x: Array) -> Array:
    """A seed must give one stream under both engines."""
    if current().engine == "mlx" or not is_cpu_work(x.device, x.dtype):
        return function(x)
    if x.dtype is dt.float64:
        if _agrees(function, function):
            return function(x)
        is_few = x.size <= _BY_MATH and load(x).host is not None
        if is_few and _agrees(_by_math(function), function):
            return _by_math(function)(x)
    with override(engine="mlx"):
        return function(x)


def polar(bits: Array, fractions: Array) -> tuple[Array, Array]:
    """Box and Muller's radius and angle. The radius uses a whole word, to reach far out."""
    level = (astype(bits, fractions.dtype) + 0.5) * 2.0 ** (-8 * bits.itemsize)
    return xp.sqrt(-2 * as_mlx_rounds(xp.log, level)), fractions * (2 * pi)


def box_muller(bits: Array, fractions: Array) -> Array:
    radius, angle = polar(bits, fractions)
    return concat([radius * as_mlx_rounds(f, angle) for f in (xp.cos, xp.sin)], axis=-1)


def _normals(radii: Array, angles: Array, shape: Shape, dtype: DType) -> Array:
    """From the bits of half as many radii and angles."""
    return reshape(box_muller(radii, to_fractions(angles, dtype))[: prod(shape)], shape)


_replayed_normals = replayed(_normals)


def to_normals(radii: Array, angles: Array, shape: Shape, dtype: DType) -> Array:
    """A GPU is done sooner than all the steps are recorded."""
    compute = _normals if is_cpu_work(radii.device, dtype) else _replayed_normals
    return compute(radii, angles, shape, dtype)


def _words(key: int, size: int, dtype: DType) -> list[Any]:
    """For the radii and the angles of so many normal floats."""
    shape, word = ((size + 1) // 2,), word_of(dtype)
    return [RANDOM_BITS.host((key + k) % 2**64, shape, word) for k in range(2)]


def _composed(words: list[Any], shape: Shape, dtype: DType) -> Any:
    radii, angles = [holding(Array, x, word_of(dtype), CPU) for x in words]
    return read(load(_normals(radii, angles, shape, dtype)))


#: By dtype: whether the compiled loop gives MLX's bits, as where both call one maths library.
_is_faithful: dict[DType, bool] = {}


def normals_on_host(key: int, shape: Shape, dtype: DType, device: Device) -> Array:
    """It is never lazy, so that nothing depends on when its loop is ready."""
    host: Any = backends["host"]
    words = _words(key, size := prod(shape), dtype)
    loop = host.earned(host.normals[dtype], threefry.cost_of(size))
    if loop and dtype not in _is_faithful:
        trial = _words(0, _TRIED, dtype)
        found = fill_normals(loop, np.empty(_TRIED, dtype._numpy), *trial)
        _is_faithful[dtype] = found.tobytes() == _composed(trial, (_TRIED,), dtype).tobytes()
    if loop and _is_faithful[dtype]:
        values = fill_normals(loop, np.empty(shape, dtype._numpy), *words)
    else:
        values = _composed(words, shape, dtype)
    return wrap(computed(values, SIGNATURES[device.name][dtype._index][shape]))
