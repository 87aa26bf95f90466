"""fft, spatial.distance, interpolate, special and linalg give SciPy's values and errors."""

import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import interpolate
from mlx_array_api.scipy.spatial import distance
from tests.scipy.compare import agree, refused_alike, scipy
from tests.support import array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")

MATRIX = sample((6, 5), "float64")
METRICS = "euclidean sqeuclidean cityblock chebyshev cosine canberra braycurtis"


@pytest.mark.parametrize("type", [1, 2, 3, 4])
def test_cosine_and_sine_transforms(type):
    for name in ("dctn", "idctn", "dstn", "idstn"):
        agree(f"fft.{name}", MATRIX, type, norm="ortho")
        agree(f"fft.{name}", MATRIX.astype("complex64"), type, (2, 7))
    agree("fft.dct", sample(10_000, "float64"), type, norm="forward")


def test_fourier_and_hankel_transforms():
    for name in ("fft2", "rfftn", "irfft", "hfftn", "ihfft2"):
        agree(f"fft.{name}", MATRIX.astype("float32"), norm="forward")
    agree("fft.fftn", sample((3, 4), "int8"), (-1, 6))
    for name in ("fht", "ifht"):
        agree(f"fft.{name}", MATRIX, 0.2, 1.5, 0.1, 0.3)
    refused_alike("fft.fftn", MATRIX, axes=(0, 0))
    refused_alike("fft.dct", MATRIX, 5)
    refused_alike("fft.rfft", MATRIX * 1j)


@pytest.mark.parametrize("features", [3, 12])
def test_distances(features):
    a, b = sample((9, features), "float64"), sample((5, features), "float64", 1)
    w = np.arange(features) / 2
    for metric in METRICS.split():
        agree("spatial.distance.cdist", a, b, metric)
        agree("spatial.distance.pdist", a, metric, w=w)
    for metric in ("correlation", "seuclidean", "mahalanobis"):
        agree("spatial.distance.cdist", a, b, metric, ulps=10_000)
    for metric in ("hamming", "jaccard"):
        agree("spatial.distance.cdist", a > 0, b > 0, metric)
    agree("spatial.distance.pdist", a.astype("float32"), "minkowski", p=1.5)
    refused_alike("spatial.distance.cdist", a, b[:, 1:])


def test_near_points_keep_their_digits():
    a, b = array([[1e8, 0.0]]), array([[1e8, 1e-3]])
    assert float(distance.cdist(a, b)[0, 0]) == pytest.approx(1e-3, rel=1e-14)
    assert float(distance.cdist(a, b, "cosine")[0, 0]) == pytest.approx(5e-23, rel=1e-14, abs=0)


def test_squareform():
    vector = sample(15, "int16")
    agree("spatial.distance.squareform", vector)
    agree("spatial.distance.squareform", scipy.spatial.distance.squareform(vector))
    refused_alike("spatial.distance.squareform", MATRIX[:5])


@pytest.mark.parametrize("count", [2, 3, 4, 150])
@pytest.mark.parametrize("ends", ["not-a-knot", "periodic", ((2, [1, 2]), "not-a-knot")], ids=str)
def test_cubic_splines(count, ends):
    x, y = np.cumsum(0.1 + sample(count, "float64") ** 2), sample((2, count), "float64")
    y[:, -1] = y[:, 0]
    theirs = scipy.interpolate.CubicSpline(x, y, 1, ends)
    spline = interpolate.CubicSpline(array(x), array(y), 1, ends)
    at = np.linspace(-0.2, x[-1] + 0.2, 12).reshape(3, 4)
    for use in (lambda f: f.c, lambda f: f(at, 1), lambda f: f.integrate(x[-1] + 1, -1)):
        assert_same(use(spline), use(theirs), 10_000, np.abs(use(theirs)).max())


def test_many_points_find_their_intervals():
    x, y = np.cumsum(0.1 + sample(11, "float64") ** 2), sample(11, "float64")
    at = np.concatenate([x, [np.nan], np.linspace(-1, x[-1] + 1, 70_000)])
    expected = scipy.interpolate.CubicSpline(x, y)(at, 3)  # which jumps at the knots
    assert_same(interpolate.CubicSpline(x, y)(array(at), 3), expected, 10_000, 1)
    agree("spatial.distance.cdist", sample((300, 10), "float64"), sample((250, 10), "float64", 1))


def test_a_spline_has_scipys_other_methods_and_pickles():
    spline = pickle.loads(pickle.dumps(interpolate.CubicSpline([0, 1, 2], [-1, 0.25, 1])))
    roots = spline.roots()
    assert type(roots) is xp.Array
    np.testing.assert_allclose(spline(roots), 0, atol=1e-14)
    refused_alike("interpolate.CubicSpline", [0, 2, 1], [1, 2, 3])


@pytest.mark.parametrize("method", ["linear", "nearest"])
@pytest.mark.parametrize("fill", [None, -1.0])
def test_interpolation_on_a_grid(method, fill):
    grid, at = ([5, 3, 2, 1, 0.5, 0], np.arange(5.0)), 2 + 2 * sample((20, 2), "float64")
    at[0, 0] = np.nan
    agree("interpolate.interpn", grid, MATRIX, at, method, False, fill)
    with pytest.raises(ValueError, match="out of bounds in dimension 0"):
        interpolate.RegularGridInterpolator(grid, MATRIX, method)(at)


def test_logsumexp_and_softmax():
    agree("special.logsumexp", MATRIX * 500, 1)
    agree("special.logsumexp", np.array([0.0, -50.0]))
    agree("special.logsumexp", MATRIX, 0, MATRIX[::-1], return_sign=True)
    agree("special.softmax", MATRIX.astype("float32") * 100, 0)
    agree("special.log_softmax", MATRIX * 500)


def test_linalg_has_scipys_defaults():
    definite = MATRIX.T @ MATRIX + np.eye(5)
    for name in ("cholesky", "det", "inv", "eigvalsh", "svdvals", "pinv", "norm", "lu"):
        agree(f"linalg.{name}", definite, ulps=1000)
    agree("linalg.solve", np.triu(definite), MATRIX[0], assume_a="pos", ulps=1000)
    agree("linalg.norm", np.array([3e200, 4e200]))
    refused_alike("linalg.solve", definite * np.nan, MATRIX[0])
