"""Memory lent to NumPy, borrowed from it, and exchanged through DLPack."""

import ctypes
import gc

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._base.devices import GPU
from tests.support import DTYPES, LARGE, array, assert_same, sample


@pytest.fixture
def cpu():
    """Only arrays on the CPU are lent unasked."""
    with xp.config(device="cpu"):
        yield


@pytest.mark.parametrize("shape", [(), (0, 2), (2, 3)])
@pytest.mark.parametrize("dtype", [*DTYPES, "float16"])
def test_round_trips_keep_dtype_and_values(engine, dtype, shape):
    a = sample(shape, dtype)
    for export in (np.asarray, np.array, np.from_dlpack):
        np.testing.assert_array_equal(export(array(a)), a, strict=True)
    assert_same(xp.from_dlpack(a), a)
    assert_same(xp.asarray(a, copy=False), a)


@pytest.mark.parametrize("size", [4, LARGE])
@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_a_loan_is_shared_with_the_array_and_nothing_else(engine, cpu, export, size):
    x = xp.arange(size) + 0
    xp.eval(x)
    twin, pending, raw = x.copy(), x + 1, xp.to_mlx(x)
    loan = export(x)
    during = x + 1
    loan[0] = 50
    x[1] = 60
    assert x[:2].tolist() == loan[:2].tolist() == [50, 60]
    assert twin[:2].tolist() == raw[:2].tolist() == [0, 1]
    assert pending[:2].tolist() == during[:2].tolist() == [1, 2]


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack, lambda x: np.asarray(x[1:])])
def test_lending_an_unshared_host_result_copies_nothing(cpu, export):
    with xp.config(engine="auto"):
        x = xp.asarray(sample(LARGE, "complex128")) * 2 + 1
    with xp.profile() as seen:
        export(x)
    assert seen.bytes_copied == 0


def test_a_loan_outlives_the_array(engine, cpu):
    loan = np.asarray(xp.arange(LARGE) * 2)[1:]
    gc.collect()
    mx.clear_cache()
    xp.eval(xp.arange(LARGE) * 3)
    np.testing.assert_array_equal(loan, np.arange(1, LARGE) * 2)


@pytest.mark.usefixtures("lazily")
def test_operations_wait_again_once_the_loan_is_gone(engine, cpu):
    x = xp.arange(4)
    loan = np.asarray(x)[1:]
    assert xp.is_evaluated(x + 1)
    loan[0] = 9
    del loan
    assert not xp.is_evaluated(x + 1)
    assert x.tolist() == [0, 9, 2, 3]


def test_a_copy_is_not_a_loan(engine):
    x = xp.arange(3)
    for copied in (np.array(x), np.asarray(x, "int8"), np.from_dlpack(x, copy=True)):
        copied[0] = 9
    assert x.tolist() == [0, 1, 2]
    with pytest.raises(ValueError, match="Unable to avoid copy"):
        np.asarray(x, "int8", copy=False)


@pytest.mark.parametrize("export", [np.asarray, np.from_dlpack])
def test_a_gpu_array_is_lent_too(export):
    x = xp.asarray([1, 2], device=GPU)  # nothing here runs on the GPU, so none is needed
    export(x)[0] = 7
    loan = export(x, copy=False)
    loan[1] = 8
    assert (x.tolist(), x.device, x[:1].device, x.copy().device) == ([7, 8], GPU, GPU, GPU)
    del loan
    assert (x.tolist(), x.device) == ([7, 8], GPU)


def test_a_broadcast_is_lent_read_only(cpu):
    wide = xp.broadcast_to(xp.arange(3), (2, 3))
    for x in (wide, wide[1]):
        assert not np.asarray(x).flags.writeable


@pytest.mark.parametrize("take", [xp.asarray, xp.from_dlpack])
@pytest.mark.parametrize("key", [np.s_[...], np.s_[::-2, 1:], np.s_[:, 1]], ids=str)
def test_borrowing(engine, take, key):
    a = sample((5, 4), "float64").T
    expected = a.copy()
    copied, shared = take(a[key]), take(a[key], copy=False)
    assert_same(copied, expected[key])
    before = a[key].copy()
    shared *= 2
    a[-1] += 1
    expected[key] *= 2
    expected[-1] += 1
    np.testing.assert_array_equal(a, expected)
    assert_same(shared, expected[key])
    assert_same(copied, before)


def test_read_only_memory_stays_so():
    x = xp.asarray(np.frombuffer(b"abc", "uint8"), copy=False)
    for attempt in (lambda: x.__setitem__(0, 1), lambda: x.__iadd__(1), lambda: x[1:].fill(0)):
        with pytest.raises(ValueError, match="read-only"):
            attempt()
    assert x.tobytes() == b"abc"


@pytest.mark.parametrize("a", [np.zeros(2, ">f4"), np.zeros(9, "uint8")[1:].view("float32"), [1]])
def test_what_cannot_be_borrowed(a):
    with pytest.raises(ValueError, match=r"asarray.*copy"):
        xp.asarray(a, copy=False)


def test_dlpack_exports_no_negative_strides(cpu):
    x = xp.arange(3)[::-1]
    exported = np.from_dlpack(x)
    assert (exported.tolist(), exported.strides) == ([2, 1, 0], (8,))
    with pytest.raises(BufferError, match="reversed"):
        x.__dlpack__(copy=False)


def test_dlpack_arguments(cpu):
    x = xp.arange(3)
    assert '"dltensor"' in repr(x.__dlpack__())
    assert '"dltensor_versioned"' in repr(x.__dlpack__(max_version=(1, 0), dl_device=(1, 0)))
    with pytest.raises(BufferError, match="device"):
        x.__dlpack__(dl_device=(2, 0))
    with pytest.raises(ValueError, match="stream"):
        x.__dlpack__(stream=5)


def test_numpy_functions_take_our_arrays(engine, cpu):
    a = sample((3, 4), "float64")
    for function in (np.sum, np.mean, np.std, np.max, np.argsort, np.cumsum, np.sin, np.median):
        np.testing.assert_allclose(function(array(a)), function(a), rtol=1e-14)
    x = xp.zeros(3)
    np.add([1, 2, 3], 1, out=x)
    np.add.at(x, xp.asarray([0, 0]), 1)
    assert x.tolist() == [4, 3, 4]


def test_a_list_of_arrays_is_stacked_without_reading_them(engine):
    c = xp.cos(xp.asarray(0.0))
    with xp.profile() as seen:
        x = xp.asarray([[1, 0.5], (c, -c)])
    assert (seen.evaluations, x.dtype, x.device) == (0, c.dtype, c.device)
    assert x.tolist() == [[1, 0.5], [1, -1]]


def test_lists_that_are_not_arrays():
    endless = []
    endless += [endless, endless]
    for bad in (endless, [xp.ones(2), xp.ones(3)], [[1, 2], [3]]):
        with pytest.raises(ValueError, match="asarray"):
            xp.asarray(bad)


@pytest.mark.parametrize("part", [slice(None), slice(2, None)])
def test_an_address_stays_that_of_the_array_alone(part):
    x = xp.zeros(10, device="cpu")
    first = ctypes.c_double.from_address(x[part].ctypes.data)
    x += 1
    copy = x.copy()
    first.value += 6
    assert (x[part][0], copy[part][0]) == (7, 1)


@pytest.mark.parametrize("code", ["m == x", "x != m", "m + x", "x - m", "x @ m", "np.sum(m)"])
def test_scipys_sparse_arrays_take_over(code):
    m = pytest.importorskip("scipy.sparse").csr_array(np.eye(2))
    ours, theirs = (eval(code, {"m": m, "x": lib.ones((2, 2)), "np": lib}) for lib in (xp, np))
    assert np.asarray(ours).tolist() == theirs.tolist()


def test_routines_write_to_numpys_arrays():
    a = np.ones((2, 4))
    xp.fill_diagonal(a[:, ::2], 0)
    xp.copyto(a[0], xp.arange(4.0), where=a[0] > 0)
    xp.put(a, [7], 9)
    assert a.tolist() == [[0, 1, 2, 3], [1, 1, 0, 9]]


def test_a_result_keeps_the_values_that_numpys_operand_had():
    a = np.arange(3.0)
    difference = a - xp.ones((20_000, 3))
    a[...] = 0
    assert difference[-1].tolist() == [-1, 0, 1]


@pytest.mark.parametrize("dtype", ["int32", "int64"])
def test_floats_beside_wide_integers_keep_their_digits(dtype):
    times, edges = 1_700_000_000 + np.arange(2000, dtype=dtype), [1700000010.5, 1700001000.5]
    with xp.config(default_float="float32"):
        assert xp.histogram(xp.asarray(times), edges)[0].tolist() == [990]
        assert_same(xp.digitize(xp.asarray(times), edges), np.digitize(times, edges))
        assert_same(xp.interp(xp.asarray(times), edges, [0, 1]), np.interp(times, edges, [0, 1]), 4)
        counts = xp.histogram2d(xp.asarray(times), xp.asarray(times), 2, [edges, edges])[0]
        assert counts.tolist() == [[495, 0], [0, 495]]
        assert xp.take([0.5, 1.5], xp.asarray([1], dtype)).dtype == xp.float32


def test_an_array_on_loan_takes_another_shape():
    x = xp.arange(4, device="cpu")
    loan, tail = np.asarray(x), x[1:]
    x.shape = (2, 2)
    x[1, 0], np.asarray(x)[0, 1] = 7, 5
    assert (loan.tolist(), tail.tolist()) == ([0, 5, 7, 3], [5, 7, 3])
    del loan
    assert (x + 1).tolist() == [[1, 6], [8, 4]]


def test_a_number_under_a_mask_of_long_runs_spares_copies_and_pending_results():
    x = xp.asarray(np.ones((1000, 400)))
    mask = xp.asarray(np.arange(400_000).reshape(1000, 400) % 400 == 0)
    x[mask] = 3
    copy, total = x.copy(), x.sum()
    x[mask] = 0
    assert (x.sum(), copy.sum(), total) == (399_000, 402_000, 402_000)
