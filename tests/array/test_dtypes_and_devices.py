"""Dtypes and devices are at home among NumPy's and MLX's."""

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES


@pytest.mark.parametrize("name", [*DTYPES, "float16"])
def test_a_dtype_stands_in_for_numpys(name):
    ours, theirs = getattr(xp, name), np.dtype(name)
    assert ours == theirs == ours == theirs.type
    assert {theirs.type: 1}[ours.type] == {ours: 1}[theirs.type]
    for kind in ("bool", "integral", "real floating", "numeric", theirs):  # xarray relies on it
        assert np.isdtype(ours, kind) == np.isdtype(theirs, kind)
    assert np.zeros(1, ours).dtype == theirs
    assert (ours.name, ours.kind, ours.itemsize) == (name, theirs.kind, theirs.itemsize)
    assert xp.zeros(1, dtype=theirs).dtype is ours


@pytest.mark.skipif(np.lib.NumpyVersion(np.__version__) < "2.4.0", reason="needs __numpy_dtype__")
def test_a_dtype_does_not_pass_for_an_array():
    assert not np.iscomplexobj(xp.complex128)


def test_other_spellings_of_a_dtype():
    for given, meant in [(bool, "bool"), (int, "int64"), ("f4", "float32"), (mx.int8, "int8")]:
        assert xp.zeros(1, dtype=given).dtype is getattr(xp, meant)
    with pytest.raises(TypeError, match=r"zeros.*not a supported dtype"):
        xp.zeros(1, dtype=str)


@pytest.mark.parametrize("other", [None, 3, "nonsense", "", object, np.floating, [], np.ones(2)])
def test_comparison_with_anything_is_false(other):
    for ours in (xp.float64, xp.bfloat16, xp.Device("cpu")):
        assert (ours == other) is False
        assert (ours != other) is True


def test_bfloat16_is_not_taken_for_float32():
    assert xp.bfloat16 != np.dtype("float32")
    with pytest.raises(TypeError):
        np.dtype(xp.bfloat16)


def test_spellings_of_a_device():
    for given in ("cpu", mx.cpu, mx.Device(mx.cpu), xp.Device("cpu")):
        assert xp.zeros(1, device=given).device is xp.Device("cpu")
