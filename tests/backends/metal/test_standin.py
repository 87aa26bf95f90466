"""The stand-in refuses and distorts what Metal does, so that the tests which use it can fail."""

import shutil

import mlx.core as mx
import numpy as np
import pytest

import mlx_array_api as xp
from mlx_array_api._primitives import elementwise as ew
from mlx_array_api._primitives import fft, indexing, linalg
from tests.standins.metal import StrictLowerings, strict_compile

fuses = pytest.mark.skipif(not shutil.which("g++"), reason="without g++ MLX fuses nothing on a CPU")


@pytest.fixture(autouse=True)
def metal():
    xp.synchronize()  # it also refuses work while that of an earlier test is on the CPU
    with mx.stream(mx.cpu):
        yield


def as_on_the_cpu(op, *args):
    return StrictLowerings().lower(op, op.mlx, *args)


def test_it_refuses_doubles_even_inside_a_lowering():
    with pytest.raises(ValueError, match="float64"):
        as_on_the_cpu(ew.EXP, mx.ones(3))


def test_it_refuses_factorisations():
    with pytest.raises(ValueError, match="LUF"):
        as_on_the_cpu(linalg.LU_FACTOR, mx.eye(3))


def test_it_refuses_to_scatter_eight_bytes():
    x = mx.arange(3, dtype=mx.int64)
    with pytest.raises(ValueError, match="scatter"):
        as_on_the_cpu(indexing.SCATTER, x, x, x, 0, "set")


def test_it_pairs_the_rows_of_a_real_fft():
    x = mx.array([[np.nan, 1], [2, 3], [4, 5]])
    result = as_on_the_cpu(fft.RFFT, x, (2,), (1,), "backward")
    assert np.isnan(result).any(1).tolist() == [True, True, False]


@fuses
@pytest.mark.parametrize("function", [lambda x, y: mx.log1p(x * y), mx.power, mx.remainder])
def test_fused_functions_are_fast_and_wrong(function):
    x, y = mx.array([1.5]), mx.array([4.0])
    assert strict_compile(lambda x, y: [function(x, y) * 2])(x, y)[0] != function(x, y) * 2


@fuses
def test_a_kernel_has_31_buffers():
    def piecewise(x, *scalars):
        out = x
        for t, a, b in zip(*[iter(scalars)] * 3, strict=True):
            out = mx.where(x < t, out, x * a + b)
        return [out]

    operands = [mx.ones(2), *[mx.array(float(k)) for k in range(36)]]
    assert mx.array_equal(strict_compile(piecewise)(*operands[:16])[0], *piecewise(*operands[:16]))
    with pytest.raises(RuntimeError, match="Too many inputs"):
        strict_compile(piecewise)(*operands)
