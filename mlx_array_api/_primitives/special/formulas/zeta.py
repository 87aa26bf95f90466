"""The zeta functions of Hurwitz and Riemann, and the polygamma functions (DLMF 25.11, 5.15)."""

from __future__ import annotations

from math import factorial, inf, nan, pi

from ..numbers import (
    Number,
    at_most,
    cases,
    exp,
    floor,
    horner,
    is_nan,
    is_whole,
    iterate,
    log1p,
    negligible,
    where,
)
from .elementary import parity, sinpi
from .fits import fitted
from .gamma import BERNOULLI, HALF_LOG_2PI, LARGE, bernoulli_series, gamma, is_pole, log_gamma, psi


def _sum(s: Number, excess: Number, q: Number) -> Number:
    """The Euler-Maclaurin formula, for q > 0. `excess` is s - 1."""
    terms = BERNOULLI[: 5 if s.machine.coarse else None]
    far = (4 if s.machine.coarse else 9) + 0.75 * s  # from here on the corrections converge

    def turn(k: Number, total: Number, at: Number, term: Number) -> tuple[Number, ...]:
        # Cheaper than a power. The exponential magnifies errors only in terms that hardly count.
        following = first * exp(-s * log1p(k * step))
        return (q + k >= far) | negligible(following, total + term), total + term, q + k, following

    first, step = q**-s, 1 / q

    def summed() -> tuple[Number, Number, Number]:
        total, at, _ = iterate(turn, q * 0, q, first)
        return total, at, at**-s  # the whole tail hangs on this term

    total, at, term = cases(((q >= far) | (first == inf), (0, q, first)), otherwise=summed)
    inverse = 1 / at
    series = s.machine.constant(0)
    for j in range(len(terms), 0, -1):
        ratio = (s + (2 * j - 1)) * inverse * ((s + 2 * j) * inverse)
        series = series * ratio + terms[j - 1] / factorial(2 * j)
    # The integral is greater than the term, and may be a normal number where that is not.
    integral = cases((term < s.machine.tiny, lambda: at**-excess), otherwise=term * at) / excess
    return total + where(at < far, term, integral + term * (0.5 + series * s * inverse))


def zeta(s: Number, q: Number) -> Number:
    def negative() -> Number:
        # The terms on either side of zero, less those before the first.
        def turn(k: Number, total: Number) -> tuple[Number, Number]:
            start = where(k == 1, 1 - q, where(k == 2, floor(q) + 1 - q, q - floor(q)))
            sign = where(k == 1, -parity(s), where(k == 2, parity(s), 1))
            return k == 3, total + sign * _sum(s, s - 1, start)

        return where(is_whole(s), iterate(turn, q * 0)[0], nan)

    return cases(
        (s == 1, inf),
        (~(s > 1) | is_nan(q), nan),
        (is_pole(q), inf),
        (q == inf, 0),
        (q < 0, negative),
        otherwise=lambda: _sum(s, s - 1, q),
    )


def riemann_zeta(x: Number) -> Number:
    def general() -> Number:
        value = _sum(where(x < 0, 1 - x, x), where(x < 0, -x, x - 1), x.machine.constant(1))
        return cases((x < 0, lambda: _reflection(-x) * value + 0), otherwise=value)

    return cases(
        (abs(x) < 0.5, lambda: x * fitted("zeta", x) / (1 - x) - 0.5),
        (x == inf, 1),
        otherwise=general,
    )


def _reflection(y: Number) -> Number:
    """``zeta(-y) / zeta(1 + y)`` (DLMF 25.4.2)."""
    sine = -sinpi(y / 2) / pi * y
    return cases(
        (y < (30 if y.machine.single else 170), lambda: sine * (2 * pi) ** -y * gamma(y)),
        otherwise=lambda: where(sine == 0, 0, sine * exp(log_gamma(y) - y * 2 * HALF_LOG_2PI)),
    )


def trigamma(x: Number) -> Number:
    z = where(x < 0, 1 - x, x)

    def asymptotic(y: Number) -> Number:
        inverse = 1 / y
        series = horner(inverse * inverse, bernoulli_series(y, 0))
        return inverse * (1 + inverse * (0.5 + inverse * series))

    def near() -> Number:
        # The sum of 1 / (z + k)**2 as one fraction, since dividing is slow.
        top, bottom = z.machine.constant(1), (z + 1) * (z + 1)
        for k in range(2, LARGE):
            square = (z + k) * (z + k)
            top, bottom = top * square + bottom, bottom * square
        return top / bottom + 1 / (z * z)

    small = z < LARGE
    value = asymptotic(where(small, z + LARGE, z)) + cases((small, near), otherwise=0)

    def reflected() -> Number:
        ratio = pi / sinpi(x)
        return where(is_pole(x), inf, ratio * ratio - value)

    return cases((x < 0, reflected), otherwise=value)


def polygamma(n: Number, x: Number) -> Number:
    def general() -> Number:
        return where(is_whole(n), -parity(n), nan) * gamma(at_most(n, 200) + 1) * zeta(n + 1, x)

    return cases((n == 0, lambda: psi(x)), (n == 1, lambda: trigamma(x)), otherwise=general)
