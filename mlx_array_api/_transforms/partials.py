"""The partial derivatives of the elementwise primitives.

One whose own formula would cancel, overflow or meet a kink when it is differentiated has
partials of its own, so that second derivatives are as accurate as first ones.
"""

from __future__ import annotations

import math

from .._api import elementwise as xp
from .._api.searching import where
from .._array.array import Array
from .._array.handle import load
from .._base.quiet import quiet
from .._primitives import elementwise as ew
from .chain_rule import scale
from .composed import with_partials
from .nodes import known
from .rules import PARTIALS, higher_order


def _share(x: Array, y: Array) -> Array:
    """1 where `x` is the greater, and a half for a tie."""
    return where(x == y, 0.5, (x > y).astype(x.real.dtype))


def _logistic_derivative(out: Array, gap: Array) -> Array:
    return out * _logistic(-gap)


@with_partials(_logistic_derivative)
@quiet
def _logistic(gap: Array) -> Array:
    return 1 / (1 + xp.exp(-gap))


def _share_of_exp(x: Array, y: Array) -> Array:
    """The share of exp(x) in exp(x) + exp(y)."""
    return _logistic(where((x == y) & xp.isinf(x), 0.0, x - y))


def _cosine_along(out: Array, x: Array, y: Array, norm: Array) -> Array:
    sine = _cosine(y, x, norm)
    return scale(sine, scale(sine, 1 / norm))


def _cosine_across(out: Array, x: Array, y: Array, norm: Array) -> Array:
    return -scale(out, scale(_cosine(y, x, norm), 1 / norm))


@with_partials(_cosine_along, _cosine_across, None)
@quiet
def _cosine(x: Array, y: Array, norm: Array) -> Array:
    """x / hypot(x, y), and 0 at the origin. The first two derivatives account for `norm`."""
    return where(xp.isinf(x), xp.sign(x), scale(x, 1 / norm))


def _hypot_derivative(out: Array, x: Array, y: Array) -> Array:
    cosine = _cosine(x, y, out)
    return where(out == 0, math.nan, cosine) if higher_order.get() else cosine


def _over_norm_along(out: Array, x: Array, y: Array) -> Array:
    norm = xp.hypot(x, y)
    return ((y - x) / norm) * ((y + x) / norm) / norm / norm


def _over_norm_across(out: Array, x: Array, y: Array) -> Array:
    return -2 * scale(out, _over_norm(y, x))


@with_partials(_over_norm_along, _over_norm_across)
def _over_norm(x: Array, y: Array) -> Array:
    """x / (x**2 + y**2)."""
    norm = xp.hypot(x, y)
    return _cosine(x, y, norm) / norm


@with_partials(lambda out, x: -2 * out * xp.tanh(x))
@quiet
def _tanh_derivative(x: Array) -> Array:
    """1 - tanh(x)**2 loses every digit once tanh rounds to 1."""
    small = xp.exp(-2 * (where(x.real < 0, -x, x) if x.dtype.kind == "c" else xp.abs(x)))
    return 4 * small / xp.square(1 + small)


@with_partials(lambda out, x: x * out * out * out)
def _asin_derivative(x: Array) -> Array:
    return 1 / (xp.sqrt(1 - x) * xp.sqrt(1 + x))


@with_partials(lambda out, x: -2 * scale(x, out) * out)
def _atan_derivative(x: Array) -> Array:
    return 1 / (1 + x * x)


@with_partials(lambda out, x: -scale(x, out) * out * out)
def _asinh_derivative(x: Array) -> Array:
    return 1 / (xp.sqrt(1 + x * x) if x.dtype.kind == "c" else xp.hypot(x, 1.0))


@with_partials(lambda out, x: -scale(x, out) * out * out)
def _acosh_derivative(x: Array) -> Array:
    return 1 / (xp.sqrt(x - 1) * xp.sqrt(x + 1))


@with_partials(lambda out, x: 2 * x * out * out)
def _atanh_derivative(x: Array) -> Array:
    return 1 / ((1 - x) * (1 + x))


def _reciprocal(x: Array) -> Array | float:
    value = known(load(x))
    return 1 / value if value and 1e-4 < abs(value) < 1e30 else 1 / x


def _power_derivative(x: Array, y: Array) -> Array | float:
    if (power := known(load(y))) is None:
        return scale(y, x ** (y - 1))
    return 1.0 if power == 1 else power * (x if power == 2 else x ** (power - 1))


PARTIALS.update(
    {
        ew.ADD: (1.0, 1.0),
        ew.SUBTRACT: (1.0, -1.0),
        ew.NEGATIVE: (-1.0,),
        ew.MULTIPLY: (lambda out, x, y: y, lambda out, x, y: x),
        ew.SCALE: (lambda out, x, y: y, lambda out, x, y: x),
        ew.DIVIDE: (lambda out, x, y: _reciprocal(y), lambda out, x, y: -out / y),
        ew.SQUARE: (lambda out, x: 2 * x,),
        ew.SQRT: (lambda out, x: 0.5 / out,),
        ew.POW: (
            lambda out, x, y: _power_derivative(x, y),
            lambda out, x, y: scale(out, xp.log(x)),
        ),
        ew.REMAINDER: (1.0, lambda out, x, y: -(x // y)),
        ew.MAXIMUM: (lambda out, x, y: _share(x, y), lambda out, x, y: _share(y, x)),
        ew.MINIMUM: (lambda out, x, y: _share(y, x), lambda out, x, y: _share(x, y)),
        ew.CLIP: (
            lambda out, x, low, high: _share(x, low) * _share(high, xp.maximum(x, low)),
            lambda out, x, low, high: _share(low, x) * _share(high, xp.maximum(x, low)),
            lambda out, x, low, high: _share(xp.maximum(x, low), high),
        ),
        ew.COPYSIGN: (lambda out, x, y: xp.sign(x) * xp.sign(out), None),
        ew.NEXTAFTER: (1.0, None),
        ew.HYPOT: (_hypot_derivative, lambda out, x, y: _hypot_derivative(out, y, x)),
        ew.LOGADDEXP: (
            lambda out, x, y: _share_of_exp(x, y),
            lambda out, x, y: _share_of_exp(y, x),
        ),
        ew.ATAN2: (lambda out, y, x: _over_norm(x, y), lambda out, y, x: -_over_norm(y, x)),
        ew.EXP: (lambda out, x: out,),
        ew.EXPM1: (lambda out, x: xp.exp(x),),
        ew.LOG: (lambda out, x: 1 / x,),
        ew.LOG1P: (lambda out, x: 1 / (1 + x),),
        ew.LOG2: (lambda out, x: (1 / math.log(2)) / x,),
        ew.LOG10: (lambda out, x: (1 / math.log(10)) / x,),
        ew.SIN: (lambda out, x: xp.cos(x),),
        ew.COS: (lambda out, x: -xp.sin(x),),
        ew.TAN: (lambda out, x: 1 + out * out,),
        ew.ASIN: (lambda out, x: _asin_derivative(x),),
        ew.ACOS: (lambda out, x: -_asin_derivative(x),),
        ew.ATAN: (lambda out, x: _atan_derivative(x),),
        ew.SINH: (lambda out, x: xp.cosh(x),),
        ew.COSH: (lambda out, x: xp.sinh(x),),
        ew.TANH: (lambda out, x: _tanh_derivative(x),),
        ew.ASINH: (lambda out, x: _asinh_derivative(x),),
        ew.ACOSH: (lambda out, x: _acosh_derivative(x),),
        ew.ATANH: (lambda out, x: _atanh_derivative(x),),
        ew.FLOOR: (None,),
        ew.CEIL: (None,),
        ew.TRUNC: (None,),
        ew.ROUND: (None,),
        ew.FLOOR_DIVIDE: (None, None),
    }
)
