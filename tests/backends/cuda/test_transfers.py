"""Values reach the GPU and leave it whole, and compiled kernels are kept."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import dlpack, installation
from mlx_array_api._backends.cuda.context import Context, allocation
from mlx_array_api._compiler import cache
from tests.support import assert_same, sample

pytestmark = pytest.mark.usefixtures("backend")


@pytest.mark.parametrize("dtype", ["bool", "int16", "float32", "float64", "complex128"])
@pytest.mark.parametrize("shape", [(1,), (3, 1), (7, 11), (301, 97), (1201, 503)], ids=str)
def test_there_and_back(shape, dtype):
    data = sample(shape, dtype)
    for pick in (lambda z: z, lambda z: z.T, lambda z: z[::-1]):
        x = xp.asarray(pick(data))
        with xp.profile() as seen:
            assert_same(xp.concat([x, x])[1:], np.concat([pick(data)] * 2)[1:])
        assert not seen.operations["host"]


@pytest.mark.parametrize("shape", [(), (300,), (200, 1)], ids=str)
def test_a_broadcast_is_sent_once(shape):
    data = sample(shape, "float64")
    x, y = xp.zeros((200, 300)), xp.zeros((200, 300))
    value = xp.asarray(data, device="cpu")
    with xp.profile() as seen:
        x[:] = value
        y += xp.broadcast_to(value, y.shape)
        xp.eval(x, y)
    assert seen.bytes_copied < x.nbytes / 10
    expected = np.broadcast_to(data, x.shape).copy()
    x[0, 0] = y[0, 0] = expected[0, 0] = 7
    assert_same(x, expected)
    assert_same(y, expected)


def test_small_uploads_do_not_overwrite_each_other():
    rows = [np.full(50_000, i, "float64") for i in range(25)]
    results = [xp.asarray(row) + 1 for row in rows]
    xp.eval(results)
    assert [float(x[-1]) for x in results] == list(range(1, 26))


def test_results_stay_in_the_gpus_memory_after_reads(backend):
    if not installation.HAS_CUDA:
        pytest.skip("the stand-in has one kind of memory")
    x = xp.asarray(np.ones(2**22, "float32"))
    for _ in range(3):
        np.array(x + 1)
        np.array(xp.to_mlx(x + 2))
        xp.eval(y := x * 2)
        addresses = [x._node.stored.block.address, y._node.stored.block.address]
        assert all(map(backend.context.driver.is_on_device, addresses))


class Foreign:
    """One of our arrays, as an array of another library on the GPU would look."""

    def __init__(self, x):
        self.__dlpack__, self.__dlpack_device__ = x.__dlpack__, x.__dlpack_device__


@pytest.mark.parametrize("take", [xp.asarray, xp.from_dlpack])
@pytest.mark.parametrize("dtype", [xp.bool, xp.bfloat16, xp.float64, xp.complex128])
@pytest.mark.parametrize("pick", [np.s_[...], np.s_[::-1, 1:], np.s_[1, 2]], ids=str)
def test_dlpack_stays_on_the_gpu(take, dtype, pick):
    x = xp.astype(xp.reshape(xp.arange(12), (3, 4)), dtype)[pick]
    capsule = x.__dlpack__(stream=1, max_version=(1, 0))
    assert x.__dlpack_device__() == tuple(dlpack.tensor_of(capsule).device) == (2, 0)
    assert tuple(dlpack.tensor_of(plain := x.__dlpack__()).device) == (2, 0) and plain
    with xp.profile() as seen:
        xp.eval(back := take(Foreign(x)))
    assert (seen.bytes_copied, back.device, back.dtype) == (0, "gpu", dtype)
    assert back.tolist() == x.tolist() == np.from_dlpack(xp.astype(x, xp.complex128)).tolist()


@pytest.mark.parametrize("library", ["cupy", "torch"])
def test_exchange_with_other_libraries(library):
    if not installation.HAS_CUDA:
        pytest.skip("needs a GPU")
    other = pytest.importorskip(library)
    data = sample((1000, 300), "float64")
    x = xp.asarray(data) * 2
    with xp.profile() as seen:
        theirs = other.from_dlpack(x)
        theirs += 1
        back = [xp.from_dlpack(theirs.T[::2]), xp.asarray(theirs)]
        xp.eval(back)
    assert seen.bytes_copied == 0 and "cuda" in str(theirs.device).lower()
    assert_same(x, data * 2)
    assert_same(back[0], (data * 2 + 1).T[::2])
    assert_same(back[1], data * 2 + 1)


SOURCE = 'extern "C" __global__ void kernel(int* out) { *out = 7; }'


@pytest.mark.parametrize(
    "damage", [None, lambda b: b"", lambda b: b[:-9], lambda b: b[:99] + b[98:]]
)
def test_kernels_are_kept_on_disk_and_a_damaged_one_is_rebuilt(
    backend, tmp_path, monkeypatch, damage
):
    driver, compiled = backend.context.driver, []
    compile = driver.compile
    monkeypatch.setattr(driver, "compile", lambda text: compiled.append(text) or compile(text))
    Context(driver, cache.KernelCache(tmp_path)).build(SOURCE)
    (entry,) = tmp_path.iterdir()
    if damage:
        entry.write_bytes(damage(entry.read_bytes()))
    for _ in range(2):
        context = Context(driver, cache.KernelCache(tmp_path))
        (out,) = context.launch(context.build(SOURCE), [], [allocation((4,), xp.int32)], [], 1, 1)
        context.download(out, 0, result := np.zeros(1, "int32"))
        assert result == 7
    assert compiled.count(SOURCE) == (2 if damage else 1)


def test_the_folder_must_be_private(tmp_path, monkeypatch):
    monkeypatch.setenv("MLX_ARRAY_API_CACHE_DIR", str(tmp_path))
    folder = cache.private_folder()
    assert folder.stat().st_mode & 0o777 == 0o700
    folder.chmod(0o777)
    assert cache.private_folder() is None
    monkeypatch.setenv("MLX_ARRAY_API_CACHE_DIR", __file__)
    assert cache.private_folder() is None
