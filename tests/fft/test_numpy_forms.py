"""What NumPy's `fft` has beyond the standard: more functions, and more ways to call them."""

from dataclasses import replace

import numpy as np
import pytest

import mlx_array_api as xp
from tests.api.harness import Call, X, check, each_row, rows
from tests.api.rows import CUBE, MATRIX
from tests.fft.rows import CLOSE, MANY_AXES, ONE_AXIS, TWO_AXES
from tests.support import array, assert_same, sample

HOW = {**CLOSE, "dtypes": ("int8", "float32", "float64", "complex64")}
TABLE = [
    *rows(TWO_AXES, [Call(MATRIX), Call(CUBE, s=(3, 7)), Call(X(0, 3, 4))], **HOW),
    *rows(f"{TWO_AXES} {MANY_AXES}", [Call(CUBE, (5, 4), (2, 0), "ortho")], **HOW),
    *rows(ONE_AXIS, [Call(CUBE, 6, 0, "forward"), Call(CUBE, None, 1, None)], **HOW),
    *rows("fftshift ifftshift", [Call(CUBE, 1)]),
]


@each_row([replace(row, name=f"fft.{row.name}") for row in TABLE])
def test_agrees_with_numpy(engine, row):
    check(row)


def test_the_names():
    assert sorted(xp.fft.__all__) == sorted(np.fft.__all__)
    assert {name for name in dir(xp.fft) if not name.startswith("_")} == set(xp.fft.__all__)
    assert all(getattr(xp.fft, name).__doc__ for name in xp.fft.__all__)


@pytest.mark.parametrize("name", ["fftfreq", "rfftfreq"])
def test_the_spacing_may_be_positional(name):
    assert_same(getattr(xp.fft, name)(8, 0.25, "cpu"), getattr(np.fft, name)(8, 0.25))


@pytest.mark.parametrize("name", f"{ONE_AXIS} {TWO_AXES} {MANY_AXES}".split())
def test_out_lists_and_nan(name):
    function, x = getattr(xp.fft, name), sample((4, 6), "float64")
    expected = getattr(np.fft, name)(x)
    out = array(np.zeros_like(expected))
    assert function(array(x), out=out) is out
    assert_same(out, expected, ulps=64, scale=1)
    np.testing.assert_allclose(np.array(function(x.tolist())), expected, atol=1e-5)
    with pytest.raises(ValueError, match=f"^{name}: out has wrong shape"):
        function(x, out=out[1:])
    x[0, 0] = np.nan
    assert (np.isnan(np.array(function(x))) == np.isnan(getattr(np.fft, name)(x))).all()


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
def test_one_long_row_has_the_same_bits_on_any_number_of_threads(name, monkeypatch):
    data, found = np.random.default_rng(0).standard_normal(150_000), []
    for threads in "12":
        monkeypatch.setenv("OMP_NUM_THREADS", threads)
        found.append(np.array(getattr(xp.fft, name)(xp.asarray(data, device="cpu"))))
    np.testing.assert_array_equal(*found)
    np.testing.assert_allclose(found[0], getattr(np.fft, name)(data), rtol=0, atol=1e-11)
