"""A wider look, with no targets: other library calls, and loops such as people write by hand."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from scipy import integrate, signal, special, stats
from scipy.spatial.transform import Rotation
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from .case import Case, normal
from .workloads import clusters, dispatching

Table = list[tuple[str, Any, Callable[..., Any]]]


def _heat(xp: Any, u: Any) -> Any:
    u = xp.asarray(u, copy=True)
    for _ in range(20):
        u[1:-1, 1:-1] = 0.25 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])
    return u


def _k_means(xp: Any, x: Any) -> Any:
    centres = x[:8]
    for _ in range(5):
        nearest = xp.argmin(xp.sum((x[:, None] - centres) ** 2, axis=-1), axis=1)
        centres = xp.stack([xp.mean(x[nearest == k], axis=0) for k in range(8)])
    return centres


def _shortest_paths(xp: Any, a: Any) -> Any:
    a = abs(a)
    for k in range(len(a)):
        a = xp.minimum(a, a[:, k : k + 1] + a[k])
    return a


def _recurrence(xp: Any, a: Any) -> Any:
    result = xp.zeros_like(a)
    for i in range(1, len(a)):
        result[i] = 0.9 * result[i - 1] + a[i]
    return result


def _labels(rng: np.random.Generator) -> list[Any]:
    return list(rng.integers(0, 5, (2, 200_000)))


def _calls() -> Table:
    table, series = normal("float64", (20_000, 50)), normal("float64", 200_000, 200_000)
    classes = clusters("float64", 20_000, 50)
    return [
        ("stats.zscore", table, lambda xp, x: stats.zscore(x)),
        ("stats.rankdata", table, lambda xp, x: stats.rankdata(x, axis=0)),
        ("stats.quantile", table, lambda xp, x: stats.quantile(x, 0.3)),
        ("special.softmax", table, lambda xp, x: special.softmax(x, axis=1)),
        ("special.ndtr", table, lambda xp, x: special.ndtr(x)),
        ("StandardScaler", table, lambda xp, x: StandardScaler().fit_transform(x)),
        ("MinMaxScaler", table, lambda xp, x: MinMaxScaler().fit_transform(x)),
        ("Ridge", table, lambda xp, x: Ridge(solver="svd").fit(x[:, 1:], x[:, 0]).coef_),
        ("GaussianNB", classes, lambda xp, x, y: GaussianNB().fit(x, y).predict_proba(x)),
        ("f1_score", _labels, lambda xp, a, b: metrics.f1_score(a, b, average=None)),
        ("r2_score", series, lambda xp, a, b: xp.asarray(metrics.r2_score(a, b))),
        ("signal.hilbert", series, lambda xp, a, b: signal.hilbert(a)),
        (
            "Rotation.as_matrix",
            normal("float64", (100_000, 4)),
            lambda xp, q: Rotation.from_quat(q).as_matrix(),
        ),
        (
            "tanhsinh",
            normal("float64", 2000),
            lambda xp, b: integrate.tanhsinh(lambda x: xp.exp(-x * x), 0, b).integral,
        ),
    ]


def _loops() -> Table:
    return [
        ("heat equation, 400 x 400", normal("float64", (400, 400)), _heat),
        ("heat equation, 1,200 x 1,200", normal("float64", (1200, 1200)), _heat),
        ("k-means", normal("float64", (50_000, 16)), _k_means),
        ("shortest paths", normal("float64", (450, 450)), _shortest_paths),
        ("recurrence over rows of 2,000", normal("float64", (300, 2000)), _recurrence),
    ]


def survey(device: str) -> Iterator[Case]:
    for name, data, run in _calls() + _loops():
        yield Case(name, data, dispatching(run), needs_standard=True)
