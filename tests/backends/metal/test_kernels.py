"""What MLX's Metal kernels refuse or get wrong is kept from them."""

import re

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends import base
from mlx_array_api._backends.registry import backends
from mlx_array_api._check.runner import all_checks, run_here
from tests.support import array, assert_same, sample


@pytest.mark.parametrize("other", [np.nan, np.inf, 1e12])
@pytest.mark.parametrize("name", ["rfft", "irfft", "hfft", "ihfft"])
@pytest.mark.parametrize("axis", [0, 1])
def test_a_row_of_a_real_fft_does_not_leak_into_the_next(name, other, axis):
    data = sample((4, 33), "float32" if name in ("rfft", "ihfft") else "complex64")
    expected = getattr(np.fft, name)(data[1::2])
    data[::2, 3] = other
    result = getattr(xp.fft, name)(array(data if axis else data.T), axis=axis)
    assert_same((result if axis else result.T)[1::2], expected, ulps=16, scale=abs(expected).max())


@pytest.mark.parametrize("norm", ["backward", "ortho", "forward"])
@pytest.mark.parametrize(
    ("lengths", "axes"),
    [((n,), (2,)) for n in (1, 2, 3, 8, 9, 20)]
    + [((4, 7), (2, 0)), ((1, 1), (0, 1)), ((3, 1, 6), (0, 1, 2)), ((5000,), (1,))],
)
@pytest.mark.parametrize(("name", "dtype"), [("rfftn", "float32"), ("irfftn", "complex64")])
def test_real_ffts_of_any_length(name, dtype, lengths, axes, norm):
    data = sample((3, 5, 6), dtype)
    expected = getattr(np.fft, name)(data, lengths, axes, norm)
    result = getattr(xp.fft, name)(array(data), s=lengths, axes=axes, norm=norm)
    assert_same(result, expected, ulps=16, scale=abs(expected).max())


@pytest.mark.parametrize("dtype", ["int64", "uint64", "complex64", "int32"])
@pytest.mark.parametrize("shape", [(), (6, 2)])
def test_a_write_through_a_view_that_is_no_slice(dtype, shape):
    data, values = sample((6, 6), dtype), sample(shape, dtype, 1)
    x = array(data)
    xp.reshape(x[1:], (-1, 5))[:, 1:3] = array(values)
    data[1:].reshape(-1, 5)[:, 1:3] = values
    assert "mlx on cpu" not in xp.explain(x)
    assert_same(x, data)


@pytest.mark.parametrize("count", [11, 12])
def test_more_index_arrays_than_buffers(count):
    data = sample((2,) * count, "float32")
    index = [sample(3, "bool", seed).astype("int64") for seed in range(count)]
    x, key = array(data), tuple(map(array, index))
    assert_same(x[key], data[tuple(index)])
    x[key] = 1
    x = x.at[key].add(2)
    data[tuple(index)] = 1
    np.add.at(data, tuple(index), 2)
    assert_same(x, data)


@pytest.mark.usefixtures("lazily")
def test_subnormals_are_flushed_in_float32_and_nowhere_else():
    assert float(array(2.0**-126, "float32") / 2) == 0
    assert float(array(2.0**-14, "float16") / 2) == 2.0**-15
    assert float(array(2.0**-1022, "float64") / 2) == 2.0**-1023
    on_cpu = xp.asarray(2.0**-126, dtype=xp.float32, device="cpu")
    assert float(on_cpu / 2) == 2.0**-127


def test_the_gpu_is_given_no_work_until_the_cpu_has_finished(monkeypatch):
    waited, synchronize = [], mx.synchronize
    monkeypatch.setattr(mx, "synchronize", lambda s: (waited.append(s), synchronize(s)))
    data = sample(100_000, "float64")
    with xp.config(engine="mlx"):
        single = xp.astype(xp.sort(array(data)), xp.float32)
        xp.async_eval(single)
        assert base.in_flight == {backends["cpu"]}
        xp.async_eval(result := single + 1)
    assert waited == [backends["cpu"].stream]
    assert_same(result, np.sort(data).astype("float32") + 1)


def test_the_check_command_passes():
    slow = re.compile(r"time/|.*_d\d")  # the derivatives of special functions take a while
    names = [name for name in all_checks() if not slow.match(name)]
    outcomes = [run_here(name, "gpu") for name in names]
    assert [outcome for outcome in outcomes if outcome.verdict != "passed"] == []
