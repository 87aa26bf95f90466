"""NumPy's tests of closeness, equality and kind."""

from __future__ import annotations

import cmath
from math import inf
from typing import Any

import numpy as np

from .._api.creation import asarray
from .._api.elementwise import equal, isfinite, isnan
from .._array.array import Array, as_array, wrap
from .._array.handle import load
from .._array.operands import WEAK, to_node
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.config import double_floats
from .._base.devices import CPU
from .._base.errors import reported_as, warn

__all__ = [
    "allclose",
    "array_equal",
    "array_equiv",
    "isclose",
    "iscomplex",
    "iscomplexobj",
    "isneginf",
    "isposinf",
    "isreal",
    "isrealobj",
]


def _as_given(name: str, x: Any) -> Array:
    """Lists keep all their digits, and leave the choice of device to the other operand."""
    if isinstance(x, Array):
        return x
    with double_floats():
        return wrap(to_node(name, x, None, CPU))


def _is_finite(tolerance: Any) -> bool:
    """As far as can be told without computing anything."""
    value = tolerance
    if isinstance(tolerance, Array):
        value = None if tolerance.shape else load(tolerance).host
    return not isinstance(value, float | np.generic | np.ndarray) or bool(np.isfinite(value).all())


def isclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> Array:
    """Whether ``abs(a - b) <= atol + rtol * abs(b)``. An infinity is close only to itself."""
    x: Any = a if type(a) in WEAK else _as_given("isclose", a)
    y: Any = b if type(b) in WEAK else _as_given("isclose", b)
    if type(y) in WEAK:
        y = complex(y) if type(y) is complex else float(y)
        if type(x) in WEAK:  # Python's numbers are doubles on any device
            x = asarray(x, dt.complex128 if type(x) is complex else dt.float64)
        finite: Any = cmath.isfinite(y)
    else:
        y = y.astype(dt.floating(y.dtype), copy=False)
        finite = isfinite(y)
    if not (_is_finite(rtol) and _is_finite(atol)):
        message = f"One of rtol or atol is not valid, atol: {atol}, rtol: {rtol}"
        if np.geterr()["invalid"] != "ignore":
            warn(message, RuntimeWarning)
    with reported_as("isclose"), np.errstate(invalid="ignore"):  # of infinity less infinity
        result = ((abs(x - y) <= atol + rtol * abs(y)) & finite) | (x == y)
        return result | ((x != x) & (y != y)) if equal_nan else result


def allclose(a: Any, b: Any, rtol: Any = 1e-5, atol: Any = 1e-8, equal_nan: bool = False) -> bool:
    """Whether `isclose` holds everywhere. Evaluates both."""
    with reported_as("allclose"):
        return bool(isclose(a, b, rtol, atol, equal_nan).all())


def _pair(name: str, a: Any, b: Any) -> tuple[Array, Array] | None:
    try:
        return _as_given(name, a), _as_given(name, b)
    except (TypeError, ValueError):  # a ragged list, text or None
        return None


def array_equal(a1: Any, a2: Any, equal_nan: bool = False) -> bool:
    """Whether two arrays have the same shape and the same elements. Evaluates both."""
    if (pair := _pair("array_equal", a1, a2)) is None:
        return not (isinstance(a1, Array) or isinstance(a2, Array)) and np.array_equal(a1, a2)
    if pair[0].shape != pair[1].shape:
        return False
    x, y = pair
    return bool((((x == y) | (isnan(x) & isnan(y))) if equal_nan else x == y).all())


def array_equiv(a1: Any, a2: Any) -> bool:
    """Whether two arrays broadcast together and have the same elements. Evaluates both."""
    if (pair := _pair("array_equiv", a1, a2)) is None:
        return not (isinstance(a1, Array) or isinstance(a2, Array)) and np.array_equiv(a1, a2)
    try:
        same = equal(*pair)
    except ValueError:
        return False
    return bool(same.all())


def _is_infinity(name: str, x: Any, infinity: float, out: Any) -> Array:
    x = as_array(name, x)
    if x.dtype.kind == "c":
        raise TypeError(f"{name}: not supported for {x.dtype}, whose infinities have no sign")
    return deliver(name, x == infinity, out)


def isposinf(x: Any, out: Any = None) -> Array:
    """Whether each element is plus infinity."""
    return _is_infinity("isposinf", x, inf, out)


def isneginf(x: Any, out: Any = None) -> Array:
    """Whether each element is minus infinity."""
    return _is_infinity("isneginf", x, -inf, out)


def iscomplex(x: Any) -> Array:
    """Whether each element has an imaginary part that is not zero."""
    return as_array("iscomplex", x).imag != 0


def isreal(x: Any) -> Array:
    """Whether each element has an imaginary part of zero."""
    return as_array("isreal", x).imag == 0


def iscomplexobj(x: Any) -> bool:
    """Whether the dtype is complex, whatever the values."""
    if isinstance(x, list | tuple):
        return any(map(iscomplexobj, x))
    return x.dtype.kind == "c" if isinstance(x, Array) else np.iscomplexobj(x)


def isrealobj(x: Any) -> bool:
    """Whether the dtype is not complex."""
    return not iscomplexobj(x)
