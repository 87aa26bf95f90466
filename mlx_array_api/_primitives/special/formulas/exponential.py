"""The exponential integrals (DLMF 6.6, 6.12)."""

from __future__ import annotations

from functools import partial
from math import inf

from ..numbers import Number, cases, exp, log, log1p, where
from .fits import fitted, past

_ROOT = 0.3725074107813666, 1.3140183414386028e-17


def _pieces(name: str, x: Number, starts: tuple[int, ...]) -> Number:
    """A function of 1 / x that is fitted from each start to the one before it in the list."""
    parts = [(x > start, partial(fitted, f"{name} from {start}", start / x)) for start in starts]
    return cases(*parts[:-1], otherwise=parts[-1][1])


def exp1(x: Number) -> Number:
    return cases(
        (x > 1, lambda: _pieces("exp1", x, (4, 2, 1)) / x * exp(-x)),
        otherwise=lambda: fitted("exp1", x) - log(x),
    )


def expi(x: Number) -> Number:
    def near() -> Number:
        offset = past(x, *_ROOT)
        logarithm = where(x < 0.2, log(x / _ROOT[0]), log1p(offset / _ROOT[0]))
        return logarithm + offset * fitted("expi", x)

    def far() -> Number:
        half = exp(x / 2)
        return where(x == inf, x, _pieces("expi", x, (48, 24, 12, 6)) / x * half * half)

    return cases((x <= 0, lambda: -exp1(-x)), (x > 6, far), otherwise=near)
