"""The partial derivatives of the elementwise primitives."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from .._api import elementwise as xp
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._graph.arithmetic import binary
from .._primitives import elementwise as ew
from .rules import SLOPES, Slope


def scale(change: Array, slope: Array | float) -> Array:
    return wrap(binary(ew.SCALE, load(change), load(slope) if isinstance(slope, Array) else slope))


def _share(x: Array, y: Array) -> Array:
    """1 where `x` is the greater, and a half for a tie."""
    return where(x == y, 0.5, (x > y).astype(x.real.dtype))


def _logistic(x: Array, y: Array) -> Array:
    """The share of exp(x) in exp(x) + exp(y), from the side on which nothing overflows."""
    gap = where((x == y) & xp.isinf(x), 0.0, x - y)
    small = xp.exp(where(gap > 0, -gap, gap))
    return where(gap > 0, 1.0, small) / (1 + small)


def _over_norm(top: Array, x: Array, y: Array) -> Array:
    norm = xp.hypot(x, y)
    return top / norm / norm


def _sech_squared(x: Array) -> Array:
    """1 - tanh(x)**2 loses every digit once tanh rounds to 1."""
    small = xp.exp(-2 * where(x.real < 0, -x, x))
    return 4 * small / xp.square(1 + small)


def _cosine_of_asin(x: Array) -> Array:
    return xp.sqrt(1 - x) * xp.sqrt(1 + x)


def _cosh_of_asinh(x: Array) -> Array:
    return xp.sqrt(1 + x * x) if x.dtype.kind == "c" else xp.hypot(x, 1.0)


SLOPES.update(
    {
        ew.MULTIPLY: (lambda out, x, y: y, lambda out, x, y: x),
        ew.SCALE: (lambda out, x, y: y, lambda out, x, y: x),
        ew.DIVIDE: (lambda out, x, y: 1 / y, lambda out, x, y: -out / y),
        ew.SQUARE: (lambda out, x: 2 * x,),
        ew.SQRT: (lambda out, x: 0.5 / out,),
        ew.POW: (lambda out, x, y: scale(y, x ** (y - 1)), lambda out, x, y: scale(out, xp.log(x))),
        ew.REMAINDER: (lambda out, x, y: 1.0, lambda out, x, y: -(x // y)),
        ew.MAXIMUM: (lambda out, x, y: _share(x, y), lambda out, x, y: _share(y, x)),
        ew.MINIMUM: (lambda out, x, y: _share(y, x), lambda out, x, y: _share(x, y)),
        ew.CLIP: (
            lambda out, x, low, high: _share(x, low) * _share(high, xp.maximum(x, low)),
            lambda out, x, low, high: _share(low, x) * _share(high, xp.maximum(x, low)),
            lambda out, x, low, high: _share(xp.maximum(x, low), high),
        ),
        ew.COPYSIGN: (lambda out, x, y: xp.sign(x) * xp.sign(out), None),
        ew.NEXTAFTER: (lambda out, x, y: 1.0, None),
        ew.HYPOT: (lambda out, x, y: scale(x, 1 / out), lambda out, x, y: scale(y, 1 / out)),
        ew.LOGADDEXP: (lambda out, x, y: _logistic(x, y), lambda out, x, y: _logistic(y, x)),
        ew.ATAN2: (lambda out, y, x: _over_norm(x, x, y), lambda out, y, x: _over_norm(-y, x, y)),
        ew.EXP: (lambda out, x: out,),
        ew.EXPM1: (lambda out, x: xp.exp(x),),
        ew.LOG: (lambda out, x: 1 / x,),
        ew.LOG1P: (lambda out, x: 1 / (1 + x),),
        ew.LOG2: (lambda out, x: (1 / math.log(2)) / x,),
        ew.LOG10: (lambda out, x: (1 / math.log(10)) / x,),
        ew.SIN: (lambda out, x: xp.cos(x),),
        ew.COS: (lambda out, x: -xp.sin(x),),
        ew.TAN: (lambda out, x: 1 + out * out,),
        ew.ASIN: (lambda out, x: 1 / _cosine_of_asin(x),),
        ew.ACOS: (lambda out, x: -1 / _cosine_of_asin(x),),
        ew.ATAN: (lambda out, x: 1 / (1 + x * x),),
        ew.SINH: (lambda out, x: xp.cosh(x),),
        ew.COSH: (lambda out, x: xp.sinh(x),),
        ew.TANH: (lambda out, x: _sech_squared(x),),
        ew.ASINH: (lambda out, x: 1 / _cosh_of_asinh(x),),
        ew.ACOSH: (lambda out, x: 1 / (xp.sqrt(x - 1) * xp.sqrt(x + 1)),),
        ew.ATANH: (lambda out, x: 1 / ((1 - x) * (1 + x)),),
        ew.FLOOR: (None,),
        ew.CEIL: (None,),
        ew.TRUNC: (None,),
        ew.ROUND: (None,),
        ew.FLOOR_DIVIDE: (None, None),
    }
)


def total(*terms: Array | None) -> Array | None:
    """The sum of changes, among which None is zero."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def chain(
    slopes: Sequence[Slope],
    out: Array,
    inputs: Sequence[Any],
    changes: Sequence[Array | None],
    /,
    **keywords: Any,
) -> Array | None:
    """The change in an elementwise result, by the chain rule."""
    return total(
        *[
            scale(change, slope(out, *inputs, **keywords))
            for slope, change in zip(slopes, changes, strict=True)
            if slope is not None and change is not None
        ]
    )
