"""Gamma variables, from which many other distributions are made."""

from __future__ import annotations

from math import log, log1p, sqrt
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import finfo
from .._api.scripts import scripted_quietly
from .._api.searching import where
from .._array.array import Array
from .._base import dtypes as dt
from .._base.devices import CPU
from .._runtime.evaluate import quietly
from .._transforms.composed import with_partials
from ._draw import Draw
from ._parameters import at_hand, home, possibly, untraced
from ._rejection import Rejection, until_accepted
from ._stream import Stream, is_one_double, is_single, one_float


def _propose(x: Array, level: Array, d: Array) -> tuple[Array, Array]:
    """Marsaglia and Tsang's cube of a normal variable (2000), for the shape ``d + 1/3``."""
    t = x / xp.sqrt(9 * d)
    rest = xp.log1p(t) - t * (1 + t * (t / 3 - 1 / 2))  # in this form no large terms cancel
    cube = d * ((1 + t) * xp.square(1 + t))
    return cube, xp.log(level) < 3 * d * rest


GAMMA = Rejection(_propose, 0.05, Draw.gaussian)  # most are refused at shape 1


def _propose_one(x: float, level: float, d: float) -> float | None:
    """The same in Python's floats, which gives None for a refusal."""
    t = x / sqrt(9 * d)
    if t > -1 and log(level) < 3 * d * (log1p(t) - t * (1 + t * (t / 3 - 1 / 2))):
        return d * ((1 + t) * ((1 + t) * (1 + t)))
    return None


def single_shape(shape: Any, size: Any, dtype: Any, device: Any) -> float | None:
    """The shape as a Python float, if the draw is of one double, and needs no checks or arrays."""
    if is_single(size, dtype, device) or is_one_double(size, dtype, home(device, shape)):
        value = at_hand(shape)
        return value if value is not None and 1e-300 < value < 1e300 else None
    return None


def _one_factors(stream: Stream, shape: float) -> tuple[float, float | None]:
    shrink = None
    if shape < 1:
        shrink, shape = float(np.log(stream._one_level())) / shape, shape + 1
    else:
        stream._advance(1)
    value = stream._one_accepted(GAMMA.tries, _propose_one, shape - 1 / 3)
    if value is None:
        draw = Draw("gamma", stream, (), dt.float64, dt.float64, CPU)
        value = float(until_accepted(draw, GAMMA, one_float(shape - 1 / 3)))
    return value, shrink


def one_gamma(stream: Stream, shape: float) -> float:
    """What `gamma` gives for a `single_shape`."""
    value, shrink = _one_factors(stream, shape)
    return value if shrink is None else value * float(quietly(np.exp, shrink))


def _slope(out: Array, shape: Array, _: Array) -> Array:
    from ..special._recording import call

    return -call("gammainc_d0", shape, out) / call("gamma_density", shape, out)


@with_partials(_slope, None)
def _at_its_quantile(shape: Array, values: Array) -> Array:
    """The values, which move with the shape so as to keep their place in the distribution."""
    return xp.positive(values)


@scripted_quietly
def _shrink(levels: Array, shape: Array) -> Array:
    return where(shape < 1, xp.log(levels) / shape, 0)


def _factors(draw: Draw, shape: Array) -> tuple[Array, Array | None]:
    """A variable of shape 1 or more, and the logarithm of what shrinks it to a smaller shape."""
    is_one = not draw.shape and draw.work is dt.float64
    if is_one and (k := single_shape(shape, None, draw.work, draw.device)):
        value, exponent = _one_factors(draw.stream, k)
        return one_float(value), None if exponent is None else one_float(exponent)
    shrink = None
    if possibly(small := shape < 1):
        shrink, shape = _shrink(draw.levels(), shape), shape + small
    else:
        draw.skip_levels()
    values = until_accepted(draw, GAMMA, untraced(shape) - 1 / 3)
    return _at_its_quantile(shape, values), shrink


def gamma(draw: Draw, shape: Array) -> Array:
    values, shrink = _factors(draw, shape)
    return values if shrink is None else values * xp.exp(shrink)


def log_gamma(draw: Draw, shape: Array) -> Array:
    """For ratios: with a small shape, the variables themselves underflow."""
    values, shrink = _factors(draw, shape)
    return xp.log(values) if shrink is None else xp.log(values) + shrink


def _enlarged(greatest: Array, *shapes: Array) -> tuple[Array, ...]:
    """Shapes so small that even the logarithms of all their variables would overflow, made larger.

    One variable dwarfs the others at either size, and only the ratios of the shapes decide which.
    """
    tiny = greatest < 2.0**10 * finfo(greatest.dtype).smallest_normal
    if not possibly(tiny):
        return shapes
    return tuple([where(tiny, shape * 2.0**60, shape) for shape in shapes])


def ratio(draw: Draw, top: Array, bottom: Array) -> Array:
    top, bottom = _enlarged(xp.maximum(top, bottom), top, bottom)
    (x, shrink_x), (y, shrink_y) = _factors(draw, top), _factors(draw, bottom)
    if shrink_x is None and shrink_y is None:
        return x / y
    return (
        x
        / y
        * xp.exp((0 if shrink_x is None else shrink_x) - (0 if shrink_y is None else shrink_y))
    )


def beta(draw: Draw, a: Array, b: Array) -> Array:
    a, b = _enlarged(xp.maximum(a, b), a, b)
    (x, shrink_x), (y, shrink_y) = _factors(draw, a), _factors(draw, b)
    if shrink_x is not None or shrink_y is not None:
        gap = (0 * x if shrink_x is None else shrink_x) - (0 if shrink_y is None else shrink_y)
        x, y = x * xp.exp(xp.minimum(gap, 0)), y * xp.exp(xp.minimum(-gap, 0))
    return x / (x + y)


def in_proportion(draw: Draw, shape: Array) -> Array:
    """Variables that are scaled alike along the last axis, so that not all of them underflow."""
    (shape,) = _enlarged(shape.max(axis=-1, keepdims=True), shape)
    values, shrink = _factors(draw, shape)
    if shrink is None:
        return values
    return values * xp.exp(shrink - untraced(shrink).max(axis=-1, keepdims=True))
