"""The keywords of NumPy's `load` and `save`."""

import io

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import assert_same

DATA = np.arange(6.0).reshape(2, 3)


@pytest.fixture
def path(tmp_path):
    xp.save(file=tmp_path / "x.npy", arr=xp.asarray(DATA), allow_pickle=False)
    return tmp_path / "x.npy"


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(("mode", "stored"), [("r+", 9), ("c", 1)])
def test_a_write_to_a_mapped_file(path, mode, stored, order, engine):
    np.save(path, np.array(DATA, order=order))
    x = xp.load(path, mode)
    assert_same(x * 2, DATA * 2)
    x[0, 1] = 9
    assert (float(x[0, 1]), np.load(path)[0, 1]) == (9, stored)


def test_a_file_that_is_mapped_to_be_read(path):
    x = xp.load(path, mmap_mode="r")
    np.load(path, mmap_mode="r+")[0, 0] = 7
    assert float(x[0, 0]) == 7
    with pytest.raises(ValueError, match="read-only"):
        x[0, 0] = 1


def test_data_that_cannot_be_shared(path):
    np.save(path, DATA.astype(">f8"))
    assert_same(xp.load(path, "r"), DATA)
    with pytest.raises(ValueError, match="load: writes cannot reach"):
        xp.load(path, "r+")


def test_what_cannot_be_mapped(path):
    with pytest.raises(ValueError, match="load: mmap_mode must be"):
        xp.load(path, "w+")
    with pytest.raises(ValueError, match="load: mmap_mode needs a path"):
        xp.load(io.BytesIO(path.read_bytes()), "r")
    path.write_bytes(path.read_bytes()[:-8])
    for mode in ("r", "r+"):
        with pytest.raises(ValueError, match=r"load: .* is truncated"):
            xp.load(path, mode)


@pytest.mark.parametrize("save", [xp.savez, xp.savez_compressed])
def test_allow_pickle_is_no_member(tmp_path, save):
    save(tmp_path / "x.npz", x=DATA, allow_pickle=False)
    archive = xp.load(tmp_path / "x.npz", mmap_mode="r", allow_pickle=True)
    assert archive.files == ["x"]
    assert archive.f.x is archive["x"] is archive["x.npy"]


def test_allow_pickle_unpickles_nothing(path):
    np.save(path, np.array([{}]))
    with pytest.raises(ValueError, match=r"load: .* holds Python objects"):
        xp.load(path, allow_pickle=True)
