"""`scipy.signal`: convolution, filtering, resampling and spectra. Filter design is SciPy's."""

from .._delegation import rest_from_scipy
from ._convolution import convolve, convolve2d, correlate, correlate2d, fftconvolve, oaconvolve
from ._filtering import filtfilt, lfilter, sosfilt, sosfiltfilt
from ._resampling import decimate, resample_poly, upfirdn
from ._spectra import coherence, csd, hilbert, periodogram, spectrogram, stft, welch
from ._trends import detrend, savgol_filter

__all__ = [
    "coherence",
    "convolve",
    "convolve2d",
    "correlate",
    "correlate2d",
    "csd",
    "decimate",
    "detrend",
    "fftconvolve",
    "filtfilt",
    "hilbert",
    "lfilter",
    "oaconvolve",
    "periodogram",
    "resample_poly",
    "savgol_filter",
    "sosfilt",
    "sosfiltfilt",
    "spectrogram",
    "stft",
    "upfirdn",
    "welch",
]

__getattr__ = rest_from_scipy(__name__)
