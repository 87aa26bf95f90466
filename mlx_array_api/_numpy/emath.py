"""Functions that give complex results where the real ones would give NaN.

The values decide the dtype, so a real argument is evaluated.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .._api import elementwise as each
from .._api.dispatch import publish
from .._array.array import Array, as_array
from .._base import dtypes as dt

__all__ = ["arccos", "arcsin", "arctanh", "log", "log2", "log10", "logn", "power", "sqrt"]


def _widened(name: str, x: Any, outside: Callable[[Array], Array] = lambda x: x < 0) -> Array:
    x = as_array(name, x)
    if x.dtype.kind == "c" or not outside(x).any():
        return x
    return x.astype(dt.promote(x.dtype, dt.complex64))


def _beyond_one(x: Array) -> Array:
    return abs(x) > 1


def sqrt(x: Any) -> Array:
    """The square root, complex if an element is negative."""
    return each.sqrt(_widened("sqrt", x))


def log(x: Any) -> Array:
    """The natural logarithm, complex if an element is negative."""
    return each.log(_widened("log", x))


def log2(x: Any) -> Array:
    """The logarithm to base 2, complex if an element is negative."""
    return each.log2(_widened("log2", x))


def log10(x: Any) -> Array:
    """The logarithm to base 10, complex if an element is negative."""
    return each.log10(_widened("log10", x))


def logn(n: Any, x: Any) -> Array:
    """The logarithm to base `n`, complex if an element of either is negative."""
    return log(x) / log(n)


def power(x: Any, p: Any) -> Array:
    """``x ** p``: complex if an element of `x` is negative, and floating if one of `p` is."""
    p = as_array("power", p)
    return each.pow(_widened("power", x), p * 1.0 if (p.real < 0).any() else p)


def arccos(x: Any) -> Array:
    """The inverse cosine, complex if an element lies outside -1 to 1."""
    return each.acos(_widened("arccos", x, _beyond_one))


def arcsin(x: Any) -> Array:
    """The inverse sine, complex if an element lies outside -1 to 1."""
    return each.asin(_widened("arcsin", x, _beyond_one))


def arctanh(x: Any) -> Array:
    """The inverse hyperbolic tangent, complex if an element lies outside -1 to 1."""
    return each.atanh(_widened("arctanh", x, _beyond_one))


publish(globals())
