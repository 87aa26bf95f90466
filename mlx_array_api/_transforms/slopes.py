"""The partial derivatives of the elementwise primitives."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from .._api import elementwise as xp
from .._api.searching import where
from .._array.array import Array, wrap
from .._array.handle import load
from .._graph.arithmetic import binary
from .._primitives.elementwise import SCALE


def scale(change: Array, slope: Array | float) -> Array:
    return wrap(binary(SCALE, load(change), load(slope) if isinstance(slope, Array) else slope))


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


#: The slope along one input, from the result and all the inputs. None stands for zero.
Slope = Callable[..., Array | float] | None

SLOPES: dict[str, tuple[Slope, ...]] = {
    "multiply": (lambda out, x, y: y, lambda out, x, y: x),
    "scale": (lambda out, x, y: y, lambda out, x, y: x),
    "divide": (lambda out, x, y: 1 / y, lambda out, x, y: -out / y),
    "square": (lambda out, x: 2 * x,),
    "sqrt": (lambda out, x: 0.5 / out,),
    "pow": (lambda out, x, y: scale(y, x ** (y - 1)), lambda out, x, y: scale(out, xp.log(x))),
    "remainder": (lambda out, x, y: 1.0, lambda out, x, y: -(x // y)),
    "maximum": (lambda out, x, y: _share(x, y), lambda out, x, y: _share(y, x)),
    "minimum": (lambda out, x, y: _share(y, x), lambda out, x, y: _share(x, y)),
    "clip": (
        lambda out, x, low, high: _share(x, low) * _share(high, xp.maximum(x, low)),
        lambda out, x, low, high: _share(low, x) * _share(high, xp.maximum(x, low)),
        lambda out, x, low, high: _share(xp.maximum(x, low), high),
    ),
    "copysign": (lambda out, x, y: xp.sign(x) * xp.sign(out), None),
    "nextafter": (lambda out, x, y: 1.0, None),
    "hypot": (lambda out, x, y: scale(x, 1 / out), lambda out, x, y: scale(y, 1 / out)),
    "logaddexp": (lambda out, x, y: _logistic(x, y), lambda out, x, y: _logistic(y, x)),
    "atan2": (lambda out, y, x: _over_norm(x, x, y), lambda out, y, x: _over_norm(-y, x, y)),
    "exp": (lambda out, x: out,),
    "expm1": (lambda out, x: xp.exp(x),),
    "log": (lambda out, x: 1 / x,),
    "log1p": (lambda out, x: 1 / (1 + x),),
    "log2": (lambda out, x: (1 / math.log(2)) / x,),
    "log10": (lambda out, x: (1 / math.log(10)) / x,),
    "sin": (lambda out, x: xp.cos(x),),
    "cos": (lambda out, x: -xp.sin(x),),
    "tan": (lambda out, x: 1 + out * out,),
    "asin": (lambda out, x: 1 / _cosine_of_asin(x),),
    "acos": (lambda out, x: -1 / _cosine_of_asin(x),),
    "atan": (lambda out, x: 1 / (1 + x * x),),
    "sinh": (lambda out, x: xp.cosh(x),),
    "cosh": (lambda out, x: xp.sinh(x),),
    "tanh": (lambda out, x: _sech_squared(x),),
    "asinh": (lambda out, x: 1 / _cosh_of_asinh(x),),
    "acosh": (lambda out, x: 1 / (xp.sqrt(x - 1) * xp.sqrt(x + 1)),),
    "atanh": (lambda out, x: 1 / ((1 - x) * (1 + x)),),
    "floor": (None,),
    "ceil": (None,),
    "trunc": (None,),
    "round": (None,),
    "floor_divide": (None, None),
}


def total(*terms: Array | None) -> Array | None:
    """The sum of changes, among which None is zero."""
    present = [term for term in terms if term is not None]
    return sum(present[1:], present[0]) if present else None


def chain(
    name: str, out: Array, inputs: Sequence[Array], changes: Sequence[Array | None]
) -> Array | None:
    """The change in an elementwise result, by the chain rule."""
    return total(
        *[
            scale(change, slope(out, *inputs))
            for slope, change in zip(SLOPES[name], changes, strict=True)
            if slope is not None and change is not None
        ]
    )
