"""Files and bytes: exchange with NumPy and MLX, damaged files, and saves that fail."""

import gzip
import io
import json
import os
import pickle
import stat
import zipfile
from pathlib import Path

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, LARGE, array, assert_same, default_device, run_script, sample

pytestmark = pytest.mark.usefixtures("engine")

NUMPY_DTYPES = [*DTYPES, "float16"]
SHAPES = [(), (0, 3), (2, 3), (LARGE,)]
#: For each format, its suffix and a way to write one array called "x".
WRITERS = {
    "save": (".npy", xp.save),
    "savez": (".npz", lambda file, x: xp.savez(file, x=x)),
    "savez_compressed": (".npz", lambda file, x: xp.savez_compressed(file, x=x)),
    "save_safetensors": (".safetensors", lambda file, x: xp.save_safetensors(file, {"x": x})),
}
every_writer = pytest.mark.parametrize(("suffix", "write"), WRITERS.values(), ids=WRITERS)


def only(loaded):
    return loaded["x"] if isinstance(loaded, dict) else loaded


def written(write, x):
    file = io.BytesIO()
    write(file, x)
    return file.getvalue()


def safetensors_file(header, data=b""):
    text = json.dumps(header).encode()
    return io.BytesIO(len(text).to_bytes(8, "little") + text + data)


@every_writer
@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_round_trip(suffix, write, dtype):
    for shape in SHAPES[: 4 if dtype in ("int8", "float64") else 3]:
        data = sample(shape, dtype)
        if (suffix, dtype) == (".safetensors", "complex128"):
            with pytest.raises(TypeError, match="no complex128 for 'x'; use savez"):
                written(write, array(data))
        else:
            assert_same(only(xp.load(io.BytesIO(written(write, array(data))))), data)


@every_writer
def test_every_bfloat16_survives_and_mlx_reads_it(suffix, write, tmp_path):
    bits = np.arange(2**16, dtype="uint16")
    path = tmp_path / f"a{suffix}"
    write(path, xp.frombuffer(bits, xp.bfloat16))
    loaded = only(xp.load(path))
    assert (loaded.dtype, loaded.tobytes()) == (xp.bfloat16, bits.tobytes())
    theirs = only(mx.load(path))
    assert theirs.dtype == mx.bfloat16
    assert np.array(theirs.view(mx.uint16)).tobytes() == bits.tobytes()


def test_files_written_by_mlx(tmp_path):
    x = mx.array([1.5, -3], dtype=mx.bfloat16)
    mx.save(tmp_path / "a.npy", x)
    mx.savez(tmp_path / "a.npz", x=x)
    mx.save_safetensors(tmp_path / "a.safetensors", {"x": x})
    for path in tmp_path.iterdir():
        loaded = only(xp.load(path))
        assert (loaded.dtype, loaded.tolist()) == (xp.bfloat16, [1.5, -3])


@every_writer
def test_views_loans_and_pending_work_are_saved_by_value(suffix, write):
    data = sample((4, 6), "float32")
    x = array(data)
    lent = xp.asarray(data, copy=False)
    for ours, expected in [
        ((x * 2).T[::-2], (data * 2).T[::-2]),
        (xp.broadcast_to(x[0], (2, 6)), data[[0, 0]]),
        (lent.T, data.T),
        ([0.1], np.array([0.1])),
    ]:
        assert_same(only(xp.load(io.BytesIO(written(write, ours)))), expected)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_numpy_reads_ours(dtype, tmp_path):
    data = sample((3, 4), dtype)
    xp.save(tmp_path / "a", array(data).T)
    xp.savez_compressed(tmp_path / "b", array(data), file=array(data[0]))
    np.testing.assert_array_equal(np.load(tmp_path / "a.npy"), data.T, strict=True)
    with np.load(tmp_path / "b.npz") as archive:
        assert archive.files == ["arr_0", "file"]
        np.testing.assert_array_equal(archive["arr_0"], data, strict=True)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("byte_order", "<>")
def test_we_read_numpys(dtype, order, byte_order, tmp_path):
    data = sample((3, 4, 2), dtype)
    stored = data.astype(data.dtype.newbyteorder(byte_order), order)
    np.save(tmp_path / "a.npy", stored)
    np.savez_compressed(tmp_path / "a.npz", x=stored)
    assert_same(xp.load(tmp_path / "a.npy"), data)
    with xp.load(tmp_path / "a.npz") as archive:
        assert archive.files == ["x"]
        assert_same(archive["x"], data)


def test_only_savez_compressed_compresses():
    sizes = [
        len(written(WRITERS[name][1], xp.zeros(9999))) for name in ("savez", "savez_compressed")
    ]
    assert sizes[0] > 20 * sizes[1]


def test_float64_is_the_formats_own_f64():
    file = io.BytesIO()
    arrays = {"wide": array([0.1, 1e300]), "größe": array([7], "uint64")}
    xp.save_safetensors(file, arrays, {"note": "U64 é"})
    content = file.getvalue()
    end = 8 + int.from_bytes(content[:8], "little")
    header = json.loads(content[8:end])
    assert (header["wide"]["dtype"], header["größe"]["dtype"]) == ("F64", "U64")
    assert content[end:][slice(*header["wide"]["data_offsets"])] == arrays["wide"].tobytes()
    loaded, metadata = xp.load(io.BytesIO(content), return_metadata=True)
    assert metadata == {"note": "U64 é"}
    assert_same(loaded["größe"], np.array([7], "uint64"))


@pytest.mark.parametrize("write", [xp.savez, lambda file: xp.save_safetensors(file, {})])
def test_an_archive_of_nothing(write):
    file = io.BytesIO()
    write(file)
    assert xp.load(io.BytesIO(file.getvalue())) == {}


@every_writer
@pytest.mark.parametrize("spell", [str, Path, os.fsencode])
def test_paths_get_their_suffix_once(suffix, write, spell, tmp_path):
    for name in ("a", f"a{suffix}"):
        write(spell(tmp_path / name), array([1]))
    assert os.listdir(tmp_path) == [f"a{suffix}"]
    assert_same(only(xp.load(spell(tmp_path / f"a{suffix}"))), [1])


@every_writer
def test_loaded_arrays_are_placed_writable_and_free_of_the_file(suffix, write, tmp_path):
    path = tmp_path / f"a{suffix}"
    write(path, array([1, 2], "float32"))
    x = only(xp.load(path))
    assert (x.device, only(xp.load(path, device="cpu")).device) == (default_device(), "cpu")
    path.write_bytes(b"")
    x[0] = 5
    assert x.tolist() == [5, 2]


class Pipe(io.RawIOBase):
    """A file that cannot seek, and is full after `room` bytes."""

    def __init__(self, content=b"", room=2**30):
        self.content, self.room = io.BytesIO(content), room

    def readinto(self, target):
        return self.content.readinto(target)

    def write(self, data):
        if self.content.tell() + len(data) > self.room:
            raise OSError("no space left")
        return self.content.write(data)


@every_writer
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_files_that_cannot_seek(suffix, write, dtype):
    data, pipe = sample(500, dtype), Pipe()
    write(pipe, array(data))
    assert not pipe.closed
    assert_same(only(xp.load(Pipe(pipe.content.getvalue()))), data)
    with pytest.raises(OSError, match="no space left"):
        write(Pipe(room=300), array(data))


def test_several_arrays_in_one_stream(tmp_path):
    with gzip.open(tmp_path / "a.gz", "wb") as file:
        xp.save(file, array([1]))
        xp.save(file, array([2.5]))
    with gzip.open(tmp_path / "a.gz") as file:
        assert [xp.load(file).tolist() for _ in "ab"] == [[1], [2.5]]
        with pytest.raises(EOFError, match="load: No data left"):
            xp.load(file)


@every_writer
@pytest.mark.parametrize("fault", [OSError, KeyboardInterrupt])
def test_a_failed_save_leaves_the_old_file_whole(suffix, write, fault, tmp_path, monkeypatch):
    path = tmp_path / f"a{suffix}"
    write(path, array([1]))

    def fail(descriptor):
        raise fault

    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(fault):
        write(path, array([2]))
    with pytest.raises(IndexError):
        write(path, array([2])[array([3]) + 1])
    assert os.listdir(tmp_path) == [path.name]
    assert_same(only(xp.load(path)), [1])


def test_saving_follows_links_and_keeps_permissions(tmp_path):
    path, link = tmp_path / "a.npy", tmp_path / "link.npy"
    xp.save(path, array([1]))
    path.chmod(0o640)
    link.symlink_to(path)
    xp.save(link, array([2]))
    assert link.is_symlink()
    assert stat.S_IMODE(path.stat().st_mode) == 0o640
    assert_same(xp.load(path), [2])


def test_missing_paths_are_named(tmp_path):
    path = tmp_path / "nowhere" / "a.npy"
    for call in (xp.load, lambda path: xp.save(path, array([1]))):
        with pytest.raises(FileNotFoundError, match=r"nowhere/a\.npy"):
            call(path)


@every_writer
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_a_file_cut_anywhere_is_refused(suffix, write, dtype, tmp_path):
    content = written(write, array([1, 2, 3], dtype))
    path = tmp_path / f"a{suffix}"
    for length in range(1, len(content)):
        path.write_bytes(content[:length])
        with pytest.raises(ValueError, match=rf"load: '.*a\{suffix}' is truncated"):
            xp.load(path)


@pytest.mark.parametrize(
    "entry",
    [
        {"shape": [-1, -1]},
        {"shape": [2**30, 2**30, 16], "data_offsets": [0, 0]},
        {"shape": [2**32 + 1]},
        {"shape": [2]},
        {"shape": "a"},
        {"data_offsets": [2**64 - 1000, 2**64 - 996]},
        {"data_offsets": [-1000, -996]},
        {"data_offsets": [0]},
        {"dtype": "F8_E4M3"},
        {"dtype": None},
    ],
)
def test_a_bad_safetensors_header_is_refused(entry):
    good = {"dtype": "F32", "shape": [1], "data_offsets": [0, 4]}
    with pytest.raises(ValueError, match=r"load: .* as \.safetensors"):
        xp.load(safetensors_file({"x": good | entry}, bytes(4)))
    assert xp.load(safetensors_file({"x": good}, bytes(4)))["x"].tolist() == [0]


@every_writer
def test_a_traced_array_cannot_be_saved(suffix, write):
    with pytest.raises(TypeError, match="grad would lose track"):
        xp.grad(lambda x: written(write, x))(array(1.0))


def test_any_nonzero_byte_is_one_true():
    file = safetensors_file({"x": {"dtype": "BOOL", "shape": [2], "data_offsets": [0, 2]}}, b"\7\0")
    for x in (xp.frombuffer(b"\7\0", xp.bool), xp.load(file)["x"]):
        assert (x.dtype, int(xp.sum(x))) == (xp.bool, 1)


class Tripwire:
    def __reduce__(self):
        return pytest.fail, ("load unpickled an object",)


@pytest.mark.parametrize("write", [np.save, np.savez, lambda file, x: pickle.dump(x, file)])
def test_nothing_is_unpickled(write):
    with pytest.raises(ValueError, match="load: "):
        xp.load(io.BytesIO(written(write, np.array([Tripwire()]))))


def test_content_that_is_no_numeric_array_is_refused():
    with pytest.raises(TypeError, match=r"load: .*dtype <U1"):
        xp.load(io.BytesIO(written(np.save, np.array(["a"]))))
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr("notes.txt", "hello")
    with pytest.raises(ValueError, match=r"'notes\.txt' of the file is not an array"):
        xp.load(io.BytesIO(file.getvalue()))


def test_a_forked_child_reads_safetensors(engine, tmp_path):
    source = f"""
        import os, signal
        path = {str(tmp_path / "a.safetensors")!r}
        with xp.config(device="cpu"):
            xp.save_safetensors(path, dict(x=xp.arange(3)))
            xp.load(path)
        if os.fork():
            os.wait()
        else:
            signal.alarm(20)
            print(xp.load(path, device="cpu")["x"].tolist(), flush=True)
            os._exit(0)
    """
    assert "[0, 1, 2]" in run_script(source, engine)


@pytest.mark.parametrize("dtype", NUMPY_DTYPES)
def test_bytes(dtype):
    for shape in SHAPES:
        data = sample(shape, dtype)
        assert array(data).tobytes() == data.tobytes()
        assert_same(xp.frombuffer(data.tobytes(), getattr(xp, dtype)), data.ravel())


@pytest.mark.parametrize("size", [4, LARGE])
def test_frombuffer_shares_a_writable_buffer(size):
    buffer = bytearray(size)
    x = xp.frombuffer(buffer, xp.uint8)
    before = x + 1
    buffer[0], x[-1] = 5, 7
    assert (int(before[0]), int(x[0]), buffer[-1]) == (1, 5, 7)


@pytest.mark.parametrize("dtype", [">i4", np.dtype(">f8"), "<u2", float])
def test_frombuffer_with_a_byte_order_and_an_unaligned_offset(dtype):
    data = np.arange(5).astype(dtype)
    expected = data[:3].astype(data.dtype.newbyteorder("="))
    assert_same(xp.frombuffer(b"." + data.tobytes(), dtype, count=3, offset=1), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda file: xp.frombuffer(bytes(7)), ValueError, "frombuffer: .* multiple of element"),
        (lambda file: xp.frombuffer(bytes(8), count=2), ValueError, "frombuffer: .* smaller"),
        (lambda file: xp.frombuffer(bytes(8), offset=9), ValueError, "frombuffer: offset"),
        (lambda file: xp.frombuffer("text"), TypeError, "frombuffer: .*'str'"),
        (lambda file: xp.frombuffer(bytes(8), object), TypeError, "frombuffer: .* dtype"),
        (lambda file: xp.load(io.StringIO()), TypeError, "load: .* binary mode, not StringIO"),
        (lambda file: xp.save(xp.ones(2), [1]), TypeError, "save: expected a path .* not Array"),
        (lambda file: xp.save(file, {"x": 1}), TypeError, "save: takes one array"),
        (lambda file: xp.savez(file, 1, arr_0=2), ValueError, "savez: the keyword arr_0"),
        (lambda file: xp.savez(file, a=1, b="text"), TypeError, "savez: "),
        (lambda file: xp.save_safetensors(file, xp.ones(2)), TypeError, "a dict of arrays"),
        (lambda file: xp.save_safetensors(file, {1: 2}), TypeError, "must be strings, not 1"),
        (lambda file: xp.save_safetensors(file, {}, {"a": 2}), TypeError, "strings, not 2"),
        (lambda file: xp.save_safetensors(file, {"__metadata__": 1}), ValueError, "reserves"),
    ],
)
def test_bad_arguments_raise_before_anything_is_written(call, error, message):
    file = io.BytesIO()
    with pytest.raises(error, match=message):
        call(file)
    assert not file.getvalue()


def test_a_loaded_0d_array_is_mutable(tmp_path):
    np.save(tmp_path / "x.npy", np.array(3.0))
    x = alias = xp.load(tmp_path / "x.npy")
    x += 1
    assert alias == 4


def test_numbers_are_saved_beside_text(tmp_path):
    xp.savetxt(tmp_path / "x.txt", list(zip("ab", xp.arange(2.0), strict=True)), fmt="%s")
    assert (tmp_path / "x.txt").read_text() == "a 0.0\nb 1.0\n"
