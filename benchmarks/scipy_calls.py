"""Everyday calls of `mlx_array_api.scipy`, beside SciPy's and those of `cupyx.scipy`.

They were picked before they were timed.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import Any

import numpy as np
import scipy.ndimage
import scipy.signal
import scipy.sparse

from .case import Case, normal

_PACKAGES = {"numpy": "scipy", "mlx_array_api": "mlx_array_api.scipy", "cupy": "cupyx.scipy"}
_WITHOUT = frozenset({"PyTorch", "JAX"})
_SECTIONS = scipy.signal.butter(8, 0.2, output="sos")
_KERNEL = np.random.default_rng(1).standard_normal((5, 5)).astype("float32")

#: By a module's name: what is called, its inputs, and a function of the module and of those.
Table = dict[str, list[tuple[str, Any, Callable[..., Any]]]]


def _run(module: str, function: Callable[..., Any], xp: Any, *inputs: Any) -> Any:
    package = _PACKAGES[xp.__name__.rpartition(".")[2]]
    return function(importlib.import_module(f"{package}.{module}"), *inputs)


def _blobs(side: int, rng: np.random.Generator) -> Any:
    return scipy.ndimage.gaussian_filter(rng.standard_normal((side, side), "float32"), 3) > 0.05


def _images(side: int) -> Table:
    image, double = normal("float32", (side, side)), normal("float64", (side, side))
    volume = normal("float32", (side // 8,) * 3 if side <= 1024 else (256,) * 3)

    def with_kernel(rng: np.random.Generator) -> list[Any]:
        return [*image(rng), _KERNEL]

    def warp(rng: np.random.Generator) -> list[Any]:
        places = np.indices((side, side)) + rng.uniform(-2, 2, (2, side, side))
        return [*image(rng), places.astype("float32")]

    def mask(rng: np.random.Generator) -> list[Any]:
        return [_blobs(side, rng)]

    def labelled(rng: np.random.Generator) -> list[Any]:
        return [*double(rng), scipy.ndimage.label(_blobs(side, rng))[0], np.arange(1, 1001)]

    return {
        "ndimage": [
            ("gaussian_filter, sigma 3, float32", image, lambda m, x: m.gaussian_filter(x, 3)),
            ("gaussian_filter of a volume, float32", volume, lambda m, x: m.gaussian_filter(x, 1)),
            ("convolve, 5 x 5, float32", with_kernel, lambda m, x, w: m.convolve(x, w)),
            ("uniform_filter, 9 x 9, float64", double, lambda m, x: m.uniform_filter(x, 9)),
            ("sobel, float32", image, lambda m, x: m.sobel(x)),
            ("maximum_filter, 7 x 7, float32", image, lambda m, x: m.maximum_filter(x, 7)),
            ("median_filter, 3 x 3, float32", image, lambda m, x: m.median_filter(x, 3)),
            ("median_filter, 5 x 5, float32", image, lambda m, x: m.median_filter(x, 5)),
            ("binary_opening, twice", mask, lambda m, x: m.binary_opening(x, iterations=2)),
            (
                "map_coordinates, linear, float32",
                warp,
                lambda m, x, at: m.map_coordinates(x, at, order=1),
            ),
            (
                "rotate, cubic, float32",
                image,
                lambda m, x: m.rotate(x, 17, reshape=False, mode="mirror"),
            ),
            ("zoom, cubic, float64", double, lambda m, x: m.zoom(x, 1.5, mode="mirror")),
            ("label", mask, lambda m, x: m.label(x)[0]),
            ("mean by label, float64", labelled, lambda m, x, labels, i: m.mean(x, labels, i)),
        ],
        "fft": [
            ("rfft2, float32", image, lambda m, x: m.rfft2(x)),
            ("dctn, float32", image, lambda m, x: m.dctn(x, norm="ortho")),
            ("idst of rows, float64", double, lambda m, x: m.idst(x)),
        ],
    }


def _signals(length: int) -> Table:
    channels, long = normal("float64", (16, length // 16)), normal("float64", length)
    return {
        "signal": [
            (
                "convolve, 2,001 taps, float64",
                normal("float64", length, 2001),
                lambda m, x, h: m.convolve(x, h),
            ),
            (
                "sosfilt, float64",
                lambda rng: [*channels(rng), _SECTIONS],
                lambda m, x, sos: m.sosfilt(sos, x),
            ),
            ("welch, float64", channels, lambda m, x: m.welch(x, nperseg=1024)[1]),
            ("resample_poly, float64", long, lambda m, x: m.resample_poly(x, 3, 2)),
            ("savgol_filter, float64", channels, lambda m, x: m.savgol_filter(x, 21, 3)),
        ],
        "stats": [
            ("norm.logpdf, float64", long, lambda m, x: m.norm.logpdf(x, 0.5, 2.0)),
            ("gamma.cdf, float64", long, lambda m, x: m.gamma.cdf(x, 2.5, -6.0)),
        ],
    }


def _points(count: int, queries: int) -> Table:
    def curve(rng: np.random.Generator) -> list[Any]:
        x = np.cumsum(rng.uniform(0.5, 1.5, 10_000))
        return [x, np.sin(x / 5), rng.uniform(x[0], x[-1], queries)]

    def field(rng: np.random.Generator) -> list[Any]:
        return [rng.standard_normal((64,) * 3), np.linspace(0, 1, 64), rng.random((queries, 3))]

    near, far = [normal("float64", (count, d), (count, d)) for d in (3, 64)]
    return {
        "spatial.distance": [
            ("cdist, 3 features, float64", near, lambda m, a, b: m.cdist(a, b)),
            ("cdist, 64 features, float64", far, lambda m, a, b: m.cdist(a, b)),
            (
                "pdist, cityblock, float64",
                normal("float64", (count, 16)),
                lambda m, a: m.pdist(a, "cityblock"),
            ),
        ],
        "interpolate": [
            ("CubicSpline, float64", curve, lambda m, x, y, at: m.CubicSpline(x, y)(at)),
            (
                "RegularGridInterpolator, float64",
                field,
                lambda m, values, x, at: m.RegularGridInterpolator((x, x, x), values)(at),
            ),
        ],
    }


def _matrices(side: int) -> Table:
    @cache
    def laplacian(package: str) -> Any:
        """It is made once, in the first call."""
        line = scipy.sparse.diags_array([-1.0, 2.2, -1.0], offsets=[-1, 0, 1], shape=(side, side))
        sparse = importlib.import_module(package)
        kind = getattr(sparse, "csr_array", None) or sparse.csr_matrix
        return kind(scipy.sparse.csr_matrix(scipy.sparse.kronsum(line, line)))

    def cg(m: Any, b: Any) -> Any:
        return m.cg(laplacian(m.__package__.removesuffix(".linalg")), b, maxiter=20)[0]

    vector = normal("float64", side**2)
    return {
        "sparse": [
            ("product with a vector, float64", vector, lambda m, x: laplacian(m.__name__) @ x),
            (
                "product with 8 columns, float64",
                normal("float64", (side**2, 8)),
                lambda m, x: laplacian(m.__name__) @ x,
            ),
        ],
        "sparse.linalg": [("cg, 20 steps, float64", vector, cg)],
    }


def scipy_calls(device: str) -> Iterator[Case]:
    side = 1024 if device == "cpu" else 4096
    tables = _images(side), _signals(side**2), _points(2 * side, side**2), _matrices(side // 2)
    for table in tables:
        for module, rows in table.items():
            left_out = _WITHOUT | {"CuPy"} if module == "stats" else _WITHOUT  # it has none
            for name, data, function in rows:
                run = partial(_run, module, function)
                yield Case(f"{module}: {name}", data, run, needs_standard=True, left_out=left_out)
