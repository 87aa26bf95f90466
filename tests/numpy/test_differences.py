"""The differences that docs/from-numpy.md lists."""

import json

import numpy as np
import pandas as pd
import pytest

import mlx_array_api as xp
from tests.support import array

TRUE = """
    xp.reshape(m.T + 1, -1).base is not None
    m[:, ::2].view(xp.int16).base is not None
    xp.zeros((2, 3), order="F").base is not None and xp.asfortranarray(m).base is not None
    (m / 0)[1, 1] == xp.inf
    xp.frompyfunc(abs, 1, 1)(m).dtype.kind == "f"
    xp.searchsorted(tenth, 0.1, side="right") == 1
    xp.asarray(np.ones(2, ">f4")).tolist() == [1, 1]
    type(np.exp(m)) is np.ndarray and type(np.sum(m)) is type(np.add(np.ones(3), m)) is xp.Array
    pd.Series([m.min(), m.max()]).dtype == object
    pd.Series(xp.array([m.min(), m.max()])).dtype == np.float32
"""
REFUSED = """
    ValueError: xp.reshape(m, -1, order="K")
    ValueError: xp.ravel(m, order="A")
    ValueError: m.flatten(order="K")
    TypeError: xp.asarray(np.ma.masked_array([1, 2], [0, 1]))
    TypeError: xp.reciprocal(i)
    ValueError: xp.fft.fftshift(m, axes=(0, 0))
    TypeError: xp.zeros(2, like=m)
    TypeError: json.dumps(m.mean())
"""


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


@pytest.fixture
def names(engine):
    return {
        "xp": xp,
        "np": np,
        "pd": pd,
        "json": json,
        "m": array([[0, 1, 2], [3, 4, 5]], "float32"),
        "i": array([1, 2], "int8"),
        "tenth": array([0.1], "float32"),
    }


@pytest.mark.parametrize("claim", lines(TRUE))
def test_what_differs(names, claim):
    assert eval(claim, names)


@pytest.mark.parametrize("line", lines(REFUSED))
def test_what_is_refused(names, line):
    error, call = line.split(": ")
    with pytest.raises(eval(error)):
        eval(call, names)
