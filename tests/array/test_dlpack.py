"""DLPack as its specification and the standard's text have it."""

import ctypes
import enum

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import dlpack
from tests.support import array, assert_same, sample


class Producer:
    def __init__(self, data, export=None):
        self.data = data
        self.__dlpack__ = export or data.__dlpack__

    def __dlpack_device__(self):
        return DeviceType.CPU, 0


class DeviceType(enum.Enum):
    CPU = 1


def flags(capsule):
    return ctypes.c_uint64.from_address(ctypes.addressof(dlpack.tensor_of(capsule)) - 8).value


def test_a_producer_that_would_rather_copy_is_told_not_to():
    data = np.zeros(3)

    def export(copy=None, **options):
        return data.__dlpack__(copy=copy is not False, **options)

    xp.from_dlpack(Producer(data, export), copy=False)[1] = 5
    assert data.tolist() == [0, 5, 0]


@pytest.mark.parametrize("kind", [BufferError, RuntimeError, KeyError])
def test_the_producers_exception_comes_through(kind):
    error = kind("mine")

    def export(**_):
        raise error

    with pytest.raises(kind) as caught:
        xp.from_dlpack(Producer(None, export), copy=False)
    assert caught.value is error


def test_a_producer_of_the_old_protocol_is_shared():
    data = np.zeros(3)
    x = xp.from_dlpack(Producer(data, lambda stream=None: data.__dlpack__()), copy=False)
    data[0] = 2
    assert x.tolist() == [2, 0, 0]


@pytest.mark.parametrize("take", [xp.asarray, xp.from_dlpack])
@pytest.mark.parametrize("dtype", [mx.float32, mx.float64, mx.int8])
def test_a_copy_of_an_mlx_array_is_one(engine, take, dtype):
    source = mx.array([1, 2, 3], dtype=dtype)
    x = take(source, copy=True)
    np.asarray(source)[0] = 9
    assert x.tolist() == [1, 2, 3]


@pytest.mark.parametrize(
    ("pick", "copy", "copied"),
    [(np.s_[:], True, True), (np.s_[:], None, False), (np.s_[::-1], None, True)],
)
def test_a_copy_is_flagged(pick, copy, copied):
    x = xp.arange(4, device="cpu")[pick]
    capsule = x.__dlpack__(max_version=(1, 0), copy=copy, dl_device=(DeviceType.CPU, 0))
    assert bool(flags(capsule) & 2) == copied


def test_bfloat16_there_and_back(engine):
    x = xp.astype(array(sample((2, 3), "float32")), xp.bfloat16)
    back = xp.from_dlpack(Producer(x, x.__dlpack__))
    assert back.dtype is xp.bfloat16
    assert_same(xp.astype(back, xp.float32), np.array(x))


def test_a_second_gpu_is_refused():
    with pytest.raises(ValueError, match="zeros: only the first GPU"):
        xp.zeros(1, device=mx.Device(mx.gpu, 1))
