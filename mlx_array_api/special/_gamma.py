"""The gamma function and its relatives."""

from __future__ import annotations

from math import log, nan, pi

from .._api.data_types import astype
from .._api.searching import where
from .._api.utility import any as any_
from .._array.array import Array, wrap
from .._array.handle import load
from .._array.operands import node_of
from .._base import dtypes as dt
from .._base.dtypes import Scalar
from .._ir.node import TRACED
from ._common import argument
from ._recording import apply


def gamma(x: Array | Scalar, /) -> Array:
    """The gamma function. It is infinite at zero, and NaN at the negative integers."""
    return apply("gamma", x)


def gammaln(x: Array | float, /) -> Array:
    """``log(abs(gamma(x)))``, which does not overflow."""
    return apply("gammaln", x)


def gammasgn(x: Array | float, /) -> Array:
    """The sign of `gamma`."""
    return apply("gammasgn", x)


def rgamma(x: Array | Scalar, /) -> Array:
    """``1 / gamma(x)``, which is 0 at the poles."""
    return apply("rgamma", x)


def psi(x: Array | Scalar, /) -> Array:
    """The digamma function: the derivative of `gammaln`."""
    return apply("psi", x)


def betaln(a: Array | float, b: Array | float, /) -> Array:
    """The logarithm of the magnitude of the beta function."""
    return apply("betaln", a, b)


def binom(n: Array | float, k: Array | float, /) -> Array:
    """The binomial coefficient of real numbers. It is NaN if `n` is a negative integer."""
    return apply("binom", n, k)


def poch(x: Array | float, m: Array | float, /) -> Array:
    """The rising factorial, ``gamma(x + m) / gamma(x)``."""
    return apply("poch", x, m)


digamma = psi


def polygamma(n: Array | int, x: Array | float) -> Array:
    """The derivative of order `n` of `psi`. As in SciPy, a Python integer `n` gives float64."""
    if type(n) is int:
        x = argument("polygamma", x)
        return apply("polygamma", n, astype(x, dt.float64, copy=False))
    return apply("polygamma", n, x)


def multigammaln(a: Array | float, d: Array | int) -> Array:
    """The logarithm of the gamma function of `d` dimensions, in float64.

    `a` is read, to check that it exceeds ``(d - 1) / 2``. Under a transform it is not, and the
    result is NaN where it does not.
    """
    dimension = wrap(node_of("multigammaln", d))
    if dimension.ndim or dimension < 1 or dimension % 1 != 0:
        raise ValueError(f"multigammaln: d should be a positive integer (dimension), got {d}")
    d = int(dimension)
    a = astype(argument("multigammaln", a), dt.float64, copy=False)
    outside = a <= (d - 1) / 2
    if load(a).route is TRACED:
        a = a * where(outside, nan, 1.0)
    elif any_(outside):
        raise ValueError(f"multigammaln: condition a > 0.5 * (d - 1) = {(d - 1) / 2} not met")
    return sum([gammaln(a - j / 2) for j in range(1, d)], gammaln(a) + d * (d - 1) / 4 * log(pi))


def zeta(x: Array | Scalar, q: Array | float | None = None) -> Array:
    """Riemann's zeta function, or with `q` Hurwitz's: the sum of ``(k + q)**-x`` from k = 0."""
    if q is None:
        return apply("riemann_zeta", x)
    if node_of("zeta", q).dtype.kind == "c":
        raise TypeError("zeta: q must be real")
    return apply("zeta", x, q)
