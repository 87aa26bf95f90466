"""ndimage gives SciPy's values, dtypes and errors."""

import gc
from contextlib import nullcontext

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import _blocks, ndimage
from tests.scipy.compare import agree, refused_alike, scipy
from tests.standins import standing_in
from tests.support import array, default_device, sample

pytestmark = pytest.mark.usefixtures("engine")

IMAGE, BYTES, MASK = sample((7, 9), "float64"), sample((7, 9), "uint8"), sample((20, 23), "bool")
RING = np.array([[1, 1, 0, 1], [1, 0, 0, 1], [0, 1, 1, 1]])
FILTER_MODES = ["reflect", "mirror", "nearest", "wrap", "constant"]


@pytest.mark.parametrize("mode", FILTER_MODES)
def test_filters(mode):
    edge = {"mode": mode, "cval": 2}
    agree("ndimage.correlate", IMAGE, sample((2, 3), "complex128"), origin=(-1, 1), **edge)
    agree("ndimage.convolve", IMAGE, sample((4, 20), "float64"), origin=1, **edge)
    agree("ndimage.convolve1d", IMAGE.astype("float32"), [1, 2, -4, 3], 0, **edge)
    agree("ndimage.gaussian_filter", IMAGE, (0.7, 3), (2, 1), **edge)
    agree("ndimage.gaussian_gradient_magnitude", IMAGE, 1, axes=1, **edge)
    agree("ndimage.uniform_filter", IMAGE, (4, 150), **edge)
    agree("ndimage.maximum_filter", BYTES, (2, 19), **edge)
    agree("ndimage.median_filter", IMAGE, (3, 5), origin=1, **edge)
    agree("ndimage.percentile_filter", BYTES, 30, footprint=np.tile(RING, (2, 2)), **edge)
    agree("ndimage.grey_dilation", IMAGE, footprint=RING, structure=RING / 3, **edge)
    agree("ndimage.black_tophat", BYTES, (2, 3), **edge)


def test_integers_are_truncated_after_each_axis_and_wrap_round():
    for name in ("sobel", "laplace", "uniform_filter"):
        agree(f"ndimage.{name}", BYTES)
    for level in (100, 127, 255):  # whose sum is within a bit of an integer
        agree("ndimage.gaussian_filter", np.full((4, 4), level, "uint8"), 1.3)


def test_a_weight_of_zero_hides_a_nan():
    x = array([1, np.nan, 3])
    for weights in ([0, 1, 0], array([0.0, 2.0, 0.0]) / 2):
        np.testing.assert_array_equal(ndimage.correlate(x, weights), x)


@pytest.mark.parametrize("mode", [*FILTER_MODES, "grid-wrap", "grid-constant"])
@pytest.mark.parametrize("order", [0, 1, 3, 4])
def test_resampling(mode, order):
    options = {"mode": mode, "order": order, "cval": -1, "ulps": 2000}
    image = sample((30, 32), "float64")  # SciPy's prefilter is inexact on short axes
    halves = np.random.default_rng(0).integers(-140, 140, (2, 80)) / 2
    agree("ndimage.map_coordinates", image, halves, **options)
    agree("ndimage.shift", image, (1.3, -40.2), **options)


def test_geometry():
    agree("ndimage.rotate", sample((5, 2, 6), "float32"), 25, (0, 2))
    agree("ndimage.rotate", BYTES, -90)
    agree("ndimage.zoom", BYTES, (1.7, 0.6))
    agree("ndimage.zoom", IMAGE, 2, mode="grid-wrap", grid_mode=True)
    agree("ndimage.affine_transform", IMAGE, np.array([[0.9, 0.2, 1], [-0.3, 1, 0.4], [0, 0, 1]]))


def test_coordinates_that_are_not_finite_read_nothing_out_of_range():
    places = array([[np.nan, np.inf, -np.inf, 1e300]])
    assert ndimage.map_coordinates(IMAGE[0], places, cval=7).tolist() == [7] * 4
    for mode in ("mirror", "nearest", "wrap", "grid-wrap", "grid-constant"):
        assert np.array(ndimage.map_coordinates(IMAGE[0], places, order=1, mode=mode)).shape == (4,)


def test_binary_morphology():
    agree("ndimage.binary_erosion", MASK, RING, border_value=1, origin=(1, -1))
    agree("ndimage.binary_dilation", ~MASK & MASK[::-1], iterations=2, mask=MASK[:, ::-1])
    agree("ndimage.binary_closing", MASK, np.ones((4, 3)))
    agree("ndimage.binary_fill_holes", MASK)
    agree("ndimage.binary_hit_or_miss", MASK, np.array([[1, 0]]))
    for structure in (None, np.ones((1, 2))):
        agree("ndimage.binary_propagation", np.eye(20, 23), structure, MASK)


def test_labels_and_their_statistics():
    for structure in (None, np.ones((3, 3)), np.eye(3)):
        agree("ndimage.label", MASK, structure)
    agree("ndimage.label", sample((5, 6, 7), "bool"))
    labels = BYTES % 4
    for name in ("sum_labels", "mean", "standard_deviation", "minimum", "maximum"):
        for index in (None, 2, [3, 0, 3]):
            agree(f"ndimage.{name}", IMAGE, labels, index)
    agree("ndimage.sum_labels", IMAGE, labels * 1e9, [2e9, 5])
    found = ndimage.center_of_mass(array(BYTES), labels, [1, 2])
    np.testing.assert_allclose(found, scipy.ndimage.center_of_mass(BYTES, labels, [1, 2]))


@pytest.mark.parametrize(
    "shape", [(700,), (67, 1), (1, 67), (41, 97), (130, 2), (9, 1, 11), (7, 9, 35)]
)
def test_components_of_any_connectivity(lazily, shape):
    rng = np.random.default_rng(0)
    for density in (0.3, 0.6, 0.9):
        half = rng.random((3,) * len(shape)) < 0.3
        for structure in (None, half | np.flip(half)):
            agree("ndimage.label", rng.random(shape) < density, structure)


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int64", "uint64"])
def test_labels_outside_the_index_count_for_nothing(lazily, dtype):
    labels = np.resize(np.array([0, 1, 2, -1, 127, 3, -128]).astype(dtype), BYTES.shape)
    for x in (BYTES, IMAGE.astype("float32")):
        for name in ("sum_labels", "variance", "maximum"):
            agree(f"ndimage.{name}", x, labels, [1, 3, 127])


@pytest.mark.parametrize("mode", FILTER_MODES)
def test_a_gpu_filters_the_edges_of_a_large_array_apart(monkeypatch, lazily, mode):
    monkeypatch.setattr(_blocks, "_LEAST_ON_GPU", 200)
    image, volume = sample((33, 41), "float64"), sample((17, 3, 25), "float64")
    with (
        nullcontext() if default_device() == "gpu" else standing_in("metal"),
        xp.config(device="gpu"),
    ):
        for origin in ((0, 0), (-2, 1)):
            agree("ndimage.correlate", image, sample((4, 3), "float64"), mode=mode, origin=origin)
        agree("ndimage.median_filter", volume, (2, 1, 3), mode=mode, cval=2)
        agree("ndimage.minimum_filter", image, footprint=np.tri(3), mode=mode)


def test_blocks_give_the_same_values(monkeypatch):
    monkeypatch.setattr(_blocks, "_LEAST", 200)
    monkeypatch.setattr(_blocks, "_LEAST_ON_GPU", 200)
    agree("ndimage.median_filter", IMAGE, 6)
    agree("ndimage.correlate", IMAGE, sample((9, 9), "float64"))
    agree("ndimage.rotate", IMAGE, 10, order=1)
    agree("spatial.distance.pdist", sample((30, 9), "float64"))
    tall = sample((61, 9), "float64")
    for mode in FILTER_MODES:
        agree("ndimage.uniform_filter", tall, (4, 2), mode=mode, origin=(1, 0), cval=3)


def test_output_may_be_a_dtype_or_an_array_of_either_kind():
    expected = scipy.ndimage.sobel(BYTES, output=np.empty(BYTES.shape))
    x = array(BYTES, "float64")
    for output in (xp.float64, np.empty(BYTES.shape), x):
        np.testing.assert_array_equal(ndimage.sobel(x, output=output), expected)
    np.testing.assert_array_equal(x, expected)


@pytest.mark.usefixtures("lazily")
def test_a_filter_reads_nothing_and_maps():
    x = array(sample((2, 100, 100), "float32")) * 2
    with xp.profile() as seen:
        smooth = ndimage.gaussian_filter(x, 1, axes=(1, 2))
    assert not seen.evaluations and not xp.is_evaluated(smooth)
    mapped = xp.vmap(lambda image: ndimage.gaussian_filter(image, 1))(x)
    np.testing.assert_allclose(mapped, smooth, atol=1e-6)


def test_resampling_keeps_nothing_but_its_result_alive():
    gc.collect()
    gc.disable()
    try:
        ndimage.rotate(array(IMAGE), 10)
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect()
        assert not [x for x in gc.garbage if type(x) is xp.Array]  # these would be stored
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def test_errors_are_scipys():
    refused_alike("ndimage.correlate", IMAGE, [1, 2])
    refused_alike("ndimage.correlate1d", IMAGE, [1, 2], origin=1)
    refused_alike("ndimage.gaussian_filter", IMAGE, [1, 2, 3])
    refused_alike("ndimage.sobel", IMAGE, axis=2)
    refused_alike("ndimage.median_filter", IMAGE, 3, mode="edge")
    refused_alike("ndimage.rank_filter", IMAGE, 9, 3)
    refused_alike("ndimage.map_coordinates", IMAGE, [[0]])
    refused_alike("ndimage.zoom", IMAGE, 2, order=6)
    refused_alike("ndimage.label", MASK, np.ones((2, 2)))


@pytest.mark.parametrize(
    "name",
    "grey_opening grey_closing white_tophat black_tophat morphological_gradient "  # noqa: SIM905
    "morphological_laplace".split(),
)
@pytest.mark.parametrize("output", [lambda m: m.zeros(4), lambda m: np.float64])
def test_a_first_step_of_morphology_keeps_the_inputs_dtype(name, output):
    x, heights = np.int16([10, 200, 30, -7]), [0.5] * 3
    expected = getattr(scipy.ndimage, name)(x, structure=heights, output=output(np))
    actual = getattr(ndimage, name)(array(x), structure=heights, output=output(xp))
    np.testing.assert_array_equal(actual, expected, strict=True)
