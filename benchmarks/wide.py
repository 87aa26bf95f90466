"""The wide set: calls drawn evenly from what SciPy and scikit-learn list as supporting the array
API, with plain programs and gradients. They were picked before any was timed; keep the losses.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
from scipy import differentiate, fft, integrate, optimize, signal, special, stats
from scipy.cluster.vq import whiten
from scipy.optimize.elementwise import find_root
from scipy.spatial.transform import Rotation
from sklearn import metrics, preprocessing
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.kernel_approximation import Nystroem
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.metrics import pairwise
from sklearn.mixture import GaussianMixture
from sklearn.naive_bayes import GaussianNB

from . import programs as pr
from .case import Case, normal
from .workloads import clusters, dispatching

Data = Callable[[np.random.Generator], list[Any]]
Calls = dict[str, Callable[..., Any]]


@cache
def _skewed(dtype: str, *shapes: Any) -> Data:
    """Positive data whose moments are not zero, so that relative errors mean something."""
    return lambda rng: [np.exp(0.5 * x) for x in normal(dtype, *shapes)(rng)]


def _labels(dtype: str, size: int) -> Data:
    def data(rng: np.random.Generator) -> list[Any]:
        scores = rng.random((size, 8), dtype) + 0.01
        return [scores / scores.sum(1, keepdims=True), *rng.integers(0, 8, (2, size))]

    return data


def _definite(dtype: str, *shape: int) -> Data:
    def data(rng: np.random.Generator) -> list[Any]:
        (a,), n = normal(dtype, shape)(rng), shape[-1]
        return [a + a.swapaxes(-1, -2) + (6 * n**0.5 * np.eye(n)).astype(dtype)]

    return data


def _mixture(xp: Any, x: Any, _: Any) -> Any:
    model = GaussianMixture(4, init_params="random_from_data", max_iter=5, tol=0, random_state=0)
    return model.fit(x).means_


def _randomized_pca(xp: Any, x: Any, _: Any) -> Any:
    model = PCA(10, svd_solver="randomized", power_iteration_normalizer="QR", random_state=0)
    return model.fit(x).explained_variance_


_TABLE: Calls = {
    "stats.zscore": lambda xp, x: stats.zscore(x),
    "stats.skew": lambda xp, x: stats.skew(x),
    "stats.gmean": lambda xp, x: stats.gmean(x),
    "stats.entropy": lambda xp, x: stats.entropy(x, axis=1),
    "stats.circmean": lambda xp, x: stats.circmean(x),
    "stats.quantile": lambda xp, x: stats.quantile(x, 0.3),
    "stats.trim_mean": lambda xp, x: stats.trim_mean(x, 0.1),
    "special.logsumexp": lambda xp, x: special.logsumexp(x, axis=1),
    "special.softmax": lambda xp, x: special.softmax(x, axis=1),
    "cluster.vq.whiten": lambda xp, x: whiten(x),
    "integrate.simpson": lambda xp, x: integrate.simpson(x, axis=1),
    "StandardScaler": lambda xp, x: preprocessing.StandardScaler().fit_transform(x),
    "MinMaxScaler": lambda xp, x: preprocessing.MinMaxScaler().fit_transform(x),
    "Normalizer": lambda xp, x: preprocessing.Normalizer().fit_transform(x),
    "PolynomialFeatures": lambda xp, x: preprocessing.PolynomialFeatures().fit_transform(x[:, :8]),
    "LedoitWolf": lambda xp, x: LedoitWolf().fit(x).covariance_,
    "Ridge": lambda xp, x: Ridge(solver="svd").fit(x[:, 1:], x[:, 0] + x[:, 1]).coef_,
    "PoissonRegressor": lambda xp, x: (
        PoissonRegressor(max_iter=5, tol=1e-30).fit(x[:, 1:], x[:, 0] + x[:, 1]).coef_
    ),
    "Nystroem": lambda xp, x: Nystroem(n_components=64, random_state=0).fit_transform(x),
    "option price": pr.option_price,
}
_SERIES: Calls = {
    "stats.rankdata": lambda xp, a, b: stats.rankdata(a),
    "stats.pearsonr": lambda xp, a, b: stats.pearsonr(a, a + b).statistic,
    "stats.ttest_ind": lambda xp, a, b: stats.ttest_ind(a, 1.1 * b).statistic,
    "special.ndtr": lambda xp, a, b: special.ndtr(a),
    "special.xlogy": lambda xp, a, b: special.xlogy(a, b),
    "integrate.cumulative_trapezoid": lambda xp, a, b: integrate.cumulative_trapezoid(a),
    "optimize.rosen_der": lambda xp, a, b: optimize.rosen_der(a),
    "fft.rfft": lambda xp, a, b: fft.rfft(a),
    "signal.hilbert": lambda xp, a, b: signal.hilbert(a),
    "signal.oaconvolve": lambda xp, a, b: signal.oaconvolve(a, b[:257]),
    "r2_score": lambda xp, a, b: metrics.r2_score(a, b),
    "mean_poisson_deviance": lambda xp, a, b: metrics.mean_poisson_deviance(a, b),
    "masked statistics": lambda xp, a, b: xp.std(a[b > 1.0]),
    "binned counts": lambda xp, a, b: xp.unique_counts(xp.astype(a * 50, xp.int32))[1],
    "sort by key": lambda xp, a, b: xp.take(a, xp.argsort(b, stable=True), axis=0),
    "Mandelbrot set": lambda xp, a, b: pr.mandelbrot(xp, a - 1.5, b - 1.0),
}
_CLASSES: Calls = {
    "PCA, full": lambda xp, x, y: PCA(8, svd_solver="full").fit(x).explained_variance_,
    "PCA, randomized": _randomized_pca,
    "LinearDiscriminantAnalysis": lambda xp, x, y: LinearDiscriminantAnalysis().fit(x, y).coef_,
    "LogisticRegression": lambda xp, x, y: LogisticRegression(max_iter=10, tol=0).fit(x, y).coef_,
    "GaussianNB": lambda xp, x, y: GaussianNB().fit(x, y).predict_proba(x),
    "GaussianMixture": _mixture,
    "k-means": lambda xp, x, y: xp.sum(pr.k_means(xp, x) ** 2),
}
_LABELS: Calls = {
    "f1_score": lambda xp, p, a, b: metrics.f1_score(a, b, average=None),
    "accuracy_score": lambda xp, p, a, b: metrics.accuracy_score(a, b),
    "log_loss": lambda xp, p, a, b: metrics.log_loss(a, p),
    "LabelEncoder": lambda xp, p, a, b: preprocessing.LabelEncoder().fit_transform(a),
}
_PAIRS: Calls = {
    "rbf_kernel": lambda xp, x, y: pairwise.rbf_kernel(x, y),
    "cosine_similarity": lambda xp, x, y: pairwise.cosine_similarity(x, y),
    "n-body forces": lambda xp, x, y: pr.n_body(xp, x[: len(x) // 2, :3]),
}
_QUATERNIONS: Calls = {
    "Rotation.as_euler": lambda xp, q: xp.cos(Rotation.from_quat(q).as_euler("xyz")),
    "Rotation.apply": lambda xp, q: Rotation.from_quat(q).apply(q[:, 1:]),
}
_SOLVERS: Calls = {
    "elementwise.find_root": lambda xp, c: (
        find_root(lambda x, c: x * x * x + x - c, (c * 0 - 4, c * 0 + 4), args=(c,)).x
    ),
    "differentiate.derivative": lambda xp, c: differentiate.derivative(xp.sin, c).df,
}
_GRID: Calls = {
    "signal.fftconvolve": lambda xp, u: signal.fftconvolve(u, u[:31, :31]),
    "Jacobi steps": pr.jacobi,
    "conjugate gradients": pr.conjugate_gradients,
    "spectral diffusion": pr.spectral_diffusion,
    "power iteration": pr.power_iteration,
}
_MATRIX: Calls = {
    "linalg.solve": lambda xp, a: xp.linalg.solve(a, a[:, :8] + 1.0),
    "linalg.eigh": lambda xp, a: xp.linalg.eigh(a)[0],
}


def _cases(dtype: str, on_cpu: bool) -> Iterator[Case]:
    rows, size, side = (20_000, 2**19, 500) if on_cpu else (500_000, 2**24, 2500)
    pairs, heads = (1500, 4) if on_cpu else (8000, 64)
    families: list[tuple[Data, Calls]] = [
        (_skewed(dtype, (rows, 64)), _TABLE),
        (_skewed(dtype, size, size), _SERIES),
        (clusters(dtype, rows, 64), _CLASSES),
        (_labels(dtype, size // 4), _LABELS),
        (normal(dtype, (pairs, 64), (pairs, 64)), _PAIRS),
        (normal(dtype, (4 * rows, 4)), _QUATERNIONS),
        (normal(dtype, 2 * rows), _SOLVERS),
        (normal(dtype, (side, side)), _GRID),
        (_definite(dtype, side, side), _MATRIX),
        (_definite(dtype, rows, 4, 4), {"linalg.inv of 4 x 4": lambda xp, a: xp.linalg.inv(a)}),
        (normal(dtype, *[(heads, 512, 64)] * 3), {"attention": pr.attention}),
    ]
    # Iterative fits magnify rounding, and sums of millions of singles differ between libraries.
    tolerance = 1e-2 if dtype == "float32" else 1e-6
    for data, calls in families:
        for name, run in calls.items():
            yield Case(f"{name}, {dtype}", data, dispatching(run), None, True, tolerance)
    for name, data, run in [
        ("GELU", normal(dtype, size), pr.gelu_loss),
        ("layer norm", normal(dtype, (size // 1024, 1024), 1024), pr.layer_norm_loss),
        ("a stencil", normal(dtype, (side, side)), pr.stencil_loss),
        ("a network", normal(dtype, (64, 128), (rows, 64)), pr.network_loss),
    ]:
        yield Case(f"gradient of {name}, {dtype}", data, run, None, True, tolerance, gradient=True)


def wide(device: str) -> Iterator[Case]:
    for dtype in ("float32", "float64"):
        yield from _cases(dtype, device == "cpu")
