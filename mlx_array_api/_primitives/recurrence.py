"""A linear recurrence with constant coefficients along the last axis: a cascade of IIR filters.

The inputs are `x` of shape (*groups, *rows, n), and `b` and `a` of shape (*groups, sections,
order + 1). The order is at least 1, and ``a[..., 0]`` counts as 1. Each section is in transposed
direct form II, whose states have the shape (*groups, *rows, sections, order):

    y[t] = b[0] * x[t] + z[0]
    z[k] = z[k + 1] + b[k + 1] * x[t] - a[k + 1] * y[t]

It cannot be composed. Blocks of matrix products would square a filter's condition number, and
carry a NaN to earlier outputs.
"""

from __future__ import annotations

from functools import cache, partial
from importlib import import_module
from types import ModuleType
from typing import Any

import mlx.core as mx
import numpy as np

from .._base import parallel
from .base import Primitive, Result, Spec, Value, like_first


def _by_samples(engine: Any, x: Value, b: Value, a: Value, zi: Value = None) -> list[Value]:
    """The definition, on NumPy or MLX, for all rows at once."""
    *groups, sections, width = b.shape
    shape = (*groups, *[1] * (x.ndim - 1 - len(groups)), sections, width)
    b, a = b.reshape(shape), a.reshape(shape)
    if zi is None:
        zi = engine.zeros((*x.shape[:-1], sections, width - 1), x.dtype)
    zero = engine.zeros((*x.shape[:-1], 1), x.dtype)
    states, outputs = [zi[..., s, :] for s in range(sections)], []
    for t in range(x.shape[-1]):
        value = x[..., t : t + 1]
        for s, z in enumerate(states):
            ahead = engine.concatenate([z, zero], -1) + b[..., s, :] * value
            value = ahead[..., :1]
            states[s] = ahead[..., 1:] - a[..., s, 1:] * value
        outputs.append(value)
    return [engine.concatenate(outputs, -1), engine.stack(states, -2)]


@cache
def _compiled_loops() -> ModuleType | None:
    try:
        return import_module("scipy.signal")
    except ImportError:
        return None


def _one_group(x: Value, b: Value, a: Value, zi: Value) -> list[Value]:
    signal = _compiled_loops()
    if signal is None:
        return _by_samples(np, x, b, a, zi)
    a = a.copy()
    a[:, 0] = 1
    if len(b) > 1 and b.shape[1] == 3:
        y, zf = signal.sosfilt(np.concatenate([b, a], 1), x, -1, np.moveaxis(zi, -2, 0))
        return [y, np.moveaxis(zf, 0, -2)]
    zf = np.empty_like(zi)
    for s in range(len(b)):
        x, zf[..., s, :] = signal.lfilter(b[s], a[s], x, -1, zi[..., s, :])
    return [x, zf]


def _host(x: Value, b: Value, a: Value, zi: Value = None) -> list[Value]:
    """SciPy's loop where that is installed, with the rows shared among threads."""
    groups = b.shape[:-2]
    if zi is None:
        zi = np.zeros((*x.shape[:-1], b.shape[-2], b.shape[-1] - 1), x.dtype)
    rows = x.shape[len(groups) :]
    cuts = [(g, cut) for g in np.ndindex(groups) for cut in parallel.parts(rows, (len(rows) - 1,))]
    if len(cuts) == 1 and not groups:
        return _one_group(x, b, a, zi)
    y, zf = np.empty(x.shape, x.dtype), np.empty(zi.shape, x.dtype)

    def work(part: tuple[Any, Any]) -> None:
        group, key = part[0], (*part[0], *part[1])
        y[key], zf[key] = _one_group(x[key], b[group], a[group], zi[key])

    parallel.each(work, cuts)
    return [y, zf]


def _with_states(x: Spec, b: Spec, a: Spec, zi: Spec) -> list[Result]:
    return [(x.shape, x.dtype), (zi.shape, x.dtype)]


#: From states of zero. With one result it can have an adjoint.
RECURRENCE = Primitive(
    "recurrence",
    like_first,
    lambda *inputs: _by_samples(mx, *inputs)[0],
    lambda *inputs: _host(*inputs)[0],
)
#: From the states of a fourth input. The second result is the final states.
RECURRENCE_FROM = Primitive("recurrence_from", _with_states, partial(_by_samples, mx), _host)
