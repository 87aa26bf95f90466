"""Python's floats would cut a derivative, and so are refused."""

import math

import numpy as np
import pytest
from scipy import fft, special, stats
from sklearn import config_context
from sklearn.metrics import mean_squared_error

import mlx_array_api as xp
from tests.support import array

CUTS = [
    float,
    complex,
    math.log,
    xp.Array.item,
    xp.Array.tolist,
    lambda x: x[None].tolist()[0],
]
TRANSFORMS = [
    xp.grad,
    xp.jacobian,
    lambda f: lambda x: xp.jvp(f, [x], [1.0])[1][0],
    lambda f: xp.grad(xp.checkpoint(f)),
]


@pytest.mark.parametrize("cut", CUTS)
@pytest.mark.parametrize("transform", TRANSFORMS)
def test_a_cut_raises_and_names_the_line(cut, transform):
    with pytest.raises(TypeError, match=r"lose track .*test_reads.py:\d+, .*stop_gradient"):
        transform(lambda x: x * cut(x).real)(array(3.0))


@pytest.mark.parametrize("use", [lambda x: math.ceil(math.log2(x)), lambda x: len("%f" % x)])  # noqa: UP031
def test_a_float_is_a_cut_whatever_the_caller_does_with_it(use):
    with pytest.raises(TypeError, match="stop_gradient"):
        xp.grad(lambda x: use(x) * x)(array(3.0))
    assert float(xp.grad(lambda x: use(xp.stop_gradient(x)) * x)(array(3.0))) == use(3.0)


@pytest.mark.parametrize(
    "read",
    [
        bool,
        int,
        lambda x: (x > 0).item(),
        lambda x: f"{x:.1f}",
        lambda x: float(xp.stop_gradient(x)),
    ],
)
def test_what_loses_nothing_is_quiet(read):
    seen = []
    assert float(xp.grad(xp.grad(lambda x: seen.append(read(x)) or x**3))(array(2.0))) == 12
    assert seen == [read(array(2.0))]


def test_a_cut_inside_a_library_raises():
    x = array([1.0, 2.0, 3.0])
    with config_context(array_api_dispatch=True), pytest.raises(TypeError, match=r"^float: grad"):
        xp.grad(lambda p: mean_squared_error(0 * x, p) + xp.sum(p * p))(x)
    with pytest.raises(TypeError, match=r"^float: grad .*scipy.*_morestats.py"):
        xp.grad(stats.boxcox_llf)(array(0.5), x)


@pytest.mark.parametrize("function", [fft.dct, special.ellipk])
def test_a_conversion_inside_a_library_is_named(function):
    with pytest.raises(TypeError, match=f"lose track .*, in scipy's {function.__name__}\\."):
        xp.grad(function)(array(np.ones(2) / 2))
