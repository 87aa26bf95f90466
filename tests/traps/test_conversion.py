"""Conversions that raw MLX narrows or refuses, and memory that it shares by accident."""

import copy
import pickle

import numpy as np
import pytest

import mlx_array_api as xp
from tests.support import LARGE, array, assert_same

sizes = pytest.mark.parametrize("size", [2, LARGE])


@pytest.fixture
def cpu():
    with xp.config(device="cpu"):
        yield


@sizes
@pytest.mark.parametrize("value", [1 / 3, 1e300, 0.1 + 1e300j, 2**53 + 1, 2**64 - 3])
def test_every_digit_survives(engine, size, value):
    data = np.full(size, value)
    ways = [
        xp.asarray(data),
        xp.from_dlpack(data),
        xp.asarray(data[::-1]),
        xp.asarray(data.astype(data.dtype.newbyteorder())),
        xp.asarray(data.tolist(), dtype=data.dtype),
        xp.full(size, value, dtype=data.dtype),
        pickle.loads(pickle.dumps(array(data) * 1)),
        copy.deepcopy(array(data) * 1),
    ]
    for x in ways:
        assert_same(x, data)
        assert type(value)(x[-1]) == value


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: xp.asarray([array(0.1), 0.1, 1e300]), [0.1, 0.1, 1e300]),
        (lambda: xp.full(1, 16777217.0, dtype=xp.int64), [16777217]),
        (lambda: xp.asarray([2**53 + 1, 0.5], dtype=xp.int64), [2**53 + 1, 0]),
        (lambda: xp.asarray([np.float32(1)]), np.ones(1, "float32")),
        (lambda: xp.asarray(range(2)), [0, 1]),
    ],
)
def test_python_data(engine, make, expected):
    assert_same(make(), expected)


@pytest.mark.parametrize("value", [300, -1])
def test_an_integer_that_does_not_fit(engine, value):
    with pytest.raises(OverflowError, match=str(value)):
        xp.asarray(value, dtype=xp.uint8)


def test_dtypes_and_devices():
    assert not xp.can_cast(xp.int64, xp.float32)
    assert not xp.can_cast(xp.float64, xp.complex64)
    assert xp.result_type(xp.int64, xp.uint64) == xp.float64
    x = array(1, "float32")
    assert x.dtype is copy.deepcopy(xp.float32) is pickle.loads(pickle.dumps(xp.float32))
    assert pickle.loads(pickle.dumps(x.device)) == x.device
    assert x.__array_namespace__(api_version="2025.12") is xp


@sizes
def test_a_write_by_numpy_reaches_no_copy_and_no_pending_result(engine, cpu, size):
    x = xp.arange(size) + 1
    copies = [copy.deepcopy(x), xp.astype(x, x.dtype), xp.asarray(x, copy=True)]
    xp.eval(copies)
    doubled = x * 2
    np.asarray(x)[0] = 99
    assert int(x[0]) == 99
    assert [int(each[0]) for each in (*copies, doubled)] == [1, 1, 1, 2]


@sizes
def test_a_broadcast_is_exported_read_only(engine, cpu, size):
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(xp.broadcast_to(array(1), (size,)))[0] = 5


@sizes
def test_views_write_through(engine, size):
    x = xp.zeros((3, size), dtype=xp.int8)
    x[:][0, 0] = 1
    xp.reshape(x, (-1,))[size] = 2
    x[2][0] = 3
    assert_same(x[:, 0], np.array([1, 2, 3], "int8"))


@sizes
def test_conversion_without_a_copy(engine, cpu, size):
    x = xp.arange(size)
    for value, convert in enumerate([xp.asarray, xp.from_dlpack], 7):
        convert(x, copy=False)[0] = value
        assert int(x[0]) == value


def test_dlpack_arguments(engine, cpu):
    x = xp.arange(3)
    assert "dltensor_versioned" in repr(x.__dlpack__(max_version=(1, 0)))
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=5)
