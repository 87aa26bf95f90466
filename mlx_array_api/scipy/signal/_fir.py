"""FIR filters by direct sums, which keep zeros exact and a NaN where it belongs.

`filtered` gives ``y[m] = sum(x[i] * h[shift + m * down - i * up] for i)`` along the last axis.
That is a convolution, between upsampling by `up` and downsampling by `down`.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import reduce
from itertools import pairwise
from math import gcd
from operator import add
from typing import Any

import numpy as np

import mlx_array_api as xp

from ..._array.array import Array, wrap
from ..._array.handle import load
from ..._base.devices import GPU
from ..._graph import movement
from ..._numpy.routines._common import gather, known
from ._common import frames, joined, stretch

_FEW_TAPS = 32  # so many shifted copies are one fused pass
_FEW_PRODUCTS = 2**16
_PRODUCTS_AT_ONCE = 2**21
_SAMPLES_AT_ONCE = 2**18
_BLOCK = range(32, 129)  # how many samples a row of a block of the band has
_OVERLAP = 3  # overlapping rows are this many times as long as what they share
_MOST_WASTE = 32  # a matrix product is worth it up to this many terms for each that counts


@dataclass(frozen=True)
class _Filter:
    h: Array
    x: Array
    up: int
    down: int
    mode: str
    value: Any

    @property
    def terms(self) -> int:
        """How many samples an output depends on."""
        return -(-self.h.size // self.up)

    @property
    def period(self) -> tuple[int, int]:
        """After how many inputs and outputs the same taps come round again."""
        common = gcd(self.up, self.down)
        return self.down // common, self.up // common

    def first_input(self, shift: int) -> int:
        """The first sample that the output at `shift` depends on."""
        return shift // self.up - self.terms + 1

    def inputs(self, shift: int, count: int) -> Array:
        """So many samples, from the `first_input` on."""
        start = self.first_input(shift)
        return stretch(self.x, start, start + count, self.mode, self.value)

    def windows(self, shift: int, count: int, length: int, step: int) -> Array:
        """A copy of so many `frames` of the `inputs`. Only those at the ends need an extension."""
        start = self.first_input(shift)
        inner = -(start // step), (self.x.shape[-1] - start - length) // step + 1
        parts = []
        for first, stop in pairwise(sorted({0, count, *[k for k in inner if 0 < k < count]})):
            span = start + first * step, start + (stop - 1) * step + length
            parts.append(frames(stretch(self.x, *span, self.mode, self.value), length, step))
        return xp.concat(parts, axis=-2)

    def taps(self, lags: Any) -> Array:
        """The taps at any lags, with zeros where there are none."""
        lags = np.where((lags >= 0) & (lags < self.h.size), lags, self.h.size)
        return gather(stretch(self.h, 0, self.h.size + 1), xp.asarray(lags, device=self.h.device))


def _by_shifts(f: _Filter, shift: int, count: int) -> Array:
    span, last = (count - 1) * f.down + 1, f.terms - 1
    x = f.inputs(shift, span + last)
    total = x[..., : span : f.down] * f.h[last]
    for k in range(1, f.terms):
        total = total + x[..., k : k + span : f.down] * f.h[last - k]
    return total


def _by_windows(f: _Filter, shift: int, count: int) -> Array:
    if f.up == 1:
        windows = frames(f.inputs(shift, (count - 1) * f.down + f.terms), f.terms, f.down)
        return (windows * f.h[::-1]).sum(-1, f.x.dtype)
    step, phases = f.period
    phases = min(phases, count)
    newest, lags = np.divmod(shift % f.up + f.down * np.arange(phases)[:, None], f.up)
    rows, width, ages = -(-count // phases), int(newest[-1, 0]) + f.terms, np.arange(f.terms)
    x = frames(f.inputs(shift, (rows - 1) * step + width), width, step)
    windows = gather(x, xp.asarray(newest + ages, device=x.device), x.ndim - 1)
    total = (windows * f.taps(lags + f.up * ages[::-1])).sum(-1)
    return total.reshape(*x.shape[:-2], -1)[..., :count]


def _by_blocks(f: _Filter, shift: int, count: int) -> Array:
    """Rows of the signal times the blocks of a banded Toeplitz matrix."""
    step, phases = f.period
    # A GPU takes the signal whole, so it copies overlapping rows rather than add whole products.
    overlaps = f.x.device is GPU and _OVERLAP * f.terms <= _BLOCK[-1]
    least = _OVERLAP * f.terms if overlaps else f.terms - 1
    periods = -(-min(max(least, _BLOCK[0]), _BLOCK[-1]) // step)
    width, outputs = periods * step, periods * phases
    places = shift % f.up + f.down * np.arange(outputs)
    reach = int(places[-1]) // f.up + f.terms
    rows, blocks = -(-count // outputs), -(-reach // width)
    band = f.taps(places - f.up * (np.arange(reach)[:, None] - f.terms + 1))
    if overlaps:
        total = f.windows(shift, rows, reach, width).reshape(-1, reach) @ band
    else:  # all the signals are one matrix, and the rows between them are dropped
        rows += blocks - 1
        x = f.inputs(shift, rows * width).reshape(-1, width)
        parts = [band[k * width : (k + 1) * width] for k in range(blocks)]
        terms = (x[k : len(x) - blocks + 1 + k, : len(part)] @ part for k, part in enumerate(parts))
        total = reduce(add, terms)
    layout = (f.x.size // f.x.shape[-1], count), (rows * outputs, 1), 0
    return wrap(movement.view(load(total), layout)).reshape(*f.x.shape[:-1], count)


def is_finite(*arrays: Array) -> bool:
    """Reads the arrays. The zeros beside a band would spread an infinity or a NaN."""
    return known(xp.isfinite(sum([x.sum() for x in arrays])))


def filtered(
    h: Array,
    x: Array,
    shift: int,
    count: int,
    rates: tuple[int, int] = (1, 1),
    mode: str = "constant",
    value: Any = 0,
) -> Array:
    """The first `count` outputs. `h` and `x` have one dtype, and `x` goes on as in `stretch`."""
    f = _Filter(h, x, *rates, mode, value)
    signals, (step, phases) = x.size // x.shape[-1], f.period
    if signals * count * f.terms <= _FEW_PRODUCTS:
        return _by_windows(f, shift, count)
    is_wide = x.dtype.kind in "fc" and step <= _MOST_WASTE * f.terms and count >= _BLOCK[-1]
    if f.up == 1 and f.terms <= _FEW_TAPS:
        # The outputs that need nothing beyond the ends read `x` where it is.
        inner = -((shift - f.terms + 1) // f.down), -((shift - x.shape[-1]) // f.down)
        method, cuts = _by_shifts, [cut for cut in inner if 0 < cut < count]
    elif is_wide and is_finite(x, h, xp.asarray(value)):
        at_once = _SAMPLES_AT_ONCE * phases // (signals * max(step, phases))
        at_once = max(at_once, 8 * phases, 8 * f.terms)
        method, cuts = _by_blocks, [*range(0, count, at_once)]
    else:
        at_once = max(_PRODUCTS_AT_ONCE // (signals * f.terms), 8 * phases)
        method, cuts = _by_windows, [*range(0, count, at_once)]
    spans = list(pairwise(sorted({0, *cuts, count})))
    if x.device is GPU or len(spans) == 1:
        return method(f, shift, count)

    def part(start: int, stop: int) -> Array:
        is_small = signals * (stop - start) * f.terms <= _FEW_PRODUCTS
        return (_by_windows if is_small else method)(f, shift + start * f.down, stop - start)

    return joined((part(*span) for span in spans), count)  # parts keep the temporaries small
