"""One multinomial draw in Python's floats, with the counts that `_multivariate.py` would give.

Samplers ask for one at every step, and the arrays of each halving would cost hundreds of calls.
"""

from __future__ import annotations

from math import exp, log1p
from typing import Any

import numpy as np

from .._array.array import Array
from .._array.at_once import holding
from .._backends.base import Row
from .._base import dtypes as dt
from .._base.devices import CPU, Device
from . import _counts
from ._draw import Draw
from ._parameters import at_hand, bare
from ._stream import Stream, is_few

_LONGEST = 2**10
ROW = Row(
    "tiny",
    "",
    f"on any device: one `multinomial` draw of up to {_LONGEST:,} outcomes, in Python's floats",
    "Its arrays would take hundreds of steps",
)


def _by_adding(level: float, n: float, chance: float) -> float:
    """A binomial count with a small mean."""
    p = min(chance, 1 - chance)
    term, count = exp(n * log1p(-p)), 0
    left, least = level - term, 0.0
    while left > least and count < n:
        count += 1
        term *= (n - (count - 1)) * (p / (1 - p)) / count
        left, least = left - term, _counts.ROUNDING
    return n - count if chance > 0.5 else count


def _binomials(draw: Draw, trials: list[float], chances: list[float]) -> list[float]:
    pairs = list(zip(trials, chances, strict=True))
    if all([n * min(p, 1 - p) < _counts.LARGE_MEAN for n, p in pairs if n]):
        levels = draw.levels().tolist()
        return [n and _by_adding(level, n, p) for level, (n, p) in zip(levels, pairs, strict=True)]
    given = [holding(Array, np.array(x, float), dt.float64, CPU) for x in (trials, chances)]
    return _counts.binomial(draw, *given).tolist()


def one_multinomial(stream: Stream, n: Any, pvals: Any, device: Device) -> Array | None:
    """None leaves the call to the general way, as for every error."""
    total, p = at_hand(n), bare(pvals)
    if type(p) in (list, tuple) and all([type(x) is float for x in p]):
        p = np.array(p)
    if total is None or not (0 <= total < 2**53 and total.is_integer()):
        return None
    if type(p) is not np.ndarray or p.ndim != 1 or p.dtype.kind != "f":
        return None
    if not (p.size <= _LONGEST and is_few(p.shape, device)):
        return None
    weights = (p := p.astype(np.float64)).tolist()
    if not all([0 <= x <= 1 for x in weights]) or (rest := 1 - float(p[:-1].sum())) < -1e-12:
        return None
    weights[-1], halvings = max(rest, 0.0), []
    while len(weights) > 1:
        pairs = list(zip(weights[::2], [*weights[1::2], 0.0], strict=False))
        halvings.append([left and left / (left + right) for left, right in pairs])
        weights = [left + right for left, right in pairs]
    counts = [total]
    for chances in reversed(halvings):
        draw = Draw("multinomial", stream, (len(chances),), dt.int64, dt.float64, CPU)
        firsts = _binomials(draw, trials := counts[: len(chances)], chances)
        counts = [k for n, first in zip(trials, firsts, strict=True) for k in (first, n - first)]
    return holding(Array, np.array(counts[: p.size], np.int64), dt.int64, device)
