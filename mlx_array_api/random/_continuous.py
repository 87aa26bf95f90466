"""The continuous distributions of one variable, beyond the uniform and the normal."""

from __future__ import annotations

from functools import partial
from math import pi, sqrt
from typing import Any

import numpy as np

from .._api import elementwise as xp
from .._api.data_types import astype
from .._api.searching import where
from .._array.array import Array
from .._base import dtypes as dt
from .._base.devices import DeviceLike
from .._base.dtypes import DType
from .._transforms.composed import with_derivative, with_partials
from . import _counts, _gamma
from ._draw import Draw, begin
from ._parameters import (
    ANY,
    NOT_NEGATIVE,
    POSITIVE,
    Parameter,
    Size,
    anywhere,
    at_hand,
    filling,
    home,
)
from ._rejection import Rejection, until_accepted
from ._singles import singles
from ._stream import Stream, is_single, one_float


def _no_derivative(out: Array, inputs: object, changes: list[Array | None], what: str) -> None:
    if changes[0] is not None:
        raise TypeError(f"{what} has no derivative, for the draws do not vary smoothly with it")


@with_derivative(_no_derivative)
def _constant(x: Array, *, what: str) -> Array:
    """A parameter whose derivative would otherwise be silently wrong."""
    return xp.positive(x)


def _noncentral_shape(draw: Draw, freedom: Array, shift: Array) -> Array:
    """A noncentral chi-square variable has a Poisson count of further pairs of degrees."""
    mean = astype(_constant(shift, what=f"{draw.name}: nonc"), dt.float64) / 2
    return freedom / 2 + astype(_counts.poisson(draw.in_doubles(), mean), draw.work)


def _wald_by_mean(out: Array, mean: Array, scale: Array, _: Array) -> Array:
    from ..special import erfcx

    share = out / mean
    tail = erfcx(xp.sqrt(scale / (2 * out)) * (share + 1))
    return sqrt(2 * pi) * tail * share * xp.sqrt(share * scale / mean)


def _wald_by_scale(out: Array, mean: Array, scale: Array, _: Array) -> Array:
    return (out - mean * _wald_by_mean(out, mean, scale, _)) / scale


@with_partials(_wald_by_mean, _wald_by_scale, None)
def _wald_at_its_quantile(mean: Array, scale: Array, values: Array) -> Array:
    """The values, with derivatives that keep their place in the distribution."""
    return xp.positive(values)


def _propose_angle(u: Array, level: Array, k: Array) -> tuple[Array, Array]:
    """Best and Fisher's wrapped Cauchy variable (1979), in a form that holds at any `k`."""
    root = xp.hypot(2 * k, 1)
    # They accept by c = k (r - cos(angle)), where k r = (1 + root) / 2.
    least = (1 + 1 / (root + 2 * k)) / 2
    slope = xp.sqrt(least / (least + 2 * k)) * xp.tan(pi * (u - 0.5))
    c = least + 2 * k * (slope * slope / (1 + slope * slope))
    return 2 * xp.atan(slope), xp.log(c / level) + 1 >= c


VON_MISES = Rejection(_propose_angle, 0.35)


@singles
class Continuous(Stream):
    __slots__ = ()

    def standard_exponential(
        self,
        size: Size = None,
        dtype: DType | None = None,
        method: str = "zig",
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Exponential floats with mean 1. Both of NumPy's methods give the same ones."""
        if method not in ("zig", "inv"):
            raise ValueError(f"standard_exponential: method must be 'zig' or 'inv', not {method!r}")
        if out is not None:
            fill = partial(self.standard_exponential, device=home(device, out))
            return filling("standard_exponential", out, size, dtype, fill)
        draw, _ = begin(self, "standard_exponential", size, dtype, device)
        return draw.result(draw.exponential())

    def exponential(
        self,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Any:
        """Exponential floats with mean `scale`."""
        if is_single(size, dtype, device) and (mean := at_hand(scale) or 0) > 0:
            return mean * -float(np.log(self._one_level()))
        draw, (width,) = begin(
            self, "exponential", size, dtype, device, scale=(scale, NOT_NEGATIVE)
        )
        return draw.result(width * draw.exponential())

    def standard_gamma(
        self,
        shape: Parameter,
        size: Size = None,
        dtype: DType | None = None,
        out: Array | None = None,
        *,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gamma floats with scale 1."""
        if out is not None:
            fill = partial(self.standard_gamma, shape, device=home(device, out))
            return filling("standard_gamma", out, size, dtype, fill)
        if single := _gamma.single_shape(shape, size, dtype, device):
            return one_float(_gamma.one_gamma(self, single))
        draw, (k,) = begin(self, "standard_gamma", size, dtype, device, shape=(shape, NOT_NEGATIVE))
        return draw.result(_gamma.gamma(draw, k))

    def gamma(
        self,
        shape: Parameter,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gamma floats, with mean ``shape * scale``."""
        single = _gamma.single_shape(shape, size, dtype, device)
        if single and (factor := at_hand(scale) or 0) > 0:
            return one_float(factor * _gamma.one_gamma(self, single))
        draw, (k, width) = begin(
            self,
            "gamma",
            size,
            dtype,
            device,
            shape=(shape, NOT_NEGATIVE),
            scale=(scale, NOT_NEGATIVE),
        )
        return draw.result(width * _gamma.gamma(draw, k))

    def beta(
        self,
        a: Parameter,
        b: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Beta floats in [0, 1], with mean ``a / (a + b)``."""
        if (first := _gamma.single_shape(a, size, dtype, device) or 0) >= 1 and (
            second := _gamma.single_shape(b, size, dtype, device) or 0
        ) >= 1:
            x = _gamma.one_gamma(self, first)
            return one_float(x / (x + _gamma.one_gamma(self, second)))
        draw, (alpha, beta) = begin(
            self, "beta", size, dtype, device, a=(a, POSITIVE), b=(b, POSITIVE)
        )
        return draw.result(_gamma.beta(draw, alpha, beta))

    def chisquare(
        self,
        df: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Chi-square floats with `df` degrees of freedom."""
        if single := _gamma.single_shape(df, size, dtype, device):
            return one_float(2 * _gamma.one_gamma(self, single / 2))
        draw, (freedom,) = begin(self, "chisquare", size, dtype, device, df=(df, POSITIVE))
        return draw.result(2 * _gamma.gamma(draw, freedom / 2))

    def noncentral_chisquare(
        self,
        df: Parameter,
        nonc: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Sums of `df` squared normal floats, whose squared means add up to `nonc`."""
        draw, (freedom, shift) = begin(
            self,
            "noncentral_chisquare",
            size,
            dtype,
            device,
            df=(df, POSITIVE),
            nonc=(nonc, NOT_NEGATIVE),
        )
        return draw.result(2 * _gamma.gamma(draw, _noncentral_shape(draw, freedom, shift)))

    def f(
        self,
        dfnum: Parameter,
        dfden: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Fisher's F: the ratio of two chi-square floats, each over its degrees of freedom."""
        draw, (top, bottom) = begin(
            self, "f", size, dtype, device, dfnum=(dfnum, POSITIVE), dfden=(dfden, POSITIVE)
        )
        return draw.result(_gamma.ratio(draw, top / 2, bottom / 2) * (bottom / top))

    def noncentral_f(
        self,
        dfnum: Parameter,
        dfden: Parameter,
        nonc: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Fisher's F with a noncentral numerator."""
        draw, (top, bottom, shift) = begin(
            self,
            "noncentral_f",
            size,
            dtype,
            device,
            dfnum=(dfnum, POSITIVE),
            dfden=(dfden, POSITIVE),
            nonc=(nonc, NOT_NEGATIVE),
        )
        ratio = _gamma.ratio(draw, _noncentral_shape(draw, top, shift), bottom / 2)
        return draw.result(ratio * (bottom / top))

    def standard_t(
        self,
        df: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Student's t with `df` degrees of freedom."""
        draw, (freedom,) = begin(self, "standard_t", size, dtype, device, df=(df, POSITIVE))
        half = xp.minimum(freedom / 2, 2.0**100)  # by then it is normal
        spread = xp.exp((xp.log(half) - _gamma.log_gamma(draw, half)) / 2)
        return draw.result(draw.gaussian() * spread)

    def standard_cauchy(
        self, size: Size = None, *, dtype: DType | None = None, device: DeviceLike | None = None
    ) -> Array:
        """Cauchy floats, with quartiles at -1 and 1."""
        draw, _ = begin(self, "standard_cauchy", size, dtype, device)
        return draw.result(1 / xp.tan(pi * draw.levels()))

    def lognormal(
        self,
        mean: Parameter = 0.0,
        sigma: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats whose logarithm is normal, with this mean and standard deviation."""
        draw, (centre, width) = begin(
            self, "lognormal", size, dtype, device, mean=(mean, ANY), sigma=(sigma, NOT_NEGATIVE)
        )
        return draw.result(xp.exp(centre + width * draw.gaussian()))

    def laplace(
        self,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats at an exponential distance from `loc`, on either side."""
        draw, (centre, width) = begin(
            self, "laplace", size, dtype, device, loc=(loc, ANY), scale=(scale, NOT_NEGATIVE)
        )
        u = draw.levels()
        distance = xp.log(2 * xp.minimum(u, 1 - u))
        return draw.result(centre + width * xp.copysign(distance, u - 0.5))

    def logistic(
        self,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Logistic floats, with mean `loc`."""
        draw, (centre, width) = begin(
            self, "logistic", size, dtype, device, loc=(loc, ANY), scale=(scale, NOT_NEGATIVE)
        )
        u = draw.levels()
        return draw.result(centre + width * xp.log(u / (1 - u)))

    def gumbel(
        self,
        loc: Parameter = 0.0,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Gumbel's floats for the greatest of many values, with mode `loc`."""
        draw, (centre, width) = begin(
            self, "gumbel", size, dtype, device, loc=(loc, ANY), scale=(scale, NOT_NEGATIVE)
        )
        return draw.result(centre - width * xp.log(draw.exponential()))

    def pareto(
        self,
        a: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Pareto floats of the second kind (Lomax), which start at 0."""
        draw, (alpha,) = begin(self, "pareto", size, dtype, device, a=(a, POSITIVE))
        return draw.result(xp.expm1(draw.exponential() / alpha))

    def weibull(
        self,
        a: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Weibull floats with shape `a` and scale 1."""
        draw, (alpha,) = begin(self, "weibull", size, dtype, device, a=(a, NOT_NEGATIVE))
        return draw.result(where(alpha == 0, 0, draw.exponential() ** (1 / alpha)))

    def power(
        self,
        a: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats in [0, 1] with the density ``a * x**(a - 1)``."""
        draw, (alpha,) = begin(self, "power", size, dtype, device, a=(a, POSITIVE))
        return draw.result(draw.levels() ** (1 / alpha))

    def rayleigh(
        self,
        scale: Parameter = 1.0,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Rayleigh floats, with mode `scale`."""
        draw, (width,) = begin(self, "rayleigh", size, dtype, device, scale=(scale, NOT_NEGATIVE))
        return draw.result(width * xp.sqrt(2 * draw.exponential()))

    def triangular(
        self,
        left: Parameter,
        mode: Parameter,
        right: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Floats from `left` to `right`, whose density is a triangle with its peak at `mode`."""
        draw, (low, peak, high) = begin(
            self,
            "triangular",
            size,
            dtype,
            device,
            left=(left, ANY),
            mode=(mode, ANY),
            right=(right, ANY),
        )
        if anywhere((low > peak) | (peak > high) | (low == high)):
            got = f"{left}, {mode} and {right}"
            raise ValueError(f"triangular: left <= mode <= right and left < right must hold: {got}")
        u, base = draw.levels(), high - low
        rising = low + base * xp.sqrt(u * ((peak - low) / base))
        falling = high - base * xp.sqrt((1 - u) * ((high - peak) / base))
        return draw.result(where(u * base <= peak - low, rising, falling))

    def wald(
        self,
        mean: Parameter,
        scale: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Inverse Gaussian floats, with variance ``mean**3 / scale``."""
        draw, (centre, width) = begin(
            self, "wald", size, dtype, device, mean=(mean, POSITIVE), scale=(scale, POSITIVE)
        )
        # Michael, Schucany and Haas (1976) choose between two roots, whose product is mean**2.
        y = centre / (2 * width) * xp.square(draw.gaussian())
        root = 1 + y + xp.sqrt(y) * xp.sqrt(y + 2)
        values = where(draw.levels() * (1 + root) >= 1, centre / root, centre * root)
        return draw.result(_wald_at_its_quantile(centre, width, values))

    def vonmises(
        self,
        mu: Parameter,
        kappa: Parameter,
        size: Size = None,
        *,
        dtype: DType | None = None,
        device: DeviceLike | None = None,
    ) -> Array:
        """Angles in [-pi, pi] around `mu`, with concentration `kappa`."""
        draw, (centre, k) = begin(
            self, "vonmises", size, dtype, device, mu=(mu, ANY), kappa=(kappa, NOT_NEGATIVE)
        )
        k = xp.minimum(_constant(k, what="vonmises: kappa"), 2.0**120)
        angle = centre + until_accepted(draw, VON_MISES, k)
        return draw.result(angle - 2 * pi * xp.round(angle / (2 * pi)))
