"""Limits of dtypes, the inspection interface, devices and default dtypes."""

import math

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import COMPLEX, DTYPES, FLOATS, INTEGERS, array

INFO = xp.__array_namespace_info__()
each_device = pytest.mark.parametrize("target", INFO.devices(), ids=str)


@pytest.mark.parametrize("dtype", FLOATS + COMPLEX)
def test_finfo(dtype):
    for subject in (getattr(xp, dtype), array([1], dtype), np.dtype(dtype)):
        ours, theirs = xp.finfo(subject), np.finfo(dtype)
        assert (ours.bits, ours.dtype) == (theirs.bits, theirs.dtype)
        for name in ("eps", "max", "min", "smallest_normal", "tiny"):
            assert type(getattr(ours, name)) is (np.float64 if ours.bits == 64 else float)
            assert getattr(ours, name) == getattr(theirs, name)


@pytest.mark.parametrize("dtype", INTEGERS)
def test_iinfo(dtype):
    for subject in (getattr(xp, dtype), array([1], dtype), np.dtype(dtype)):
        for name in ("bits", "max", "min", "dtype"):
            assert getattr(xp.iinfo(subject), name) == getattr(np.iinfo(dtype), name)


def test_constants():
    assert (xp.e, xp.pi, xp.inf, xp.newaxis) == (np.e, np.pi, np.inf, None)
    assert math.isnan(xp.nan)


def test_capabilities():
    assert INFO.capabilities() == np.__array_namespace_info__().capabilities()
    assert xp.zeros((1,) * INFO.capabilities()["max dimensions"]).sum() == 0


@pytest.mark.parametrize(
    "kind", [None, "bool", "integral", "real floating", "numeric", ("bool", "complex floating")]
)
def test_the_cpu_lists_numpys_dtypes(kind):
    assert INFO.dtypes(device="cpu", kind=kind) == np.__array_namespace_info__().dtypes(kind=kind)


@pytest.fixture(params=[(xp.float64, xp.complex128), (xp.float32, xp.complex64)], ids=str)
def defaults(request):
    with xp.config(default_float=request.param[0]):
        yield request.param


@each_device
def test_python_numbers_get_the_default_dtypes_on_every_device(target, defaults):
    real, complex_ = defaults
    assert INFO.default_dtypes(device=target) == {
        "real floating": real,
        "complex floating": complex_,
        "integral": xp.int64,
        "indexing": xp.int64,
    }
    assert real in INFO.dtypes(device=target).values()
    creations = [
        (xp.bool, xp.asarray, [True]),
        (xp.int64, xp.asarray, [True, 2]),
        (real, xp.asarray, [1, 2.5]),
        (real, xp.asarray, []),
        (complex_, xp.asarray, 1j),
        (xp.bool, xp.full, 2, True),
        (xp.int64, xp.full, 2, 1),
        (real, xp.full, 2, 1.0),
        (complex_, xp.full, 2, 1j),
        (xp.int64, xp.arange, 3),
        (real, xp.arange, 3.0),
        (real, xp.linspace, 0, 1, 3),
        (complex_, xp.linspace, 0, 1j, 3),
        *[(real, f, 2) for f in (xp.zeros, xp.ones, xp.empty, xp.eye, xp.fft.fftfreq)],
    ]
    for dtype, function, *args in creations:
        made = [function(*args, device=target)]
        with xp.config(device=target):
            assert INFO.default_device() == target
            made.append(function(*args))
        assert [(x.dtype, x.device) for x in made] == [(dtype, target)] * 2, function


@each_device
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_dtype_works_on_every_device(engine, target, dtype):
    x = array([0, 1], dtype)
    for moved in (
        x.to_device(target),
        xp.asarray(x, device=target),
        xp.astype(x, x.dtype, device=str(target)),
        xp.from_dlpack(x, device=target),
        xp.ones_like(x, device=target) * x.to_device(target),
    ):
        assert (moved.device, moved.dtype, moved.tolist()) == (target, x.dtype, [0, 1])
        assert xp.zeros_like(moved).device == target


def test_doubles_go_to_the_default_device(device):
    for x in (xp.asarray(np.ones(2)), xp.zeros(2, dtype=xp.complex128)):
        assert x.device == device
    assert xp.zeros(1, device=mx.cpu).device == xp.Device("cpu")


def test_inspection_refuses_bad_input():
    with pytest.raises(ValueError, match=r"^dtypes: .*whole"):
        INFO.dtypes(kind="whole")
    for function in (INFO.dtypes, INFO.default_dtypes):
        with pytest.raises(ValueError, match=f"^{function.__name__}: .*tpu"):
            function(device="tpu")
