"""Time a few calls beside NumPy. No speed counts as a failure."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from timeit import repeat

import numpy as np

import mlx_array_api as xp

from .._primitives.base import Kernel
from .values import Check, sample

_CALLS: dict[str, tuple[tuple[int, ...], Kernel]] = {
    "formula": ((2**22,), lambda m, x: m.exp(-x * x / 2) * m.tanh(x) + 1),
    "sum": ((2**22,), lambda m, x: m.sum(x)),
    "sort": ((2**20,), lambda m, x: m.sort(x)),
    "matmul": ((1024, 1024), lambda m, x: x @ x),
    "rfft": ((256, 4096), lambda m, x: m.fft.rfft(x)),
}


def _milliseconds(call: Callable[[], object]) -> float:
    return min(repeat(call, number=1, repeat=5)) * 1000


def _time(name: str) -> str:
    shape, call = _CALLS[name]
    data = sample(shape, "float32")
    x = xp.asarray(data)
    ours, theirs = (
        _milliseconds(lambda: xp.eval(call(xp, x))),
        _milliseconds(lambda: call(np, data)),
    )
    return f"{f'{name} of float32{list(shape)}':<32}{ours:8.2f} ms, NumPy {theirs:8.2f} ms"


def checks() -> Iterator[tuple[str, Check]]:
    for name in _CALLS:
        yield f"time/{name}", partial(_time, name)
