"""Cases for our ndimage, fft, spatial.distance, interpolate, special and linalg."""

from __future__ import annotations

from operator import attrgetter
from typing import Any

import numpy as np

from mlx_array_api import special

from .ours import call, exempt

_rng = np.random.default_rng(0)


def _spaced(*shape: int) -> Any:
    """Numbers from 0 to 3 in random order, too far apart for a small step to swap two."""
    size = int(np.prod(shape))
    return (3 * (_rng.permutation(size) + _rng.uniform(0.2, 0.8, size)) / size).reshape(shape)


def each(module: str, names: str, *arguments: Any, note: str = "", **keywords: Any) -> None:
    for name in names.split():

        def run(sp: Any, *args: Any, name: str = name) -> Any:
            return attrgetter(f"{module}.{name}")(sp)(*args, **keywords)

        call(f"{module}.{name} {note}".strip(), run, *arguments)


IMAGE, KERNEL, LINE, TAPS = _spaced(4, 5), _spaced(2, 3) - 1.2, _spaced(6), _spaced(3)
LABELS = np.arange(20).reshape(4, 5) % 3
POINTS = np.array([[0.3, 2.6, -1.4, 4.2], [1.2, 3.7, 0.6, 6.3]])

each("ndimage", "correlate convolve", IMAGE, KERNEL)
each("ndimage", "correlate", IMAGE, [[0.0, 1.0]], note="at a weight of 0")
each("ndimage", "correlate1d convolve1d", IMAGE, TAPS, mode="wrap")
each("ndimage", "gaussian_filter gaussian_filter1d", IMAGE, 0.8, order=1)
each("ndimage", "gaussian_laplace gaussian_gradient_magnitude", IMAGE, 0.8)
each("ndimage", "laplace prewitt sobel spline_filter spline_filter1d", IMAGE)
each("ndimage", "uniform_filter uniform_filter1d minimum_filter minimum_filter1d", IMAGE, size=3)
each("ndimage", "maximum_filter maximum_filter1d median_filter", IMAGE, size=3)
each("ndimage", "median_filter", IMAGE, size=6, note="by sorting")
each("ndimage", "rank_filter", IMAGE, rank=1, size=2)
each("ndimage", "percentile_filter", IMAGE, percentile=30, size=3, mode="mirror")
each("ndimage", "grey_opening grey_closing white_tophat black_tophat", IMAGE, size=2)
each("ndimage", "morphological_gradient morphological_laplace", IMAGE, size=3)
for _name in ("grey_erosion", "grey_dilation"):
    call(
        f"ndimage.{_name}",
        lambda sp, x, s, name=_name: getattr(sp.ndimage, name)(x, structure=s),
        IMAGE,
        KERNEL,
    )
for _order, _mode in [(1, "constant"), (2, "reflect"), (3, "mirror"), (3, "nearest"), (1, "wrap")]:
    _note = f"of order {_order}, {_mode}"
    each("ndimage", "map_coordinates", IMAGE, POINTS, note=_note, order=_order, mode=_mode)
each("ndimage", "affine_transform", IMAGE, [[0.9, 0.2], [-0.1, 1.1]], [0.13, 0.27], mode="mirror")
each("ndimage", "shift", IMAGE, [0.3, -1.2], mode="grid-constant")
each("ndimage", "shift", IMAGE, [0.0, 0.0], note="by 0", mode="mirror")
each("ndimage", "shift", IMAGE, [0.0, 0.0], note="by 0, nearest", mode="nearest")
each("ndimage", "rotate", IMAGE, 20.0, mode="grid-wrap")
each("ndimage", "zoom", IMAGE, zoom=1.5)
_STATISTICS = "sum sum_labels mean variance standard_deviation minimum maximum center_of_mass"
each("ndimage", _STATISTICS, IMAGE, labels=LABELS, index=[2, 1])
each("ndimage", _STATISTICS, IMAGE, labels=LABELS, note="of one region")
exempt("ndimage", "binary_closing binary_dilation binary_erosion binary_fill_holes label")
exempt("ndimage", "binary_hit_or_miss binary_opening binary_propagation")

for _name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    each("fft", f"{_name} {_name}2 {_name}n", KERNEL)
each("fft", "fftshift ifftshift dctn idctn dstn idstn", KERNEL)
for _type in (1, 2, 3, 4):
    each("fft", "dct idst", LINE, note=f"of type {_type}", type=_type, norm="ortho")
    each("fft", "dst idct", TAPS, note=f"of type {_type}", type=_type)
each("fft", "fht ifht", LINE, dln=0.3, mu=0.5, bias=0.1)
exempt("fft", "fftfreq rfftfreq")

_METRICS = "euclidean sqeuclidean cityblock chebyshev cosine correlation canberra braycurtis"
for _metric in [*_METRICS.split(), "seuclidean", "mahalanobis"]:
    each("spatial.distance", "cdist", _spaced(3, 3), _spaced(2, 3), note=_metric, metric=_metric)
each("spatial.distance", "pdist", _spaced(3, 10), metric="minkowski", p=3)
call("spatial.distance.cdist to itself", lambda sp, x: sp.spatial.distance.cdist(x, x), KERNEL)
each("spatial.distance", "squareform", LINE)

KNOTS, AT = np.sort(_spaced(6)), np.array([-0.2, 0.9, 2.1])
for _ends in ("not-a-knot", "natural", ((1, 0.5), "not-a-knot")):
    call(
        f"interpolate.CubicSpline {_ends}",
        lambda sp, x, y, at, ends=_ends: sp.interpolate.CubicSpline(x, y, bc_type=ends)(at),
        KNOTS,
        LINE,
        AT,
    )
call(
    "interpolate.CubicSpline integral",
    lambda sp, x, y, b: sp.interpolate.CubicSpline(x, y).integrate(0.5, b),
    KNOTS,
    LINE,
    2.1,
)
_GRID = [0.0, 3.0], [0.0, 1.0, 3.0], KERNEL, [[0.4, 0.3], [2.2, 1.6]]
call(
    "interpolate.RegularGridInterpolator",
    lambda sp, x, y, v, at: sp.interpolate.RegularGridInterpolator((x, y), v)(at),
    *_GRID,
)
call("interpolate.interpn", lambda sp, x, y, v, at: sp.interpolate.interpn((x, y), v, at), *_GRID)

each("special", "logsumexp softmax log_softmax", LINE)
call("special.logsumexp weighted", lambda sp, a, b: sp.special.logsumexp(a, b=b), TAPS, [1, 0, 2])
exempt("special", " ".join(special.__all__))  # SciPy calls these, so cases.py has them

SQUARE = _spaced(3, 3)
DEFINITE = SQUARE @ SQUARE.T / 4 + np.eye(3)
each("linalg", "det inv expm lu norm pinv qr svdvals", SQUARE)
each("linalg", "cholesky eigvalsh", DEFINITE)
each("linalg", "solve solve_triangular", DEFINITE, TAPS)
each("linalg", "svd", SQUARE, compute_uv=False)
call("linalg.eigh", lambda sp, a: [x * x for x in sp.linalg.eigh(a)], DEFINITE)
for _name in ("cho_factor", "cho_solve"):
    call(
        f"linalg.{_name}",
        lambda sp, a, b: sp.linalg.cho_solve(sp.linalg.cho_factor(a), b),
        DEFINITE,
        TAPS,
    )
