"""Programs that MLX, left to itself, gets wrong on some device."""

from __future__ import annotations

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

import mlx_array_api as xp

from .._base import config
from .._primitives.base import Kernel, Value
from .values import Check, WrongValue, compare, sample, widened

_LARGE = 2**18 + 1  # so that every device fuses unasked


def many_operands_in_one_run() -> None:
    def piecewise(m: Any, x: Value) -> Value:
        out = x
        for step in range(1, 13):
            out = m.where(x < step / 4 - 1.6, out, x * (1 + step / 16) + (step + 0.25))
        return out

    def horner(m: Any, x: Value) -> Value:
        out = x
        for step in range(1, 32):
            out = out * x + 1 / step
        return out

    x = sample((_LARGE,), "float32")
    for function, data in (piecewise, x), (horner, np.abs(np.tanh(x))):
        result = function(xp, xp.asarray(data))
        compare(function.__name__, result, function(np, data), 64, 1)


def fusion_keeps_accuracy() -> None:
    x = np.abs(sample((_LARGE,), "float32")) + np.float32(0.5)
    programs: dict[str, Kernel] = {
        "log1p": lambda m, x: m.log1p(x / 4096) * 2,
        "logaddexp": lambda m, x: m.logaddexp(-4 * x, x * 0) * 2,
        "pow": lambda m, x: m.pow(-x, m.floor(x) + 21) * 2,
        "remainder": lambda m, x: m.remainder(x * 2**20, x * 0 + 0.375) * 2,
    }
    for name, program in programs.items():
        compare(name, program(xp, xp.asarray(x)), program(np, widened(x)), 16)


def rows_of_a_real_fft_stay_apart() -> None:
    x = sample((4, 64), "float32")
    x[0, 5], x[2] = np.nan, x[2] * 1e12
    spectra = np.fft.rfft(x)
    compare("rfft", xp.fft.rfft(xp.asarray(x))[1::2], spectra[1::2], 64, 8)
    compare("irfft", xp.fft.irfft(xp.asarray(spectra))[1::2], x[1::2], 64, 1)


def writes_of_eight_bytes() -> None:
    for dtype in ("int64", "complex64"):
        data = sample((6, 6), dtype)
        x = xp.asarray(data)
        for m, target in (xp, x), (np, data):
            m.reshape(target[1:], (-1, 5))[:, 1:3] = 1
            target[[0, 5], [5, 0]] = 2
            target[target == 1] = m.asarray(np.arange(12).astype(dtype))
        compare(dtype, x, data)


def doubles_are_not_narrowed() -> None:
    data = np.array([0.1, 1e300, 1 + 2.0**-50])
    compare("float64", xp.asarray(data) * 3 - 1, data * 3 - 1, 1)
    compare("complex128", xp.asarray(data) * 1j, data * 1j)


def long_sums() -> None:
    compare("sum", xp.sum(xp.ones(20_000_000, dtype=xp.float32)), 2e7, 4)


def long_ranges() -> None:
    compare("arange", xp.arange(2**24 + 10)[-3:], np.arange(2**24 + 7, 2**24 + 10))
    compare("arange", xp.arange(2**53 + 1, 2**53 + 4), [2**53 + 1, 2**53 + 2, 2**53 + 3])


def integers_wrap() -> None:
    least = xp.full(_LARGE, -(2**31), dtype=xp.int32)
    compare("overflow", xp.any(least - 1 < least), False)
    compare("division", (least // -1)[0], -(2**31))


def nan_in_reductions() -> None:
    for size in (100, _LARGE):
        x = sample((size,), "float32")
        x[[size // 2, -1]] = np.nan
        for name in ("max", "min", "argmax", "argmin"):
            compare(name, getattr(xp, name)(xp.asarray(x)), getattr(np, name)(x))


def errors_are_raised() -> None:
    calls: dict[type[Exception], Kernel] = {
        IndexError: lambda: xp.arange(5)[xp.asarray([1]) * 10**9],
        np.linalg.LinAlgError: lambda: xp.linalg.inv(xp.zeros((2, 2))),
    }
    for error, call in calls.items():
        try:
            xp.eval(call())
        except error:
            continue
        raise WrongValue(f"no {error.__name__} was raised")


def numpy_keeps_its_memory() -> None:
    data = np.ones(_LARGE, "float32")
    doubled = xp.asarray(data, copy=True) * 2
    data[:] = 0
    compare("from_dlpack", np.from_dlpack(doubled, device="cpu"), data + 2)


def other_threads_can_read() -> None:
    x = xp.arange(_LARGE) * 2
    with ThreadPoolExecutor(1) as pool:
        compare("read", pool.submit(np.array, x).result(), np.arange(_LARGE) * 2)


def gradients() -> None:
    x = sample((50,), "float32")
    compare("grad", xp.grad(lambda y: xp.sum(xp.sin(y)))(xp.asarray(x)), np.cos(x), 16, 1)


def subnormals() -> str:
    half = float(
        xp.asarray(np.finfo("float32").smallest_normal) * xp.full((), 0.5, dtype=xp.float32)
    )
    if half not in (0, 2.0**-127):
        raise WrongValue(f"half of the least normal float32 is {half}")
    return f"float32 subnormals are {'kept' if half else 'flushed to zero'}"


_TRAPS: tuple[Check, ...] = (
    many_operands_in_one_run,
    fusion_keeps_accuracy,
    rows_of_a_real_fft_stay_apart,
    writes_of_eight_bytes,
    doubles_are_not_narrowed,
    long_sums,
    long_ranges,
    integers_wrap,
    nan_in_reductions,
    errors_are_raised,
    numpy_keeps_its_memory,
    other_threads_can_read,
    gradients,
    subnormals,
)


def _on_mlx(trap: Check) -> str | None:
    with config.override(engine="mlx"):
        return trap()


def checks() -> Iterator[tuple[str, Check]]:
    for trap in _TRAPS:
        yield f"trap/{trap.__name__}", partial(_on_mlx, trap)
