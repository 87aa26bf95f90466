"""One case for each kind of primitive, from which the routing table's rows are derived.

A *slow* row needs ``engine="mlx"`` to take at least twice the default engine's time.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .case import Case, normal

_SIZE = 2**20


def _with_indices(rng: np.random.Generator) -> list[Any]:
    return [*normal("float32", _SIZE)(rng), rng.permutation(_SIZE)]


def _assign(xp: Any, a: Any, index: Any) -> Any:
    result = a + 0.0
    result[index] = a
    return result


def _add_at(xp: Any, a: Any, index: Any) -> Any:
    if xp is not np:
        return a.at[index].add(a)
    result = a.copy()
    np.add.at(result, index, a)
    return result


def _positive_definite(rng: np.random.Generator) -> list[Any]:
    (a,) = normal("float64", (300, 300))(rng)
    return [a @ a.T / 300 + np.eye(300)]


def routing(device: str) -> Iterator[Case]:
    one, square = normal("float32", _SIZE), normal("float32", (1024, 1024))
    table: list[tuple[str, Any, Callable[..., Any]]] = [
        ("add, 16 elements", normal("float32", 16), lambda xp, a: a + a),
        ("add, 65,536 elements", normal("float32", 2**16), lambda xp, a: a + a),
        ("add", one, lambda xp, a: a + a),
        ("exp", one, lambda xp, a: xp.exp(a)),
        ("tanh", one, lambda xp, a: xp.tanh(a)),
        ("sum", one, lambda xp, a: xp.sum(a)),
        ("max", one, lambda xp, a: xp.max(a)),
        ("any", one, lambda xp, a: xp.any(a > 9)),
        ("argmax", one, lambda xp, a: xp.argmax(a)),
        ("cumulative_sum", one, lambda xp, a: xp.cumulative_sum(a)),
        ("sort", one, lambda xp, a: xp.sort(a, stable=False)),
        ("argsort", one, lambda xp, a: xp.argsort(a, stable=True)),
        (
            "searchsorted",
            one,
            lambda xp, a: xp.searchsorted(xp.linspace(-4, 4, 1000, dtype=a.dtype), a),
        ),
        ("cumulative_sum of integers", _with_indices, lambda xp, a, i: xp.cumulative_sum(i)),
        (
            "searchsorted of integers",
            _with_indices,
            lambda xp, a, i: xp.searchsorted(xp.arange(0, _SIZE, 1000), i),
        ),
        ("nonzero", one, lambda xp, a: xp.nonzero(a > 0)[0]),
        ("gather", _with_indices, lambda xp, a, index: a[index]),
        ("scatter", _with_indices, _assign),
        ("accumulate", _with_indices, _add_at),
        ("concat", one, lambda xp, a: xp.concat([a, a])),
        ("full", one, lambda xp, a: xp.full_like(a, 2.0)),
        ("rfft", one, lambda xp, a: xp.fft.rfft(a)),
        ("rfft of rows", square, lambda xp, a: xp.fft.rfft(a)),
        ("matmul", normal("float32", (500, 500)), lambda xp, a: a @ a),
        ("solve", _positive_definite, lambda xp, a: xp.linalg.solve(a, a)),
        ("cholesky", _positive_definite, lambda xp, a: xp.linalg.cholesky(a)),
        ("slogdet", _positive_definite, lambda xp, a: xp.linalg.slogdet(a)[1]),
        ("qr", _positive_definite, lambda xp, a: xp.linalg.qr(a)[1]),
        ("svd", _positive_definite, lambda xp, a: xp.linalg.svd(a)[1]),
        ("eigh", _positive_definite, lambda xp, a: xp.linalg.eigh(a)[0]),
    ]
    for name, data, run in table:
        yield Case(name, data, run)
