"""DLPack in both directions, with NumPy and with PyTorch."""

import gc

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import DTYPES, LARGE, array, assert_same, sample

pytestmark = pytest.mark.usefixtures("engine")


def on_host(x):
    return x.cpu() if hasattr(x, "cpu") else x


@pytest.fixture(params=["numpy", "torch"])
def other(request):
    return pytest.importorskip(request.param)


@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
@pytest.mark.parametrize("shape", [(), (0, 3), (2, 3), (LARGE,)], ids=str)
def test_there_and_back(other, shape, dtype):
    data = sample(shape, dtype)
    pending = xp.where(array(True), array(data), array(data))
    theirs = other.from_dlpack(pending)
    assert theirs.dtype == getattr(other, dtype)
    np.testing.assert_array_equal(np.asarray(on_host(theirs)), data, strict=True)
    assert_same(xp.from_dlpack(theirs), data)


@pytest.mark.parametrize(
    "view",
    [
        lambda ns, x: x.T,
        lambda ns, x: x[1:, ::2],
        lambda ns, x: x[::-1],  # PyTorch aborts if it is given negative strides
        lambda ns, x: ns.broadcast_to(x, (2, 4, 6)),
    ],
    ids=["transposed", "strided", "reversed", "broadcast"],
)
def test_views_are_exported(other, view):
    data = sample((4, 6), "float32")
    theirs = other.from_dlpack(view(xp, array(data)))
    np.testing.assert_array_equal(np.asarray(on_host(theirs)), view(np, data), strict=True)


def test_views_are_imported(other):
    data = sample((4, 6), "float32")
    assert_same(xp.from_dlpack(other.asarray(data).T[1::2]), data.T[1::2])


def test_an_export_shares_memory_and_keeps_it_alive(other):
    with xp.config(device="cpu"):
        x = xp.arange(4.0) * 2
    theirs = other.from_dlpack(x)
    x[0] = 7
    assert theirs.tolist() == [7, 2, 4, 6]
    del x
    gc.collect()
    xp.eval(xp.arange(4.0, device="cpu") + 50)  # would take the buffer, if it had been freed
    assert theirs.tolist() == [7, 2, 4, 6]


def test_an_import_shares_memory_only_when_asked(other):
    theirs = other.zeros(2)
    shared = xp.from_dlpack(theirs, copy=False, device="cpu")
    copied = xp.from_dlpack(theirs, copy=True)
    before = shared + 1
    theirs[0], shared[1] = 5, 6
    assert theirs.tolist() == shared.tolist() == [5, 6]
    assert (copied.tolist(), before.tolist()) == ([0, 0], [1, 1])


def test_torch_writes_into_an_export():
    torch = pytest.importorskip("torch")
    x = xp.ones(3, device="cpu")
    torch.from_dlpack(x).mul_(4)
    assert float(xp.sum(x)) == 12


def test_bfloat16_with_torch():
    torch = pytest.importorskip("torch")
    values = [1.5, -(2.0**100)]
    tensor = torch.from_dlpack(xp.asarray(values, dtype=xp.bfloat16))
    assert (tensor.dtype, tensor.tolist()) == (torch.bfloat16, values)
    back = xp.from_dlpack(tensor)
    assert (back.dtype, back.tolist()) == (xp.bfloat16, values)
