"""Evaluate the polynomials that tools/fit_polynomials.py has fitted."""

from __future__ import annotations

from ..numbers import Number, horner
from .polynomials import FITS


def fitted(name: str, x: Number) -> Number:
    centre, single, double = FITS[name]
    return horner(x - centre if centre else x, single if x.machine.coarse else double)


def past(x: Number, root: float, rest: float) -> Number:
    """``x - (root + rest)``, with all its digits even beside the root."""
    head = round(root * 2**20) / 2**20  # a float32 holds this too
    return (x - head) - (root - head + rest)
