"""Arrays from and to text and raw files."""

import io

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import array, assert_same, sample


def test_a_table_is_saved_and_loaded(tmp_path, engine):
    data, path = sample((3, 2), "float64"), tmp_path / "table.csv"
    xp.savetxt(path, array(data) + 0, delimiter=",", header="a,b")
    assert_same(xp.loadtxt(path, delimiter=","), data)
    first, second = xp.loadtxt(path, xp.float32, "#", ",", unpack=True)
    assert_same(xp.stack([first, second], axis=1), data.astype("float32"))


def test_gaps_in_a_table():
    assert_same(xp.genfromtxt(io.StringIO("1,\n,4"), delimiter=","), [[1, np.nan], [np.nan, 4]])


@pytest.mark.parametrize("dtype", [xp.int16, xp.float64, xp.bfloat16])
def test_raw_bytes(tmp_path, dtype):
    path = tmp_path / "raw"
    path.write_bytes(xp.arange(5, dtype=dtype).tobytes())
    result = xp.fromfile(path, dtype, 2, offset=dtype.itemsize)
    assert (result.dtype, result.tolist()) == (dtype, [1, 2])


def test_words_are_refused():
    with pytest.raises(TypeError, match="loadtxt"):
        xp.loadtxt(io.StringIO("a b"), dtype=str)


@pytest.mark.parametrize("read", [xp.loadtxt, xp.genfromtxt])
def test_unpacked_columns_keep_their_dtypes(read):
    text = "1700000000000000001 0.5\n2 1.5"
    stamps, values = read(io.StringIO(text), dtype="i8,f4", unpack=True)
    assert_same(stamps, np.array([1700000000000000001, 2]))
    assert_same(values, np.float32([0.5, 1.5]))
    with pytest.raises(TypeError, match=read.__name__):
        read(io.StringIO(text), dtype="i8,f4")


def test_a_mask_that_is_asked_for():
    found = xp.genfromtxt(io.StringIO("1,\n,4"), delimiter=",", usemask=True)
    assert found.tolist() == [[1, None], [None, 4]]
