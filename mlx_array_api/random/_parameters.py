"""Checks and conversions for the arguments of a draw."""

from __future__ import annotations

from collections.abc import Callable
from math import isfinite
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._api.creation import resolve
from .._api.data_types import astype, finfo
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.literals import LISTS, from_list
from .._array.operands import node_of, to_node
from .._array.output import deliver, target_of
from .._base import dtypes as dt
from .._base.config import current
from .._base.devices import Device, DeviceLike
from .._base.dtypes import DType
from .._base.shapes import Shape, as_shape, broadcast, broadcasts_to
from .._ir.node import TRACED
from .._runtime.evaluate import quietly
from .._transforms.functions import stop_gradient
from ._stream import is_eager, one_float

#: A real number, or anything that makes an array of them.
Parameter: TypeAlias = Any
Size: TypeAlias = int | Shape | None


class Rule(NamedTuple):
    """What a parameter must not be. The test takes a number or an array."""

    complaint: str
    is_broken: Callable[[Any], Any]


#: A count must fit in int64, even ten standard deviations above its mean.
GREATEST_MEAN = 2.0**63 - 10 * 2.0**31.5

ANY = Rule("", lambda x: False)
NOT_NEGATIVE = Rule("< 0", lambda x: x < 0)
POSITIVE = Rule("<= 0", lambda x: x <= 0)
PROBABILITY = Rule("< 0, > 1 or NaN", lambda x: (x < 0) | (x > 1) | (x != x))
POSSIBLE = Rule("<= 0, > 1 or NaN", lambda x: (x <= 0) | (x > 1) | (x != x))
UNCERTAIN = Rule("< 0, >= 1 or NaN", lambda x: (x < 0) | (x >= 1) | (x != x))
ABOVE_ONE = Rule("<= 1 or NaN", lambda x: (x <= 1) | (x != x))
MEAN = Rule("< 0, too large or NaN", lambda x: (x < 0) | (x > GREATEST_MEAN) | (x != x))
COUNT = Rule(
    "< 0, too large or not a whole number", lambda x: (x < 0) | (x >= 2.0**63) | (x % 1 != 0)
)


def bare(x: Any) -> Any:
    """NumPy's array for a small one that the host holds, since a check needs no more."""
    value = (x._node or x._link).peek(x, current().at_once) if type(x) is Array else None
    return x if value is None else value


def check(name: str, label: str, value: Any, rule: Rule) -> None:
    if anywhere(quietly(rule.is_broken, bare(value))):
        got = "somewhere" if getattr(value, "size", 1) > 6 else f"got {value}"
        raise ValueError(f"{name}: {label} {rule.complaint}, {got}")


def result_shape(name: str, size: Any, *parameters: Array | int) -> Shape:
    needed = broadcast(name, *[x.shape for x in parameters if isinstance(x, Array)])
    shape = needed if size is None else as_shape(name, size)
    if not broadcasts_to(needed, shape):
        raise ValueError(f"{name}: parameters of shape {needed} do not broadcast to size {shape}")
    return shape


def filling(name: str, out: Any, size: Any, dtype: Any, draw: Callable[..., Array]) -> Array:
    """Write ``draw(size, dtype)`` to `out`, which gives the defaults for both."""
    out = target_of(name, out)
    dtype = out.dtype if dtype is None else dtype
    return deliver(name, draw(out.shape if size is None else size, dtype), out, "no")


def home(device: DeviceLike | None, *parameters: Any) -> DeviceLike | None:
    """The device that was asked for, or else that of the first array among the parameters."""
    if device is not None:
        return device
    return next((x.device for x in parameters if isinstance(x, Array)), None)


def floating(name: str, dtype: DType | None, device: DeviceLike | None) -> tuple[DType, Device]:
    dtype, device = resolve(name, dtype, device, "f")
    if dtype.kind != "f":
        raise TypeError(f"{name}: the dtype must be real floating, not {dtype}")
    return dtype, device


def real_parameter(name: str, value: Any, dtype: DType, device: Device) -> Array:
    if dtype is dt.float64 and is_eager():
        if type(value) is float:
            return one_float(value, device)
        if type(value) in LISTS and (small := from_list(Array, value, dtype, device)) is not None:
            return small
    if type(value) not in (bool, int, float) and node_of(name, value).dtype.kind == "c":
        raise TypeError(f"{name}: the parameters must be real, not complex")
    return wrap(to_node(name, value, dt.widened(dtype), device))


def epsilon(value: Any) -> float:
    """How finely a parameter was rounded before it reached us."""
    dtype = dt.as_dtype("random", getattr(value, "dtype", dt.float64))
    return finfo(dtype if dtype.kind == "f" else dt.float64).eps


def is_traced(x: Array) -> bool:
    return load(x).route is TRACED


def at_hand(value: Any) -> float | None:
    """A parameter as a Python float, if it is one real number that needs no computing."""
    kind = type(value)
    if kind is float or kind is np.float64 or (kind is int and abs(value) < 2**63):
        return float(value)
    if kind is Array:
        node = load(value)
        is_plain = node.dtype in (dt.float64, dt.float32) or node.dtype.kind == "i"
        return float(node.host) if is_plain and not node.shape and node.host is not None else None
    return float(value) if isinstance(value, np.signedinteger) else None


def whole_at_hand(value: Any) -> Any:
    """A Python int in place of any single integer that needs no computing."""
    return int(known) if isinstance(known := bare(value), np.integer) else value


def untraced(x: Array) -> Array:
    """A constant to every derivative."""
    return stop_gradient(x) if is_traced(x) else x


def possibly(condition: Array) -> bool:
    """Whether any element may need the work that a condition calls for."""
    return anywhere(condition) or is_traced(condition)


def anywhere(fault: Any) -> bool:
    """Whether parameters are at fault. Those that a transform traces may have no values to read."""
    if type(fault := bare(fault)) is Array:
        return not is_traced(fault) and bool(fault.any() if fault.shape else fault)
    return bool(np.count_nonzero(fault) if type(fault) is np.ndarray else fault)


def integer_bound(value: Any) -> Array | int:
    """A bound of `integers`. Python's stay as they are, since 2**64 fits in no dtype.

    Floats are truncated, as in NumPy.
    """
    if isinstance(value, int | np.integer) or (isinstance(value, float) and isfinite(value)):
        return int(value)
    bound = wrap(node_of("integers", value))
    if bound.dtype.kind == "f":
        if anywhere(~(abs(bound.astype(dt.float64)) < 2.0**63)):
            raise ValueError("integers: a bound is NaN, or too large a float")
        return astype(bound, dt.int64) if bound.shape or is_traced(bound) else int(bound)
    if bound.dtype.kind == "c":
        raise TypeError(f"integers: the bounds must be real, not {bound.dtype}")
    return bound


def wrapped(bound: Array | int) -> Any:
    """A bound modulo 2**64."""
    return bound % 2**64 if isinstance(bound, int) else astype(bound, dt.uint64)
