"""Python's floats cut a derivative, and say so."""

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
def test_a_cut_warns_at_the_callers_line(cut, transform):
    with pytest.warns(UserWarning, match="for a constant.*stop_gradient") as caught:
        slope = transform(lambda x: x * cut(x).real)(array(3.0))
    assert [w.filename for w in caught] == [__file__]
    assert float(slope) == cut(array(3.0)).real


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


def test_a_cut_inside_a_library_warns():
    x = array([1.0, 2.0, 3.0])
    with config_context(array_api_dispatch=True), pytest.warns(UserWarning, match="^float: grad"):
        xp.grad(lambda p: mean_squared_error(0 * x, p) + xp.sum(p * p))(x)
    with pytest.warns(UserWarning, match="^float: grad") as caught:
        xp.grad(stats.boxcox_llf)(array(0.5), x)
    assert "scipy" in caught[0].filename


@pytest.mark.parametrize("function", [fft.dct, special.ellipk])
def test_a_conversion_inside_a_library_is_named(function):
    with pytest.raises(TypeError, match=f"lose track .*, in scipy's {function.__name__}\\."):
        xp.grad(function)(array(np.ones(2) / 2))
