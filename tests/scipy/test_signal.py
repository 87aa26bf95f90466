"""`scipy.signal` against SciPy, at sizes that reach each method."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api.scipy import signal
from tests.scipy.compare import agree, scipy
from tests.support import array, assert_same

pytestmark = pytest.mark.usefixtures("engine")
SOS = scipy.signal.butter(6, 0.2, output="sos")
B, A = scipy.signal.butter(3, 0.3)


def noise(*shape, dtype="float64"):
    rng = np.random.default_rng(shape)
    x = rng.standard_normal(shape)
    return (x + 1j * rng.standard_normal(shape) if "complex" in dtype else 10 * x).astype(dtype)


@pytest.mark.parametrize("mode", ["full", "same", "valid"])
@pytest.mark.parametrize(
    ("first", "second"),
    [((9,), (20,)), ((40_000,), (700,)), ((150, 140), (4, 20)), ((9, 8, 90), (2, 5, 3))],
)
def test_convolutions(first, second, mode):
    for dtype in ("float32", "complex128", "int32"):
        a, b = noise(*first, dtype=dtype), noise(*second, dtype=dtype)
        agree("signal.correlate", a, b, mode)
        agree("signal.fftconvolve", b, a, mode)


def test_frames_along_one_axis_of_several():
    agree("signal.oaconvolve", noise(6000, 3, 4), noise(30, 1, 2), "same", [0, 2])


@pytest.mark.parametrize("boundary", ["fill", "wrap", "symm"])
def test_boundaries_in_a_plane(boundary):
    for name in ("signal.convolve2d", "signal.correlate2d"):
        agree(name, noise(90, 100), noise(4, 3), "same", boundary, 2.5)
        agree(name, noise(2, 3), noise(6, 9), "full", boundary)


@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_filters(dtype):
    x, b, a, sos = noise(3, 600, 2, dtype=dtype), *[c.astype(dtype) for c in (B, A, SOS)]
    agree("signal.lfilter", b, 2 * a, x, 1, noise(1, 3, 2, dtype=dtype))
    agree("signal.lfilter", noise(40, dtype=dtype), a[:1], x, 1, noise(3, 39, 2, dtype=dtype))
    agree("signal.sosfilt", sos, x, 1, noise(3, 3, 2, 2, dtype=dtype))
    agree("signal.filtfilt", b, a, x, 1, "even")
    agree("signal.sosfiltfilt", sos, x, 1)


def test_an_ill_conditioned_filter_is_as_accurate_as_a_loop():
    (b, a), x = scipy.signal.butter(8, 0.02), noise(5000)
    exact = scipy.signal.lfilter(*[v.astype(np.longdouble) for v in (b, a, x)])
    loop = np.abs(scipy.signal.lfilter(b, a, x) - exact).max()
    assert np.abs(np.asarray(signal.lfilter(b, a, array(x))) - exact).max() <= 10 * loop + 1e-4


@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_what_is_not_finite_reaches_only_what_depends_on_it(value):
    x = noise(4000)
    x[2500] = value
    for name, *args in [
        ("lfilter", [1, 1], [1, -0.5], x),
        ("lfilter", np.abs(noise(40)), [1], x),
        ("convolve", x, np.abs(noise(40))),
        ("convolve", noise(5000) ** 2, x[2490:2510]),
        ("upfirdn", np.abs(noise(60)), x, 3, 2),
    ]:
        found, expected = (
            np.asarray(getattr(signal, name)(*args)),
            getattr(scipy.signal, name)(*args),
        )
        np.testing.assert_allclose(found, expected, atol=1e-9)


def test_an_unstable_filter_rests_until_its_input_starts():
    x = np.zeros(2000)
    x[1500] = 1
    expected = scipy.signal.lfilter([1, 1], [1, -30.0], x)
    np.testing.assert_allclose(np.asarray(signal.lfilter([1, 1], [1, -30.0], array(x))), expected)


@pytest.mark.parametrize(("up", "down"), [(1, 7), (3, 2), (160, 147), (999, 1000)])
def test_resampling(up, down):
    agree("signal.resample_poly", noise(2, 5000), up, down, 1)
    agree("signal.resample_poly", noise(50, dtype="float32"), up, down, padtype="mean")


@pytest.mark.parametrize(
    "mode",
    ["edge", "wrap", "symmetric", "reflect", "antisymmetric", "antireflect", "smooth", "line"],
)
def test_a_signal_goes_on_far_beyond_its_ends(mode):
    agree("signal.upfirdn", noise(41), noise(5, 2), 2, 3, 0, mode)


def test_long_signals_go_in_parts():
    agree("signal.resample_poly", noise(64, 9000), 3, 2, 1)


def test_decimation_trends_and_smoothing():
    x = noise(700, 5)
    for ftype in ("iir", "fir"):
        agree("signal.decimate", x, 3, None, ftype, 0, ulps=1024)
        agree("signal.decimate", x, 3, 5, ftype, 0, False)
    agree("signal.detrend", x, 0, bp=[100, 101])
    for mode in ("interp", "mirror", "constant"):
        agree("signal.savgol_filter", x, 21, 3, 1, 0.5, 0, mode, 2.0, ulps=1024)
        agree("signal.savgol_filter", x, 4, 2, mode=mode)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_spectra(dtype):
    x, y = noise(900, 2, dtype=dtype), noise(800, 2, dtype=dtype)
    agree("signal.welch", x, 5.0, nperseg=101, axis=0, average="median", detrend="linear")
    agree("signal.csd", x, y, nfft=300, axis=0, scaling="spectrum")
    agree("signal.coherence", x, x[::-1], nperseg=64, axis=0)
    agree("signal.periodogram", x, axis=0, return_onesided=False)
    agree("signal.spectrogram", x, axis=0)
    agree("signal.stft", x, axis=0, nperseg=50, boundary="odd", scaling="psd")
    agree("signal.hilbert", x, 901, 0)


@pytest.mark.usefixtures("lazily")
def test_results_are_pending():
    x = array(noise(100_000))
    for result in (signal.sosfilt(SOS, x), signal.welch(x)[1], signal.fftconvolve(x, x[:500])):
        assert not xp.is_evaluated(result)


def test_a_batch_of_filters_and_second_derivatives():
    x, poles = array(noise(30)), array(np.array([0.2, -0.7]))

    def energy(pole):
        return xp.sum(signal.lfilter([1.0], xp.stack([xp.ones_like(pole), -pole]), x) ** 2)

    def by_steps(pole):
        y, total = 0, 0
        for sample in x:
            y = sample + pole * y
            total = total + y**2
        return total

    found, expected = (xp.vmap(xp.grad(xp.grad(f)))(poles) for f in (energy, by_steps))
    assert_same(found, np.asarray(expected), ulps=256)


def test_the_gradient_of_a_complex_filter():
    x, a = array(noise(9, dtype="complex128")), array(np.array([1, 0.3 - 0.4j]))

    def by_steps(a, x):
        outputs = [x[0] / a[0]]
        for sample in x[1:]:
            outputs.append((sample - a[1] * outputs[-1]) / a[0])
        return xp.stack(outputs)

    found, expected = (
        xp.grad(lambda a, x, f=f: xp.sum(abs(f(a, x)) ** 2), (0, 1))(a, x)
        for f in (lambda a, x: signal.lfilter([1.0], a, x), by_steps)
    )
    for one, other in zip(found, expected, strict=True):
        assert_same(one, np.asarray(other), ulps=256, scale=1)


@pytest.mark.parametrize(
    "mistake",
    [
        lambda x: signal.convolve(x, x, mode="half"),
        lambda x: signal.lfilter(B, A, x, zi=np.ones(7)),
        lambda x: signal.sosfiltfilt(SOS, x),
        lambda x: signal.welch(x, nperseg=4, noverlap=4),
    ],
)
def test_a_mistake_is_a_value_error_under_a_transform_too(mistake):
    for function in (mistake, xp.grad(mistake)):
        with pytest.raises(ValueError, match=r"mode|zi|padlen|noverlap"):
            function(array(noise(8)))
