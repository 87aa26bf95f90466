"""Bessel functions of orders 0 and 1, and the exponential integrals."""

from __future__ import annotations

from .._array.array import Array
from .._base.dtypes import Scalar
from ._recording import apply


def i0(x: Array | float, /) -> Array:
    """The modified Bessel function of the first kind, of order 0."""
    return apply("i0", x)


def i0e(x: Array | float, /) -> Array:
    """``exp(-abs(x)) * i0(x)``, which does not overflow."""
    return apply("i0e", x)


def i1(x: Array | float, /) -> Array:
    """The modified Bessel function of the first kind, of order 1."""
    return apply("i1", x)


def i1e(x: Array | float, /) -> Array:
    """``exp(-abs(x)) * i1(x)``, which does not overflow."""
    return apply("i1e", x)


def j0(x: Array | float, /) -> Array:
    """The Bessel function of the first kind, of order 0."""
    return apply("j0", x)


def j1(x: Array | float, /) -> Array:
    """The Bessel function of the first kind, of order 1."""
    return apply("j1", x)


def k0(x: Array | float, /) -> Array:
    """The modified Bessel function of the second kind, of order 0."""
    return apply("k0", x)


def k0e(x: Array | float, /) -> Array:
    """``exp(x) * k0(x)``, which does not underflow."""
    return apply("k0e", x)


def k1(x: Array | float, /) -> Array:
    """The modified Bessel function of the second kind, of order 1."""
    return apply("k1", x)


def k1e(x: Array | float, /) -> Array:
    """``exp(x) * k1(x)``, which does not underflow."""
    return apply("k1e", x)


def exp1(x: Array | Scalar, /) -> Array:
    """The integral of ``exp(-t) / t`` from `x` to infinity."""
    return apply("exp1", x)


def expi(x: Array | Scalar, /) -> Array:
    """The principal value of the integral of ``exp(t) / t`` up to `x`."""
    return apply("expi", x)
