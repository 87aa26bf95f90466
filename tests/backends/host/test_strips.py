"""Rows that go through several kernels in strips get the bits that whole tiles give them."""

import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._backends.host import batches
from mlx_array_api._backends.host.strips import Strips
from mlx_array_api._backends.host.toolchain import Toolchain
from mlx_array_api._base.config import override
from tests.backends.host.test_compiled import COMPILERS, in_both_ways
from tests.properties.thresholds import small_cpu
from tests.support import sample

pytestmark = pytest.mark.skipif(not COMPILERS, reason="needs a C++ compiler")

TARGET = {
    "tile_bytes": 2**14,
    "strip_bytes": 2**11,
    "threaded_cost": 0,
    "max_members": 256,
    "min_fused": 2**10,
    "min_tiled_reduction": 2**10,
}


@pytest.fixture(autouse=True)
def chains(monkeypatch):
    """The number of kernels in each chain that ran in strips."""
    seen, run = [], Strips.run
    monkeypatch.setattr(Strips, "run", lambda x, *a: (run(x, *a), seen.append(len(x._strips[0]))))
    with xp.config(device="cpu", engine="auto"):
        yield seen


def softmax(m, x):
    e = m.exp(x - x.max(-1, keepdims=True))
    return [e / e.sum(-1)[..., None]]


def standardise(m, x):
    centred = x - x.mean(-1, keepdims=True)
    spread = m.sqrt((centred * centred).mean(-1, keepdims=True) + 0.5)
    return [centred / spread, spread]


def mirrored(m, x):
    y = x - x.min(-1, keepdims=True)
    return [(y[..., ::-1] + y[..., :1]) * m.exp(-y)]


def wider_inside(m, x):
    y = x.astype("float64") - x.max(-1, keepdims=True)
    return [m.exp(y).astype("float32").sum(-1)]


def other_rows(m, x):
    y = x - x.max(-1, keepdims=True)
    return [y[::-1] * 2 + y, y[1:] - y[:-1]]


def totals_of_other_rows(m, x):
    return [x * x.sum(-1, keepdims=True)[::-1]]


def then_columns(m, x):
    y = x - x.max(-1, keepdims=True)
    return [y - y.sum(0), m.concat([y, y * 2]), m.concat([y, x], axis=-1) + 1]


def as_in_numpy(function, data):
    results = in_both_ways(lambda: function(xp, xp.asarray(data)), **TARGET)
    for actual, expected in zip(results, function(np, data), strict=True):
        scale = 20 * np.finfo(expected.dtype).eps * np.abs(expected).max()
        np.testing.assert_allclose(actual, expected, 0, scale, strict=True)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("shape", [(301, 40), (7, 43, 33), (97, 200)], ids=str)
@pytest.mark.parametrize("function", [softmax, standardise, mirrored, wider_inside])
def test_kernels_that_keep_to_their_rows_share_strips(function, shape, dtype, chains):
    as_in_numpy(function, sample(shape, dtype))
    assert max(chains) > 1


@pytest.mark.parametrize("function", [other_rows, totals_of_other_rows, then_columns, softmax])
@pytest.mark.parametrize(
    "arrange",
    [np.asarray, np.asfortranarray, lambda x: x[:, :, :40], lambda x: x[:, :1].repeat(3, 1)],
    ids=["dense", "columns", "gaps", "few"],
)
def test_kernels_that_read_further_are_right(function, arrange):
    as_in_numpy(function, arrange(sample((40, 9, 64), "float64")))
    as_in_numpy(function, arrange(sample((70, 1, 70), "float64"))[:, 0])


def test_views_and_broadcasts_as_inputs():
    def function(m, x):
        return softmax(m, x[::-1, 1:, 3:50] + x[0, 1:, :47] * x[:, :1, :1]) + softmax(m, x[:, 2])

    as_in_numpy(function, sample((90, 5, 64), "float64"))


def test_a_sum_of_negative_zeros_is_positive_for_the_next_kernel(chains):
    def program():
        x = xp.asarray(np.full((300, 40), -0.0))
        return [xp.copysign(x + 1, x.sum(1, keepdims=True))]

    assert (in_both_ways(program, **TARGET)[0] == 1).all()
    assert chains == [2]


@pytest.mark.parametrize("stop", [0, 1])
def test_an_interrupt_neither_repeats_nor_skips_work_in_place(stop, chains, monkeypatch):
    data, run, calls = sample((5001,), "float64"), batches.run, []

    def interrupted(*args):
        run(*args)
        calls.append(None)
        if len(calls) == stop + 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(batches, "_MOST_TILES", 2)
    with small_cpu(Toolchain(), **TARGET), override(fusion="now"):
        y = xp.tanh(xp.asarray(data.copy()) * 3) + 1
        monkeypatch.setattr(batches, "run", interrupted)
        with pytest.raises(KeyboardInterrupt):
            xp.eval(y)
        np.testing.assert_array_equal(y, np.tanh(data * 3) + 1)
    assert chains == [1] and len(calls) == 3
