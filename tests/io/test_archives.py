"""Archives as other programs write them, and large ones."""

import io
import os
import pickle
import threading
import tracemalloc

import numpy as np
import pytest
from scipy import sparse

import mlx_array_api as xp
from tests.io.test_files import safetensors_file
from tests.support import assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")


def entry(dtype, count, start, stop):
    return {"dtype": dtype, "shape": [count], "data_offsets": [start, stop]}


def test_a_member_that_is_no_number_affects_only_itself(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x=np.ones(2), name="abc", when=np.datetime64("2020"), thing=np.array([{}]))
    for archive in (xp.load(path), pickle.loads(pickle.dumps(xp.load(path)))):
        assert archive.files == ["x"]
        assert_same(archive["x"], np.ones(2))
        for key, cause in (("name", "<U3"), ("when", "datetime64"), ("thing", "never unpickled")):
            with pytest.raises((TypeError, ValueError), match=f"load: the member '{key}'.*{cause}"):
                archive[key]
        with pytest.raises(KeyError):
            archive["y"]


def test_a_sparse_matrix(tmp_path):
    sparse.save_npz(tmp_path / "a.npz", sparse.csr_array(np.diag([1.5, 2.5])))
    assert_same(xp.load(tmp_path / "a.npz")["data"], [1.5, 2.5])


@pytest.mark.parametrize(
    ("label", "bits", "bias", "special"),
    [
        ("F8_E4M3", 3, 7, {127: np.nan}),
        ("F8_E5M2", 2, 15, {124: np.inf} | dict.fromkeys((125, 126, 127), np.nan)),
    ],
)
def test_float8_widens_exactly(label, bits, bias, special):
    header = {"x": entry(label, 256, 0, 256), "y": entry("F8_E8M0", 1, 256, 257)}
    archive = xp.load(safetensors_file(header, bytes(range(256)) + b"\0"))
    sizes = [
        special.get(
            code,
            (code % 2**bits / 2**bits + (code >= 2**bits)) * 2.0 ** (max(code >> bits, 1) - bias),
        )
        for code in range(128)
    ]
    assert_same(archive["x"], np.float16([*sizes, *np.negative(sizes)]))
    with pytest.raises(TypeError, match=r"'y'.*F8_E8M0"):
        archive["y"]


@pytest.mark.parametrize(
    ("first", "second", "nbytes"), [(0, 2, 6), (0, 0, 4), (0, 8, 12), (4, 8, 12), (0, 4, 12)]
)
def test_tensors_that_overlap_or_leave_gaps(first, second, nbytes):
    header = {"x": entry("F32", 1, first, first + 4), "y": entry("F32", 1, second, second + 4)}
    with pytest.raises(ValueError, match=r"as \.safetensors: .*(must start at|the data has)"):
        xp.load(safetensors_file(header, bytes(nbytes)))


def test_a_named_pipe(tmp_path):
    file, path = io.BytesIO(), tmp_path / "pipe"
    xp.save_safetensors(file, {"x": xp.ones(3, dtype=xp.float32)})
    os.mkfifo(path)
    threading.Thread(target=path.write_bytes, args=(file.getvalue(),), daemon=True).start()
    assert_same(xp.load(path)["x"], np.ones(3, "float32"))


@pytest.mark.parametrize("dtype", [[("a", "u2")], [("a", "u1"), ("b", "u1")], [("a", "V2")], "V4"])
def test_a_record_is_not_bfloat16(dtype, tmp_path):
    np.save(tmp_path / "a.npy", np.zeros(3, dtype))
    with pytest.raises(TypeError, match="load: Unsupported dtype"):
        xp.load(tmp_path / "a.npy")


@pytest.mark.parametrize("kind", ["npz", "safetensors"])
def test_one_member_of_a_large_archive_costs_its_own_memory(kind, tmp_path):
    data, path = sample(2**19, "float64"), tmp_path / f"a.{kind}"
    arrays = {f"x{i}": xp.asarray(data + i, device="cpu") for i in range(10)}
    arrays["half"] = xp.full(2**16, 1.5, dtype=xp.bfloat16)
    xp.savez(path, **arrays) if kind == "npz" else xp.save_safetensors(path, arrays)
    tracemalloc.start()
    try:
        archive = xp.load(path)
        path.write_bytes(b"")
        xp.eval(archive["x3"])
        assert tracemalloc.get_traced_memory()[1] < 2 * data.nbytes
    finally:
        tracemalloc.stop()
    assert_same(archive["x3"], data + 3)
    assert_same(archive["x9"][::2] * 2, (data + 9)[::2] * 2)
    assert (archive["half"].dtype, float(archive["half"][-1])) == (xp.bfloat16, 1.5)
