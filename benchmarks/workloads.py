"""Unmodified SciPy and scikit-learn calls that spend their time in the array namespace."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import sklearn
from scipy import signal, special, stats
from scipy.optimize import elementwise
from scipy.spatial.transform import Rotation
from sklearn.decomposition import PCA
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.mixture import GaussianMixture

from .case import Case, normal


def dispatching(run: Callable[..., Any]) -> Callable[..., Any]:
    def call(xp: Any, *arrays: Any) -> Any:
        # NumPy runs as its users run it, with scikit-learn's dispatch off.
        with sklearn.config_context(array_api_dispatch=xp is not np), warnings.catch_warnings():
            warnings.simplefilter("ignore", ConvergenceWarning)  # the iterations are fixed
            return run(xp, *arrays)

    return call


def clusters(dtype: str, rows: int, columns: int) -> Callable[[np.random.Generator], list[Any]]:
    def data(rng: np.random.Generator) -> list[Any]:
        labels = rng.integers(0, 4, rows, np.int32)
        centres = rng.standard_normal((4, columns), dtype) * 2 / columns**0.5
        return [centres[labels] + normal(dtype, (rows, columns))(rng)[0], labels]

    return data


def _skewed(dtype: str, rows: int) -> Callable[[np.random.Generator], list[Any]]:
    """Data whose moments are not zero, so that answers can be compared by relative error."""
    return lambda rng: [x + 0.3 * x * x for x in normal(dtype, (rows, 50))(rng)]


def _describe(xp: Any, x: Any) -> Any:
    result = stats.describe(x)
    return (*result.minmax, result.mean, result.variance, result.skewness, result.kurtosis)


def _find_root(xp: Any, c: Any) -> Any:
    low = xp.zeros_like(c) - 4.0
    return elementwise.find_root(lambda x, c: x * x * x + x - c, (low, -low), args=(c,)).x


def _pca(xp: Any, x: Any, _: Any) -> Any:
    model = PCA(10, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0)
    return model.fit(x).explained_variance_


def _logistic(xp: Any, x: Any, y: Any) -> Any:
    return LogisticRegression(max_iter=10, tol=0).fit(x, y).coef_


def _mixture(xp: Any, x: Any, _: Any) -> Any:
    model = GaussianMixture(4, init_params="random_from_data", max_iter=5, tol=0, random_state=0)
    return model.fit(x).means_


def _cases(dtype: str, scale: int, label: str) -> Iterator[Case]:
    side = int(1000 * scale**0.5)
    table: list[tuple[str, Any, Callable[..., Any]]] = [
        (
            "logsumexp",
            normal(dtype, (500 * scale, 1000)),
            lambda xp, x: special.logsumexp(x, axis=1),
        ),
        ("stats.describe", _skewed(dtype, 10_000 * scale), _describe),
        ("rbf_kernel", normal(dtype, (side, 64), (side, 64)), lambda xp, x, y: rbf_kernel(x, y)),
        (
            "Rotation.as_euler",
            normal(dtype, (100_000 * scale, 4)),
            lambda xp, q: xp.cos(Rotation.from_quat(q).as_euler("xyz")),
        ),
        (
            "fftconvolve",
            normal(dtype, (side * 5 // 7,) * 2, (31, 31)),
            lambda xp, x, y: signal.fftconvolve(x, y),
        ),
        ("LogisticRegression", clusters(dtype, 10_000 * scale, 64), _logistic),
        ("GaussianMixture", clusters(dtype, 20_000 * scale, 20), _mixture),
        ("PCA", clusters(dtype, 4000 * scale, 200), _pca),
    ]
    if dtype == "float64":
        table.append(("find_root", normal(dtype, 20_000 * scale), _find_root))
    for name, data, run in table:
        # Iterations and ill-conditioned angles amplify the rounding of single precision.
        tolerance = 1e-6 if dtype == "float64" else 2e-2
        yield Case(name + label, data, dispatching(run), None, True, tolerance)


def workloads(device: str) -> Iterator[Case]:
    if device == "gpu":
        yield from _cases("float32", 70, "")  # each has 100 MB or more of input or output
    else:
        yield from _cases("float64", 1, "")
        yield from _cases("float64", 10, " (10x)")
