"""The logistic function, its inverse, and the terms of entropies."""

from __future__ import annotations

from .._api.data_types import astype
from .._array.array import Array, as_array
from .._array.output import deliver
from .._base import dtypes as dt
from .._base.dtypes import Scalar
from ._recording import apply


def expit(x: Array | float, /, out: Array | None = None) -> Array:
    """The logistic function, ``1 / (1 + exp(-x))``. scikit-learn's networks pass `out`."""
    return deliver("expit", apply("expit", x), out, broadcasts=True)


def logit(p: Array | float, /) -> Array:
    """The log-odds, ``log(p / (1 - p))``: the inverse of `expit`."""
    p = as_array("logit", p)
    # Alone among these functions, SciPy's computes even small integers in float64.
    return apply("logit", astype(p, dt.float64) if p.dtype.kind in "biu" else p)


def xlogy(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return apply("xlogy", x, y)


def xlog1py(x: Array | Scalar, y: Array | Scalar, /) -> Array:
    """``x * log1p(y)``, but 0 where `x` is 0 and `y` is not NaN."""
    return apply("xlog1py", x, y)


def entr(x: Array | float, /) -> Array:
    """A term of the entropy: ``-x * log(x)``, which is 0 at 0 and -inf below it."""
    return apply("entr", x)


def rel_entr(x: Array | float, y: Array | float, /) -> Array:
    """A term of the relative entropy: ``x * log(x / y)`` for positive `x` and `y`.

    It is 0 where `x` is 0 and `y` is not negative, and infinite for other numbers.
    """
    return apply("rel_entr", x, y)
