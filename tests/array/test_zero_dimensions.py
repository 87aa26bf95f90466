"""Arrays made 0-d on purpose are mutable, and no numbers, as in NumPy."""

import numpy as np
import pytest

import mlx_array_api as xp

MAKERS = {
    "asarray": lambda np, v: np.asarray(1.0),
    "asarray of a number": lambda np, v: np.asarray(v),
    "array": lambda np, v: np.array(v),
    "copy": lambda np, v: np.copy(v),
    "zeros": lambda np, v: np.zeros(()),
    "full": lambda np, v: np.full((), v),
    "ones_like": lambda np, v: np.ones_like(v),
    "where": lambda np, v: np.where(v > 0, v, 0),
    "astype of an array": lambda np, v: np.asarray(v).astype("f4"),
    "astype of a number": lambda np, v: v.astype("f4"),
    "float32": lambda np, v: np.float32(v),
}


@pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
def test_a_result_is_mutable_where_numpys_is(engine, make):
    def observed(np):
        v = np.arange(3.0).sum()
        result = alias = make(np, v)
        alias += 1
        return float(v), float(result), np.isscalar(result), isinstance(result, np.floating)

    assert observed(xp) == observed(np)
