"""Bessel functions of orders 0 and 1.

Near zero they are fitted in x**2, around the logarithms of DLMF 10.31. Far from it, what is fitted
in 1 / x is the factor that the asymptotic forms of DLMF 10.17 and 10.40 leave.
"""

from __future__ import annotations

from functools import partial
from math import inf, nan, pi

from ..numbers import Number, cases, cos, exp, log, sin, sqrt, where
from .fits import fitted, past

_FIRST_ZERO = (
    (2.404825557695773, -1.176691651530894e-16),
    (3.8317059702075125, -1.5269184090088067e-16),
)


def _near_i(order: int, x: Number) -> Number:
    square = x * x
    rest = square * fitted(f"i{order}", square)
    return x * (0.5 + rest) if order else 1 + rest


def _i(order: int, scaled: bool, x: Number) -> Number:
    size = abs(x)

    def near() -> Number:
        return _near_i(order, x) * exp(-size) if scaled else _near_i(order, x)

    def far() -> Number:
        inverse = 8 / size
        value = fitted(f"i{order} far", inverse)
        if scaled:
            value = value / sqrt(size)
        else:  # it overflows long before the inverse could underflow, so one division will do
            half = exp(size / 2)
            value = value * (sqrt(2 * inverse) * 0.25) * half * half
        return where(x < 0, -value, value) if order else value

    return cases((size <= 8, near), otherwise=far)


def _k(order: int, scaled: bool, x: Number) -> Number:
    def near() -> Number:
        square = x * x
        logarithmic = log(x) * fitted(f"i{order} near", square)
        rest = fitted(f"k{order}", square)
        value = 1 / x + x * (logarithmic + rest) if order else rest - logarithmic
        return value * exp(x) if scaled else value

    def far() -> Number:
        value = fitted(f"k{order} far", 1.5 / x) / sqrt(x)
        return value if scaled else value * exp(-x)

    return cases((x > 1.5, far), (x > 0, near), otherwise=where(x == 0, inf, nan))


def _j(order: int, x: Number) -> Number:
    size = abs(x)

    def near() -> Number:
        root, rest = _FIRST_ZERO[order]
        square = x * x
        # The zero is a factor, so that its neighbours keep their digits.
        value = past(size, root, rest) * (size + root) * fitted(f"j{order}", square)
        limit = 0.5 - square / 16 if order else 1 - square / 4
        value = where(square * square < x.machine.eps, limit, value)
        return x * value if order else value

    def far() -> Number:
        inverse = 5 / size
        p, q = (fitted(f"j{order} {part}", inverse * inverse) for part in "pq")
        sine, cosine = sin(size), cos(size)  # subtracting a phase first would round the angle
        plus, minus = sine + cosine, sine - cosine
        wave = p * minus + q * inverse * plus if order else p * plus - q * inverse * minus
        value = wave / sqrt(size) * pi**-0.5
        return where(x < 0, -value, value) if order else value

    return cases((size <= 5, near), otherwise=far)


i0, i0e, i1, i1e = (partial(_i, order, scaled) for order in (0, 1) for scaled in (False, True))
k0, k0e, k1, k1e = (partial(_k, order, scaled) for order in (0, 1) for scaled in (False, True))
j0, j1 = partial(_j, 0), partial(_j, 1)
