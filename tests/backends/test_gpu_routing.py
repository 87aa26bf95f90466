"""Routing for CUDA and Metal, and the GPU's lowerings, on a machine that needs no GPU."""

from dataclasses import replace
from unittest.mock import patch

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.registry import backends
from mlx_array_api._ir.node import pending_nodes
from tests.standins import standing_in
from tests.support import assert_same, sample


@pytest.fixture(params=["cuda", "metal"])
def backend(request):
    with standing_in(request.param), xp.config(engine="auto", device="gpu"):
        yield request.param


def on_gpu(shape, dtype="float32"):
    return xp.asarray(sample(shape, dtype), device="gpu")


def place(x, primitive):
    (node,) = [node for node in pending_nodes(x._node) if node.op.name == primitive]
    return node.route.place


def test_default_dtypes_are_double_and_all_data_goes_to_the_default_device(backend):
    assert (xp.asarray([1.0]).dtype, xp.asarray([1.0]).device) == (xp.float64, "gpu")
    assert xp.asarray(1j).dtype == xp.complex128
    assert xp.arange(3).dtype == xp.int64
    double = xp.asarray(np.array([1 / 3]))
    assert (double.dtype, double.device) == (xp.float64, "gpu")
    assert "float64" in xp.__array_namespace_info__().dtypes(device="gpu")
    assert (xp.asarray(np.ones(1), device="cpu") + on_gpu(1)).device == "gpu"


def test_a_write_through_numpy_reaches_an_array_of_doubles(backend):
    x = xp.asarray(np.ones(100_000)) * 2
    np.asarray(x)[1] = 5
    assert (x.device, float(xp.sum(x))) == ("gpu", 200_003)


@pytest.mark.parametrize("size", [4, 100_000])
@pytest.mark.parametrize(
    ("primitive", "call"),
    [
        ("exp", xp.exp),
        ("sum", xp.sum),
        ("sort", xp.sort),
        ("argmax", xp.argmax),
        ("cumulative_sum", xp.cumulative_sum),
        ("rfftn", xp.fft.rfft),
        ("matmul", lambda x: x[:, None].T @ xp.stack([x, x], axis=1)),
        ("scatter", lambda x: x.astype(xp.int64).at[[0, 1]].set(2)),
        ("accumulate", lambda x: x.at[[0, 0]].add(2)),
    ],
)
@pytest.mark.usefixtures("lazily")
def test_what_a_gpu_can_run_stays_on_it_at_any_size(backend, primitive, call, size):
    assert place(call(on_gpu(size)), primitive) == "gpu"


@pytest.mark.parametrize(
    ("primitive", "call", "cause"),
    [
        ("accumulate", lambda: on_gpu(9, "int64").at[[0]].add(1), "8 bytes"),
        ("acosh", lambda: xp.acosh(on_gpu(9, "complex64")), "lack"),
    ],
)
def test_what_metal_cannot_goes_to_the_cpu_and_explain_says_why(primitive, call, cause):
    with standing_in("metal"), xp.config(engine="mlx", device="gpu"):
        result = call()
        assert (place(result, primitive), result.device) == ("cpu", "gpu")
        assert cause in xp.explain(result)


def test_matrices_are_factorised_on_cuda_but_not_on_metal(backend):
    with xp.config(engine="mlx"):
        result = xp.linalg.det(on_gpu((3, 3)))
    assert place(result, "det") == ("gpu" if backend == "cuda" else "cpu")
    assert ("factorises" in xp.explain(result)) == (backend == "metal")


@pytest.mark.usefixtures("lazily")
def test_doubles_are_computed_on_cuda_but_not_on_metal(backend):
    assert place(xp.exp(on_gpu(9, "float64")), "exp") == ("gpu" if backend == "cuda" else "host")


def test_rows_that_hold_for_one_back_end(backend):
    z, tall = on_gpu(9, "complex64"), xp.broadcast_to(on_gpu(1), (3_000_000, 2))
    with xp.config(engine="mlx"):
        places = (
            place(xp.exp(z), "exp"),
            place(xp.fft.rfft(xp.broadcast_to(on_gpu(1), (2**24,))), "rfftn"),
            place(xp.fft.rfft(tall, axis=0), "rfftn"),
        )
    assert places == ("gpu", "cpu" if backend == "metal" else "gpu", "gpu")


@pytest.mark.usefixtures("lazily")
def test_rows_measured_on_linux_do_not_apply_to_a_mac(backend, request):
    a = xp.asarray(sample((300, 300), "float32"), device="cpu")
    is_mac = "metal" in (backend, request.config.option.standin)  # which brings a Mac's CPU
    assert place(a @ a, "matmul") == ("cpu" if is_mac else "host")


@pytest.mark.usefixtures("lazily")
def test_metal_fuses_only_large_runs(backend):
    assert "fused runs: 1" in xp.explain(xp.tanh(on_gpu(2**18) * 2 + 1))
    assert f"fused runs: {int(backend == 'cuda')}" in xp.explain(xp.tanh(on_gpu(16) * 2 + 1))


@pytest.mark.parametrize("shape", [(70_001,), (33_001, 3), (3, 33_001), (2, 40_003, 5)])
@pytest.mark.parametrize("name", ["sum", "max", "argmax", "argmin", "cumulative_sum", "any"])
def test_rearranged_reductions_and_scans(backend, name, shape):
    data = sample(shape, "int8").astype("int64") * (sample(shape, "float32") > 2)
    for axis in range(len(shape)):
        result = getattr(xp, name)(xp.asarray(data), axis=axis)
        assert_same(result, getattr(np, name)(data, axis=axis))


@pytest.mark.parametrize("axis", [None, 0, 1, (0, 2), 2])
def test_long_floating_sums(backend, axis):
    data = sample((3, 2, 9001), "float32")
    expected = data.sum(axis, "float64", keepdims=True).astype("float32")
    assert_same(xp.sum(xp.asarray(data), axis=axis, keepdims=True), expected, ulps=64, scale=200)


def test_python_floats_beside_a_double_are_not_narrowed(backend):
    double = xp.asarray(0.1, dtype=xp.float64, device="gpu")
    assert_same(xp.asarray([double, 0.1, 1e300]), [0.1, 0.1, 1e300])


def test_blockwise_argmax_finds_the_first_nan(backend):
    data = sample(70_001, "float32")
    data[[50_000, 69_999]] = np.nan
    assert int(xp.argmax(xp.asarray(data))) == int(xp.argmin(xp.asarray(data))) == 50_000


@pytest.mark.parametrize("dtype", ["int64", "complex64", "float32"])
def test_the_last_write_to_a_repeated_index_wins(backend, dtype):
    data, values, index = sample((3, 5, 2), dtype), sample((3, 4, 2), dtype, 1), [4, 0, -1, 0]
    result = xp.asarray(data).at[:, index].set(xp.asarray(values))
    data[:, index] = values
    assert_same(result, data)


def test_a_long_transposed_view(backend):
    data = sample((2_100_000, 2), "int8")
    assert_same(xp.reshape(xp.asarray(data).T, (-1,)), data.T.reshape(-1))


@pytest.mark.parametrize("shape", [(5000, 1), (5000, 7), (2, 4100, 3)])
@pytest.mark.parametrize("scale", [1, 1e30, 1e-30])
@pytest.mark.usefixtures("lazily")
def test_tall_qr_is_lapacks(backend, shape, scale):
    data = sample(shape, "float32") * np.float32(scale)
    q, r = xp.linalg.qr(xp.asarray(data, device="gpu"))
    assert "qr(%0)" in xp.explain(q) and "mlx on cpu" not in xp.explain(q)
    expected = np.linalg.qr(data)
    assert_same(q, expected.Q, ulps=64, scale=0.1)
    assert_same(r, expected.R, ulps=64, scale=np.abs(expected.R).max())


def test_tall_qr_of_dependent_columns(backend):
    data = sample((5000, 4), "float32")
    data[:, 1], data[:, 3] = 0, data[:, 0]
    q, r = xp.linalg.qr(xp.asarray(data, device="gpu"))
    wide = xp.astype(q, xp.float64)
    assert_same(xp.astype(wide.T @ wide, xp.float32), np.eye(4, dtype="float32"), ulps=64, scale=1)
    assert_same(q @ r, data, ulps=64, scale=70)


@pytest.fixture
def starting():
    """CUDA, for which 100,000 elements are long work."""
    with standing_in("cuda"), xp.config(engine="auto", device="gpu"):
        gpu = backends["gpu"]
        with patch.object(gpu, "target", replace(gpu.target, started_size=100_000)):
            yield


def test_long_work_that_nothing_fuses_with_starts_when_it_is_recorded(starting):
    data = sample(120_000, "int32")
    x = xp.asarray(data)
    for step in range(3):  # the later calls take the remembered way
        ordered = xp.sort(x + step)
        assert xp.is_evaluated(ordered)
        doubled = ordered * 2
        assert not xp.is_evaluated(doubled)
        assert not xp.is_evaluated(xp.sort(x[:90_000] + step))
        assert_same(doubled, np.sort(data + step) * 2)
    with xp.config(engine="mlx"):
        assert not xp.is_evaluated(xp.sort(x + 1))


def test_an_error_in_work_that_is_started_is_left_to_its_reader(starting):
    x = on_gpu(120_000)
    ordered = xp.sort(x[xp.asarray(np.arange(100_000)) * 3])
    with pytest.raises(IndexError, match="out of bounds"):
        ordered.tolist()
