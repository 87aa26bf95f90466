"""Every public name is a promise. To add or drop one, change its list here on purpose."""

import mlx_array_api as xp
from tests.names import check_module

NAMES = """
    fft fft2 fftfreq fftn fftshift hfft ifft ifft2 ifftn ifftshift ihfft irfft irfft2 irfftn rfft
    rfft2 rfftfreq rfftn
"""


def test_the_module_has_its_listed_names():
    check_module(xp.fft, NAMES)
