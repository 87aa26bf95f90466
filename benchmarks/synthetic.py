"""Chains of elementwise operations, single kernels, and work on tiny arrays."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from math import isqrt
from typing import Any

import numpy as np

from .case import Case, normal

# Written as text so that numexpr runs the very same formula.
CHAINS = {
    "polynomial": "(((0.5 * a + 1.5) * a - 2.0) * a + 3.0) * a - b",
    "three inputs": "a * b + b * c - 2.0 * a * c + 1.0",
    "distance": "sqrt((a - b) * (a - b) + (b - c) * (b - c) + 1.0) / 3.0",
    "gaussian": "0.4 * exp(-0.5 * ((a - b) / 1.5) * ((a - b) / 1.5)) + c",
    "GELU": "0.5 * a * (1.0 + tanh(0.7978845608 * (a + 0.044715 * a * a * a)))",
    "Huber loss": "where(abs(a - b) < 1.0, 0.5 * (a - b) * (a - b), abs(a - b) - 0.5)",
}


def _chain(formula: str) -> Callable[..., Any]:
    """A plain function of the formula, which the libraries that compile can trace whole."""
    return eval("lambda xp, a, b, c: " + re.sub(r"\b(\w+)\(", r"xp.\1(", formula))


def chains(device: str) -> Iterator[Case]:
    size = 2**22 if device == "cpu" else 2**26
    for dtype in ("float32", "float64") if device == "cpu" else ("float32",):
        for name, formula in CHAINS.items():
            yield Case(
                f"{name}, {dtype}",
                normal(dtype, size, size, size),
                _chain(formula),
                formula,
                compiles=True,
            )


def _well_conditioned(dtype: str, n: int) -> Callable[[np.random.Generator], list[Any]]:
    def data(rng: np.random.Generator) -> list[Any]:
        a, b = normal(dtype, (n, n), (n, 8))(rng)
        return [a + 3 * isqrt(n) * np.eye(n, dtype=dtype), b]

    return data


def _sort(xp: Any, a: Any) -> Any:
    return xp.sort(a) if xp.__name__ == "mlx.core" else xp.sort(a, stable=False)


def kernels(device: str) -> Iterator[Case]:
    on_cpu = device == "cpu"
    size, side = (2**22, 1000) if on_cpu else (2**26, 4096)
    for dtype in ("float32", "float64") if on_cpu else ("float32",):
        one, two = normal(dtype, size), normal(dtype, size, size)
        matrix = normal(dtype, (isqrt(size), isqrt(size)))
        table: list[tuple[str, Any, Callable[..., Any]]] = [
            ("add", two, lambda xp, a, b: a + b),
            ("exp", one, lambda xp, a: xp.exp(a)),
            ("sum", one, lambda xp, a: xp.sum(a)),
            ("sum of columns", matrix, lambda xp, a: xp.sum(a, axis=0)),
            ("max of rows", matrix, lambda xp, a: xp.max(a, axis=1)),
            ("var", one, lambda xp, a: xp.var(a)),
            ("argmax", one, lambda xp, a: xp.argmax(a)),
            ("cumulative_sum", one, lambda xp, a: xp.cumulative_sum(a)),
            ("sort", normal(dtype, size // 4), _sort),
            ("mask", one, lambda xp, a: a[a > 0]),
            ("rfft", normal(dtype, size // 4), lambda xp, a: xp.fft.rfft(a)),
            ("rfft of rows", matrix, lambda xp, a: xp.fft.rfft(a)),
            ("matmul", normal(dtype, (side, side), (side, side)), lambda xp, a, b: a @ b),
            ("x.T @ x", normal(dtype, (20 * side, side // 4)), lambda xp, a: a.T @ a),
        ]
        if on_cpu:
            table += [
                ("solve", _well_conditioned(dtype, 600), lambda xp, a, b: xp.linalg.solve(a, b)),
                (
                    "svd",
                    normal(dtype, (1000, 200)),
                    lambda xp, a: xp.linalg.svd(a, full_matrices=False)[1],
                ),
            ]
        for name, data, run in table:
            yield Case(f"{name}, {dtype}", data, run)


def _arithmetic(xp: Any, a: Any, b: Any) -> Any:
    for _ in range(200):
        c = (a * b + a) / 2.0 - b
        float(xp.sum(c))
    return c


def _branching(xp: Any, a: Any, b: Any) -> Any:
    for _ in range(200):
        step = xp.where(a > b, xp.exp(-xp.abs(a)), b)
        if bool(xp.all(xp.isfinite(step))):
            a = a - 0.01 * step
    return a


def _indexing(xp: Any, a: Any, b: Any) -> Any:
    a = a + 0.0
    for i in range(200):
        gaps = a[1:] - b[:-1]
        a[i % 16] = float(xp.max(gaps)) / 4
    return a


def small(device: str) -> Iterator[Case]:
    for run in (_arithmetic, _branching, _indexing):
        yield Case(f"{run.__name__[1:]}, 16 elements", normal("float32", 16, 16), run)


def _write_and_read(xp: Any, a: Any) -> Any:
    for i in range(1000):
        a[i] = i
        float(a[i // 2])
    return a[:1000] + 0.0


def writes(device: str) -> Iterator[Case]:
    for size in (1000, 10_000_000):
        yield Case(
            f"x[i] = v and a read, {size:,} elements", normal("float32", size), _write_and_read
        )
