"""A small call that is repeated runs as a script of kernels, and nothing else about it changes."""

import contextlib
import gc
import warnings

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._api import scripts
from tests.support import array, assert_same, default_device

OFTEN = range(scripts._CALLS_BEFORE + 4)
CALLS = """
    all(a > 0, 0) | any(v) | append(v, n) | arange(2, 9) | argmax(a) | argmin(a, 1, keepdims=True)
    argsort(v) | astype(a, complex) | clip(v, 1, n) | column_stack([v, v]) | concat((a, a), axis=1)
    count_nonzero(a, 0) | cross(a, a[0]) | cumprod(v) | cumsum(a) | cumulative_prod(a, axis=0)
    cumulative_sum(v, include_initial=True) | diag(v) | diff(a, 2, 0) | einsum('ij,j', a, v[:3])
    empty(2) | empty_like(v) | eye(3, k=1) | full((2, 2), -0.0) | full_like(v, n)
    hstack([v, n]) | identity(2) | isclose(v, n) | kron(v, v) | linspace(0, n, 5) | max(a, (0, 1))
    mean(a.T, 1) | min(v, initial=2) | nan_to_num(v) | linalg.norm(a, axis=1) | ones(())
    ones_like(n) | outer(v, v) | pad(a, 2, 'reflect') | polyval(v, n) | prod(v) | ptp(a, 0)
    repeat(v, 2) | repeat(a[:, :1], 3, 1) | tile(v, (3, 1))
    roll(a, (1, -1), (0, 1)) | round(v, 1) | searchsorted(xp.sort(v), n) | sort(a, axis=0)
    stack([v, v], 1) | std(a, 0, ddof=1) | sum(a, where=a > 1) | take(v, k) | take_along_axis(v, k)
    tensordot(a, a, 1) | tile(v, (2, 2)) | trace(a) | tril(a) | triu(a, 1) | var(v) | vdot(v, v)
    vstack((v, v)) | where(v > 2, v, 0) | where(n > 2, n, 0.5) | zeros(3, int) | zeros_like(a)
    fft.fftfreq(5, 0.1) | fft.rfftfreq(4) | fft.fftshift(a) | fft.ifftshift(v)
    indices((2, 3)) | inner(a, a) | lexsort((v, v > 2)) | logspace(0, 1, 4) | nansum(a, 1) | sinc(v)
    packbits(v > 2) | select([v < 1, v < 3], [v, v * v]) | trapezoid(v, dx=2) | unwrap(v)
    einsum('ij,ik->ijk', a, a) | angle(v) | fft.fft(a, axis=0) | fft.ifft(v, 4) | fft.rfft(v)
    fft.irfft(v, norm='ortho') | vecdot(a, a[0]) | linalg.vector_norm(a, axis=0) | vander(v, 3)
    place(v, v > 2, a) | putmask(v, v > 2, a)
"""
FURTHER = """
    r_[0, v, n] | fmod(v, 2) | heaviside(v, 0.5) | logaddexp2(v, n)
    clip(v, 1, 3, out=v) | cumsum(a, 1, None, a.T) | mean(a, 0, out=v[::2]) | add(v, n, dtype=float)
    subtract(v, v[::-1], out=v, where=v > 2) | sqrt(v, where=v > 2) | nan_to_num(v, copy=False)
"""
CALLS, FURTHER = [
    [call.strip() for line in text.strip().splitlines() for call in line.split("|")]
    for text in (CALLS, FURTHER)
]


@pytest.fixture(autouse=True)
def auto():
    with xp.config(engine="auto"):
        yield


@pytest.fixture
def runs(monkeypatch):
    """A list that grows whenever a script runs."""
    seen, run = [], scripts._run
    monkeypatch.setattr(scripts, "_run", lambda *args: seen.append(1) or run(*args))
    return seen


def operands(seed, dtype):
    rng = np.random.default_rng(seed)
    a, v = [array((5 * rng.random(shape)).astype(dtype)) for shape in ((3, 3), 6)]
    return {"xp": xp, "a": a, "v": v, "n": v[1], "k": array(rng.integers(-6, 6, 4))}


def outcome(call, names):
    try:
        result = eval(f"xp.{call}", names)
    except (TypeError, ValueError) as error:
        return repr(error)
    kept = [(x is result, x.tobytes()) for x in (names["a"], names["v"])]
    if result is None:
        return kept
    return result.dtype, result.shape, result.device, xp.isscalar(result), result.tobytes(), kept


def test_every_routine_has_a_call():
    assert {call.partition("(")[0].rpartition(".")[2] for call in CALLS} == scripts.SCRIPTED


@pytest.mark.parametrize("call", [*CALLS, *FURTHER, "diag(a)", "zeros_like(v[:0])"])
def test_a_script_gives_the_bits_of_its_function(call, monkeypatch):
    for dtype in ("bool", "uint8", "int64", "float16", "float32", "float64", "complex64"):
        with warnings.catch_warnings(action="ignore"):
            last = [outcome(call, operands(seed, dtype)) for seed in OFTEN][-2:]
            with monkeypatch.context() as patch:
                patch.setattr(scripts, "_describe", lambda *_: False)
                assert last == [outcome(call, operands(seed, dtype)) for seed in OFTEN[-2:]]


@pytest.mark.parametrize("call", [*CALLS, *FURTHER, "Array.mean(a, 0)", "Array.argmax(v)"])
def test_each_gets_a_script(call, runs):
    names = operands(0, "float32")
    for _ in OFTEN:
        runs.clear()
        outcome(call, names)
    assert runs


def test_a_script_serves_no_other_form():
    x = array([1, 2, 3], "int8")
    for _ in OFTEN:
        for fill in (0, 0.0, -0.0, False, 1, True, 1.0, np.float64(-0.0)):
            assert xp.full(2, fill).tobytes() == np.full(2, fill).tobytes()
            assert_same(xp.where(x > 1, x, fill), np.where([0, 1, 1], np.int8([1, 2, 3]), fill))
        assert (xp.sum(x, axis=0).shape, xp.sum(x, keepdims=1).shape) == ((), (1,))
        assert xp.isscalar(xp.astype(x[0], float)) and not xp.isscalar(xp.astype(x[0, ...], float))
        with xp.config(default_float="float32"):
            assert xp.ones(2).dtype == xp.float32
        with xp.config(device="cpu"):
            assert xp.ones(2).device == "cpu"
        assert (xp.ones(2).dtype, xp.ones(2).device) == (xp.float64, default_device())


def test_results_share_no_memory_with_each_other_or_with_arguments():
    x = array([1.0, 2.0], "float32")
    for _ in OFTEN:
        for made in (
            xp.eye(2),
            xp.arange(2.0),
            xp.zeros(()),
            xp.tile(x, 1),
            xp.tile(x, (2, 1)),
            xp.roll(x, 0),
        ):
            assert made.max() <= 2
            made[...] += 5
            np.asarray(made)[...] += 5
    assert x.tolist() == [1, 2]


def test_views_stay_views():
    x = xp.zeros((2, 2), "float32")
    for k in OFTEN:
        views = (
            xp.einsum("ij->ji", x),
            xp.einsum("ij", x),
            xp.diag(x),
            xp.astype(x, "f4", copy=False),
        )
        x[0, 0] = k
        assert [view.max() for view in views] == [k] * 4


def test_a_script_that_writes_spares_copies_and_read_only_views():
    out = xp.zeros(2, "float32")
    for k in OFTEN:
        before = out.copy()
        xp.add(out, 1, out=out, where=array([True, False]))
        assert (before.tolist(), out.tolist()) == ([k, 0], [k + 1, 0])
    with pytest.raises(ValueError, match="read-only"):
        xp.add(out, 1, out=xp.broadcast_to(before[:1], (2,)), where=array([True, False]))
    assert before.tolist() == [k, 0]


def test_writes_to_arguments_go_on():
    out = xp.zeros((), "float32")
    for k in OFTEN:
        x = array([k, np.nan], "float32")
        assert xp.nan_to_num(x, copy=False) is x and x.tolist() == [k, 0]
        assert xp.sum(x, out=out) is out and out == k


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda x, last: x.astype("complex64").astype("float32"), "imaginary"),
        (lambda x, last: x.std(ddof=2), "Degrees of freedom"),
        (lambda x, last: x.mean(where=x > (9 if last else 0)), "empty slice"),
        (lambda x, last: (x * 0 + (3e38 if last else 1)).sum(), "overflow"),
    ],
)
def test_warnings_go_on(call, message):
    x = array([1.0, 2.0], "float32")
    for k in OFTEN:
        with warnings.catch_warnings(record=True, action="always") as caught:
            call(x, k == OFTEN[-1])
    assert any(message in str(warning.message) for warning in caught)


def test_a_bad_value_gets_the_error_of_the_function():
    x = array([1.0, 2.0])
    for k in [0] * len(OFTEN) + [2, 1]:
        failure = pytest.raises(IndexError, match="take: index 2 is out of bounds")
        with failure if k == 2 else contextlib.nullcontext():
            assert xp.take(x, array([k])).tolist() == [k + 1]


def test_derivatives_pass_by():
    x = array([1.0, 2.0], "float32")
    for _ in OFTEN:
        assert xp.mean(x) == 1.5 and xp.grad(xp.mean)(x).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("call", CALLS[::8] + ["diag(a)", "mean(v, where=v > 0)", "std(v, ddof=9)"])
def test_recording_leaves_no_array_in_a_cycle(call):
    names = operands(0, "float32")
    gc.collect(0)
    gc.disable()
    try:
        with xp.config(default_float="float32"), warnings.catch_warnings(action="ignore"):
            for _ in OFTEN:
                outcome(call, names)
        gc.set_debug(gc.DEBUG_SAVEALL)
        gc.collect(0)
        assert not sum(type(x) is xp.Array for x in gc.garbage)
    finally:
        gc.set_debug(0)
        gc.garbage.clear()
        gc.enable()


def test_the_methods_that_locate_write_to_unsigned_integers():
    x, out = array([[1.0, 5.0], [3.0, 2.0]]), xp.zeros(2, "uint8")
    for _ in OFTEN:
        assert x.argmax(0, out) is out and out.tolist() == [1, 0]
        assert x.argmin(0, out) is out and out.tolist() == [0, 1]
