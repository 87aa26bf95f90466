"""What the routines share: their arguments, `out=`, and short forms of common steps."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar

from ..._array.array import Array, as_array, wrap
from ..._array.handle import load
from ..._array.literals import LISTS, from_list
from ..._array.operands import floats_beside, to_node
from ..._base import dtypes as dt
from ..._base.config import current
from ..._base.devices import CPU, GPU, Device
from ..._base.errors import reported_as
from ..._graph import movement
from ..._graph.arithmetic import promote_all
from ..._graph.convert import cast
from ..._graph.ranges import checked_index, require_range
from ..._ir.node import TRACED
from ..._runtime.routing import is_cpu_work

F = TypeVar("F", bound=Callable[..., Any])


def routine(function: F) -> F:
    """Errors of the functions that this one is composed from are reported under its name."""

    @wraps(function)
    def reported(*args: Any, **kwargs: Any) -> Any:
        try:
            return function(*args, **kwargs)
        except (TypeError, ValueError):
            with reported_as(function.__name__):
                raise

    return reported  # type: ignore[return-value]


def is_host_work(x: Array) -> bool:
    """Whether a primitive that has only a host kernel, and no rules, may take this array."""
    return current().engine == "auto" and is_cpu_work(x.device, x.dtype) and not is_traced(x)


def array(x: Any) -> Array:
    return as_array("asarray", x)


def beside(x: Any, *others: Array) -> Array:
    """An operand as an array. Foreign data joins the others on their device."""
    if type(x) is Array or not others:
        return array(x)
    device = GPU if any([other.device is GPU for other in others]) else CPU
    if type(x) in LISTS and (small := from_list(Array, x, None, device)) is not None:
        return small
    with floats_beside(*others):
        return wrap(to_node("asarray", x, None, device))


def joined_by(x: Array, *others: Any) -> Array:
    """`x` on the device of a result that has these operands too."""
    return x.to_device(GPU) if any([type(y) is Array and y.device is GPU for y in others]) else x


def representatives(operands: Iterable[Any]) -> list[Array]:
    """One of our arrays for each dtype and device among the operands."""
    return list({(x.dtype, x.device): x for x in operands if type(x) is Array}.values())


def arrays(*operands: Any) -> list[Array]:
    if {*map(type, operands)} == {Array}:
        return [*operands]
    ours = representatives(operands)
    return [beside(x, *ours) for x in operands]


def converted(x: Any, like: Array) -> Array:
    """A value as it would be assigned to `like`."""
    return wrap(to_node("asarray", x, like.dtype, like.device))


def as_type(x: Array, dtype: dt.DType) -> Array:
    return x if x.dtype is dtype else wrap(cast(load(x), dtype))


def common_type(*operands: Array) -> dt.DType:
    return promote_all([x.dtype for x in operands], ())


def promoted(*operands: Any) -> list[Array]:
    given = arrays(*operands)
    dtype = common_type(*given)
    return [as_type(x, dtype) for x in given]


def inexact(x: Array) -> Array:
    """`x` in the dtype that its mean is computed in."""
    return as_type(x, dt.widened(dt.floating(x.dtype)))


def integers(name: str, what: str, x: Any, *others: Array) -> Array:
    """An operand that must hold integers. An empty list counts as such."""
    result = beside(x, *others)
    if result.dtype.kind not in "biu" and (result.size or hasattr(x, "dtype")):
        raise TypeError(f"{name}: {what} must be integers, not {result.dtype}")
    return result if result.dtype.kind in "iu" else as_type(result, dt.int64)


def or_number(x: Array) -> Array:
    """A result that is a number if it has no axes, and not a 0-d array or view."""
    return x if x.ndim else wrap(load(x))


def flat(x: Array) -> Array:
    """A copy as one axis."""
    return wrap(movement.flatten(load(x)))


def cut(x: Array, axis: int, start: int | None, stop: int | None, step: int | None = None) -> Array:
    """A slice along an axis that is not negative."""
    return x[(*[slice(None)] * axis, slice(start, stop, step))]


def lined_up(x: Array, axis: int, ndim: int) -> Array:
    """A vector that lies along `axis` when it is broadcast to `ndim` dimensions."""
    return x.reshape(x.size, *[1] * (ndim - axis - 1))


def iota(length: int, device: Device) -> Array:
    return wrap(movement.iota(length, device))


def gather(x: Array, index: Array, axis: int = 0) -> Array:
    """`take` for an int64 index that is known to be in range."""
    return wrap(movement.take(load(x), load(index), axis))


def checked(name: str, index: Array, axis: int, length: int) -> Array:
    """An index into an axis, which may count from the end, as int64."""
    return wrap(checked_index(name, load(index), axis, length))


def in_range(index: Array, length: int, mode: str, error: Callable[[int], Exception]) -> Array:
    """An int64 index, brought into ``range(length)`` by one of NumPy's three modes."""
    if mode not in ("raise", "wrap", "clip"):
        raise ValueError(f"index: mode must be 'raise', 'wrap' or 'clip', not {mode!r}")
    if mode == "raise" or not length:
        return wrap(cast(require_range(load(index), 0, length - 1, error), dt.int64))
    index = as_type(index, dt.int64)
    return index % length if mode == "wrap" else index.clip(0, length - 1)


def is_traced(x: Array) -> bool:
    return load(x).route is TRACED


def known(condition: Array) -> bool:
    """Read a condition. It counts as false under a transform that has no values to read."""
    try:
        return bool(condition)
    except TypeError:
        if is_traced(condition):
            return False
        raise
