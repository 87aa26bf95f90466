"""One call for random values: its checked arguments, and the plain draws that it is made of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from .._api import elementwise as xp
from .._api.creation import arange
from .._api.data_types import astype
from .._api.manipulation import reshape
from .._api.scripts import scripted_quietly
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._base import dtypes as dt
from .._base.config import choose_device
from .._base.devices import CPU, Device, DeviceLike
from .._base.dtypes import DType
from .._base.shapes import Shape
from .._graph import movement
from .._primitives.indexing import GATHER
from .._runtime.record import record
from ._parameters import Rule, at_hand, check, floating, home, real_parameter, result_shape
from ._stream import Stream, is_one_double, is_single, one_float


@dataclass(slots=True)
class Draw:
    name: str
    stream: Stream
    shape: Shape
    #: That of the result. The work is done in `work`, which is float32 or float64.
    dtype: DType
    work: DType
    device: Device

    def of_shape(self, *shape: int) -> Draw:
        return Draw(self.name, self.stream, shape, self.dtype, self.work, self.device)

    def in_doubles(self) -> Draw:
        return replace(self, work=dt.float64)

    def levels(self) -> Array:
        """Uniform between 0 and 1, and never either."""
        return self.stream._levels(self.name, self.shape, self.work, self.device)

    def skip_levels(self) -> None:
        """Take their key, so that later values do not depend on whether they were needed."""
        self.stream._advance(1)

    def exponential(self) -> Array:
        return -xp.log(self.levels())

    def gaussian(self) -> Array:
        return self.stream._gaussian(self.name, self.shape, self.work, self.device)

    def result(self, values: Array) -> Array:
        if self.dtype is not dt.int64:
            return values.astype(self.dtype, copy=False)
        return _saturated(values)


@scripted_quietly
def _saturated(counts: Array) -> Array:
    whole = astype(xp.minimum(counts, 2.0**63 - 1024), dt.int64)
    return where(counts < 2.0**63, whole, 2**63 - 1)


def begin(
    stream: Stream,
    name: str,
    size: Any,
    dtype: DType | None,
    device: DeviceLike | None,
    /,
    **parameters: tuple[Any, Rule],
) -> tuple[Draw, list[Array]]:
    """Check the arguments of a draw of floats. The parameters come back as arrays."""
    gives_number = parameters and is_single(size, dtype, device)  # which has no device
    device = home(device, *[x for x, _ in parameters.values()])
    if gives_number or is_one_double(size, dtype, device):
        numbers = [
            one_float(number)
            for value, rule in parameters.values()
            if (number := at_hand(value)) is not None and not rule.is_broken(number)
        ]
        if len(numbers) == len(parameters):
            return Draw(name, stream, (), dt.float64, dt.float64, CPU), numbers
    dtype, device = floating(name, dtype, device)
    arrays = []
    for label, (value, rule) in parameters.items():
        arrays.append(real_parameter(name, value, dtype, device))
        check(name, label, value if type(value) in (int, float) else arrays[-1], rule)
    shape = result_shape(name, size, *arrays)
    return Draw(name, stream, shape, dtype, dt.widened(dtype), device), arrays


def begin_counts(
    stream: Stream, name: str, size: Any, device: DeviceLike | None, /, **given: tuple[Any, Rule]
) -> tuple[Draw, list[Array]]:
    """The same for a draw of integers, which float32 could not all hold."""
    device = choose_device(name, home(device, *[x for x, _ in given.values()]))
    draw, arrays = begin(stream, name, size, dt.float64, device, **given)
    draw.dtype = dt.int64
    return draw, arrays


@scripted_quietly
def pick(x: Array, places: Array, axis: int = 0) -> Array:
    """`take`, for places that are known to be in range and so need not be read."""
    return wrap(movement.take(load(x), load(places), axis))


def pick_along(x: Array, places: Array, axis: int) -> Array:
    """The same for `take_along_axis`."""
    lines = [
        reshape(arange(n, device=x.device), (n, *[1] * (x.ndim - k - 1))) if k != axis else places
        for k, n in enumerate(x.shape)
    ]
    return wrap(record(GATHER, tuple(map(load, (x, *lines))), 0))
